//! gcc and clang, as sccache takes them. Its key holds its own run of the preprocessor, less the line numbers.

use super::{FILES, text, texts};
use crate::graph::{Arg, File, Job, Launcher};
use crate::options::{Effects, Tool, parse};

/// What offcc tells clang's front end directly, and whether each takes a value. None of it changes the code,
/// given that the driver gets `-cuid` too.
const ASIDES: &[(&str, bool)] = &[
    ("-cuid=", false),
    ("-fno-validate-pch", false),
    ("-include-pch", true),
    ("-sys-header-deps", false),
    ("-MT", true),
    ("-dependency-file", true),
];

/// Whether sccache's answer may not be the local compiler's: debug information and profiles hold lines and the
/// working directory, and another machine has a processor of its own.
fn misleads(job: &Job) -> bool {
    let misleading = Effects::DEBUG_INFO.and(Effects::PROFILE).and(Effects::MACHINE);
    let args = Vec::from_iter(job.args.iter().map(Arg::as_option));
    job.unknown_option.is_some() || parse(Tool::Gnu, &args).any(|option| option.has(misleading))
}

fn keyed_by<'a>(files: impl IntoIterator<Item = &'a File>) -> Launcher {
    let hints = files.into_iter().map(|file| (FILES.into(), Arg::path("", file))).collect();
    Launcher { hints, ..Launcher::default() }
}

pub fn host(job: &Job) -> Option<Launcher> {
    // cl's options have never been put to sccache.
    let is_gnu = texts(job).any(|text| text == "-o");
    // offcc's preprocessed text has the line numbers, which `std::source_location` reads.
    (is_gnu && !misleads(job)).then(|| keyed_by(&job.preprocessed))
}

/// A device pass of CUDA or HIP.
pub fn device(job: &Job) -> Option<Launcher> {
    if misleads(job) {
        return None;
    }
    let (mut args, mut awaits_value) = (Vec::new(), false);
    let mut given = job.args.iter();
    while let Some(arg) = given.next() {
        match text(arg) {
            // sccache refuses `-Xclang`. This reaches the front end too, and its paths stay out of the key.
            Some("-Xclang") => {
                let argument = given.next()?;
                let aside = || ASIDES.iter().find(|(flag, _)| argument.flag().starts_with(flag));
                awaits_value = !awaits_value && aside()?.1;
                args.extend(["-Xpreprocessor".into(), argument.clone()]);
            }
            // A worker lacks what HIP needs beside clang. sccache keeps CUDA here, and clang heeds the last flag.
            Some("-xhip") => args.extend(["-xcuda".into(), "--language=hip".into()]),
            _ => args.push(arg.clone()),
        }
    }
    // sccache knows a compile by this flag. Beside `-S` it means nothing to clang.
    args.extend((!texts(job).any(|text| text == "-c")).then(|| "-c".into()));
    // What the build makes names the output directory, and the preprocessor has seen all of it.
    let source = job.subject.source.clone().map(File::Given);
    let libraries = job.inputs[1..].iter().filter(|file| matches!(file, File::Given(_)));
    let files = crate::text::unique(libraries.chain(&source));
    Some(Launcher { args: Some(args), ..keyed_by(files) })
}
