//! A job as the arguments of `offcc __job`, through which exported rules run it. It comes back with the same
//! fingerprint, so that rules and `offcc build` share the cache. A change here needs a new `FORMAT`, and rules of
//! another are exported again.
//!
//! `FORMAT (OPTION VALUE)… -- PROGRAM ARG…`. The build's directory is known only when the job runs, so in an `ARG`, `%/`
//! comes before a file in it, `%:` before any other file, and `%%` is `%`. Inside a flag, `%F` is that directory's full
//! path, and `%N` what the job's names of the files in it begin with. `%f` and `%n` are the same for the project's.
//! An incidental argument ends in `%~`.

use std::path::{Path, PathBuf};

use crate::error::{Error, Result};
use crate::graph::{Action, Arg, Cwd, Dirs, File, Job, Kind, Launcher, Response, Sharing, Step, Subject};
use crate::text::Named;

pub const FORMAT: &str = "3";

const DIRECTORY_MARKS: [(char, Cwd, bool); 4] =
    [('F', Cwd::Out, true), ('N', Cwd::Out, false), ('f', Cwd::Root, true), ('n', Cwd::Root, false)];

pub struct Rule {
    pub job: Job,
    pub dirs: Dirs,
    /// Outputs that the build tool knows only by their alias.
    pub aliased: Vec<File>,
}

pub fn write(job: &Job, dirs: &Dirs, aliased: &[&File]) -> Vec<String> {
    // Each field is named, so that a new one cannot be forgotten.
    let Job {
        kind,
        subject,
        action,
        args: arguments,
        env,
        cwd,
        inputs,
        outputs,
        scratch,
        depfile,
        stdout,
        listing,
        response,
        tracks_inodes,
        slots,
        by_kernel,
        preprocessed,
        id_file,
        id_owner,
        order_only,
        has_idle_markers,
        needs_lines,
        warns_of_layout,
        types_have_lines,
        system_directories,
        unlisted_input,
        sharing,
        launcher,
        unknown_option: _,
        kept_whole_by: _,
        editor: _,
    } = job;
    let mut args = vec![FORMAT.to_owned()];
    let mut option = |name: &str, value: &str| args.extend([name.to_owned(), value.to_owned()]);
    option("--kind", kind.name());
    option("--artifact", &subject.artifact);
    subject.source.iter().for_each(|source| option("--source", source));
    option("--root", &dirs.root.to_string_lossy());
    let traits = [
        ("in-out-dir", *cwd == Cwd::Out),
        ("inodes", *tracks_inodes),
        ("by-kernel", *by_kernel),
        ("idle-markers", *has_idle_markers),
        ("lines", *needs_lines),
        ("layout", *warns_of_layout),
        ("type-lines", *types_have_lines),
        ("cached-here", *sharing == Sharing::Here),
        ("uncached", *sharing == Sharing::Never),
        ("remote", job.is_remote()),
    ];
    traits.iter().filter(|(_, is_set)| *is_set).for_each(|(name, _)| option("--with", name));
    if *slots != 1 {
        option("--slots", &slots.to_string());
    }
    if job.discovers() {
        system_directories.iter().for_each(|directory| option("--searches", directory));
    }
    unlisted_input.iter().for_each(|name| option("--unlisted", name));
    for file in inputs {
        option(if matches!(file, File::Built(_)) { "--reads" } else { "--given" }, file.text());
    }
    preprocessed.iter().for_each(|file| option("--preprocessed", file.text()));
    id_file.iter().for_each(|file| option("--id", file.text()));
    id_owner.iter().for_each(|name| option("--id-owner", name));
    order_only.iter().for_each(|file| option("--order-only", file.text()));
    scratch.iter().for_each(|file| option("--scratch", file.text()));
    listing.iter().for_each(|file| option("--listing", file.text()));
    env.iter().for_each(|(name, value)| option("--env", &format!("{name}={value}")));
    outputs.iter().for_each(|file| option("--writes", file.text()));
    aliased.iter().for_each(|file| option("--alias", file.text()));
    depfile.iter().for_each(|file| option("--depfile", file.text()));
    stdout.iter().for_each(|file| option("--stdout", file.text()));
    response.iter().for_each(|style| option("--response", style.name()));
    if let Some(launcher) = launcher {
        launcher.argv.iter().for_each(|each| option("--launcher", each));
        launcher.args.iter().flatten().for_each(|arg| option("--launcher-arg", &word(arg)));
        launcher
            .hints
            .iter()
            .for_each(|(name, hint)| option("--launcher-hint", &format!("{name}={}", word(hint))));
    }
    let program = match action {
        Action::Tool(tool) => tool.text().to_owned(),
        Action::Step(step) => format!("offcc:{}", step.name()),
    };
    args.extend(["--".to_owned(), program].into_iter().chain(arguments.iter().map(word)));
    args
}

fn word(arg: &Arg) -> String {
    let flag = arg.flag().replace('%', "%%");
    match arg {
        Arg::Text(_) => flag,
        Arg::Incidental(_) => flag + "%~",
        Arg::Path { file: File::Built(path), .. } => format!("{flag}%/{path}"),
        Arg::Path { file: File::Given(path), .. } => format!("{flag}%:{path}"),
        Arg::Dir { dir, is_full, suffix, .. } => {
            let mark = DIRECTORY_MARKS.iter().find(|mark| (mark.1, mark.2) == (*dir, *is_full));
            format!("{flag}%{}{suffix}", mark.expect("each form has a mark").0)
        }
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
    job.inputs.clear();
    let (mut root, mut env, mut aliased) = (out.to_owned(), Vec::new(), Vec::new());
    let (mut launcher, mut searched) = (Launcher::default(), Vec::new());
    for [name, value] in options {
        match name.as_str() {
            "--kind" => job.kind = Kind::from_name(value)?,
            "--artifact" => job.subject.artifact = value.as_str().into(),
            "--searches" => searched.push(value.as_str().into()),
            "--unlisted" => job.unlisted_input = Some(value.as_str().into()),
            "--reads" => job.inputs.push(File::built(&**value)),
            "--given" => job.inputs.push(File::given(value)),
            "--source" => job.subject.source = Some(value.as_str().into()),
            "--slots" => job.slots = value.parse().ok()?,
            "--with" => match value.as_str() {
                "in-out-dir" => job.cwd = Cwd::Out,
                "inodes" => job.tracks_inodes = true,
                "by-kernel" => job.by_kernel = true,
                "idle-markers" => job.has_idle_markers = true,
                "lines" => job.needs_lines = true,
                "layout" => job.warns_of_layout = true,
                "type-lines" => job.types_have_lines = true,
                "cached-here" => job.sharing = Sharing::Here,
                "uncached" => job.sharing = Sharing::Never,
                "remote" => launcher.is_remote = true,
                _ => return None,
            },
            "--id" => job.id_file = Some(File::built(&**value)),
            "--id-owner" => job.id_owner = Some(value.as_str().into()),
            "--order-only" => job.order_only.push(File::built(&**value)),
            "--scratch" => job.scratch.push(File::built(&**value)),
            "--listing" => job.listing = Some(File::built(&**value)),
            "--preprocessed" => job.preprocessed.push(File::built(&**value)),
            "--root" => root = PathBuf::from(value),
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
        if rest == "~" {
            return Some(Arg::Incidental(text.into()));
        }
        if let Some(path) = rest.strip_prefix('/') {
            return Some(Arg::path(&text, &File::built(path)));
        }
        if let Some(path) = rest.strip_prefix(':') {
            return Some(Arg::path(&text, &File::given(path)));
        }
        if let Some(&(_, dir, is_full)) = DIRECTORY_MARKS.iter().find(|mark| rest.starts_with(mark.0)) {
            return Some(Arg::Dir { prefix: text.into(), dir, is_full, suffix: rest[1..].into() });
        }
        word = rest.strip_prefix('%')?;
        text.push('%');
    }
    Some((text + word).into())
}
