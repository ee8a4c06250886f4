//! Finds the libraries that an artifact links: its own, its packages' and its runtimes.

use std::path::{Path, PathBuf};

use super::Machine;
use super::facts::{Query, Toolchain};
use crate::disk;
use crate::error::{Error, Result};
use crate::graph::{Library, Link};
use crate::spec::{Given, Model, Runtime, Settings};

/// The compile flags and the link flags of the `pkg-config` packages.
pub fn packages(machine: &Machine, names: &[Given<String>]) -> Result<(Vec<String>, Vec<String>)> {
    let (mut compile, mut link) = (Vec::new(), Vec::new());
    for name in names {
        let program = machine.var("PKG_CONFIG").unwrap_or_else(|| "pkg-config".to_owned());
        let tool = machine.which(&program).ok_or_else(|| {
            Error::toolchain(format!("there is no program `{program}`"))
                .at(&name.origin)
                .help("install pkg-config")
        })?;
        for variable in ["PKG_CONFIG_PATH", "PKG_CONFIG_LIBDIR", "PKG_CONFIG_SYSROOT_DIR"] {
            machine.var(variable);
        }
        let ask = |option: &str| {
            let reply = machine.run(&Query::new(&tool, [option, "--", &name.value]));
            shlex::split(&reply.text).filter(|_| reply.success).ok_or_else(|| {
                Error::input(format!("pkg-config does not know `{}`: {}", name.value, reply.complaint()))
                    .at(&name.origin)
                    .help(
                        "install its development files, or add the folder of its .pc file to PKG_CONFIG_PATH",
                    )
            })
        };
        compile.extend(ask("--cflags")?);
        link.extend(ask("--libs")?);
        machine.read(&Path::new(&ask("--variable=pcfiledir")?.join(" ")).join(format!("{}.pc", name.value)));
    }
    Ok((compile, link))
}

pub struct Finder<'a> {
    machine: &'a Machine,
    folders: Vec<PathBuf>,
    stub_folders: Vec<PathBuf>,
}

impl<'a> Finder<'a> {
    /// Searches `lib-dirs`, then the toolkits.
    pub fn new(machine: &'a Machine, settings: &Settings, toolchains: &[&Toolchain]) -> Self {
        let mut folders: Vec<PathBuf> =
            settings.lib_dirs.iter().map(|folder| disk::tidy(&machine.root.join(folder))).collect();
        let mut stub_folders = Vec::new();
        for toolchain in toolchains {
            folders.extend(toolchain.cuda.iter().flat_map(|cuda| cuda.lib_dirs.clone()));
            folders.extend(toolchain.rocm.iter().flat_map(|rocm| rocm.lib_dirs.clone()));
            stub_folders.extend(toolchain.cuda.iter().flat_map(|cuda| cuda.stub_dirs.clone()));
        }
        Self { machine, folders, stub_folders }
    }

    /// `libs`, then linker flags, in which `-L` and `-l` count as `lib-dirs` and `libs` do.
    pub fn links(mut self, libs: &[String], flags: &[String]) -> Vec<Link> {
        let folders =
            flags.iter().filter_map(|flag| flag.strip_prefix("-L")).filter(|folder| !folder.is_empty());
        self.folders.splice(0..0, folders.map(|folder| disk::tidy(&self.machine.root.join(folder))));
        let flag = |flag: &String| match flag
            .strip_prefix("-l")
            .filter(|name| !name.is_empty() && !name.starts_with(':'))
        {
            Some(name) => self.link(name),
            None => Link::Flag(flag.clone()),
        };
        libs.iter().map(|name| self.link(name)).chain(flags.iter().map(flag)).collect()
    }

    fn link(&self, name: &str) -> Link {
        // A stub only satisfies the linker; the real library comes with the driver.
        let stub = || Some(Library { rpath: None, ..find(self.machine, &self.stub_folders, name)? });
        Link::Library(
            find(self.machine, &self.folders, name).or_else(stub).unwrap_or_else(|| Library::system(name)),
        )
    }
}

fn find(machine: &Machine, folders: &[PathBuf], name: &str) -> Option<Library> {
    let file = folders.iter().find_map(|folder| {
        let folders = std::slice::from_ref(folder);
        // Wheels have only the versioned name.
        let versioned = || machine.list(folder, &format!("lib{name}.so.")).into_iter().next();
        machine
            .find(folders, &[format!("lib{name}.so")])
            .or_else(versioned)
            .or_else(|| machine.find(folders, &[format!("lib{name}.a")]))
    })?;
    Some(at(name, file))
}

/// Whether the linker and the loader look there anyway.
pub fn is_system_folder(folder: &Path) -> bool {
    let folder = if disk::file_name(folder).ends_with("-linux-gnu") {
        folder.parent().unwrap_or(folder)
    } else {
        folder
    };
    ["/lib", "/lib64", "/usr/lib", "/usr/lib64"].iter().any(|system| folder == Path::new(system))
}

/// The library in `file`, with its folder as an rpath unless the loader looks there anyway.
pub fn at(name: &str, file: PathBuf) -> Library {
    let mut library =
        Library { name: name.to_owned(), rpath: file.parent().map(Path::to_owned), file: Some(file) };
    if library.is_static() || library.rpath.as_deref().is_some_and(is_system_folder) {
        library.rpath = None;
    }
    library
}

/// The libraries that code of this toolchain needs when it runs.
pub fn runtime(
    machine: &Machine,
    toolchain: &Toolchain,
    chosen: Option<&Given<Runtime>>,
) -> Result<Vec<Link>> {
    let usual = if toolchain.model == Model::Cuda { Runtime::Static } else { Runtime::Shared };
    let (own, system, folders): (&[&str], &[&str], &[PathBuf]) =
        match (toolchain.model, chosen.map_or(usual, |given| given.value)) {
            (_, Runtime::None) => return Ok(Vec::new()),
            (Model::Cuda, Runtime::Static) => {
                (&["cudart_static"], &["rt", "pthread", "dl"], &toolchain.cuda().lib_dirs)
            }
            (Model::Cuda, Runtime::Shared) => (&["cudart"], &[], &toolchain.cuda().lib_dirs),
            (Model::Hip, Runtime::Shared) => {
                (&["amdhip64"], &[], toolchain.rocm.as_ref().map_or(&[], |rocm| &rocm.lib_dirs))
            }
            (Model::OpenMp, Runtime::Shared) => {
                (&["omp", "omptarget"], &["pthread"], &toolchain.clang().lib_dirs)
            }
            (model, Runtime::Static) => {
                return Err(Error::input(format!("{} has no static runtime", model.title()))
                    .at(&chosen.map(|given| given.origin.clone()).unwrap_or_default())
                    .help("set `runtime` to shared or none for this artifact"));
            }
        };
    let found = own.iter().map(|name| {
        find(machine, folders, name).ok_or_else(|| {
            Error::toolchain(format!("the {} runtime lib{name} is missing", toolchain.model.title()))
                .notes(folders.iter().map(|folder| format!("looked in {}", folder.display())))
                .help("install it beside the toolkit, or set `runtime` to none and link your own")
        })
    });
    found
        .chain(system.iter().map(|name| Ok(Library::system(name))))
        .map(|library| library.map(Link::Library))
        .collect()
}
