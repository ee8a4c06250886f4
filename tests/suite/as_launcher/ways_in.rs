//! Links to offcc under a compiler's name, and `offcc exec`.

use super::call::{self, outcomes};
use crate::fixtures::{KERNEL, MAIN};
use crate::support::{OFFCC, Project, cuda_root, cuda_tool, machine_code, starts, text};

fn with_nvcc(files: &[(&str, &str)]) -> Project {
    call::with_nvcc(Project::with(files))
}

#[test]
fn a_link_is_the_compiler_behind_it() {
    let mut project = with_nvcc(&[("k.cu", KERNEL)]);
    // A copy, and another launcher that leads back, are passed over too.
    project.symlink("links/nvcc", OFFCC).run("cp", &[OFFCC, "nvcc"]).ok();
    project.script("back/gcc", &format!("exec '{OFFCC}' gcc \"$@\""));
    project.first_on_path("links").first_on_path("back");
    let version = project.run(cuda_tool("nvcc"), &["--version"]).ok().stdout;
    for link in ["nvcc", "links/nvcc", "./nvcc"] {
        assert_eq!(project.run(link, &["--version"]).ok().stdout, version);
    }
    assert_eq!(project.offcc(&["nvcc", "--version"]).ok().stdout, version);
    project.run("gcc", &["--version"]).ok().says(&["Free Software"]);
    project.offcc(&["doctor"]).ok().says(&[&text(cuda_root())]);
}

#[test]
#[ignore = "slow: scripts/test --matrix runs it"]
fn a_link_works_as_cmakes_cuda_compiler() {
    let lists = "cmake_minimum_required(VERSION 3.25)\nproject(app CUDA)\nadd_executable(app k.cu)";
    let project = with_nvcc(&[("k.cu", &format!("{KERNEL}{MAIN}")), ("CMakeLists.txt", lists)]);
    let compiler =
        format!("-DCMAKE_CUDA_COMPILER={}", text(project.symlink("links/nvcc", OFFCC).path("links/nvcc")));
    for (dir, generator, compiles) in
        [("one", "-GNinja", 2), ("two", "-GNinja", 0), ("three", "-GUnix Makefiles", 0)]
    {
        project.run("cmake", &["-B", dir, generator, &compiler, "-DCMAKE_CUDA_ARCHITECTURES=80"]).ok();
        assert_eq!(
            starts::of_device(&starts::compiles(&project, "cmake", &["--build", dir])).len(),
            compiles
        );
        assert_eq!(machine_code::archs(project.path(format!("{dir}/app"))), ["sm_80"]);
    }
}

#[test]
fn exec_speeds_up_a_makefile_and_sums_up() {
    let makefile = "k.ptx: k.cu\n\tnvcc -arch=sm_80 -ptx k.cu\n\tnvcc --version\n";
    let mut project = with_nvcc(&[("k.cu", KERNEL), ("Makefile", makefile)]);
    project.offcc(&["exec", "--", "make"]).ok().says(&[
        "2 calls: 0 hits, 0 partial hits, 1 miss",
        "no-compile 1",
        " s  k.cu",
    ]);
    assert_eq!(outcomes(&project), ["miss", "no-compile"]);
    let (run, stages) = starts::traced(project.unset("OFFCC_LOG"), OFFCC, &["exec", "make", "-B"]);
    run.says(&["2 calls: 1 hit,", "saved "]).never_says("saved 0.0 s");
    assert_eq!(stages, [""; 0]);

    // A build tree that remembers the link needs neither exec nor `PATH`.
    let link = project.offcc(&["exec", "--", "which", "nvcc"]).ok().says(&["no compiler was called"]).stdout;
    project.unset("PATH").run(link.trim(), &["--version"]).ok().says(&["release 13.0"]);
    let link = project.path(link.trim());
    for place in [link.canonicalize().unwrap(), link] {
        assert!(["../include/cuda.h", "../bin/ptxas"].iter().all(|path| place.with_file_name(path).exists()));
    }
}

#[test]
fn exec_keeps_the_users_launcher_and_the_commands_status() {
    let mut project = with_nvcc(&[]);
    project.env("CMAKE_CXX_COMPILER_LAUNCHER", "ccache");
    let line = "echo $CMAKE_CXX_COMPILER_LAUNCHER $CMAKE_CUDA_COMPILER_LAUNCHER; exit 9";
    assert_eq!(project.offcc(&["exec", "--", "sh", "-c", line]).exits(9).stdout, format!("ccache {OFFCC}\n"));
    project.offcc(&["exec", "--", "no-such-command"]).exits(1).says(&["no-such-command"]);
    let line = "trap 'echo told; exit' TERM; kill -TERM $PPID; while :; do sleep 0.01; done";
    assert_eq!(project.offcc(&["exec", "--", "sh", "-c", line]).says(&["told"]).code, None);
    project
        .env("OFFCC_CACHE_SIZE", "much")
        .offcc(&["exec", "--", "true"])
        .exits(2)
        .says(&["OFFCC_CACHE_SIZE"]);
}

#[test]
fn exec_lets_a_makefile_link_the_driver() {
    let source = "extern int cuInit(unsigned);\nint main(void) { return cuInit(0); }\n";
    let project = with_nvcc(&[("app.c", source)]);
    project.offcc(&["exec", "--", "make", "app", "LDLIBS=-lcuda"]).ok();
    project.run("readelf", &["-d", "app"]).ok().says(&["[libcuda.so.1]"]).never_says("PATH");
}
