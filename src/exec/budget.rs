//! The memory that a build's jobs may take together.

use std::time::{Duration, Instant};

use crate::error::Error;
use crate::memory::Memory;
use crate::text::size;

/// How long a reading is good for.
pub const INTERVAL: Duration = Duration::from_millis(200);

pub struct Budget {
    memory: Memory,
    cap: u64,
    read: Option<Instant>,
    /// For all jobs together, in bytes.
    pub whole: u64,
    pub free: u64,
}

impl Budget {
    pub fn new(memory: Memory, cap: Option<u64>) -> Self {
        Self { memory, cap: cap.unwrap_or(u64::MAX), read: None, whole: 0, free: 0 }
    }

    /// While jobs run, a fall in free memory may be their own doing, which is already counted. So the
    /// budget then only grows.
    pub fn update(&mut self, is_idle: bool) {
        if self.read.is_none_or(|read| read.elapsed() >= INTERVAL) {
            self.read = Some(Instant::now());
            self.free = self.memory.available().unwrap_or(u64::MAX).min(self.cap);
            self.whole = if is_idle { self.free } else { self.whole.max(self.free) };
        }
    }

    /// For a job that lacked memory though it ran alone, having reached `peak`.
    pub fn explain(&self, error: Error, peak: u64) -> Error {
        let room = self.memory.available().zip(self.memory.total()).map(|(available, total)| {
            format!(
                "it had reached {}; this machine or container has {} available, of {}",
                size(peak),
                size(available),
                size(total)
            )
        });
        error
            .note("it ran out of memory or was killed twice, the second time with no other job running")
            .notes(room)
            .help("give the build more memory or swap, or make the job smaller: split its source, or turn `lto`, `device-debug` or `split-compile` off")
    }
}
