//! The stages that `nvcc --dryrun` lists for a caller's own line.

use std::path::{Path, PathBuf};

pub use super::script::DryRun;
use super::script::{Binding, DIR, STEM, Script, Tools};
use super::{by_kernel, cutoff, detach};
use crate::graph::{Arg, File, Job, Kind};
use crate::options::{Analysis, Effects, Tool};
use crate::plan::effects;
use crate::plan::planner::Source;
use crate::probe::facts::Version;
use crate::text::number_after;
use crate::toolchain::replay::{Replay, Request};

/// The programs that the dry run names without a directory.
pub struct Programs<'a> {
    pub host: &'a Path,
    pub is_clang: bool,
    pub locate: &'a dyn Fn(&str) -> Option<PathBuf>,
}

/// What follows the caller's arguments, less its output, in the dry run.
pub fn dry_run_args(source: &str, suffix: &str, has_depfile: bool) -> Vec<String> {
    // For a depfile nvcc runs all preprocessors first, which shows in the order of messages.
    let depfile = has_depfile.then(|| ["-MD".to_owned(), format!("-MF={DIR}.d")]);
    let own = ["--dryrun", "--keep", "--keep-dir", DIR, "-o", &format!("{DIR}/{}{suffix}", stem(source))]
        .map(String::from);
    depfile.into_iter().flatten().chain(own).collect()
}

fn stem(source: &str) -> &str {
    Path::new(source).file_stem().and_then(|stem| stem.to_str()).unwrap_or_default()
}

/// `None` if offcc cannot be sure to run what nvcc would.
pub fn plan(request: &Request, dry_run: &DryRun, programs: &Programs) -> Option<Replay> {
    dry_run
        .commands
        .iter()
        .all(|line| is_plain(line.trim_start_matches("\"$CICC_PATH/cicc\"")))
        .then_some(())?;
    let argvs = dry_run.argvs().ok()?;
    let value = |flag: &str| {
        argvs.iter().flat_map(|argv| argv.windows(2)).find(|pair| pair[0] == flag).map(|pair| pair[1].clone())
    };
    let stem = request.stem();
    let source = Source {
        file: File::given(request.source),
        portable: value("--orig_src_file_name")?,
        identity: value("--orig_src_path_name")?,
        object: stem.file(".o"),
        stem: stem.clone(),
    };
    // cicc would read the sources itself, to quote them.
    (!argvs.iter().flatten().any(|arg| arg == "-show-src")).then_some(())?;
    let libdevice = Path::new(dry_run.variable("NVVMIR_LIBRARY_DIR")?).join("libdevice.10.bc");
    let tools = Tools {
        host: programs.host,
        is_gcc: !programs.is_clang,
        locate: programs.locate,
        host_args: Vec::new(),
        libdevice: &libdevice,
        link_files: Vec::new(),
    };
    let general = Vec::from_iter(argvs.iter().map(|argv| with_placeholders(argv, request.source)));
    let script = Script::new(&general, &tools, dry_run.env(request.env), false, request.out).ok()?;
    let preprocess = Analysis::of(Tool::Gnu, argvs.first()?);
    let named = preprocess.include_directories.iter().map(String::as_str).chain([request.source]);
    let has_full_paths = named.clone().all(|path| Path::new(path).is_absolute())
        && preprocess
            .forced_includes
            .iter()
            .all(|path| Path::new(path).is_absolute() || path == "cuda_runtime.h")
        && !request.env.iter().any(|(name, _)| name.ends_with("PATH"));
    let mut jobs = script.jobs(&Binding {
        stem: &stem,
        source: Some(&source),
        host_flags: &[],
        device_pass_flags: &[],
        defines: &[],
        device_defines: &[],
        objects: &[],
        has_full_paths,
    });
    let by_tokens = |flags: &[Arg]| !effects(flags).has(Effects::BEYOND_TOKENS);
    if request.has_shortcuts {
        cutoff::mark(&mut jobs, programs.is_clang, by_tokens);
    }
    let number = |part: &str| number_after(dry_run.commands.first()?, &format!("-D__CUDACC_VER_{part}__="));
    if !request.has_launcher {
        by_kernel::mark(&mut jobs, Version(number("MAJOR")?, number("MINOR")?), request.has_shortcuts);
    }
    jobs.iter_mut().for_each(cutoff::mark_origin);
    jobs.iter_mut().for_each(|job| place(job, request));

    // sccache takes no compile that ends in assembly.
    let has_shortcuts = request.has_shortcuts && !request.has_launcher;
    let added =
        detach::apply(&mut jobs, &stem, has_shortcuts, |flags| !programs.is_clang && by_tokens(flags));
    Some(Replay { jobs, added })
}

/// Says how far a job's result depends on where the output is.
fn place(job: &mut Job, request: &Request) {
    if job.kind == Kind::HostCompile {
        job.sharing = request.sharing();
    }
    job.id_owner = (job.kind == Kind::Split).then(|| request.output.into());
}

/// As nvcc would have printed it for a source named by [`STEM`].
fn with_placeholders(argv: &[String], source: &str) -> Vec<String> {
    let (stem, is_preprocess) = (stem(source), argv.iter().any(|arg| arg == "-E"));
    let general = |(at, arg): (usize, &String)| match (&*argv[at.saturating_sub(1)], arg.strip_prefix(stem)) {
        _ if arg.contains(DIR) => arg.replace(&format!("{DIR}/{stem}"), &format!("{DIR}/{STEM}")),
        ("--stub_file_name" | "--include_file_name", Some(suffix)) => format!("{STEM}{suffix}"),
        _ if is_preprocess && arg == source && at + 3 == argv.len() => format!("{STEM}.cu"),
        _ => arg.clone(),
    };
    argv.iter().enumerate().map(general).collect()
}

/// Whether a shell would do no more with the line than split it and remove quotes.
fn is_plain(line: &str) -> bool {
    let (mut chars, mut quote) = (line.chars(), None);
    while let Some(c) = chars.next() {
        match (c, quote) {
            (_, Some(open)) if c == open => quote = None,
            (_, Some('\'')) => {}
            ('\\', _) => drop(chars.next()),
            ('$' | '`', _) => return false,
            ('"' | '\'', None) => quote = Some(c),
            (_, None) if ";&|<>()*?[{~#".contains(c) => return false,
            _ => {}
        }
    }
    quote.is_none()
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_lines_that_a_shell_leaves_alone_are_plain() {
        for line in [r#"gcc -D "A=\"a (b)\"" '$x' \$y "a;b""#, "ptxas -arch=sm_80 \"a b.ptx\""] {
            assert!(super::is_plain(line), "{line}");
        }
        for line in [r#"gcc "$HOME""#, "gcc `id`", "gcc *.h", "gcc a > b", "gcc \"a", "gcc -I ~/inc"] {
            assert!(!super::is_plain(line), "{line}");
        }
    }
}
