//! `offcc export ninja`, run by the real Ninja.

use crate::fixtures::{KERNEL, Toolchain, printing};
use crate::support::{Project, Run};

#[track_caller]
fn ninja(project: &Project, dir: &str) -> Run {
    project.run("ninja", &["-C", dir]).ok()
}

fn assert_ninja_builds_and_tracks(toolchain: Toolchain) {
    let project = Project::named("a b$c");
    let source = format!("src $x/k.{}", toolchain.extension());
    project.write(
        &source,
        format!("#include \"value.h\"\n{}", toolchain.source("value", "VALUE + sizeof(TEXT)")),
    );
    project.write("inc $x/value.h", "#define VALUE 30\n").write("main.c", printing(&["value"]));
    project.manifest(format!(
        "[lib.k]\nsources = 'src $x'\ninclude = ['inc $x']\ndefine = ['TEXT=\"$a, #b; c|d\"']\nrdc = true\n{}\n\
         [bin.x]\nsources = 'main.c'\ndeps = ['k']",
        toolchain.settings()
    ));
    project.offcc(&["export", "ninja"]).ok();
    assert!(!project.exists("build/x"));
    ninja(&project, "build");
    assert_eq!(project.run("build/x", &[]).ok().stdout, "42\n");
    ninja(&project, "build").says(&["no work to do"]);
    ninja(project.write("inc $x/value.h", "#define VALUE 40\n"), "build").never_says("main.c");
    assert_eq!(project.run("build/x", &[]).ok().stdout, "52\n");
    ninja(&project, "build").says(&["no work to do"]);
}

#[test]
fn ninja_builds_and_tracks_nvcc() {
    assert_ninja_builds_and_tracks(Toolchain::Nvcc);
}

#[test]
#[ignore = "slow: scripts/test --matrix runs it"]
fn ninja_builds_and_tracks_clang_cuda() {
    assert_ninja_builds_and_tracks(Toolchain::ClangCuda);
}

#[test]
#[ignore = "slow: scripts/test --matrix runs it"]
fn ninja_builds_and_tracks_hip() {
    assert_ninja_builds_and_tracks(Toolchain::Hip);
}

#[test]
fn ninja_builds_and_tracks_openmp() {
    assert_ninja_builds_and_tracks(Toolchain::OpenMp);
}

#[test]
fn ninja_makes_the_same_image_and_needs_no_cache() {
    let mut project = Project::with(&[("k.cu", KERNEL)]);
    project.manifest("[device.k]\nsources = 'k.cu'\nformat = 'cubin'").build(&["--arch", "sm_90"]);
    let cache = project.path("cache");
    project
        .env("OFFCC_CACHE_DIR", &cache)
        .offcc(&["export", "ninja", "--out-dir", "other", "--arch", "sm_90"])
        .ok();
    std::fs::remove_dir_all(&cache).unwrap();
    ninja(&project, "other");
    assert!(project.bytes("other/k/k.sm_90.cubin") == project.bytes("build/k/k.sm_90.cubin"));
}

#[test]
fn the_export_follows_the_manifest_and_its_globs_and_keeps_its_flags() {
    let project = Project::with(&[(
        "src/main.c",
        "int extra __attribute__((weak));\nint main(void) { return A + B + extra; }",
    )]);
    project.manifest("[bin.x]\nsources = 'src/*.c'\ndefine = ['A=1']");
    project.offcc(&["export", "ninja", "--define", "B=10"]).ok();
    ninja(&project, "build");
    project.run("build/x", &[]).exits(11);
    ninja(project.manifest("[bin.x]\nsources = 'src/*.c'\ndefine = ['A=2']"), "build");
    project.run("build/x", &[]).exits(12);
    ninja(project.write("src/extra.c", "int extra = 100;"), "build");
    project.run("build/x", &[]).exits(112);
    ninja(&project, "build").says(&["no work to do"]);
}
