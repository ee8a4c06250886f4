//! A cross build takes nothing of this machine's but its tools.

use crate::fixtures::{KERNEL, MAIN, link_entries, plug_in};
use crate::support::{Project, cuda_root, text};

const ARM: &str = "aarch64-unknown-linux-gnu";

/// With LLVM's tools, which build for any processor.
fn project(manifest: &str) -> Project {
    let mut project = Project::with(&[("kernel.cu", KERNEL), ("main.c", MAIN), ("offcc.toml", manifest)]);
    project.env("TARGET_CC", "clang-19").env("TARGET_CXX", "clang++-19").env("TARGET_AR", "llvm-ar-19");
    project.env("OFFCC_TARGET", "aarch64-linux-gnu");
    project
}

#[test]
fn host_code_is_for_the_target_and_a_compiler_for_this_machine_is_refused() {
    let mut project = project("[lib.plain]\nsources = ['main.c']");
    project.build(&[]);
    project.run("llvm-readobj-19", &["-h", "build/libplain.a"]).ok().says(&["EM_AARCH64"]);
    project.env("TARGET_CC", "gcc");
    project.offcc(&["build"]).exits(1).says(&[
        "gcc",
        &format!("does not build for {ARM}"),
        "g++-aarch64-linux-gnu",
    ]);
}

#[test]
fn this_machines_gpus_and_runtimes_do_not_count() {
    let mut project =
        project("[device.image]\nsources = ['kernel.cu']\nformat = 'ptx'\ncompiler = 'clang-22'");
    plug_in(&mut project, "8.9", "580.65");
    assert!(project.plan(&["--target", "x86_64-linux-gnu"]).mentions("sm_89"));
    assert!(!project.plan(&[]).mentions("sm_89"));
    let doctor = project.offcc(&["doctor", "--json"]).ok().json();
    assert_eq!((&doctor["target"]["triple"], &doctor["target"]["cross"]), (&ARM.into(), &true.into()));
    assert_eq!(doctor["gpus"], serde_json::json!([]));

    for (model, arch, complaint) in [
        ("cuda", "sm_80", "libcudart_static is missing"),
        ("hip", "gfx90a", "libamdhip64 is missing"),
        ("openmp", "host", "has no OpenMP offload runtime"),
    ] {
        project.manifest(format!("[bin.app]\nsources = ['main.c']\nmodel = '{model}'\narch = ['{arch}']"));
        project
            .offcc(&["plan", "--compiler", "clang-19"])
            .exits(1)
            .says(&[&format!("{complaint} for {ARM}")]);
    }
}

#[test]
fn the_toolkits_directory_is_chosen_by_the_triple() {
    let mut project =
        project("[bin.app]\nsources = ['main.c']\nmodel = 'cuda'\ncompiler = 'clang-22'\narch = ['sm_80']");
    link_entries(&project, &cuda_root().join("bin"), "cuda/bin");
    project.symlink("cuda/nvvm", cuda_root().join("nvvm"));
    project.env("CUDA_PATH", project.path("cuda"));
    for dir in ["x86_64-linux", "aarch64-linux", "sbsa-linux"] {
        project.symlink(format!("cuda/targets/{dir}/include"), cuda_root().join("include"));
        project.write(format!("cuda/targets/{dir}/lib/libcudart_static.a"), "!<arch>\n");
        if dir != "x86_64-linux" {
            let plan = project.plan(&[]);
            let words =
                plan.jobs.iter().flat_map(|job| &job.command).filter(|word| word.contains("/targets/"));
            assert!(words.clone().all(|word| word.contains(dir)) && words.count() >= 2, "{:?}", plan.jobs);
        }
    }
}

#[test]
fn pkg_config_sees_only_the_targets_packages() {
    let mut project = project("[lib.plain]\nsources = ['main.c']\npkg-config = ['thing']");
    for side in ["native", "arm"] {
        let package = format!("Name: thing\nDescription: -\nVersion: 1\nCflags: -DFOR_{side}\n");
        project.write(format!("{side}/thing.pc"), package);
    }
    for variable in ["PKG_CONFIG_PATH", "PKG_CONFIG_LIBDIR"] {
        project.env(variable, project.path("native"));
    }
    assert!(project.plan(&["--target", "x86_64-linux-gnu"]).mentions("-DFOR_native"));
    project.offcc(&["plan"]).exits(2).says(&["does not know `thing`", ARM, "TARGET_PKG_CONFIG_PATH"]);
    project.env("PKG_CONFIG_PATH_aarch64_unknown_linux_gnu", project.path("arm"));
    assert!(project.plan(&[]).mentions("-DFOR_arm"));
}

#[test]
fn run_needs_a_runner_and_says_so_before_it_builds() {
    let flags = "['-nostdlib', '-fuse-ld=lld', '-Wl,-e,main', '-Lempty']";
    let mut project = project(&format!("[bin.app]\nsources = ['main.c']\nlink-flags = {flags}"));
    project.write("empty/libm.a", "!<arch>\n");
    let variable = "CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_RUNNER";
    project.unset(variable).offcc(&["run"]).exits(2).says(&[variable, "qemu-aarch64"]);
    assert!(!project.exists("build/app"));
    let output = project.env(variable, "echo 'by proxy'").offcc(&["run", "--", "arg"]).ok().stdout;
    assert_eq!(output, format!("by proxy {} arg\n", text(project.path("build/app"))));
}

#[test]
fn compiler_style_takes_the_triple() {
    let project = project("");
    for (flags, format) in [
        (&["--target=aarch64-linux-gnu"][..], "elf64-littleaarch64"),
        (&["-target", "x86_64-pc-windows-msvc", "-fms-runtime-lib=static_dbg"], "libcmtd.lib"),
        (&["--target=wasm32"], "WASM"),
    ] {
        project.offcc(&[flags, &["-c", "main.c", "-o", "main.o"]].concat()).ok();
        project.run("llvm-readobj-19", &["--coff-directives", "main.o"]).ok().says(&[format]);
    }
}

#[test]
fn a_target_must_be_known_and_the_same_for_all_artifacts() {
    let mut project = project("[lib.a]\nsources = ['main.c']\n[lib.b]\nsources = ['main.c']\ncrt = 'static'");
    project.unset("OFFCC_TARGET").offcc(&["plan"]).exits(2).says(&["`a` and `b` differ", "[defaults]"]);
    project.manifest("[lib.a]\nsources = ['main.c']");
    project.offcc(&["plan", "--target", "arm64"]).exits(2).says(&["not a target triple", "--target"]);
    project.offcc(&["plan", "--crt", "mt"]).exits(2).says(&["static, dynamic, static-debug, dynamic-debug"]);
    project.offcc(&["plan", "--target", "aarch64-apple-darwin"]).exits(1).says(&["Linux and Windows"]);
}
