//! Sources that mean more to a compiler than its preprocessor's output shows.

use super::{assert_prints, cached, printed, printer, remove_outputs, started};
use crate::fixtures::printing;
use crate::support::Project;

const PACKED: &str =
    "#include \"n.h\"\n#pragma pack(push, N)\nstruct S { char a; double b; };\n#pragma pack(pop)";

#[test]
fn a_macro_that_only_a_pragma_uses_is_followed() {
    let through_operator = PACKED.replace("#pragma pack(push, N)", "_Pragma(\"pack(push, N)\")");
    for (head, flag) in
        [(PACKED, ""), (&through_operator, ""), (&PACKED.replace("N)", "ALIAS)"), "'ALIAS=N'")]
    {
        let project = printer(
            head,
            "\"%zu\", sizeof(struct S)",
            &format!("host-compiler = 'clang-19'\ndefine = [{flag}]"),
        );
        for (packing, size) in [(1, "9"), (8, "16"), (1, "9")] {
            project.write("src/n.h", format!("#define N {packing}"));
            assert_eq!([printed(&project), printed(remove_outputs(&project))], [size; 2], "{head}");
        }
    }
}

#[test]
fn a_branch_that_only_the_compiler_takes_is_followed_with_its_headers() {
    let head = "#pragma GCC optimize(\"fast-math\")\n#ifdef __FAST_MATH__\n#include \"v.h\"\n#else\n#define V \"no\"\n#endif";
    let project = printer(head, "V", "include = ['inc']");
    for (path, value) in [("inc/v.h", "a"), ("inc/v.h", "b"), ("src/v.h", "c")] {
        assert_prints(project.write(path, format!("#define V \"{value}\"")), value);
    }
}

#[test]
fn an_unroll_count_reaches_device_code_also_through_precompiled_headers() {
    let kernel = |name: &str| {
        format!(
            "#include \"n.h\"\n__attribute__((global)) void {name}(int* out, int n) {{\n#pragma unroll COUNT\nfor (int i = 0; i < n; i++) out[i * n] += i;\n}}"
        )
    };
    let project =
        cached(Project::with(&[("a.hip", &kernel("a")), ("b.hip", &kernel("b")), ("c.hip", &kernel("c"))]));
    project
        .manifest("[device.k]\nsources = '*.hip'\nformat = 'hsaco'\narch = 'gfx90a'\ndefine = ['COUNT=N']");
    let sizes = [2, 16].map(|count| {
        let run = project.write("n.h", format!("#define N {count}")).build(&[]);
        assert_eq!(run.count("precompile") > 0, count == 2, "{run}");
        project.bytes("build/k/b.gfx90a.hsaco").len()
    });
    assert!(sizes[0] < sizes[1], "{sizes:?}");
}

#[test]
fn a_pragma_that_names_no_macro_keeps_the_cutoff() {
    let head = "enum { N = 4 };\nint f(int *a) { int s = 0;\n#pragma unroll N\nfor (int i = 0; i < 64; i++) s += a[i]; return s; }";
    let project = printer(head, "\"a\"", "host-compiler = 'clang-19'\nhost-flags = ['-Wall']");
    project.build(&[]);
    let run = project
        .write("src/p.c", format!("// A comment.\n#define UNUSED\n{}", project.read("src/p.c")))
        .build(&[]);
    assert_eq!(started(&run), ["preprocess"]);
}

#[test]
fn warnings_that_read_comments_or_indentation_come_at_once() {
    let falls = "int f(int x) { switch (x) { case 1: x++;\n/* fall through */\ncase 2: x++; } return x; }";
    let indented = "int f(int x) {\n  if (x)\n    x++;\n  x++;\n  return x;\n}";
    for (head, old, new, warning) in [
        (falls, "fall through", "", "implicit-fallthrough"),
        (indented, "\n  x++", "\n    x++", "misleading-indentation"),
    ] {
        let project = printer(head, "\"a\"", "host-flags = ['-Wall', '-Wextra']");
        project.build(&[]).never_says(warning);
        project.write("src/p.c", project.read("src/p.c").replace(old, new)).build(&[]).says(&[warning]);
        remove_outputs(&project).build(&[]).says(&[warning]);
    }
}

/// The device job runs a host pass of its own, which decides what regions there are.
#[test]
fn openmps_device_code_follows_a_header_that_only_the_host_reads() {
    let source = "#ifdef __IS_HOST\n#include \"host.h\"\n#else\n#define PICK a() + b()\n#endif\n\
        #define REGION(name, value) inline int name() { int x = 0; _Pragma(\"omp target map(from : x)\") x = value; return x; }\n\
        REGION(a, 1)\nREGION(b, 2)\nextern \"C\" int f() { return PICK; }";
    let project = Project::with(&[("f.cpp", source), ("main.c", &printing(&["f"]))]);
    project.manifest("[bin.x]\nsources = ['main.c', 'f.cpp']\nmodel = 'openmp'\narch = 'host'\ndebug = true\nhost-flags = ['-D__IS_HOST']");
    for (function, value) in [("a", "1\n"), ("b", "2\n")] {
        assert_eq!(printed(project.write("host.h", format!("#define PICK {function}()"))), value);
    }
}

#[test]
fn the_assemblers_files_are_followed_by_name_or_else_by_compiling_every_time() {
    for (name, is_idle) in [("\\\"text.txt\\\"", true), ("\\\"\" NAME \"\\\"", false)] {
        let head = format!(
            "__asm__(\".section .rodata\\ntext: .incbin {name}\\n.byte 0\\n.text\");\nextern const char text[];"
        );
        let project = printer(&head, "\"%s\", text", "define = ['NAME=\"text.txt\"']\ninclude = ['data']");
        for (path, text) in [("data/text.txt", "a"), ("data/text.txt", "b"), ("text.txt", "c")] {
            assert_eq!(printed(project.write(path, text)), text);
        }
        assert_eq!(project.build(&[]).jobs().is_empty(), is_idle);
    }
}

#[test]
fn nvccs_host_compile_follows_the_assemblers_files() {
    let project = crate::fixtures::library("arch = 'sm_80'");
    project.write("k.cu", "__asm__(\".section .rodata\\n.incbin \\\"text.txt\\\"\\n.text\");");
    for text in ["the first text", "the second text"] {
        project.write("text.txt", text).build(&[]);
        assert!(crate::fixtures::holds(&project.bytes("build/libk.a"), text));
    }
}
