//! Options for the stages that offcc runs itself, and options that it does not know.

use super::kit::{Family, Kit, each};
use crate::support::{Project, machine_code};

fn manifest(settings: &str) -> String {
    format!("[bin.app]\nsources = [\"main.cpp\", \"only.cu\"]\n{settings}")
}

fn project(kit: &Kit, settings: &str) -> Project {
    kit.project(&manifest(settings), &[("only.cu", "KERNEL(only, x)")], &["only"])
}

each!(the_device_linker_gets_its_own: clang hip openmp);
fn the_device_linker_gets_its_own(kit: &Kit) {
    let flags = "flags = ['-Xoffload-linker', '--no-such-option']";
    project(kit, &format!("rdc = true\n{flags}"))
        .offcc(&["build"])
        .exits(1)
        .says(&["device-link", "no-such-option"]);
}

#[test]
fn stages_get_what_is_for_them_and_nothing_else() {
    let flags = "flags = ['-Xcuda-fatbinary', '--compress-all', '-Xarch_host', '-O1', '-Xarch_device', '-O2',
        '-Xoffload-linker-amdgcn-amd-amdhsa', '--of-amd', '-Xoffload-linker-nvptx64', '--verbose',
        '--no-cuda-include-ptx=all', '--cuda-include-ptx=sm_80']\narch = ['sm_80', 'sm_90']";
    for rdc in [false, true] {
        let plan = project(&Kit::clang(), &format!("rdc = {rdc}\n{flags}")).plan(&[]);
        let fatbinary = plan.using("fatbinary")[0];
        assert!(
            fatbinary.has("--compress-all")
                && fatbinary.mentions("ptx,sm=80")
                && !fatbinary.mentions("ptx,sm=90")
        );
        assert!(plan.using("ptxas").iter().all(|job| job.has("-O2")));
        assert!(plan.using("nvlink").iter().all(|job| job.has("--verbose") && !job.has("--of-amd")));

        let flags = "flags = ['--offload-compress', '--offload-compression-level=3']";
        let plan = project(&Kit::hip(), &format!("rdc = {rdc}\n{flags}")).plan(&[]);
        let bundler = plan.using("clang-offload-bundler")[0];
        assert!(bundler.has("-compress") && bundler.has("-compression-level=3"));
    }
}

#[test]
fn a_sanitizer_for_the_host_alone_is_linked() {
    let project = project(&Kit::hip(), "flags = ['-Werror', '-Xarch_host', '-fsanitize=address']");
    project.build(&[]);
    project.run("nm", &["build/app"]).ok().says(&["__asan_init"]);
}

#[test]
fn an_extensible_whole_program_gets_its_device_link() {
    let kit = Kit::nvcc();
    let project = project(&kit, "flags = ['-ewp']");
    project.build(&[]);
    kit.check(&project, "build/app", &[("only", 2)]);
    kit.vendor(&project, &kit.archs[..1], "-ewp main.cpp only.cu -o theirs");
    machine_code::assert_same(
        &machine_code::of(project.path("build/app")),
        &machine_code::of(project.path("theirs")),
    );
}

#[test]
#[ignore = "slow"]
fn an_unknown_one_leaves_the_source_to_the_driver() {
    [Kit::nvcc(), Kit::clang(), Kit::hip()].iter().for_each(builds_whole);
}

fn builds_whole(kit: &Kit) {
    let source = "#if defined(__CUDA_ARCH__) || defined(__HIP_DEVICE_COMPILE__)\n#include \"device.h\"\n\
                  #else\n#define VALUE 0\n#endif\nKERNEL(only, x * VALUE)";
    let mut project = kit.project(&manifest(""), &[("only.cu", source)], &["only"]);
    let code = |project: &Project| machine_code::of(project.path("build/app"));
    project.write("device.h", "#define VALUE 3\n").build(&[]);
    let staged = code(&project);

    let option = if kit.family == Family::Nvcc { "--no-device-link" } else { "-frandomize-layout-seed=1" };
    kit.manifest(&project, &manifest(&format!("flags = ['{option}']")));
    let cache = project.path("../cache");
    project.env("OFFCC_CACHE_DIR", cache).env("OFFCC_CACHE_SIZE", "1G");
    project.build(&["--explain"]).says(&["] compile app: only.cu", &format!("does not know {option}")]);
    machine_code::assert_same(&code(&project), &staged);
    kit.check(&project, "build/app", &[("only", 6)]);
    assert_eq!(project.build(&[]).jobs(), [""; 0]);

    project.write("device.h", "#define VALUE 5\n").build(&[]);
    assert!(code(&project) != staged);
    let run = project.write("device.h", "#define VALUE 3\n").build(&[]);
    assert!(run.jobs().contains(&"compile app: only.cu"), "{run}");
}
