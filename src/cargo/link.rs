//! Tells Cargo what to link, in terms that rustc accepts and that reach dependent crates.

use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use super::directives::print;
use super::{namespace, registering};
use crate::disk;
use crate::driver::Prepared;
use crate::error::{Error, Result};
use crate::graph::{Dirs, Library, Link, OWN_DIR};
use crate::incremental::discover::libraries;
use crate::incremental::lookups::Finder;
use crate::linker::{Kind, Walk, name_of};
use crate::probe::facts::{Facts, Query};
use crate::probe::pgo::Profiling;
use crate::probe::sources::FileKind;
use crate::probe::{Machine, library_at};
use crate::text::fingerprint;

/// What the script's compiles have told Cargo so far.
struct Emitted {
    /// Their archives, each with whether it is linked whole.
    archives: Vec<(PathBuf, bool)>,
    /// Libraries with modifiers, which rustc refuses to hear of twice.
    modified: Vec<String>,
}

static EMITTED: Mutex<Emitted> = Mutex::new(Emitted { archives: Vec::new(), modified: Vec::new() });

/// What an earlier run of the script offered could hide a library now, or lead nowhere.
pub fn withdraw(out: &Path) -> Result<()> {
    let dirs = ["archives", "libraries", "parts"].map(|dir| out.join(OWN_DIR).join(dir));
    dirs.iter()
        .filter(|dir| dir.exists())
        .try_for_each(|dir| std::fs::remove_dir_all(dir).map_err(Error::io("remove", dir)))
}

/// Has every link fail with `message`, which is a name for a file. A library reaches dependent crates, and an argument
/// the programs that do without the crate's library.
pub fn forbid(message: &str) -> Result<()> {
    print("rustc-link-lib", message).and(print("rustc-link-arg", message))
}

/// `links` start with the library's own archives.
pub fn announce(machine: &Machine, prepared: &Prepared, links: &[Link], lib_dirs: &[String]) -> Result<()> {
    let Prepared { facts, dirs, .. } = prepared;
    let emitted = &mut EMITTED.lock().unwrap_or_else(PoisonError::into_inner);
    let mut linker = Linker { machine, facts, dirs, emitted };
    linker.archives(links)?;
    lib_dirs.iter().try_for_each(|dir| search(&dirs.root.join(dir)))?;
    watch_inputs(machine, links, lib_dirs);
    linker.outside(links)
}

/// `None` for what this build makes.
fn argument(link: &Link) -> Option<String> {
    match link {
        Link::Flag(flag) => Some(flag.clone()),
        Link::Library(Library { file: Some(file), .. }) => Some(file.display().to_string()),
        Link::Library(Library { name, .. }) => Some(format!("-l{name}")),
        Link::Archive { .. } | Link::Shared(_) => None,
    }
}

/// Cargo links again only for a script that has run again.
fn watch_inputs(machine: &Machine, links: &[Link], lib_dirs: &[String]) {
    let directories = lib_dirs.iter().map(PathBuf::from).chain(machine.var_paths("LIBRARY_PATH"));
    let args = directories
        .map(|directory| format!("-L{}", directory.display()))
        .chain(links.iter().filter_map(argument));
    let (files, lookups) = libraries::of_arguments(args.collect(), &machine.root);
    let mut finder = Finder::new(&machine.root);
    finder.find(&lookups);
    for (path, is_found) in files.iter().map(|file| (machine.root.join(file), true)).chain(finder.outcomes())
    {
        machine.record(|seen| {
            if is_found { &mut seen.files } else { &mut seen.missing }.insert(disk::tidy(&path))
        });
    }
}

struct Linker<'a> {
    machine: &'a Machine,
    facts: &'a Facts,
    dirs: &'a Dirs,
    emitted: &'a mut Emitted,
}

impl Linker<'_> {
    fn archives(&mut self, links: &[Link]) -> Result<()> {
        search(&self.own("archives"))?;
        for (at, link) in links.iter().enumerate() {
            let Link::Archive { file, whole } = link else { continue };
            let path = self.dirs.absolute(file);
            let parts = if *whole && at == 0 { self.divide(path)? } else { vec![(path, *whole)] };
            for (path, whole) in parts {
                if whole {
                    self.whole(&path)?;
                } else {
                    self.offer(&path, name_of(&path))?;
                    print("rustc-link-lib", format_args!("static={}", name_of(&path)))?;
                }
                self.emitted.archives.push((path, whole));
            }
        }
        // GNU ld reads an archive once, where it stands. Those of earlier compiles stand before their users,
        // and so does any that rustc has bundled into an rlib. So each is offered once more.
        let archives = self.emitted.archives.clone();
        if archives.len() > 1 && !self.facts.target.is_msvc() {
            for (path, _) in archives.iter().rev().filter(|(_, whole)| !whole) {
                self.renamed(path, "-bundle", &archives.len().to_string())?;
            }
        }
        Ok(())
    }

    /// The library's own archive as one to link whole, for the members that register something, and one for the rest.
    fn divide(&self, path: PathBuf) -> Result<Vec<(PathBuf, bool)>> {
        let artifact = self.facts.artifacts.last().expect("the artifact comes last");
        let is_plain = !self.facts.target.is_windows() && matches!(artifact.profiling, Profiling::Off);
        let bytes = disk::read(&path)?;
        let Some([needed, idle]) = is_plain.then(|| registering::sort(&bytes)).flatten() else {
            return Ok(vec![(path, true)]);
        };
        if needed.is_empty() || idle.is_empty() {
            return Ok(vec![(path, !needed.is_empty())]);
        }
        let part = |(dir, others, is_whole): (&str, Vec<String>, bool)| {
            let copy = self.own("parts").join(dir).join(disk::file_name(&path));
            disk::write(&copy, &bytes)?;
            for names in others.chunks(500) {
                let args =
                    ["dsD".to_owned(), copy.display().to_string()].into_iter().chain(names.iter().cloned());
                let reply = self.machine.run(&Query::new(&artifact.host.archiver, args));
                if !reply.success {
                    return Err(Error::build(format!(
                        "cannot divide {}: {}",
                        path.display(),
                        reply.complaint()
                    )));
                }
            }
            Ok((copy, is_whole))
        };
        [("whole", idle, true), ("rest", needed, false)].into_iter().map(part).collect()
    }

    /// Crates that come from `cc` often name their library again, in `#[link]` or in a directive. rustc refuses
    /// that where it has a modifier, so the usual name goes to an empty archive.
    fn whole(&mut self, path: &Path) -> Result<()> {
        disk::write(&self.archive_named(name_of(path)), "!<arch>\n")?;
        self.renamed(path, "+whole-archive", "whole")
    }

    /// Links an archive under a name that no other crate has: rustc unpacks the whole archives of all crates
    /// into one directory, and looks for unbundled ones in the directories of all.
    fn renamed(&mut self, path: &Path, modifier: &str, suffix: &str) -> Result<()> {
        let name = format!("{}-{}-{suffix}", name_of(path), fingerprint(&namespace::unique()));
        self.offer(path, &name)?;
        self.modified(format!("static:{modifier}={name}"))
    }

    fn offer(&self, path: &Path, name: &str) -> Result<()> {
        match cfg!(windows) {
            true => disk::write(&self.archive_named(name), disk::read(path)?),
            false => disk::symlink(path, &self.archive_named(name)),
        }
    }

    fn modified(&mut self, library: String) -> Result<()> {
        if !self.emitted.modified.contains(&library) {
            print("rustc-link-lib", &library)?;
            self.emitted.modified.push(library);
        }
        Ok(())
    }

    /// Cargo hands only directories and libraries on to dependent crates, and rustc puts all other flags at the end
    /// of its line. So every way to name a library has to become a library.
    fn outside(&mut self, links: &[Link]) -> Result<()> {
        let (links, argv): (Vec<&Link>, Vec<String>) =
            links.iter().filter_map(|link| Some((link, argument(link)?))).unzip();
        let walk = Walk::of(&argv);
        for (at, (link, arg)) in links.into_iter().zip(&argv).enumerate() {
            let mut items = walk.items.iter().filter(|item| item.span.contains(&at));
            let Some(item) = items.find(|item| item.kind != Kind::Mode) else { continue };
            let file = disk::tidy(&self.dirs.root.join(arg));
            let kind = FileKind::of(arg).filter(|_| !arg.starts_with('-') && file.is_file());
            match (link, item.kind) {
                // rustc gives the driver's `-static` no bearing on libraries.
                (Link::Library(Library { name, file: None, .. }), _)
                    if item.mode.is_static && !walk.is_static =>
                {
                    self.modified(format!("dylib:+verbatim=lib{name}.a"))?
                }
                (Link::Library(library @ Library { stub: Some(stub), .. }), _) => {
                    self.library(&Library { file: Some(self.dirs.absolute(stub)), ..library.clone() }, false)?
                }
                (Link::Library(library), _) => self.library(library, item.mode.is_whole)?,
                _ if item.is_wrapped => print("rustc-link-arg", arg)?,
                (_, Kind::Directory(dir)) => search(&self.dirs.root.join(dir))?,
                (_, Kind::Library(name)) if name.starts_with(':') => {
                    self.modified(format!("dylib:+verbatim={}", &name[1..]))?
                }
                _ if kind == Some(FileKind::SharedLibrary) || kind.is_some() && arg.ends_with(".a") => {
                    self.library(&library_at(name_of(&file), file.clone()), item.mode.is_whole)?
                }
                // rustc runs in the workspace's directory.
                _ if kind.is_some() => print("rustc-link-arg", file.display())?,
                _ => print("rustc-link-arg", arg)?,
            }
        }
        Ok(())
    }

    /// A library is offered through links in a directory of our own. That gives it the plain name that wheels lack,
    /// and keeps the rest of its directory, such as conda's libstdc++, off the search path. Cargo also shows such a
    /// directory to the loader under `run` and `test`, even in dependent crates, which no rpath reaches.
    fn library(&mut self, library: &Library, is_whole: bool) -> Result<()> {
        if let Some(file) = library.file.as_ref().filter(|_| is_whole && library.is_static()) {
            return self.whole(file);
        }
        if let Some(file) = library.file.as_ref().filter(|_| cfg!(windows) || library.is_for_windows()) {
            // Links are a privilege on Windows, and its libraries have their plain names.
            search(file.parent().unwrap_or(file))?;
            let stem = [".lib", ".dll"].iter().find_map(|end| disk::file_name(file).strip_suffix(end));
            return print("rustc-link-lib", stem.unwrap_or(&library.name));
        }
        if let Some(file) = &library.file {
            let own = self.own("libraries").join(fingerprint(&file.to_string_lossy()));
            let extension = if library.is_static() { "a" } else { "so" };
            let offered = own.join(format!("lib{}.{extension}", library.name));
            match disk::read_if(file, crate::binary::is_thin_archive) {
                // Through a link, the linker would look for its members in the wrong directory.
                Some(_) => disk::write(&offered, format!("INPUT(\"{}\")\n", file.display()))?,
                None => disk::symlink(file, &offered)?,
            }
            search(&own)?;
            // Stubs have no rpath, and so never get the versioned names that the loader looks for.
            if let Some(dir) = &library.rpath {
                let family = disk::file_name(file).split_inclusive(".so").next().unwrap_or_default();
                for entry in std::fs::read_dir(dir).map_err(Error::io("read", dir))?.flatten() {
                    if entry.file_name().to_string_lossy().starts_with(family) {
                        disk::symlink(&entry.path(), &own.join(entry.file_name()))?;
                    }
                }
                print("rustc-link-arg", "-Xlinker")?;
                print("rustc-link-arg", format_args!("-rpath={}", dir.display()))?;
            }
        }
        // With no kind, rustc neither bundles it nor minds that several libraries name it.
        print("rustc-link-lib", &library.name)
    }

    fn archive_named(&self, name: &str) -> PathBuf {
        self.own("archives").join(self.facts.target.archive_name(name))
    }

    fn own(&self, dir: &str) -> PathBuf {
        self.dirs.out.join(OWN_DIR).join(dir)
    }
}

fn search(dir: &Path) -> Result<()> {
    print("rustc-link-search", format_args!("native={}", dir.display()))
}
