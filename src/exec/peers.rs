//! What the user's other offcc processes hold of the machine, and what this one tells them.
//!
//! Each process locks a numbered file, and writes only the record of that number in a shared table. Numbers
//! are reused, so there are as many files as processes have ever run at once. A process renews its record as
//! a heartbeat. If that is late, the lock tells whether it has died; if it stays away, the process is taken
//! to be suspended. Either way its share is free.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use super::table::{Table, open_file};
use crate::probe::Machine;
use crate::{disk, memory};

/// Its name holds the version of what is in it.
pub const DIRECTORY: &str = "budget-1";
/// Gives a job's processes the id of the offcc that runs them.
pub const PARENT_VARIABLE: &str = "OFFCC_PARENT_PID";

/// How often to call [`Peers::publish`], at least.
pub const HEARTBEAT: Duration = Duration::from_millis(100);
const LATE: Duration = Duration::from_millis(250);
const SUSPENDED: Duration = Duration::from_secs(3);
/// How long the slot of a finished call stays taken: Ninja gives it to the next, which has to plan first.
const HANDOVER: Duration = Duration::from_millis(150);
const MOST_PROCESSES: usize = 1024;

/// What one process holds and waits for.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Share {
    /// Those of its running jobs.
    pub slots: u64,
    /// Bytes for its running jobs, or `u64::MAX` for one that runs alone.
    pub reserved: u64,
    /// With no job running, the bytes that later processes must leave for its next.
    pub wanted: u64,
    /// Its place among those that wait for memory, the lowest first.
    pub ticket: u64,
    /// Its affinity mask.
    pub cpus: u128,
    pub is_call: bool,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Peer {
    /// 0 once it has finished.
    pub pid: u32,
    pub share: Share,
}

pub struct Peers {
    dir: PathBuf,
    table: Table<9>,
    number: usize,
    _number_lock: File,
    admission: File,
    /// Whether the last wait for `admission` was in vain.
    is_jammed: bool,
    published: (Share, u64),
    /// The processes whose jobs this one may be a part of.
    ancestors: Vec<u32>,
}

pub fn now() -> u64 {
    disk::nanoseconds(SystemTime::now())
}

fn age(time: u64) -> Duration {
    Duration::from_nanos(now().abs_diff(time))
}

/// With the age of the record. `None` if it no longer counts.
fn decode(record: Option<[u64; 9]>) -> Option<(Peer, Duration)> {
    let [time, pid, slots, reserved, wanted, ticket, low, high, is_call] = record?;
    let cpus = u128::from(high) << 64 | u128::from(low);
    let share = Share { slots, reserved, wanted, ticket, cpus, is_call: is_call != 0 };
    Some((Peer { pid: pid as u32, share }, age(time)))
        .filter(|&(_, age)| age < if pid == 0 { HANDOVER } else { SUSPENDED })
}

impl Peers {
    /// `None` if the directory is of no use.
    pub fn join(dir: &Path) -> Option<Self> {
        std::fs::create_dir_all(dir).ok()?;
        let (table, admission) = (Table::open(&dir.join("table"))?, open_file(&dir.join("admission"))?);
        let records: Vec<_> = table.read(0, MOST_PROCESSES).into_iter().map(decode).collect();
        let pid = |number: usize| Some(records.get(number)?.as_ref()?.0.pid);
        // Taking a finished call's number takes over its slot.
        let finished = (0..records.len()).filter(|&number| pid(number) == Some(0));
        let unused = (0..MOST_PROCESSES).filter(|&number| pid(number).is_none());
        for number in finished.chain(unused) {
            let Some(lock) = open_file(&dir.join(number.to_string())) else { continue };
            match lock.try_lock() {
                Err(std::fs::TryLockError::WouldBlock) => continue,
                result => result.ok()?,
            }
            // The variable passes through a launcher's server, and the process tree through `env -i`.
            let named = Machine::untracked_var(PARENT_VARIABLE).and_then(|pid| pid.parse().ok());
            let ancestors = memory::ancestors(std::process::id()).chain(named).collect();
            let (dir, published) = (dir.to_owned(), Default::default());
            return Some(Self {
                dir,
                table,
                number,
                _number_lock: lock,
                admission,
                is_jammed: false,
                published,
                ancestors,
            });
        }
        None
    }

    /// If this process was suspended, the others may have been too, and need time to show that they are back.
    pub fn resume(&mut self) {
        let (share, time) = self.published;
        if time > 0 && age(time) >= SUSPENDED {
            self.publish(share);
            std::thread::sleep(2 * HEARTBEAT);
        }
    }

    /// The others. Unless a heartbeat is late, this reads one small file.
    pub fn read(&self) -> Vec<Peer> {
        let is_dead = |number: usize| {
            File::open(self.dir.join(number.to_string())).is_ok_and(|lock| lock.try_lock_shared().is_ok())
        };
        let records = self.table.read(0, MOST_PROCESSES).into_iter().enumerate();
        let peers = records.filter(|&(number, _)| number != self.number).filter_map(|(number, record)| {
            // It may have been in the middle of a write.
            let (peer, age) = decode(record.or_else(|| self.table.read(number, 1).pop()?))?;
            (age < LATE || !is_dead(number)).then_some(peer)
        });
        peers.collect()
    }

    /// Whether this process is a part of a job of one of `peers`.
    pub fn is_nested(&self, peers: &[Peer]) -> bool {
        peers.iter().any(|peer| peer.share.slots > 0 && self.ancestors.contains(&peer.pid))
    }

    /// Keeps others from taking the same room, until [`Self::unlock`]. The holder may have been suspended, so
    /// this gives up after a while.
    pub fn lock(&mut self) {
        for _ in 0..if self.is_jammed { 1 } else { 250 } {
            if self.admission.try_lock().is_ok() {
                self.is_jammed = false;
                return;
            }
            std::thread::sleep(Duration::from_millis(1));
        }
        self.is_jammed = true;
    }

    pub fn unlock(&self) {
        let _ = self.admission.unlock();
    }

    pub fn publish(&mut self, share: Share) {
        if share != self.published.0 || age(self.published.1) >= HEARTBEAT {
            self.published = (share, now());
            self.write(std::process::id(), share, self.published.1);
        }
    }

    fn write(&self, pid: u32, Share { slots, reserved, wanted, ticket, cpus, is_call }: Share, time: u64) {
        let (low, high) = (cpus as u64, (cpus >> 64) as u64);
        let record = [time, pid.into(), slots, reserved, wanted, ticket, low, high, is_call.into()];
        self.table.write(self.number, record);
    }
}

impl Drop for Peers {
    fn drop(&mut self) {
        let Share { cpus, is_call, .. } = self.published.0;
        self.write(0, Share { cpus, is_call, ..Share::default() }, now());
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_lock_that_is_never_released_holds_nobody_up_for_good() {
        let dir = tempfile::tempdir().unwrap();
        let [mut holder, mut other] = [(); 2].map(|()| Peers::join(dir.path()).unwrap());
        holder.lock();
        other.lock();
        assert!(other.is_jammed);
        holder.unlock();
        other.lock();
        assert!(!other.is_jammed);
    }

    #[test]
    fn a_late_heartbeat_frees_the_share_of_a_dead_process_and_a_missing_one_that_of_any() {
        let dir = tempfile::tempdir().unwrap();
        let [reader, other] = [(); 2].map(|()| Peers::join(dir.path()).unwrap());
        let share = Share { slots: 2, reserved: 3, wanted: 4, ticket: 5, cpus: 6 << 62, is_call: true };
        let seen_after = |age: Duration| {
            other.write(7, share, now() - age.as_nanos() as u64);
            reader.read().iter().map(|peer| peer.share).collect::<Vec<_>>()
        };
        assert_eq!((seen_after(LATE), seen_after(SUSPENDED)), (vec![share], vec![]));
        other._number_lock.unlock().unwrap();
        assert_eq!(seen_after(LATE), []);
    }
}
