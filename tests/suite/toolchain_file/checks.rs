//! Projects that know nothing of offcc, built through its toolchain file by any CMake.

use std::path::PathBuf;

use crate::support::{Project, Run, example, machine_code, text};

pub struct Cmake {
    pub program: PathBuf,
    pub generator: &'static str,
}

impl Cmake {
    /// Exports to `file`, then configures with no other variable and builds, into `build`.
    #[track_caller]
    pub fn build_with(&self, project: &Project, file: &str, flags: &[&str]) -> Run {
        let export = project.offcc(&[&["export", "toolchain", "-o", file], flags].concat()).ok();
        let file = text(project.path(file));
        project.run(&self.program, &["-Bbuild", "-G", self.generator, "--toolchain", &file]).ok();
        project.run(&self.program, &["--build", "build", "-v"]).ok();
        export
    }

    #[track_caller]
    pub fn build(&self, project: &Project, flags: &str) -> Run {
        self.build_with(project, "tools/gpu.cmake", &flags.split_whitespace().collect::<Vec<_>>())
    }
}

pub fn lists(project: &Project, languages: &str, body: &str) {
    let head = format!("cmake_minimum_required(VERSION 3.25)\nproject(p LANGUAGES {languages})");
    project.write("CMakeLists.txt", format!("{head}\n{body}\n"));
}

pub fn the_stock_example_builds_every_model(cmake: &Cmake) {
    let project = example("cmake-stock");
    cmake.build(&project, "--arch sm_80,gfx90a,host");
    assert_eq!(machine_code::archs(project.path("build/saxpy-cuda")), ["sm_80"]);
    assert_eq!(machine_code::ptx_targets(project.path("build/saxpy-cuda")), ["sm_80"]);
    assert_eq!(machine_code::archs(project.path("build/saxpy-hip")), ["gfx90a"]);
    assert_eq!(machine_code::archs(project.path("build/saxpy-openmp")), ["gfx90a", "sm_80"]);
    project.run("./build/saxpy-cuda", &[]).ok().says(&["saxpy: "]);
    project.run("./build/saxpy-openmp", &[]).ok().says(&["saxpy: 12 24 36 on a device"]);

    // A second export changes nothing that the build looks at.
    project.offcc(&["export", "toolchain", "-o", "tools/gpu.cmake", "--arch", "sm_80,gfx90a,host"]).ok();
    project.run(&cmake.program, &["--build", "build"]).ok().never_says("Building").never_says("Linking");
}

/// A kernel in a program that calls a device function of a static library.
pub fn library_and_caller(project: &Project, language: &str, more: &str) {
    let (suffix, header) =
        if language == "HIP" { ("hip", "#include <hip/hip_runtime.h>\n") } else { ("cu", "") };
    project
        .write(format!("twice.{suffix}"), format!("{header}__device__ int twice(int x) {{ return 2 * x; }}"));
    project.write(
        format!("main.{suffix}"),
        format!(
            "{header}__device__ int twice(int);\n__global__ void kernel(int *x) {{ *x = twice(*x); }}\n\
             int main(int count, char **) {{ if (count > 1) kernel<<<1, 1>>>(nullptr); }}"
        ),
    );
    let targets = format!("add_library(twice twice.{suffix})\nadd_executable(app main.{suffix})");
    lists(project, language, &format!("{targets}\ntarget_link_libraries(app twice)\n{more}"));
}

#[track_caller]
fn assert_linked(project: &Project, arch: &str, is_inlined: bool) {
    let images = machine_code::images(project.path("build/app"));
    let linked = images.iter().rfind(|image| image.arch == arch && image.defines("_Z6kernelPi"));
    assert_eq!(linked.expect("an image with the kernel").defines("_Z5twicei"), !is_inlined);
    project.run("./build/app", &[]).ok();
}

pub fn nvcc_links_with_lto_and_the_shared_runtime(cmake: &Cmake, project: &Project) {
    project.write("host.cpp", "#include <curand.h>\nint version(int *it) { return curandGetVersion(it); }");
    let toolkit = "enable_language(CXX)\nfind_package(CUDAToolkit REQUIRED)\n\
        target_sources(app PRIVATE host.cpp)\ntarget_link_libraries(app CUDA::curand)";
    library_and_caller(project, "CUDA", toolkit);
    cmake.build(project, "--model cuda --arch sm_80 --lto --runtime shared");
    assert_linked(project, "sm_80", true);
    project.run("readelf", &["-d", "build/app"]).ok().says(&["libcudart.so.1"]);
    assert!(
        !project.read("build/CMakeFiles/app.dir/host.cpp.o").contains(".gnu.lto"),
        "host LTO was not asked for"
    );
}

pub fn clang_links_cuda_across_files(cmake: &Cmake, project: &Project) {
    library_and_caller(project, "CUDA", "");
    cmake.build(project, "--model cuda --compiler clang --arch sm_80 --lto").says(&["gets `rdc` alone"]);
    assert_linked(project, "sm_80", false);
}

pub fn hip_links_across_files(cmake: &Cmake) {
    let project = Project::new();
    // Projects often replace the flags, which must not take the device libraries with them.
    library_and_caller(&project, "HIP", "set(CMAKE_HIP_FLAGS -O2)");
    cmake.build(&project, "--model hip --arch gfx90a --lto");
    assert_linked(&project, "gfx90a", true);
}

pub fn hips_package_compiles_cxx_files(cmake: &Cmake) {
    let project = example("cmake-stock");
    project.write("kernel.cpp", project.read("saxpy.hip"));
    let body = "find_package(hip 5 REQUIRED)\nadd_executable(app main.cpp kernel.cpp)";
    lists(&project, "CXX", &format!("{body}\ntarget_link_libraries(app hip::device)"));
    cmake.build(&project, "--model hip --arch gfx908");
    assert_eq!(machine_code::archs(project.path("build/app")), ["gfx908"]);
}

pub fn openmp_offloads_through_the_flags_alone(cmake: &Cmake) {
    let project = example("cmake-stock");
    let body = "find_package(OpenMP REQUIRED)\nset(CMAKE_CXX_FLAGS \"${OpenMP_CXX_FLAGS}\")";
    lists(&project, "CXX", &format!("{body}\nadd_executable(app main.cpp saxpy.cpp)"));
    cmake.build(&project, "--model openmp --arch host --lto");
    project.run("./build/app", &[]).ok().says(&["on a device"]);
}

/// Both sides of each compile must find the header, and read the macro unchanged.
pub fn awkward_text_arrives(cmake: &Cmake, flags: &str, language: &str) {
    const DIR: &str = "in c$l;u#d:e'é\"s,$(x)]>";
    const LITERAL: &str = r#""a b;$x#:'é\"\\,$(y) $<1:z> ${w} `v` [""#;
    let project = Project::new();
    let same = "constexpr bool same(const char *a, const char *b) { return *a == *b && (!*a || same(a + 1, b + 1)); }";
    project.write(format!("{DIR}/same.h"), same);
    let file = match language {
        "CUDA" => "main.cu",
        "HIP" => "main.hip",
        _ => "main.cpp",
    };
    project.write(
        file,
        format!("#include <same.h>\nstatic_assert(same(TEXT, {LITERAL}), \"\");\nint main() {{}}"),
    );
    let openmp = "find_package(OpenMP REQUIRED)\ntarget_link_libraries(app OpenMP::OpenMP_CXX)";
    let more = if language == "CXX" { openmp } else { "" };
    lists(&project, language, &format!("add_executable(app {file})\n{more}"));
    let define = format!("TEXT={LITERAL}");
    let text = ["--include", DIR, "--define", &define, "--link-flags", "-Wl,-rpath,$ORIGIN/a b"];
    cmake.build_with(&project, "tool chain é/gpu.cmake", &flags.split(' ').chain(text).collect::<Vec<_>>());
    project.run("readelf", &["-d", "build/app"]).ok().says(&["$ORIGIN/a b"]);
}

/// As in ggml, a program reaches the driver only through a shared library.
pub fn the_driver_links_without_a_stub_in_the_toolkit(cmake: &Cmake) {
    let project = Project::with(&[
        ("call.c", "int cuInit(unsigned);\nint call(void) { return cuInit(0); }"),
        ("main.c", "int call(void);\nint main(void) { return call(); }"),
    ]);
    let body = "find_package(CUDAToolkit REQUIRED)\n\
        add_library(call SHARED call.c)\ntarget_link_libraries(call PRIVATE CUDA::cuda_driver)\n\
        add_executable(through main.c)\ntarget_link_libraries(through call)\n\
        add_executable(by_name main.c call.c)\ntarget_link_libraries(by_name cuda)";
    lists(&project, "C", body);
    cmake.build_with(&project, "my tools/gpu.cmake", &["--model", "cuda"]);
    for file in ["build/libcall.so", "build/by_name"] {
        project.run("readelf", &["-d", file]).ok().says(&["[libcuda.so.1]"]).never_says("stubs");
    }
    project.run("readelf", &["-d", "build/through"]).ok().never_says("stubs");
}
