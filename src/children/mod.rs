//! Child processes that do not outlive offcc, however it ends.
//!
//! On Unix they share a process group with a guard: a shell that waits on a pipe from offcc, and ends the
//! group when that pipe closes. So this takes no signal handler, and holds for SIGKILL too. On Windows a job
//! object does the same.

#[cfg(unix)]
mod signals;
#[cfg(unix)]
mod unix;
#[cfg(windows)]
mod windows;

use std::time::Duration;

#[cfg(windows)]
pub use windows::*;
#[cfg(unix)]
pub use {signals::*, unix::*};

/// What processes took, their own children included.
#[derive(Clone, Copy, Debug, Default)]
pub struct Usage {
    pub cpu: Duration,
    /// The most bytes that any one of them held in memory.
    pub peak: u64,
}

impl Usage {
    pub fn then(self, next: Self) -> Self {
        Self { cpu: self.cpu + next.cpu, peak: self.peak.max(next.peak) }
    }
}
