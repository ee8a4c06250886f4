//! The short way to "up to date".
//!
//! A build that leaves nothing to do notes every variable and path that probing, planning and its jobs looked
//! at. While all of those stay as they are, the next build need not probe, plan or read its state.

use std::path::{Path, PathBuf};
use std::time::SystemTime;

use crate::cache::{Fields, Key, checked};
use crate::disk::{self, Stamp};
use crate::graph::OWN_DIR;

pub struct NoOp {
    path: PathBuf,
    /// Stands for the request, and for this very offcc, so the file needs no version.
    key: Key,
    /// Before anything was read.
    started: SystemTime,
    variable: fn(&str) -> Option<String>,
}

/// What a build looked at.
pub struct Evidence {
    pub variables: Vec<String>,
    /// With the stamps that they were seen with.
    pub stamped: Vec<(PathBuf, Option<Stamp>)>,
    /// Seen at some time since the start.
    pub unstamped: Vec<PathBuf>,
}

impl NoOp {
    pub fn new(out: &Path, request: &str, started: SystemTime, variable: fn(&str) -> Option<String>) -> Self {
        let offcc = std::env::current_exe().ok().and_then(|path| Stamp::of(&path));
        let key = blake3::hash(format!("{offcc:?}{out:?}{request}").as_bytes());
        Self { path: out.join(OWN_DIR).join("no-op"), key, started, variable }
    }

    fn setting(&self, name: &str) -> String {
        format!("{name}={}", (self.variable)(name).unwrap_or_default())
    }

    /// The last build's summary, if another would do nothing.
    pub fn check(&self) -> Option<Vec<u8>> {
        let body = checked::read(std::fs::File::open(&self.path).ok()?, &self.key)?;
        let fields = Fields::split(&body)?;
        let ([summary, variables], files) = fields.split_first_chunk()?;
        let is_set_alike = Fields::texts(variables)?
            .all(|then| then == self.setting(then.split('=').next().unwrap_or_default()));
        let is_unchanged = |[path, stamp]: &[&[u8]; 2]| {
            let now = Stamp::of(Path::new(&*String::from_utf8_lossy(path)));
            now.unwrap_or_default().encode().as_flattened() == *stamp
        };
        (is_set_alike && files.as_chunks().0.iter().all(is_unchanged)).then(|| summary.to_vec())
    }

    pub fn save(&self, Evidence { variables, stamped, unstamped }: Evidence, summary: &[u8]) {
        let late: Vec<_> = unstamped
            .into_iter()
            .map(|path| (Stamp::of(&path), path))
            .map(|(stamp, path)| (path, stamp))
            .collect();
        // These serve only if they are older than the look.
        let since = disk::nanoseconds(self.started)..=disk::nanoseconds(SystemTime::now());
        let is_new = |stamp: &Stamp| stamp.is_racy(self.started) || since.contains(&stamp.changed);
        if late.iter().filter_map(|(_, stamp)| stamp.as_ref()).any(is_new) {
            return;
        }
        let mut body = Fields::default();
        body.push(summary).push(Fields::pack(variables.iter().map(|name| self.setting(name))));
        for (path, stamp) in crate::text::unique(stamped.into_iter().chain(late)) {
            body.push(path.as_os_str().as_encoded_bytes())
                .push(stamp.unwrap_or_default().encode().as_flattened());
        }
        // Without the file, the next build only takes the long way.
        let _ = disk::replace(&self.path, |partial| {
            checked::write(std::fs::File::create(partial)?, &self.key, &body.0)
        });
    }
}
