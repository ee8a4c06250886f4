//! make and CMake, with offcc as their compiler.

use super::{call, sources};
use crate::support::example;
use crate::support::{OFFCC, Project, machine_code};

#[test]
fn make_with_cxx_builds_a_program_that_runs_and_follows_a_header() {
    let project = example("makefile");
    // make exports both of these to offcc, which must not read them again.
    let args = [&format!("CXX={OFFCC}"), "CXXFLAGS=-O1 -Wshadow-all", "openmp"];
    assert_eq!(project.run("make", &[&args[..], &["-j2"]].concat()).ok().stderr, "");
    project.run("build/openmp/series", &[]).ok().says(&["series: ok, 999 terms"]);
    project.run("make", &args).ok().never_says(OFFCC);
    let after_edit = project.run("make", &[&args[..], &["-n", "-W", "term.h"]].concat()).ok();
    after_edit.says(&["-c sum.cpp", "-c term.cpp"]).never_says("-c main.cpp");
}

#[test]
fn make_with_nvcc_builds_the_example() {
    let mut project = example("makefile");
    assert_eq!(project.run("make", &[&format!("NVCC={OFFCC}"), "cuda"]).ok().stderr, "");
    assert_eq!(machine_code::archs(project.path("build/cuda/series")), ["sm_80"]);
    project.env("CUDA_VISIBLE_DEVICES", "-1").run("build/cuda/series", &[]).exits(77);
}

#[test]
#[ignore = "slow: scripts/test --matrix runs it"]
fn make_with_hipcc_builds_the_example() {
    let mut project = example("makefile");
    let run = project.env("OFFCC_MODEL", "hip").run("make", &[&format!("HIPCC={OFFCC}"), "hip"]).ok();
    assert_eq!(run.stderr, "");
    assert_eq!(machine_code::archs(project.path("build/hip/series")), ["gfx90a"]);
    project.env("HIP_VISIBLE_DEVICES", "-1").run("build/hip/series", &[]).exits(77);
}

#[test]
#[ignore = "slow: scripts/test --matrix runs it"]
fn cmake_identifies_it_and_builds_hip_with_it() {
    let mut project = sources("cpp");
    project.write("main.cpp", "extern \"C\" int first(int);\nint main() { return first(2); }\n").write(
        "CMakeLists.txt",
        "cmake_minimum_required(VERSION 3.25)\nproject(p C CXX)\nfind_library(MATH m REQUIRED)\n\
         add_executable(app main.cpp alone.cpp)\n",
    );
    project.env("OFFCC_MODEL", "hip").env("OFFCC_ARCH", "gfx90a").env("CC", OFFCC).env("CXX", OFFCC);
    project.run("cmake", &["-Bout", "-GNinja"]).ok().says(&[
        "The C compiler identification is Clang",
        "The CXX compiler identification is Clang",
        "Detecting C compiler ABI info - done",
        "Detecting CXX compiler ABI info - done",
    ]);
    project.unset("OFFCC_MODEL").unset("OFFCC_ARCH").run("ninja", &["-Cout"]).ok();
    assert_eq!(machine_code::archs(project.path("out/app")), ["gfx90a"]);
    crate::support::recorder::run(&project, "out/app").ran(&["first_kernel"]);
    project.run("ninja", &["-Cout"]).ok().says(&["no work to do"]);
    project.run("ninja", &["-Cout", "-t", "deps"]).ok().says(&["gpu.h"]);
}

#[test]
fn a_cmake_tree_keeps_the_variables_that_it_was_configured_under() {
    let mut project = Project::with(&[
        ("CMakeLists.txt", "cmake_minimum_required(VERSION 3.25)\nproject(p C)\nadd_subdirectory(sub)"),
        ("sub/CMakeLists.txt", "add_executable(app main.c)"),
        ("sub/main.c", "#ifndef TEXT\n#define TEXT \"\"\n#endif\nint main(void) { return sizeof TEXT; }"),
    ]);
    let built = |project: &Project| {
        project.run("make", &["-Cout", "clean", "all"]).ok();
        project.run("out/sub/app", &[])
    };
    project.env("CC", OFFCC).env("OFFCC_DEFINE", r#"'TEXT="$a #b"'"#).run("cmake", &["-Bout"]).ok();
    built(project.unset("OFFCC_DEFINE")).exits(6);
    // The user's own call in that directory is not the tree's.
    project.run("sh", &["-c", "cd out && \"$CC\" ../sub/main.c && ./a.out"]).exits(1);
    built(project.env("OFFCC_DEFINE", r#"'TEXT="a"'"#)).exits(2);
    std::fs::remove_file(project.path("out/CMakeCache.txt")).unwrap();
    project.unset("OFFCC_DEFINE").run("cmake", &["-Bout"]).ok();
    built(&project).exits(1);
}

#[test]
fn with_no_offload_code_it_is_the_host_compiler() {
    let project = Project::with(&[
        ("main.c", "#include <cuda_runtime_api.h>\nint class(void);\nint main(void) { return class(); }\n"),
        (
            "lib.cpp",
            "#include <string>\nextern \"C\" int f() asm(\"class\");\nint f() { return std::to_string(100).size(); }\n",
        ),
        ("bad.c", "oops\n"),
    ]);
    call(&project, "-c main.c lib.cpp").ok();
    call(&project, "main.o lib.o").ok();
    project.run("./a.out", &[]).exits(3);
    project.write("first.c", "int first;");
    for files in ["first.c main.c lib.o", "main.c lib.cpp", "lib.cpp main.c", "lib.o first.c main.c"] {
        call(&project, files).ok();
    }
    call(&project, "-c bad.c").exits(1).says(&["bad.c:1"]);
    call(&project, "-dumpmachine").ok().says(&["-linux-gnu"]);
    let version = call(&project, "--version").ok().says(&["Free Software Foundation"]);
    assert!(version.stdout.starts_with("offcc "), "{version}");
    version.says(&["release 13.0, V13.0."]);
    call(&project, "--version main.c").ok().never_says("release 13.");
    call(&project, "--version --offload-arch=gfx90a").ok().says(&["offcc "]).never_says("release 13.");
    call(&project, "-V").ok().says(&["release 13."]);
}

#[test]
fn a_compiler_that_leads_back_to_offcc_does_not_loop() {
    let mut project = sources("cu");
    project.offcc(&["-c", "main.c", "-ccbin", OFFCC]).ok();
    let wrapper = project.script("wrapper", &format!("exec '{OFFCC}' \"$@\""));
    call(project.env("OFFCC_HOST_COMPILER", wrapper), "-c main.c").exits(1).says(&["leads back to offcc"]);
}
