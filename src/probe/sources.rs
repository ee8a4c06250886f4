//! Turns `sources` and `exclude` into files.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use glob::{MatchOptions, Pattern};
use walkdir::WalkDir;

use super::Machine;
use crate::disk;
use crate::error::{Error, Result};
use crate::graph::OWN_DIR;
use crate::owned::{Owned, TEMPS};
use crate::project::{Given, Language, Settings};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FileKind {
    Source(Language),
    /// An object or archive.
    Prebuilt,
    SharedLibrary,
}

impl FileKind {
    pub fn of(path: &str) -> Option<Self> {
        Some(match path.rsplit_once('.')?.1 {
            "c" => Self::Source(Language::C),
            "cc" | "cpp" | "cxx" | "c++" | "C" => Self::Source(Language::Cxx),
            "cu" => Self::Source(Language::Cuda),
            "hip" => Self::Source(Language::Hip),
            "o" | "a" | "obj" | "lib" => Self::Prebuilt,
            "so" => Self::SharedLibrary,
            number if number.parse::<u32>().is_ok() && path.contains(".so.") => Self::SharedLibrary,
            _ => return None,
        })
    }
}

/// A glob over the paths of sources. With no slash it matches a name at any depth, and what matches a
/// directory matches everything in it.
pub struct Matcher {
    literal: PathBuf,
    pattern: Pattern,
}

const MOST_SOURCES: usize = 100_000;
/// Links can give a small directory any number of paths.
const MOST_SEARCHED: usize = 5_000_000;

const OPTIONS: MatchOptions = MatchOptions {
    case_sensitive: true,
    require_literal_separator: true,
    require_literal_leading_dot: false,
};

impl Matcher {
    pub fn new(machine: &Machine, glob: &Given<String>) -> Result<Self> {
        let literal = project_path(machine, &glob.value);
        Ok(Self { pattern: pattern(&literal.to_string_lossy(), glob)?, literal })
    }

    pub fn matches(&self, path: &str) -> bool {
        let any_depth = self.literal.components().count() == 1;
        Path::new(path).ancestors().any(|path| {
            let path = if any_depth { Path::new(disk::file_name(path)) } else { path };
            path == self.literal || self.pattern.matches_path_with(path, OPTIONS)
        })
    }
}

fn pattern(text: &str, glob: &Given<String>) -> Result<Pattern> {
    Pattern::new(text).map_err(|cause| {
        Error::input(format!("`{}` is not a valid glob: {}", glob.value, cause.msg))
            .at(&glob.origin)
            .help("use *, ?, [abc], or ** alone between slashes")
    })
}

/// Relative to the project where it lies inside, so that commands are the same in every checkout.
fn project_path(machine: &Machine, text: &str) -> PathBuf {
    let path = Path::new(text);
    disk::tidy(path.strip_prefix(&machine.root).unwrap_or(path))
}

/// The files of an artifact, each once, in the order given. Directories and globs pass over what builds have made.
pub fn gather(machine: &Machine, settings: &Settings, out: &Path) -> Result<Vec<Given<String>>> {
    let excluded: Vec<Matcher> =
        settings.exclude.iter().map(|glob| Matcher::new(machine, glob)).collect::<Result<_>>()?;
    let mut seen = HashSet::new();
    let mut files = Vec::new();
    for entry in &settings.sources {
        for path in expand(machine, entry, out).map_err(|error| error.at(&entry.origin))? {
            path.to_str().filter(|text| !text.contains(char::is_control)).ok_or_else(|| {
                Error::input(format!("the name {path:?} is not plain UTF-8 text"))
                    .at(&entry.origin)
                    .help("rename the file")
            })?;
            let text = disk::slashed(&path);
            if !excluded.iter().any(|matcher| matcher.matches(&text)) && seen.insert(text.clone()) {
                files.push(Given::new(text, &entry.origin));
            }
        }
        if files.len() > MOST_SOURCES {
            return Err(too_many().at(&entry.origin));
        }
    }
    Ok(files)
}

fn too_many() -> Error {
    Error::input(format!("an artifact can have at most {MOST_SOURCES} sources"))
        .help("narrow `sources`, or split the artifact into libraries")
}

fn expand(machine: &Machine, entry: &Given<String>, out: &Path) -> Result<Vec<PathBuf>> {
    let path = project_path(machine, &entry.value);
    let kind = |path: &Path| FileKind::of(&path.to_string_lossy());
    if machine.root.join(&path).is_file() {
        return Ok(vec![path]);
    }
    if machine.root.join(&path).is_dir() {
        let is_source = |file: &Path| matches!(kind(file), Some(FileKind::Source(_)));
        let files = walk(machine, &path, usize::MAX, out, &is_source)?;
        return some(
            files,
            format!("the directory `{}` has no C, C++, CUDA or HIP source", entry.value),
            machine,
        );
    }
    let is_literal = |part: &std::ffi::OsStr| !part.to_string_lossy().contains(['*', '?', '[']);
    let mut base = PathBuf::new();
    for part in path.iter() {
        if !is_literal(part) && !machine.root.join(&base).join(part).is_dir() {
            break;
        }
        base.push(part);
    }
    let rest = path.strip_prefix(&base).unwrap_or(&path).to_string_lossy();
    if rest.is_empty() {
        return Err(missing(machine, &path));
    }
    let depth = if rest.contains("**") { usize::MAX } else { Path::new(&*rest).components().count() };
    let pattern = pattern(&rest, entry)?;
    // `src/*` also matches headers, while `*.inl` means what it says.
    let names_extension = Path::new(&*rest).extension().is_some_and(is_literal);
    let files = walk(machine, &base, depth, out, &|file| {
        pattern.matches_path_with(file.strip_prefix(&base).unwrap_or(file), OPTIONS)
            && (names_extension || kind(file).is_some())
    })?;
    some(files, format!("`{}` matches no source", entry.value), machine)
}

fn some(files: Vec<PathBuf>, complaint: String, machine: &Machine) -> Result<Vec<PathBuf>> {
    if files.is_empty() {
        let help = format!(
            "fix or remove it: paths start at {}, and `**/` matches any depth",
            machine.root.display()
        );
        return Err(Error::input(complaint).help(help));
    }
    Ok(files)
}

fn missing(machine: &Machine, path: &Path) -> Error {
    let dir = path.parent().unwrap_or(Path::new(""));
    let neighbours: Vec<String> = machine
        .list(&machine.root.join(dir), "")
        .iter()
        .map(|other| dir.join(disk::file_name(other)).display().to_string())
        .collect();
    let sources = neighbours.iter().map(String::as_str).filter(|other| FileKind::of(other).is_some());
    Error::input(format!("the source `{}` does not exist", path.display()))
        .suggest(&path.to_string_lossy(), sources.take(20))
        .help(format!("fix or remove it: paths start at {}", machine.root.display()))
}

/// The wanted files under `base`, sorted, without hidden ones and without build directories.
fn walk(
    machine: &Machine,
    base: &Path,
    depth: usize,
    out: &Path,
    is_wanted: &dyn Fn(&Path) -> bool,
) -> Result<Vec<PathBuf>> {
    let top = machine.root.join(base);
    if !top.is_dir() {
        return Ok(Vec::new());
    }
    // A directory among those that `sources` names is there for them, even if it takes the outputs too.
    let skips_out = machine.root.starts_with(&top);
    let mut made: HashSet<PathBuf> = HashSet::new();
    let mut is_output = |path: &Path, is_directory: bool| {
        let is_tagged = is_directory && path.join("CACHEDIR.TAG").exists();
        if is_directory && path.join(OWN_DIR).exists() {
            let owned = Owned::read(path);
            made.extend(owned.names().map(|name| path.join(name)));
            // Compilers keep more there than offcc knows of.
            made.extend(owned.artifacts().map(|artifact| path.join(TEMPS).join(artifact)));
            made.extend((!owned.is_known).then(|| path.join(TEMPS)));
            made.extend(path.extension().filter(|end| *end == TEMPS).map(|_| path.to_owned()));
        }
        is_tagged
            || made.contains(path)
            || skips_out && path == out
            // CMake's build directories hold sources of its own.
            || is_directory && (path.ends_with("CMakeFiles") || path.join("CMakeFiles").exists() && !path.join("CMakeLists.txt").exists())
    };
    let walker = WalkDir::new(&top).max_depth(depth).follow_links(true).sort_by_file_name().into_iter();
    let mut files = Vec::new();
    let entries = walker.filter_entry(|entry| {
        let is_hidden = entry.file_name().as_encoded_bytes().starts_with(b".");
        !(is_output(entry.path(), entry.file_type().is_dir()) || is_hidden) || entry.depth() == 0
    });
    for (searched, entry) in entries.enumerate() {
        if files.len() > MOST_SOURCES {
            return Err(too_many());
        } else if searched > MOST_SEARCHED {
            return Err(Error::input(format!(
                "{} has more than {MOST_SEARCHED} entries to search",
                top.display()
            ))
            .help("name a directory nearer to the sources"));
        }
        match entry {
            Ok(entry) if !entry.file_type().is_dir() => {
                let file = disk::tidy(&base.join(entry.path().strip_prefix(&top).unwrap_or(entry.path())));
                files.extend(is_wanted(&file).then_some(file));
            }
            Ok(entry) if entry.depth() < depth => {
                machine.record(|seen| seen.source_dirs.insert(disk::tidy(entry.path())))
            }
            Ok(_) => {}
            // A link that leads back up holds no sources.
            Err(cause) if cause.io_error().is_none() => {}
            // A dangling one holds none yet.
            Err(cause)
                if cause.io_error().is_some_and(|cause| cause.kind() == std::io::ErrorKind::NotFound) =>
            {
                machine.awaiting(|| cause.path().map(|link| machine.exists(link)));
            }
            Err(cause) => return Err(Error::io("search", &top)(cause.into())),
        }
    }
    Ok(files)
}
