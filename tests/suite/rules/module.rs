//! The CMake module's example, and its errors.

use super::checks::add_module;
use super::tools::Tool;
use crate::support::example;
use crate::support::{Project, machine_code};

#[test]
fn the_example_has_hip_rdc_clang_lto_with_ptx_and_final_assembly() {
    let (mut project, [_, tool, _]) = (example("cmake-module"), Tool::all());
    tool.configure(&project, ".", &[&add_module(&project)]).ok();
    tool.build(&project);
    assert_eq!(tool.output(&project, "sum-openmp"), "sum: 385\n");
    project.env("CUDA_VISIBLE_DEVICES", "-1").env("HIP_VISIBLE_DEVICES", "-1");
    for (program, arch) in [("sum-cuda", "sm_80"), ("sum-hip", "gfx90a")] {
        assert_eq!(machine_code::archs(tool.path(&project, program)), [arch]);
        project.run(tool.path(&project, program), &[]).exits(77);
    }
    assert_eq!(machine_code::ptx_targets(tool.path(&project, "sum-cuda")), ["sm_80"]);
    assert!(
        project.read(tool.path(&project, "temps/sums-cuda/sums-cuda.sm_80.sass")).contains("add_squares")
    );
    tool.assert_idle(&project);
}

#[test]
fn a_wrong_call_stops_the_configure_and_says_why() {
    let (project, [_, tool, _]) = (Project::with(&[("a.c", "")]), Tool::all());
    let offcc = add_module(&project);
    for (arguments, complaint) in [
        ("a.c", "expected a keyword"),
        ("SOURCES a.c MODEL hip ARCHS gfx90a", "takes one value"),
        ("SOURCES a.c DEFINE $<CONFIG>", "generator expressions"),
        ("SOURCES a.c LIBS MPI::MPI_C", "takes names"),
        ("SOURCES b.c", "b.c` does not exist"),
        ("SOURCES a.c DEPS m", "there is no artifact `m`"),
    ] {
        let start = "cmake_minimum_required(VERSION 3.20)\nproject(p NONE)\ninclude(cmake/Offcc.cmake)";
        project.write("CMakeLists.txt", format!("{start}\noffcc_add_library(a {arguments})\n"));
        tool.configure(&project, ".", &[&offcc]).exits(1).says(&[complaint]);
    }
}

#[test]
fn the_module_keeps_to_cmakes_habits() {
    let main = "#ifdef NDEBUG\nint main(void) { return N; }\n#else\nint main(void) { return 1; }\n#endif";
    let (project, [_, tool, _]) = (Project::with(&[("a.c", main), ("a.h", "")]), Tool::all());
    let start = "cmake_minimum_required(VERSION 3.20)\nproject(p CXX)\ninclude(cmake/Offcc.cmake)";
    let call = "offcc_add_executable(a SOURCES a.c a.h DEFINE -DN=7 SAVE_TEMPS \"${UNSET}\")";
    let offcc = add_module(project.write("CMakeLists.txt", format!("{start}\n{call}\n")));
    for (option, code) in [("-DCMAKE_BUILD_TYPE=Release", 7), ("-DCMAKE_CXX_FLAGS_RELEASE=-O2", 1)] {
        tool.configure(&project, ".", &[&offcc, option]).ok();
        tool.build(&project);
        project.run(tool.path(&project, "a"), &[]).exits(code);
    }
    assert!(!tool.path(&project, "temps").exists());
}
