//! Compilers that do not suit each other, and tools that misbehave. Scripts around real tools inject the faults.

use std::path::Path;

use crate::fixtures::{
    KERNEL, MAIN, Toolchain, assert_idle, holds, library, link_entries, linked_toolkit, ptx, wrap_tool,
};
use crate::support::{Project, cuda_root, cuda_tool, text, tool};

/// Makes the default C++ compiler claim to be gcc 99.
fn upgrade_gcc(project: &mut Project) {
    for name in ["c++", "g++"] {
        project.script(
            format!("new/{name}"),
            &format!("exec {} -U__GNUC__ -D__GNUC__=99 \"$@\"", text(tool("g++"))),
        );
    }
    project.first_on_path("new");
}

fn use_linked_toolkit(project: &mut Project) {
    let kit = linked_toolkit(project, "kit");
    project.env("CUDA_PATH", kit);
}

#[test]
fn a_default_gcc_that_is_too_new_is_exchanged_for_one_that_fits() {
    let mut project = library("arch = 'sm_80'");
    upgrade_gcc(&mut project);
    let plan = project.plan(&[]);
    assert!(plan.of_kind("host-compile")[0].program().starts_with("g++-"));
    assert!(!plan.mentions("allow-unsupported") && !plan.mentions("__NV_NO_HOST_COMPILER_CHECK"));
    project.build(&[]);
    project.offcc(&["doctor"]).ok().says(&["gcc 99", "too new"]);
}

#[test]
fn a_named_gcc_that_is_too_new_is_refused_with_the_versions_that_fit() {
    let mut project = library("arch = 'sm_80'\nhost-compiler = 'g++'");
    upgrade_gcc(&mut project);
    project.offcc(&["build"]).exits(1).says(&["gcc 99", "CUDA 13.0", "gcc 15 or older", "offcc.toml:4:"]);
    assert!(project.plan(&["--flags=-allow-unsupported-compiler"]).mentions("new/g++"));
}

#[test]
fn with_no_gcc_that_fits_the_limit_comes_from_the_toolkit() {
    let mut project = library("arch = 'sm_80'");
    use_linked_toolkit(&mut project);
    let header = "kit/include/crt/host_config.h";
    let strict =
        project.read(header).replace("later than 15", "later than 4").replace("less than 21", "less than 4");
    std::fs::remove_file(project.path("kit/include/crt")).unwrap();
    link_entries(&project, &cuda_root().join("include/crt"), "kit/include/crt");
    std::fs::remove_file(project.path(header)).unwrap();
    project.write(header, strict).offcc(&["build"]).exits(1).says(&["too new", "gcc 4 or older", "g++-4"]);
}

#[test]
fn clang_is_steered_away_from_a_gcc_install_without_cxx_headers() {
    let project = Project::with(&[(
        "main.cpp",
        "#include <vector>\nint main() { return std::vector<int>(7).size(); }",
    )]);
    let libgcc = project.run("g++", &["-print-libgcc-file-name"]).ok().stdout;
    let complete = Path::new(libgcc.trim()).parent().unwrap();
    let installs = Path::new("gcc/lib/gcc/x86_64-linux-gnu");
    project.symlink(installs.join(complete.file_name().unwrap()), complete);
    link_entries(&project, complete, &text(installs.join("99")));
    let wrapper =
        format!("exec {} --gcc-toolchain={} \"$@\"", text(tool("clang-19")), text(project.path("gcc")));
    let clang = project.script("own/clang", &wrapper);
    project.run(&clang, &["-fsyntax-only", "main.cpp"]).exits(1).says(&["'vector' file not found"]);

    project
        .manifest("[bin.x]\nsources = 'main.cpp'\nmodel = 'openmp'\narch = 'host'\ncompiler = 'own/clang'");
    project.offcc(&["run"]).exits(7);
}

#[test]
fn a_clash_between_the_toolkit_and_glibc_names_both() {
    // glibc 2.42 declares rsqrt, which CUDA 13.0 declares without `noexcept`.
    let mut project = ptx("");
    let newer = "#include_next <bits/mathcalls.h>\nextern double rsqrt(double) noexcept(true);\n";
    project.write("glibc/bits/mathcalls.h", newer);
    let dir = project.path("glibc");
    let run = project.env("CPLUS_INCLUDE_PATH", dir).offcc(&["build"]).exits(1).says(&[
        "rsqrt",
        "CUDA 13.0",
        "help:",
    ]);
    assert!(run.stderr.lines().any(|line| line.contains("glibc 2.")), "{run}");
}

#[test]
fn a_tool_that_succeeds_without_output_is_an_error_that_names_the_job() {
    let mut project = library("arch = 'sm_80'");
    use_linked_toolkit(&mut project);
    project.build(&[]);
    // The cubin of the first build must not pass for its output.
    wrap_tool(&project, "kit", "bin/ptxas", "case $1 in --version | --help) exec \"$real\" \"$@\";; esac");
    let run = project.offcc(&["build"]).exits(1);
    let error = &run.stderr[run.stderr.find("error").unwrap()..];
    assert!(error.contains("assemble k: k.cu (sm_80)") && error.contains(".cubin"), "{run}");
}

#[test]
fn a_tool_that_is_killed_leaves_nothing_half_written() {
    let mut project = ptx("format = 'cubin'");
    use_linked_toolkit(&mut project);
    let dying = "\"$real\" \"$@\" || exit\n[ -e TRIGGER ] || exit 0\n\
                 for word; do case $word in *.cubin*) truncate -s 100 \"$word\"; kill -KILL $$;; esac; done";
    wrap_tool(&project, "kit", "bin/ptxas", &dying.replace("TRIGGER", &text(project.path("die"))));
    project.write("die", "").offcc(&["build"]).exits(1).says(&["ptxas"]);
    assert!(!project.exists("build/k/k.sm_80.cubin"));
    std::fs::remove_file(project.path("die")).unwrap();
    project.build(&[]);
    project.run(cuda_tool("cuobjdump"), &["-sass", "build/k/k.sm_80.cubin"]).ok().says(&["kernel"]);
}

/// Each source is one nvcc job, which still links, tracks headers and makes images.
#[track_caller]
fn assert_built_whole(project: &Project, reason: &str) {
    project.write(
        "k.cu",
        "#include \"k.h\"\n__device__ int twice(int);\n__global__ void k(int* p) { *p = twice(N); }\n",
    );
    project.write("k.h", "#define N 1\n").write("one.cu", KERNEL);
    project.write("main.cu", format!("__device__ int twice(int x) {{ return 2 * x; }}\n{MAIN}"));
    project.manifest("[defaults]\narch = 'sm_80'\n[bin.x]\nsources = ['k.cu', 'main.cu']\nrdc = true\n[device.d]\nsources = 'one.cu'");
    let plan = project.plan(&[]);
    assert!(plan.using("cicc").is_empty(), "{}", plan.run);
    assert_eq!(
        plan.of_kind("compile").iter().filter(|job| job.program() == "nvcc" && job.source.is_some()).count(),
        3
    );
    project.build(&[]).says(&["note:", reason]);
    project.run(cuda_tool("cuobjdump"), &["-sass", "build/x"]).ok().says(&["_Z1kPi", "_Z5twicei"]);
    assert!(holds(&project.bytes("build/d/one.sm_80.ptx"), ".entry kernel"));
    assert_idle(project.build(&[]));
    assert_eq!(
        project.write("k.h", "#define N 2\n").build(&[]).jobs()[0].split(" (").next(),
        Some("compile x: k.cu")
    );
}

#[test]
#[ignore = "slow: scripts/test --matrix runs it"]
fn nvcc_with_a_step_that_offcc_does_not_know_builds_each_source_whole() {
    let mut project = Project::new();
    use_linked_toolkit(&mut project);
    let step = "case \"$*\" in *-dryrun*) echo '#$ polisher --shine \"k.ptx\"' >&2;; esac";
    wrap_tool(&project, "kit", "bin/nvcc", &format!("\"$real\" \"$@\" || exit\n{step}"));
    assert_built_whole(&project, "polisher");
}

#[test]
#[ignore = "slow: scripts/test --matrix runs it"]
fn a_toolkit_older_than_the_tested_ones_builds_each_source_whole() {
    let mut project = Project::new();
    use_linked_toolkit(&mut project);
    let old = "[ \"$1\" != --version ] || exec echo 'Cuda compilation tools, release 11.4, V11.4.152'\nexec \"$real\" \"$@\"";
    wrap_tool(&project, "kit", "bin/nvcc", old);
    wrap_tool(&project, "kit", "bin/ptxas", old);
    assert_built_whole(&project, "11.4");
}

#[test]
#[ignore = "slow: scripts/test --matrix runs it"]
fn a_device_call_across_files_without_rdc_names_the_function_and_the_setting() {
    for toolchain in [Toolchain::Nvcc, Toolchain::ClangCuda, Toolchain::Hip] {
        let head = if toolchain == Toolchain::Hip { "#include <hip/hip_runtime.h>\n" } else { "" };
        let project = Project::with(&[
            (
                "a.cu",
                &format!(
                    "{head}__device__ int far_away(int);\n__global__ void k(int* p) {{ *p = far_away(*p); }}"
                ),
            ),
            ("b.cu", &format!("{head}__device__ int far_away(int x) {{ return x + 1; }}")),
        ]);
        project.manifest(format!("[lib.k]\nsources = ['a.cu', 'b.cu']\n{}", toolchain.settings()));
        project.offcc(&["build", "-j", "1"]).exits(1).says(&["far_away(int)", "rdc"]);
        assert!(!project.exists("build/libk.a"));
    }
}

#[test]
fn the_flags_that_follow_a_compiler_in_cxx_go_wherever_it_does() {
    let mut project =
        Project::with(&[("k.cu", &format!("static_assert(sizeof(TYPE) == 2);\n{KERNEL}{MAIN}"))]);
    project.write("a.cpp", "TYPE a;\n").manifest("[bin.x]\nsources = ['k.cu', 'a.cpp']\narch = 'sm_80'");
    project.env("CXX", "g++ -DTYPE=short -Wl,-z,now").build(&[]);
    project.run("readelf", &["-d", "build/x"]).ok().says(&["NOW"]);
}

#[test]
fn the_last_ccbin_counts_wherever_nvcc_would_meet_it() {
    let mut project = library("arch = 'sm_80'");
    let last = text(project.script("own/g++", &format!("exec {} \"$@\"", text(tool("g++")))));
    let host =
        |project: &Project, args: &[&str]| project.plan(args).of_kind("host-compile")[0].command[0].clone();
    assert_eq!(host(&project, &[&format!("--flags=-ccbin={}", text(project.path("own")))]), last);
    assert_eq!(host(project.env("NVCC_PREPEND_FLAGS", format!("-ccbin=absent -ccbin={last}")), &[]), last);
    project.env("NVCC_PREPEND_FLAGS", "-ccbin absent").env("NVCC_APPEND_FLAGS", format!("-ccbin {last}"));
    assert_eq!(host(&project, &[]), last);
}

#[test]
fn a_dry_run_is_not_remembered_across_a_variable_that_nvcc_reads() {
    let mut project = ptx("");
    project.plan(&[]);
    for name in ["INCLUDES", "SYSTEM_INCLUDES", "NVVM_FLAGS"] {
        assert!(project.env(name, "-IMARK").plan(&[]).mentions("-IMARK"), "{name}");
        project.unset(name);
    }
}

#[test]
fn the_users_own_option_for_nvccs_host_compiler_has_the_last_word() {
    let plan = library("arch = 'sm_80'\nflags = ['-Xcompiler', '-O1']").plan(&[]);
    let command = &plan.of_kind("host-compile")[0].command;
    assert_eq!(command.iter().rfind(|word| word.starts_with("-O")).unwrap(), "-O1");
}

#[test]
fn clang_is_not_tried_on_a_generic_target_that_nobody_asked_for() {
    let mut project = library("arch = 'gfx90a'");
    let plan = project.plan(&[]);
    let mut words = plan.jobs.iter().flat_map(|job| &job.command);
    let usual = Path::new(words.find_map(|word| word.strip_prefix("--rocm-device-lib-path=")).unwrap());
    link_entries(&project, usual, "bitcode");
    project.symlink("bitcode/oclc_isa_version_10-3-generic.bc", usual.join("oclc_isa_version_1030.bc"));
    let dir = project.path("bitcode");
    assert!(project.env("HIP_DEVICE_LIB_PATH", dir).plan(&[]).mentions("llvm-19"));
}

#[test]
fn an_edit_of_nvccs_options_file_is_seen() {
    let project = ptx("flags = '-optf=options'");
    project.write("k.cu", KERNEL.replace('1', "VALUE"));
    for value in ["1234", "98765"] {
        project.write("options", format!("-DVALUE={value}")).build(&[]);
        assert!(project.read("build/k/k.sm_80.ptx").contains(value));
    }
}
