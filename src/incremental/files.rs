//! The present version of each file, for all threads of a build. A file is read only if its stamp is new, and
//! never under the lock.

use std::collections::{HashMap, HashSet};
use std::path::Path;
use std::sync::{Mutex, MutexGuard};
use std::time::{Instant, SystemTime};

use super::contents::Contents;
use super::state::{State, Version};
use crate::cache::Store;
use crate::disk::{self, Stamp};
use crate::graph::{Dirs, File, Graph};

/// From this size on, looking a hash up in the cache is quicker than reading the file.
const LARGE: u64 = 1 << 20;

pub struct Files<'a> {
    pub dirs: &'a Dirs,
    known: Mutex<Known>,
    preprocessed: HashSet<&'a File>,
    hashes: Option<&'a Store>,
}

pub struct Known {
    pub state: State,
    /// What this build last saw of each file.
    seen: HashMap<File, Seen>,
}

#[derive(Clone, Copy)]
pub struct Seen {
    /// `None` for a file that is missing.
    pub version: Option<Version>,
    /// When this build first read it. `None` if an earlier build did, and it has not changed since.
    pub first_read: Option<Instant>,
    /// It comes from outside the build, and has changed under it.
    pub was_edited: bool,
}

impl<'a> Files<'a> {
    pub fn new(state: State, graph: &'a Graph, dirs: &'a Dirs, hashes: Option<&'a Store>) -> Self {
        let preprocessed = graph.jobs.iter().flat_map(|job| &job.preprocessed).collect();
        Self { dirs, known: Mutex::new(Known { state, seen: HashMap::new() }), preprocessed, hashes }
    }

    pub fn lock(&self) -> MutexGuard<'_, Known> {
        self.known.lock().expect("no thread panics under the lock")
    }

    /// The file as this build last saw it.
    pub fn current(&self, file: &File) -> Option<Version> {
        let seen = self.lock().seen.get(file).copied();
        seen.unwrap_or_else(|| self.look(file)).version
    }

    /// The file as it is now.
    pub fn look(&self, file: &File) -> Seen {
        let stamp = Stamp::of(&self.dirs.absolute(file));
        let latest = self.lock().state.version(file).filter(|then| {
            let is_enough = then.contents.digest.is_some() || !self.preprocessed.contains(file);
            Some(then.stamp) == stamp && !then.is_racy && is_enough
        });
        if latest.is_some() { self.note(file, latest, false) } else { self.read(file) }
    }

    /// Takes a built file that is missing to be as the state last knew it. False if it knows none.
    pub fn assume(&self, file: &File) -> bool {
        let version = self.lock().state.version(file);
        let version =
            version.filter(|then| then.contents.digest.is_some() || !self.preprocessed.contains(file));
        version.is_some() && self.note(file, version, false).version.is_some()
    }

    /// Reads the file whatever its stamp says.
    pub fn read(&self, file: &File) -> Seen {
        let path = self.dirs.absolute(file);
        let version = Stamp::of(&path).and_then(|stamp| match file {
            File::Built(_) => {
                self.built(file, stamp, Contents::read(&path, self.preprocessed.contains(file))?)
            }
            File::Given(_) => {
                let is_racy = stamp.is_racy(SystemTime::now());
                Some(Version { stamp, is_racy, mode: 0, contents: self.read_given(&path, stamp, is_racy)? })
            }
        });
        self.note(file, version, true)
    }

    /// [`Self::read`] for a built file whose bytes are wanted too.
    pub fn load(&self, file: &File) -> Option<(Contents, Vec<u8>)> {
        let bytes = std::fs::read(self.dirs.absolute(file)).ok()?;
        let contents = Contents::of(&bytes, self.preprocessed.contains(file));
        self.written(file, contents).map(|()| (contents, bytes))
    }

    /// Takes note of a file that was just written with these contents.
    pub fn written(&self, file: &File, contents: Contents) -> Option<()> {
        let seen = match contents.digest.is_none() && self.preprocessed.contains(file) {
            true => self.read(file),
            false => self.note(file, self.built(file, Stamp::of(&self.dirs.absolute(file))?, contents), true),
        };
        seen.version.map(drop)
    }

    fn built(&self, file: &File, stamp: Stamp, contents: Contents) -> Option<Version> {
        Some(Version { stamp, is_racy: false, mode: disk::mode(&self.dirs.absolute(file))?, contents })
    }

    /// Compilers are hundreds of megabytes, and the same for every output directory.
    fn read_given(&self, path: &Path, stamp: Stamp, is_racy: bool) -> Option<Contents> {
        let read = || Contents::read(path, false);
        let Some(hashes) = self.hashes.filter(|_| stamp.size >= LARGE && !is_racy) else { return read() };
        let key = blake3::hash(format!("hash {path:?} {stamp:?}").as_bytes());
        hashes
            .get(&key)
            .and_then(|stored| Contents::decode(&stored))
            .or_else(|| read().inspect(|contents| drop(hashes.put(&key, &contents.encode()))))
    }

    fn note(&self, file: &File, version: Option<Version>, was_read: bool) -> Seen {
        let known = &mut *self.lock();
        version.filter(|_| was_read).inspect(|&version| known.state.add_version(file, version));
        let first = Seen { version, first_read: was_read.then(Instant::now), was_edited: false };
        let seen = known.seen.entry(file.clone()).or_insert(first);
        let identity =
            |version: Option<Version>| version.map(|version| (version.stamp, version.contents.hash));
        seen.was_edited |= matches!(file, File::Given(_)) && identity(seen.version) != identity(version);
        seen.version = version;
        *seen
    }

    pub fn was_edited(&self, file: &File) -> bool {
        self.lock().seen.get(file).is_some_and(|seen| seen.was_edited)
    }

    /// Every file that this build has seen.
    pub fn seen(&self) -> Vec<(File, Seen)> {
        self.lock().seen.iter().map(|(file, seen)| (file.clone(), *seen)).collect()
    }
}
