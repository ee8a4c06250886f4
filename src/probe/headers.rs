//! Puts the chosen toolkit's headers ahead of those of any other install.
//!
//! clang searches a toolkit after `/usr/include`, and every compiler searches `CPATH` before `-isystem`.

use std::path::{Path, PathBuf};

use super::Machine;
use super::target::Target;
use crate::disk;

/// Where compilers look unasked, in their order.
const LOCAL: &str = "/usr/local/include";
const SYSTEM: &str = "/usr/include";

#[derive(Clone, Debug, Default)]
pub struct Headers {
    /// The real path of one of them, which is the same for every name of the toolkit.
    pub identity: PathBuf,
    /// The flags that name the toolkit's directories.
    pub own: Vec<String>,
    /// The flags that move other installs in `CPATH` behind those.
    pub demoting: Vec<String>,
    /// A compiler would find another install if it were told of none.
    pub has_rival: bool,
    /// Another install that no flag can put behind this one.
    pub hidden_by: Option<PathBuf>,
}

impl Headers {
    /// `marker` is a header that every version of the toolkit has.
    pub fn find(machine: &Machine, target: &Target, directories: &[PathBuf], marker: &str) -> Self {
        let identity_in = |directory: &PathBuf| {
            let header = machine.find(std::slice::from_ref(directory), &[marker])?;
            Some(disk::real(&header).unwrap_or(header))
        };
        let identity = directories.iter().find_map(identity_in).unwrap_or_default();
        let is_rival = |directory: &PathBuf| identity_in(directory).is_some_and(|other| other != identity);
        // The C++ library's #include_next needs the C library's directory to stay behind its own.
        let has_libc = |directory: &PathBuf| machine.exists(&directory.join("stdlib.h"));
        let flag = |directory: &PathBuf, is_last: bool| {
            format!("{}{}", if is_last { "-idirafter" } else { "-isystem" }, directory.display())
        };
        let is_last = directories.first().is_some_and(has_libc);
        let named = directories.iter().filter(|directory| *directory != Path::new(SYSTEM));
        let own = named.map(|directory| flag(directory, has_libc(directory))).collect();

        // A directory that is named as a system directory loses its place in CPATH. cl reads no CPATH.
        let in_cpath = if target.is_msvc() { Vec::new() } else { machine.var_paths("CPATH") };
        let in_cpath: Vec<PathBuf> = in_cpath.into_iter().filter(is_rival).collect();
        let demoting = in_cpath.iter().map(|rival| flag(rival, is_last || has_libc(rival))).collect();

        let variables = ["CPLUS_INCLUDE_PATH", "C_INCLUDE_PATH"].map(|name| machine.var_paths(name)).concat();
        let usual = [LOCAL, SYSTEM].map(PathBuf::from).into_iter().filter(|_| !target.is_cross());
        let rival = variables.into_iter().chain(usual).find(is_rival);
        Self {
            has_rival: rival.is_some() || !in_cpath.is_empty(),
            hidden_by: rival.filter(|_| is_last),
            identity,
            own,
            demoting,
        }
    }

    /// For gcc and clang.
    pub fn flags(&self) -> Vec<String> {
        [&self.own[..], &self.demoting].concat()
    }

    /// For nvcc's host compiler. nvcc names its own headers, but CCCL's only as a system directory.
    pub fn flags_under_nvcc(&self) -> Vec<String> {
        if self.demoting.is_empty() { Vec::new() } else { self.flags() }
    }
}
