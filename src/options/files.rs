//! The files that options name, and that a tool may read without listing them in a depfile.

use super::preprocessor::unwrapped;

/// Beginnings of the options whose value is a file that the tool writes or lists itself, or is no file. Each has
/// whether that value may be the next argument.
const NOT_READ: &[(&str, bool)] = &[
    ("--dependency-file", true),
    ("--imacros", true),
    ("--include", true),
    ("--keep-dir", true),
    ("--out-implib", true),
    ("--output-def", true),
    ("--pre-include", true),
    ("--serialize-diagnostics", true),
    ("--time", true),
    ("--why-extract", true),
    ("-D", true),
    ("-I", true),
    ("-MF", true),
    ("-MJ", true),
    ("-MQ", true),
    ("-MT", true),
    ("-Map", true),
    ("-U", true),
    ("-a", false),
    ("-fdump-", false),
    ("-fopt-info", false),
    ("-foptimization-record-file", false),
    ("-fproc-stat-report", false),
    ("-fprofile-generate", false),
    ("-fprofile-instr-generate", false),
    ("-fprofile-note", false),
    ("-ftime-trace", false),
    ("-imacros", true),
    ("-implib:", false),
    ("-l", true),
    ("-map:", false),
    ("-serialize-diagnostics", true),
    ("-soname", true),
    ("-time", true),
    ("-x", true),
];

/// With one of these a tool reads a file, and searches for it unless the value is its path.
const SEARCHING: &[&str] = &[
    "--config",
    "--hip-device-lib",
    "--specs",
    "-fauto-profile",
    "-fbranch-probabilities",
    "-fmodules",
    "-fmodules-ts",
    "-fplugin",
    "-fprebuilt-module-path",
    "-fprofile-instr-use",
    "-fprofile-use",
    "-specs",
];

#[derive(Default)]
pub struct NamedFiles<'a> {
    /// Each of these that is a file may be read.
    pub paths: Vec<&'a str>,
    /// Those of them that hold further options.
    pub option_files: Vec<&'a str>,
    /// Options, each with the value that says what it reads if that is a file.
    pub searching: Vec<(&'a str, &'a str)>,
}

pub fn named_files<'a>(flags: impl IntoIterator<Item = &'a str>) -> NamedFiles<'a> {
    let (mut args, mut named) = (flags.into_iter().flat_map(unwrapped).peekable(), NamedFiles::default());
    while let Some(arg) = args.next() {
        let is_forced = arg.starts_with("-include") && arg != "-include-pch";
        let unread = NOT_READ.iter().find(|(name, _)| arg.starts_with(name));
        if let Some(&(name, is_separate)) = unread.or(is_forced.then_some(&("-include", true))) {
            args.next_if(|_| is_separate && arg == name);
            continue;
        }
        let (name, joined) = arg.split_once('=').unwrap_or((arg, ""));
        let next = args.peek().copied().filter(|next| !next.starts_with('-')).unwrap_or_default();
        let value = if joined.is_empty() { next } else { joined };
        named.searching.extend(SEARCHING.contains(&name).then_some((name, value)));
        if ["-optf", "--options-file"].contains(&name) {
            named.option_files.extend(value.split(','));
        }
        named.option_files.extend([arg, joined].into_iter().filter_map(|word| word.strip_prefix('@')));
        // `-Tscript`, `/DEF:file`, `--option=a,b`, and `-Xptxas=--option=file`.
        let tails = arg.match_indices(['=', ':', '@', ',']).map(|(at, _)| &arg[at + 1..]);
        let tails = tails.chain(arg.strip_prefix("-T")).chain([arg]);
        named.paths.extend(tails.flat_map(|tail| [tail, tail.split(',').next().unwrap_or(tail)]));
    }
    named.paths.retain(|path| !path.is_empty() && !path.starts_with(['-', '@']));
    named.paths = crate::text::unique(named.paths);
    named
}
