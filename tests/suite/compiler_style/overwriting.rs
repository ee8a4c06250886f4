//! Calls whose output or depfile is one of their inputs.

use super::call;
use crate::fixtures::{hide_gpus, snapshot};
use crate::support::{Project, tool};

fn project() -> Project {
    let device_only =
        "#if defined(__CUDA_ARCH__) || defined(__HIP_DEVICE_COMPILE__)\n#include \"device.h\"\n#endif\n";
    let source = format!("#include \"a.h\"\n{device_only}");
    let mut project = Project::with(&[
        ("a.cu", &source),
        ("a.hip", &source),
        ("a.c", "#include \"a.h\"\n#include \"a.d\"\nint main(void) {}\n"),
        ("broken.c", "#include \"a.h\"\n#include \"absent.h\"\n"),
        ("a.h", "#include \"deep er.inc\"\n"),
        ("deep er.inc", "// mine\n"),
        ("a.d", "// mine\n"),
        ("device.h", "// mine\n"),
        ("forced.h", "#include \"a.h\"\n"),
        ("f.c", "int f(void) { return 1; }\n"),
        ("args", "-c f.c"),
        ("names.map", "{ global: *; };\n"),
    ]);
    hide_gpus(&mut project);
    project
}

/// Each call is refused for its file, and leaves the project as it was.
#[track_caller]
fn assert_refused(project: &Project, calls: &[(&str, &str)]) {
    let before = snapshot(project.root());
    for (line, file) in calls {
        call(project, line).exits(2).says(&["would replace the input", &format!("{file}`")]);
        assert_eq!(snapshot(project.root()), before, "{line}");
    }
}

#[test]
fn a_named_input_is_never_the_output() {
    let project = project();
    project.symlink("soft", "a.cu").write("gen.ptx", "// mine\n").write("a.out", "int main(void) {}\n");
    std::fs::hard_link(project.path("a.cu"), project.path("hard")).unwrap();
    project
        .run(
            "sh",
            &["-ec", "cc -c -fPIC f.c; ar rc libf.a f.o; ar rcT libthin.a f.o; cc -shared f.o -o libg.so"],
        )
        .ok();
    assert_refused(
        &project,
        &[
            ("-c a.cu -o ./a.cu", "a.cu"),
            ("-M a.cu -o a.cu", "a.cu"),
            ("-S a.cu -o soft", "a.cu"),
            ("-E a.cu -o hard", "a.cu"),
            ("-ptx -rdc=true soft -x cu -o a.cu", "soft"),
            ("-c a.cu -MD -MF a.cu", "a.cu"),
            ("-c a.cu f.c -MD -MF f.c", "f.c"),
            ("-c f.c -Wp,-MD,f.c", "f.c"),
            ("-c f.c -Xcompiler -MD,-MF,f.c", "f.c"),
            ("-ptx -x cu gen.ptx", "gen.ptx"),
            ("-x c a.out", "a.out"),
            ("@args -o args", "args"),
            ("a.c -L. -lf -o libf.a", "libf.a"),
            ("a.c libthin.a -o f.o", "f.o"),
            ("-shared f.o -Wl,libg.so -o libg.so", "libg.so"),
            ("-shared f.o -Wl,--version-script=names.map -Wl,-Map,names.map", "names.map"),
        ],
    );
}

#[test]
fn a_header_is_never_the_output() {
    let project = project();
    project.symlink("soft", "deep er.inc");
    assert_refused(
        &project,
        &[
            ("-c a.cu -o a.h", "a.h"),
            ("-c a.cu -MMD -MF device.h", "device.h"),
            ("-c a.cu --offload-arch=sm_80 -o device.h", "device.h"),
            ("-c a.hip --offload-arch=gfx90a -o device.h", "device.h"),
            ("-E a.c -o soft", "deep er.inc"),
            ("-c a.c -MD", "a.d"),
            ("-c a.c -Xpreprocessor -MD -Xpreprocessor a.h", "a.h"),
            ("-c f.c -include forced.h -o a.h", "a.h"),
            ("-E broken.c -o a.h", "a.h"),
        ],
    );
}

#[test]
fn repeated_calls_run_the_compiler_once_and_other_text_is_replaced() {
    let mut project = project();
    let body = format!("case \"$*\" in *f.c*) echo run >>runs;; esac; exec {} \"$@\"", tool("g++").display());
    let compiler = project.script("counting-g++", &body);
    project.env("OFFCC_HOST_COMPILER", compiler);
    for line in ["-c f.c -MD -MT f.o", "-shared -fPIC f.c -MD -Wl,-soname,libf.so -o libf.so"] {
        project.write("runs", "");
        (0..2).for_each(|_| drop(call(&project, line).ok()));
        assert_eq!(project.read("runs"), "run\nrun\n");
    }
    call(&project, "-E f.c -o device.h").ok();
    assert!(project.read("device.h").contains("int f(void)"));
    call(&project, "-c -x c /dev/null -o /dev/null").ok();
}
