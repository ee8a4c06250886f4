//! The toolchain file under CMake 4.4, and with conda's layout of CUDA.

#[path = "../suite/toolchain_file/checks.rs"]
mod checks;

use checks::Cmake;

use crate::support::{Project, installed, tool};

fn newest(generator: &'static str) -> Cmake {
    Cmake { program: installed("matrix/cmake-4.4/bin/cmake"), generator }
}

fn with_conda() -> Project {
    let mut project = Project::new();
    project.env("CUDA_PATH", installed("matrix/cuda-12.9"));
    project
}

#[test]
fn the_stock_example_builds_every_model() {
    checks::the_stock_example_builds_every_model(&newest("Unix Makefiles"));
}

#[test]
fn nvcc_links_with_lto_and_the_shared_runtime() {
    checks::nvcc_links_with_lto_and_the_shared_runtime(&newest("Ninja"), &Project::new());
}

#[test]
fn clang_links_cuda_across_files() {
    checks::clang_links_cuda_across_files(&newest("Unix Makefiles"), &Project::new());
}

#[test]
fn condas_toolkit_serves_nvcc_and_clang() {
    let oldest = Cmake { program: tool("cmake"), generator: "Ninja" };
    checks::nvcc_links_with_lto_and_the_shared_runtime(&oldest, &with_conda());
    checks::clang_links_cuda_across_files(&newest("Ninja"), &with_conda());
}

#[test]
fn hip_builds_as_a_language_and_as_a_package() {
    checks::hip_links_across_files(&newest("Ninja"));
    checks::hips_package_compiles_cxx_files(&newest("Unix Makefiles"));
}

#[test]
fn openmp_offloads_through_the_flags_alone() {
    checks::openmp_offloads_through_the_flags_alone(&newest("Ninja"));
}

#[test]
fn the_driver_links_without_a_stub_in_the_toolkit() {
    checks::the_driver_links_without_a_stub_in_the_toolkit(&newest("Unix Makefiles"));
}

#[test]
fn awkward_text_reaches_nvcc() {
    checks::awkward_text_arrives(&newest("Unix Makefiles"), "--model cuda", "CUDA");
}

#[test]
fn awkward_text_reaches_clang() {
    checks::awkward_text_arrives(&newest("Ninja"), "--model cuda --compiler clang", "CUDA");
    checks::awkward_text_arrives(&newest("Ninja"), "--model hip --arch gfx90a", "HIP");
    checks::awkward_text_arrives(&newest("Ninja"), "--model openmp --arch host,sm_80", "CXX");
}
