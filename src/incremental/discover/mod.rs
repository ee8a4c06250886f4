//! What a job's result rests on that only a run shows.

mod headers;
pub mod libraries;

use std::collections::HashSet;
use std::path::Path;

pub use headers::Scans;

use super::depfile;
use super::lookups::Lookups;
use crate::disk;
use crate::graph::{Action, Arg, Cwd, Dirs, File, Job, Kind, OWN_DIR};
use crate::text::{Text, unique};

const PRECOMPILED_HEADER: &str = "can stand in for a header";

/// How much of the build's directories a result holds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Location {
    #[default]
    Anywhere,
    /// The output directory as commands spell it, which is often just `build`.
    Spelling,
    /// The project's directory alone, which compiler-style calls with different outputs share.
    Root,
    Here,
}

/// Why a job can give another result with the same files.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Volatile {
    pub reason: String,
    /// It is only the time of the build, for which no build tool but offcc runs a job again.
    pub is_clock: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Discovered {
    /// What it read beyond its declared inputs.
    pub files: Vec<File>,
    pub lookups: Lookups,
    pub location: Location,
    /// Its preprocessed inputs count with their line numbers.
    pub needs_lines: bool,
    /// Its incidental arguments and its id count.
    pub needs_origin: bool,
    /// So does the owner of its id.
    pub needs_owner: bool,
    pub volatile: Option<Volatile>,
}

impl Discovered {
    /// For a job that has just succeeded and written `depfile`.
    pub fn after(job: &Job, depfile: &str, dirs: &Dirs, scans: &Scans) -> Self {
        let mut found = match (&job.action, job.links()) {
            (_, true) => libraries::of_job(job, depfile, dirs),
            (Action::Tool(_), _) if job.kind == Kind::Embed => {
                // The assembler also lists the source's name from `.file`.
                let paths = depfile::prerequisites(depfile).into_iter();
                let paths = paths.filter(|path| dirs.cwd(job.cwd).join(path).is_file()).collect();
                Self { files: listed(job, paths, dirs), ..Self::default() }
            }
            (Action::Tool(_), _) if job.depfile.is_some() => headers::of_job(job, depfile, dirs, scans),
            _ => Self { files: listed(job, depfile::prerequisites(depfile), dirs), ..Self::default() },
        };
        let declared: HashSet<&File> = job.inputs.iter().chain(&job.outputs).collect();
        found.files = unique(found.files.into_iter().filter(|file| !declared.contains(file)));
        if let Some(option) = &job.unlisted_input {
            found
                .set_volatile(format!("{option} has the tool search for files that it does not list"), false);
        }
        found
    }

    fn set_volatile(&mut self, reason: String, is_clock: bool) {
        if self.volatile.as_ref().is_none_or(|known| known.is_clock && !is_clock) {
            self.volatile = Some(Volatile { reason, is_clock });
        }
    }

    /// Its preprocessor's output then says nothing of what the compiler reads.
    pub fn has_precompiled_header(&self) -> bool {
        self.volatile.as_ref().is_some_and(|volatile| volatile.reason.ends_with(PRECOMPILED_HEADER))
    }

    /// As the state and the cache store it: each text begins with a letter that says what it is.
    pub fn items(&self) -> Vec<Text> {
        let Lookups { directories, names, paths } = &self.lookups;
        let mut items: Vec<String> = self.files.iter().map(File::encode).collect();
        for (tag, texts) in [("d", directories), ("n", names), ("p", paths)] {
            items.extend(texts.iter().map(|text| [tag, text].concat()));
        }
        let flags = [
            ("S", self.location == Location::Spelling),
            ("R", self.location == Location::Root),
            ("H", self.location == Location::Here),
            ("L", self.needs_lines),
            ("O", self.needs_origin),
            ("W", self.needs_owner),
        ];
        items.extend(flags.into_iter().filter(|(_, is_set)| *is_set).map(|(tag, _)| tag.to_owned()));
        items.extend(
            self.volatile.iter().map(|why| [if why.is_clock { "c" } else { "v" }, &why.reason].concat()),
        );
        items.into_iter().map(Text::from).collect()
    }

    pub fn from_items<'a>(items: impl IntoIterator<Item = &'a str>) -> Option<Self> {
        let (mut found, mut lists) = (Self::default(), [const { Vec::<Text>::new() }; 3]);
        for item in items {
            match item.split_at_checked(1)? {
                ("b" | "g", _) => found.files.push(File::decode(item)),
                ("d", directory) => lists[0].push(directory.into()),
                ("n", name) => lists[1].push(name.into()),
                ("p", path) => lists[2].push(path.into()),
                ("S", _) => found.location = Location::Spelling,
                ("R", _) => found.location = Location::Root,
                ("H", _) => found.location = Location::Here,
                ("L", _) => found.needs_lines = true,
                ("W", _) => found.needs_owner = true,
                ("O", _) => found.needs_origin = true,
                (tag @ ("c" | "v"), reason) => found.set_volatile(reason.to_owned(), tag == "c"),
                _ => return None,
            }
        }
        let [directories, names, paths] = lists.map(FromIterator::from_iter);
        Some(Self { lookups: Lookups { directories, names, paths }, ..found })
    }
}

/// The paths that a job listed, as the graph would name them.
fn listed(job: &Job, paths: Vec<String>, dirs: &Dirs) -> Vec<File> {
    let out = dirs.relative(&File::built(""), job.cwd);
    let file = |path: String| {
        let built = path.strip_prefix(&out).filter(|rest| !Path::new(rest).is_absolute()).map(File::built);
        let is_ours = |built: &File| {
            built.text().starts_with(OWN_DIR) || job.cwd == Cwd::Out || job.inputs.contains(built)
        };
        built.filter(is_ours).unwrap_or_else(|| File::given(path))
    };
    paths.into_iter().map(file).collect()
}

/// Stands in [`arguments`] for a file that the build makes, which can neither come nor go.
const BUILT: &str = "\0";

/// The job's arguments, with each response file's after its own.
fn arguments(job: &Job, dirs: &Dirs) -> Vec<String> {
    let argument = |arg: &Arg| match arg {
        Arg::Path { prefix, file: File::Built(_) } if &**prefix != "@" => [prefix, BUILT].concat(),
        _ => dirs.argument(arg, job.cwd).into_owned(),
    };
    expanded(job.args.iter().map(argument).collect(), dirs.cwd(job.cwd))
}

fn expanded(mut args: Vec<String>, cwd: &Path) -> Vec<String> {
    let (mut at, mut seen) = (0, HashSet::new());
    while let Some(arg) = args.get(at) {
        let named =
            arg.strip_prefix('@').or_else(|| arg.strip_prefix('-')?.split_once(",@").map(|(_, path)| path));
        let text = named
            .filter(|path| seen.insert(path.to_string()))
            .and_then(|path| disk::read_text(&cwd.join(path)).ok());
        at += 1;
        args.splice(at..at, text.iter().flat_map(|text| crate::options::split::response_file(text)));
    }
    args
}
