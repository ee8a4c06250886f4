//! Tells Cargo when to run the script again.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::UNIX_EPOCH;

use super::directives::print;
use crate::disk;
use crate::error::{Error, Result};
use crate::graph::OWN_FOLDER;
use crate::probe::Seen;
use crate::text::fingerprint;

pub fn announce(seen: &Seen, out: &Path) -> Result<()> {
    seen.variables.iter().try_for_each(|name| print("rerun-if-env-changed", name))?;
    let folders = seen.source_folders.iter().chain(&seen.installs);
    // Cargo looks through a whole folder, and would find its own outputs changed in one that holds them.
    let busy: Vec<&PathBuf> = folders.clone().filter(|folder| holds_outputs(folder, out)).collect();
    let folders = folders.filter(|folder| !busy.iter().any(|busy| busy.starts_with(folder)));
    let paths = seen.files.iter().chain(folders).filter(|path| !path.starts_with(out)).cloned();
    let awaited = if cfg!(windows) { None } else { Some(watch_for(&seen.missing, out)?) };
    paths.chain(awaited).try_for_each(|path| print("rerun-if-changed", path.display()))
}

/// Whether Cargo writes somewhere under `folder`. With `build-dir`, the target folder is apart from `out`.
pub fn holds_outputs(folder: &Path, out: &Path) -> bool {
    let real = |path: &Path| path.canonicalize().unwrap_or_else(|_| path.to_owned());
    let mut entries = std::fs::read_dir(folder).into_iter().flatten().flatten();
    out.starts_with(folder)
        || real(out).starts_with(real(folder))
        || entries.any(|entry| is_target_folder(&entry.path()))
}

/// Cargo tags a target folder only if it has created it, and other tools tag their caches too.
pub fn is_target_folder(path: &Path) -> bool {
    disk::read_text(&path.join("CACHEDIR.TAG")).is_ok_and(|tag| tag.contains("cargo"))
        || path.ends_with("target") && path.with_file_name("Cargo.toml").exists()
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
