//! Which headers `-MMD` leaves out. The jobs list them all, since the cache needs that.
//!
//! A header is the system's if it lies in one of the system's directories, and no `#include` leads to it another way.
//! In doubt it is the user's, which can only cost a rebuild.

use std::path::{Path, PathBuf};

use crate::disk;
use crate::graph::{Dirs, Job};
use crate::incremental::lookups::Lookups;
use crate::options::{Tool, parse};

pub struct SystemHeaders<'a> {
    lookups: &'a Lookups,
    system: Vec<PathBuf>,
    /// The other directories that are searched, and those of the user's files so far.
    users: Vec<PathBuf>,
}

/// Paths are compared as they are spelt, which shows how they were found.
fn below<'p>(path: &'p Path, directory: &Path) -> Option<&'p Path> {
    match directory == Path::new(".") {
        true => path.is_relative().then_some(path),
        false => path.strip_prefix(directory).ok(),
    }
}

fn directory_of(file: &Path) -> PathBuf {
    disk::tidy(file.parent().unwrap_or(file))
}

impl<'a> SystemHeaders<'a> {
    pub fn new(job: &Job, dirs: &Dirs, lookups: &'a Lookups) -> Self {
        let (args, tidy) = (job.argv(dirs), |path: &str| disk::tidy(Path::new(path)));
        let named = parse(Tool::Gnu, &args[1..]).filter(|option| {
            ["-isystem", "-idirafter", "-internal-isystem", "-internal-externc-isystem"]
                .contains(&option.name)
        });
        let built_in = job.system_directories.iter().map(|path| &**path);
        let mut system = Vec::from_iter(named.map(|option| option.value).chain(built_in).map(tidy));
        if args.iter().any(|arg| arg.starts_with("--no-system-header-prefix")) {
            system.clear();
        }
        let searched =
            lookups.directories.iter().map(|path| tidy(path)).filter(|path| !system.contains(path));
        let beside = job.subject.source.iter().map(|source| directory_of(Path::new(&**source)));
        // Forced includes are tried in the working directory.
        Self { users: searched.chain(beside).chain([".".into()]).collect(), system, lookups }
    }

    /// Takes the headers in the order in which they were included.
    pub fn has(&mut self, header: &str) -> bool {
        let path = disk::tidy(Path::new(header));
        let is_included_as = |name: &Path| {
            let name = name.to_string_lossy();
            self.lookups.names.contains(&*name) || self.lookups.names.contains(&*format!("./{name}"))
        };
        let is_system = self.system.iter().any(|directory| below(&path, directory).is_some())
            && !self.users.iter().filter_map(|directory| below(&path, directory)).any(is_included_as)
            && !is_included_as(&path);
        let directory = directory_of(&path);
        self.users.extend((!is_system && !self.users.contains(&directory)).then_some(directory));
        is_system
    }
}
