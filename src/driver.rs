//! The way from a spec to finished files, which both front ends take.

use std::path::Path;
use std::sync::Arc;

use crate::cache::{Cache, parse_size};
use crate::error::{Error, Result};
use crate::exec::{self, Build, Options, Outcome, Reporter};
use crate::graph::{Dirs, Graph};
use crate::owned::Owner;
use crate::probe::facts::{Facts, Shortcuts};
use crate::probe::{Machine, Prober, implicit};
use crate::project::{Origin, Spec};
use crate::{diagnose, fetch, plan, verify};

/// The file in offcc's own directory that says what earlier builds did.
pub const STATE: &str = "state";

pub struct Prepared {
    pub facts: Facts,
    pub graph: Graph,
    pub dirs: Dirs,
    pub notices: Vec<String>,
    /// Under `OFFCC_VERIFY`, the plan without shortcuts.
    long_way: Option<Graph>,
    cache: Option<Arc<Cache>>,
}

/// Probes and plans for a selected `spec`.
pub fn prepare(
    prober: &Prober,
    spec: &Spec,
    out: &Path,
    shortcuts: Shortcuts,
    reporter: &mut dyn Reporter,
) -> Result<Prepared> {
    let cache = prober.machine.cache.clone()?;
    let verifies = verify::is_wanted(&prober.machine)?;
    let spec = fetch::add_includes(&prober.machine, spec.clone(), &mut |text| reporter.status(text))?;
    let graph_for = |facts: &Facts| {
        let (graph, notices) = plan::plan(facts, &|tool| implicit::examine(&prober.machine, facts, tool))?;
        notices.into_iter().for_each(|notice| prober.notice(notice));
        Ok(graph)
    };
    let planned = prober.facts(&spec, out, shortcuts).and_then(|mut facts| {
        while let queries @ [_, ..] = &plan::dry_runs(&facts)[..] {
            for query in queries {
                facts.answers.insert(query.clone(), prober.dry_run(query)?);
            }
        }
        Ok(Prepared {
            graph: graph_for(&facts)?,
            long_way: verifies
                .then(|| graph_for(&Facts { shortcuts: Shortcuts::None, ..facts.clone() }))
                .transpose()?,
            facts,
            dirs: Dirs { root: prober.machine.root.clone(), out: out.to_owned() },
            notices: Vec::new(),
            cache,
        })
    });
    let notices = prober.take_notices();
    notices.iter().for_each(|notice| reporter.notice(notice));
    planned.map(|prepared| Prepared { notices, ..prepared })
}

impl Prepared {
    pub fn run(&self, owner: &Owner, mut options: Options, reporter: &mut dyn Reporter) -> Result<Outcome> {
        let from_variable = || Machine::untracked_var("MAX_JOBS")?.parse().ok().filter(|&jobs| jobs > 0);
        options.jobs = options.jobs.or_else(from_variable);
        options.remote_jobs = self.facts.artifacts.iter().map(|artifact| artifact.settings.remote_jobs).max();
        options.memory = memory_cap()?;
        let Self { graph, dirs, .. } = self;
        let lock = &exec::lock(&dirs.out, reporter)?;
        let build = Build { graph, dirs, lock, owner, cache: self.cache.as_deref(), state: STATE };
        let outcome = match options.is_up_to_date {
            true => Outcome::default(),
            false => exec::run(&build, options, reporter)?,
        };
        if !outcome.failures.is_empty() {
            return Err(diagnose::explain(&outcome.failures, graph, &self.facts, dirs));
        }
        if let Some(graph) = &self.long_way {
            verify::compare(&Build { graph, ..build }, options, reporter)?;
        }
        Ok(outcome)
    }
}

pub fn memory_cap() -> Result<Option<u64>> {
    const NAME: &str = "OFFCC_MEMORY";
    let Some(text) = Machine::untracked_var(NAME) else { return Ok(None) };
    parse_size(&text).map(Some).ok_or_else(|| {
        Error::input(format!("`{text}` is not a size"))
            .at(&Origin::Variable(NAME.to_owned()))
            .help("write it as 500M or 16G")
    })
}
