//! `offcc build` and `offcc run`.

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::Command;
use std::time::Instant;

use super::args::Running;
use super::progress::Progress;
use super::project::Project;
use super::runner::Runner;
use super::summary::{Made, Summary};
use super::timings::Timings;
use crate::disk::Stamp;
use crate::error::{Error, Result};
use crate::exec::{self, Options, Reporter};
use crate::export::{cmake, ninja};
use crate::incremental::no_op::{Evidence, NoOp};
use crate::probe::{Machine, Seen};
use crate::project::ArtifactKind;
use crate::text::list;
use crate::verify;

const UP_TO_DATE: &str = "up to date";

/// They decide which GPUs are found. So does `/dev`, which changes when one comes or goes.
const GPU_VARIABLES: &[&str] = &["CUDA_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES"];

/// Gives the artifacts, each after those that it depends on.
pub fn build(project: &Project, names: &[String], running: &Running) -> Result<Vec<Made>> {
    let artifacts = bring_up_to_date(project, names, running)?;
    artifacts.iter().for_each(|made| running.events.artifact(made, &project.out));
    Ok(artifacts)
}

fn bring_up_to_date(project: &Project, names: &[String], running: &Running) -> Result<Vec<Made>> {
    let (machine, mut progress) = (&project.prober.machine, Progress::with_events(running.events));
    let request = format!("{:?}{names:?}{:?}", machine.root, project.spec);
    let no_op = NoOp::new(&project.out, &request, project.opened, Machine::untracked_var);
    let last = (!running.timings && !exec::is_busy(&project.out))
        .then(|| Summary::unpack(&no_op.check()?))
        .flatten();
    let (is_up_to_date, verifies) = (last.is_some(), verify::is_wanted(machine)?);
    if let Some(Summary { notices, artifacts }) = last.filter(|_| !verifies) {
        notices.iter().for_each(|notice| progress.notice(notice));
        Progress::plain().line(UP_TO_DATE);
        return Ok(artifacts);
    }
    let started = Instant::now();
    let prepared = project.prepare_with(names, &mut progress)?;
    cmake::check_unused(&project.out)?;
    ninja::forget(&project.out)?;
    let options = Options {
        jobs: running.jobs.map(usize::from),
        keep_going: running.keep_going,
        is_up_to_date,
        ..Options::default()
    };
    let (planned, mut progress) = (Instant::now(), Progress::new(running, &prepared));
    let outcome = prepared.run(&project.owner(), options, &mut progress);
    let timings = Timings { graph: &prepared.graph, began: started, planned, spans: progress.finish() };
    if running.timings && (outcome.is_ok() || !timings.spans.is_empty()) {
        match timings.report(&prepared.dirs) {
            Ok(report) => Progress::plain().line(&report),
            Err(error) => return outcome.and(Err(error)),
        }
    }
    let outcome = outcome?;
    let names = list(prepared.graph.products.iter().map(|product| &product.name));
    let cached = if outcome.restored > 0 {
        format!(", and {} from the cache", outcome.restored)
    } else {
        String::new()
    };
    Progress::plain().line(&match outcome.ran {
        0 if outcome.restored == 0 => UP_TO_DATE.to_owned(),
        ran => format!(
            "built {names} in {:.1} s ({ran} of {} jobs{cached})",
            started.elapsed().as_secs_f32(),
            prepared.graph.jobs.len()
        ),
    });
    let artifacts = prepared.graph.products.iter().map(Made::of).collect();
    let (summary, seen) = (Summary { notices: prepared.notices.clone(), artifacts }, machine.seen());
    if let Some(stamps) = outcome.watched.stamps.filter(|_| !seen.has_live_answer) {
        no_op.save(evidence(seen, stamps), &summary.pack());
    }
    Ok(summary.artifacts)
}

fn evidence(seen: Seen, mut stamped: Vec<(PathBuf, Option<Stamp>)>) -> Evidence {
    stamped.extend(seen.missing.into_iter().map(|path| (path, None)));
    // With that one set, the short way is what has to be checked.
    let variables = seen.variables.into_iter().filter(|name| name != verify::VARIABLE);
    let present = [seen.files, seen.source_dirs, seen.installs, seen.others, ["/dev".into()].into()];
    Evidence {
        variables: variables.chain(GPU_VARIABLES.iter().map(|&name| name.to_owned())).collect(),
        stamped,
        unstamped: present.into_iter().flatten().collect(),
    }
}

/// Builds the program that `offcc run` is to start, and gives the command for it.
pub fn program(project: &Project, name: Option<String>, running: &Running) -> Result<Command> {
    let programs = project.spec.artifacts.iter().filter(|artifact| artifact.kind == ArtifactKind::Program);
    let programs: Vec<&str> = programs.map(|artifact| artifact.name.value.as_str()).collect();
    let name = match (name, &programs[..]) {
        (_, []) => return Err(Error::input("the manifest has no program").help("add a [bin.NAME] table")),
        (Some(name), _) if programs.contains(&&*name) => name,
        (Some(name), _) => {
            return Err(Error::input(format!("there is no program `{name}`")).suggest(&name, programs));
        }
        (None, [only]) => (*only).to_owned(),
        (None, _) => {
            return Err(Error::input("the manifest has several programs")
                .help(format!("name one of {}", list(programs))));
        }
    };
    let runner = Runner::find(&project.prober)?;
    let artifacts = build(project, std::slice::from_ref(&name), running)?;
    let file = artifacts.last().and_then(|made| made.files.first());
    Ok(runner.command(&project.out.join(file.map_or("", String::as_str))))
}

/// Comes back only if the program cannot be started.
pub fn start(mut command: Command, args: &[OsString]) -> Result<()> {
    let cause = crate::children::replace_with(command.args(args));
    Err(Error::io("run", command.get_program().as_ref())(cause))
}
