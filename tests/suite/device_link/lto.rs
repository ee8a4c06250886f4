//! Device link-time optimisation: what it does to the code, its modes, and its distance from the host's.

use std::collections::BTreeSet;

use super::checks::code_with_lto_and_of_one_file;
use super::kit::{Kit, each, two_files};
use crate::support::Project;
use crate::support::machine_code::{self, MachineCode};

each!(gives_the_kernel_of_one_file: nvcc; slow: clang);
fn gives_the_kernel_of_one_file(kit: &Kit) {
    let (linked, whole) = code_with_lto_and_of_one_file(kit);
    machine_code::assert_same(&linked, &whole);
}

/// clang 19 still reserves two registers for the call that it has inlined, so only the sizes agree.
#[test]
#[ignore = "slow: scripts/test --matrix runs it"]
fn inlines_across_hip_files() {
    let (linked, whole) = code_with_lto_and_of_one_file(&Kit::hip());
    let sizes =
        |code: MachineCode| code.into_iter().map(|(key, bytes)| (key, bytes.len())).collect::<Vec<_>>();
    assert_eq!(sizes(linked), sizes(whole));
}

each!(thin_links_across_files: openmp; slow: hip);
fn thin_links_across_files(kit: &Kit) {
    let project = two_files(kit, "lto = \"thin\"");
    project.build(&[]).says(&["lto thin"]);
    kit.check(&project, "build/app", &[("first", 7)]);
}

#[test]
fn full_lto_runs_under_openmp() {
    let kit = Kit::openmp();
    let project = two_files(&kit, "lto = true");
    project.build(&[]).says(&["lto full"]);
    kit.check(&project, "build/app", &[("first", 7)]);
}

#[test]
fn openmp_has_full_lto_for_gpus() {
    let project = two_files(&Kit::openmp(), "");
    project.build(&["--lto", "--arch", "sm_80,gfx90a"]).says(&["(sm_80, lto full)", "(gfx90a, lto full)"]);
    assert_eq!(machine_code::archs(project.path("build/app")), ["gfx90a", "sm_80"]);
}

#[test]
fn thin_is_refused_where_the_compiler_lacks_it() {
    let nvidia = [Kit::nvcc(), Kit::clang(), Kit::openmp()].map(|kit| (kit, "sm_80"));
    for (kit, arch) in nvidia.into_iter().chain([(Kit::openmp(), "gfx90a")]) {
        let project = two_files(&kit, &format!("arch = [\"{arch}\"]\nlto = \"thin\""));
        let line = project.read("offcc.toml").lines().count();
        let run = project.offcc(&["build"]).exits(2).says(&["thin", &format!("offcc.toml:{line}"), "help:"]);
        assert_eq!(run.jobs(), [""; 0]);
    }
}

fn modes(project: &Project, args: &[&str]) -> Vec<String> {
    let plan = project.plan(args);
    let links = plan.of_kind("device-link");
    assert!(links.iter().all(|job| job.lto.is_some()), "{links:#?}");
    let modes: BTreeSet<String> = links.iter().filter_map(|job| job.lto.clone()).collect();
    modes.into_iter().collect()
}

#[test]
fn the_plan_states_the_mode() {
    for kit in [Kit::nvcc(), Kit::clang(), Kit::hip(), Kit::openmp()] {
        let project = two_files(&kit, "rdc = true");
        assert!(!modes(&project, &[]).is_empty());
        assert_eq!(modes(&project, &["--lto"]), ["full"]);
        project.offcc(&["plan", "--lto"]).ok().says(&["lto full"]);
    }
    assert_eq!(modes(&two_files(&Kit::nvcc(), "rdc = true"), &[]), ["off"]);
    assert_eq!(modes(&two_files(&Kit::hip(), ""), &["--lto=thin"]), ["thin"]);
}

#[test]
fn it_does_not_turn_on_host_lto() {
    for kit in [Kit::nvcc(), Kit::clang(), Kit::hip(), Kit::openmp()] {
        let plan = two_files(&kit, "lto = true").plan(&[]);
        let host_jobs = [plan.of_kind("host-compile"), plan.of_kind("link")].concat();
        assert!(host_jobs.len() > 3, "{host_jobs:#?}");
        for job in host_jobs {
            assert!(!job.command.iter().any(|word| word.starts_with("-flto")), "{job:#?}");
        }
    }
}

#[test]
fn host_lto_does_not_turn_it_on() {
    let kit = Kit::nvcc();
    let project = two_files(&kit, "rdc = true\nlink-flags = [\"-flto\"]\n");
    let host_lto = "[[bin.app.override]]\nmatch = \"main.cpp\"\nhost-flags = [\"-flto\"]";
    project.manifest(project.read("offcc.toml") + host_lto).build(&[]).says(&["lto off"]);
    let code = machine_code::of(project.path("build/app"));
    assert!(code.keys().any(|(_, name)| name == "_Z5scalei"), "{:?}", code.keys());
    kit.check(&project, "build/app", &[("first", 7)]);
}
