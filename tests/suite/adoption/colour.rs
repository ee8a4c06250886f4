//! Colour on a terminal, which `script` provides.

use super::WARNS;
use crate::support::{OFFCC, Project, Run};

const RED_ERROR: &str = "\x1b[1m\x1b[31merror:\x1b[0m";
const YELLOW_WARNING: &str = "\x1b[1m\x1b[33mwarning:\x1b[0m";

fn project() -> Project {
    let mut project = Project::with(&WARNS);
    project.env("OFFCC", OFFCC).env("TERM", "xterm").env("SHELL", "/bin/sh");
    project.env("NO_COLOR", "").env("CLICOLOR", "1").env("CLICOLOR_FORCE", "");
    project
}

fn on_terminal(project: &Project, args: &str) -> Run {
    project.run("script", &["-qec", &format!("\"$OFFCC\" {args}"), "/dev/null"])
}

/// The progress bar moves the cursor, which is no colour.
fn has_colour(run: &Run) -> bool {
    let mut sequences = run.stdout.split("\x1b[").skip(1);
    sequences.any(|rest| rest.trim_start_matches(|c: char| c.is_ascii_digit() || c == ';').starts_with('m'))
}

#[test]
fn a_terminal_gets_colour_from_the_same_jobs_as_a_pipe() {
    let mut project = project();
    on_terminal(&project, "build").ok().says(&[YELLOW_WARNING]);
    project.build(&[]).says(&["up to date"]);
    on_terminal(&project, "build ap").exits(2).says(&[RED_ERROR, "\x1b[32m  help:\x1b[0m"]);
    project.offcc(&["build", "ap"]).exits(2).never_says("\x1b");
    project.env("CLICOLOR_FORCE", "1").offcc(&["build", "ap"]).exits(2).says(&[RED_ERROR]);
}

#[test]
fn no_color_turns_all_of_it_off() {
    let mut project = project();
    // The process id makes each build compile again.
    let calls = [
        "--help",
        "build --wrong",
        "build ap",
        "build --define=N$$",
        "-c -Wall main.c",
        "-c -Wall main.c -ccbin clang++-19",
    ];
    for no_color in ["", "0"] {
        project.env("NO_COLOR", no_color);
        for call in calls {
            let run = on_terminal(&project, call);
            assert_eq!(has_colour(&run), no_color.is_empty(), "{run}");
        }
    }
}
