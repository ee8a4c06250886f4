//! The launchers that the toolchain file sets, as they reach build.ninja.

use super::checks::lists;
use crate::support::{OFFCC, Project, text};

fn exported(languages: &str, sources: &str, flags: &[&str]) -> Project {
    let project = Project::new();
    for source in sources.split(' ') {
        project.write(source, "");
    }
    lists(&project, languages, &format!("add_library(a {sources})"));
    super::export(&project, flags).ok();
    project
}

fn configure(project: &Project, flags: &[&str]) {
    project.run("cmake", &[&["-GNinja", "-Bout", "--toolchain", "gpu.cmake"], flags].concat()).ok();
}

#[track_caller]
fn command(project: &Project, source: &str) -> String {
    project.run("ninja", &["-Cout", "-t", "commands", &format!("CMakeFiles/a.dir/{source}.o")]).ok().stdout
}

#[test]
#[ignore = "slow: scripts/test --matrix runs it"]
fn offcc_launches_every_language() {
    let sources = "a.c b.cpp c.cu d.hip";
    let project = exported("C CXX CUDA HIP", sources, &["--arch", "sm_80,gfx90a,host"]);
    configure(&project, &[]);
    for source in sources.split(' ') {
        assert!(command(&project, source).starts_with(&format!("{OFFCC} /")), "{source}");
    }
}

#[test]
fn the_users_launchers_stay() {
    let mut project = exported("C CXX", "a.c b.cpp", &["--model", "cuda"]);
    configure(project.env("CMAKE_C_COMPILER_LAUNCHER", "nice"), &[]);
    assert!(command(&project, "b.cpp").starts_with(&format!("{OFFCC} /")));
    configure(project.unset("CMAKE_C_COMPILER_LAUNCHER"), &["-DCMAKE_CXX_COMPILER_LAUNCHER="]);
    assert!(command(&project, "a.c").starts_with("nice /"));
    assert!(command(&project, "b.cpp").starts_with("/usr/bin/"));
}

#[test]
fn the_launcher_setting_reaches_offcc_and_a_tree_outlives_offcc() {
    let project = exported("C", "a.c", &["--model", "cuda"]);
    let (offcc, cache) = (text(project.path("my tools/offcc")), text(project.script("my tools/cache", "")));
    project.run("cp", &[OFFCC, &offcc]).ok();
    project
        .run(&offcc, &["export", "toolchain", "-o", "gpu.cmake", "--model", "cuda", "--launcher", &cache])
        .ok();
    project.script(&offcc, "echo \"behind: $OFFCC_LAUNCHER\"; exec \"$@\"");
    configure(&project, &[]);
    project.run("ninja", &["-Cout"]).ok().says(&[&format!("behind: '{cache}'")]);
    std::fs::remove_file(&offcc).unwrap();
    project.run("ninja", &["-Cout"]).ok().says(&["Building C object"]).never_says("behind:");
}
