//! The vendors' libraries in `libs`, and the fixes for a new user's mistakes.

use crate::support::{Project, Run, cuda_root, text};

const CURAND: &str = "#include <curand.h>\nint main() { int version; return curandGetVersion(&version); }";

fn program(file: &str, source: &str, settings: &str) -> Project {
    let project = Project::with(&[(file, source)]);
    project.manifest(format!("[bin.a]\nsources = [\"{file}\"]\n{settings}\n"));
    project
}

fn failure(file: &str, source: &str, settings: &str) -> Run {
    program(file, source, settings).offcc(&["build"]).exits(1)
}

#[test]
fn a_vendors_library_brings_its_toolkit_to_host_code() {
    let project = program("r.cpp", CURAND, "libs = [\"curand\"]");
    project.build(&["--out-dir", "out"]);
    project.run("./out/a", &[]).ok();

    let hip = "#include <hip/hip_runtime_api.h>\nint main() { return !hipGetErrorName(hipSuccess); }";
    program("r.c", hip, "libs = [\"amdhip64\"]").build(&[]);
}

#[test]
fn the_users_of_a_library_get_its_toolkit() {
    let project = program(
        "r.cpp",
        CURAND,
        "deps = [\"b\"]\nlibs = [\"curand\"]\n[lib.b]\nsources = [\"b.c\"]\nlibs = [\"cudart\"]",
    );
    project.write("b.c", "");
    let plan = project.plan(&[]);
    let include = format!("-isystem{}", text(cuda_root().join("include")));
    let compiles = plan.of_kind("host-compile");
    assert!(compiles.len() == 2 && compiles.iter().all(|job| job.has(&include)), "{compiles:?}");
    assert!(plan.of_kind("link")[0].mentions("libcudart.so"));
}

#[test]
fn other_libraries_look_for_no_toolkit() {
    // A search would remark on this variable.
    for (library, remarks) in [("m", 0), ("cudart", 1)] {
        let mut project = program("r.cpp", "", &format!("libs = [\"{library}\"]"));
        project.env("CUDA_PATH", project.path("absent"));
        assert_eq!(project.plan(&[]).run.count("CUDA_PATH is ignored"), remarks);
    }
}

#[test]
fn a_missing_header_names_the_setting_or_the_package() {
    failure("r.cpp", CURAND, "").says(&["help: set libs = [\"curand\"]"]);
    let cublas = "#include <cublas_v2.h>";
    failure("r.cu", cublas, "").says(&["lacks cublas", "pip install nvidia-cublas)"]);
    failure("r.cpp", cublas, "libs = [\"cublas\"]\nhost-compiler = \"clang++-19\"")
        .says(&["pip install nvidia-cublas)"]);
    failure("r.cpp", "#include <hipfft/hipfft.h>", "libs = [\"hipfft\"]")
        .says(&["lacks hipfft", "AMD's installer"]);
    failure("r.cpp", "#include \"cuda_helpers.h\"", "").never_says("help:");
}

#[test]
fn an_undefined_function_names_its_library() {
    let calling = |name: &str| format!("int {name}(void);\nint main(void) {{ return {name}(); }}");
    failure("r.c", &calling("curandCreateGenerator"), "flags = [\"-lcurand\"]")
        .says(&["note: `flags` has -lcurand", "libs = [\"curand\"]"]);
    for (function, library) in
        [("cublasLtCreate", "cublasLt"), ("cuInit", "cuda"), ("rocblas_sgemm", "rocblas")]
    {
        failure("r.c", &calling(function), "").says(&[&format!("libs = [\"{library}\"]")]);
    }
    failure("r.c", &calling("cufftPlan1d"), "libs = [\"cufft\"]").says(&["pip install nvidia-cufft)"]);
    failure("r.c", &calling("curandOfMyOwn"), "libs = [\"curand\"]").never_says("help:");
    failure("r.c", &calling("cube"), "").never_says("help:");
}

#[test]
fn code_for_a_later_gpu_names_the_architecture() {
    let device = |body: &str, settings: &str| {
        let project = Project::with(&[("k.cu", &format!("__global__ void k(int *p) {{ {body} }}"))]);
        project.manifest(format!("[device.k]\nsources = [\"k.cu\"]\nformat = \"cubin\"\n{settings}\n"));
        project.offcc(&["build"])
    };
    let (copy, fix) = ("asm volatile(\"cp.async.wait_all;\");", "needs-arch = \">=sm_80\"");
    device(copy, "arch = \"sm_75\"").exits(1).says(&["requires .target sm_80", fix]);
    device(copy, fix).ok();
    device("*p = __nvvm_redux_sync_add(1, -1);", "arch = \"sm_75\"\ncompiler = \"clang\"")
        .exits(1)
        .says(&["needs target feature", fix]);
}

#[test]
fn device_code_in_a_host_source_names_the_language() {
    let fix = ["r.cpp has device code", "language = \"cuda\""];
    failure("r.cpp", "__global__ void k() {}", "").says(&fix);
    failure("r.cpp", "void k();\nint main() { k<<<1, 1>>>(); }", "").says(&fix);
    failure("r.cpp", "<<<<<<< ours\n=======\n>>>>>>> theirs\n", "").never_says("help:");
}
