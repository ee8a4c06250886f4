//! `offcc __job`, which exported rules call from their build directory.
//!
//! `[--make HEADER_CACHE] (@FILE | ARG…)` runs a job, `--watch FILE (own | shared)` is the rule that comes before the
//! jobs, and `--export FILE` makes the export again.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use super::progress::Progress;
use super::{export, print_result, project};
use crate::cache::Cache;
use crate::error::{Error, Result};
use crate::exec::rule::Done;
use crate::exec::{self, Options, Reason, Reporter};
use crate::export::job_args::{self, Rule};
use crate::export::rules::AGAIN;
use crate::export::{alias, ninja, watch};
use crate::graph::{Action, File, Job, OWN_DIR, Step};
use crate::incremental::discover::Discovered;
use crate::owned::Owned;
use crate::probe::Machine;
use crate::{disk, driver};

pub fn run(args: &[String]) -> Result<()> {
    match args {
        [flag, file] if flag == "--export" => export::again(&stored(file)?).map(super::exit),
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
    let mut machine = Machine::new(rule.dirs.root.clone());
    machine.choose_cache(None);
    add_surroundings(&mut rule.job, &machine);
    let Rule { job, dirs, aliased } = &rule;
    // Without this one, each job would read its compiler to hash it.
    let own_cache = || Arc::new(Cache::new(&dirs.out.join(OWN_DIR).join("cache"), 0));
    let cache = machine.cache.clone()?.unwrap_or_else(own_cache);
    let outputs: Vec<PathBuf> = job.outputs.iter().map(|file| dirs.absolute(file)).collect();
    let before: Vec<_> = outputs.iter().map(|path| disk::hash(path).zip(modified(path))).collect();
    let start = SystemTime::now();
    let options = Options { is_call: true, memory: driver::memory_cap()?, ..Options::default() };
    let done = exec::rule::run(job, dirs, &cache, options, &mut Messages)?;
    // With its old time, an output that came out the same rebuilds nothing further. But make would run its
    // rule again and again, and a doubtful stand-in says nothing of its sources, so those are `touched`.
    let touched = touched || done.is_doubtful;
    for (path, (hash, time)) in outputs.iter().zip(before).filter_map(|(path, before)| Some((path, before?)))
    {
        match modified(path) == Some(time) {
            true if touched => disk::touch(path, SystemTime::now())?,
            false if !touched && disk::hash(path) == Some(hash) => disk::touch(path, time)?,
            _ => {}
        }
    }
    for file in aliased {
        disk::symlink(&dirs.absolute(file), &dirs.absolute(&alias::of(file.text())))?;
    }
    report(&rule, done, start)
}

/// A tool also gets the build tool's variables and `PATH`. Where those are not the export's, the result is another.
fn add_surroundings(job: &mut Job, machine: &Machine) {
    if matches!(job.action, Action::Tool(_) | Action::Step(Step::LtoAssembly)) {
        let ambient = machine.tool_env();
        let further = ambient.iter().filter(|(name, _)| job.env.iter().all(|(known, _)| known != name));
        job.env = job.env.iter().chain(further).cloned().collect();
    }
    let assembler = job.inputs.iter().find(|file| file.name() == "as").and_then(|_| machine.which_tool("as"));
    job.inputs.extend(assembler.map(File::given).filter(|file| !job.inputs.contains(file)));
}

fn modified(path: &Path) -> Option<SystemTime> {
    path.metadata().ok()?.modified().ok()
}

/// The build tool tells what runs.
struct Messages;

impl Reporter for Messages {
    fn notice(&mut self, text: &str) {
        Progress::plain().notice(text);
    }

    fn started(&mut self, _: &Job, _: &Reason, _: usize, _: usize) {}

    fn messages(&mut self, _: &Job, text: &str) {
        // A closed pipe should not stop a build.
        let _ = print_result(text);
    }
}

/// Tells the build tool what the job's result rests on.
fn report(Rule { job, dirs, .. }: &Rule, done: Done, start: SystemTime) -> Result<()> {
    let Some(report) = alias::report(job) else { return Ok(()) };
    let Discovered { mut files, lookups, volatile, .. } = done.discovered;
    files.push(watch::remember(job, lookups, dirs, start)?);
    // Only the preprocessor can end a doubt about a stand-in.
    let is_unfinished = done.is_doubtful && job.stand_ins().next().is_none();
    // A rule with a missing dependency runs every time.
    if is_unfinished || volatile.is_some_and(|volatile| !volatile.is_clock) {
        files.push(File::built(format!("{OWN_DIR}/always")));
    }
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
        let mut name = disk::slashed(&disk::tidy(path.strip_prefix(out).unwrap_or(&path)));
        // Ninja shortens these two to nothing.
        if !alias::is_plain(&name) || name == "." || name == "/" {
            name = alias::of(&path.to_string_lossy()).text().to_owned();
            disk::symlink(&path, &out.join(&name))?;
        }
        text += &format!(" \\\n  {}", name.replace(' ', "\\ "));
    }
    disk::write(&out.join(depfile), text + "\n")
}
