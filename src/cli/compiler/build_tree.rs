//! Keeps the variables that CMake or Meson was configured under, for the calls of that build tree.
//!
//! Both identify their compiler once, and then write commands that suit only what they found.

use std::path::Path;

use super::line::Line;
use crate::disk;
use crate::error::Result;
use crate::probe::{Machine, toolchain_variables};
use crate::project::Key;
use crate::text::{Named, shell_line};

const RECORD: &str = "offcc-variables.txt";
const HEADING: &str =
    "# The variables that offcc had when this tree was configured. Its calls here keep them.\n";

struct BuildSystem {
    /// Its own directory at the top of a tree, in which it tries compilers.
    private: &'static str,
    /// Only a tree that has been configured has this file.
    state: &'static str,
    /// Part of the path of each of its objects.
    objects: &'static str,
    /// Part of the name of the source that it first gives a compiler.
    first_source: &'static str,
}

const SYSTEMS: [BuildSystem; 2] = [
    BuildSystem {
        private: "CMakeFiles",
        state: "CMakeCache.txt",
        objects: "CMakeFiles/",
        first_source: "CompilerId.",
    },
    BuildSystem {
        private: "meson-private",
        state: "meson-private/coredata.dat",
        objects: ".p/",
        first_source: "sanity",
    },
];

fn names() -> impl Iterator<Item = String> {
    let keys = Key::ALL.iter().filter(|key| ![Key::Launcher, Key::RemoteJobs].contains(key));
    keys.map(|key| key.variable()).chain(toolchain_variables().map(String::from))
}

/// Sets those of the tree's variables that the caller has not, and records them if a configuration is starting.
/// No other thread may be running.
pub fn recall(line: &Line, cwd: &Path) -> Result<()> {
    let paths = || line.files().map(|(path, _)| path).chain(line.output.as_deref());
    for system in &SYSTEMS {
        let private = cwd.ancestors().find(|dir| dir.ends_with(system.private));
        if private.is_none() && !paths().any(|path| path.replace('\\', "/").contains(system.objects)) {
            continue;
        }
        let starts = private
            .filter(|_| paths().any(|path| disk::file_name(Path::new(path)).contains(system.first_source)));
        // A new tree takes nothing from one around it. A trial project, which identifies no compiler, does.
        let tops = cwd.ancestors().filter(|top| starts.is_none_or(|private| private.parent() == Some(top)));
        let mut records = tops
            .filter(|top| top.join(system.state).is_file())
            .map(|top| top.join(system.private).join(RECORD));
        if let Some(record) = records.find(|record| has_same_owner(record, cwd)) {
            restore(&disk::read_text(&record)?);
        }
        starts.map_or(Ok(()), |private| record(&private.join(RECORD)))?;
    }
    Ok(())
}

/// A record can name a compiler, and a directory above the tree, such as /tmp, may be anybody's.
fn has_same_owner(file: &Path, _dir: &Path) -> bool {
    #[cfg(unix)]
    let owner = |path: &Path| path.metadata().ok().map(|found| std::os::unix::fs::MetadataExt::uid(&found));
    #[cfg(unix)]
    return file.is_file() && owner(file) == owner(_dir);
    #[cfg(not(unix))]
    file.is_file()
}

fn restore(text: &str) {
    let known = Vec::from_iter(names());
    for (name, value) in shlex::split(text).iter().flatten().filter_map(|entry| entry.split_once('=')) {
        if known.iter().any(|own| own == name)
            && !value.contains('\0')
            && Machine::untracked_var(name).is_none()
        {
            // SAFETY: no other thread has been started yet.
            unsafe { std::env::set_var(name, value) };
        }
    }
}

fn record(path: &Path) -> Result<()> {
    let entry =
        |name: String| Some(shell_line([&*format!("{name}={}", Machine::untracked_var(&name)?)]) + "\n");
    disk::write(path, HEADING.to_owned() + &names().filter_map(entry).collect::<String>())
}
