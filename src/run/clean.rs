//! Removes what builds have made in an output folder, and nothing else.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::fs;
use std::path::{Path, PathBuf};

use super::folder::{self, Fence};
use super::state::State;
use super::{Reporter, state_path};
use crate::disk;
use crate::error::{Error, Result};
use crate::graph::{File, OWN_FOLDER};

/// Gives the number of files.
pub fn clean(out: &Path, reporter: &mut dyn Reporter) -> Result<usize> {
    let own = out.join(OWN_FOLDER);
    if !own.exists() {
        return Ok(0);
    }
    let _lock = folder::lock(out, reporter)?;
    let tables = State::open(&state_path(out))?.tables;
    let outputs = tables.records.values().flat_map(|record| &record.outputs).map(|&id| tables.version(id));
    let hashes: HashMap<File, [u8; 32]> =
        outputs.map(|version| (tables.file(version.file), version.contents.hash)).collect();
    let (mut fence, mut removed) = (Fence::default(), 0);
    let mut by_folder: BTreeMap<PathBuf, HashSet<String>> = BTreeMap::new();
    for file in tables.made().filter(|file| fence.check(file, out).is_ok()) {
        let path = out.join(file.text());
        by_folder.entry(path.parent().unwrap_or(out).to_owned()).or_default().insert(file.name().to_owned());
        let Ok(found) = path.symlink_metadata() else { continue };
        let is_intermediate =
            [OWN_FOLDER, "temps"].iter().any(|folder| Path::new(file.text()).starts_with(folder));
        let is_changed = || {
            hashes
                .get(&file)
                .is_some_and(|hash| found.is_symlink() || disk::hash(&path).is_none_or(|now| now != *hash))
        };
        if found.is_dir() || !is_intermediate && is_changed() {
            reporter.notice(&format!("kept {}, which is no longer what offcc made", path.display()));
        } else {
            disk::remove(&path)?;
            removed += 1;
        }
    }
    by_folder.iter().try_for_each(|(folder, names)| remove_partial_files(folder, names))?;
    remove_own_folder(&own)?;
    for folder in by_folder.keys().rev().map(PathBuf::as_path).chain([out]) {
        // This fails, as it should, for a folder that still holds something.
        folder
            .ancestors()
            .take_while(|folder| folder.starts_with(out) && *folder != own)
            .for_each(|folder| drop(fs::remove_dir(folder)));
    }
    Ok(removed)
}

/// What a kill has left of [`disk::replace`] for any of `names`.
fn remove_partial_files(folder: &Path, names: &HashSet<String>) -> Result<()> {
    let is_partial = |path: &PathBuf| {
        let inner = disk::file_name(path).strip_prefix('.').and_then(|name| name.strip_suffix(".partial"));
        inner.and_then(|inner| inner.rsplit_once('.')).is_some_and(|(name, _)| names.contains(name))
    };
    entries(folder).filter(is_partial).try_for_each(|path| disk::remove(&path))
}

fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path())
}

/// The lock goes last, because from then on a new build may start.
fn remove_own_folder(own: &Path) -> Result<()> {
    for path in entries(own).filter(|path| !path.ends_with(folder::LOCK)) {
        match path.is_dir() && !path.is_symlink() {
            true => fs::remove_dir_all(&path).map_err(Error::io("remove", &path))?,
            false => disk::remove(&path)?,
        }
    }
    disk::remove(&own.join(folder::LOCK))?;
    let _ = fs::remove_dir(own);
    Ok(())
}
