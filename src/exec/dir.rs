//! Keeps a build inside its output directory, and other builds out of it.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};

use super::Reporter;
use crate::disk::{self, Stamp};
use crate::error::{Error, Result};
use crate::graph::{Action, Dirs, File, Graph, Job, Kind, OWN_DIR};
use crate::owned::LOCK;

pub type Lock = fs::File;

/// One build at a time in an output directory. The lock ends with the file, or with the process.
pub fn lock(out: &Path, reporter: &mut dyn Reporter) -> Result<Lock> {
    let own = out.join(OWN_DIR);
    let path = own.join(LOCK);
    [&own, &path].into_iter().try_for_each(|path| refuse_link(path))?;
    let mut has_waited = false;
    loop {
        disk::create_parent(&path)?;
        let mut options = fs::File::options();
        // Without FILE_SHARE_DELETE, it stays for as long as any build holds it or waits for it.
        #[cfg(windows)]
        std::os::windows::fs::OpenOptionsExt::share_mode(&mut options, 0b11);
        let file = options.append(true).create(true).read(true).open(&path);
        let file = file.map_err(Error::io("write", &path))?;
        // A file system that has no locks can still be built on.
        if let Err(fs::TryLockError::WouldBlock) = file.try_lock() {
            if !std::mem::replace(&mut has_waited, true) {
                reporter.notice(&format!("waiting for another build in {}", out.display()));
            }
            file.lock().map_err(Error::io("lock", &path))?;
        }
        // `clean` removes the file that it holds.
        if is_at(&file, &path) {
            return Ok(file);
        }
    }
}

/// Ends a lock, and has `remove` take its file away. On Windows that fails if another build has come.
#[cfg(feature = "cli")]
pub fn unlock(lock: Lock, remove: impl FnOnce()) {
    let _held = Some(lock).filter(|_| !cfg!(windows));
    remove();
}

/// Whether a build is going on in `out`.
#[cfg(feature = "cli")]
pub fn is_busy(out: &Path) -> bool {
    fs::File::open(out.join(OWN_DIR).join(LOCK)).is_ok_and(|file| file.try_lock_shared().is_err())
}

#[cfg(unix)]
fn is_at(file: &fs::File, path: &Path) -> bool {
    let inode = file.metadata().map(|found| std::os::unix::fs::MetadataExt::ino(&found));
    Stamp::of(path).is_some_and(|stamp| inode.is_err() || inode.is_ok_and(|inode| inode == stamp.inode))
}

#[cfg(not(unix))]
fn is_at(_: &fs::File, path: &Path) -> bool {
    Stamp::of(path).is_some()
}

pub fn refuse_link(path: &Path) -> Result<()> {
    match path.is_symlink() {
        true => Err(Error::input(format!(
            "{} is a symbolic link, which offcc does not write through",
            path.display()
        ))
        .help("remove it, or choose another output directory; that directory itself may be a link")),
        false => Ok(()),
    }
}

/// Checks that built files lie in the output directory.
#[derive(Default)]
pub struct Fence {
    /// Directories that are known not to be links.
    checked: HashSet<PathBuf>,
}

impl Fence {
    pub fn check(&mut self, file: &File, out: &Path) -> Result<()> {
        let path = Path::new(file.text());
        if !file.is_in_out_dir() {
            return Err(Error::input(format!("`{}` would lie outside the output directory", path.display()))
                .help("rename its source"));
        }
        for dir in path.ancestors().skip(1).take_while(|dir| dir.file_name().is_some()) {
            if !self.checked.contains(dir) {
                refuse_link(&out.join(dir))?;
                self.checked.insert(dir.to_owned());
            }
        }
        Ok(())
    }
}

/// With an output directory such as `.`, a product can have the name of a source.
pub fn spare_sources(graph: &Graph, dirs: &Dirs) -> Result<()> {
    let Ok(out) = dirs.out.canonicalize() else { return Ok(()) };
    let is_public = |job: &&Job| job.kind == Kind::Publish && matches!(job.action, Action::Step(_));
    let products = graph.jobs.iter().filter(is_public).map(|job| out.join(job.outputs[0].text()));
    let mut products: HashSet<PathBuf> = products.collect();
    products.retain(|path| path.exists());
    let names: HashSet<&str> = products.iter().map(|path| disk::file_name(path)).collect();
    let manifest = File::given("offcc.toml");
    let inputs = graph.jobs.iter().flat_map(|job| &job.inputs).chain([&manifest]);
    let mut namesakes = inputs.filter(|file| matches!(file, File::Given(_)) && names.contains(file.name()));
    match namesakes.find(|file| dirs.absolute(file).canonicalize().is_ok_and(|real| products.contains(&real)))
    {
        Some(file) => Err(Error::input(format!("an output would replace the input `{}`", file.text()))
            .help("rename the artifact, or choose another output directory")),
        None => Ok(()),
    }
}
