//! What each job took when its tool last ran, and from that what to expect of it. Losing this costs only a
//! worse order, so a file that cannot be written is no error.

use std::collections::HashMap;
use std::path::Path;
use std::time::Duration;

use super::call_history::CallHistory;
use crate::disk::Stamp;
use crate::graph::{Action, Dirs, Graph, Job, Kind};
use crate::incremental::log::Log;

const HEADER: &str = "offcc history 1\n";
const MIB: u64 = 1 << 20;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Cost {
    pub time: Duration,
    /// Bytes, or 0 where the system does not tell.
    pub peak: u64,
}

/// Where costs are kept.
pub trait Costs {
    fn last(&self, job: &Job) -> Option<Cost>;
    /// The bytes to set aside for a new job, judging by the others of its kind.
    fn usual_peak(&self, kind: Kind) -> Option<u64>;
    fn insert(&mut self, job: &Job, cost: Cost);
}

pub struct History(Box<dyn Costs>);

/// Those of one output directory.
struct BuildHistory {
    /// By first output.
    costs: HashMap<String, Cost>,
    /// The sum and the number of the known peaks of each kind of job.
    peaks: HashMap<Kind, (u64, u64)>,
    log: Option<Log>,
}

fn encode(output: &str, cost: Cost) -> Vec<u8> {
    [&(cost.time.as_micros() as u64).to_le_bytes(), &cost.peak.to_le_bytes(), output.as_bytes()].concat()
}

fn decode(record: &[u8]) -> Option<(String, Cost)> {
    let (time, record) = record.split_first_chunk()?;
    let (peak, output) = record.split_first_chunk()?;
    let cost =
        Cost { time: Duration::from_micros(u64::from_le_bytes(*time)), peak: u64::from_le_bytes(*peak) };
    Some((std::str::from_utf8(output).ok()?.to_owned(), cost))
}

/// How a stage compares with the others, in time and in memory.
fn weight(job: &Job) -> u64 {
    match job.kind {
        _ if matches!(job.action, Action::Step(_)) && job.kind != Kind::Codegen => 0,
        Kind::Compile => 16,
        Kind::FrontEnd | Kind::Precompile => 10,
        Kind::Assemble | Kind::Codegen | Kind::Optimize | Kind::DeviceLink | Kind::HostCompile => 4,
        _ => 1,
    }
}

impl BuildHistory {
    fn open(path: &Path, graph: &Graph) -> Self {
        let (mut costs, mut records) = (HashMap::new(), 0);
        let log = Log::open(path, HEADER, |record| {
            records += 1;
            decode(record).map(|entry| costs.extend([entry]))
        });
        let mut log = log.ok();
        if let Some(log) = log.as_mut().filter(|_| records > 1000 + 2 * costs.len())
            && log.clear().is_ok()
        {
            costs.iter().for_each(|(output, &cost)| log.push(&encode(output, cost)));
            let _ = log.flush();
        }
        let mut history = Self { costs, peaks: HashMap::new(), log };
        for job in &graph.jobs {
            history.count_peak(job.kind, history.last(job).unwrap_or_default().peak);
        }
        history
    }

    fn count_peak(&mut self, kind: Kind, peak: u64) {
        if peak > 0 {
            let (sum, count) = self.peaks.entry(kind).or_default();
            (*sum, *count) = (sum.saturating_add(peak), *count + 1);
        }
    }
}

impl Costs for BuildHistory {
    fn last(&self, job: &Job) -> Option<Cost> {
        self.costs.get(job.outputs[0].text()).copied()
    }

    fn usual_peak(&self, kind: Kind) -> Option<u64> {
        self.peaks.get(&kind).map(|(sum, count)| (sum / count).saturating_mul(3) / 2)
    }

    fn insert(&mut self, job: &Job, cost: Cost) {
        let output = job.outputs[0].text();
        self.costs.insert(output.to_owned(), cost);
        self.count_peak(job.kind, cost.peak);
        if let Some(log) = &mut self.log {
            log.push(&encode(output, cost));
            let _ = log.flush();
        }
    }
}

impl History {
    pub fn open(path: &Path, graph: &Graph) -> Self {
        Self(Box::new(BuildHistory::open(path, graph)))
    }

    /// That of all the user's calls. `root` is where this one's sources start.
    pub fn of_calls(cache: Option<&Path>, root: &Path) -> Option<Self> {
        Some(Self(Box::new(CallHistory::open(cache, root)?)))
    }

    /// Of a job that was killed, or whose launcher may have had the work done elsewhere, `cost` is only a
    /// lower bound.
    pub fn record(&mut self, job: &Job, mut cost: Cost, is_lower_bound: bool) {
        if is_lower_bound {
            let last = self.0.last(job).unwrap_or_default();
            // Less than any compiler takes, so the guess is better.
            let peak = if cost.peak < 64 * MIB { 0 } else { cost.peak };
            cost = Cost { time: cost.time.max(last.time), peak: peak.max(last.peak) };
        }
        self.0.insert(job, cost);
    }

    /// Its last time, or a guess from its stage and the size of its source. Headers make even a small one slow.
    pub fn time(&self, job: &Job, dirs: &Dirs) -> Duration {
        let guess = || {
            let source = job.subject.source.as_ref().filter(|_| weight(job) > 1);
            let size = source.and_then(|path| Stamp::of(&dirs.root.join(&**path))).unwrap_or_default().size;
            Duration::from_micros(1000 + weight(job) * (10_000 + size) * 10)
        };
        self.0.last(job).map_or_else(guess, |cost| cost.time)
    }

    pub fn peak(&self, job: &Job) -> Option<u64> {
        self.0.last(job).map(|cost| cost.peak).filter(|&peak| peak > 0)
    }

    /// The bytes to set aside for it. A new job is judged by the others of its kind, with a wider margin.
    pub fn memory(&self, job: &Job) -> u64 {
        match (self.peak(job), self.0.usual_peak(job.kind), weight(job)) {
            (.., 0) => 0,
            (Some(peak), ..) => peak.saturating_add(peak / 8),
            (None, Some(usual), _) => usual,
            (None, None, 1) => 128 * MIB,
            (None, None, _) => 1024 * MIB,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::graph::{File, Subject};

    #[test]
    fn costs_outlast_compaction_and_inform_new_jobs() {
        let dir = tempfile::tempdir().unwrap();
        let path = dir.path().join("history");
        let job = |name| Job::tool(Kind::Assemble, &Subject::default(), "as").to(&File::built(name));
        let graph = Graph { jobs: vec![job("old.o"), job("new.o")], ..Graph::default() };
        let mut history = History::open(&path, &graph);
        assert_eq!(history.memory(&graph.jobs[1]), 1024 * MIB);
        for seconds in 0..=2000 {
            history.record(&graph.jobs[0], Cost { time: Duration::from_secs(seconds), peak: 800 }, false);
        }
        drop(History::open(&path, &graph));
        assert!(std::fs::metadata(&path).unwrap().len() < 100);

        let history = History::open(&path, &graph);
        assert_eq!(history.0.last(&graph.jobs[0]).unwrap().time, Duration::from_secs(2000));
        assert_eq!([0, 1].map(|job| history.memory(&graph.jobs[job])), [900, 1200]);
    }
}
