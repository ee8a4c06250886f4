//! Compiler-style calls, which have only the cache to remember each other by.

use std::collections::BTreeSet;

use super::{cached, misses};
use crate::fixtures::{KERNEL, Toolchain, hide_gpus, printing};
use crate::support::{OFFCC, Project, Run, text};

const HOST_DEVICE: &str = if cfg!(target_arch = "aarch64") {
    "-fopenmp -fopenmp-targets=aarch64-pc-linux-gnu"
} else {
    "-fopenmp -fopenmp-targets=x86_64-pc-linux-gnu"
};

fn project(files: &[(&str, &str)]) -> Project {
    let mut project = cached(Project::with(files));
    hide_gpus(&mut project);
    project
}

#[track_caller]
fn call_in(project: &Project, dir: &str, line: &str) -> Run {
    Run::of(project.command(OFFCC).args(line.split_whitespace()).current_dir(project.path(dir)))
}

#[track_caller]
fn call(project: &Project, line: &str) -> Run {
    call_in(project, ".", line).ok()
}

fn flags(toolchain: Toolchain) -> &'static str {
    match toolchain {
        Toolchain::Nvcc => "-arch=sm_80",
        Toolchain::ClangCuda => "--offload-arch=sm_80",
        Toolchain::Hip => "--offload-arch=gfx90a",
        Toolchain::OpenMp => HOST_DEVICE,
    }
}

/// Gives the misses of a call into another directory, and of one after a comment.
fn assert_follows_edits(toolchain: Toolchain) -> [u64; 2] {
    let (file, source) = (format!("k.{}", toolchain.extension()), toolchain.source("value", "VALUE"));
    let source = format!("#include <stdio.h>\n#include \"value.h\"\n#warning look here\n{source}");
    let project =
        project(&[(&file, &source), ("value.h", "#define VALUE 1\n"), ("main.c", &printing(&["value"]))]);
    let compile = |dir: &str| {
        let line = format!("{} -c {file} -MD -MP -o {dir}/k.o", flags(toolchain));
        misses(&project, || call(&project, &line).says(&["look here"]))
    };
    assert!(compile("one") > 3);
    let (object, rule) = (project.bytes("one/k.o"), project.read("one/k.d"));
    assert!(rule.contains("\nvalue.h:\n") && rule.contains("/usr/include/"), "{rule}");
    std::fs::remove_dir_all(project.path("one")).unwrap();
    assert_eq!(compile("one"), 0);
    assert!(project.bytes("one/k.o") == object && project.read("one/k.d") == rule);
    let elsewhere = compile("two");

    // No token changes, but the depfile does.
    project.write("empty.h", "").write("value.h", "// One.\n#include \"empty.h\"\n#define VALUE 1\n");
    let commented = compile("one");
    assert!(project.read("one/k.d").contains("\nempty.h:\n"));
    project.write("value.h", "#define VALUE 2\n");
    compile("one");
    assert!(!project.read("one/k.d").contains("empty.h"));
    call(&project, "main.c one/k.o -o app");
    assert_eq!(project.run("./app", &[]).ok().stdout, "2\n");
    [elsewhere, commented]
}

#[test]
fn nvcc_hits_in_another_directory_and_only_preprocesses_after_a_comment() {
    assert_eq!(assert_follows_edits(Toolchain::Nvcc), [0, 2]);
}

#[test]
fn openmp_hits_in_another_directory() {
    assert_eq!(assert_follows_edits(Toolchain::OpenMp)[0], 0);
}

#[test]
#[ignore = "slow: scripts/test --matrix runs it"]
fn clang_cuda_and_hip_follow_edits() {
    assert_follows_edits(Toolchain::ClangCuda);
    assert_follows_edits(Toolchain::Hip);
}

#[test]
fn a_new_architecture_and_another_checkout_compile_no_image_again() {
    let project = project(&[("a/k.cu", KERNEL), ("b/k.cu", KERNEL)]);
    let [old, new] = [80, 90].map(|sm| format!("-gencode=arch=compute_{sm},code=sm_{sm}"));
    call_in(&project, "a", &format!("-fatbin k.cu {old}")).ok();
    assert_eq!(
        misses(&project, || call_in(&project, "b", &format!("-fatbin k.cu {old} -o b.fatbin")).ok()),
        0
    );
    let run = call_in(&project, "a", &format!("-fatbin k.cu {old} {new} -v")).ok();
    assert_eq!([run.count("/cicc "), run.count("/ptxas ")], [1, 1], "{run}");
}

#[test]
fn a_call_that_links_hits_and_links_again() {
    let source = Toolchain::OpenMp.source("value", "5");
    let project = project(&[("k.cpp", &source), ("main.c", &printing(&["value", "other"]))]);
    for (value, most) in [(1, u64::MAX), (2, 0)] {
        project.write("other.c", format!("int other(void) {{ return {value}; }}"));
        call(&project, "-c other.c");
        assert!(misses(&project, || call(&project, &format!("{HOST_DEVICE} main.c k.cpp other.o"))) <= most);
        assert_eq!(project.run("./a.out", &[]).ok().stdout, format!("5\n{value}\n"));
    }
}

#[test]
fn clang_keeps_its_precompiled_headers_for_the_next_source_and_lists_what_is_behind_them() {
    let shadow = "#pragma once\n#include_next <cuda.h>\n";
    let mut project = project(&[("a.cu", KERNEL), ("b.cu", "// Other.\n"), ("inc/cuda.h", shadow)]);
    let line = |name: &str| format!("--offload-arch=sm_80 -Iinc -ptx {name}.cu -MD");
    call(&project, &(line("a") + " -###")).says(&["-emit-pch"]);
    let first = misses(&project, || call(&project, &line("a")));
    // The headers as clang parses them, and their macros.
    assert_eq!(first - misses(&project, || call(&project, &line("b"))), 2);
    let rule = project.read("b.d");
    assert!(rule.contains(" inc/cuda.h") && rule.contains("/crt/host_defines.h"), "{rule}");
    assert!(!rule.contains("/dev/null") && !rule.contains(".temps"), "{rule}");
    call(project.env("OFFCC_CACHE", "off"), &(line("a") + " -###"))
        .never_says("-emit-pch")
        .never_says(" -E ");
}

#[test]
fn mmd_leaves_out_what_the_compiler_does() {
    let project = project(&[
        ("k.c", "#include <stdio.h>\n#include <theirs.h>\n#include \"third/direct.h\"\n#include <own.h>\n"),
        ("third/theirs.h", "#include \"inner.h\"\n"),
        ("third/direct.h", "#include \"beside.h\"\n"),
        ("third/inner.h", ""),
        ("third/beside.h", ""),
        ("third/sub/own.h", ""),
        ("forced.h", ""),
    ]);
    let options = "-c k.c -isystem third -I third/sub -include forced.h -MMD -MT goal";
    let listed = || {
        let rule = project.read("k.d");
        let paths = rule.split_whitespace().filter(|path| *path != "\\");
        BTreeSet::from_iter(paths.map(|path| path.trim_start_matches("./").to_owned()))
    };
    // This one goes to clang.
    call(&project, &format!("{HOST_DEVICE} {options} -fsyntax-only"));
    let expected = listed();
    for _ in 0..2 {
        project.write("k.d", "");
        call(&project, &format!("{HOST_DEVICE} {options}"));
        assert_eq!(listed(), expected);
    }
}

/// With no external definition, only the id keeps nvcc's symbols for an anonymous namespace apart.
fn assert_namesakes_stay_apart(toolchain: Toolchain) {
    let source = |value: u32| {
        format!(
            "#include <stdio.h>\nnamespace {{ struct A {{ A() {{ printf(\"{value}\"); }} }} a;\n\
             __attribute__((device)) int state; }}\n"
        )
    };
    let file = format!("k.{}", toolchain.extension());
    let project = project(&[("main.c", "int main(void) {}")]);
    for (dir, object, value) in [("a", "k.o", 1), ("b", "k.o", 2), ("b", "again.o", 3)] {
        project.write(format!("{dir}/{file}"), source(value));
        call_in(&project, dir, &format!("{} -c {file} -o {object}", flags(toolchain))).ok();
    }
    call(&project, "main.c a/k.o b/k.o b/again.o");
    assert_eq!(project.run("./a.out", &[]).ok().stdout, "123");
}

#[test]
fn sources_of_one_name_keep_their_own_symbols() {
    assert_namesakes_stay_apart(Toolchain::Nvcc);
}

#[test]
#[ignore = "slow: scripts/test --matrix runs it"]
fn they_do_under_clang_too() {
    assert_namesakes_stay_apart(Toolchain::ClangCuda);
    assert_namesakes_stay_apart(Toolchain::Hip);
}

#[test]
fn compressed_debug_information_names_its_own_directory() {
    let project = project(&[("a/main.c", "int main(void) {}"), ("b/main.c", "int main(void) {}")]);
    for dir in ["a", "b"] {
        call_in(&project, dir, "main.c -g -gz -lcudart").ok();
        let dump = project.run("readelf", &["--debug-dump=info", &format!("{dir}/a.out")]).ok();
        dump.says(&[&text(project.path(dir))]);
    }
}

#[test]
fn a_broken_cache_breaks_no_call() {
    let mut project = project(&[("k.cu", KERNEL), ("file", "")]);
    call(&project, "-ptx k.cu -o good.ptx");
    for entry in project.path("../cache/results-3").read_dir().unwrap() {
        std::fs::write(entry.unwrap().path(), "damaged").unwrap();
    }
    call(&project, "-ptx k.cu -o damaged.ptx");
    let unwritable = project.path("file/cache");
    call(project.env("OFFCC_CACHE_DIR", unwritable), "-ptx k.cu -o unwritable.ptx")
        .says(&["not being cached"]);
    assert!(
        ["damaged.ptx", "unwritable.ptx"].iter().all(|name| project.read(name) == project.read("good.ptx"))
    );
}

#[test]
fn verify_catches_a_stale_hit_and_a_launcher_gets_the_misses() {
    let mut project = project(&[("k.cu", "__global__ void k(int* out) { *out = N; }\n"), ("n", "1")]);
    let compiler = project.script("g++", "exec g++ -DN=$(cat n) \"$@\"");
    let launcher =
        project.script("note", &format!("echo ${{1##*/}} >>'{}'; exec \"$@\"", text(project.path("log"))));
    project.env("OFFCC_HOST_COMPILER", compiler).env("OFFCC_LAUNCHER", launcher).env("OFFCC_VERIFY", "1");
    call(&project, "-ptx k.cu");
    call(&project, "-ptx k.cu");
    assert_eq!(project.read("log"), "cicc\n");
    call_in(project.write("n", "2"), ".", "-ptx k.cu").exits(1).says(&["OFFCC_VERIFY found"]);
}
