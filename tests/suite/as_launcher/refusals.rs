//! Calls that go to the compiler unchanged.

use std::collections::BTreeMap;

use super::call::{cached, outcomes};
use crate::fixtures::{KERNEL, MAIN};
use crate::support::{Project, cuda_tool, text};

#[test]
fn each_is_the_compilers_own_and_is_counted_under_its_reason() {
    let nvcc = text(cuda_tool("nvcc"));
    let calls = [
        ("link", "gcc main.c -o app"),
        ("no-compile", "gcc -E main.c"),
        ("no-compile", "nvcc --version"),
        ("several-sources", "gcc -c main.c other.c"),
        ("other-input", "gcc -c missing.c"),
        ("other-input", "nvcc -c main.c"),
        ("other-output", "gcc -c main.c -o missing/main.o"),
        ("other-output", "gcc -c main.c -o main.c"),
        ("unknown-option", "gcc -c main.c -fnever-heard-of"),
        ("unknown-option", "nvcc -ptx k.cu -Xcompiler -MMD"),
        ("side-files", "gcc -c main.c --coverage"),
        ("side-files", "nvcc -ptx k.cu --keep"),
        ("unlisted-inputs", "gcc -c main.c -B."),
        ("unlisted-inputs", "gcc -c main.c -include p.h"),
        ("unknown-option", "gcc -c main.c -Wp,-MMD,x.d,-MP"),
        ("bad-call", "nvcc -ptx k.cu -arch=sm_1"),
        ("unknown-stage", "nvcc -ptx k.cu -Xcompiler -DA=$PWD"),
        ("unknown-compiler", "./wrapper -c main.c"),
    ];
    let [ours, theirs] = [(); 2].map(|()| {
        let project = cached(Project::with(&[("main.c", MAIN), ("other.c", ""), ("k.cu", KERNEL)]));
        project.write("p.h", "").run("gcc", &["p.h"]).ok();
        project.script("wrapper", "echo \"$@\"; exit 7");
        project
    });
    let mut counts = BTreeMap::<&str, u32>::new();
    for (reason, line) in calls {
        let argv = Vec::from_iter(line.split(' ').map(|word| if word == "nvcc" { &*nvcc } else { word }));
        let (run, expected) = (ours.offcc(&argv), theirs.run(argv[0], &argv[1..]));
        let left = |project: &Project| project.run("ls", &[]).ok().stdout;
        assert_eq!(
            (run.code, run.stdout, run.stderr),
            (expected.code, expected.stdout, expected.stderr),
            "{line}"
        );
        assert_eq!(
            (left(&ours), outcomes(&ours).pop().unwrap()),
            (left(&theirs), reason.to_owned()),
            "{line}"
        );
        *counts.entry(reason).or_default() += 1;
    }
    let mut counted = ours.offcc(&["cache", "stats", "--json"]).ok().json()["calls"].take();
    counted.as_object_mut().unwrap().retain(|_, count| *count != 0);
    assert_eq!(counted, serde_json::json!(counts));
    ours.offcc(&["cache", "stats"]).ok().says(&["18 calls", "side-files 2"]);
    ours.offcc(&["cache", "clean"]).ok();
    ours.offcc(&["cache", "stats"]).ok().says(&["0 calls"]);
}

#[test]
fn a_missing_compiler_is_named() {
    Project::new()
        .offcc(&["nowhere/nvcc", "--version"])
        .exits(1)
        .says(&["cannot find the compiler `nowhere/nvcc`"]);
}
