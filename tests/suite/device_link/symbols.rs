//! Undefined and duplicate device symbols are reported demangled, with their files and the fix.

use super::kit::{FIRST, Kit, SCALE, each, two_files};
use crate::support::Project;

/// offcc's own report, without the progress lines and the tools' words, which name files too.
#[track_caller]
fn assert_reports(project: &Project, parts: &[&str]) {
    let run = project.offcc(&["build"]).exits(1);
    let is_ours = |line: &&str| ["error:", "  note:", "  help:"].iter().any(|start| line.starts_with(start));
    let report = run.stderr.lines().filter(is_ours).collect::<Vec<_>>().join("\n");
    for part in parts.iter().chain(&["help:"]) {
        assert!(report.contains(part), "expected {part:?} in the report of {run}");
    }
    assert!(!project.exists("build/app"));
}

each!(a_call_across_files_needs_rdc: nvcc; slow: clang hip);
fn a_call_across_files_needs_rdc(kit: &Kit) {
    assert_reports(&two_files(kit, ""), &["scale(int)", "first.cu", "rdc"]);
}

fn undefined_with(kit: &Kit, setting: &str) {
    let manifest = format!("[bin.app]\nsources = [\"main.cpp\", \"first.cu\"]\n{setting}");
    assert_reports(&kit.project(&manifest, &[FIRST], &["first"]), &["scale(int)", &kit.spell("first.cu")]);
}

each!(undefined: nvcc openmp; slow: clang hip);
fn undefined(kit: &Kit) {
    undefined_with(kit, "rdc = true");
}

each!(undefined_under_lto: nvcc; slow: clang);
fn undefined_under_lto(kit: &Kit) {
    undefined_with(kit, "lto = true");
}

each!(duplicate: nvcc openmp; slow: clang hip);
fn duplicate(kit: &Kit) {
    let manifest = "[bin.app]\nsources = [\"main.cpp\", \"first.cu\", \"again.cu\"]\nrdc = true";
    let first = format!("{}\n{}", SCALE.1, FIRST.1);
    let project = kit.project(manifest, &[("first.cu", &first), ("again.cu", SCALE.1)], &["first"]);
    assert_reports(&project, &["scale(int)", &kit.spell("first.cu"), &kit.spell("again.cu")]);
}

each!(a_call_into_a_sealed_library_needs_later: nvcc openmp; slow: clang hip);
fn a_call_into_a_sealed_library_needs_later(kit: &Kit) {
    let manifest = "[lib.maths]\nsources = [\"scale.cu\"]\nrdc = true\n\
                    [bin.app]\nsources = [\"main.cpp\", \"first.cu\"]\ndeps = [\"maths\"]\nrdc = true";
    let project = kit.project(manifest, &[FIRST, SCALE], &["first"]);
    assert_reports(&project, &["scale(int)", "maths", "device-link = \"later\""]);
}
