//! The present version of each file, for all threads of a build. A file is read only if its stamp is new, and
//! never under the lock.

use std::collections::{HashMap, HashSet};
use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::SystemTime;

use super::contents::{Contents, Reading};
use super::state::{State, TextId, Version, VersionId};
use crate::cache::Store;
use crate::disk::Stamp;
use crate::graph::{File, Folders, Graph};

/// From this size on, looking a hash up in the cache is quicker than reading the file.
const LARGE: u64 = 1 << 20;

/// The names in a folder.
pub type Listing = HashSet<String>;

pub struct Files<'a> {
    pub folders: &'a Folders,
    known: Mutex<Known>,
    preprocessed: HashSet<&'a File>,
    hashes: Option<&'a Store>,
}

pub struct Known {
    pub state: State,
    /// By file, what this build last saw: `Some(None)` for one that is missing.
    current: Vec<Option<Option<VersionId>>>,
    /// The files from outside the build that have changed under it.
    edited: HashSet<TextId>,
    listings: HashMap<VersionId, Arc<Listing>>,
}

#[derive(Clone)]
pub struct Look {
    pub id: VersionId,
    pub version: Version,
    /// It has had another version during this build.
    pub was_edited: bool,
}

impl Known {
    pub fn is_current(&self, id: VersionId) -> bool {
        self.current.get(self.state.tables.version(id).file as usize) == Some(&Some(Some(id)))
    }

    fn look(&self, id: VersionId) -> Look {
        let version = self.state.tables.version(id).clone();
        Look { id, was_edited: self.edited.contains(&version.file), version }
    }

    fn see(&mut self, file: TextId, now: Option<VersionId>, is_source: bool) -> Option<Look> {
        self.current.resize(self.current.len().max(file as usize + 1), None);
        let before = self.current[file as usize].replace(now);
        let tables = &self.state.tables;
        let identity = |id: VersionId| (tables.version(id).stamp, tables.version(id).contents.hash);
        if is_source && before.is_some_and(|before| before.map(identity) != now.map(identity)) {
            self.edited.insert(file);
        }
        now.map(|id| self.look(id))
    }
}

/// A folder counts as a file whose name ends in a slash, and whose contents are its real path and the names in it.
fn is_folder(file: &File) -> bool {
    file.text().ends_with('/')
}

fn names(folder: &Path) -> Vec<String> {
    let entries = std::fs::read_dir(folder).into_iter().flatten().flatten();
    let mut names: Vec<String> = entries.map(|entry| entry.file_name().to_string_lossy().into()).collect();
    names.sort_unstable();
    names
}

impl<'a> Files<'a> {
    pub fn new(state: State, graph: &'a Graph, folders: &'a Folders, hashes: Option<&'a Store>) -> Self {
        let known = Known { state, current: Vec::new(), edited: HashSet::new(), listings: HashMap::new() };
        let preprocessed = graph.jobs.iter().flat_map(|job| &job.preprocessed).collect();
        Self { folders, known: Mutex::new(known), preprocessed, hashes }
    }

    pub fn lock(&self) -> MutexGuard<'_, Known> {
        self.known.lock().expect("no thread panics under the lock")
    }

    /// The file as this build last saw it.
    pub fn current(&self, file: &File) -> Option<Look> {
        let mut known = self.lock();
        let id = known.state.file_id(file);
        match known.current.get(id as usize).copied().flatten() {
            Some(version) => version.map(|version| known.look(version)),
            None => {
                drop(known);
                self.look(file)
            }
        }
    }

    /// The file as it is now.
    pub fn look(&self, file: &File) -> Option<Look> {
        let stamp = self.stamp(file);
        let mut known = self.lock();
        let id = known.state.file_id(file);
        let tables = &known.state.tables;
        let latest = tables.latest.get(&id).copied().filter(|&latest| {
            let Version { stamp: then, is_racy, contents, .. } = tables.version(latest);
            Some(*then) == stamp
                && !is_racy
                && (contents.tokens.is_some() || !self.preprocessed.contains(file))
        });
        if latest.is_some() {
            return known.see(id, latest, is_source(file));
        }
        drop(known);
        self.read(file)
    }

    fn stamp(&self, file: &File) -> Option<Stamp> {
        Stamp::of(&self.folders.absolute(file)).or(is_folder(file).then(Stamp::default))
    }

    /// Reads the file whatever its stamp says.
    pub fn read(&self, file: &File) -> Option<Look> {
        let (path, stamp) = (self.folders.absolute(file), self.stamp(file));
        let is_racy =
            matches!(file, File::Given(_)) && stamp.is_some_and(|stamp| stamp.is_racy(SystemTime::now()));
        let names = is_folder(file).then(|| names(&path));
        let contents = match (&names, file, stamp) {
            (_, _, None) => None,
            (Some(names), ..) => {
                let text = format!("{:?}{}", path.canonicalize().ok(), names.join("/"));
                Some(Contents { hash: blake3::hash(text.as_bytes()).into(), ..Contents::default() })
            }
            _ if self.preprocessed.contains(file) => Contents::read(&path, Reading::Preprocessed).ok(),
            (_, File::Built(_), _) => Contents::read(&path, Reading::Bytes).ok(),
            (_, _, Some(stamp)) => self.read_source(&path, stamp, is_racy),
        };
        let look = self.note(file, stamp.zip(contents), is_racy)?;
        self.lock().listings.extend(names.map(|names| (look.id, Arc::new(names.into_iter().collect()))));
        Some(look)
    }

    /// [`Self::read`] for a built file whose bytes are wanted too.
    pub fn load(&self, file: &File) -> Option<(Look, Vec<u8>)> {
        let reading = if self.preprocessed.contains(file) { Reading::Preprocessed } else { Reading::Bytes };
        let (stamp, bytes) = (self.stamp(file), std::fs::read(self.folders.absolute(file)).ok());
        let contents = bytes.as_ref().map(|bytes| Contents::of(bytes, reading));
        self.note(file, stamp.zip(contents), false).zip(bytes)
    }

    /// Compilers are hundreds of megabytes, and the same for every output folder.
    fn read_source(&self, path: &Path, stamp: Stamp, is_racy: bool) -> Option<Contents> {
        let read = || Contents::read(path, Reading::Source).ok();
        let Some(hashes) = self.hashes.filter(|_| stamp.size >= LARGE && !is_racy) else { return read() };
        let key = blake3::hash(format!("contents {path:?} {stamp:?}").as_bytes());
        hashes
            .get(&key)
            .and_then(|stored| Contents::decode(&stored))
            .or_else(|| read().inspect(|contents| drop(hashes.put(&key, &contents.encode()))))
    }

    /// Takes note of a file that was just written with these contents.
    pub fn written(&self, file: &File, contents: Contents) -> Option<Look> {
        match contents.tokens.is_none() && self.preprocessed.contains(file) {
            true => self.read(file),
            false => self.note(file, self.stamp(file).zip(Some(contents)), false),
        }
    }

    fn note(&self, file: &File, found: Option<(Stamp, Contents)>, is_racy: bool) -> Option<Look> {
        let mut known = self.lock();
        let id = known.state.file_id(file);
        let version = found
            .map(|(stamp, contents)| known.state.add_version(Version { file: id, stamp, is_racy, contents }));
        known.see(id, version, is_source(file))
    }

    /// `folder` ends in a slash. One that is missing is empty.
    pub fn listing(&self, folder: &File) -> Option<(VersionId, Arc<Listing>)> {
        let id = self.look(folder)?.id;
        let cached = self.lock().listings.get(&id).cloned();
        let listing = cached.unwrap_or_else(|| {
            let listing: Arc<Listing> = Arc::new(names(&self.folders.absolute(folder)).into_iter().collect());
            self.lock().listings.insert(id, listing.clone());
            listing
        });
        Some((id, listing))
    }

    pub fn has_seen_edits(&self) -> bool {
        !self.lock().edited.is_empty()
    }

    /// Every file and folder that this build has seen, as it last saw them.
    pub fn seen(&self) -> Vec<(File, Version)> {
        let known = self.lock();
        let versions =
            known.current.iter().filter_map(|&version| Some(known.state.tables.version(version??)));
        versions.map(|version| (known.state.tables.file(version.file), version.clone())).collect()
    }
}

/// It comes from outside the build, and is no folder.
pub fn is_source(file: &File) -> bool {
    matches!(file, File::Given(_)) && !is_folder(file)
}
