//! Too little memory or disk, a tool that goes wrong, and damaged records.

use super::{assert_recovers, hooked, measured};
use crate::fixtures::{assert_idle, counting, most_at_once, ptx};
use crate::support::{OFFCC, Project, Run};

#[track_caller]
fn one_error(run: Run, parts: &[&str]) -> Run {
    assert_eq!(run.stderr.lines().filter(|line| line.starts_with("error: ")).count(), 1, "{run}");
    run.exits(1).says(parts).never_says("failed too").never_says("panicked")
}

#[test]
fn large_compiles_run_fewer_at_once_by_a_guess_and_then_by_their_peaks() {
    let large = |rest: &str| format!("dd if=/dev/zero of=/dev/null bs=100M count=1 status=none\n{rest}");
    let (first, later) = (counting("first", 1), counting("counts", 3));
    let hook = large(&format!("if [ -e first ]; then\n{later}\nelse\n{first}\nfi"));
    let mut project = hooked(&["a", "b", "c", "d"], &hook);
    // Until one has finished, each is taken to need 1 GiB. That one shows that there is room for the rest.
    project.env("OFFCC_MEMORY", "1G").build(&["-j", "4"]);
    assert_eq!((project.read("first").as_str(), most_at_once(&project)), ("1\n", 3));
    project.env("OFFCC_MEMORY", "280M").write("hook", large(&counting("counts", 2)));
    project.write("counts", "").build(&["-j", "4", "--define", "AGAIN"]);
    assert_eq!(most_at_once(&project), 2);
    project.env("OFFCC_MEMORY", "1M").write("hook", large(&counting("counts", 1)));
    project.write("counts", "").build(&["-j", "4"]);
    assert_eq!(project.read("counts"), "1\n".repeat(4));
    project
        .env("OFFCC_MEMORY", "much")
        .offcc(&["build", "--define", "X"])
        .exits(2)
        .says(&["OFFCC_MEMORY", "16G"]);
}

#[test]
fn a_killed_compiler_runs_again_alone() {
    let hook = format!(
        "if [ $name = a ] && mkdir killed 2>/dev/null; then kill -9 $$; fi\n{}",
        counting("$name.count", 1)
    );
    let project = hooked(&["a", "b", "c", "d"], &hook);
    project.build(&["-j", "3"]).says(&["a.c seems to have run out of memory", "alone"]).never_says("error");
    assert_eq!(project.read("a.count"), "1\n");
    assert_idle(project.build(&[]));
    assert_recovers(&project);
}

#[test]
fn a_compiler_that_is_killed_twice_is_explained_also_behind_its_driver() {
    // gcc itself survives, and reports on its cc1.
    for hook in ["echo >>tries; kill -9 $$", "echo >>tries; exec $real -B killed/ \"$@\""] {
        let project = hooked(&["a"], hook);
        project.script("killed/cc1", "kill -9 $$");
        one_error(
            project.offcc(&["build"]),
            &["a.c failed", "out of memory", "no other job", "available", "more memory"],
        );
        assert_eq!(project.read("tries"), "\n\n");
        assert_recovers(&project);
    }
}

#[test]
fn an_error_that_quotes_words_about_memory_is_an_ordinary_one() {
    let project = hooked(&["a"], "");
    project.write("src/a.c", "int a = undeclared(\"LLVM ERROR: out of memory, No space left on device\");");
    one_error(project.offcc(&["build"]), &["undeclared"]).never_says("alone").never_says("disk");
}

#[test]
fn a_tool_that_crashes_or_vanishes_gives_one_message() {
    let project = hooked(&["a", "b"], "ulimit -c 0; echo half >$out; kill -SEGV $$");
    one_error(
        project.offcc(&["build", "-j", "1"]),
        &["a.c failed", "gcc crashed", "SIGSEGV", "another version"],
    );
    project.write("hook", "mv own/gcc own/gone");
    one_error(project.offcc(&["build", "-j", "1"]), &["b.c failed", "cannot run", "own/gcc", "put it back"]);
    project.run("mv", &["own/gone", "own/gcc"]).ok();
    assert_recovers(&project);
}

#[test]
fn a_full_disk_stops_even_a_build_that_keeps_going() {
    let hook = format!("{}\nexec $real -S src/$name.c -o /dev/full", counting("counts", 2));
    let project = measured(&["a", "b", "c", "d"], &hook);
    let run = one_error(project.offcc(&["build", "-j", "2", "--keep-going"]), &["disk is full", "make room"]);
    assert_eq!((run.count("No space left"), run.count("] host-compile")), (1, 2), "{run}");
    assert_recovers(&project);
}

fn build_with_files_of_at_most(project: &Project, bytes: usize, signal: &str) -> Run {
    project.run("env", &[signal, "prlimit", "--core=0", &format!("--fsize={bytes}"), OFFCC, "build"])
}

#[test]
fn a_disk_that_fills_at_any_point_gives_one_message() {
    let project = hooked(&["a", "b"], "");
    project.write("src/b.c", "char b[20000] = {1};");
    for bytes in [0, 10, 100, 300, 1000, 10_000, 20_000] {
        one_error(build_with_files_of_at_most(&project, bytes, "--default-signal=XFSZ"), &["make room"]);
    }
    assert_recovers(&project);
}

#[test]
fn an_output_that_ptxas_cut_short_without_a_word_is_not_kept() {
    let mut project = ptx("format = 'cubin'");
    project.env("OFFCC_CACHE", "off");
    // The table is large only in the cubin, so only ptxas meets the limit.
    project.write(
        "k.cu",
        "__device__ char table[4000000] = {1};\n__global__ void k(char* out) { *out = table[*out]; }",
    );
    one_error(
        build_with_files_of_at_most(&project, 3_000_000, "--ignore-signal=XFSZ"),
        &["assemble k", "no room to write"],
    );
    project.build(&[]);
    assert!(project.bytes("build/k/k.sm_80.cubin").len() > 4_000_000);
}

#[test]
fn damaged_records_cost_only_time() {
    let project = hooked(&["a", "b"], "");
    project.build(&[]);
    let expected = project.bytes("build/libk.a");
    for name in ["build/.offcc/state", "build/.offcc/history"] {
        let whole = project.bytes(name);
        let (middle, version) = (whole.len() / 2, whole.iter().position(|&byte| byte == b'\n').unwrap() - 1);
        let changed = |at: usize| [&whole[..at], &[whole[at] ^ 8], &whole[at + 1..]].concat();
        for damaged in
            [Vec::new(), whole[..middle].to_vec(), changed(middle), changed(version), vec![0xff; 500]]
        {
            project.write(name, damaged).write("build/libk.a", "stale").build(&[]);
            assert!(project.bytes("build/libk.a") == expected);
            assert_idle(project.build(&[]));
        }
    }
}
