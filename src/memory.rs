//! How much memory there is for this process: the machine's, or less under the limits of its cgroups.
//! And how much of it the children of a process have taken. Only Linux says.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

/// The files of one version of cgroups.
struct Version {
    /// How a line of `mountinfo` goes on after its dash.
    file_system: &'static str,
    /// Its name among the controllers in `/proc/self/cgroup`, and among the mount's options.
    controller: &'static str,
    limits: &'static [&'static str],
    usage: &'static str,
    /// The lines of `memory.stat` that count cached files, which the kernel drops before it kills.
    cached: [&'static str; 2],
}

const VERSIONS: [Version; 2] = [
    Version {
        file_system: "cgroup ",
        controller: "memory",
        limits: &["memory.limit_in_bytes"],
        usage: "memory.usage_in_bytes",
        cached: ["total_active_file", "total_inactive_file"],
    },
    Version {
        file_system: "cgroup2 ",
        controller: "",
        limits: &["memory.max", "memory.high"],
        usage: "memory.current",
        cached: ["active_file", "inactive_file"],
    },
];

pub struct Memory {
    meminfo: PathBuf,
    total: Option<u64>,
    /// The cgroups that set a limit: the process's own, and those above it.
    cgroups: Vec<(PathBuf, &'static Version, u64)>,
}

fn read(path: &Path) -> String {
    crate::disk::read_text(path).unwrap_or_default()
}

/// The number on the line that starts with the word `name`.
fn field(text: &str, name: &str) -> Option<u64> {
    let line = text.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(' '))?;
    line.split_whitespace().next()?.parse().ok()
}

fn number(path: &Path) -> Option<u64> {
    read(path).trim().parse().ok()
}

impl Version {
    /// The process's cgroup and its ancestors, as far up as they are mounted.
    fn dirs(&self, root: &Path, membership: &str, mounts: &str) -> Option<Vec<PathBuf>> {
        let names_it = |list: &str| list.split([',', ' ']).any(|name| name == self.controller);
        let own = membership.lines().find_map(|line| {
            let (controllers, path) = line.split_once(':')?.1.split_once(':')?;
            names_it(controllers).then_some(Path::new(path))
        })?;
        mounts.lines().find_map(|line| {
            let (places, kind) = line.split_once(" - ")?;
            let options = kind.strip_prefix(self.file_system)?;
            (self.controller.is_empty() || names_it(options)).then_some(())?;
            // A container sees only its own part of the tree, mounted as if it were the whole.
            let mut places = places.split(' ').skip(3).map(|place| place.replace(r"\040", " "));
            let (part, at) = (places.next()?, places.next()?);
            let mounted = root.join(at.trim_start_matches('/'));
            Some(own.strip_prefix(part).ok()?.ancestors().map(|path| mounted.join(path)).collect())
        })
    }
}

impl Memory {
    pub fn of_this_process() -> Self {
        Self::under(Path::new("/"))
    }

    pub fn under(root: &Path) -> Self {
        let meminfo = root.join("proc/meminfo");
        let total = field(&read(&meminfo), "MemTotal:").map(|kib| kib * 1024);
        let [membership, mounts] =
            ["cgroup", "mountinfo"].map(|name| read(&root.join("proc/self").join(name)));
        let mut cgroups = Vec::new();
        for version in &VERSIONS {
            for dir in version.dirs(root, &membership, &mounts).unwrap_or_default() {
                let limit = version.limits.iter().filter_map(|name| number(&dir.join(name))).min();
                // Version 1 spells "no limit" as a huge number.
                let limit = limit.filter(|&limit| total.is_none_or(|total| limit < total));
                cgroups.extend(limit.map(|limit| (dir, version, limit)));
            }
        }
        Self { meminfo, total, cgroups }
    }

    /// The bytes that it could have if nothing else ran.
    pub fn total(&self) -> Option<u64> {
        self.cgroups.iter().map(|(.., limit)| *limit).chain(self.total).min()
    }

    /// The bytes that it could have now, without swapping.
    pub fn available(&self) -> Option<u64> {
        let rooms = self.cgroups.iter().map(|(dir, version, limit)| {
            let stat = read(&dir.join("memory.stat"));
            let cached: u64 = version.cached.iter().filter_map(|name| field(&stat, name)).sum();
            limit.saturating_sub(number(&dir.join(version.usage)).unwrap_or(0).saturating_sub(cached))
        });
        rooms.chain(field(&read(&self.meminfo), "MemAvailable:").map(|kib| kib * 1024)).min()
    }
}

fn parent(pid: u32) -> Option<u32> {
    let stat = read(Path::new(&format!("/proc/{pid}/stat")));
    stat.rsplit_once(") ")?.1.split(' ').nth(1)?.parse().ok().filter(|&parent| parent != 0)
}

/// An id that is reused during the walk could make it go round.
const DEEPEST_TREE: usize = 100;

pub fn ancestors(pid: u32) -> impl Iterator<Item = u32> {
    std::iter::successors(parent(pid), |&pid| parent(pid)).take(DEEPEST_TREE)
}

/// For each of `owners`, the bytes that its descendants hold, less mapped files, which count as available.
/// It reads a file for each process of the machine.
pub fn taken_below(owners: &[u32]) -> HashMap<u32, u64> {
    let pids = crate::disk::entries(Path::new("/proc"))
        .filter_map(|path| crate::disk::file_name(&path).parse().ok());
    let parents: HashMap<u32, u32> = pids.filter_map(|pid| Some((pid, parent(pid)?))).collect();
    let mut taken = HashMap::new();
    for (pid, parent) in &parents {
        let mut above = std::iter::successors(Some(parent), |pid| parents.get(pid)).take(DEEPEST_TREE);
        if let Some(&owner) = above.find(|pid| owners.contains(pid)) {
            let status = read(Path::new(&format!("/proc/{pid}/status"))).replace('\t', " ");
            *taken.entry(owner).or_default() += field(&status, "RssAnon:").unwrap_or(0) * 1024;
        }
    }
    taken
}

#[cfg(test)]
mod tests {
    use super::*;

    const MEMINFO: (&str, &str) =
        ("proc/meminfo", "MemTotal:  1000 kB\nMemFree: 1 kB\nMemAvailable:   500 kB\n");

    fn total_and_available(files: &[(&str, &str)]) -> (Option<u64>, Option<u64>) {
        let root = tempfile::tempdir().unwrap();
        files.iter().for_each(|(path, text)| crate::disk::write(&root.path().join(path), text).unwrap());
        let memory = Memory::under(root.path());
        (memory.total(), memory.available())
    }

    #[test]
    fn without_a_limit_the_machine_decides() {
        assert_eq!(total_and_available(&[MEMINFO]), (Some(1_024_000), Some(512_000)));
        assert_eq!(total_and_available(&[]), (None, None));
    }

    #[test]
    fn the_tightest_cgroup_on_the_way_up_counts_less_its_cached_files() {
        let files = [
            MEMINFO,
            ("proc/self/cgroup", "0::/ci/job/step\n"),
            ("proc/self/mountinfo", "30 25 0:26 / /sys/fs/cgroup rw shared:4 - cgroup2 cgroup2 rw\n"),
            ("sys/fs/cgroup/ci/job/step/memory.max", "max\n"),
            ("sys/fs/cgroup/ci/job/memory.max", "9000\n"),
            ("sys/fs/cgroup/ci/job/memory.high", "8000\n"),
            ("sys/fs/cgroup/ci/job/memory.current", "1000\n"),
            ("sys/fs/cgroup/ci/memory.max", "20000\n"),
            ("sys/fs/cgroup/ci/memory.current", "19000\n"),
            ("sys/fs/cgroup/ci/memory.stat", "anon 16000\ninactive_file 2000\nactive_file 1000\n"),
        ];
        assert_eq!(total_and_available(&files), (Some(8000), Some(4000)));
    }

    #[test]
    fn a_container_under_version_1_finds_its_limit_at_the_top_of_its_mount() {
        let mounts = "37 36 0:33 /docker/abc /sys/fs/cgroup/cpu ro - cgroup cgroup rw,cpu\n\
                      40 36 0:36 /docker/abc /sys/fs/cgroup/memory ro - cgroup cgroup rw,memory\n";
        let files = |limit| {
            [
                MEMINFO,
                ("proc/self/cgroup", "5:cpu,cpuacct:/other\n4:memory:/docker/abc\n0::/\n"),
                ("proc/self/mountinfo", mounts),
                ("sys/fs/cgroup/memory/memory.limit_in_bytes", limit),
                ("sys/fs/cgroup/memory/memory.usage_in_bytes", "5000\n"),
                ("sys/fs/cgroup/memory/memory.stat", "inactive_file 7\ntotal_inactive_file 2000\n"),
            ]
        };
        assert_eq!(total_and_available(&files("6000\n")), (Some(6000), Some(3000)));
        assert_eq!(total_and_available(&files("9223372036854771712\n")), (Some(1_024_000), Some(512_000)));
    }
}
