//! From facts to a job graph. Nothing here touches the environment, the disk or a process.

mod call;
mod check;
pub mod cutoff;
pub mod device_link;
pub mod identity;
pub mod images;
pub mod implicit;
pub mod launch;
pub mod lazy;
pub mod library;
pub mod link;
mod members;
pub mod pgo;
mod pkg_config;
pub mod planner;
pub mod portable;
mod prebuilt;
pub mod seal;
mod sharing;
mod signatures;
mod stubs;
pub mod unit;
pub mod unresolved;
mod usage;

use std::collections::HashMap;

use planner::{Planned, Planner};
use unit::Compiled;

use crate::error::{Error, Result};
use crate::graph::{Arg, File, Form, Graph, Product};
use crate::options::{Analysis, Effects, Tool};
use crate::probe::facts::{Facts, Group, Query, Shortcuts};
use crate::probe::implicit::{ToolFacts, ToolUse};
use crate::project::ArtifactKind;
use crate::project::call::Goal;
use crate::text::unique;
use crate::toolchain::host::{self, cl};
use crate::toolchain::precompile;

/// The dry runs whose answers [`plan`] needs, and its facts still lack.
pub fn dry_runs(facts: &Facts) -> Vec<Query> {
    let each = facts
        .artifacts
        .iter()
        .flat_map(|artifact| artifact.toolchains.iter().map(move |toolchain| (artifact, toolchain)));
    unique(
        each.flat_map(|(artifact, toolchain)| toolchain.pipeline().dry_runs(facts, artifact))
            .filter(|query| !facts.answers.contains_key(query)),
    )
}

/// The graph, and what the user should know about it. `examine` tells what a tool uses by itself.
pub fn plan(facts: &Facts, examine: &dyn Fn(&ToolUse) -> ToolFacts) -> Result<(Graph, Vec<String>)> {
    let (mut graph, mut notices, mut earlier) = (Graph::default(), Vec::new(), Vec::new());
    let mut candidates = Vec::new();
    for artifact in &facts.artifacts {
        let mut planner = Planner::new(facts, artifact, &earlier, &mut graph.jobs, &mut notices);
        let shims = lazy::plan(&mut planner);
        let stubs = stubs::plan(&mut planner);
        pgo::check_counts(&mut planner);
        let mut planned = plan_artifact(&mut planner)?;
        planned.files = unique(planned.files.into_iter().chain(shims).chain(stubs));
        if facts.target.is_for_rustc() {
            signatures::add(&mut planner, &mut planned);
        }
        planner.describe_sources();
        planned.files.append(&mut planner.kept);
        candidates.append(&mut planner.candidates);
        let (name, files) = (artifact.name.value.clone(), planned.files.clone());
        graph.products.push(Product {
            name,
            form: match artifact.kind {
                ArtifactKind::Program => Form::Program,
                ArtifactKind::Static | ArtifactKind::Prebuilt { .. } => Form::Static,
                ArtifactKind::Shared => Form::Shared,
                ArtifactKind::Device(_) => Form::Images,
            },
            deps: artifact
                .relations
                .reaches
                .iter()
                .map(|&at| facts.artifacts[at].name.value.clone())
                .collect(),
            usage: usage::of(&planner),
            files,
            links: planned.links.clone(),
            images: planned.images.clone(),
        });
        earlier.push(planned);
    }
    if facts.shortcuts != Shortcuts::None {
        precompile::share(&mut graph.jobs, &candidates);
    }
    for (artifact, product) in facts.artifacts.iter().zip(&graph.products) {
        check::add(facts, artifact, &product.files, &mut graph.jobs);
    }
    check_collisions(&graph)?;
    graph.prune();
    sharing::restrict(facts, &mut graph.jobs);
    if facts.shortcuts != Shortcuts::None {
        launch::attach(facts, &mut graph.jobs);
    }
    implicit::add(facts, &mut graph.jobs, examine);
    Ok((graph, unique(notices)))
}

fn plan_artifact(planner: &mut Planner) -> Result<Planned> {
    for toolchain in &planner.artifact.toolchains {
        device_link::check_lto(planner, toolchain)?;
        toolchain.pipeline().check(planner, toolchain)?;
    }
    if planner.facts.target.is_msvc() {
        cl::check_crt(planner)?;
    }
    if let Some(call) = planner.artifact.call.as_ref().filter(|call| call.goal != Goal::Image) {
        return call::plan(planner, call);
    }
    match planner.artifact.kind {
        ArtifactKind::Device(format) => images::plan(planner, format),
        ArtifactKind::Prebuilt { .. } => {
            Ok(Planned { units: compile_all(planner)?.units, ..Planned::default() })
        }
        ArtifactKind::Static => library::plan(planner),
        ArtifactKind::Program | ArtifactKind::Shared => link::plan(planner),
    }
}

/// Every source as an object, with the prebuilt inputs.
fn compile_all(planner: &mut Planner) -> Result<Compiled> {
    let mut compiled = Compiled::default();
    for group in &planner.artifact.groups {
        compile(planner, group, &mut compiled)?;
    }
    for file in &planner.artifact.prebuilt {
        prebuilt::add(planner, file, &mut compiled);
    }
    compiled.objects.extend(pgo::hook(planner));
    Ok(compiled)
}

fn compile<'a>(planner: &mut Planner<'a>, group: &'a Group, compiled: &mut Compiled) -> Result<()> {
    match group.model {
        None => {
            host::compile(planner, group, compiled);
            Ok(())
        }
        Some(model) => planner.artifact.toolchain(model).pipeline().compile(planner, group, compiled),
    }
}

fn check_collisions(graph: &Graph) -> Result<()> {
    let mut writers: HashMap<&File, usize> = HashMap::with_capacity(graph.jobs.len());
    for (index, job) in graph.jobs.iter().enumerate() {
        for output in &job.outputs {
            if let Some(other) = writers.insert(output, index) {
                return Err(Error::input(format!("two jobs would write `{}`", output.text()))
                    .note(format!("one is {}", graph.jobs[other]))
                    .note(format!("the other is {job}"))
                    .help("rename one of the sources or artifacts"));
            }
        }
    }
    Ok(())
}

/// What the arguments of gcc or clang do together.
pub fn effects(args: &[Arg]) -> Effects {
    Analysis::of(Tool::Gnu, &Vec::from_iter(args.iter().map(Arg::as_option))).effects
}
