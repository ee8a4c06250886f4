//! What a script and its crate learn of the architectures, with a toolkit and without.

use super::{add_crate, output, program};
use crate::fixtures::{KERNEL, hide_gpus, hide_wheels, plug_in};
use crate::support::{Project, starts};

const SCRIPT: &str = r#"let mut build = Build::new();
    build.files(["*.cu"]).default_arch("sm_80").override_for("hopper.cu", |files| { files.only_arch("sm_90a"); });
    let selection = build.selection();
    let is_new = selection.archs.iter().all(|arch| *arch >= Arch::sm(90));
    println!("cargo:rustc-env=SELECTED={:?} {is_new} {:?}", selection.archs, selection.left_out);
    build.compile_device("k", Format::Ptx);"#;

const MAIN: &str = r#"include!(concat!(env!("OUT_DIR"), "/k.rs"));
fn main() {
    print!("{} {:?}", env!("SELECTED"), [cfg!(k_arch = "sm_90a"), cfg!(k_min_arch = "sm_80"), cfg!(k_min_arch = "sm_86")]);
    #[cfg(k_source = "hopper.cu")]
    print!(" {}", HOPPER.contains(".target sm_90a"));
}"#;

fn kernels(name: &str, main: &str) -> Project {
    let mut project = program(name, SCRIPT, main);
    project.write("any.cu", KERNEL).write("hopper.cu", KERNEL);
    hide_gpus(&mut project);
    project
}

#[test]
#[ignore = "slow: scripts/test --matrix runs it"]
fn the_script_and_the_crate_learn_what_was_built() {
    let mut project = kernels("selects", MAIN);
    let run = project.cargo(&["run"]).ok().never_says("warning");
    assert_eq!(run.stdout, r#"[sm_80] false ["hopper.cu"] [false, true, false]"#);
    assert_eq!(
        output(project.env("CUDA_COMPUTE_CAP", "90")),
        "[sm_90, sm_90a] true [] [true, true, true] true"
    );
}

#[test]
fn check_only_needs_no_toolkit_and_links_nothing() {
    let asserts = r#"const _: () = assert!(cfg!(k_arch = "sm_80") && !cfg!(k_source = "hopper.cu") && cfg!(c_arch = "sm_75"));"#;
    let mut project = kernels("only-checks", &format!("{MAIN}\n{asserts}"));
    let script = format!(
        r#"{SCRIPT} Build::new().file("any.cu").headers("h", "nowhere", &"0".repeat(40), ["."]).compile("c");"#
    );
    add_crate(&project, ".", "only-checks", &script, "[workspace]");
    hide_wheels(&mut project);
    plug_in(&mut project, "9.0", "13.0");
    project.env("OFFCC_CHECK_ONLY", "1");
    assert_eq!(
        starts::compiles(&project, env!("CARGO"), &["--offline", "clippy", "--", "-Dwarnings"]),
        [""; 0]
    );
    project.cargo(&["build"]).exits(101).says(&["error: linking", "OFFCC_CHECK_ONLY-is-set"]);
    project.unset("OFFCC_CHECK_ONLY").cargo(&["check"]).exits(101).says(&["no CUDA toolkit was found"]);
}

#[test]
fn check_only_stops_the_link_of_a_dependent_crate() {
    let deps = "[dependencies]\nunbuilt.path = 'inner'\n[workspace]";
    let mut project = Project::with(&[
        ("Cargo.toml", &format!("[package]\nname = 'uses-unbuilt'\nedition = '2024'\n{deps}")),
        ("src/main.rs", "fn main() { print!(\"{}\", unbuilt::K); }"),
        ("inner/src/lib.rs", "include!(concat!(env!(\"OUT_DIR\"), \"/k.rs\"));"),
        ("inner/k.cu", KERNEL),
    ]);
    add_crate(
        &project,
        "inner",
        "unbuilt",
        r#"Build::new().file("k.cu").compile_device("k", Format::Ptx);"#,
        "",
    );
    let run = project.env("OFFCC_CHECK_ONLY", "1").share_lock_file().cargo(&["build"]).exits(101);
    run.says(&["error: linking", "OFFCC_CHECK_ONLY-is-set"]);
}

#[test]
fn ptx_for_musl_needs_no_compiler_for_musl() {
    // rustc may lack that target, and the script does not ask it.
    let script = r#"unsafe { std::env::set_var("TARGET", format!("{}-unknown-linux-musl", std::env::consts::ARCH)) };
        unsafe { std::env::set_var("TARGET_CXX", "no-musl-compiler") };
        let build = Build::new().file("k.cu").arch("sm_80").clone();
        build.compile_device("k", Format::Ptx);
        println!("cargo:rustc-env=ERROR={:?}", build.try_compile("l").unwrap_err().to_string());"#;
    let main =
        r#"include!(concat!(env!("OUT_DIR"), "/k.rs")); fn main() { print!("{K}{}", env!("ERROR")); }"#;
    let project = program("for-musl", script, main);
    let run = project.write("k.cu", KERNEL).cargo(&["run"]).ok();
    run.says(&[".entry kernel", "get a C++ cross compiler"]).never_says("apt install");
}
