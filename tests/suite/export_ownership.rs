//! Exports replace only what offcc wrote and nobody has changed.

use crate::fixtures::{MAIN, hide_gpus};
use crate::support::{Project, Run};

const TOOLCHAIN: &str = "toolchain --model cuda --arch sm_80 --define=A=\"b\" -o t.cmake";
const EXPORTS: &[(&str, &str)] = &[
    ("ninja", "build/build.ninja"),
    ("cmake", "build/CMakeLists.txt"),
    ("compile-commands", "build/compile_commands.json"),
    ("cmake-module -o Offcc.cmake", "Offcc.cmake"),
    ("schema -o schema.json", "schema.json"),
    ("man -o offcc.1", "offcc.1"),
    (TOOLCHAIN, "t.cmake"),
];

fn project() -> Project {
    let mut project = Project::with(&[("main.c", MAIN), ("offcc.toml", "[bin.app]\nsources = 'main.c'\n")]);
    hide_gpus(&mut project);
    project
}

fn export(project: &Project, line: &str) -> Run {
    project.offcc(&Vec::from_iter(std::iter::once("export").chain(line.split(' '))))
}

fn without_checksum(text: &str) -> String {
    text.split_inclusive('\n').filter(|line| !line.contains("offcc checksum")).collect()
}

#[test]
fn foreign_and_edited_files_stay_unless_forced() {
    for (line, file) in EXPORTS {
        let project = project();
        project.write(file, b"mine \xff\n");
        export(&project, line).exits(2).says(&[file, "was not written by offcc", "--force"]);
        assert_eq!(project.bytes(file), b"mine \xff\n");
        export(&project, &format!("{line} --force")).ok();
        let own = project.read(file);
        for edited in [format!("{own}# mine\n"), format!("# mine\n{own}"), own.replacen('\n', " \n", 1)] {
            project.write(file, &edited);
            export(&project, line).exits(2).says(&[file, "was changed after offcc wrote it"]);
            assert_eq!(project.read(file), edited);
        }
        // As Git checks it out on Windows.
        project.write(file, own.replace('\n', "\r\n"));
        export(&project, line).ok();
        assert_eq!(project.read(file), own);
    }
}

#[test]
fn exports_without_a_checksum_are_recognised() {
    for (line, file) in EXPORTS {
        let project = project();
        export(&project, line).ok();
        project.write(file, without_checksum(&project.read(file)));
        project.run("rm", &["-f", "build/.offcc-compile-commands"]).ok();
        if *line == TOOLCHAIN {
            let list = project.read("t.cmake.d/contents.txt");
            let names = list.lines().filter_map(|line| Some(format!("{}\n", line.split_once('\t')?.0)));
            project.write("t.cmake.d/contents.txt", names.collect::<String>());
        }
        project.manifest("[bin.app]\nsources = 'main.c'\ndefine = 'NEW'\n");
        export(&project, line).ok();
    }
}

#[test]
fn links_and_devices_are_not_replaced() {
    let project = project();
    project.symlink("dangling", "absent").symlink("manifest", "offcc.toml").write("empty", "");
    for file in ["dangling", "manifest"] {
        export(&project, &format!("man -o {file}")).exits(2).says(&["was not written by offcc"]);
    }
    project.run("mkfifo", &["pipe"]).ok();
    export(&project, "--force man -o pipe").exits(2).says(&["not a regular file"]);
    export(&project, "man -o empty").ok();
}

#[test]
fn the_toolchain_directory_keeps_the_users_files() {
    let project = project();
    project.write("t.cmake.d/contents.txt", "notes\n").write("t.cmake.d/notes", "mine");
    export(&project, TOOLCHAIN).exits(2).says(&["contents.txt was not written by offcc"]);
    assert!(!project.exists("t.cmake"));
    export(&project, &format!("{TOOLCHAIN} --force")).ok();
    let list = project.read("t.cmake.d/contents.txt");
    let flags = list.lines().find(|line| line.starts_with("flags-")).unwrap().split('\t').next().unwrap();
    let path = format!("t.cmake.d/{flags}");
    project.write(&path, "mine");
    export(&project, TOOLCHAIN).exits(2).says(&[flags, "was changed after"]);
    // An export that has no use for the edited file leaves it there.
    export(&project, "toolchain --model hip --arch gfx90a -o t.cmake").ok();
    export(&project, TOOLCHAIN).exits(2).says(&[flags, "was not written by offcc"]);
    assert_eq!([project.read(&path), project.read("t.cmake.d/notes")], ["mine", "mine"]);
}

#[test]
fn regeneration_works_and_does_not_repeat_force() {
    let project = project();
    project.write("build/build.ninja", "# mine\n");
    export(&project, "ninja --force").ok();
    project.manifest("[bin.renamed]\nsources = 'main.c'\n").run("ninja", &["-C", "build"]).ok();
    assert!(project.exists("build/renamed"));
    let edited = project.read("build/build.ninja") + "# mine\n";
    project.write("build/build.ninja", &edited).run("true", &[]).ok();
    project.manifest("[bin.third]\nsources = 'main.c'\n");
    project.run("ninja", &["-C", "build"]).exits(1).says(&["build.ninja was changed", "--force"]);
    assert_eq!(project.read("build/build.ninja"), edited);
}
