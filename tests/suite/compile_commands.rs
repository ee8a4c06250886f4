//! `offcc export compile-commands`, read by the real clangd.

use serde_json::Value;

use crate::support::{Project, Run, tool};

const CUDA: &str = r#"#include <cuda/std/type_traits>
#include <cuda_fp16.h>
#include "scale.h"
static_assert(FROM_FLAGS == 3 && sizeof(TEXT) == sizeof("a \"b\" $c"), "");
extern __device__ int elsewhere;
template <class T> concept Any = true;
__global__ void kernel(float *x, __half *h) {
    __shared__ float tile[32];
    tile[threadIdx.x] = __shfl_down_sync(~0u, x[0], 1) + __half2float(*h) + elsewhere;
    __syncthreads();
    atomicAdd(x, rsqrtf(tile[0]) * SCALE);
}
cudaError_t launch(cudaStream_t stream) {
    kernel<<<1, 32, 0, stream>>>(nullptr, nullptr);
    return cudaGetLastError();
}
"#;

const HIP: &str = r#"#include <hip/hip_runtime.h>
#include "scale.h"
__global__ void kernel(float *x) {
    __syncthreads();
    atomicAdd(x, rsqrtf(__shfl_down(x[threadIdx.x], 1)) * SCALE + warpSize);
}
hipError_t launch() {
    kernel<<<1, 32>>>(nullptr);
    return hipGetLastError();
}
"#;

const OPENMP: &str = r#"#include <omp.h>
#include <stdatomic.h>
atomic_int calls;
int region(void) {
    int on_host;
#pragma omp target map(from : on_host)
    on_host = omp_is_initial_device();
    return on_host + _OPENMP;
}
"#;

const MANIFEST: &str = r#"
[defaults]
include = ["in clude$é"]

[lib.nvidia]
sources = ["by nvcc.cu", "host.cpp"]
arch = ["sm_80", "sm_120"]
std = "c++20"
rdc = true
define = ['TEXT="a \"b\" $c"']
flags = ["--expt-relaxed-constexpr", "--define-macro", "FROM_FLAGS=3", "-Xptxas", "-v", "-Xcompiler=-fno-gnu-unique"]

[lib.again]
sources = ["by nvcc.cu"]

[device.clang]
sources = ["by_clang.cu"]
format = "ptx"
compiler = "clang"

[lib.amd]
sources = ["kernel.hip"]
arch = ["gfx90a", "gfx1030"]

[lib.region]
sources = ["region.c"]
model = "openmp"
arch = ["host", "sm_80"]
"#;

fn exported() -> Project {
    let project = Project::with(&[
        ("offcc.toml", MANIFEST),
        ("in clude$é/scale.h", "#define SCALE 2"),
        ("by nvcc.cu", CUDA),
        ("by_clang.cu", "__global__ void kernel(int *x) { x[blockIdx.x] = __popc(*x); }"),
        ("host.cpp", "#include <cuda_runtime_api.h>\ncudaError_t wait() { return cudaDeviceSynchronize(); }"),
        ("kernel.hip", HIP),
        ("region.c", OPENMP),
    ]);
    project.offcc(&["export", "compile-commands"]).ok();
    project
}

/// clangd finds the database in `build` by itself. The line keeps it from trying each refactoring everywhere.
fn check(project: &Project, clangd: &str, file: &str) -> Run {
    project.run(tool(clangd), &[&format!("--check={file}"), "--check-lines=1", "--enable-config=false"])
}

fn finds_no_error(clangd: &str) {
    let project = exported();
    for file in ["by nvcc.cu", "by_clang.cu", "host.cpp", "kernel.hip", "region.c"] {
        check(&project, clangd, file).ok().says(&["Compile command from CDB", "0 errors"]);
    }
    project.write("by_clang.cu", "__device__ int inner();\nint outer() { return inner(); }");
    check(&project, clangd, "by_clang.cu").exits(3).says(&["no matching function for call to 'inner'"]);
}

#[test]
#[ignore = "slow: scripts/test --matrix runs it"]
fn clangd_22_finds_only_real_errors() {
    finds_no_error("clangd-22");
}

#[test]
#[ignore = "slow: scripts/test --matrix runs it"]
fn clangd_19_finds_only_real_errors() {
    finds_no_error("clangd-19");
}

#[test]
fn each_source_has_one_entry_and_nothing_is_built() {
    let project = exported();
    let entries: Vec<Value> = serde_json::from_str(&project.read("build/compile_commands.json")).unwrap();
    let mut files: Vec<&str> = entries.iter().map(|entry| entry["file"].as_str().unwrap()).collect();
    files.sort_unstable();
    let sources = ["by nvcc.cu", "by_clang.cu", "host.cpp", "kernel.hip", "region.c"];
    assert_eq!(files, sources.map(|source| project.path(source).display().to_string()));
    assert!(!project.exists("build/libnvidia.a"));
}
