//! Which members of prebuilt archives a link holds.
//!
//! Every vendor gives the device link all the relocatable code of an archive. nvcc's registration then brings in
//! each of those members, but under clang the host linker takes only the ones that something needs. A sealed object
//! leaves the linker no such choice, so a step makes it beforehand.

use super::planner::Planner;
use super::unit::Unit;
use crate::graph::{File, Job, Kind, Step};

/// A unit whose host object is linked only where it is needed.
#[derive(Clone, Debug)]
pub struct Member {
    pub object: File,
    pub archive: File,
    /// Among all the members of the archive.
    pub index: usize,
}

/// The host link that decides about `members`.
pub struct Choice<'a> {
    pub members: &'a [Member],
    /// It names the archives themselves, and no object of a unit.
    pub link: Job,
}

impl Choice<'_> {
    pub fn member(&self, unit: &Unit) -> Option<&Member> {
        self.members.iter().find(|member| member.object == unit.object)
    }

    /// A response file that names the needed ones of `members`, for a job in the output directory.
    pub fn needed(&self, planner: &mut Planner, members: &[&Member], list: &File) -> File {
        let job = Job::step(Kind::Generate, &planner.subject, Step::NeededMembers).output(list);
        let job = members.iter().fold(job.arg(members.len().to_string()), |job, member| {
            job.input(&member.archive).args([&*member.index.to_string(), member.object.text()])
        });
        planner.add(job.args(&self.link.args).reads(&self.link.inputs))
    }
}
