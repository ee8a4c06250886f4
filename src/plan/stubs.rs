//! The jobs that make stubs of the driver's libraries.

use super::planner::Planner;
use crate::graph::{File, Job, Kind, Step};
use crate::probe::stubs::Stub;
use crate::project::ArtifactKind;

/// Gives those that the artifact's users link too.
pub fn plan(planner: &mut Planner) -> Vec<File> {
    let artifact = planner.artifact;
    let add = |stub: &Stub| {
        let job = Job::step(Kind::Generate, &planner.subject, Step::StubLibrary).output(&stub.file());
        let headers = Vec::from_iter(stub.headers.iter().map(File::given));
        planner.add_once(job.args([stub.name, &stub.cpu]).inputs(&headers))
    };
    let files = artifact.stubs.iter().map(add).collect();
    if artifact.kind == ArtifactKind::Program { Vec::new() } else { files }
}
