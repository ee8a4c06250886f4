//! Runs a graph. Nothing here knows a vendor.

mod admission;
mod budget;
mod call_history;
#[cfg(feature = "cli")]
mod clean;
mod dir;
mod ending;
mod history;
pub mod launch;
mod lending;
pub mod messages;
mod peers;
pub mod process;
mod queue;
#[cfg(feature = "cli")]
pub mod rule;
mod schedule;
mod slots;
mod table;
mod worker;

use std::collections::HashSet;
use std::time::Instant;

#[cfg(feature = "cli")]
pub use clean::clean;
pub use dir::{Lock, lock};
#[cfg(feature = "cli")]
pub use dir::{is_busy, unlock};
#[cfg(feature = "cli")]
pub use slots::jobserver;

use crate::cache::Cache;
use crate::children::{Group, Usage};
use crate::error::{Error, Result};
use crate::graph::{Dirs, Graph, Job, OWN_DIR};
pub use crate::incremental::Reason;
use crate::incremental::{Freshness, Restored, Results, Watched, discard};
use crate::owned::{self, Owned, Owner};

#[derive(Clone, Copy, Debug, Default)]
pub struct Options {
    /// At most this many at once. By default the jobserver decides, or the number of idle cores. A call
    /// never exceeds either.
    pub jobs: Option<usize>,
    /// The same for jobs on other machines, which have a limit of their own.
    pub remote_jobs: Option<usize>,
    /// The bytes that the local jobs of all offcc processes may take together, if fewer than are available.
    pub memory: Option<u64>,
    pub keep_going: bool,
    /// It is one compiler call among many under another build tool, and its output directory may not outlast it.
    pub is_call: bool,
    /// The no-op check has said so, which leaves only `OFFCC_VERIFY` with work.
    pub is_up_to_date: bool,
    /// Large intermediate files are removed afterwards.
    pub discards: bool,
}

/// Where a build tells of itself.
pub trait Reporter {
    fn notice(&mut self, text: &str);
    /// What takes time now, and is of no interest later.
    fn status(&mut self, text: &str) {
        self.notice(text);
    }
    /// `position` counts the jobs that have started or were up to date.
    fn started(&mut self, job: &Job, reason: &Reason, position: usize, total: usize);
    /// The job's result came from the cache.
    fn restored(&mut self, _job: &Job, _reason: &Reason, _position: usize, _total: usize) {}
    /// The same with all that the cache knows, for the job at this place in the graph.
    fn recalled(&mut self, _job: usize, _: &Restored) {}
    /// What a job that has run says of how it divided its work.
    fn explained(&mut self, _: &Job, _notes: &[String]) {}
    /// All that the job at this place printed, whether it ran or was restored.
    fn printed(&mut self, _job: usize, _: &str) {}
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
    /// The exit status of its last process, unless a signal ended that.
    pub status: Option<i32>,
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
    /// The jobs that ran or were restored, and that the cache would give again for the same tokens.
    pub cached: HashSet<usize>,
    pub watched: Watched,
}

/// A graph, and the output directory that is locked for it.
pub struct Build<'a> {
    pub graph: &'a Graph,
    pub dirs: &'a Dirs,
    pub lock: &'a Lock,
    pub owner: &'a Owner,
    pub cache: Option<&'a Cache>,
    /// The file in offcc's own directory that says what earlier builds did.
    pub state: &'a str,
}

pub fn run(build: &Build, options: Options, reporter: &mut dyn Reporter) -> Result<Outcome> {
    let Build { graph, dirs, cache, .. } = *build;
    dir::spare_sources(graph, dirs)?;
    let mut owned = Owned::read(&dirs.out);
    owned.adopt(build.owner, &owned::planned(graph))?.iter().for_each(|notice| reporter.notice(notice));
    let state = dirs.out.join(OWN_DIR).join(build.state);
    let freshness = Freshness::open(&state, graph, dirs, cache.map(|cache| &cache.answers))?;
    let group = Group::guarded(Some(build.lock));
    if options.discards {
        discard::recall(graph, &freshness);
    }
    let outcome = run_jobs(graph, &freshness, cache, owned, options, group, reporter);
    if let Some(outcome) = outcome.as_ref().ok().filter(|_| options.discards) {
        discard::remove(graph, &freshness, &outcome.cached)?;
    }
    let mut watched = freshness.watched();
    watched.stamps.iter_mut().for_each(|stamps| stamps.push((state.clone(), crate::disk::Stamp::of(&state))));
    Ok(Outcome { watched, ..outcome? })
}

fn run_jobs(
    graph: &Graph,
    freshness: &Freshness,
    cache: Option<&Cache>,
    owned: Owned,
    options: Options,
    group: Group,
    reporter: &mut dyn Reporter,
) -> Result<Outcome> {
    let store = cache.map(|cache| &cache.results).filter(|store| store.limit > 0);
    let results = store.map(|store| Results::new(store, freshness));
    let cache_dir = cache.map(|cache| &*cache.root);
    let outcome =
        schedule::Scheduler::new(graph, freshness, results.as_ref(), cache_dir, owned, options, reporter)
            .run(&group);
    drop(group);
    if let Some(error) = results.and_then(Results::close) {
        reporter.notice(&format!(
            "results are not being cached: {error}; fix that, or set OFFCC_CACHE_DIR or OFFCC_CACHE=off"
        ));
    }
    outcome
}
