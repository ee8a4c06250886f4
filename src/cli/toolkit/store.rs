//! The installed toolkits. Each is put together aside and then renamed, so a build sees it whole or not at all.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use super::release::Number;
use crate::disk;
use crate::error::{Error, Result};
use crate::probe::{Machine, own_toolkits};

/// In each toolkit: [`FORMAT`], then a wheel's name on each line.
const RECORD: &str = "offcc-toolkit.txt";
const FORMAT: &str = "offcc toolkit 1";
/// Marks a toolkit that is about to be replaced.
const ASIDE: &str = ".replaced-";

pub struct Store(PathBuf);

pub struct Toolkit {
    pub version: Number,
    pub root: PathBuf,
    pub wheels: Vec<String>,
}

/// The right to change the store.
pub struct Lock<'a> {
    store: &'a Store,
    pub scratch: PathBuf,
    _file: File,
}

fn rename(from: &Path, to: &Path) -> Result<()> {
    fs::rename(from, to).map_err(Error::io("write", to))
}

impl Toolkit {
    pub fn size(&self) -> u64 {
        let entries = WalkDir::new(&self.root).into_iter().filter_map(|entry| entry.ok()?.metadata().ok());
        entries.filter(fs::Metadata::is_file).map(|file| file.len()).sum()
    }
}

impl Store {
    pub fn new(machine: &Machine) -> Result<Self> {
        let dir = own_toolkits(machine).filter(|dir| dir.is_absolute());
        dir.map(Self).ok_or_else(|| {
            Error::input("there is no directory for toolkits").help("set XDG_DATA_HOME to a full path")
        })
    }

    pub fn root_of(&self, version: &Number) -> PathBuf {
        self.0.join(format!("cuda-{version}"))
    }

    /// The newest first. A directory with no record is not offcc's.
    pub fn toolkits(&self) -> Result<Vec<Toolkit>> {
        let mut toolkits = Vec::new();
        for root in disk::entries(&self.0).filter(|root| root.join(RECORD).exists()) {
            let Some(version) = disk::file_name(&root).strip_prefix("cuda-").and_then(Number::parse) else {
                continue;
            };
            let record = disk::read_text(&root.join(RECORD))?;
            let mut lines = record.lines().map(String::from);
            if lines.next().as_deref() != Some(FORMAT) {
                return Err(Error::input(format!("another version of offcc installed {}", root.display()))
                    .help("use that version, or delete the directory"));
            }
            toolkits.push(Toolkit { version, root, wheels: lines.collect() });
        }
        toolkits.sort_by(|a, b| b.version.cmp(&a.version));
        Ok(toolkits)
    }

    /// Waits for other installs, and tidies up after one that was interrupted.
    pub fn lock(&self, say: &dyn Fn(&str)) -> Result<Lock<'_>> {
        let (path, scratch) = (self.0.join(".lock"), self.0.join(".scratch"));
        disk::create_parent(&path)?;
        let file = File::create(&path).map_err(Error::io("write", &path))?;
        // On Windows, locking twice would wait for ever.
        if file.try_lock().is_err() {
            say("waiting for another `offcc toolkit`");
            file.lock().map_err(Error::io("lock", &path))?;
        }
        let lock = Lock { store: self, scratch, _file: file };
        lock.tidy()?;
        fs::create_dir(&lock.scratch).map_err(Error::io("write", &lock.scratch))?;
        Ok(lock)
    }
}

impl Lock<'_> {
    fn tidy(&self) -> Result<()> {
        for aside in disk::entries(&self.scratch) {
            let home = disk::file_name(&aside).strip_prefix(ASIDE).map(|name| self.store.0.join(name));
            home.filter(|home| !home.exists()).map_or(Ok(()), |home| rename(&aside, &home))?;
        }
        match self.scratch.exists() {
            true => fs::remove_dir_all(&self.scratch).map_err(Error::io("remove", &self.scratch)),
            false => Ok(()),
        }
    }

    /// A directory with the files of `base`, which keep their times, so that builds stay fresh.
    pub fn stage(&self, base: Option<&Toolkit>) -> Result<PathBuf> {
        let staged = self.scratch.join("toolkit");
        let Some(Toolkit { root, .. }) = base else { return Ok(staged) };
        for entry in WalkDir::new(root) {
            let entry = entry.map_err(|cause| Error::io("read", root)(cause.into()))?;
            if entry.file_type().is_dir() {
                continue;
            }
            let from = entry.path();
            let to = staged.join(from.strip_prefix(root).expect("the walk stays below its root"));
            disk::create_parent(&to)?;
            fs::hard_link(from, &to)
                .or_else(|_| fs::copy(from, &to).map(drop))
                .map_err(Error::io("write", &to))?;
        }
        Ok(staged)
    }

    pub fn commit(&self, staged: &Path, version: &Number, mut wheels: Vec<String>) -> Result<()> {
        if cfg!(unix) {
            add_links(staged)?;
        }
        wheels.sort();
        disk::write(&staged.join(RECORD), format!("{FORMAT}\n{}\n", wheels.join("\n")))?;
        let root = self.store.root_of(version);
        if root.join(RECORD).exists() {
            rename(&root, &self.scratch.join(format!("{ASIDE}cuda-{version}")))?;
        }
        rename(staged, &root)
    }

    pub fn remove(&self, toolkit: &Toolkit) -> Result<()> {
        rename(&toolkit.root, &self.scratch.join("removed"))
    }
}

impl Drop for Lock<'_> {
    fn drop(&mut self) {
        // The next lock tries again, and reports a failure.
        let _ = self.tidy();
    }
}

/// Wheels hold no links. nvcc, CMake and `-lcublas` expect these, as NVIDIA's installer makes them.
fn add_links(root: &Path) -> Result<()> {
    for library in Vec::from_iter(disk::entries(&root.join("lib"))) {
        let name = disk::file_name(&library);
        let plain = name.split_once(".so.").map(|(stem, _)| library.with_file_name(format!("{stem}.so")));
        plain
            .filter(|plain| !plain.exists())
            .map_or(Ok(()), |plain| disk::symlink(Path::new(name), &plain))?;
    }
    match root.join("lib64") {
        link if link.exists() => Ok(()),
        link => disk::symlink(Path::new("lib"), &link),
    }
}
