//! Device code that nothing links, and inputs for different GPUs.

use super::{is_stopped, linker_fails, offcc, passes, sh};
use crate::fixtures::{Toolchain, printing};
use crate::support::{Project, cuda_root, cuda_tool, text};

/// Without its headers, a kernel takes clang no time.
const HIP: &str = "clang++-19 -xhip -nogpuinc -nogpulib --hip-version=5.2.0 -fPIC -c";
const HIP_SOURCE: &str = "struct dim3 { unsigned x, y, z; };\n\
    extern \"C\" int hipLaunchKernel(const void *, dim3, dim3, void **, unsigned long, struct ihipStream_t *);\n\
    __attribute__((global)) void kernel() {}";

#[test]
fn nvccs_relocatable_code_needs_a_device_link() {
    let project =
        Project::with(&[("a.cu", &Toolchain::Nvcc.source("a", "1")), ("main.c", &printing(&["a"]))]);
    let (nvcc, libraries) = (text(cuda_tool("nvcc")), text(cuda_root().join("lib")));
    sh(
        &project,
        &format!("{nvcc} -arch=sm_80 -dc a.cu; {nvcc} -arch=sm_80 -dlink -L{libraries} a.o -o linked.o"),
    );
    sh(&project, "ar rcs liba.a a.o; gcc -c main.c");
    let link = format!("g++ main.o liba.a -L{libraries} -lcudart_static");
    linker_fails(&project, &link, "undefined reference to `__cudaRegisterLinkedBinary");
    offcc(&project, "check main.o liba.a")
        .exits(1)
        .says(&["liba.a(a.o) has relocatable device code", "nvcc -dlink"]);
    passes(&project, &format!("check main.o liba.a linked.o {libraries}/libcudadevrt.a"));

    project.manifest("[bin.app]\nsources = ['main.c']\nlibs = ['a']\nlib-dirs = ['.']");
    is_stopped(&project).says(&["liba.a(a.o) has relocatable device code", "among the sources"]);
    project.manifest("[bin.app]\nsources = ['main.c', 'liba.a']");
    let run = passes(&project, "build");
    assert!(run.jobs().iter().any(|job| job.starts_with("check ")), "{run}");
}

#[test]
fn so_do_hips_and_openmps() {
    let project = Project::with(&[("a.hip", HIP_SOURCE), ("b.cpp", &Toolchain::OpenMp.source("b", "1"))]);
    sh(&project, &format!("{HIP} --offload-arch=gfx90a -fgpu-rdc a.hip"));
    offcc(&project, "check a.o").exits(1).says(&["a.o has relocatable device code", "__hip_fatbin"]);
    sh(&project, "clang++-19 -fopenmp -fopenmp-targets=x86_64-pc-linux-gnu -fPIC -c b.cpp");
    offcc(&project, "check b.o").exits(1).says(&["b.o has relocatable device code", "when the program runs"]);
    project.manifest("[lib.b]\nsources = ['b.o']").build(&[]);
    passes(&project, "check --shared build/libb.a");
}

#[test]
#[ignore = "slow: scripts/test --matrix runs it"]
fn nvidia_inputs_need_a_gpu_in_common() {
    let project = Project::with(&[("a.cu", "static __global__ void kernel() {}\nstatic auto use = kernel;")]);
    let nvcc = text(cuda_tool("nvcc"));
    for (name, code) in [("80", "80,code=sm_80"), ("90", "90,code=sm_90"), ("ptx", "80,code=compute_80")] {
        sh(&project, &format!("{nvcc} -w -gencode=arch=compute_{code} -c a.cu -o {name}.o"));
    }
    offcc(&project, "check 80.o 90.o").exits(1).says(&[
        "no GPU architecture in common",
        "80.o: sm_80",
        "90.o: sm_90",
    ]);
    passes(&project, "check ptx.o 90.o");
    sh(&project, "ar rcs both.a 80.o 90.o");
    passes(&project, "check both.a 80.o");
    // The link works, and the program may know which to call.
    project.write("main.c", crate::fixtures::MAIN);
    project.manifest("[bin.app]\nsources = ['main.c', '80.o', '90.o']\nmodel = 'cuda'");
    project.build(&[]).says(&["warning: the inputs have no GPU architecture in common"]);
}

#[test]
fn amd_inputs_need_a_target_id_in_common() {
    let project = Project::with(&[("a.hip", HIP_SOURCE)]);
    for (name, arch) in [("on", "gfx90a:xnack+"), ("off", "gfx90a:xnack-"), ("ecc", "gfx90a:sramecc+")] {
        sh(&project, &format!("{HIP} --offload-arch={arch} a.hip -o {name}.o"));
    }
    offcc(&project, "check on.o off.o").exits(1).says(&["on.o: gfx90a:xnack+", "off.o: gfx90a:xnack-"]);
    passes(&project, "check on.o ecc.o");
}
