//! Which files exist among those that a tool may have looked for.
//!
//! A depfile says what a tool found, not where it looked in vain. While the same files exist among all the places
//! that it may try, its names resolve as before. Other files may come and go.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use crate::disk::{self, Stamp};
use crate::text::Text;

/// All paths are absolute, or relative to the project.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Lookups {
    pub directories: BTreeSet<Text>,
    /// Each is tried in each of the directories.
    pub names: BTreeSet<Text>,
    /// Each is tried as it is.
    pub paths: BTreeSet<Text>,
}

/// `name` in `directory`, spelt as depfiles do.
pub fn joined(directory: &str, name: &str) -> String {
    let path = match directory {
        "" | "." => name.to_owned(),
        _ if Path::new(name).is_absolute() => name.to_owned(),
        _ => [directory.trim_end_matches('/'), name].join("/"),
    };
    path.trim_start_matches("./").to_owned()
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Found {
    pub path: Text,
    /// Where it leads, if a link is on the way. gcc lists system headers by their real paths, so its depfile does not
    /// show when a link is switched.
    pub target: Option<Text>,
}

#[derive(Clone, Copy, Default)]
struct Entry {
    /// `None` if nothing is there, or a dangling link.
    stamp: Option<Stamp>,
    is_directory: bool,
    is_link: bool,
    is_behind_link: bool,
    is_racy: bool,
}

/// Looks at each path once.
pub struct Finder {
    root: PathBuf,
    entries: HashMap<String, Entry>,
    real_dirs: HashMap<PathBuf, Option<PathBuf>>,
    /// For each set of directories, what each name found. The jobs of an artifact ask nearly the same.
    names: HashMap<BTreeSet<Text>, HashMap<Text, Arc<[Found]>>>,
}

impl Finder {
    pub fn new(root: &Path) -> Self {
        Self {
            root: root.to_owned(),
            entries: HashMap::new(),
            real_dirs: HashMap::new(),
            names: HashMap::new(),
        }
    }

    pub fn find(&mut self, Lookups { directories, names, paths }: &Lookups) -> Vec<Found> {
        let (key, mut known) =
            self.names.remove_entry(directories).unwrap_or_else(|| (directories.clone(), HashMap::new()));
        let present: Vec<&Text> =
            directories.iter().filter(|directory| self.entry(directory).is_directory).collect();
        let mut found: Vec<Found> = paths.iter().filter_map(|path| self.file(path)).collect();
        for name in names {
            let search =
                || present.iter().filter_map(|directory| self.file(&joined(directory, name))).collect();
            found.extend_from_slice(known.entry(name.clone()).or_insert_with(search));
        }
        self.names.insert(key, known);
        found
    }

    /// Whether one of these may have come while a job that began at `start` was running.
    pub fn has_new(&mut self, found: &[Found], start: SystemTime) -> bool {
        let since = disk::nanoseconds(start)..=disk::nanoseconds(SystemTime::now());
        found
            .iter()
            .any(|found| self.entry(&found.path).stamp.is_some_and(|stamp| since.contains(&stamp.changed)))
    }

    fn file(&mut self, path: &str) -> Option<Found> {
        let entry = self.entry(path);
        // gcc takes a directory of precompiled headers too.
        (entry.stamp.is_some() && (!entry.is_directory || path.ends_with(".gch"))).then(|| {
            let real = entry.is_behind_link.then(|| self.real(self.root.join(path), entry.is_link)).flatten();
            let target =
                real.map(|real| real.strip_prefix(&self.root).unwrap_or(&real).to_string_lossy().into());
            Found { path: path.into(), target }
        })
    }

    /// [`disk::real`], which would look at every directory on the way again for each header.
    fn real(&mut self, mut path: PathBuf, is_link: bool) -> Option<PathBuf> {
        if is_link {
            path = path.with_file_name(path.read_link().ok()?);
        }
        let (Some(dir), Some(name), false) = (path.parent(), path.file_name(), is_link && path.is_symlink())
        else {
            return disk::real(&path).ok();
        };
        let dir = self.real_dirs.entry(dir.to_owned()).or_insert_with(|| disk::real(dir).ok());
        Some(dir.as_ref()?.join(name))
    }

    fn entry(&mut self, path: &str) -> Entry {
        if let Some(entry) = self.entries.get(path) {
            return *entry;
        }
        let mut entry = Entry::default();
        if let Some(parent) = Path::new(path).parent().and_then(Path::to_str) {
            let above = self.entry(parent);
            if !above.is_directory {
                return entry;
            }
            entry.is_behind_link = above.is_behind_link;
        }
        let full = self.root.join(path);
        if let Ok(own) = full.symlink_metadata() {
            entry.is_link = own.is_symlink();
            entry.is_behind_link |= entry.is_link;
            let found = if entry.is_link { full.metadata().ok() } else { Some(own) };
            entry.is_directory = found.as_ref().is_some_and(|found| found.is_dir());
            entry.stamp = found.and_then(|found| Stamp::from_metadata(&full, &found));
            entry.is_racy = entry.stamp.is_some_and(|stamp| stamp.is_racy(SystemTime::now()));
        }
        self.entries.insert(path.to_owned(), entry);
        entry
    }

    /// While these keep their stamps, so does every answer. `None` if one is too new for its stamp to tell.
    pub fn stamps(&self) -> Option<Vec<(PathBuf, Option<Stamp>)>> {
        // Each directory on the way is above one that decides, and a change there shows in that one's stamp.
        let mut deciding = BTreeMap::new();
        for (path, entry) in self.entries.iter().filter(|(_, entry)| entry.is_link || !entry.is_directory) {
            let parent = Path::new(path).parent().and_then(Path::to_str).filter(|_| !entry.is_link);
            let path = parent.unwrap_or(path);
            deciding.insert(path, self.entries.get(path)?);
        }
        deciding
            .into_iter()
            .map(|(path, entry)| (!entry.is_racy).then(|| (self.root.join(path), entry.stamp)))
            .collect()
    }

    /// While these keep their times, so does every answer. They all exist.
    #[cfg(feature = "cli")]
    pub fn directories(&self) -> impl Iterator<Item = PathBuf> {
        let deciding = self.entries.iter().filter(|(_, entry)| entry.is_link || !entry.is_directory);
        deciding.flat_map(|(path, entry)| {
            let path = self.root.join(path);
            // Nobody switches /lib.
            let above =
                path.parent().filter(|above| !entry.is_link || above.parent().is_some()).map(Path::to_owned);
            above.into_iter().chain(entry.is_link.then(|| disk::directory_awaiting(&path)))
        })
    }

    /// The files that were found, and the first missing part of each other path.
    pub fn outcomes(&self) -> impl Iterator<Item = (PathBuf, bool)> {
        let ends = self.entries.iter().filter(|(_, entry)| !entry.is_directory);
        ends.map(|(path, entry)| (self.root.join(path), entry.stamp.is_some()))
    }
}
