//! Names and defines that a shell, a response file or a vendor's driver would mangle.

use crate::fixtures::{KERNEL, Toolchain, assert_idle, printing};
use crate::support::{Project, cuda_tool};

const AWKWARD: &str = "a b$HOME#c,d'e\"é";

/// Awkward project, output, source and header directories, and a define whose length and text are checked.
fn awkward_project(toolchain: Toolchain, extra: &str) -> Project {
    let project = Project::named(&format!("project {AWKWARD}"));
    let source = format!("src {AWKWARD}/k {AWKWARD}.{}", toolchain.extension());
    let check = "#include \"value.h\"\n\
                 constexpr bool same(const char* a, const char* b) { return *a == *b && (!*a || same(a + 1, b + 1)); }\n\
                 static_assert(same(TEXT, \"a b,c $HOME #d 'e' \\\"f\\\" \\\\ `g` é\"), \"mangled\");\n";
    project.write(&source, format!("{check}{}", toolchain.source("value", "VALUE + PAIR(1, 2)")));
    project
        .write(format!("include {AWKWARD}/value.h"), "#define VALUE 40\n")
        .write("main.c", printing(&["value"]));
    let defines = [r#"TEXT="a b,c $HOME #d 'e' \"f\" \\ `g` é""#, "PAIR(a,b)=(a * b)"];
    project.manifest(format!(
        "[bin.x]\nsources = [{source:?}, 'main.c']\ninclude = [\"include {}\"]\ndefine = {}\n{}\n{extra}",
        AWKWARD.replace('"', "\\\""),
        serde_json::json!(defines),
        toolchain.settings(),
    ));
    project
}

fn assert_awkward_names_work(toolchain: Toolchain, extra: &str) {
    let project = awkward_project(toolchain, extra);
    let out = format!("out {AWKWARD}");
    let run = || project.offcc(&["run", "--out-dir", &out]).ok().stdout;
    assert_eq!(run(), "42\n");
    assert_idle(project.build(&["--out-dir", &out]));
    project.write(format!("include {AWKWARD}/value.h"), "#define VALUE 50\n");
    assert_eq!(run(), "52\n");
}

#[test]
fn awkward_names_and_defines_reach_nvcc_as_typed() {
    assert_awkward_names_work(Toolchain::Nvcc, "");
}

#[test]
fn awkward_names_and_defines_reach_nvcc_as_typed_with_rdc() {
    assert_awkward_names_work(Toolchain::Nvcc, "rdc = true");
}

#[test]
#[ignore = "slow: scripts/test --matrix runs it"]
fn awkward_names_and_defines_reach_clang_cuda_as_typed() {
    assert_awkward_names_work(Toolchain::ClangCuda, "rdc = true");
}

#[test]
#[ignore = "slow: scripts/test --matrix runs it"]
fn awkward_names_and_defines_reach_hip_as_typed() {
    assert_awkward_names_work(Toolchain::Hip, "");
}

#[test]
fn awkward_names_and_defines_reach_openmp_as_typed() {
    assert_awkward_names_work(Toolchain::OpenMp, "");
}

#[test]
#[ignore = "slow: scripts/test --matrix runs it"]
fn sources_with_one_name_are_all_built_archived_and_linked() {
    for toolchain in [Toolchain::Nvcc, Toolchain::OpenMp] {
        let project = Project::with(&[("main.c", &printing(&["a", "b", "up"]))]);
        for (dir, name, value) in [("a", "a", "1"), ("b", "b", "2"), ("../a", "up", "3")] {
            project.write(format!("{dir}/util.{}", toolchain.extension()), toolchain.source(name, value));
        }
        let library = format!("[lib.util]\nsources = ['a', 'b', '../a']\n{}", toolchain.settings());
        project.manifest(format!("{library}\n[bin.x]\nsources = 'main.c'\ndeps = ['util']"));
        assert_eq!(project.offcc(&["run"]).ok().stdout, "1\n2\n3\n");
        if toolchain == Toolchain::Nvcc {
            project.run(cuda_tool("cuobjdump"), &["-sass", "build/x"]).ok().says(&[
                "a_kernel",
                "b_kernel",
                "up_kernel",
            ]);
        }
    }
}

#[test]
fn sources_that_differ_only_in_extension_do_not_collide() {
    let project =
        Project::with(&[("main.c", &printing(&["c", "cxx"])), ("f.c", "int c(void) { return 1; }")]);
    project.write("f.cpp", "extern \"C\" int cxx() { return 2; }");
    project.manifest("[lib.f]\nsources = ['f.*']\n[bin.x]\nsources = 'main.c'\ndeps = ['f']");
    assert_eq!(project.offcc(&["run"]).ok().stdout, "1\n2\n");
}

#[test]
fn a_source_named_like_a_flag_is_a_source() {
    let project =
        Project::with(&[("-k.cu", KERNEL), ("-o.c", "int main(void) { return 7; }"), ("@a.c", "int a;")]);
    project.manifest("[bin.x]\nsources = ['*']\narch = 'sm_80'").offcc(&["run"]).exits(7);
}

#[test]
#[ignore = "slow: scripts/test --matrix runs it"]
fn hundreds_of_long_names_go_through_response_files() {
    let mut project = Project::with(&[("main.c", &printing(&["f0", "f199"]))]);
    let dir = vec!["a long name ".repeat(20) + "$x"; 4].join("/");
    project.write("seven.c", "__attribute__((weak)) int main(void) { return 7; }");
    project.run("gcc", &["-c", "seven.c"]).ok();
    for index in 0..200 {
        project.write(format!("objects/{dir}/{index}.o"), project.bytes("seven.o"));
        project.write(format!("src/{dir}/f{index}.c"), format!("int f{index}(void) {{ return {index}; }}"));
    }
    // Linux allows longer commands than other systems, so these stand in for a tighter limit.
    for name in ["ar", "cc", "c++"] {
        let real = crate::support::tool(name);
        let body = format!("all=\"$*\"; [ ${{#all}} -lt 131072 ] || exit 90\nexec {} \"$@\"", real.display());
        project.script(format!("tight/{name}"), &body);
    }
    project.first_on_path("tight").manifest(
        "[lib.many]\nsources = 'src'\nopt-level = 0\n[bin.x]\nsources = 'main.c'\ndeps = ['many']\n\
         [bin.direct]\nsources = 'objects/**/*.o'",
    );
    assert_eq!(project.offcc(&["run", "x"]).ok().stdout, "0\n199\n");
    project.offcc(&["run", "direct"]).exits(7);
}

#[test]
fn paths_start_at_the_manifest_wherever_offcc_is_called() {
    let project = Project::with(&[
        ("app/main.c", "#include <v.h>\nint main(void) { return V; }"),
        ("app/inc/v.h", "#define V 7"),
    ]);
    project.write("app/offcc.toml", "[bin.x]\nsources = 'main.c'\ninclude = ['inc']");
    project.offcc(&["run", "--manifest-path", "app/offcc.toml"]).exits(7);
    assert!(project.exists("app/build/x") && !project.exists("build"));
}
