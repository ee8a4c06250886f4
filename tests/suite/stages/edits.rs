//! Counts the jobs that each kind of edit runs, under clang and for host code.

use super::kit::Kit;
use crate::support::{Project, Run};

/// The compiler's and linker's jobs that ran, less preprocessing, sorted.
fn compiled(run: &Run) -> Vec<&str> {
    let is_work =
        |job: &&str| !["preprocess", "generate", "publish"].iter().any(|kind| job.starts_with(kind));
    let mut jobs: Vec<&str> = run.jobs().into_iter().filter(is_work).collect();
    jobs.sort();
    jobs
}

#[track_caller]
fn edit(project: &Project, file: &str, old: &str, new: &str) -> Run {
    let text = project.read(file);
    assert!(text.contains(old), "no {old:?} in {file}");
    // In place, so that the file keeps its inode.
    project.write(file, text.replacen(old, new, 1)).build(&[])
}

#[track_caller]
fn assert_only_preprocessed(run: Run) {
    assert!(!run.jobs().is_empty() && run.jobs().iter().all(|job| job.starts_with("preprocess")), "{run}");
}

#[track_caller]
fn assert_as_if_clean(project: &Project, file: &str, args: &[&str]) {
    project.build(&[args, &["--out-dir", "clean"]].concat());
    assert!(project.bytes(format!("build/{file}")) == project.bytes(format!("clean/{file}")));
}

const SOURCE: &str = "KERNEL(k, x + 1)\nextern \"C\" int on_host() { return 100; }";

#[test]
fn cuda_under_clang_with_precompiled_headers() {
    let kit = Kit::clang();
    let listing = "int archs[] = {__CUDA_ARCH_LIST__};\n__device__ int seen[] = {__CUDA_ARCH_LIST__};";
    let project = kit.project("[lib.k]\nsources = '*.cu'", &[("k.cu", SOURCE), ("list.cu", listing)], &[]);
    project.build(&[]).says(&["precompile"]);
    assert_only_preprocessed(edit(&project, "gpu.h", "#pragma once", "#pragma once\n// A comment.\n"));
    assert_only_preprocessed(edit(&project, "k.cu", "KERNEL", "/* Two\nlines */ KERNEL"));

    let run = edit(&project, "k.cu", "100", "200");
    let expected = ["archive k: libk.a", "front-end k: k.cu (sm_80)", "host-compile k: k.cu", "seal k: k.o"];
    assert_eq!(compiled(&run), expected);

    // Only the source that reads the list is compiled for sm_80 again.
    let run = project.build(&["--arch=sm_80,sm_90"]);
    let old: Vec<&str> = compiled(&run).into_iter().filter(|job| job.ends_with("(sm_80)")).collect();
    assert_eq!(old, ["assemble k: list.cu (sm_80)", "front-end k: list.cu (sm_80)"]);
    assert!(
        project
            .read("build/.offcc/work/k/list.cu/list.sm_80.ptx")
            .contains("seen[8] = {32, 3, 0, 0, 132, 3}")
    );
}

#[test]
fn hip() {
    // Without HIP's headers, which would take most of the time.
    let source = "__global__ void kernel(int* out) { *out = 1; }\nint on_host() { return 100; }";
    let declaration = "struct dim3 { int x, y, z; };\nextern \"C\" int hipLaunchKernel(const void*, dim3, dim3, void**, size_t, void*);";
    let project = Project::with(&[("k.hip", &format!("{declaration}\n{source}"))]);
    project.manifest("[device.k]\nsources = 'k.hip'\nformat = 'hsaco'\narch = 'gfx90a'").build(&[]);
    assert_only_preprocessed(edit(&project, "k.hip", "__global__", "// A comment.\n__global__"));
    assert_eq!(compiled(&edit(&project, "k.hip", "100", "200")), ["front-end k: k.hip (gfx90a)"]);
    let run = edit(&project, "k.hip", "= 1;", "= 2;");
    assert_eq!(compiled(&run), ["codegen k: k.hip (gfx90a)", "front-end k: k.hip (gfx90a)"]);
    let run = project.build(&["--arch=gfx90a,gfx908"]);
    assert_eq!(compiled(&run), ["codegen k: k.hip (gfx908)", "front-end k: k.hip (gfx908)"]);
}

#[test]
fn openmp() {
    let kit = Kit::openmp();
    let manifest = "[lib.k]\nsources = 'k.cu'\narch = ['host', 'sm_80']";
    let project = kit.project(manifest, &[("k.cu", SOURCE)], &[]);
    project.build(&[]);
    assert_only_preprocessed(edit(&project, "gpu.h", "#pragma once", "#pragma once\n// A comment.\n"));
    assert_only_preprocessed(edit(&project, "k.cpp", "extern", "// After the region.\nextern"));
    let run = edit(&project, "k.cpp", "100", "200").says(&["host-compile k: k.cpp"]);
    run.never_says("codegen").never_says("assemble").never_says("device-link");

    // A region is named after its line.
    edit(&project, "k.cpp", "KERNEL", "// Before the region.\nKERNEL").says(&["assemble"]);
    assert_as_if_clean(&project, "libk.a", &[]);

    let run = project.build(&["--arch=host,sm_80,gfx90a"]);
    assert!(compiled(&run).iter().all(|job| !job.contains("(sm_80") && !job.contains("(host")), "{run}");
}

#[test]
#[ignore = "slow: scripts/test --matrix runs it"]
fn a_new_architecture_under_nvcc() {
    for (artifact, first) in
        [("[lib.k]", "sm_80"), ("[lib.k]\nrdc = true", "sm_90"), ("[device.k]\nformat = 'fatbin'", "sm_90")]
    {
        let project = Kit::nvcc().project(&format!("{artifact}\nsources = 'k.cu'"), &[("k.cu", SOURCE)], &[]);
        project.build(&["--arch", first]);
        let run = project.build(&["--arch=sm_80,sm_90", "--explain"]);
        assert!(compiled(&run).iter().all(|job| !job.contains(&format!("k.cu ({first})"))), "{run}");
    }
}

#[test]
fn host_code() {
    for (file, compiler) in [("k.c", "g++"), ("k.cpp", "clang++-19")] {
        let project = Project::with(&[
            (file, "#include \"k.h\"\nint f(void) { return N; }\n"),
            ("k.h", "#define N 1\n"),
        ]);
        project.manifest(format!("[lib.k]\nsources = '{file}'\nhost-compiler = '{compiler}'")).build(&[]);
        assert_only_preprocessed(edit(&project, "k.h", "#define", "// A comment.\n#define UNUSED\n#define"));
        assert_only_preprocessed(edit(&project, file, "int", "\n\nint"));
        for line in ["__LINE__", "__builtin_LINE()"] {
            edit(&project, "k.h", "#define N", &format!("#define N {line} //"));
            edit(&project, file, "int", "\nint").says(&["host-compile"]);
            assert_as_if_clean(&project, "libk.a", &[]);
        }
        project.write("k.h", "#define N 1\n").build(&["--debug"]);
        project.write(file, format!("\n{}", project.read(file))).build(&["--debug"]).says(&["host-compile"]);
        assert_as_if_clean(&project, "libk.a", &["--debug"]);
    }
}

#[test]
fn messages_still_show_macros_and_come_once() {
    let source = "#warning early\n#define HALF(x) ((x) / 0)\nint f(int x) { return HALF(x); }\n";
    let project = Project::with(&[("k.c", source)]);
    let run =
        project.manifest("[lib.k]\nsources = 'k.c'").build(&[]).says(&["in expansion of macro", "k.c:3:23"]);
    assert_eq!(run.count("k.c:1:2: warning"), 1, "{run}");
}
