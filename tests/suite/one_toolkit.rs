//! Every source of a program sees the chosen toolkit, whatever other install the compilers could find.

use crate::fixtures::{KERNEL, MAIN, hide_gpus, linked_toolkit, printing};
use crate::support::{Project, cuda_root, text, tool};

/// A ROCm in `rocm` that differs from the system's by a macro. `k.hip` and `host.cpp` compile only with it.
fn chosen_rocm() -> Project {
    let mut project = Project::with(&[("main.c", &printing(&["device_side", "host_side"]))]);
    let copy = "mkdir -p rocm/include rocm/lib rocm/share; cp -r /usr/include/hip rocm/include; \
        cp -r /usr/share/hip rocm/share; ln -s /usr/lib/*/libamdhip64.so* rocm/lib; ln -s /usr/lib/*/amdgcn rocm; \
        echo '#define CHOSEN 7' >>rocm/include/hip/hip_version.h";
    project.run("sh", &["-ec", copy]).ok();
    for (file, name) in [("k.hip", "device_side"), ("host.cpp", "host_side")] {
        let function = format!("extern \"C\" int {name}() {{ return CHOSEN; }}");
        project.write(file, format!("#include <hip/hip_version.h>\n{function}\n"));
    }
    project.manifest("[bin.app]\nsources = ['k.hip', 'host.cpp', 'main.c']\narch = 'gfx90a'");
    hide_gpus(&mut project);
    let root = project.path("rocm");
    project.env("ROCM_PATH", root);
    project
}

/// Headers of a second toolkit in `directory`, which no source can include.
fn add_rival(project: &Project, directory: &str) {
    for header in ["cuda.h", "cuda_runtime_api.h", "thrust/version.h", "hip/hip_version.h"] {
        project.write(format!("{directory}/{header}"), "#error the other toolkit\n");
    }
}

#[test]
fn a_manifest_gets_the_chosen_rocm_beside_hip_path_and_cpath() {
    let mut project = chosen_rocm();
    add_rival(&project, "other/include");
    project.write("other/include/users.h", "").write("extra.c", "#include <users.h>\n");
    let other = project.path("other");
    project.env("HIP_PATH", &other).env("CPATH", other.join("include"));
    project.build(&["--sources", "extra.c"]);
    assert_eq!(project.run("build/app", &[]).ok().stdout, "7\n7\n");
    assert!(project.plan(&[]).of_kind("link")[0].has(&text(project.path("rocm/lib/libamdhip64.so"))));
}

#[test]
fn calls_get_the_chosen_rocm_under_each_clang() {
    let mut project = chosen_rocm();
    project.env("HIP_PATH", "/usr");
    for clang in ["clang-19", "clang-22"] {
        project.env("OFFCC_COMPILER", clang);
        project
            .offcc(&["-E", "--offload-arch=gfx90a", "--offload-host-only", "k.hip"])
            .ok()
            .says(&["return 7"]);
    }
    project.unset("OFFCC_COMPILER").offcc(&["-E", "-P", "host.cpp"]).ok().says(&["return 7"]);
    project.env("ROCM_PATH", "/usr");
    project.offcc(&["-E", "-P", "--hip-path=rocm", "host.cpp"]).ok().says(&["return 7"]);
}

#[test]
fn editors_get_the_chosen_rocm() {
    let mut project = chosen_rocm();
    project.env("HIP_PATH", "/usr").offcc(&["export", "compile-commands"]).ok();
    let entries: Vec<serde_json::Value> =
        serde_json::from_str(&project.read("build/compile_commands.json")).unwrap();
    let entries = entries.iter().filter(|entry| !entry["file"].as_str().unwrap().ends_with(".c"));
    assert_eq!(entries.clone().count(), 2);
    for entry in entries {
        let args: Vec<&str> =
            entry["arguments"].as_array().unwrap().iter().flat_map(|arg| arg.as_str()).collect();
        project.run(args[0], &[&args[1..], &["-E", "-P"]].concat()).ok().says(&["return 7"]);
    }
}

#[test]
#[ignore = "slow: scripts/test --matrix runs it"]
fn a_cmake_project_gets_the_chosen_rocm() {
    let mut project = chosen_rocm();
    project.env("HIP_PATH", "/usr").write(
        "CMakeLists.txt",
        "cmake_minimum_required(VERSION 3.25)\nproject(p C CXX HIP)\nadd_executable(app k.hip host.cpp main.c)\n",
    );
    project.offcc(&["export", "toolchain", "--model", "hip", "--arch", "gfx90a", "-o", "t.cmake"]).ok();
    project.run("cmake", &["-B", "out", "-GNinja", "--toolchain", &text(project.path("t.cmake"))]).ok();
    project.run("cmake", &["--build", "out"]).ok();
    assert_eq!(project.run("out/app", &[]).ok().stdout, "7\n7\n");
    project.run("readelf", &["-d", "out/app"]).ok().says(&[&text(project.path("rocm/lib"))]);
}

#[test]
fn cuda_in_the_search_path_hides_nothing_of_the_chosen_one() {
    let includes = "#include <cuda_runtime_api.h>\n#include <thrust/version.h>\n";
    let mut project = Project::with(&[("k.cu", &format!("{includes}{KERNEL}")), ("host.cpp", includes)]);
    project.manifest(
        "[defaults]\narch = 'sm_80'\n[device.nvcc]\nsources = 'k.cu'\n\
         [device.clang]\nsources = 'k.cu'\ncompiler = 'clang'\n[lib.host]\nsources = 'host.cpp'\nlibs = 'cudart'",
    );
    add_rival(&project, "other");
    hide_gpus(&mut project);
    let other = project.path("other");
    project.env("CPATH", &other).build(&[]);
    for variable in ["CPATH", "CPLUS_INCLUDE_PATH"] {
        project.unset("CPATH").env(variable, &other);
        for line in ["-M host.cpp", "-M -arch=sm_80 k.cu", "-M --offload-arch=sm_80 --cuda-host-only k.cu"] {
            project.offcc(&Vec::from_iter(line.split(' '))).ok().says(&["cccl/thrust/version.h"]);
        }
    }
}

#[test]
fn cuda_in_a_sysroot_hides_nothing_of_the_chosen_one() {
    let project = Project::with(&[("k.cu", "#include <cuda.h>\n"), ("host.cpp", "#include <cuda.h>\n")]);
    add_rival(&project, "root/usr/local/include");
    project.symlink("root/usr/include", "/usr/include").symlink("root/usr/lib", "/usr/lib");
    let sysroot = format!("--sysroot={}", text(project.path("root")));
    for args in [&["host.cpp"][..], &["--offload-arch=sm_80", "--cuda-host-only", "k.cu"]] {
        let run = project.offcc(&[&["-M", &sysroot], args].concat()).ok();
        run.says(&[&text(cuda_root().join("include/cuda.h"))]);
    }
}

#[test]
fn headers_that_hide_the_systems_toolkit_get_a_note() {
    let mut project = chosen_rocm();
    let other = project.path("rocm/include");
    project.env("ROCM_PATH", "/usr").env("CPLUS_INCLUDE_PATH", other);
    project.plan(&[]).run.says(&["rocm/include hide those of HIP", "ROCM_PATH"]);
}

#[test]
fn linked_artifacts_share_a_toolkit_and_images_need_not() {
    let mut project = Project::with(&[("k.cu", KERNEL), ("main.cu", MAIN)]);
    hide_gpus(&mut project);
    let kit = linked_toolkit(&project, "kit");
    std::fs::remove_file(kit.join("bin/nvcc")).unwrap();
    project.run(tool("cp"), &[&text(cuda_root().join("bin/nvcc")), "kit/bin"]).ok();
    let manifest = |kind: &str| {
        project.manifest(format!(
            "[defaults]\narch = 'sm_80'\n[{kind}.k]\nsources = 'k.cu'\ncompiler = 'kit/bin/nvcc'\n\
             [bin.app]\nsources = 'main.cu'\ndeps = 'k'"
        ))
    };
    // Links to the same files are the same toolkit.
    manifest("lib").plan(&[]);
    std::fs::remove_file(kit.join("include/cuda_runtime_api.h")).unwrap();
    project.write(
        "kit/include/cuda_runtime_api.h",
        project.bytes(cuda_root().join("include/cuda_runtime_api.h")),
    );
    project.offcc(&["plan"]).exits(2).says(&[
        "`app` would mix two CUDA toolkits",
        "`k` uses",
        "/kit)",
        "CUDA_PATH",
    ]);
    manifest("device").plan(&[]);
}
