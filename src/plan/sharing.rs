//! Keeps out of the cache the jobs whose result it could get wrong.

use std::collections::HashSet;

use crate::graph::{Job, Kind, Sharing};
use crate::probe::facts::{ArtifactFacts, Facts};

/// Parts of the user's flags with which a tool does more than its job says.
const UNLISTED: &[&str] = &[
    // It reads a file.
    "-fplugin",
    "-fpass-plugin",
    "-fprofile-",
    "-fauto-profile",
    "-fbranch-probabilities",
    "-fmemory-profile",
    "-fmodule",
    "-fprebuilt-module",
    "-include-pch",
    "-list=",
    "list-file",
    "ignorelist",
    "-specs",
    "--config",
    "-optf",
    "-options-file",
    "-mlink-",
    "--hip-device-lib",
    "--libomptarget",
    "-B",
    // It writes a file.
    "-gsplit-dwarf",
    "coverage",
    "-fstack-usage",
    "-fcallgraph-info",
    "-ftime-trace",
    "-fdevice-time-trace",
    "-fdump-",
    "-fopt-info",
    "optimization-record",
    "-save-temps",
    "-serialize-diagnostics",
    "-keep",
    "-MJ",
    "-Wa,-a",
    // It asks the machine.
    "=native",
];

fn has_unlisted_effects(artifact: &ArtifactFacts) -> bool {
    artifact.compile_flags().any(|flag| {
        let is_option = flag.starts_with('-') && !super::host::is_for_preprocessor(flag);
        flag.starts_with('@')
            || flag.contains("=@")
            || is_option && UNLISTED.iter().any(|part| flag.contains(part))
    })
}

pub fn restrict(facts: &Facts, jobs: &mut [Job]) {
    // A compiler-style call lists only the headers that its caller asks for, and `save-temps` is for every
    // file that the tools leave.
    let is_uncached = |artifact: &&ArtifactFacts| {
        artifact.call.is_some() || artifact.settings.save_temps || has_unlisted_effects(artifact)
    };
    let uncached: HashSet<&str> =
        facts.artifacts.iter().filter(is_uncached).map(|artifact| &*artifact.name.value).collect();
    for job in jobs {
        job.sharing = job.sharing.max(match job.kind {
            _ if uncached.contains(&*job.subject.artifact) => Sharing::Never,
            // A linker finds libraries by itself.
            Kind::Link => Sharing::Never,
            // A vendor's driver hashes the source's full path.
            Kind::Compile => Sharing::Here,
            _ => Sharing::Anywhere,
        });
    }
}
