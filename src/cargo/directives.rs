//! The lines that tell Cargo what to link, and when to run the script again.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::UNIX_EPOCH;

use crate::disk;
use crate::error::{Error, Result};
use crate::graph::{Folders, Library, Link, OWN_FOLDER};
use crate::probe::Seen;
use crate::text::fingerprint;

/// Cargo reads a line at a time, so a line break in a value would start a directive of its own.
pub fn print(key: &str, value: impl std::fmt::Display) -> Result<()> {
    let value = value.to_string();
    if value.contains(['\n', '\r']) {
        return Err(
            Error::input(format!("Cargo cannot express the line break in {value:?}")).help("remove it")
        );
    }
    println!("cargo:{key}={value}");
    Ok(())
}

pub fn warn(text: &str) {
    text.lines().for_each(|line| println!("cargo:warning={line}"));
}

fn search(folder: &Path) -> Result<()> {
    print("rustc-link-search", format_args!("native={}", folder.display()))
}

pub fn link(links: &[Link], lib_dirs: &[String], folders: &Folders) -> Result<()> {
    lib_dirs.iter().try_for_each(|folder| search(&folders.root.join(folder)))?;
    let mut follows_whole = false;
    for link in links {
        match link {
            Link::Archive { file, whole } => {
                let path = folders.absolute(file);
                let usual = || file.name().strip_prefix("lib")?.strip_suffix(".a");
                let name = file.name().strip_suffix(".lib").or_else(usual).unwrap_or_default();
                search(path.parent().unwrap_or(&path))?;
                let modifier = match whole {
                    true => ":+whole-archive",
                    // Inside the rlib, it would come before the whole archive that needs it.
                    false if follows_whole => ":-bundle",
                    false => "",
                };
                follows_whole |= whole;
                print("rustc-link-lib", format_args!("static{modifier}={name}"))?;
            }
            Link::Library(library) => link_library(library, &folders.out)?,
            Link::Flag(flag) => match flag.strip_prefix("-L").filter(|folder| !folder.is_empty()) {
                Some(folder) => search(&folders.root.join(folder))?,
                None => print("rustc-link-arg", flag)?,
            },
            Link::Shared(_) => unreachable!("build scripts make static libraries only"),
        }
    }
    Ok(())
}

/// A library is offered through links in a folder of our own. That gives it the plain name that wheels lack,
/// and keeps the rest of its folder, such as conda's libstdc++, off the search path. Cargo also shows such a
/// folder to the loader under `run` and `test`, even in dependent crates, which no rpath reaches.
fn link_library(library: &Library, out: &Path) -> Result<()> {
    if let Some(file) = library.file.as_ref().filter(|_| cfg!(windows) || library.is_for_windows()) {
        // Links are a privilege on Windows, and its libraries have their plain names.
        search(file.parent().unwrap_or(file))?;
        let stem = [".lib", ".dll"].iter().find_map(|end| disk::file_name(file).strip_suffix(end));
        return print("rustc-link-lib", stem.unwrap_or(&library.name));
    }
    if let Some(file) = &library.file {
        let own = out.join(OWN_FOLDER).join("libraries").join(fingerprint(&file.to_string_lossy()));
        disk::symlink(
            file,
            &own.join(format!("lib{}.{}", library.name, if library.is_static() { "a" } else { "so" })),
        )?;
        search(&own)?;
        // Stubs have no rpath, and so never get the versioned names that the loader looks for.
        if let Some(folder) = &library.rpath {
            let family = disk::file_name(file).split_inclusive(".so").next().unwrap_or_default();
            for entry in std::fs::read_dir(folder).map_err(Error::io("read", folder))?.flatten() {
                if entry.file_name().to_string_lossy().starts_with(family) {
                    disk::symlink(&entry.path(), &own.join(entry.file_name()))?;
                }
            }
            print("rustc-link-arg", "-Xlinker")?;
            print("rustc-link-arg", format_args!("-rpath={}", folder.display()))?;
        }
    }
    // With no kind, rustc neither bundles it nor minds that several libraries name it.
    print("rustc-link-lib", &library.name)
}

pub fn rerun(seen: &Seen, out: &Path) -> Result<()> {
    seen.variables.iter().try_for_each(|name| print("rerun-if-env-changed", name))?;
    // Cargo looks through a whole folder, and would find its own outputs changed in one that holds them.
    let folders = seen.source_folders.iter().chain(&seen.installs).filter(|folder| !out.starts_with(folder));
    let paths = seen.files.iter().chain(folders).filter(|path| !path.starts_with(out)).cloned();
    let awaited = if cfg!(windows) { None } else { Some(watch_for(&seen.missing, out)?) };
    paths.chain(awaited).try_for_each(|path| print("rerun-if-changed", path.display()))
}

/// Cargo takes a missing path for a change, every time. But it passes over a dangling link in a folder until
/// the link's target appears, which is how a toolkit that is installed later gets noticed.
fn watch_for(missing: &BTreeSet<PathBuf>, out: &Path) -> Result<PathBuf> {
    let folder = out.join(OWN_FOLDER).join("awaited").join(fingerprint(&format!("{missing:?}")));
    std::fs::create_dir_all(&folder).map_err(Error::io("create", &folder))?;
    for (index, path) in missing.iter().enumerate() {
        disk::symlink(path, &folder.join(index.to_string()))?;
    }
    std::fs::File::open(&folder)
        .and_then(|file| file.set_modified(UNIX_EPOCH))
        .map_err(Error::io("touch", &folder))?;
    Ok(folder)
}
