//! One cache entry for all of a graph, so that a compiler call whose files are as before restores no stage.
//!
//! It is the result of a job that has the commands of all the others, and has discovered all that they did.

use std::path::Path;

use super::discover::Discovered;
use super::freshness::Freshness;
use super::lookups::Lookups;
use super::results::Results;
use super::state::State;
use crate::cache::Cache;
use crate::graph::{Action, Arg, Cwd, Dirs, File, Graph, Job, Kind, Subject};
use crate::text::{Named, unique};

/// `request` tells what the caller wants in the entry.
fn as_one_job(graph: &Graph, request: &str) -> Job {
    // The plan and offcc's own steps change with offcc.
    let mut whole =
        Job::tool(Kind::Compile, &Subject::default(), "").args([env!("CARGO_PKG_VERSION"), request]);
    for job in &graph.jobs {
        whole.args.push(match &job.action {
            Action::Tool(tool) => Arg::path("\0", tool),
            Action::Step(step) => format!("\0{}", step.name()).into(),
        });
        whole.args.extend(job.env.iter().map(|(name, value)| format!("\0{name}={value}").into()));
        whole.args.extend(job.args.iter().cloned().chain((job.cwd == Cwd::Out).then(|| "\0".into())));
        whole.id_owner = whole.id_owner.or(job.id_owner.clone());
        whole.tracks_inodes |= job.tracks_inodes;
    }
    let inputs = graph.jobs.iter().flat_map(|job| &job.inputs).filter(|file| matches!(file, File::Given(_)));
    Job { inputs: unique(inputs.cloned()), ..whole }
}

/// What [`Finished::keep`] was given, if the graph's files are as they were then.
pub fn restore(graph: &Graph, request: &str, dirs: &Dirs, cache: &Cache) -> Option<Vec<u8>> {
    let freshness = Freshness::with(State::default(), graph, dirs, Some(&cache.answers));
    Results::new(&cache.results, &freshness).find(&as_one_job(graph, request), Some)
}

/// A graph whose jobs have all succeeded.
pub struct Finished<'a> {
    graph: &'a Graph,
    freshness: Freshness<'a>,
    /// What each job discovered.
    found: Vec<Discovered>,
}

impl<'a> Finished<'a> {
    /// `None` if a file was edited under a job, so that the `state` has no record of it.
    pub fn open(state: &Path, graph: &'a Graph, dirs: &'a Dirs, cache: Option<&'a Cache>) -> Option<Self> {
        let freshness = Freshness::open(state, graph, dirs, cache.map(|cache| &cache.answers)).ok()?;
        let found = graph.jobs.iter().map(|job| Some(freshness.last_run(job)?.0)).collect::<Option<_>>()?;
        Some(Self { graph, freshness, found })
    }

    /// The files from outside the build that the job at this place read, beyond its inputs.
    pub fn headers(&self, job: usize) -> impl Iterator<Item = &str> {
        self.found[job].files.iter().filter(|file| matches!(file, File::Given(_))).map(File::text)
    }

    pub fn lookups(&self, job: usize) -> &Lookups {
        &self.found[job].lookups
    }

    /// Keeps nothing unless every job is up to date with the very files that make the key.
    pub fn keep(&self, cache: &Cache, request: &str, entry: &[u8]) {
        if self.graph.jobs.iter().any(|job| self.freshness.reason(job).is_some()) {
            return;
        }
        let mut whole = Discovered::default();
        // The directories that these name do not reach the result.
        let unread =
            Vec::from_iter(self.graph.jobs.iter().flat_map(|job| job.stand_ins().chain(&job.order_only)));
        for (index, Discovered { lookups, location, needs_owner, .. }) in self.found.iter().enumerate() {
            whole.needs_owner |= needs_owner;
            whole.files.extend(self.headers(index).map(File::given));
            whole.lookups.directories.extend(lookups.directories.iter().cloned());
            whole.lookups.names.extend(lookups.names.iter().cloned());
            whole.lookups.paths.extend(lookups.paths.iter().cloned());
            if !unread.contains(&&self.graph.jobs[index].outputs[0]) {
                whole.location = whole.location.max(*location);
            }
        }
        whole.files = unique(whole.files);
        // A cache that cannot be written only costs time.
        let _ = Results::new(&cache.results, &self.freshness).keep(
            &as_one_job(self.graph, request),
            &whole,
            entry,
        );
    }
}
