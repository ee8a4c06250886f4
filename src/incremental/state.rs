//! What earlier builds did. Texts are numbered in the order that the log gives them, so that a header shared by a
//! thousand jobs is stored once.

use std::collections::HashMap;
use std::path::Path;

use super::contents::Contents;
use super::log::Log;
use crate::disk::Stamp;
use crate::error::Result;
use crate::graph::File;
use crate::text::Text;

pub type TextId = u32;

const HEADER: &str = "offcc state 5\n";

const TEXT: u8 = 0;
const VERSION: u8 = 1;
const RECORD: u8 = 2;

/// The contents of a file at some time.
#[derive(Clone, Copy, Default)]
pub struct Version {
    pub stamp: Stamp,
    /// It was read so soon after a write that the stamp cannot vouch for it.
    pub is_racy: bool,
    /// Of a built file: its type and permissions.
    pub mode: u32,
    pub contents: Contents,
}

/// The last successful run of a job.
#[derive(Clone, Default)]
pub struct Record {
    /// The parts of its fingerprint, then those of its outputs.
    pub parts: Vec<Text>,
    /// The items of what it discovered.
    pub discovered: Vec<Text>,
}

#[derive(Default)]
struct Tables {
    texts: Vec<Text>,
    text_ids: HashMap<Text, TextId>,
    /// The latest of each file.
    versions: HashMap<File, Version>,
    /// By first output.
    records: HashMap<File, [Vec<TextId>; 2]>,
    /// Entries that a later one has replaced.
    outdated: usize,
}

/// By default it knows nothing, and keeps nothing.
#[derive(Default)]
pub struct State {
    tables: Tables,
    log: Option<Log>,
}

impl Tables {
    fn record(&self, output: &File) -> Option<Record> {
        let texts = |ids: &Vec<TextId>| ids.iter().map(|&id| self.texts[id as usize].clone()).collect();
        self.records
            .get(output)
            .map(|[parts, discovered]| Record { parts: texts(parts), discovered: texts(discovered) })
    }

    /// Takes in one entry of the log, or refuses it if it makes no sense.
    fn apply(&mut self, entry: &[u8]) -> Option<()> {
        let (&tag, body) = entry.split_first()?;
        if tag == TEXT {
            let text: Text = std::str::from_utf8(body).ok()?.into();
            self.text_ids.insert(text.clone(), self.texts.len() as TextId);
            self.texts.push(text);
            return Some(());
        }
        let (&file, body) = body.split_first_chunk()?;
        let (&number, body) = body.split_first_chunk()?;
        let (file, number) =
            (File::decode(self.texts.get(u32::from_le_bytes(file) as usize)?), u32::from_le_bytes(number));
        let is_replaced = match tag {
            VERSION => {
                let (stamp, [is_racy, contents @ ..]) = body.split_at_checked(32)? else { return None };
                let (stamp, contents) =
                    (Stamp::decode(stamp.as_chunks().0.try_into().ok()?), Contents::decode(contents)?);
                self.versions
                    .insert(file, Version { stamp, is_racy: *is_racy != 0, mode: number, contents })
                    .is_some()
            }
            RECORD => {
                let ids: Vec<TextId> =
                    body.as_chunks().0.iter().map(|bytes| u32::from_le_bytes(*bytes)).collect();
                ids.iter().all(|&id| (id as usize) < self.texts.len()).then_some(())?;
                let (parts, discovered) = ids.split_at_checked(number as usize)?;
                self.records.insert(file, [parts.to_vec(), discovered.to_vec()]).is_some()
            }
            _ => return None,
        };
        self.outdated += usize::from(is_replaced);
        Some(())
    }
}

impl State {
    pub fn open(path: &Path) -> Result<Self> {
        let mut tables = Tables::default();
        let log = Log::open(path, HEADER, |entry| tables.apply(entry))?;
        let mut state = Self { tables, log: Some(log) };
        if state.tables.outdated > 1000 + 2 * state.tables.versions.len() {
            state.compact()?;
        }
        Ok(state)
    }

    pub fn flush(&mut self) -> Result<()> {
        self.log.as_mut().map_or(Ok(()), Log::flush)
    }

    pub fn version(&self, file: &File) -> Option<Version> {
        self.tables.versions.get(file).copied()
    }

    pub fn record(&self, output: &File) -> Option<Record> {
        self.tables.record(output)
    }

    pub fn add_version(&mut self, file: &File, Version { stamp, is_racy, mode, contents }: Version) {
        self.push_about(
            VERSION,
            file,
            mode,
            &[stamp.encode().as_flattened(), &[is_racy.into()], &contents.encode()].concat(),
        );
    }

    pub fn add_record(&mut self, output: &File, Record { parts, discovered }: &Record) {
        let ids: Vec<u8> =
            parts.iter().chain(discovered).flat_map(|text| self.text_id(text).to_le_bytes()).collect();
        self.push_about(RECORD, output, parts.len() as u32, &ids);
    }

    fn push_about(&mut self, tag: u8, file: &File, number: u32, body: &[u8]) {
        let file = self.text_id(&file.encode());
        self.push(&[&[tag][..], &file.to_le_bytes(), &number.to_le_bytes(), body].concat());
    }

    fn push(&mut self, entry: &[u8]) {
        self.tables.apply(entry).expect("the state reads what it writes");
        self.log.iter_mut().for_each(|log| log.push(entry));
    }

    fn text_id(&mut self, text: &str) -> TextId {
        self.tables.text_ids.get(text).copied().unwrap_or_else(|| {
            self.push(&[&[TEXT], text.as_bytes()].concat());
            self.tables.texts.len() as TextId - 1
        })
    }

    /// Writes the log anew, with only its latest entries.
    fn compact(&mut self) -> Result<()> {
        let old = std::mem::take(&mut self.tables);
        self.log.as_mut().map_or(Ok(()), Log::clear)?;
        old.versions.iter().for_each(|(file, &version)| self.add_version(file, version));
        old.records
            .keys()
            .for_each(|output| self.add_record(output, &old.record(output).unwrap_or_default()));
        self.flush()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn compaction_shrinks_the_log_and_keeps_the_last_record() {
        let directory = tempfile::tempdir().unwrap();
        let (path, output) = (directory.path().join("state"), File::built("a.o"));
        let mut state = State::open(&path).unwrap();
        for size in 0..2000 {
            state.add_version(
                &output,
                Version { stamp: Stamp { size, ..Stamp::default() }, ..Version::default() },
            );
            state.add_record(
                &output,
                &Record { parts: vec![format!("-DRUN={size}").into()], discovered: vec!["a.h".into()] },
            );
        }
        state.flush().unwrap();
        drop(State::open(&path).unwrap());
        assert!(std::fs::metadata(&path).unwrap().len() < 300);

        let state = State::open(&path).unwrap();
        let record = state.record(&output).unwrap();
        assert_eq!((&*record.parts[0], &*record.discovered[0]), ("-DRUN=1999", "a.h"));
        assert_eq!(state.version(&output).unwrap().stamp.size, 1999);
    }
}
