//! The cache, early cutoff under nvcc, and everything that could make a reused result wrong.

mod absent;
mod calls;
mod cutoff;
mod directives;
mod faults;
mod hazards;
mod links;
mod random_edits;
mod rules;
mod sharing;
mod unlisted;
mod verify;

use crate::fixtures::assert_idle;
use crate::support::{Project, Run};

const PTX: &str = "build/k/k.sm_80.ptx";

/// Gives the project a cache of its own, beside its directory.
fn cached(mut project: Project) -> Project {
    let dir = project.path("../cache");
    project.env("OFFCC_CACHE_DIR", dir).env("OFFCC_CACHE_SIZE", "1G");
    project
}

/// A C program that prints `value`, with `head` above it. It is the quickest real build.
fn printer(head: &str, value: &str, settings: &str) -> Project {
    let source = format!("#include <stdio.h>\n{head}\nint main(void) {{ printf({value}); }}\n");
    let project = Project::with(&[("src/p.c", &source)]);
    project.manifest(format!("[bin.p]\nsources = 'src/p.c'\n{settings}\n"));
    cached(project)
}

#[track_caller]
fn printed(project: &Project) -> String {
    project.offcc(&["run"]).ok().stdout
}

/// The kinds of the jobs for which a tool was started, sorted.
fn started(run: &Run) -> Vec<&str> {
    let jobs = run.jobs().into_iter().filter(|job| !job.ends_with("from the cache"));
    let mut kinds: Vec<&str> = jobs.filter_map(|job| job.split(' ').next()).collect();
    kinds.retain(|kind| !["publish", "generate"].contains(kind));
    kinds.sort_unstable();
    kinds
}

/// How many jobs that the cache can hold `work` had to run. It counts those of every process.
fn misses<T>(project: &Project, work: impl FnOnce() -> T) -> u64 {
    let count = || project.offcc(&["cache", "stats", "--json"]).ok().json()["misses"].as_u64().unwrap();
    let before = count();
    work();
    count() - before
}

fn remove_outputs(project: &Project) -> &Project {
    std::fs::remove_dir_all(project.path("build")).unwrap();
    project
}

/// The result of the next build, which must also be that of one from the cache alone.
#[track_caller]
fn assert_prints(project: &Project, expected: &str) {
    assert_eq!(printed(project), expected);
    assert_eq!(printed(remove_outputs(project)), expected);
    settle(project);
}

/// Builds until the next one would take the short way.
#[track_caller]
fn settle(project: &Project) {
    let _ = std::fs::remove_file(project.path("build/.offcc/no-op"));
    assert!((0..50).any(|_| {
        assert_idle(project.build(&[]));
        project.exists("build/.offcc/no-op")
    }));
}

#[test]
fn stats_count_hits_and_clean_removes_only_entries() {
    let project = printer("", "\"a\"", "");
    let stats = || project.offcc(&["cache", "stats", "--json"]).ok().json();
    assert_eq!((&stats()["entries"], &stats()["limit"]), (&0.into(), &(1 << 30).into()));
    project.build(&[]);
    remove_outputs(&project).build(&[]).says(&["2 from the cache"]);
    assert_eq!((&stats()["hits"], &stats()["misses"]), (&2.into(), &2.into()));
    project.offcc(&["cache", "stats"]).ok().says(&["hits       2 (50%)", "of 1.0 GiB"]);

    project.write("../cache/results-3/notes.txt", "mine").write("../cache/mine.txt", "mine");
    project.offcc(&["cache", "clean"]).ok().says(&["removed"]);
    assert_eq!((&stats()["size"], &stats()["hits"]), (&0.into(), &0.into()));
    assert!(project.exists("../cache/results-3/notes.txt") && project.exists("../cache/mine.txt"));
    remove_outputs(&project).build(&[]).never_says("from the cache");
}

#[test]
fn it_stays_within_its_limit_and_keeps_the_newest() {
    let mut project = printer("", "\"%d\", N", "");
    project.env("OFFCC_CACHE_SIZE", "200 KiB");
    let build = |number: u32| project.build(&["--define", &format!("N={number}")]);
    for number in 0..8 {
        build(number);
        let bytes = project.offcc(&["cache", "stats", "--json"]).ok().json()["size"].as_u64().unwrap();
        assert!((1..=200 << 10).contains(&bytes), "{bytes}");
    }
    remove_outputs(&project);
    assert_eq!(started(&build(7)), ["link"]);
    assert!(started(&build(0)).contains(&"preprocess"));
}

#[test]
fn the_variables_choose_it_or_say_what_is_wrong() {
    let mut project = printer("", "\"a\"", "");
    let home = project.path("../home");
    project.env("OFFCC_CACHE_DIR", "").env("XDG_CACHE_HOME", &home).env("OFFCC_CACHE", "off").build(&[]);
    assert!(!home.exists());
    remove_outputs(project.unset("OFFCC_CACHE")).build(&[]);
    for dir in ["offcc", "offcc/results-3", "offcc/answers-2"] {
        let mode = std::os::unix::fs::MetadataExt::mode(&home.join(dir).metadata().unwrap());
        assert_eq!(mode & 0o077, 0, "{dir} is not private");
    }
    project.env("OFFCC_CACHE_SIZE", "lots").offcc(&["build"]).exits(2).says(&["OFFCC_CACHE_SIZE", "500M"]);
    project.env("OFFCC_CACHE", "/tmp/x").offcc(&["build"]).exits(2).says(&["OFFCC_CACHE_DIR"]);
}
