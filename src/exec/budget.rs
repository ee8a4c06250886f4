//! The memory that the jobs of all the user's offcc processes may take together.
//!
//! A job reserves its expected peak. The part that it has taken is already missing from the available memory,
//! so only the rest is set aside. Processes with no job running wait in line, and come before the further
//! jobs of any other.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use super::peers::{Peer, Share};
use crate::error::Error;
use crate::memory::{self, Memory};
use crate::text::size;

/// How long a reading is good for.
const INTERVAL: Duration = Duration::from_millis(200);

/// The parts are of one moment, so their sum stays right as jobs grow and end.
#[derive(Default)]
struct Reading {
    available: u64,
    /// By the id of the offcc whose jobs have taken it. It is measured only when memory is short.
    taken: Option<HashMap<u32, u64>>,
}

pub struct Budget {
    memory: Memory,
    cap: u64,
    reading: Reading,
    expires: Instant,
}

fn sum(bytes: impl Iterator<Item = u64>) -> u64 {
    bytes.fold(0, u64::saturating_add)
}

pub fn reserved(peers: &[Peer]) -> u64 {
    sum(peers.iter().map(|peer| peer.share.reserved))
}

/// What the processes that come before this one wait for.
pub fn wanted_ahead(own: &Share, peers: &[Peer]) -> u64 {
    let place = (own.ticket, std::process::id());
    let ahead = peers.iter().filter(|peer| own.slots > 0 || (peer.share.ticket, peer.pid) < place);
    sum(ahead.map(|peer| peer.share.wanted))
}

impl Reading {
    /// The bytes for this process's jobs together, running ones included.
    fn room(&self, own: &Share, peers: &[Peer]) -> u64 {
        // A build script may run several builds, which have one id.
        let mut taken = self.taken.clone().unwrap_or_default();
        let mut take = |pid, reserved: u64| taken.remove(&pid).unwrap_or(0).min(reserved);
        let whole = self.available.saturating_add(take(std::process::id(), own.reserved));
        let to_come = peers.iter().map(|peer| peer.share.reserved - take(peer.pid, peer.share.reserved));
        whole.saturating_sub(sum(to_come))
    }
}

impl Budget {
    pub fn new(memory: Memory, cap: Option<u64>) -> Self {
        Self { memory, cap: cap.unwrap_or(u64::MAX), reading: Reading::default(), expires: Instant::now() }
    }

    fn read(&mut self, owners: Option<&[u32]>) {
        let began = Instant::now();
        let taken = owners.map(memory::taken_below);
        self.reading = Reading { available: self.memory.available().unwrap_or(u64::MAX), taken };
        // Measuring takes long on a machine with many processes.
        self.expires = Instant::now() + INTERVAL.max(began.elapsed() * 20).min(INTERVAL * 10);
    }

    /// The bytes for this process's jobs together, when the next needs `need`. `spare` more of the machine's
    /// memory must stay free.
    pub fn room(&mut self, own: &Share, peers: &[Peer], need: u64, spare: u64) -> u64 {
        if Instant::now() >= self.expires {
            self.read(None);
        }
        let (ahead, needed) = (wanted_ahead(own, peers), own.reserved.saturating_add(need));
        let capped = self.cap.saturating_sub(reserved(peers));
        let room = |reading: &Reading| reading.room(own, peers).saturating_sub(spare).min(capped);
        // Only the first in line measures, however many wait.
        if ahead == 0 && self.reading.taken.is_none() && needed <= capped && needed > room(&self.reading) {
            let owners: Vec<u32> = peers.iter().map(|peer| peer.pid).chain([std::process::id()]).collect();
            self.read(Some(&owners));
        }
        room(&self.reading).saturating_sub(ahead)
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

#[cfg(test)]
mod tests {
    use super::*;

    fn running(pid: u32, reserved: u64) -> Peer {
        Peer { pid, share: Share { slots: 1, reserved, ..Share::default() } }
    }

    #[test]
    fn only_the_part_of_a_reservation_that_is_not_yet_taken_is_set_aside() {
        let (own, peers) = (running(0, 20).share, [running(u32::MAX, 50), running(u32::MAX - 1, 10)]);
        let room = |available, taken: [u64; 3]| {
            let owners = [std::process::id(), peers[0].pid, peers[1].pid];
            Reading { available, taken: Some(owners.into_iter().zip(taken).collect()) }.room(&own, &peers)
        };
        assert_eq!(room(100, [0, 0, 0]), 40);
        assert_eq!(room(35, [15, 40, 10]), 40);
        // One has taken 25 more than it reserved.
        assert_eq!(room(10, [15, 40, 35]), 15);
    }

    #[test]
    #[cfg(target_os = "linux")]
    fn what_a_peers_jobs_have_taken_is_measured_when_memory_is_short() {
        use std::io::Read;
        use std::process::{Command, Stdio};
        const MIB: u64 = 1 << 20;
        // dd holds its block until the pipe has taken all of it.
        let script = "(dd if=/dev/zero bs=50M count=1 iflag=fullblock; :) 2>/dev/null; :";
        let mut shell = Command::new("sh").args(["-c", script]).stdout(Stdio::piped()).spawn().unwrap();
        let mut pipe = shell.stdout.take().unwrap();
        pipe.read_exact(&mut [0]).unwrap();
        let root = tempfile::tempdir().unwrap();
        crate::disk::write(&root.path().join("proc/meminfo"), "MemAvailable: 102400 kB").unwrap();
        let room = |cap, need, spare| {
            let peers = [running(shell.id(), 80 * MIB)];
            Budget::new(Memory::under(root.path()), cap).room(&Share::default(), &peers, need, spare) / MIB
        };
        assert_eq!(room(None, 20 * MIB, 0), 20);
        assert!((65..75).contains(&room(None, 60 * MIB, 0)));
        assert!((35..45).contains(&room(None, 60 * MIB, 30 * MIB)));
        assert_eq!(room(Some(90 * MIB), 60 * MIB, 0), 10);
        drop(pipe);
        shell.wait().unwrap();
    }

    #[test]
    fn a_first_job_yields_to_earlier_ones_and_a_further_job_to_all() {
        let waiting = |ticket, wanted| Peer { pid: 1, share: Share { ticket, wanted, ..Share::default() } };
        let (peers, own) = ([waiting(1, 10), waiting(3, 200)], waiting(2, 0).share);
        assert_eq!([own, Share { slots: 1, ..own }].map(|own| wanted_ahead(&own, &peers)), [10, 210]);
    }
}
