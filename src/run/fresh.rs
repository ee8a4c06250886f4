//! Decides whether a job has to run.
//!
//! It need not if its last run had the same command and variables, and if its tool, inputs, headers and
//! outputs all have the contents that they had then. Times only save reading a file again.

use std::collections::HashMap;
use std::fmt;
use std::time::SystemTime;

use super::state::{Record, State, TextId, Version, VersionId};
use crate::disk::{Stamp, nanoseconds};
use crate::graph::{Action, Cwd, File, Folders, Job};
use crate::text::shell_line;

/// Why a job runs.
#[derive(Clone, Debug)]
pub enum Reason {
    NeverBuilt,
    Command { added: Vec<String>, removed: Vec<String> },
    Variable(String),
    Tool(String),
    Input(String),
    Replaced(String),
    Missing(String),
    Output(String),
}

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NeverBuilt => f.write_str("it has not been built before"),
            Self::Command { added, removed } => {
                f.write_str("the command changed")?;
                let mut changes = [("added", added), ("removed", removed)]
                    .into_iter()
                    .filter(|(_, words)| !words.is_empty());
                changes.try_for_each(|(verb, words)| {
                    let short: String = shell_line(words.iter().map(String::as_str))
                        .replace('\n', " ")
                        .chars()
                        .take(200)
                        .collect();
                    write!(f, "; {verb} {short}")
                })
            }
            Self::Variable(name) => write!(f, "the variable {name} changed"),
            Self::Tool(path) => write!(f, "the tool {path} changed"),
            Self::Input(path) => write!(f, "{path} changed"),
            Self::Replaced(path) => write!(f, "{path} was replaced by another file"),
            Self::Missing(path) => write!(f, "{path} is missing"),
            Self::Output(path) => write!(f, "the output {path} was changed"),
        }
    }
}

pub struct Freshness<'a> {
    pub state: State,
    folders: &'a Folders,
    /// The files that this build has looked at; `None` for those that are missing.
    current: HashMap<TextId, Option<VersionId>>,
}

impl<'a> Freshness<'a> {
    pub fn new(state: State, folders: &'a Folders) -> Self {
        Self { state, folders, current: HashMap::new() }
    }

    /// Every file from outside the build that a job depends on.
    pub fn given_files(&self) -> impl Iterator<Item = File> {
        let present = self.current.iter().filter(|(_, version)| version.is_some());
        present.map(|(&id, _)| self.state.tables.file(id)).filter(|file| matches!(file, File::Given(_)))
    }

    fn current(&mut self, file: TextId) -> Option<VersionId> {
        self.current.get(&file).copied().unwrap_or_else(|| self.look(file).map(|(version, _)| version))
    }

    /// Looks at the file again, and reads it if it may have changed.
    fn look(&mut self, id: TextId) -> Option<(VersionId, Stamp)> {
        self.current.insert(id, None);
        let file = self.state.tables.file(id);
        let path = self.folders.absolute(&file);
        let stamp = Stamp::of(&path)?;
        let known = self
            .state
            .tables
            .latest
            .get(&id)
            .copied()
            .filter(|&known| self.state.tables.version(known).stamp == stamp);
        let version = match known {
            Some(version) => version,
            None => {
                let hash = blake3::Hasher::new()
                    .update_reader(std::fs::File::open(&path).ok()?)
                    .ok()?
                    .finalize()
                    .into();
                // A second write within one tick of the file system's clock would leave the stamp as it is.
                let tick = if stamp.changed % 1_000_000_000 == 0 { 2_000_000_000 } else { 20_000_000 };
                let is_racy = matches!(file, File::Given(_))
                    && nanoseconds(SystemTime::now()).abs_diff(stamp.changed) < tick;
                let stamp = if is_racy { Stamp { changed: 0, ..stamp } } else { stamp };
                self.state.add_version(Version { file: id, stamp, hash })
            }
        };
        self.current.insert(id, Some(version));
        Some((version, stamp))
    }

    fn command(&mut self, job: &Job) -> Record {
        // offcc's own steps change with offcc.
        let version = matches!(job.action, Action::Step(_)).then(|| env!("CARGO_PKG_VERSION").to_owned());
        let words =
            job.words(self.folders).iter().chain(&version).map(|word| self.state.text_id(word)).collect();
        let env =
            job.env.iter().map(|(name, value)| self.state.text_id(&format!("{name}={value}"))).collect();
        Record { words, env, ..Record::default() }
    }

    /// `None` if the job is up to date.
    pub fn reason(&mut self, job: &Job) -> Option<Reason> {
        let key = self.state.file_id(&job.outputs[0]);
        let Some(old) = self.state.tables.records.get(&key).cloned() else { return Some(Reason::NeverBuilt) };
        let new = self.command(job);
        let only = |these: &[TextId], those: &[TextId]| -> Vec<String> {
            these
                .iter()
                .filter(|id| !those.contains(id))
                .map(|&id| self.state.tables.text(id).to_owned())
                .collect()
        };
        if old.words != new.words {
            return Some(Reason::Command {
                added: only(&new.words, &old.words),
                removed: only(&old.words, &new.words),
            });
        }
        if let Some(changed) = [only(&new.env, &old.env), only(&old.env, &new.env)].concat().first() {
            return Some(Reason::Variable(changed.split('=').next().unwrap_or_default().to_owned()));
        }
        for (at, input) in job.inputs.iter().enumerate() {
            let id = self.state.file_id(input);
            if old.inputs.get(at).is_none_or(|&version| self.state.tables.version(version).file != id) {
                return Some(Reason::Input(self.folders.relative(input, Cwd::Root)));
            }
        }
        let files = old
            .inputs
            .iter()
            .map(|&version| (version, false))
            .chain(old.outputs.iter().map(|&version| (version, true)));
        files.into_iter().find_map(|(version, is_output)| self.change(job, version, is_output))
    }

    fn change(&mut self, job: &Job, version: VersionId, is_output: bool) -> Option<Reason> {
        let then = *self.state.tables.version(version);
        let now = self.current(then.file).map(|now| *self.state.tables.version(now));
        let is_replaced =
            |now: &Version| job.tracks_inodes && !is_output && now.stamp.inode != then.stamp.inode;
        if now.is_some_and(|now| now.hash == then.hash && !is_replaced(&now)) {
            return None;
        }
        let file = self.state.tables.file(then.file);
        let path = self.folders.relative(&file, Cwd::Root);
        Some(match now {
            None => Reason::Missing(path),
            Some(_) if is_output => Reason::Output(path),
            Some(_) if matches!(&job.action, Action::Tool(tool) if *tool == file) => Reason::Tool(path),
            Some(now) if now.hash == then.hash => Reason::Replaced(path),
            Some(_) => Reason::Input(path),
        })
    }

    /// Notes a successful run, unless an input was edited while it ran: then the next build repeats it.
    pub fn record(&mut self, job: &Job, started: SystemTime, headers: &[File], listed: &[File]) {
        let during = nanoseconds(started)..=nanoseconds(SystemTime::now());
        let mut record = self.command(job);
        let mut is_sound = true;
        let inputs = job.inputs.iter().chain(headers).map(|file| (file, false));
        for (file, is_output) in inputs.chain(job.outputs.iter().chain(listed).map(|file| (file, true))) {
            let id = self.state.file_id(file);
            match self.look(id) {
                Some((version, _)) if is_output => record.outputs.push(version),
                Some((version, stamp)) if !during.contains(&stamp.changed) => record.inputs.push(version),
                _ => is_sound = false,
            }
        }
        self.state.add_made(listed);
        if is_sound {
            self.state.add_record(&record);
        }
    }
}
