//! What must hold under each version of the build tools.

use serde_json::json;

use super::tools::Tool;
use crate::fixtures::{KERNEL, Toolchain, printing};
use crate::support::{OFFCC, Project, machine_code};

/// Each tool makes the device code that `offcc build` makes, then rests, then follows a header.
pub fn same_code(toolchain: Toolchain, tools: &[Tool]) {
    let (project, source) = (Project::new(), format!("k.{}", toolchain.extension()));
    let mut text = toolchain.source("value", "VALUE");
    if toolchain == Toolchain::Hip {
        // A quarter of the time of the whole runtime's header.
        text = text.replace("hip_runtime.h>", "hip_runtime_api.h>");
    }
    project.write(&source, format!("#include \"value.h\"\n{text}")).write("main.c", printing(&["value"]));
    let settings = toolchain.settings().replace("'host'", "['host', 'gfx90a']");
    project.manifest(format!(
        "[lib.k]\nsources = '{source}'\nrdc = true\n{settings}\n[bin.x]\nsources = 'main.c'\ndeps = ['k']"
    ));
    tools.iter().for_each(|tool| tool.export(&project, &[]));
    let mut earlier = None;
    for value in [41, 42] {
        project.write("value.h", format!("#define VALUE {value}\n")).build(&[]);
        let expected = machine_code::of(project.path("build/x"));
        for tool in tools {
            let run = tool.build(&project);
            assert_eq!(run.count("main.c") > 0, earlier.is_none(), "{run}");
            machine_code::assert_same(&machine_code::of(tool.path(&project, "x")), &expected);
            assert_eq!(tool.output(&project, "x"), format!("{value}\n"));
            assert_eq!(project.bytes(tool.path(&project, "k.pc")), project.bytes("build/k.pc"));
            tool.assert_idle(&project);
        }
        assert!(earlier.replace(expected.clone()) != Some(expected), "the header changed no device code");
    }
}

const AWKWARD: &[&str] = &[
    " ", "$", ";", "#", ":", "'", "\"", "é", "日本", "%", "%/", "|", "&", "(", ")", "[", "]", "=", "@", ",",
    "<", ">", "`", "~", "!", "^", "*", "?", "$$", "${out}", "$<1:x>", "$(x)", "@BUILDS@", "--", "{", "}",
];

/// A seeded source of awkward text, which uses every piece before it repeats one.
struct Pieces {
    state: u64,
    left: Vec<&'static str>,
}

impl Pieces {
    fn text(&mut self, count: usize) -> String {
        let mut piece = || {
            if self.left.is_empty() {
                self.left = AWKWARD.to_vec();
            }
            self.state = self.state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
            self.left.swap_remove((self.state >> 33) as usize % self.left.len())
        };
        (0..count).map(|_| piece()).collect()
    }

    fn name(&mut self, start: &str) -> String {
        format!("{start}{}", self.text(4).replace('/', ""))
    }
}

/// The program prints each source's own path, its header's path and a define, as the compiler saw them.
pub fn awkward_text(seed: u64, tools: &[Tool]) {
    let mut pieces = Pieces { state: seed, left: Vec::new() };
    let project = Project::named(&pieces.name("project"));
    let (mut includes, mut defines, mut expected) = (Vec::new(), Vec::new(), String::new());
    let mut main = String::from("int main(void) {\n");
    for n in 0..4 {
        let (source, include) =
            (format!("src/{}/{}.c", pieces.name(&n.to_string()), pieces.name("s")), pieces.name("i"));
        let value = pieces.text(9) + "\\";
        project
            .write(format!("{include}/h{n}.h"), "static const char *header = __FILE__;\n#define EDITED 0\n");
        let print = format!("printf(\"%s\\n%s\\n%s\\n%d\\n\", __FILE__, header, D{n}, EDITED);");
        project.write(
            &source,
            format!("#include <stdio.h>\n#include \"h{n}.h\"\nvoid f{n}(void) {{ {print} }}\n"),
        );
        main += &format!("void f{n}(void);\nf{n}();\n");
        expected += &format!("{source}\n{include}/h{n}.h\n{value}\n0\n");
        defines.push(format!("D{n}={}", json!(value)));
        includes.push(include);
    }
    // An image is named after its source, so here the awkward path is an output too.
    let kernel = pieces.name("k");
    project
        .write("src/main.c", main + "}\n")
        .write(format!("{kernel}.hip"), "__attribute__((global)) void k() {}");
    project.manifest(format!(
        "[bin.x]\nsources = 'src'\ninclude = {}\ndefine = {}\n\
         [device.d]\nsources = {}\nformat = 'hsaco'\narch = 'gfx90a'\nflags = ['-nogpuinc']",
        json!(includes),
        json!(defines),
        json!(format!("{kernel}.hip"))
    ));
    for tool in tools {
        tool.export(&project, &[]);
        tool.build(&project);
        assert_eq!(tool.output(&project, "x"), expected, "seed {seed}");
        let image = tool.path(&project, &format!("d/{}.gfx90a.hsaco", kernel.replace(':', "_")));
        std::fs::remove_file(&image).unwrap();
        tool.build(&project);
        assert_eq!(machine_code::archs(&image), ["gfx90a"], "seed {seed}");
        tool.assert_idle(&project);
    }
    for (n, include) in includes.iter().enumerate() {
        let path = format!("{include}/h{n}.h");
        project.write(&path, project.read(&path).replace("EDITED 0", "EDITED 1"));
    }
    for tool in tools {
        tool.build(&project);
        assert_eq!(tool.output(&project, "x"), expected.replace("\n0\n", "\n1\n"), "seed {seed}");
        tool.assert_idle(&project);
    }
}

pub fn regeneration(tool: &Tool) {
    let main = "int extra __attribute__((weak));\nint main(void) { return A + B + C + extra; }";
    let mut project =
        Project::with(&[("src/main.c", &format!("#include \"gone.h\"\n{main}")), ("src/gone.h", "")]);
    // CMake has a target of this name too.
    let manifest = |a: u32| format!("[bin.all]\nsources = 'src'\nhost-flags = ['-DA={a}']");
    project.env("OFFCC_DEFINE", "C=20").manifest(manifest(1));
    tool.export(&project, &["--host-flags=-DB=10"]);
    project.unset("OFFCC_DEFINE");
    let assert_gives = |code: i32| {
        tool.build(&project);
        project.run(tool.path(&project, "all"), &[]).exits(code);
        tool.assert_idle(&project);
    };
    assert_gives(31);
    project.manifest(manifest(2));
    assert_gives(32);
    for added in ["src/extra.c", "src/new/extra.c", "src/new/\"a;b\".c"] {
        project.write(added, "int extra = 100;");
        assert_gives(132);
        std::fs::remove_file(project.path(added)).unwrap();
        assert_gives(32);
    }
    std::fs::remove_file(project.write("src/main.c", main).path("src/gone.h")).unwrap();
    assert_gives(32);
}

pub fn early_cutoff(tools: &[Tool]) {
    let project = Project::with(&[("k.cu", KERNEL)]);
    project.manifest("[device.k]\nsources = 'k.cu'\nformat = 'cubin'\narch = 'sm_80'");
    for tool in tools {
        tool.export(&project, &[]);
        tool.build(project.write("k.cu", KERNEL)).says(&["assemble"]);
        project.write("k.cu", format!("{KERNEL}int on_the_host() {{ return 1; }}\n"));
        tool.build(&project).says(&["front-end"]).never_says("assemble");
        tool.assert_idle(&project);
    }
}

pub fn subdirectory(tool: &Tool) {
    subdirectory_including(tool, "inc; #$");
}

/// A C program of CMake's own gets the `include` directory, libraries, rpaths and link flags from `offcc::NAME`.
pub fn subdirectory_including(tool: &Tool, include: &str) {
    let header = format!("{include}/low.h");
    let project = Project::with(&[
        ("top.cpp", &Toolchain::OpenMp.source("top", "40")),
        ("low.c", "int low(void) { return 1; }"),
        ("mid.c", "int low(void);\nint mid(void) { return low(); }"),
        ("unused.c", "#error only what the parent links is built"),
        (&header, "int top(void), mid(void);"),
        (
            "app.c",
            "#include <stdio.h>\n#include \"low.h\"\nint main(void) { printf(\"%d\", top() + mid()); }",
        ),
    ]);
    project.manifest(format!(
        "[lib.low]\nsources = 'low.c'\ninclude = ['{include}', 'missing']\n\
         [lib.mid]\nsources = 'mid.c'\nkind = 'shared'\ndeps = ['low']\n\
         [lib.top]\nsources = 'top.cpp'\nmodel = 'openmp'\narch = 'host'\ndeps = ['mid']\n\
         link-flags = ['-Xlinker', '-rpath', '-Xlinker', '$ORIGIN/a \"b\" #c']\n\
         [bin.unused]\nsources = 'unused.c'",
    ));
    project.write(
        "CMakeLists.txt",
        "cmake_minimum_required(VERSION 3.16)\nproject(app C)\n\
         set(CMAKE_JOB_POOLS own=1)\nset(CMAKE_JOB_POOL_LINK own)\n\
         add_subdirectory(build gpu EXCLUDE_FROM_ALL)\n\
         add_executable(app app.c)\ntarget_link_libraries(app offcc::top)\n",
    );
    project.offcc(&["export", "cmake"]).ok();
    tool.configure(&project, ".", &[]).ok();
    tool.build(&project);
    assert_eq!(tool.output(&project, "app"), "41");
    assert!(project.read(tool.path(&project, "app")).contains("$ORIGIN/a \"b\" #c"));
    assert!(
        ["libtop.a", "top.pc", "libmid.so"].iter().all(|name| tool.path(&project, "gpu").join(name).exists())
    );
    tool.assert_idle(&project);

    project.manifest(project.read("offcc.toml").replace("'low.c'", "'lower.c'\ndefine = ['LOW=2']"));
    project.write("lower.c", "#include \"low.h\"\nint low(void) { return LOW; }");
    tool.build(&project);
    assert_eq!(tool.output(&project, "app"), "42");
    tool.assert_idle(&project);
    project.write(&header, "int top(void), mid(void);\n#undef LOW\n#define LOW 3\n");
    tool.build(&project);
    assert_eq!(tool.output(&project, "app"), "43");
}

/// Writes the module into the project, and gives the option that shows it offcc.
pub fn add_module(project: &Project) -> String {
    project.offcc(&["export", "cmake-module", "-o", "cmake/Offcc.cmake"]).ok();
    format!("-DOFFCC_EXECUTABLE={OFFCC}")
}

/// A program calls the device code of a library from another directory, which waits for a generated header.
pub fn module(tool: &Tool) {
    let declare = "int low(void);\n#pragma omp declare target(low)\n";
    let print = "printf(\"%d %s %d\", out, TEXT, VARIABLE);";
    let main =
        format!("int main(void) {{\nint out;\n#pragma omp target map(from : out)\nout = low();\n{print}\n}}");
    let mut project = Project::with(&[
        ("main.c", &format!("#include <stdio.h>\n{declare}{main}")),
        ("lib/low.c", &format!("#include \"made.h\"\n{declare}int low(void) {{ return MADE + MORE; }}")),
        ("lib/made.in", "#define MADE 40\n"),
        (
            "lib/CMakeLists.txt",
            "add_custom_command(OUTPUT made.h DEPENDS made.in\n\
               COMMAND ${CMAKE_COMMAND} -E copy ${CMAKE_CURRENT_SOURCE_DIR}/made.in made.h)\n\
             add_custom_target(made DEPENDS made.h)\n\
             offcc_add_library(low STATIC SOURCES low.c MODEL openmp ARCH host DEVICE_LINK later PTX OFF\n\
               INCLUDE ${CMAKE_CURRENT_BINARY_DIR} AFTER made TOML \"host-flags = []\" DEFINE MORE=${MORE})\n",
        ),
        (
            "CMakeLists.txt",
            r#"cmake_minimum_required(VERSION 3.16)
               project(app NONE)
               include(cmake/Offcc.cmake)
               offcc_add_executable(app SOURCES main.c MODEL openmp DEPS offcc::low
                 DEFINE [=[TEXT="[a;b ${c} #'é\\"]=] ARCH host)
               add_subdirectory(lib)
               add_custom_target(run ALL COMMAND offcc::app)"#,
        ),
    ]);
    let offcc = add_module(&project);
    tool.configure(project.env("OFFCC_DEFINE", "VARIABLE=7"), ".", &[&offcc, "-DMORE=1"]).ok();
    tool.build(&project).says(&["41 [a;b ${c} #'é\\ 7"]);
    tool.configure(project.unset("OFFCC_DEFINE"), ".", &["-DMORE=2", "-DCMAKE_BUILD_TYPE=Debug"]).ok();
    tool.build(&project).says(&["42 [a;b ${c} #'é\\ 7"]);
    assert!(project.read(tool.path(&project, "CMakeFiles/offcc/offcc.toml")).contains("debug = true"));
    tool.build(project.write("lib/made.in", "#define MADE 50\n")).says(&["52 "]);
    tool.build(&project).never_says("low.c").never_says("Configuring");
}

/// All that the build tool cannot see by itself. `pc` is on `PKG_CONFIG_PATH`, and `first` comes before `l`.
pub fn unlisted_inputs(tool: &Tool) {
    let main = "#include <stdio.h>\n#include \"v.h\"\n#pragma pack(PACKING)\nstruct S { char a; double b; };\nint v(void);\n\
        #if __has_include(\"../optional.h\")\n#define HAS 1\n#else\n#define HAS 0\n#endif\n\
        int main(void) { printf(\"%zu %d %d %d %d\", sizeof(struct S), HAS, PC, RSP, v()); }";
    let mut project = Project::with(&[
        ("src/main.c", main),
        ("inc/v.h", "#define PACKING 1"),
        ("flags.rsp", "-DRSP=1"),
        ("pc/top.pc", "Name: top\nDescription: t\nVersion: 1\nRequires: base\n"),
    ]);
    let base = |value: u32| format!("Name: base\nDescription: b\nVersion: 1\nCflags: -DPC={value}\n");
    let search = format!("{0}/first:{0}/pc", project.root().display());
    project.env("PKG_CONFIG_PATH", search).write("pc/base.pc", base(1));
    let library = |directory: &str, value: u32| {
        project.write(format!("{directory}/v.c"), format!("int v(void) {{ return {value}; }}"));
        let recipe = format!("cd {directory}; cc -fPIC -c v.c; test -e libv.a || ar csrT libv.a v.o");
        project.run("sh", &["-ec", &recipe]).ok();
    };
    let manifest = "[bin.x]\nsources = 'src/main.c'\ninclude = ['inc']\nhost-compiler = 'clang-19'\nhost-flags = ['@flags.rsp']\n\
        pkg-config = ['top']\nlibs = ['v']\nlib-dirs = ['first', 'l']";
    library("l", 1);
    tool.export(project.manifest(manifest), &[]);
    let assert_prints = |project: &Project, expected: &str| {
        tool.build(project);
        assert_eq!(tool.output(project, "x"), expected);
        tool.assert_idle(project);
    };
    assert_prints(&project, "9 0 1 1 1");
    tool.build(project.write("src/unrelated.h", "").write("inc/unrelated.h", "")).never_says("main.c");
    assert_prints(project.write("inc/v.h", "#define PACKING 8"), "16 0 1 1 1");
    assert_prints(project.write("src/v.h", "#define PACKING 2"), "10 0 1 1 1");
    assert_prints(project.write("optional.h", ""), "10 1 1 1 1");
    std::fs::remove_file(project.path("optional.h")).unwrap();
    assert_prints(&project, "10 0 1 1 1");
    assert_prints(project.write("pc/base.pc", base(2)), "10 0 2 1 1");
    assert_prints(project.write("first/base.pc", base(3)), "10 0 3 1 1");
    assert_prints(project.write("flags.rsp", "-DRSP=2"), "10 0 3 2 1");
    for (directory, value) in [("l", 2), ("first", 3)] {
        library(directory, value);
        assert_prints(&project, &format!("10 0 3 2 {value}"));
    }
    tool.build(project.manifest(manifest.replace("bin.x", "bin.y")));
    assert!(!tool.path(&project, "x").exists() && tool.path(&project, "y").exists());
}
