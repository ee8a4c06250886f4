//! Libraries and device-only images, used as their consumers would use them.

use crate::fixtures::{KERNEL, Toolchain, holds, printing};
use crate::support::{Project, cuda_tool};

fn library_and_caller(toolchain: Toolchain, settings: &str) -> Project {
    let source = format!("k.{}", toolchain.extension());
    let main = "#include <k.h>\n#include <stdio.h>\nint main() { printf(\"%d\", answer()); }";
    let project = Project::with(&[(&source, &toolchain.source("answer", "42")), ("main.cpp", main)]);
    project.write("include/k.h", "extern \"C\" int answer();\n");
    project.manifest(format!(
        "[lib.k]\nsources = '{source}'\ninclude = ['include']\n{}\n{settings}",
        toolchain.settings()
    ));
    project
}

#[test]
#[ignore = "slow: scripts/test --matrix runs it"]
fn gxx_links_a_static_library_with_only_its_pkg_config_file() {
    for toolchain in Toolchain::ALL {
        let mut project = library_and_caller(toolchain, "");
        let out = project.path("out dir");
        project.env("PKG_CONFIG_PATH", out).build(&["--out-dir", "out dir"]);
        let flags =
            shlex::split(&project.run("pkg-config", &["--cflags", "--libs", "k"]).ok().stdout).unwrap();
        let args: Vec<&str> =
            ["main.cpp", "-o", "user"].into_iter().chain(flags.iter().map(String::as_str)).collect();
        project.run("g++", &args).ok();
        assert_eq!(project.run("./user", &[]).ok().stdout, "42", "{toolchain:?}");
    }
}

#[test]
fn a_shared_library_brings_its_runtime_and_moves_with_its_program() {
    for toolchain in [Toolchain::Nvcc, Toolchain::OpenMp] {
        let project =
            library_and_caller(toolchain, "kind = 'shared'\n[bin.x]\nsources = 'main.cpp'\ndeps = ['k']");
        project.build(&[]);
        project.run("readelf", &["-d", "build/x"]).ok().says(&["[libk.so]"]);
        std::fs::rename(project.path("build"), project.path("moved")).unwrap();
        assert_eq!(project.run("moved/x", &[]).ok().stdout, "42", "{toolchain:?}");
        project
            .run(
                "g++",
                &["main.cpp", "-Iinclude", "-Lmoved", "-lk", "-Wl,-rpath,$ORIGIN/moved", "-o", "user"],
            )
            .ok();
        assert_eq!(project.run("./user", &[]).ok().stdout, "42", "{toolchain:?}");
    }
}

#[test]
fn prebuilt_objects_and_archives_are_linked_and_tracked() {
    let project = Project::with(&[("main.c", &printing(&["a", "b"])), ("b.c", "int b(void) { return 2; }")]);
    project.manifest("[bin.x]\nsources = ['main.c', 'a.o', 'libb.a']");
    for value in [1, 3] {
        project
            .write("a.c", format!("int a(void) {{ return {value}; }}"))
            .run("gcc", &["-c", "a.c", "b.c"])
            .ok();
        project.run("ar", &["rcs", "libb.a", "b.o"]).ok();
        assert_eq!(project.offcc(&["run"]).ok().stdout, format!("{value}\n2\n"));
    }
}

#[test]
fn nvidia_images_have_the_documented_names_and_contents() {
    for compiler in ["nvcc", "clang"] {
        let project = Project::with(&[("src/k.cu", KERNEL)]);
        project.manifest(format!(
            "[defaults]\nsources = 'src'\narch = ['sm_80', 'sm_90']\ncompiler = '{compiler}'\n\
             [device.text]\nformat = 'ptx'\n[device.code]\nformat = 'cubin'\narch = 'sm_90'\n[device.fat]\nformat = 'fatbin'"
        ));
        project.build(&[]);
        for arch in ["sm_80", "sm_90"] {
            let ptx = project.read(format!("build/text/src/k.{arch}.ptx"));
            assert!(
                ptx.contains(&format!(".target {arch}"))
                    && ptx.contains(".entry kernel")
                    && !ptx.contains('\0')
            );
        }
        let dump = |args: &[&str]| project.run(cuda_tool("cuobjdump"), args).ok();
        dump(&["-sass", "build/code/src/k.sm_90.cubin"]).says(&["sm_90", "Function : kernel"]);
        dump(&["-lelf", "-lptx", "build/fat/src/k.fatbin"])
            .says(&["sm_80.cubin", "sm_90.cubin", "sm_90.ptx"])
            .never_says("sm_80.ptx");
    }
}

#[test]
fn an_amd_image_is_a_plain_code_object_with_a_safe_name() {
    let project = Project::with(&[("../up/k.hip", &Toolchain::Hip.source("k", "1"))]);
    project
        .manifest("[device.d]\nsources = '../up/k.hip'\nformat = 'hsaco'\narch = 'gfx90a:xnack+'")
        .build(&[]);
    let image = project.bytes("build/d/__/up/k.gfx90a_xnack+.hsaco");
    assert!(
        image.starts_with(b"\x7fELF") && holds(&image, "gfx90a:xnack+") && holds(&image, "k_kernelPi.kd")
    );
}

#[test]
fn a_device_artifact_with_rdc_is_one_linked_image() {
    let project = Project::with(&[
        (
            "a.cu",
            "__device__ int twice(int);\nextern \"C\" __global__ void kernel(int* p) { *p = twice(*p); }",
        ),
        ("b.cu", "__device__ int twice(int x) { return 2 * x; }"),
    ]);
    project.manifest("[device.d]\nsources = '*.cu'\nformat = 'cubin'\narch = 'sm_80'\nrdc = true").build(&[]);
    project.run(cuda_tool("cuobjdump"), &["-sass", "build/d/d.sm_80.cubin"]).ok().says(&["kernel", "twice"]);
}
