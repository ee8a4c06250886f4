//! What Cargo's builds of one crate share with no setting, and what they leave in `OUT_DIR`.

use std::path::Path;

use super::{PRINT_ANSWER, add_crate, assert_fresh, out_dir, output, program, with_default_cache};
use crate::fixtures::{Toolchain, snapshot};
use crate::support::{Project, Run, cuda_root, cuda_tool, machine_code, shared, starts, text};

const SCRIPT: &str = r##"let out = std::env::var("OUT_DIR").unwrap();
    std::fs::write(format!("{out}/generated.h"), "__device__ inline int generated() { return 7; }").unwrap();
    Build::new().file("k.cu").include(&out).arch("sm_80").compile("k");"##;

/// The target directory outlasts a run of the tests, so its code is new each time. The anonymous namespace puts the
/// source's id into the PTX.
fn kernels(name: &str) -> Project {
    let mut project = program(name, SCRIPT, PRINT_ANSWER);
    add_crate(&project, ".", name, SCRIPT, "[features]\nextra = []\n[workspace]");
    let kernel = format!(
        "namespace {{\n__global__ void k(int* out) {{ *out = generated() + {}; }}\n}}",
        fastrand::u16(..)
    );
    let answer = "extern \"C\" int answer() {\n  int local = 42;\n  if (!local) k<<<1, 1>>>(nullptr);\n  return local;\n}";
    project.write(
        "k.cu",
        format!("#include \"generated.h\"\nint new_{};\n{kernel}\n{answer}\n", fastrand::u64(..)),
    );
    with_default_cache(&mut project);
    project
}

/// The stages that a call of Cargo starts. It must have run the script.
#[track_caller]
fn stages(project: &Project, args: &[&str]) -> Vec<String> {
    let (run, stages) = starts::traced(project, env!("CARGO"), &[args, &["--offline", "-v"]].concat());
    run.says(&["/build-script-build`"]);
    stages
}

#[track_caller]
fn assert_no_device_stage(project: &Project, args: &[&str]) {
    assert_eq!(starts::of_device(&stages(project, args)), [""; 0], "{args:?}");
}

fn compiles_once(project: &Project, optimised: &[&str]) {
    assert_eq!(starts::of_device(&stages(project, &["build"])), ["cicc", "ptxas"]);
    assert_no_device_stage(project, &["clippy"]);
    assert_no_device_stage(project, &["build", "--features=extra"]);
    project.write("Cargo.toml", project.read("Cargo.toml").replace("'0.1.0'", "'0.2.0'"));
    assert_no_device_stage(project, &["build"]);
    assert_no_device_stage(project, optimised);
}

/// A release build of offcc itself takes too long for every run of the suite.
#[test]
#[ignore = "slow: scripts/test --matrix runs it"]
fn no_cicc_starts_for_clippy_a_feature_a_version_or_release() {
    compiles_once(&kernels("once-released"), &["build", "--release"]);
}

#[test]
fn no_cicc_starts_for_clippy_a_feature_a_version_a_profile_or_a_comment() {
    let mut project = kernels("once");
    let profile =
        ["--config=profile.dev.package.once.opt-level=3", "--config=profile.dev.package.once.debug=false"];
    compiles_once(&project, &[&["build"], &profile[..]].concat());

    assert_no_device_stage(
        project.write("k.cu", format!("// One.\n// Two.\n{}", project.read("k.cu"))),
        &["build"],
    );
    let (program, out) = (text(shared("cargo/debug/once")), out_dir(&project));
    let symbols = project.run("nm", &["--line-numbers", &program]).ok().stdout;
    assert!(symbols.lines().any(|line| line.contains(" answer\t") && line.ends_with("k.cu:8")), "{symbols}");

    project.run("cp", &["-rL", &text(&out), "../copy"]).ok();
    let size: u64 = snapshot(&out).iter().map(|(_, size, _)| size).sum();
    assert!(size < 1 << 20, "{:#?}", snapshot(&out));
    // The files that are gone cost nothing while their source stays, and a clean build agrees with the shortcuts.
    let run = project.env("CUDA_COMPUTE_CAP", "80").cargo(&["build", "-vv"]).ok();
    run.says(&["/build-script-build`"]).never_says(", because ");
    assert_eq!(output(project.env("OFFCC_VERIFY", "1")), "42");
}

/// What the README says of stale kernels, device links, PTX and the vendor's code, and an edit of one kernel in two.
#[test]
#[ignore = "slow: scripts/test --matrix runs it"]
fn the_readmes_claims_hold_for_a_default_build() {
    let script = r#"Build::new().files(["sim.cu", "math.cu"]).arch("sm_80").arch("sm_90").rdc(true).compile("sim");
        Build::new().file("two.cu").arch("sm_80").compile("two");"#;
    let mut project = program("claims", script, PRINT_ANSWER);
    let long = "for (int i = 0; i < 200; i++) out[i] = sinf(out[i + 1]) * STEP;";
    let kernel = |name, step| {
        format!("__global__ void {name}(float* out) {{\n#pragma unroll\n{}\n}}\n", long.replace("STEP", step))
    };
    let two = |step| format!("#include \"step.h\"\n{}{}", kernel("first", "STEP"), kernel("second", step));
    project.write("two.cu", two("3")).write("step.h", format!("#define STEP {}\n", fastrand::u16(2..)));
    project.write("math.cu", "__device__ int twice(int x) { return 2 * x; }");
    project.write(
        "sim.cu",
        Toolchain::Nvcc.source("answer", "42")
            + "__device__ int twice(int);\n__global__ void sim(int* out) { *out = twice(*out); }",
    );
    assert_eq!(output(with_default_cache(&mut project)), "42");
    let out = out_dir(&project);
    for library in ["libsim.a", "libtwo.a"] {
        project
            .run(cuda_tool("cuobjdump"), &["-all", "--list-ptx", &text(out.join(library))])
            .ok()
            .says(&[".ptx"]);
    }
    let assert_is_nvccs = || {
        project.run(cuda_tool("nvcc"), &["-c", "-arch=sm_80", "two.cu"]).ok();
        machine_code::assert_same(
            &machine_code::of(out.join("libtwo.a")),
            &machine_code::of(project.path("two.o")),
        );
    };
    assert_is_nvccs();

    let run = project.write("two.cu", two("5")).cargo(&["build", "-vv"]).ok();
    run.says(&["compiles 1 of its 2 kernels"]).never_says("front-end sim");
    assert_is_nvccs();
    project.write("step.h", "#define STEP 1.5f\n").cargo(&["build"]).ok();
    assert_is_nvccs();
}

#[test]
#[ignore = "slow: scripts/test --matrix runs it"]
fn clangs_device_passes_are_shared_too() {
    let script = r#"Build::new().file("a.hip").arch("gfx90a").compile("a");
        Build::new().file("b.cu").arch("sm_80").compiler("clang").compile("b");"#;
    let mut project = program("once-clang", script, PRINT_ANSWER);
    project.write("a.hip", Toolchain::Hip.source("answer", &fastrand::i32(0..).to_string()));
    project.write("b.cu", Toolchain::ClangCuda.source("other", &fastrand::i32(0..).to_string()));
    // clang compiles within its driver's process, so the script's own account has to do.
    let passes = ["] front-end a:", "] front-end b:"];
    with_default_cache(&mut project).cargo(&["build", "-vv"]).ok().says(&passes);
    project.write("Cargo.toml", project.read("Cargo.toml").replace("'0.1.0'", "'0.2.0'"));
    let run = project.cargo(&["build", "-vv", "--release"]).ok().says(&["] host-compile a:"]);
    passes.into_iter().fold(run, Run::never_says);
}

/// Their one source is the same, and nvcc makes global symbols of its anonymous namespace.
#[test]
#[ignore = "slow: scripts/test --matrix runs it"]
fn two_versions_of_a_crate_still_link_into_one_program() {
    let deps = "old = { path = '../old', package = 'twin' }\nnew = { path = '../new', package = 'twin' }";
    let mut project = Project::with(&[
        (
            "Cargo.toml",
            &format!("[package]\nname = 'twins'\nedition = '2024'\n[dependencies]\n{deps}\n[workspace]"),
        ),
        ("src/main.rs", "use {new as _, old as _};\nfn main() {}"),
    ]);
    let source = "#include <stdio.h>\nnamespace { __global__ void k() {} int said = printf(\"here \"); }";
    for (dir, version) in [("../old", "'0.1.0'"), ("../new", "'0.2.0'")] {
        add_crate(&project, dir, "twin", r#"Build::new().file("k.cu").arch("sm_80").compile("k");"#, "");
        let manifest = format!("{dir}/Cargo.toml");
        project.write(&manifest, project.read(&manifest).replace("'0.1.0'", version));
        project.write(format!("{dir}/k.cu"), source).write(format!("{dir}/src/lib.rs"), "");
    }
    assert_eq!(output(with_default_cache(&mut project).share_lock_file()), "here here ");
}

/// Bazel and Nix run a script themselves, in a layout of their own.
#[test]
fn without_cargos_target_directory_nothing_is_written_outside_out_dir() {
    let mut project =
        program("elsewhere", r#"Build::new().file("k.c").include("inc").compile("k");"#, "fn main() {}");
    project.write("k.c", "#include <stdio.h>").write("inc/other.h", "");
    let messages = project.cargo(&["build", "--message-format=json"]).ok().stdout;
    let is_script = |text: &&str| text.ends_with("/build-script-build") && text.contains("/elsewhere-");
    let script = messages.split('"').find(is_script).unwrap();
    let (top, home) = (project.path("../sandbox"), project.path("../home"));
    let out = top.join("debug/build/elsewhere-1/out");
    std::fs::create_dir_all(&out).unwrap();
    with_default_cache(&mut project).env("OUT_DIR", &out).env("HOME", &home).env("XDG_CACHE_HOME", &home);
    let outside = || {
        Vec::from_iter(
            snapshot(&top).into_iter().map(|(path, ..)| path).filter(|path| !path.starts_with(&out)),
        )
    };
    let assert_stays_inside = || {
        let before = outside();
        let run = project.run(script, &[]).ok();
        assert_eq!((outside(), home.exists()), (before, false));
        project.run("cp", &["-rL", &text(&out), "../copy"]).ok();
        // A header that would hide another is still awaited.
        let mut watched = run.stdout.lines().filter_map(|line| line.strip_prefix("cargo:rerun-if-changed="));
        assert!(
            watched.any(|path| Path::new(path).canonicalize().is_ok_and(|real| real == project.path("inc"))),
            "{run}"
        );
    };
    assert_stays_inside();
    assert!(out.join("libk.a").exists() && out.join("compile_commands.json").exists());
    // It is Cargo's, but offcc's directory cannot be made there.
    project.write(top.join("debug/.cargo-lock"), "").write(top.join("offcc"), "");
    assert_stays_inside();
}

#[test]
fn variables_behind_the_one_that_names_the_toolkit_are_not_watched() {
    let script = r#"Build::new().file("k.cu").arch("sm_80").selection();"#;
    let mut project = program("named-toolkit", script, "fn main() {}");
    // Cargo itself needs to know its home.
    let home = crate::support::var("HOME").unwrap();
    for (name, usual) in [("CARGO_HOME", ".cargo"), ("RUSTUP_HOME", ".rustup")] {
        project.env(name, crate::support::var(name).unwrap_or(format!("{home}/{usual}")));
    }
    with_default_cache(&mut project).env("CUDA_PATH", cuda_root()).write("k.cu", "").cargo(&["build"]).ok();
    for name in ["VIRTUAL_ENV", "CONDA_PREFIX", "PYTHONPATH", "HOME", "CUDA_HOME", "XDG_DATA_HOME"] {
        project.env(name, "/nowhere");
    }
    assert_fresh(&project);
    project.unset("CUDA_PATH").cargo(&["build"]).exits(101).says(&["no CUDA toolkit was found"]);
}

#[test]
#[ignore = "slow: scripts/test --matrix runs it"]
fn line_tables_device_links_warnings_images_and_generated_sources_are_shared_too() {
    let script = r#"let generated = std::env::var("OUT_DIR").unwrap() + "/made.cu";
        std::fs::copy("k.cu", &generated).unwrap();
        let build = || Build::new().arch("sm_80").clone();
        build().file("k.cu").flag("-lineinfo").compile("lines");
        build().file("k.cu").rdc(true).compile("linked");
        build().file("k.cu").lto(true).compile("optimised");
        build().file("k.cu").define("WARN", None).compile("warns");
        build().file("k.cu").debug(true).compile_device("image", Format::Cubin);
        build().file(&generated).compile("made");"#;
    let mut project = program("once-any", script, "fn main() {}");
    let kernel =
        format!("static __global__ void k(int* out) {{ assert(out); *out = {}; }}", fastrand::i32(..));
    let warning = "#ifdef WARN\n__device__ void noisy() { int unused; }\n#endif";
    project.write(
        "k.cu",
        format!("#include <assert.h>\n{kernel}\n[[gnu::used]] static void* kept = (void*)k;\n{warning}"),
    );
    let first = stages(with_default_cache(&mut project), &["build"]);
    assert_eq!(first.iter().filter(|stage| *stage == "cicc").count(), 6);
    assert_no_device_stage(&project, &["build", "--release"]);
    project.env("OFFCC_VERIFY", "1").cargo(&["build", "--release"]).ok();
}
