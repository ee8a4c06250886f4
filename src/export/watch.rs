//! Lets exported rules notice a file that comes or goes where a tool looks for one. Build tools can only watch what is
//! there, and a directory's time changes whenever an editor saves a file in it.
//!
//! So each job leaves a list of its look-ups, and has that list among its dependencies. One rule, which runs ahead of
//! the others when a directory has changed, touches the lists whose look-ups would now end otherwise.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use crate::cache::Fields;
use crate::disk;
use crate::error::Result;
use crate::graph::{Dirs, File, Job};
use crate::incremental::discover::Discovered;
use crate::incremental::lookups::{Finder, Lookups};
use crate::owned::{Owner, Planned};
use crate::text::fingerprint;

/// The output of that rule. It keeps its time.
pub const STAMP: &str = ".offcc/watch/stamp";
pub const DEPFILE: &str = ".offcc/watch/stamp.d";
/// A job touches it when its list has changed, since other directories may count now.
const CHANGED: &str = ".offcc/watch/changed";
const LISTS: &str = ".offcc/watch/lists";

/// In an export's own directory: the arguments of that rule.
pub const PRODUCTS: &str = "products.args";

fn outcome(finder: &mut Finder, lookups: &Lookups) -> String {
    fingerprint(&format!("{:?}", finder.find(lookups)))
}

/// Writes the list of a job that has run since `start`, and gives it.
pub fn remember(job: &Job, lookups: Lookups, dirs: &Dirs, start: SystemTime) -> Result<File> {
    let list = File::built(format!("{LISTS}/{}", fingerprint(job.outputs[0].text())));
    let mut finder = Finder::new(&dirs.root);
    let found = finder.find(&lookups);
    // The job may have looked before the file was there.
    let then = if finder.has_new(&found, start) { String::new() } else { outcome(&mut finder, &lookups) };
    let head = [dirs.root.to_string_lossy().into(), then.into()];
    let items = Discovered { lookups, ..Discovered::default() }.items();
    let (path, contents) =
        (dirs.absolute(&list), Fields::pack(head.iter().chain(&items).map(|item| &**item)));
    if disk::read(&path).ok().as_ref() != Some(&contents) {
        disk::write(&path, contents)?;
        disk::replace(&dirs.out.join(CHANGED), |partial| std::fs::write(partial, ""))?;
    }
    // Older than the job's outputs.
    disk::touch(&path, SystemTime::UNIX_EPOCH + Duration::from_secs(86_400))?;
    Ok(list)
}

/// Touches the lists that no longer hold. Gives what has to change before another can.
pub fn check(out: &Path) -> Result<Vec<PathBuf>> {
    let read = |path: PathBuf| {
        let texts: Vec<String> = Fields::texts(&disk::read(&path).ok()?)?.collect();
        let ([root, outcome], items) = texts.split_first_chunk()?;
        let lookups = Discovered::from_items(items.iter().map(String::as_str))?.lookups;
        Some((path, PathBuf::from(root), outcome.clone(), lookups))
    };
    let lists: Vec<_> = disk::entries(&out.join(LISTS)).filter_map(read).collect();
    let mut finders: HashMap<&Path, Finder> = HashMap::new();
    for (path, root, then, lookups) in &lists {
        if outcome(finders.entry(root).or_insert_with(|| Finder::new(root)), lookups) != *then {
            disk::touch(path, SystemTime::now())?;
        }
    }
    [STAMP, CHANGED].iter().try_for_each(|name| disk::write(&out.join(name), ""))?;
    let directories: BTreeSet<PathBuf> = finders.values().flat_map(Finder::directories).collect();
    Ok(directories.into_iter().chain([out.join(CHANGED)]).collect())
}

/// `PROJECT (ARTIFACT NAME ORIGINAL LISTING)…`, with NULs between them.
pub fn write_products(owner: &Owner, planned: Vec<Planned>) -> String {
    let fields = |file: Planned| {
        [file.artifact, file.name, file.original.unwrap_or_default(), file.is_listing.to_string()]
    };
    [owner.project.clone()]
        .into_iter()
        .chain(planned.into_iter().flat_map(fields))
        .collect::<Vec<_>>()
        .join("\0")
}

pub fn read_products(fields: &[String], has_directory: bool) -> Option<(Owner, Vec<Planned>)> {
    let (project, files) = fields.split_first()?;
    let planned = |[artifact, name, original, is_listing]: &[String; 4]| {
        let original = Some(original.clone()).filter(|original| !original.is_empty());
        Some(Planned {
            artifact: artifact.clone(),
            name: name.clone(),
            original,
            is_listing: is_listing.parse().ok()?,
        })
    };
    let owner = Owner { project: project.clone(), artifacts: Vec::new(), has_directory };
    Some((owner, files.as_chunks().0.iter().map(planned).collect::<Option<_>>()?))
}
