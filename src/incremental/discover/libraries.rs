//! The files that a link read, and every place where the linker may have looked for one.
//!
//! A linker that has `--dependency-file` says what it read. Only gold lists the members of a thin archive, so those
//! are always added. For other linkers, each argument and each token of a script is taken for a name.

use std::collections::BTreeSet;
use std::path::Path;

use super::{BUILT, Discovered, arguments, expanded, listed};
use crate::graph::{Cwd, Dirs, Job};
use crate::incremental::depfile;
use crate::incremental::lookups::{Finder, Lookups};
use crate::linker::{self, Kind, Mode, Walk};
use crate::options::{Analysis, Tool};
use crate::text::{Text, unique};
use crate::{binary, disk};

pub(super) fn of_job(job: &Job, depfile: &str, dirs: &Dirs) -> Discovered {
    let (args, cwd) = (arguments(job, dirs), dirs.cwd(job.cwd));
    let listing = job.depfile.is_some().then(|| depfile::of_linker(depfile, cwd));
    let variables = job.env.iter().filter(|(name, _)| ["LIBRARY_PATH", "LIB"].contains(&&**name));
    let directories = variables.flat_map(|(_, value)| std::env::split_paths(&**value));
    let directories = directories
        .map(|path| Text::from(path.to_string_lossy()))
        .chain(job.system_directories.iter().cloned());
    let (paths, mut lookups) = follow(&args, listing, directories.collect(), cwd);
    let files = listed(job, paths, dirs);
    if job.cwd == Cwd::Out {
        lookups.directories.retain(|directory| Path::new(&**directory).is_absolute());
        lookups.paths.retain(|path| Path::new(&**path).is_absolute());
    }
    Discovered { files, lookups, ..Discovered::default() }
}

/// For a link that another tool runs in `cwd`.
pub fn of_arguments(args: Vec<String>, cwd: &Path) -> (Vec<String>, Lookups) {
    follow(&expanded(args, cwd), None, BTreeSet::new(), cwd)
}

/// `listing` is what the linker said that it read.
fn follow(
    args: &[String],
    listing: Option<Vec<String>>,
    directories: BTreeSet<Text>,
    cwd: &Path,
) -> (Vec<String>, Lookups) {
    let mut link = Link {
        finder: Finder::new(cwd),
        lookups: Lookups { directories, ..Lookups::default() },
        files: Vec::new(),
    };
    let args: Vec<&str> = args.iter().map(String::as_str).collect();
    link.add_arguments(&args, listing.is_none());
    let mut next = 0;
    link.files.extend(listing.iter().flatten().cloned());
    while let Some(path) = link.files.get(next).map(|path| cwd.join(path)) {
        next += 1;
        if let Some(archive) = disk::read_if(&path, binary::is_thin_archive) {
            link.files.extend(binary::thin_members(&link.files[next - 1], &archive));
        }
        let script = listing.is_none().then(|| {
            disk::read_if(&path, |head| head.is_ascii() && !binary::is_archive(head) && !head.contains(&0))
        });
        if let Some(script) = script.flatten().filter(|script| !script.contains(&0)) {
            let text = String::from_utf8_lossy(&script).replace("SEARCH_DIR", "-L");
            link.add_arguments(
                &Vec::from_iter(
                    text.split(|c: char| c.is_whitespace() || "(),\"".contains(c))
                        .filter(|arg| !arg.is_empty()),
                ),
                true,
            );
        }
        link.files = unique(link.files);
    }
    // A script can have named any library that the linker found.
    for path in listing
        .iter()
        .flatten()
        .map(Path::new)
        .filter(|path| path.parent().is_some_and(|parent| link.searches(parent)))
        .collect::<Vec<_>>()
    {
        link.lookups.names.extend(variants(linker::name_of(path)).chain([disk::file_name(path).into()]));
    }
    link.lookups.directories.retain(|directory| !directory.contains(BUILT));
    (link.files, link.lookups)
}

/// What `-lNAME` can be.
fn variants(name: &str) -> impl Iterator<Item = Text> + use<> {
    Mode::default().file_names(name).into_iter().map(Text::from)
}

struct Link {
    finder: Finder,
    lookups: Lookups,
    files: Vec<String>,
}

impl Link {
    fn searches(&self, directory: &Path) -> bool {
        self.lookups.directories.iter().any(|known| Path::new(&**known) == directory)
    }

    /// Where the linker does not say what it read, all that it can find is `taken`.
    fn add_arguments(&mut self, args: &[&str], is_taken: bool) {
        let named = Analysis::of(Tool::Any, args);
        let (walk, mut names) = (Walk::of(args), BTreeSet::new());
        self.lookups.directories.extend(walk.dirs.iter().map(|path| Text::from(path.to_string_lossy())));
        for item in &walk.items {
            match (linker::msvc_option(item.text, "libpath:"), item.kind) {
                (Some(directory), _) => drop(self.lookups.directories.insert(directory.into())),
                (_, Kind::Library(name)) => names.extend(variants(name)),
                _ => {}
            }
        }
        let is_input = |path: &&String| {
            !path.contains(BUILT) && (is_taken || named.option_files.iter().any(|(_, file)| file == *path))
        };
        let paths: BTreeSet<Text> =
            named.possible_inputs().filter(is_input).map(|path| path.as_str().into()).collect();
        // Scripts and MSVC's libraries are searched for by their bare names.
        names.extend(paths.iter().filter(|path| path.contains('.') && !path.contains('/')).cloned());
        let directories = if is_taken { self.lookups.directories.clone() } else { BTreeSet::new() };
        let asked = Lookups { directories, names, paths };
        self.files.extend(self.finder.find(&asked).into_iter().map(|found| found.path.to_string()));
        self.lookups.names.extend(asked.names);
        self.lookups.paths.extend(asked.paths);
    }
}
