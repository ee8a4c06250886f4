//! The library in build scripts, under the real Cargo. Crates share one target directory, so their names differ.

mod bindings;
mod editors;
mod headers;
mod kernels;
mod linking;
mod quirks;
mod rebuilds;
mod selection;
mod sharing;

use std::fs;
use std::path::PathBuf;

use crate::fixtures::{
    KERNEL, Toolchain, hide_gpus, hide_wheels, linked_toolkit, plug_in, snapshot, wrap_tool,
};
use crate::support::{Project, Run, cuda_root, repository, shared, text};

const PRINT_ANSWER: &str =
    "unsafe extern \"C\" { safe fn answer() -> i32; }\nfn main() { print!(\"{}\", answer()); }";

/// lld, the default on x86-64, forgives any order of archives.
const GNU_LD: &str = "println!(\"cargo:rustc-link-arg=-fuse-ld=bfd\");";

/// Writes a crate into `dir` whose build script's `main` is `script`, from line 3.
fn add_crate(project: &Project, dir: &str, name: &str, script: &str, more: &str) {
    let offcc = format!("offcc = {{ path = {:?}, default-features = false }}", repository());
    let package = format!("[package]\nname = '{name}'\nversion = '0.1.0'\nedition = '2024'");
    project.write(format!("{dir}/Cargo.toml"), format!("{package}\n{more}\n[build-dependencies]\n{offcc}\n"));
    project.write(format!("{dir}/build.rs"), format!("use offcc::*;\nfn main() {{\n{script}\n}}\n"));
}

fn program(name: &str, script: &str, main: &str) -> Project {
    let project = Project::with(&[("src/main.rs", main)]);
    add_crate(&project, ".", name, script, "[workspace]");
    project.share_lock_file();
    project
}

#[track_caller]
fn output(project: &Project) -> String {
    project.cargo(&["run"]).ok().stdout
}

#[track_caller]
fn assert_fresh(project: &Project) -> Run {
    project.cargo(&["build", "-v"]).ok().never_says("Dirty").never_says("Compiling")
}

/// As a user's Cargo has it, where the other tests share a cache that keeps no results.
fn with_default_cache(project: &mut Project) -> &mut Project {
    project.env("OFFCC_CACHE_DIR", "").env("OFFCC_CACHE_SIZE", "")
}

/// That of the crate in the project's own directory.
fn out_dir(project: &Project) -> PathBuf {
    let messages = project.cargo(&["build", "--message-format=json"]).ok().stdout;
    let mut messages =
        messages.lines().rev().map(|line| serde_json::from_str::<serde_json::Value>(line).unwrap());
    messages.find_map(|message| message["out_dir"].as_str().map(PathBuf::from)).unwrap()
}

#[test]
#[ignore = "slow: scripts/test --matrix runs it"]
fn a_program_links_every_runtime_with_no_flag_from_its_author() {
    let script = r#"
        Build::new().file("a.cu").arch("sm_80").rdc(true).runtime("shared").compile("by_nvcc");
        Build::new().file("b.cu").arch("sm_80").compiler("clang").runtime("shared").compile("by_clang");
        Build::new().file("c.hip").arch("gfx90a").compile("by_hip");
        Build::new().file("d.cpp").model(Model::OpenMp).arch("host").compile("by_openmp");"#;
    let main = "unsafe extern \"C\" { safe fn a() -> i32; safe fn b() -> i32; safe fn c() -> i32; safe fn d() -> i32; }\n\
                fn main() { print!(\"{} {} {} {}\", a(), b(), c(), d()); }";
    let project = program("every-runtime", script, main);
    for (toolchain, (name, value)) in
        Toolchain::ALL.into_iter().zip([("a", "1"), ("b", "2"), ("c", "3"), ("d", "4")])
    {
        project.write(format!("{name}.{}", toolchain.extension()), toolchain.source(name, value));
    }
    assert_eq!(output(&project), "1 2 3 4");
    assert_eq!(project.run(shared("cargo/debug/every-runtime"), &[]).ok().stdout, "1 2 3 4");
    assert_fresh(&project);
}

#[test]
fn a_dependent_crate_with_no_build_script_runs_and_tests() {
    let project = Project::with(&[
        (
            "Cargo.toml",
            "[package]\nname = 'dependent'\nedition = '2024'\n[dependencies]\ninner.path = 'inner'\n[workspace]",
        ),
        (
            "src/main.rs",
            "fn main() { print!(\"{}\", inner::sum()); }\n#[test]\nfn sums() { assert_eq!(inner::sum(), 42); }",
        ),
        (
            "inner/src/lib.rs",
            "unsafe extern \"C\" { safe fn a() -> i32; safe fn b() -> i32; }\npub fn sum() -> i32 { a() + b() }",
        ),
        ("inner/a.cpp", &Toolchain::OpenMp.source("a", "40")),
        ("inner/b.cu", &Toolchain::Nvcc.source("b", "2")),
    ]);
    let script = r#"
        Build::new().file("a.cpp").model(Model::OpenMp).arch("host").compile("a");
        Build::new().file("b.cu").arch("sm_80").compile("b");"#;
    add_crate(&project, "inner", "inner", script, "");
    project.share_lock_file();
    assert_eq!(output(&project), "42");
    project.cargo(&["test"]).ok().says(&["sums ... ok"]);
}

#[test]
#[ignore = "slow: scripts/test --matrix runs it"]
fn a_cdylib_is_usable_from_c() {
    let library = "unsafe extern \"C\" { safe fn a() -> i32; safe fn b() -> i32; }\n\
                   #[unsafe(no_mangle)]\npub extern \"C\" fn sum() -> i32 { a() + b() }";
    let project = Project::with(&[("src/lib.rs", library), ("main.c", &crate::fixtures::printing(&["sum"]))]);
    project
        .write("a.cpp", Toolchain::OpenMp.source("a", "40"))
        .write("b.cu", Toolchain::Nvcc.source("b", "2"));
    let script = r#"
        Build::new().file("a.cpp").model(Model::OpenMp).arch("host").compile("a");
        Build::new().file("b.cu").arch("sm_80").rdc(true).compile("b");"#;
    add_crate(&project, ".", "plugin", script, "[lib]\ncrate-type = ['cdylib']\n[workspace]");
    project.share_lock_file().cargo(&["build"]).ok();
    project.run("gcc", &["main.c", &text(shared("cargo/debug/libplugin.so")), "-o", "user"]).ok();
    assert_eq!(project.run("./user", &[]).ok().stdout, "42\n");
}

#[test]
fn the_script_runs_again_for_each_change_and_for_nothing_else() {
    let script = r#"Build::new().files(["offload/*.cpp"]).include("inc").model(Model::OpenMp).arch("host").compile("k");"#;
    let mut project = program("reruns", script, PRINT_ANSWER);
    let head = "#include <n.h>\n#ifndef M\n#define M 0\n#endif\nextern int extra __attribute__((weak));\n";
    let source = format!("{head}{}", Toolchain::OpenMp.source("device", "N + M"));
    project.write(
        "offload/k.cpp",
        format!("{source}extern \"C\" int answer() {{ return device() + (&extra ? extra : 0); }}"),
    );
    project.env("OFFCC_CACHE_DIR", "").write("inc/n.h", "#define N 1\n");
    let (cache, before) = (project.path("../cache"), snapshot(&project.path("offload")));
    assert_eq!(output(project.env("XDG_CACHE_HOME", &cache)), "1");
    assert!(!cache.exists() && snapshot(&project.path("offload")) == before, "it wrote outside OUT_DIR");
    assert_fresh(&project);
    assert_fresh(project.write("README.md", "Unrelated."));

    assert_eq!(output(project.write("inc/n.h", "#define N 2\n")), "2");
    assert_eq!(output(project.env("OFFCC_DEFINE", "M=10")), "12");
    assert_eq!(output(project.write("offload/new.cpp", "int extra = 100;")), "112");
    assert_fresh(&project);
}

#[test]
fn host_code_follows_cargos_profile_and_device_code_stays_optimised() {
    let script = r#"
        Build::new().file("answer.c").compile("answer");
        Build::new().file("k.cu").arch("sm_80").compile_device("kernels", Format::Ptx);"#;
    let main = format!(
        "mod kernels {{ include!(concat!(env!(\"OUT_DIR\"), \"/kernels.rs\")); }}\n{}",
        PRINT_ANSWER.replace("print!", "assert!(kernels::K.contains(\", 42;\")); print!")
    );
    let project = program("profiles", script, &main);
    project.write("answer.c", "int answer(void) {\n#ifdef __OPTIMIZE__\nreturn 1;\n#endif\nreturn 0; }");
    project.write("k.cu", "__global__ void k(int* out) { int a = 6, b = 7; *out = a * b; }");
    assert_eq!(output(&project), "0");
    assert_eq!(
        project.cargo(&["run", "--config", "profile.dev.package.profiles.opt-level=2"]).ok().stdout,
        "1"
    );
}

const IMAGES_SCRIPT: &str = r#"
    Build::new().files(["kernels/*.cu"]).archs(["sm_90", "sm_80"]).compile_device("text", Format::Ptx);
    Build::new().file("kernels/fill.cu").archs(["sm_80", "sm_90a"]).compile_device("code", Format::Cubin);"#;

fn images_program(name: &str, script: &str, main: &str) -> Project {
    let module =
        |name: &str| format!("mod {name} {{ include!(concat!(env!(\"OUT_DIR\"), \"/{name}.rs\")); }}\n");
    let project =
        program(name, script, &format!("{}{}fn main() {{\n{main}\n}}", module("text"), module("code")));
    project
        .write("kernels/fill.cu", KERNEL)
        .write("kernels/two-words.cu", KERNEL.replace("kernel", "second"));
    project
}

#[test]
fn compile_device_gives_constants_and_the_best_image_for_a_gpu() {
    let main = r#"
        assert!(text::FILL.contains(".target sm_80") && text::TWO_WORDS.contains(".entry second"));
        assert!(code::FILL.starts_with(b"\x7fELF") && code::FILL.as_ptr() as usize % 8 == 0);
        for gpu in ["sm_75", "sm_80", "sm_89", "sm_90", "sm_120", "gfx90a"] {
            let target = text::image("fill", gpu).and_then(|ptx| ptx.lines().find_map(|line| line.strip_prefix(".target ")));
            let cubin = code::image("fill", gpu).map(|image| if image == code::FILL { "sm_80" } else { "sm_90a" });
            println!("{gpu} {} {}", target.unwrap_or("-"), cubin.unwrap_or("-"));
        }
        assert!(text::image("unknown", "sm_80").is_none());"#;
    let project = images_program("images", IMAGES_SCRIPT, main);
    let expected =
        "sm_75 - -\nsm_80 sm_80 sm_80\nsm_89 sm_80 sm_80\nsm_90 sm_90 sm_90a\nsm_120 sm_90 -\ngfx90a - -\n";
    assert_eq!(project.cargo(&["run"]).ok().never_says("warning").stdout, expected);
    project
        .run("readelf", &["-d", &text(shared("cargo/debug/images"))])
        .ok()
        .never_says("cuda")
        .never_says("stdc++");
}

#[test]
fn under_docs_rs_no_tool_runs_and_the_generated_rust_compiles() {
    let script = format!(
        "{IMAGES_SCRIPT}\nBuild::new().file(\"kernels/fill.cu\").compile(\"k\");\nBuild::new().probe();"
    );
    let main = "let _: (&str, &str, &[u8]) = (text::FILL, text::TWO_WORDS, code::FILL); text::image(\"fill\", \"sm_80\");";
    let mut project = images_program("on-docs-rs", &script, main);
    hide_wheels(&mut project);
    for name in ["nvcc", "ptxas", "nvidia-smi", "clang", "python3"] {
        project.script(
            format!("../kit/bin/{name}"),
            &format!("touch {}; exit 1", text(project.path("../asked"))),
        );
    }
    project.first_on_path("../kit/bin").env("DOCS_RS", "1").cargo(&["build"]).ok();
    assert!(!project.exists("../asked"));
    project.unset("DOCS_RS").cargo(&["build"]).exits(101);
}

#[test]
fn errors_are_typed_and_point_at_the_script() {
    let script = r#"let kind = |build: &mut Build| build.try_compile("k").unwrap_err().kind();
        assert_eq!(kind(Build::new().file("missing.cu")), ErrorKind::Input);
        assert_eq!(kind(Build::new().file("k.cu").arch("sm_50")), ErrorKind::Input);
        assert_eq!(kind(Build::new().file("k.cu").arch("sm_80").dep("nobody")), ErrorKind::Input);
        assert_eq!(kind(Build::new().file("broken.c")), ErrorKind::Build);
        Build::new().file("k.cu").arch("ampere").compile("k");"#;
    let project = program("errors", script, "fn main() {}");
    project.write("k.cu", KERNEL).write("broken.c", "#error broken on purpose");
    let run = project.cargo(&["build"]).exits(101).never_says("panicked");
    run.says(&["`ampere` is not an architecture", "build.rs:8:", "broken on purpose"]).never_says("rerun-if");
    // A script that goes on after an error is watched.
    project.write(
        "build.rs",
        project.read("build.rs").replace("ampere", "sm_80").replace(".compile(", ".probe(); //"),
    );
    project
        .cargo(&["build", "-vv"])
        .ok()
        .says(&["rerun-if-env-changed=OFFCC_ARCH", "cfg(k_arch, values(any()))"]);
}

#[test]
fn a_failed_compile_ends_with_the_compilers_message_and_no_rerun_lines() {
    let script = r#"Build::new().probe(); Build::new().file("a.c").compile("a"); Build::new().file("k.c").compile("k");"#;
    let project = program("last-screen", script, "fn main() {}");
    project.write("a.c", "#include <stdio.h>");
    let run = project.write("k.c", "int k = undeclared;").cargo(&["build"]).exits(101).never_says("rerun-if");
    let (_, last) = run.stderr.split_once("--- stderr").unwrap();
    assert!(last.contains("k.c:1:9: error"), "{run}");
    project.write("k.c", "int k;").cargo(&["build"]).ok();
    project.write("k.c", "int k = undeclared;").cargo(&["build"]).exits(101);
    project.cargo(&["build"]).exits(101);
}

#[test]
fn builder_settings_and_overrides_reach_the_compiler() {
    let script = r#"Build::new().files(["c"]).exclude("*_test.c").std("c11").includes(["inc"]).lib("m")
        .define("A", "100").define("ON", None).host_flag("-DB=20")
        .override_for("c/other.c", |files| { files.define("C", "3"); })
        .compile("k");"#;
    let project = program("builder", script, PRINT_ANSWER);
    project.write("inc/other.h", "int other(void);").write("c/a_test.c", "#error excluded");
    project.write("c/other.c", "int other(void) { return C * ON; }");
    let checks = "#include <other.h>\n#if defined(C) || __STDC_VERSION__ != 201112L\n#error\n#endif\n";
    project.write("c/answer.c", format!("{checks}int answer(void) {{ return A + B + other(); }}"));
    assert_eq!(output(&project), "123");
}

/// A program that prints what `report`, an expression over `probe`, came to in its build script.
fn probing(name: &str, report: &str) -> Project {
    let script =
        format!("let probe = Build::new().probe();\nprintln!(\"cargo:rustc-env=REPORT={{}}\", {report});");
    program(name, &script, "fn main() { print!(env!(\"REPORT\")); }")
}

#[test]
fn probe_reports_toolkits_gpus_and_architectures() {
    let report = r#"{
        let cuda = probe.toolkit(Model::Cuda).unwrap();
        assert!(cuda.include_dirs.iter().any(|directory| directory.join("cuda_runtime.h").exists()));
        assert!(cuda.lib_dirs.iter().any(|directory| directory.join("libcudart_static.a").exists()));
        assert!(cuda.compiler.ends_with("nvcc") && cuda.supported_archs.iter().any(|arch| arch == "sm_120"));
        assert!(probe.toolkit(Model::Hip).is_some() && probe.toolkit(Model::OpenMp).is_some());
        let gpu = &probe.gpus[0];
        format!("{:?} {} {:?} {} {}", cuda.version, cuda.root.display(), &cuda.chosen_archs[..2], gpu.arch, gpu.name)
    }"#;
    let mut project = probing("probing", report);
    plug_in(&mut project, "8.6", "13.0");
    assert_eq!(
        output(&project),
        format!("(13, 0) {} [\"sm_75\", \"sm_86\"] sm_86 Test GPU", text(cuda_root()))
    );
}

#[test]
fn the_script_runs_again_when_a_toolkit_is_installed_upgraded_or_moved() {
    let report = r#"probe.toolkit(Model::Cuda).map_or("none".into(), |cuda| format!("{:?} {}", cuda.version, cuda.root.display()))"#;
    let mut project = probing("toolkit-changes", report);
    let (first, second) =
        ("../data/offcc/cuda/nvidia/cu13", "../venv/lib/python3.12/site-packages/nvidia/cu13");
    project.write("../data/other", "").write("../venv/lib/python3.12/site-packages/other.py", "");
    let outside = project.root().parent().unwrap().to_owned();
    hide_gpus(project.env("XDG_DATA_HOME", outside.join("data")).env("VIRTUAL_ENV", outside.join("venv")));
    assert_eq!(output(&project), "none");
    assert_fresh(&project);

    linked_toolkit(&project, first);
    assert_eq!(output(&project), format!("(13, 0) {}", text(outside.join(&first[3..]))));
    assert_fresh(&project);

    // A package manager gives the new files their old times.
    wrap_tool(&project, first, "bin/ptxas", "\"$real\" \"$@\" | sed 's/release 13.0/release 13.1/'");
    project.run("touch", &["-d", "2020-01-01", &format!("{first}/bin/ptxas")]).ok();
    assert!(output(&project).starts_with("(13, 1)"));

    fs::create_dir(project.path(second).parent().unwrap()).unwrap();
    fs::rename(project.path(first), project.path(second)).unwrap();
    assert_eq!(output(&project), format!("(13, 1) {}", text(outside.join(&second[3..]))));
    assert_fresh(&project);
}

#[test]
#[ignore = "slow: scripts/test --matrix runs it"]
fn the_driver_links_without_a_stub_in_the_toolkit() {
    let script = r#"Build::new().file("a.c").lib("cuda").compile("a");"#;
    let project = program("driver-stub", script, PRINT_ANSWER);
    project.write("a.c", "#include <cuda.h>\nint answer(void) { return cuInit(0); }");
    project.cargo(&["build"]).ok();
    let program = text(shared("cargo/debug/driver-stub"));
    project.run("readelf", &["-d", &program]).ok().says(&["[libcuda.so.1]"]).never_says("PATH)");
    assert_fresh(&project);

    project.write("a.c", "int nvmlInit_v2(void);\nint answer(void) { return nvmlInit_v2(); }");
    project.write("build.rs", project.read("build.rs").replace("\"cuda\"", "\"nvidia-ml\""));
    project.cargo(&["build"]).exits(101).says(&["pip install nvidia-nvml-dev"]);
}
