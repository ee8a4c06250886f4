//! `build`, `run`, `clean`, `plan` and `doctor`.

use std::collections::HashSet;

use crate::fixtures::{KERNEL, MAIN, Toolchain, examined, hide_wheels, library, plug_in, snapshot};
use crate::support::{Project, cuda_root, text};

fn two_programs() -> Project {
    let echo =
        "#include <stdio.h>\nint main(int n, char** words) { while (*++words) puts(*words); return n - 1; }";
    let project = Project::with(&[("echo.c", echo), ("other.c", MAIN), ("base.c", "int base;")]);
    project.manifest("[lib.base]\nsources = 'base.c'\n[bin.echo]\nsources = 'echo.c'\ndeps = ['base']\n[bin.other]\nsources = 'other.c'");
    project
}

#[test]
fn build_makes_the_named_artifacts_and_their_deps() {
    let project = two_programs();
    project.build(&["echo"]);
    assert!(
        project.exists("build/echo") && project.exists("build/libbase.a") && !project.exists("build/other")
    );
    project.build(&[]).says(&["other.c"]).never_says("echo.c");
}

#[test]
fn run_passes_on_arguments_output_and_status() {
    let project = two_programs();
    assert_eq!(project.offcc(&["run", "echo", "--", "a b", "--help", ""]).exits(3).stdout, "a b\n--help\n\n");
    project.offcc(&["run"]).exits(2).says(&["echo", "other"]);
    project.offcc(&["run", "base"]).exits(2).says(&["base"]);
}

#[test]
fn clean_removes_what_was_built() {
    let project = two_programs();
    let files =
        |project: &Project| snapshot(project.root()).into_iter().map(|entry| entry.0).collect::<Vec<_>>();
    let before = files(&project);
    project.offcc(&["clean"]).ok();
    project.build(&[]);
    project.build(&["--out-dir", "elsewhere"]);
    project.offcc(&["clean"]).ok();
    assert!(!project.exists("build") && project.exists("elsewhere/echo"));
    project.offcc(&["clean", "--out-dir", "elsewhere"]).ok();
    assert_eq!(files(&project), before);
}

#[test]
fn clean_never_removes_the_users_own_files() {
    let project = two_programs();
    project.write("notes/plan.txt", "mine").write("build/mine.txt", "mine");
    for dir in ["notes", ".", "build"] {
        project.offcc(&["clean", "--out-dir", dir]);
        project.offcc(&["build", "--out-dir", dir]);
        project.offcc(&["clean", "--out-dir", dir]);
    }
    assert!(
        ["notes/plan.txt", "build/mine.txt", "echo.c", "offcc.toml"].iter().all(|path| project.exists(path))
    );
}

#[test]
fn a_plan_has_a_job_for_each_source_architecture_and_stage() {
    let project = library("");
    project.write("l.cu", KERNEL).manifest("[lib.k]\nsources = '*.cu'\narch = ['sm_80', 'sm_90']");
    let plan = project.plan(&[]);
    for kind in ["front-end", "assemble"] {
        let mut subjects: Vec<_> = plan
            .of_kind(kind)
            .iter()
            .map(|job| (job.source.as_deref().unwrap(), job.arch.as_deref().unwrap()))
            .collect();
        subjects.sort();
        assert_eq!(subjects, [("k.cu", "sm_80"), ("k.cu", "sm_90"), ("l.cu", "sm_80"), ("l.cu", "sm_90")]);
    }
    assert_eq!(plan.of_kind("host-compile").len(), 2);
    assert_eq!((&plan.json["version"], &plan.json["artifacts"][0]["name"]), (&1.into(), &"k".into()));
    assert!(plan.json["artifacts"][0]["files"].to_string().contains("libk.a"));
    assert!(!project.exists("build"), "a plan builds nothing");
}

#[test]
fn every_plan_is_a_sound_graph_and_the_same_each_time() {
    for toolchain in Toolchain::ALL {
        let (project, extension) = (Project::new(), toolchain.extension());
        project.write(format!("a/k.{extension}"), KERNEL).write(format!("b/k.{extension}"), KERNEL).manifest(format!(
            "[defaults]\nsources = ['a', 'b']\n{}\n[lib.plain]\n[lib.open]\ndevice-link = 'later'\n\
             [lib.shared]\nkind = 'shared'\nlto = true\n[bin.x]\ndeps = ['plain', 'open', 'shared']\nsave-temps = true",
            toolchain.settings()
        ));
        let plan = project.plan(&[]);
        let mut made = HashSet::new();
        for (index, job) in plan.jobs.iter().enumerate() {
            assert!(!job.outputs.is_empty() && job.after.iter().all(|&earlier| earlier < index), "{job:?}");
            assert!(!["sh", "bash"].contains(&job.program()), "{job:?}");
            for input in &job.inputs {
                let is_awaited = job.after.iter().any(|&earlier| plan.jobs[earlier].outputs.contains(input));
                assert!(is_awaited || project.exists(input), "nothing makes {input} for {job:?}");
            }
            assert!(job.outputs.iter().all(|output| made.insert(output)), "{job:?} shares an output");
        }
        assert_eq!(project.plan(&[]).json, plan.json, "{toolchain:?}");
    }
}

#[test]
fn a_plan_prints_as_text_and_dot() {
    let project = library("arch = 'sm_80'");
    let plan = project.plan(&[]);
    let printed = project.offcc(&["plan"]).ok().stdout;
    assert!(printed.contains("assemble k: k.cu (sm_80)") && printed.contains("ptxas"), "{printed}");
    assert_eq!(project.offcc(&["plan", "--format", "text"]).ok().stdout, printed);
    let dot = project.offcc(&["plan", "--format", "dot"]).ok().stdout;
    assert!(dot.starts_with("digraph") && dot.trim_end().ends_with('}'), "{dot}");
    assert_eq!(dot.matches(" -> ").count(), plan.jobs.iter().map(|job| job.after.len()).sum::<usize>());
}

#[test]
fn doctor_chooses_a_working_set_with_no_manifest_and_no_flag() {
    let mut project = Project::new();
    plug_in(&mut project, "8.6", "13.0");
    let report = project.offcc(&["doctor", "--json"]).ok().json();
    assert_eq!(report["version"], 1);
    assert!(report["target"]["triple"].as_str().unwrap().contains("linux"));
    assert_eq!(
        (&report["gpus"][0]["arch"], &report["gpus"][0]["name"]),
        (&"sm_86".into(), &"Test GPU".into())
    );
    assert!(report["clangs"].as_array().unwrap().len() >= 2 && report["host_compiler"]["path"].is_string());
    for (name, version) in [("cuda", "13."), ("cuda-clang", "22."), ("hip", "19."), ("openmp", "19.")] {
        let toolchain =
            report["toolchains"].as_array().unwrap().iter().find(|each| each["name"] == name).unwrap();
        assert!(
            toolchain["compiler"]["version"].as_str().is_some_and(|found| found.starts_with(version)),
            "{toolchain}"
        );
        assert!(
            ["chosen_archs", "supported_archs", "reasons"].iter().all(|list| toolchain[list][0].is_string()),
            "{toolchain}"
        );
    }
    project.offcc(&["doctor"]).ok().says(&[
        &text(cuda_root()),
        "Test GPU",
        "clang 19",
        "passed over: clang 22",
    ]);
}

#[test]
fn doctor_gives_the_fix_for_what_is_missing() {
    let mut project = Project::new();
    hide_wheels(&mut project);
    let nowhere = project.path("nowhere");
    project.env("HIP_DEVICE_LIB_PATH", nowhere);
    project.offcc(&["doctor"]).ok().says(&[
        "no CUDA toolkit",
        "offcc toolkit install cuda",
        "no ROCm",
        "apt install hipcc",
    ]);
    assert!(
        examined(&project, "cuda")["error"].is_string() && examined(&project, "openmp")["error"].is_null()
    );
}

#[test]
fn the_cache_can_be_moved_or_turned_off() {
    let mut project = library("arch = 'sm_80'");
    let (user, chosen) = (project.path("user"), project.path("chosen"));
    project.env("XDG_CACHE_HOME", &user).env("OFFCC_CACHE_DIR", &chosen).env("OFFCC_CACHE", "off").plan(&[]);
    assert!(!user.exists() && !chosen.exists());
    project.unset("OFFCC_CACHE").plan(&[]);
    assert!(!user.exists() && chosen.exists());
    project.env("OFFCC_CACHE_DIR", "").plan(&[]);
    assert!(user.join("offcc").exists());
}
