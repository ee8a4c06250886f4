//! Chooses the next job to start: the most urgent one, once it has room.
//!
//! While that one waits for slots or memory, another may pass it only if it should be over before there is
//! room. So small jobs fill the gaps, and cannot keep a large one waiting.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};
use std::time::Duration;

/// How far down the queue to look for a job that fills a gap.
const LOOKAHEAD: usize = 200;

/// What a job is expected to take.
#[derive(Clone, Copy, Debug)]
pub struct Need {
    pub slots: usize,
    pub memory: u64,
    pub time: Duration,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Placement {
    Local,
    /// Local, with no other local job beside it.
    Alone,
    Remote,
}

#[derive(Clone, Copy, Debug)]
pub struct Room {
    pub slots: usize,
    pub remote_jobs: usize,
    /// The bytes for all jobs together.
    pub memory: u64,
}

struct Running {
    place: Placement,
    need: Need,
    ends: Duration,
}

/// Jobs by their remaining path, the longest first.
type Waiting = BTreeMap<(Reverse<Duration>, usize), Placement>;

#[derive(Default)]
pub struct Queue {
    local: Waiting,
    remote: Waiting,
    paths: HashMap<usize, Duration>,
    running: HashMap<usize, Running>,
}

pub struct Choice {
    pub job: usize,
    pub place: Placement,
    pub need: Need,
}

impl Queue {
    pub fn push(&mut self, job: usize, path: Duration, place: Placement) {
        self.paths.insert(job, path);
        let waiting = if place == Placement::Remote { &mut self.remote } else { &mut self.local };
        waiting.insert((Reverse(path), job), place);
    }

    pub fn drop_waiting(&mut self) {
        self.local.clear();
        self.remote.clear();
    }

    pub fn has_waiting(&self) -> bool {
        !(self.local.is_empty() && self.remote.is_empty())
    }

    pub fn has_running(&self) -> bool {
        !self.running.is_empty()
    }

    fn running_here(&self) -> impl Iterator<Item = &Running> {
        self.running.values().filter(|running| running.place != Placement::Remote)
    }

    pub fn slots_used(&self) -> usize {
        self.running_here().map(|running| running.need.slots).sum()
    }

    /// A job that runs alone reserves everything.
    pub fn memory_reserved(&self) -> u64 {
        let bytes = |job: &Running| if job.place == Placement::Alone { u64::MAX } else { job.need.memory };
        self.running_here().map(bytes).fold(0, u64::saturating_add)
    }

    pub fn most_urgent_local(&self) -> Option<usize> {
        self.local.keys().next().map(|&(_, job)| job)
    }

    /// The job to start at the time `now`. With no local job running, any has room.
    pub fn choose(&self, room: Room, now: Duration, need: impl Fn(usize) -> Need) -> Option<Choice> {
        let choice = |(&(_, job), &place): (&(_, usize), &Placement)| Choice { job, place, need: need(job) };
        let mut running: Vec<&Running> = self.running_here().collect();
        if !self.remote.is_empty() && self.running.len() - running.len() < room.remote_jobs {
            return self.remote.iter().next().map(choice);
        }
        let fits = |next: &Choice, beside: &[&Running]| {
            let needs = || beside.iter().map(|running| running.need).chain([next.need]);
            beside.is_empty()
                || next.place != Placement::Alone
                    && beside.iter().all(|running| running.place != Placement::Alone)
                    && needs().map(|need| need.slots).sum::<usize>() <= room.slots
                    && needs().map(|need| need.memory).fold(0, u64::saturating_add) <= room.memory
        };
        if self.slots_used() >= room.slots {
            return None;
        }
        let mut waiting = self.local.iter().map(choice);
        let first = waiting.next()?;
        if fits(&first, &running) {
            return Some(first);
        }
        running.sort_by_key(|running| running.ends);
        let last_in_the_way = (0..running.len()).find(|&ended| fits(&first, &running[ended + 1..]))?;
        let gap = running[last_in_the_way].ends.saturating_sub(now);
        waiting.take(LOOKAHEAD).find(|other| other.need.time < gap && fits(other, &running))
    }

    pub fn start(&mut self, &Choice { job, place, need }: &Choice, now: Duration) {
        let key = (Reverse(self.paths.remove(&job).unwrap_or_default()), job);
        self.local.remove(&key);
        self.remote.remove(&key);
        self.running.insert(job, Running { place, need, ends: now.saturating_add(need.time) });
    }

    pub fn running(&self) -> impl Iterator<Item = usize> {
        self.running.keys().copied()
    }

    /// What a running job has, unless it has to run alone.
    pub fn share_of(&mut self, job: usize) -> Option<&mut Need> {
        self.running
            .get_mut(&job)
            .filter(|running| running.place == Placement::Local)
            .map(|running| &mut running.need)
    }

    /// Gives where it ran.
    pub fn finish(&mut self, job: usize) -> Placement {
        self.running.remove(&job).map_or(Placement::Local, |running| running.place)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const ROOM: Room = Room { slots: 4, remote_jobs: 2, memory: 100 };

    /// Jobs, each with its place, slots, memory and seconds, the most urgent first. Gives when each starts.
    fn starts(room: Room, jobs: &[(Placement, usize, u64, u64)]) -> Vec<u64> {
        let need = |job: usize| {
            let (_, slots, memory, seconds) = jobs[job];
            Need { slots, memory, time: Duration::from_secs(seconds) }
        };
        let (mut queue, mut starts, mut now) = (Queue::default(), vec![u64::MAX; jobs.len()], Duration::ZERO);
        for (job, &(place, ..)) in jobs.iter().enumerate() {
            queue.push(job, Duration::from_secs(1000 - job as u64), place);
        }
        loop {
            while let Some(choice) = queue.choose(room, now, need) {
                queue.start(&choice, now);
                starts[choice.job] = now.as_secs();
            }
            let Some(end) = queue.running.values().map(|running| running.ends).min() else { return starts };
            queue.running.retain(|_, running| running.ends > end);
            now = end;
        }
    }

    fn local(slots: usize, memory: u64, seconds: u64) -> (Placement, usize, u64, u64) {
        (Placement::Local, slots, memory, seconds)
    }

    #[test]
    fn a_wide_job_takes_its_slots_and_is_passed_only_by_jobs_that_do_not_delay_it() {
        let jobs = [local(1, 0, 10), local(4, 0, 5), local(1, 0, 20), local(1, 0, 3), local(3, 0, 3)];
        assert_eq!(starts(ROOM, &jobs), [0, 10, 15, 0, 3]);
    }

    #[test]
    fn jobs_share_the_memory_and_one_that_exceeds_it_still_runs() {
        let jobs = [local(1, 60, 10), local(1, 60, 10), local(1, 500, 10), local(1, 30, 5)];
        assert_eq!(starts(ROOM, &jobs), [0, 10, 20, 0]);
    }

    #[test]
    fn a_job_that_runs_alone_has_no_local_neighbour() {
        let jobs =
            [local(1, 1, 5), (Placement::Alone, 1, 1, 5), local(1, 1, 9), (Placement::Remote, 1, 1, 20)];
        assert_eq!(starts(ROOM, &jobs), [0, 5, 10, 0]);
    }

    #[test]
    fn remote_jobs_have_their_own_limit_and_take_no_local_room() {
        let remote = (Placement::Remote, 4, 100, 5);
        assert_eq!(starts(ROOM, &[remote, remote, remote, local(4, 100, 9)]), [0, 0, 5, 0]);
    }
}
