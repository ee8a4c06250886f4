//! Keeps the results of jobs in the cache, and takes them from it.
//!
//! A job's base key covers what is known before it runs: its command with the folders left abstract, its
//! variables, and the contents of its tools and inputs. A run then shows what else counted, which is its
//! [`Variant`]. The base key leads to the variants seen lately, and each of those gives the key of one result.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering};

use memchr::memmem;

use super::contents::Contents;
use super::files::{Files, Look};
use super::fresh::{Freshness, Run, Sources, Start, meaning};
use super::process::Success;
use crate::cache::{Fields, Key, Store};
use crate::disk;
use crate::error::{Error, Result};
use crate::graph::{Action, Arg, Cwd, File, Folders, Job, Sharing, Step};
use crate::text::Named;

/// Enough for the branches that someone switches between.
const VARIANTS: usize = 16;

pub struct Reuse<'a> {
    store: &'a Store,
    freshness: &'a Freshness<'a>,
    hits: AtomicU64,
    misses: AtomicU64,
    trouble: OnceLock<Error>,
}

/// How much of the build's folders a result holds.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Place {
    #[default]
    Nothing,
    /// The output folder as commands spell it, which is often just `build`.
    Spelling,
    Everything,
}

#[derive(Clone, Default, PartialEq, Eq)]
struct Variant {
    place: Place,
    /// The job printed messages, which have line numbers.
    is_exact: bool,
    headers: Vec<File>,
}

impl Variant {
    fn encode(&self) -> Vec<u8> {
        let mut fields = Fields::default();
        fields.push([self.place as u8, self.is_exact.into()]);
        self.headers.iter().map(File::encode).fold(&mut fields, Fields::push);
        fields.0
    }

    fn decode(bytes: &[u8]) -> Option<Self> {
        let fields = Fields::split(bytes)?;
        let (&&[place, is_exact], headers) = fields.split_first()? else { return None };
        let file = |field: &&[u8]| std::str::from_utf8(field).ok().map(File::decode);
        Some(Self {
            place: *[Place::Nothing, Place::Spelling, Place::Everything].get(usize::from(place))?,
            is_exact: is_exact != 0,
            headers: headers.iter().map(file).collect::<Option<_>>()?,
        })
    }
}

fn is_cached(job: &Job) -> bool {
    // offcc's other steps cost no more than a look-up.
    job.sharing != Sharing::Never && matches!(job.action, Action::Tool(_) | Action::Step(Step::LtoAssembly))
}

fn spelling(folders: &Folders) -> String {
    folders.relative(&File::built(""), Cwd::Root)
}

/// Looks for the folders' names in what a job made.
fn place(job: &Job, folders: &Folders, made: &[u8]) -> Place {
    let both = [&folders.root, &folders.out];
    let resolved = both.into_iter().filter_map(|folder| folder.canonicalize().ok());
    let names: Vec<String> =
        both.into_iter().cloned().chain(resolved).map(|folder| folder.to_string_lossy().into()).collect();
    let is_named = |name: &str| !name.is_empty() && memmem::find(made, name.as_bytes()).is_some();
    // Tools escape these characters, each in its own way.
    let may_hide = |name: &str| name.contains(|c: char| !c.is_ascii() || "\"\\".contains(c));
    if job.sharing == Sharing::Here
        || job.tracks_inodes
        || names.iter().any(|name| may_hide(name) || is_named(name))
    {
        Place::Everything
    } else if is_named(&spelling(folders)) {
        Place::Spelling
    } else {
        Place::Nothing
    }
}

impl<'a> Reuse<'a> {
    pub fn new(store: &'a Store, freshness: &'a Freshness<'a>) -> Self {
        Self { store, freshness, hits: 0.into(), misses: 0.into(), trouble: OnceLock::new() }
    }

    fn base(&self, job: &Job) -> Option<Fields> {
        let mut fields = Fields::default();
        match &job.action {
            Action::Tool(tool) => fields.push(tool.text()),
            Action::Step(step) => fields.push(step.name()).push(env!("CARGO_PKG_VERSION")),
        };
        fields.push([job.cwd as u8]).push(job.args.len().to_le_bytes()).push(job.env.len().to_le_bytes());
        for arg in &job.args {
            match arg {
                Arg::Text(text) => fields.push("text").push(&**text),
                Arg::Path { prefix, file } => fields.push("path").push(&**prefix).push(file.encode()),
                Arg::Folder { prefix, folder, is_full, suffix } => fields
                    .push("folder")
                    .push(&**prefix)
                    .push([*folder as u8, *is_full as u8])
                    .push(&**suffix),
            };
        }
        for (name, value) in job.env.iter() {
            fields.push(&**name).push(&**value);
        }
        job.outputs.iter().chain(&job.stdout).map(File::encode).fold(&mut fields, Fields::push);
        for file in &job.inputs {
            let look = self.freshness.files.current(file)?;
            fields.push(file.encode()).push(meaning(job, file, &look.version.contents));
        }
        Some(fields)
    }

    fn key(&self, job: &Job, base: &Key, variant: &Variant, sources: &Sources) -> Key {
        let (mut fields, folders) = (Fields::default(), self.freshness.files.folders);
        fields.push(base.as_bytes()).push(variant.encode());
        match variant.place {
            Place::Nothing => &mut fields,
            Place::Spelling => fields.push(spelling(folders)),
            Place::Everything => fields.push(format!("{folders:?}")),
        };
        for (file, Look { version, .. }) in &sources.read {
            fields.push(if variant.is_exact {
                version.contents.hash
            } else {
                meaning(job, file, &version.contents)
            });
            fields.push(if job.tracks_inodes { version.stamp.inode } else { 0 }.to_le_bytes());
        }
        sources.lookalikes.paths.iter().fold(&mut fields, |fields, path| fields.push(path)).key()
    }

    fn variants(&self, base: &Key) -> Vec<Variant> {
        let stored = self.store.get(base).unwrap_or_default();
        Fields::split(&stored).into_iter().flatten().filter_map(Variant::decode).collect()
    }

    /// Puts the job's outputs in place, and gives what it printed when it ran.
    pub fn restore(&self, job: &Job) -> Option<String> {
        let base = (is_cached(job) && self.freshness.origins(job).is_some()).then(|| self.base(job))??.key();
        // The plainest variant is the commonest, and is in no list.
        let listed = std::iter::once_with(|| self.variants(&base)).flatten();
        let messages = std::iter::once(Variant::default()).chain(listed).find_map(|variant| {
            let sources = self.freshness.sources(job, &variant.headers, Files::current)?;
            let entry = self.store.get(&self.key(job, &base, &variant, &sources));
            let entry = entry.filter(|_| !sources.lookalikes.has_precompiled)?;
            let (messages, outputs) = self.unpack(job, &entry)?;
            self.freshness.record(job, &Run { sources, outputs });
            Some(messages)
        });
        (if messages.is_some() { &self.hits } else { &self.misses }).fetch_add(1, Ordering::Relaxed);
        messages
    }

    /// An entry has the messages, then each output's contents, mode and bytes. It names no file: the job does.
    fn unpack(&self, job: &Job, entry: &[u8]) -> Option<(String, Vec<(File, Look)>)> {
        let (fields, files) = (Fields::split(entry)?, &self.freshness.files);
        let (messages, stored) = fields.split_first()?;
        let stored = stored.as_chunks::<3>().0;
        let mut names = job.outputs.clone();
        if let Some(at) = job.outputs.iter().position(|file| Some(file) == job.listing.as_ref()) {
            names.extend(std::str::from_utf8(stored.get(at)?[2]).ok()?.lines().map(File::built));
        }
        (names.len() == stored.len() && names.iter().all(File::is_in_out_dir)).then_some(())?;
        self.freshness.will_write(&names).ok()?;
        let output = |(file, [contents, mode, bytes]): (File, &[&[u8]; 3])| {
            disk::create(&files.folders.absolute(&file), bytes, *mode == [1]).ok()?;
            files.written(&file, Contents::decode(contents)?).map(|look| (file, look))
        };
        let outputs = names.into_iter().zip(stored).map(output).collect::<Option<_>>()?;
        Some((String::from_utf8_lossy(messages).into_owned(), outputs))
    }

    /// Whether a run of `job` would be kept. A cache that cannot be written only costs time.
    pub fn takes(&self, job: &Job) -> bool {
        is_cached(job) && self.trouble.get().is_none()
    }

    /// [`Freshness::finish`], and keeps the very bytes that it saw.
    pub fn finish(&self, job: &Job, start: Start, success: &Success, messages: &str) {
        let (mut entry, files) = (Fields::default(), &self.freshness.files);
        entry.push(messages);
        let run = self.freshness.finish(job, start, success, |file| {
            let (look, bytes) = files.load(file)?;
            let mode = [disk::is_executable(&files.folders.absolute(file)).into()];
            entry.push(look.version.contents.encode()).push(mode).push(bytes);
            Some(look)
        });
        if let Some(Err(error)) = run.and_then(|run| self.keep(job, &run, messages, &entry)) {
            let _ = self.trouble.set(error);
        }
    }

    fn keep(&self, job: &Job, run: &Run, messages: &str, entry: &Fields) -> Option<Result<()>> {
        let folders = self.freshness.files.folders;
        let is_exact = !messages.is_empty() && !job.preprocessed.is_empty();
        let mut headers: Vec<File> =
            run.sources.read[job.inputs.len()..].iter().map(|(file, _)| file.clone()).collect();
        let with_origins;
        let sources = match is_exact {
            true => {
                headers = crate::text::unique(headers.into_iter().chain(self.freshness.origins(job)?));
                with_origins = self.freshness.sources(job, &headers, Files::current)?;
                &with_origins
            }
            false => &run.sources,
        };
        let (base, variant) =
            (self.base(job)?.key(), Variant { place: place(job, folders, &entry.0), is_exact, headers });
        let key = self.key(job, &base, &variant, sources);
        // The base key was made from the newest versions, which must be those that the job read.
        let is_edited =
            |(file, _): &(File, Look)| self.freshness.files.current(file).is_none_or(|look| look.was_edited);
        (!sources.read.iter().any(is_edited))
            .then(|| self.store.put(&key, &entry.0).and_then(|()| self.list(&base, variant)))
    }

    /// Two builds that do this at once may lose one variant, which is only a miss.
    fn list(&self, base: &Key, variant: Variant) -> Result<()> {
        let known = self.variants(base);
        if variant == Variant::default() || known.first() == Some(&variant) {
            return Ok(());
        }
        let mut list = Fields::default();
        for variant in
            [&variant].into_iter().chain(known.iter().filter(|other| **other != variant)).take(VARIANTS)
        {
            list.push(variant.encode());
        }
        self.store.put(base, &list.0)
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
