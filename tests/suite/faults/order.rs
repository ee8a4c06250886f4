//! Which job starts when, and what `--timings` tells of it.

use serde_json::Value;

use super::{hooked, measured};
use crate::fixtures::{counting, linked_toolkit, most_at_once, ptx, wrap_tool};
use crate::support::{OFFCC, Project, Run, text};

const EIGHT: &[&str] = &["a", "b", "c", "d", "e", "f", "g", "h"];

/// A hook that takes a second or more, and longer than all that has happened in the project so far.
const OUTLASTING: &str = "sleep $(($(date +%s) - $(stat -c %Y offcc.toml) + 1))";

fn first_source(run: &Run) -> &str {
    run.jobs().into_iter().find_map(|job| job.split_once("src/")).unwrap().1
}

fn traced_jobs(project: &Project) -> Vec<Value> {
    let trace: Value = serde_json::from_str(&project.read("build/.offcc/timings.json")).unwrap();
    assert_eq!(trace["version"], 1);
    let events = trace["traceEvents"].as_array().unwrap().iter();
    events.filter(|event| event["args"]["output"].is_string()).cloned().collect()
}

#[test]
fn the_largest_source_starts_first_and_later_the_slowest_even_after_a_cache_hit() {
    let mut project = hooked(&["a", "b", "c"], &format!("[ $name != c ] || {OUTLASTING}"));
    let cache = project.path("cache");
    project.unset("OFFCC_CACHE").env("OFFCC_CACHE_DIR", cache).env("OFFCC_CACHE_SIZE", "1G");
    project.write("src/b.c", "int b;\n".repeat(1000));
    assert_eq!(first_source(&project.build(&["-j", "1"])), "b.c");
    std::fs::remove_file(project.path("build/.offcc/state")).unwrap();
    project.build(&[]).says(&["c.c, from the cache"]);
    let run = project.write("hook", "").build(&["-j", "1", "--define", "AGAIN"]);
    assert_eq!(first_source(&run), "c.c");
}

#[test]
fn the_job_count_comes_from_the_flag_or_max_jobs() {
    let mut project = measured(EIGHT, &counting("counts", 4));
    project.env("MAX_JOBS", "1").build(&["-j", "4"]);
    assert_eq!(most_at_once(&project), 4);
    project.env("MAX_JOBS", "3").write("hook", counting("counts", 3));
    project.write("counts", "").build(&["--define", "AGAIN"]);
    assert_eq!(most_at_once(&project), 3);
}

#[test]
fn makes_jobserver_limits_two_builds_together() {
    let project = hooked(EIGHT, "");
    project.write(
        "Makefile",
        format!("all: one two\n.PHONY: one two\none two:\n\t+'{OFFCC}' build --out-dir $@ $(FLAGS)\n"),
    );
    // As in `measured`, for both directories.
    project.run("make", &["-j5", "FLAGS=--define FIRST"]).ok();
    project.write("hook", counting("counts", 5)).run("make", &["-j5"]).ok().never_says("jobserver");
    assert_eq!(most_at_once(&project), 5);
}

#[test]
fn a_split_compile_takes_that_many_slots_or_tokens_and_runs_even_with_fewer() {
    let mut project = ptx("format = 'cubin'\nsplit-compile = 2");
    let toolkit = linked_toolkit(&project, "cuda");
    project.env("CUDA_HOME", toolkit).env("OFFCC_ARCH", "sm_80,sm_86,sm_90").build(&[]);
    project.write("Makefile", format!("all:\n\t+'{OFFCC}' build\n"));
    let calls: [(&str, &[&str], u32); 4] = [
        (OFFCC, &["build", "-j4"], 2),
        (OFFCC, &["build", "-j1"], 1),
        ("make", &["-j5"], 2),
        ("make", &["-j3"], 1),
    ];
    for (round, (program, args, most)) in calls.into_iter().enumerate() {
        // A new ptxas runs that stage again, and no other.
        let (root, counting) = (text(project.root()), counting("counts", most));
        let count = format!("case $* in *.ptx*) (cd '{root}'; {counting});; esac");
        wrap_tool(&project, "cuda", "bin/ptxas", &format!("# {round}\n{count}\nexec $real \"$@\""));
        project.write("counts", "").run(program, args).ok().never_says("jobserver");
        assert_eq!((project.read("counts").lines().count(), most_at_once(&project)), (3, most), "{args:?}");
    }
}

#[test]
fn timings_show_the_critical_path_and_trace_each_jobs_cpu_time_and_memory() {
    let hook = format!(
        "{}\nif [ $name = a ]; then\n  until [ -e over ]; do sleep 0.05; done; {OUTLASTING}\nelse\n  \
         dd if=/dev/zero of=/dev/null bs=100M count=1 status=none; $real \"$@\"; touch over; exit\nfi",
        counting("counts", 2)
    );
    let project = measured(&["a", "b"], &hook);
    project.write("src/a.c", "int a = 2;");
    let run = project.build(&["-j", "2", "--timings"]).says(&["CPU time", "build/.offcc/timings.json"]);
    let (path, slowest) =
        run.stderr.split_once("critical path").unwrap().1.split_once("slowest jobs").unwrap();
    assert!(path.find("a.c").unwrap() < path.find("archive").unwrap() && !path.contains("b.c"), "{run}");
    assert!(slowest.find("a.c").unwrap() < slowest.find("b.c").unwrap(), "{run}");

    let jobs = traced_jobs(&project);
    assert_eq!(jobs.len(), run.jobs().len());
    let [a, b] = ["a.c", "b.c"]
        .map(|name| jobs.iter().find(|job| job["name"] == format!("host-compile k: src/{name}")).unwrap());
    let number = |value: &Value| value.as_u64().unwrap();
    assert!(a["tid"] != b["tid"] && a["args"]["critical"] == true && b["args"]["critical"] == false);
    assert!((1..number(&a["dur"]) - 1_000_000).contains(&number(&a["args"]["cpu_us"])), "{a}");
    assert!(number(&a["args"]["peak_bytes"]) < 100 << 20 && number(&b["args"]["peak_bytes"]) > 100 << 20);

    project.build(&["--timings"]).says(&["up to date"]).never_says("critical path");
    assert!(traced_jobs(&project).is_empty());
    project.write("src/b.c", "#error").offcc(&["build", "--timings"]).exits(1).says(&["b.c, failed"]);
}
