//! Links of the driver's libraries with the wheels, which have no stubs of them.

use crate::fixtures::{KERNEL, assert_idle, linked_toolkit};
use crate::support::{Project, text};

/// The header renames the second call, and with the per-thread stream the third.
const CALLER: &str = "#define CUDA_API_PER_THREAD_DEFAULT_STREAM\n#include <cuda.h>\n\
    int call(void) { CUdeviceptr to; return cuInit(0) | cuMemAlloc(&to, 4) | cuMemcpyHtoD(to, \"abc\", 4); }\n";
const MAIN: &str = "int call(void);\nint main(void) { return call(); }\n";
const MONITOR: &str = "int nvmlInit_v2(void);\nint main(void) { return nvmlInit_v2(); }\n";

fn caller() -> Project {
    Project::with(&[("call.c", CALLER), ("main.c", MAIN), ("k.cu", KERNEL), ("monitor.c", MONITOR)])
}

#[track_caller]
fn assert_needs(project: &Project, file: &str, soname: &str) {
    project.run("readelf", &["-d", file]).ok().says(&[&format!("[{soname}]")]).never_says("stubs");
}

#[test]
fn a_manifest_links_the_driver_and_hands_the_stub_to_its_users() {
    let project = caller();
    project.manifest(
        "[lib.call]\nsources = 'call.c'\nlibs = 'cuda'\n[bin.x]\nsources = 'main.c'\ndeps = ['call']\n\
         [lib.shared]\nkind = 'shared'\nsources = 'call.c'\nlibs = 'cuda'\n\
         [bin.y]\nsources = 'main.c'\ndeps = ['shared']",
    );
    project.build(&["call"]);
    project.run("sh", &["-c", "gcc main.c $(pkg-config --libs build/call.pc) -o outside"]).ok();
    assert_needs(&project, "outside", "libcuda.so.1");
    project.build(&[]).never_says("warning");
    assert_needs(&project, "build/x", "libcuda.so.1");
    assert_needs(&project, "build/libshared.so", "libcuda.so.1");
    assert_idle(project.build(&[]));

    project.offcc(&["export", "ninja", "--out-dir", "ninja"]).ok();
    project.run("ninja", &["-Cninja", "x"]).ok();
    assert_needs(&project, "ninja/x", "libcuda.so.1");

    project.offcc(&["export", "cmake", "--out-dir", "rules"]).ok();
    project.write(
        "CMakeLists.txt",
        "cmake_minimum_required(VERSION 3.25)\nproject(p C)\nadd_subdirectory(rules)\n\
         add_executable(user main.c)\ntarget_link_libraries(user offcc::call)",
    );
    project.run("cmake", &["-Bout", "-GNinja"]).ok();
    project.run("ninja", &["-Cout", "user"]).ok();
    assert_needs(&project, "out/user", "libcuda.so.1");
}

#[test]
fn a_call_links_the_driver_by_every_route_and_linker() {
    let project = caller();
    project.offcc(&["-c", "call.c", "main.c"]).ok();
    for line in [
        "call.o main.o -lcuda",
        "call.o main.o -Wl,-lcuda -fuse-ld=gold",
        "call.o main.o -l:libcuda.so -B/usr/lib/llvm-19/bin -fuse-ld=lld",
        // nvcc links this one.
        "k.cu call.o main.o -lcuda -arch=sm_80 -Xcompiler --coverage",
    ] {
        let run = project.offcc(&Vec::from_iter(line.split(' '))).ok();
        assert_eq!(run.stderr, "", "{line}");
        assert_needs(&project, "a.out", "libcuda.so.1");
    }
}

#[test]
fn the_users_own_library_wins_over_a_stub() {
    let mut project = caller();
    project.write("own/own.c", "int call(void) { return 0; }");
    project.run("gcc", &["-shared", "own/own.c", "-Wl,-soname,own", "-o", "own/libcuda.so"]).ok();
    project.offcc(&["main.c", "-lcuda", "-Lown"]).ok();
    assert_needs(&project, "a.out", "own");
    project.manifest("[bin.x]\nsources = 'main.c'\nlibs = 'cuda'");
    project.env("LIBRARY_PATH", project.path("own")).build(&[]);
    assert_needs(&project, "build/x", "own");
}

#[test]
fn nvml_links_once_the_package_that_the_error_names_is_there() {
    let mut project = caller();
    project.env("CUDA_PATH", linked_toolkit(&project, "kit"));
    project.manifest("[bin.x]\nsources = 'monitor.c'\nlibs = 'nvidia-ml'");
    project.write(
        "CMakeLists.txt",
        "cmake_minimum_required(VERSION 3.25)\nproject(p C)\nfind_package(CUDAToolkit REQUIRED)\n\
         add_executable(x monitor.c)\ntarget_link_libraries(x CUDA::nvml)",
    );
    let configure = || {
        project.offcc(&["export", "toolchain", "--model", "cuda", "-o", "gpu.cmake"]).ok();
        project.run("cmake", &["-Bout", "-GNinja", "--toolchain", &text(project.path("gpu.cmake"))])
    };
    let advice = ["nvidia-nvml-dev)"];
    project.offcc(&["build"]).exits(1).says(&advice);
    project.offcc(&["monitor.c", "-lnvidia-ml"]).exits(1).says(&advice);
    project.offcc(&["monitor.c", "-l:libnvidia-ml.so"]).exits(1).says(&advice);
    configure().exits(1).says(&advice);

    project
        .write("kit/include/nvml.h", "#define nvmlInit nvmlInit_v2\nnvmlReturn_t DECLDIR nvmlInit(void);\n");
    project.build(&[]);
    project.offcc(&["monitor.c", "-lnvidia-ml"]).ok();
    configure().ok().never_says("Warning");
    project.run("ninja", &["-Cout"]).ok();
    for file in ["build/x", "a.out", "out/x"] {
        assert_needs(&project, file, "libnvidia-ml.so.1");
    }
}
