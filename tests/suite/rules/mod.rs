//! Exported rules and the CMake module, run by the real Ninja, make and CMake.

mod checks;
mod module;
#[allow(dead_code)]
mod native;
mod ninja;
mod refusals;
mod tools;

use tools::Tool;

use crate::fixtures::Toolchain;

#[test]
#[ignore = "slow: scripts/test --matrix runs it"]
fn every_tool_makes_the_same_cuda_code() {
    checks::same_code(Toolchain::Nvcc, &Tool::all());
}

#[test]
#[ignore = "slow: scripts/test --matrix runs it"]
fn every_tool_makes_the_same_hip_code() {
    checks::same_code(Toolchain::Hip, &Tool::all());
}

#[test]
#[ignore = "slow: scripts/test --matrix runs it"]
fn every_tool_makes_the_same_openmp_code_and_it_runs() {
    checks::same_code(Toolchain::OpenMp, &Tool::all());
}

#[test]
#[ignore = "slow: scripts/test --matrix runs it"]
fn awkward_paths_and_defines_arrive_unchanged() {
    (0..2).for_each(|seed| checks::awkward_text(seed, &Tool::all()));
}

#[test]
#[ignore = "slow: scripts/test --matrix runs it"]
fn the_rules_follow_the_manifest_and_the_sources() {
    Tool::all().iter().for_each(checks::regeneration);
}

#[test]
#[ignore = "slow: scripts/test --matrix runs it"]
fn the_rules_follow_what_no_depfile_lists() {
    Tool::all().iter().for_each(checks::unlisted_inputs);
}

#[test]
fn an_unchanged_stage_stops_a_rebuild_under_ninja() {
    checks::early_cutoff(&Tool::all()[..2]);
}

#[test]
#[ignore = "slow: scripts/test --matrix runs it"]
fn a_parent_project_links_the_exported_targets() {
    Tool::all()[1..].iter().for_each(checks::subdirectory);
}

#[test]
#[ignore = "slow: scripts/test --matrix runs it"]
fn the_module_builds_across_directories_and_keeps_text() {
    Tool::all()[1..].iter().for_each(checks::module);
}

#[test]
fn the_module_gives_an_artifact_the_flags_of_a_native_target() {
    native::same_flags(&Tool::all()[1]);
    native::shared_library(&Tool::all()[1]);
}

#[test]
fn the_module_builds_each_configuration_with_its_flags() {
    native::each_configuration(&Tool::all()[1]);
}

#[test]
fn the_module_has_cudas_flags_where_the_project_has_no_cuda() {
    native::cuda(&Tool::all()[1], false);
}

#[test]
fn the_module_names_what_it_cannot_pass_on() {
    native::refusals(&Tool::all()[1]);
}

#[test]
fn the_module_follows_cmakes_compilers_archiver_flags_and_gencode() {
    native::tools_and_architectures(&Tool::all()[1], "set(CMAKE_CUDA_HOST_COMPILER clang++-19)");
}

#[test]
fn the_module_sees_calls_that_are_wrapped_or_come_before_it() {
    native::wrapped_and_early_calls(&Tool::all()[1], false);
}
