//! The rest of CUDA and HIP across files.

use super::kit::{Family, Kit, each};
use crate::support::recorder;

/// Both sources hold this, so its file-local kernels exist twice and its template once.
const COMMON: &str = "
#include <stdio.h>
struct Shape { __device__ virtual int area() const = 0; };
struct Square : Shape { int side = 3; __device__ int area() const override; };
extern __device__ int counter;
extern __constant__ int table[4];
extern __device__ int (*chosen)(int);
static __device__ int own;
// clang's own build fails unless the host's use comes before the device's.
static void use_own() { void *volatile address = &own; (void)address; }
static __global__ void static_kernel(int *out) { *out = own++; }
namespace { __global__ void anonymous_kernel(int *out) { *out = 2; } }
template <class T> __global__ void template_kernel(T *out) { *out += T(1); }
static void launch_common() {
    static_kernel<<<1, 1>>>(nullptr);
    anonymous_kernel<<<1, 1>>>(nullptr);
    use_own();
}";

const DEFINITIONS: &str = "
#include \"common.h\"
__device__ int counter = 1;
__constant__ int table[4] = {1, 2, 3, 4};
__device__ int host_only;
#ifdef MANAGED
__managed__ int everywhere;
__global__ void managed_kernel() { everywhere++; }
#endif
__device__ int Square::area() const { return side * side; }
__device__ int twice(int x) { return 2 * x; }
__device__ int (*chosen)(int) = twice;
__device__ int measure(const Shape &shape) { return shape.area(); }
extern \"C\" int definitions(int) {
    launch_common();
#ifdef MANAGED
    managed_kernel<<<1, 1>>>();
#endif
    void *volatile used_by_the_host[] = {&host_only, &counter, table, &chosen};
    template_kernel<float><<<1, 1>>>(nullptr);
    return used_by_the_host[0] == nullptr;
}";

const USES: &str = "
#include \"common.h\"
__device__ int measure(const Shape &shape);
__global__ void using_kernel(int *out) {
    printf(\"%d\\n\", *out = measure(Square()) + chosen(counter++) + table[*out]);
}
extern \"C\" int uses(int) {
    launch_common();
    using_kernel<<<1, 1>>>(nullptr);
    template_kernel<int><<<1, 1>>>(nullptr);
    return 0;
}";

fn everything_is_registered(kit: &Kit, setting: &str) {
    // clang has no `__managed__` for CUDA.
    let has_managed = kit.family != Family::ClangCuda;
    let define = if has_managed { "define = [\"MANAGED\"]" } else { "" };
    let manifest = format!("[bin.app]\nsources = [\"main.cpp\", \"*.cu\"]\n{setting}\n{define}");
    let sources = [("common.h", COMMON), ("definitions.cu", DEFINITIONS), ("uses.cu", USES)];
    let project = kit.project(&manifest, &sources, &["definitions", "uses"]);
    project.build(&[]);

    let mut kernels = [["static_kernel", "anonymous_kernel", "template_kernel"]; 2].concat();
    let mut variables = vec!["counter", "table", "chosen", "host_only", "own", "own"];
    kernels.push("using_kernel");
    if has_managed {
        kernels.push("managed_kernel");
        variables.push("everywhere");
    }
    let record = recorder::run(&project, "build/app").ran(&kernels).has_variables(&variables);
    if kit.family != Family::Hip {
        // A newer GPU gets only the PTX, so all of it must be there too.
        let ptx = record.ptx().concat();
        for name in record.kernels.iter().chain(&record.variables) {
            assert!(ptx.contains(name), "the PTX lacks {name}");
        }
    }
}

each!(under_rdc: nvcc; slow: clang hip);
fn under_rdc(kit: &Kit) {
    everything_is_registered(kit, "rdc = true");
}

each!(under_lto: nvcc; slow: clang hip);
fn under_lto(kit: &Kit) {
    everything_is_registered(kit, "lto = true");
}

each!(the_host_launches_a_kernel_of_another_file: nvcc; slow: clang hip);
fn the_host_launches_a_kernel_of_another_file(kit: &Kit) {
    let caller = "__global__ void far_kernel(int *out);\n\
                  extern \"C\" int far(int) { far_kernel<<<1, 1>>>(nullptr); return 0; }";
    let sources =
        [("caller.cu", caller), ("kernel.cu", "__global__ void far_kernel(int *out) { *out = 1; }")];
    let project =
        kit.project("[bin.app]\nsources = [\"main.cpp\", \"*.cu\"]\nrdc = true", &sources, &["far"]);
    project.build(&[]);
    kit.check(&project, "build/app", &[("far", 1)]);
}

#[test]
fn dynamic_parallelism_links_the_device_runtime() {
    let kit = Kit::nvcc();
    let parent = "__global__ void child_kernel(int *out);\n\
                  __global__ void parent_kernel(int *out) { child_kernel<<<1, 1>>>(out); }\n\
                  extern \"C\" int parent(int) { parent_kernel<<<1, 1>>>(nullptr); return 0; }";
    let child = "__global__ void child_kernel(int *out) { *out = 1; }";
    let manifest = "[lib.nested]\nsources = [\"*.cu\"]\nrdc = true\n\
                    [bin.app]\nsources = [\"main.cpp\"]\ndeps = [\"nested\"]";
    let project = kit.project("", &[("parent.cu", parent), ("child.cu", child)], &["parent"]);
    project.manifest(format!("[defaults]\narch = [\"sm_80\"]\nruntime = \"shared\"\n{manifest}")).build(&[]);
    let record = recorder::run(&project, "build/app");
    assert_eq!(record.launches, ["_Z13parent_kernelPi"]);
    assert!(record.kernels.iter().any(|name| name == "_Z12child_kernelPi"), "{:?}", record.kernels);
}
