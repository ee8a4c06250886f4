//! `offcc inspect` on real kernels, and on what other toolkits make.

use std::collections::BTreeSet;

use crate::support::resources::{agrees_with_cuobjdump, images, inspect, items};
use crate::support::{Project, Run, cuda_tool, installed, text};

#[test]
fn candles_kernels_agree_with_cuobjdump() {
    let (project, sources) = (Project::new(), installed("matrix/candle-kernels/src"));
    // `quantized.cu` alone would take longer than all of these.
    let stems =
        ["affine", "binary", "cast", "conv", "fill", "indexing", "reduce", "sort", "ternary", "unary"];
    let mut nvcc = project.command(cuda_tool("nvcc"));
    nvcc.args(["-fatbin", "-arch=sm_80", "-std=c++17", "--expt-relaxed-constexpr", "-Xfatbin=-compress-all"]);
    Run::of(nvcc.args(stems.map(|stem| sources.join(format!("{stem}.cu"))))).ok();
    let mut compared = 0;
    for file in stems.map(|stem| format!("{stem}.fatbin")) {
        compared += agrees_with_cuobjdump(&project, &file);
        let report = inspect(&project, &file);
        let symbols = |kind: &str| {
            let kernels = images(&report)
                .filter(|image| image["kind"] == kind)
                .flat_map(|image| items(image, "kernels"));
            kernels.map(|kernel| kernel["symbol"].to_string()).collect::<BTreeSet<_>>()
        };
        assert_eq!(symbols("ptx"), symbols("machine"), "in {file}");
    }
    assert!(compared > 500, "{compared}");
}

#[test]
fn other_toolkits_libraries_agree_with_cuobjdump() {
    let conda = |version| format!("matrix/cuda-{version}/targets/{}-linux/lib", std::env::consts::ARCH);
    for dir in [conda("12.4"), conda("12.9"), "matrix/cuda-13.5/nvidia/cu13/lib".to_owned()] {
        assert!(agrees_with_cuobjdump(&Project::new(), &text(installed(&dir).join("libcurand.so.10"))) > 200);
    }
}

#[test]
fn old_cubins_and_joined_images_are_read() {
    let project = Project::with(&[(
        "k.cu",
        "__global__ void k(int *p) { volatile int a[99]; a[*p] = 1; *p = a[p[1]]; }",
    )]);
    // CUDA 12.4 does not mark spills, so with a stack there is no telling.
    for (version, spills) in [("12.4", None), ("12.9", Some(0))] {
        project
            .run(installed(&format!("matrix/cuda-{version}/bin/nvcc")), &["-cubin", "-arch=sm_90a", "k.cu"])
            .ok();
        let report = inspect(&project, "k.cubin");
        let image = images(&report).next().unwrap();
        assert_eq!(image["arch"], "sm_90a");
        assert_eq!(image["kernels"][0]["spill_instructions"].as_u64(), spills, "{version}");
    }
    let nvcc = installed("matrix/cuda-13.5/nvidia/cu13/bin/nvcc");
    let codes = [
        "-gencode=arch=compute_80,code=[sm_80,compute_80]",
        "-gencode=arch=compute_90a,code=[sm_90a,compute_90a]",
    ];
    project
        .run(nvcc, &[&["-fatbin", "--concat", "-Xfatbin=-compress-all", "k.cu"], &codes[..]].concat())
        .ok();
    assert_eq!(project.bytes("k.fatbin")[16..18], [0, 1], "its first entry is a joined one");
    assert_eq!(agrees_with_cuobjdump(&project, "k.fatbin"), 2);
}
