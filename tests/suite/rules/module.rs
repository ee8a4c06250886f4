//! The CMake module's example, and its errors.

use super::checks::add_module;
use super::tools::Tool;
use crate::support::example;
use crate::support::{Project, Run, cuda_root, cuda_tool, machine_code, text};

const START: &str = "cmake_minimum_required(VERSION 3.20)\nproject(p NONE)\ninclude(cmake/Offcc.cmake)";

/// CMake breaks its messages into lines.
fn unwrapped(run: &Run) -> String {
    run.stderr.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// The value of `key` that the module wrote for the library `name`.
fn setting(project: &Project, tool: &Tool, name: &str, key: &str) -> String {
    let manifest = project.read(tool.path(project, "CMakeFiles/offcc/offcc.toml"));
    let table = manifest.split("\n\n").find(|table| table.starts_with(&format!("[lib.\"{name}\"]"))).unwrap();
    let list = table.lines().find_map(|line| line.strip_prefix(&format!("{key} = "))).unwrap_or_default();
    list.replace(['[', ']', '"', '\'', ','], "").trim().to_owned()
}

#[test]
#[ignore = "slow: scripts/test --matrix runs it"]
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
        ("SOURCES a.c ARCH $<CONFIG>", "takes no generator expressions"),
        ("SOURCES a.c LIBS MPI::MPI_C", "MPI::MPI_C"),
        ("SOURCES a.c INCLUDE include ARCHS sm_90", "`ARCHS` is no keyword"),
        ("SOURCES a.c WHATEVER 1", "The keywords are SOURCES"),
        ("SOURCES a.c DEFINE PRIVATE USE_TMA", "`PRIVATE` is no keyword"),
        ("SOURCES a.c RDC DEFINES", "`DEFINES` is no keyword"),
        ("SOURCES a.c FLAGS -O3 ARCHS sm_90", "`ARCHS` is no keyword"),
        ("SOURCES a.c LINK_FLAGS -u NAME DEPENDS b", "`DEPENDS` is no keyword"),
        ("SOURCES a.c TOML \"pic = true\" SAVE_TEMP", "`SAVE_TEMP` is no keyword"),
        ("SOURCES a.c ARCH sm_90 SAVE_TEMP", "SAVE_TEMP"),
        ("SOURCES a.c AFTER SAVE_TEMP", "SAVE_TEMP"),
        ("SOURCES a.c DEFINE A INLCUDE src/include", "`INLCUDE` is no keyword"),
        ("SOURCES b.c", "b.c` does not exist"),
        ("SOURCES a.c DEPS m", "there is no artifact `m`"),
    ] {
        project.write("CMakeLists.txt", format!("{START}\noffcc_add_library(a {arguments})\n"));
        let run = tool.configure(&project, ".", &[&offcc]).exits(1);
        assert!(unwrapped(&run).contains(complaint), "expected `{complaint}` from {run}");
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

#[test]
fn an_artifact_has_its_directorys_flags_where_no_language_is_enabled() {
    let main = "#include <up.h>\n#include <late.h>\n#include <own.h>\n\
                #if defined HIDDEN || defined SIBLING || !(USE_TMA && MODE && FLAG && OPTION && IN_FLAGS)\n#error\n#endif\n\
                int main(void) { return sizeof(REAL) + sizeof TEXT + LATE; }";
    let sub = "offcc_add_executable(a SOURCES a.c INCLUDE API DEFINE USE_TMA MODE FLAG N=1 GIVEN)\n\
               add_compile_definitions(LATE=10)\ninclude_directories(late)";
    let top = r#"add_compile_definitions(REAL=double "$<$<CONFIG:Debug>:A;HIDDEN;B>" $<$<CONFIG:Debug>:GIVEN>)
                 add_definitions(-DTEXT="ab")
                 add_compile_options(-Wall -DOPTION)
                 set(CMAKE_C_FLAGS "-O1 -DIN_FLAGS")
                 include_directories(up $<1:/computed>)
                 add_subdirectory(sub)
                 add_compile_definitions(SIBLING)"#;
    let headers = [("up/up.h", ""), ("sub/late/late.h", ""), ("sub/API/own.h", "")];
    let (project, [_, tool, _]) = (Project::with(&headers), Tool::all());
    project.write("sub/a.c", main).write("sub/CMakeLists.txt", sub);
    let offcc = add_module(project.write("CMakeLists.txt", format!("{START}\n{top}\n")));
    tool.configure(&project, ".", &[&offcc]).ok().never_says("Warning");
    tool.build(&project);
    project.run(tool.path(&project, "a"), &[]).exits(21);
}

#[test]
fn an_artifact_with_no_arch_has_cmakes_for_its_language() {
    let files = [("cuda/a.cu", ""), ("hip/a.hip", ""), ("a.c", ""), ("a.cpp", "")];
    let (project, [_, tool, _]) = (Project::with(&files), Tool::all());
    let cases = [
        ("80-real 86 90-virtual", "SOURCES cuda/a.cu", "80-real 86+ptx 90-virtual"),
        ("all-major", "SOURCES cuda", "all-major"),
        ("86", "SOURCES a.cpp MODEL cuda", "86+ptx"),
        ("86", "SOURCES hip/*", "gfx90a"),
        ("86", "SOURCES cuda/** MODEL hip", "gfx90a"),
        ("86", "SOURCES cuda ARCH sm_90", "sm_90"),
        ("86", "SOURCES cuda TOML \"arch = 'sm_90'\"", "sm_90"),
        ("86", "SOURCES cuda FLAGS -arch=sm_90", ""),
        ("OFF", "SOURCES cuda", ""),
        ("86", "SOURCES a.c a.cpp", ""),
        ("OFF", "SOURCES a.c MODEL openmp", ""),
    ];
    let mut lists = format!("{START}\nset(CMAKE_HIP_ARCHITECTURES gfx90a)\n");
    for (index, (chosen, arguments, _)) in cases.iter().enumerate() {
        lists +=
            &format!("set(CMAKE_CUDA_ARCHITECTURES {chosen})\noffcc_add_library(a{index} {arguments})\n");
    }
    let offcc = add_module(project.write("CMakeLists.txt", lists));
    let run = tool.configure(&project, ".", &[&offcc]).ok();
    assert_eq!(run.count("CMake Warning"), 1, "{run}");
    run.says(&["`a10` does not follow CMAKE_HIP_ARCHITECTURES"]);
    for (index, (_, arguments, expected)) in cases.iter().enumerate() {
        assert_eq!(setting(&project, &tool, &format!("a{index}"), "arch"), *expected, "{arguments}");
    }
}

#[test]
fn an_artifact_has_the_separable_compilation_of_its_language() {
    let (project, [_, tool, _]) = (Project::with(&[("a.cu", ""), ("a.hip", ""), ("a.cpp", "")]), Tool::all());
    let cases = [
        ("SOURCES a.cu", "true"),
        ("SOURCES a.cpp", ""),
        ("SOURCES a.hip ARCH gfx90a", ""),
        ("SOURCES a.cu RDC OFF", "false"),
        ("SOURCES a.cu TOML \"rdc = false\"", "false"),
    ];
    let mut lists = format!("{START}\n");
    for (index, (arguments, _)) in cases.iter().enumerate() {
        lists += &format!("offcc_add_library(a{index} {arguments})\n");
    }
    let offcc = add_module(project.write("CMakeLists.txt", lists));
    tool.configure(&project, ".", &[&offcc, "-DCMAKE_CUDA_SEPARABLE_COMPILATION=ON"]).ok();
    for (index, (arguments, rdc)) in cases.into_iter().enumerate() {
        assert_eq!(setting(&project, &tool, &format!("a{index}"), "rdc"), rdc, "{arguments}");
    }
}

#[test]
fn offload_code_has_cmakes_standard_and_options_in_every_pass_unless_the_call_chooses() {
    let source = "enum kind { A };\nstatic_assert(sizeof(kind) == 1 && __cplusplus / 100 == YEAR);";
    let (project, [_, tool, _]) = (Project::with(&[("a.cpp", source)]), Tool::all());
    let lists = "set(CMAKE_CXX_STANDARD 20)\nadd_compile_options(-fshort-enums)\n\
        offcc_add_library(hip SOURCES a.cpp MODEL hip ARCH gfx90a DEFINE YEAR=2020)\n\
        offcc_add_library(omp SOURCES a.cpp MODEL openmp ARCH host DEFINE YEAR=2017 STD c++17)";
    let offcc = add_module(project.write("CMakeLists.txt", format!("{START}\n{lists}\n")));
    tool.configure(&project, ".", &[&offcc]).ok();
    tool.build(&project);
    assert!(tool.path(&project, "libhip.a").exists() && tool.path(&project, "libomp.a").exists());
}

#[test]
fn a_module_that_was_committed_from_0_1_still_builds_and_can_be_upgraded() {
    let lists = "add_compile_definitions(N=3)\nadd_compile_options(-DMORE=4)\n\
        offcc_add_library(a SOURCES a.c)\noffcc_add_executable(b SOURCES b.c DEPS a)";
    let project = Project::with(&[
        ("cmake/Offcc.cmake", include_str!("Offcc-0.1.cmake")),
        ("CMakeLists.txt", &format!("{START}\n{lists}\n")),
        ("a.c", "#ifndef MORE\n#define MORE 0\n#endif\nint a(void) { return N + MORE; }"),
        ("b.c", "int a(void);\nint main(void) { return a(); }"),
    ]);
    let [_, tool, _] = Tool::all();
    tool.configure(&project, ".", &[&format!("-DOFFCC_EXECUTABLE={}", crate::support::OFFCC)]).ok();
    tool.build(&project);
    project.run(tool.path(&project, "b"), &[]).exits(3);
    add_module(&project);
    tool.build(&project);
    project.run(tool.path(&project, "b"), &[]).exits(7);
}

#[test]
fn the_default_of_enable_language_is_not_a_choice() {
    let (mut project, [_, tool, _]) = (Project::with(&[("a.cu", "")]), Tool::all());
    let calls = "enable_language(CUDA)\noffcc_add_library(a SOURCES a.cu)\n\
                 set(CMAKE_CUDA_ARCHITECTURES 75)\noffcc_add_library(b SOURCES a.cu)";
    let offcc = add_module(project.write("CMakeLists.txt", format!("{START}\n{calls}\n")));
    project
        .env("CUDACXX", cuda_tool("nvcc"))
        .env("CUDAFLAGS", format!("-L{}", text(cuda_root().join("lib"))));
    tool.configure(&project, ".", &[&offcc]).ok();
    assert_eq!(
        [setting(&project, &tool, "a", "arch"), setting(&project, &tool, "b", "arch")],
        ["", "75+ptx"]
    );
    tool.configure(&project, ".", &["-DCMAKE_CUDA_ARCHITECTURES=75"]).ok();
    assert_eq!(setting(&project, &tool, "a", "arch"), "75+ptx");
}

#[test]
fn an_error_of_offcc_points_at_the_call() {
    let (project, [_, tool, _]) = (Project::with(&[("a.c", ""), ("sub/a.cu", "")]), Tool::all());
    let top =
        "offcc_add_library(first SOURCES a.c)\nadd_subdirectory(sub)\noffcc_add_library(last SOURCES a.c)";
    let offcc = add_module(project.write("CMakeLists.txt", format!("{START}\n{top}\n")));
    for (lists, place) in [
        ("# offcc_add_library(q)\noffcc_add_library(q\n SOURCES a.cu ARCH sm_70)", ":2\n"),
        ("set(CMAKE_CUDA_ARCHITECTURES 70)\n\noffcc_add_library(q SOURCES a.cu)", ":3, from CMAKE_CUDA_ARCH"),
        ("set(name q)\noffcc_add_library(${name} SOURCES a.cu ARCH sm_70)", "\n"),
    ] {
        let run = tool.configure(project.write("sub/CMakeLists.txt", lists), ".", &[&offcc]).exits(1);
        let call = format!("offcc_add_library(q) at sub/CMakeLists.txt{place}");
        run.says(&["cannot build for sm_70", &call]).never_says("offcc.toml");
    }
}
