//! What builds keep for each other outside their output directories.

pub mod checked;
mod fields;
mod ledger;
mod store;

use std::path::{Path, PathBuf};

pub use checked::Key;
pub use fields::Fields;
use ledger::Ledger;
pub use store::Store;

pub const DEFAULT_LIMIT: u64 = 10 << 30;

/// Some thousands of answers.
const ANSWERS_LIMIT: u64 = 64 << 20;

pub struct Cache {
    pub root: PathBuf,
    /// What tools said of themselves, and the hashes of the large ones.
    pub answers: Store,
    /// The outputs and messages of jobs.
    pub results: Store,
}

impl Cache {
    /// The directories' names hold the version of what is in them, so that releases can share a cache.
    pub fn new(root: &Path, limit: u64) -> Self {
        Self {
            root: root.to_owned(),
            answers: Store::new(root.join("answers-2"), ANSWERS_LIMIT),
            results: Store::new(root.join("results-3"), limit),
        }
    }
}

/// Reads `500M`, `1.5 GiB` or a number of bytes. Every unit is a power of 1024.
pub fn parse_size(text: &str) -> Option<u64> {
    let text = text.trim().to_ascii_lowercase();
    let (number, unit) = text.split_at(text.find(char::is_alphabetic).unwrap_or(text.len()));
    let unit = unit.strip_suffix("ib").or(unit.strip_suffix('b')).unwrap_or(unit);
    let power = ["", "k", "m", "g", "t"].iter().position(|known| *known == unit)?;
    let number = number.trim().parse::<f64>().ok().filter(|number| *number >= 0.0)?;
    Some((number * 1024f64.powi(power as i32)) as u64)
}
