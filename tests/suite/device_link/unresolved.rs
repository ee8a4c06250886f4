//! PTX that the driver could not load.

use crate::fixtures::hide_gpus;
use crate::support::{Project, cuda_tool};

const CALLER: &str = "__device__ int twice(int); extern \"C\" __global__ void k(int *x) { *x = twice(*x); }";

fn project(source: &str, table: &str, settings: &str) -> Project {
    let mut project = Project::with(&[("k.cu", source)]);
    project.manifest(format!("[{table}.k]\nsources = '*.cu'\n{settings}"));
    hide_gpus(&mut project);
    project
}

#[test]
#[ignore = "slow: scripts/test --matrix runs it"]
fn a_call_that_nothing_defines_fails_wherever_only_ptx_is_made() {
    for compiler in ["nvcc", "clang"] {
        for (table, settings) in [
            ("device", "arch = 'sm_80'"),
            ("device", "arch = 'compute_80'\nformat = 'fatbin'"),
            ("lib", "arch = 'compute_80'"),
        ] {
            let project = project(CALLER, table, settings);
            let run = project.offcc(&["build", "--compiler", compiler]).exits(1);
            run.says(&["k.cu", "`twice(int)`", "rdc = true", "device-link = \"later\""]);
            assert!(!project.exists("build/k") && !project.exists("build/libk.a"));
        }
    }
}

#[test]
fn code_for_the_ptx_architecture_alone_is_checked_beside_machine_code() {
    let source = format!("#if __CUDA_ARCH__ >= 900\n{CALLER}\n#endif\n");
    let project = project(&source, "device", "arch = ['sm_80', 'compute_90']\nformat = 'fatbin'");
    project.offcc(&["build"]).exits(1).says(&["`twice(int)`", "sm_90"]);
}

#[test]
fn clangs_extern_variables_and_linked_ptx_are_checked() {
    let source = "namespace n { extern __device__ int count; } __global__ void k(int *x) { *x = n::count; }";
    let project = project(source, "device", "arch = 'sm_80'\ncompiler = 'clang'");
    project.offcc(&["build"]).exits(1).says(&["`n::count`"]);
    project.offcc(&["build", "--lto"]).exits(1).says(&["`n::count`"]);
    project.write("count.cu", "namespace n { __device__ int count; }").build(&["--lto"]);
}

#[test]
fn system_calls_and_dynamic_shared_memory_are_the_drivers() {
    let source = "#include <assert.h>\n#include <stdio.h>\nextern __shared__ int tile[];\n\
        __global__ void k(void **p) { assert(p); free(*p); *p = malloc(4); printf(\"%d\", tile[threadIdx.x]); }";
    let project = project(source, "device", "arch = 'sm_80'");
    for args in [&["--compiler", "nvcc"][..], &["--compiler", "clang", "--device-debug"]] {
        project.build(args);
        let ptx = project.read("build/k/k.sm_80.ptx");
        assert!(["vprintf", "malloc", "free", "__assertfail"].iter().all(|name| ptx.contains(name)));
    }
}

#[test]
fn later_gives_ptx_that_links() {
    let caller = CALLER.replace("twice(*x)", "twice(step)");
    let project = project(&format!("extern __device__ int step; {caller}"), "device", "arch = 'sm_80'");
    project.write("math.cu", "__device__ int step = 3; __device__ int twice(int x) { return 2 * x; }");
    for compiler in ["nvcc", "clang"] {
        project.build(&["--compiler", compiler, "--device-link", "later"]);
        assert!(project.read("build/k/k.sm_80.ptx").contains(".extern .global"));
        for name in ["k", "math"] {
            let (ptx, cubin) = (format!("build/k/{name}.sm_80.ptx"), format!("{name}.cubin"));
            project.run(cuda_tool("ptxas"), &["-arch=sm_80", "-c", &ptx, "-o", &cubin]).ok();
        }
        project.run(cuda_tool("nvlink"), &["-arch=sm_80", "k.cubin", "math.cubin", "-o", "all.cubin"]).ok();
    }
}

#[test]
fn a_compiler_call_gives_the_vendors_ptx() {
    let project = project(CALLER, "device", "");
    project.offcc(&["-ptx", "-arch=sm_80", "k.cu"]).ok();
    assert!(project.read("k.ptx").contains(".extern .func"));
}

#[test]
fn a_fatbinary_is_never_empty() {
    let project = project(CALLER, "device", "arch = 'compute_80'\nformat = 'fatbin'\nrdc = true");
    project.offcc(&["plan"]).exits(2).says(&["no fatbin can be made", "add an sm_ architecture"]);
}
