//! `runtime = "lazy"`: with the real HIP runtime, with stand-ins for it and for the CUDA driver, and with neither.

mod kit;

use kit::{driver_caller, functions, hide};

use crate::fixtures::{MAIN, printing};
use crate::support::{Project, recorder, repository, shared, text};

const HIP: &str = "libamdhip64.so.5";

/// A HIP source whose C function `name` launches a kernel and returns the launch's error. It needs no header,
/// which would take most of the time.
fn launcher(name: &str) -> String {
    format!(
        "struct dim3 {{ unsigned x, y, z; dim3(unsigned x = 1) : x(x), y(1), z(1) {{}} }};\n\
         extern \"C\" int __hipPushCallConfiguration(dim3, dim3, unsigned long = 0, void* = 0);\n\
         extern \"C\" int hipLaunchKernel(const void*, dim3, dim3, void**, unsigned long, void*);\n\
         extern \"C\" int hipGetLastError();\n\
         __attribute__((global)) void {name}_kernel(int* out) {{ *out = 1; }}\n\
         extern \"C\" int {name}() {{ {name}_kernel<<<1, 1>>>(0); return hipGetLastError(); }}\n"
    )
}

const NO_HEADERS: &str = "arch = 'gfx90a'\nflags = '-nogpuinc'";

#[track_caller]
fn assert_needs_no_gpu_library(project: &Project, file: &str) {
    project.run("readelf", &["-d", file]).ok().says(&["libc.so"]).never_says("amdhip").never_says("libcuda");
}

/// The recorder lacks `hipGetLastError`, so under it a launcher returns the error for a missing function.
fn put_recorder_in_place(project: &mut Project) {
    let dir = project.symlink(format!("recording/{HIP}"), recorder::library()).path("recording");
    project.env("LD_LIBRARY_PATH", dir);
}

#[test]
#[ignore = "slow: scripts/test --matrix runs it"]
fn a_hip_program_takes_its_cpu_path_without_the_runtime_and_reaches_the_real_one_with_it() {
    let source = r#"
        #include <hip/hip_runtime.h>
        #include <cstdio>
        #ifdef MANAGED
        __managed__
        #else
        __device__
        #endif
        int shared = 5;
        __global__ void kernel(int* out) { *out = shared; }
        int main(int arguments, char**) {
            int count = -1, version = 0;
            hipError_t counted = hipGetDeviceCount(&count);
            hipChannelFormatDesc channels = hipCreateChannelDesc(1, 2, 3, 4, hipChannelFormatKindFloat);
            printf("%s %d, channels %d %d\n", hipGetErrorName(counted), count, channels.w, channels.f);
            if (arguments > 1) return printf("%s\n", hipGetErrorName(hipErrorInvalidPitchValue)) < 0;
            kernel<<<1, 1>>>(nullptr);
            printf("%s; ", hipGetErrorString(hipGetLastError()));
            printf("%s; %d; %d\n", hipApiName(1), hipRuntimeGetVersion(&version), ++shared);
        }"#;
    let mut project = Project::with(&[("main.hip", source)]);
    project.manifest("[bin.x]\nsources = 'main.hip'\narch = 'gfx90a'\nruntime = 'lazy'").build(&[]);
    assert_needs_no_gpu_library(&project, "build/x");
    // Only the real library knows that name.
    project.run("build/x", &["real"]).ok().says(&["channels 4 2\nhipErrorInvalidPitchValue\n"]);

    // HIP 5.2 itself crashes on a managed variable where there is no GPU.
    project.build(&["--define", "MANAGED"]);
    hide(&mut project, HIP);
    let absent = project.run("build/x", &[]).ok();
    absent.says(&["hipErrorNoDevice 0, channels 4 2\nno device: ", HIP, "file too short; unknown; 100; 6\n"]);
}

#[test]
fn two_lazy_libraries_and_a_shared_one_register_their_kernels_in_one_program() {
    let mut project = Project::with(&[("main.c", &printing(&["a", "b", "c", "hipDeviceSynchronize"]))]);
    for name in ["a", "b", "c"] {
        project.write(format!("{name}.hip"), launcher(name));
    }
    project.manifest(format!(
        "[lib.a]\nsources = 'a.hip'\nruntime = 'lazy'\n{NO_HEADERS}\n\
         [lib.b]\nsources = 'b.hip'\nruntime = 'lazy'\nrdc = true\n{NO_HEADERS}\n\
         [lib.dynamic]\nsources = 'c.hip'\nruntime = 'lazy'\nkind = 'shared'\n{NO_HEADERS}\n\
         [bin.x]\nsources = 'main.c'\ndeps = ['a', 'b', 'dynamic']"
    ));
    project.build(&[]);
    let flags = project
        .env("PKG_CONFIG_PATH", "build")
        .run("pkg-config", &["--libs", "a", "b", "dynamic"])
        .ok()
        .stdout;
    project
        .run("gcc", &[vec!["main.c", "-o", "build/by_gcc"], flags.split_whitespace().collect()].concat())
        .ok();

    let exported = functions(&project, &["-D"], "/usr/lib/x86_64-linux-gnu/libamdhip64.so");
    let covered = functions(&project, &[], "build/liba-lazy.a");
    let left_out: Vec<&String> = exported.difference(&covered).collect();
    assert!(
        exported.len() > 300 && left_out.iter().all(|name| name.starts_with("amd_dbgapi")),
        "{left_out:?}"
    );
    assert!(!functions(&project, &["-D"], "build/libdynamic.so").contains("hipMalloc"));

    hide(&mut project, HIP);
    for program in ["build/x", "build/by_gcc"] {
        assert_needs_no_gpu_library(&project, program);
        assert_eq!(project.run(program, &[]).ok().stdout, "100\n100\n100\n100\n");
    }
    put_recorder_in_place(&mut project);
    for program in ["build/x", "build/by_gcc"] {
        let record = recorder::run(&project, program).ran(&["a_kernel", "b_kernel", "c_kernel"]);
        assert_eq!(record.run.stdout, "302\n302\n302\n302\n");
    }
}

#[test]
fn arguments_reach_the_cuda_driver_unchanged_and_its_absence_is_an_error_code() {
    let mut project = driver_caller("");
    project.build(&[]);
    assert_needs_no_gpu_library(&project, "build/caller");
    project.run("readelf", &["-lW", "build/caller"]).ok().says(&["GNU_STACK"]).never_says("RWE");
    hide(&mut project, "libcuda.so.1");
    project.run("build/caller", &[]).exits(100);
    project.run("gcc", &["-shared", "-fPIC", "driver.c", "-o", "hidden/libcuda.so.1"]).ok();
    project.run("build/caller", &[]).ok();
}

#[test]
fn threads_may_make_the_first_calls_at_once_and_every_form_of_a_name_links() {
    let source = r#"
        #include <cuda.h>
        #include <pthread.h>
        #include <stdio.h>
        static pthread_barrier_t start;
        static void* call(void* result) {
            int count = 0;
            pthread_barrier_wait(&start);
            *(int*)result = cuInit(7) + cuDeviceGetCount(&count) + count + cuMemcpyHtoD(0, 0, 0) + cuStreamQuery(0);
            return 0;
        }
        int main(void) {
            pthread_t threads[16];
            int results[16], sum = 0;
            pthread_barrier_init(&start, 0, 16);
            for (int at = 0; at < 16; at++) pthread_create(&threads[at], 0, call, &results[at]);
            for (int at = 0; at < 16; at++) pthread_join(threads[at], 0), sum += results[at];
            printf("%d", sum);
        }"#;
    let mut project = driver_caller("model = 'cuda'\narch = 'sm_80'\ndefault-stream = 'per-thread'");
    project.write("caller.c", source).build(&["--libs", "pthread"]);
    project.run("nm", &["build/caller"]).ok().says(&["cuMemcpyHtoD_v2_ptds", "cuStreamQuery_ptsz"]);
    hide(&mut project, "libcuda.so.1");
    assert_eq!(project.run("build/caller", &[]).ok().stdout, (16 * 400).to_string());
    // A slow start keeps the first thread in the loader until the others have arrived.
    project.write(
        "slow.c",
        "#include <unistd.h>\n__attribute__((constructor)) void slow(void) { usleep(50000); }",
    );
    project.run("gcc", &["-shared", "-fPIC", "driver.c", "slow.c", "-o", "hidden/libcuda.so.1"]).ok();
    assert_eq!(project.run("build/caller", &[]).ok().stdout, (16 * (3 + 2 * 302)).to_string());
}

#[test]
fn the_exports_and_the_compiler_style_link_the_shim() {
    let mut project = driver_caller("");
    project.manifest("[lib.caller]\nsources = 'caller.c'\nlibs = 'cuda'\nruntime = 'lazy'");
    project.write("empty.c", "").write(
        "CMakeLists.txt",
        "cmake_minimum_required(VERSION 3.25)\nproject(user C)\nadd_subdirectory(rules)\n\
         add_executable(x empty.c)\ntarget_link_libraries(x offcc::caller)",
    );
    project.offcc(&["export", "cmake", "--out-dir", "rules"]).ok();
    project.run("cmake", &["-S.", "-Bby-cmake", "-GNinja"]).ok();
    project.run("ninja", &["-C", "by-cmake"]).ok();
    project.manifest("[bin.x]\nsources = 'caller.c'\nlibs = 'cuda'\nruntime = 'lazy'");
    project.offcc(&["export", "ninja", "--out-dir", "by-ninja"]).ok();
    project.run("ninja", &["-C", "by-ninja"]).ok();
    project.offcc(&["caller.c", "--cudart=lazy", "-lcuda", "-o", "direct"]).ok();
    hide(&mut project, "libcuda.so.1");
    for program in ["by-cmake/x", "by-ninja/x", "./direct"] {
        project.run(program, &[]).exits(100);
    }
}

#[test]
#[ignore = "slow: scripts/test --matrix runs it"]
fn rustc_links_the_shims_of_two_crates() {
    let package = |name: &str, more: &str| {
        let offcc = format!("offcc = {{ path = {:?}, default-features = false }}", repository());
        format!("[package]\nname = '{name}'\nedition = '2024'\n{more}\n[build-dependencies]\n{offcc}")
    };
    let script = |name: &str| {
        let build = format!("file(\"{name}.hip\").arch(\"gfx90a\").flag(\"-nogpuinc\").runtime(\"lazy\")");
        format!("fn main() {{ offcc::Build::new().{build}.compile(\"{name}\"); }}")
    };
    let main = "unsafe extern \"C\" { safe fn outer() -> i32; safe fn hipInit(flags: u32) -> i32; }\n\
                fn main() { print!(\"{} {} {}\", outer(), lazy_inner::inner(), hipInit(0)); }";
    let mut project = Project::with(&[
        ("Cargo.toml", &package("lazy-outer", "[workspace]\n[dependencies]\nlazy-inner.path = 'inner'")),
        ("build.rs", &script("outer")),
        ("outer.hip", &launcher("outer")),
        ("src/main.rs", main),
        ("inner/Cargo.toml", &package("lazy-inner", "")),
        ("inner/build.rs", &script("inner")),
        ("inner/inner.hip", &launcher("inner")),
        ("inner/src/lib.rs", "unsafe extern \"C\" { pub safe fn inner() -> i32; }"),
        ("inner/examples/alone.rs", "fn main() { print!(\"{}\", lazy_inner::inner()); }"),
    ]);
    project.share_lock_file().cargo(&["build"]).ok();
    // GNU ld, unlike rustc's usual lld, minds the order of archives.
    project.cargo(&["rustc", "-p", "lazy-inner", "--example", "alone", "--", "-Clink-arg=-fuse-ld=bfd"]).ok();
    let program = text(shared("cargo/debug/lazy-outer"));
    hide(&mut project, HIP);
    assert_eq!(project.run(&program, &[]).ok().stdout, "100 100 100");
    assert_eq!(project.run(shared("cargo/debug/examples/alone"), &[]).ok().stdout, "100");
    put_recorder_in_place(&mut project);
    recorder::run(&project, &program).ran(&["outer_kernel", "inner_kernel"]);
}

#[test]
fn dependents_follow_a_lazy_library_and_other_runtimes_stay_as_they_are() {
    let project = Project::with(&[("a.hip", ""), ("k.cu", ""), ("main.cpp", MAIN)]);
    let manifest = |library: &str, program: &str| {
        format!(
            "[defaults]\narch = 'gfx90a'\n[lib.a]\nsources = 'a.hip'\ndevice-link = 'later'\n{library}\n\
             [bin.x]\nsources = 'main.cpp'\ndeps = ['a']\n{program}"
        )
    };
    let plan = project.manifest(manifest("runtime = 'lazy'", "")).plan(&[]);
    let link = plan.of_kind("link")[0];
    assert!(link.mentions("libx-lazy.a") && !link.mentions("amdhip64"), "{link:?}");
    let plan = project.manifest(manifest("", "runtime = 'lazy'")).plan(&[]);
    plan.run.says(&["`x` will not start", "the `runtime` of `a` is not lazy"]);

    let plan = project.manifest("[bin.x]\nsources = 'k.cu'\narch = 'sm_80'").plan(&["--runtime", "lazy"]);
    assert!(plan.mentions("libcudart_static.a") && !plan.mentions("lazy"));
    project.manifest("[bin.x]\nsources = 'main.cpp'\nmodel = 'openmp'\narch = 'host'");
    assert!(project.plan(&["--runtime", "lazy"]).mentions("libomptarget.so"));
}

#[test]
fn the_directory_of_the_rocm_that_built_the_program_is_tried_too() {
    let mut project = Project::with(&[("main.c", &printing(&["hipDeviceSynchronize"]))]);
    let rocm = r#"ro"cm é\1??/"#;
    project.symlink(format!("{rocm}include/hip"), "/usr/include/hip");
    project.symlink(format!("{rocm}amdgcn"), "/usr/lib/x86_64-linux-gnu/amdgcn");
    project.symlink(format!("{rocm}lib/{HIP}"), recorder::library());
    project.manifest("[bin.x]\nsources = 'main.c'\nlibs = 'amdhip64'\nruntime = 'lazy'");
    project.env("ROCM_PATH", project.path(rocm)).build(&[]);
    hide(&mut project, HIP);
    assert_eq!(project.run("build/x", &[]).ok().stdout, "302\n");
}

#[test]
fn where_there_can_be_no_shim_offcc_says_so() {
    let mut project = driver_caller("");
    let export =
        ["export", "toolchain", "-o", "t.cmake", "--model", "hip", "--arch", "gfx90a", "--runtime", "lazy"];
    project.offcc(&export).ok().says(&["CMake's own links take HIP's shared runtime"]);
    project.env("TARGET_CC", "clang-19").env("TARGET_CXX", "clang++-19").env("TARGET_AR", "llvm-ar-19");
    let refused = project.offcc(&["plan", "--target", "powerpc64le-linux-gnu"]).exits(2);
    refused.says(&["no lazy runtime for powerpc64le", "offcc.toml:4"]);
}
