//! The lazy runtime and `pgo` for other targets and toolkits.

#[path = "../suite/lazy/kit.rs"]
pub mod kit;

use kit::{driver_caller, functions, hide};

use crate::fixtures::printing;
use crate::support::{Project, installed, text};

const MSVC: &str = "target = 'x86_64-pc-windows-msvc'";
/// With no SDK, a program starts at `main`, and takes the loader's functions from MinGW's import library.
const WITHOUT_SDK: &str = "host-flags = '-GS-'\nlink-flags = ['-nodefaultlib', '-entry:main', '-subsystem:console', \
    '/usr/x86_64-w64-mingw32/lib/libkernel32.a']";

#[track_caller]
fn assert_runs_under_wine(project: &Project) {
    project.run("llvm-readobj-19", &["--coff-imports", "build/caller.exe"]).ok().never_says("nvcuda");
    project.wine("build/caller.exe", &[]).exits(100);
    project.run("x86_64-w64-mingw32-gcc", &["-shared", "driver.c", "-o", "build/nvcuda.dll"]).ok();
    project.wine("build/caller.exe", &[]).ok();
}

fn for_windows(settings: &str) -> Project {
    let mut project = driver_caller(settings);
    project.env("CUDA_PATH", installed("matrix/cuda-windows/nvidia/cu13"));
    project
}

#[test]
fn the_shim_runs_on_aarch64() {
    let mut project = driver_caller("target = 'aarch64-linux-gnu'");
    project.build(&["--host-flags=-mbranch-protection=standard"]);
    hide(&mut project, "libcuda.so.1");
    project.qemu("build/caller").exits(100);
    project.run("aarch64-linux-gnu-gcc", &["-shared", "-fPIC", "driver.c", "-o", "hidden/libcuda.so.1"]).ok();
    project.qemu("build/caller").ok();
}

#[test]
fn the_shim_from_mingw_runs_under_wine() {
    let project = for_windows("target = 'x86_64-pc-windows-gnu'");
    project.build(&[]);
    assert_runs_under_wine(&project);
}

#[test]
fn the_shim_from_clang_cl_has_the_builds_crt_mode_and_runs_under_wine() {
    let project = for_windows(&format!("{MSVC}\n{WITHOUT_SDK}"));
    project.write("caller.c", project.read("caller.c") + "int _fltused;");
    for (mode, library) in [("static-debug", "libcmtd.lib"), ("dynamic", "msvcrt.lib")] {
        project.build(&["--crt", mode]);
        let archive = "build/.offcc/work/caller/caller-lazy.lib";
        project.run("llvm-readobj-19", &["--coff-directives", archive]).ok().says(&[library]);
    }
    assert_runs_under_wine(&project);
}

/// MSVC cannot be installed here, so LLVM's tools stand under its names.
#[test]
fn the_entry_points_for_ml64_run_under_wine() {
    let project = for_windows(&format!("{MSVC}\n{WITHOUT_SDK}\nhost-compiler = 'msvc/cl.exe'"));
    project.write("caller.c", project.read("caller.c") + "int _fltused;");
    project.run("clang-19", &["--driver-mode=cl", "-c", "-O1", "-GS-", "-MD", "caller.c"]).ok();
    project.manifest(project.read("offcc.toml").replace("caller.c", "caller.obj"));
    let cl = "[ $# = 0 ] && exec echo 'Microsoft (R) C/C++ Optimizing Compiler Version 19.39.33523 for x64'";
    project.script("msvc/cl.exe", &format!("{cl}\nexec clang-19 --driver-mode=cl \"$@\""));
    project.offcc(&["build"]).exits(1).says(&["needs ml64.exe", "clang-cl"]);
    project.script("msvc/ml64.exe", "exec llvm-ml-19 -m64 \"$@\"");
    assert_eq!(project.plan(&[]).using("ml64.exe").len(), 1);
    project.build(&[]);
    assert_runs_under_wine(&project);
}

#[test]
fn a_hip_kernel_for_windows_starts_without_the_runtime_and_registers_with_it() {
    let source = "struct dim3 { unsigned x, y, z; };\n\
        extern \"C\" int hipLaunchKernel(const void*, dim3, dim3, void**, unsigned long long, void*);\n\
        extern \"C\" int hipInit(unsigned);\n\
        __attribute__((global)) void kernel(int* out) { *out = 1; }\n\
        int main() { return hipInit(0); }\n";
    let runtime = "int kernels;\n\
        void* __hipRegisterFatBinary(int* wrapper) { return *wrapper == 0x48495046 ? &kernels : 0; }\n\
        void __hipRegisterFunction(int* handle) { ++*handle; }\n\
        int hipInit(void) { return 40 + kernels; }\n";
    let project = Project::with(&[("main.hip", source), ("runtime.c", runtime)]);
    project.manifest(
        "[bin.x]\nsources = 'main.hip'\narch = 'gfx90a'\nflags = ['-nogpuinc', '-nogpulib']\nruntime = 'lazy'\n\
         target = 'x86_64-pc-windows-gnu'\ncrt = 'static'\ncompiler = 'clang-19'",
    );
    project.build(&[]);
    project.wine("build/x.exe", &[]).exits(100);
    project.run("x86_64-w64-mingw32-gcc", &["-shared", "runtime.c", "-o", "build/amdhip64.dll"]).ok();
    project.wine("build/x.exe", &[]).exits(41);
}

/// The wheels have no stub of the driver, so the headers alone must give all that a program can call.
#[test]
fn the_headers_alone_give_every_function_of_nvidias_stub() {
    let toolkit = installed("matrix/cuda-12.9");
    let mut project = driver_caller("");
    project.manifest("[lib.all]\nsources = 'caller.c'\nlibs = 'cuda'\nruntime = 'lazy'");
    for dir in ["bin", "nvvm", "targets/x86_64-linux/include"] {
        project.symlink(format!("cuda/{}", dir.rsplit('/').next().unwrap()), toolkit.join(dir));
    }
    project.env("CUDA_PATH", project.path("cuda"));
    assert!(!project.plan(&[]).mentions("stubs"));
    project.build(&[]);
    let exported = functions(&project, &["-D"], toolkit.join("lib/stubs/libcuda.so"));
    let covered = functions(&project, &[], "build/liball-lazy.a");
    let left_out: Vec<&String> = exported.difference(&covered).collect();
    // The profiler's and the debugger's headers are packages of their own.
    let is_a_tools = |name: &&String| name.starts_with("cuProfiler") || name.starts_with("cudbg");
    assert!(exported.len() > 600 && left_out.iter().all(is_a_tools), "{left_out:?}");
}

/// Under an old toolkit, one call of nvcc runs all stages.
#[test]
fn host_code_is_profiled_under_a_whole_nvcc_job() {
    let source = "volatile int never;\n__attribute__((noinline)) int rare() { return never + 7; }\n\
        extern \"C\" int work() { int sum = 0; for (int at = 0; at < 999; at++) sum += never ? rare() : 1; return sum; }";
    let mut project = Project::with(&[("w.cu", source), ("main.c", &printing(&["work"]))]);
    project.manifest("[lib.w]\nsources = 'w.cu'\narch = 'sm_80'\n[bin.x]\nsources = 'main.c'\ndeps = ['w']");
    project
        .env("CUDA_PATH", text(installed("matrix/cuda-12.4")))
        .build(&["--pgo", "generate"])
        .says(&["compile w: w.cu"]);
    project.run("build/x", &[]).ok();
    project.build(&["--pgo", "use=profiles"]).never_says("profile count data");
    let symbols = project.run("objdump", &["-t", "build/libw.a"]).ok().stdout;
    assert!(
        symbols.lines().any(|line| line.contains(".text.unlikely") && line.ends_with("_Z4rarev")),
        "{symbols}"
    );
}

#[test]
fn a_profile_made_under_wine_is_used() {
    let source = "volatile int never;\n__attribute__((noinline)) int rare(void) { return never + 7; }\n\
        int main(void) { int sum = 0; for (int at = 0; at < 999; at++) sum += never ? rare() : 0; return sum; }";
    let project = Project::with(&[("main.c", source)]);
    project.manifest("[bin.x]\nsources = 'main.c'\ntarget = 'x86_64-pc-windows-gnu'\nsave-temps = true");
    let is_rare = || project.read("build/temps/x/main.c/main.s").contains(".text.unlikely");
    project.build(&["--pgo", "generate"]);
    assert!(!is_rare());
    project.wine("build/x.exe", &[]).ok();
    project.build(&["--pgo", "use=profiles"]);
    assert!(is_rare());
}
