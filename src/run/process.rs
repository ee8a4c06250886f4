//! Carries out one job. If it fails, none of its outputs remain.

use std::io::Read;
use std::path::Path;
use std::process::{Command, Stdio};

use super::depfile;
use crate::error::{Error, Result};
use crate::graph::{Action, Cwd, File, Folders, Job, Response};
use crate::{disk, step};

/// Well under every system's limit on a command line.
const LONGEST_COMMAND: usize = 30_000;

#[derive(Default)]
pub struct Success {
    pub headers: Vec<File>,
    pub listed: Vec<File>,
}

/// Gives what the tool printed too, however it ended.
pub fn execute(job: &Job, folders: &Folders) -> (String, Result<Success>) {
    let mut output = String::new();
    let result = attempt(job, folders, &mut output);
    // A step replaces its output whole or not at all, so the last good one can stay.
    if result.is_err() && matches!(job.action, Action::Tool(_)) {
        job.outputs.iter().for_each(|file| drop(disk::remove(&folders.absolute(file))));
    }
    (output, result)
}

fn attempt(job: &Job, folders: &Folders, output: &mut String) -> Result<Success> {
    let words = job.words(folders);
    let (program, args, cwd) = (&words[0], &words[1..], folders.cwd(job.cwd));
    match &job.action {
        Action::Step(step) => {
            let mut run = |tool: &str, args: &[String]| spawn(job, folders, tool, args, output);
            step::perform(*step, args, cwd, &mut run)?;
        }
        Action::Tool(_) => {
            // An old file must not pass for a new one, and an archiver would add to it.
            for path in job.outputs.iter().chain(&job.depfile).map(|file| folders.absolute(file)) {
                disk::create_parent(&path).and_then(|()| disk::remove(&path))?;
            }
            spawn(job, folders, program, args, output)?;
        }
    }
    if let Some(missing) =
        job.outputs.iter().chain(&job.depfile).find(|file| !folders.absolute(file).exists())
    {
        return Err(Error::build(format!(
            "{program} succeeded but did not write {}",
            folders.relative(missing, Cwd::Root)
        )));
    }
    let text = |file: &Option<File>| {
        file.as_ref().map_or(Ok(String::new()), |file| disk::read_text(&folders.absolute(file)))
    };
    Ok(Success {
        headers: depfile::prerequisites(&text(&job.depfile)?).into_iter().map(File::given).collect(),
        listed: text(&job.listing)?.lines().map(File::built).collect(),
    })
}

fn spawn(job: &Job, folders: &Folders, program: &str, args: &[String], output: &mut String) -> Result<()> {
    let failed = || Error::io("run", Path::new(program));
    let mut command = Command::new(program);
    command.current_dir(folders.cwd(job.cwd)).stdin(Stdio::null());
    command.envs(job.env.iter().map(|(name, value)| (&**name, &**value)));
    let response = job.outputs[0].with(".rsp");
    let style =
        job.response.filter(|_| args.iter().map(|arg| arg.len() + 1).sum::<usize>() > LONGEST_COMMAND);
    match style {
        None => command.args(args),
        Some(style) => {
            disk::write(
                &folders.absolute(&response),
                args.iter().map(|arg| quote(arg, style) + "\n").collect::<String>(),
            )?;
            let path = folders.relative(&response, job.cwd);
            match style {
                Response::Gnu => command.arg(format!("@{path}")),
                Response::Nvidia => command.args(["--options-file", &path]),
            }
        }
    };
    // One pipe for both streams keeps a tool's messages in order.
    let (mut reader, writer) = std::io::pipe().map_err(failed())?;
    match job.stdout.as_ref().map(|file| folders.absolute(file)) {
        Some(path) => command.stdout(std::fs::File::create(&path).map_err(Error::io("write", &path))?),
        None => command.stdout(writer.try_clone().map_err(failed())?),
    };
    let mut child = command.stderr(writer).spawn().map_err(failed())?;
    drop(command);
    let mut bytes = Vec::new();
    let status = reader.read_to_end(&mut bytes).and_then(|_| child.wait()).map_err(failed())?;
    output.push_str(&String::from_utf8_lossy(&bytes));
    if style.is_some() {
        disk::remove(&folders.absolute(&response))?;
    }
    if status.success() {
        Ok(())
    } else {
        Err(Error::build(format!("{} ended with {status}", disk::file_name(Path::new(program)))))
    }
}

fn quote(arg: &str, style: Response) -> String {
    match style {
        Response::Gnu => format!("\"{}\"", arg.replace('\\', r"\\").replace('"', "\\\"")),
        Response::Nvidia if arg.contains(char::is_whitespace) => format!("\"{arg}\""),
        Response::Nvidia => arg.to_owned(),
    }
}
