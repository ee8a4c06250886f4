//! A build redoes what a change affects, no more, and says why.

use std::fs;

use crate::fixtures::{KERNEL, Toolchain, assert_idle, holds, linked_toolkit, printing, ptx, wrap_tool};
use crate::support::{Project, Run};

const PTX: &str = "build/k/k.sm_80.ptx";

fn storing(value: &str) -> String {
    KERNEL.replace("= 1", &format!("= {value}"))
}

/// The lines that `--explain` added.
fn reasons(run: &Run) -> String {
    let reasons: Vec<&str> = run.stderr.lines().filter(|line| line.starts_with("  because ")).collect();
    assert_eq!(reasons.len(), run.jobs().len(), "{run}");
    reasons.join("\n")
}

#[track_caller]
fn assert_rebuilt(project: &Project, args: &[&str], reason: &str, code: &str) {
    let run = project.build(&[&["--explain"], args].concat());
    assert!(reasons(&run).contains(reason), "expected the reason {reason:?} from {run}");
    assert!(project.read(PTX).contains(code), "{run}");
    assert_idle(project.build(args));
}

#[test]
fn only_the_edited_source_is_compiled_again() {
    let project = ptx("");
    project.write("other.cu", KERNEL).manifest("[device.k]\nsources = '*.cu'\narch = 'sm_80'");
    assert!(!reasons(&project.build(&["--explain"])).is_empty());
    assert_idle(project.build(&[]));
    let run = project.write("k.cu", storing("4242")).build(&["--explain"]).never_says("other.cu");
    assert!(reasons(&run).contains("k.cu") && project.read(PTX).contains("4242"), "{run}");
}

#[test]
fn a_file_that_is_only_touched_compiles_nothing() {
    let project = ptx("");
    project.build(&[]);
    assert_idle(project.write("k.cu", KERNEL).build(&[]));
}

#[test]
fn an_edit_that_keeps_the_size_and_time_is_noticed() {
    let project = ptx("");
    project.write("k.cu", storing("1111")).build(&[]);
    let time = fs::metadata(project.path("k.cu")).unwrap().modified().unwrap();
    project.write("k.cu", storing("2222"));
    fs::File::options().write(true).open(project.path("k.cu")).unwrap().set_modified(time).unwrap();
    assert_rebuilt(&project, &[], "k.cu", "2222");
}

#[test]
#[ignore = "slow: scripts/test --matrix runs it"]
fn a_header_that_only_one_device_pass_sees_is_tracked() {
    for (toolchain, archs, macro_test, rebuilt, spared) in [
        (Toolchain::Nvcc, "sm_80,sm_90", "__CUDA_ARCH__ == 900", "sm_90", "sm_80"),
        (Toolchain::ClangCuda, "sm_80,sm_90", "__CUDA_ARCH__ == 900", "sm_90", "sm_80"),
        (Toolchain::Hip, "gfx908,gfx90a", "defined(__gfx90a__)", "gfx90a", "gfx908"),
        (Toolchain::OpenMp, "host,gfx90a", "defined(__AMDGCN__)", "gfx90a", "host"),
    ] {
        let source = format!("k.{}", toolchain.extension());
        let head = format!("#if {macro_test}\n#include \"device.h\"\n#else\n#define VALUE 1\n#endif\n");
        let project = Project::with(&[
            (&source, &(head + &toolchain.source("k", "VALUE"))),
            ("device.h", "#define VALUE 2\n"),
        ]);
        project
            .manifest(format!("[lib.k]\nsources = '{source}'\n{}", toolchain.settings()))
            .build(&["--arch", archs]);
        let before = project.bytes("build/libk.a");
        let run = project.write("device.h", "#define VALUE 3\n").build(&["--arch", archs, "--explain"]);
        assert!(reasons(&run).contains("device.h") && project.bytes("build/libk.a") != before, "{run}");
        run.says(&[&format!("{source} ({rebuilt})")]).never_says(&format!("{source} ({spared})"));
    }
}

#[test]
fn a_header_may_be_removed_with_its_include_line() {
    let project = ptx("");
    project
        .write("k.h", "#define N 1111\n")
        .write("k.cu", format!("#include \"k.h\"\n{}", storing("N")))
        .build(&[]);
    fs::remove_file(project.path("k.h")).unwrap();
    project.offcc(&["build"]).exits(1).says(&["k.h"]);
    project.write("k.cu", storing("2222")).build(&[]);
    assert!(project.read(PTX).contains("2222"));
}

#[test]
fn a_changed_flag_rebuilds() {
    let project = ptx("");
    project.write("k.cu", storing("N")).build(&["--define", "N=1111"]);
    assert_rebuilt(&project, &["--define", "N=2222"], "command", "2222");
}

#[test]
fn a_changed_variable_rebuilds() {
    let mut project = ptx("");
    project.write("k.cu", format!("#include <n.h>\n{}", storing("N + M")));
    project.write("one/n.h", "#define N 1000\n").write("two/n.h", "#define N 2000\n");
    let (one, two) = (project.path("one"), project.path("two"));
    project.env("CPATH", one).env("NVCC_APPEND_FLAGS", "-DM=111").build(&[]);
    assert_rebuilt(project.env("NVCC_APPEND_FLAGS", "-DM=222"), &[], "command", "1222");
    assert_rebuilt(project.env("CPATH", two), &[], "", "2222");
    assert_idle(project.env("UNRELATED", "1").build(&[]));
}

#[test]
fn a_changed_tool_reruns_its_own_jobs() {
    let mut project = ptx("format = 'cubin'");
    let kit = linked_toolkit(&project, "kit");
    project.env("CUDA_PATH", kit).build(&[]);
    wrap_tool(&project, "kit", "bin/ptxas", "exec \"$real\" \"$@\"");
    let run = project.build(&["--explain"]);
    assert!(reasons(&run).contains("ptxas"), "{run}");
    run.says(&["assemble k: k.cu"]).never_says("front-end");
}

#[test]
fn a_deleted_or_damaged_output_is_made_again() {
    let project = ptx("");
    project.build(&[]);
    fs::remove_file(project.path(PTX)).unwrap();
    assert_rebuilt(&project, &[], "k.sm_80.ptx", ".entry kernel");
    assert_rebuilt(project.write(PTX, "damaged"), &[], "k.sm_80.ptx", ".entry kernel");
}

#[test]
fn damaged_records_only_cost_a_rebuild() {
    let project = ptx("");
    project.build(&[]);
    for (path, ..) in
        crate::fixtures::snapshot(&project.path("build/.offcc")).iter().filter(|(path, ..)| path.is_file())
    {
        let bytes = project.bytes(path);
        project.write(path, [&bytes[..bytes.len() / 2], b"\xff\0garbage"].concat());
    }
    assert_rebuilt(&project, &[], "", ".entry kernel");
}

#[test]
fn a_new_architecture_leaves_the_others_alone() {
    let project = ptx("format = 'cubin'");
    project.build(&[]);
    project
        .build(&["--arch", "sm_80,sm_90"])
        .says(&["assemble k: k.cu (sm_90)"])
        .never_says("assemble k: k.cu (sm_80)");
}

#[test]
fn sources_that_come_and_go_under_a_glob_come_and_go_in_the_archive() {
    let project = Project::with(&[("src/first.c", "int first_symbol;")]);
    project.manifest("[lib.k]\nsources = 'src/*.c'").build(&[]);
    project.write("src/second.c", "int second_symbol;").build(&[]).never_says("first.c");
    assert!(holds(&project.bytes("build/libk.a"), "second_symbol"));
    fs::remove_file(project.path("src/first.c")).unwrap();
    project.build(&[]);
    assert!(!holds(&project.bytes("build/libk.a"), "first_symbol"));
}

#[test]
fn a_changed_library_relinks_the_program() {
    let project = Project::with(&[("main.c", &printing(&["f"])), ("f.c", "int f(void) { return 1; }")]);
    project.manifest("[lib.f]\nsources = 'f.c'\n[bin.x]\nsources = 'main.c'\ndeps = ['f']").build(&[]);
    let run = project.write("f.c", "int f(void) { return 2; }").offcc(&["run"]).ok().never_says("main.c");
    assert_eq!(run.stdout, "2\n");
}

/// clang names a region after its file's inode, so the host and device passes must see the same one.
#[test]
fn an_openmp_source_that_an_editor_replaced_still_finds_its_kernel() {
    let source =
        "#ifdef __AMDGCN__\n#include \"device.h\"\n#endif\n".to_owned() + &Toolchain::OpenMp.source("f", "5");
    let project = Project::with(&[("main.c", &printing(&["f"])), ("f.cpp", &source), ("device.h", "")]);
    project
        .manifest("[bin.x]\nsources = ['main.c', 'f.cpp']\nmodel = 'openmp'\narch = ['host', 'gfx90a']")
        .build(&[]);
    for (index, contents) in [source.clone(), source.replace('5', "6")].iter().enumerate() {
        // The old file stays, or its inode could be used again.
        fs::rename(project.path("f.cpp"), project.path(format!("f.{index}~"))).unwrap();
        project.write("f.cpp", contents).write("device.h", format!("// {index}\n"));
        assert_eq!(project.offcc(&["run"]).ok().stdout, format!("{}\n", 5 + index));
        let program = String::from_utf8_lossy(&project.bytes("build/x")).into_owned();
        let files =
            program.split("__omp_offloading_").filter_map(|rest| Some(rest.get(..30)?.split_once("_f_l")?.0));
        assert_eq!(
            files.collect::<std::collections::BTreeSet<_>>().len(),
            1,
            "the passes named the region differently"
        );
    }
}
