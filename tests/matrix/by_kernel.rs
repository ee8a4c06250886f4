//! Real files, compiled in parts and joined, give nvcc's own PTX.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use crate::call::cached;
use crate::support::{Project, cuda_root, installed, text};

/// `argsort`, `cumsum`, `mean`, `sum` and `ssm-scan` use CUB.
const GGML: &str = "acc add-id arange argmax argsort binbcast clamp concat conv-transpose-1d conv2d conv2d-dw conv2d-transpose convert \
    count-equal cpy cross-entropy-loss cumsum diag diagmask fill getrows gla im2col mean mmvf norm opt-step-adamw pad pad_reflect_1d \
    pool2d quantize roll rope scale set-rows softcap softmax ssm-conv ssm-scan sum sumrows tsembd unary upscale wkv";

fn joined_equals_whole(toolkit: &Path, arch: &str, sources: &[PathBuf], flags: &[&str]) {
    let mut project = cached(Project::new());
    // These headers of cuBLAS serve CUDA 13.0 too.
    let cublas = installed("matrix/cublas-12.9/targets/x86_64-linux/include");
    for name in ["cublas_v2.h", "cublas_api.h"] {
        project.symlink(name, cublas.join(name));
    }
    project.env("_OFFCC_PARTS", "2");
    let (nvcc, target) =
        (text(toolkit.join("bin/nvcc")), format!("-gencode=arch=compute_{arch},code=compute_{arch}"));
    let mut outcomes: BTreeMap<String, Vec<String>> = BTreeMap::new();
    for source in sources.iter().map(text) {
        let args =
            [&["-ptx", "-std=c++17", "-O3", "--frandom-seed=1", "-I.", &target, &source], flags].concat();
        let ours = project.offcc(&[&[&*nvcc], &args[..], &["-o", "ours.ptx"]].concat()).ok();
        let is_nvccs = || {
            let theirs = project.run(&nvcc, &[&args[..], &["-o", "theirs.ptx"]].concat()).ok();
            project.bytes("ours.ptx") == project.bytes("theirs.ptx") && ours.stderr == theirs.stderr
        };
        let call: serde_json::Value =
            serde_json::from_str(project.read("../calls").lines().last().unwrap()).unwrap();
        let told = call["kernels"][0].as_str().unwrap();
        let outcome = match told.contains("in 2 parts") {
            true if is_nvccs() => "joined",
            true => "differs",
            false => told.rsplit("because ").next().unwrap(),
        };
        eprintln!("{source}: {outcome}");
        outcomes.entry(outcome.to_owned()).or_default().push(source.rsplit('/').next().unwrap().to_owned());
    }
    eprintln!("{arch} under {nvcc}: {outcomes:?}");
    assert!(!outcomes.contains_key("differs") && 3 * outcomes["joined"].len() > sources.len());
}

fn ggml(toolkit: &Path, arch: &str) {
    let root = installed("matrix/llama-cpp/llama.cpp/ggml");
    let sources =
        Vec::from_iter(GGML.split_whitespace().map(|stem| root.join(format!("src/ggml-cuda/{stem}.cu"))));
    let includes = format!("-I{0}/src,{0}/include", text(&root));
    joined_equals_whole(
        toolkit,
        arch,
        &sources,
        &[&includes, "-DNDEBUG", "-use_fast_math", "-extended-lambda"],
    );
}

fn candle(toolkit: &Path, arch: &str) {
    let files = walkdir::WalkDir::new(installed("matrix/candle-kernels/src")).sort_by_file_name().into_iter();
    let sources = Vec::from_iter(
        files.map(|entry| entry.unwrap().into_path()).filter(|path| text(path).ends_with(".cu")),
    );
    joined_equals_whole(toolkit, arch, &sources, &["--expt-relaxed-constexpr"]);
}

macro_rules! under {
    ($($name:ident: $toolkit:expr, $arch:literal;)+) => {$(
        mod $name {
            use super::*;

            #[test]
            fn ggmls_files() {
                ggml(&$toolkit, $arch);
            }

            #[test]
            fn candles_files() {
                candle(&$toolkit, $arch);
            }
        }
    )+};
}

under! {
    cuda_13_0_sm_80: cuda_root(), "80";
    cuda_13_0_sm_90a: cuda_root(), "90a";
    cuda_12_9_sm_80: installed("matrix/cuda-12.9"), "80";
    cuda_12_9_sm_90a: installed("matrix/cuda-12.9"), "90a";
}
