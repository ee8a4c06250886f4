//! Runs a graph. Nothing here knows a vendor.

mod budget;
#[cfg(feature = "cli")]
mod clean;
mod contents;
pub mod depfile;
mod ending;
mod files;
mod folder;
mod fresh;
mod history;
pub mod launch;
mod log;
mod lookalikes;
pub mod messages;
pub mod process;
mod queue;
mod reason;
mod reuse;
mod schedule;
mod slots;
mod state;
mod worker;

use std::path::{Path, PathBuf};
use std::time::Instant;

#[cfg(feature = "cli")]
pub use clean::clean;
#[cfg(feature = "cli")]
pub use folder::is_busy;
pub use reason::Reason;
#[cfg(feature = "cli")]
pub use slots::jobserver;
use state::State;

use crate::cache::Cache;
use crate::children::{Group, Usage};
use crate::disk::Stamp;
use crate::error::{Error, Result};
use crate::graph::{File, Folders, Graph, Job, OWN_FOLDER};

#[derive(Clone, Copy, Debug, Default)]
pub struct Options {
    /// At most this many at once. By default the jobserver decides, or the number of cores.
    pub jobs: Option<usize>,
    /// The same for jobs on other machines, which have a limit of their own.
    pub remote_jobs: Option<usize>,
    /// The bytes that the local jobs may take together, if fewer than are available.
    pub memory: Option<u64>,
    pub keep_going: bool,
}

/// Where a build tells of itself.
pub trait Reporter {
    fn notice(&mut self, text: &str);
    /// `position` counts the jobs that have started or were up to date.
    fn started(&mut self, job: &Job, reason: &Reason, position: usize, total: usize);
    /// The job's result came from the cache.
    fn restored(&mut self, _job: &Job, _reason: &Reason, _position: usize, _total: usize) {}
    /// Whole messages of a tool, which no earlier job has given.
    fn messages(&mut self, job: &Job, text: &str);
    fn ended(&mut self, _: Span) {}
}

/// One run of a job, whether it succeeded or not.
#[derive(Clone, Copy, Debug)]
pub struct Span {
    pub job: usize,
    pub start: Instant,
    pub end: Instant,
    /// `None` if it started no process.
    pub usage: Option<Usage>,
    pub has_failed: bool,
}

pub struct Failure {
    pub job: usize,
    pub error: Error,
    pub output: String,
}

#[derive(Default)]
pub struct Outcome {
    pub ran: usize,
    pub restored: usize,
    pub failures: Vec<Failure>,
    /// The sources, headers and tools that the result depends on.
    pub inputs: Vec<File>,
    /// While these files keep these stamps, another build would run nothing. `None` if that cannot be said.
    pub settled: Option<Vec<(File, Stamp)>>,
}

pub fn run(
    graph: &Graph,
    folders: &Folders,
    options: Options,
    cache: Option<&Cache>,
    reporter: &mut dyn Reporter,
) -> Result<Outcome> {
    let lock = folder::lock(&folders.out, reporter)?;
    let state = State::open(&state_path(&folders.out))?;
    let freshness =
        fresh::Freshness::new(files::Files::new(state, graph, folders, cache.map(|cache| &cache.answers)));
    let results = cache.map(|cache| &cache.results).filter(|results| results.limit > 0);
    let reuse = results.map(|results| reuse::Reuse::new(results, &freshness));
    let outcome = schedule::Scheduler::new(graph, folders, &freshness, reuse.as_ref(), options, reporter)
        .run(&Group::guarded(Some(&lock)));
    if let Some(error) = reuse.and_then(reuse::Reuse::close) {
        reporter.notice(&format!(
            "results are not being cached: {error}; mend that, or set OFFCC_CACHE_DIR or OFFCC_CACHE=off"
        ));
    }
    let (mut outcome, seen) = (outcome?, freshness.files.seen());
    outcome.inputs = seen.iter().map(|(file, _)| file.clone()).filter(files::is_source).collect();
    let is_settled = freshness.is_settled() && !seen.iter().any(|(_, version)| version.is_racy);
    let state =
        Stamp::of(&state_path(&folders.out)).map(|stamp| (File::built(format!("{OWN_FOLDER}/state")), stamp));
    outcome.settled = is_settled
        .then(|| seen.into_iter().map(|(file, version)| (file, version.stamp)).chain(state).collect());
    Ok(outcome)
}

fn state_path(out: &Path) -> PathBuf {
    out.join(OWN_FOLDER).join("state")
}
