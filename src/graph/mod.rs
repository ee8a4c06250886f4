//! The job graph: plain data that the runner and every export consume.

mod file;
mod job;
mod launcher;

use std::collections::HashMap;
use std::path::{Path, PathBuf};

pub use file::{Arg, Cwd, Dirs, File, OWN_DIR};
pub use job::{Action, Editor, Env, Job, Kind, Response, Sharing, Step, Subject};
pub use launcher::Launcher;

#[derive(Clone, Debug, Default)]
pub struct Graph {
    /// Each job comes after those that make its inputs.
    pub jobs: Vec<Job>,
    pub products: Vec<Product>,
}

/// What an artifact leaves for its users.
#[derive(Clone, Debug)]
pub struct Product {
    pub name: String,
    pub form: Form,
    /// The artifacts that it depends on, directly or not.
    pub deps: Vec<String>,
    /// The program or library first, then everything else that building it should leave.
    pub files: Vec<File>,
    /// What another build system needs on its link line, in order.
    pub links: Vec<Link>,
    pub images: Vec<Image>,
    pub usage: Usage,
}

#[derive(Clone, Copy, Debug)]
pub enum Form {
    Program,
    Static,
    Shared,
    Images,
}

/// What a program from outside the build needs in order to use a library, its dependencies included.
#[derive(Clone, Debug, Default)]
pub struct Usage {
    /// Flags, with absolute paths.
    pub compile: Vec<String>,
    /// What follows the library on the link line.
    pub links: Vec<Link>,
}

/// A file of a device-only artifact.
#[derive(Clone, Debug)]
pub struct Image {
    /// The path of its source, less the extension.
    pub module: String,
    /// `sm_80` or `gfx90a` for machine code, and `compute_80` for PTX.
    pub archs: Vec<String>,
    pub file: File,
    /// The list of its kernels, for a crate.
    pub signatures: Option<File>,
}

impl Image {
    /// A source's path as it stands under the artifact's directory, which it must not lead out of.
    pub fn module_of(source: &str) -> String {
        let base = Path::new(source).with_extension("");
        let parts = base.iter().map(|part| part.to_string_lossy()).filter(|part| part != "/");
        parts
            .map(|part| if part == ".." { "__".to_owned() } else { part.replace(':', "_") })
            .collect::<Vec<_>>()
            .join("/")
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Link {
    /// With `whole`, no member may be dropped, because some only register kernels.
    Archive {
        file: File,
        whole: bool,
    },
    /// A shared library made by this build.
    Shared(File),
    Library(Library),
    Flag(String),
}

/// A library from outside the build.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Library {
    pub name: String,
    /// Absolute. `None` leaves the search to the linker.
    pub file: Option<PathBuf>,
    /// The directory that the loader must be told of.
    pub rpath: Option<PathBuf>,
    /// What the build makes for the linker, where there is no `file`. The loader must never find it.
    pub stub: Option<File>,
}

impl Link {
    /// Whether it is the standard library that a C++ compiler's driver adds by itself.
    pub fn is_cxx_library(&self) -> bool {
        matches!(self, Self::Library(Library { name, file: None, .. }) if name == "stdc++" || name == "c++")
    }
}

impl Library {
    pub fn system(name: &str) -> Self {
        Self { name: name.to_owned(), file: None, rpath: None, stub: None }
    }

    /// A `.lib`, or a DLL, which MinGW links directly. Windows has no rpath for either.
    pub fn is_for_windows(&self) -> bool {
        self.file.as_ref().is_some_and(|file| {
            file.extension().is_some_and(|extension| extension == "lib" || extension == "dll")
        })
    }

    pub fn is_static(&self) -> bool {
        self.file.as_ref().is_some_and(|file| file.extension().is_some_and(|extension| extension == "a"))
    }
}

impl Graph {
    /// The job that makes each built file.
    pub fn producers(&self) -> HashMap<&File, usize> {
        let outputs = self.jobs.iter().enumerate();
        outputs.flat_map(|(index, job)| job.outputs.iter().map(move |file| (file, index))).collect()
    }

    /// For each job, the jobs that it waits for.
    pub fn prerequisites(&self) -> Vec<Vec<usize>> {
        let producers = self.producers();
        let of = |job: &Job| {
            let mut earlier: Vec<usize> =
                job.inputs.iter().filter_map(|file| producers.get(file).copied()).collect();
            earlier.sort_unstable();
            earlier.dedup();
            earlier
        };
        self.jobs.iter().map(of).collect()
    }

    /// Marks the jobs that `files` need, directly or not.
    pub fn needed_for<'a>(&self, files: impl IntoIterator<Item = &'a File>) -> Vec<bool> {
        let producers = self.producers();
        let mut needed = vec![false; self.jobs.len()];
        let mut pending: Vec<&File> = files.into_iter().collect();
        while let Some(file) = pending.pop() {
            if let Some(&index) = producers.get(file)
                && !std::mem::replace(&mut needed[index], true)
            {
                pending.extend(&self.jobs[index].inputs);
            }
        }
        needed
    }

    /// Drops the jobs that no product needs.
    pub fn prune(&mut self) {
        let mut needed = self.needed_for(self.products.iter().flat_map(|product| &product.files)).into_iter();
        self.jobs.retain(|_| needed.next() == Some(true));
    }
}
