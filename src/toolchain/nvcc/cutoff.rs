//! Lets nvcc's front ends be skipped when an edit leaves the preprocessed tokens as they were.

use super::call::Call;
use super::lines::writes_lines;
use crate::graph::{Job, Kind};
use crate::plan::cutoff;
use crate::plan::planner::Planner;

/// `jobs` are the stages of one source.
pub fn mark(planner: &Planner, call: &Call, jobs: &mut [Job]) {
    let preprocessed: Vec<_> =
        jobs.iter().filter(|job| job.kind == Kind::Preprocess).map(|job| job.outputs[0].clone()).collect();
    // The front ends pass lines on to the host compiler in the code that they generate for it.
    let host_compiles = jobs.iter().filter(|job| job.kind == Kind::HostCompile);
    let with_lines = host_compiles.filter(|job| !cutoff::applies(planner, &job.args));
    let needs_lines: Vec<_> = with_lines.flat_map(|job| job.inputs.clone()).collect();
    for job in jobs.iter_mut().filter(|job| matches!(job.kind, Kind::Split | Kind::FrontEnd)) {
        if !(planner.settings.save_temps
            || writes_lines(job)
            || job.outputs.iter().any(|file| needs_lines.contains(file)))
        {
            job.preprocessed =
                job.inputs.iter().filter(|file| preprocessed.contains(file)).cloned().collect();
            job.types_have_lines = job.kind == Kind::Split && call.host().is_clang;
        }
    }
}
