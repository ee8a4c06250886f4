//! One library, built twice with different flags for one program.

use crate::fixtures::{Toolchain, hide_gpus, printing};
use crate::support::{Project, text};

/// All but one of its symbols have the same name under any macros.
fn project(toolchain: Toolchain, settings: &str) -> Project {
    let body = match toolchain {
        Toolchain::OpenMp => {
            "static int run() {\nint out = 0;\n#pragma omp target map(from : out)\nout = VALUE;\nreturn out;\n}"
        }
        _ => {
            "static __device__ int state;\nstatic __global__ void k() { state = VALUE; }\n\
             static int run() { if (never) k<<<1, 1>>>(); return VALUE; }"
        }
    };
    let header = if toolchain == Toolchain::Hip { "#include <hip/hip_runtime.h>\n" } else { "" };
    let source =
        format!("{header}static volatile int never;\n{body}\nextern \"C\" int NAME() {{ return run(); }}\n");
    let file = format!("k.{}", toolchain.extension());
    let mut project = Project::with(&[(&file, &source), ("main.c", &printing(&["one", "two"]))]);
    project
        .manifest(format!("[defaults]\n{}\n[lib.sim]\nsources = '{file}'\n{settings}", toolchain.settings()));
    hide_gpus(&mut project);
    project
}

/// Builds `library` twice, with the macros in the setting `key`, and runs a program that has both.
fn both_link(project: &Project, key: &str, library: &str) {
    let prefix = if key == "define" { "" } else { "-D" };
    for (name, value) in [("one", 1), ("two", 2)] {
        let macros = [format!("--{key}={prefix}NAME={name}"), format!("--{key}={prefix}VALUE={value}")];
        project.build(&[&macros[0], &macros[1], "--out-dir", name]);
    }
    project.offcc(&["main.c", &format!("one/{library}"), &format!("two/{library}"), "-o", "app"]).ok();
    assert_eq!(project.run("./app", &[]).ok().stdout, "1\n2\n");
}

#[test]
#[ignore = "slow: scripts/test --matrix runs it"]
fn hip_links_twice() {
    both_link(&project(Toolchain::Hip, ""), "define", "libsim.a");
}

#[test]
fn openmp_runs_each_builds_own_region() {
    both_link(&project(Toolchain::OpenMp, ""), "define", "libsim.a");
}

#[test]
#[ignore = "slow: scripts/test --matrix runs it"]
fn two_builds_of_a_later_library_are_not_one_that_is_sealed_twice() {
    let project = project(Toolchain::Hip, "device-link = 'later'\n[lib.sealed]\ndeps = 'sim'");
    both_link(&project, "flags", "libsealed.a");
}

#[test]
#[ignore = "slow: scripts/test --matrix runs it"]
fn every_toolchain_links_twice_in_every_mode() {
    for toolchain in [Toolchain::Nvcc, Toolchain::ClangCuda, Toolchain::Hip] {
        for settings in ["", "rdc = true", "device-link = 'later'"] {
            both_link(&project(toolchain, settings), "flags", "libsim.a");
        }
    }
}

#[test]
fn ids_follow_the_flags_and_nothing_else() {
    for toolchain in [Toolchain::Nvcc, Toolchain::ClangCuda, Toolchain::Hip] {
        let id = |out: &str, args: &[&str]| {
            let project = project(toolchain, "");
            let flag = format!("--flags=-I{}", text(project.path("inc")));
            let include = text(project.path(out).join("gen"));
            let plan = project.plan(&[&[&flag, "--include", &include, "--out-dir", out], args].concat());
            let is_id = |word: &&String| word.starts_with("-cuid=") || word.contains("seed=");
            plan.jobs.iter().flat_map(|job| &job.command).find(is_id).unwrap().clone()
        };
        let archs = if toolchain == Toolchain::Hip { "gfx908,gfx90a" } else { "sm_80,sm_90" };
        let usual = id("build", &[]);
        assert_eq!(usual, id("../far", &["--arch", archs, "--opt-level=0", "--debug", "--host-flags=-Wall"]));
        for flag in
            ["--define=A", "--flags=-DA", "--host-flags=-DA", "--device-flags=-DA", "--include=a", "--std=20"]
        {
            assert_ne!(usual, id("build", &[flag]), "{toolchain:?} {flag}");
        }
    }
}
