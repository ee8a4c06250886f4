//! Tells a tool that lacked memory or disk, or that crashed, from one that refused its input.

use std::io::{self, ErrorKind};
use std::path::Path;
use std::process::ExitStatus;

use crate::disk;
use crate::error::{Error, Shortage};

/// How compiler drivers report a child that SIGKILL ended, and how compilers report a refused allocation.
const NO_MEMORY: &[&str] = &[
    "Killed signal terminated program",
    "Killed (program ",
    "terminated with signal 9",
    "unable to execute command: Killed",
    "died due to signal 9",
    "LLVM ERROR: out of memory",
    ": out of memory allocating",
    "atastrophic error: out of memory",
    ": Memory allocation failure",
    "memory exhausted",
    "instance of 'std::bad_alloc'",
];
const NO_DISK: &[&str] =
    &["No space left on device", "Disk quota exceeded", "File too large", "File size limit exceeded"];

/// Below this many free bytes, a write shows whether the disk is full.
#[cfg(unix)]
const NEARLY_FULL: usize = 1 << 18;

#[cfg(unix)]
fn signal(status: ExitStatus) -> Option<i32> {
    // A wrapper script reports its child's signal as 128 more.
    let through_a_shell = status.code().filter(|code| (129..160).contains(code)).map(|code| code - 128);
    std::os::unix::process::ExitStatusExt::signal(&status).or(through_a_shell)
}

#[cfg(not(unix))]
fn signal(_: ExitStatus) -> Option<i32> {
    None
}

/// Why a tool failed, from its `status` and what it printed.
pub fn failure(program: &str, status: ExitStatus, output: &str) -> Error {
    let name = disk::file_name(Path::new(program));
    let error = Error::build(format!("{name} ended with {status}"));
    // Indented lines quote the user's source.
    let lines = output.lines().filter(|line| !line.starts_with([' ', '\t']));
    let says = |marks: &[&str]| lines.clone().any(|line| marks.iter().any(|mark| line.contains(mark)));
    match signal(status) {
        _ if says(NO_DISK) => error.short_of(Shortage::Disk),
        _ if says(NO_MEMORY) => error.short_of(Shortage::Memory),
        #[cfg(unix)]
        Some(libc::SIGXFSZ) => error.short_of(Shortage::Disk),
        #[cfg(unix)]
        Some(libc::SIGKILL) => error.short_of(Shortage::Memory),
        #[cfg(unix)]
        Some(libc::SIGSEGV | libc::SIGBUS | libc::SIGILL | libc::SIGFPE | libc::SIGABRT) => Error::build(
            format!("{name} crashed, with {status}"),
        )
        .help(format!(
            "the fault is in {program}: try another version, or a larger `ulimit -s` for deeply nested code"
        )),
        _ => error,
    }
}

pub fn not_started(program: &str, cause: io::Error) -> Error {
    let is_gone = cause.kind() == ErrorKind::NotFound;
    let error = Error::io("run", Path::new(program))(cause);
    match is_gone {
        true => {
            error.help("it was there when the build was planned; put it back, or build again to use another")
        }
        false => error,
    }
}

/// Whether `output` may have been cut short for want of room. Some tools do not check their writes, and
/// report success.
#[cfg(unix)]
#[allow(clippy::unnecessary_cast)] // The widths differ between systems.
pub fn may_be_cut(output: &Path) -> bool {
    use std::os::unix::ffi::OsStrExt;
    let dir = output.parent().and_then(|dir| std::ffi::CString::new(dir.as_os_str().as_bytes()).ok());
    // SAFETY: all zeros are valid for both, and the pointers lead to locals.
    let (free, limit) = unsafe {
        let (mut disk, mut limit): (libc::statvfs, libc::rlimit) = std::mem::zeroed();
        let is_known = dir.is_some_and(|dir| libc::statvfs(dir.as_ptr(), &mut disk) == 0);
        (
            is_known.then(|| (disk.f_bavail as u64).saturating_mul(disk.f_frsize as u64)),
            (libc::getrlimit(libc::RLIMIT_FSIZE, &mut limit) == 0).then_some(limit.rlim_cur as u64),
        )
    };
    // Some file systems always report 0, and root may write beyond it.
    let refuses_a_write = || {
        let trial = output.with_file_name(format!(".{}.trial", disk::file_name(output)));
        let written = disk::write(&trial, vec![1; NEARLY_FULL]);
        let _ = disk::remove(&trial);
        written.is_err_and(|error| error.shortage().is_some())
    };
    disk::Stamp::of(output).is_some_and(|stamp| Some(stamp.size) == limit)
        || free.is_some_and(|free| free < NEARLY_FULL as u64) && refuses_a_write()
}

#[cfg(not(unix))]
pub fn may_be_cut(_: &Path) -> bool {
    false
}
