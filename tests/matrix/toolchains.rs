//! The checks of device code, under toolchains other than the base set.

use crate::call;
use crate::checks::{self, Mode};
use crate::kit::{FIRST, Family, Kit, SCALE, SECOND, each, two_files};
use crate::support::{OFFCC, Project, installed, machine_code, shared, starts, text, tool};

impl Kit {
    /// The tests' cuobjdump cannot read its own cubins for sm_90, nor those of its nvlink.
    fn nvcc_12_0() -> Self {
        Self { archs: ["sm_80", "sm_86"], ..Self::nvcc_of_conda("12.0") }
    }

    fn nvcc_12_4() -> Self {
        Self::nvcc_of_conda("12.4")
    }

    fn nvcc_12_8() -> Self {
        Self::nvcc_of_conda("12.8")
    }

    fn nvcc_12_9() -> Self {
        Self::nvcc_of_conda("12.9")
    }

    fn nvcc_of_conda(version: &str) -> Self {
        let root = installed(&format!("matrix/cuda-{version}"));
        Self::nvcc_at(&root, &root.join(format!("targets/{}-linux/lib", std::env::consts::ARCH)))
    }

    fn nvcc_13_5() -> Self {
        let root = installed("matrix/cuda-13.5/nvidia/cu13");
        Self::nvcc_at(&root, &root.join("lib"))
    }

    fn clang_19_cuda_12_9() -> Self {
        Self::clang_with_cuda_12_9(19)
    }

    fn clang_22_cuda_12_9() -> Self {
        Self::clang_with_cuda_12_9(22)
    }

    fn clang_with_cuda_12_9(major: u32) -> Self {
        let nvcc = Self::nvcc_12_9();
        // clang's own driver wants conda's scattered directories under one root.
        let (root, view) = (installed("matrix/cuda-12.9"), shared("cuda-12.9-for-clang"));
        std::fs::create_dir_all(&view).unwrap();
        for dir in [root.join("bin"), root.join("nvvm"), nvcc.lib_dir.with_file_name("include")] {
            let link = view.join(dir.file_name().unwrap());
            let made = std::os::unix::fs::symlink(&dir, &link);
            assert!(made.is_ok() || link.read_link().unwrap() == dir, "remove {}", link.display());
        }
        Self {
            family: Family::ClangCuda,
            settings: format!("compiler = \"clang-{major}\"\n"),
            driver: tool(&format!("clang++-{major}")),
            driver_flags: [
                &format!("--cuda-path={}", text(view)),
                "-Wno-unknown-cuda-version",
                "--offload-new-driver",
            ]
            .map(String::from)
            .into(),
            ..nvcc
        }
    }

    fn hip_22() -> Self {
        let libraries = installed("matrix/rocm-6.4/lib/amdgcn/bitcode");
        // The HIP headers are older than this clang, and need a macro that it has dropped.
        let define = "__AMDGCN_WAVEFRONT_SIZE=64";
        let library_flag = format!("--rocm-device-lib-path={}", text(&libraries));
        Self {
            archs: ["gfx942", "gfx90a"],
            settings: format!("compiler = \"clang-22\"\ndefine = [\"{define}\"]\n"),
            env: vec![("HIP_DEVICE_LIB_PATH", libraries)],
            driver: tool("clang++-22"),
            driver_flags: vec![
                "--rocm-path=/usr".into(),
                library_flag,
                format!("-D{define}"),
                "-xhip".into(),
            ],
            ..Self::hip()
        }
    }
}

each!(plain_equals_the_vendors_build: nvcc_12_0 nvcc_12_4 nvcc_12_8 nvcc_12_9 nvcc_13_5 clang_19_cuda_12_9 clang_22_cuda_12_9 hip_22);
fn plain_equals_the_vendors_build(kit: &Kit) {
    checks::equals_the_vendors_build(kit, Mode::Plain);
}

each!(rdc_equals_the_vendors_build: nvcc_12_4 nvcc_12_8 nvcc_12_9 nvcc_13_5 clang_19_cuda_12_9 clang_22_cuda_12_9 hip_22);
fn rdc_equals_the_vendors_build(kit: &Kit) {
    checks::equals_the_vendors_build(kit, Mode::Rdc);
}

each!(lto_equals_the_vendors_build: nvcc_12_4 nvcc_12_8 nvcc_12_9 nvcc_13_5 hip_22);
fn lto_equals_the_vendors_build(kit: &Kit) {
    checks::equals_the_vendors_build(kit, Mode::Lto);
}

each!(lto_gives_the_kernel_of_one_file: nvcc_13_5 clang_19_cuda_12_9 hip_22);
fn lto_gives_the_kernel_of_one_file(kit: &Kit) {
    let (linked, whole) = checks::code_with_lto_and_of_one_file(kit);
    machine_code::assert_same(&linked, &whole);
}

each!(ptx_links_for_a_newer_gpu: nvcc_12_9 clang_19_cuda_12_9 clang_22_cuda_12_9);
fn ptx_links_for_a_newer_gpu(kit: &Kit) {
    checks::ptx_links_for_a_newer_gpu(kit, "rdc = true");
    checks::ptx_links_for_a_newer_gpu(kit, "lto = true");
}

each!(sealed_and_open_libraries_share_a_program: nvcc_12_4 nvcc_12_9 nvcc_13_5 clang_19_cuda_12_9 hip_22);
fn sealed_and_open_libraries_share_a_program(kit: &Kit) {
    let manifest = "[lib.sealed]\nsources = [\"second.cu\", \"shift.cu\"]\nrdc = true\n\
                    [lib.open]\nsources = [\"scale.cu\"]\ndevice-link = \"later\"\n\
                    [bin.app]\nsources = [\"main.cpp\", \"first.cu\"]\ndeps = [\"sealed\", \"open\"]";
    let [second, shift] = [SECOND.1, SCALE.1].map(|code| code.replace("scale", "shift"));
    let sources = [FIRST, SCALE, ("second.cu", &second), ("shift.cu", &shift)];
    let project = kit.project(manifest, &sources, &["first", "second"]);
    project.build(&[]);
    kit.check(&project, "build/app", &[("first", 7), ("second", 8)]);
}

each!(the_vendors_objects_are_inputs: nvcc_12_9 nvcc_13_5 clang_19_cuda_12_9 hip_22);
fn the_vendors_objects_are_inputs(kit: &Kit) {
    let manifest = "[bin.app]\nsources = [\"main.cpp\", \"first.o\", \"scale.cu\"]";
    let project = kit.project(manifest, &[FIRST, SCALE], &["first"]);
    kit.vendor(&project, &kit.archs[..1], &format!("{} -c first.cu", kit.rdc_flags()));
    project.build(&[]);
    kit.check(&project, "build/app", &[("first", 7)]);
}

#[test]
fn hip_keeps_the_partitions_of_its_assembly() {
    let names = checks::hip_assembly_is_the_shipped_code(&Kit::hip_22());
    let is_numbered = |name: &String| name.split('.').nth(2).is_some_and(|part| part.parse::<u32>().is_ok());
    assert!(names.len() > 1 && names.iter().all(is_numbered), "{names:?}");
}

#[test]
fn hip_has_thin_lto() {
    let kit = Kit::hip_22();
    let project = two_files(&kit, "lto = \"thin\"");
    project.build(&[]).says(&["lto thin"]);
    assert_eq!(machine_code::archs(project.path("build/app")), ["gfx942"]);
    kit.check(&project, "build/app", &[("first", 7)]);
}

#[test]
fn a_gfx942_library_suits_a_caller_that_names_xnack() {
    checks::links_across_architectures(&Kit::hip_22(), "gfx942", "gfx942:xnack-");
}

each!(the_launcher_gives_what_the_compiler_gives: nvcc_12_0 nvcc_12_4 nvcc_12_8 nvcc_12_9 nvcc_13_5 clang_19_cuda_12_9 hip_22);
fn the_launcher_gives_what_the_compiler_gives(kit: &Kit) {
    call::equals_the_compilers(kit);
}

each!(the_launcher_compiles_only_what_is_new: nvcc_12_0 nvcc_12_4 nvcc_12_8 nvcc_13_5 hip_22);
fn the_launcher_compiles_only_what_is_new(kit: &Kit) {
    call::compiles_only_what_is_new(kit);
}

// With no external symbol, these cudafe++ would put their process id into the names of the others.
each!(old_toolkits_have_stages_cutoff_and_a_shared_cache: nvcc_12_0 nvcc_12_4 nvcc_12_8);
fn old_toolkits_have_stages_cutoff_and_a_shared_cache(kit: &Kit) {
    let source = "namespace { __device__ int total; __global__ void add() { ++total; } }\n\
                  static int started = (add<<<1, 1>>>(), 0);";
    let checkout = || kit.project("[lib.own]\nsources = 'own.cu'", &[("own.cu", source)], &[]);
    let (first, mut second, mut third) = (call::cached(checkout()), checkout(), checkout());
    let compiled = |project: &Project| starts::compiles(project, OFFCC, &["build"]);
    assert_eq!(compiled(&first), ["cc1plus", "cicc", "cudafe++", "ptxas"]);
    assert!(machine_code::of(first.path("build/libown.a")).keys().all(|(_, name)| name.contains("_own_cu_")));

    second.env("OFFCC_CACHE_DIR", first.path("../cache")).env("OFFCC_CACHE_SIZE", "1G");
    assert_eq!(compiled(&second), [""; 0]);
    third.env("OFFCC_CACHE", "off").build(&[]);
    assert!(third.bytes("build/libown.a") == first.bytes("build/libown.a"));
    third.write("own.cu", format!("// A comment.\n{}", third.read("own.cu")));
    assert_eq!(compiled(&third), [""; 0]);
}
