//! What the test programs share: projects in temporary directories, and where the toolchains are.

// Each test program uses its own part of this.
#![allow(dead_code, unused_imports)]

pub mod edits;
mod emulators;
pub mod machine_code;
mod project;
pub mod recorder;
pub mod resources;
pub mod starts;

use std::path::{Path, PathBuf};

pub use project::{Job, Plan, Project, Run};

/// The command under test.
pub const OFFCC: &str = env!("CARGO_BIN_EXE_offcc");

/// The checkout, which holds the crate and `examples/`.
pub fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

/// A directory that all tests share, and that outlives a test run.
pub fn shared(name: &str) -> PathBuf {
    Path::new(env!("CARGO_TARGET_TMPDIR")).join(name)
}

/// A variable of the test program itself. Empty means unset.
#[allow(clippy::disallowed_methods)]
pub fn var(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

/// Something that the set-up scripts install, such as `matrix/cuda-12.9`.
#[track_caller]
pub fn installed(path: &str) -> PathBuf {
    let usual = || Path::new(&var("HOME").expect("HOME is set")).join(".local/share");
    let path = var("XDG_DATA_HOME").map_or_else(usual, PathBuf::from).join("offcc").join(path);
    assert!(path.exists(), "{} is missing; scripts/test installs it", path.display());
    path
}

/// The root of the CUDA wheels.
#[track_caller]
pub fn cuda_root() -> PathBuf {
    installed("cuda/nvidia/cu13")
}

/// One of the wheels' programs, such as `nvcc` or `cuobjdump`.
#[track_caller]
pub fn cuda_tool(name: &str) -> PathBuf {
    installed(&format!("cuda/nvidia/cu13/bin/{name}"))
}

/// A program on `PATH`.
#[track_caller]
pub fn tool(name: &str) -> PathBuf {
    let path = var("PATH").unwrap_or_default();
    let found = std::env::split_paths(&path).map(|dir| dir.join(name)).find(|path| path.is_file());
    found.unwrap_or_else(|| panic!("{name} is not on PATH; scripts/test installs it"))
}

/// A path as text, for manifests and command lines.
pub fn text(path: impl AsRef<Path>) -> String {
    path.as_ref().to_str().expect("a UTF-8 path").to_owned()
}

/// A copy of a project in `examples/`, which depends on this checkout.
pub fn example(name: &str) -> Project {
    let (project, dir) = (Project::new(), repository().join("examples").join(name));
    let is_source = |entry: &walkdir::DirEntry| entry.file_name() != "target" && entry.file_name() != "build";
    for entry in walkdir::WalkDir::new(&dir).into_iter().filter_entry(is_source).map(Result::unwrap) {
        if entry.file_type().is_file() {
            let contents = std::fs::read_to_string(entry.path()).unwrap();
            let contents = contents.replace("path = \"../..\"", &format!("path = {:?}", repository()));
            project.write(entry.path().strip_prefix(&dir).unwrap(), contents);
        }
    }
    project.share_lock_file();
    project
}
