//! What offcc may write and remove.

use std::fs;

use super::hooked;
use crate::fixtures::{KERNEL, MAIN, ptx, snapshot};
use crate::support::{Project, text};

fn files(project: &Project, dir: &str) -> Vec<String> {
    let paths = snapshot(&project.path(dir)).into_iter().map(|(path, ..)| path).filter(|path| !path.is_dir());
    paths.map(|path| text(path.strip_prefix(project.root()).unwrap())).collect()
}

#[test]
fn clean_in_the_projects_own_directory_leaves_exactly_what_was_there() {
    let project = hooked(&["a"], "");
    project
        .write("temps/notes.txt", "mine")
        .write("temps/k/notes.txt", "mine")
        .write(".other.1.partial", "mine");
    let before = files(&project, "");
    project.build(&["--out-dir", ".", "--save-temps"]);
    // As a kill would leave it.
    project.write(".libk.a.123.partial", "half");
    project.offcc(&["clean", "--out-dir", "."]).ok();
    assert_eq!(files(&project, ""), before);
}

#[test]
fn clean_keeps_what_has_taken_the_place_of_an_output() {
    let project = hooked(&["a"], "");
    project.build(&[]);
    project.write("build/libk.a", "mine").offcc(&["clean"]).ok().says(&["kept", "libk.a"]);
    assert_eq!(files(&project, "build"), ["build/libk.a"]);
}

#[test]
fn nothing_is_written_or_removed_through_a_link_in_the_output_directory() {
    for link in ["build/temps", "build/temps/k", "build/.offcc", "build/.offcc/lock"] {
        let project = hooked(&["a"], "");
        project.build(&["--save-temps"]);
        fs::create_dir(project.path("elsewhere")).unwrap();
        fs::rename(project.path(link), project.path("elsewhere/it")).unwrap();
        project.symlink(link, project.path("elsewhere/it"));
        let before = snapshot(&project.path("elsewhere"));
        project.offcc(&["build", "--save-temps", "--define", "X"]).exits(2).says(&[link, "symbolic link"]);
        project.offcc(&["clean"]).exits(if link.contains(".offcc") { 2 } else { 0 });
        assert_eq!(snapshot(&project.path("elsewhere")), before, "{link}");
    }
}

#[test]
fn a_link_in_the_place_of_a_file_is_replaced_and_its_target_spared() {
    let project = hooked(&["a"], "");
    project.write("precious", "mine").build(&["--save-temps"]);
    for file in files(&project, "build").into_iter().filter(|file| !file.ends_with("lock")) {
        fs::remove_file(project.path(&file)).unwrap();
        project.symlink(file, project.path("precious"));
    }
    project.symlink("build/.offcc/sources", project.path("src")).build(&["--save-temps"]);
    project.offcc(&["clean"]).ok();
    assert_eq!((project.read("precious"), project.exists("src/a.c")), ("mine".into(), true));
}

#[test]
fn the_output_directory_itself_may_be_a_link() {
    let project = hooked(&["a"], "");
    project.write("scratch/mine", "").symlink("build", "scratch").build(&[]);
    assert!(project.exists("scratch/libk.a"));
    project.offcc(&["clean"]).ok();
    assert_eq!(files(&project, "build/"), ["build/mine"]);
}

#[test]
fn no_source_path_leads_a_job_out_of_the_output_directory() {
    let project = ptx("");
    let sources = [
        "../up.cu",
        "a/../../over.cu",
        "a/...cu",
        "b/..cu",
        "../.offcc/b.cu",
        &text(project.path("../absolute.cu")),
    ];
    for source in sources {
        project.write(source, KERNEL);
    }
    for table in ["device.k", "lib.k"] {
        project.manifest(format!("[{table}]\narch = 'sm_80'\nsources = {sources:?}"));
        for args in [&[][..], &["--save-temps"]] {
            for output in project.plan(args).jobs.iter().flat_map(|job| &job.outputs) {
                assert!(
                    output.starts_with("build/") && !output.split('/').any(|part| part == ".."),
                    "{output}"
                );
            }
        }
    }
}

#[test]
fn no_artifact_name_leads_out_or_replaces_a_source() {
    let project = Project::with(&[("main.c", MAIN)]);
    for name in ["..", "../x", "/x", "a/b", ".offcc", "a\\\\b", ""] {
        project
            .manifest(format!("[bin.\"{name}\"]\nsources = 'main.c'"))
            .offcc(&["build"])
            .exits(2)
            .says(&["cannot name"]);
    }
    for name in ["main.c", "offcc.toml"] {
        let before = project.manifest(format!("[bin.'{name}']\nsources = 'main.c'")).read(name);
        project.offcc(&["build", "--out-dir", "."]).exits(2).says(&["would replace", name]);
        assert_eq!(project.read(name), before);
    }
}
