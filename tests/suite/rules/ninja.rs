//! The targets, pool and long commands of `build.ninja`.

use crate::fixtures::{KERNEL, MAIN, library};
use crate::support::Project;

#[test]
fn an_artifacts_name_builds_all_of_it_and_no_other() {
    let project = Project::with(&[("a.c", "int a;"), ("main.c", MAIN), ("k.cu", KERNEL)]);
    project.manifest(
        "[lib.low]\nsources = 'a.c'\n[lib.so]\nsources = 'a.c'\nkind = 'shared'\n\
         [lib.top]\nsources = 'a.c'\ndeps = ['low']\n[bin.x]\nsources = 'main.c'\nsave-temps = true\n\
         [device.k]\nsources = 'k.cu'\narch = 'sm_80'",
    );
    project.offcc(&["export", "ninja"]).ok();
    for (name, files) in [
        ("top", &["libtop.a", "top.pc", "liblow.a"][..]),
        ("so", &["libso.so", "so.pc"]),
        ("x", &["x", "temps/x/main.c/main.s"]),
        ("k", &["k/k.sm_80.ptx"]),
    ] {
        let built = || files.iter().filter(|file| project.exists(format!("build/{file}"))).count();
        assert_eq!(built(), 0, "{name}");
        project.run("ninja", &["-C", "build", name]).ok();
        assert_eq!(built(), files.len(), "{name}");
        project.run("ninja", &["-C", "build", name]).ok().says(&["no work to do"]);
    }
}

#[test]
fn only_jobs_over_a_whole_artifact_wait_in_the_pool() {
    let project = library("arch = 'sm_80'\nlto = true");
    project.offcc(&["export", "ninja"]).ok();
    let rules = project.read("build/build.ninja");
    let pooled: Vec<&str> = rules.split("\n\n").filter(|rule| rule.contains("pool = heavy")).collect();
    assert!(pooled.iter().any(|rule| rule.contains("nvlink")), "{rules}");
    assert!(pooled.iter().all(|rule| !rule.contains("what = front-end")), "{rules}");
    project.run("ninja", &["-C", "build", "-n"]).ok();
}

#[test]
fn long_commands_go_through_files_that_outlive_a_clean() {
    let project = Project::with(&[("main.c", "int main(void) { return D399; }")]);
    let manifest = |value: u32| {
        let defines: Vec<String> = (0..400).map(|n| format!("D{n}={value}{}", "+0".repeat(40))).collect();
        format!("[bin.x]\nsources = 'main.c'\ndefine = {defines:?}")
    };
    project.manifest(manifest(0)).offcc(&["export", "ninja"]).ok();
    for value in [7, 8] {
        project.manifest(manifest(value)).run("ninja", &["-C", "build"]).ok();
        project.run("build/x", &[]).exits(value as i32);
        project.offcc(&["clean"]).ok();
    }
    // The preprocessor's command, the compiler's, and the call that exports again.
    assert_eq!(project.path("build/.offcc-ninja").read_dir().unwrap().count(), 3);
}

#[test]
fn a_folder_that_is_named_in_two_ways_has_one_rule() {
    let project = Project::with(&[("../shared/a.c", "int a;")]);
    let full = project.root().with_file_name("shared");
    project.manifest(format!("[lib.a]\nsources = '../shared'\n[lib.b]\nsources = {full:?}"));
    project.offcc(&["export", "ninja"]).ok();
    project.run("ninja", &["-C", "build", "-n"]).ok();
}

#[test]
fn offccs_own_build_in_the_same_folder_leaves_nothing_stale() {
    let project =
        Project::with(&[("main.c", "int n; int main(void) { return n + 1; }"), ("n.c", "int n = 1;")]);
    project.manifest("[bin.x]\nsources = 'main.c'\nhost-flags = ['-fcommon']").build(&[]);
    project.offcc(&["export", "ninja"]).ok();
    project.run("ninja", &["-C", "build"]).ok();
    project.offcc(&["run", "--sources=n.c"]).exits(2);
    project.run("ninja", &["-C", "build"]).ok();
    project.run("build/x", &[]).exits(1);

    project.offcc(&["export", "cmake", "--out-dir=rules"]).ok();
    project.run("cmake", &["-S", "rules", "-B", "out"]).ok();
    project.offcc(&["build", "--out-dir=out"]).exits(2).says(&["CMake builds offcc's rules in"]);
}
