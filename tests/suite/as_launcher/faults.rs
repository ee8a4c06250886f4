//! No state of the cache, and no kill, breaks a call or leaves a wrong output.

use std::fs;
use std::process::Stdio;
use std::time::Duration;

use super::call::{cached, outcomes};
use crate::support::{OFFCC, Project, cuda_tool, machine_code, text};

#[test]
fn a_broken_cache_breaks_no_call() {
    let mut project = cached(Project::with(&[("a.c", "int a(void) { return 1; }\n"), ("file", "")]));
    project.run("gcc", &["-c", "a.c", "-o", "theirs.o"]).ok();
    let compile = |project: &Project| {
        let run = project.write("a.o", "").offcc(&["gcc", "-c", "a.c"]).ok();
        assert!(project.bytes("a.o") == project.bytes("theirs.o") && run.stderr.is_empty(), "{run}");
        outcomes(project).pop().unwrap()
    };
    assert_eq!([compile(&project), compile(&project)], ["miss", "hit"]);
    for entry in walkdir::WalkDir::new(project.path("../cache")).into_iter().map(Result::unwrap) {
        if entry.file_type().is_file() {
            let bytes = fs::read(entry.path()).unwrap();
            fs::write(entry.path(), &bytes[..bytes.len() / 2]).unwrap();
        }
    }
    assert_eq!([compile(&project), compile(&project)], ["miss", "hit"]);
    let file = project.path("file");
    assert_eq!(compile(project.env("OFFCC_CACHE_DIR", &file)), "miss");
    assert_eq!(compile(project.env("OFFCC_CACHE_SIZE", "much")), "offcc-error");
    assert_eq!(compile(project.env("OFFCC_CACHE", "off")), "cache-off");
    assert_eq!(
        compile(project.unset("OFFCC_CACHE").env("OFFCC_CACHE_SIZE", "1G").env("TMPDIR", &file)),
        "offcc-error"
    );
}

/// Sixteen calls at once, for eight sources, each killed at a random time in all rounds but the last.
fn survives_kills(
    compiler: &[&str],
    extension: &str,
    source: &str,
    longest: u64,
    code: impl Fn(&Project, &str) -> Vec<u8>,
) {
    let (project, mut random) = (cached(Project::new()), fastrand::Rng::with_seed(15));
    for number in 0..8 {
        let name = format!("s{number}.{extension}");
        project.write(&name, source.replace('@', &number.to_string()));
        project
            .run(compiler[0], &[&compiler[1..], &["-c", &name, "-o", &format!("{number}.theirs")]].concat())
            .ok();
    }
    let mut killed = 0;
    for is_last in [false, false, false, true] {
        let start = |number: usize| {
            let mut command = project.command(OFFCC);
            command.args(compiler).args([
                "-c",
                &format!("s{}.{extension}", number % 8),
                "-o",
                &format!("{number}.o"),
            ]);
            command.stdout(Stdio::null()).spawn().unwrap()
        };
        let mut calls = Vec::from_iter((0..16).map(start));
        random.shuffle(&mut calls);
        for call in calls.iter_mut().filter(|_| !is_last) {
            std::thread::sleep(Duration::from_millis(random.u64(..longest)));
            // SAFETY: takes no pointer, and the child has not been awaited.
            unsafe {
                libc::kill(
                    call.id() as i32,
                    random.choice([libc::SIGKILL, libc::SIGTERM, libc::SIGINT]).unwrap(),
                )
            };
        }
        for status in calls.iter_mut().map(|call| call.wait().unwrap()) {
            assert!(status.success() || !is_last && status.code().is_none(), "{status}");
            killed += usize::from(!status.success());
        }
        for number in (0..16).filter(|number| is_last || project.exists(format!("{number}.o"))) {
            assert!(
                code(&project, &format!("{number}.o")) == code(&project, &format!("{}.theirs", number % 8)),
                "{number}"
            );
        }
    }
    assert!(killed > 0);
}

#[test]
fn sixteen_calls_with_random_kills_leave_every_output_right() {
    let source = "#include <cstdio>\nint number() { return std::printf(\"@\"); }\n";
    survives_kills(&["g++", "-O2"], "cpp", source, 30, |project, file| project.bytes(file));
}

#[test]
#[ignore = "slow: scripts/test --matrix runs it"]
fn sixteen_calls_of_nvcc_with_random_kills_leave_every_output_right() {
    let source = "__global__ void kernel(int* out) { *out = @ + 1; }\n";
    let code = |project: &Project, file: &str| {
        machine_code::of(project.path(file)).into_values().flatten().collect()
    };
    survives_kills(&[&text(cuda_tool("nvcc")), "-arch=sm_80"], "cu", source, 400, code);
}

#[test]
fn a_call_leaves_no_temporary_file() {
    let mut project =
        cached(Project::with(&[("a.c", "int a;\n"), ("bad.c", "int;;(\n"), ("../temp/.keep", "")]));
    let temp = project.path("../temp");
    project.env("TMPDIR", &temp);
    project.offcc(&["clang-19", "-c", "a.c"]).ok();
    project.offcc(&["clang-19", "-c", "bad.c"]).exits(1);
    assert_eq!(project.run("find", &[&text(&temp), "-path", "*/calls/*"]).ok().stdout, "");
}

#[test]
#[ignore = "slow: scripts/test --matrix runs it"]
fn a_call_after_a_killed_one_has_all_its_warnings() {
    let project = cached(Project::with(&[("k.cu", "__global__ void k() {\nint idle; }\n")]));
    let nvcc = text(crate::fixtures::linked_toolkit(&project, "../cuda").join("bin/nvcc"));
    crate::fixtures::wrap_tool(
        &project,
        "../cuda",
        "bin/ptxas",
        "[ ! -e armed ] || { rm armed; kill -KILL $PPID; }; exec \"$real\" \"$@\"",
    );
    let args = [&*nvcc, "-cubin", "-arch=sm_80", "k.cu"];
    assert_eq!(project.write("armed", "").offcc(&args).code, None);
    project.offcc(&args).ok().says(&["idle"]);
}
