//! Takes the place of the build script of `candle-kernels` 0.11.1; `scripts/port-candle` applies it.

fn main() {
    let mut common = offcc::Build::new();
    common.flag("--expt-relaxed-constexpr").std("c++17").default_stream("per-thread").default_arch("sm_80");
    common.clone().file("src/*.cu").exclude("mmvq_gguf.cu").compile_device("ptx", offcc::Format::Ptx);

    let mut library = common;
    library.files(["src/moe", "src/mmq_gguf", "src/mmvq_gguf.cu"]).define("_USE_MATH_DEFINES", "");
    if !cfg!(feature = "cutile") {
        library.exclude("moe_align.cu");
    }
    if library.selection().archs.iter().any(|arch| *arch < offcc::Arch::sm(80)) {
        library.define("NO_BF16_KERNEL", None);
    }
    library.compile("moe");
}
