//! How many calls have ended in each way, for `offcc cache stats`.

use std::collections::BTreeMap;
use std::time::Duration;

use super::log::{HIT, MISS, PARTIAL_HIT, Record};
use super::refusal::Refusal;
use crate::cache::Cache;
use crate::text::Named;

/// In milliseconds, among the counts.
const SAVED: &str = "saved";

#[derive(Default)]
pub struct Calls {
    /// By [outcome](Record::outcome).
    pub counts: BTreeMap<String, u64>,
    pub saved: Duration,
}

pub fn add(cache: &Cache, record: &Record) {
    let _ = cache.results.add_counts(&[(record.outcome(), 1), (SAVED, record.saved.as_millis() as u64)]);
}

impl Calls {
    pub fn of(cache: &Cache) -> Self {
        let mut counts = cache.results.counts();
        Self { saved: Duration::from_millis(counts.remove(SAVED).unwrap_or(0)), counts }
    }

    pub fn of_each_outcome(&self) -> BTreeMap<&str, u64> {
        let outcomes = [HIT, PARTIAL_HIT, MISS].into_iter().chain(Refusal::names());
        outcomes.map(|name| (name, self.counts.get(name).copied().unwrap_or(0))).collect()
    }

    /// `12 calls: 9 hits, 1 partial hit, 0 misses, 2 unchanged (link 2)`
    pub fn summary(&self) -> String {
        let count = |name: &str| self.counts.get(name).copied().unwrap_or(0);
        let counted =
            |number: u64, one: &str, many: &str| format!("{number} {}", if number == 1 { one } else { many });
        let refused = Vec::from_iter(
            self.counts.iter().filter(|(name, _)| ![HIT, PARTIAL_HIT, MISS].contains(&name.as_str())),
        );
        let mut text = format!(
            "{}: {}, {}, {}",
            counted(self.counts.values().sum(), "call", "calls"),
            counted(count(HIT), "hit", "hits"),
            counted(count(PARTIAL_HIT), "partial hit", "partial hits"),
            counted(count(MISS), "miss", "misses")
        );
        if !refused.is_empty() {
            let reasons = crate::text::list(refused.iter().map(|(name, count)| format!("{name} {count}")));
            text += &format!(
                ", {} left to the compiler ({reasons})",
                refused.iter().map(|(_, count)| *count).sum::<u64>()
            );
        }
        text
    }
}

/// `4.2 s`, `3 min 10 s`
pub fn duration(time: Duration) -> String {
    match time.as_secs() {
        ..60 => format!("{:.1} s", time.as_secs_f64()),
        seconds => format!("{} min {} s", seconds / 60, seconds % 60),
    }
}
