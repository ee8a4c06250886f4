//! MSVC's C runtimes, in COFF objects from clang-cl.

use super::{is_stopped, linker_fails, offcc, passes, sh};
use crate::support::Project;

const CL: &str = "clang-19 --driver-mode=cl /c";

/// `MT.obj` calls `f`, and `MD.obj`, `MTd.obj` and `MDd.obj` each define it.
fn project(header: impl Fn(&str) -> String) -> Project {
    let project = Project::new();
    for mode in ["MT", "MD", "MTd", "MDd"] {
        let code =
            if mode == "MT" { "int f(); int start() { return f(); }" } else { "int f() { return 1; }" };
        project.write(format!("{mode}.cpp"), header(mode) + code);
        sh(&project, &format!("{CL} /{mode} {mode}.cpp"));
    }
    project
}

#[test]
fn each_object_is_named_with_its_mode_and_the_fix() {
    let mut project = project(|_| String::new());
    offcc(&project, "check MT.obj MD.obj MTd.obj").exits(1).says(&[
        "MD.obj uses the dynamic C runtime (/MD), but MT.obj uses the static one (/MT)",
        "MTd.obj uses the static debug C runtime (/MTd), but MT.obj",
        "help: rebuild MD.obj with /MT",
    ]);
    offcc(&project, "check MD.obj MDd.obj")
        .exits(1)
        .says(&["MDd.obj uses the dynamic debug C runtime (/MDd)"]);
    for (file, crt) in
        [("MT", "static"), ("MD", "dynamic"), ("MTd", "static-debug"), ("MDd", "dynamic-debug")]
    {
        passes(&project, &format!("check {file}.obj --crt {crt} --target x86_64-pc-windows-msvc --shared"));
    }
    sh(&project, "llvm-lib-19 /out:profile.lib MD.obj");
    offcc(project.env("OFFCC_CRT", "static"), "check MT.obj profile.lib").exits(1).says(&[
        "profile.lib(MD.obj) uses the dynamic C runtime (/MD), but this target uses the static one (/MT)",
        "help: rebuild profile.lib with /MT, or set `crt` to dynamic",
    ]);
}

#[test]
fn what_msvcs_headers_declare_is_held_as_the_linker_holds_it() {
    let project = project(|mode| {
        let value = if mode == "MD" { "MD_DynamicRelease" } else { "MT_StaticRelease" };
        let level = u8::from(mode == "MTd");
        format!(
            "#pragma detect_mismatch(\"RuntimeLibrary\", \"{value}\")\n\
             #pragma detect_mismatch(\"_ITERATOR_DEBUG_LEVEL\", \"{level}\")\n"
        )
    });
    let link = "lld-link-19 /dll /noentry /nodefaultlib MT.obj";
    linker_fails(&project, &format!("{link} MD.obj"), "mismatch detected for 'RuntimeLibrary'");
    offcc(&project, "check MT.obj MD.obj").exits(1).says(&["MD.obj uses the dynamic C runtime (/MD)"]);
    linker_fails(&project, &format!("{link} MTd.obj"), "mismatch detected for '_ITERATOR_DEBUG_LEVEL'");
    offcc(&project, "check MT.obj MTd.obj")
        .exits(1)
        .says(&["MTd.obj has _ITERATOR_DEBUG_LEVEL=1, but MT.obj has"]);
    sh(&project, &format!("{link} MDd.obj"));
    passes(&project, "check MT.obj MDd.obj");
}

#[test]
fn neutral_objects_import_libraries_and_unused_members_pass() {
    let project = project(|_| String::new());
    project.write("spare.c", "int spare(void) { return 0; }").write("d.def", "LIBRARY d.dll\nEXPORTS\ng\n");
    sh(
        &project,
        &format!("{CL} /MD spare.c; {CL} /MD /Zl MD.cpp; llvm-lib-19 /out:both.lib spare.obj MD.obj"),
    );
    sh(
        &project,
        "llvm-lib-19 /def:d.def /machine:x64 /out:d.lib; llvm-lib-19 /def:d.def /machine:arm64 /out:arm.lib",
    );
    passes(&project, "check MT.obj both.lib d.lib --crt static --target x86_64-pc-windows-msvc");
    offcc(&project, "check MT.obj arm.lib").exits(1).says(&["arm.lib(d.dll) is for aarch64 Windows"]);
}

#[test]
fn a_build_for_msvc_holds_its_inputs_to_its_own_mode() {
    let project = project(|_| String::new());
    sh(&project, "llvm-lib-19 /out:profile.lib MD.obj");
    let defaults = "[defaults]\ntarget = 'x86_64-pc-windows-msvc'\ncrt = 'static'";
    let library = format!("{defaults}\n[lib.x]\nkind = 'shared'\nsources = ['MT.cpp', 'profile.lib']");
    project.write("MT.cpp", "int f(); __declspec(dllexport) int start() { return f(); }");
    is_stopped(project.manifest(&library)).says(&["profile.lib(MD.obj) uses the dynamic C runtime (/MD)"]);
    let run = project.manifest(library + "\nlink-flags = ['-noentry', '-nodefaultlib']").build(&[]);
    assert!(run.jobs().iter().any(|job| job.starts_with("check ")), "{run}");
}
