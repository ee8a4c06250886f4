//! `offcc export ninja` and `cmake`: writes the rules, and keeps what it takes to write them again.

use std::path::{Path, PathBuf};
use std::process::Command;

use super::args::Destination;
use super::progress::Progress;
use super::project::{self, Project};
use crate::disk;
use crate::driver::Prepared;
use crate::error::{Error, Result};
use crate::export::ownership::{self, Owner, Syntax};
use crate::export::rules::{AGAIN, Context, Export};
use crate::export::watch;
use crate::owned;
use crate::probe::Machine;

const MEMORY_PER_HEAVY_JOB: u64 = 4 << 30;

pub fn rules(project: &Project, format: fn(&Context) -> Result<Export>, force: bool) -> Result<()> {
    let Prepared { graph, dirs, .. } = project.prepare(&[])?;
    let (machine, offcc) = (&project.prober.machine, own_path()?);
    let seen = machine.seen();
    let with_names = |dir: PathBuf| {
        let names = machine.list(&dir, "").iter().map(|path| disk::file_name(path).to_owned()).collect();
        (dir, names)
    };
    let mut export = format(&Context {
        graph: &graph,
        dirs: &dirs,
        watched_files: seen.files.into_iter().chain([offcc.clone()]).collect(),
        watched_dirs: seen.source_dirs.into_iter().map(with_names).collect(),
        awaited: seen.awaited.into_iter().collect(),
        heavy_jobs: Machine::memory().map_or(2, |bytes| (bytes / MEMORY_PER_HEAVY_JOB).max(1)),
        offcc,
    })?;

    export
        .files
        .insert(watch::PRODUCTS.to_owned(), watch::write_products(&project.owner(), owned::planned(&graph)));

    // `DIR NAME=VALUE… -- ARG…`: the call as it was made, with the variables that had a bearing on it.
    let mut call = vec![project::current_dir()?.display().to_string()];
    let setting = |name: &String| format!("{name}={}", Machine::untracked_var(name).unwrap_or_default());
    call.extend(
        seen.variables
            .iter()
            .map(setting)
            .chain(["--".to_owned()])
            .chain(super::args::without_force(super::arguments())),
    );
    export.files.insert(AGAIN.to_owned(), call.join("\0"));
    write(&export, &dirs.out, force)
}

pub fn own_path() -> Result<PathBuf> {
    std::env::current_exe().map_err(Error::io("find", Path::new("offcc")))
}

fn write(export: &Export, out: &Path, force: bool) -> Result<()> {
    let (path, dir) = (out.join(export.name), out.join(export.dir));
    ownership::check(&path, force, Owner::of)?;
    export.files.iter().try_for_each(|(name, text)| disk::write(&dir.join(name), text))?;
    for (name, target) in &export.links {
        // Windows names a running program by its link or copy, which then cannot be replaced.
        let is_itself = disk::file_id(target.parent().unwrap_or(target)) == disk::file_id(&dir);
        if !is_itself && !dir.join(name).read_link().is_ok_and(|old| old == *target) {
            disk::symlink(target, &dir.join(name))?;
        }
    }
    disk::write(&path, ownership::signed(&export.text, Syntax::Script))?;
    for entry in dir.read_dir().map_err(Error::io("read", &dir))?.flatten() {
        let name = entry.file_name().to_string_lossy().into_owned();
        // A hidden file is one that another export is writing.
        if !(name.starts_with('.') || export.files.contains_key(&name) || export.links.contains_key(&name)) {
            disk::remove(&entry.path())?;
        }
    }
    Progress::plain().line(&format!("wrote {}", path.display()));
    Ok(())
}

/// Repeats the `call` that [`rules`] stored. Gives its exit status.
pub fn again(call: &[String]) -> Result<i32> {
    let parts = call.iter().position(|arg| arg == "--").map(|at| call.split_at(at));
    let Some(([dir, variables @ ..], [_, args @ ..])) = parts else {
        return Err(Error::input("the stored call of the export is damaged").help("export the build again"));
    };
    let mut command = Command::new(own_path()?);
    command.current_dir(dir).args(args);
    for (name, value) in variables.iter().filter_map(|variable| variable.split_once('=')) {
        match value {
            "" => command.env_remove(name),
            _ => command.env(name, value),
        };
    }
    let failed = Error::io("export again in", Path::new(dir));
    let status = command.status().map_err(|cause| failed(cause).help("export the build again"))?;
    Ok(status.code().unwrap_or(1))
}

/// For exports that are the same for every project.
pub fn text(text: &str, syntax: Syntax, to: &Destination, force: bool) -> Result<()> {
    let text = ownership::signed(text, syntax);
    let Some(path) = &to.output else { return super::print_result(&text) };
    ownership::check(path, force, Owner::of)?;
    disk::write(path, text)?;
    Progress::plain().line(&format!("wrote {}", path.display()));
    Ok(())
}
