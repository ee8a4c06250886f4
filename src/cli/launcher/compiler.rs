//! Which compiler a call names, and where the real one is.

use std::path::{Path, PathBuf};

use crate::disk;
use crate::error::{Error, Result};
use crate::probe::sources::FileKind;
use crate::probe::{Machine, Prober, Target};

/// The compilers that offcc has started above this call.
const ABOVE: &str = "_OFFCC_COMPILERS";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Family {
    Nvcc,
    /// Also hipcc, which hands `-###` on.
    Clang,
    Gcc,
}

pub struct Compiler {
    pub path: PathBuf,
    pub family: Option<Family>,
    /// Another compiler has called it, for one of its own stages.
    pub is_nested: bool,
}

/// By a name such as `clang++-22` or `aarch64-linux-gnu-g++`.
pub fn family(program: &Path) -> Option<Family> {
    let name = disk::program_name(program);
    let name = name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.').trim_end_matches('-');
    match name.trim_end_matches("-posix").rsplit('-').next()? {
        "nvcc" => Some(Family::Nvcc),
        "clang" | "clang++" | "amdclang" | "amdclang++" | "hipcc" => Some(Family::Clang),
        "gcc" | "g++" | "cc" | "c++" => Some(Family::Gcc),
        _ => None,
    }
}

/// The same for a file. `cc` may be either gcc or clang.
pub fn real_family(program: &Path) -> Option<Family> {
    let is_clang = || disk::real(program).is_ok_and(|real| disk::file_name(&real).contains("clang"));
    family(program).map(|family| if family == Family::Gcc && is_clang() { Family::Clang } else { family })
}

pub fn is_known(program: &Path) -> bool {
    family(program).is_some() && FileKind::of(&program.to_string_lossy()).is_none()
}

/// A build system puts its launcher ahead of any compiler, such as `mpicxx`. No input of a compiler is a program.
pub fn is_other_program(first: &Path) -> bool {
    let (text, machine) = (first.to_string_lossy(), Machine::new(".".into()));
    let is_program = |path: &Path| {
        // Some file systems mark every file so, but a program's name has no extension.
        disk::is_executable(path)
            && path.is_file()
            && (path.extension().is_none() || machine.head(path) == Some(*b"#!"))
            || path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("exe"))
    };
    !text.starts_with(['-', '@'])
        && FileKind::of(&text).is_none()
        && crate::cli::compiler::takes(first.as_os_str())
        && machine.which(first).is_some_and(|path| is_program(&path))
}

impl Compiler {
    pub fn find(machine: &Machine, named: &Path) -> Result<Self> {
        let above = machine.var_paths(ABOVE);
        let own = std::env::current_exe().ok().and_then(|path| disk::file_id(&path));
        // offcc's copy, or another launcher's link that has led back here.
        let is_real =
            |path: &PathBuf| !above.contains(path) && (!is_known(path) || disk::file_id(path) != own);
        let name = disk::file_name(named);
        let on_path = || {
            let dirs = machine.var_paths("PATH").into_iter();
            dirs.filter_map(|dir| machine.which(dir.join(name))).find(is_real)
        };
        let is_missing = named.components().count() > 1 && !machine.root.join(named).exists();
        let found = machine.which(named).filter(is_real).or_else(|| (!is_missing).then(on_path)?);
        let path = found
            .or_else(|| (name == "nvcc" && !is_missing).then(|| usual_nvcc(machine))?)
            .ok_or_else(|| {
                Error::toolchain(format!("cannot find the compiler `{}`", named.display()))
                    .help("put its directory on PATH, or name it by its full path")
            })?;
        Ok(Self { family: real_family(&path), is_nested: !above.is_empty(), path })
    }

    /// A wrapper such as `mpicxx` is left out, so that the compiler behind it is still sped up.
    pub fn mark_environment(&self) {
        let above = Machine::untracked_var(ABOVE).unwrap_or_default();
        let paths =
            std::env::split_paths(&above).filter(|path| path.is_absolute()).chain([self.path.clone()]);
        if let (Some(_), Ok(joined)) = (self.family, std::env::join_paths(paths)) {
            super::set_variable(ABOVE, joined.to_str());
        }
    }
}

/// Where `PATH` has only the link, the toolkit that a build would find.
fn usual_nvcc(machine: &Machine) -> Option<PathBuf> {
    let mut own = Machine::new(machine.root.clone());
    own.cache = machine.cache.clone();
    let prober = Prober::new(own, Target::native());
    prober.cuda_toolkits().ok()?.iter().find_map(|cuda| Some(cuda.tool("nvcc").ok()?.to_owned()))
}
