//! Other build systems, unchanged, each built twice from nothing through offcc.

use std::fs;

use crate::call::{cached, outcomes, with_nvcc};
use crate::fixtures::{KERNEL, MAIN, Toolchain, printing};
use crate::kit::Kit;
use crate::support::{OFFCC, Project, cuda_root, installed, machine_code, starts, text};

/// `build` is for a shell, and gets another directory as `$1` each time. Only the first time compiles device code.
#[track_caller]
fn builds_twice(project: &Project, configure: &str, build: &str) {
    for dir in ["one", "two"] {
        project.offcc(&["exec", "--", "sh", "-c", configure, "sh", dir]).ok();
        let stages = starts::compiles(project, OFFCC, &["exec", "--", "sh", "-c", build, "sh", dir]);
        assert_eq!(
            starts::of_device(&stages).is_empty(),
            dir == "two",
            "{dir}: {stages:?} {:?}",
            outcomes(project)
        );
    }
}

#[test]
fn meson() {
    let rules = "project('app', 'cuda')\nexecutable('app', 'k.cu', cuda_args: '-arch=sm_80')";
    let source = format!("#include \"k.h\"\n{MAIN}");
    let mut project = with_nvcc(Project::with(&[("meson.build", rules), ("k.cu", &source), ("k.h", KERNEL)]));
    project.env("PYTHONPATH", installed("matrix/meson"));
    builds_twice(&project, "python3 -m mesonbuild.mesonmain setup $1", "ninja -C $1");
    let before = machine_code::of(project.path("two/app"));
    // The tree remembers the link, and Meson has asked nvcc for depfiles.
    project.write("k.h", KERNEL.replace("= 1", "= 2")).run("ninja", &["-C", "two"]).ok();
    assert!(machine_code::of(project.path("two/app")) != before);
}

#[test]
fn the_cc_crate() {
    let manifest = "[package]\nname = 'by-cc'\nedition = '2024'\n[build-dependencies]\ncc = '1.2'";
    let script = "fn main() { cc::Build::new().cuda(true).cudart(\"static\").flag(\"-arch=sm_80\").file(\"k.cu\").compile(\"k\"); }";
    let program = "unsafe extern \"C\" { safe fn first() -> i32; }\nfn main() { print!(\"{}\", first()); }";
    let source = Toolchain::Nvcc.source("first", "7");
    let project = with_nvcc(Project::with(&[
        ("Cargo.toml", manifest),
        ("build.rs", script),
        ("src/main.rs", program),
        ("k.cu", &source),
    ]));
    builds_twice(
        project.share_lock_file(),
        "true",
        &format!("'{}' build --offline --release --target-dir $1", env!("CARGO")),
    );
    assert_eq!(project.run("two/release/by-cc", &[]).ok().stdout, "7");
}

#[test]
fn candles_kernels_with_their_own_build_script() {
    let mut project = with_nvcc(Project::new());
    project.run("cp", &["-a", &text(installed("matrix/candle-kernels/.")), "."]).ok();
    project.env("CUDA_COMPUTE_CAP", "80");
    let cargo = env!("CARGO");
    builds_twice(
        &project,
        &format!("'{cargo}' fetch"),
        &format!("'{cargo}' build --offline --target-dir $1"),
    );
    let made = |dir: &str, name: &str| {
        let mut files = walkdir::WalkDir::new(project.path(dir)).into_iter().map(Result::unwrap);
        fs::read(files.find(|entry| entry.file_name() == name).unwrap().path()).unwrap()
    };
    assert!(["quantized.ptx", "libmoe.a"].iter().all(|name| made("one", name) == made("two", name)));
}

#[test]
fn a_pytorch_extension() {
    let setup = "from setuptools import setup\nfrom torch.utils.cpp_extension import BuildExtension, CUDAExtension\n\
                 setup(name='scale', ext_modules=[CUDAExtension('scale', ['scale.cu'])], cmdclass={'build_ext': BuildExtension})";
    let source = "#include <c10/util/Half.h>\n__global__ void scale(c10::Half* values) { *values = *values * 2.0f; }\n\
                  extern \"C\" void launch(c10::Half* values) { scale<<<1, 1>>>(values); }\n";
    let mut project = cached(Project::with(&[("setup.py", setup), ("scale.cu", source)]));
    // The wheel has only the versioned name.
    let (libraries, data) = (
        project.symlink("lib/libcudart.so", cuda_root().join("lib/libcudart.so.13")).path("lib"),
        project.path("../data"),
    );
    project
        .env("PYTHONPATH", installed("matrix/torch"))
        .env("CUDA_HOME", cuda_root())
        .env("LIBRARY_PATH", libraries);
    project.env("TORCH_CUDA_ARCH_LIST", "8.0").env("XDG_DATA_HOME", data);
    builds_twice(
        &project,
        "rm -rf build",
        "python3 -m pip install --no-build-isolation --no-deps --no-index --target $1 .",
    );
    let module = fs::read_dir(project.path("two"))
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .find(|path| text(path).ends_with(".so"));
    assert_eq!(machine_code::archs(module.unwrap()), ["sm_80"]);
}

#[test]
fn a_hip_cmake_project() {
    let lists = "cmake_minimum_required(VERSION 3.25)\nproject(app HIP)\nadd_library(app k.hip)";
    let project = with_nvcc(Project::with(&[
        ("CMakeLists.txt", lists),
        ("k.hip", &Toolchain::Hip.source("first", "7")),
    ]));
    project.offcc(&["export", "toolchain", "--model", "hip", "--arch", "gfx90a", "-o", "offcc.cmake"]).ok();
    for dir in ["one", "two"] {
        // The toolchain file alone brings the launcher.
        project
            .run("cmake", &["-B", dir, "-GNinja", "--toolchain", "offcc.cmake", "-DCMAKE_BUILD_TYPE=Release"])
            .ok();
        let stages = starts::compiles(&project, "ninja", &["-C", dir]);
        assert_eq!(starts::of_device(&stages), &["clang gfx90a"][..usize::from(dir == "one")]);
        assert_eq!(machine_code::archs(project.path(format!("{dir}/libapp.a"))), ["gfx90a"]);
    }
}

#[test]
fn an_openmp_cmake_project() {
    let flags = format!("-fopenmp -fopenmp-targets={}-pc-linux-gnu", std::env::consts::ARCH);
    let lists = format!(
        "cmake_minimum_required(VERSION 3.25)\nproject(app C CXX)\nadd_executable(app main.c k.cpp)\n\
         target_compile_options(app PRIVATE {flags})\ntarget_link_options(app PRIVATE {flags})"
    );
    let (main, source) = (printing(&["first"]), Toolchain::OpenMp.source("first", "7"));
    let mut project =
        with_nvcc(Project::with(&[("CMakeLists.txt", &lists), ("main.c", &main), ("k.cpp", &source)]));
    project
        .env("CC", "clang-19")
        .env("CXX", &Kit::openmp().driver)
        .env("LD_LIBRARY_PATH", "/usr/lib/llvm-19/lib");
    builds_twice(&project, "cmake -B $1", "make -C $1");
    assert_eq!(project.run("two/app", &[]).ok().stdout.trim(), "7");
}
