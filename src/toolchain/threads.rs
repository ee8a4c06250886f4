//! `split-compile`: threads within one job. Their number comes from the setting alone, since it can change the code.

use crate::graph::Job;
use crate::plan::planner::Planner;
use crate::probe::facts::{Cuda, Version};
use crate::project::{Lto, Settings};

pub const OLDEST_NVCC: Version = Version(12, 1);
/// 12.4's does not know the option.
pub const OLDEST_PTXAS: Version = Version(12, 9);

/// The option of nvcc and of ptxas, if it is asked for and the toolkit is no older than `oldest`.
pub fn flag(settings: &Settings, cuda: &Cuda, oldest: Version) -> Option<String> {
    (settings.split_compile > 1 && cuda.version >= oldest)
        .then(|| format!("--split-compile={}", settings.split_compile))
}

pub fn notice_if_ignored(planner: &mut Planner, settings: &Settings, cuda: &Cuda, oldest: Version) {
    if settings.split_compile > 1 && cuda.version < oldest {
        planner.notice(format!("`split-compile` is ignored, since here it needs CUDA {oldest}, not {cuda}"));
    }
}

/// Gives a job of NVIDIA's tools a slot for each thread that its arguments ask for.
pub fn with_slots(job: Job) -> Job {
    let count = |at: usize| {
        let rest = job.args[at].flag().trim_start_matches('-').strip_prefix("split-compile")?;
        rest.strip_prefix('=').or(job.args.get(at + 1).map(|next| next.flag()))?.parse::<usize>().ok()
    };
    Job { slots: (0..job.args.len()).rev().find_map(count).unwrap_or(1).max(1), ..job }
}

/// For a link by lld, whose options take `prefix`. ThinLTO's code is the same on any number of threads.
pub fn for_lld(job: Job, settings: &Settings, prefix: &str) -> Job {
    match settings.split_compile {
        slots @ 2.. if settings.lto.value == Lto::Thin => {
            Job { slots, ..job.arg(format!("{prefix}--thinlto-jobs={slots}")) }
        }
        _ => job,
    }
}
