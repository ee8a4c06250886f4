//! Under nvcc, an edit compiles only the kernels that it reaches, and the result is nvcc's own.

mod hazards;
mod random_edits;
mod source;

use source::{Source, WEIGHT};

use crate::fixtures::ptx;
use crate::support::{OFFCC, Project, machine_code, starts};

const KERNELS: &str = "__device__ float leaf(float x) { return x + 1.5f; }
__device__ float unrelated(float x) { return x * 2.5f; }
extern \"C\" __global__ void first(float* p) { *p = leaf(weight(p)); }
extern \"C\" __global__ void second(float* __restrict__ p) { *p = unrelated(*p) - 3.5f; }
template <int N> __global__ void each(float* p) { __shared__ float s[N]; s[threadIdx.x] = *p; __syncthreads(); *p = s[1] + 4.5f; }
int launch_all(float* p) { each<2><<<1, 1>>>(p); each<3><<<1, 1>>>(p); each<4><<<1, 1>>>(p); return __LINE__; }
";

#[test]
fn an_edit_compiles_the_kernels_that_it_reaches() {
    let source = Source::new(KERNELS, "");
    for (from, to, told) in [
        ("3.5f", "6.5f", "compiles 1 of its 5 kernels, for the edit of second: second"),
        ("1.5f", "7.5f", "compiles 1 of its 5 kernels, for the edit of leaf: first"),
        ("4.5f", "8.5f", "compiles 3 of its 5 kernels, for the edit of each: each (3 instances)"),
        ("each<3>", "each<9><<<1, 1>>>(p); each<3>", "compiles 1 of its 6 kernels, for new instances: each"),
        (
            "int launch_all",
            "\n\nstatic int added_here() { return 1; }\nint more_host_code() { return added_here(); }\nint launch_all",
            "compiles none of its 6 kernels",
        ),
        ("each<9><<<1, 1>>>(p);", "", "compiles none of its 5 kernels"),
        (
            "__device__ float leaf",
            "struct New { int a; };\n__device__ float leaf",
            "compiles every kernel, because no earlier compile",
        ),
    ] {
        source.edit(from, to, told);
    }
}

#[test]
fn the_number_of_parts_changes_nothing() {
    for parts in ["2", "5"] {
        let project = Source::project(KERNELS, &[("_OFFCC_PARTS", parts)]);
        Source::check(&project, "", &format!("in {parts} parts"));
    }
}

#[test]
#[ignore = "slow: scripts/test --matrix runs it"]
fn parts_that_could_not_be_joined_are_not_tried_again() {
    let code = format!("{KERNELS}__global__ void calls(int (*f)(), int* p) {{ *p = f(); }}");
    let project = Source::project(&code, &[("_OFFCC_PARTS", "2")]);
    Source::check(&project, "", "in one part, because a kernel calls through a pointer");
    project.write("k.cu", project.read("k.cu") + "struct New {};");
    let nvcc = crate::support::text(crate::support::cuda_tool("nvcc"));
    let (_, stages) =
        starts::traced(&project, OFFCC, &[&nvcc, "-arch=sm_80", "--frandom-seed=1", "-ptx", "k.cu"]);
    assert_eq!(stages, ["cicc"]);
}

#[test]
#[ignore = "slow: scripts/test --matrix runs it"]
fn only_a_heavy_file_takes_idle_slots() {
    let heavy: String = (0..40)
        .map(|at| {
            format!(
                "extern \"C\" __global__ void k{at}(float* p) {{ {} }}\n",
                "*p = *p * p[1] + 1.0f; ".repeat(300)
            )
        })
        .collect();
    for (kernels, jobs, is_split) in
        [(&*heavy, "-j2", true), (&*heavy, "-j1", false), (KERNELS, "-j2", false)]
    {
        let project = ptx("");
        let run = project.write("k.cu", format!("{WEIGHT}{kernels}")).build(&[jobs, "--explain"]);
        assert_eq!(run.count("in 2 parts"), usize::from(is_split), "{run}");
    }
}

#[test]
#[ignore = "slow: scripts/test --matrix runs it"]
fn ptxass_threads_leave_no_trace() {
    let kernel = |at| {
        format!(
            "__global__ void k{at}(float* p) {{\n#pragma unroll\nfor (int i = 0; i < 2000; ++i) *p = *p * p[i % 7 + 1] + {at}; }}\n"
        )
    };
    let project = Project::with(&[("k.cu", &(0..12).map(kernel).collect::<String>())]);
    project.manifest("[device.k]\nsources = 'k.cu'\nformat = 'cubin'\narch = 'sm_80'");
    let built = |jobs: &str| {
        project.offcc(&["clean"]).ok();
        project
            .run("strace", &["-f", "--seccomp-bpf", "-s99", "-etrace=execve", "-olog", OFFCC, "build", jobs])
            .ok();
        assert!(project.read("log").contains(&format!("--split-compile={}", &jobs[2..])));
        project.bytes("build/k/k.sm_80.cubin")
    };
    assert!(built("-j1") == built("-j2"));
    project.run(crate::support::cuda_tool("nvcc"), &["-cubin", "-arch=sm_80", "k.cu"]).ok();
    machine_code::assert_same(
        &machine_code::of(project.path("build/k/k.sm_80.cubin")),
        &machine_code::of(project.path("k.cubin")),
    );
}

#[test]
#[ignore = "slow: scripts/test --matrix runs it"]
fn a_manifest_keeps_the_host_compile_and_says_what_it_compiled() {
    let mut project = Project::with(&[("k.cu", &format!("{WEIGHT}{KERNELS}"))]);
    project
        .manifest("[lib.k]\nsources = 'k.cu'\narch = 'sm_80'")
        .build(&["--timings"])
        .says(&["costliest kernels", "3  each, in k.cu"]);
    project.write("k.cu", project.read("k.cu").replace("3.5f", "make_float2(*p, 1).y"));
    let (run, stages) = starts::traced(&project, OFFCC, &["build", "--explain"]);
    let run = run.says(&["(sm_80) compiles 1 of its 5 kernels, for the edit of second: second"]);
    assert_eq!(stages, ["cicc", "cudafe++", "ptxas"], "{run}");
    project.write("k.cu", project.read("k.cu").replace("1.5f", "7.5f"));
    project
        .env("OFFCC_VERIFY", "1")
        .build(&["--explain"])
        .says(&["compiles 1 of"])
        .never_says("cannot check");
}

#[test]
#[ignore = "slow: scripts/test --matrix runs it"]
fn exported_rules_compile_by_kernel() {
    let project = ptx("");
    project.write("k.cu", format!("{WEIGHT}{KERNELS}")).offcc(&["export", "ninja"]).ok();
    project.run("ninja", &["-C", "build"]).ok();
    project.write("k.cu", project.read("k.cu").replace("3.5f", "6.5f"));
    project
        .run("strace", &["-f", "--seccomp-bpf", "-s999", "-etrace=execve", "-olog", "ninja", "-C", "build"])
        .ok();
    let log = project.read("log");
    let runs = Vec::from_iter(
        log.lines().filter(|line| line.split('"').nth(1).is_some_and(|program| program.ends_with("/cicc"))),
    );
    assert!(matches!(runs[..], [only] if only.contains(".part0.ii")), "{runs:?}");
    project.build(&["--out-dir", "clean"]);
    assert!(project.bytes("build/k/k.sm_80.ptx") == project.bytes("clean/k/k.sm_80.ptx"));
}

#[test]
#[ignore = "slow: scripts/test --matrix runs it"]
fn a_host_compile_with_debug_information_stays_too() {
    let mut project = Project::with(&[("k.cu", &format!("{WEIGHT}{KERNELS}"))]);
    project.manifest("[lib.k]\nsources = 'k.cu'\narch = 'sm_80'\nhost-flags = ['-g']").build(&[]);
    project.write("k.cu", project.read("k.cu").replace("3.5f", "make_float2(*p, 1).y"));
    project.build(&["--explain"]).says(&["compiles 1 of"]).never_says("host-compile");
    project.write("k.cu", project.read("k.cu").replace("int launch_all", "\nint launch_all"));
    project.env("OFFCC_VERIFY", "1").build(&["--explain"]).says(&["host-compile"]).never_says("cannot check");
}
