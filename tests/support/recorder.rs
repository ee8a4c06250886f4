//! A recording CUDA and HIP runtime, which stands in for the GPU, and the checks on what it saw.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::PathBuf;
use std::sync::OnceLock;

use super::{Project, Run, machine_code, shared, text};

/// `librecorder.so`, built once per test run.
pub fn library() -> PathBuf {
    static BUILT: OnceLock<PathBuf> = OnceLock::new();
    let build = || {
        let dir = shared("recorder");
        fs::create_dir_all(&dir).unwrap();
        // Another test program may be using the old file, so it is replaced in one step.
        let fresh = dir.join(format!("fresh-{}", std::process::id()));
        let project = Project::with(&[("recorder.c", include_str!("recorder.c"))]);
        let flags = ["-shared", "-fPIC", "-Wall", "-Werror", "-Wl,-soname,librecorder.so", "recorder.c"];
        project.run("gcc", &[&flags[..], &["-o", &text(&fresh)]].concat()).ok();
        fs::rename(fresh, dir.join("librecorder.so")).unwrap();
        dir.join("librecorder.so")
    };
    BUILT.get_or_init(build).clone()
}

/// Manifest lines that link the recorder in place of the vendor's runtime.
pub fn settings() -> String {
    format!("runtime = \"none\"\nlibs = [\"recorder\"]\nlib-dirs = [{:?}]\n", library().parent().unwrap())
}

/// Runs a program that links the recorder or a shared runtime. What it registers must be consistent:
/// everything once, with an image that holds it, and before it is launched.
#[track_caller]
pub fn run(project: &Project, program: &str) -> Record {
    let dir = Project::new();
    dir.write("log", "");
    let mut command = project.command(program);
    let run = Run::of(command.env("LD_PRELOAD", library()).env("RECORDER_DIR", dir.root())).ok();
    let log = dir.read("log");
    let mut record = Record { run, kernels: vec![], variables: vec![], launches: vec![], files: vec![], dir };
    let mut images = BTreeMap::new();
    let mut registered = BTreeMap::new();
    let mut unfinished = BTreeSet::new();
    for line in log.lines() {
        match line.split(' ').collect::<Vec<_>>()[..] {
            ["image", index] => {
                let file = record.dir.path(format!("{index}.image"));
                let held = machine_code::images(&file);
                if held.iter().any(|image| image.arch.starts_with("sm_")) {
                    unfinished.insert(index);
                }
                images.insert(index, held);
                record.files.push(file);
            }
            ["part", index] => record.files.push(record.dir.path(format!("{index}.part"))),
            [kind @ ("kernel" | "variable" | "managed"), index, host, name] => {
                let held = &images[index];
                let is_held = !held.is_empty() && held.iter().all(|image| image.defines(name));
                assert!(is_held, "image {index} does not hold {name}:\n{log}");
                let is_new = !registered.values().any(|&earlier| earlier == (index, name));
                let is_new = registered.insert(host, (index, name)).is_none() && is_new;
                assert!(is_new, "{name} is registered twice:\n{log}");
                if kind == "kernel" { &mut record.kernels } else { &mut record.variables }
                    .push(name.to_owned());
            }
            ["launch", host] => {
                let (_, name) =
                    registered.get(host).unwrap_or_else(|| panic!("an unknown kernel ran:\n{log}"));
                record.launches.push((*name).to_owned());
            }
            ["end", index] => assert!(unfinished.remove(index), "image {index} ends twice:\n{log}"),
            ["unregister", index] => registered.retain(|_, (owner, _)| *owner != index),
            _ => panic!("the recorder wrote {line:?}"),
        }
    }
    assert!(unfinished.is_empty(), "no __cudaRegisterFatBinaryEnd for {unfinished:?}:\n{log}");
    record
}

/// Names are mangled, and in the order of the calls.
pub struct Record {
    pub run: Run,
    pub kernels: Vec<String>,
    pub variables: Vec<String>,
    pub launches: Vec<String>,
    files: Vec<PathBuf>,
    dir: Project,
}

impl Record {
    /// How many fatbinaries or bundles were registered.
    pub fn images(&self) -> usize {
        self.files.iter().filter(|file| file.extension().is_some_and(|end| end == "image")).count()
    }

    /// The PTX that a driver would use: that of the images, or else that of their relocatable parts.
    pub fn ptx(&self) -> Vec<String> {
        let of = |kind: &str| -> Vec<String> {
            let files = self.files.iter().filter(|file| file.extension().is_some_and(|end| end == kind));
            files.flat_map(machine_code::ptx).collect()
        };
        Some(of("image")).filter(|modules| !modules.is_empty()).unwrap_or_else(|| of("part"))
    }

    /// These kernels and no others were registered, and each was launched once.
    #[track_caller]
    pub fn ran(self, kernels: &[&str]) -> Self {
        for (what, names) in [("registered", &self.kernels), ("launched", &self.launches)] {
            let is_exact = names.len() == kernels.len() && holds(names, kernels);
            assert!(is_exact, "expected {kernels:?} to be {what}, not {names:?}");
        }
        self
    }

    #[track_caller]
    pub fn has_variables(self, variables: &[&str]) -> Self {
        assert!(holds(&self.variables, variables), "expected {variables:?} among {:?}", self.variables);
        self
    }
}

/// Whether each of `parts` is in as many names as it is listed.
fn holds(names: &[String], parts: &[&str]) -> bool {
    parts.iter().all(|part| {
        names.iter().filter(|name| name.contains(part)).count()
            == parts.iter().filter(|other| *other == part).count()
    })
}
