//! Colours errors and compilers' messages as they are shown. No tool is asked for colour, so commands, cache keys and
//! stored messages are the same on a terminal as in a pipe.

use std::io::Write;

use anstream::{AutoStream, ColorChoice};
use anstyle::{AnsiColor, Style};

use super::headline::{Headline, Severity};

const BOLD: Style = Style::new().bold();
const ERROR: Style = AnsiColor::Red.on_default().bold();
const WARNING: Style = AnsiColor::Yellow.on_default().bold();
const NOTE: Style = AnsiColor::Cyan.on_default().bold();
const FIX: Style = AnsiColor::Green.on_default().bold();

/// The indented lines of offcc's own errors.
const DETAILS: [(&str, Style); 3] = [("  note:", NOTE), ("  help:", FIX), ("  -->", NOTE)];

/// Writes `text` and a newline to standard error, in colour if the terminal and the variables allow.
pub fn print(text: &str) -> std::io::Result<()> {
    // Text that has colours got them from a flag of the user's, which outranks those.
    if text.contains('\x1b') || AutoStream::choice(&std::io::stderr()) == ColorChoice::Never {
        return writeln!(std::io::stderr(), "{text}");
    }
    let painted: String = text.lines().map(|line| paint(line) + "\n").collect();
    anstream::stderr().write_all(painted.as_bytes())
}

fn paint(line: &str) -> String {
    if let Some(Headline { severity, label, .. }) = Headline::read(line) {
        let style = match severity {
            Severity::Error => ERROR,
            Severity::Warning => WARNING,
            Severity::Note => NOTE,
        };
        let (place, text) = (&line[..label.start], &line[label.end..]);
        return [styled(BOLD, place), styled(style, &line[label]), text.to_owned()].concat();
    }
    if let Some((label, style)) = DETAILS.iter().find(|(label, _)| line.starts_with(label)) {
        return styled(*style, label) + &line[label.len()..];
    }
    let marks = line.trim_start_matches([' ', '\t', '|']);
    match marks.contains('^') && marks.chars().all(|c| "^~ ".contains(c)) {
        true => line[..line.len() - marks.len()].to_owned() + &styled(FIX, marks),
        false => line.to_owned(),
    }
}

fn styled(style: Style, text: &str) -> String {
    if text.is_empty() { String::new() } else { format!("{style}{text}{style:#}") }
}
