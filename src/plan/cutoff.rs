//! Lets a compile job be skipped when an edit leaves its source's tokens as they were.
//!
//! The compile job still reads the real files, so that its messages show macros and columns. A preprocess job's output
//! stands in for them wherever [`crate::source::Digest`] finds that it shows all that counts.

use super::planner::Planner;
use super::{effects, pgo};
use crate::graph::{Arg, File, Job};
use crate::options::{Effects, Tool, parse};
use crate::probe::facts::Shortcuts;

/// Whether only a source's tokens reach the result of a compile with these flags.
pub fn applies(planner: &Planner, flags: &[Arg]) -> bool {
    !pgo::is_on(planner) && !effects(flags).has(Effects::BEYOND_TOKENS)
}

/// Whether a compile gets a preprocess job ahead of it. A launcher knows a source by its preprocessed text, so it needs
/// the same proof that this shows all.
pub fn wants_stand_in(planner: &Planner, goes_by_tokens: bool) -> bool {
    goes_by_tokens && planner.facts.shortcuts == Shortcuts::All && !planner.settings.save_temps
        || planner.artifact.launcher.is_some()
}

/// The options that make a stand-in, or with `save-temps` the text that people expect.
pub fn preprocess_options(planner: &Planner) -> &'static [&'static str] {
    if planner.settings.save_temps && !wants_stand_in(planner, false) { &["-E"] } else { &["-E", "-dD"] }
}

/// Has `text` stand in for the sources of `job`.
pub fn stand_in(job: Job, text: &File, goes_by_tokens: bool) -> Job {
    let warns_of_layout = effects(&job.args).has(Effects::LAYOUT);
    Job { needs_lines: !goes_by_tokens, warns_of_layout, ..job.reads_preprocessed(text) }
}

/// Marks the options of gcc or clang that only its preprocessor acts on, or that only colour its messages.
pub fn with_incidentals(args: Vec<Arg>) -> Vec<Arg> {
    let texts = Vec::from_iter(args.iter().map(Arg::as_option));
    let marks = parse(Tool::Gnu, &texts).flat_map(|option| {
        let is_incidental = option.has(Effects::INCLUDE_DIRECTORY.and(Effects::MACRO))
            || option.name == "-fcolor-diagnostics";
        std::iter::repeat_n(is_incidental, option.args.len())
    });
    let mark = |(arg, is_incidental): (&Arg, bool)| match arg {
        Arg::Text(text) if is_incidental => Arg::Incidental(text.clone()),
        arg => arg.clone(),
    };
    args.iter().zip(marks).map(mark).collect()
}
