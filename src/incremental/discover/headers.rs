//! The headers that a compiler read, and every place where it may have looked for one.

use std::collections::{BTreeSet, HashMap};
use std::path::Path;
use std::sync::{Arc, Mutex};

use super::{BUILT, Discovered, PRECOMPILED_HEADER, Volatile, arguments, listed};
use crate::disk;
use crate::graph::{Dirs, File, Job, Kind, Response};
use crate::incremental::depfile;
use crate::incremental::lookups::{Finder, Lookups, joined};
use crate::options::{Analysis, Tool};
use crate::source::{Include, Scan, has_include_probes};
use crate::text::Text;

const SEARCH_VARIABLES: &[&str] = &["CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH", "INCLUDE"];

/// A compiler may use such a file in a header's place, and lists neither it nor what it was made from.
const PRECOMPILED: &[&str] = &[".gch", ".pch"];

/// Scans each header once in a build.
#[derive(Default)]
pub struct Scans(Mutex<HashMap<File, Arc<Scan>>>);

impl Scans {
    fn of(&self, file: &File, dirs: &Dirs) -> Arc<Scan> {
        let known = || self.0.lock().expect("no thread panics under the lock");
        let scan = known().get(file).cloned();
        scan.unwrap_or_else(|| {
            // `#embed` reads binary files.
            let text = disk::read_if(&dirs.absolute(file), |head| !head.contains(&0));
            let scan = Arc::new(text.map(|text| Scan::of(&text)).unwrap_or_default());
            known().extend(matches!(file, File::Given(_)).then(|| (file.clone(), scan.clone())));
            scan
        })
    }

    /// Whether gcc's warnings read a comment in one of `files`.
    pub fn have_fallthrough_comment(&self, files: &[File], dirs: &Dirs) -> bool {
        files.iter().any(|file| self.of(file, dirs).has_fallthrough_comment)
    }
}

pub(super) fn of_job(job: &Job, depfile: &str, dirs: &Dirs, scans: &Scans) -> Discovered {
    let args = arguments(job, dirs);
    let options =
        Analysis::of(if job.response == Some(Response::Msvc) { Tool::Cl } else { Tool::Any }, &args);
    // cl does not list the source.
    let source = job.subject.source.clone().map(File::Given).filter(|source| job.inputs.contains(source));
    let files: Vec<File> =
        source.into_iter().chain(listed(job, depfile::prerequisites(depfile), dirs)).collect();
    let mut owned: Vec<Arc<Scan>> = files.iter().map(|file| scans.of(file, dirs)).collect();
    owned.push(Arc::new(Scan::of_defines(options.macros.iter().map(String::as_str))));
    let unit = Unit { job, dirs, files: &files, scans: owned.iter().map(|scan| &**scan).collect() };

    let mut found = Discovered { lookups: unit.included(&options), ..Discovered::default() };
    unit.add_probes(&mut found);
    unit.add_precompiled(&options, &mut found);
    unit.add_volatile_macros(&mut found);
    let assembled = unit.assembler_files(&mut found);
    let Lookups { directories, paths, .. } = &mut found.lookups;
    // A file that was read counts by its contents.
    files.iter().for_each(|file| _ = paths.remove(&*joined("", file.text())));
    directories.retain(|directory| !directory.contains(BUILT));
    // One that another tool generates may not have been there for the plan.
    let option_files = options.option_files.into_iter().map(|(_, path)| path);
    let option_files =
        listed(job, option_files.filter(|path| dirs.root.join(path).is_file()).collect(), dirs);
    Discovered { files: [files, assembled, option_files].concat(), ..found }
}

/// A translation unit.
struct Unit<'a> {
    job: &'a Job,
    dirs: &'a Dirs,
    files: &'a [File],
    /// One for each file, then one for the command's macros.
    scans: Vec<&'a Scan>,
}

impl Unit<'_> {
    fn shown(&self, scan: usize) -> String {
        self.files.get(scan).map_or("a flag".to_owned(), |file| self.dirs.relative(file, self.job.cwd))
    }

    /// The directory of the file that was scanned, unless the build made it.
    fn directory(&self, scan: usize) -> Option<&str> {
        let File::Given(path) = self.files.get(scan)? else { return None };
        Path::new(&**path).parent()?.to_str()
    }

    /// `scan` is the file that looks. Any file may, for a name in a macro, and cl tries beside all includers.
    fn add(&self, lookups: &mut Lookups, Include { name, is_quoted }: &Include, scan: Option<usize>) {
        let includers = match scan.filter(|_| self.job.response != Some(Response::Msvc)) {
            _ if !is_quoted => 0..0,
            Some(scan) => scan..scan + 1,
            None => 0..self.files.len(),
        };
        let beside = includers.filter_map(|scan| self.directory(scan));
        lookups.paths.extend(beside.map(|directory| joined(directory, name).into()));
        if !lookups.names.contains(&**name) {
            lookups.names.insert(name.as_str().into());
        }
    }

    fn included(&self, options: &Analysis) -> Lookups {
        let mut lookups = Lookups::default();
        for (index, scan) in self.scans.iter().enumerate() {
            scan.includes.iter().for_each(|include| self.add(&mut lookups, include, Some(index)));
        }
        // These are tried in the working directory first.
        for names in [&mut lookups.names, &mut lookups.paths] {
            names.extend(
                options
                    .forced_includes
                    .iter()
                    .filter(|name| !name.contains(BUILT))
                    .map(|name| name.as_str().into()),
            );
        }
        lookups.directories = self.directories(options);

        // A name that a macro gave shows only in the path that it led to.
        for computing in (0..self.files.len()).filter(|&scan| self.scans[scan].has_computed_include) {
            let starts: Vec<&str> =
                lookups.directories.iter().map(|start| &**start).chain(self.directory(computing)).collect();
            let names =
                self.given().flat_map(|path| starts.iter().filter_map(move |start| below(path, start)));
            let names: Vec<String> =
                names.filter(|name| !lookups.names.contains(*name)).map(String::from).collect();
            names
                .into_iter()
                .for_each(|name| self.add(&mut lookups, &Include { name, is_quoted: true }, Some(computing)));
        }
        lookups
    }

    fn given(&self) -> impl Iterator<Item = &str> {
        self.files.iter().filter(|file| matches!(file, File::Given(_))).map(File::text)
    }

    fn directories(&self, options: &Analysis) -> BTreeSet<Text> {
        let variables = self.job.env.iter().filter(|(name, _)| SEARCH_VARIABLES.contains(&&**name));
        let listed = variables.flat_map(|(_, value)| std::env::split_paths(&**value));
        let listed = listed.map(|directory| Text::from(directory.to_string_lossy()));
        let mut directories: BTreeSet<Text> =
            listed.chain(self.job.system_directories.iter().cloned()).collect();
        directories.extend(options.include_directories.iter().map(|directory| directory.as_str().into()));
        // A driver adds its toolkit's, which show in the headers that were found there.
        let includes = self.scans.iter().flat_map(|scan| &scan.includes).filter(|include| !include.is_quoted);
        let names: BTreeSet<&str> = includes
            .map(|include| &*include.name)
            .chain(options.forced_includes.iter().map(|name| &**name))
            .collect();
        let is_explained = |path: &&str| directories.iter().any(|start| below(path, start).is_some());
        let shown = self
            .given()
            .filter(|path| Path::new(path).is_absolute() && !is_explained(path))
            .filter_map(|path| {
                path.match_indices('/')
                    .find(|(at, _)| names.contains(&path[at + 1..]))
                    .map(|(at, _)| Text::from(&path[..at]))
            });
        let shown: Vec<Text> = shown.collect();
        directories.extend(shown);
        directories
    }

    fn add_probes(&self, found: &mut Discovered) {
        match has_include_probes(&self.scans) {
            Ok(probes) => {
                probes.iter().for_each(|probe| self.add(&mut found.lookups, &probe.include, probe.scan))
            }
            Err(scan) => found
                .set_volatile(format!("{} computes the name for a __has_include", self.shown(scan)), false),
        }
    }

    /// Only a header that the source or the command includes itself can be precompiled.
    fn add_precompiled(&self, options: &Analysis, found: &mut Discovered) {
        let own = self.scans[0].includes.iter().map(|include| &include.name).chain(&options.forced_includes);
        let names: BTreeSet<Text> =
            own.flat_map(|name| PRECOMPILED.iter().map(move |end| [name, *end].concat().into())).collect();
        let starts =
            ["."].into_iter().filter(|_| !options.forced_includes.is_empty()).chain(self.directory(0));
        let paths =
            starts.flat_map(|start| names.iter().map(move |name| joined(start, name).into())).collect();
        let lookups = Lookups { directories: found.lookups.directories.clone(), names, paths };
        if let Some(file) = Finder::new(&self.dirs.root).find(&lookups).first() {
            let reason = format!("{} {PRECOMPILED_HEADER}", file.path);
            found.volatile = Some(Volatile { reason, is_clock: false });
        }
        found.lookups.names.extend(lookups.names);
        found.lookups.paths.extend(lookups.paths);
    }

    fn add_volatile_macros(&self, found: &mut Discovered) {
        let has_fixed_date = self.job.env.iter().any(|(name, _)| &**name == "SOURCE_DATE_EPOCH");
        if let Some(scan) =
            self.scans.iter().position(|scan| scan.reads_file_time || scan.reads_clock && !has_fixed_date)
        {
            found
                .set_volatile(format!("{} uses __DATE__, __TIME__ or __TIMESTAMP__", self.shown(scan)), true);
        }
    }

    /// The assembler tries its working directory, then those of `-I`.
    fn assembler_files(&self, found: &mut Discovered) -> Vec<File> {
        let mut lookups = Lookups { directories: found.lookups.directories.clone(), ..Lookups::default() };
        for (index, scan) in self.scans.iter().enumerate().filter(|_| self.job.kind != Kind::Preprocess) {
            for name in &scan.assembler_files {
                match name {
                    Some(name) => [&mut lookups.names, &mut lookups.paths]
                        .into_iter()
                        .for_each(|set| set.extend([name.as_str().into()])),
                    None => found.set_volatile(
                        format!("{} has an .include, or computes the name for an .incbin", self.shown(index)),
                        false,
                    ),
                }
            }
        }
        if lookups.names.is_empty() {
            return Vec::new();
        }
        let files = Finder::new(&self.dirs.root).find(&lookups);
        found.lookups.names.extend(lookups.names);
        found.lookups.paths.extend(lookups.paths);
        files.into_iter().map(|file| File::Given(file.path)).collect()
    }
}

/// The name by which a search of `directory` leads to `path`.
fn below<'a>(path: &'a str, directory: &str) -> Option<&'a str> {
    let (path, directory) =
        (path.trim_start_matches("./"), directory.trim_start_matches("./").trim_end_matches('/'));
    match directory {
        "" | "." => Some(path).filter(|path| Path::new(path).is_relative()),
        _ => path.strip_prefix(directory)?.strip_prefix(['/', '\\']),
    }
}
