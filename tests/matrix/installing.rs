//! offcc as a stranger gets it: from its package or from a Git repository, with no checkout at hand.

use crate::fixtures::{hide_wheels, keep_only_host_tools};
use crate::support::{OFFCC, Project, Run, example, installed, machine_code, repository, shared, text, tool};

const PACKAGE: &str = concat!("offcc-", env!("CARGO_PKG_VERSION"));

/// A project whose directory `PACKAGE` holds what `cargo package` would publish.
fn packaged() -> Project {
    let project = Project::new();
    let manifest = text(repository().join("Cargo.toml"));
    let options = ["--allow-dirty", "--no-verify", "--target-dir=packed"];
    project.cargo(&[&["package", "--manifest-path", &manifest], &options[..]].concat()).ok();
    // tar's `-m` drops the package's fixed times, by which Cargo would take an earlier build for fresh.
    project.run("tar", &["-xmzf", &format!("packed/package/{PACKAGE}.crate")]).ok();
    project
}

/// A Git repository of the working tree, and its URL.
fn committed() -> (Project, String) {
    let project = Project::new();
    let git = |args: &[&str]| project.run("git", args).ok();
    git(&["init", "--quiet"]);
    git(&["--work-tree", &text(repository()), "add", "--all"]);
    git(&["-c", "user.name=test", "-c", "user.email=test@localhost", "commit", "--no-gpg-sign", "-m", "All"]);
    let url = format!("file://{}", project.root().display());
    (project, url)
}

/// Installs the command from `source`, removes `origin`, and has the command do its main jobs.
fn assert_installs(origin: Project, source: &[&str]) {
    let mut project = example("heat");
    let options = ["install", "--debug", "--locked", "--root=installed"];
    project.run(env!("CARGO"), &[&options[..], source].concat()).ok();
    // A new crate depends on the source that the command came from.
    let key = source[0].trim_start_matches('-');
    let new = Project::named(&format!("new-from-{key}"));
    new.run(project.path("installed/bin/offcc"), &["init", "--crate", "--model=openmp"]).ok();
    assert!(
        new.read("Cargo.toml").contains(&format!("{key} = {:?}", source[1])),
        "{}",
        new.read("Cargo.toml")
    );
    new.share_lock_file().run(env!("CARGO"), &["run"]).ok().says(&["ok: the OpenMP device computed"]);
    drop(origin);
    project.first_on_path("installed/bin");
    let offcc = |args: &[&str]| project.run("installed/bin/offcc", args).ok();

    offcc(&["run"]).says(&["heat: ok, 6300 updates ran on a device"]);
    offcc(&["build", "--arch=sm_80,gfx90a"]);
    assert_eq!(machine_code::archs(project.path("build/heat")), ["gfx90a", "sm_80"]);
    offcc(&["export", "cmake-module", "-o", "Offcc.cmake"]);
    assert!(project.read("Offcc.cmake").contains("function(offcc_add_library"));
    offcc(&["export", "ninja", "--out-dir=rules"]);
    project.run("ninja", &["-C", "rules"]).ok();
    project.run("rules/heat", &[]).ok().says(&["heat: ok"]);
}

/// The example crate, with `source` in place of its path to the checkout.
fn dependent(name: &str, source: &str) -> Project {
    let project = example("heat-crate");
    let manifest = project.read("Cargo.toml").replace(&format!("path = {:?}", repository()), source);
    assert!(manifest.contains(source));
    project.write("Cargo.toml", manifest.replace("heat-crate", name) + "\n[lib]\nname = \"heat_crate\"\n");
    project
}

#[test]
fn the_package_serves_a_crate_and_installs() {
    let package = packaged();
    let dir = text(package.path(PACKAGE));
    dependent("from-package", &format!("path = {dir:?}")).cargo(&["run"]).ok().says(&["heat: ok"]);
    assert_installs(package, &["--path", &dir]);
}

#[test]
fn a_git_repository_serves_a_crate_and_installs() {
    let (origin, url) = committed();
    // Cargo does not clone under `--offline`, even from a file.
    dependent("from-git", &format!("git = {url:?}")).run(env!("CARGO"), &["run"]).ok().says(&["heat: ok"]);
    assert_installs(origin, &["--git", &url, "offcc"]);
}

#[test]
fn the_package_builds_with_the_oldest_rust_and_dependencies_that_it_claims() {
    let mut package = packaged();
    package.first_on_path(installed("matrix/oldest-rust/bin")).env("CARGO_TARGET_DIR", shared("oldest-rust"));
    package.env("RUSTC", installed("matrix/oldest-rust/bin/rustc"));
    let claimed = concat!("rustc ", env!("CARGO_PKG_RUST_VERSION"), ".");
    package.run("rustc", &["--version"]).ok().says(&[claimed]);
    let manifest = format!("--manifest-path={PACKAGE}/Cargo.toml");
    // A user's lock file may hold any version that the manifest allows.
    let oldest = ["RUSTC_BOOTSTRAP=1", "cargo", "generate-lockfile", "-Zdirect-minimal-versions", &manifest];
    package.run("env", &oldest).ok();
    package.run("cargo", &["check", "--locked", "--all-features", &manifest]).ok();
}

#[test]
fn with_only_a_host_compiler_the_installed_toolkit_builds_a_new_project() {
    let mut project = Project::new();
    hide_wheels(&mut project);
    keep_only_host_tools(&mut project);
    for name in ["gcc", "g++", "as", "ld"] {
        project.symlink(format!("few/{name}"), tool(name));
    }
    // clang and ROCm would be found in their usual places.
    let hidden = glob::glob("/usr/lib/llvm*")
        .unwrap()
        .map(|dir| text(dir.unwrap()))
        .chain(["/usr/include/hip".to_owned()]);
    let mounts = Vec::from_iter(hidden.flat_map(|dir| ["--tmpfs".to_owned(), dir]));
    let offcc = |args: &[&str]| {
        Run::of(
            project.command(tool("bwrap")).args(["--dev-bind", "/", "/"]).args(&mounts).arg(OFFCC).args(args),
        )
        .ok()
    };
    offcc(&["toolkit", "install", "cuda"]).says(&["licence"]);
    offcc(&["init", "demo"]).says(&["CUDA project"]);
    offcc(&["build", "--manifest-path=demo/offcc.toml"]);
    assert_eq!(machine_code::archs(project.path("demo/build/demo")), ["sm_75"]);

    offcc(&["toolkit", "install", "cuda", "--with=curand"]);
    let nvcc = glob::glob(&text(project.path("no-data/offcc/toolkits/*/bin/nvcc")))
        .unwrap()
        .next()
        .unwrap()
        .unwrap();
    project
        .write("r.cu", "#include <curand.h>\nint main() { int version; return curandGetVersion(&version); }");
    project.run(nvcc, &["r.cu", "-lcurand"]).ok();
}
