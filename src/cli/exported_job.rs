//! `offcc __job`, which exported rules call from their build directory.
//!
//! `[--make HEADER_CACHE] (@FILE | ARG…)` runs a job, `--watch FILE (own | shared)` is the rule that comes before the
//! jobs, and `--export FILE` makes the export again.

use std::path::{Path, PathBuf};
use std::time::SystemTime;

use super::progress::Progress;
use super::{export, print_result, project};
use crate::children::Group;
use crate::disk;
use crate::error::{Error, Result};
use crate::exec::process::Processes;
use crate::exec::{Reporter, launch};
use crate::export::job_args::{self, Rule};
use crate::export::rules::AGAIN;
use crate::export::{alias, ninja, watch};
use crate::graph::{File, OWN_DIR};
use crate::incremental::discover::{Discovered, Scans};
use crate::incremental::{Success, hides_something};
use crate::owned::Owned;
use crate::source::Digest;

pub fn run(args: &[String]) -> Result<()> {
    match args {
        [flag, file] if flag == "--export" => std::process::exit(export::again(&stored(file)?)?),
        [flag, file, directory] if flag == "--watch" => before_jobs(&stored(file)?, directory == "own"),
        [flag, header_cache, args @ ..] if flag == "--make" => {
            // CMake only ever adds to this list, and a header that is gone would rebuild its user every time.
            // Without the list it reads the depfiles afresh.
            disk::remove(Path::new(header_cache))?;
            run_job(args, true)
        }
        _ => run_job(args, false),
    }
}

fn stored(path: impl AsRef<Path>) -> Result<Vec<String>> {
    let text = disk::read_text(path.as_ref()).map_err(|error| error.help("export the build again"))?;
    Ok(text.split('\0').map(String::from).collect())
}

fn before_jobs(products: &[String], has_directory: bool) -> Result<()> {
    let out = project::current_dir()?;
    let (owner, planned) = watch::read_products(products, has_directory).ok_or_else(|| {
        Error::input("the export's list of products is damaged").help("export the build again")
    })?;
    Owned::read(&out).adopt(&owner, &planned)?.iter().for_each(|notice| Progress::plain().notice(notice));
    write_depfile(&out, watch::DEPFILE, watch::STAMP, watch::check(&out)?)
}

/// The build tool has read the old rules by now, so only its next run can use the new ones.
fn export_again(directory: &Path) -> Result<()> {
    if export::again(&stored(directory.join(AGAIN))?)? != 0 {
        return Err(
            Error::build("these rules came from another version of offcc").help("export the build again")
        );
    }
    Err(Error::build("these rules came from another version of offcc, and have been exported again")
        .help("start the build again"))
}

fn run_job(args: &[String], touched: bool) -> Result<()> {
    let (args, directory) = match args {
        [only] if only.starts_with('@') => (stored(&only[1..])?, Path::new(&only[1..]).with_file_name("")),
        _ => (args.to_vec(), ninja::DIR.into()),
    };
    if args.first().is_some_and(|format| format.parse::<u32>().is_ok() && format != job_args::FORMAT) {
        return export_again(&directory);
    }
    let mut rule = job_args::read(&args, &project::current_dir()?)?;
    let hides = |file: &File| {
        disk::read(&rule.dirs.absolute(file)).is_ok_and(|text| hides_something(Digest::of(&text).features))
    };
    if rule.job.stand_ins().any(hides) {
        rule.job.launcher = None;
    }
    let Rule { job, dirs, aliased } = &rule;
    let outputs: Vec<PathBuf> = job.outputs.iter().map(|file| dirs.absolute(file)).collect();
    let before: Vec<_> = outputs.iter().map(|path| contents_and_time(path)).collect();
    let start = SystemTime::now();
    let mut owned = Owned::read(&dirs.out);
    owned.check(job.written()).and_then(|()| owned.claim(&job.subject.artifact, job.written()))?;
    let (messages, result) = launch::execute(job, dirs, &mut Processes::new(&Group::inherited()));
    let listed = result.iter().flat_map(|success| &success.listed);
    let recorded = owned.record(&job.subject.artifact, job.written().chain(listed));
    print_result(&messages)?;
    let success = result?;
    recorded?;
    // With its old time, an output that came out the same rebuilds nothing further. But make would run its
    // rule again and again, so there each output is `touched`.
    for (path, (hash, time)) in outputs.iter().zip(before).filter_map(|(path, before)| Some((path, before?)))
    {
        match contents_and_time(path) {
            Some((_, now)) if touched && now == time => watch::touch(path, SystemTime::now())?,
            Some((now, _)) if !touched && now == hash => watch::touch(path, time)?,
            _ => {}
        }
    }
    for file in aliased {
        disk::symlink(&dirs.absolute(file), &dirs.absolute(&alias::of(file.text())))?;
    }
    report(&rule, &success, start)
}

fn contents_and_time(path: &Path) -> Option<(blake3::Hash, SystemTime)> {
    Some((disk::hash(path)?, path.metadata().ok()?.modified().ok()?))
}

/// Tells the build tool what the job has read.
fn report(Rule { job, dirs, .. }: &Rule, success: &Success, start: SystemTime) -> Result<()> {
    let Some(report) = alias::report(job) else { return Ok(()) };
    let Discovered { mut files, lookups, volatile, .. } =
        Discovered::after(job, &success.depfile, dirs, &Scans::default());
    files.push(watch::remember(job, lookups, dirs, start)?);
    // A rule with a missing dependency runs every time.
    files.extend(
        volatile.filter(|volatile| !volatile.is_clock).map(|_| File::built(format!("{OWN_DIR}/always"))),
    );
    write_depfile(
        &dirs.out,
        report.text(),
        job.outputs[0].text(),
        files.iter().map(|file| dirs.absolute(file)),
    )
}

/// With names that every build tool can read.
fn write_depfile(
    out: &Path,
    depfile: &str,
    target: &str,
    paths: impl IntoIterator<Item = PathBuf>,
) -> Result<()> {
    let mut text = format!("{target}:");
    for path in paths.into_iter().map(|path| disk::without_dots(&path)) {
        // The build tool must recognise the files that it makes itself.
        let mut name = alias::slashed(&disk::tidy(path.strip_prefix(out).unwrap_or(&path)));
        // Ninja shortens these two to nothing.
        if !alias::is_plain(&name) || name == "." || name == "/" {
            name = alias::of(&path.to_string_lossy()).text().to_owned();
            disk::symlink(&path, &out.join(&name))?;
        }
        text += &format!(" \\\n  {}", name.replace(' ', "\\ "));
    }
    disk::write(&out.join(depfile), text + "\n")
}
