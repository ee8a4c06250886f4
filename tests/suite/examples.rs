//! The projects in `examples/`, each copied to a temporary directory and used as its comments say.

use crate::support::{Project, example, machine_code, shared, text};

fn cargo_program(name: &str) -> String {
    text(shared("cargo/debug").join(name))
}

/// `offcc check` finds no fault in the files that a shell's `pattern` matches.
#[track_caller]
fn assert_checks(project: &Project, pattern: &str) {
    let line = format!("\"$0\" check --shared {pattern}");
    project.run("sh", &["-c", &line, crate::support::OFFCC]).ok().never_says("warning");
}

#[test]
fn heat_runs_on_a_device_and_holds_an_image_for_each_gpu() {
    let mut project = example("heat");
    project.offcc(&["run"]).ok().says(&["heat: ok, 6300 updates ran on a device"]);
    project.build(&["--arch", "sm_80,gfx90a"]);
    assert_eq!(machine_code::archs(project.path("build/heat")), ["gfx90a", "sm_80"]);
    assert_checks(&project, "build/.offcc/work/heat/*.sealed.o");
    // The example must be able to tell that it did not run on a device.
    project
        .env("OMP_TARGET_OFFLOAD", "disabled")
        .run("build/heat", &[])
        .exits(1)
        .says(&["fell back to the host"]);
}

#[test]
#[ignore = "slow: scripts/test --matrix runs it"]
fn nbody_builds_for_both_vendors() {
    let mut project = example("nbody");
    project.env("CUDAARCHS", "80").env("PYTORCH_ROCM_ARCH", "gfx90a").build(&[]);
    for (program, arch) in [("build/nbody-cuda", "sm_80"), ("build/nbody-hip", "gfx90a")] {
        assert_eq!(machine_code::archs(project.path(program)), [arch]);
        project.env("CUDA_VISIBLE_DEVICES", "-1").env("HIP_VISIBLE_DEVICES", "-1");
        project.run(program, &[]).exits(77).says(&["no GPU to run on"]);
    }
    assert!(project.exists("build/kernels/kernels.fatbin"));
    assert_checks(&project, "build/*.a");
}

#[test]
#[ignore = "slow: scripts/test --matrix runs it"]
fn heat_crate_runs_under_cargo_run_and_cargo_test() {
    let mut project = example("heat-crate");
    project.cargo(&["run"]).ok().says(&["heat: ok, 6300 updates ran on a device"]).never_says("warning");
    project.cargo(&["test"]).ok().says(&["on_a_device ... ok"]);
    project.run(cargo_program("heat-crate"), &[]).ok().says(&["heat: ok"]);
    project.env("OFFCC_ARCH", "sm_80,gfx90a").cargo(&["run"]).ok().says(&["heat: ok"]);
    let archs = machine_code::archs(cargo_program("heat-crate"));
    assert!(["gfx90a", "sm_80"].iter().all(|arch| archs.iter().any(|held| held == arch)), "{archs:?}");
}

#[test]
#[ignore = "slow: scripts/test --matrix runs it"]
fn two_crates_share_device_code_under_openmp_cuda_and_hip() {
    let mut project = example("two-crates");
    project.cargo(&["run"]).ok().says(&["two-crates: ok, 10000 numbers ran on a device"]);
    project.cargo(&["test"]).ok().says(&["the_device_agrees_with_the_host ... ok"]);
    project.env("CUDA_VISIBLE_DEVICES", "-1").env("HIP_VISIBLE_DEVICES", "-1");
    for (feature, arch) in [("cuda", "sm_80"), ("hip", "gfx90a")] {
        let run = project.env("OFFCC_ARCH", arch).cargo(&["run", "--features", feature]);
        run.exits(1).says(&["could not run on a device"]);
        assert_eq!(machine_code::archs(cargo_program("two-crates")), [arch]);
    }
}

/// `scripts/gpu-check` runs it.
#[test]
#[ignore = "slow: scripts/test --matrix runs it"]
fn cudarc_launch_builds_and_refuses_another_argument() {
    let project = example("cudarc-launch");
    project.run(env!("CARGO"), &["clippy"]).ok().never_says("warning");
    project.cargo(&["build"]).ok();
    project
        .write("src/main.rs", project.read("src/main.rs").replace("CUdeviceptr, i32", "CUdeviceptr, usize"));
    project.cargo(&["check"]).exits(101).says(&["these arguments do not fit `apply<float>`"]);
}
