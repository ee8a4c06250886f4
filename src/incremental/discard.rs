//! Intermediate files that a build need not keep: one CUTLASS source has 25 MB of preprocessed text.
//!
//! The state remembers what they held. While no job of a source has to run, that memory stands for the files. Otherwise
//! they count as missing, and come back from the cache or from their jobs.

use std::collections::{HashMap, HashSet};

use super::Freshness;
use crate::disk::{self, Stamp};
use crate::error::Result;
use crate::graph::{File, Graph, Job, Kind, OWN_DIR};

/// Smaller files are not worth a job's running again.
const LARGE: u64 = 32 << 10;

/// The jobs of one source share files that not all of them declare. An image can be published again without them.
fn family(job: &Job) -> (&str, Option<&str>) {
    (&job.subject.artifact, job.subject.source.as_deref().filter(|_| job.kind != Kind::Publish))
}

/// The outputs that only jobs of the same family read, each with the job that makes it.
fn intermediates(graph: &Graph) -> HashMap<&File, usize> {
    let mut files = graph.producers();
    files.retain(|file, &mut at| file.text().starts_with(OWN_DIR) && graph.jobs[at].listing.is_none());
    for job in &graph.jobs {
        for input in &job.inputs {
            if files.get(input).is_some_and(|&at| family(&graph.jobs[at]) != family(job)) {
                files.remove(input);
            }
        }
    }
    graph.products.iter().flat_map(|product| &product.files).for_each(|file| _ = files.remove(file));
    files
}

/// Has the state stand for the discarded files of each family that is up to date.
pub fn recall(graph: &Graph, freshness: &Freshness) {
    let mut gone = intermediates(graph);
    gone.retain(|file, _| !freshness.dirs().absolute(file).exists() && freshness.files.assume(file));
    if gone.is_empty() {
        return;
    }
    let (mut may_run, mut families) = (Vec::<bool>::new(), HashSet::new());
    for (job, earlier) in graph.jobs.iter().zip(graph.prerequisites()) {
        let is_due = earlier.iter().any(|&at| may_run[at]) || freshness.reason(job).is_some();
        may_run.push(is_due);
        families.extend(is_due.then(|| family(job)));
    }
    gone.retain(|_, &mut at| families.contains(&family(&graph.jobs[at])));
    gone.keys().for_each(|file| _ = freshness.files.read(file));
}

/// Removes the large files that are quick to make again, or that the jobs at the places `cached` left in the cache.
pub fn remove(graph: &Graph, freshness: &Freshness, cached: &HashSet<usize>) -> Result<()> {
    let is_quick = |job: &Job| {
        matches!(job.kind, Kind::Preprocess | Kind::Split | Kind::Generate | Kind::Package | Kind::Archive)
    };
    let files = intermediates(graph).into_iter();
    let outputs = files.filter(|(_, at)| is_quick(&graph.jobs[*at]) || cached.contains(at));
    let unread = graph.jobs.iter().flat_map(|job| job.scratch.iter().chain(&job.depfile));
    let files = outputs.map(|(file, _)| file).chain(unread.filter(|file| file.text().starts_with(OWN_DIR)));
    let paths = files.map(|file| freshness.dirs().absolute(file));
    paths
        .filter(|path| Stamp::of(path).is_some_and(|it| it.size >= LARGE))
        .try_for_each(|path| disk::remove(&path))
}
