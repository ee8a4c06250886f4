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

/// Where only tokens count, the source's path and the seed reach a front end's result through the module id alone.
pub fn mark_origin(job: &mut Job) {
    for at in 1..job.args.len() {
        match (job.args[at - 1].flag(), &job.args[at]) {
            ("--orig_src_file_name" | "--orig_src_path_name" | "--frandom-seed", Arg::Text(path))
                if !job.preprocessed.is_empty() =>
            {
                job.args[at] = Arg::Incidental(path.clone())
            }
            ("--module_id_file_name", Arg::Path { file, .. }) => job.id_file = Some(file.clone()),
            _ => {}
        }
    }
}
