//! libstdc++'s two ABIs.

use super::{is_stopped, linker_fails, offcc, passes, sh};
use crate::support::Project;

/// `new.o` calls what `old.o` defines. `other.o` has the old ABI too, and keeps it to itself.
fn project() -> Project {
    let project = Project::with(&[
        ("main.cpp", "#include <iosfwd>\nint greet(const std::string *);\nint main() { return greet(0); }"),
        ("greet.cpp", "#include <iosfwd>\nint greet(const std::string *) { return 0; }"),
        ("other.cpp", "#include <iosfwd>\nint other(const std::string *) { return 0; }"),
    ]);
    sh(&project, "g++ -c main.cpp -o new.o; g++ -fPIC -D_GLIBCXX_USE_CXX11_ABI=0 -c greet.cpp other.cpp");
    sh(&project, "mv greet.o old.o; ar rcs libold.a other.o old.o");
    project
}

#[test]
fn the_symbol_and_both_objects_are_named_where_the_linker_fails() {
    let project = project();
    sh(&project, "g++ -shared -s old.o -o libold.so");
    for (file, definer) in [("old.o", "old.o"), ("libold.a", "libold.a(old.o)"), ("libold.so", "libold.so")] {
        linker_fails(&project, &format!("g++ new.o {file}"), "undefined reference to `greet(std::__cxx11");
        offcc(&project, &format!("check new.o {file}")).exits(1).says(&[
            "new.o needs `greet(std::string const*)` for libstdc++'s C++11 ABI",
            &format!("but {definer} defines it for libstdc++'s old ABI"),
            &format!("rebuild {file} with -D_GLIBCXX_USE_CXX11_ABI=1"),
        ]);
    }
}

#[test]
fn the_abis_may_share_a_link_while_nothing_passes_between_them() {
    let project = project();
    sh(&project, "g++ -c greet.cpp; g++ new.o greet.o other.o old.o");
    passes(&project, "check new.o greet.o other.o old.o");
    passes(&project, "check new.o other.o");
}

#[test]
fn a_build_names_the_setting_that_fixes_it() {
    let project = project();
    project.manifest("[bin.app]\nsources = ['main.cpp', 'libold.a']");
    is_stopped(&project).says(&["main.cpp needs `greet(", "libold.a(old.o)", "set cxx11-abi = false"]);
    passes(&project, "run --cxx11-abi=false");
}

#[test]
fn a_shared_library_that_would_link_and_then_fail_to_load_is_stopped() {
    let project = project();
    project.manifest("[lib.app]\nkind = 'shared'\nsources = ['main.cpp', 'libold.a']");
    is_stopped(&project).says(&["main.cpp needs `greet("]);
    project.build(&["--check=false"]);
    project.run("ldd", &["-r", "build/libapp.so"]).says(&["undefined symbol: _Z5greet"]);
}
