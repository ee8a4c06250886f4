//! offcc's stubs beside NVIDIA's, and on aarch64.

use crate::fixtures::link_entries;
use crate::lazy::kit::functions;
use crate::support::{Project, installed};

const EXPORT: [&str; 6] = ["export", "toolchain", "--model", "cuda", "-o", "gpu.cmake"];

#[test]
fn they_have_every_function_of_nvidias_that_a_header_names() {
    let (toolkit, nvml, mut project) =
        (installed("matrix/cuda-12.9"), installed("matrix/nvml"), Project::new());
    project.symlink("cuda/bin", toolkit.join("bin")).symlink("cuda/nvvm", toolkit.join("nvvm"));
    for prefix in [&toolkit, &nvml] {
        link_entries(&project, &prefix.join("targets/x86_64-linux/include"), "cuda/include");
    }
    project.env("CUDA_PATH", project.path("cuda")).offcc(&EXPORT).ok();
    let headers = project.run("sh", &["-c", "cat cuda/include/*.h"]).ok().stdout;
    for (prefix, file, least) in [(&toolkit, "libcuda.so", 600), (&nvml, "libnvidia-ml.so", 350)] {
        let theirs = functions(&project, &["-D"], prefix.join("lib/stubs").join(file));
        let ours = functions(&project, &["-D"], format!("gpu.cmake.d/stubs/{file}"));
        let is_public =
            |name: &&String| headers.contains(name.trim_end_matches("_ptds").trim_end_matches("_ptsz"));
        let left_out = Vec::from_iter(theirs.difference(&ours).filter(is_public));
        assert!(ours.len() > least && left_out.is_empty(), "{file}: {left_out:?}");
    }
}

#[test]
fn a_stub_that_is_loaded_says_so_on_either_processor() {
    let mut project =
        Project::with(&[("main.c", "int cuInit(unsigned);\nint main(void) { return cuInit(0); }")]);
    project.env("LD_LIBRARY_PATH", project.path("gpu.cmake.d/stubs/sonames"));
    project.offcc(&EXPORT).ok();
    project.offcc(&["main.c", "-lcuda"]).ok();
    project.run("./a.out", &[]).exits(34);

    project.env("OFFCC_TARGET", "aarch64-unknown-linux-gnu").offcc(&EXPORT).ok();
    project.manifest("[bin.x]\nsources = 'main.c'\nlibs = 'cuda'").build(&[]);
    project.qemu("build/x").exits(34);
}
