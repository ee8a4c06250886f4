//! `offcc export toolchain` under the system's CMake, and the bridge from Cargo.

mod bridge;
mod checks;
mod launchers;

use checks::Cmake;

use crate::support::{Project, tool};

fn cmake(generator: &'static str) -> Cmake {
    Cmake { program: tool("cmake"), generator }
}

fn export(project: &Project, flags: &[&str]) -> crate::support::Run {
    project.offcc(&[&["export", "toolchain", "-o", "gpu.cmake"], flags].concat())
}

#[test]
#[ignore = "slow: scripts/test --matrix runs it"]
fn the_stock_example_builds_every_model() {
    checks::the_stock_example_builds_every_model(&cmake("Ninja"));
}

#[test]
#[ignore = "slow: scripts/test --matrix runs it"]
fn nvcc_links_with_lto_and_the_shared_runtime() {
    checks::nvcc_links_with_lto_and_the_shared_runtime(&cmake("Unix Makefiles"), &Project::new());
}

#[test]
#[ignore = "slow: scripts/test --matrix runs it"]
fn clang_links_cuda_across_files() {
    checks::clang_links_cuda_across_files(&cmake("Ninja"), &Project::new());
}

#[test]
#[ignore = "slow: scripts/test --matrix runs it"]
fn hip_links_across_files() {
    checks::hip_links_across_files(&cmake("Unix Makefiles"));
}

#[test]
fn hips_package_compiles_cxx_files() {
    checks::hips_package_compiles_cxx_files(&cmake("Ninja"));
}

#[test]
fn openmp_offloads_through_the_flags_alone() {
    checks::openmp_offloads_through_the_flags_alone(&cmake("Unix Makefiles"));
}

#[test]
fn the_driver_links_without_a_stub_in_the_toolkit() {
    checks::the_driver_links_without_a_stub_in_the_toolkit(&cmake("Ninja"));
}

#[test]
fn awkward_text_reaches_nvcc() {
    checks::awkward_text_arrives(&cmake("Ninja"), "--model cuda", "CUDA");
}

#[test]
fn awkward_text_reaches_clang() {
    checks::awkward_text_arrives(&cmake("Unix Makefiles"), "--model openmp --arch host,sm_80", "CXX");
}

#[test]
fn what_cmake_cannot_express_is_refused_by_name() {
    let project = Project::new();
    for (file, part) in [("a;b/gpu.cmake", "';'"), ("a$b/gpu.cmake", "'$'"), ("a,b/gpu.cmake", "','")] {
        project
            .offcc(&["export", "toolchain", "--model", "cuda", "-o", file])
            .exits(2)
            .says(&[part, "help:"]);
        assert!(!project.exists(file));
    }
    export(&project, &["--model", "cuda", "--flags", "-DA=$b"]).exits(2).says(&["-DA=$b", "`define`"]);
    export(&project, &["--model", "cuda", "--lto=thin"]).exits(2).says(&["no thin LTO"]);
    project.offcc(&["export", "toolchain", "-o", "."]).exits(2).says(&["name a file"]);
}

#[test]
fn an_architecture_that_nothing_builds_is_an_error() {
    let project = Project::new();
    export(&project, &["--arch", "sm_999"]).exits(2).says(&["cannot build for sm_999"]);
    export(&project, &["--model", "hip", "--arch", "sm_80"]).exits(2).says(&["cannot be built for sm_80"]);
    assert!(!project.exists("gpu.cmake"));
}

#[test]
fn what_is_left_out_is_named() {
    let project = Project::new();
    export(&project, &["--host-compiler", "g++", "--opt-level", "1"])
        .ok()
        .says(&["OpenMP offload is left out", "`opt-level` is for the CMake project"]);
    let text = project.read("gpu.cmake");
    assert!(text.contains("set(CMAKE_CXX_COMPILER \"/usr/bin/g++\")") && !text.contains("OpenMP"), "{text}");
}

#[test]
fn flags_after_the_host_compiler_reach_its_compiles_and_links() {
    let source =
        "extern \"C\" { int word(); int __wrap_word() { return WORD; } }\nint main() { return word(); }";
    let lists = "cmake_minimum_required(VERSION 3.25)\nproject(p CXX)\nadd_executable(a a.cpp)";
    let mut project = Project::with(&[("a.cpp", source), ("CMakeLists.txt", lists)]);
    project.env("CXX", "g++ -DWORD=7 -Wl,--wrap=word");
    export(&project, &["--model", "cuda"]).ok();
    project.env("CXX", "").run("cmake", &["-GNinja", "-Bout", "--toolchain", "gpu.cmake"]).ok();
    project.run("cmake", &["--build", "out"]).ok();
    project.run("out/a", &[]).exits(7);
    export(project.env("CXX", "g++ -DWORD=7"), &["--model", "cuda"]).ok();
    assert!(project.read("gpu.cmake").contains("CUDA>:SHELL:-Xcompiler=-DWORD=7"));
}

#[test]
fn a_new_export_removes_only_what_the_last_one_made() {
    let project = Project::with(&[("gpu.cmake.d/mine.txt", "mine")]);
    export(&project, &["--model", "cuda"]).ok();
    assert!(project.exists("gpu.cmake.d/cuda/lib64/libcudart.so"));
    export(&project, &["--model", "hip"]).ok();
    assert!(!project.exists("gpu.cmake.d/cuda/lib64/libcudart.so"));
    assert_eq!(project.read("gpu.cmake.d/mine.txt"), "mine");
}
