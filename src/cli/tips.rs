//! Points from the flags of compilers and of Cargo to those of the subcommands.

use clap::CommandFactory;
use clap::error::{ContextKind, ContextValue, Error, ErrorKind};

use super::args::Cli;

/// The flag as clap names it, the one that a subcommand must have for the tip to apply, and the tip.
const TIPS: &[(&str, &str, &str)] = &[
    ("-D", "define", "to define a macro, use '--define NAME=VALUE'"),
    ("-I", "include", "to add a directory of headers, use '--include DIR'"),
    ("-g", "debug", "for debug information, use '--debug'"),
    ("-G", "device-debug", "to debug device code, use '--device-debug'"),
    (
        "-O",
        "opt-level",
        "builds are optimised by default; for another level in host code, use '--opt-level N'",
    ),
    ("-l", "libs", "to link a library, use '--libs NAME'"),
    ("-L", "lib-dirs", "to add a directory of libraries, use '--lib-dirs DIR'"),
    (
        "--release",
        "opt-level",
        "builds are optimised by default, so leave it out; see '--opt-level' and '--debug'",
    ),
];

/// Replaces clap's advice to pass such a flag as a value.
pub fn fix(mut error: Error, arguments: &[String]) -> Error {
    let cli = Cli::command();
    let command =
        arguments.iter().fold(&cli, |command, word| command.find_subcommand(word).unwrap_or(command));
    let Some(ContextValue::String(given)) = error.get(ContextKind::InvalidArg) else { return error };
    let has = |flag| command.get_arguments().any(|argument| argument.get_long() == Some(flag));
    let known = TIPS.iter().find(|(foreign, own, _)| foreign == given && has(*own));
    let Some((_, _, tip)) = known.filter(|_| error.kind() == ErrorKind::UnknownArgument) else {
        return error;
    };
    let mut tips = vec![(*tip).into()];
    if command.get_name() == "run" {
        tips.push("arguments for the program go after '--'".into());
    }
    error.remove(ContextKind::SuggestedArg);
    error.insert(ContextKind::Suggested, ContextValue::StyledStrs(tips));
    error
}
