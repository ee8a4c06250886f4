//! offcc ahead of a compiler that another build system calls.

mod call;
mod faults;
mod messages;
mod refusals;
mod ways_in;

use call::{Call, cached};

use crate::device_link::kit::{self, Family, Kit, each};
use crate::support::{OFFCC, Project, machine_code, recorder, starts, text};

each!(gives_what_the_compiler_gives: nvcc clang openmp; slow: hip);
fn gives_what_the_compiler_gives(kit: &Kit) {
    call::equals_the_compilers(kit);
}

each!(compiles_only_what_is_new: nvcc; slow: clang hip openmp);
fn compiles_only_what_is_new(kit: &Kit) {
    call::compiles_only_what_is_new(kit);
}

each!(sees_every_header: nvcc; slow: clang hip openmp);
fn sees_every_header(kit: &Kit) {
    let source = "#include <factor.h>\n\
                  #if defined(__CUDA_ARCH__) || defined(__HIP_DEVICE_COMPILE__) || defined(_OPENMP)\n\
                  #include \"device.h\"\n#else\n#define OFFSET 0\n#endif\nKERNEL(first, FACTOR * x + OFFSET)";
    let call = Call::new(kit, source, "-Iearly -Ilate -MMD -MF k.d");
    call.project.write("late/factor.h", "#define FACTOR 3\n").write("device.h", "#define OFFSET 1\n");
    call.assert_like_the_compiler();
    let rule = call.project.read("k.d");
    assert!(rule.contains("device.h") && rule.contains("late/factor.h") && !rule.contains("/usr/"), "{rule}");
    for (path, text) in [("device.h", "#define OFFSET 2\n"), ("early/factor.h", "#define FACTOR 5\n")] {
        let before = call.project.bytes("k.o");
        call.project.write(path, text);
        call.assert_like_the_compiler();
        assert!(call.project.bytes("k.o") != before, "{path}");
    }
}

each!(two_objects_of_one_source_link; slow: nvcc hip);
fn two_objects_of_one_source_link(kit: &Kit) {
    let call = Call::new(kit, "static __global__ void idle() {}", kit.rdc_flags());
    for object in ["a.o", "b.o"] {
        call.project.offcc(&[&call.argv()[..], &["-o", object]].concat()).ok();
    }
    let ids = |object| {
        let symbols = call.project.run("nm", &["--extern-only", "--defined-only", object]).ok().stdout;
        symbols
            .lines()
            .filter(|line| line.contains("_k_cu_") || line.contains("cuid"))
            .map(|line| line.rsplit(' ').next().unwrap().to_owned())
            .collect::<Vec<_>>()
    };
    assert!(
        !ids("a.o").is_empty() && ids("a.o").iter().all(|id| !ids("b.o").contains(id)),
        "{:?}",
        ids("a.o")
    );
}

#[test]
fn an_edit_of_a_kernel_leaves_the_host_compile_alone_and_the_program_launches_it() {
    let kit = Kit::nvcc();
    let call = Call::new(&kit, "KERNEL(first, x + 1)", "");
    call.compiles();
    call.project.write("k.cu", "#include \"gpu.h\"\nKERNEL(first, 7 * x + 2)\n");
    assert_eq!(call.compiles(), ["cicc", "cudafe++", "ptxas"]);
    call.assert_like_the_compiler();
    kit.manifest(&call.project, "[bin.app]\nsources = ['main.cpp', 'k.o']");
    call.project.build(&[]);
    recorder::run(&call.project, "build/app").ran(&["first_kernel"]);
}

#[test]
fn a_file_that_host_assembly_includes_is_an_input() {
    let kit = Kit::nvcc();
    let call =
        Call::new(&kit, "KERNEL(first, x)\nasm(\".section .rodata\\n.incbin \\\"data\\\"\\n.text\");", "");
    for data in ["the first bytes", "the second bytes"] {
        call.project.write("data", data);
        call.compiles();
        assert!(crate::fixtures::holds(&call.project.bytes("k.o"), data));
    }
}

#[test]
#[ignore = "slow: scripts/test --matrix runs it"]
fn nvccs_other_phases_and_options_give_its_code() {
    let kit = Kit::nvcc();
    for flags in
        ["-dc", "-G", "-lineinfo -g", "-ccbin=clang++-19", "-optf options", "-std=c++20 -DTEXT=\"a\\,b\" -t2"]
    {
        let call = Call::new(&kit, "KERNEL(first, sinf(x))", flags);
        call.project.write("options", "--use_fast_math\n");
        call.assert_like_the_compiler();
        assert_eq!(call.compiles(), [""; 0], "{flags}");
    }
    let call = Call::new(&kit, "KERNEL(first, sinf(x))", "");
    let (project, nvcc) = (&call.project, text(&kit.driver));
    project.write("out/.keep", "");
    for phase in ["ptx", "cubin", "fatbin"] {
        let args = [&*format!("-{phase}"), "-arch=sm_80", "k.cu", "-odir", "out"];
        project.run(&nvcc, &args).ok();
        let theirs = project.bytes(format!("out/k.{phase}"));
        project.write(format!("out/k.{phase}"), "").offcc(&[&[&*nvcc], &args[..]].concat()).ok();
        assert!(project.bytes(format!("out/k.{phase}")) == theirs, "{phase}");
    }
    assert_eq!(call::outcomes(project).len(), 3);
    assert!(call::outcomes(project).iter().all(|outcome| outcome.ends_with("hit") || outcome == "miss"));
}

each!(paths_stay_text; slow: nvcc clang);
fn paths_stay_text(kit: &Kit) {
    let mut project = cached(Project::named("a b,é#"));
    project.env("OFFCC_VERIFY", "1");
    project.write("in c/it's.h", "#define VALUE 4\n");
    project.write("my k.v2.cu", "#include \"it's.h\"\n__global__ void k(int* out) { *out = VALUE; }\n");
    let arch = if kit.family == Family::Nvcc { "-arch=sm_80" } else { "--offload-arch=sm_80" };
    let mut args = Vec::from_iter(kit.driver_flags.iter().map(String::as_str));
    args.extend([arch, "-Iin c", "-c", "my k.v2.cu", "-MMD"]);
    project.run(&kit.driver, &args).ok();
    let theirs = machine_code::of(project.path("my k.v2.o"));
    let stages = starts::compiles(&project, OFFCC, &[&[&*text(&kit.driver)], &args[..]].concat());
    assert_eq!(
        (call::outcomes(&project), stages.iter().filter(|stage| *stage == "ptxas").count()),
        (vec!["miss".to_owned()], 2)
    );
    machine_code::assert_same(&machine_code::of(project.path("my k.v2.o")), &theirs);
    let rule = project.read("my k.v2.d");
    assert!(rule.starts_with("my\\ k.v2.o: my\\ k.v2.cu ") && rule.contains(" in\\ c/it's.h"), "{rule}");
}

#[test]
fn host_code_is_cached_too() {
    for compiler in ["gcc", "clang-19"] {
        let checkout = || {
            Project::with(&[
                ("a.c", "#include \"a.h\"\nint a(void) { return A; }\n"),
                ("a.h", "#define A 1\n"),
            ])
        };
        let (first, mut second) = (cached(checkout()), cached(checkout()));
        second.env("OFFCC_CACHE_DIR", first.path("../cache"));
        for (project, count) in [(&first, 1), (&second, 0)] {
            project.write("args", format!("-O2 -c '{}' -MD", text(project.path("a.c"))));
            project.run(compiler, &["@args", "-o", "theirs.o"]).ok();
            assert_eq!(starts::compiles(project, OFFCC, &[compiler, "@args"]).len(), count);
            assert!(project.bytes("a.o") == project.bytes("theirs.o"));
            assert_eq!(call::prerequisites(project, "a.d"), call::prerequisites(project, "theirs.d"));
        }
    }
}

#[test]
fn depfiles_have_the_compilers_targets_and_all_that_it_lists() {
    let source = "#include <stddef.h>\n#include <s.h>\n#include <u.h>\n";
    let guarded = "#ifndef U\n#define U\n#endif\n";
    let project = cached(Project::with(&[
        ("a.c", source),
        ("s/s.h", "#include <u.h>\n"),
        ("i/u.h", guarded),
        ("o/list", ""),
    ]));
    for line in [
        "gcc -Wp,-MMD,x.d",
        "clang-19 -MMD -MF x.d",
        "clang-19 -MMD -MF x.d -fsanitize=address -fsanitize-ignorelist=o/list",
    ] {
        let argv = Vec::from_iter(line.split(' ').chain("-isystem s -Ii -c a.c -o o/x.o".split(' ')));
        let rule = |_| {
            (project.read("x.d").split(':').next().unwrap().to_owned(), call::prerequisites(&project, "x.d"))
        };
        let (theirs, ours) = (rule(project.run(argv[0], &argv[1..]).ok()), rule(project.offcc(&argv).ok()));
        let mut lacking = theirs.1.difference(&ours.1);
        assert!(
            ours.0 == theirs.0 && lacking.all(|path| path.starts_with("/usr")),
            "{line}: {ours:?} {theirs:?}"
        );
        assert!(
            ours.1.iter().all(|path| !path.ends_with("s.h") && !path.ends_with("stddef.h")),
            "{line}: {ours:?}"
        );
        assert_eq!(call::outcomes(&project).pop().unwrap(), "miss");
    }
}
