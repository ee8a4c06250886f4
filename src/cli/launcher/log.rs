//! `OFFCC_LOG`: a line of JSON for each call.

use std::io::Write;
use std::path::Path;
use std::time::Duration;

use super::refusal::Refusal;
use crate::probe::Machine;
use crate::text::Named;

pub const VARIABLE: &str = "OFFCC_LOG";

/// What became of a call.
#[derive(Default)]
pub struct Record {
    pub source: Option<String>,
    pub refusal: Option<Refusal>,
    pub has_failed: bool,
    /// The stages that compiled, each with its architecture.
    pub ran: Vec<String>,
    /// Which kernels those compiled, and why.
    pub notes: Vec<String>,
    /// The number of those that came from the cache.
    pub restored: usize,
    pub time: Duration,
    pub saved: Duration,
}

pub const HIT: &str = "hit";
pub const PARTIAL_HIT: &str = "partial-hit";
pub const MISS: &str = "miss";

impl Record {
    /// One of the three above, or why the compiler had the last word.
    pub fn outcome(&self) -> &'static str {
        match self.refusal.or(self.has_failed.then_some(Refusal::CompileError)) {
            Some(refusal) => refusal.name(),
            None if self.ran.is_empty() => HIT,
            None if self.restored > 0 => PARTIAL_HIT,
            None => MISS,
        }
    }
}

pub fn append(compiler: &Path, record: &Record) {
    let Some(path) = Machine::untracked_var(VARIABLE) else { return };
    let line = serde_json::json!({
        "version": 1,
        "compiler": compiler.to_string_lossy(),
        "source": record.source,
        "outcome": record.outcome(),
        "ran": record.ran,
        "kernels": record.notes,
        "seconds": record.time.as_secs_f64(),
        "saved": record.saved.as_secs_f64(),
    });
    // One write keeps the lines of concurrent calls apart.
    let file = std::fs::File::options().append(true).create(true).open(path);
    let _ = file.and_then(|mut file| file.write_all(format!("{line}\n").as_bytes()));
}
