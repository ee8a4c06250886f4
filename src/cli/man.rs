//! The man page: one for the whole command, with the settings listed once.

use clap::{Arg, Command, CommandFactory};
use clap_mangen::Man;
use clap_mangen::roff::{Roff, bold, roman};

use super::args::{self, Cli, SETTINGS_HEADING};
use crate::project::Key;
use crate::text::{Named, fill};

pub fn text() -> String {
    let mut command = Cli::command().disable_help_subcommand(true);
    command.build();
    let setting = |&key: &Key| {
        args::flag_for(key).help_heading(None).help(format!("{} ({})", key.help(), key.variable()))
    };
    fill(
        include_str!("../../templates/offcc.1.in"),
        &[
            ("VERSION", env!("CARGO_PKG_VERSION")),
            ("COMMANDS", sections(&mut command).trim_end()),
            ("SETTINGS", options(Key::ALL.iter().map(setting)).trim_end()),
        ],
    )
}

/// One for each command that does something itself.
fn sections(command: &mut Command) -> String {
    if command.has_subcommands() {
        return command.get_subcommands_mut().map(sections).collect();
    }
    let is_setting = |arg: &Arg| arg.get_help_heading() == Some(SETTINGS_HEADING);
    let usage = command.render_usage().to_string();
    let mut head = Roff::new();
    head.control("SS", [command.get_bin_name().unwrap_or_default()]);
    head.text([bold(usage.trim_start_matches("Usage: "))]).control("PP", []);
    head.text([roman(format!("{}.", command.get_about().unwrap_or_default()))]);
    if command.get_arguments().any(is_setting) {
        head.text([roman("It also takes the "), bold("SETTINGS"), roman(".")]);
    }
    let own = command.get_arguments().filter(|arg| !is_setting(arg) && arg.get_id() != "help");
    head.to_roff() + &options(own.cloned())
}

/// The entries of clap_mangen's list, without its heading.
fn options(args: impl Iterator<Item = Arg>) -> String {
    let mut section = Vec::new();
    let command = Command::new("offcc").disable_help_flag(true).args(args);
    Man::new(command).render_options_section(&mut section).expect("a vector takes every write");
    let section = String::from_utf8_lossy(&section);
    section.find(".TP").map_or("", |start| &section[start..]).to_owned()
}
