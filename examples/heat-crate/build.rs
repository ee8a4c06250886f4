fn main() {
    // OpenMP's host device needs no GPU. `OFFCC_ARCH=native cargo run` uses the one that is present.
    offcc::Build::new().files(["offload/*.c"]).model(offcc::Model::OpenMp).arch("host").compile("heat");
}
