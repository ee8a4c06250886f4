//! What pkg-config prints, and the `cc` crate's choice of a C++ library.

use crate::fixtures::{KERNEL, MAIN};
use crate::support::Project;

/// A project that finds the package `p`, of version 1.3, in a directory with an accent.
fn with_package(flags: &str) -> Project {
    let mut project = Project::new();
    project.write("é/p.pc", format!("Name: p\nDescription: p\nVersion: 1.3\n{flags}\n"));
    let dir = project.path("é");
    project.env("PKG_CONFIG_PATH", dir);
    project
}

#[test]
fn accents_and_flags_of_two_words_arrive() {
    let project =
        with_package("Cflags: -isystem ${pcfiledir}/inc -D M=2 -pthread\nLibs: -L ${pcfiledir} -l p");
    project.write("é/inc/p.h", "#define N 5\nint p(void);").write("p.c", "int p(void) { return 10; }");
    project.run("gcc", &["-shared", "p.c", "-o", "é/libp.so"]).ok();
    project.write("main.c", "#include <p.h>\nint main(void) { return N + M + p(); }");
    project.write("k.cu", format!("#include <p.h>\nstatic_assert(N + M == 7);\n{KERNEL}"));
    project.manifest(
        "[defaults]\npkg-config = 'p'\n[bin.x]\nsources = 'main.c'\n[device.k]\nsources = 'k.cu'\narch = 'sm_80'",
    );
    project.build(&[]);
    project.run("build/x", &[]).exits(17);
}

#[test]
fn a_least_version_is_checked() {
    let project = with_package("Cflags: -DFROM_P");
    project.write("main.c", MAIN).manifest("[bin.x]\nsources = 'main.c'");
    for request in ["p >= 1.2", "p>=1.3"] {
        assert!(project.plan(&["--pkg-config", request]).mentions("-DFROM_P"));
    }
    project
        .offcc(&["plan", "--pkg-config", "p >= 1.4"])
        .exits(2)
        .says(&["`p >= 1.4`", "could not be satisfied"]);
}

#[test]
fn the_cxx_library_follows_stdlib_and_the_targets_variable() {
    let mut project = Project::with(&[("a.cpp", "")]);
    project.manifest("[lib.a]\nsources = 'a.cpp'\nkind = 'Static'");
    assert!(project.plan(&[]).mentions(" -lstdc++"));
    assert!(project.plan(&["--host-flags=-stdlib=libc++"]).mentions(" -lc++"));
    assert!(project.env("HOST_CXXSTDLIB", "own").plan(&[]).mentions(" -lown"));
}
