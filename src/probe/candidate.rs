//! The places where toolkits are looked for.

use std::path::{Path, PathBuf};

use super::Machine;
use crate::disk;
use crate::text::unique;

/// A place that may hold a toolkit.
#[derive(Clone, Debug)]
pub struct Candidate {
    /// Several where the toolkit comes in parts, as on NixOS and in the CUDA 12 wheels.
    pub roots: Vec<PathBuf>,
    pub found_by: String,
    /// The user pointed here, so no other toolkit will do.
    pub is_chosen: bool,
}

impl Candidate {
    pub fn new(root: PathBuf, found_by: &str) -> Self {
        Self { roots: vec![root], found_by: found_by.to_owned(), is_chosen: false }
    }

    pub fn of_program(program: &Path, found_by: &str) -> Self {
        let real = disk::real(program).unwrap_or_else(|_| program.to_owned());
        let roots =
            unique([program, &real].into_iter().filter_map(|path| Some(path.parent()?.parent()?.to_owned())));
        Self { roots, found_by: found_by.to_owned(), is_chosen: false }
    }

    /// The places that `variables` name, and then the `others`. Each is looked up only if the search gets that far.
    pub fn named_or<'a>(
        machine: &'a Machine,
        variables: &'a [&str],
        others: fn(&Machine) -> Vec<Self>,
    ) -> impl Iterator<Item = Self> + 'a {
        let place = |name: &&str| {
            let value = machine.var(name)?;
            let separators: &[char] = if cfg!(windows) { &[';'] } else { &[';', ':'] };
            let roots = value.split(separators).filter_map(|root| std::path::absolute(root).ok()).collect();
            Some(Self { roots, found_by: (*name).to_owned(), is_chosen: true })
        };
        variables.iter().filter_map(place).chain(std::iter::once_with(move || others(machine)).flatten())
    }

    pub fn describe(&self) -> String {
        format!(
            "looked in {} ({})",
            crate::text::list(self.roots.iter().map(|root| root.display())),
            self.found_by
        )
    }
}

/// Directories such as `/opt`. On Windows they would lie on the current drive, where any user can make them.
pub fn on_unix(dirs: &[&str]) -> Vec<PathBuf> {
    dirs.iter().filter(|_| !cfg!(windows)).map(PathBuf::from).collect()
}

/// The versions that a Windows installer has put into `dir`, the highest first.
pub fn under_program_files(machine: &Machine, dir: &str) -> Vec<PathBuf> {
    let homes = if cfg!(windows) { machine.var_paths("ProgramFiles") } else { Vec::new() };
    homes.iter().flat_map(|home| machine.list(&home.join(dir), "")).collect()
}

/// Package managers give files their old times, so an upgrade shows only on the directory or the link.
pub fn watch_install(machine: &Machine, root: &Path, member: &Path) {
    let dir = member.parent().filter(|dir| dir.parent() != Some(Path::new("/usr")));
    for path in dir.into_iter().chain(root.is_symlink().then_some(root)) {
        machine.record(|seen| seen.installs.insert(path.to_owned()));
    }
}
