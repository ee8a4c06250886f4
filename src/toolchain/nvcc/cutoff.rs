//! Lets nvcc's front ends be skipped when an edit leaves the preprocessed tokens as they were.

use super::lines::writes_lines;
use crate::graph::{Arg, Job, Kind};

/// `jobs` are the stages of one source. `applies` says whether only tokens reach a host compile with these flags.
pub fn mark(jobs: &mut [Job], is_clang: bool, applies: impl Fn(&[Arg]) -> bool) {
    let preprocessed: Vec<_> =
        jobs.iter().filter(|job| job.kind == Kind::Preprocess).map(|job| job.outputs[0].clone()).collect();
    // The front ends pass lines on to the host compiler in the code that they generate for it.
    let host_compiles = jobs.iter().filter(|job| job.kind == Kind::HostCompile);
    let with_lines = host_compiles.filter(|job| !applies(&job.args));
    let needs_lines: Vec<_> = with_lines.flat_map(|job| job.inputs.clone()).collect();
    for job in jobs.iter_mut().filter(|job| matches!(job.kind, Kind::Split | Kind::FrontEnd)) {
        if !(writes_lines(job) || job.outputs.iter().any(|file| needs_lines.contains(file))) {
            job.preprocessed =
                job.inputs.iter().filter(|file| preprocessed.contains(file)).cloned().collect();
            job.types_have_lines = job.kind == Kind::Split && is_clang;
        }
    }
}
