//! `offcc check`, the same checks before each link, and the settings that keep them quiet.

mod abi;
mod crt;
mod device;
mod files;
mod front_ends;
mod pic;
mod settings;
mod system;

use crate::support::{Project, Run};

/// Runs a shell's line, which must succeed.
#[track_caller]
fn sh(project: &Project, line: &str) {
    project.run("sh", &["-ec", line]).ok();
}

/// `offcc WORDS`, with the words parted by spaces.
#[track_caller]
fn offcc(project: &Project, words: &str) -> Run {
    project.offcc(&words.split(' ').collect::<Vec<_>>())
}

#[track_caller]
fn passes(project: &Project, words: &str) -> Run {
    offcc(project, words).ok().never_says("warning")
}

/// The real linker, through a compiler's driver, which must fail and say `complaint`.
#[track_caller]
fn linker_fails(project: &Project, line: &str, complaint: &str) {
    project.run("sh", &["-c", line]).exits(1).says(&[complaint]);
}

/// A build that the check stops before any linker runs.
#[track_caller]
fn is_stopped(project: &Project) -> Run {
    let run = project.offcc(&["build"]).exits(1);
    assert!(run.jobs().iter().all(|job| !job.starts_with("link ")), "{run}");
    run
}

/// `main.c` calls `text`, which is in `good.o` and, without -fPIC, in `bad.o`. `spare.o` is as bad, and unused.
fn with_bad_objects() -> Project {
    let project = Project::with(&[
        ("main.c", "const char *text(void);\nint main(void) { return *text() != 'x'; }"),
        ("text.c", "const char *text(void) { return \"x\"; }"),
        ("spare.c", "const char *spare(void) { return \"y\"; }"),
    ]);
    sh(&project, "gcc -g -fPIC -c main.c; gcc -g -fPIC -c text.c -o good.o; gcc -fno-pic -c spare.c");
    sh(
        &project,
        "gcc -fno-pic -c text.c -o bad.o; ar rcs libbad.a spare.o bad.o; ar rcs libmixed.a spare.o good.o",
    );
    project
}
