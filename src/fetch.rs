//! Gets header libraries from git: once for each user, and of each only the directories that it names.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, UNIX_EPOCH};

use crate::disk;
use crate::error::{Error, Result};
use crate::probe::Machine;
use crate::project::{Assignment, Given, HeaderLibrary, Key, Origin, Spec};
use crate::text::{fingerprint, printable};

/// git sets these for its hooks, and they would lead to the user's own repository.
const OF_A_REPOSITORY: &[&str] = &[
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_COMMON_DIR",
    "GIT_OBJECT_DIRECTORY",
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_SHALLOW_FILE",
    "GIT_NAMESPACE",
];

/// Gives each artifact the directories of its header libraries.
pub fn add_includes(machine: &Machine, mut spec: Spec, tell: &mut dyn FnMut(&str)) -> Result<Spec> {
    for artifact in spec.artifacts.iter_mut().filter(|artifact| !artifact.headers.is_empty()) {
        artifact.assignments.push(includes(machine, &artifact.headers, tell)?);
    }
    Ok(spec)
}

/// The directories of `libraries`, as `system-include`. `tell` hears of each fetch before it starts.
pub fn includes(
    machine: &Machine,
    libraries: &[HeaderLibrary],
    tell: &mut dyn FnMut(&str),
) -> Result<Assignment> {
    let mut values = Vec::new();
    for library in libraries {
        library.check()?;
        let variable = library.variable();
        let local = machine.var(&variable).map(|path| machine.root.join(path));
        let top = match &local {
            Some(top) => top.clone(),
            None => checkout(machine, library, tell).map_err(|error| {
                error.at(&library.git.origin).help(format!("or set {variable} to a copy of the repository"))
            })?,
        };
        for dir in &library.include {
            let path = disk::tidy(&top.join(&dir.value));
            if !machine.is_dir(&path) {
                return Err(Error::input(format!("{} has no directory `{}`", top.display(), dir.value))
                    .at(&Origin::Variable(variable))
                    .help(format!("name the top of a copy of `{}`, by its full path", library.name.value)));
            }
            values.push(Given::new(path.to_string_lossy(), &dir.origin));
        }
    }
    Ok(Assignment { key: Key::SystemInclude, values })
}

/// A checkout appears whole, by a rename, and never changes. So only a fetch takes the lock.
fn checkout(machine: &Machine, library: &HeaderLibrary, tell: &mut dyn FnMut(&str)) -> Result<PathBuf> {
    let (name, rev) = (&library.name.value, library.rev.value.to_lowercase());
    let dirs = Vec::from_iter(library.include.iter().map(|dir| disk::tidy(dir.value.as_ref())));
    let home = machine.users_cache_dir().ok_or_else(|| {
        Error::toolchain(format!("there is no home directory to fetch `{name}` into"))
            .help("set OFFCC_CACHE_DIR")
    })?;
    let stem = format!("{rev}-{}", fingerprint(&format!("{dirs:?}")));
    let [done, partial, lock] =
        ["", ".partial", ".lock"].map(|end| home.join(HeaderLibrary::DIR).join([&stem, end].concat()));
    if done.is_dir() {
        return Ok(done);
    }
    if let Some(cause) = &machine.offline {
        return Err(Error::toolchain(format!(
            "`{name}` has not been fetched yet, and Cargo is offline ({cause})"
        ))
        .help("build once with the network"));
    }
    let opened =
        disk::create_parent(&lock).and_then(|()| fs::File::create(&lock).map_err(Error::io("write", &lock)));
    let held =
        opened.map_err(|error| error.help("set OFFCC_CACHE_DIR to a directory that can be written"))?;
    tell(&format!("fetching `{name}`"));
    held.lock().map_err(Error::io("lock", &lock))?;
    if !done.is_dir() {
        // A killed fetch may have left one.
        let _ = fs::remove_dir_all(&partial);
        let fetched = fetch(machine, library, &rev, &dirs, &partial)
            .and_then(|()| fs::rename(&partial, &done).map_err(Error::io("write", &done)));
        fetched.inspect_err(|_| drop(fs::remove_dir_all(&partial)))?;
    }
    Ok(done)
}

fn fetch(machine: &Machine, library: &HeaderLibrary, rev: &str, dirs: &[PathBuf], top: &Path) -> Result<()> {
    let name = &library.name.value;
    let git = |args: &[&str]| {
        let mut command = Command::new("git");
        OF_A_REPOSITORY.iter().for_each(|name| _ = command.env_remove(name));
        // Whatever the user's configuration, every checkout has the same bytes and runs no hook.
        let fixed = [
            "core.autocrlf=false",
            "core.eol=lf",
            "core.sparseCheckout=true",
            "core.sparseCheckoutCone=false",
        ];
        let own = ["core.hooksPath=.git/none", "core.fsmonitor=false", "maintenance.auto=false", "gc.auto=0"];
        command.args(fixed.iter().chain(&own).flat_map(|setting| ["-c", setting])).args(args);
        let output = command.current_dir(top).env("GIT_TERMINAL_PROMPT", "0").stdin(Stdio::null()).output();
        let output = output.map_err(|cause| {
            Error::toolchain(format!("cannot run git to fetch `{name}`: {cause}")).help("install git")
        })?;
        output.status.success().then_some(()).ok_or_else(|| {
            let said = String::from_utf8_lossy(&output.stderr);
            Error::toolchain(format!("git cannot fetch the commit {rev} of `{name}`"))
                .notes(said.lines().filter(|line| !line.is_empty()).map(printable))
                .help("check `git`, `rev` and the network")
        })
    };
    // The slash ties a pattern to the top, and the backslashes keep a name from being a glob.
    let pattern = |dir: &PathBuf| {
        let escaped = |part: &std::ffi::OsStr| {
            String::from_iter(part.to_string_lossy().chars().flat_map(|c| ['\\', c]))
        };
        let parts = dir.iter().filter(|part| *part != ".").map(|part| format!("/{}", escaped(part)));
        String::from_iter(parts) + "/*\n"
    };
    disk::write(&top.join(".git/info/sparse-checkout"), String::from_iter(dirs.iter().map(pattern)))?;
    let local = Some(machine.root.join(&library.git.value)).filter(|path| path.exists());
    let url = local.map_or(library.git.value.clone(), |path| path.to_string_lossy().into_owned());
    let format = if rev.len() == 64 { "--object-format=sha256" } else { "--object-format=sha1" };
    git(&["init", "--quiet", "--template=", format])?;
    git(&["remote", "add", "--", "origin", &url])?;
    git(&["fetch", "--quiet", "--depth=1", "--no-tags", "--filter=blob:none", "origin", rev])?;
    git(&["checkout", "--quiet", "--detach", rev])?;
    if let Some(dir) = library.include.iter().find(|dir| !top.join(&dir.value).is_dir()) {
        return Err(Error::input(format!("the commit {rev} of `{name}` has no directory `{}`", dir.value))
            .at(&dir.origin)
            .help("name directories from the top of the repository"));
    }
    fs::remove_dir_all(top.join(".git")).map_err(Error::io("remove", &top.join(".git")))?;
    // Cargo would take a file from after the script's start for an edit.
    let files = walkdir::WalkDir::new(top).into_iter().flatten().filter(|entry| entry.file_type().is_file());
    files
        .map(walkdir::DirEntry::into_path)
        .try_for_each(|path| disk::touch(&path, UNIX_EPOCH + Duration::from_secs(1)))
}
