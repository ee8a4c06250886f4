//! A progress bar on a terminal, and plain lines elsewhere. Events repeat them for programs.

use std::io::{IsTerminal, Write};

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use super::args::Running;
use super::colour;
use super::events::Events;
use crate::driver::Prepared;
use crate::exec::{Reason, Reporter, Span};
use crate::export::print::command_line;
use crate::graph::Job;

#[derive(Default)]
pub struct Progress<'a> {
    bar: Option<ProgressBar>,
    explain: bool,
    verbose: bool,
    events: Events,
    /// Set once there are jobs.
    prepared: Option<&'a Prepared>,
    spans: Vec<Span>,
}

impl<'a> Progress<'a> {
    pub fn plain() -> Self {
        Self::default()
    }

    pub fn with_events(events: Events) -> Self {
        Self { events, ..Self::default() }
    }

    pub fn new(running: &Running, prepared: &'a Prepared) -> Self {
        let style = ProgressStyle::with_template("[{bar:25}] {pos}/{len} {elapsed} {wide_msg}")
            .expect("the template is valid");
        let bar = ProgressBar::no_length()
            .with_style(style.progress_chars("=> "))
            .with_finish(ProgressFinish::AndClear);
        let wants_lines = running.explain
            || running.verbose
            || running.events.are_wanted()
            || !std::io::stderr().is_terminal()
            || bar.is_hidden();
        Self {
            bar: (!wants_lines).then_some(bar),
            explain: running.explain,
            verbose: running.verbose,
            events: running.events,
            prepared: Some(prepared),
            spans: Vec::new(),
        }
    }

    /// Clears the bar, and gives the jobs that ran.
    pub fn finish(self) -> Vec<Span> {
        self.spans
    }

    fn show(&self, job: &Job, is_cached: bool, reason: &Reason, position: usize, total: usize) {
        if let Some(prepared) = self.prepared {
            self.events.job(job, &prepared.dirs, is_cached, reason, [position, total]);
        }
        if let Some(bar) = &self.bar {
            bar.set_length(total as u64);
            bar.set_position(position as u64);
            bar.set_message(job.to_string());
            bar.enable_steady_tick(std::time::Duration::from_millis(200));
            return;
        }
        let how = if is_cached { ", from the cache" } else { "" };
        self.line(&format!("[{position}/{total}] {job}{how}"));
        if self.explain {
            self.line(&format!("  because {reason}"));
            if let Some(cause) = job.kept_whole_by.as_ref().filter(|_| !is_cached) {
                self.line(&format!("  with every kernel, because of {cause}"));
            }
            if let Some(option) = &job.unknown_option {
                self.line(&format!("  with no cache or shortcut, because offcc does not know {option}"));
            }
        }
        if let Some(Prepared { dirs, .. }) = self.prepared.filter(|_| self.verbose) {
            self.line(&format!("  {}", command_line(job, dirs)));
        }
    }

    pub fn line(&self, text: &str) {
        self.beside_bar(|| writeln!(std::io::stderr(), "{text}"));
    }

    /// Errors, warnings or notes, whether offcc's or a tool's.
    pub fn diagnostics(&self, text: &str) {
        if !text.is_empty() {
            self.beside_bar(|| colour::print(text.trim_end()));
        }
    }

    fn beside_bar(&self, print: impl Fn() -> std::io::Result<()>) {
        // A closed pipe should not stop a build.
        let _ = self.bar.as_ref().map_or_else(&print, |bar| bar.suspend(&print));
    }
}

impl Reporter for Progress<'_> {
    fn notice(&mut self, text: &str) {
        self.events.notice(text);
        self.diagnostics(&format!("note: {text}"));
    }

    fn started(&mut self, job: &Job, reason: &Reason, position: usize, total: usize) {
        self.show(job, false, reason, position, total);
    }

    fn restored(&mut self, job: &Job, reason: &Reason, position: usize, total: usize) {
        self.show(job, true, reason, position, total);
    }

    fn ended(&mut self, span: Span) {
        if let Some(Prepared { graph, dirs, .. }) = self.prepared {
            self.events.job_ended(&graph.jobs[span.job], dirs, &span);
        }
        self.spans.push(span);
    }

    fn explained(&mut self, job: &Job, notes: &[String]) {
        if self.explain && !notes.is_empty() {
            self.line(&format!("{job} {}", notes.join(", ")));
        }
    }

    fn messages(&mut self, job: &Job, text: &str) {
        self.events.messages(self.prepared.map(|prepared| (job, &prepared.dirs)), text);
        self.diagnostics(text);
    }
}
