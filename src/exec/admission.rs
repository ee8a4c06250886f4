//! Lets the next job out of the queue when the machine has slots and memory for it.

use std::time::{Duration, Instant};

use super::Options;
use super::budget::{self, Budget};
use super::history::History;
use super::peers::{self, Peers, Share};
use super::queue::{Choice, Need, Placement, Queue, Room};
use super::slots::{self, Slots};
use crate::disk;
use crate::graph::Graph;
use crate::memory::Memory;

const REMOTE_JOBS: usize = 64;
/// Nothing announces that another process has given slots or memory back.
const POLL: Duration = Duration::from_millis(25);
const LONG_WAIT: Duration = Duration::from_secs(2);

pub struct Admission {
    pub slots: Slots,
    pub budget: Budget,
    /// `None` leaves this process with a budget of its own.
    peers: Option<Peers>,
    own: Share,
    remote_jobs: usize,
    began: Instant,
    /// So many wait before it that its turn is not near.
    is_far_back: bool,
    has_explained_wait: bool,
}

impl Admission {
    pub fn new(slots: Slots, options: &Options) -> Self {
        Self {
            own: Share {
                ticket: peers::now(),
                cpus: slots.cpus,
                is_call: options.is_call,
                ..Share::default()
            },
            slots,
            budget: Budget::new(Memory::of_this_process(), options.memory),
            peers: disk::user_temp_dir().ok().and_then(|dir| Peers::join(&dir.join(peers::DIRECTORY))),
            remote_jobs: options.remote_jobs.unwrap_or(REMOTE_JOBS).max(1),
            began: Instant::now(),
            is_far_back: false,
            has_explained_wait: false,
        }
    }

    /// The longest time until the next call of [`Self::next`].
    pub fn patience(&self, queue: &Queue) -> Duration {
        let could_start = queue.has_waiting() && queue.slots_used() < self.slots.limit();
        if could_start && !self.is_far_back { POLL } else { peers::HEARTBEAT }
    }

    /// True once, when a build has stood still for long. A call prints only what its compiler would.
    pub fn should_explain_wait(&mut self) -> bool {
        let Share { wanted, ticket, is_call, .. } = self.own;
        let is_long = wanted > 0 && Duration::from_nanos(peers::now().saturating_sub(ticket)) > LONG_WAIT;
        is_long && !is_call && !std::mem::replace(&mut self.has_explained_wait, true)
    }

    /// Starts a job in `queue`, or asks for what it waits for.
    pub fn next(
        &mut self,
        queue: &mut Queue,
        graph: &Graph,
        history: &History,
        times: &[Duration],
    ) -> Option<Choice> {
        // A call keeps its ticket, so that calls finish in their order. A build would then always be first.
        if !self.own.is_call && self.own.wanted == 0 {
            self.own.ticket = peers::now();
        }
        self.peers.iter_mut().for_each(Peers::resume);
        self.count(queue);
        let mut choice = self.choose(queue, graph, history, times);
        // Most looks find no room, so only one that does is repeated under the lock.
        let lock = self.peers.as_mut().filter(|_| choice.is_some()).map(Peers::lock);
        if lock.is_some() {
            choice = self.choose(queue, graph, history, times);
        }
        if let Some(choice) = &choice {
            queue.start(choice, self.began.elapsed());
            self.count(queue);
        }
        if let Some(peers) = &mut self.peers {
            peers.publish(self.own);
            lock.inspect(|()| peers.unlock());
        }
        choice
    }

    /// Gives a running job up to `most` slots that nothing waits for, each with the memory that the job has.
    pub fn widen(&mut self, queue: &mut Queue, job: usize, most: usize) -> usize {
        let Some(each) = queue.share_of(job).map(|need| need.memory).filter(|_| !queue.has_waiting()) else {
            return 0;
        };
        self.peers.iter_mut().for_each(Peers::lock);
        let others = &self.peers.as_ref().map(Peers::read).unwrap_or_default();
        let is_nested = self.peers.as_ref().is_some_and(|peers| peers.is_nested(others));
        let used = queue.slots_used();
        let idle = self.slots.room(others, is_nested).min(self.slots.cores).saturating_sub(used).min(most);
        let memory = self.budget.room(&self.own, others, each.saturating_mul(idle as u64), 0);
        let fitting = memory.saturating_sub(queue.memory_reserved()) / each.max(1);
        let granted = self.slots.take(used, idle.min(fitting.try_into().unwrap_or(usize::MAX)));
        if let Some(need) = queue.share_of(job) {
            need.slots += granted;
            need.memory = each.saturating_mul(1 + granted as u64);
        }
        self.count(queue);
        if let Some(peers) = &mut self.peers {
            peers.publish(self.own);
            peers.unlock();
        }
        granted
    }

    fn count(&mut self, queue: &Queue) {
        self.own.slots = queue.slots_used().min(self.slots.cores) as u64;
        self.own.reserved = queue.memory_reserved();
        self.own.wanted = 0;
    }

    fn choose(
        &mut self,
        queue: &Queue,
        graph: &Graph,
        history: &History,
        times: &[Duration],
    ) -> Option<Choice> {
        let (used, limit) = (queue.slots_used(), self.slots.limit());
        let urgent = queue.most_urgent_local().filter(|_| used < limit).map(|job| &graph.jobs[job]);
        let shared = self.peers.as_ref().filter(|_| urgent.is_some());
        let others = &shared.map(Peers::read).unwrap_or_default();
        let is_nested = shared.is_some_and(|peers| peers.is_nested(others));
        let (reserved, ahead) = (budget::reserved(others), budget::wanted_ahead(&self.own, others));
        let earlier =
            others.iter().filter(|peer| peer.share.wanted > 0 && peer.share.ticket < self.own.ticket);
        self.is_far_back = earlier.count() > self.slots.cores;
        // One job on the machine may always run. So may one within another's job, which waits for it.
        let is_exempt = used == 0 && (is_nested || reserved == 0 && ahead == 0);

        let slots = self.slots.room(others, is_nested);
        let memory = urgent.filter(|_| used < slots && !is_exempt).map_or(0, |job| {
            // With every core busy a job gains nothing by starting. So one whose peak is a guess starts only
            // if all reservations could prove three times too low.
            let is_crowded =
                slots::load(self.slots.cpus, others, |peer| peer.share.slots) >= self.slots.cores;
            let (need, is_risky) =
                (history.memory(job), used == 0 && is_crowded && history.peak(job).is_none());
            let spare = if is_risky { reserved.saturating_add(need).saturating_mul(2) } else { 0 };
            self.budget.room(&self.own, others, need, spare)
        });
        let room = Room { slots, remote_jobs: self.remote_jobs, memory };
        let choice = queue.choose(room, self.began.elapsed(), |index| {
            let job = &graph.jobs[index];
            Need { slots: job.slots.min(limit).max(1), memory: history.memory(job), time: times[index] }
        });
        match choice {
            Some(Choice { place: Placement::Remote, .. }) => choice,
            // The queue has room for any first job, but the machine may not.
            Some(Choice { place, need, .. })
                if used == 0 && !is_exempt && (place == Placement::Alone || need.memory > memory) =>
            {
                // Nothing may pass the first in line, or a large job could wait for ever.
                self.own.wanted =
                    if ahead == 0 || place == Placement::Alone { u64::MAX } else { need.memory };
                self.slots.adjust(0);
                None
            }
            Some(Choice { need, .. }) if self.slots.has_room(used, need.slots) => choice,
            _ => {
                self.slots.adjust(used + choice.map_or(0, |choice| choice.need.slots));
                None
            }
        }
    }
}
