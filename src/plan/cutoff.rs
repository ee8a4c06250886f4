//! Lets a compile job be skipped when an edit leaves its source's tokens as they were.
//!
//! The compile job still reads the real files, so that its messages show macros and columns. A preprocess job's output
//! stands in for them wherever [`crate::source::Digest`] finds that it shows all that counts.

use super::pgo;
use super::planner::Planner;
use crate::graph::{Arg, File, Job};
use crate::probe::facts::Shortcuts;

/// Beginnings of the flags with which the result depends on more of a source than its tokens.
const BEYOND_TOKENS: &[&str] = &[
    // These record lines, columns or checksums.
    "-g",
    "-Wa,",
    "-fsanitize",
    "-fprofile",
    "-fcs-profile",
    "-fauto-profile",
    "-fmemory-profile",
    "--coverage",
    "-fcoverage",
    "-ftest-coverage",
    "-fcontracts",
    "-fxray",
    "-flto",
    "-fembed-bitcode",
    "-Rpass",
    "-fopt-info",
    "-fsave-optimization-record",
    "-fstack-usage",
    // Precompiled templates then spell out the types of lambdas, which hold their lines.
    "-D_GLIBCXX_ASSERTIONS",
    "-D_GLIBCXX_DEBUG",
    // These read comments.
    "-Wdocumentation",
    "-Wimplicit-fallthrough",
    // A warning can depend on comments, on indentation, and on whether a macro gave the tokens.
    "-Werror",
    "-pedantic-errors",
    // These read what the preprocessor does not print, or change what it prints.
    "-fmodule",
    "-include-pch",
    "-fplugin",
    "-fpass-plugin",
    "-fdirectives-only",
    "-fpreprocessed",
    "-save-temps",
    "-M",
    "-P",
    "-d",
    // These could stand for any of the others.
    "-Xclang",
    "-Xpreprocessor",
    "-Xassembler",
    "-specs",
    "--config",
    "@",
];

/// Those of them that are harmless.
const BY_TOKENS: &[&str] = &[
    "-g0",
    "-Wa,--noexecstack",
    "-Werror=format-security",
    "-Werror=implicit-function-declaration",
    "-Werror=return-type",
];

/// They turn on warnings of misleading indentation, or of a missing `// fall through`.
const LAYOUT_WARNINGS: &[&str] =
    &["-W", "-Wall", "-Weverything", "-Wextra", "-Wmisleading-indentation", "-Wmost"];

/// Whether only a source's tokens reach the result of a compile with these flags.
pub fn applies<'a>(planner: &Planner, flags: impl IntoIterator<Item = &'a Arg>) -> bool {
    let is_beyond = |flag: &str| {
        // Distributions pass their hardening macros as `-Wp,-D…`.
        flag.starts_with("-Wp,") && !flag.starts_with("-Wp,-D") && !flag.starts_with("-Wp,-U")
            || !BY_TOKENS.contains(&flag) && BEYOND_TOKENS.iter().any(|start| flag.starts_with(start))
    };
    // A compiler-style call does all its work every time.
    planner.artifact.call.is_none()
        && !pgo::is_on(planner)
        && !flags.into_iter().map(Arg::flag).any(is_beyond)
}

/// Whether a compile gets a preprocess job ahead of it. A launcher knows a source by its preprocessed text, so it needs
/// the same proof that this shows all.
pub fn wants_stand_in(planner: &Planner, goes_by_tokens: bool) -> bool {
    goes_by_tokens && planner.facts.shortcuts == Shortcuts::All && !planner.settings.save_temps
        || planner.artifact.launcher.is_some() && planner.artifact.call.is_none()
}

/// The options that make a stand-in, or with `save-temps` the text that people expect.
pub fn preprocess_options(planner: &Planner) -> &'static [&'static str] {
    if planner.settings.save_temps && !wants_stand_in(planner, false) { &["-E"] } else { &["-E", "-dD"] }
}

/// Has `text` stand in for the sources of `job`.
pub fn stand_in(job: Job, text: &File, goes_by_tokens: bool) -> Job {
    let warns_of_layout = job.args.iter().any(|arg| LAYOUT_WARNINGS.contains(&arg.flag()));
    Job { needs_lines: !goes_by_tokens, warns_of_layout, ..job.reads_preprocessed(text) }
}
