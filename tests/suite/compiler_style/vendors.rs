//! Calls whose results are held against those of the vendor's driver.

use super::{call, quietly};
use crate::fixtures::hide_gpus;
use crate::support::{OFFCC, Project, cuda_root, cuda_tool, machine_code, text};

const KERNEL: &str =
    "extern \"C\" __attribute__((global)) void go(int *p) { *p = 1; }\nint f() { return 0; }\n";

fn project() -> Project {
    let main = "int f();\nint main(int count, char **) { return f() + count - 1; }\n";
    let mut project = Project::with(&[("k.cu", KERNEL), ("main.cpp", main), ("out/.keep", "")]);
    let hip = "#include <hip/hip_runtime.h>\n";
    project.write("k.hip", [hip, KERNEL].concat());
    hide_gpus(&mut project);
    project
}

/// Runs `script` with offcc and with `vendor` as `$CC`, and checks that they leave the same files. Gives the two
/// directories in that order.
#[track_caller]
fn alike(vendor: &str, script: &str) -> [Project; 2] {
    let projects = [OFFCC, vendor].map(|compiler| {
        let project = project();
        project.run("sh", &["-ec", &script.replace("$CC", compiler)]).ok();
        project
    });
    let [ours, theirs] = projects.each_ref().map(|project| {
        let listing = project.run("sh", &["-c", "find . -type f | sort"]).ok();
        listing.stdout
    });
    assert_eq!(ours, theirs, "{script}");
    projects
}

/// A wheel's nvcc does not find its own libraries.
fn nvcc() -> String {
    format!("{} -L{}", text(cuda_tool("nvcc")), text(cuda_root().join("lib")))
}

/// The clang that offcc takes for HIP, with the options that show it ROCm.
fn hip_clang() -> String {
    let shown = call(&project(), "-### -E k.hip --offload-arch=gfx90a").ok().stderr;
    let args = shown.split_whitespace().take_while(|arg| !arg.starts_with("--offload-arch"));
    Vec::from_iter(args.filter(|arg| !arg.starts_with("--start"))).join(" ")
}

#[test]
fn nvccs_side_files_lie_beside_the_object() {
    let script = "$CC -Xcompiler --coverage,-fstack-usage,-gsplit-dwarf -g -c k.cu -o out/k.o
                  $CC -Xcompiler --coverage out/k.o main.cpp -o app && ./app";
    let [ours, _] =
        alike(&nvcc(), &format!("export TMPDIR=$(mktemp -d); trap 'rm -r $TMPDIR' EXIT; {script}"));
    assert!(ours.exists("out/k.gcda") && ours.read("out/k.su").contains("int f()"));
}

#[test]
#[ignore = "slow"]
fn clangs_side_files_are_named_after_the_program() {
    let script = "$CC --offload-arch=gfx90a k.hip main.cpp --coverage -g -gsplit-dwarf -fstack-usage -MD \
                  -lamdhip64 -o out/app && out/app";
    let [ours, _] = alike(&hip_clang(), script);
    assert!(ours.exists("out/app-k.gcda") && ours.read("out/app.d").starts_with("out/app: "));
    assert_eq!(machine_code::archs(ours.path("out/app")), ["gfx90a"]);
}

#[test]
fn machine_code_comes_from_the_virtual_architecture_that_is_named() {
    let script = "echo '__global__ void arch(int *p) { *p = __CUDA_ARCH_LIST__; }' >>k.cu
                  $CC -c k.cu -gencode arch=compute_80,code=[sm_80,sm_86]";
    let [ours, theirs] = alike(&nvcc(), script).map(|project| machine_code::of(project.path("k.o")));
    machine_code::assert_same(&ours, &theirs);
}

#[test]
#[ignore = "slow"]
fn nvccs_other_phases_and_inputs_work() {
    let script = "$CC -ptx -x cu - -o k.ptx <k.cu
                  $CC -cubin -rdc=true k.ptx
                  $CC -dlink k.cubin
                  $CC -arch=compute_80 -dlto --ltoir k.cu
                  $CC -lib -arch=native k.cu -o libk.a
                  $CC -ewp k.cu main.cpp -o whole && ./whole
                  $CC main.cpp libk.a -run -run-args a,b || test $? = 2";
    let [ours, theirs] = alike(&nvcc(), script);
    for file in ["a_dlink.o", "a.out"] {
        machine_code::assert_same(&machine_code::of(ours.path(file)), &machine_code::of(theirs.path(file)));
    }
}

#[test]
#[ignore = "slow"]
fn hipccs_other_phases_and_inputs_work() {
    let project = project();
    quietly(&project, "--genco k.hip --offload-arch=gfx90a -o k.hsaco");
    let from_input = "\"$0\" -x hip - -c -fPIC -fgpu-rdc --offload-arch=gfx90a -o k.o <k.hip";
    project.run("sh", &["-c", from_input, OFFCC]).ok();
    quietly(&project, "--emit-static-lib -fgpu-rdc k.o --offload-arch=gfx90a -o libk.a");
    quietly(&project, "main.cpp libk.a");
    project.run("./a.out", &[]).ok();
    for file in ["k.hsaco", "a.out"] {
        assert!(machine_code::of(project.path(file)).contains_key(&("gfx90a".into(), "go".into())), "{file}");
    }
}
