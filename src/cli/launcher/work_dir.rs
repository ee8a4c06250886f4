//! The directory of a call's intermediate files.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::{Attempt, Refusal};
use crate::disk;
use crate::exec::{self, Lock, Reporter};
use crate::text::fingerprint;

/// One that nobody holds by then was left by a kill.
const ABANDONED: Duration = Duration::from_secs(60);

/// It is named after the output, since a result may hold its name.
pub struct WorkDir {
    pub path: PathBuf,
}

/// Removes the directory when it goes.
pub struct Held<'a> {
    dir: &'a WorkDir,
    lock: Option<Lock>,
}

impl WorkDir {
    pub fn of(output: &Path) -> Attempt<Self> {
        let calls = disk::user_temp_dir().or(Err(Refusal::OffccError))?.join("calls");
        // Tools split paths at commas, and clang prints them with escapes.
        let is_plain =
            calls.to_str().is_some_and(|text| !text.contains(|c: char| c.is_control() || ",\"".contains(c)));
        is_plain
            .then(|| Self { path: calls.join(fingerprint(&output.to_string_lossy())) })
            .ok_or(Refusal::OffccError)
    }

    /// A name that no other process has.
    fn private(&self) -> PathBuf {
        self.path.with_extension(std::process::id().to_string())
    }

    /// Gives `work` an empty directory for as long as it runs.
    pub fn with_scratch<T>(&self, work: impl FnOnce(&Path) -> Attempt<T>) -> Attempt<(PathBuf, T)> {
        let scratch = self.private();
        fs::create_dir_all(&scratch).or(Err(Refusal::OffccError))?;
        let result = work(&scratch);
        let _ = fs::remove_dir_all(&scratch);
        Ok((scratch, result?))
    }

    pub fn hold(&self, reporter: &mut dyn Reporter) -> Attempt<Held<'_>> {
        let is_old = |dir: &PathBuf| {
            let age =
                dir.metadata().and_then(|found| found.modified()).ok().and_then(|time| time.elapsed().ok());
            age.is_some_and(|age| age > ABANDONED)
        };
        let others =
            disk::entries(&self.path.with_file_name("")).filter(|dir| is_old(dir) && !exec::is_busy(dir));
        others.for_each(|dir| self.discard(&dir));
        Ok(Held { dir: self, lock: Some(exec::lock(&self.path, reporter).or(Err(Refusal::OffccError))?) })
    }

    /// It is moved away first, since a call that waits for its lock makes it anew.
    fn discard(&self, dir: &Path) {
        let _ = fs::remove_dir_all(self.private());
        let _ = fs::rename(dir, self.private()).and_then(|()| fs::remove_dir_all(self.private()));
    }
}

impl Held<'_> {
    pub fn lock(&self) -> &Lock {
        self.lock.as_ref().expect("only `drop` takes it")
    }
}

impl Drop for Held<'_> {
    fn drop(&mut self) {
        if let Some(lock) = self.lock.take() {
            exec::unlock(lock, || self.dir.discard(&self.dir.path));
        }
    }
}
