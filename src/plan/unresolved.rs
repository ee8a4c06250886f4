//! PTX that no ptxas assembles is checked for symbols that nothing defines, or only the driver would find out.

use super::planner::Planner;
use crate::graph::{File, Job, Kind, Step, Subject};
use crate::probe::facts::ArtifactFacts;
use crate::project::arch::Archs;
use crate::project::{ArtifactKind, DeviceLink, Format};

/// Whether the program links this artifact's PTX at run time, so that it must be compiled as relocatable code.
pub fn is_linked_at_run_time(artifact: &ArtifactFacts, archs: &Archs) -> bool {
    let is_ptx = match artifact.kind {
        ArtifactKind::Device(Format::Ptx) => true,
        ArtifactKind::Device(Format::Fatbin) => archs.machine.is_empty(),
        _ => false,
    };
    is_ptx && artifact.settings.device_link == DeviceLink::Later
}

/// A compiler-style call gives what the vendor's compiler would.
fn is_refused(artifact: &ArtifactFacts, archs: &Archs) -> bool {
    artifact.policy.has_own_defaults && !is_linked_at_run_time(artifact, archs)
}

/// Checks `ptx` as it publishes it, which takes no further job.
pub fn publish(planner: &mut Planner, subject: &Subject, archs: &Archs, ptx: &File, name: String) -> File {
    match is_refused(planner.artifact, archs) {
        true => planner.add(copy(Kind::Publish, subject, ptx, &File::built(name))),
        false => planner.publish(subject, ptx, name),
    }
}

/// The file that a fatbinary must wait for, where it holds `ptx` and no machine code made of that.
pub fn check(planner: &mut Planner, subject: &Subject, archs: &Archs, ptx: &File) -> Option<File> {
    is_refused(planner.artifact, archs)
        .then(|| planner.add(copy(Kind::Generate, subject, ptx, &ptx.with(".resolved"))))
}

fn copy(kind: Kind, subject: &Subject, ptx: &File, output: &File) -> Job {
    Job::step(kind, subject, Step::CopyResolvedPtx).output(output).input(ptx)
}
