//! Kills, shortages, links and limits. The real gcc compiles behind a script that injects each fault.

mod budget;
mod dirs;
mod limits;
mod order;
mod shortages;
mod signals;
mod stress;

use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use crate::support::{OFFCC, Project, text, tool};

/// The library `k` of `NAME.c` for each of `names`. Before gcc compiles one, the shell runs the project's file
/// `hook` in the project's directory, with `$name`, `$out` and `$real`.
fn hooked(names: &[&str], hook: &str) -> Project {
    let mut project = Project::with(&[("hook", hook)]);
    for name in names {
        project.write(format!("src/{name}.c"), format!("int {name} = 1;\n"));
    }
    let body = format!(
        "real='{}'\nfor word; do\n  case $word in src/*.c) name=$(basename $word .c);; -c) compiles=yes;; esac\n  \
         [ \"$before\" = -o ] && out=$word\n  before=$word\ndone\n[ -z \"$name\" ] || [ -z \"$compiles\" ] || . ./hook\nexec $real \"$@\"",
        text(tool("gcc"))
    );
    let compiler = project.script("own/gcc", &body);
    project.env("CC", compiler).env("OFFCC_CACHE", "off").manifest("[lib.k]\nsources = 'src'");
    project
}

/// The same, built once with other flags. Its peaks of memory are known, so compiles may run side by side
/// on a machine with less than the first guess for each.
fn measured(names: &[&str], hook: &str) -> Project {
    let project = hooked(names, "");
    project.build(&["--define", "FIRST"]);
    project.write("hook", hook);
    project
}

/// With no hook, the next build gives the bytes of a clean one.
#[track_caller]
fn assert_recovers(project: &Project) {
    project.write("hook", "").build(&[]);
    project.build(&["--out-dir", "clean"]);
    assert!(project.bytes("build/libk.a") == project.bytes("clean/libk.a"));
}

/// Starts a command as a terminal would, in a group of its own. Its messages go to the file `log`.
fn start(project: &Project, program: &str, args: &[&str], log: &str) -> Child {
    let log = std::fs::File::create(project.path(log)).unwrap();
    let mut command = project.command("env");
    command.args(["--default-signal", program]).args(args).process_group(0);
    command.stdout(Stdio::null()).stderr(log).spawn().unwrap()
}

fn start_build(project: &Project, args: &[&str]) -> Child {
    start(project, OFFCC, &[&["build"], args].concat(), "log")
}

/// To a child of the test, or with `-` before its id to its group.
fn send(signal: &str, to: impl ToString) {
    assert!(
        Command::new("sh")
            .args(["-c", "kill -s $0 -- $1", signal, &to.to_string()])
            .status()
            .unwrap()
            .success()
    );
}

/// The limit only ends a test that would hang.
#[track_caller]
fn wait_until(what: &str, is_so: impl Fn() -> bool) {
    let began = Instant::now();
    while !is_so() {
        assert!(began.elapsed() < Duration::from_secs(300), "gave up waiting until {what}");
        std::thread::sleep(Duration::from_millis(5));
    }
}
