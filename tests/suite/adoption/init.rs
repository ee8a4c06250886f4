//! `offcc init`. Crates are built in the matrix.

use crate::support::{OFFCC, Project, repository, text};

fn files(project: &Project) -> Vec<String> {
    let entries = walkdir::WalkDir::new(project.root()).sort_by_file_name().into_iter();
    entries.map(|entry| text(entry.unwrap().path())).collect()
}

/// A machine on which `nvidia-smi` and `amdgpu-arch` do this.
fn with_gpu_tools(nvidia: &str, amd: &str) -> Project {
    let mut project = Project::new();
    project.script("tools/nvidia-smi", nvidia);
    project.script("tools/amdgpu-arch", amd);
    project.first_on_path("tools");
    project
}

#[test]
fn without_a_gpu_the_project_is_one_that_runs_and_checks_its_result() {
    let project = with_gpu_tools("exit 1", "exit 1");
    project.offcc(&["init", "my demo"]).ok().says(&["chose OpenMP offload", "cd 'my demo' && offcc run"]);
    let run = ["run", "--manifest-path", "my demo"];
    project.offcc(&run).ok().says(&["ok: the OpenMP device computed 1000 values"]).never_says("warning");
    project.write("my demo/src/saxpy.c", project.read("my demo/src/saxpy.c").replace("+ y[i]", "- y[i]"));
    project.offcc(&run).exits(1).says(&["y[0] is -1, and should be 1"]);
}

#[test]
fn the_cuda_program_starts_without_a_gpu() {
    let mut project = Project::new();
    project.env("CUDA_VISIBLE_DEVICES", "-1").offcc(&["init", "--model", "CUDA"]).ok().never_says("cd ");
    project.offcc(&["run"]).ok().says(&["no NVIDIA GPU can be used here"]).never_says("warning");
}

#[test]
fn the_model_follows_the_gpu_and_the_toolchains() {
    let mut project = with_gpu_tools("echo '8.0, A100'", "exit 1");
    project.offcc(&["init", "a"]).ok().says(&["chose CUDA, as this machine has an NVIDIA GPU"]);
    assert!(project.exists("a/src/saxpy.cu"));
    project.env("OFFCC_COMPILER", "./absent");
    project.offcc(&["init", "b"]).ok().says(&["CUDA cannot be built here yet", "absent"]);
    project.offcc(&["init", "c", "--model", "hip"]).ok().says(&["HIP cannot be built"]).never_says("chose");
    project.offcc(&["init", "d", "--model", "metal"]).exits(2).says(&["choose from: cuda, hip, openmp"]);
    assert!(!project.exists("d"));

    let mut project = with_gpu_tools("echo '8.0, A100'", "exit 1");
    project.env("NVCC", "./absent").offcc(&["init"]).ok().says(&["chose OpenMP offload"]);
    with_gpu_tools("exit 1", "echo gfx90a")
        .offcc(&["init"])
        .ok()
        .says(&["chose HIP, as this machine has an AMD"]);
}

#[test]
fn nothing_is_written_if_anything_is_in_the_way() {
    for (obstacle, flags) in
        [("src/saxpy.h", &[][..]), ("src", &[]), ("offcc.toml", &[]), ("build.rs", &["--crate"])]
    {
        let (file, link) = (Project::with(&[(obstacle, "mine")]), Project::new());
        link.symlink(obstacle, link.path("nowhere"));
        for project in [&file, &link] {
            let before = files(project);
            let run = project.offcc(&[&["init", "--model=cuda"], flags].concat());
            run.exits(2).says(&[&format!("would overwrite {}\n", text(project.path(obstacle)))]);
            assert_eq!(files(project), before);
        }
        assert_eq!(file.read(obstacle), "mine");
    }
    Project::with(&[("a", "")]).offcc(&["init", "a/b", "--model=cuda"]).exits(2).says(&["would overwrite"]);
}

#[test]
fn sources_that_are_there_get_a_manifest_and_no_example() {
    let project = Project::with(&[(".gitignore", "*.o"), ("src/k[1].cu", "// int main()")]);
    project.write("other/offcc.toml", "").write("other/theirs.c", "").write("build/made.c", "");
    let parts =
        ["created the CUDA project", "here: src/k[1].cu;", "a library", ".gitignore is left as it is"];
    project.offcc(&["init"]).ok().says(&parts).says(&["offcc build"]).never_says("saxpy");
    assert_eq!(project.read(".gitignore"), "*.o");
    assert!(project.plan(&[]).mentions("k[1].cu"));
    project.offcc(&["init", "--crate"]).ok().says(&["the CUDA project", "does not build src/k[1].cu"]);
}

#[test]
fn each_main_that_is_there_makes_a_program() {
    let main = "#include <f.h>\nint\nmain(void) { return f(); }";
    let project = Project::with(&[("a.c", main), ("tests/a.c", main), ("include/f.h", "int f(void);")]);
    project.write("src/f.c", "int f(void) { return 0; }").offcc(&["init"]).ok().says(&["the host project"]);
    project.offcc(&["run", "a"]).ok();
    project.offcc(&["run", "a-2"]).ok();
}

#[test]
fn the_model_follows_what_the_sources_say() {
    for (path, line, model) in [
        ("a.c", "#pragma omp target teams", "openmp"),
        ("a.cu", "#include <hip/hip_runtime.h>", "hip"),
        ("a.cpp", "#include <cuda_runtime.h>", "cuda"),
    ] {
        let project = Project::with(&[(path, &format!("{line}\nint main() {{}}"))]);
        project.offcc(&["init"]).ok().says(&["offcc run"]);
        assert!(project.read("offcc.toml").contains(&format!("model = \"{model}\"")), "{line}");
    }
}

#[test]
fn any_directory_gives_a_name_that_offcc_and_cargo_take() {
    let long = "x".repeat(250);
    for (dir, name) in [
        ("My Sim.v2", "my-sim-v2"),
        ("3d", "app-3d"),
        ("temps", "temps-app"),
        ("build", "build-app"),
        ("offcc", "offcc-app"),
        ("fn", "fn-app"),
        ("src", "src"),
        ("模拟", "app"),
        ("-é\"x", "x"),
        (&long, &long[..48]),
    ] {
        let project = Project::named(dir);
        project.offcc(&["init", "--model=openmp"]).ok();
        assert_eq!(project.plan(&[]).json["artifacts"][0]["name"], name);
        project.offcc(&["init", "new/../.", "--model=openmp", "--crate"]).ok();
        let package =
            &project.cargo(&["metadata", "--no-deps", "--format-version=1"]).ok().json()["packages"][0];
        assert_eq!(package["name"], name);
        assert_eq!(package["dependencies"][0]["path"], text(repository()));
    }
}

#[test]
fn a_crate_takes_offcc_from_where_cargo_installed_it() {
    let project = Project::new();
    std::fs::create_dir_all(project.path("home/bin")).unwrap();
    project.run("sh", &["-c", "ln \"$0\" home/bin || cp \"$0\" home/bin", OFFCC]).ok();
    let version = env!("CARGO_PKG_VERSION");
    for (dir, source, keys) in [
        (
            "git",
            "git+file:///a%20b?branch=x#0123abc",
            ", git = \"file:///a%20b\", rev = \"0123abc\"".to_owned(),
        ),
        ("registry", "registry+https://github.com/rust-lang/crates.io-index", String::new()),
        ("path", "path+file:///a", format!(", path = {:?}", repository())),
    ] {
        project.write("home/.crates.toml", format!("[v1]\n\"offcc {version} ({source})\" = [\"offcc\"]\n"));
        project.run("home/bin/offcc", &["init", dir, "--crate", "--model=openmp"]).ok();
        let line = format!("offcc = {{ version = \"{version}\"{keys}, default-features = false }}\n");
        let manifest = project.read(format!("{dir}/Cargo.toml"));
        assert!(manifest.ends_with(&line), "{manifest}");
    }
}

#[test]
fn a_crate_under_a_workspace_breaks_neither_itself_nor_that() {
    let project =
        Project::with(&[("Cargo.toml", "[workspace]\nmembers = ['./crates/*']\nexclude = ['out']")]);
    for (dir, workspace) in [("crates/a", ""), ("b", "b"), ("out/c", "out/c"), ("crates/a/d", "crates/a/d")] {
        project.offcc(&["init", dir, "--crate", "--model=openmp"]).ok();
        let manifest = format!("--manifest-path={dir}/Cargo.toml");
        let metadata = project.cargo(&["metadata", "--no-deps", "--format-version=1", &manifest]).ok().json();
        assert_eq!(metadata["workspace_root"], text(project.path(workspace)).trim_end_matches('/'));
    }
}
