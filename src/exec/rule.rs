//! Runs one job of a graph whose order another build tool keeps. Each job has a state of its own, so that those of one
//! directory need no lock.

use std::path::PathBuf;

use super::{Options, Reporter, run_jobs};
use crate::cache::Cache;
use crate::children::Group;
use crate::disk;
use crate::error::Result;
use crate::graph::{Dirs, File, Graph, Job, Kind, OWN_DIR};
use crate::incremental::discover::Discovered;
use crate::incremental::records::{Records, from_depfile};
use crate::incremental::{Freshness, receipt};
use crate::owned::Owned;
use crate::text::fingerprint;

pub struct Done {
    /// What the result rests on beyond the job's inputs, whether the job ran or not.
    pub discovered: Discovered,
    /// Its outputs may not be what its sources give now.
    pub is_doubtful: bool,
}

/// A file about the job whose first output this is.
fn own_file(output: &File, extension: &str, dirs: &Dirs) -> PathBuf {
    dirs.out.join(OWN_DIR).join("rules").join(format!("{}.{extension}", fingerprint(output.text())))
}

pub fn run(
    job: &Job,
    dirs: &Dirs,
    cache: &Cache,
    options: Options,
    reporter: &mut dyn Reporter,
) -> Result<Done> {
    let graph = Graph { jobs: vec![job.clone()], products: Vec::new() };
    let [state, own_receipt] =
        ["state", "receipt"].map(|extension| own_file(&job.outputs[0], extension, dirs));
    let freshness = Freshness::open(&state, &graph, dirs, Some(&cache.answers))?;
    job.stand_ins().for_each(|file| receipt::check(&freshness, file, &own_file(file, "receipt", dirs)));
    disk::remove(&own_receipt)?;
    let owned = Owned::read(&dirs.out);
    let outcome = run_jobs(&graph, &freshness, Some(cache), owned, options, Group::inherited(), reporter)?;
    if let Some(failure) = outcome.failures.into_iter().next() {
        return Err(failure.error);
    }
    let is_doubtful = freshness.is_doubtful(job);
    // A doubtful run may have left the record of an earlier one.
    let recorded = if is_doubtful { None } else { Records::open(&state)?.discovered(job) };
    let discovered = recorded.map_or_else(|| from_depfile(job, dirs), Ok)?;
    if job.kind == Kind::Preprocess && !is_doubtful {
        disk::write(&own_receipt, receipt::of(&freshness, job, &discovered))?;
    }
    Ok(Done { discovered, is_doubtful })
}
