//! The module's artifacts, held against native targets of the same project.

use super::checks::add_module;
use super::tools::Tool;
use crate::support::{Project, Run, cuda_root, cuda_tool, machine_code, text};

/// Describes how it was compiled, as `NAME=value` lines.
const PROBE: &str = r#"#include <stdio.h>
#include <plain.h>
#include <noisy.h>
#define TEXT_OF(...) #__VA_ARGS__
#define VALUE(x) TEXT_OF(x)
#define SHOW(x) printf("%s=%s\n", #x, VALUE(x));
enum kind { A, B };
#ifdef __cplusplus
extern "C"
#endif
__attribute__((visibility("default"))) void NAME(void) {
    printf("enum=%d\nchar=%d\n", (int)sizeof(enum kind), (char)-1 < 0);
    SHOW(OPTION) SHOW(DEFINED) SHOW(LATE) SHOW(OLD) SHOW(AWKWARD) SHOW(AWKWARD_OPTION) SHOW(LINKED) SHOW(DEEP) SHOW(HIDDEN)
    SHOW(LOCAL) SHOW(CUSTOM) SHOW(ONLY_C) SHOW(ONLY_CXX) SHOW(ONLY_CUDA) SHOW(CONFIG) SHOW(FLAGS) SHOW(CONFIG_FLAGS)
    SHOW(FORCED) SHOW(PLAIN) SHOW(BUILT) SHOW(UNDONE) SHOW(SIBLING) SHOW(OWN) SHOW(NDEBUG) SHOW(__OPTIMIZE__)
    SHOW(__STDC_VERSION__) SHOW(__cplusplus) SHOW(__STRICT_ANSI__) SHOW(__FAST_MATH__)
}
"#;

const MAIN: &str = "#include <stdio.h>\nvoid in_c(void), in_cxx(void);\nint helper(void);\n\
    extern char from_option[], from_flags[];\nint from_directory(void);\n\
    int main(void) { in_c(); in_cxx();\n\
    printf(\"helper=%d\\ndirectory=%d\\nsymbols=%d\\n\", helper(), from_directory(), (int)(from_flags - from_option)); }";

const TOP: &str = r#"cmake_minimum_required(VERSION 3.20)
project(p C CXX)
include(cmake/Offcc.cmake)
add_subdirectory(helper)
add_library(elsewhere STATIC elsewhere.c)
set_property(TARGET elsewhere PROPERTY ARCHIVE_OUTPUT_DIRECTORY "$<1:${CMAKE_BINARY_DIR}/a dir>")
set_property(TARGET elsewhere PROPERTY OUTPUT_NAME by_name)
add_compile_options(-fshort-enums -Werror=unused-variable -DOPTION=1 $<$<COMPILE_LANGUAGE:C>:-DONLY_C=1>
  "$<$<COMPILE_LANGUAGE:CXX>:-DONLY_CXX=1;-ffast-math>" "SHELL:-include forced.h" -UUNDONE [[-DAWKWARD_OPTION="$a `b` 'c'"]])
add_compile_definitions(DEFINED=2 UNDONE=1 CONFIG=$<CONFIG> [[AWKWARD="é ${b} \\ 'c'"]])
add_definitions(-DOLD=3 -funsigned-char)
include_directories(plain)
include_directories(SYSTEM system)
link_directories("${CMAKE_BINARY_DIR}/a dir")
add_link_options("LINKER:--defsym,from_option=main")
link_libraries(config helper by_name)
string(APPEND CMAKE_EXE_LINKER_FLAGS " -Wl,--defsym,from_flags=main+5")
set(CMAKE_C_FLAGS -DFLAGS=c)
set(CMAKE_CXX_FLAGS -DFLAGS=cxx)
string(APPEND CMAKE_C_FLAGS_DEBUG " -DCONFIG_FLAGS=debug")
string(APPEND CMAKE_CXX_FLAGS_RELEASE " -DCONFIG_FLAGS=release")
set(CMAKE_C_STANDARD 99)
set(CMAKE_C_EXTENSIONS OFF)
add_subdirectory(sub)
add_definitions(-DSIBLING -fsigned-char)
add_library(deep INTERFACE)
target_compile_definitions(deep INTERFACE DEEP=5)
target_compile_features(deep INTERFACE cxx_std_20)
set_property(TARGET deep PROPERTY INTERFACE_CUSTOM 8)
add_library(p::deep ALIAS deep)
add_library(config INTERFACE)
target_compile_definitions(config INTERFACE LINKED=4 $<BUILD_INTERFACE:BUILT=1> $<INSTALL_INTERFACE:BUILT=0>
  CUSTOM=$<TARGET_PROPERTY:deep,INTERFACE_CUSTOM>)
target_link_libraries(config INTERFACE p::deep)
"#;

const SUB: &str = r#"add_library(local::local INTERFACE IMPORTED)
set_property(TARGET local::local PROPERTY INTERFACE_COMPILE_DEFINITIONS LOCAL=6)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR})
offcc_add_library(part SOURCES ../a.c LIBS local::local DEFINE OWN=$<CONFIG>)
offcc_add_executable(ours SOURCES ../main.c ../b.cpp DEPS part AFTER elsewhere)
add_library(part ../a.c)
target_link_libraries(part local::local)
target_compile_definitions(part PRIVATE OWN=$<CONFIG>)
add_executable(native ../main.c ../b.cpp)
target_link_libraries(native part)
add_dependencies(native elsewhere)
add_compile_definitions(LATE=7)
add_compile_options(-DHIDDEN=late)
"#;

fn with_probes(files: &[(&str, &str)]) -> Project {
    let project = Project::with(files);
    project.write("plain/plain.h", "#define PLAIN 1\n").write("plain/forced.h", "#define FORCED 1\n");
    project.write("system/noisy.h", "static inline void noisy(void) { int unused; }\n");
    project.write("a.c", PROBE.replace("NAME(", "in_c(")).write("b.cpp", PROBE.replace("NAME(", "in_cxx("));
    project
}

fn full_project() -> Project {
    let helper = "add_library(helper helper.c)\ntarget_compile_definitions(helper PRIVATE HIDDEN=1)";
    with_probes(&[
        ("CMakeLists.txt", TOP),
        ("sub/CMakeLists.txt", SUB),
        ("main.c", MAIN),
        ("elsewhere.c", "int from_directory(void) { return 9; }"),
        ("helper/CMakeLists.txt", helper),
        ("helper/helper.c", "int helper(void) { return 1; }"),
    ])
}

/// What both programs print. They lie in `directory` of the build.
#[track_caller]
fn agreed(project: &Project, tool: &Tool, directory: &str) -> Run {
    let ours = project.run(tool.path(project, &format!("{directory}ours")), &[]).ok();
    assert_eq!(ours.stdout, tool.output(project, &format!("{directory}native")));
    ours
}

pub fn same_flags(tool: &Tool) {
    let project = full_project();
    tool.configure(&project, ".", &[&add_module(&project), "-DCMAKE_BUILD_TYPE=Release"])
        .ok()
        .never_says("Warning");
    tool.build(&project);
    agreed(&project, tool, "").says(&[
        "enum=1\nchar=0",
        "DEEP=5",
        "LOCAL=6",
        "CONFIG_FLAGS=release",
        "symbols=5",
    ]);
    tool.build(project.write("helper/helper.c", "int helper(void) { return 2; }"));
    agreed(&project, tool, "").says(&["helper=2"]);
    tool.assert_idle(&project);
}

pub fn each_configuration(tool: &Tool) {
    let (project, tool) = (full_project(), tool.multi_config());
    let user = "add_executable(user ../main.c ../b.cpp)\ntarget_link_libraries(user offcc::part)\n\
        add_dependencies(user elsewhere)";
    project.write("sub/CMakeLists.txt", SUB.replace("add_compile_options(-DHIDDEN=late)", user));
    tool.configure(&project, ".", &[&add_module(&project), "-DCMAKE_CONFIGURATION_TYPES=Debug;Release"]).ok();
    for configuration in ["Debug", "Release"] {
        tool.build_configuration(&project, configuration);
        let ours =
            agreed(&project, &tool, &format!("{configuration}/")).says(&[&format!("OWN={configuration}")]);
        assert_eq!(tool.output(&project, &format!("{configuration}/user")), ours.stdout);
    }
}

pub fn shared_library(tool: &Tool) {
    let source = "#if defined ours_EXPORTS || defined native_EXPORTS\n\
        __attribute__((visibility(\"default\"))) int shown(void) { return 1; }\n#endif\nint kept_in(void) { return 2; }";
    let lists = "cmake_minimum_required(VERSION 3.20)\nproject(p C)\ninclude(cmake/Offcc.cmake)\n\
        set(CMAKE_C_VISIBILITY_PRESET hidden)\nset(CMAKE_SHARED_LINKER_FLAGS -Wl,--defsym,linked=5)\n\
        add_library(extra INTERFACE)\ntarget_sources(extra INTERFACE extra.c)\nlink_libraries(extra)\n\
        offcc_add_library(ours SHARED SOURCES a.c)\nadd_library(native SHARED a.c)\nset(CMAKE_C_VISIBILITY_PRESET default)";
    let extra = "__attribute__((visibility(\"default\"))) int extra;";
    let project = Project::with(&[("a.c", source), ("extra.c", extra), ("CMakeLists.txt", lists)]);
    tool.configure(&project, ".", &[&add_module(&project)]).ok();
    tool.build(&project);
    for library in ["libnative.so", "libours.so"] {
        let args = ["-Dj", "--defined-only", &text(tool.path(&project, library))];
        assert_eq!(project.run("nm", &args).ok().stdout, "extra\nlinked\nshown\n", "{library}");
    }
}

/// With `enabled`, the oracle is CMake's own CUDA. Without, the project has none, and its flags must still arrive.
pub fn cuda(tool: &Tool, enabled: bool) {
    let lists = format!(
        "cmake_minimum_required(VERSION 3.20)\nproject(p C CXX {})\ninclude(cmake/Offcc.cmake)\n\
         include_directories(plain SYSTEM system)\nset(CMAKE_CXX_FLAGS -DFLAGS=cxx)\n\
         string(APPEND CMAKE_CUDA_FLAGS \" -DFLAGS=cuda\")\nset(CMAKE_CUDA_STANDARD 20)\n\
         add_compile_options(-funsigned-char $<$<COMPILE_LANGUAGE:CXX>:-DONLY_CXX=1>\n\
           \"$<$<COMPILE_LANG_AND_ID:CUDA,NVIDIA>:SHELL:-Xcompiler -DONLY_CUDA=1>\")\n\
         offcc_add_executable(ours SOURCES main.cu)\n{}",
        if enabled { "CUDA" } else { "" },
        if enabled { "add_executable(native main.cu)" } else { "" },
    );
    let main = PROBE.replace("NAME(", "show(") + "int main() { show(); }";
    let mut project = with_probes(&[("CMakeLists.txt", &lists), ("main.cu", &main)]);
    project
        .env("CUDACXX", cuda_tool("nvcc"))
        .env("CUDAFLAGS", format!("-L{}", text(cuda_root().join("lib"))));
    tool.configure(&project, ".", &[&add_module(&project), "-DCMAKE_BUILD_TYPE=Release"]).ok();
    tool.build(&project);
    let run =
        if enabled { agreed(&project, tool, "") } else { project.run(tool.path(&project, "ours"), &[]) };
    run.ok().says(&[
        "char=0",
        "FLAGS=cuda",
        "ONLY_CUDA=1",
        "ONLY_CXX=ONLY_CXX",
        "NDEBUG=1",
        "__cplusplus=202002L",
    ]);
}

pub fn refusals(tool: &Tool) {
    let sub = "add_library(x::unseen INTERFACE IMPORTED)\nadd_library(user INTERFACE)\ntarget_link_libraries(user INTERFACE x::unseen)";
    let project = Project::with(&[("a.c", ""), ("sub/CMakeLists.txt", sub)]);
    let offcc = add_module(&project);
    for (lines, named) in [
        ("add_library(objects OBJECT a.c)\nlink_libraries(objects)", "`objects`"),
        ("add_subdirectory(sub)\nlink_libraries(user)", "unseen"),
        ("add_library(objects OBJECT a.c)\nlink_libraries($<TARGET_OBJECTS:objects>)", "objects"),
        ("set(CMAKE_STATIC_LINKER_FLAGS --thin)", "`--thin` of CMAKE_STATIC_LINKER_FLAGS"),
        ("link_libraries(no::such)", "no::such"),
        ("add_compile_options($<NONSENSE:1>)", "$<NONSENSE:1>"),
        ("set(CMAKE_C_FLAGS \"`uname`\")", "`uname`"),
    ] {
        let start = "cmake_minimum_required(VERSION 3.20)\nproject(p C)\ninclude(cmake/Offcc.cmake)";
        project.write("CMakeLists.txt", format!("{start}\n{lines}\noffcc_add_library(a SOURCES a.c)"));
        tool.configure(&project, ".", &[&offcc]).exits(1).says(&[named, "offcc_add_library(a)"]);
    }
}

/// Packages, and libraries that link the artifact which links them.
pub fn packages_and_cycles(tool: &Tool) {
    let lists = "cmake_minimum_required(VERSION 3.20)\nproject(p C)\ninclude(cmake/Offcc.cmake)\n\
        set(THREADS_PREFER_PTHREAD_FLAG ON)\nfind_package(Threads REQUIRED)\nfind_package(OpenMP REQUIRED)\n\
        add_library(low SHARED low.c)\nadd_library(back back.c)\nadd_library(made INTERFACE)\n\
        add_custom_target(header COMMAND ${CMAKE_COMMAND} -E copy ${CMAKE_SOURCE_DIR}/made.in made.h BYPRODUCTS made.h)\n\
        add_dependencies(made header)\ntarget_include_directories(made INTERFACE ${CMAKE_BINARY_DIR})\n\
        target_precompile_headers(made INTERFACE <stdio.h>)\n\
        link_libraries(Threads::Threads OpenMP::OpenMP_C optimized low debug missing made)\n\
        offcc_add_library(a SOURCES a.c)\noffcc_add_library(b SOURCES b.c LIBS back)\n\
        target_link_libraries(back PRIVATE offcc::b)\nlink_libraries(offcc::a)\n\
        offcc_add_executable(ours SOURCES main.c)\nadd_executable(native main.c)";
    let project = Project::with(&[
        ("CMakeLists.txt", lists),
        ("made.in", "#define MADE 30\n"),
        ("low.c", "int low(void) { return 4; }"),
        ("back.c", "int back;"),
        ("b.c", "int b;"),
        (
            "a.c",
            "#include <made.h>\n#include <omp.h>\nint low(void);\nint a(void) { return MADE + low() + omp_get_thread_num(); }",
        ),
        ("main.c", "int a(void);\nint main(void) { printf(\"%d %d\", a(), _OPENMP > 0); }"),
    ]);
    tool.configure(&project, ".", &[&add_module(&project)]).ok();
    tool.build(&project);
    agreed(&project, tool, "").says(&["34 1"]);
}

/// The C compiler, nvcc's host compiler, the archiver's flags and architectures in flags.
pub fn tools_and_architectures(tool: &Tool, host_compiler: &str) {
    let lists = format!(
        "cmake_minimum_required(VERSION 3.20)\nset(CMAKE_C_COMPILER clang-19)\nset(CMAKE_CXX_COMPILER g++)\n\
         project(p C CXX)\ninclude(cmake/Offcc.cmake)\nset(CMAKE_AR gcc-ar)\nset(CMAKE_STATIC_LINKER_FLAGS --record-libdeps=-lm)\n\
         set(CMAKE_CUDA_ARCHITECTURES 80-real)\nset(CMAKE_CUDA_FLAGS \"-gencode arch=compute_90,code=sm_90\")\n\
         {host_compiler}\noffcc_add_library(ours SOURCES a.c b.cpp k.cu RDC)\nadd_library(native a.c b.cpp)"
    );
    let by_clang = "#ifndef __clang__\n#error not clang\n#endif\n";
    let project = Project::with(&[
        ("CMakeLists.txt", &lists),
        ("a.c", by_clang),
        ("b.cpp", "#ifdef __clang__\n#error not gcc\n#endif\n"),
        ("k.cu", &format!("{by_clang}__global__ void k() {{}}")),
    ]);
    tool.configure(&project, ".", &[&add_module(&project)]).ok();
    tool.build(&project);
    let rules = text(tool.path(&project, "CMakeFiles/offcc/.offcc-cmake"));
    project.run("grep", &["-rqF", "gcc-ar", &rules]).ok();
    assert_eq!(machine_code::archs(tool.path(&project, "libours.a")), ["sm_80", "sm_90"]);
    for library in ["libours.a", "libnative.a"] {
        project.run("ar", &["t", &text(tool.path(&project, library))]).ok().says(&["__.LIBDEP"]);
    }
}

/// A project with its own wrappers, and calls before the module. CMake 4 cannot show what those did.
pub fn wrapped_and_early_calls(tool: &Tool, is_cmake_4: bool) {
    let wrappers = "macro(add_definitions)\n_add_definitions(${ARGV} -DLATE=1)\nendmacro()\n\
        macro(include_directories)\n_include_directories(${ARGV})\nendmacro()";
    let module = "include(cmake/Offcc.cmake)";
    let project = with_probes(&[("main.c", "void in_c(void);\nint main(void) { in_c(); }")]);
    let offcc = add_module(&project);
    let configure = |start: &str| {
        let lists = format!(
            "cmake_minimum_required(VERSION 3.20)\nproject(p C)\n{start}\n\
             add_definitions(-funsigned-char -Werror=unused-variable [[-DAWKWARD=\"a 'b\"]])\n\
             include_directories(plain SYSTEM system)\n\
             offcc_add_executable(ours SOURCES main.c a.c)\nadd_executable(native main.c a.c)"
        );
        tool.configure(project.write("CMakeLists.txt", lists), ".", &[&offcc, "-DCMAKE_BUILD_TYPE=Debug"])
    };
    let early = "set(flag -fshort-enums)\nADD_DEFINITIONS(-DOLD=3 ${flag})";
    let mut cases =
        vec![(format!("{module}\n{wrappers}"), "LATE=1"), (format!("{wrappers}\n{module}"), "LATE=1")];
    if is_cmake_4 {
        configure(&format!("{early}\n{module}")).exits(1).says(&["ADD_DEFINITIONS(-DOLD=3 ${flag})"]);
    } else {
        cases.push((format!("{early}\n{module}"), "enum=1"));
    }
    for (start, shown) in cases {
        configure(&start).ok().never_says("Warning");
        tool.build(&project);
        agreed(&project, tool, "").says(&["char=0", shown]);
    }
    configure(&format!("include_directories(SYSTEM x)\n{module}"))
        .exits(1)
        .says(&["include_directories(SYSTEM x)"]);
}

/// What many projects set for all their targets, beside sources of every model.
pub fn common_settings(tool: &Tool) {
    let lists = "cmake_minimum_required(VERSION 3.20)\nproject(p CXX)\ninclude(cmake/Offcc.cmake)\n\
        find_package(Threads REQUIRED)\nfind_package(MPI REQUIRED)\nadd_compile_options(-Wall -Wextra)\n\
        link_libraries(Threads::Threads MPI::MPI_CXX)\nstring(APPEND CMAKE_CXX_FLAGS \" -march=native -fopenmp\")\n\
        offcc_add_library(hip SOURCES hip.hip ARCH gfx90a)\n\
        offcc_add_library(omp SOURCES omp.cpp MODEL openmp ARCH host)\n\
        offcc_add_executable(ours SOURCES main.cpp k.cu ARCH sm_80)";
    let main = "#include <cstdio>\n#include <mpi.h>\n#include <omp.h>\n\
        int main() { int is_on; MPI_Initialized(&is_on); std::printf(\"%d %d\", is_on, omp_get_num_threads()); }";
    let project = Project::with(&[
        ("CMakeLists.txt", lists),
        ("main.cpp", main),
        ("k.cu", "__global__ void k() {}"),
        ("hip.hip", "#include <hip/hip_runtime.h>\n__global__ void k() {}"),
        ("omp.cpp", "void f(int x) {\n#pragma omp target map(x)\nx++;\n}"),
    ]);
    tool.configure(&project, ".", &[&add_module(&project)]).ok().never_says("Warning");
    tool.build(&project);
    assert_eq!(tool.output(&project, "ours"), "0 1");
}
