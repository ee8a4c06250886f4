//! What the jobs of a finished run have read, for a caller that tells another build tool. A job that was skipped or
//! came from the cache has written no depfile.

use std::path::Path;

use super::discover::{Discovered, Scans};
use super::state::State;
use crate::disk;
use crate::error::Result;
use crate::graph::{Dirs, Job};

pub struct Records(State);

impl Records {
    pub fn open(state: &Path) -> Result<Self> {
        State::open(state).map(Self)
    }

    /// As of the job's last sound result. Where stand-ins show all, the headers are in the records of their jobs.
    pub fn discovered(&self, job: &Job) -> Option<Discovered> {
        Discovered::from_items(self.0.record(&job.outputs[0])?.discovered.iter().map(|item| &**item))
    }
}

/// For a job that has run and was not recorded, as when a file changed under it.
pub fn from_depfile(job: &Job, dirs: &Dirs) -> Result<Discovered> {
    let depfile = job.depfile.as_ref().map(|file| disk::read_text(&dirs.absolute(file))).transpose()?;
    Ok(Discovered::after(job, &depfile.unwrap_or_default(), dirs, &Scans::default()))
}
