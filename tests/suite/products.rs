//! The output directory equals a clean build's, and nothing in it is lost that offcc did not write.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use crate::fixtures::{MAIN, assert_idle, holds, snapshot};
use crate::support::{Project, text};

fn two_artifacts() -> Project {
    let project = Project::with(&[("main.c", MAIN), ("v.c", "int v;")]);
    project.manifest("[bin.app]\nsources = 'main.c'\n[lib.v]\nsources = 'v.c'");
    project
}

fn shown(project: &Project, directory: &str) -> String {
    let top = project.path(directory);
    let names = snapshot(&top).into_iter().map(|(path, ..)| text(path.strip_prefix(&top).unwrap()));
    names.filter(|name| !name.is_empty() && !name.starts_with('.')).collect::<Vec<_>>().join(" ")
}

#[test]
fn what_the_plan_no_longer_has_is_removed() {
    let project = two_artifacts();
    project.build(&["--save-temps"]);
    project.write("build/notes.txt", "mine").build(&["v"]);
    assert!(
        project.exists("build/app") && project.exists("build/temps/app") && !project.exists("build/temps/v")
    );
    project.manifest("[lib.v]\nsources = 'v.c'\nkind = 'shared'").build(&[]);
    assert_eq!(shown(&project, "build"), "libv.so notes.txt v.pc");

    project
        .write("build/v.pc", "mine")
        .manifest("[lib.w]\nsources = 'v.c'")
        .build(&[])
        .says(&["kept", "v.pc"]);
    assert_eq!(shown(&project, "build"), "libw.a notes.txt v.pc w.pc");
}

#[test]
fn two_projects_can_share_an_output_directory() {
    let (first, second) = (two_artifacts(), Project::with(&[("w.c", "int w;")]));
    first.build(&[]);
    second.manifest("[lib.w]\nsources = 'w.c'").build(&["--out-dir", &text(first.path("build"))]);
    assert_eq!(shown(&first, "build"), "app libv.a libw.a v.pc w.pc");
}

#[test]
fn a_changed_mode_is_repaired() {
    let project = two_artifacts();
    project.build(&[]);
    for name in ["build/app", "build/libv.a", "build/v.pc"] {
        let mode = || project.path(name).metadata().unwrap().permissions().mode();
        let before = mode();
        fs::set_permissions(project.path(name), fs::Permissions::from_mode(0o600)).unwrap();
        project.build(&["--explain"]).says(&[&format!("the output {name} was changed")]);
        assert_eq!(mode(), before);
    }
    assert_idle(project.build(&[]));
}

#[test]
fn a_file_of_the_users_is_never_replaced() {
    for (name, flags) in [("app", &[][..]), ("v.pc", &[]), ("temps/v/v.c/v.s", &["--save-temps"])] {
        let project = two_artifacts();
        let path = format!("build/{name}");
        project.write(&path, "mine");
        for _ in 0..2 {
            project.offcc(&[&["build"], flags].concat()).exits(2).says(&[&path, "did not write"]);
            project.offcc(&["clean"]).ok();
        }
        project.offcc(&[&["export", "ninja"], flags].concat()).ok();
        project.run("ninja", &["-C", "build"]).exits(1).says(&[&path, "did not write"]);
        assert_eq!(project.read(&path), "mine");
    }
    // The directory is offcc's, but the artifact is new.
    let project = two_artifacts();
    project.build(&["v"]);
    project.write("build/app", "mine").offcc(&["build"]).exits(2).says(&["build/app"]);
}

#[test]
fn an_edited_temporary_outlives_every_build_and_clean() {
    let (project, path) = (two_artifacts(), "build/temps/v/v.c/v.s");
    project.build(&["--save-temps"]);
    project.write(path, "tuned").offcc(&["build", "--save-temps"]).exits(2).says(&[path, "has been edited"]);
    project.build(&[]).says(&["kept", path]);
    project.offcc(&["clean"]).ok();
    assert_eq!(project.read(path), "tuned");

    let (call, path) = (["--offload-arch=gfx90a", "-nogpuinc", "-c", "k.hip"], "k.o.temps/k.hip/k.gfx90a.s");
    let mut project = project;
    project.env("OFFCC_SAVE_TEMPS", "1").write("k.hip", "int k;").offcc(&call).ok();
    project.unset("OFFCC_SAVE_TEMPS").write(path, "tuned").offcc(&call).ok();
    project.env("OFFCC_SAVE_TEMPS", "1").offcc(&call).exits(2).says(&[path]);
    assert_eq!(project.read(path), "tuned");
}

/// As after an upgrade from a version that kept no such list.
#[test]
fn products_are_known_again_when_the_list_of_them_is_lost() {
    for cleans in [false, true] {
        let project = two_artifacts();
        project.build(&[]);
        fs::remove_file(project.path("build/.offcc/owned")).unwrap();
        if cleans {
            project.offcc(&["clean"]).ok().says(&["build, then clean again"]);
        }
        project.write("v.c", "int other_symbol;").build(&["v"]);
        assert!(holds(&project.bytes("build/libv.a"), "other_symbol"));
        project.build(&[]);
        project.offcc(&["clean"]).ok();
        assert!(!project.exists("build"));
    }
}

#[test]
fn a_directory_that_takes_the_outputs_still_gives_its_sources_and_no_outputs() {
    let project = Project::with(&[("src/a.c", "int a;"), ("src/solver/b.c", "int b_symbol;")]);
    project.manifest("[lib.l]\nsources = 'src/**/*'");
    for out in ["src/solver", "src/solver", "build"] {
        project.build(&["--out-dir", out, "--save-temps"]);
        assert!(holds(&project.bytes(format!("{out}/libl.a")), "b_symbol"));
        assert_eq!(project.run("ar", &["t", &format!("{out}/libl.a")]).ok().stdout.lines().count(), 2);
    }
}
