//! Build scripts that build a CMake project and link what it installs.

use super::checks::lists;
use crate::support::example;
use crate::support::{Project, machine_code, shared};

/// The example, under a name of its own, since all crates share a target directory.
fn bridge(name: &str) -> Project {
    let project = example("cmake-bridge");
    project.write("Cargo.toml", project.read("Cargo.toml").replace("cmake-bridge", name));
    project
}

#[test]
#[ignore = "slow: scripts/test --matrix runs it"]
fn the_example_runs_on_a_device_and_follows_its_sources() {
    let project = bridge("cmake-bridge");
    project.cargo(&["run"]).ok().says(&["integral: ok, 3.141592654 on a device"]);
    project.cargo(&["build", "-v"]).ok().says(&["Fresh cmake-bridge"]);
    project.write("integral/integral.c", project.read("integral/integral.c").replace("+= 4", "+= 8"));
    project.cargo(&["run"]).exits(101).says(&["6.28"]);
}

#[test]
#[ignore = "slow: scripts/test --matrix runs it"]
fn a_cuda_project_at_the_top_of_a_crate_follows_the_architecture() {
    let mut project = bridge("cmake-bridge-cuda");
    let library =
        "add_library(k kernel.cu)\nset_target_properties(k PROPERTIES CUDA_SEPARABLE_COMPILATION ON)";
    lists(&project, "CUDA", &format!("{library}\ninstall(TARGETS k)"));
    project.write(
        "kernel.cu",
        "__global__ void kernel() {}\nextern \"C\" void launch() { kernel<<<1, 1>>>(); }",
    );
    project.write("src/main.rs", "unsafe extern \"C\" { safe fn launch(); }\nfn main() { launch() }");
    project.write(
        "build.rs",
        r#"fn main() {
            let mut build = offcc::Build::new();
            let missing = build.model(offcc::Model::Cuda).arch("sm_80").try_cmake("src").err().unwrap();
            assert!(missing.to_string().contains("there is no CMakeLists.txt"));
            let installed = build.cmake(".").build();
            build.file(installed.join("lib/libk.a")).compile("k");
        }"#,
    );
    let program = shared("cargo").join("debug/cmake-bridge-cuda");
    project.cargo(&["run"]).ok();
    assert_eq!(machine_code::archs(&program), ["sm_80"]);
    project.env("OFFCC_ARCH", "sm_90").cargo(&["run"]).ok();
    assert_eq!(machine_code::archs(&program), ["sm_90"]);
}
