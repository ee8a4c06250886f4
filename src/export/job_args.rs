//! A job as the arguments of `offcc __job`, through which exported rules run it. Exports are stored by
//! users, so a change here needs a new `FORMAT`, and the old ones must still be read.
//!
//! `FORMAT (OPTION VALUE)… -- PROGRAM ARG…`, where files are relative to the exported build's folder.

use std::path::{Path, PathBuf};

use crate::error::{Error, Result};
use crate::graph::{Action, Cwd, File, Folders, Job, Kind, Response, Step, Subject};
use crate::text::Named;

const FORMAT: &str = "1";

pub fn write(job: &Job, folders: &Folders) -> Vec<String> {
    let mut args = vec![FORMAT.to_owned()];
    let mut option = |name: &str, value: &str| args.extend([name.to_owned(), value.to_owned()]);
    if job.cwd == Cwd::Root {
        option("--in", &folders.root.to_string_lossy());
    }
    job.env.iter().for_each(|(name, value)| option("--env", &format!("{name}={value}")));
    job.outputs.iter().for_each(|file| option("--writes", file.text()));
    job.depfile.iter().for_each(|file| option("--depfile", file.text()));
    job.stdout.iter().for_each(|file| option("--stdout", file.text()));
    job.response.iter().for_each(|style| option("--response", style.name()));
    args.push("--".to_owned());
    args.extend(job.words(folders));
    args
}

/// The job, for a build whose folder is `out`.
pub fn read(args: &[String], out: &Path) -> Result<(Job, Folders)> {
    parse(args, out).ok_or_else(|| {
        Error::input("this rule was exported by a newer offcc, or was edited").help("export the build again")
    })
}

fn parse(args: &[String], out: &Path) -> Option<(Job, Folders)> {
    let (options, words) = args.split_at(args.iter().position(|arg| arg == "--")?);
    let ([format, options @ ..], [_, program, args @ ..]) = (options, words) else { return None };
    let mut job = match program.strip_prefix("offcc:") {
        Some(step) => Job::step(Kind::Generate, &Subject::default(), Step::from_name(step)?),
        None => Job::tool(Kind::Compile, &Subject::default(), program),
    };
    let (mut root, mut env) = (out.to_owned(), Vec::new());
    for [name, value] in options.as_chunks().0 {
        match name.as_str() {
            "--in" => root = PathBuf::from(value),
            "--env" => env.push(value.split_once('=').map(|(name, value)| (name.into(), value.into()))?),
            "--writes" => job.outputs.push(File::built(&**value)),
            "--depfile" => job.depfile = Some(File::built(&**value)),
            "--stdout" => job.stdout = Some(File::built(&**value)),
            "--response" => job.response = Some(Response::from_name(value)?),
            _ => return None,
        }
    }
    let is_sound = format == FORMAT
        && !job.outputs.is_empty()
        && (matches!(job.action, Action::Step(_)) || !program.is_empty());
    is_sound.then(|| (job.args(args).env(&env.into()), Folders { root, out: out.to_owned() }))
}
