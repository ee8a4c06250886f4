use offcc::{Build, Model};

fn main() {
    let mut build = Build::new();
    if cfg!(feature = "cuda") {
        build.model(Model::Cuda).file("offload/kernel.cu");
    } else if cfg!(feature = "hip") {
        build.model(Model::Hip).file("offload/kernel.cu");
    } else {
        build.model(Model::OpenMp).file("offload/region.cpp");
    }
    // The dependency's `links` value. Its headers, device code and architectures come with it.
    build.dep("collatz").compile("survey");
}
