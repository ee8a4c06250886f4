//! What earlier builds did. Texts and file versions are numbered in the order that the log gives them,
//! so that a header shared by a thousand jobs is stored, and checked, once.

use std::collections::{BTreeSet, HashMap};
use std::path::Path;

use super::contents::Contents;
use super::log::Log;
use crate::disk::Stamp;
use crate::error::Result;
use crate::graph::File;
use crate::text::Text;

pub type TextId = u32;
pub type VersionId = u32;

const HEADER: &str = "offcc state 3\n";

const TEXT: u8 = 0;
const VERSION: u8 = 1;
const RECORD: u8 = 2;
const MADE: u8 = 3;

/// The contents of a file at some time.
#[derive(Clone, Default)]
pub struct Version {
    pub file: TextId,
    pub stamp: Stamp,
    /// It was read so soon after a write that the stamp cannot vouch for it.
    pub is_racy: bool,
    pub contents: Contents,
}

/// The last successful run of a job.
#[derive(Clone, Default)]
pub struct Record {
    pub words: Vec<TextId>,
    pub env: Vec<TextId>,
    /// The declared ones first, then the headers.
    pub inputs: Vec<VersionId>,
    /// The first identifies the job.
    pub outputs: Vec<VersionId>,
    /// As `Lookalikes` has them.
    pub folders: Vec<VersionId>,
    pub lookalikes: Vec<TextId>,
}

#[derive(Default)]
pub struct Tables {
    texts: Vec<Text>,
    text_ids: HashMap<Text, TextId>,
    pub versions: Vec<Version>,
    /// By file.
    pub latest: HashMap<TextId, VersionId>,
    /// By first output.
    pub records: HashMap<TextId, Record>,
    /// Every file that a job has set out to write, for `clean`.
    made: BTreeSet<TextId>,
    /// Entries that a later one has replaced.
    outdated: usize,
}

pub struct State {
    pub tables: Tables,
    log: Log,
}

impl Tables {
    pub fn text(&self, id: TextId) -> &str {
        &self.texts[id as usize]
    }

    pub fn version(&self, id: VersionId) -> &Version {
        &self.versions[id as usize]
    }

    pub fn file(&self, id: TextId) -> File {
        File::decode(self.text(id))
    }

    pub fn made(&self) -> impl Iterator<Item = File> {
        self.made.iter().map(|&id| self.file(id))
    }

    /// Takes in one entry of the log, or refuses it if it makes no sense.
    fn apply(&mut self, entry: &[u8]) -> Option<()> {
        let (&tag, body) = entry.split_first()?;
        let mut numbers = body.as_chunks().0.iter().map(|bytes| u32::from_le_bytes(*bytes));
        let (texts, versions) = (self.texts.len() as u32, self.versions.len() as u32);
        let mut list = |limit: u32| {
            let count = numbers.next()? as usize;
            Some(numbers.by_ref().take(count).collect::<Vec<u32>>())
                .filter(|ids| ids.len() == count && ids.iter().all(|&id| id < limit))
        };
        match tag {
            TEXT => {
                let text: Text = std::str::from_utf8(body).ok()?.into();
                self.text_ids.insert(text.clone(), texts);
                self.texts.push(text);
            }
            VERSION => {
                let (numbers, contents) = body.split_at_checked(6 * 8)?;
                let &[file, is_racy, stamp @ ..] = <&[[u8; 8]; 6]>::try_from(numbers.as_chunks().0).ok()?;
                let [file, is_racy] = [file, is_racy].map(u64::from_le_bytes);
                let file = u32::try_from(file).ok().filter(|&file| file < texts)?;
                self.versions.push(Version {
                    file,
                    stamp: Stamp::decode(stamp),
                    is_racy: is_racy != 0,
                    contents: Contents::decode(contents)?,
                });
                self.outdated += usize::from(self.latest.insert(file, versions).is_some());
            }
            RECORD => {
                let record = Record {
                    words: list(texts)?,
                    env: list(texts)?,
                    inputs: list(versions)?,
                    outputs: list(versions)?,
                    folders: list(versions)?,
                    lookalikes: list(texts)?,
                };
                let key = self.version(*record.outputs.first()?).file;
                self.outdated += usize::from(self.records.insert(key, record).is_some());
            }
            MADE => self.made.extend(list(texts)?),
            _ => return None,
        }
        Some(())
    }
}

fn lists(tag: u8, lists: &[&[u32]]) -> Vec<u8> {
    let mut entry = vec![tag];
    for list in lists {
        entry.extend_from_slice(&(list.len() as u32).to_le_bytes());
        list.iter().for_each(|id| entry.extend_from_slice(&id.to_le_bytes()));
    }
    entry
}

impl State {
    pub fn open(path: &Path) -> Result<Self> {
        let mut tables = Tables::default();
        let log = Log::open(path, HEADER, |entry| tables.apply(entry))?;
        let mut state = Self { tables, log };
        if state.tables.outdated > 1000 + 2 * state.tables.latest.len() {
            state.compact()?;
        }
        Ok(state)
    }

    fn push(&mut self, entry: &[u8]) {
        self.tables.apply(entry).expect("the state reads what it writes");
        self.log.push(entry);
    }

    pub fn flush(&mut self) -> Result<()> {
        self.log.flush()
    }

    pub fn text_id(&mut self, text: &str) -> TextId {
        if !self.tables.text_ids.contains_key(text) {
            self.push(&[&[TEXT], text.as_bytes()].concat());
        }
        self.tables.text_ids[text]
    }

    pub fn file_id(&mut self, file: &File) -> TextId {
        self.text_id(&file.encode())
    }

    pub fn add_version(&mut self, Version { file, stamp, is_racy, contents }: Version) -> VersionId {
        let numbers = [file.into(), is_racy.into()].map(u64::to_le_bytes);
        self.push(
            &[&[VERSION], numbers.as_flattened(), stamp.encode().as_flattened(), &contents.encode()].concat(),
        );
        self.tables.latest[&file]
    }

    pub fn add_record(&mut self, record: &Record) {
        let Record { words, env, inputs, outputs, folders, lookalikes } = record;
        self.push(&lists(RECORD, &[words, env, inputs, outputs, folders, lookalikes]));
    }

    pub fn add_made<'a>(&mut self, files: impl IntoIterator<Item = &'a File>) {
        let mut ids: Vec<TextId> = files.into_iter().map(|file| self.file_id(file)).collect();
        ids.retain(|id| !self.tables.made.contains(id));
        if !ids.is_empty() {
            self.push(&lists(MADE, &[&ids]));
        }
    }

    /// Writes the log anew, with only what its current records refer to.
    fn compact(&mut self) -> Result<()> {
        let old = std::mem::take(&mut self.tables);
        self.log.clear()?;
        self.add_made(&old.made().collect::<Vec<_>>());
        let used: BTreeSet<VersionId> = old
            .records
            .values()
            .flat_map(|record| record.inputs.iter().chain(&record.outputs).chain(&record.folders))
            .copied()
            .collect();
        let mut renumbered = HashMap::new();
        for id in used {
            let file = self.text_id(old.text(old.version(id).file));
            renumbered.insert(id, self.add_version(Version { file, ..old.version(id).clone() }));
        }
        for record in old.records.values() {
            let [words, env, lookalikes] = [&record.words, &record.env, &record.lookalikes]
                .map(|ids| ids.iter().map(|&id| self.text_id(old.text(id))).collect());
            let [inputs, outputs, folders] = [&record.inputs, &record.outputs, &record.folders]
                .map(|ids| ids.iter().map(|id| renumbered[id]).collect());
            self.add_record(&Record { words, env, inputs, outputs, folders, lookalikes });
        }
        self.flush()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn compaction_shrinks_the_log_and_keeps_the_last_record() {
        let folder = tempfile::tempdir().unwrap();
        let (path, output) = (folder.path().join("state"), File::built("a.o"));
        let mut state = State::open(&path).unwrap();
        state.add_made([&output]);
        for size in 0..2000 {
            let (file, word) = (state.file_id(&output), state.text_id(&format!("-DRUN={size}")));
            let version = state.add_version(Version {
                file,
                stamp: Stamp { size, ..Stamp::default() },
                ..Version::default()
            });
            state.add_record(&Record { words: vec![word], outputs: vec![version], ..Record::default() });
        }
        state.flush().unwrap();
        drop(State::open(&path).unwrap());
        assert!(std::fs::metadata(&path).unwrap().len() < 300);

        let tables = State::open(&path).unwrap().tables;
        let record = tables.records.values().next().unwrap();
        assert_eq!(tables.text(record.words[0]), "-DRUN=1999");
        assert_eq!(tables.version(record.outputs[0]).stamp.size, 1999);
        assert_eq!(tables.made().collect::<Vec<_>>(), [output]);
    }
}
