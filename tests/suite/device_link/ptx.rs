//! PTX, through which a program runs on GPUs that are newer than its machine code.

use super::checks::ptx_links_for_a_newer_gpu;
use super::kit::{FIRST, Family, Kit, SCALE, each, two_files};
use crate::support::{Project, machine_code};

each!(with_rdc_it_links_for_a_newer_gpu: nvcc clang);
fn with_rdc_it_links_for_a_newer_gpu(kit: &Kit) {
    ptx_links_for_a_newer_gpu(kit, "rdc = true");
}

each!(with_lto_it_links_for_a_newer_gpu: nvcc; slow: clang);
fn with_lto_it_links_for_a_newer_gpu(kit: &Kit) {
    ptx_links_for_a_newer_gpu(kit, "lto = true");
}

fn one_file(kit: &Kit, settings: &str) -> Project {
    let manifest = format!("[bin.app]\nsources = [\"main.cpp\", \"only.cu\"]\n{settings}");
    kit.project(&manifest, &[("only.cu", "KERNEL(only, x)")], &["only"])
}

each!(the_default_runs_from_sm_75_onwards: nvcc; slow: clang);
fn the_default_runs_from_sm_75_onwards(kit: &Kit) {
    let project = one_file(kit, "rdc = true");
    project.manifest(project.read("offcc.toml").replace("arch = [\"sm_80\"]\n", "")).build(&[]);
    assert!(machine_code::archs(project.path("build/app")).contains(&"sm_75".to_owned()));
    assert!(machine_code::ptx_targets(project.path("build/app")).contains(&"sm_75".to_owned()));
}

each!(a_and_f_are_never_portable: nvcc; slow: clang);
fn a_and_f_are_never_portable(kit: &Kit) {
    // clang's driver knows no `f` architecture.
    let newest = if kit.family == Family::Nvcc { "sm_100f" } else { "sm_100a" };
    let project = one_file(kit, &format!("rdc = true\narch = [\"sm_80\", \"sm_90a\", \"{newest}\"]"));
    project.build(&[]);
    assert_eq!(machine_code::ptx_targets(project.path("build/app")), ["sm_80"]);
    // cuobjdump names a family's image after its first member.
    assert_eq!(
        machine_code::archs(project.path("build/app")),
        [newest.trim_end_matches('f'), "sm_80", "sm_90a"]
    );
    kit.check(&project, "build/app", &[("only", 2)]);
}

each!(it_can_be_turned_off: nvcc; slow: clang);
fn it_can_be_turned_off(kit: &Kit) {
    let project = one_file(kit, "rdc = true\nptx = false");
    project.build(&[]);
    assert_eq!(machine_code::ptx(project.path("build/app")), [""; 0]);
    kit.check(&project, "build/app", &[("only", 2)]);
}

each!(it_can_stand_alone; slow: clang);
fn it_can_stand_alone(kit: &Kit) {
    let project = two_files(kit, "rdc = true\narch = [\"compute_80\"]");
    project.build(&[]);
    assert_eq!(machine_code::archs(project.path("build/app")), [""; 0]);
    let modules = machine_code::ptx(project.path("build/app"));
    assert!(modules.len() == 1 && modules[0].contains(".entry _Z12first_kernelPii"), "{modules:?}");
}

#[test]
#[ignore = "slow: scripts/test --matrix runs it"]
fn an_input_without_bitcode_means_none_and_a_warning() {
    let kit = Kit::clang();
    let manifest = "[bin.app]\nsources = [\"main.cpp\", \"first.cu\", \"ready.o\"]";
    let project = kit.project(manifest, &[FIRST, SCALE], &["first"]);
    kit.vendor(&project, &["sm_80"], "-fgpu-rdc -fPIC -c scale.cu -o ready.o");
    let run = project.build(&[]);
    assert!(run.stderr.lines().any(|line| line.contains("ready.o") && line.contains("PTX")), "{run}");
    assert_eq!(machine_code::ptx(project.path("build/app")), [""; 0]);
    kit.check(&project, "build/app", &[("first", 7)]);

    kit.vendor(&project, &["sm_80"], "-fgpu-rdc -fPIC -foffload-lto -c scale.cu -o ready.o");
    project.build(&[]).never_says("PTX");
    assert_eq!(machine_code::ptx_targets(project.path("build/app")), ["sm_80"]);
    kit.check(&project, "build/app", &[("first", 7)]);
}
