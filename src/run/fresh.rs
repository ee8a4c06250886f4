//! Decides whether a job has to run, and notes what a run rested on.
//!
//! It need not run if its last run had the same command and variables, if its tools, inputs, headers and outputs
//! all have the contents that they had then, and if no new file can stand in for a header. Times only save
//! reading a file again.

use std::collections::HashSet;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant, SystemTime};

use super::contents::{CLOCK, Contents, Hash, LINES, TYPE_NAMES, UNLISTED, source_marks};
use super::files::{Files, Look, is_source};
use super::lookalikes::{self, Lookalikes};
use super::process::Success;
use super::reason::Reason;
use super::state::{Record, State, TextId, Version, VersionId};
use crate::disk::{Stamp, nanoseconds};
use crate::error::Result;
use crate::graph::{Action, Arg, Cwd, File, Job, OWN_FOLDER};

pub struct Freshness<'a> {
    pub files: Files<'a>,
    /// The first outputs of the jobs that succeeded while their sources were edited.
    unrecorded: Mutex<HashSet<File>>,
    has_unsteady_job: AtomicBool,
}

/// What a job read.
pub struct Sources {
    /// Its inputs, then its headers.
    pub read: Vec<(File, Look)>,
    pub lookalikes: Lookalikes,
}

pub struct Run {
    pub sources: Sources,
    pub outputs: Vec<(File, Look)>,
}

#[derive(Clone, Copy)]
pub struct Start {
    time: SystemTime,
    steady: Instant,
    /// Versions below this one were known by then.
    known: VersionId,
}

fn shows_lines(job: &Job, contents: &Contents) -> bool {
    contents.marks & if job.types_have_lines { LINES | TYPE_NAMES } else { LINES } != 0
}

/// As much of an input as has a bearing on the job's outputs.
pub fn meaning(job: &Job, file: &File, contents: &Contents) -> Hash {
    let tokens = contents.tokens.filter(|_| job.preprocessed.contains(file) && !shows_lines(job, contents));
    tokens.unwrap_or(contents.hash)
}

/// The preprocessed inputs that the tool does not read, since it reads their sources.
fn stand_ins(job: &Job) -> impl Iterator<Item = &File> {
    let is_named =
        |input: &File| job.args.iter().any(|arg| matches!(arg, Arg::Path { file, .. } if file == input));
    job.preprocessed.iter().filter(move |file| !is_named(file))
}

/// Whether a file with these marks can give another result with the same contents.
fn is_unsteady(job: &Job, marks: u8) -> bool {
    let has_fixed_date = || job.env.iter().any(|(name, _)| &**name == "SOURCE_DATE_EPOCH");
    marks & UNLISTED != 0 || marks & CLOCK != 0 && !has_fixed_date()
}

/// The same for the macros on its command line, where it is the job that expands them.
fn has_unsteady_macro(job: &Job) -> bool {
    let mut flags =
        job.args.iter().map(Arg::flag).filter(|flag| job.depfile.is_some() && flag.contains("__"));
    flags.any(|flag| is_unsteady(job, source_marks(flag.as_bytes())))
}

impl<'a> Freshness<'a> {
    pub fn new(files: Files<'a>) -> Self {
        Self { files, unrecorded: Mutex::default(), has_unsteady_job: false.into() }
    }

    fn unrecorded(&self) -> std::sync::MutexGuard<'_, HashSet<File>> {
        self.unrecorded.lock().expect("no thread panics under the lock")
    }

    /// Whether another build would run nothing, if no file changes.
    pub fn is_settled(&self) -> bool {
        self.unrecorded().is_empty()
            && !self.has_unsteady_job.load(Ordering::Relaxed)
            && !self.files.has_seen_edits()
    }

    fn command(&self, state: &mut State, job: &Job) -> Record {
        // offcc's own steps change with offcc.
        let version = matches!(job.action, Action::Step(_)).then(|| env!("CARGO_PKG_VERSION").to_owned());
        let words =
            job.words(self.files.folders).iter().chain(&version).map(|word| state.text_id(word)).collect();
        let env = job.env.iter().map(|(name, value)| state.text_id(&format!("{name}={value}"))).collect();
        Record { words, env, ..Record::default() }
    }

    fn shown(&self, file: &File) -> String {
        self.files.folders.relative(file, Cwd::Root)
    }

    /// `None` if the job is up to date.
    pub fn reason(&self, job: &Job) -> Option<Reason> {
        let mut known = self.files.lock();
        let key = known.state.file_id(&job.outputs[0]);
        let Some(old) = known.state.tables.records.get(&key).cloned() else {
            return Some(Reason::NeverBuilt);
        };
        if let Some(reason) = self.command_change(&mut known.state, job, &old) {
            return Some(reason);
        }
        let tables = &known.state.tables;
        let file = |id: VersionId| tables.file(tables.version(id).file);
        if let Some(&id) = old.inputs.iter().find(|&&id| is_unsteady(job, tables.version(id).contents.marks))
        {
            return Some(Reason::Unsteady(self.shown(&file(id))));
        }
        if has_unsteady_macro(job) {
            return Some(Reason::Unsteady("a flag".to_owned()));
        }
        // Most headers have been checked for an earlier job.
        let [inputs, outputs, folders] = [&old.inputs, &old.outputs, &old.folders].map(|ids| {
            let unchecked = ids.iter().filter(|&&id| !known.is_current(id));
            unchecked.map(|&id| (file(id), tables.version(id).clone())).collect::<Vec<_>>()
        });
        drop(known);
        if let Some(stand_in) = stand_ins(job).find(|file| self.unrecorded().contains(file)) {
            return Some(Reason::Input(self.shown(stand_in)));
        }
        let input = inputs.iter().find_map(|(file, then)| self.change(job, file, then, false));
        let has_changed = |(folder, then): &(File, Version)| {
            self.files.current(folder).is_none_or(|now| now.version.contents != then.contents)
        };
        input
            .or_else(|| outputs.iter().find_map(|(file, then)| self.change(job, file, then, true)))
            .or_else(|| folders.iter().any(has_changed).then(|| self.lookalike_change(job, old))?)
    }

    fn command_change(&self, state: &mut State, job: &Job, old: &Record) -> Option<Reason> {
        let new = self.command(state, job);
        if old.words != new.words {
            let (added, removed) = (only(state, &new.words, &old.words), only(state, &old.words, &new.words));
            return Some(Reason::Command { added, removed });
        }
        if let Some(changed) =
            [only(state, &new.env, &old.env), only(state, &old.env, &new.env)].concat().first()
        {
            return Some(Reason::Variable(changed.split('=').next().unwrap_or_default().to_owned()));
        }
        let mut is_new = |at: usize, input: &File| {
            let id = state.file_id(input);
            old.inputs.get(at).is_none_or(|&version| state.tables.version(version).file != id)
        };
        let (_, input) = job.inputs.iter().enumerate().find(|(at, input)| is_new(*at, input))?;
        Some(Reason::Input(self.shown(input)))
    }

    fn change(&self, job: &Job, file: &File, then: &Version, is_output: bool) -> Option<Reason> {
        let Some(Look { version: now, .. }) = self.files.current(file) else {
            return Some(Reason::Missing(self.shown(file)));
        };
        let is_same = now.contents.hash == then.contents.hash
            || meaning(job, file, &now.contents) == meaning(job, file, &then.contents);
        let is_replaced = job.tracks_inodes && !is_output && now.stamp.inode != then.stamp.inode;
        let reason = match is_same {
            true if !is_replaced => return None,
            true => Reason::Replaced,
            false if is_output => Reason::Output,
            false if matches!(&job.action, Action::Tool(tool) if tool == file) => Reason::Tool,
            false => Reason::Input,
        };
        Some(reason(self.shown(file)))
    }

    /// Something came or went in a folder that the job searches.
    fn lookalike_change(&self, job: &Job, old: Record) -> Option<Reason> {
        let headers = self.files_of(&old.inputs[job.inputs.len()..]);
        let Some(now) = self.sources(job, &headers, Files::current) else { return Some(Reason::NeverBuilt) };
        if now.lookalikes.has_precompiled {
            return Some(Reason::Lookalike("a .gch file".to_owned()));
        }
        let state = &mut self.files.lock().state;
        let ids: Vec<TextId> = now.lookalikes.paths.iter().map(|path| state.text_id(path)).collect();
        if ids != old.lookalikes {
            let changed = [only(state, &ids, &old.lookalikes), only(state, &old.lookalikes, &ids)].concat();
            return changed.into_iter().next().map(Reason::Lookalike);
        }
        state.add_record(&Record { folders: now.lookalikes.folders, ..old });
        None
    }

    fn files_of(&self, versions: &[VersionId]) -> Vec<File> {
        let tables = &self.files.lock().state.tables;
        versions.iter().map(|&id| tables.file(tables.version(id).file)).collect()
    }

    /// `None` if one of the files is missing.
    pub fn sources(
        &self,
        job: &Job,
        headers: &[File],
        look: fn(&Files<'a>, &File) -> Option<Look>,
    ) -> Option<Sources> {
        let files = job.inputs.iter().chain(headers);
        let read: Vec<_> =
            files.map(|file| Some((file.clone(), look(&self.files, file)?))).collect::<Option<_>>()?;
        Some(Sources { lookalikes: lookalikes::find(&self.files, job, &read[job.inputs.len()..]), read })
    }

    /// The sources that the job read itself, but for which a preprocessor's output stands. `None` if that output
    /// may not be theirs.
    pub fn origins(&self, job: &Job) -> Option<Vec<File>> {
        let mut origins = Vec::new();
        for stand_in in stand_ins(job) {
            let mut known = self.files.lock();
            let id = known.state.file_id(stand_in);
            let inputs = known.state.tables.records.get(&id).map(|record| record.inputs.clone());
            drop(known);
            origins.extend(self.files_of(&inputs.filter(|_| !self.unrecorded().contains(stand_in))?));
        }
        Some(origins)
    }

    /// Has `clean` know these files, even after a kill.
    pub fn will_write<'f>(&self, files: impl IntoIterator<Item = &'f File>) -> Result<()> {
        let state = &mut self.files.lock().state;
        state.add_made(files);
        state.flush()
    }

    /// Comes before a job runs. An edit to a file that has been seen shows whatever the clocks do.
    pub fn start(&self, job: &Job) -> Start {
        job.inputs.iter().for_each(|file| drop(self.files.current(file)));
        let known = self.files.lock().state.tables.versions.len() as VersionId;
        Start { time: SystemTime::now(), steady: Instant::now(), known }
    }

    /// Notes a successful run, unless something that it read has been edited: then the next build repeats it.
    /// Gives the run if its result can serve again. Each output is shown to `read` once.
    pub fn finish(
        &self,
        job: &Job,
        start: Start,
        success: &Success,
        mut read: impl FnMut(&File) -> Option<Look>,
    ) -> Option<Run> {
        self.files.lock().state.add_made(&success.listed);
        let written = job.outputs.iter().chain(&success.listed);
        let outputs: Vec<_> = written.map(|file| Some((file.clone(), read(file)?))).collect();
        let run = outputs.into_iter().collect::<Option<_>>().and_then(|outputs| {
            Some(Run { sources: self.unedited_sources(job, start, &success.headers)?, outputs })
        });
        let Some(run) = run else {
            self.unrecorded().insert(job.outputs[0].clone());
            return None;
        };
        self.record(job, &run);
        let is_unsteady =
            run.sources.read.iter().any(|(_, look)| is_unsteady(job, look.version.contents.marks))
                || has_unsteady_macro(job);
        self.has_unsteady_job.fetch_or(is_unsteady, Ordering::Relaxed);
        (!is_unsteady).then_some(run)
    }

    fn unedited_sources(&self, job: &Job, start: Start, headers: &[File]) -> Option<Sources> {
        let mut headers: Vec<File> = headers.iter().filter_map(|file| self.header(job, file)).collect();
        let mut origins = self.origins(job)?;
        origins.iter().all(|file| self.files.look(file).is_some_and(|look| !look.was_edited)).then_some(())?;
        // A preprocessor keeps no columns.
        let needs_layout =
            |file| self.files.current(file).is_none_or(|look| shows_lines(job, &look.version.contents));
        if job.preprocessed.iter().any(needs_layout) {
            headers.append(&mut origins);
        }
        let sources = self.sources(job, &headers, Files::look)?;

        // A header that no build has seen before has only its time to show an edit, and a time in the future
        // proves nothing.
        let now = SystemTime::now();
        let elapsed = now.duration_since(start.time).map(|elapsed| elapsed + Duration::from_millis(500));
        let has_clock_gone_back = !elapsed.is_ok_and(|elapsed| elapsed > start.steady.elapsed());
        let is_recent = |stamp: Stamp| (nanoseconds(start.time)..=nanoseconds(now)).contains(&stamp.changed);
        let is_edited = |(file, look): &(File, Look)| {
            let may_be_late = has_clock_gone_back || look.version.stamp.changed >= nanoseconds(start.time);
            look.was_edited || is_source(file) && look.id >= start.known && may_be_late
        };
        let is_new = |path: &String| {
            let path = self.files.folders.root.join(path);
            Stamp::of(&path).is_some_and(is_recent) && path.is_file()
        };
        let is_doubtful = sources.lookalikes.has_precompiled
            || sources.read.iter().any(is_edited)
            || sources.lookalikes.paths.iter().any(is_new);
        (!is_doubtful).then_some(sources)
    }

    /// A depfile's path as the graph would name it, unless it is a built input that the job declares.
    fn header(&self, job: &Job, file: &File) -> Option<File> {
        let out = self.files.folders.relative(&File::built(""), job.cwd);
        match file.text().strip_prefix(&out).filter(|path| !path.starts_with('/')).map(File::built) {
            Some(built) if job.inputs.contains(&built) => None,
            Some(built) if built.text().starts_with(OWN_FOLDER) => Some(built),
            _ => Some(file.clone()),
        }
    }

    pub fn record(&self, job: &Job, Run { sources, outputs }: &Run) {
        let state = &mut self.files.lock().state;
        let ids = |files: &[(File, Look)]| files.iter().map(|(_, look)| look.id).collect();
        let record = Record {
            inputs: ids(&sources.read),
            outputs: ids(outputs),
            folders: sources.lookalikes.folders.clone(),
            lookalikes: sources.lookalikes.paths.iter().map(|path| state.text_id(path)).collect(),
            ..self.command(state, job)
        };
        state.add_record(&record);
    }
}

/// The texts of `these` that are not among `those`.
fn only(state: &State, these: &[TextId], those: &[TextId]) -> Vec<String> {
    these.iter().filter(|id| !those.contains(id)).map(|&id| state.tables.text(id).to_owned()).collect()
}
