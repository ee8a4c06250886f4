//! HIP under ROCm 6 and 7, and under both of clang's offload drivers.

use crate::call;
use crate::checks::{self, Mode};
use crate::fixtures::{Toolchain, examined, link_entries};
use crate::kit::{FIRST, Kit, SCALE, SECOND, each, two_files};
use crate::support::{OFFCC, Project, installed, machine_code, recorder, starts, text};

const GPUS: [&str; 3] = ["gfx1100", "gfx1201", "gfx942"];
const SIDS_LIBRARIES: &str = "/usr/lib/llvm-21/lib/clang/21/amdgcn/bitcode";

impl Kit {
    /// Debian sid's own: HIP 6.4 with clang 21.
    fn rocm_6() -> Self {
        let flags = ["--rocm-path=/usr", &format!("--rocm-device-lib-path={SIDS_LIBRARIES}"), "-xhip"];
        let (driver, driver_flags) = ("/usr/bin/clang++-21".into(), flags.map(String::from).into());
        Self {
            archs: ["gfx942", "gfx1100"],
            driver,
            driver_flags,
            usr: Some(installed("matrix/sid/usr")),
            ..Self::hip()
        }
    }

    fn rocm_7_with(major: u32) -> Self {
        let root = installed("matrix/rocm-7.1");
        Self {
            archs: ["gfx1201", "gfx942"],
            settings: format!("compiler = \"clang-{major}\"\n"),
            driver: format!("/usr/bin/clang++-{major}").into(),
            driver_flags: vec![
                format!("--rocm-path={}", text(&root)),
                format!("-isystem{}/include", text(&root)),
                "-xhip".into(),
            ],
            env: vec![("ROCM_PATH", root)],
            ..Self::hip()
        }
    }

    fn rocm_7() -> Self {
        Self::rocm_7_with(22)
    }

    fn clang_22s_new_driver() -> Self {
        let mut kit = Self::rocm_7();
        kit.settings += "flags = ['--offload-new-driver']\n";
        kit.driver_flags.push("--offload-new-driver".into());
        kit
    }

    /// The new driver is its default.
    fn clang_23() -> Self {
        Self {
            archs: ["gfx1100", "gfx1201"],
            usr: Some(installed("matrix/sid/usr")),
            ..Self::rocm_7_with(23)
        }
    }
}

each!(every_link_mode_equals_the_vendors_build: rocm_6 rocm_7 clang_22s_new_driver clang_23);
fn every_link_mode_equals_the_vendors_build(kit: &Kit) {
    [Mode::Plain, Mode::Rdc, Mode::Lto]
        .into_iter()
        .for_each(|mode| checks::equals_the_vendors_build(kit, mode));
}

each!(thin_lto_equals_the_vendors_build: rocm_6 clang_23);
fn thin_lto_equals_the_vendors_build(kit: &Kit) {
    let project = two_files(kit, &format!("lto = 'thin'\narch = {GPUS:?}"));
    project.build(&[]).says(&["lto thin"]);
    kit.vendor(&project, &GPUS, "-fgpu-rdc -foffload-lto=thin -fPIC -shared first.cu scale.cu -o theirs");
    machine_code::assert_same(
        &machine_code::of(project.path("build/app")),
        &machine_code::of(project.path("theirs")),
    );
    kit.check(&project, "build/app", &[("first", 7)]);
}

each!(save_temps_leaves_the_shipped_code: rocm_6 clang_23);
fn save_temps_leaves_the_shipped_code(kit: &Kit) {
    checks::hip_assembly_is_the_shipped_code(kit);
    let project =
        kit.project("[lib.k]\nsources = 'k.cu'", &[("k.cu", "KERNEL(k, x / (int)threadIdx.x)")], &[]);
    project.build(&["--out-dir=usual"]);
    project.build(&["--save-temps"]);
    machine_code::assert_same(
        &machine_code::of(project.path("build/libk.a")),
        &machine_code::of(project.path("usual/libk.a")),
    );
    project.run("grep", &["-r", "--include=*.s", "NumVgprs", "build/temps"]).ok();
}

/// As LLVM 24 and AMD's fork, this clang ignores the option that asks for the old driver.
#[test]
fn only_the_new_driver_is_needed_and_objects_of_both_link() {
    let kit = Kit::clang_23();
    let manifest = "[lib.open]\nsources = 'scale.cu'\ndevice-link = 'later'\n\
                    [bin.app]\nsources = ['main.cpp', 'first.o', 'second.o', 'third.cu']\ndeps = 'open'";
    let third = ("third.cu", "DEVICE(int scale(int);)\nKERNEL(third, scale(x))");
    let project = kit.project(manifest, &[FIRST, SECOND, SCALE, third], &["first", "second", "third"]);
    kit.vendor(&project, &kit.archs[..1], "-fgpu-rdc -fPIC --no-offload-new-driver -c first.cu");
    kit.vendor(&project, &kit.archs[..1], "-fgpu-rdc -fPIC -c second.cu");
    let body = "for arg; do shift; [ \"$arg\" = --no-offload-new-driver ] || set -- \"$@\" \"$arg\"; done\nexec clang-23 \"$@\"";
    project.build(&["--compiler", &text(project.script("clang", body))]);
    kit.check(&project, "build/app", &[("first", 7), ("second", 8), ("third", 6)]);
    // clang's own link takes the open library.
    kit.vendor(
        &project,
        &kit.archs[..1],
        "-fgpu-rdc -fPIC -shared second.cu -xnone build/libopen.a -o theirs",
    );
    assert!(machine_code::of(project.path("theirs")).keys().any(|(_, name)| name.contains("second_kernel")));
}

#[test]
fn the_new_driver_takes_options_for_the_link() {
    let kit = Kit::clang_23();
    let flags = "-mllvm -amdgpu-enable-vopd=false -mllvm -inline-threshold=-9999 -Xoffload-linker --lto-partitions=2 -mwavefrontsize64";
    let project = two_files(&kit, &format!("rdc = true\nflags = {:?}", Vec::from_iter(flags.split(' '))));
    project.build(&[]);
    kit.vendor(
        &project,
        &kit.archs[..1],
        &format!("{flags} -fgpu-rdc -fPIC -shared first.cu scale.cu -o theirs"),
    );
    machine_code::assert_same(
        &machine_code::of(project.path("build/app")),
        &machine_code::of(project.path("theirs")),
    );
}

each!(the_launcher_gives_what_the_compiler_gives: rocm_6 rocm_7 clang_23);
fn the_launcher_gives_what_the_compiler_gives(kit: &Kit) {
    call::equals_the_compilers(kit);
    call::compiles_only_what_is_new(kit);
}

fn program(kit: &Kit, name: &str) -> Project {
    let main = "int main() { int count = 0; hipError_t error = hipGetDeviceCount(&count); printf(\"%s\", hipGetErrorName(error)); }";
    let project = kit.project("", &[], &[]);
    project.write(name, format!("#include <stdio.h>\n{}{main}", Toolchain::Hip.source("first", "7")));
    project
}

each!(the_runtime_is_shared_or_lazy: rocm_6 clang_23);
fn the_runtime_is_shared_or_lazy(kit: &Kit) {
    let project = program(kit, "main.hip");
    project.manifest(format!("[bin.app]\nsources = 'main.hip'\narch = {GPUS:?}\n{}", kit.settings));
    for runtime in ["shared", "lazy"] {
        project.build(&["--runtime", runtime]);
        assert_eq!(machine_code::archs(project.path("build/app")), GPUS);
        let needs = project.run("readelf", &["-d", "build/app"]).ok().count("libamdhip64.so.6");
        assert_eq!(needs, usize::from(runtime == "shared"));
        project.run("build/app", &[]).ok().says(&["hipErrorNoDevice"]);
    }
}

/// Exports a toolchain file with `export`, and builds `lists` with it and `configure`.
fn by_cmake(project: &Project, lists: &str, export: &[&str], configure: &[&str]) {
    project.write("CMakeLists.txt", format!("cmake_minimum_required(VERSION 3.25)\n{lists}"));
    project
        .offcc(
            &[&["export", "toolchain", "--model=hip", "-ooffcc.cmake", "--arch", &GPUS.join(",")], export]
                .concat(),
        )
        .ok();
    project.run("rm", &["-rf", "out"]).ok();
    project.run("cmake", &[&["-Bout", "-GNinja", "--toolchain=offcc.cmake"], configure].concat()).ok();
    project.run("cmake", &["-Bout"]).ok();
    project.run("ninja", &["-Cout"]).ok();
    assert_eq!(machine_code::archs(project.path("out/app")), GPUS);
    project.run("out/app", &[]).ok().says(&["hipErrorNoDevice"]);
}

each!(the_toolchain_file_builds_hip: rocm_6 clang_23);
fn the_toolchain_file_builds_hip(kit: &Kit) {
    let lists = "project(app HIP)\nadd_executable(app main.hip)";
    [&[][..], &["--rdc"]].iter().for_each(|export| by_cmake(&program(kit, "main.hip"), lists, export, &[]));
}

#[test]
fn a_project_gets_hipcc_as_its_cxx_compiler() {
    let lists = "project(app CXX)\nif(NOT CMAKE_CXX_COMPILER MATCHES hipcc)\nmessage(FATAL_ERROR no)\nendif()\nadd_executable(app main.cpp)";
    let project = program(&Kit::rocm_6(), "main.cpp");
    by_cmake(&project, lists, &[], &["-DCMAKE_CXX_COMPILER=hipcc"]);
    by_cmake(&project, lists, &["--host-compiler=hipcc"], &[]);
}

#[test]
fn ggmls_sources_equal_clangs_own_build() {
    let (kit, ggml) = (Kit::rocm_6(), text(installed("matrix/llama-cpp/llama.cpp/ggml")));
    let project = call::cached(kit.project("", &[], &[]));
    let flags = format!("-std=c++17 -DNDEBUG -DGGML_USE_HIP -I{ggml}/src -I{ggml}/include");
    for (stem, arch) in ["scale", "norm", "softmax"].into_iter().zip(GPUS) {
        let source = format!("{ggml}/src/ggml-cuda/{stem}.cu");
        project.manifest(format!(
            "[lib.k]\nsources = '{source}'\narch = '{arch}'\nflags = {:?}",
            Vec::from_iter(flags.split(' '))
        ));
        project.build(&[]);
        kit.vendor(&project, &[arch], &format!("{flags} -fPIC -c {source} -o theirs.o"));
        machine_code::assert_same(
            &machine_code::of(project.path("build/libk.a")),
            &machine_code::of(project.path("theirs.o")),
        );
    }
}

#[track_caller]
fn assert_has_spirv(project: &Project, file: &str) {
    project.offcc(&["inspect", file]).ok().says(&["amdgcnspirv", "gfx942"]);
    project.offcc(&["inspect", file, "--runs-on=gfx1201"]).ok().says(&["SPIR-V"]);
}

#[test]
fn spirv_is_an_architecture() {
    let manifest = "[bin.app]\narch = ['gfx942', 'amdgcnspirv']\nsources = ['main.cpp', 'first.cu']";
    let project = Kit::rocm_6().project(manifest, &[("first.cu", "KERNEL(first, x + 1)")], &["first"]);
    project.build(&[]);
    assert_has_spirv(&project, "build/app");
    recorder::run(&project, "build/app").ran(&["first_kernel"]);
}

// These clangs have a back end for it, which fails on HIP's headers in their own builds too.
each!(spirv_needs_no_translator_and_is_linked: rocm_7 clang_23);
fn spirv_needs_no_translator_and_is_linked(kit: &Kit) {
    let project = kit.project(
        "[lib.k]\narch = ['gfx942', 'amdgcnspirv']\nsources = '*.hip'\nflags = '-nogpuinc'",
        &[],
        &[],
    );
    let launch = "struct dim3 { unsigned x, y, z; };\n\
                  extern \"C\" int hipLaunchKernel(const void*, dim3, dim3, void**, unsigned long, void*);\n";
    let kernel = "__attribute__((global)) void k(int* out) { *out = scale(*out); }";
    let scale = "__attribute__((device)) int scale(int x) { return 3 * x; }\n";
    project.write("k.hip", [launch, scale, kernel].concat()).build(&[]);
    assert_has_spirv(&project, "build/libk.a");
    project.write("k.hip", [launch, "__attribute__((device)) int scale(int);\n", kernel].concat());
    project.write("scale.hip", scale).build(&["--rdc"]);
    assert_has_spirv(&project, "build/libk.a");
}

#[test]
fn a_generic_target_gets_its_code_object_version_under_clang_19() {
    let mut project = Project::with(&[("k.hip", &Toolchain::Hip.source("first", "7"))]);
    project.env("HIP_DEVICE_LIB_PATH", installed("matrix/rocm-6.4/lib/amdgcn/bitcode"));
    project.manifest("[lib.k]\nsources = 'k.hip'\narch = 'gfx11-generic'\ncompiler = 'clang-19'");
    for rdc in ["--rdc=false", "--rdc"] {
        project.build(&[rdc]);
        assert_eq!(machine_code::archs(project.path("build/libk.a")), ["gfx11-generic"]);
    }
}

#[test]
fn amds_and_fedoras_layouts_are_found_and_new_gpus_are_among_the_defaults() {
    let (mut project, rocm) = (Project::new(), installed("matrix/rocm-7.1"));
    let root =
        |project: &Project| examined(project, "hip")["rocm"]["root"].as_str().map(|root| project.path(root));
    link_entries(&project, &rocm, "opt/core-7.14");
    project.write("opt/core-7.9/README", "");
    let (opt, fedora) = (project.path("opt"), project.path("fedora"));
    assert_eq!(root(project.env("ROCM_PATH", &opt)), Some(opt.join("core-7.14")));
    let chosen = examined(&project, "hip")["chosen_archs"].to_string();
    assert!(["gfx950", "gfx1151", "gfx1200", "gfx1201"].iter().all(|arch| chosen.contains(arch)), "{chosen}");

    project
        .symlink("fedora/include", rocm.join("include"))
        .symlink("fedora/lib/clang/20/amdgcn", rocm.join("amdgcn"));
    assert_eq!(root(project.env("ROCM_PATH", &fedora)), Some(fedora));

    let amdllvm = project.script("opt/core-7.14/llvm/bin/amdllvm", "exit 1");
    project.symlink("opt/core-7.14/llvm/bin/clang", "/usr/bin/clang-22").symlink("bin/amdclang", amdllvm);
    // No hipcc may come first.
    project.script("bin/hipcc", "exit 1");
    assert_eq!(root(project.unset("ROCM_PATH").first_on_path("bin")), Some(opt.join("core-7.14")));

    project.env("HIP_DEVICE_LIB_PATH", "/no/such/bitcode");
    assert!(
        examined(&project, "hip")["error"]
            .as_str()
            .unwrap()
            .contains("/no/such/bitcode, which holds no device libraries")
    );
}

#[test]
fn an_edit_of_host_code_generates_no_device_code_under_the_new_driver() {
    let project = Kit::clang_23().project(
        "[lib.k]\nsources = 'k.cu'",
        &[("k.cu", "KERNEL(k, x)\nint host() { return 1; }")],
        &[],
    );
    project.build(&[]);
    project
        .write("k.cu", project.read("k.cu").replace("return 1", "return 2"))
        .build(&[])
        .never_says("device-link");
    assert_eq!(starts::compiles(&project, crate::support::OFFCC, &["build"]), [""; 0]);
}

/// No package has the runtime for amdgcn, so a stand-in is mounted into clang's resource directory.
#[test]
fn device_code_is_profiled_under_the_new_driver() {
    const RUNTIMES: &str = "/usr/lib/llvm-23/lib/clang/23/lib";
    let (kit, source) = (Kit::clang_23(), ("first.cu", "KERNEL(first, x > 1 ? x : 7)"));
    let mut project = kit.project("[lib.k]\nsources = 'first.cu'\npgo = 'generate'", &[source], &[]);
    project.write(
        "runtime.c",
        "void __llvm_profile_instrument_gpu(long* count, long* uniform, long step) { *count += step; }\n\
        int __llvm_profile_sampling_gpu(int bits) { return 1; }",
    );
    project
        .run("clang-23", &["--target=amdgcn-amd-amdhsa", "-nogpulib", "-O2", "-flto", "-c", "runtime.c"])
        .ok();
    let runtime = "lib/amdgcn-amd-amdhsa/libclang_rt.profile.a";
    project.write(runtime, "!<arch>\n").run("llvm-ar-23", &["r", runtime, "runtime.o"]).ok();
    let (usr, lib) = (text(project.usr.take().unwrap()), text(project.path("lib")));
    project.symlink("lib/linux", format!("{usr}/../{RUNTIMES}/linux"));
    let mounts = ["--dev-bind", "/", "/", "--ro-bind", &usr, "/usr", "--ro-bind", &lib, RUNTIMES, OFFCC];
    for rdc in ["--rdc=false", "--rdc=true"] {
        project.run("bwrap", &[&mounts[..], &["build", rdc, "--out-dir", &rdc[2..]]].concat()).ok();
        let code =
            glob::glob(&text(project.path(format!("{}/**/*.hsaco", &rdc[2..])))).unwrap().next().unwrap();
        project.run("llvm-readelf-22", &["-S", &text(code.unwrap())]).ok().says(&["__llvm_prf_cnts"]);
    }
}
