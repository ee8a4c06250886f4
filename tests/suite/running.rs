//! How jobs are scheduled, what is printed, and what a failure leaves behind.

use crate::fixtures::{KERNEL, MAIN, Toolchain, assert_idle, library, ptx};
use crate::support::{OFFCC, Project, text, tool};

#[test]
fn progress_is_one_plain_line_a_job_on_stderr() {
    let project = library("arch = 'sm_80'");
    let planned = project.plan(&[]).jobs.len();
    let run = project.build(&[]).never_says("\x1b").never_says("\r");
    assert_eq!((run.jobs().len(), run.stdout.as_str()), (planned, ""), "{run}");
    run.says(&[&format!("[{planned}/{planned}] "), "assemble k: k.cu (sm_80)"]).never_says("ptxas");
    project.build(&["-v", "--arch", "sm_90"]).says(&["ptxas"]);
}

#[test]
fn a_terminal_gets_a_progress_bar() {
    let mut project = ptx("");
    let run = project
        .env("TERM", "xterm")
        .run("script", &["-qec", &format!("stty cols 100 rows 24; '{OFFCC}' build"), "log"]);
    run.ok().says(&["\x1b[2K"]);
    assert!(project.exists("build/k/k.sm_80.ptx"));
}

#[test]
#[ignore = "slow: scripts/test --matrix runs it"]
fn a_message_comes_whole_and_once_however_many_architectures_there_are() {
    for (toolchain, archs) in [
        (Toolchain::Nvcc, "sm_80,sm_90"),
        (Toolchain::Hip, "gfx908,gfx90a"),
        (Toolchain::OpenMp, "host,sm_80"),
    ] {
        let name = format!("k.{}", toolchain.extension());
        let old = "[[deprecated(\"use the new one\")]] constexpr int old = 1;\n";
        let project = Project::with(&[(
            &name,
            &(old.to_owned() + &toolchain.source("k", "1") + "int user() { return old; }\n"),
        )]);
        project.manifest(format!("[lib.k]\nsources = '{name}'\n{}", toolchain.settings()));
        let warned = project.build(&["--arch", archs]).says(&["int user() { return old; }"]);
        // nvcc's front end and the host compiler each have their own words for it.
        let lines: Vec<&str> = warned
            .stderr
            .lines()
            .filter(|line| line.contains("warning") && line.contains("deprecated"))
            .collect();
        assert!(!lines.is_empty() && lines.iter().all(|line| warned.count(line) == 1), "{warned}");

        project.write(&name, toolchain.source("k", "1") + "int broken() { return undeclared_name; }\n");
        let failed = project.offcc(&["build", "--arch", archs, "--keep-going"]).exits(1);
        assert_eq!(failed.count("int broken() { return undeclared_name; }"), 1, "{failed}");
    }
}

#[test]
fn warnings_in_host_code_are_shown() {
    let project = Project::with(&[("main.c", "int main(void) { int idle; return 1 / 0; }")]);
    project
        .manifest("[bin.x]\nsources = 'main.c'")
        .build(&[])
        .says(&["division by zero"])
        .never_says("unused");
    project.build(&["--host-flags=-Wall"]).says(&["unused variable"]);
}

#[test]
fn a_message_for_one_architecture_is_not_lost() {
    let project = ptx("");
    project.write("k.cu", format!("#if __CUDA_ARCH__ == 900\n#error not on Hopper\n#endif\n{KERNEL}"));
    project.offcc(&["build", "--arch", "sm_80,sm_90"]).exits(1).says(&["not on Hopper", "sm_90"]);
}

#[test]
fn a_failed_link_leaves_no_half_written_program() {
    let mut project = Project::with(&[("main.c", "int main(void) { return 7; }")]);
    project.manifest("[bin.x]\nsources = 'main.c'");
    // Compiles as usual, but runs out of disk in a link.
    let full = format!(
        "{} \"$@\" || exit\ncase \" $* \" in *' -c '* | *' -E '*) exit 0;; esac\n[ -e '{}' ] || exit 0\n\
         while [ \"$1\" != -o ]; do shift; done\ntruncate -s 100 \"$2\"; echo 'No space left' >&2; exit 1",
        text(tool("gcc")),
        text(project.path("full")),
    );
    let compiler = project.script("own/gcc", &full);
    project.env("CC", &compiler).env("CXX", &compiler);
    project.write("full", "").offcc(&["build"]).exits(1).says(&["No space left"]);
    assert!(!project.exists("build/x"));
    std::fs::remove_file(project.path("full")).unwrap();
    project.offcc(&["run"]).exits(7);
}

#[test]
fn a_failure_is_repeated_until_it_is_fixed() {
    let project = Project::with(&[("main.c", MAIN)]);
    project.manifest("[bin.x]\nsources = 'main.c'").build(&[]);
    project.write("main.c", "int main(void) { return oops; }");
    for _ in 0..2 {
        project.offcc(&["run"]).exits(1).says(&["main.c:1", "oops"]);
    }
    project.write("main.c", MAIN).offcc(&["run"]).ok();
}

#[test]
fn keep_going_reports_every_failure_and_builds_the_rest() {
    let project = Project::with(&[("a.c", "#error first"), ("b.c", "#error second"), ("main.c", MAIN)]);
    project.manifest("[bin.bad]\nsources = ['a.c', 'b.c']\n[bin.good]\nsources = 'main.c'");
    let stopped = project.offcc(&["build", "-j", "1"]).exits(1);
    assert_eq!(stopped.count("error: #error"), 1, "{stopped}");
    project.offcc(&["build", "-j", "1", "--keep-going"]).exits(1).says(&["#error first", "#error second"]);
    assert!(project.exists("build/good") && !project.exists("build/bad"));
}

#[test]
fn a_jobserver_that_make_did_not_pass_on_does_not_stop_the_build() {
    let project = ptx("");
    project.write("Makefile", format!("all:\n\t'{OFFCC}' build\n")).run("make", &["-j2"]).ok();
    assert!(project.exists("build/k/k.sm_80.ptx"));
}

#[test]
fn two_builds_in_one_directory_take_turns() {
    let project = ptx("format = 'fatbin'");
    let runs = std::thread::scope(|scope| {
        [(); 2].map(|()| scope.spawn(|| project.build(&[]))).map(|build| build.join().unwrap())
    });
    assert_eq!(runs.iter().map(|run| run.jobs().len()).sum::<usize>(), project.plan(&[]).jobs.len());
    assert_idle(project.build(&[]));
}
