//! `[headers.NAME]`, `system-include` and the `public-` settings, in a manifest.

use std::path::PathBuf;

use crate::fixtures::{Toolchain, assert_idle, snapshot};
use crate::support::{OFFCC, Project, text, tool};

/// A program that prints `N` from the first of two commits in `../remote`.
fn pinned() -> (Project, String) {
    let mut project = Project::with(&[
        ("main.c", "#include <n.h>\n#include <stdio.h>\nint main(void) { printf(\"%d\", N); }"),
        ("../remote/lib [1]/include/n.h", "#include <deep/m.h>\n#define N M\n"),
        ("../remote/more/deep/m.h", "#define M 1\n"),
        ("../remote/tests/more/large.bin", ""),
        ("../remote/README", ""),
    ]);
    let rev = project.commit("../remote");
    project.write("../remote/more/deep/m.h", "#define M 2\n").commit("../remote");
    let table = format!("git = '../remote'\nrev = '{rev}'\ninclude = ['lib [1]/include', './more/']");
    project.manifest(format!("[bin.app]\nsources = 'main.c'\ndeps = 'my-lib'\n[headers.my-lib]\n{table}"));
    let cache = project.path("../cache");
    project.env("OFFCC_CACHE_DIR", cache);
    (project, rev)
}

fn fetched(project: &Project) -> Vec<PathBuf> {
    let paths = snapshot(&project.path("../cache/header-libraries-1")).into_iter().map(|(path, ..)| path);
    paths.filter(|path| path.is_file() && path.extension().is_none_or(|end| end != "lock")).collect()
}

#[test]
fn concurrent_builds_fetch_the_named_directories_of_the_pinned_commit_once() {
    let (mut project, _) = pinned();
    project.script(
        "../bin/git",
        &format!("echo \"$*\" >>'{}'; exec '{}' \"$@\"", text(project.path("log")), text(tool("git"))),
    );
    // As in one of git's hooks.
    let own = project.path("own.git");
    project.first_on_path("../bin").env("GIT_DIR", own);
    let builds =
        ["a", "b", "c"].map(|out| project.command(OFFCC).args(["build", "--out-dir", out]).spawn().unwrap());
    builds.into_iter().for_each(|mut build| assert!(build.wait().unwrap().success()));
    assert_eq!(project.run("./c/app", &[]).ok().stdout, "1");
    assert_eq!(project.read("log").matches(" fetch ").count(), 1);
    assert_eq!(
        Vec::from_iter(fetched(&project).iter().map(|path| text(path.file_name().unwrap()))),
        ["n.h", "m.h"]
    );
    assert!(!project.exists("own.git"));

    std::fs::rename(project.path("../remote"), project.path("../copy")).unwrap();
    assert_idle(project.build(&["--out-dir=a"]));
    project.env("OFFCC_HEADERS_MY_LIB", "../copy").build(&["--out-dir=a"]);
    assert_eq!(project.run("./a/app", &[]).ok().stdout, "2");
    project
        .env("OFFCC_HEADERS_MY_LIB", "..")
        .offcc(&["build"])
        .exits(2)
        .says(&["has no directory", "OFFCC_HEADERS_MY_LIB"]);
}

#[test]
fn a_wrong_table_or_a_failed_fetch_names_its_cause_and_leaves_nothing() {
    let (project, rev) = pinned();
    let (good, absent) = (project.read("offcc.toml"), "0".repeat(39) + "1");
    for (old, new, said) in [
        (&*rev, "v1.0", "is not the full hash of a commit"),
        (&rev, &absent, "git cannot fetch the commit"),
        ("'../remote'", "'--upload-pack=true'", "is not a git repository"),
        ("'../remote'", "'../absent'", "OFFCC_HEADERS_MY_LIB"),
        ("./more/", "more/../..", "is not a directory inside the repository"),
        ("./more/", "/usr/include", "is not a directory inside the repository"),
        ("./more/", "m*", "has no directory `m*`"),
        ("rev =", "tag =", "unknown key `tag`"),
        ("git =", "# git =", "`my-lib` has no `git`"),
        ("my-lib", "app", "two artifacts are named `app`"),
    ] {
        let run = project.manifest(good.replace(old, new)).offcc(&["build"]).says(&[said, "offcc.toml:"]);
        assert_ne!(run.code, Some(0), "{run}");
    }
    assert_eq!(fetched(&project), [] as [PathBuf; 0]);
}

#[test]
fn system_include_keeps_a_headers_warnings_out_under_nvcc() {
    let project =
        Project::with(&[("vendor/noisy.h", "inline __device__ int noisy() { int unused; return 1; }\n")]);
    project.write("k.cu", format!("#include <noisy.h>\n{}", Toolchain::Nvcc.source("k", "1")));
    let manifest = |key| format!("[device.k]\nsources = 'k.cu'\narch = 'sm_80'\n{key} = 'vendor'");
    project.manifest(manifest("include")).build(&[]).says(&["unused"]);
    project.manifest(manifest("system-include")).build(&[]).never_says("unused");
}

#[test]
fn public_settings_reach_all_dependents_and_give_way_to_their_own() {
    let project = Project::with(&[("a.cpp", ""), ("b.cpp", ""), ("inc/h.h", "")]);
    project.manifest(
        "[defaults]\narch = 'sm_80'\npublic-define = 'ALL'\n\
         [lib.h]\nsystem-include = 'inc'\ndefine = 'OWN'\npublic-define = 'P=1'\n\
         public-flags = '--use_fast_math'\npublic-model = 'cuda'\n\
         [lib.a]\nsources = 'a.cpp'\ndeps = 'h'\n[bin.b]\nsources = 'b.cpp'\ndeps = 'a'\nlanguage = 'c++'",
    );
    let plan = project.plan(&[]);
    let front_ends = plan.of_kind("front-end");
    assert!(matches!(front_ends[..], [job] if job.artifact == "a" && job.has("-ftz=1")), "{front_ends:?}");
    let job = plan.of_kind("host-compile").into_iter().find(|job| job.artifact == "b").unwrap();
    assert!(job.has("-DP=1") && job.has("-isysteminc") && !job.has("-DOWN"), "{job:?}");
    project.build(&["h"]);
    assert!(project.read("build/h.pc").contains("-DP=1"));
}
