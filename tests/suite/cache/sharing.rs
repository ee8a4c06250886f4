//! Which builds share results.

use std::fs;

use super::{PTX, cached, printed, printer, remove_outputs, started};
use crate::fixtures::{KERNEL, Toolchain, holds, ptx};
use crate::support::{OFFCC, Project, Run, repository};

#[test]
fn a_hit_starts_no_process_and_repeats_the_warnings() {
    let project = cached(ptx(""));
    project.write("k.cu", KERNEL.replace("*out = 1;", "int spare; *out = 1;"));
    project.build(&[]).says(&["k.cu(1)", "\"spare\""]);
    let first = project.bytes(PTX);
    let trace =
        ["-f", "-qq", "--seccomp-bpf", "-e", "trace=execve", "-e", "status=successful", "-o", "../trace"];
    let again = remove_outputs(&project).run("strace", &[&trace[..], &[OFFCC, "build"]].concat()).ok();
    assert!(started(&again).is_empty() && project.bytes(PTX) == first, "{again}");
    again.says(&["k.cu(1)", "\"spare\""]);
    let programs = project.read("../trace");
    assert!(
        programs.contains(OFFCC) && !programs.contains("k.cu") && !programs.contains("cicc"),
        "{programs}"
    );
    assert!(!programs.contains("--dryrun"), "{programs}");

    // A stored warning would name the old line.
    project.write("k.cu", format!("\n\n{}", project.read("k.cu")));
    remove_outputs(&project).build(&[]).says(&["k.cu(3)"]);
}

#[test]
fn another_checkout_and_output_directory_build_nothing() {
    for (toolchain, settings) in [(Toolchain::Nvcc, ""), (Toolchain::Hip, "debug = true")] {
        let source = format!("k.{}", toolchain.extension());
        let [first, mut second] = ["one", "two"].map(|name| {
            let project = cached(Project::named(name));
            project.write(&source, toolchain.source("k", "1"));
            project.manifest(format!("[lib.k]\nsources = '{source}'\n{}\n{settings}", toolchain.settings()));
            project
        });
        first.build(&[]);
        let run = second.env("OFFCC_CACHE_DIR", first.path("../cache")).build(&["--out-dir", "../elsewhere"]);
        assert!(started(&run).is_empty(), "{run}");
        assert!(first.bytes("build/libk.a") == second.bytes("../elsewhere/libk.a"));
    }
}

#[test]
fn a_result_that_names_its_directory_serves_only_that_directory() {
    let [first, mut second] =
        [(); 2].map(|()| printer("", "\"a\"", "host-flags = ['-g', '-fdebug-prefix-map=/=/']"));
    first.build(&[]);
    assert!(holds(&first.bytes("build/p"), first.root().to_str().unwrap()));
    second.env("OFFCC_CACHE_DIR", first.path("../cache")).build(&[]);
    assert!(holds(&second.bytes("build/p"), second.root().to_str().unwrap()));
    assert_eq!(started(&remove_outputs(&first).build(&[])), ["link"]);
}

#[test]
fn going_back_to_an_earlier_header_is_a_hit() {
    let project = printer("#include \"v.h\"", "V", "");
    for value in ["a", "b"] {
        assert_eq!(printed(project.write("src/v.h", format!("#define V \"{value}\""))), value);
    }
    assert_eq!(started(&project.write("src/v.h", "#define V \"a\"").build(&[])), ["link"]);
    assert_eq!(printed(&project), "a");
}

#[test]
fn flags_with_unlisted_effects_are_never_cached() {
    let project = printer("", "\"a\"", "host-flags = ['-fstack-usage']");
    project.build(&[]);
    remove_outputs(&project).build(&[]).never_says("from the cache");
    let mut files = walkdir::WalkDir::new(project.path("build")).into_iter().flatten();
    assert!(files.any(|file| file.path().extension().is_some_and(|extension| extension == "su")));
}

#[test]
#[ignore = "slow: scripts/test --matrix runs it"]
fn a_build_script_shares_only_when_asked_and_then_outlives_its_profile() {
    let manifest = format!(
        "[package]\nname = 'cached-kernels'\nedition = '2024'\n\
         [build-dependencies]\noffcc = {{ path = {:?}, default-features = false }}\n",
        repository()
    );
    let script = "fn main() { offcc::Build::new().file(\"k.cu\").include(\"inc\").arch(\"sm_80\").compile_device(\"k\", offcc::Format::Ptx); }";
    let mut project = Project::with(&[
        ("Cargo.toml", &manifest),
        ("build.rs", script),
        ("src/lib.rs", ""),
        ("k.cu", KERNEL),
    ]);
    let home = project.path("../home");
    project
        .env("OFFCC_CACHE_DIR", "")
        .env("OFFCC_CACHE_SIZE", "")
        .env("XDG_CACHE_HOME", &home)
        .share_lock_file();
    project.write("k.cu", format!("#include \"v.h\"\n{KERNEL}")).write("inc/v.h", "");
    let messages = project.cargo(&["build", "--message-format=json"]).ok().stdout;
    assert!(!home.exists());

    // The compiled script, as Cargo runs it for another profile or after `cargo clean`.
    let messages = messages.lines().map(|line| serde_json::from_str::<serde_json::Value>(line).unwrap());
    let mut scripts = messages.filter(|message| message["target"]["name"] == "build-script-build");
    let script =
        scripts.rfind(|message| message["package_id"].as_str().unwrap().contains("cached-kernels")).unwrap();
    let run = |out: &str, debug: &str| {
        fs::create_dir_all(project.path(out)).unwrap();
        let mut command = project.command(script["filenames"][0].as_str().unwrap());
        Run::of(command.env("OFFCC_CACHE", "on").env("OUT_DIR", project.path(out)).env("DEBUG", debug)).ok()
    };
    run("target/debug/out", "true").says(&["front-end"]);
    assert!(home.join("offcc").exists());
    run("target/release/out", "false").never_says("front-end");
    assert!(project.read("target/release/out/k/k.sm_80.ptx").contains(".entry kernel"));

    // Cargo, too, has to learn of a header that shadows another.
    project.write("v.h", "#error shadowed").cargo(&["build"]).exits(101).says(&["shadowed"]);
}
