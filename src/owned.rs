//! The list of the files that offcc wrote in an output directory, apart from those in its own directory. It replaces or
//! removes no others.
//!
//! Exported rules add to the list from many processes, so each change is one line that is appended:
//! `PROJECT<tab>ARTIFACT<tab>HASH<tab>NAME`. The last line for a name counts.

use std::collections::{BTreeMap, BTreeSet};
use std::io::Write;
use std::path::{Path, PathBuf};

use crate::disk;
use crate::error::{Error, Result};
use crate::graph::{File, Graph, Job, Kind, OWN_DIR};

const HEADER: &str = "offcc owned 1\n";
const FILE_NAME: &str = "owned";

/// In offcc's own directory.
pub const LOCK: &str = "lock";

/// Where `save-temps` keeps an artifact's intermediate files.
pub const TEMPS: &str = "temps";

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Entry {
    /// Tells apart the projects that share the directory.
    pub project: String,
    pub artifact: String,
    /// Of what was written. Empty while a job writes it.
    pub hash: String,
}

/// Whose plan is run in the directory.
#[derive(Clone, Debug, Default)]
pub struct Owner {
    pub project: String,
    /// All that the project has, also those that are not in the plan.
    pub artifacts: Vec<String>,
    /// Nobody keeps a file there, as in Cargo's `OUT_DIR`.
    pub has_directory: bool,
}

/// A file that a plan writes.
pub struct Planned {
    pub artifact: String,
    pub name: String,
    /// The file in offcc's own directory that it is a copy of.
    pub original: Option<String>,
    /// It names further files that its job wrote.
    pub is_listing: bool,
}

pub struct Owned {
    out: PathBuf,
    /// By path in the output directory. An artifact that has been planned here is listed as `/NAME`.
    entries: BTreeMap<String, Entry>,
    /// False if there is no list, or a damaged one.
    pub is_known: bool,
}

/// Its name in the list, unless it lies in offcc's own directory.
pub fn name_of(file: &File) -> Option<&str> {
    Some(file.text().trim_start_matches("./")).filter(|name| !Path::new(name).starts_with(OWN_DIR))
}

pub fn planned(graph: &Graph) -> Vec<Planned> {
    let of_job = |job: &Job| {
        let original = job.inputs.first().filter(|_| job.kind == Kind::Publish);
        let (artifact, original) =
            (job.subject.artifact.to_string(), original.map(|file| file.text().to_owned()));
        let planned = |name: &str| Planned {
            artifact: artifact.clone(),
            name: name.to_owned(),
            original: original.clone(),
            is_listing: job.listing.as_ref().and_then(name_of) == Some(name),
        };
        job.written().filter_map(name_of).map(planned).collect::<Vec<_>>()
    };
    graph.jobs.iter().flat_map(of_job).collect()
}

fn line(name: &str, Entry { project, artifact, hash }: &Entry) -> String {
    format!("{project}\t{artifact}\t{hash}\t{name}\n")
}

fn parse(text: &str) -> Option<BTreeMap<String, Entry>> {
    let entry = |line: &str| {
        let [project, artifact, hash, name] =
            line.strip_suffix('\n')?.splitn(4, '\t').collect::<Vec<_>>()[..]
        else {
            return None;
        };
        let is_inside = name.starts_with('/') && name[1..] == *artifact || File::built(name).is_in_out_dir();
        is_inside.then(|| {
            (name.to_owned(), Entry { project: project.into(), artifact: artifact.into(), hash: hash.into() })
        })
    };
    text.strip_prefix(HEADER)?.split_inclusive('\n').map(entry).collect()
}

impl Owned {
    pub fn read(out: &Path) -> Self {
        let path = out.join(OWN_DIR).join(FILE_NAME);
        let entries =
            disk::read_text(&path).ok().filter(|_| !path.is_symlink()).and_then(|text| parse(&text));
        Self { out: out.to_owned(), is_known: entries.is_some(), entries: entries.unwrap_or_default() }
    }

    fn path(&self) -> PathBuf {
        self.out.join(OWN_DIR).join(FILE_NAME)
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.entries.keys().map(String::as_str).filter(|name| !name.starts_with('/'))
    }

    pub fn artifacts(&self) -> impl Iterator<Item = &str> {
        self.entries.keys().filter_map(|name| name.strip_prefix('/'))
    }

    fn is_present(&self, name: &str) -> bool {
        self.out.join(name).symlink_metadata().is_ok()
    }

    /// Whether it is there, and no longer what offcc wrote.
    fn is_changed(&self, name: &str, Entry { hash, .. }: &Entry) -> bool {
        let path = self.out.join(name);
        path.symlink_metadata()
            .is_ok_and(|found| found.is_dir() || !hash.is_empty() && *hash != hash_of(&path))
    }

    /// Makes the list fit a plan: refuses a file in its way, and removes what earlier plans made and this one does not.
    /// Gives notices.
    pub fn adopt(&mut self, owner: &Owner, planned: &[Planned]) -> Result<Vec<String>> {
        let (before, project) = (self.entries.clone(), &*owner.project);
        let was_used = disk::entries(&self.out.join(OWN_DIR)).any(|path| !path.ends_with(LOCK));
        let entry = |file: &Planned| Entry {
            project: project.into(),
            artifact: file.artifact.clone(),
            hash: String::new(),
        };
        // With the list lost, the originals show which artifacts were built here.
        let is_unlisted = |file: &&Planned| was_used && !before.contains_key(&format!("/{}", file.artifact));
        let has_original = |file: &&Planned| file.original.as_ref().is_some_and(|name| self.is_present(name));
        let built: BTreeSet<&String> =
            planned.iter().filter(is_unlisted).filter(has_original).map(|file| &file.artifact).collect();
        for file in planned {
            let is_ours = owner.has_directory || built.contains(&file.artifact);
            if is_ours && !before.contains_key(&file.name) && self.is_present(&file.name) {
                let hash = hash_of(&self.out.join(&file.name));
                self.entries.insert(file.name.clone(), Entry { hash, ..entry(file) });
            }
            self.refuse_foreign(&file.name)?;
            self.entries.insert(format!("/{}", file.artifact), entry(file));
        }
        let listings = planned.iter().filter(|file| file.is_listing);
        let listed: String =
            listings.filter_map(|file| disk::read_text(&self.out.join(&file.name)).ok()).collect();
        let listed = listed.lines().map(|name| name.trim_start_matches("./"));
        let names: BTreeSet<&str> = planned.iter().map(|file| &*file.name).chain(listed).collect();
        let artifacts: BTreeSet<&str> = planned.iter().map(|file| &*file.artifact).collect();
        let notices = self.remove(|name, Entry { project: own, artifact, .. }| {
            own == project
                && !names.contains(name)
                && (artifacts.contains(&**artifact) || !owner.artifacts.contains(artifact))
        })?;
        if self.entries != before || !self.is_known || self.is_long() {
            let lines: String = self.entries.iter().map(|(name, entry)| line(name, entry)).collect();
            disk::write(&self.path(), HEADER.to_owned() + &lines)?;
        }
        self.is_known = true;
        Ok(notices.1)
    }

    fn is_long(&self) -> bool {
        disk::Stamp::of(&self.path())
            .is_some_and(|stamp| stamp.size > 10_000 + 1000 * self.entries.len() as u64)
    }

    fn refuse_foreign(&self, name: &str) -> Result<()> {
        if self.entries.contains_key(name) || !self.is_present(name) {
            return Ok(());
        }
        Err(Error::input(format!(
            "{} is in the way of an output, and offcc did not write it",
            self.out.join(name).display()
        ))
        .help("move or remove it, rename the artifact, or choose another output directory"))
    }

    /// Removes the chosen files, but keeps and forgets one that has been changed. Gives their number, and notices.
    pub fn remove(&mut self, is_chosen: impl Fn(&str, &Entry) -> bool) -> Result<(usize, Vec<String>)> {
        let (mut removed, mut notices, mut by_directory) =
            (0, Vec::new(), BTreeMap::<PathBuf, Vec<String>>::new());
        let chosen =
            self.entries.iter().filter(|(name, entry)| !name.starts_with('/') && is_chosen(name, entry));
        for (name, entry) in Vec::from_iter(chosen.map(|(name, entry)| (name.clone(), entry.clone()))) {
            self.entries.remove(&name);
            let path = self.out.join(&name);
            if self.directories(&path).any(Path::is_symlink) {
                continue;
            } else if self.is_changed(&name, &entry) {
                notices.push(format!("kept {}, which is no longer what offcc made", path.display()));
            } else {
                removed += usize::from(self.is_present(&name));
                disk::remove(&path)?;
            }
            by_directory.entry(path.with_file_name("")).or_default().push(disk::file_name(&path).to_owned());
        }
        for (directory, names) in by_directory.iter().rev() {
            disk::remove_partial_files(directory, names)?;
            // This fails, as it should, for a directory that still holds something.
            self.directories(&directory.join("_")).for_each(|directory| drop(std::fs::remove_dir(directory)));
        }
        Ok((removed, notices))
    }

    /// Those between the output directory and `path`.
    fn directories<'p>(&self, path: &'p Path) -> impl Iterator<Item = &'p Path> {
        path.ancestors().skip(1).take_while(|directory| *directory != self.out)
    }

    /// Refuses to write over a file of somebody else. A product is made again whatever has become of it, but people edit
    /// kept temporaries on purpose.
    pub fn check<'a>(&self, files: impl Iterator<Item = &'a File>) -> Result<()> {
        for name in files.filter_map(name_of).filter(|_| self.is_known) {
            self.refuse_foreign(name)?;
            let is_kept = Path::new(name).starts_with(TEMPS) && !self.out.join(name).is_symlink();
            if is_kept && self.entries.get(name).is_some_and(|entry| self.is_changed(name, entry)) {
                return Err(Error::input(format!(
                    "{} has been edited, and the build would replace it",
                    self.out.join(name).display()
                ))
                .help("move or remove it"));
            }
        }
        Ok(())
    }

    /// Comes before a job writes these files, so that they are known even after a kill.
    pub fn claim<'a>(&mut self, artifact: &str, files: impl Iterator<Item = &'a File>) -> Result<()> {
        self.append(artifact, files, |_| String::new())
    }

    /// Comes after the job, however it ended.
    pub fn record<'a>(&mut self, artifact: &str, files: impl Iterator<Item = &'a File>) -> Result<()> {
        self.append(artifact, files, hash_of)
    }

    fn append<'a>(
        &mut self,
        artifact: &str,
        files: impl Iterator<Item = &'a File>,
        hash: fn(&Path) -> String,
    ) -> Result<()> {
        let Some(Entry { project, .. }) = self.entries.get(&format!("/{artifact}")).cloned() else {
            return Ok(());
        };
        let mut lines = String::new();
        for name in files.filter_map(name_of) {
            let entry = Entry {
                project: project.clone(),
                artifact: artifact.into(),
                hash: hash(&self.out.join(name)),
            };
            lines += &line(name, &entry);
            self.entries.insert(name.to_owned(), entry);
        }
        let path = self.path();
        let append = || std::fs::File::options().append(true).open(&path)?.write_all(lines.as_bytes());
        if lines.is_empty() { Ok(()) } else { append().map_err(Error::io("write", &path)) }
    }
}

/// A link is never what offcc wrote.
fn hash_of(path: &Path) -> String {
    disk::hash(path)
        .filter(|_| !path.is_symlink())
        .map_or("none".to_owned(), |hash| hash.to_hex()[..32].to_owned())
}
