//! A covering selection of model, compiler, link mode, artifact, target and front end.
//!
//! Each case names its architectures, and its clang by path. Otherwise offcc would look at the GPUs and the
//! `/usr/lib/llvm*` of the machine that runs the test.

use offcc::{Build, DeviceLink, Format};

pub struct Case {
    pub name: &'static str,
    /// Groups of `NAME=VALUE`.
    variables: &'static [&'static [&'static str]],
    pub front_end: FrontEnd,
}

pub enum FrontEnd {
    Manifest(String),
    Call(&'static str),
    Cargo(fn()),
}

impl Case {
    pub fn variables(&self) -> impl Iterator<Item = (&'static str, &'static str)> {
        self.variables.iter().copied().flatten().map(|variable| variable.split_once('=').unwrap())
    }
}

pub const FILES: &[(&str, &str)] = &[
    ("a.cu", "__global__ void a() {}\n"),
    ("b.cu", "__global__ void b() {}\n"),
    ("a.hip", "__global__ void a() {}\n"),
    ("b.hip", "__global__ void b() {}\n"),
    ("main.cpp", "int main() {}\n"),
    ("util.c", "void util(void) {}\n"),
    ("my include/util.h", "void util(void);\n"),
    ("options.rsp", "-DFROM_FILE\n"),
];

pub const CARGO_VARIABLES: &[(&str, &str)] = &[
    ("CARGO_MANIFEST_DIR", "/project"),
    ("CARGO_PKG_NAME", "sim"),
    ("CARGO_PKG_VERSION", "1.0.0"),
    ("OUT_DIR", "/project/target/out"),
    ("HOST", "x86_64-unknown-linux-gnu"),
    ("TARGET", "x86_64-unknown-linux-gnu"),
    ("OPT_LEVEL", "3"),
    ("DEBUG", "false"),
    ("NUM_JOBS", "1"),
];

const CLANG_19: &[&str] = &["OFFCC_COMPILER=/toolkit/llvm-19/bin/clang"];
const CLANG_22: &[&str] = &["OFFCC_COMPILER=/toolkit/llvm-22/bin/clang"];
const AARCH64: &[&str] =
    &["OFFCC_TARGET=aarch64-unknown-linux-gnu", "CUDA_PATH=/toolkit/cuda:/toolkit/cuda-aarch64"];
const MINGW: &[&str] = &["OFFCC_TARGET=x86_64-pc-windows-gnu"];
const MSVC: &[&str] = &["OFFCC_TARGET=x86_64-pc-windows-msvc", r"INCLUDE=C:\sdk\include"];
const VISUAL_STUDIO: &[&str] = &[
    "VCINSTALLDIR=/toolkit/Visual Studio",
    "VSINSTALLDIR=/toolkit/Visual Studio",
    "CUDA_PATH=/toolkit/cuda-windows",
];

/// A program with a static and a shared library, and arguments that need quoting.
const LIBRARIES: &str = "[defaults]; include = ['my include']; define = ['TEXT=\"a b\"']; std = 'c++20'; \
    [lib.plugin]; kind = 'shared'; sources = ['util.c']; \
    [bin.app]; sources = ['main.cpp']; deps = ['k', 'plugin']; link-flags = ['-L/more']; [lib.k]";

/// `; ` separates the lines of `text`.
fn manifest(name: &'static str, variables: &'static [&'static [&'static str]], text: &str) -> Case {
    Case { name, variables, front_end: FrontEnd::Manifest(text.replace("; ", "\n")) }
}

fn call(name: &'static str, variables: &'static [&'static [&'static str]], arguments: &'static str) -> Case {
    Case { name, variables, front_end: FrontEnd::Call(arguments) }
}

fn cargo(name: &'static str, variables: &'static [&'static [&'static str]], script: fn()) -> Case {
    Case { name, variables, front_end: FrontEnd::Cargo(script) }
}

#[rustfmt::skip]
pub fn all() -> Vec<Case> {
    let libraries = |rest: &str| format!("{LIBRARIES}; {rest}");
    // A library that leaves its device link to the program.
    let later = |settings: &str, source: &str| {
        format!("[defaults]; {settings}; [lib.k]; sources = ['{source}']; device-link = 'later'; \
                 [bin.app]; sources = ['main.cpp']; deps = ['k']")
    };
    vec![
        manifest("host-libraries", &[], &libraries("sources = ['util.c']; host-flags = ['@options.rsp']; libs = ['m']")),
        manifest("host-clang-debug", &[&["CC=clang", "CXX=clang++", "CXXFLAGS=-Wall"]],
            "[bin.app]; sources = ['main.cpp', 'util.c']; debug = true; opt-level = 0; pic = false; libs = ['cudart']"),
        manifest("host-mingw", &[MINGW], &libraries("sources = ['util.c']")),

        manifest("nvcc-program", &[], "[bin.app]; sources = ['a.cu', 'main.cpp']; arch = ['sm_80', 'sm_90']"),
        manifest("nvcc-rdc-static", &[], "[lib.k]; sources = ['a.cu']; arch = ['sm_80']; rdc = true"),
        manifest("nvcc-rdc-later", &[], &later("arch = ['sm_80']", "a.cu")),
        manifest("nvcc-lto-shared-save-temps", &[],
            "[lib.k]; kind = 'shared'; sources = ['a.cu']; arch = ['sm_80']; lto = true; save-temps = true; runtime = 'shared'"),
        manifest("nvcc-ptx-per-file", &[&["NVCC_APPEND_FLAGS=--use_fast_math"]],
            "[device.k]; sources = ['*.cu']; arch = ['sm_80']; flags = ['--expt-relaxed-constexpr']; \
             [[device.k.override]]; match = 'b.cu'; needs-arch = ['sm_90a']; define = ['TMA']; default-stream = 'per-thread'"),
        manifest("nvcc-cubin-debug", &[], "[device.k]; format = 'cubin'; sources = ['a.cu']; arch = ['sm_80']; device-debug = true"),
        manifest("nvcc-fatbin-rdc", &[], "[device.k]; format = 'fatbin'; sources = ['a.cu']; arch = ['sm_80']; rdc = true"),
        manifest("nvcc-aarch64-rdc-program", &[AARCH64], "[bin.app]; sources = ['a.cu']; arch = ['sm_90']; rdc = true"),
        manifest("nvcc-msvc-rdc-debug", &[MSVC, VISUAL_STUDIO, &["OFFCC_CRT=dynamic-debug", "OFFCC_DEBUG=true"]],
            &libraries("sources = ['a.cu']; arch = ['sm_80']; rdc = true; opt-level = 0; libs = ['user32']")),

        manifest("clang-cuda-program", &[CLANG_22], "[bin.app]; sources = ['a.cu', 'main.cpp']; arch = ['sm_80', 'sm_90']; debug = true"),
        manifest("clang-cuda-rdc-later", &[CLANG_22], &later("arch = ['sm_80']", "a.cu")),
        manifest("clang-cuda-lto-static-save-temps", &[CLANG_22], "[lib.k]; sources = ['a.cu']; arch = ['sm_80']; lto = true; save-temps = true"),
        manifest("clang-cuda-rdc-shared", &[CLANG_22], "[lib.k]; kind = 'shared'; sources = ['a.cu']; arch = ['sm_80']; rdc = true"),
        manifest("clang-cuda-images", &[CLANG_22],
            "[defaults]; arch = ['sm_80']; [device.p]; sources = ['*.cu']; rdc = true; \
             [device.c]; format = 'cubin'; sources = ['a.cu']; [device.f]; format = 'fatbin'; sources = ['a.cu']"),
        manifest("clang-cuda-aarch64-static", &[CLANG_22, AARCH64], "[lib.k]; sources = ['a.cu']; arch = ['sm_90']"),
        manifest("clang-cuda-msvc-static", &[CLANG_22, MSVC, &["CUDA_PATH=/toolkit/cuda:/toolkit/cuda-windows"]], "[lib.k]; sources = ['a.cu']; arch = ['sm_80']"),

        manifest("hip-program-per-file", &[CLANG_19],
            "[bin.app]; sources = ['*.hip', 'main.cpp']; arch = ['gfx90a:xnack+', 'gfx1030']; \
             [[bin.app.override]]; match = 'b.hip'; arch = ['gfx1030']; device-flags = ['-ffast-math']; debug = true"),
        manifest("hip-rdc-later", &[CLANG_19], &later("arch = ['gfx90a']", "a.hip")),
        manifest("hip-lto-shared-save-temps", &[CLANG_19], "[lib.k]; kind = 'shared'; sources = ['a.hip']; arch = ['gfx90a']; lto = true; save-temps = true"),
        manifest("hip-thin-static", &[CLANG_22], "[lib.k]; sources = ['a.cu']; arch = ['gfx90a']; lto = 'thin'; split-compile = 2"),
        manifest("hip-images", &[CLANG_19],
            "[defaults]; arch = ['gfx90a']; [device.one]; format = 'hsaco'; sources = ['a.hip']; \
             [device.linked]; format = 'hsaco'; sources = ['*.hip']; rdc = true"),
        manifest("hip-aarch64-rdc-static", &[CLANG_19, AARCH64], "[lib.k]; sources = ['a.hip']; arch = ['gfx90a']; rdc = true; runtime = 'none'"),
        manifest("hip-msvc-rdc", &[CLANG_19, MSVC, &["OFFCC_CRT=static"]], &libraries("sources = ['a.hip']; arch = ['gfx1030']; rdc = true; runtime = 'none'")),

        manifest("openmp-host-program", &[CLANG_19], "[bin.app]; model = 'openmp'; sources = ['main.cpp', 'util.c']; arch = ['host']"),
        manifest("openmp-host-thin-static", &[CLANG_19], "[lib.k]; model = 'openmp'; sources = ['util.c']; arch = ['host']; lto = 'thin'"),
        manifest("openmp-gpus-static", &[CLANG_19], "[lib.k]; model = 'openmp'; sources = ['util.c']; arch = ['sm_80', 'gfx90a']"),
        manifest("openmp-later", &[CLANG_19], &later("arch = ['gfx90a']; model = 'openmp'", "util.c")),
        manifest("openmp-lto-shared-save-temps", &[CLANG_19],
            "[lib.k]; kind = 'shared'; model = 'openmp'; sources = ['util.c']; arch = ['sm_80']; lto = true; save-temps = true"),

        call("call-nvcc-object", &[], "--dryrun -c a.cu -gencode arch=compute_80,code=sm_80 -O2 -DX=1 -Xcompiler -Wall -MD -o a.o"),
        call("call-nvcc-rdc-program", &[], "--dryrun -rdc=true -arch=sm_80 a.cu main.cpp -lm -o app"),
        call("call-nvcc-ptx", &[], "--dryrun -ptx -arch=sm_90 -lineinfo a.cu"),
        call("call-nvcc-aarch64-lto", &[AARCH64], "--dryrun -dc -dlto -arch=sm_90 a.cu"),
        call("call-clang-cuda-object", &[CLANG_22], "-### -c a.cu --offload-arch=sm_80 -g"),
        call("call-hip-rdc-shared", &[CLANG_19], "-### -fgpu-rdc --offload-arch=gfx90a -shared -fPIC a.hip -o libk.so"),
        call("call-openmp-program", &[CLANG_19], "-### -fopenmp --offload-arch=gfx90a -O2 main.cpp -o app"),

        cargo("cargo-host-debug", &[&["OPT_LEVEL=0", "DEBUG=true"]], || {
            Build::new().files(["main.cpp", "util.c"]).include("my include").define("X", "1").lib("m").compile("k");
        }),
        cargo("cargo-nvcc-static", &[], || Build::new().file("a.cu").arch("sm_80").compile("k")),
        cargo("cargo-nvcc-ptx", &[], || Build::new().file("a.cu").arch("sm_80").compile_device("k", Format::Ptx)),
        cargo("cargo-nvcc-later", &[], || Build::new().file("a.cu").arch("sm_80").device_link(DeviceLink::Later).compile("k")),
        cargo("cargo-hip-static", &[CLANG_19], || Build::new().file("a.hip").arch("gfx90a").compile("k")),
        cargo("cargo-aarch64-clang-cuda", &[CLANG_22, AARCH64, &["TARGET=aarch64-unknown-linux-gnu"]], || {
            Build::new().file("a.cu").arch("sm_90").compile("k");
        }),
    ]
}
