//! `pgo`: generate, run, merge and use, with the real compilers.

use crate::fixtures::{MAIN, Toolchain, assert_idle, printing};
use crate::support::{Project, repository, shared, text};

/// Without a profile, a compiler cannot know that `rare` is never called. With one, it moves it to `.text.unlikely`.
const WORK: &str = "volatile int never;\n\
    __attribute__((noinline)) int rare(int at) { return at * never + 7; }\n\
    extern \"C\" int work() {\n\
        int sum = 0;\n\
        for (int at = 0; at < 10000; at++) sum += never ? rare(at) : 1;\n\
        return sum;\n\
    }\n";

fn project(source: &str, settings: &str) -> Project {
    let project = Project::with(&[(source, WORK), ("main.c", &printing(&["work"]))]);
    project.manifest(format!(
        "[defaults]\n{settings}\n[lib.w]\nsources = '{source}'\n[bin.x]\nsources = 'main.c'\ndeps = ['w']"
    ));
    project
}

fn knows_what_is_rare(project: &Project, library: &str) -> bool {
    let symbols = project.run("objdump", &["-t", library]).ok().stdout;
    let line = symbols.lines().find(|line| line.contains(" F ") && line.contains("_Z4rarei"));
    line.expect("the library defines rare").contains(".text.unlikely")
}

fn profiles(project: &Project, extension: &str) -> Vec<String> {
    let names = project.path("profiles").read_dir().unwrap().map(|entry| text(entry.unwrap().file_name()));
    names.filter(|name| name.ends_with(extension)).collect()
}

/// The profile is used from another output directory than the one that it was made in.
#[track_caller]
fn assert_round_trip(project: &Project, generate: &str) {
    project.build(&["--pgo", generate, "--out-dir", "training"]);
    assert!(!knows_what_is_rare(project, "training/libw.a"));
    assert_eq!(project.run("training/x", &[]).ok().stdout, "10000\n");
    project.build(&["--pgo", "use=profiles"]).never_says("warning");
    assert!(knows_what_is_rare(project, "build/libw.a"));
    assert_eq!(project.run("build/x", &[]).ok().stdout, "10000\n");
    project.run("nm", &["build/x"]).ok().never_says("__gcov").never_says("__llvm_profile");
}

#[test]
fn gcc_uses_its_counts_and_rebuilds_when_they_change() {
    let mut project = project("w.cpp", "");
    // GCC names its counts after $PWD, which a shell may spell through a link.
    let alias = project.symlink("../alias", project.root()).path("../alias");
    project.env("PWD", alias);
    assert_round_trip(&project, "generate");
    assert_eq!(profiles(&project, ".gcda").len(), 2);
    assert_idle(project.env("OFFCC_PGO", "use=profiles").build(&[]));
    project.run("training/x", &[]).ok();
    project.build(&[]).says(&["w.cpp"]);
    project.offcc(&["export", "cmake", "--out-dir", "rules"]).ok();
    project.run("cmake", &["-Srules", "-Bby-cmake", "-GNinja"]).ok();
    project.run("ninja", &["-C", "by-cmake"]).ok();
    assert!(knows_what_is_rare(&project, "by-cmake/libw.a"));
    // As under clang, a profile that an edit has outdated is no error.
    project.write("w.cpp", WORK.replace("return sum;", "return never ? rare(1) : sum;")).build(&[]);
}

#[test]
fn clangs_raw_profiles_are_merged_by_a_job_and_a_merged_one_is_used_as_it_is() {
    let project = project("w.cpp", "host-compiler = 'clang-19'\npgo = { use = 'profiles' }");
    project.write(
        "main.c",
        printing(&["work"]).replace("int work", "#ifdef __cplusplus\nextern \"C\"\n#endif\nint work"),
    );
    assert_round_trip(&project, "generate");
    assert_idle(project.build(&[]));
    project.run("training/x", &[]).ok();
    project.build(&[]).says(&["merge w:", "w.cpp"]);

    let raw = format!("profiles/{}", profiles(&project, ".profraw")[0]);
    assert_eq!(project.plan(&["w", "--pgo", &format!("use={raw}")]).of_kind("merge").len(), 1);
    project.run("llvm-profdata-19", &["merge", &raw, "-o", "kept, once.profdata"]).ok();
    let kept = ["w", "--pgo", "use=kept, once.profdata"];
    assert!(project.plan(&kept).of_kind("merge").is_empty());
    project.build(&kept);
    assert!(knows_what_is_rare(&project, "build/libw.a"));

    project.offcc(&["export", "ninja", "--out-dir", "by-ninja"]).ok();
    project.run("ninja", &["-C", "by-ninja", "w"]).ok();
    assert!(knows_what_is_rare(&project, "by-ninja/libw.a"));
}

#[test]
fn host_code_under_nvcc_is_profiled() {
    let project = project("w.cu", Toolchain::Nvcc.settings());
    project.write(
        "w.cu",
        format!("{WORK}static __global__ void kernel() {{}}\nvoid launch() {{ kernel<<<1, 1>>>(); }}"),
    );
    assert_round_trip(&project, "generate");
}

#[test]
fn hip_without_a_device_runtime_is_refused_and_its_host_code_can_be_profiled_beside_gccs() {
    let project = project("w.hip", "arch = 'gfx90a'\ncompiler = 'clang-19'\nflags = '-nogpuinc'\nrdc = true");
    project.offcc(&["build", "--pgo", "generate"]).exits(1).says(&[
        "cannot profile HIP device code",
        "it lacks clang_rt.profile_rocm",
        "it lacks the profile runtime for amdgcn",
        "generate-host",
    ]);
    assert_round_trip(&project, "generate-host");
    assert_eq!((profiles(&project, ".gcda").len(), profiles(&project, ".profraw").len()), (1, 1));
}

/// No package has the runtime for amdgcn, so clang 19 is shown a resource directory with empty stand-ins.
#[test]
fn hip_device_code_gets_its_runtime_and_then_the_profile_of_each_gpu() {
    let project = project("w.hip", "arch = ['gfx90a', 'gfx908']\ncompiler = './clang'");
    let dir = text(project.path("llvm/lib/clang/19"));
    project.script(
        "clang",
        &format!("[ \"$1\" = -print-resource-dir ] && exec echo '{dir}'\nexec clang-19 \"$@\""),
    );
    let runtimes = ["linux/libclang_rt.profile_rocm-x86_64.a", "linux/libclang_rt.profile-x86_64.a"];
    let device = "amdgcn-amd-amdhsa/libclang_rt.profile.a";
    for file in runtimes.iter().chain([&device]) {
        project.write(format!("{dir}/lib/{file}"), "!<arch>\n");
    }
    for rdc in ["--rdc=false", "--rdc=true"] {
        let plan = project.plan(&["--pgo", "generate", rdc]);
        let (passes, links) = (plan.of_kind("front-end"), plan.of_kind("device-link"));
        assert_eq!((passes.len(), links.len()), (2, 2));
        assert!(passes.iter().all(|job| job.has("-fprofile-generate=profiles") && job.has("-emit-llvm")));
        assert!(links.iter().all(|job| job.mentions(device) && !job.mentions("internalize")), "{links:?}");
        let link = &plan.of_kind("link")[0].command;
        let place = |part: &str| link.iter().position(|word| word.contains(part)).unwrap();
        assert!([place("libw.a"), place(runtimes[0]), place(runtimes[1]), place("amdhip64")].is_sorted());
    }
    project
        .offcc(&["plan", "--pgo", "generate", "--runtime", "lazy"])
        .exits(2)
        .says(&["lazy runtime", "generate-host"]);

    let windows = ["--pgo", "generate", "--target", "x86_64-pc-windows-msvc", "--runtime", "none"];
    project
        .offcc(&[&["plan", "w", "--crt", "static"], &windows[..]].concat())
        .exits(2)
        .says(&["/MT", "only for /MD"]);
    for name in ["profile_rocm", "profile"] {
        project.write(format!("{dir}/lib/windows/clang_rt.{name}-x86_64.lib"), "!<arch>\n");
    }
    let plan = project.plan(&[&["w"], &windows[..]].concat());
    assert!(
        plan.mentions("-lclang_rt.profile_rocm-x86_64") || plan.mentions("clang_rt.profile_rocm-x86_64.lib")
    );

    project.write("p/default_1.profraw", "").write("p/gfx90a:xnack-.0.default_1.profraw", "");
    let plan = project.plan(&["w", "--pgo", "use=p"]);
    let merged = |job: &&crate::support::Job| job.command[2..job.command.len() - 2].join(" ");
    let merges: Vec<String> = plan.of_kind("merge").iter().map(merged).collect();
    assert_eq!(merges, ["p/gfx90a:xnack-.0.default_1.profraw", "p/default_1.profraw"]);
    for job in plan.of_kind("front-end") {
        assert_eq!(job.mentions("-fprofile-use="), job.arch.as_deref() == Some("gfx90a"), "{job:?}");
    }
}

#[test]
fn the_runtimes_of_both_compilers_are_linked_by_rustc_in_a_dependent_crate() {
    let offcc = format!("offcc = {{ path = {:?}, default-features = false }}", repository());
    let script = "fn main() {\n\
        offcc::Build::new().file(\"w.cpp\").host_compiler(\"clang++-19\").pgo(\"generate\").compile(\"w\");\n\
        offcc::Build::new().file(\"other.c\").pgo(\"generate\").compile(\"other\");\n}";
    let mut project = Project::with(&[
        (
            "Cargo.toml",
            "[package]\nname = 'trainer'\nedition = '2024'\n[dependencies]\ntrained.path = 'in'\n[workspace]",
        ),
        ("src/main.rs", "fn main() { print!(\"{}\", trained::work() + trained::other()); }"),
        (
            "in/Cargo.toml",
            &format!("[package]\nname = 'trained'\nedition = '2024'\n[build-dependencies]\n{offcc}"),
        ),
        ("in/build.rs", script),
        ("in/w.cpp", WORK),
        ("in/other.c", "int other(void) { return 1; }"),
        ("in/src/lib.rs", "unsafe extern \"C\" { pub safe fn work() -> i32; pub safe fn other() -> i32; }"),
    ]);
    project.share_lock_file().cargo(&["build"]).ok();
    assert_eq!(project.run(shared("cargo/debug/trainer"), &[]).ok().stdout, "10001");
    assert_eq!(profiles(&project, ".gcda").len(), 1);
    let raw = format!("profiles/{}", profiles(&project, ".profraw")[0]);
    project.run("llvm-profdata-19", &["show", "--function=work", "--counts", &raw]).ok().says(&["10000"]);

    project.env("OFFCC_PGO", format!("use={}", text(project.path("profiles")))).cargo(&["build"]).ok();
    project
        .run("nm", &[&text(shared("cargo/debug/trainer"))])
        .ok()
        .never_says("__gcov")
        .never_says("__llvm_prof");
    project.cargo(&["build"]).ok().never_says("Compiling");
    project.run("llvm-profdata-19", &["merge", &raw, "-o", "profiles/more.profdata"]).ok();
    project.cargo(&["build"]).ok().says(&["Compiling trained"]);
}

#[test]
fn what_cannot_work_is_refused_with_its_fix() {
    let project =
        Project::with(&[("main.cpp", MAIN), ("k.hip", ""), ("notes/a.txt", ""), ("p/a.profraw", "")]);
    let refuses = |settings: &str, code: i32, parts: &[&str]| {
        project.manifest(format!("[bin.x]\nsources = 'main.cpp'\n{settings}"));
        project.offcc(&["plan"]).exits(code).says(parts).says(&["offcc.toml:3"]);
    };
    refuses("pgo = 'use'", 2, &["is not a value of `pgo`", "use=PATH"]);
    refuses("pgo = { take = 'p' }", 2, &["{ use = \"PATH\" }"]);
    refuses("pgo = { use = 'gone' }", 2, &["there is no profile at `gone`", "--pgo generate"]);
    refuses("pgo = { use = 'notes' }", 2, &["there is no profile at `notes`"]);
    project.script("bare", "[ \"$1\" = -print-resource-dir ] && exec echo /nowhere\nexec clang++-19 \"$@\"");
    refuses("pgo = 'generate'\nhost-compiler = './bare'", 1, &["no profile runtime", "libclang-rt-19-dev"]);

    project.manifest("[bin.x]\nsources = ['main.cpp', 'k.hip']\narch = 'gfx90a'\ncompiler = 'clang-19'");
    let mixed = project.offcc(&["plan", "--pgo", "generate-host", "--host-compiler", "clang++-22"]);
    mixed.exits(1).says(&["two clangs", "clang 19", "clang 22"]);
    project.plan(&["--pgo", "use=p"]).run.says(&["no counts of gcc's for `x`"]);
}

#[test]
fn the_compiler_style_says_that_it_leaves_profiling_to_the_flags() {
    let mut project = project("w.hip", "");
    let call = ["-c", "w.hip", "--offload-arch=gfx90a", "-nogpuinc"];
    project.env("OFFCC_PGO", "generate").offcc(&call).ok().says(&["`pgo` is ignored", "-fprofile"]);
    project.run("nm", &["w.o"]).ok().says(&["work"]).never_says("__prof");
}
