//! The costs of the jobs of all a user's compiler calls, whose output directories do not last.
//!
//! It is a hash table of a fixed size on disk, in which a new entry replaces the one in its place. Each question
//! reads one record, so a call that waits for memory learns from those that finish meanwhile.

use std::path::{Path, PathBuf};
use std::time::Duration;

use super::history::{Cost, Costs};
use super::table::Table;
use crate::disk;
use crate::graph::{Job, Kind};

/// Its name holds the version of what is in it.
const FILE: &str = "history-1";
/// 2 MiB.
const RECORDS: u64 = 1 << 16;
/// The first records are one for each kind of job.
const KINDS: u64 = 64;

pub struct CallHistory {
    /// A key, microseconds and bytes.
    table: Table<3>,
    root: PathBuf,
}

/// A record's index and key.
type Entry = (usize, u64);

fn hash(text: &str) -> u64 {
    u64::from_le_bytes(blake3::hash(text.as_bytes()).as_bytes().as_chunks().0[0])
}

fn of_kind(kind: Kind) -> Entry {
    (kind as usize, hash(&kind.to_string()))
}

impl CallHistory {
    /// The cache outlasts a reboot, which the temporary directory may not.
    pub fn open(cache: Option<&Path>, root: &Path) -> Option<Self> {
        let open = |dir: &Path| Table::open(&dir.join(FILE));
        let table = cache.and_then(open).or_else(|| open(&disk::user_temp_dir().ok()?))?;
        Some(Self { table, root: root.to_owned() })
    }

    fn of_job(&self, Job { subject, kind, .. }: &Job) -> Entry {
        let source = disk::tidy(&self.root.join(&**subject.source.as_ref().unwrap_or(&subject.artifact)));
        let key = hash(&format!("{kind} {} {}", subject.arch.as_deref().unwrap_or(""), source.display()));
        ((KINDS + key % (RECORDS - KINDS)) as usize, key)
    }

    fn get(&self, (index, key): Entry) -> Option<Cost> {
        let [found, time, peak] = self.table.read(index, 1).pop()??;
        (found == key).then_some(Cost { time: Duration::from_micros(time), peak })
    }

    fn set(&self, (index, key): Entry, cost: Cost) {
        self.table.write(index, [key, cost.time.as_micros() as u64, cost.peak]);
    }
}

impl Costs for CallHistory {
    fn last(&self, job: &Job) -> Option<Cost> {
        self.get(self.of_job(job))
    }

    fn usual_peak(&self, kind: Kind) -> Option<u64> {
        self.get(of_kind(kind)).map(|Cost { peak, .. }| peak.saturating_add(peak / 4))
    }

    fn insert(&mut self, job: &Job, cost: Cost) {
        self.set(self.of_job(job), cost);
        if cost.peak > 0 {
            // Heavy sources come together, so a kind's peak rises at once, and falls slowly.
            let before = self.get(of_kind(job.kind)).unwrap_or_default().peak;
            self.set(of_kind(job.kind), Cost { peak: cost.peak.max(before - before / 8), ..cost });
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::graph::Subject;

    #[test]
    fn a_cost_belongs_to_its_absolute_source_kind_and_architecture_and_informs_its_kind() {
        let cache = tempfile::tempdir().unwrap();
        let open = |root| CallHistory::open(Some(cache.path()), Path::new(root)).unwrap();
        let job = |kind, source: &str, arch| {
            Job::tool(kind, &Subject { source: Some(source.into()), ..Subject::default() }.arch(arch), "as")
        };
        let cost = |peak| Cost { time: Duration::from_secs(3), peak };
        let (mut writer, reader) = (open("/project/src"), open("/project"));
        writer.insert(&job(Kind::Assemble, "a.c", "one"), cost(6400));
        writer.insert(&job(Kind::Assemble, "b.c", "one"), cost(100));
        let asked = [
            job(Kind::Assemble, "./src/a.c", "one"),
            job(Kind::Assemble, "a.c", "one"),
            job(Kind::Assemble, "src/a.c", "two"),
            job(Kind::Compile, "src/a.c", "one"),
        ];
        assert_eq!(asked.map(|job| reader.last(&job)), [Some(cost(6400)), None, None, None]);
        assert_eq!([Kind::Assemble, Kind::Compile].map(|kind| reader.usual_peak(kind)), [Some(7000), None]);
    }
}
