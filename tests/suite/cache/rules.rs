//! Exported rules, whose jobs each run in a process of their own.

use super::{cached, misses, printed, printer, remove_outputs, started};
use crate::fixtures::{Toolchain, printing};
use crate::support::{Project, Run};

#[track_caller]
fn ninja(project: &Project, args: &[&str]) -> Run {
    project.run("ninja", &[&["-C", "build"], args].concat()).ok()
}

#[track_caller]
fn exported(project: &Project) -> &Project {
    project.offcc(&["export", "ninja"]).ok();
    project
}

#[track_caller]
fn assert_ninja_prints(project: &Project, expected: &str) {
    ninja(project, &[]);
    assert_eq!(project.run("build/p", &[]).ok().stdout, expected);
    ninja(project, &[]).says(&["no work to do"]);
}

/// It prints `N` of `late/n.h`, unless `early` has such a header.
fn with_header() -> Project {
    let project = printer("#include <n.h>", "\"%d\", N", "include = ['early', 'late']");
    project.write("early/other.h", "").write("late/n.h", "#define N 1\n");
    project
}

fn assert_shares_the_cache(toolchain: Toolchain) {
    let file = format!("k.{}", toolchain.extension());
    let source = format!("#include \"value.h\"\n{}", toolchain.source("value", "VALUE"));
    let project = cached(Project::with(&[(&file, &source), ("main.c", &printing(&["value"]))]));
    project.manifest(format!(
        "[lib.k]\nsources = '{file}'\n{}\n[bin.p]\nsources = 'main.c'\ndeps = 'k'",
        toolchain.settings()
    ));
    project.write("value.h", "#define VALUE 1\n").build(&[]);
    exported(remove_outputs(&project));
    assert_eq!(misses(&project, || assert_ninja_prints(&project, "1\n")), 0);
    // Restored jobs have told Ninja of their headers.
    project.write("value.h", "// One.\n#define VALUE 1\n");
    assert_eq!(misses(&project, || assert_ninja_prints(&project, "1\n")), 2);
    assert_ninja_prints(project.write("value.h", "#define VALUE 2\n"), "2\n");
    // offcc itself finds OpenMP's regions in each pass's text, and keeps no result of that.
    let own = if toolchain == Toolchain::OpenMp { &["preprocess"; 2][..] } else { &[] };
    assert_eq!(started(&remove_outputs(&project).build(&[])), [&["link"], own].concat());
}

#[test]
#[ignore = "slow: scripts/test --matrix runs it"]
fn rules_share_the_cache_with_builds_and_only_preprocess_after_a_comment() {
    assert_shares_the_cache(Toolchain::Nvcc);
}

#[test]
#[ignore = "slow: scripts/test --matrix runs it"]
fn they_do_under_clang_too() {
    [Toolchain::ClangCuda, Toolchain::Hip, Toolchain::OpenMp].into_iter().for_each(assert_shares_the_cache);
}

#[test]
fn without_a_cache_a_comment_still_compiles_nothing_under_ninja_and_make() {
    for generator in ["Ninja", "Unix Makefiles"] {
        let mut project = with_header();
        let compiler =
            project.script("../cc", "case \" $* \" in *' -c '*) echo >>log;; esac; exec gcc \"$@\"");
        project.env("CC", compiler).env("OFFCC_CACHE", "off");
        project.offcc(&["export", "cmake", "--out-dir=rules"]).ok();
        project.run("cmake", &["-S", "rules", "-B", "made", "-G", generator]).ok();
        for (header, compiles, expected) in
            [("#define N 1\n", 1, "1"), ("// One.\n#define N 1\n", 0, "1"), ("#define N 2\n", 1, "2")]
        {
            project.write("late/n.h", header).write("log", "").run("cmake", &["--build", "made"]).ok();
            assert_eq!(project.read("log").len(), compiles, "{generator}: {header}");
            assert_eq!(project.run("made/p", &[]).ok().stdout, expected);
        }
    }
}

#[test]
fn a_restored_job_notices_a_shadowing_header() {
    let project = with_header();
    printed(&project);
    assert_eq!(misses(&project, || ninja(exported(remove_outputs(&project)), &[])), 0);
    assert_ninja_prints(project.write("early/n.h", "#define N 2\n"), "2");
}

/// The compile reads the edit, and its stand-in does not show it.
#[test]
fn an_edit_between_two_rules_reaches_neither_the_cache_nor_the_next_build() {
    for header in ["late/n.h", "early/n.h"] {
        let project = with_header();
        let plan = exported(&project).plan(&[]);
        let object = plan.of_kind("host-compile")[0].outputs[0].split_once("build/").unwrap().1;
        let commands = ninja(&project, &["-t", "commands", object]).stdout;
        let [.., preprocess, compile] = commands.lines().collect::<Vec<_>>()[..] else {
            panic!("{commands}")
        };
        let edit = format!("echo '#define N 2' >../{header}; sleep 0.05");
        project.run("sh", &["-ec", &format!("cd build; {preprocess}; {edit}; {compile}")]).ok();
        std::fs::remove_file(project.path(header)).unwrap();
        ninja(project.write("late/n.h", "#define N 1\n"), &[]);
        assert_ninja_prints(&project, "1");
        assert_eq!(printed(remove_outputs(&project)), "1");
    }
}

#[test]
fn a_variable_of_the_build_tool_is_a_part_of_the_key() {
    let mut project =
        printer("#if __has_include(<n.h>)\n#include <n.h>\n#else\n#define N 1\n#endif", "\"%d\", N", "");
    exported(project.write("more/n.h", "#define N 2\n"));
    assert_ninja_prints(project.env("CPATH", "more"), "2");
    assert_eq!(printed(remove_outputs(project.unset("CPATH"))), "1");
}
