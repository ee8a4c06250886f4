//! Takes the place of the build script of `candle-kernels` 0.11.1; `scripts/port-candle` applies it.

fn main() {
    let mut common = offcc::Build::new();
    common.flag("--expt-relaxed-constexpr").std("c++17").default_stream("per-thread");

    // Kernels for bf16 and fp8 exist only in PTX for a GPU that has those types.
    let arch = if common.probe().gpus.is_empty() { "sm_80" } else { "native" };
    let mut ptx = common.clone();
    ptx.file("src/*.cu").exclude("mmvq_gguf.cu").arch(arch).compile_device("ptx", offcc::Format::Ptx);

    let mut library = common;
    library.files(["src/moe", "src/mmq_gguf", "src/mmvq_gguf.cu"]).archs(["sm_80", "sm_90"]);
    library.define("_USE_MATH_DEFINES", "");
    if !cfg!(feature = "cutile") {
        library.exclude("moe_align.cu");
    }
    // OFFCC_ARCH may name a GPU from before bf16.
    let older = |arch: &String| arch.contains("_6") || arch.contains("_7");
    if library.probe().toolkit(offcc::Model::Cuda).is_some_and(|cuda| cuda.chosen_archs.iter().any(older)) {
        library.define("NO_BF16_KERNEL", None);
    }
    library.compile("moe");
}
