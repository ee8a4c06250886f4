fn main() {
    let mut build = offcc::Build::new();
    // OpenMP's host device needs no GPU. `OFFCC_ARCH=native cargo run` uses the one that is present.
    build.model(offcc::Model::OpenMp).arch("host");
    let installed = build.cmake("integral").define("INTEGRAL_SLICES", "100000").build();
    // CMake leaves the device link of a static library to the program, and rustc cannot do one. This does.
    build.file(installed.join("lib/libintegral.a")).compile("integral");
}
