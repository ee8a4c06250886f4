//! The jobs of cicc and ptxas that may work kernel by kernel.

use super::lines::shows_lines;
use crate::graph::{Arg, Job, Kind, Sharing};
use crate::probe::facts::Version;
use crate::toolchain::threads::OLDEST_PTXAS;

/// With these cicc keeps or links functions across kernels, picks kernels itself, hardly optimises, or quotes no line
/// by which to tell a guard's warning.
const WHOLE_MODULE: &[&str] = &[
    "--device-c",
    "-split-compile",
    "--split-compile",
    "-e",
    "--entries",
    "--keep-device-functions",
    "--brief_diagnostics",
    "-O0",
    "-Ofast-compile",
];
/// With any other, ptxas's threads are not known to give the same cubin.
const OF_PTXAS: &[&str] = &["-arch", "-m64", "-o", "--fmad", "-maxrregcount", "-O2", "-O3", "-w"];

/// The long way has the mark too, since a large cubin and the stub show it.
pub fn mark(jobs: &mut [Job], version: Version, has_shortcuts: bool) {
    let is_among = |flag: &str, names: &[&str]| names.contains(&flag.split('=').next().unwrap_or(flag));
    for job in jobs {
        let mut flags = job.args.iter().map(Arg::flag).filter(|flag| flag.starts_with('-'));
        if job.kind == Kind::FrontEnd {
            let cause = flags.find(|flag| shows_lines(flag) || is_among(flag, WHOLE_MODULE));
            job.kept_whole_by = cause.map(|flag| format!("cicc's {flag}").into());
            job.by_kernel = cause.is_none();
            job.sharing = if has_shortcuts { job.sharing } else { Sharing::Never };
        } else if job.kind == Kind::Assemble && version >= OLDEST_PTXAS {
            job.by_kernel = flags.all(|flag| is_among(flag, OF_PTXAS));
        }
    }
}
