//! clang's implicit headers are parsed once where that pays, and the result stays the same.

use std::fs;

use super::kit::Kit;
use crate::fixtures::KERNEL;
use crate::support::{OFFCC, Project, Run};

/// Uses what the implicit headers declare on both sides: maths, intrinsics, allocation and strings.
const RICH: &str = "#include <string>
template <class T> __global__ void rich(T* x) {
    int* p = new int(threadIdx.x);
    x[*p] = sinf(*x) + std::pow(x[1], T(2.5)) + __shfl_sync(~0u, x[2], 1);
    printf(\"%d\", atomicAdd(p, __COUNTER__));
}
std::string run(std::string a) { rich<<<1, std::stoi(a)>>>((float*)0); return a + std::to_string(std::beta(1, a[0])); }";

fn precompiled(manifest: &str) -> usize {
    let project = Project::with(&["a.cu", "b.cu", "c.cu"].map(|name| (name, KERNEL)));
    let plan =
        project.manifest(format!("[defaults]\ncompiler = 'clang'\narch = 'sm_80'\n{manifest}")).plan(&[]);
    plan.jobs.iter().filter(|job| job.has("-emit-pch")).count()
}

#[test]
fn they_are_made_for_each_pass_where_sources_share_flags() {
    let two = "[lib.a]\nsources = ['a.cu', 'b.cu']\n";
    for (manifest, count) in [
        ("[lib.a]\nsources = 'a.cu'", 0),
        (two, 2),
        (&format!("{two}arch = ['sm_80', 'sm_90']"), 3),
        ("[lib.a]\nsources = 'a.cu'\n[lib.b]\nsources = 'b.cu'\n[lib.c]\nsources = 'c.cu'", 2),
        ("[lib.a]\nsources = 'a.cu'\n[lib.b]\nsources = 'b.cu'\ndefine = 'B'", 0),
        (&format!("{two}debug = true"), 1),
        (&format!("{two}device-debug = true"), 0),
        (&format!("{two}flags = ['-include', 'x.h']"), 0),
        (&format!("{two}arch = 'gfx90a'"), 0),
        ("[lib.a]\nsources = '*.cu'\narch = 'gfx90a'", 2),
    ] {
        assert_eq!(precompiled(manifest), count, "{manifest}");
    }
}

/// The object holds the host code, and the device code both as PTX and as machine code.
fn assert_same_object(kit: &Kit, source: &str) {
    let sources = [("a.cu", source), ("b.cu", ""), ("c.cu", "")];
    let manifest = "[lib.a]\nsources = 'a.cu'\n[lib.others]\nsources = ['b.cu', 'c.cu']";
    let project = kit.project(manifest, &sources, &[]);
    project.write("b.cu", "").write("c.cu", "");
    project.build(&["a", "--out-dir=alone"]).never_says("precompile");
    let plan = project.plan(&[]);
    let users = plan.jobs.iter().filter(|job| job.artifact == "a" && job.has("-include-pch"));
    assert_eq!(users.count(), 2);
    project.build(&[]);
    assert!(project.bytes("build/liba.a") == project.bytes("alone/liba.a"));
}

#[test]
#[ignore = "slow: scripts/test --matrix runs it"]
fn a_cuda_object_is_the_same_with_and_without_them() {
    assert_same_object(&Kit::clang(), RICH);
}

#[test]
#[ignore = "slow: scripts/test --matrix runs it"]
fn a_hip_object_is_the_same_with_and_without_them() {
    assert_same_object(&Kit::hip(), &RICH.replace("__shfl_sync(~0u,", "__shfl("));
}

/// A header of the project stands in for one of the toolkit, so the precompiled file holds it.
#[test]
#[ignore = "slow: scripts/test --matrix runs it"]
fn they_follow_contents_and_not_times_or_directories() {
    let mut project = Project::with(&[("p/a.cu", KERNEL), ("p/b.cu", KERNEL)]);
    let shadow = |value| {
        format!(
            "#pragma once\n#include_next <cuda.h>\ntemplate <class T> constexpr T value() {{ return {value}; }}\n"
        )
    };
    project.write("p/include/cuda.h", shadow(1111)).write("p/a.cu", KERNEL.replace("= 1", "= value<int>()"));
    let manifest = "[device.k]\nsources = '*.cu'\ncompiler = 'clang'\narch = 'sm_80'\ninclude = 'include'";
    project.write("p/offcc.toml", manifest);
    let cache = project.path("cache");
    project.env("OFFCC_CACHE_DIR", cache).env("OFFCC_CACHE_SIZE", "1G");
    let build = |dir: &str| Run::of(project.command(OFFCC).arg("build").current_dir(project.path(dir))).ok();
    build("p").says(&["precompile"]);

    project.write("p/include/cuda.h", shadow(1111)).write("p/b.cu", KERNEL.replace("= 1", "= 2"));
    build("p").says(&["front-end k: b.cu"]).never_says("precompile");
    project.write("p/include/cuda.h", shadow(2222));
    build("p");
    assert!(project.read("p/build/k/a.sm_80.ptx").contains("2222"));

    fs::rename(project.path("p"), project.path("moved")).unwrap();
    project.write("moved/a.cu", KERNEL.replace("= 1", "= value<int>(0)"));
    let mut command = project.command(OFFCC);
    let run = Run::of(command.arg("build").current_dir(project.path("moved")));
    run.exits(1).says(&["a.cu:1:", "return 2222;"]);
}

#[test]
fn artifacts_share_them_under_make_too() {
    let project = Project::with(&[("a.cu", KERNEL), ("b.cu", KERNEL)]);
    let artifacts = "[device.a]\nsources = 'a.cu'\n[device.b]\nsources = 'b.cu'";
    project.manifest(format!("[defaults]\ncompiler = 'clang'\narch = 'sm_80'\n{artifacts}"));
    project.offcc(&["export", "cmake", "--out-dir=rules"]).ok();
    project.run("cmake", &["-S", "rules", "-B", "made", "-G", "Unix Makefiles"]).ok();
    let run = project.run("cmake", &["--build", "made", "--target", "offcc_b", "-j2"]).ok();
    assert_eq!(run.count("implicit.pch"), 1, "{run}");
    assert!(project.read("made/b/b.sm_80.ptx").contains(".entry kernel"));
}
