//! Carries out one job. If it fails, none of its outputs remain.

use std::io::Read;
use std::path::Path;
use std::process::{Command, Stdio};

use super::ending;
use super::lending::{Lender, Loan};
use crate::children::{self, Group, Usage};
use crate::error::{Error, Result, Shortage};
use crate::graph::{Action, Cwd, Dirs, File, Job, Kind, Response};
use crate::incremental::Success;
use crate::step::kernels;
use crate::text::{quoted, windows_line};
use crate::{disk, step};

/// Well under every system's limit on a command line.
const LONGEST_COMMAND: usize = 30_000;

/// The processes of one job.
pub struct Processes<'a> {
    pub group: &'a Group<'a>,
    /// `None` until one has run.
    pub usage: Option<Usage>,
    pub status: Option<i32>,
    /// For `--explain`.
    pub notes: Vec<String>,
}

impl<'a> Processes<'a> {
    pub fn new(group: &'a Group) -> Self {
        Self { group, usage: None, status: None, notes: Vec::new() }
    }

    /// Takes note of a process that has ended.
    pub fn add(&mut self, usage: Option<Usage>, status: Option<i32>) {
        self.usage = usage.map(|usage| self.usage.unwrap_or_default().then(usage)).or(self.usage);
        self.status = status;
    }
}

/// Gives what the tool printed too, however it ended.
pub fn execute(
    job: &Job,
    dirs: &Dirs,
    processes: &mut Processes,
    loan: Option<&Loan>,
) -> (String, Result<Success>) {
    let mut output = String::new();
    let mut result = attempt(job, dirs, processes, loan, &mut output);
    if processes.group.is_stopped() {
        // A tool that is told to stop may report success with half of its work done.
        result = Err(Error::build("the build was stopped"));
    } else if processes.usage.is_some()
        && let Some(cut) =
            job.outputs.iter().chain(&job.depfile).find(|file| ending::may_be_cut(&dirs.absolute(file)))
    {
        // Before removing any file frees the room that would betray the other jobs' outputs.
        processes.group.stop();
        let message = format!("there was no room to write {}", dirs.relative(cut, Cwd::Root));
        result = Err(Error::build(message).short_of(Shortage::Disk));
    }
    // A step replaces its output whole or not at all, so the last good one can stay.
    if result.is_err() && matches!(job.action, Action::Tool(_)) {
        job.outputs.iter().for_each(|file| drop(disk::remove(&dirs.absolute(file))));
    }
    (output, result)
}

fn attempt(
    job: &Job,
    dirs: &Dirs,
    processes: &mut Processes,
    loan: Option<&Loan>,
    output: &mut String,
) -> Result<Success> {
    let argv = Vec::from_iter(job.argv(dirs).into_iter().map(String::from));
    let (program, args, cwd) = (&argv[0], &argv[1..], dirs.cwd(job.cwd));
    match &job.action {
        Action::Step(step) => {
            let mut run = |tool: &str, args: &[String]| spawn(job, dirs, processes, tool, args, output);
            let said = step::perform(*step, args, cwd, &mut run)?;
            output.push_str(&said);
        }
        Action::Tool(_) => {
            // An old file must not pass for a new one, and an archiver would add to it.
            for path in job.outputs.iter().chain(&job.depfile).map(|file| dirs.absolute(file)) {
                disk::create_parent(&path).and_then(|()| disk::remove(&path))?;
            }
            match loan.filter(|_| job.by_kernel) {
                None => spawn(job, dirs, processes, program, args, output)?,
                Some(loan) => {
                    let divide = if job.kind == Kind::FrontEnd {
                        kernels::compile
                    } else {
                        kernels::threads::assemble
                    };
                    let result;
                    (*output, result) =
                        divide(args, cwd, &mut Lender { job, dirs, program, loan, processes });
                    result?
                }
            }
        }
    }
    if let Some(missing) = job.outputs.iter().chain(&job.depfile).find(|file| !dirs.absolute(file).exists()) {
        return Err(Error::build(format!(
            "{program} succeeded but did not write {}",
            dirs.relative(missing, Cwd::Root)
        )));
    }
    let text = |file: &Option<File>| {
        file.as_ref().map_or(Ok(String::new()), |file| disk::read_text(&dirs.absolute(file)))
    };
    Ok(Success {
        depfile: text(&job.depfile)?,
        listed: text(&job.listing)?.lines().map(File::built).collect(),
    })
}

pub(super) fn spawn(
    job: &Job,
    dirs: &Dirs,
    processes: &mut Processes,
    program: &str,
    args: &[String],
    output: &mut String,
) -> Result<()> {
    let failed = || Error::io("run", Path::new(program));
    let mut command = Command::new(program);
    command.current_dir(dirs.cwd(job.cwd)).stdin(Stdio::null());
    // Compilers record this name for their directory, and the caller's could lead there through a link.
    command.env("PWD", dirs.cwd(job.cwd));
    command.envs(job.env.iter().map(|(name, value)| (&**name, &**value)));
    command.env(super::peers::PARENT_VARIABLE, std::process::id().to_string());
    let response = job.outputs[0].with(".rsp");
    let style =
        job.response.filter(|_| args.iter().map(|arg| arg.len() + 1).sum::<usize>() > LONGEST_COMMAND);
    match style {
        None => command.args(args),
        Some(style) => {
            disk::write(&dirs.absolute(&response), response_file(args, style))?;
            let path = dirs.relative(&response, job.cwd);
            match style {
                Response::Gnu | Response::Msvc => command.arg(format!("@{path}")),
                Response::Nvidia => command.args(["--options-file", &path]),
            }
        }
    };
    // One pipe for both streams keeps a tool's messages in order.
    let (mut reader, writer) = std::io::pipe().map_err(failed())?;
    match job.stdout.as_ref().map(|file| dirs.absolute(file)) {
        Some(path) => command.stdout(std::fs::File::create(&path).map_err(Error::io("write", &path))?),
        None => command.stdout(writer.try_clone().map_err(failed())?),
    };
    let child =
        processes.group.spawn(command.stderr(writer)).map_err(|cause| ending::not_started(program, cause))?;
    drop(command);
    let mut bytes = Vec::new();
    let (status, usage) =
        reader.read_to_end(&mut bytes).and_then(|_| children::wait(child)).map_err(failed())?;
    processes.add(Some(usage), status.code());
    output.push_str(&String::from_utf8_lossy(&bytes));
    if style.is_some() {
        disk::remove(&dirs.absolute(&response))?;
    }
    if status.success() { Ok(()) } else { Err(ending::failure(program, status, output)) }
}

fn response_file(args: &[String], style: Response) -> Vec<u8> {
    // cl wants an option's value on the same line, and link limits the length of a line.
    let end = |arg: &str| if style == Response::Msvc && arg.starts_with(['-', '/']) { " " } else { "\n" };
    let text: String = args.iter().map(|arg| quote(arg, style) + end(arg)).collect();
    match style {
        Response::Msvc => format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect(),
        _ => text.into_bytes(),
    }
}

fn quote(arg: &str, style: Response) -> String {
    match style {
        Response::Gnu => quoted(arg),
        Response::Msvc => windows_line([arg]),
        Response::Nvidia if arg.contains(char::is_whitespace) => format!("\"{arg}\""),
        Response::Nvidia => arg.to_owned(),
    }
}
