//! A job as the arguments of `offcc __job`, through which exported rules run it. A change here needs a new
//! `FORMAT`, and rules of another are exported again.
//!
//! `FORMAT (OPTION VALUE)… -- PROGRAM ARG…`, where the files of options are relative to the build's directory.
//! That directory is known only when the job runs, so in an `ARG`, `%/` stands for it, and `%%` for `%`.
//! Inside a flag, `%F` is its full path, and `%N` what the job's names of the files in it begin with.

use std::path::{Path, PathBuf};

use crate::error::{Error, Result};
use crate::graph::{Action, Arg, Cwd, Dirs, File, Job, Kind, Launcher, Response, Step, Subject};
use crate::text::Named;

pub const FORMAT: &str = "2";

pub struct Rule {
    pub job: Job,
    pub dirs: Dirs,
    /// Outputs that the build tool knows only by their alias.
    pub aliased: Vec<File>,
}

pub fn write(job: &Job, dirs: &Dirs, aliased: &[&File]) -> Vec<String> {
    let mut args = vec![FORMAT.to_owned()];
    let mut option = |name: &str, value: &str| args.extend([name.to_owned(), value.to_owned()]);
    option("--kind", job.kind.name());
    option("--artifact", &job.subject.artifact);
    if job.cwd == Cwd::Root {
        option("--in", &dirs.root.to_string_lossy());
    }
    if job.discovers() {
        job.system_directories.iter().for_each(|directory| option("--searches", directory));
        job.unlisted_input.iter().for_each(|name| option("--unlisted", name));
        let built = job
            .inputs
            .iter()
            .filter(|file| matches!(file, File::Built(_)) && job.depfile.is_some() && !job.links());
        built.for_each(|file| option("--reads", file.text()));
        job.subject
            .source
            .iter()
            .filter(|_| job.response == Some(Response::Msvc))
            .for_each(|source| option("--source", source));
    }
    job.scratch.iter().for_each(|file| option("--scratch", file.text()));
    job.listing.iter().for_each(|file| option("--listing", file.text()));
    job.env.iter().for_each(|(name, value)| option("--env", &format!("{name}={value}")));
    job.outputs.iter().for_each(|file| option("--writes", file.text()));
    aliased.iter().for_each(|file| option("--alias", file.text()));
    job.depfile.iter().for_each(|file| option("--depfile", file.text()));
    job.stdout.iter().for_each(|file| option("--stdout", file.text()));
    job.response.iter().for_each(|style| option("--response", style.name()));
    if let Some(launcher) = &job.launcher {
        job.stand_ins().for_each(|file| option("--stand-in", file.text()));
        launcher.argv.iter().for_each(|each| option("--launcher", each));
        launcher.args.iter().flatten().for_each(|arg| option("--launcher-arg", &word(arg, job.cwd, dirs)));
        for (name, hint) in &launcher.hints {
            // A hint is a full path, which only `Cwd::Out` gives.
            option("--launcher-hint", &format!("{name}={}", word(hint, Cwd::Out, dirs)));
        }
    }
    args.push("--".to_owned());
    args.extend(job.argv(dirs).into_iter().take(1));
    args.extend(job.args.iter().map(|arg| word(arg, job.cwd, dirs)));
    args
}

fn word(arg: &Arg, cwd: Cwd, dirs: &Dirs) -> String {
    match arg {
        Arg::Path { prefix, file: File::Built(path) } => format!("{}%/{path}", prefix.replace('%', "%%")),
        Arg::Dir { prefix, dir: Cwd::Out, is_full, suffix } => {
            let mark = if *is_full { "%F" } else { "%N" };
            format!("{}{mark}{suffix}", prefix.replace('%', "%%"))
        }
        _ => dirs.argument(arg, cwd).replace('%', "%%"),
    }
}

/// The rule, for a build whose directory is `out`.
pub fn read(args: &[String], out: &Path) -> Result<Rule> {
    parse(args, out).ok_or_else(|| Error::input("this rule was edited").help("export the build again"))
}

fn parse(args: &[String], out: &Path) -> Option<Rule> {
    let ([format], mut rest) = args.split_first_chunk()?;
    let mut options = Vec::new();
    while rest.first()? != "--" {
        let (option, tail) = rest.split_first_chunk::<2>()?;
        options.push(option);
        rest = tail;
    }
    let [_, program, args @ ..] = rest else { return None };
    let mut job = match program.strip_prefix("offcc:") {
        Some(step) => Job::step(Kind::Generate, &Subject::default(), Step::from_name(step)?),
        None => Job::tool(Kind::Compile, &Subject::default(), program),
    };
    let (mut root, mut env, mut aliased) = (out.to_owned(), Vec::new(), Vec::new());
    let (mut launcher, mut searched) = (Launcher::default(), Vec::new());
    for [name, value] in options {
        match name.as_str() {
            "--kind" => job.kind = Kind::from_name(value)?,
            "--artifact" => job.subject.artifact = value.as_str().into(),
            "--searches" => searched.push(value.as_str().into()),
            "--unlisted" => job.unlisted_input = Some(value.as_str().into()),
            "--reads" => job.inputs.push(File::built(&**value)),
            "--source" => {
                job.subject.source = Some(value.as_str().into());
                job.inputs.push(File::given(value));
            }
            "--scratch" => job.scratch.push(File::built(&**value)),
            "--listing" => job.listing = Some(File::built(&**value)),
            "--stand-in" => job.preprocessed.push(File::built(&**value)),
            "--in" => root = PathBuf::from(value),
            "--env" => env.push(value.split_once('=').map(|(name, value)| (name.into(), value.into()))?),
            "--writes" => job.outputs.push(File::built(&**value)),
            "--alias" => aliased.push(File::built(&**value)),
            "--depfile" => job.depfile = Some(File::built(&**value)),
            "--stdout" => job.stdout = Some(File::built(&**value)),
            "--response" => job.response = Some(Response::from_name(value)?),
            "--launcher" => launcher.argv.push(value.as_str().into()),
            "--launcher-arg" => launcher.args.get_or_insert_default().push(argument(value)?),
            "--launcher-hint" => {
                let (name, hint) = value.split_once('=')?;
                launcher.hints.push((name.into(), argument(hint)?));
            }
            _ => return None,
        }
    }
    job.system_directories = searched.into();
    job.launcher = (!launcher.argv.is_empty()).then(|| launcher.into());
    job.args = args.iter().map(|word| argument(word)).collect::<Option<_>>()?;
    let is_sound = format == FORMAT
        && !job.outputs.is_empty()
        && (matches!(job.action, Action::Step(_)) || !program.is_empty());
    let dirs = Dirs { root, out: out.to_owned() };
    is_sound.then(|| Rule { job: job.env(&env.into()), dirs, aliased })
}

fn argument(mut word: &str) -> Option<Arg> {
    let mut text = String::new();
    while let Some((before, rest)) = word.split_once('%') {
        text += before;
        if let Some(path) = rest.strip_prefix('/') {
            return Some(Arg::path(&text, &File::built(path)));
        }
        if let Some(suffix) = rest.strip_prefix(['F', 'N']) {
            let (is_full, suffix) = (rest.starts_with('F'), suffix.into());
            return Some(Arg::Dir { prefix: text.into(), dir: Cwd::Out, is_full, suffix });
        }
        word = rest.strip_prefix('%')?;
        text.push('%');
    }
    Some((text + word).into())
}
