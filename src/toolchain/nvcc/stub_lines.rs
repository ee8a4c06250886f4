//! Keeps the host's debug information from tying cicc to line numbers, or to the output directory.
//!
//! cicc writes the launch stubs, with line markers that point into the source. The host compile gets a copy without
//! them, so a debugger shows a stub's own text, and the user's host code as before.

use crate::graph::{Arg, Job, Kind, Step};

const STUB: &str = ".stub.c";
const COPY: &str = ".unmarked.c";

/// `jobs` are the stages of one source.
pub fn remove(jobs: &mut Vec<Job>) {
    let Some(host) = jobs.last().filter(|job| job.kind == Kind::HostCompile) else { return };
    let Some(input) = host.inputs.iter().position(|file| file.text().ends_with(STUB)) else { return };
    let (stub, subject) = (host.inputs[input].clone(), host.subject.clone());
    let copy = stub.with(COPY);
    // cudafe++ writes this name into an `#include`.
    let args = jobs.iter_mut().filter(|job| job.kind == Kind::Split).flat_map(|job| &mut job.args);
    let mut names = args.filter(|arg| matches!(arg, Arg::Text(name) if **name == *stub.name()));
    let Some(name) = names.next() else { return };
    *name = copy.name().into();
    jobs.iter_mut().filter(|job| job.kind == Kind::FrontEnd).for_each(|job| job.has_idle_markers = true);
    let last = jobs.len() - 1;
    jobs[last].inputs[input] = copy.clone();
    jobs.insert(last, Job::step(Kind::Generate, &subject, Step::DropLineMarkers).output(&copy).input(&stub));
}
