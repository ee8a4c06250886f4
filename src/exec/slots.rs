//! How many jobs may run at once: a fixed number, as many as Cargo's or make's jobserver grants, or as many as
//! other offcc processes leave cores for.

use std::sync::OnceLock;

use jobserver::{Acquired, Client, HelperThread};

use super::peers::Peer;
use crate::children::BorrowedSignal;

pub struct Slots {
    limit: usize,
    pub cores: usize,
    pub cpus: u128,
    /// Whether a further job needs an idle core. A project build goes by its `-j` or its jobserver instead.
    needs_core: bool,
    helper: Option<HelperThread>,
    /// Every process may run one job without a token.
    tokens: Vec<Acquired>,
    requested: usize,
    /// It must outlast `helper`, so it comes after that.
    _signal: Option<BorrowedSignal>,
}

/// The first call must come before any file is opened, so that a descriptor which make names but has
/// closed is not mistaken for one of ours.
pub fn jobserver() -> Option<&'static Client> {
    static CLIENT: OnceLock<Option<Client>> = OnceLock::new();
    // SAFETY: the descriptors are taken over only here, once, and are checked to be pipes.
    CLIENT.get_or_init(|| unsafe { Client::from_env_ext(true) }.client.ok()).as_ref()
}

/// The CPUs that this process may run on. Those from 128 on share the bits of the first.
fn affinity() -> u128 {
    #[cfg(target_os = "linux")]
    {
        let mut mask = [0u128; 64];
        // SAFETY: the buffer has the size that is given.
        if unsafe { libc::sched_getaffinity(0, size_of_val(&mask), mask.as_mut_ptr().cast()) } == 0 {
            return mask.into_iter().fold(0, |all, part| all | part);
        }
    }
    u128::MAX
}

/// How many of `cpus` the `slots` of each peer keep busy, if they spread evenly over the peer's own.
pub fn load(cpus: u128, peers: &[Peer], slots: impl Fn(&Peer) -> u64) -> usize {
    let part = |theirs: u128| f64::from((theirs & cpus).count_ones()) / f64::from(theirs.count_ones().max(1));
    peers.iter().map(|peer| slots(peer) as f64 * part(peer.share.cpus)).sum::<f64>().round() as usize
}

impl Slots {
    /// `on_token` is called from another thread, and should get the token to [`Self::grant`].
    pub fn new(
        limit: Option<usize>,
        is_call: bool,
        on_token: impl FnMut(std::io::Result<Acquired>) + Send + 'static,
    ) -> Self {
        let _signal = jobserver().and_then(|_| BorrowedSignal::new());
        let helper = jobserver().and_then(|client| client.clone().into_helper_thread(on_token).ok());
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        let needs_core = is_call || limit.is_none() && helper.is_none();
        let limit = limit.unwrap_or(usize::MAX).clamp(1, if needs_core { cores } else { usize::MAX });
        Self { limit, cores, cpus: affinity(), needs_core, helper, tokens: Vec::new(), requested: 0, _signal }
    }

    /// The limit beside `peers`. A call holds a slot between its jobs too, and a nested process has its parent's.
    pub fn room(&self, peers: &[Peer], is_nested: bool) -> usize {
        let held = load(self.cpus, peers, |peer| peer.share.slots.max(peer.share.is_call.into()));
        let idle = (self.cores + usize::from(is_nested)).saturating_sub(held);
        if self.needs_core { self.limit.min(idle.max(1)) } else { self.limit }
    }

    pub fn limit(&self) -> usize {
        self.limit
    }

    /// With nothing running there is room for any job: a jobserver may never have all the tokens that it
    /// needs. They are collected while it runs.
    pub fn has_room(&self, used: usize, needed: usize) -> bool {
        let held = if self.helper.is_some() { self.tokens.len() + 1 } else { usize::MAX };
        used == 0 || used + needed <= self.limit.min(held)
    }

    /// How many slots beyond `used` it can have at once, up to `most`.
    pub fn take(&mut self, used: usize, most: usize) -> usize {
        let Some(client) = jobserver().filter(|_| self.helper.is_some()) else { return most };
        let lacking = (used + most).saturating_sub(self.tokens.len() + 1);
        self.tokens.extend(std::iter::from_fn(|| client.try_acquire().ok()?).take(lacking));
        (self.tokens.len() + 1).saturating_sub(used).min(most)
    }

    pub fn grant(&mut self, token: std::io::Result<Acquired>) {
        match token {
            Ok(token) => {
                self.requested -= 1;
                self.tokens.push(token);
            }
            // A broken jobserver leaves the slots that are held.
            Err(_) => self.limit = self.limit.min(self.tokens.len() + 1),
        }
    }

    /// Gives back the tokens beyond `wanted` slots, or asks for one more.
    pub fn adjust(&mut self, wanted: usize) {
        let wanted = wanted.min(self.limit).saturating_sub(1);
        self.tokens.truncate(wanted);
        if let Some(helper) =
            self.helper.as_ref().filter(|_| self.tokens.len() < wanted && self.requested == 0)
        {
            helper.request_token();
            self.requested += 1;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::super::peers::Share;
    use super::*;

    #[test]
    fn others_count_as_far_as_they_share_cpus_and_a_call_also_between_its_jobs() {
        let (tokens, cpus) = (Vec::new(), 0xff);
        let slots = Slots {
            limit: 8,
            cores: 8,
            cpus,
            needs_core: true,
            helper: None,
            tokens,
            requested: 0,
            _signal: None,
        };
        let room = |count, cpus, is_call| {
            slots.room(
                &[Peer { pid: 1, share: Share { slots: count, cpus, is_call, ..Share::default() } }],
                false,
            )
        };
        assert_eq!([0xff, 0x0f, 0xffff, 0xff00].map(|cpus| room(4, cpus, false)), [4, 4, 6, 8]);
        assert_eq!([room(0, cpus, false), room(0, cpus, true), room(8, cpus, true)], [8, 7, 1]);
    }
}
