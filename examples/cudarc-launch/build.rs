fn main() {
    offcc::Build::new()
        .file("kernels/affine.cu")
        .default_arch("sm_80")
        .compile_device("kernels", offcc::Format::Cubin);
}
