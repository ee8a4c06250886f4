//! Which architectures get machine code and PTX, from what is asked for and what is plugged in.

use crate::fixtures::{KERNEL, MAIN, archs, keep_only_host_tools, library, packaged, plug_in};
use crate::support::{Project, cuda_tool};

#[track_caller]
fn assert_code(project: &Project, args: &[&str], machine: &str, ptx: &str) {
    assert_eq!(packaged(&project.plan(args)), (machine.to_owned(), ptx.to_owned()), "{args:?}");
}

#[test]
fn every_unambiguous_spelling_is_accepted() {
    let project = library("");
    for (spelling, machine, ptx) in [
        ("sm_80", "80", "80"),
        ("sm80", "80", "80"),
        ("SM_80", "80", "80"),
        ("8.6", "86", "86"),
        ("90", "90", "90"),
        ("12.0", "120", "120"),
        ("90a-real", "90a", ""),
        ("86-real", "86", ""),
        ("80-virtual", "", "80"),
        ("compute_80", "", "80"),
        ("8.0+PTX;9.0", "80 90", "80 90"),
    ] {
        assert_code(&project, &["--arch", spelling], machine, ptx);
    }
    assert_code(&library("arch = [8.0, 90]"), &[], "80 90", "90");
    assert_eq!(archs(&project.plan(&["--arch", "gfx90A"])), ["gfx90a"]);
    assert_eq!(archs(&project.plan(&["--arch", "gfx90a:xnack+:sramecc-"])), ["gfx90a:sramecc-:xnack+"]);
}

#[test]
fn ptx_is_carried_for_the_newest_portable_architecture() {
    let project = library("");
    assert_code(&project, &["--arch", "sm_90,sm_80,sm_80"], "80 90", "90");
    assert_code(&project, &["--arch", "sm_80,sm_90a"], "80 90a", "80");
    assert_code(&project, &["--arch", "sm_80", "--ptx=false"], "80", "");
    assert_eq!(packaged(&project.plan(&["--arch", "sm_80,sm_100f"])).1, "80");
}

#[test]
fn all_is_what_nvcc_lists() {
    let project = library("");
    let listed = project.run(cuda_tool("nvcc"), &["--list-gpu-code"]).ok().stdout;
    let mut numbers: Vec<u32> = listed.lines().map(|line| line["sm_".len()..].parse().unwrap()).collect();
    numbers.sort();
    let numbers: Vec<String> = numbers.iter().map(u32::to_string).collect();
    assert_code(&project, &["--arch", "all"], &numbers.join(" "), numbers.last().unwrap());
    assert_code(&project, &["--arch", "all-major"], "75 80 90 100 110 120", "120");
}

#[test]
fn needs_arch_raises_or_replaces_what_is_asked_for() {
    assert_code(&library("needs-arch = '>=sm_80'"), &["--arch", "sm_75,sm_90"], "80 90", "90");
    assert_code(&library("needs-arch = '>=sm_80'"), &[], "80", "80");
    assert_code(library("needs-arch = ['sm_90a']").env("OFFCC_ARCH", "sm_80"), &[], "90a", "");
}

#[test]
fn other_tools_architecture_variables_are_read_in_their_own_syntax() {
    for (name, value, machine, ptx) in [
        ("CUDAARCHS", "80;86-real;90a-virtual", "80 86", "80 90a"),
        ("CUDA_COMPUTE_CAP", "86", "86", "86"),
        ("TORCH_CUDA_ARCH_LIST", "8.0 8.6+PTX", "80 86", "86"),
        ("TORCH_CUDA_ARCH_LIST", "Ampere;Ampere+Tegra", "80 86 87", "86 87"),
        ("CUDAARCHS", "OFF", "75", "75"),
        ("NVCC_APPEND_FLAGS", "-arch sm_86", "86", "86"),
    ] {
        assert_code(library("").env(name, value), &[], machine, ptx);
    }
    for (name, value) in [("PYTORCH_ROCM_ARCH", "gfx908;gfx90a"), ("HCC_AMDGPU_TARGET", "gfx908,gfx90a")] {
        assert_eq!(archs(&library("model = 'hip'").env(name, value).plan(&[])), ["gfx908", "gfx90a"]);
    }
}

#[test]
fn offcc_arch_replaces_only_the_same_vendor() {
    let mut project = Project::with(&[("main.c", MAIN)]);
    project.manifest("[bin.x]\nsources = 'main.c'\nmodel = 'openmp'\narch = ['host', 'sm_80', 'gfx90a']");
    assert_eq!(archs(&project.env("OFFCC_ARCH", "sm_90").plan(&[])), ["gfx90a", "host", "sm_90"]);
    assert_eq!(archs(&library("arch = 'gfx90a'").env("OFFCC_ARCH", "sm_90").plan(&[])), ["gfx90a"]);
}

#[test]
fn amd_features_that_clash_are_refused() {
    library("arch = ['gfx90a', 'gfx90a:xnack+']")
        .offcc(&["plan"])
        .exits(2)
        .says(&["offcc.toml:3:", "together"]);
    assert_eq!(archs(&library("arch = ['gfx90a:xnack-', 'gfx90a:xnack+']").plan(&[])).len(), 2);
}

#[test]
fn without_a_gpu_the_portable_default_is_built_and_named() {
    let project = library("");
    project.build(&[]).says(&["note: no GPU found", "sm_75"]);
    let listing = project.run(cuda_tool("cuobjdump"), &["-lelf", "-lptx", "build/libk.a"]);
    listing.ok().says(&["sm_75.cubin", "sm_75.ptx"]);
    project.offcc(&["plan", "--arch", "native"]).exits(2).says(&["no GPU", "portable default"]);
    project.plan(&["--arch", "sm_80"]).run.never_says("no GPU");

    project.write("k.c", MAIN).write("k.hip", KERNEL);
    project.manifest("[lib.k]\nsources = 'k.hip'").plan(&[]).run.says(&["no GPU found", "gfx90a"]);
    let plan = project.manifest("[lib.k]\nsources = 'k.c'\nmodel = 'openmp'").plan(&[]);
    assert_eq!(archs(&plan), ["host"]);
}

#[test]
fn without_nvidia_smi_the_portable_default_is_built() {
    let mut project = library("");
    keep_only_host_tools(&mut project);
    let plan = project.plan(&[]);
    assert_eq!(packaged(&plan), ("75".to_owned(), "75".to_owned()));
    plan.run.says(&["no GPU found", "sm_75"]);
}

#[test]
fn a_gpu_that_is_present_is_added_to_the_default() {
    let mut project = library("");
    plug_in(&mut project, "9.0", "13.0");
    assert_eq!(packaged(&project.plan(&[])).0, "75 90");
    assert_code(&project, &["--arch", "native"], "90", "90");
    assert_code(&project, &["--arch", "sm_80"], "80", "80");
    project.plan(&[]).run.never_says("note:");
}

#[test]
fn an_amd_gpu_that_is_present_replaces_the_default() {
    let project = library("model = 'hip'");
    project.script("fake/amdgpu-arch", "echo gfx1030");
    assert_eq!(archs(&project.plan(&[])), ["gfx1030"]);
    assert_eq!(archs(&project.manifest("[lib.k]\nsources = 'k.cu'\narch = 'native'").plan(&[])), ["gfx1030"]);
}

#[test]
fn a_gpu_newer_than_the_toolkit_falls_back_to_ptx() {
    let mut project = library("arch = 'native'");
    plug_in(&mut project, "15.0", "15.0");
    assert_code(&project, &[], "", "121");
    project.build(&[]).says(&["note:", "sm_150", "PTX", "compute_121"]);
}

#[test]
fn ptx_that_the_driver_cannot_read_gets_a_warning() {
    let mut project = library("");
    plug_in(&mut project, "9.0", "12.4");
    project.plan(&["--arch", "sm_80"]).run.says(&["Test GPU", "PTX", "13.0", "12.4", "upgrade the driver"]);
    project.plan(&["--arch", "sm_90"]).run.never_says("would depend on PTX");
}

#[test]
fn a_model_is_linked_for_what_the_overrides_give_all_its_files() {
    let project = Project::with(&[("k.hip", ""), ("loop.cpp", "")]);
    project.manifest(
        "[lib.x]\nsources = ['k.hip', 'loop.cpp']\narch = 'gfx90a'\n\
         [[lib.x.override]]\nmatch = 'loop.cpp'\nmodel = 'openmp'\narch = 'host'",
    );
    let plan = project.plan(&[]);
    let links: Vec<_> = plan.of_kind("device-link").iter().map(|job| job.arch.as_deref()).collect();
    assert_eq!(links, [Some("host")]);
}

#[test]
fn clang_is_not_offered_an_architecture_that_only_its_back_end_has() {
    let project = Project::with(&[("k.cu", "")]);
    project.manifest("[lib.x]\nsources = 'k.cu'\ncompiler = 'clang'\narch = 'sm_100f'");
    project.offcc(&["plan"]).exits(2).says(&["cannot build for sm_100f", "sm_100a", "offcc.toml:4"]);
}

#[test]
fn a_compilers_own_options_among_the_flags_count_as_settings() {
    let with = |flags: &str| library(&format!("flags = {:?}", flags.split(' ').collect::<Vec<_>>()));
    let gencodes = "-gencode arch=compute_80,code=sm_80 -gencode=arch=compute_90,code=[sm_90,compute_90]";
    assert_code(&with(gencodes), &[], "80 90", "90");
    assert_code(&with("-arch=sm_86"), &["--arch=sm_80"], "80", "80");
    assert_code(&with("-gencode arch=compute_100f,code=sm_100"), &[], "100f", "");
    assert_eq!(archs(&with("--offload-arch=gfx908,gfx90a").plan(&[])), ["gfx908", "gfx90a"]);
    // `arch` cannot say this, so nvcc gets it.
    assert_code(&with("-gencode arch=compute_80,code=sm_86"), &[], "75 86", "75");

    // gcc has no such option, so nvcc runs the stages.
    let plan = with("-rdc true -Xcompiler -dc").plan(&[]);
    assert!(plan.of_kind("device-link").len() == 1);
    assert!(plan.of_kind("compile")[0].command.windows(2).any(|pair| pair == ["-Xcompiler", "-dc"]));
    with("-arch=sm_50").offcc(&["plan"]).exits(2).says(&["cannot build for sm_50", "offcc.toml:3"]);
    assert_code(library("arch = 'sm_80'").env("CUDAFLAGS", "-arch=sm_86"), &[], "80", "80");
}

#[test]
fn default_arch_gives_way_to_variables_and_gpus() {
    let mut project = library("default-arch = ['sm_80', 'sm_89', 'gfx90a']");
    project.plan(&[]).run.never_says("no GPU found");
    assert_code(&project, &[], "80 89", "89");
    plug_in(&mut project, "9.0", "13.0");
    assert_code(&project, &[], "90", "90");
    assert_code(project.env("CUDA_COMPUTE_CAP", "86"), &[], "86", "86");
    assert_code(&project, &["--arch=sm_75"], "75", "75");
    // No toolkit here can build for it.
    plug_in(project.unset("CUDA_COMPUTE_CAP"), "3.5", "13.0");
    assert_code(&project, &[], "80 89", "89");

    assert_eq!(archs(&library("default-arch = 'gfx90a'").plan(&[])), ["gfx90a"]);
    let clash = library("default-arch = ['gfx90a', 'gfx90a:xnack+']").offcc(&["plan"]);
    clash.exits(2).says(&["cannot be built together", "offcc.toml:3"]);
}

#[test]
fn arch_says_when_it_overrules_a_variable() {
    let mut project = library("arch = ['sm_80', 'sm_90a']");
    project.env("CUDA_COMPUTE_CAP", "90").plan(&[]).run.never_says("overruled");
    let run = project.env("CUDA_COMPUTE_CAP", "86").plan(&[]).run;
    run.says(&["CUDA_COMPUTE_CAP=86 is overruled by `arch` at offcc.toml:3", "OFFCC_ARCH"]);
    project.env("OFFCC_ARCH", "sm_89").plan(&[]).run.never_says("overruled");
}

#[test]
fn only_arch_narrows_a_file_or_leaves_it_out() {
    let project = library("");
    project.write("hopper.cu", "").write("new.cu", "").manifest(
        "[lib.k]\nsources = '*.cu'\n[[lib.k.override]]\nmatch = 'hopper.cu'\nonly-arch = 'sm_90a'\n\
         [[lib.k.override]]\nmatch = 'new.cu'\nonly-arch = '>=sm_80'",
    );
    let built = |chosen: &str| {
        let plan = project.plan(&["--arch", chosen]);
        let jobs = plan.of_kind("front-end").into_iter();
        Vec::from_iter(jobs.map(|job| [&job.source, &job.arch].map(|part| part.clone().unwrap()).join(" ")))
            .join(", ")
    };
    assert_eq!(built("sm_75"), "k.cu sm_75");
    assert_eq!(built("sm_75,sm_90"), "hopper.cu sm_90a, k.cu sm_75, k.cu sm_90, new.cu sm_90");

    for settings in ["", "rdc = true"] {
        let nothing = library(&format!("arch = 'sm_80'\nonly-arch = 'sm_90a'\n{settings}"));
        nothing.build(&[]);
        assert_eq!(nothing.read("build/libk.a"), "!<arch>\n");
    }
    library("only-arch = 'native'").offcc(&["plan"]).exits(2).says(&["narrows", "offcc.toml:3"]);
}

#[test]
fn the_notice_of_the_default_names_what_needs_arch_made_of_it() {
    library("needs-arch = '>=sm_80'").plan(&[]).run.says(&["built for sm_80 and"]).never_says("sm_75");
}

#[test]
fn an_instruction_of_sm_90a_gets_a_hint_under_sm_90() {
    let project = library("");
    project.write("k.cu", "__global__ void k() { asm volatile(\"wgmma.fence.sync.aligned;\"); }");
    project.manifest("[device.k]\nsources = 'k.cu'\nformat = 'cubin'\narch = 'sm_90'");
    project.offcc(&["build"]).exits(1).says(&["this code needs sm_90a", "only-arch = \"sm_90a\""]);
    project.build(&["--only-arch=sm_90a"]);
    assert!(project.exists("build/k/k.sm_90a.cubin"));
}
