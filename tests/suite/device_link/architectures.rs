//! A library and its caller that were built for different architectures.

use super::checks::{library_and_caller, links_across_architectures};
use super::kit::{Kit, each};
use crate::support::machine_code;

#[track_caller]
fn refuses(kit: &Kit, theirs: &str, ours: &str) {
    let run = library_and_caller(kit, theirs, ours).offcc(&["build"]).exits(2);
    assert_eq!(run.says(&["maths", theirs, ours, "help:"]).jobs(), [""; 0]);
}

#[test]
#[ignore = "slow: scripts/test --matrix runs it"]
fn amd_code_for_any_xnack_suits_a_caller_that_names_it() {
    links_across_architectures(&Kit::hip(), "gfx90a", "gfx90a:xnack-");
}

#[test]
fn amd_code_for_another_xnack_or_processor_is_refused() {
    refuses(&Kit::hip(), "gfx90a:xnack+", "gfx90a:xnack-");
    refuses(&Kit::hip(), "gfx90a:xnack-", "gfx90a");
    refuses(&Kit::hip(), "gfx908", "gfx90a");
}

each!(nvidia_code_suits_a_later_gpu_of_its_generation: nvcc; slow: clang);
fn nvidia_code_suits_a_later_gpu_of_its_generation(kit: &Kit) {
    links_across_architectures(kit, "sm_80", "sm_86");
}

each!(portable_code_suits_an_exact_caller: nvcc; slow: clang);
fn portable_code_suits_an_exact_caller(kit: &Kit) {
    links_across_architectures(kit, "sm_90", "sm_90a");
}

each!(newer_or_exact_nvidia_code_is_refused: nvcc; slow: clang);
fn newer_or_exact_nvidia_code_is_refused(kit: &Kit) {
    refuses(kit, "sm_90", "sm_80");
    refuses(kit, "sm_90a", "sm_100");
}

each!(an_older_generation_links_through_its_ptx_or_bitcode: nvcc; slow: clang);
fn an_older_generation_links_through_its_ptx_or_bitcode(kit: &Kit) {
    links_across_architectures(kit, "sm_80", "sm_90");
}

#[test]
fn machine_code_of_an_older_generation_is_refused() {
    let project = library_and_caller(&Kit::nvcc(), "sm_80", "sm_90");
    project.offcc(&["build", "--ptx=false"]).exits(2).says(&["maths", "sm_80", "sm_90", "help:"]);
}

#[test]
fn a_caller_that_names_none_takes_the_librarys() {
    let kit = Kit::hip();
    let project = library_and_caller(&kit, "gfx908", "unset");
    let manifest = project.read("offcc.toml").replace("arch = [\"unset\"]", "model = \"hip\"");
    project.manifest(manifest.replace("arch = [\"gfx90a\"]", "").replace("main.cpp", "main.c"));
    project.write("main.c", "int first(int);\nint main(void) { return first(2); }").build(&[]);
    assert_eq!(machine_code::archs(project.path("build/app")), ["gfx908"]);
    kit.check(&project, "build/app", &[("first", 7)]);
}
