//! Keeps the results of jobs in the cache, and takes them from it.
//!
//! The declared part of a fingerprint leads to what runs of that job have lately discovered. Each of those variants
//! completes the fingerprint, and so gives the key of one result.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use memchr::{memmem, memrchr2};

use super::Success;
use super::contents::Contents;
use super::discover::{Discovered, Location};
use super::fingerprint::{self, Fingerprint};
use super::freshness::{Freshness, Start};
use crate::cache::{Fields, Key, Store};
use crate::disk;
use crate::error::{Error, Result};
use crate::graph::{Action, Cwd, Dirs, File, Job, Sharing, Step};

/// Enough for the branches that someone switches between.
const VARIANTS: usize = 16;

pub struct Results<'a> {
    store: &'a Store,
    freshness: &'a Freshness<'a>,
    hits: AtomicU64,
    misses: AtomicU64,
    trouble: OnceLock<Error>,
}

/// What a job did when it ran.
pub struct Restored {
    pub messages: String,
    pub time: Duration,
    /// It ran on other preprocessed text with the same tokens, so the line markers in its outputs may be off.
    pub has_other_lines: bool,
}

fn encode(variant: &Discovered) -> Vec<u8> {
    Fields::pack(variant.items().iter().map(|item| &**item))
}

fn decode(bytes: &[u8]) -> Option<Discovered> {
    let items = Fields::split(bytes)?.into_iter().map(|item| std::str::from_utf8(item).ok());
    Discovered::from_items(items.collect::<Option<Vec<_>>>()?)
}

fn is_cached(job: &Job) -> bool {
    // offcc's other steps cost no more than a look-up.
    job.sharing != Sharing::Never && matches!(job.action, Action::Tool(_) | Action::Step(Step::LtoAssembly))
}

/// Looks for the directories' names in what a job made. Its line markers may be `inexact` anyway.
fn location(job: &Job, dirs: &Dirs, made: &[u8], inexact: bool) -> Location {
    let is_in_marker = |at: usize| {
        // An output's first line follows the zeros of its length.
        let line = &made[memrchr2(b'\n', 0, &made[..at]).map_or(0, |end| end + 1)..at];
        matches!(line, [b'#', b' ', b'0'..=b'9', ..]) || line.starts_with(b"#line ")
    };
    let is_named = |name: &str| {
        !name.is_empty() && memmem::find_iter(made, name.as_bytes()).any(|at| !(inexact && is_in_marker(at)))
    };
    // Tools escape these characters, each in its own way.
    let may_hide = |name: &str| name.contains(|c: char| !c.is_ascii() || "\"\\".contains(c));
    let [has_root, has_out] = [&dirs.root, &dirs.out].map(|dir| {
        let names = crate::text::unique([dir.clone()].into_iter().chain(crate::disk::real(dir)));
        names.iter().map(|name| name.to_string_lossy()).any(|name| may_hide(&name) || is_named(&name))
    });
    match (has_root, is_named(&dirs.relative(&File::built(""), Cwd::Root))) {
        _ if has_out || job.sharing == Sharing::Here => Location::Here,
        (true, true) => Location::Here,
        (true, false) => Location::Root,
        (false, true) => Location::Spelling,
        (false, false) => Location::Anywhere,
    }
}

/// An id begins with a hash of the source's path, and tools may use that alone.
fn shows_id(job: &Job, dirs: &Dirs, made: &[u8]) -> bool {
    let Some(file) = &job.id_file else { return false };
    let id = std::fs::read(dirs.absolute(file)).unwrap_or_default();
    memmem::find(made, &id[..id.len().min(9)]).is_some()
}

impl<'a> Results<'a> {
    pub fn new(store: &'a Store, freshness: &'a Freshness<'a>) -> Self {
        Self { store, freshness, hits: 0.into(), misses: 0.into(), trouble: OnceLock::new() }
    }

    pub fn store(&self) -> &'a Store {
        self.store
    }

    /// A result is only for the very look-ups that it was stored with.
    fn key(&self, declared: &Fingerprint, job: &Job, variant: &Discovered) -> Key {
        let parts = self.freshness.completed(declared, job, variant).key();
        Fields::default().push(parts.as_bytes()).push(encode(variant)).key()
    }

    fn variants(&self, base: &Key) -> Vec<Vec<u8>> {
        let stored = self.store.get(base).unwrap_or_default();
        Fields::split(&stored).into_iter().flatten().map(<[u8]>::to_vec).collect()
    }

    /// The first entry that fits the job's files as they are now, and that `take` can use.
    pub(super) fn find<T>(&self, job: &Job, take: impl Fn(Vec<u8>) -> Option<T>) -> Option<T> {
        let declared = Fingerprint::declared(job, &self.freshness.files);
        // The plainest variant is the commonest, and is in no list.
        let listed = std::iter::once_with(|| self.variants(&declared.key())).flatten();
        let mut variants =
            std::iter::once(Discovered::default()).chain(listed.filter_map(|bytes| decode(&bytes)));
        variants.find_map(|variant| take(self.store.get(&self.key(&declared, job, &variant))?))
    }

    /// Puts the job's outputs in place.
    pub fn restore(&self, job: &Job) -> Option<Restored> {
        (is_cached(job) && self.freshness.doubtful_stand_in(job).is_none()).then_some(())?;
        let restored = self.find(job, |entry| self.unpack(job, &entry));
        (if restored.is_some() { &self.hits } else { &self.misses }).fetch_add(1, Ordering::Relaxed);
        restored
    }

    /// The hashes of the job's preprocessed inputs, with their line markers.
    fn lines(&self, job: &Job) -> Vec<u8> {
        let versions = job.preprocessed.iter().filter_map(|file| self.freshness.files.current(file));
        versions.flat_map(|version| version.contents.hash).collect()
    }

    /// An entry has the messages, the time and the lines; then each output's contents, mode and bytes; then what counts
    /// for the state. It names no output: the job does.
    fn unpack(&self, job: &Job, entry: &[u8]) -> Option<Restored> {
        let (fields, files) = (Fields::split(entry)?, &self.freshness.files);
        let [messages, time, lines, stored @ .., discovered] = &fields[..] else { return None };
        let stored = stored.as_chunks::<3>().0;
        let mut names = job.outputs.clone();
        if let Some(at) = job.outputs.iter().position(|file| Some(file) == job.listing.as_ref()) {
            names.extend(std::str::from_utf8(stored.get(at)?[2]).ok()?.lines().map(File::built));
        }
        (names.len() == stored.len() && names.iter().all(File::is_in_out_dir)).then_some(())?;
        for (file, [contents, mode, bytes]) in names.iter().zip(stored) {
            disk::create(&files.dirs.absolute(file), bytes, *mode == [1]).ok()?;
            files.written(file, Contents::decode(contents)?)?;
        }
        self.freshness.record(job, &decode(discovered)?, &names[job.outputs.len()..]).then_some(())?;
        Some(Restored {
            messages: String::from_utf8_lossy(messages).into_owned(),
            time: Duration::from_micros(u64::from_le_bytes((*time).try_into().ok()?)),
            has_other_lines: *lines != self.lines(job),
        })
    }

    /// Whether a run of `job` would be kept. A cache that cannot be written only costs time.
    pub fn takes(&self, job: &Job) -> bool {
        is_cached(job) && self.trouble.get().is_none()
    }

    /// [`Freshness::finish`], and keeps the very bytes that it saw.
    pub fn finish(&self, job: &Job, start: Start, success: &Success, messages: &str) {
        let (mut entry, files) = (Fields::default(), &self.freshness.files);
        entry
            .push(messages)
            .push((start.steady.elapsed().as_micros() as u64).to_le_bytes())
            .push(self.lines(job));
        for file in job.outputs.iter().chain(&success.listed) {
            let Some((contents, bytes)) = files.load(file) else {
                return self.freshness.finish(job, start, success);
            };
            let mode = [disk::is_executable(&files.dirs.absolute(file)).into()];
            entry.push(contents.encode()).push(mode).push(bytes);
        }
        let is_portable = job.incidental_args().next().is_some() && fingerprint::goes_by_tokens(job, files);
        let (location, shows_id) = (
            location(job, files.dirs, &entry.0, is_portable || job.has_idle_markers),
            shows_id(job, files.dirs, &entry.0),
        );
        let Some([whole, counts]) = self.freshness.conclude(job, start, success, location, shows_id) else {
            return;
        };
        entry.push(encode(&counts));
        // Messages have lines and columns, and quote the source.
        let has_lines = !messages.is_empty() && !job.preprocessed.is_empty();
        let variant = if has_lines { Discovered { needs_lines: true, ..whole } } else { counts };
        if let Err(error) = self.keep(job, &variant, &entry.0) {
            let _ = self.trouble.set(error);
        }
    }

    pub(super) fn keep(&self, job: &Job, variant: &Discovered, entry: &[u8]) -> Result<()> {
        let files = &self.freshness.files;
        let declared = Fingerprint::declared(job, files);
        let key = self.key(&declared, job, variant);
        // The key was made from the newest versions, which must be those that the job read.
        if variant.volatile.is_some()
            || job.inputs.iter().chain(&variant.files).any(|file| files.was_edited(file))
        {
            return Ok(());
        }
        self.store.put(&key, entry)?;
        self.list(&declared.key(), encode(variant))
    }

    /// Two builds that do this at once may lose one variant, which is only a miss.
    fn list(&self, base: &Key, variant: Vec<u8>) -> Result<()> {
        let known = if variant.is_empty() { return Ok(()) } else { self.variants(base) };
        if known.first() == Some(&variant) {
            return Ok(());
        }
        let newest =
            [&variant].into_iter().chain(known.iter().filter(|other| **other != variant)).take(VARIANTS);
        self.store.put(base, &Fields::pack(newest))
    }

    /// Updates the statistics, and gives the first failure to write.
    pub fn close(self) -> Option<Error> {
        let (hits, misses) = (self.hits.into_inner(), self.misses.into_inner());
        if hits + misses > 0 {
            let _ = self.store.count(hits, misses);
        }
        self.trouble.into_inner()
    }
}
