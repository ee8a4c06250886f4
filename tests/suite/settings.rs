//! Where settings come from, which source wins, and which jobs they reach.

use std::collections::BTreeSet;

use crate::fixtures::{KERNEL, MAIN, Toolchain, archs, library, linked_toolkit, packaged, printing, ptx};
use crate::support::{Plan, Project, text, tool};

fn sources(plan: &Plan) -> Vec<&str> {
    plan.jobs.iter().filter_map(|job| job.source.as_deref()).collect::<BTreeSet<_>>().into_iter().collect()
}

/// The sources that have a job with `part` in its command.
fn reached_by<'a>(plan: &'a Plan, part: &str) -> Vec<&'a str> {
    let jobs = plan.jobs.iter().filter(|job| job.mentions(part));
    jobs.filter_map(|job| job.source.as_deref()).collect::<BTreeSet<_>>().into_iter().collect()
}

#[test]
fn flags_beat_variables_beat_the_manifest_beats_other_tools() {
    let mut project = library("");
    let machine_code = |project: &Project, args: &[&str]| packaged(&project.plan(args)).0;
    assert_eq!(machine_code(project.env("CUDAARCHS", "80"), &[]), "80");
    project.manifest("[defaults]\narch = 'sm_86'\n[lib.k]\nsources = 'k.cu'");
    assert_eq!(machine_code(&project, &[]), "86");
    project.manifest("[defaults]\narch = 'sm_86'\n[lib.k]\nsources = 'k.cu'\narch = 'sm_89'");
    assert_eq!(machine_code(&project, &[]), "89");
    assert_eq!(machine_code(project.env("OFFCC_ARCH", "sm_90"), &[]), "90");
    assert_eq!(machine_code(&project, &["--arch", "sm_100,sm_120"]), "100 120");
}

#[test]
fn a_switch_can_be_turned_off_again() {
    let mut project = library("rdc = true");
    let links = |project: &Project, args: &[&str]| !project.plan(args).of_kind("device-link").is_empty();
    assert!(links(&project, &[]) && !links(&project, &["--rdc=false"]));
    project.env("OFFCC_RDC", "0");
    assert!(!links(&project, &[]) && links(&project, &["--rdc"]));
    assert!(links(&project, &["--lto"]), "lto implies rdc");
}

#[test]
fn defines_add_up_from_every_source() {
    let main = "#include <stdio.h>\nint main(void) { printf(\"%d %d %s %d\", A, B, C, D); }";
    let mut project = Project::with(&[("main.c", main)]);
    project.manifest("[defaults]\ndefine = ['A=1']\n[bin.x]\nsources = 'main.c'\ndefine = ['B=2']");
    project.env("OFFCC_DEFINE", "'C=\"a b\"'");
    assert_eq!(project.offcc(&["run", "--define", "D=4"]).ok().stdout, "1 2 a b 4");
}

#[test]
fn an_override_reaches_only_its_files() {
    let project = Project::with(&[("src/a.cu", KERNEL), ("src/hopper/b.cu", KERNEL)]);
    project.manifest(
        "[lib.k]\nsources = 'src'\narch = 'sm_80'\ndefine = ['EVERYWHERE']\n\
         [[lib.k.override]]\nmatch = 'src/hopper/*.cu'\ndefine = ['USE_TMA']\nneeds-arch = ['sm_90a']",
    );
    let plan = project.plan(&[]);
    assert_eq!(reached_by(&plan, "EVERYWHERE"), ["src/a.cu", "src/hopper/b.cu"]);
    assert_eq!(reached_by(&plan, "USE_TMA"), ["src/hopper/b.cu"]);
    assert_eq!(reached_by(&plan, "sm_90a"), ["src/hopper/b.cu"]);
    assert_eq!(reached_by(&plan, "sm_80"), ["src/a.cu"]);
}

#[test]
fn directories_globs_and_exclusions_choose_the_sources() {
    let project = Project::new();
    for path in "a.c b.h src/c.c src/c_test.c src/deep/d.c src/deep/d_test.c src/old/e.c src/.f.c".split(' ')
    {
        project.write(path, MAIN);
    }
    for (settings, expected) in [
        ("sources = ['*']", "a.c"),
        ("sources = ['src/*.c', 'src/c.c', './src/c.c']", "src/c.c src/c_test.c"),
        ("sources = ['src']\nexclude = ['*_test.c', 'src/old']", "src/c.c src/deep/d.c"),
        ("sources = ['**/*_test.c']\nexclude = ['src/*.c']", "src/deep/d_test.c"),
    ] {
        let plan = project.manifest(format!("[lib.x]\n{settings}")).plan(&[]);
        assert_eq!(sources(&plan).join(" "), expected, "{settings}");
        assert_eq!(plan.of_kind("host-compile").len(), sources(&plan).len());
    }
}

#[test]
fn a_glob_never_picks_up_generated_sources() {
    let project = library("");
    project.manifest("[lib.k]\nsources = ['.']\narch = 'sm_80'\nsave-temps = true").build(&[]);
    assert_eq!(sources(&project.plan(&[])), ["k.cu"]);
    assert_eq!(sources(&project.plan(&["--out-dir", "other"])), ["k.cu"]);
}

#[test]
fn the_model_follows_the_extension_and_the_architecture() {
    let project = library("");
    project.write("k.hip", KERNEL).write("k.cpp", KERNEL).write("k.inl", KERNEL);
    for (settings, sign) in [
        ("sources = 'k.cu'\narch = 'sm_80'", "cicc"),
        ("sources = 'k.cu'\narch = 'gfx90a'", "gfx90a"),
        ("sources = 'k.hip'", "gfx90a"),
        ("sources = 'k.cpp'\nmodel = 'cuda'", "cicc"),
        ("sources = 'k.inl'\nlanguage = 'cuda'", "cicc"),
        ("sources = 'k.cpp'\nmodel = 'openmp'", "-fopenmp"),
    ] {
        assert!(project.manifest(format!("[lib.k]\n{settings}")).plan(&[]).mentions(sign), "{settings}");
    }
    assert!(archs(&project.manifest("[lib.k]\nsources = 'k.cpp'\narch = 'sm_80'").plan(&[])).is_empty());
}

#[test]
#[ignore = "slow: scripts/test --matrix runs it"]
fn each_kind_of_flag_reaches_only_its_own_passes() {
    let checks = "#if defined(__CUDA_ARCH__) || defined(__HIP_DEVICE_COMPILE__) || (_OPENMP && __NVPTX__)\n\
                  static_assert(ON_DEVICE + OFFLOAD == 5, \"\");\n\
                  #else\nstatic_assert(ON_HOST + OFFLOAD == 4, \"\");\n\
                  #ifdef ON_DEVICE\n#error device-flags reached host code\n#endif\n#endif\n";
    let main = "#if ON_HOST != 1 || defined(ON_DEVICE) || defined(OFFLOAD)\n#error wrong flags\n#endif\nint main() {}";
    for toolchain in Toolchain::ALL {
        let source = format!("k.{}", toolchain.extension());
        let project = Project::with(&[(&source, &(toolchain.source("k", "1") + checks))]);
        // Under OpenMP every C file is offload code, and only a GPU's pass has a macro of its own.
        project.write("host.c", if toolchain == Toolchain::OpenMp { MAIN } else { main });
        project.manifest(format!(
            "[bin.x]\nsources = ['{source}', 'host.c']\n{}\nflags = ['-DOFFLOAD=3']\nhost-flags = ['-DON_HOST=1']\n\
             device-flags = ['-DON_DEVICE=2']\nlink-flags = ['-Wl,-Map=x.map']",
            toolchain.settings().replace("'host'", "'sm_80'")
        ));
        project.build(&[]);
        assert!(project.read("x.map").contains("main"), "{toolchain:?}");
    }
}

#[test]
fn debug_leaves_device_code_optimised() {
    let project = ptx("");
    project.write("k.cu", "__global__ void k(int* out) { int a = 6, b = 7; *out = a * b; }");
    let code = |args: &[&str]| {
        project.build(args);
        let code = project.read("build/k/k.sm_80.ptx");
        (code.contains(", 42;"), code.contains(".loc\t"), code.contains("sm_80, debug"))
    };
    assert_eq!(code(&[]), (true, false, false));
    assert_eq!(code(&["--debug", "--opt-level", "0"]), (true, true, false));
    assert!(code(&["--device-debug"]).2);
}

#[test]
fn plain_settings_reach_every_toolchain() {
    for toolchain in Toolchain::ALL {
        let project = library(toolchain.settings());
        let source = format!("k.{}", toolchain.extension());
        project.write(&source, KERNEL).manifest(project.read("offcc.toml").replace("k.cu", &source));
        let usual = project.plan(&[]);
        assert!(usual.mentions("-O3") && usual.mentions("-fPIC"), "{toolchain:?}");
        let plan =
            project.plan(&["--std", "c++20", "--opt-level", "1", "--pic=false", "--include", "my-headers"]);
        assert!(["c++20", "-O1", "my-headers"].iter().all(|part| plan.mentions(part)), "{toolchain:?}");
        let per_thread = project.plan(&["--default-stream", "per-thread"]);
        let has_stream =
            per_thread.mentions("PER_THREAD_DEFAULT_STREAM") || per_thread.mentions("per-thread");
        assert_eq!(has_stream, toolchain != Toolchain::OpenMp, "{toolchain:?}");
    }
}

#[test]
fn other_tools_flag_variables_are_honoured() {
    for (name, settings) in [
        ("CUDAFLAGS", "arch = 'sm_80'"),
        ("NVCC_PREPEND_FLAGS", "arch = 'sm_80'"),
        ("NVCC_APPEND_FLAGS", "arch = 'sm_80'"),
        ("CUDAFLAGS", "arch = 'sm_80'\ncompiler = 'clang'"),
        ("HIPFLAGS", "arch = 'gfx90a'"),
    ] {
        assert!(library(settings).env(name, "-DFROM_OUTSIDE").plan(&[]).mentions("FROM_OUTSIDE"), "{name}");
    }
    assert!(
        !library("arch = 'gfx90a'").env("CUDAFLAGS", "-DFROM_OUTSIDE").plan(&[]).mentions("FROM_OUTSIDE")
    );
}

#[test]
fn other_tools_compiler_variables_are_honoured() {
    let mut project = library("arch = 'sm_80'");
    let host = text(project.script("own/my-g++", &format!("exec {} \"$@\"", text(tool("g++")))));
    let in_flags = format!("-ccbin {host}");
    for (name, value) in
        [("NVCC_CCBIN", &host), ("CUDAHOSTCXX", &host), ("CXX", &host), ("NVCC_PREPEND_FLAGS", &in_flags)]
    {
        assert_eq!(
            project.env(name, value).plan(&[]).of_kind("host-compile")[0].program(),
            "my-g++",
            "{name}"
        );
        assert!(!project.plan(&["--host-compiler", "g++"]).mentions("my-g++"), "{name} beat a flag");
        project.unset(name);
    }
    let kit = linked_toolkit(&project, "kit");
    for name in ["NVCC", "CUDACXX"] {
        assert!(project.env(name, kit.join("bin/nvcc")).plan(&[]).mentions(&text(&kit)), "{name}");
        project.unset(name);
    }
    assert!(project.env("CUDACXX", "clang-22").plan(&[]).using("cicc").is_empty());
}

#[test]
fn host_sources_see_the_toolkit_and_libs_search_it() {
    let main = "#include <curand.h>\n#include <stdio.h>\n\
                int main() { int version = 0; curandGetVersion(&version); printf(\"%d\", version / 1000); }";
    let project = Project::with(&[("k.cu", KERNEL), ("main.cpp", main)]);
    project.manifest(
        "[bin.x]\nsources = ['k.cu', 'main.cpp']\narch = 'sm_80'\nlibs = ['curand']\nruntime = 'shared'",
    );
    assert_eq!(project.offcc(&["run"]).ok().stdout, "10");
    project.run("readelf", &["-d", "build/x"]).ok().says(&["libcudart.so.13", "libcurand.so.10"]);
}

#[test]
fn a_stub_library_is_linked_but_stays_out_of_the_rpath() {
    let mut project = Project::with(&[("k.cu", KERNEL), ("main.c", &printing(&["cuFake"]))]);
    let kit = linked_toolkit(&project, "kit");
    project.write("kit/lib/stubs/stub.c", "int cuFake(void) { return 0; }");
    let link =
        ["-shared", "-Wl,-soname,libcuda.so.1", "kit/lib/stubs/stub.c", "-o", "kit/lib/stubs/libcuda.so"];
    project.run("gcc", &link).ok();
    project.manifest("[bin.x]\nsources = ['k.cu', 'main.c']\narch = 'sm_80'\nlibs = ['cuda']");
    project.env("CUDA_PATH", kit).build(&[]);
    project.run("readelf", &["-d", "build/x"]).ok().says(&["libcuda.so.1"]).never_says("stubs");
}

#[test]
fn a_pkg_config_package_adds_compile_and_link_flags() {
    let main = "#include <seven.h>\nint main(void) { return seven() + FROM_PACKAGE; }";
    let mut project = Project::with(&[("main.c", main), ("pkg/seven.h", "int seven(void);")]);
    project.write("pkg/seven.c", "int seven(void) { return 7; }");
    project.run("gcc", &["-shared", "pkg/seven.c", "-o", "pkg/libseven.so"]).ok();
    let flags = "Cflags: -I${pcfiledir} -DFROM_PACKAGE=3\nLibs: -L${pcfiledir} -lseven";
    project.write("pkg/seven.pc", format!("Name: seven\nDescription: seven\nVersion: 1\n{flags}\n"));
    project.manifest("[bin.x]\nsources = 'main.c'\npkg-config = ['seven']");
    let dir = project.path("pkg");
    project.env("PKG_CONFIG_PATH", dir).offcc(&["run"]).exits(10);
}

#[test]
fn a_misspelt_variable_gets_a_note_even_with_nothing_to_build() {
    let mut project = Project::with(&[("a.c", "int a;")]);
    project.manifest("[lib.a]\nsources = 'a.c'").build(&[]).never_says("is ignored");
    project.env("OFFCC_ARCHS", "sm_90").env("OFFCC_OF_A_SCRIPT", "1").env("OFFCC_MEMORY", "8G");
    let run = project.build(&[]).says(&["OFFCC_ARCHS is ignored; did you mean OFFCC_ARCH?"]);
    assert_eq!(run.count("is ignored"), 1);
}
