//! Shows each compiler message once, however many passes of a source repeat it.

use std::collections::HashSet;

#[derive(Default)]
pub struct Messages {
    shown: HashSet<(String, String)>,
}

/// The first line of a message. Its notes and excerpts follow.
fn is_headline(line: &str) -> bool {
    let marks = [": warning", ": error", ": fatal error", ": catastrophic error", ": remark"];
    let padded = [" warning : ", " error   : ", " fatal   : "];
    line.starts_with("warning: ")
        || !line.starts_with(' ') && marks.iter().chain(&padded).any(|mark| line.contains(mark))
}

/// A line that says where the next message is.
fn is_lead_in(line: &str) -> bool {
    line.starts_with("In file included from")
        || !line.starts_with(' ') && line.contains(": In ") && line.ends_with(':')
}

/// Counts such as "1 warning generated when compiling for sm_80.", which are wrong once repeats are gone.
fn is_tally(line: &str) -> bool {
    line.starts_with(|c: char| c.is_ascii_digit())
        && [" generated", " detected in the compilation"].iter().any(|mark| line.contains(mark))
}

/// cl prints the name of each file that it compiles, also of a generated one, and link that of an import library.
fn is_echo(line: &str, source: &str) -> bool {
    source.rsplit(['/', '\\']).next() == Some(line) && !line.is_empty()
        || line.ends_with(".cpp") && !line.contains([' ', '/', '\\'])
        || line.starts_with("   Creating library ")
}

/// The messages among `lines`, each with its lead-in, excerpts and notes.
pub fn split<'a>(lines: impl Iterator<Item = &'a str>) -> Vec<String> {
    let mut messages: Vec<String> = Vec::new();
    let mut awaits_headline = false;
    for line in lines {
        let starts = is_headline(line) || is_lead_in(line) || line.starts_with("Remark: ");
        if messages.is_empty() || starts && !awaits_headline {
            messages.push(String::new());
        }
        awaits_headline = is_lead_in(line) || awaits_headline && !is_headline(line);
        if let Some(message) = messages.last_mut() {
            message.extend([line, "\n"]);
        }
    }
    messages
}

impl Messages {
    /// The part of a job's `output` that has not been shown for `source`.
    pub fn fresh(&mut self, source: &str, output: &str) -> String {
        let mut messages = split(output.lines().filter(|line| !is_tally(line) && !is_echo(line, source)));
        messages.retain(|message| {
            !message.trim().is_empty() && self.shown.insert((source.to_owned(), message.trim().to_owned()))
        });
        messages.concat()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_second_pass_shows_only_its_own_messages_whole() {
        let shared = "In file included from a.cu:1:\nh.h:2:5: warning: unused\n  int x;\n      ^\n";
        let own = "a.cu:9:1: warning: only here\na.cu:3:1: note: see this\n";
        let mut messages = Messages::default();
        assert_eq!(
            messages.fresh("a.cu", &format!("{shared}1 warning generated when compiling for sm_80.\n")),
            shared
        );
        assert_eq!(
            messages.fresh("a.cu", &format!("{shared}{own}2 warnings generated when compiling for sm_90.\n")),
            own
        );
    }
}
