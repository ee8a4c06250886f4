//! Exported rules under CMake 4.4 and Ninja 1.13, and under the oldest versions that they ask for.

#[path = "../suite/rules/checks.rs"]
mod checks;
#[path = "../suite/rules/native.rs"]
mod native;
#[path = "../suite/rules/tools.rs"]
#[allow(dead_code)]
mod tools;

use tools::Tool;

use crate::fixtures::Toolchain;
use crate::support::installed;

fn newest() -> [Tool; 3] {
    Tool::all_in(installed("matrix/cmake-4.4/bin"))
}

#[test]
fn every_tool_makes_the_same_code_with_nvcc_and_hip() {
    checks::same_code(Toolchain::Nvcc, &newest());
    checks::same_code(Toolchain::Hip, &newest());
}

#[test]
fn every_tool_makes_the_same_code_with_clang_cuda_and_openmp() {
    checks::same_code(Toolchain::ClangCuda, &newest());
    checks::same_code(Toolchain::OpenMp, &newest());
}

#[test]
fn awkward_paths_and_defines_arrive_unchanged() {
    (2..8).for_each(|seed| checks::awkward_text(seed, &newest()));
}

#[test]
fn the_rules_follow_changes_and_no_more() {
    newest().iter().for_each(checks::regeneration);
    newest().iter().for_each(checks::unlisted_inputs);
    checks::early_cutoff(&newest()[..2]);
}

#[test]
fn a_parent_project_uses_the_export_and_the_module() {
    newest()[1..].iter().for_each(checks::subdirectory);
    newest()[1..].iter().for_each(checks::module);
}

#[test]
fn cmake_3_20_and_ninja_1_10_are_enough() {
    let oldest = Tool::all_in(installed("matrix/cmake-3.20/bin"));
    oldest.iter().for_each(checks::regeneration);
    oldest.iter().for_each(checks::unlisted_inputs);
    checks::early_cutoff(&oldest[..2]);
    // Before 3.25 the include directories count as the system's. gcc then reports the real path of an awkward one
    // for CMake's own objects, which the build tools cannot read.
    oldest[1..].iter().for_each(|tool| checks::subdirectory_including(tool, "an inc"));
    oldest[1..].iter().for_each(checks::module);
    checks::awkward_text(8, &oldest);
}

#[test]
fn the_modules_flags_equal_a_native_targets_under_the_oldest_and_the_newest_cmake() {
    for tools in [Tool::all_in(installed("matrix/cmake-3.20/bin")), newest()] {
        tools[1..].iter().for_each(native::same_flags);
        tools[1..].iter().for_each(native::packages_and_cycles);
        native::shared_library(&tools[2]);
        native::each_configuration(&tools[1]);
        native::refusals(&tools[1]);
        native::cuda(&tools[2], false);
    }
    native::cuda(&newest()[1], true);
}

#[test]
fn the_module_sees_wrapped_calls_under_the_oldest_and_the_newest_cmake() {
    native::wrapped_and_early_calls(&Tool::all_in(installed("matrix/cmake-3.20/bin"))[1], false);
    native::wrapped_and_early_calls(&newest()[1], true);
}

#[test]
fn the_module_prefers_ccbin_in_the_flags_to_cmakes_cuda_host_compiler() {
    let both = "set(CMAKE_CUDA_HOST_COMPILER g++)\nstring(APPEND CMAKE_CUDA_FLAGS \" -ccbin clang++-19\")";
    native::tools_and_architectures(&newest()[1], both);
}

#[test]
fn the_module_builds_every_model_beside_common_project_wide_settings() {
    native::common_settings(&Tool::all()[1]);
}
