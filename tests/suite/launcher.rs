//! Launchers as any prefix. The tests with real caches and clusters are in the matrix.

use serde_json::Value;

use crate::fixtures::{KERNEL, counting, most_at_once, printing};
use crate::support::{Project, text};

const BLAMED: &str = "the launcher";
const TURN_OFF: &str = "OFFCC_LAUNCHER=off";

fn program() -> Project {
    let project = Project::with(&[("a.c", "int a(void) { return 7; }\n"), ("main.c", &printing(&["a"]))]);
    project.manifest("[bin.app]\nsources = '*.c'");
    project
}

/// A prefix that notes its first argument and the tool. Gives the command for it.
fn noting(project: &Project) -> String {
    let log = text(project.path("launched"));
    project.script("my tools/note", &format!("echo \"$1 ${{2##*/}}\" >>'{log}'; shift; exec \"$@\""));
    "'my tools/note' '50% $x'".to_owned()
}

/// Stands in for sccache where nothing is built.
fn sccache(project: &Project, version: &str) -> String {
    text(project.script("bin/sccache", &format!("echo sccache {version}")))
}

/// The tool of each job that has a launcher, and how it is launched.
fn launched(project: &Project, flags: &[&str]) -> Vec<(String, Value)> {
    let plan = project.plan(flags);
    let jobs = plan.jobs.iter().zip(plan.json["jobs"].as_array().unwrap());
    let jobs = jobs.map(|(job, json)| (job.program().to_owned(), json["launched"].clone()));
    jobs.filter(|(_, how)| !how.is_null()).collect()
}

fn tools(project: &Project, flags: &[&str]) -> Vec<String> {
    launched(project, flags).into_iter().map(|(tool, _)| tool).collect()
}

#[test]
fn a_prefix_gets_its_arguments_and_the_compiles_and_changing_it_rebuilds_nothing() {
    let mut project = program();
    project.env("OFFCC_CACHE", "off");
    let prefix = noting(&project);
    project.build(&["-v", "--launcher", &prefix]).says(&["my tools/note' '50% $x' /"]).never_says(BLAMED);
    assert_eq!(project.read("launched"), "50% $x cc\n".repeat(2));
    assert_eq!(project.run("build/app", &[]).ok().stdout, "7\n");
    for flags in [&["--launcher=env", "--remote-jobs=9"][..], &[]] {
        assert!(project.build(flags).jobs().is_empty());
    }
}

#[test]
fn the_exports_keep_the_launcher() {
    let project = program();
    let prefix = noting(&project);
    project.offcc(&["export", "ninja", "--launcher", &prefix]).ok();
    project.run("ninja", &["-C", "build"]).ok().never_says(BLAMED);
    project.offcc(&["export", "cmake", "--out-dir=rules", "--launcher", &prefix]).ok();
    project.run("cmake", &["-S", "rules", "-B", "made"]).ok();
    project.run("cmake", &["--build", "made"]).ok().never_says(BLAMED);
    assert_eq!(project.read("launched"), "50% $x cc\n".repeat(4));

    project.offcc(&["export", "ninja", "--out-dir=broken", "--launcher=false"]).ok();
    project.run("ninja", &["-C", "broken"]).ok().says(&[BLAMED, TURN_OFF]);
}

#[test]
fn a_launcher_that_breaks_is_blamed_once_and_the_build_goes_on() {
    let faults = [
        ("echo 'unknown option --simt-only' >&2; exit 1", "unknown option --simt-only"),
        ("exit 0", "did not write"),
        ("\"$@\"; kill -SEGV $$", "SIGSEGV"),
    ];
    for (script, symptom) in faults {
        let mut project = program();
        project.env("OFFCC_CACHE", "off").script("broken", script);
        let run = project.build(&["--launcher=./broken", "--remote-jobs=4"]);
        assert_eq!(run.says(&["broken` failed on host-compile", symptom, TURN_OFF]).count(BLAMED), 1);
        assert_eq!(project.run("build/app", &[]).ok().stdout, "7\n");
    }
}

#[test]
fn a_compile_error_is_shown_once_and_not_blamed_on_the_launcher() {
    let project = program();
    project.write("a.c", "int a(void) { return absent; }\n");
    let run = project.offcc(&["build", "--launcher=env"]).exits(1).says(&["cc ended"]).never_says(BLAMED);
    assert_eq!(run.count("undeclared (first use"), 1, "{run}");
}

#[test]
fn a_launcher_that_is_missing_says_how_to_do_without() {
    let mut project = program();
    project.manifest("[bin.app]\nsources = '*.c'\nlauncher = 'absent -n1'");
    project.offcc(&["build"]).exits(1).says(&["launcher `absent -n1` failed", "offcc.toml:3", TURN_OFF]);
    project.offcc(&["doctor"]).ok().says(&["there is no program `absent`"]);
    project.offcc(&["build", "--launcher", "env 'A"]).exits(2).says(&["quote its arguments"]);
    project.offcc(&["build", "--remote-jobs=many"]).exits(2).says(&["`many` is not a value"]);
    assert!(tools(project.env("OFFCC_LAUNCHER", "off"), &[]).is_empty());
}

#[test]
fn cargos_wrapper_is_taken_up_only_if_it_is_sccache_and_nothing_else_is_set() {
    let mut project = program();
    let wrapper = sccache(&project, "0.16.0");
    project.env("RUSTC_WRAPPER", &wrapper);
    assert_eq!(launched(&project, &[])[0].1["command"][0], wrapper);
    assert!(tools(&project, &["--launcher=off"]).is_empty());
    assert!(tools(project.env("RUSTC_WRAPPER", "env"), &[]).is_empty());
    project.env("RUSTC_WRAPPER", "/absent/sccache").plan(&[]).run.says(&["RUSTC_WRAPPER is ignored"]);
}

#[test]
fn sccache_gets_only_the_jobs_that_it_can_get_right() {
    let mut project = Project::with(&[("k.cu", KERNEL)]);
    project.manifest("[lib.k]\nsources = 'k.cu'\narch = 'sm_80'");
    let path = sccache(&project, "0.16.0");
    project.env("OFFCC_LAUNCHER", path);
    assert_eq!(tools(&project, &[]), ["cudafe++", "cicc", "ptxas", "c++"]);
    assert_eq!(tools(&project, &["--lto"]), ["cudafe++", "c++"]);
    assert_eq!(tools(&project, &["--debug"]), ["cudafe++", "ptxas"]);
    for flag in ["--host-flags=-g", "--host-flags=-march=native"] {
        assert_eq!(tools(&project, &[flag]), ["cudafe++", "cicc", "ptxas"]);
    }
    for (flags, is_remote) in [(&[][..], false), (&["--remote-jobs=40"], true)] {
        assert!(launched(&project, flags).iter().all(|(_, how)| how["remote"] == is_remote));
    }
    assert_eq!(tools(project.env("SOURCE_DATE_EPOCH", "1"), &[]), ["cudafe++", "cicc", "ptxas"]);
    sccache(project.unset("SOURCE_DATE_EPOCH"), "0.4.0-pre");
    assert_eq!(tools(&project, &[]), ["c++"]);
}

#[test]
fn remote_jobs_run_beyond_the_local_limit_and_within_their_own() {
    let mut project = Project::new();
    project.env("OFFCC_CACHE", "off").manifest("[lib.many]\nsources = '*.c'");
    for name in ["a", "b", "c", "d", "e"] {
        project.write(format!("{name}.c"), format!("int {name};\n"));
    }
    for (out, remote, most) in
        [("--out-dir=far", "--remote-jobs=3", 3), ("--out-dir=near", "--remote-jobs=0", 1)]
    {
        project.script("cluster", &format!("{}\nexec \"$@\"", counting("counts", most)));
        project.write("counts", "").build(&["-j1", "--launcher=./cluster", out, remote]).never_says(BLAMED);
        assert_eq!(most_at_once(&project), most);
    }
}

#[test]
fn the_wrapper_in_cxx_gets_the_host_compiles() {
    let mut project = Project::with(&[("k.cu", KERNEL), ("a.cpp", "")]);
    project.manifest("[lib.k]\nsources = ['k.cu', 'a.cpp']\narch = 'sm_80'");
    project.first_on_path("bin");
    for wrapper in ["ccache", "distcc"] {
        let path = text(project.script(format!("bin/{wrapper}"), "exec \"$@\""));
        let jobs = launched(project.env("CXX", format!("{wrapper} g++")), &[]);
        assert!(jobs.len() == 2 && jobs.iter().all(|(tool, how)| tool == "g++" && how["command"][0] == path));
    }
    assert!(tools(&project, &["--launcher=off"]).is_empty());
    project.env("CXX", "nice g++").offcc(&["plan"]).exits(1).says(&["`nice g++`", "CXX", "launcher"]);
}
