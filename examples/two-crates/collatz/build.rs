use offcc::{Build, DeviceLink, Model};

fn main() {
    let mut build = Build::new();
    if cfg!(feature = "cuda") {
        build.model(Model::Cuda);
    } else if cfg!(feature = "hip") {
        build.model(Model::Hip);
    } else {
        build.model(Model::OpenMp).arch("host");
    }
    // `Later` leaves the device link to the dependent, whose kernels may then call this code.
    build.file("offload/collatz.cpp").include("offload").device_link(DeviceLink::Later).compile("collatz");
}
