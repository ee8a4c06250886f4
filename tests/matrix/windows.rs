//! offcc.exe under Wine, with gcc for Windows.

use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use crate::fixtures::{KERNEL, assert_idle, printing};
use crate::index::{Index, PLATFORM};
use crate::support::{Project, Run, installed, repository, shared, text};

const TARGET: &str = "x86_64-pc-windows-gnu";

/// The directory of offcc.exe.
static BUILT: LazyLock<PathBuf> = LazyLock::new(|| {
    let (rust, dir) = (installed("matrix/rust-mingw/bin"), shared("windows"));
    let mut cargo = Project::new().command(rust.join("cargo"));
    cargo.current_dir(repository()).env_remove("TMPDIR").env("CARGO_TARGET_DIR", &dir);
    cargo
        .env("RUSTC", rust.join("rustc"))
        .env("RUSTC_BOOTSTRAP", "1")
        .env("CARGO_PROFILE_DEV_DEBUG", "false");
    cargo.args([
        "build",
        "--offline",
        "-Zbuild-std=std,panic_unwind",
        "--features=blake3/pure",
        "--target",
        TARGET,
    ]);
    Run::of(&mut cargo).ok();
    dir.join(TARGET).join("debug")
});

fn on_z(path: impl AsRef<Path>) -> String {
    format!("Z:{}", text(path)).replace('/', "\\")
}

/// A project with a cache of its own.
fn project(files: &[(&str, &str)]) -> Project {
    let mut project = Project::named("my project");
    for (path, contents) in files {
        project.write(path, contents);
    }
    let tools = ["mingw/Library/mingw-w64/bin", "tools-windows/bin", "tools-windows/cmake/data/bin"];
    let [gcc, ninja, cmake] = tools.map(|dir| on_z(installed(&format!("matrix/{dir}"))));
    project.env("WINEPATH", [on_z(&*BUILT), gcc, cmake, ninja].join(";"));
    let cache = on_z(project.root().with_file_name("the caché"));
    project.env("OFFCC_CACHE_DIR", cache).env("OFFCC_CACHE_SIZE", "1G");
    project
}

#[track_caller]
fn offcc(project: &Project, args: &[&str]) -> Run {
    project.wine("offcc", args)
}

const MANIFEST: &str = "[defaults]\ninclude = ['first dir', 'second dir']\ndefine = ['WORDS=\"a b\"']\n\
    [lib.a]\nsources = ['the src/*/*.c']\nexclude = ['the src/old/*']\n[lib.b]\nkind = 'shared'\nsources = ['b.c']\n\
    [bin.app]\nsources = ['main.c']\ndeps = ['a', 'b']";
const HEADER: &str = "second dir/the value.h";

fn libraries() -> Project {
    project(&[
        ("offcc.toml", MANIFEST),
        (HEADER, "#define VALUE 1"),
        ("first dir/other.h", ""),
        ("the src/new/a a.c", "#include <the value.h>\nint a(void) { return VALUE; }"),
        ("the src/old/a.c", "#error"),
        ("b.c", "int b(void) { return sizeof WORDS; }"),
        ("main.c", &printing(&["a", "b"])),
    ])
}

/// Leaves the file's size and time as they were.
fn edit_unseen(project: &Project, path: &str, contents: &str) {
    let before = project.path(path).metadata().unwrap();
    assert_eq!(before.len(), contents.len() as u64);
    project.write(path, contents);
    let file = std::fs::File::options().write(true).open(project.path(path)).unwrap();
    file.set_modified(before.modified().unwrap()).unwrap();
}

#[test]
fn doctor_and_init_speak_of_windows() {
    let mut project = project(&[]);
    let doctor = offcc(&project, &["doctor"]).ok().says(&[TARGET, "gcc 5.3", "offcc toolkit install cuda"]);
    ["apt ", "cross", "/usr", "/opt"].iter().fold(doctor, |run, part| run.never_says(part));
    offcc(&project, &["init", "demo"]).ok().says(&["CUDA project"]);

    project.env("VIRTUAL_ENV", on_z(project.path("venv")));
    project.symlink("venv/Lib/site-packages", installed("matrix/cuda-windows"));
    let build = offcc(&project, &["build", r"--manifest-path=demo\offcc.toml"]).exits(1);
    build.says(&["nvcc.exe", "Visual Studio"]).never_says("apt ");

    project.env("WINEPATH", on_z(&*BUILT)).write("offcc.toml", "[bin.app]\nsources = ['demo/src/main.c']");
    offcc(&project, &["build"]).exits(1).says(&["MSYS2", "CC, CXX and AR"]).never_says("apt ");
}

#[test]
fn a_project_is_planned_built_and_rebuilt() {
    let project = libraries();
    offcc(&project, &["plan"]).ok().says(&["gcc.exe", "'the src/new/a a.c'"]).never_says(r"\\?\");
    let printed = || offcc(&project, &["run"]).ok().stdout;
    assert_eq!(printed(), "1\n4\n");
    assert_idle(offcc(&project, &["build"]).ok());

    edit_unseen(&project, HEADER, "#define VALUE 2");
    assert_eq!(printed(), "2\n4\n");
    project.write(HEADER, "#define VALUE 2 // A comment.");
    assert_eq!(offcc(&project, &["build"]).ok().jobs(), ["preprocess a: the src/new/a a.c"]);
    project.write("first dir/the value.h", "#define VALUE 3");
    assert_eq!(printed(), "3\n4\n");

    offcc(&project, &["build", "--debug"]).ok();
    project.write("main.c", "int main(void) { return 42; }");
    offcc(&project, &["run"]).exits(42);
    project.write("main.c", "int main(void) { return wrong; }");
    offcc(&project, &["build"]).exits(1).says(&["main.c:1:", "wrong"]);
    project.manifest(format!("{MANIFEST}\n[bin.A]\nsources = ['main.c']"));
    offcc(&project, &["build"]).exits(2).says(&["only in case"]);
}

/// gcc spells its name in the system's code page, which offcc cannot follow.
#[test]
fn a_header_with_a_letter_beyond_ascii_never_goes_stale() {
    let project = project(&[("offcc.toml", "[bin.app]\nsources = ['main.c']\ninclude = ['café']")]);
    project.write("main.c", "#include <value.h>\nint main(void) { return VALUE; }");
    for value in [1, 2, 1] {
        project.write("café/value.h", format!("#define VALUE {value}"));
        offcc(&project, &["run"]).exits(value);
        offcc(&project, &["gcc", "-Icafé", "-c", "main.c"]).ok();
        offcc(&project, &["gcc", "main.o"]).ok();
        project.wine("a.exe", &[]).exits(value);
    }
}

#[test]
fn the_cache_serves_a_clean_build() {
    let project = libraries();
    offcc(&project, &["build"]).ok();
    offcc(&project, &["clean"]).ok();
    assert!(!project.exists("build"));
    let run = offcc(&project, &["run"]).ok();
    let compiles = Vec::from_iter(run.jobs().into_iter().filter(|job| job.starts_with("host-compile")));
    assert!(compiles.len() == 3 && compiles.iter().all(|job| job.ends_with("from the cache")), "{run}");
    assert_eq!(run.stdout, "1\n4\n");
}

#[test]
fn a_library_that_is_found_by_name_is_an_input() {
    let manifest = "[bin.app]\nsources = ['main.c']\nlink-flags = ['-Lthe libs']\nlibs = ['v']";
    let project = project(&[("offcc.toml", manifest), ("main.c", &printing(&["v"])), ("the libs/other", "")]);
    for value in [1, 2] {
        project.write("v.c", format!("int v(void) {{ return {value}; }}")).wine("gcc", &["-c", "v.c"]).ok();
        project.wine("ar", &["rc", "the libs/libv.a", "v.o"]).ok();
        assert_eq!(offcc(&project, &["run"]).ok().stdout, format!("{value}\n"));
    }
}

#[test]
fn a_long_command_goes_through_a_response_file() {
    let flags =
        Vec::from_iter((0..1000).map(|number| format!("'-Wl,--defsym=a_rather_long_name_{number}=main'")));
    let source = "int a_rather_long_name_999(void);\nint main(void) { return 6; }\nvoid* used = a_rather_long_name_999;";
    let project = project(&[("main.c", source)]);
    project.manifest(format!("[bin.app]\nsources = ['main.c']\nlink-flags = [{}]", flags.join(",")));
    offcc(&project, &["run"]).exits(6);
}

fn outcomes(project: &Project) -> Vec<String> {
    let outcome =
        |line: &str| serde_json::from_str::<serde_json::Value>(line).unwrap()["outcome"].to_string();
    project.read("log").lines().map(|line| outcome(line).replace('"', "")).collect()
}

#[test]
fn the_launcher_gives_what_gcc_gives() {
    let mut project = libraries();
    project.env("OFFCC_LOG", "log");
    project.write(
        r"the src/a.c",
        "#include <the value.h>\nconst char* file = __FILE__;\nint a() { return VALUE / 0; }",
    );
    let args = ["-c", r"the src\a.c", "-Isecond dir", "-o", r"the src\a b.o", "-MD"];
    let results = |run: Run| {
        let files = ["the src/a b.o", "the src/a b.d"];
        let results =
            (run.ok().stderr, project.bytes(files[0]), project.read(files[1]).contains(r"the\ value.h"));
        files.iter().for_each(|file| std::fs::remove_file(project.path(file)).unwrap());
        results
    };
    for value in [1, 2, 1] {
        edit_unseen(&project, HEADER, &format!("#define VALUE {value}"));
        let theirs = results(project.wine("gcc", &args));
        assert!(theirs.0.contains("division by zero") && theirs.2);
        assert_eq!(results(offcc(&project, &[&["gcc"], &args[..]].concat())), theirs);
    }
    offcc(&project, &["gcc.EXE", "-c", "the src/old/a.c"]).exits(1).says(&["#error"]);
    assert_eq!(outcomes(&project), ["miss", "miss", "hit", "compile-error"]);

    project.write("temp/other", "").write("call.bat", "set TMP=%CD%\\temp\r\noffcc gcc -c b.c -DWORDS=1\r\n");
    project.wine("cmd", &["/c", "call.bat"]).ok();
    assert_eq!(std::fs::read_dir(project.path("temp/offcc-user/calls")).unwrap().count(), 0);
}

#[test]
fn nvcc_runs_unchanged_and_gets_no_further_than_its_search_for_cl() {
    let mut project = project(&[("kernel.cu", KERNEL)]);
    let nvcc = on_z(installed("matrix/cuda-windows/nvidia/cu13/bin/nvcc.exe"));
    let theirs = project.env("OFFCC_LOG", "log").wine(&nvcc, &["-ptx", "kernel.cu"]).says(&["'cl.exe'"]);
    let ours = offcc(&project, &[&nvcc, "-ptx", "kernel.cu"]);
    assert_eq!((ours.code, ours.stdout), (theirs.code, theirs.stdout));
    assert_eq!(outcomes(&project), ["unknown-stage"]);
}

#[test]
fn exec_speeds_up_a_cmake_project() {
    let lists = "cmake_minimum_required(VERSION 3.25)\nproject(app C)\nadd_executable(app \"the main.c\")";
    let project = project(&[("CMakeLists.txt", lists), ("the main.c", "int main(void) { return 7; }")]);
    offcc(&project, &["exec", "--", "cmake", "-B", "b", "-GNinja"]).ok();
    offcc(&project, &["exec", "--", "ninja", "-C", "b"]).ok().says(&["1 miss"]);
    offcc(&project, &["exec", "--", "cmake", "--build", "b", "--clean-first"]).ok().says(&["1 hit"]);
    offcc(&project, &["exec", "--", r"b\app.exe"]).exits(7);
}

#[test]
fn exported_rules_build_under_ninja() {
    let project = libraries();
    offcc(&project, &["export", "ninja"]).ok();
    for value in [1, 2] {
        project.write(HEADER, format!("#define VALUE {value}")).wine("ninja", &["-C", "build"]).ok();
        assert_eq!(project.wine("build/app.exe", &[]).ok().stdout, format!("{value}\n4\n"));
    }
    project.wine("ninja", &["-C", "build"]).ok().says(&["no work to do"]);
}

#[test]
fn exported_rules_build_under_cmake() {
    let project = libraries();
    offcc(&project, &["export", "cmake"]).ok();
    for value in [1, 2] {
        project
            .write(HEADER, format!("#define VALUE {value}"))
            .wine("cmake", &["-Sbuild", "-Bout", "-GNinja"])
            .ok();
        project.wine("cmake", &["--build", "out"]).ok();
        assert_eq!(project.wine("out/app.exe", &[]).ok().stdout, format!("{value}\n4\n"));
    }
}

#[test]
fn a_compiler_style_call_names_its_files_in_the_usual_form() {
    let project = libraries();
    let args =
        [r"the src\new\a a.c", "b.c", "main.c", r"-I.\second dir", "-DWORDS=1L", "-o", r"first dir\x.exe"];
    offcc(&project, &[&args[..], &["-###"]].concat()).ok().never_says(r"\\?\").never_says("//?/");
    offcc(&project, &args).ok();
    assert_eq!(project.wine("first dir/x.exe", &[]).ok().stdout, "1\n4\n");
}

#[test]
fn a_toolkit_is_installed_extended_and_removed() {
    let (mut project, index) = (project(&[]), Index::for_platform("win_amd64", PLATFORM));
    project.env("XDG_DATA_HOME", on_z(project.path("my data"))).env("NO_PROXY", "127.0.0.1");
    project.env("PIP_INDEX_URL", format!("http://{}/simple", index.1));
    // The index has no programs for Windows.
    project.env("CUDA_PATH", on_z(installed("matrix/cuda-windows/nvidia/cu13")));
    offcc(&project, &["toolkit", "install", "cuda@13.0"]).ok().says(&["licence", "builds prefer"]);
    offcc(&project, &["toolkit", "install", "cuda", "--with", "cublas"]).ok();
    assert_eq!(project.read("my data/offcc/toolkits/cuda-13.0.2/include/cuda_runtime_api.h"), "13.0.2");
    offcc(&project, &["toolkit", "list"]).ok().says(&["cuda@13.0.2", "cublas"]);
    offcc(&project, &["toolkit", "remove", "cuda"]).ok();
    assert_eq!(offcc(&project, &["toolkit", "list"]).ok().stdout, "");
}

/// The ids and names of the Windows programs that run in the project's directory.
fn running(project: &Project) -> Vec<(i32, String)> {
    let of_project = |dir: PathBuf| {
        (dir.join("cwd").read_link().ok()? == project.root()).then_some(())?;
        let name = std::fs::read_to_string(dir.join("cmdline")).ok()?;
        let name = name.split('\0').next()?.rsplit(['/', '\\']).next()?.to_owned();
        name.ends_with(".exe").then_some((dir.file_name()?.to_str()?.parse().ok()?, name))
    };
    std::fs::read_dir("/proc").unwrap().filter_map(|entry| of_project(entry.ok()?.path())).collect()
}

#[track_caller]
fn wait_for(what: &str, mut is_so: impl FnMut() -> bool) {
    let start = Instant::now();
    while !is_so() {
        assert!(start.elapsed() < Duration::from_secs(60), "waited in vain for {what}");
        std::thread::sleep(Duration::from_millis(50));
    }
}

#[test]
fn a_kill_ends_the_compilers_and_leaves_a_build_that_goes_on() {
    let project = project(&[("offcc.toml", "[bin.app]\nsources = ['main.c']")]);
    // The assembler takes many minutes over this, in little memory.
    let slow = r#"asm(".rept 9999\n.rept 9999\n.rept 999\n.set x, 1\n.endr\n.endr\n.endr");"#;
    for args in [
        &["build"][..],
        &["gcc", "-c", "main.c"],
        &["gcc", "main.c"],
        &["main.c"],
        &["exec", "--", "gcc", "main.c"],
    ] {
        project.write("main.c", slow);
        let mut child =
            project.wine_command(BUILT.join("offcc.exe")).args(args).stderr(Stdio::null()).spawn().unwrap();
        let id =
            |name: &str| running(&project).into_iter().find(|found| found.1 == name).map(|found| found.0);
        wait_for("the assembler", || id("as.exe").is_some());
        project.run("sh", &["-c", &format!("kill -KILL {}", id("offcc.exe").unwrap())]).ok();
        child.wait().unwrap();
        wait_for(&format!("the end of the compilers of {args:?}"), || running(&project).is_empty());
    }
    project.write("main.c", "int main(void) { return 5; }");
    offcc(&project, &["run"]).exits(5);
}
