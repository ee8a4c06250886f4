//! How many jobs may run at once: a fixed number, or as many as Cargo's or make's jobserver grants.

use std::sync::OnceLock;

use jobserver::{Acquired, Client, HelperThread};

use crate::children::BorrowedSignal;

pub struct Slots {
    limit: usize,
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

impl Slots {
    /// `on_token` is called from another thread, and should get the token to [`Self::grant`].
    pub fn new(
        limit: Option<usize>,
        on_token: impl FnMut(std::io::Result<Acquired>) + Send + 'static,
    ) -> Self {
        let _signal = jobserver().and_then(|_| BorrowedSignal::new());
        let helper = jobserver().and_then(|client| client.clone().into_helper_thread(on_token).ok());
        let usual = if helper.is_some() {
            usize::MAX
        } else {
            std::thread::available_parallelism().map_or(1, usize::from)
        };
        Self { limit: limit.unwrap_or(usual), helper, tokens: Vec::new(), requested: 0, _signal }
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
