//! OpenMP offload under the clangs whose packages have no device runtime for GPUs, and the packages that offcc advises.

use crate::fixtures::examined;
use crate::kit::{Kit, each, two_files};
use crate::support::{Project, installed, machine_code, repository, text};

impl Kit {
    fn openmp_22() -> Self {
        let clang = installed("matrix/openmp-22/usr/lib/llvm-22/bin/clang");
        // It refuses the device libraries of ROCm 5.
        let env = vec![("ROCM_PATH", installed("matrix/rocm-7.1"))];
        Self { env, settings: format!("model = 'openmp'\ncompiler = '{}'\n", text(clang)), ..Self::openmp() }
    }

    fn openmp_23() -> Self {
        Self { usr: Some(installed("matrix/sid/usr")), ..Self::openmp() }
    }
}

each!(it_runs_on_the_host_device_and_links_for_both_vendors: openmp_22 openmp_23);
fn it_runs_on_the_host_device_and_links_for_both_vendors(kit: &Kit) {
    for settings in ["", "lto = true"] {
        let project = two_files(kit, settings);
        project.build(&[]);
        kit.check(&project, "build/app", &[("first", 7)]);
        project.build(&["--arch=sm_80,gfx90a,host"]);
        let code = machine_code::of(project.path("build/app"));
        for arch in ["sm_80", "gfx90a"] {
            assert!(
                code.keys().any(|(own, name)| own == arch && name.contains("_first_l")),
                "{:?}",
                code.keys()
            );
        }
    }
}

#[test]
fn a_missing_device_runtime_is_named_and_no_advice_would_remove_the_installed_one() {
    let (mut project, llvm) = (Project::with(&[("k.cpp", "")]), installed("matrix/openmp-22/usr"));
    project.manifest("[lib.k]\nsources = 'k.cpp'\nmodel = 'openmp'\narch = 'sm_80'");
    project
        .offcc(&["build", "--compiler=clang-22"])
        .exits(1)
        .says(&["no OpenMP offload runtime"])
        .never_says("apt install");
    assert!(!examined(&project, "openmp").to_string().contains("apt install"));

    // As Debian ships it.
    project.run("cp", &["-al", &text(&llvm), "usr"]).ok();
    project.run("find", &["usr", "-name", "libomptarget-*.bc", "-delete"]).ok();
    project.env("OFFCC_COMPILER", "usr/lib/llvm-22/bin/clang");
    project
        .offcc(&["doctor"])
        .ok()
        .says(&["no OpenMP device runtime for NVIDIA GPUs", "no OpenMP device runtime for AMD GPUs"]);
    project.offcc(&["build"]).exits(2).says(&["libomptarget-nvptx", "Debian's clang 19"]);
}

/// Versions that offcc fills in are those of the clangs and the gcc that are installed here.
#[test]
fn every_advised_package_exists_and_removes_nothing() {
    let project = Project::new();
    let pattern =
        r#"(apt install |package_advice\(\s*(&format!\()?"|packages = format!\(")\K[a-z][a-z0-9+{} -]*"#;
    let found = project.run("grep", &["-rhozP", pattern, &text(repository().join("src"))]).ok().stdout;
    // Those that depend on the machine: g++ for an old toolkit, ROCm 6's libraries, and OpenMP where none is installed.
    let is_open =
        |name: &&str| name.starts_with("g++-{") || name.starts_with("libomp-{") || name.contains("{package");
    let named = Vec::from_iter(found.split(['\0', ' ']).filter(|name| !name.is_empty() && !is_open(name)));
    assert!(named.len() > 12, "{named:?}");
    let cross = ["g++", "g++-mingw-w64-x86-64", "g++-aarch64-linux-gnu"];
    for clang in ["19", "22"] {
        let filled = |name: &&str| {
            ["{major}", "{0}", "{}"]
                .iter()
                .fold(name.replace("gcc-{}", "gcc-12"), |name, hole| name.replace(hole, clang))
        };
        let packages = Vec::from_iter(named.iter().chain(&cross).map(filled));
        let args =
            ["--simulate", "--no-remove", "install"].into_iter().chain(packages.iter().map(String::as_str));
        project.run("apt-get", &Vec::from_iter(args)).ok();
    }
}
