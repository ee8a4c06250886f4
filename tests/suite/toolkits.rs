//! Toolkits in every layout that they come in. Each is made of links to the real one.

use std::path::Path;

use crate::fixtures::{
    KERNEL, MAIN, Toolchain, examined, hide_wheels, holds, keep_only_host_tools, library, link_entries,
    linked_toolkit, snapshot,
};
use crate::support::{Project, cuda_root, text};

fn program() -> Project {
    let mut project = Project::with(&[("k.cu", &format!("{KERNEL}{MAIN}"))]);
    project.manifest(
        "[defaults]\nsources = 'k.cu'\narch = 'sm_80'\n[bin.by-nvcc]\nlto = true\n\
         [device.by-clang]\ncompiler = 'clang'\nformat = 'cubin'",
    );
    hide_wheels(&mut project);
    project
}

/// Both compilers build with the toolkit under `kit`, and leave it as it was.
#[track_caller]
fn assert_used_and_unchanged(project: &Project) {
    let before = snapshot(&project.path("kit"));
    let plan = project.plan(&[]);
    let assemblers = plan.using("ptxas");
    assert!(
        !assemblers.is_empty()
            && assemblers.iter().all(|job| Path::new(&job.command[0]).starts_with(project.path("kit")))
    );
    project.build(&[]);
    project.run("build/by-nvcc", &[]).ok();
    assert!(project.bytes("build/by-clang/k.sm_80.cubin").starts_with(b"\x7fELF"));
    assert_eq!(snapshot(&project.path("kit")), before);
}

/// Links a directory of the wheels entry by entry, for each pair of it and its new place.
fn lay_out(project: &Project, places: &[(&str, &str)]) {
    for (from, to) in places {
        link_entries(project, &cuda_root().join(from), &format!("kit/{to}"));
    }
}

/// What NVIDIA's installer and conda share: tools at the top, and the rest under `targets`.
fn lay_out_targets(project: &Project) {
    let (include, lib) = ("targets/x86_64-linux/include", "targets/x86_64-linux/lib");
    lay_out(project, &[("bin", "bin"), ("nvvm", "nvvm"), ("include", include), ("lib", lib)]);
    project.symlink("kit/nvvm/lib64/libnvvm.so", cuda_root().join("lib/libnvvm.so.4"));
    project.symlink("kit/nvvm/lib64/libnvvm.so.4", cuda_root().join("lib/libnvvm.so.4"));
}

#[test]
fn nvidias_installer_is_found_through_nvcc_on_path() {
    let mut project = program();
    lay_out_targets(&project);
    project
        .symlink("kit/include", "targets/x86_64-linux/include")
        .symlink("kit/lib64", "targets/x86_64-linux/lib");
    assert_used_and_unchanged(project.first_on_path("kit/bin"));
}

#[test]
fn a_conda_environment_is_found() {
    let mut project = program();
    lay_out_targets(&project);
    project.write("kit/include/zlib.h", "").write("kit/lib/libz.so.1", "");
    let prefix = project.path("kit");
    assert_used_and_unchanged(project.env("CONDA_PREFIX", prefix));
}

#[test]
fn wheels_in_a_virtual_environment_are_found() {
    let mut project = program();
    linked_toolkit(&project, "kit/lib/python3.12/site-packages/nvidia/cu13");
    let prefix = project.path("kit");
    assert_used_and_unchanged(project.env("VIRTUAL_ENV", prefix));
}

#[test]
fn debians_split_layout_is_found() {
    let mut project = program();
    let own = "lib/nvidia-cuda-toolkit";
    let (bin, libdevice) = (format!("{own}/bin"), format!("{own}/libdevice"));
    lay_out(&project, &[("nvvm/bin", &bin), ("nvvm/libdevice", &libdevice)]);
    lay_out(&project, &[("include", "include"), ("lib", "lib/x86_64-linux-gnu")]);
    for name in ["ptxas", "fatbinary", "nvlink", "cudafe++"] {
        project.symlink(format!("kit/bin/{name}"), cuda_root().join("bin").join(name));
    }
    for name in ["nvcc", "crt"] {
        project.symlink(format!("kit/{bin}/{name}"), cuda_root().join("bin").join(name));
    }
    let usr = text(project.path("kit"));
    project.script("kit/bin/nvcc", &format!("exec {usr}/{bin}/nvcc \"$@\""));
    // The real one needs no INCLUDES, because its headers are in /usr/include.
    let profile = format!(
        "CICC_PATH = {usr}/{bin}\nNVVMIR_LIBRARY_DIR = {usr}/{libdevice}\nPATH += {usr}/{bin}:\nINCLUDES += -I{usr}/include\n"
    );
    project.write(format!("kit/{bin}/nvcc.profile"), profile);
    project.symlink("kit/lib/cuda/nvvm/libdevice", project.path("kit").join(&libdevice));
    for empty in ["bin", "include", "lib64"] {
        std::fs::create_dir(project.path("kit/lib/cuda").join(empty)).unwrap();
    }
    assert_used_and_unchanged(project.first_on_path("kit/bin"));
}

#[test]
fn a_toolkit_in_parts_is_found_through_a_list() {
    let mut project = program();
    lay_out(
        &project,
        &[("bin", "nvcc/bin"), ("nvvm", "nvcc/nvvm"), ("include", "dev/include"), ("lib", "cudart/lib")],
    );
    let parts = ["nvcc", "dev", "cudart"].map(|part| text(project.path("kit").join(part)));
    assert_used_and_unchanged(project.env("CUDAToolkit_ROOT", parts.join(";")));
}

#[test]
fn wheels_without_nvcc_are_used_by_clang() {
    let mut project = library("arch = 'sm_80'");
    hide_wheels(&mut project);
    let nvcc = "site/nvidia/cuda_nvcc";
    project.symlink(format!("kit/{nvcc}/bin/ptxas"), cuda_root().join("bin/ptxas"));
    lay_out(&project, &[("nvvm/libdevice", &format!("{nvcc}/nvvm/libdevice"))]);
    lay_out(
        &project,
        &[("include", "site/nvidia/cuda_runtime/include"), ("lib", "site/nvidia/cuda_runtime/lib")],
    );
    let site = project.path("kit/site");
    project
        .env("PYTHONPATH", site)
        .manifest("[device.k]\nsources = 'k.cu'\narch = 'sm_80'\nformat = 'cubin'");
    assert!(!project.plan(&[]).using("clang").is_empty());
    project.build(&[]);
    assert!(holds(&project.bytes("build/k/k.sm_80.cubin"), ".text.kernel"));
}

#[test]
fn each_root_variable_beats_what_is_found_anyway() {
    let mut project = library("arch = 'sm_80'");
    let kit = linked_toolkit(&project, "kit");
    for name in ["CUDA_PATH", "CUDA_HOME", "CUDA_ROOT", "CUDA_TOOLKIT_ROOT_DIR", "CUDAToolkit_ROOT"] {
        assert_eq!(
            project.env(name, &kit).plan(&[]).using("ptxas")[0].command[0],
            text(kit.join("bin/ptxas"))
        );
        project.unset(name);
    }
    let nowhere = project.path("nowhere");
    project.env("CUDA_HOME", nowhere).plan(&[]).run.says(&["CUDA_HOME", "nowhere"]);
}

#[test]
fn a_missing_toolkit_lists_where_offcc_looked() {
    let mut project = library("");
    hide_wheels(&mut project);
    let half = linked_toolkit(&project, "half");
    std::fs::remove_file(half.join("include/cuda_runtime_api.h")).unwrap();
    let run = project.env("CUDA_PATH", &half).offcc(&["build"]).exits(1);
    run.says(&[
        "no CUDA toolkit",
        &text(half),
        "cuda_runtime_api.h",
        "/usr/local/cuda",
        "/opt/cuda",
        "offcc toolkit install cuda",
    ]);
}

#[test]
fn a_build_probes_only_the_toolchain_that_it_needs() {
    let mut project = Project::with(&[("main.c", MAIN)]);
    project.manifest("[bin.x]\nsources = 'main.c'\nmodel = 'openmp'\narch = 'host'");
    for name in ["nvcc", "ptxas", "nvidia-smi", "hipcc"] {
        project.script(format!("kit/bin/{name}"), "touch asked; exit 1");
    }
    project.first_on_path("kit/bin").build(&[]);
    assert!(!project.exists("asked"));
}

/// A ROCm under `rocm`, with its device libraries in `bitcode`.
fn lay_out_rocm(project: &Project, bitcode: &str) {
    let system = Path::new("/usr/lib/x86_64-linux-gnu");
    project
        .symlink("rocm/include/hip", "/usr/include/hip")
        .symlink("rocm/lib/libamdhip64.so", system.join("libamdhip64.so"));
    link_entries(project, &system.join("amdgcn/bitcode"), bitcode);
}

#[test]
fn rocm_is_found_in_each_layout() {
    for (name, value, bitcode) in [
        ("ROCM_PATH", "rocm", "rocm/amdgcn/bitcode"),
        ("ROCM_HOME", "rocm", "rocm/lib/llvm/amdgcn/bitcode"),
        ("HIP_PATH", "rocm", "rocm/lib/llvm/lib/clang/19/lib/amdgcn/bitcode"),
        ("CONDA_PREFIX", "rocm", "rocm/lib/amdgcn/bitcode"),
        ("HIP_DEVICE_LIB_PATH", "rocm/elsewhere", "rocm/elsewhere"),
    ] {
        let mut project = library("arch = 'gfx90a'\ncompiler = '/usr/lib/llvm-19/bin/clang'");
        lay_out_rocm(&project, bitcode);
        // A hipcc on PATH would rightly win over CONDA_PREFIX.
        keep_only_host_tools(&mut project);
        let (value, bitcode) = (project.path(value), text(project.path(bitcode)));
        assert!(project.env(name, value).plan(&[]).mentions(&bitcode), "{name}");
    }
}

#[test]
#[ignore = "slow: scripts/test --matrix runs it"]
fn rocms_own_clang_is_preferred_and_rocm_is_left_unchanged() {
    let mut project = Project::with(&[("k.hip", &(Toolchain::Hip.source("k", "1") + MAIN))]);
    project.manifest("[bin.x]\nsources = 'k.hip'\narch = 'gfx90a'");
    lay_out_rocm(&project, "rocm/amdgcn/bitcode");
    project.symlink("rocm/llvm", "/usr/lib/llvm-19");
    let (root, before) = (project.path("rocm"), snapshot(&project.path("rocm")));
    let hip = examined(project.env("ROCM_PATH", &root), "hip");
    assert_eq!(
        (&hip["rocm"]["root"], &hip["compiler"]["path"]),
        (&text(&root).into(), &text(root.join("llvm/bin/clang")).into())
    );
    project.offcc(&["run"]).ok();
    assert_eq!(snapshot(&root), before);
}
