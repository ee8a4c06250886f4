//! Several offcc processes on one machine of two cores, which share its slots and memory.

use std::process::Child;
use std::time::Duration;

use super::{hooked, send, start, wait_until};
use crate::fixtures::{KERNEL, assert_idle, counting, linked_toolkit, most_at_once, snapshot, wrap_tool};
use crate::support::{OFFCC, Project, text};

/// A compile goes on until the test ends it, or is over itself.
const HELD: &str = "touch $name.started; while [ -e hook ] && [ ! -e $name.go ]; do sleep 0.02; done";

/// The name that the hook gets for the `cicc` of each architecture.
const ARCHS: [(char, u32); 6] = [('a', 75), ('b', 80), ('c', 86), ('d', 87), ('e', 89), ('f', 90)];

/// A library of `a.c` and `b.c` for builds, and `k.cu` for calls. With `OFFCC_MEMORY` at 1M, no two jobs fit.
fn cold() -> Project {
    let mut project = hooked(&["a", "b"], "");
    let (toolkit, temp) = (linked_toolkit(&project, "cuda"), project.path("temp"));
    let names: String =
        ARCHS.map(|(name, arch)| format!("*'-arch compute_{arch}'*) name={name};; ")).concat();
    let hook = format!("[ -z \"$name\" ] || (cd '{}'; . ./hook)", text(project.root()));
    wrap_tool(
        &project,
        "cuda",
        "nvvm/bin/cicc",
        &format!("name=\ncase $* in {names}esac\n{hook}\nexec $real \"$@\""),
    );
    std::fs::create_dir(&temp).unwrap();
    project.env("CUDA_HOME", toolkit).env("TMPDIR", temp).write("k.cu", KERNEL);
    project
}

/// The same with known peaks, so that this machine's memory decides nothing.
fn machine(hook: &str) -> Project {
    let project = cold();
    finish(&project, [call(&project, "", "a"), on_two_cores(&project, "", "build --define FIRST")]);
    project.write("hook", hook);
    project
}

/// The start of a command that keeps to two CPUs.
fn taskset() -> String {
    assert!(std::thread::available_parallelism().unwrap().get() >= 2, "these tests need two cores");
    let status = std::fs::read_to_string("/proc/self/status").unwrap();
    let list = status.lines().find_map(|line| line.strip_prefix("Cpus_allowed_list:")).unwrap();
    let mut cpus = list.trim().split(',').flat_map(|range| {
        let (first, last) = range.split_once('-').unwrap_or((range, range));
        first.parse::<u32>().unwrap()..=last.parse().unwrap()
    });
    format!("taskset -c {},{}", cpus.next().unwrap(), cpus.next().unwrap())
}

/// A process, and the file with its messages.
type Started = (Child, String);

fn on_two_cores(project: &Project, variables: &str, args: &str) -> Started {
    let log = format!("{}.log", args.split(' ').take(2).collect::<String>());
    let script = format!("{variables} exec {} \"$0\" {args}", taskset());
    (start(project, "sh", &["-c", &script, OFFCC], &log), log)
}

/// The arguments of a compiler-style call with one compile for each letter of `names`.
fn call_args(names: &str) -> String {
    let archs = ARCHS.iter().filter(|(name, _)| names.contains(*name));
    let codes: String =
        archs.map(|(_, arch)| format!(" -gencode arch=compute_{arch},code=sm_{arch}")).collect();
    format!("-o {names}.fatbin -fatbin k.cu{codes}")
}

fn call(project: &Project, variables: &str, names: &str) -> Started {
    on_two_cores(project, variables, &call_args(names))
}

#[track_caller]
fn finish(project: &Project, processes: impl IntoIterator<Item = Started>) {
    for (child, log) in processes {
        let child = std::cell::RefCell::new(child);
        wait_until("offcc ends", || child.borrow_mut().try_wait().unwrap().is_some());
        assert!(child.into_inner().wait().unwrap().success(), "{}", project.read(log));
    }
}

/// Waits until `count` of the compiles `names` have started, and gives one too many the time to show.
#[track_caller]
fn assert_started(project: &Project, names: &str, count: usize) {
    let started = || names.chars().filter(|name| project.exists(format!("{name}.started"))).count();
    wait_until(&format!("{count} of {names} have started"), || started() >= count);
    std::thread::sleep(Duration::from_millis(600));
    assert_eq!(started(), count, "of {names}");
}

fn release(project: &Project, names: &str) {
    names.chars().for_each(|name| _ = project.write(format!("{name}.go"), ""));
}

#[test]
#[ignore = "slow: scripts/test --matrix runs it"]
fn a_full_machine_runs_one_stage_for_each_call_and_the_last_gets_the_idle_cores() {
    let project = machine(HELD);
    let first = call(&project, "", "f");
    assert_started(&project, "f", 1);
    let last = call(&project, "MAX_JOBS=8", "cde");
    assert_started(&project, "cde", 1);
    let build = on_two_cores(&project, "", "build");
    assert_started(&project, "ab", 1);
    release(&project, "abf");
    finish(&project, [first, build]);
    assert_started(&project, "cde", 2);
    release(&project, "cde");
    finish(&project, [last]);
}

#[test]
fn a_build_has_the_jobs_that_it_asks_for_and_they_count_for_others() {
    let project = machine(HELD);
    let first = call(&project, "", "f");
    assert_started(&project, "f", 1);
    let build = on_two_cores(&project, "", "build -j2");
    assert_started(&project, "ab", 2);
    release(&project, "f");
    finish(&project, [first]);
    let last = call(&project, "", "cd");
    assert_started(&project, "cd", 1);
    release(&project, "abcd");
    finish(&project, [build, last]);
}

#[test]
#[ignore = "slow: scripts/test --matrix runs it"]
fn a_call_needs_a_token_as_well_as_an_idle_core() {
    let project = machine(HELD);
    let offcc = format!("{} '{OFFCC}' {}", taskset(), call_args("bcd"));
    let rules = format!("all: other call\nother:\n\tname=a; . ./hook\ncall:\n\t+{offcc}\n");
    let make = start(project.write("Makefile", rules), "make", &["-j2"], "log");
    assert_started(&project, "bcd", 1);
    release(&project, "a");
    assert_started(&project, "bcd", 2);
    release(&project, "bcd");
    finish(&project, [(make, "log".into())]);

    project.write("hook", counting("counts", 2)).run("make", &["-j8", "call"]).ok();
    assert_eq!(most_at_once(&project), 2);
}

#[test]
fn calls_wait_for_memory_by_a_guess_and_then_by_the_peaks_of_other_calls() {
    let project = cold();
    project.write("hook", HELD);
    // Until one has finished, each is taken to need 1 GiB.
    let first = call(&project, "OFFCC_MEMORY=1G", "a");
    assert_started(&project, "a", 1);
    let others = ["b", "c"].map(|name| call(&project, "OFFCC_MEMORY=1G", name));
    assert_started(&project, "bc", 0);
    release(&project, "a");
    assert_started(&project, "bc", 2);
    release(&project, "bc");
    finish(&project, others.into_iter().chain([first]));
}

#[test]
#[ignore = "slow: scripts/test --matrix runs it"]
fn one_job_on_the_machine_runs_however_little_memory_there_is() {
    let project = machine(&counting("counts", 1));
    finish(&project, ["ab", "cd", "e", "f"].map(|names| call(&project, "OFFCC_MEMORY=1M", names)));
    assert_eq!(project.read("counts"), "1\n".repeat(6));
}

#[test]
#[ignore = "slow: scripts/test --matrix runs it"]
fn a_job_that_waits_for_memory_is_not_passed_by_a_later_one_that_would_fit() {
    let project = machine(HELD);
    let first = call(&project, "", "e");
    assert_started(&project, "e", 1);
    let large = on_two_cores(&project, "OFFCC_MEMORY=1M", "build");
    wait_until("it says that it waits", || project.read(&large.1).contains("waiting for memory"));
    let small = call(&project, "", "f");
    assert_started(&project, "abf", 0);
    release(&project, "abef");
    finish(&project, [first, large, small]);
}

#[test]
#[ignore = "slow: scripts/test --matrix runs it"]
fn a_process_that_is_killed_or_suspended_frees_its_share() {
    for signal in ["KILL", "STOP"] {
        let project = machine(HELD);
        let (mut holder, _) = call(&project, "", "ab");
        assert_started(&project, "ab", 2);
        let large = call(&project, "OFFCC_MEMORY=1M", "c");
        assert_started(&project, "c", 0);
        send(signal, holder.id());
        release(&project, "c");
        finish(&project, [large]);
        let wide = call(&project, "", "de");
        assert_started(&project, "de", 2);
        release(&project, "de");
        finish(&project, [wide]);
        holder.kill().and_then(|()| holder.wait()).unwrap();
    }
}

#[test]
#[ignore = "slow: scripts/test --matrix runs it"]
fn a_call_within_a_job_does_not_wait_for_that_job() {
    let inner = format!("'{OFFCC}' {}", call_args("b"));
    // One has lost the variable that names its parent, and the other its place in the process tree.
    for nested in [
        format!("env -u OFFCC_PARENT_PID {inner}"),
        format!("( (sleep 0.1; {inner}) & ); until [ -e b.fatbin ] || [ ! -e hook ]; do sleep 0.02; done"),
    ] {
        let project = machine(&format!("if [ $name = a ]; then {nested}; fi"));
        finish(&project, [call(&project, "OFFCC_MEMORY=1M", "a")]);
        assert!(project.exists("b.fatbin"));
    }
}

#[test]
fn a_killed_compiler_runs_again_with_no_job_of_any_process_beside_it() {
    let project =
        machine(&format!("if [ $name = b ] && mkdir killed 2>/dev/null; then kill -9 $$; exit; fi\n{HELD}"));
    let before = call(&project, "", "a");
    assert_started(&project, "a", 1);
    let killed = call(&project, "", "b");
    wait_until("the compiler is killed", || project.exists("killed"));
    assert_started(&project, "b", 0);
    release(&project, "a");
    assert_started(&project, "b", 1);
    let after = call(&project, "", "c");
    assert_started(&project, "c", 0);
    release(&project, "bc");
    finish(&project, [before, killed, after]);
}

#[test]
#[ignore = "slow: scripts/test --matrix runs it"]
fn a_damaged_or_unusable_shared_directory_leaves_a_call_its_own_budget() {
    let project = machine("");
    for damage in [
        "for file in history-1 budget-1/*; do head -c 100001 /dev/urandom >$file; done",
        "rm budget-1/0 history-1; mkdir budget-1/0 history-1",
        "ln -sf ../../../precious budget-1/table",
        "rm -r budget-1; touch budget-1",
        "chmod 777 .",
    ] {
        project.write("precious", "mine").write("counts", "");
        project.run("sh", &["-ec", &format!("cd temp/offcc-*; {damage}")]).ok();
        // A first guess of 1 GiB each may not fit this machine, so one compile goes ahead uncounted.
        let hook = format!("mkdir ahead 2>/dev/null || {{\n{}\n}}", counting("counts", 2));
        let _ = std::fs::remove_dir(project.write("hook", hook).path("ahead"));
        finish(&project, [call(&project, "", "abcd")]);
        assert_eq!((most_at_once(&project), project.read("precious").as_str()), (2, "mine"), "{damage}");
    }
}

#[test]
fn builds_leave_no_more_files_than_the_first_and_an_idle_one_touches_none() {
    let project = cold();
    // The compilers change the time of the directory itself.
    let files = || snapshot(&project.path("temp")).split_off(1);
    project.build(&[]);
    let first = files();
    assert!(first.iter().any(|(path, ..)| path.ends_with("budget-1/table")));
    project.build(&["--define", "AGAIN"]);
    let second = files();
    assert_eq!(second.len(), first.len());
    // Without this record the build goes as far as the scheduler.
    let _ = std::fs::remove_file(project.path("build/.offcc/no-op"));
    assert_idle(project.build(&["--define", "AGAIN"]));
    assert_eq!(files(), second);
}
