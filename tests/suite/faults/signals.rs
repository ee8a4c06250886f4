//! A build that is interrupted, suspended or killed, and a second one that meets it.

use std::os::unix::process::ExitStatusExt;

use super::{assert_recovers, hooked, send, start, start_build, wait_until};
use crate::support::{OFFCC, Project, repository};

/// `b` hangs, with a child and a grandchild that ignore every signal that they can.
const HANGING: &str = "if [ $name = b ]; then\n  trap '' INT TERM HUP\n  \
    sh -c 'sleep 600 & echo $0 $$ $! >pids.new; mv pids.new pids; wait' $$\nfi";

fn states(project: &Project) -> Vec<char> {
    let state = |pid: &str| {
        let stat = std::fs::read_to_string(format!("/proc/{pid}/stat")).ok()?;
        stat.rsplit_once(") ")?.1.chars().next().filter(|state| !"ZX".contains(*state))
    };
    project.read("pids").split_whitespace().filter_map(state).collect()
}

fn wait_for_the_hang(project: &Project) {
    wait_until("the compiler hangs", || project.exists("pids"));
    assert_eq!(states(project).len(), 3);
}

#[test]
fn a_signal_ends_every_child_and_keeps_the_finished_jobs() {
    let [a, b, c] = ["compile k: src/a.c", "compile k: src/b.c", "compile k: src/c.c"];
    for (signal, number, group) in
        [("INT", 2, "-"), ("TERM", 15, ""), ("HUP", 1, ""), ("KILL", 9, ""), ("KILL", 9, "-")]
    {
        let project = hooked(&["a", "b", "c"], HANGING);
        let mut build = start_build(&project, &["-j", "1", "--keep-going"]);
        wait_for_the_hang(&project);
        send(signal, format!("{group}{}", build.id()));
        assert_eq!(build.wait().unwrap().signal(), Some(number));
        wait_until("the children are gone", || states(&project).is_empty());
        let log = project.read("log");
        assert!(log.contains(a) && !log.contains(c) && !log.contains("error"), "{log}");
        project.write("hook", "").build(&["--explain"]).says(&[b, c]).never_says(a);
        assert_recovers(&project);
    }
}

#[test]
fn a_signal_reaches_the_compiler_that_a_call_was_handed_to() {
    // nvcc catches the signal and exits with a status, after which a shell would go on with its script.
    for trap in ["-", "'exit 255'"] {
        let hook =
            format!("trap {trap} TERM; echo $$ >pids.new; mv pids.new pids; while sleep 0.1; do :; done");
        let mut project = hooked(&["a"], &hook);
        let compiler = project.path("own/gcc");
        project.env("OFFCC_HOST_COMPILER", compiler);
        let mut call = start(&project, OFFCC, &["-c", "src/a.c"], "log");
        wait_until("the compiler runs", || project.exists("pids"));
        send("TERM", call.id());
        assert_eq!(call.wait().unwrap().signal(), Some(15));
        assert_eq!(states(&project), [] as [char; 0]);
    }
}

#[test]
fn the_compiler_of_a_killed_build_cannot_write_into_the_next() {
    // It spoils its output for as long as it lives.
    let project =
        hooked(&["a"], "trap '' TERM PIPE; echo $$ >pids; while [ -e hook ]; do echo spoilt >$out; done");
    let mut build = start_build(&project, &[]);
    wait_until("the compiler runs", || project.exists("pids"));
    build.kill().unwrap();
    build.wait().unwrap();
    assert_recovers(&project);
    assert_eq!(states(&project), [] as [char; 0]);
}

#[test]
fn a_tool_that_reports_success_when_it_is_stopped_is_not_believed() {
    let hook = "$real \"$@\"; trap 'exit 0' TERM; echo half >$out; sleep 600 & touch pids; wait";
    let project = hooked(&["a"], hook);
    let mut build = start_build(&project, &[]);
    wait_until("the compiler runs", || project.exists("pids"));
    send("TERM", build.id());
    build.wait().unwrap();
    assert_recovers(&project);
}

#[test]
fn ctrl_z_suspends_the_children_too() {
    let project = hooked(&["b"], HANGING);
    let mut build = start_build(&project, &[]);
    wait_for_the_hang(&project);
    send("TSTP", format!("-{}", build.id()));
    wait_until("the children are suspended", || states(&project) == ['T'; 3]);
    let stat = format!("/proc/{}/stat", build.id());
    wait_until("offcc is suspended", || std::fs::read_to_string(&stat).unwrap().contains(") T "));
    send("CONT", format!("-{}", build.id()));
    wait_until("the children go on", || states(&project) == ['S'; 3]);
    send("INT", build.id());
    assert_eq!(build.wait().unwrap().signal(), Some(2));
}

#[test]
fn a_build_under_nohup_survives_a_hangup() {
    let project = hooked(&["a"], "touch pids; until [ -e go ]; do sleep 0.01; done");
    let mut build = start(&project, "nohup", &[OFFCC, "build"], "log");
    wait_until("the compiler runs", || project.exists("pids"));
    send("HUP", build.id());
    project.write("go", "");
    assert!(build.wait().unwrap().success());
}

#[test]
fn a_second_build_waits_and_says_so_even_if_clean_comes_between() {
    let project = hooked(&["a"], "touch pids; until [ -e go ]; do sleep 0.01; done");
    let mut commands = vec![start_build(&project, &[])];
    wait_until("the compiler runs", || project.exists("pids"));
    for (command, log) in [("clean", "one"), ("build", "two"), ("build", "three")] {
        commands.push(start(&project, OFFCC, &[command], log));
        wait_until("it says that it waits", || project.read(log).contains("waiting for another build"));
    }
    project.write("go", "");
    for (mut command, log) in commands.into_iter().zip(["log", "one", "two", "three"]) {
        assert!(command.wait().unwrap().success(), "{}", project.read(log));
    }
    assert_recovers(&project);
}

#[test]
#[ignore = "slow: scripts/test --matrix runs it"]
fn ctrl_c_on_cargo_ends_the_compilers_of_a_build_script_that_keeps_its_handlers() {
    let project = hooked(&["a", "b"], &format!("grep SigCgt /proc/$PPID/status >during\n{HANGING}"));
    let manifest = format!(
        "[package]\nname = 'interrupted'\nedition = '2024'\n[workspace]\n[build-dependencies]\n\
         offcc = {{ path = {:?}, default-features = false }}",
        repository()
    );
    let script = r#"
    unsafe extern "C" { fn signal(number: i32, handler: extern "C" fn(i32)) -> usize; }
    extern "C" fn own(_: i32) {}
    fn main() {
        const SIGUSR1: i32 = 10;
        unsafe { signal(SIGUSR1, own) };
        std::thread::spawn(|| ()).join().unwrap();
        std::fs::write("before", std::fs::read("/proc/self/status").unwrap()).unwrap();
        offcc::Build::new().file("src/a.c").compile("first");
        assert_eq!(unsafe { signal(SIGUSR1, own) }, own as *const () as usize);
        offcc::Build::new().file("src/b.c").compile("k");
    }"#;
    project.write("Cargo.toml", manifest).write("build.rs", script).write("src/lib.rs", "").share_lock_file();
    let mut cargo = start(&project, env!("CARGO"), &["--offline", "build"], "log");
    wait_until("the compiler hangs", || project.exists("pids") || project.read("log").contains("error"));
    assert!(project.exists("pids"), "{}", project.read("log"));
    send("INT", format!("-{}", cargo.id()));
    assert!(!cargo.wait().unwrap().success());
    wait_until("the children are gone", || states(&project).is_empty());
    assert!(project.read("before").contains(&project.read("during")));
}
