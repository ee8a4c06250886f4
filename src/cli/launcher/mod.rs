//! offcc ahead of a compiler: `offcc nvcc ARGS…`, or through a link named `nvcc`.
//!
//! The compiler decides everything. offcc reads the [`Call`], takes the commands from the compiler's own dry run, and
//! runs those that the cache does not have. Wherever that fails it becomes the compiler, with the arguments unchanged.

mod call;
mod compiler;
mod dry_run;
pub mod exec;
mod links;
mod log;
mod plan;
mod refusal;
mod run;
pub mod stats;
mod work_dir;

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Instant;

use call::Call;
use compiler::Compiler;
use log::Record;
use refusal::Refusal;

use super::project::current_dir;
use crate::children;
use crate::disk;
use crate::error::{Error, Result};
use crate::probe::Machine;

/// The compiler as it was named and its arguments, if this is a call for one.
pub fn request() -> Option<(PathBuf, Vec<OsString>)> {
    let mut argv = std::env::args_os();
    let own = PathBuf::from(argv.next()?);
    if compiler::is_known(&own) {
        return Some((own, argv.collect()));
    }
    let first = PathBuf::from(argv.next()?);
    (compiler::is_known(&first) || compiler::is_other_program(&first)).then(|| (first, argv.collect()))
}

/// Gives the exit status.
pub fn run(named: &Path, args: &[OsString]) -> Result<i32> {
    let (machine, compiler) = find(named)?;
    compiler.mark_environment();
    let status = if compiler.is_nested { None } else { attempt(machine, &compiler, args) };
    status.map_or_else(|| become_compiler(&compiler, args), Ok)
}

/// The same for a caller that runs the compiler itself if this gives `None`.
pub fn speed_up(compiler: &Path, args: &[String]) -> Result<Option<i32>> {
    let (machine, compiler) = find(compiler)?;
    Ok(attempt(machine, &compiler, &Vec::from_iter(args.iter().map(OsString::from))))
}

fn find(named: &Path) -> Result<(Machine, Compiler)> {
    let mut machine = Machine::new(working_dir()?);
    machine.choose_cache(None);
    Compiler::find(&machine, named).map(|compiler| (machine, compiler))
}

fn attempt(machine: Machine, compiler: &Compiler, args: &[OsString]) -> Option<i32> {
    let (start, cache, mut record) = (Instant::now(), machine.cache.clone(), Record::default());
    let paths = PATHS.map(|name| (name, Machine::untracked_var(name)));
    let status = Call::read(&machine, compiler, args).and_then(|call| {
        record.source = Some(call.source.clone());
        run::perform(machine, compiler, call, &mut record)
    });
    children::end_if_interrupted();
    paths.iter().for_each(|(name, value)| set_variable(name, value.as_deref()));
    (record.refusal, record.time) = (status.err(), start.elapsed());
    // Neither is worth a failed build.
    cache.iter().flatten().for_each(|cache| stats::add(cache, &record));
    log::append(&compiler.path, &record);
    status.ok()
}

/// nvcc changes these for its stages.
const PATHS: [&str; 2] = ["PATH", "LD_LIBRARY_PATH"];

fn set_variable(name: &str, value: Option<&str>) {
    // SAFETY: threads run only within `exec::run`.
    unsafe { value.map_or_else(|| std::env::remove_var(name), |value| std::env::set_var(name, value)) }
}

/// Whether a compiler would colour its messages, which it does not do for offcc's pipe.
fn has_colour() -> bool {
    std::io::IsTerminal::is_terminal(&std::io::stderr())
        && Machine::untracked_var("NO_COLOR").is_none()
        && Machine::untracked_var("TERM").is_some_and(|name| name != "dumb")
}

/// Compilers record the caller's name for it, which may lead through a link.
fn working_dir() -> Result<PathBuf> {
    let real = current_dir()?;
    let named = Machine::untracked_var("PWD").map(PathBuf::from).filter(|named| named.is_absolute());
    Ok(named.filter(|named| disk::file_id(named) == disk::file_id(&real)).unwrap_or(real))
}

fn become_compiler(compiler: &Compiler, args: &[OsString]) -> Result<i32> {
    Err(Error::io("run", &compiler.path)(children::replace_with(Command::new(&compiler.path).args(args))))
}

type Attempt<T> = std::result::Result<T, Refusal>;
