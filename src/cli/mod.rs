//! The `offcc` command. Progress goes to standard error, and results to standard output.

mod args;
mod build;
mod cache;
mod check;
mod cmake_flags;
mod colour;
mod compile_commands;
mod compiler;
mod doctor;
mod doctor_launcher;
mod events;
mod export;
mod exported_job;
mod headline;
mod init;
mod inspect;
mod kernel_costs;
mod launcher;
mod man;
mod progress;
mod project;
mod runner;
mod schema;
mod stubs;
mod summary;
mod timings;
mod tips;
mod toolchain;
mod toolkit;
mod values;

use std::io::Write;
use std::path::Path;
use std::process::ExitCode;

use args::{Action, Cli, Export, PlanFormat};
use clap::{CommandFactory, Parser};
use progress::Progress;
use project::Project;

use crate::children;
use crate::driver::Prepared;
use crate::error::{Error, ErrorKind, Result};
use crate::exec;
use crate::export::ownership::Syntax;
use crate::export::{cmake, ninja, print};

/// Exits with 0 on success, 1 if a build failed, and 2 for a wrong call or manifest.
pub fn main() -> ExitCode {
    exec::jobserver();
    children::catch_signals();
    let result = match (launcher::request(), std::env::args_os().nth(1)) {
        (Some((compiler, args)), _) => launcher::run(&compiler, &args).map(exit),
        (_, Some(first)) if first == "__job" => exported_job::run(&arguments()[1..]),
        (_, Some(first)) if compiler::takes(&first) => compiler::run(),
        _ => perform(Cli::try_parse().unwrap_or_else(|error| tips::fix(error, &arguments()).exit()).action),
    };
    children::end_if_interrupted();
    let Err(error) = result else { return ExitCode::SUCCESS };
    Progress::plain().diagnostics(&format!("error: {error}"));
    ExitCode::from(if error.kind() == ErrorKind::Input { 2 } else { 1 })
}

fn exit(status: i32) {
    children::end_if_interrupted();
    std::process::exit(status)
}

fn arguments() -> Vec<String> {
    std::env::args_os().skip(1).map(|arg| arg.to_string_lossy().into_owned()).collect()
}

fn perform(action: Action) -> Result<()> {
    match action {
        Action::Init(request) => init::run(&request),
        Action::Build { names, running, project } => {
            let built = Project::open(&project).and_then(|project| build::build(&project, &names, &running));
            running.events.conclude(built).map(drop)
        }
        Action::Run { name, args, running, project } => {
            let built = Project::open(&project).and_then(|project| build::program(&project, name, &running));
            build::start(running.events.conclude(built)?, &args)
        }
        Action::Exec { command } => launcher::exec::run(&command).map(exit),
        Action::Check(request) => check::run(&request),
        Action::Clean(places) => {
            let removed = exec::clean(&project::locate(&places)?.out, &mut Progress::plain())?;
            Progress::plain().line(&format!("removed {removed} files"));
            Ok(())
        }
        Action::Cache(action) => cache::perform(action),
        Action::Toolkit(action) => toolkit::perform(action),
        Action::Doctor { json, settings } => print_result(&doctor::report(&settings, json)?),
        Action::Inspect(request) => inspect::run(&request),
        Action::Plan { names, format, project } => {
            // Freeing a large graph piece by piece would only delay the exit.
            let Prepared { graph, dirs, .. } =
                &*Box::leak(Box::new(Project::open(&project)?.prepare(&names)?));
            match format {
                PlanFormat::Text => print_parts(print::text(graph, dirs)),
                PlanFormat::Json => print_parts(print::json(graph, dirs)),
                PlanFormat::Dot => print_result(&print::dot(graph)),
            }
        }
        Action::Export { what, force } => match what {
            Export::CompileCommands(project) => compile_commands::export(&Project::open(&project)?, force),
            Export::Toolchain(request) => toolchain::export(&request, force),
            Export::Ninja(project) => export::rules(&Project::open(&project)?, ninja::export, force),
            Export::Cmake { project, stand_ins } => {
                let mut project = Project::open(&project)?;
                stand_ins.map_or(Ok(()), |directory| cmake_flags::apply(&mut project, &directory))?;
                export::rules(&project, cmake::export, force)
            }
            Export::CmakeModule(to) => {
                export::text(&cmake::MODULE_PARTS.join("\n"), Syntax::Script, &to, force)
            }
            Export::Schema(to) => export::text(&schema::text(), Syntax::Json, &to, force),
            Export::Man(to) => export::text(&man::text(), Syntax::Roff, &to, force),
        },
        Action::Completions { shell } => {
            // clap_complete panics at a closed pipe.
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "offcc", &mut script);
            print_result(&String::from_utf8_lossy(&script))
        }
    }
}

fn print_result(text: &str) -> Result<()> {
    print_parts([text])
}

/// A reader that has seen enough, such as `head`, is no error.
fn print_parts(parts: impl IntoIterator<Item: AsRef<str>>) -> Result<()> {
    let mut out = std::io::BufWriter::new(std::io::stdout());
    match parts
        .into_iter()
        .try_for_each(|part| out.write_all(part.as_ref().as_bytes()))
        .and_then(|()| out.flush())
    {
        Err(cause) if cause.kind() != std::io::ErrorKind::BrokenPipe => {
            Err(Error::io("write", Path::new("standard output"))(cause))
        }
        _ => Ok(()),
    }
}
