//! Finds the libraries that an artifact links: its own, its packages' and its runtimes.

use std::path::{Path, PathBuf};

use super::facts::{Toolchain, Toolkit};
use super::{Machine, Prober, Target};
use crate::disk;
use crate::error::{Error, Result};
use crate::graph::{Library, Link};
use crate::linker::{Kind, Walk};
use crate::project::vendor_library::VendorLibrary;
use crate::project::{Given, Model, Runtime, Settings};
use crate::text::unique;

/// The directories of a toolkit's `homes` that hold libraries for `target`.
pub fn dirs(machine: &Machine, target: &Target, homes: &[PathBuf]) -> Vec<PathBuf> {
    let windows = if target.cpu() == "aarch64" { "lib/arm64" } else { "lib/x64" };
    let own = if target.is_windows() { windows.to_owned() } else { format!("lib/{}", target.gnu_name()) };
    let mut dirs = machine.dirs(homes, &[own.as_str(), "lib64", "lib"]);
    dirs.retain(|dir| dir.ends_with(&own) || serves(machine, target, dir));
    dirs
}

/// Whether a directory whose name does not tell holds libraries for `target`. In a cross build they must show it.
pub fn serves(machine: &Machine, target: &Target, dir: &Path) -> bool {
    if !target.is_cross() {
        return true;
    }
    let mut files = machine.list(dir, "").into_iter();
    if target.is_windows() {
        return files.any(|file| [".lib", ".dll.a"].iter().any(|end| disk::file_name(&file).ends_with(end)));
    }
    let elf_machine = |file: PathBuf| {
        let header: [u8; 20] = machine.head(&file)?;
        header.starts_with(b"\x7fELF").then(|| u16::from_le_bytes([header[18], header[19]]))
    };
    let found = files.filter(|file| disk::file_name(file).contains(".so")).find_map(elf_machine);
    found.is_some() && found == target.cpu_marks().map(|(_, number)| number)
}

/// The toolkits that the vendors' libraries among `libs` belong to, apart from those that `toolchains` have.
/// One that is missing is no error, as the system's own directories may hold the library.
pub fn toolkits(prober: &Prober, libs: &[String], toolchains: &[&Toolchain]) -> Vec<Toolkit> {
    let models = unique(libs.iter().filter_map(|name| VendorLibrary::model_of(name)));
    let lacking = models.into_iter().filter(|&model| toolchains.iter().all(|own| own.model != model));
    let find = |model| match model {
        Model::Cuda => prober.cuda_toolkits().ok()?.into_iter().next().map(Toolkit::Cuda),
        _ => prober.rocms(true).ok()?.into_iter().next().map(Toolkit::Rocm),
    };
    lacking.filter_map(find).collect()
}

pub struct Finder<'a> {
    prober: &'a Prober,
    dirs: Vec<PathBuf>,
    stub_dirs: Vec<PathBuf>,
}

impl<'a> Finder<'a> {
    /// Searches `lib-dirs`, then the toolkits.
    pub fn new(prober: &'a Prober, settings: &Settings, toolchains: &[&Toolchain]) -> Self {
        let mut dirs: Vec<PathBuf> =
            settings.lib_dirs.iter().map(|dir| disk::tidy(&prober.machine.root.join(dir))).collect();
        let mut stub_dirs = Vec::new();
        for toolchain in toolchains {
            dirs.extend(toolchain.cuda.iter().flat_map(|cuda| cuda.lib_dirs.clone()));
            dirs.extend(toolchain.rocm.iter().flat_map(|rocm| rocm.lib_dirs.clone()));
            stub_dirs.extend(toolchain.cuda.iter().flat_map(|cuda| cuda.stub_dirs.clone()));
        }
        Self { prober, dirs, stub_dirs }
    }

    /// Searches these last.
    pub fn with(mut self, toolkits: &[Toolkit]) -> Self {
        for toolkit in toolkits {
            match toolkit {
                Toolkit::Cuda(cuda) => {
                    self.dirs.extend(cuda.lib_dirs.clone());
                    self.stub_dirs.extend(cuda.stub_dirs.clone());
                }
                Toolkit::Rocm(rocm) => self.dirs.extend(rocm.lib_dirs.clone()),
            }
        }
        self
    }

    /// `libs`, then linker flags, in which `-L` and `-l` count as `lib-dirs` and `libs` do.
    pub fn links(mut self, libs: &[String], flags: &[String]) -> Vec<Link> {
        let (walk, root) = (Walk::of(flags), &self.prober.machine.root);
        self.dirs.splice(0..0, walk.dirs.iter().map(|dir| disk::tidy(&root.join(dir))));
        let mut links: Vec<Link> = libs.iter().map(|name| self.link(name, walk.is_static)).collect();
        let mut done = 0;
        for item in &walk.items {
            match item.kind {
                Kind::Library(name) if !item.is_wrapped => links.push(match name.starts_with(':') {
                    true => Link::Flag(format!("-l{name}")),
                    false => self.link(name, item.mode.is_static),
                }),
                Kind::Directory(dir) if !item.is_wrapped => links.push(Link::Flag(format!("-L{dir}"))),
                _ => links.extend(flags[done..item.span.end].iter().cloned().map(Link::Flag)),
            }
            done = item.span.end;
        }
        links
    }

    fn link(&self, name: &str, is_static: bool) -> Link {
        let found = if is_static && !self.prober.target.is_windows() {
            self.prober.machine.find(&self.dirs, &[format!("lib{name}.a")]).map(|file| at(name, file))
        } else {
            // A stub only satisfies the linker; the real library comes with the driver.
            let stub = || Some(Library { rpath: None, ..find(self.prober, &self.stub_dirs, name)? });
            find(self.prober, &self.dirs, name).or_else(stub)
        };
        Link::Library(found.unwrap_or_else(|| Library::system(name)))
    }
}

fn find(prober: &Prober, dirs: &[PathBuf], name: &str) -> Option<Library> {
    let Prober { machine, target, .. } = prober;
    if target.is_windows() {
        // NVIDIA's import libraries hold code that only MSVC can link.
        let dll = dirs.iter().filter(|dir| !target.is_msvc() && dir.ends_with("lib/x64")).find_map(|dir| {
            let bins = machine.dirs(&[dir.ancestors().nth(2)?.to_owned()], &["bin/x64", "bin/x86_64", "bin"]);
            bins.iter().flat_map(|bin| machine.list(bin, &format!("{name}64_"))).next()
        });
        return Some(at(name, dll.or_else(|| machine.find(dirs, &target.windows_library_names(name)))?));
    }
    let file = dirs.iter().find_map(|dir| {
        let dirs = std::slice::from_ref(dir);
        // Wheels have only the versioned name.
        let versioned = || machine.list(dir, &format!("lib{name}.so.")).into_iter().next();
        machine
            .find(dirs, &[format!("lib{name}.so")])
            .or_else(versioned)
            .or_else(|| machine.find(dirs, &[format!("lib{name}.a")]))
    })?;
    Some(at(name, file))
}

/// Whether the linker and the loader look there anyway.
pub fn is_system_dir(dir: &Path) -> bool {
    let dir = if disk::file_name(dir).ends_with("-linux-gnu") { dir.parent().unwrap_or(dir) } else { dir };
    ["/lib", "/lib64", "/usr/lib", "/usr/lib64"].iter().any(|system| dir == Path::new(system))
}

/// The library in `file`, with its directory as an rpath unless the loader looks there anyway.
pub fn at(name: &str, file: PathBuf) -> Library {
    let mut library = Library {
        name: name.to_owned(),
        rpath: file.parent().map(Path::to_owned),
        file: Some(file),
        stub: None,
    };
    if library.is_static() || library.is_for_windows() || library.rpath.as_deref().is_some_and(is_system_dir)
    {
        library.rpath = None;
    }
    library
}

/// The name of C++'s library, as the `cc` crate chooses it.
pub fn of_cxx(prober: &Prober, compilers_flags: &[String], host_flags: &[String]) -> String {
    let named = prober.target_variable("CXXSTDLIB").or_else(|| prober.machine.var("CXXSTDLIB"));
    let mut flags = compilers_flags.iter().chain(host_flags).rev();
    let by_flag = flags.find_map(|flag| flag.strip_prefix("-stdlib=lib"));
    named.unwrap_or_else(|| by_flag.unwrap_or("stdc++").to_owned())
}

/// The libraries that code of this toolchain needs when it runs.
pub fn runtime(prober: &Prober, toolchain: &Toolchain, chosen: Option<&Given<Runtime>>) -> Result<Vec<Link>> {
    let target = &prober.target;
    // CUDA's static runtime for Windows was compiled by MSVC, and needs its libraries.
    let has_static = toolchain.model == Model::Cuda && (target.is_msvc() || !target.is_windows());
    let whose = if target.is_cross() { format!(" for {}", target.triple) } else { String::new() };
    let usual = if has_static { Runtime::Static } else { Runtime::Shared };
    let (own, system, dirs): (&[&str], &[&str], &[PathBuf]) =
        match (toolchain.model, chosen.map_or(usual, |given| given.value)) {
            (_, Runtime::None) => return Ok(Vec::new()),
            // A shim takes its place, so it need not be there.
            (Model::Hip, Runtime::Lazy) => return Ok(vec![Link::Library(Library::system("amdhip64"))]),
            // These load the vendors' libraries by themselves.
            (_, Runtime::Lazy) => return runtime(prober, toolchain, None),
            (Model::Cuda, Runtime::Static) if has_static => {
                let system: &[&str] = if target.is_msvc() { &[] } else { &["rt", "pthread", "dl"] };
                (&["cudart_static"], system, &toolchain.cuda().lib_dirs)
            }
            (Model::Cuda, Runtime::Shared) => (&["cudart"], &[], &toolchain.cuda().lib_dirs),
            (Model::Hip, Runtime::Shared) => {
                (&["amdhip64"], &[], toolchain.rocm.as_ref().map_or(&[], |rocm| &rocm.lib_dirs))
            }
            (Model::OpenMp, Runtime::Shared) => {
                (&["omp", "omptarget"], &["pthread"], &toolchain.clang().lib_dirs)
            }
            (model, Runtime::Static) => {
                return Err(Error::input(format!("{} has no static runtime{whose}", model.title()))
                    .at(&chosen.map(|given| given.origin.clone()).unwrap_or_default())
                    .help("set `runtime` to shared, lazy or none for this artifact"));
            }
        };
    let lib = if target.is_windows() { "" } else { "lib" };
    let place =
        match target.cuda_dirs().first().filter(|_| target.is_cross() && toolchain.model == Model::Cuda) {
            Some(dir) => format!("in the toolkit's targets/{dir}"),
            None => "beside the toolkit".to_owned(),
        };
    let found = own.iter().map(|name| {
        find(prober, dirs, name).ok_or_else(|| {
            Error::toolchain(format!("the {} runtime {lib}{name} is missing{whose}", toolchain.model.title()))
                .notes(dirs.iter().map(|dir| format!("looked in {}", dir.display())))
                .help(format!("install it {place}, or set `runtime` to none and link your own"))
        })
    });
    found
        .chain(system.iter().map(|name| Ok(Library::system(name))))
        .map(|library| library.map(Link::Library))
        .collect()
}
