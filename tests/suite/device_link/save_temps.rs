//! `save-temps` keeps every stage, and shows the code that ships.

use std::collections::BTreeSet;

use super::checks::hip_assembly_is_the_shipped_code;
use super::kit::{FIRST, Kit, SCALE, each, two_files};
use crate::support::{Project, cuda_tool, machine_code};

#[track_caller]
fn assert_shows(project: &Project, name: &str, parts: &[&str]) {
    let kept = project.read(format!("build/temps/app/{name}"));
    for part in parts {
        assert!(kept.contains(part), "no {part:?} in {name}:\n{kept}");
    }
}

#[test]
#[ignore = "slow: scripts/test --matrix runs it"]
fn hip_leaves_the_assembly_that_ships() {
    assert_eq!(hip_assembly_is_the_shipped_code(&Kit::hip()), ["app.gfx90a.s"]);
}

each!(cuda_leaves_the_linked_ptx_and_sass; slow: nvcc clang);
fn cuda_leaves_the_linked_ptx_and_sass(kit: &Kit) {
    let project = two_files(kit, "lto = true");
    project.build(&["--out-dir", "usual"]);
    project.build(&["--save-temps"]);
    assert_shows(&project, "app.sm_80.sass", &["_Z12first_kernelPii", "EXIT"]);
    let shipped = machine_code::of(project.path("build/app"));
    machine_code::assert_same(&shipped, &machine_code::of(project.path("usual/app")));

    let ptx = "build/temps/app/app.sm_80.ptx";
    project.run(cuda_tool("ptxas"), &["-arch=sm_80", ptx, "-o", "again.cubin"]).ok();
    machine_code::assert_same(&shipped, &machine_code::of(project.path("again.cubin")));
}

#[test]
fn openmp_leaves_the_code_of_each_device() {
    let kit = Kit::openmp();
    let project = two_files(&kit, "arch = [\"host\", \"sm_80\", \"gfx90a\"]\nlto = true\nsave-temps = true");
    project.build(&[]);
    assert_shows(&project, "app.host.s", &["__omp_offloading_"]);
    assert_shows(&project, "app.gfx90a.s", &["__omp_offloading_", "; NumVgprs:", "; Occupancy:"]);
    assert_shows(&project, "app.sm_80.ptx", &[".entry __omp_offloading_"]);
    assert_shows(&project, "app.sm_80.sass", &["__omp_offloading_", "EXIT"]);
    assert_eq!(machine_code::archs(project.path("build/app")), ["gfx90a", "sm_80"]);
    kit.check(&project, "build/app", &[("first", 7)]);
}

each!(every_stage_is_kept_under_its_own_name: openmp; slow: nvcc clang hip);
fn every_stage_is_kept_under_its_own_name(kit: &Kit) {
    // Two sources share their name, which is also the artifact's.
    let manifest =
        "[bin.app]\nsources = [\"main.cpp\", \"app.cu\", \"b/app.cu\"]\nrdc = true\nsave-temps = true";
    let project = kit.project(manifest, &[("app.cu", FIRST.1), ("b/app.cu", SCALE.1)], &["first"]);
    let outputs = |args: &[&str]| -> Vec<String> {
        project.plan(args).jobs.into_iter().flat_map(|job| job.outputs).collect()
    };
    let for_two = outputs(&["--arch", &kit.archs.join(",")]);
    assert_eq!(for_two.iter().collect::<BTreeSet<_>>().len(), for_two.len(), "{for_two:#?}");

    let planned = outputs(&[]);
    project.build(&[]);
    kit.check(&project, "build/app", &[("first", 7)]);
    assert_eq!(outputs(&[]), planned, "the names are not stable");
    for output in &planned {
        assert!(project.exists(output), "{output} was not kept");
    }
    for job in project.plan(&[]).jobs.iter().filter(|job| job.source.is_some()) {
        assert!(job.outputs.iter().all(|output| output.contains("build/temps/app/")), "{job:#?}");
    }
    if kit.archs[0] == "sm_80" {
        assert_shows(&project, "app.sm_80.sass", &["_Z12first_kernelPii", "_Z5scalei"]);
    }
}
