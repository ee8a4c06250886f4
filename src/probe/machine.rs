//! The only door to the environment. It records what was looked at, which tells Cargo and Ninja when
//! to ask again, and it remembers what tools have answered.

use std::cell::RefCell;
use std::collections::{BTreeSet, HashMap};
use std::fs::Metadata;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Output, Stdio};
use std::sync::Arc;

use super::facts::Query;
use crate::cache::Cache;
use crate::children::Group;
use crate::disk::{self, Stamp};
use crate::error::{Error, Result};
use crate::graph::Env;
use crate::project::{Assignment, Key, Origin, Shape};
use crate::text::Named;

/// Variables that change what compilers and linkers do. Jobs carry them, so that a change rebuilds.
const COMPILER_VARIABLES: &[&str] = &[
    "CPATH",
    "C_INCLUDE_PATH",
    "CPLUS_INCLUDE_PATH",
    "LIBRARY_PATH",
    "COMPILER_PATH",
    "GCC_EXEC_PREFIX",
    "LD_RUN_PATH",
    "SOURCE_DATE_EPOCH",
    "CCC_OVERRIDE_OPTIONS",
    "CLANG_NO_DEFAULT_CONFIG",
    "OFFLOAD_BUNDLER_COMPRESS",
    "COMPRESSED_BUNDLE_FORMAT_VERSION",
    // nvcc takes from the environment whatever its nvcc.profile could set.
    "INCLUDES",
    "SYSTEM_INCLUDES",
    "LIBRARIES",
    "CUDAFE_FLAGS",
    "NVVM_FLAGS",
    "PTXAS_FLAGS",
    "OCG_FLAGS",
    "NVLINK_FLAGS",
    // For cl, and for the wrappers around the compilers of Nix.
    "CL",
    "_CL_",
    "NIX_CFLAGS_COMPILE",
    "NIX_LDFLAGS",
    "NIX_HARDENING_ENABLE",
];

/// nvcc would add these to its flags, where offcc has already put them.
const NVCC_VARIABLES: &[&str] = &["NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS"];

pub struct Machine {
    /// The project's directory, against which relative paths are taken.
    pub root: PathBuf,
    /// An error if a variable for it is wrong, which does not keep a probe from working.
    pub cache: Result<Option<Arc<Cache>>>,
    /// What forbids the network, if anything does.
    pub offline: Option<String>,
    seen: RefCell<Seen>,
    replies: RefCell<HashMap<Query, Reply>>,
}

#[derive(Clone, Debug, Default)]
pub struct Seen {
    pub variables: BTreeSet<String>,
    /// Files whose contents mattered.
    pub files: BTreeSet<PathBuf>,
    /// Places where a tool or toolkit might appear.
    pub missing: BTreeSet<PathBuf>,
    /// Those of the missing paths that are for the project's own inputs.
    pub awaited: BTreeSet<PathBuf>,
    /// Directories that were searched for sources.
    pub source_dirs: BTreeSet<PathBuf>,
    /// Directories and links that change when a toolkit is upgraded or switched.
    pub installs: BTreeSet<PathBuf>,
    /// Whatever else was found, listed or depended on. Build tools would watch too much with these.
    pub others: BTreeSet<PathBuf>,
    /// A tool gave an answer that rests on files which nothing here names.
    pub has_live_answer: bool,
}

#[derive(Clone, Debug)]
pub struct Reply {
    pub success: bool,
    /// Standard output, then standard error.
    pub text: String,
}

impl Machine {
    pub fn new(root: PathBuf) -> Self {
        Self { root, cache: Ok(None), offline: None, seen: RefCell::default(), replies: RefCell::default() }
    }

    pub fn seen(&self) -> Seen {
        self.seen.borrow().clone()
    }

    pub fn record(&self, note: impl FnOnce(&mut Seen) -> bool) {
        note(&mut self.seen.borrow_mut());
    }

    /// A variable that has no bearing on what is built, or that Cargo tracks itself. Empty means unset.
    #[allow(clippy::disallowed_methods)]
    pub fn untracked_var(name: &str) -> Option<String> {
        std::env::var_os(name)
            .map(|value| value.to_string_lossy().into_owned())
            .filter(|value| !value.is_empty())
    }

    /// The bytes of memory that this machine or its container has.
    pub fn memory() -> Option<u64> {
        crate::memory::Memory::of_this_process().total()
    }

    pub fn var(&self, name: &str) -> Option<String> {
        self.record(|seen| seen.variables.insert(name.to_owned()));
        Self::untracked_var(name)
    }

    /// A variable that turns something on or off.
    pub fn switch(&self, name: &str) -> Result<Option<bool>> {
        let read =
            |value: String| match &*value.trim().to_lowercase() {
                "on" | "1" | "true" | "yes" => Ok(true),
                "off" | "0" | "false" | "no" => Ok(false),
                _ => Err(Error::input(format!("`{value}` makes no sense here"))
                    .at(&Origin::Variable(name.to_owned()))),
            };
        self.var(name).map(read).transpose()
    }

    /// A variable that holds arguments, quoted as for a shell.
    pub fn var_args(&self, name: &str) -> Result<Vec<String>> {
        shlex::split(&self.var(name).unwrap_or_default()).ok_or_else(|| {
            Error::input("a quote is not closed")
                .at(&Origin::Variable(name.to_owned()))
                .help("quote its arguments as you would in a shell")
        })
    }

    /// A variable that holds paths, as `PATH` does.
    pub fn var_paths(&self, name: &str) -> Vec<PathBuf> {
        let value = self.var(name).unwrap_or_default();
        std::env::split_paths(&value).filter_map(|path| std::path::absolute(path).ok()).collect()
    }

    /// `$XDG_<kind>_HOME`, or its usual place under the home directory.
    pub fn user_dir(&self, kind: &str, usual: &str) -> Option<PathBuf> {
        let chosen = self.var(&format!("XDG_{kind}_HOME")).map(PathBuf::from);
        let on_windows = || self.var("LOCALAPPDATA").map(PathBuf::from);
        chosen.or_else(|| {
            if cfg!(windows) { on_windows() } else { Some(Path::new(&self.var("HOME")?).join(usual)) }
        })
    }

    /// The settings that `OFFCC_*` variables give.
    pub fn assignments(&self) -> Result<Vec<Assignment>> {
        let mut assignments = Vec::new();
        for &key in Key::ALL {
            let name = key.variable();
            let Some(value) = self.var(&name) else { continue };
            let values = match key.shape() {
                Shape::Words => self.var_args(&name)?,
                Shape::Paths => {
                    std::env::split_paths(&value).map(|path| path.display().to_string()).collect()
                }
                _ => vec![value],
            };
            let values = values.into_iter().filter(|value| !value.is_empty());
            assignments.push(Assignment::new(key, values, &Origin::Variable(name)));
        }
        Ok(assignments)
    }

    /// A notice for each variable that is nearly one of offcc's.
    pub fn misspelt_variables() -> Vec<String> {
        let others = [
            "OFFCC_CACHE",
            "OFFCC_CACHE_DIR",
            "OFFCC_CACHE_SIZE",
            "OFFCC_CHECK_ONLY",
            "OFFCC_LOG",
            "OFFCC_MEMORY",
            "OFFCC_PLAN",
            "OFFCC_VERIFY",
        ]
        .map(String::from);
        let known: Vec<String> = Key::ALL.iter().map(|key| key.variable()).chain(others).collect();
        let set = std::env::vars_os().filter_map(|(name, _)| name.into_string().ok());
        let notice = |name: String| {
            let distances = known.iter().map(|other| (strsim::damerau_levenshtein(&name, other), other));
            let (_, nearest) = distances.min().filter(|(distance, _)| (1..=2).contains(distance))?;
            Some(format!("{name} is ignored; did you mean {nearest}?"))
        };
        set.filter(|name| name.starts_with("OFFCC_")).filter_map(notice).collect()
    }

    /// The environment that every tool is given, on top of offcc's own.
    pub fn tool_env(&self) -> Env {
        let kept = COMPILER_VARIABLES.iter().filter_map(|&name| Some((name.into(), self.var(name)?.into())));
        let emptied = NVCC_VARIABLES.iter().filter(|name| self.var(name).is_some());
        kept.chain(emptied.map(|&name| (name.into(), "".into()))).collect()
    }

    fn look(&self, path: &Path) -> Option<Metadata> {
        let found = path.metadata().ok();
        self.record(|seen| {
            if found.is_some() { &mut seen.others } else { &mut seen.missing }.insert(path.to_owned())
        });
        found
    }

    /// Runs a `search` for inputs of the project, so that exports notice when it would end otherwise.
    pub fn awaiting<T>(&self, search: impl FnOnce() -> T) -> T {
        let earlier = std::mem::take(&mut self.seen.borrow_mut().missing);
        let found = search();
        let Seen { missing, awaited, .. } = &mut *self.seen.borrow_mut();
        awaited.extend(missing.iter().cloned());
        missing.extend(earlier);
        found
    }

    pub fn exists(&self, path: &Path) -> bool {
        self.look(path).is_some()
    }

    pub fn is_file(&self, path: &Path) -> bool {
        self.look(path).is_some_and(|found| found.is_file())
    }

    pub fn is_dir(&self, path: &Path) -> bool {
        self.look(path).is_some_and(|found| found.is_dir())
    }

    /// The first of `places` that exists under any of `dirs`, the earlier directory winning.
    pub fn find(&self, dirs: &[PathBuf], places: &[impl AsRef<Path>]) -> Option<PathBuf> {
        let mut paths = dirs.iter().flat_map(|dir| places.iter().map(move |place| dir.join(place)));
        paths.find(|path| self.exists(path)).map(|path| disk::tidy(&path))
    }

    /// Each of `places` that is a directory under any of `homes`.
    pub fn dirs(&self, homes: &[PathBuf], places: &[impl AsRef<Path>]) -> Vec<PathBuf> {
        let paths = homes.iter().flat_map(|home| places.iter().map(move |place| home.join(place)));
        paths.filter(|path| self.is_dir(path)).collect()
    }

    pub fn bytes(&self, path: &Path) -> Result<Vec<u8>> {
        self.record(|seen| seen.files.insert(path.to_owned()));
        disk::read(path)
    }

    /// The first bytes of a file.
    pub fn head<const SIZE: usize>(&self, path: &Path) -> Option<[u8; SIZE]> {
        let mut head = [0; SIZE];
        self.is_file(path).then(|| std::fs::File::open(path))?.ok()?.read_exact(&mut head).ok()?;
        Some(head)
    }

    pub fn read(&self, path: &Path) -> Option<String> {
        let text = disk::read_text(path).ok()?;
        self.record(|seen| seen.files.insert(path.to_owned()));
        Some(text)
    }

    /// The entries of `dir` whose names start with `prefix`, the highest version first.
    pub fn list(&self, dir: &Path, prefix: &str) -> Vec<PathBuf> {
        self.record(|seen| seen.others.insert(dir.to_owned()));
        let entries = std::fs::read_dir(dir).into_iter().flatten().flatten();
        let named =
            entries.filter(|entry| entry.file_name().as_encoded_bytes().starts_with(prefix.as_bytes()));
        let mut paths: Vec<PathBuf> = named.map(|entry| entry.path()).collect();
        paths.sort_by_cached_key(|path| {
            let numbers = disk::file_name(path).split(|c: char| !c.is_ascii_digit());
            (std::cmp::Reverse(numbers.filter_map(|n| n.parse().ok()).collect::<Vec<u32>>()), path.clone())
        });
        paths
    }

    /// Programs on `PATH` named `name-VERSION`, the highest version of each directory first.
    pub fn versioned(&self, name: &str) -> Vec<PathBuf> {
        let prefix = format!("{name}-");
        let is_version = |path: &PathBuf| {
            disk::file_name(path).strip_prefix(&prefix).is_some_and(|rest| rest.parse::<u32>().is_ok())
        };
        self.var_paths("PATH").iter().flat_map(|dir| self.list(dir, &prefix)).filter(is_version).collect()
    }

    /// Finds a program as a shell in the project's directory would.
    pub fn which(&self, program: impl AsRef<Path>) -> Option<PathBuf> {
        let program = program.as_ref();
        self.unmasked(match program.components().count() {
            1 => self.find_program(&self.var_paths("PATH"), program)?,
            _ => self.find_program(std::slice::from_ref(&self.root), program)?,
        })
    }

    /// [`Self::which`], in a spelling that does not depend on the links through which `PATH` leads to it. A script can
    /// tell by which path it was called, so it keeps that.
    pub fn which_tool(&self, program: impl AsRef<Path>) -> Option<PathBuf> {
        let (program, found) = (program.as_ref(), self.which(program.as_ref())?);
        self.record(|seen| seen.files.insert(found.clone()));
        if program.components().count() > 1 || self.head(&found) == Some(*b"#!") {
            return Some(found);
        }
        let real = disk::real(&found).ok()?;
        let beside = [real.parent()?.to_owned(), disk::real(found.parent()?).ok()?]
            .map(|directory| directory.join(disk::file_name(&found)));
        beside.into_iter().find(|twin| disk::real(twin).is_ok_and(|other| other == real))
    }

    /// [`Self::find`] for a program, whose `.exe` goes without saying on Windows.
    pub fn find_program(&self, dirs: &[PathBuf], program: impl AsRef<Path>) -> Option<PathBuf> {
        let program = program.as_ref();
        let mut full = program.as_os_str().to_owned();
        full.push(std::env::consts::EXE_SUFFIX);
        self.find(dirs, &crate::text::unique([Path::new(&full), program]))
    }

    /// Runs a tool whose answer can change at any time.
    pub fn run(&self, query: &Query) -> Reply {
        match self.output(query, &[]) {
            Ok(output) => Reply {
                success: output.status.success(),
                text: String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned(),
            },
            Err(cause) => {
                Reply { success: false, text: format!("cannot run {}: {cause}", query.program.display()) }
            }
        }
    }

    /// [`Self::run`] with further variables, for an answer that may not be text.
    pub fn output(&self, query: &Query, env: &[(&str, String)]) -> std::io::Result<Output> {
        self.record(|seen| seen.others.insert(query.program.clone()));
        let mut command = Command::new(&query.program);
        command.args(&query.args).current_dir(&self.root).stdin(Stdio::null()).env("LC_ALL", "C");
        command.envs(self.tool_env().iter().map(|(name, value)| (&**name, &**value)));
        command.envs(env.iter().cloned()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let group = Group::guarded(None);
        group.spawn(&mut command).and_then(Child::wait_with_output)
    }

    /// Runs a tool, unless it has answered this before and nothing that the query names has changed.
    /// Failures are not kept between runs, so that a fix takes effect at once.
    pub fn ask(&self, query: &Query) -> Reply {
        if let Some(reply) = self.replies.borrow().get(query) {
            return reply.clone();
        }
        self.record(|seen| seen.files.insert(query.program.clone()));
        self.seen.borrow_mut().others.extend(query.depends_on.iter().cloned());
        let stamps: Vec<_> =
            query.depends_on.iter().chain([&query.program]).map(|path| Stamp::of(path)).collect();
        // A wrapper finds the tool behind it there.
        let path = (self.head(&query.program) == Some(*b"#!")).then(|| self.var("PATH"));
        let key = blake3::hash(format!("{query:?}{stamps:?}{:?}{path:?}", self.tool_env()).as_bytes());
        let answers = self.cache.iter().flatten().next().map(|cache| &cache.answers);
        let reply = match answers.and_then(|answers| answers.get(&key)) {
            Some(text) => Reply { success: true, text: String::from_utf8_lossy(&text).into_owned() },
            None => {
                let reply = self.run(query);
                // A cache that cannot be written only costs time.
                let _ =
                    answers.filter(|_| reply.success).map(|answers| answers.put(&key, reply.text.as_bytes()));
                reply
            }
        };
        self.replies.borrow_mut().insert(query.clone(), reply.clone());
        reply
    }

    /// [`Self::ask`], where failure means that the tool is unusable.
    pub fn answer(&self, query: &Query) -> Result<String> {
        match self.ask(query) {
            Reply { success: true, text } => Ok(text),
            reply => Err(Error::toolchain(format!(
                "{} does not work: {}",
                query.program.display(),
                reply.complaint()
            ))
            .help("install it again, or choose another")),
        }
    }
}

impl Reply {
    /// The line that best says why the tool failed.
    pub fn complaint(&self) -> &str {
        let mut lines = self.text.lines().map(str::trim).filter(|line| !line.is_empty());
        let first = lines.clone().next().unwrap_or("it printed nothing");
        lines.find(|line| line.contains("error:") || line.contains("fatal")).unwrap_or(first)
    }
}
