//! Relocatable objects and archives that nvcc or clang made themselves.

use super::kit::{FIRST, Kit, SCALE, SECOND, each};
use crate::support::{Project, machine_code};

/// A kernel of offcc's and one in a prebuilt object call a function in a prebuilt archive.
fn links(kit: &Kit, flags: &str) -> Project {
    let manifest = "[bin.app]\nsources = [\"main.cpp\", \"first.cu\", \"second.o\", \"libscale.a\"]";
    let project = kit.project(manifest, &[FIRST, SECOND, SCALE], &["first", "second"]);
    kit.vendor(&project, &kit.archs[..1], &format!("{} {flags} -c second.cu scale.cu", kit.rdc_flags()));
    project.run("ar", &["rcs", "libscale.a", "scale.o"]).ok();
    project.build(&[]);
    kit.check(&project, "build/app", &[("first", 7), ("second", 8)]);
    project
}

each!(of_the_usual_driver: nvcc openmp; slow: clang hip);
fn of_the_usual_driver(kit: &Kit) {
    links(kit, "");
}

#[test]
#[ignore = "slow: scripts/test --matrix runs it"]
fn of_clangs_old_cuda_driver() {
    links(&Kit::clang(), "--no-offload-new-driver");
}

#[test]
#[ignore = "slow: scripts/test --matrix runs it"]
fn of_clangs_new_hip_driver() {
    links(&Kit::hip(), "--offload-new-driver");
}

#[test]
#[ignore = "slow: scripts/test --matrix runs it"]
fn of_nvcc_with_lto() {
    let project = links(&Kit::nvcc(), "-dlto");
    let code = machine_code::of(project.path("build/app"));
    assert!(code.keys().all(|(_, name)| name.contains("_kernel")), "{:?}", code.keys());
}

each!(alone_they_give_the_toolchain_and_architecture: nvcc clang hip);
fn alone_they_give_the_toolchain_and_architecture(kit: &Kit) {
    let project = kit.project("", &[("only.cu", "KERNEL(only, x)")], &["only"]);
    kit.vendor(&project, &kit.archs[1..], &format!("{} -c only.cu", kit.rdc_flags()));
    let runtime = crate::support::recorder::settings();
    project.manifest(format!("[bin.app]\nsources = [\"main.cpp\", \"only.o\"]\n{runtime}")).build(&[]);
    assert_eq!(machine_code::archs(project.path("build/app")), kit.archs[1..]);
    kit.check(&project, "build/app", &[("only", 2)]);
}

each!(a_truncated_one_is_named: nvcc hip);
fn a_truncated_one_is_named(kit: &Kit) {
    let project = kit.project("", &[FIRST, SCALE], &["first"]);
    kit.vendor(&project, &kit.archs[..1], &format!("{} -c scale.cu", kit.rdc_flags()));
    project.run("ar", &["rcs", "scale.a", "scale.o"]).ok();
    for (whole, cut) in [("scale.o", "cut.o"), ("scale.a", "cut.a")] {
        kit.manifest(&project, &format!("[bin.app]\nsources = [\"main.cpp\", \"first.cu\", \"{cut}\"]"));
        let bytes = project.bytes(whole);
        for length in [0, 5, 40, bytes.len() / 2, bytes.len() - 2] {
            let run = project.write(cut, &bytes[..length]).offcc(&["build"]);
            assert_eq!(run.exits(2).says(&[cut, "offcc.toml:", "help:"]).jobs(), [""; 0]);
        }
    }
}

#[test]
fn nvcc_refuses_those_of_clangs_new_driver() {
    let manifest = "[bin.app]\nsources = [\"main.cpp\", \"first.cu\", \"scale.o\"]\ncompiler = \"nvcc\"";
    let project = Kit::nvcc().project(manifest, &[FIRST, SCALE], &["first"]);
    Kit::clang().vendor(&project, &["sm_80"], "-fgpu-rdc -c scale.cu");
    project.offcc(&["build"]).exits(2).says(&["scale.o", "nvcc", "clang", "help:"]);
}
