//! Takes the place of the build script of `candle-flash-attn` 0.11.1, with offcc for its build dependencies.

const CUTLASS: &str = "7d49e6c7e2f8896c47f586706e67e1fb215529dc";

fn main() {
    offcc::Build::new()
        .file("kernels/*.cu")
        .headers("cutlass", "https://github.com/NVIDIA/cutlass.git", CUTLASS, ["include"])
        .default_arch("sm_80")
        .needs_arch(">=sm_80")
        .std("c++17")
        .default_stream("per-thread")
        .define("_USE_MATH_DEFINES", "")
        .flags(["--expt-relaxed-constexpr", "--expt-extended-lambda", "--use_fast_math"])
        .compile("flashattention");
}
