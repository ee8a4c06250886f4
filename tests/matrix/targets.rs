//! Programs for aarch64 Linux and for Windows, run under qemu-user and Wine.

use crate::fixtures::{KERNEL, link_entries};
use crate::support::{Project, cuda_root, installed, repository, text};

const ARM: &str = "aarch64-unknown-linux-gnu";
const MINGW: &str = "x86_64-pc-windows-gnu";
const MSVC: &str = "x86_64-pc-windows-msvc";

/// C++ with a static and a shared library.
fn host_code() -> Project {
    let manifest = "[lib.a]\nsources = ['a.c']\n[lib.b]\nkind = 'shared'\nsources = ['b.c']\n\
                    [bin.app]\nsources = ['main.cpp']\ndeps = ['a', 'b']";
    let main = "#include <iostream>\nextern \"C\" int a(), b();\n\
                int main() { std::cout << a() + b() << ' ' << sizeof(long) << ' ' << int(char(255)); }";
    Project::with(&[
        ("offcc.toml", manifest),
        ("a.c", "int a(void) { return 40; }"),
        ("b.c", "int b(void) { return 2; }"),
        ("main.cpp", main),
    ])
}

#[test]
fn host_code_runs_under_qemu() {
    let mut project = host_code();
    project.env("CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_RUNNER", "qemu-aarch64 -L /usr/aarch64-linux-gnu");
    assert_eq!(project.offcc(&["run", "--target", ARM]).ok().stdout, "42 8 255");
}

#[test]
fn host_code_runs_under_wine() {
    let project = host_code();
    project.build(&["--target", "x86_64-w64-mingw32", "--crt", "static"]);
    assert_eq!(project.wine("build/app.exe", &[]).ok().stdout, "42 4 -1");
    assert!(["liba.a", "b.dll", "libb.dll.a"].iter().all(|name| project.exists(format!("build/{name}"))));
}

#[test]
fn what_clang_cl_and_lld_link_make_runs_under_wine() {
    let project = host_code();
    project.write("b.c", "__declspec(dllexport) int b(void) { return 2; }");
    project.write("main.cpp", "extern \"C\" int a(), b();\nextern \"C\" int start() { return a() + b(); }");
    let manifest = project.read("offcc.toml").replace("'shared'", "'shared'\nlink-flags = ['-noentry']");
    project.manifest(manifest + "\nlink-flags = ['-entry:start', '-subsystem:console']");
    project.build(&["--target", MSVC, "--link-flags", "-nodefaultlib"]);
    project.wine("build/app.exe", &[]).exits(42);
}

/// Two libraries with device code across files, and a program that launches a kernel of each in a recorder.
fn two_libraries(settings: &str, prelude: &str) -> Project {
    let mut project =
        Project::with(&[("main.c", "void one(void), two(void);\nint main(void) { one(), two(); }")]);
    let mut manifest = "[defaults]\nruntime = 'none'\n[bin.app]\ndeps = ['one', 'two']\n".to_owned();
    manifest += &format!("sources = ['main.c', {:?}]\n", repository().join("tests/support/recorder.c"));
    for name in ["one", "two"] {
        project.write(
            format!("{name}/value.cu"),
            format!("{prelude}__device__ int {name}_value() {{ return 7; }}"),
        );
        let kernel =
            format!("extern \"C\" __global__ void {name}_kernel(int* out) {{ *out = {name}_value(); }}");
        let launch = format!("extern \"C\" void {name}() {{ {name}_kernel<<<1, 1>>>(0); }}");
        let source = format!("{prelude}__device__ int {name}_value();\n{kernel}\n{launch}");
        project.write(format!("{name}/kernel.cu"), source);
        manifest += &format!("[lib.{name}]\nsources = ['{name}']\nrdc = true\n{settings}\n");
    }
    project.manifest(manifest).write("log", "");
    project.env("RECORDER_DIR", ".");
    project
}

/// Each library has registered its own image, and its kernel with that.
#[track_caller]
fn assert_launched(project: &Project) {
    let log = project.read("log");
    for (name, other) in [("one", "two"), ("two", "one")] {
        let line = log.lines().find(|line| line.trim_end().ends_with(&format!("{name}_kernel"))).expect(&log);
        let [_, image, address, _] = line.split_whitespace().collect::<Vec<_>>()[..] else { panic!("{log}") };
        assert!(log.contains(&format!("launch {address}")), "{log}");
        let listing = project.offcc(&["inspect", &format!("{image}.image")]).ok();
        listing.says(&[&format!("{name}_kernel")]).never_says(&format!("{other}_kernel"));
    }
}

#[test]
fn cuda_for_aarch64_registers_its_kernels_and_starts_nvidias_runtime() {
    let mut project = two_libraries("arch = ['sm_90']", "");
    // As NVIDIA's cross packages lay it out. nvcc looks beside its real file.
    link_entries(&project, &cuda_root().join("bin"), "cuda/bin");
    std::fs::remove_file(project.path("cuda/bin/nvcc")).unwrap();
    project.run("cp", &[&text(cuda_root().join("bin/nvcc")), "cuda/bin"]).ok();
    project.symlink("cuda/nvvm", cuda_root().join("nvvm")).symlink("cuda/targets/x86_64-linux", cuda_root());
    project.symlink("cuda/targets/sbsa-linux", installed("matrix/cuda-aarch64/nvidia/cu13"));
    project.env("CUDA_PATH", project.path("cuda")).env("OFFCC_TARGET", ARM).build(&[]);
    project.qemu("build/app").ok();
    assert_launched(&project);

    let main =
        "#include <stdio.h>\nint main() { kernel<<<1, 1>>>(0); puts(cudaGetErrorName(cudaGetLastError())); }";
    project.write("real.cu", [KERNEL, main].concat());
    project.offcc(&["real.cu", "-arch=sm_90", "--target=aarch64-linux-gnu", "-o", "real"]).ok();
    project.qemu("real").ok().says(&["cudaErrorInsufficientDriver"]);
}

/// HIP's headers for Linux do not suit Windows, so this stands in for the little that a launch needs.
const HIP: &str = "#define __device__ __attribute__((device))\n#define __global__ __attribute__((global))\n\
    struct dim3 { unsigned x, y, z; dim3(unsigned x = 1) : x(x), y(1), z(1) {} };\n\
    extern \"C\" int __hipPushCallConfiguration(dim3, dim3, unsigned long long = 0, void* = 0);\n\
    extern \"C\" int hipLaunchKernel(const void*, dim3, dim3, void**, unsigned long long, void*);\n";
const HIP_SETTINGS: &str = "arch = ['gfx90a']\ncompiler = 'clang-19'\nflags = ['-nogpuinc', '-nogpulib']";

#[test]
fn hip_libraries_keep_their_kernels_apart_on_both_targets() {
    let project = two_libraries(HIP_SETTINGS, HIP);
    project.build(&["--target", ARM]);
    project.qemu("build/app").ok();
    assert_launched(&project);

    project.write("log", "").build(&["--target", MINGW, "--crt", "static"]);
    project.wine("build/app.exe", &[]).ok();
    assert_launched(&project);
}

#[test]
fn they_do_for_windows_under_clangs_new_driver_and_any_linker() {
    let settings = HIP_SETTINGS
        .replace("clang-19", "clang-22")
        .replace("'-nogpuinc'", "'-nogpuinc', '--offload-new-driver'");
    let mut project = two_libraries(&settings, HIP);
    project.build(&["--target", MINGW, "--crt", "static"]);
    project.wine("build/app.exe", &[]).ok();
    assert_launched(&project);

    let recorder = text(repository().join("tests/support/recorder.c"));
    let inputs = ["main.c", &recorder, "build/libone.a", "build/libtwo.a", "-Wl,--gc-sections"];
    for linker in
        [&["x86_64-w64-mingw32-gcc"][..], &["clang-22", "--target=x86_64-w64-mingw32", "-fuse-ld=lld"]]
    {
        project
            .write("log", "")
            .run(linker[0], &[&linker[1..], &inputs, &["-o", "theirs.exe"]].concat())
            .ok();
        project.wine("theirs.exe", &[]).ok();
        assert_launched(&project);
    }

    project.usr = Some(installed("matrix/sid/usr"));
    project.manifest(
        project.read("offcc.toml").replace("clang-22", "clang-23").replace(", '--offload-new-driver'", ""),
    );
    project.build(&["one", "--target", MSVC, "--out-dir", "msvc"]);
    project
        .run("llvm-nm-23", &["-u", "msvc/one.lib"])
        .ok()
        .says(&["U .weak..offloading.entry.one_kernel", "U __hip_fatbin_"]);
}

#[test]
fn mingw_links_cudas_runtime() {
    let (mut project, windows) = (Project::new(), installed("matrix/cuda-windows/nvidia/cu13"));
    project.manifest("[bin.app]\nsources = ['main.c']\nmodel = 'cuda'\narch = ['sm_80']");
    let main = "int main(void) { puts(cudaGetErrorName(cudaErrorNoDevice)); }";
    project.write("main.c", format!("#include <cuda_runtime_api.h>\n#include <stdio.h>\n{main}"));
    project.env("CUDA_PATH", format!("{}:{}", text(cuda_root()), text(&windows))).build(&["--target", MINGW]);
    project.run("llvm-readobj-19", &["--coff-imports", "build/app.exe"]).ok().says(&["cudart64_13.dll"]);
}

/// It stands in for cl when nvcc asks which compiler that is.
const CL: &str = "#include <stdio.h>\n\
    int main(void) { puts(\"__NV_MSC_VER 1939\\n__NV_MSC_FULL_VER 193933523\\n__NV_MSVC_LANG 201402\\n\"\n\
    \"__NV_CPLUSPLUS 199711\\n__NV_X86_64__\"); }";

#[test]
fn nvcc_for_windows_takes_the_planned_calls_and_gives_each_cl_the_mode() {
    let mut project = Project::with(&[("kernel.cu", KERNEL), ("cl.c", CL)]);
    let (tools, windows) =
        ("vs/VC/Tools/MSVC/14.39/bin/Hostx64/x64", installed("matrix/cuda-windows/nvidia/cu13"));
    for name in ["lib.exe", "link.exe"] {
        project.write(format!("{tools}/{name}"), "");
    }
    for name in ["vcvarsall.bat", "vcvars64.bat"] {
        project.write(format!("vs/VC/Auxiliary/Build/{name}"), "");
    }
    project.run("x86_64-w64-mingw32-gcc", &["cl.c", "-o", &format!("{tools}/cl.exe")]).ok();
    // The prober must be able to run ptxas, so that one is Linux's.
    project.symlink("linux/bin/ptxas", cuda_root().join("bin/ptxas"));
    project.env("CUDA_PATH", format!("{}:{}", text(project.path("linux")), text(&windows)));
    let dir = text(project.path(tools));
    project.env("VCINSTALLDIR", &dir).env("VSINSTALLDIR", &dir).env("INCLUDE", "sdk");
    project.env("WINEPATH", format!("Z:{dir}"));
    project.manifest(
        "[lib.a]\nsources = ['kernel.cu']\narch = ['sm_80']\nrdc = true\nstd = 'c++17'\ndebug = true",
    );

    let plan = project.plan(&["--target", MSVC, "--crt", "static-debug"]);
    assert_eq!(plan.using("nvcc.exe").len(), 2);
    for job in plan.using("nvcc.exe") {
        let on_z = |word: &String| if word.starts_with('/') { format!("Z:{word}") } else { word.clone() };
        let args: Vec<String> = job.command[1..].iter().map(on_z).chain(["--dryrun".to_owned()]).collect();
        let run = project.wine(&job.command[0], &args.iter().map(String::as_str).collect::<Vec<_>>()).ok();
        let compiles: Vec<&str> = run.stdout.lines().filter(|line| line.starts_with("#$ cl.exe")).collect();
        assert!(!compiles.is_empty() && compiles.iter().all(|line| line.contains(" -MTd ")), "{run}");
    }
}
