//! offcc in the place of a compiler: `offcc FILE... [OPTIONS]`, with no manifest.
//!
//! A call is read into a [`Line`], and its files and spellings give a [`Choice`] of compilers. It is then planned
//! and run like any other build, or handed to the vendor's driver: see [`route`].

mod apart;
mod build_tree;
mod choice;
mod dependencies;
mod flag_variables;
mod hand_on;
mod handed_check;
mod inputs;
mod line;
mod namespace;
mod nvcc_forms;
mod overwrite;
mod planned;
mod preprocess;
mod reader;
mod route;
mod stubs;
mod system_headers;
mod translate;
mod version;

use std::ffi::OsStr;
use std::path::Path;

use choice::{Choice, language_of};
use clap::CommandFactory;
pub use dependencies::Dependencies;
use flag_variables::FlagVariables;
use hand_on::Handed;
use line::{Line, Mode};
pub use planned::is_stream;
use route::Route;
pub use system_headers::SystemHeaders;

use super::args::{Cli, SettingFlags};
use super::progress::Progress;
use super::project;
use crate::error::{Error, Result};
use crate::exec::{Reason, Reporter};
use crate::export::print::command_line;
use crate::graph::{Dirs, Job};
use crate::probe::{Machine, Prober};
use crate::project::{Model, Settings};
use crate::text::{list, shell_line};

/// Build systems turn these into the call itself, and make exports them. `CXX` would even name offcc.
const BUILD_VARIABLES: &[&str] = &["CC", "CXX", "AR", "CPPFLAGS", "CFLAGS", "CXXFLAGS"];
const OFFLOAD_VARIABLES: &[&str] = &["NVCC", "CUDACXX", "CUDAHOSTCXX", "CUDAFLAGS", "HIPCXX", "HIPFLAGS"];

/// Counts the calls of offcc above this one. A wrapper such as mpicxx may rightly come back once.
const DEPTH: &str = "_OFFCC_DEPTH";
const DEEPEST: u32 = 3;

fn subcommands() -> Vec<String> {
    Cli::command()
        .get_subcommands()
        .map(|command| command.get_name().to_owned())
        .chain(["help".into()])
        .collect()
}

/// Whether a call that starts with `first` is in compiler style.
pub fn takes(first: &OsStr) -> bool {
    let is_own =
        |first: &str| ["--help", "-h"].contains(&first) || subcommands().iter().any(|name| name == first);
    !first.to_str().is_some_and(is_own)
}

/// Returns only if offcc has the last word; a compiler that fails ends the process with its own status.
pub fn run() -> Result<()> {
    let args = std::env::args_os().skip(1).map(|arg| {
        arg.into_string().map_err(|arg| Error::input(format!("{arg:?} is not UTF-8 text")).help("rename it"))
    });
    let args: Vec<String> = args.collect::<Result<_>>()?;
    check_first(&args[0]).and_then(|()| check_order(&args))?;
    let mut line = Line::read(args.clone())?;
    build_tree::recall(&line, &project::current_dir()?)?;
    let variables = FlagVariables::read();
    settle_environment()?;
    export_paths(&line);
    let (prober, _) = project::prober(project::current_dir()?, &SettingFlags(Vec::new()))?;
    let mut prober = prober.aimed(&Settings::from_assignments(&line.assignments)?);
    // Only now is it known whose variables hold, and whose reading of the arguments.
    if let Some(vendor) = Choice::outline(&prober, &line, variables.is_any_set())?.vendor(&prober, &line) {
        let args = variables.around(args, vendor, &line)?;
        line = line.read_again(args, vendor == Model::Cuda)?;
        export_paths(&line);
        prober = prober.aimed(&Settings::from_assignments(&line.assignments)?);
    }
    // They are no news on each of a project's calls.
    prober.tells_of_defaults = line.is_verbose;
    if line.wants_version {
        return version::print(&prober, line);
    }
    overwrite::check(&prober, &line)?;
    if matches!(line.mode, Mode::Link | Mode::DeviceLink) {
        inputs::unpack_thin_archives(&prober.machine, &mut line);
    }
    let is_per_file = matches!(line.mode, Mode::Compile | Mode::Image(_));
    if !is_per_file || line.files().count() < 2 {
        return perform(&prober, &line).map(exit_on_failure);
    }
    // Objects and libraries are no sources, whatever -x says.
    let (sources, others): (Vec<_>, Vec<_>) =
        line.files().partition(|(path, _)| language_of(path, Some("c")).is_some());
    if sources.len() > 1 && line.output.is_some() || sources.is_empty() {
        let paths = || sources.iter().map(|(path, _)| *path);
        paths().filter(|path| *path != "-").try_for_each(planned::check_exists)?;
        return Err(Error::input(format!("there are {} sources for one output", sources.len()))
            .notes((!sources.is_empty()).then(|| format!("they are {}", list(paths()))))
            .help("name one source with -o, or several without it"));
    }
    others.iter().for_each(|(path, _)| {
        Progress::plain().notice(&format!("`{path}` is unused, since nothing is linked"))
    });
    sources.iter().try_for_each(|(path, _)| perform(&prober, &line.for_file(path)).map(exit_on_failure))
}

fn exit_on_failure(status: i32) {
    if status != 0 {
        super::exit(status)
    }
}

/// A misspelt subcommand lands here.
fn check_first(first: &str) -> Result<()> {
    let is_file = std::fs::metadata(first).is_ok_and(|found| !found.is_dir());
    if first.contains(['.', '/']) || first.starts_with(['-', '@']) || is_file {
        return Ok(());
    }
    Err(Error::input(format!("`{first}` is neither a subcommand nor a file"))
        .suggest(first, subcommands().iter().map(String::as_str)))
}

/// So does a subcommand with its own options before it, as in `offcc -v build`.
fn check_order(args: &[String]) -> Result<()> {
    let command = Cli::command();
    let Some((at, subcommand)) =
        args.iter().enumerate().find_map(|(at, arg)| Some((at, command.find_subcommand(arg)?)))
    else {
        return Ok(());
    };
    let reordered = || args[at..].iter().take(1).chain(&args[..at]).chain(&args[at + 1..]);
    // `offcc -v a.cu -o build` is a compiler's call, and no subcommand would take it.
    if Path::new(&args[at]).is_file()
        || !args[0].starts_with('-')
        || subcommand.clone().try_get_matches_from(reordered()).is_err()
    {
        return Ok(());
    }
    Err(Error::input(format!("`{}` has to come before its options", args[at]))
        .help(format!("write `offcc {}`", shell_line(reordered().map(String::as_str)))))
}

/// The `cc` crate reads the environment itself, so that is what has to change.
fn settle_environment() -> Result<()> {
    let depth = Machine::untracked_var(DEPTH).and_then(|depth| depth.parse().ok()).unwrap_or(0);
    if depth >= DEEPEST {
        return Err(Error::toolchain("the compiler that offcc calls leads back to offcc")
            .help("name a real one with OFFCC_HOST_COMPILER or OFFCC_COMPILER"));
    }
    // SAFETY: no other thread has been started yet.
    unsafe {
        for name in BUILD_VARIABLES {
            std::env::remove_var(name);
            std::env::remove_var(format!("HOST_{name}"));
        }
        OFFLOAD_VARIABLES.iter().chain(&flag_variables::NAMES).for_each(|name| std::env::remove_var(name));
        if Machine::untracked_var("NO_COLOR").is_some() {
            // gcc gets the terminal when a call is handed on, and knows only this.
            std::env::set_var("GCC_COLORS", "");
        }
        std::env::set_var(DEPTH, (depth + 1).to_string());
    }
    Ok(())
}

/// Options such as `--cuda-path` stand for variables.
fn export_paths(line: &Line) {
    // SAFETY: no other thread is running yet.
    unsafe {
        line.variables.iter().for_each(|(name, value)| std::env::set_var(name, value));
        // As for clang, `--hip-path` wins for HIP itself, and the device libraries may lie in the rest of ROCm.
        if let Some((_, hip)) = line.variables.iter().rfind(|(name, _)| *name == "HIP_PATH") {
            let roots = [Some(hip.clone()), Machine::untracked_var("ROCM_PATH")];
            std::env::set_var("ROCM_PATH", Vec::from_iter(roots.into_iter().flatten()).join(";"));
        }
    }
}

/// Gives the exit status of the compiler, if the call was handed to one.
fn perform(prober: &Prober, line: &Line) -> Result<i32> {
    perform_with(prober, line, &Choice::make(prober, line)?)
}

fn perform_with(prober: &Prober, line: &Line, choice: &Choice) -> Result<i32> {
    let (line, advice) = &stubs::supply(prober, line, choice)?;
    match route::of(line, choice)? {
        Route::Stages => planned::perform(prober, line, choice).map(|()| 0),
        Route::Driver if preprocess::takes(line, choice) => preprocess::perform(prober, line, choice),
        Route::Driver => hand_on(prober, line, choice).inspect(|&status| {
            advice.iter().filter(|_| status != 0).for_each(|advice| Progress::plain().notice(advice))
        }),
        Route::Apart => apart::in_directory(|dir| apart::compile_and_link(prober, line, choice, dir)),
        Route::CopyInput => apart::in_directory(|dir| perform(prober, &apart::with_input_copied(line, dir)?)),
    }
}

fn hand_on(prober: &Prober, line: &Line, choice: &Choice) -> Result<i32> {
    let handed = Handed::new(prober, line, choice)?;
    let mut reporter = Quiet { is_verbose: line.is_verbose, dirs: None };
    prober.take_notices().iter().for_each(|notice| reporter.notice(notice));
    if line.is_dry || line.is_verbose {
        let program = handed.program.to_string_lossy();
        let argv = std::iter::once(&*program).chain(handed.args.iter().map(String::as_str));
        Progress::plain().line(&format!(" {}", shell_line(argv)));
    }
    handed_check::run(prober, line, choice)?;
    if matches!(line.mode, Mode::Compile | Mode::Image(_))
        && !line.is_dry
        && let Some(status) = super::launcher::speed_up(&handed.program, &handed.args)?
    {
        return Ok(status);
    }
    handed.run(prober)
}

/// Like a compiler, it tells only of trouble, unless it is asked for more.
struct Quiet<'a> {
    is_verbose: bool,
    dirs: Option<&'a Dirs>,
}

impl Reporter for Quiet<'_> {
    fn notice(&mut self, text: &str) {
        Progress::plain().notice(text);
    }

    fn started(&mut self, job: &Job, _: &Reason, _: usize, _: usize) {
        if let Some(dirs) = self.dirs.filter(|_| self.is_verbose) {
            Progress::plain().line(&format!(" {}", command_line(job, dirs)));
        }
    }

    fn messages(&mut self, job: &Job, text: &str) {
        Progress::plain().messages(job, text);
    }
}
