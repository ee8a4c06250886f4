//! What a build script tells people while its jobs run.

use std::fs::File;
use std::io::Write;
use std::time::{Duration, Instant};

use super::{directives, invocation};
use crate::exec::{Reason, Reporter, Span};
use crate::graph::Job;
use crate::text::printable;

/// The least time before the first line on the terminal, and between two.
const PAUSE: Duration = Duration::from_secs(5);

/// Cargo shows a script's warnings once it has ended, and its standard error only on failure or under `-vv`.
pub struct Report {
    /// Of the job whose messages come next.
    has_failed: bool,
    /// What the jobs that failed have printed.
    pub of_failures: String,
    terminal: Option<File>,
    last_shown: Instant,
}

impl Report {
    pub fn new() -> Self {
        let (terminal, last_shown) = (invocation::terminal(), Instant::now());
        Self { has_failed: false, of_failures: String::new(), terminal, last_shown }
    }

    /// A whole line in one write, as Cargo prints its own: in the place of its bar, which it then draws below.
    fn show(&mut self, text: &str) {
        let line = format!("\r\x1b[K{:>12} {}\n", "offcc", printable(text));
        self.terminal.iter_mut().for_each(|terminal| drop(terminal.write_all(line.as_bytes())));
        self.last_shown = Instant::now();
    }
}

impl Reporter for Report {
    fn notice(&mut self, text: &str) {
        directives::warn(text);
    }

    fn status(&mut self, text: &str) {
        eprintln!("{text}");
        self.show(text);
    }

    fn started(&mut self, job: &Job, reason: &Reason, position: usize, total: usize) {
        eprintln!("[{position}/{total}] {job}, because {reason}");
        if self.last_shown.elapsed() >= PAUSE {
            self.show(&format!("[{position}/{total}] {job}"));
        }
    }

    fn explained(&mut self, job: &Job, notes: &[String]) {
        notes.iter().for_each(|note| eprintln!("{job} {note}"));
    }

    fn restored(&mut self, _: &Job, _: &Reason, _: usize, _: usize) {
        self.has_failed = false;
    }

    fn ended(&mut self, span: Span) {
        self.has_failed = span.has_failed;
    }

    fn messages(&mut self, _: &Job, text: &str) {
        self.notice(text);
        if self.has_failed {
            self.of_failures.extend(["\n", text.trim_end(), "\n"]);
        }
    }
}
