//! `offcc __job`, which exported rules call from their build folder.
//!
//! `[--make HEADER_CACHE] (@FILE | ARG…)` runs a job, and `--export FILE` makes the export again.

use std::path::{Path, PathBuf};
use std::time::SystemTime;

use super::{export, print_result, project};
use crate::children::Group;
use crate::disk;
use crate::error::{Error, Result};
use crate::export::alias;
use crate::export::job_args::{self, Rule};
use crate::graph::File;
use crate::run::launch;
use crate::run::process::Processes;

pub fn run(args: &[String]) -> Result<()> {
    match args {
        [flag, file] if flag == "--export" => export::again(&stored(file)?),
        [flag, header_cache, args @ ..] if flag == "--make" => {
            // CMake only ever adds to this list, and a header that is gone would rebuild its user every time.
            // Without the list it reads the depfiles afresh.
            disk::remove(Path::new(header_cache))?;
            run_job(args, true)
        }
        _ => run_job(args, false),
    }
}

fn stored(path: &str) -> Result<Vec<String>> {
    let text = disk::read_text(Path::new(path)).map_err(|error| error.help("export the build again"))?;
    Ok(text.split('\0').map(String::from).collect())
}

/// With its old time, an output that came out the same rebuilds nothing further. But make would run its
/// rule again and again, so there each output is `touched`.
fn run_job(args: &[String], touched: bool) -> Result<()> {
    let args = match args {
        [only] if only.starts_with('@') => stored(&only[1..])?,
        _ => args.to_vec(),
    };
    let rule = job_args::read(&args, &project::current_dir()?)?;
    let Rule { job, folders, aliased } = &rule;
    let outputs: Vec<PathBuf> = job.outputs.iter().map(|file| folders.absolute(file)).collect();
    let before: Vec<_> = outputs.iter().map(|path| contents_and_time(path)).collect();
    let (messages, result) = launch::execute(job, folders, &mut Processes::new(&Group::inherited()));
    print_result(&messages)?;
    let headers = result?.headers;
    for (path, (hash, time)) in outputs.iter().zip(before).filter_map(|(path, before)| Some((path, before?)))
    {
        let time = match contents_and_time(path) {
            Some((_, now)) if touched && now == time => SystemTime::now(),
            Some((now, _)) if !touched && now == hash => time,
            _ => continue,
        };
        std::fs::File::options()
            .read(true)
            .write(cfg!(windows))
            .open(path)
            .and_then(|file| file.set_modified(time))
            .map_err(Error::io("touch", path))?;
    }
    for file in aliased {
        disk::symlink(&folders.absolute(file), &folders.absolute(&alias::of(file.text())))?;
    }
    report(&rule, &headers)
}

fn contents_and_time(path: &Path) -> Option<(blake3::Hash, SystemTime)> {
    Some((disk::hash(path)?, path.metadata().ok()?.modified().ok()?))
}

/// Tells the build tool of the job's headers, by names that it can read.
fn report(Rule { job, folders, .. }: &Rule, headers: &[File]) -> Result<()> {
    let Some(depfile) = &job.depfile else { return Ok(()) };
    let mut text = format!("{}:", job.outputs[0].text());
    for header in headers {
        let path = disk::without_dots(&folders.absolute(header));
        // The build tool must recognise the files that it makes itself.
        let mut name = alias::slashed(path.strip_prefix(&folders.out).unwrap_or(&path));
        if !alias::is_plain(&name) {
            let link = alias::of(&path.to_string_lossy());
            disk::symlink(&path, &folders.absolute(&link))?;
            name = link.text().to_owned();
        }
        text += &format!(" \\\n  {}", name.replace(' ', "\\ "));
    }
    disk::write(&folders.absolute(&alias::report(depfile)), text + "\n")
}
