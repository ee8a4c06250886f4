//! A directory of entries, each named by its key, within a limit on their size.
//!
//! An entry appears whole, by a rename, and starts with a checksum over its key and contents. So readers need
//! no lock, and a damaged or misplaced entry is only a miss.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, SystemTime};

use super::{Key, Ledger, checked};
use crate::error::{Error, Result};

/// A file that is still being written is never this old, so its writer was killed.
const ABANDONED: Duration = Duration::from_secs(3600);

#[cfg(feature = "cli")]
const COUNTS: &str = "counts";

pub struct Store {
    dir: PathBuf,
    pub limit: u64,
}

pub struct Entry {
    path: PathBuf,
    pub size: u64,
    used: SystemTime,
    is_partial: bool,
}

/// Opens a file that is neither a link nor a pipe.
pub(super) fn open_plain(path: &Path) -> Option<File> {
    path.symlink_metadata().ok()?.is_file().then(|| File::open(path).ok())?
}

impl Store {
    pub(super) fn new(dir: PathBuf, limit: u64) -> Self {
        Self { dir, limit }
    }

    pub fn get(&self, key: &Key) -> Option<Vec<u8>> {
        let path = self.dir.join(&*key.to_hex());
        let (file, now) = (open_plain(&path)?, SystemTime::now());
        let contents = checked::read(&file, key)?;
        // Eviction goes by this time. A read-only cache still serves.
        #[cfg(unix)]
        let _ = file.set_modified(now);
        // Windows sets no time through a handle that is open for reading.
        #[cfg(windows)]
        let _ = crate::disk::touch(&path, now);
        Some(contents)
    }

    /// Stores `contents`, unless they alone are over the limit.
    pub fn put(&self, key: &Key, contents: &[u8]) -> Result<()> {
        static WRITES: AtomicU64 = AtomicU64::new(0);
        let size = (contents.len() + checked::OVERHEAD) as u64;
        if size > self.limit {
            return Ok(());
        }
        self.update(|ledger| self.make_room(ledger, size))?;
        let path = self.dir.join(&*key.to_hex());
        let number = WRITES.fetch_add(1, Ordering::Relaxed);
        let partial = path.with_extension(format!("{}-{number}.partial", std::process::id()));
        let write = |file| checked::write(file, key, contents);
        File::create_new(&partial).and_then(write).and_then(|()| fs::rename(&partial, &path)).map_err(
            |cause| {
                let _ = fs::remove_file(&partial);
                Error::io("write to", &self.dir)(cause)
            },
        )
    }

    /// Adds a build's look-ups to the statistics.
    pub fn count(&self, hits: u64, misses: u64) -> Result<()> {
        self.update(|ledger| {
            ledger.hits = ledger.hits.saturating_add(hits);
            ledger.misses = ledger.misses.saturating_add(misses);
            Ok(())
        })
    }

    fn update(&self, change: impl FnOnce(&mut Ledger) -> io::Result<()>) -> Result<()> {
        self.create()
            .and_then(|()| Ledger::update(&self.dir.join("ledger"), change))
            .map_err(Error::io("write to", &self.dir))
    }

    /// Entries hold the user's code, so the directory is theirs alone unless they have opened it up.
    fn create(&self) -> io::Result<()> {
        let builder = &mut fs::DirBuilder::new();
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(builder, 0o700);
        builder.recursive(true).create(&self.dir)?;
        if self.dir.is_symlink() { Err(io::Error::other("it is a symbolic link")) } else { Ok(()) }
    }

    /// Books `size` before it is written, so that a kill can only make the total too high. Past the limit, it
    /// removes the entries that were used longest ago, and enough of them that this stays rare.
    fn make_room(&self, ledger: &mut Ledger, size: u64) -> io::Result<()> {
        ledger.bytes =
            ledger.bytes.map(|bytes| bytes.saturating_add(size)).filter(|&bytes| bytes <= self.limit);
        if ledger.bytes.is_some() {
            return Ok(());
        }
        let mut entries = self.entries();
        entries.sort_by_key(|entry| entry.used);
        let mut total = size + entries.iter().map(|entry| entry.size).sum::<u64>();
        let goal = if total > self.limit { self.limit / 10 * 8 } else { self.limit };
        for entry in entries {
            if entry.is_abandoned() || !entry.is_partial && total > goal {
                entry.remove()?;
                total -= entry.size;
            }
        }
        ledger.bytes = Some(total);
        Ok(())
    }

    /// Only the files that a store names, and never through a link.
    pub fn entries(&self) -> Vec<Entry> {
        let entry = |found: fs::DirEntry| {
            let name = found.file_name().into_string().ok()?;
            let (key, rest) = name.split_at_checked(2 * blake3::OUT_LEN)?;
            let (metadata, is_partial) = (found.metadata().ok()?, rest.ends_with(".partial"));
            let is_ours = Key::from_hex(key).is_ok() && (rest.is_empty() || is_partial) && metadata.is_file();
            let used = metadata.modified().ok()?;
            is_ours.then(|| Entry { path: found.path(), size: metadata.len(), used, is_partial })
        };
        let listing = fs::read_dir(&self.dir).ok().filter(|_| !self.dir.is_symlink());
        listing.into_iter().flatten().flatten().filter_map(entry).collect()
    }

    #[cfg(feature = "cli")]
    pub fn ledger(&self) -> Ledger {
        Ledger::read(&self.dir.join("ledger"))
    }

    /// Adds to named counters, which are kept beside the entries.
    #[cfg(feature = "cli")]
    pub fn add_counts(&self, amounts: &[(&str, u64)]) -> Result<()> {
        self.update(|_| {
            let mut counts = self.counts();
            for (name, amount) in amounts {
                let count = counts.entry(name.to_string()).or_default();
                *count = count.saturating_add(*amount);
            }
            let text: String = counts.iter().map(|(name, count)| format!("{name} {count}\n")).collect();
            crate::disk::write(&self.dir.join(COUNTS), text).map_err(io::Error::other)
        })
    }

    #[cfg(feature = "cli")]
    pub fn counts(&self) -> std::collections::BTreeMap<String, u64> {
        let text = open_plain(&self.dir.join(COUNTS))
            .and_then(|file| io::read_to_string(file).ok())
            .unwrap_or_default();
        let pairs = text.lines().filter_map(|line| line.split_once(' '));
        pairs.filter_map(|(name, count)| Some((name.to_owned(), count.parse().ok()?))).collect()
    }

    /// Removes every entry but those that a running build is writing, and gives their size.
    #[cfg(feature = "cli")]
    pub fn clear(&self) -> Result<u64> {
        let mut freed = 0;
        if self.dir.exists() {
            self.update(|ledger| {
                *ledger = Ledger::default();
                let _ = fs::remove_file(self.dir.join(COUNTS));
                let mut entries = self.entries();
                entries.retain(|entry| !entry.is_partial || entry.is_abandoned());
                freed = entries.iter().map(|entry| entry.size).sum();
                entries.iter().try_for_each(Entry::remove)
            })?;
        }
        Ok(freed)
    }
}

impl Entry {
    fn is_abandoned(&self) -> bool {
        self.is_partial && self.used.elapsed().is_ok_and(|age| age > ABANDONED)
    }

    fn remove(&self) -> io::Result<()> {
        fs::remove_file(&self.path).or_else(|cause| match cause.kind() {
            io::ErrorKind::NotFound => Ok(()),
            _ => Err(cause),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn key(number: u8) -> Key {
        blake3::hash(&[number])
    }

    #[test]
    fn an_entry_that_is_cut_damaged_or_misplaced_is_a_miss() {
        let dir = tempfile::tempdir().unwrap();
        let store = Store::new(dir.path().join("store"), 1000);
        store.put(&key(1), b"onetwo").unwrap();
        assert_eq!(store.get(&key(1)).unwrap(), b"onetwo");
        let path = store.entries().remove(0).path;
        let whole = fs::read(&path).unwrap();
        fs::write(path.with_file_name(&*key(2).to_hex()), &whole).unwrap();
        assert_eq!(store.get(&key(2)), None);
        for at in 0..whole.len() {
            let mut damaged = whole.clone();
            damaged[at] ^= 1;
            for bytes in [&whole[..at], &damaged] {
                fs::write(&path, bytes).unwrap();
                assert_eq!(store.get(&key(1)), None);
            }
        }
    }

    #[test]
    fn eviction_takes_the_least_recently_used_and_nothing_of_others() {
        let dir = tempfile::tempdir().unwrap();
        let store = Store::new(dir.path().join("store"), 1000);
        let path = |number| store.dir.join(&*key(number).to_hex());
        for number in 0..4 {
            store.put(&key(number), &[0; 200]).unwrap();
            let time = SystemTime::UNIX_EPOCH + Duration::from_secs(number.into());
            crate::disk::touch(&path(number), time).unwrap();
        }
        let (notes, killed) = (store.dir.join("notes.txt"), path(9).with_extension("7-0.partial"));
        for file in [&notes, &killed] {
            File::create(file).unwrap().set_modified(SystemTime::UNIX_EPOCH).unwrap();
        }
        store.get(&key(0)).unwrap();
        store.put(&key(4), &[0; 200]).unwrap();
        store.put(&key(5), &[0; 2000]).unwrap();
        assert_eq!((0..6).filter(|&number| path(number).exists()).collect::<Vec<_>>(), [0, 3, 4]);
        assert!(notes.exists() && !killed.exists());
    }
}
