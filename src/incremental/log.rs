//! An append-only file of checksummed records. A kill can only cost the last one, and a file of another
//! version, or a damaged part, reads as nothing.

use std::fs::{File, OpenOptions};
use std::io::Write;
use std::path::{Path, PathBuf};

use crate::disk;
use crate::error::{Error, Result};

pub struct Log {
    path: PathBuf,
    header: &'static str,
    file: File,
    pending: Vec<u8>,
}

fn checksum(payload: &[u8]) -> [u8; 4] {
    let [a, b, c, d, ..] = *blake3::hash(payload).as_bytes();
    [a, b, c, d]
}

impl Log {
    /// Hands each sound record to `read` until that refuses one, and cuts off the rest. The
    /// `header` names the format and its version.
    pub fn open(
        path: &Path,
        header: &'static str,
        mut read: impl FnMut(&[u8]) -> Option<()>,
    ) -> Result<Self> {
        disk::create_parent(path)?;
        // Writing through a link would cut off some other file.
        if path.is_symlink() {
            disk::remove(path)?;
        }
        let file =
            OpenOptions::new().append(true).create(true).open(path).map_err(Error::io("open", path))?;
        let data = disk::read(path)?;
        let mut log = Self { path: path.to_owned(), header, file, pending: Vec::new() };
        let Some(mut rest) = data.strip_prefix(header.as_bytes()) else {
            log.clear()?;
            return Ok(log);
        };
        while let Some((payload, tail)) = split_record(rest)
            && read(payload).is_some()
        {
            rest = tail;
        }
        if !rest.is_empty() {
            log.truncate(data.len() - rest.len())?;
        }
        Ok(log)
    }

    pub fn clear(&mut self) -> Result<()> {
        self.pending = self.header.into();
        self.truncate(0)
    }

    /// On Windows, a handle that appends may do nothing else.
    fn truncate(&self, length: usize) -> Result<()> {
        let file = OpenOptions::new().write(true).open(&self.path);
        file.and_then(|file| file.set_len(length as u64)).map_err(Error::io("write", &self.path))
    }

    pub fn push(&mut self, payload: &[u8]) {
        self.pending.extend_from_slice(&(payload.len() as u32).to_le_bytes());
        self.pending.extend_from_slice(&checksum(payload));
        self.pending.extend_from_slice(payload);
    }

    pub fn flush(&mut self) -> Result<()> {
        self.file.write_all(&std::mem::take(&mut self.pending)).map_err(Error::io("write", &self.path))
    }
}

fn split_record(data: &[u8]) -> Option<(&[u8], &[u8])> {
    let (length, data) = data.split_first_chunk()?;
    let (sum, data) = data.split_first_chunk()?;
    data.split_at_checked(u32::from_le_bytes(*length) as usize)
        .filter(|(payload, _)| checksum(payload) == *sum)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn records(path: &Path) -> (Log, Vec<Vec<u8>>) {
        let mut found = Vec::new();
        let log = Log::open(path, "test 1\n", |record| {
            found.push(record.to_vec());
            Some(())
        });
        (log.unwrap(), found)
    }

    #[test]
    fn a_log_cut_or_damaged_anywhere_gives_a_prefix_and_can_go_on() {
        let dir = tempfile::tempdir().unwrap();
        let path = dir.path().join("state");
        let written = [b"one".to_vec(), b"three".to_vec()];
        let mut log = records(&path).0;
        written.iter().for_each(|record| log.push(record));
        log.flush().unwrap();
        let whole = std::fs::read(&path).unwrap();
        assert_eq!(records(&path).1, written);

        for at in 0..whole.len() {
            let mut damaged = whole.clone();
            damaged[at] ^= 1;
            for bytes in [&whole[..at], &damaged] {
                std::fs::write(&path, bytes).unwrap();
                let (mut log, kept) = records(&path);
                assert!(kept.len() < 2 && written.starts_with(&kept));
                log.push(b"next");
                log.flush().unwrap();
                assert_eq!(records(&path).1, [kept, vec![b"next".to_vec()]].concat());
            }
        }
    }
}
