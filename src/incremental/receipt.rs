//! Shows that a stand-in from another process still stands for its sources.
//!
//! A compile reads the sources, but its result is kept under the stand-in's tokens. Within one build, an edit between
//! the two jobs is seen. Between two processes it takes a receipt: what the preprocessor read and looked for, and one
//! hash of that and of its output.

use std::path::Path;

use super::discover::{Discovered, Location};
use super::fingerprint::Fingerprint;
use super::freshness::Freshness;
use crate::cache::Fields;
use crate::disk;
use crate::graph::{File, Job, Kind, Step, Subject};

fn hash(freshness: &Freshness, read: &Discovered) -> String {
    // With this job, each file counts by its bytes alone.
    let plain = Job::step(Kind::Preprocess, &Subject::default(), Step::Copy);
    freshness.completed(&Fingerprint::default(), &plain, read).key().to_hex().to_string()
}

/// For a preprocess job whose result is sound. It has the files as `freshness` saw them for that job.
pub fn of(freshness: &Freshness, job: &Job, discovered: &Discovered) -> Vec<u8> {
    let files = [&job.inputs[..], &discovered.files, &job.outputs].concat();
    let lookups = discovered.lookups.clone();
    let read = Discovered { files, lookups, location: Location::Anywhere, ..Discovered::default() };
    Fields::pack([hash(freshness, &read).into()].iter().chain(&read.items()).map(|item| &**item))
}

/// Has `freshness` doubt `stand_in` unless the receipt at `path` holds. From then on it sees any edit itself.
pub fn check(freshness: &Freshness, stand_in: &File, path: &Path) {
    let holds = || {
        let texts: Vec<String> = Fields::texts(&disk::read(path).ok()?)?.collect();
        let (then, items) = texts.split_first()?;
        Some(hash(freshness, &Discovered::from_items(items.iter().map(String::as_str))?) == *then)
    };
    if holds() != Some(true) {
        freshness.doubt(stand_in);
    }
}
