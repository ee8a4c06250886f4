//! A store's running totals, in one small file whose lock also orders evictions.

use std::fs::{File, OpenOptions};
use std::io::{self, Read, Seek, Write};
use std::path::Path;

#[derive(Clone, Copy, Debug, Default)]
pub struct Ledger {
    /// Never less than the entries hold. `None` if it has to be counted.
    pub bytes: Option<u64>,
    pub hits: u64,
    pub misses: u64,
}

impl Ledger {
    fn parse(text: &str) -> Option<Self> {
        let numbers: Vec<&str> = text.split_whitespace().collect();
        let [bytes, hits, misses] = numbers[..] else { return None };
        Some(Self { bytes: bytes.parse().ok(), hits: hits.parse().ok()?, misses: misses.parse().ok()? })
    }

    fn read_from(file: impl Read) -> Self {
        io::read_to_string(file.take(100)).ok().and_then(|text| Self::parse(&text)).unwrap_or_default()
    }

    #[cfg(feature = "cli")]
    pub(super) fn read(path: &Path) -> Self {
        // Windows lets nobody read what another has locked.
        let file = super::store::open_plain(path).filter(|file| !cfg!(windows) || file.lock_shared().is_ok());
        file.map(Self::read_from).unwrap_or_default()
    }

    /// Has `change` bring the totals up to date, while no other process does.
    pub(super) fn update(path: &Path, change: impl FnOnce(&mut Self) -> io::Result<()>) -> io::Result<()> {
        // Writing through a link would change a file that is not ours.
        if path.symlink_metadata().is_ok_and(|metadata| !metadata.is_file()) {
            std::fs::remove_file(path)?;
        }
        let mut file: File =
            OpenOptions::new().read(true).write(true).create(true).truncate(false).open(path)?;
        file.lock()?;
        let mut ledger = Self::read_from(&file);
        change(&mut ledger)?;
        let bytes = ledger.bytes.map_or("?".to_owned(), |bytes| bytes.to_string());
        let line = format!("{bytes} {} {}\n", ledger.hits, ledger.misses);
        file.rewind()?;
        file.write_all(line.as_bytes())?;
        file.set_len(line.len() as u64)
    }
}
