//! The options with which cicc and cudafe++ record more of a source than its tokens.

use crate::graph::Job;

/// For debug information, line tables, and IR for LTO, which always has them.
const IN_CODE: &[&str] = &["-g", "-generate-line-info", "--debug_mode", "-olto", "-lto"];
/// For comments and reports.
const BESIDE_CODE: &[&str] = &["-show-src", "-inline-info", "-fdevice-"];

/// Whether cicc writes the full paths of sources, which it makes from its working directory.
pub fn writes_full_paths(job: &Job) -> bool {
    job.args.iter().any(|arg| IN_CODE.contains(&arg.flag()))
}

/// Whether it writes that directory itself too, as it does for all but line tables.
pub fn writes_directory(job: &Job) -> bool {
    job.args.iter().any(|arg| IN_CODE.contains(&arg.flag()) && arg.flag() != "-generate-line-info")
}

pub fn writes_lines(job: &Job) -> bool {
    job.args.iter().any(|arg| shows_lines(arg.flag()))
}

/// Any option that begins like one of these counts, since one too many only costs a rebuild.
pub fn shows_lines(flag: &str) -> bool {
    IN_CODE.iter().chain(BESIDE_CODE).any(|option| flag.starts_with(option))
}
