//! A job's identity, as a list of parts. Its hash is the cache key, and the first part that differs from the last
//! build's is the reason to run.

use std::collections::HashSet;

use super::contents::Contents;
use super::discover::{Discovered, Location};
use super::files::Files;
use super::lookups::{Finder, joined};
use super::reason::Reason;
use crate::cache::{Fields, Key};
use crate::disk;
use crate::graph::{Action, Arg, Cwd, Dirs, File, Job};
use crate::source::{Digest, Features};
use crate::text::{Named, Text};

/// Each part begins with one of these. Its name follows, and then a NUL and its value, if it has one.
const ARGUMENT: char = 'a';
const VARIABLE: char = 'v';
const INPUT: char = 'f';
const INODE: char = 'i';
const FOUND: char = 'e';
const LOCATION: char = 'l';
const OUTPUT: char = 'o';

/// The value of a file that is not there.
const MISSING: &str = "-";

#[derive(Clone, Default, PartialEq, Eq)]
pub struct Fingerprint(pub Vec<Text>);

/// The hash that stands for a preprocessed input, if its line numbers cannot reach the job's result and it shows all
/// that the tool reads.
pub fn tokens<'c>(job: &Job, file: &File, contents: &'c Contents) -> Option<&'c [u8; 32]> {
    let Digest { tokens, indented, features, .. } =
        contents.digest.as_ref().filter(|_| job.preprocessed.contains(file))?;
    let shows_lines = job.needs_lines
        || features.has(Features::LINES)
        || job.types_have_lines && features.has(Features::TYPE_NAMES);
    let is_partial = job.stand_ins().any(|stand_in| stand_in == file) && hides_something(*features);
    (!shows_lines && !is_partial).then_some(if job.warns_of_layout { indented } else { tokens })
}

/// Whether it has preprocessed inputs, and each counts only by its tokens.
pub fn goes_by_tokens(job: &Job, files: &Files) -> bool {
    let is_enough = |file| files.current(file).is_some_and(|now| tokens(job, file, &now.contents).is_some());
    !job.preprocessed.is_empty() && job.preprocessed.iter().all(is_enough)
}

/// Whether a compiler that reads the source can see what the preprocessor's output does not show.
pub fn hides_something(features: Features) -> bool {
    features.has(Features::OPAQUE_DIRECTIVE) || features.has(Features::ASSEMBLER_FILES)
}

fn hex(hash: &[u8; 32]) -> impl AsRef<str> + use<> {
    blake3::Hash::from(*hash).to_hex()
}

impl Fingerprint {
    /// What is known before the job runs.
    pub fn declared(job: &Job, files: &Files) -> Self {
        let mut parts = Self::default();
        match &job.action {
            Action::Tool(tool) => parts.push(ARGUMENT, tool.text(), &[]),
            // offcc's own steps change with offcc.
            Action::Step(step) => parts.push(ARGUMENT, step.name(), &[env!("CARGO_PKG_VERSION")]),
        }
        let is_portable = job.incidental_args().next().is_some() && goes_by_tokens(job, files);
        for arg in &job.args {
            match arg {
                Arg::Incidental(_) if is_portable => {}
                Arg::Text(text) | Arg::Incidental(text) => parts.push(ARGUMENT, text, &[]),
                Arg::Path { prefix, file } => {
                    parts.push(ARGUMENT, &[prefix, file.text()].concat(), &[&file.encode()[..1]])
                }
                Arg::Dir { prefix, dir, is_full, suffix } => parts.push(
                    ARGUMENT,
                    &format!("{prefix}<{dir:?}>{suffix}"),
                    &[if *is_full { "full" } else { "" }],
                ),
            }
        }
        parts.push(LOCATION, if job.cwd == Cwd::Root { "root" } else { "out" }, &[]);
        job.outputs.iter().chain(&job.stdout).for_each(|file| parts.push(LOCATION, file.text(), &[]));
        job.env.iter().for_each(|(name, value)| parts.push(VARIABLE, name, &[value]));
        let counts = |file: &&File| {
            !(job.order_only.contains(file) || is_portable && job.id_file.as_ref() == Some(file))
        };
        job.inputs.iter().filter(counts).for_each(|file| parts.push_input(job, file, files, false));
        parts
    }

    /// Adds what a run has shown to count as well.
    pub fn with(mut self, job: &Job, discovered: &Discovered, files: &Files, finder: &mut Finder) -> Self {
        let by_lines = job.preprocessed.iter().filter(|_| discovered.needs_lines);
        by_lines.chain(&discovered.files).for_each(|file| self.push_input(job, file, files, true));
        if discovered.needs_origin {
            job.incidental_args().for_each(|text| self.push(ARGUMENT, text, &[]));
            let id = job.inputs.iter().filter(|&file| job.id_file.as_ref() == Some(file));
            id.for_each(|file| self.push_input(job, file, files, true));
        }
        job.id_owner
            .iter()
            .filter(|_| discovered.needs_owner)
            .for_each(|name| self.push(LOCATION, name, &["owner"]));
        let read: HashSet<String> = discovered.files.iter().map(|file| joined("", file.text())).collect();
        for found in finder.find(&discovered.lookups).iter().filter(|found| !read.contains(&*found.path)) {
            self.push(FOUND, &found.path, &[found.target.as_deref().unwrap_or_default()]);
        }
        match discovered.location {
            Location::Anywhere => {}
            Location::Spelling => self.push(LOCATION, &files.dirs.relative(&File::built(""), Cwd::Root), &[]),
            Location::Root => self.push(LOCATION, &format!("{:?}", files.dirs.root), &[]),
            Location::Here => self.push(LOCATION, &format!("{:?}", files.dirs), &[]),
        }
        self
    }

    /// The state keeps the outputs too, so that one that was changed is made again.
    pub fn with_outputs<'f>(mut self, outputs: impl IntoIterator<Item = &'f File>, files: &Files) -> Self {
        for file in outputs {
            match files.current(file) {
                Some(now) => self.push(
                    OUTPUT,
                    &file.encode(),
                    &[hex(&now.contents.hash).as_ref(), &now.mode.to_string()],
                ),
                None => self.push(OUTPUT, &file.encode(), &[MISSING]),
            }
        }
        self
    }

    fn push_input(&mut self, job: &Job, file: &File, files: &Files, is_exact: bool) {
        let name = file.encode();
        let Some(version) = files.current(file) else { return self.push(INPUT, &name, &[MISSING]) };
        match tokens(job, file, &version.contents).zip(version.contents.digest).filter(|_| !is_exact) {
            // Otherwise line markers in its outputs would name the files of another checkout.
            Some((tokens, digest)) if job.incidental_args().next().is_none() => {
                self.push(INPUT, &name, &[hex(tokens).as_ref(), hex(&digest.files).as_ref()])
            }
            Some((tokens, _)) => self.push(INPUT, &name, &[hex(tokens).as_ref()]),
            None => self.push(INPUT, &name, &[hex(&version.contents.hash).as_ref()]),
        }
        if job.tracks_inodes && matches!(file, File::Given(_)) {
            let device = disk::device(&files.dirs.absolute(file));
            self.push(INODE, &name, &[&format!("{device} {}", version.stamp.inode)]);
        }
    }

    fn push(&mut self, kind: char, name: &str, values: &[&str]) {
        let mut part = String::with_capacity(name.len() + 80);
        part.push(kind);
        part.push_str(name);
        values.iter().for_each(|value| part.extend(["\0", value]));
        self.0.push(part.into());
    }

    pub fn key(&self) -> Key {
        self.0.iter().fold(&mut Fields::default(), |fields, part| fields.push(&**part)).key()
    }

    pub fn has_missing_file(&self) -> bool {
        self.parts().any(|(kind, _, value)| (kind == INPUT || kind == OUTPUT) && value == MISSING)
    }

    pub fn outputs(&self) -> Vec<File> {
        self.parts().filter(|(kind, ..)| *kind == OUTPUT).map(|(_, name, _)| File::decode(name)).collect()
    }

    fn parts(&self) -> impl Iterator<Item = (char, &str, &str)> {
        self.0.iter().map(|part| {
            let mut chars = part.chars();
            let kind = chars.next().unwrap_or_default();
            let (name, value) = chars.as_str().split_once('\0').unwrap_or((chars.as_str(), ""));
            (kind, name, value)
        })
    }

    /// What tells it from `old`, which it differs from.
    pub fn change(&self, old: &Self, job: &Job, dirs: &Dirs) -> Reason {
        let (new, old): (Vec<_>, Vec<_>) = (self.parts().collect(), old.parts().collect());
        let [added, removed] = [(&new, &old), (&old, &new)].map(|(these, those)| {
            let those: HashSet<_> = those.iter().collect();
            these.iter().filter(|part| !those.contains(part)).collect::<Vec<_>>()
        });
        let shown = |name: &str| dirs.relative(&File::decode(name), Cwd::Root);
        match added.iter().chain(&removed).min_by_key(|(kind, ..)| {
            [ARGUMENT, VARIABLE, INPUT, INODE, FOUND, LOCATION]
                .iter()
                .position(|known| known == kind)
                .unwrap_or(usize::MAX)
        }) {
            Some((VARIABLE, name, _)) => Reason::Variable(name.to_string()),
            Some((INPUT | OUTPUT, name, MISSING)) => Reason::Missing(shown(name)),
            Some((INPUT, name, _)) if matches!(&job.action, Action::Tool(tool) if tool.encode() == *name) => {
                Reason::Tool(shown(name))
            }
            Some((INPUT, name, _)) => Reason::Input(shown(name)),
            Some((INODE, name, _)) => Reason::Replaced(shown(name)),
            Some((FOUND, path, _)) => Reason::Lookup(path.to_string()),
            Some((LOCATION, ..)) => Reason::Moved,
            Some((OUTPUT, name, _)) => Reason::Output(shown(name)),
            _ => {
                let [added, removed] = [added, removed].map(|parts| {
                    parts
                        .iter()
                        .filter(|(kind, ..)| *kind == ARGUMENT)
                        .map(|(_, name, _)| name.to_string())
                        .collect()
                });
                Reason::Command { added, removed }
            }
        }
    }
}
