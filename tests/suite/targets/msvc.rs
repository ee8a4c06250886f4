//! Real COFF files from clang-cl, clang, lld-link and llvm-lib. With no Windows SDK, the code has no system headers.

use crate::fixtures::{KERNEL, assert_idle, holds};
use crate::support::{Project, installed, repository, shared, text};

const MSVC: &str = "x86_64-pc-windows-msvc";
const MODES: [(&str, &str); 4] =
    [("static", "libcmt"), ("dynamic", "msvcrt"), ("static-debug", "libcmtd"), ("dynamic-debug", "msvcrtd")];

const HIP: &str = "struct dim3 { unsigned x, y, z; };\n\
    extern \"C\" int hipLaunchKernel(const void*, dim3, dim3, void**, unsigned long long, void*);\n\
    __attribute__((global)) void kernel(int* out) { *out = 1; }\n";
const HIP_SETTINGS: &str =
    "arch = ['gfx90a']\ncompiler = 'clang-19'\nflags = ['-nogpuinc', '-nogpulib']\nruntime = 'none'";

fn project(tables: &str) -> Project {
    let project = Project::with(&[
        ("a.c", "#include \"a b.h\"\nint a(void) { return A; }\n"),
        ("a b.h", "#define A 1\n"),
        ("b.cpp", "extern \"C\" __declspec(dllexport) int b() { return 2; }\n"),
        (
            "main.c",
            "int a(void);\n__declspec(dllimport) int b(void);\nint main(void) { return a() + b(); }\n",
        ),
        ("kernel.hip", HIP),
        ("kernel.cu", KERNEL),
    ]);
    project.manifest(format!("[defaults]\ntarget = '{MSVC}'\n{tables}"));
    project
}

/// The C runtime that each member of an archive asks the linker for.
#[track_caller]
fn runtimes(project: &Project, archive: &str) -> Vec<String> {
    let listing = project.run("llvm-readobj-19", &["--coff-directives", archive]).ok().stdout;
    let runtime = |member: &str| {
        assert!(
            member.lines().next().unwrap().ends_with(".obj)") && member.contains("COFF-x86-64"),
            "{member}"
        );
        let named = MODES.iter().filter(|(_, name)| member.contains(&format!("/DEFAULTLIB:{name}.lib")));
        named.map(|(_, name)| *name).collect()
    };
    listing.split("File: ").skip(1).map(runtime).collect()
}

#[test]
fn the_mode_reaches_c_cxx_hip_and_the_generated_object() {
    let project =
        project(&format!("[lib.all]\nsources = ['a.c', 'b.cpp', 'kernel.hip']\nrdc = true\n{HIP_SETTINGS}"));
    for (mode, runtime) in MODES {
        project.build(&["--crt", mode]);
        assert_eq!(runtimes(&project, "build/all.lib"), [runtime; 4]);
    }
    assert!(holds(&project.bytes("build/all.lib"), "__CLANG_OFFLOAD_BUNDLE__"));
    assert!(
        project.read("build/all.pc").contains("Libs: -L${libdir} -lall\n"),
        "{}",
        project.read("build/all.pc")
    );

    project
        .manifest(project.read("offcc.toml").replace("[lib.all]", "[lib.all]\nhost-compiler = 'clang-19'"));
    project.build(&["--crt", "static"]);
    assert_eq!(runtimes(&project, "build/all.lib"), ["libcmt"; 4]);
}

const PROGRAM: &str = "link-flags = ['-nodefaultlib']\n\
    [lib.a]\nsources = ['a.c']\n\
    [lib.b]\nkind = 'shared'\nsources = ['b.cpp']\nlink-flags = ['-noentry']\n\
    [bin.app]\nsources = ['main.c']\ndeps = ['a', 'b']\nlink-flags = ['-entry:main', '-subsystem:console']";

#[test]
fn a_program_links_a_library_and_a_dll_and_follows_its_headers() {
    let project = project(&format!("debug = true\n{PROGRAM}"));
    project.build(&[]);
    for file in ["a.lib", "b.dll", "b.lib", "b.pdb", "app.pdb"] {
        assert!(project.exists(format!("build/{file}")), "{file}");
    }
    let imports = ["--coff-imports", "--coff-debug-directory", "build/app.exe"];
    project.run("llvm-readobj-19", &imports).ok().says(&["Name: b.dll", "Symbol: b", "PDBFileName: app.pdb"]);
    assert_idle(project.build(&[]));
    project.write("a b.h", "#define A 5\n");
    let rebuilt = project.build(&[]).says(&["host-compile a: a.c", "link app"]);
    rebuilt.never_says("b.cpp");

    project.build(&["a", "--save-temps"]);
    assert!(project.read("build/temps/a/a.c/a.ii").contains("return 5"));
    assert!(project.read("build/temps/a/a.c/a.s").contains("eax"));
}

#[test]
fn text_survives_a_response_file() {
    let define = r#"TEXT="a \"b\" é\\""#;
    let padding = format!("PADDING={}", "x".repeat(31_000));
    let project = project(&format!("[lib.a]\nsources = ['é $dir/a.c']\ndefine = ['{define}', '{padding}']"));
    project.write("é $dir/a.c", "const char text[] = \"<\" TEXT \">\";").build(&[]);
    assert!(holds(&project.bytes("build/a.lib"), "<a \"b\" é\\>"));
}

#[test]
fn exports_carry_the_mode_and_the_names() {
    let project = project(PROGRAM);
    project.offcc(&["export", "ninja", "--out-dir", "ninja", "--crt", "static-debug"]).ok();
    project.run("ninja", &["-C", "ninja", "app"]).ok();
    assert_eq!(runtimes(&project, "ninja/a.lib"), ["libcmtd"]);
    project.write("a b.h", "#define A 5\n").run("ninja", &["-C", "ninja"]).ok().says(&["a.c", "app.exe"]);

    project.offcc(&["export", "cmake", "--out-dir", "rules", "--crt", "static"]).ok();
    let lists = "cmake_minimum_required(VERSION 3.20)\nproject(user NONE)\nadd_subdirectory(rules)\n\
        get_target_property(import offcc::b IMPORTED_IMPLIB)\nmessage(\"import ${import}\")";
    project.write("CMakeLists.txt", lists).run("cmake", &["-GNinja", "-Bcmake"]).ok().says(&["rules/b.lib"]);
    project.run("cmake", &["--build", "cmake"]).ok();
    assert_eq!(runtimes(&project, "cmake/rules/a.lib"), ["libcmt"]);
    assert!(project.exists("cmake/rules/app.exe"));
}

#[test]
fn a_toolchain_file_gives_cmake_and_its_module_the_mode() {
    let project = project("");
    let settings = ["--target", MSVC, "--crt", "static-debug", "--model", "cuda", "--compiler", "clang-22"];
    project.offcc(&[&["export", "toolchain", "-o", "toolchain.cmake"], &settings[..]].concat()).ok();
    project.offcc(&["export", "cmake-module", "-o", "Offcc.cmake"]).ok();
    let lists = "cmake_minimum_required(VERSION 3.20)\nproject(user CXX)\nadd_library(theirs b.cpp)\n\
        include(./Offcc.cmake)\noffcc_add_library(ours SOURCES a.c)";
    let offcc = format!("-DOFFCC_EXECUTABLE={}", crate::support::OFFCC);
    let no_link = "-DCMAKE_TRY_COMPILE_TARGET_TYPE=STATIC_LIBRARY";
    project.write("CMakeLists.txt", lists);
    project.run("cmake", &["-GNinja", "-Bcmake", "--toolchain", "toolchain.cmake", &offcc, no_link]).ok();
    project.run("cmake", &["--build", "cmake"]).ok();
    for library in ["cmake/theirs.lib", "cmake/ours.lib"] {
        assert_eq!(runtimes(&project, library), ["libcmtd"]);
    }
}

#[test]
#[ignore = "slow: scripts/test --matrix runs it"]
fn a_build_script_follows_cargos_target_and_crt_static() {
    let mut project = project("");
    let offcc = format!("offcc = {{ path = {:?}, default-features = false }}", repository());
    let package = "[package]\nname = 'for-msvc'\nversion = '0.1.0'\nedition = '2024'\n[workspace]";
    project.write("Cargo.toml", format!("{package}\n[build-dependencies]\n{offcc}\n")).share_lock_file();
    project.write("build.rs", "fn main() { offcc::Build::new().file(\"a.c\").compile(\"a\"); }");
    project.write("src/lib.rs", "");
    let sysroot = format!("--sysroot={}", text(installed("rust-std-windows")));
    for (feature, variable, runtime) in [("-", "", "msvcrt"), ("+", "", "libcmt"), ("+", "dynamic", "msvcrt")]
    {
        project.env("RUSTFLAGS", format!("{sysroot} -Ctarget-feature={feature}crt-static"));
        project.env("OFFCC_CRT", variable).cargo(&["build", "--target", MSVC]).ok();
        // rustc has found the archive by its name, and taken its member in.
        let library = project.bytes(shared(&format!("cargo/{MSVC}/debug/libfor_msvc.rlib")));
        for (_, name) in MODES {
            assert_eq!(holds(&library, format!("/DEFAULTLIB:{name}.lib")), name == runtime, "{name}");
        }
    }
}

#[test]
fn what_windows_cannot_have_is_refused_with_a_fix() {
    for (settings, status, words) in [
        (
            "sources = ['a.c']\nhost-flags = ['/MT']",
            2,
            &["/MT", "dynamic C runtime (/MD)", "crt = \"static\""][..],
        ),
        ("sources = ['a.c']\nhost-compiler = 'g++'", 1, &["does not build for x86_64-pc-windows-msvc"]),
        ("sources = ['a.c']\nmodel = 'openmp'", 1, &["no OpenMP offload runtime for Windows"]),
        ("sources = ['kernel.cu']\nruntime = 'none'", 1, &["cannot make objects", "device images"]),
        (
            "sources = ['kernel.cu']\nruntime = 'none'\nrdc = true\ncompiler = 'clang-22'",
            2,
            &["CUDA under clang", "nvcc"],
        ),
    ] {
        project(&format!("[lib.a]\narch = ['sm_80']\n{settings}")).offcc(&["plan"]).exits(status).says(words);
    }
}

#[test]
fn nvcc_for_linux_makes_device_images_for_windows() {
    let project = project("[device.image]\nsources = ['kernel.cu']\nformat = 'ptx'\narch = ['sm_80']");
    project.build(&[]).says(&["`long`"]);
    assert!(project.read("build/image/kernel.sm_80.ptx").contains(".entry kernel"));
}
