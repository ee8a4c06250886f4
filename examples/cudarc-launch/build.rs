fn main() {
    offcc::Build::new().file("kernels/affine.cu").compile_device("kernels", offcc::Format::Cubin);
}
