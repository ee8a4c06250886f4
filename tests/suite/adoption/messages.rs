//! `--message-format json`.

use serde_json::{Value, json};

use super::WARNS;
use crate::support::{Project, Run, text};

const JSON: &str = "--message-format=json";

/// Every line is an event, and the last one tells the outcome.
#[track_caller]
fn events(run: &Run) -> Vec<Value> {
    let events: Vec<Value> = run.stdout.lines().map(|line| serde_json::from_str(line).expect(line)).collect();
    assert!(events.iter().all(|event| event["version"] == 1), "{run}");
    assert_eq!(
        events.last(),
        Some(&json!({ "version": 1, "type": "finished", "success": run.code == Some(0) }))
    );
    events
}

/// These fields of each event of one type.
fn fields(events: &[Value], kind: &str, pointers: &[&str]) -> Value {
    let pick = |event: &Value| Value::from_iter(pointers.iter().map(|at| event.pointer(at).unwrap().clone()));
    events.iter().filter(|event| event["type"] == kind).map(pick).collect()
}

const PLACE: &[&str] = &["/severity", "/file", "/line", "/column"];

#[test]
fn a_build_tells_of_its_jobs_warnings_and_artifacts_also_from_the_cache() {
    let mut project = Project::with(&WARNS);
    let cache = project.path("../cache");
    project.env("OFFCC_CACHE_DIR", cache).env("OFFCC_CACHE_SIZE", "1G");
    let run = project.build(&[JSON]);
    let built = events(&run);
    let started = fields(&built, "job-started", &["/job"]);
    assert_eq!(started.as_array().unwrap().len(), run.jobs().len());
    assert_eq!(started, fields(&built, "job-ended", &["/job"]));
    let warning = json!([["warning", project.path("a b.h"), 2, 5]]);
    assert_eq!(fields(&built, "message", PLACE), warning);
    assert_eq!(fields(&built, "message", &["/job/source"]), json!([[project.path("main.c")]]));
    let artifact = json!([["app", "bin", [project.path("build/app")]]]);
    assert_eq!(fields(&built, "artifact", &["/name", "/kind", "/files"]), artifact);

    project.offcc(&["clean"]).ok();
    let restored = events(&project.build(&[JSON]));
    assert_ne!(fields(&restored, "job-cached", &["/job"]), json!([]));
    assert_eq!(fields(&restored, "message", PLACE), warning);
}

#[test]
fn the_short_way_to_up_to_date_tells_what_the_long_way_does() {
    let mut project = Project::with(&[("k.cu", "__global__ void k() {}"), ("f.c", "int f;")]);
    project.manifest("[lib.a]\nsources = ['f.c']\n[device.k]\nsources = ['k.cu']");
    project.script("tools/nvidia-smi", "echo >>../asked; exit 1");
    project.first_on_path("tools").write("../asked", "").build(&[]);
    // `--timings` never takes the short way, and only the long one asks for GPUs.
    let long = events(&project.build(&[JSON, "--timings"]));
    assert_eq!(fields(&long, "artifact", &["/kind"]), json!([["static"], ["device"]]));
    assert!(fields(&long, "notice", &["/text"]).to_string().contains("no GPU found"));
    let was_short = |_: &u32| {
        let asked = project.read("../asked");
        assert_eq!(events(&project.build(&[JSON])), long);
        project.read("../asked") == asked
    };
    assert!((0..20).find(was_short).is_some());
}

#[test]
fn failures_name_their_place_under_nvcc_and_clang() {
    let project = Project::with(&[("src/k.cu", "\n__global__ void k() { first = 1;\nsecond = 2; }")]);
    project.manifest("[device.k]\nsources = ['src']\narch = 'sm_80'");
    let source = project.path("src/k.cu");
    for (flags, columns) in [
        (&["--compiler=nvcc"][..], [None, None]),
        (&["--compiler=clang", "--flags=-fcolor-diagnostics"], [Some(23), Some(1)]),
    ] {
        let run = project.offcc(&[&["build", JSON], flags].concat()).exits(1);
        let events = events(&run);
        let places = json!([["error", source, 2, columns[0]], ["error", source, 3, columns[1]]]);
        assert_eq!(fields(&events, "message", PLACE), places, "{run}");
        assert_eq!(fields(&events, "error", &["/kind"]), json!([["build"]]));
        assert!(fields(&events, "job-ended", &["/success"]).to_string().contains("false"));
        assert_eq!(fields(&events, "artifact", &[]), json!([]));
        assert!(!run.stdout.contains("\\u001b"));
    }
}

#[test]
fn a_bad_or_missing_manifest_is_an_event() {
    let project = Project::new();
    let missing = events(&project.offcc(&["run", JSON]).exits(2));
    assert_eq!(fields(&missing, "error", &["/kind", "/file"]), json!([["input", null]]));
    let run = project.manifest("[bin.a]\n  sourcs = []").offcc(&["build", JSON]).exits(2);
    assert_eq!(
        fields(&events(&run), "error", &["/text", "/file", "/line", "/column", "/helps", "/rendered"]),
        json!([[
            "unknown key `sourcs`",
            project.path("offcc.toml"),
            2,
            3,
            ["did you mean `sources`?"],
            run.stderr
        ]])
    );
}

#[test]
fn a_programs_output_follows_the_last_event() {
    let project =
        Project::with(&[("main.c", "int puts(const char *);\nint main(void) { puts(\"hi\"); return 3; }")]);
    let run = project.manifest("[bin.a]\nsources = ['main.c']").offcc(&["run", JSON]).exits(3);
    assert!(run.stdout.ends_with("\"type\":\"finished\",\"success\":true}\nhi\n"), "{run}");
}

#[test]
fn a_check_gives_each_finding() {
    let project = Project::with(&[("f.c", "extern int n; int *f(void) { return &n; }")]);
    project.run("cc", &["-c", "-fno-pic", "f.c"]).ok();
    let failed = events(&project.offcc(&["check", "f.o", "--shared", JSON]).exits(1));
    assert_eq!(fields(&failed, "message", &["/severity", "/job"]), json!([["error", null]]));
    let passed = events(&project.offcc(&["check", &text(project.path("f.o")), "--pic=false", JSON]).ok());
    assert_eq!(fields(&passed, "notice", &["/text"]), json!([["no error in 1 object"]]));
}
