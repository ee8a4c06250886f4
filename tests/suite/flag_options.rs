//! Options among `flags`, and in `CC`, `CUDAFLAGS` and their like, that choose what a setting chooses.

use crate::fixtures::{library, packaged, ptx};
use crate::support::{Plan, Project};

fn machine_code(project: &Project, args: &[&str]) -> String {
    packaged(&project.plan(args)).0
}

fn links_device_code(plan: &Plan) -> bool {
    !plan.using("nvlink").is_empty()
}

#[test]
fn a_standard_in_cxx_stays_away_from_nvcc_and_gives_way_to_the_setting() {
    let mut project = library("arch = 'sm_80'");
    let plan = project.env("CXX", "g++ -std=c++20 -DKEPT").plan(&[]);
    assert!(plan.mentions("-DKEPT") && !plan.mentions("c++20"));

    project
        .write("a.cpp", "")
        .manifest("[lib.k]\nsources = ['k.cu', 'a.cpp']\narch = 'sm_80'\nstd = 'c++17'");
    project.env("CXX", "g++ -std=gnu++11").env("CUDAFLAGS", "-std=c++14");
    for args in [&[][..], &["--compiler=clang"]] {
        let plan = project.plan(args);
        let last =
            plan.jobs.iter().filter_map(|job| job.command.iter().rfind(|word| word.starts_with("-std=")));
        let last: Vec<_> = last.collect();
        assert!(last.len() > 2 && last.iter().all(|flag| *flag == "-std=c++17"), "{last:?}");
    }
}

#[test]
fn of_the_flags_in_cc_only_those_for_the_target_reach_offccs_own_jobs() {
    let mut project = Project::with(&[("a.c", "int main(void) { return 0; }\n")]);
    project.manifest("[bin.x]\nsources = 'a.c'\nmodel = 'openmp'\narch = 'host'");
    let (target, others) = ("-m64 --sysroot / -B /usr/bin", "-std=c89 -Wl,--gc-sections -Xlinker -Bsymbolic");
    project.env("CC", format!("gcc {others} {target}"));
    let line = |job: &crate::support::Job| job.command.join(" ");
    assert!(line(project.plan(&[]).of_kind("link")[0]).contains(&format!("{others} {target}")));

    let plan = project.manifest("[lib.x]\nsources = 'a.c'\nmodel = 'openmp'\narch = 'host'").plan(&[]);
    let own = plan.using("gcc");
    assert!(own.iter().any(|job| job.has("-r")) && own.iter().any(|job| job.mentions("register.c")));
    for line in own.into_iter().map(line) {
        assert!(line.contains(target) && others.split(' ').all(|flag| !line.contains(flag)), "{line}");
    }
}

#[test]
fn an_option_among_the_flags_is_as_strong_as_its_source() {
    let project = library("flags = ['-ccbin=/absent/g++', '-rdc=true', '-dlto', '-cudart', 'absent']");
    project.offcc(&["plan"]).exits(2).says(&["`absent` is not a value of `runtime`", "offcc.toml:3"]);
    let project = library("flags = ['-ccbin=/absent/g++', '-rdc=true', '-dlto', '-cudart', 'none']");
    let plan = project.plan(&["--host-compiler=g++", "--rdc=false", "--lto=false", "--runtime=static"]);
    assert!(!links_device_code(&plan) && plan.json.to_string().contains("cudart_static"));
    assert!(links_device_code(&library("rdc = false").plan(&["--flags=-dc"])));

    for table in ["arch = 'sm_75'\nflags = ['-arch=sm_80']", "flags = ['-arch=sm_80']\narch = 'sm_75'"] {
        assert_eq!(machine_code(library(table).env("OFFCC_FLAGS", "-lineinfo"), &[]), "75 80");
    }
    assert_eq!(machine_code(library("").env("OFFCC_ARCH", "sm_75"), &["--flags=-arch=sm_80"]), "75 80");
}

#[test]
fn an_option_for_a_whole_artifact_is_refused_in_an_override() {
    let options = [
        ("-rdc=true", "rdc"),
        ("-dc", "rdc"),
        ("-dlto", "lto"),
        ("-cudart=none", "runtime"),
        ("-ccbin=g++", "host-compiler"),
    ];
    for (flag, key) in options {
        let project = library(&format!("[[lib.k.override]]\nmatch = 'k.cu'\nflags = ['{flag}']"));
        let message = format!("`{key}` applies to a whole artifact");
        project.offcc(&["plan"]).exits(2).says(&[&message, "`flags`", "offcc.toml:5"]);
    }
}

#[test]
fn a_variable_that_asks_for_a_device_link_needs_the_setting() {
    let mut project = library("arch = 'sm_80'");
    for (flags, key) in
        [("-gencode arch=compute_80,code=lto_80", "lto"), ("-dlto", "lto"), ("-rdc=true", "rdc")]
    {
        project
            .env("CUDAFLAGS", flags)
            .offcc(&["plan"])
            .exits(2)
            .says(&["CUDAFLAGS", &format!("set `{key}`")]);
        assert!(links_device_code(&project.plan(&[&format!("--{key}=true")])));
    }
    assert!(project.env("CUDAFLAGS", "-rdc=false").plan(&["--rdc=true"]).mentions("--compile-only"));
}

#[test]
fn architectures_that_a_variable_asks_for_in_vain_are_named() {
    let mut project = library("");
    project.env("NVCC_APPEND_FLAGS", "-gencode arch=compute_90,code=sm_90");
    project.plan(&["--arch=sm_80"]).run.says(&["NVCC_APPEND_FLAGS asks for sm_90 in vain"]);
    project.plan(&[]).run.never_says("in vain");
}

#[test]
fn a_runtime_that_a_variable_asks_for_in_vain_is_named() {
    let mut project = library("");
    project.env("CUDAFLAGS", "-cudart shared");
    project.plan(&[]).run.says(&["CUDAFLAGS asks for -cudart shared in vain; set `runtime`"]);
    project.plan(&["--runtime=shared"]).run.never_says("-cudart shared in vain");
}

#[test]
fn a_specific_architecture_among_the_flags_brings_portable_ptx_as_under_nvcc() {
    assert_eq!(packaged(&library("flags = ['-arch=sm_90a']").plan(&[])), ("90a".into(), "90 90a".into()));
    let plan = ptx("flags = ['-arch=sm_90a']").plan(&[]);
    assert!(plan.using("cicc").iter().any(|job| job.has("compute_90a")));
    assert!(!plan.using("cicc").iter().any(|job| job.has("compute_90")));
}

#[test]
fn gccs_dp_takes_no_value() {
    let project = Project::with(&[("a.c", "")]);
    project.offcc(&["-S", "-dp", "a.c"]).ok();
    assert!(project.exists("a.s"));
    project.offcc(&["-###", "-dp", "-c", "a.c"]).ok().says(&["-dp"]).never_says("nvcc");
}
