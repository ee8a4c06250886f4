//! `--message-format json`: what happens, as one JSON object a line on standard output.

use std::path::{Path, PathBuf};

use clap::{Args, ValueEnum};
use serde_json::{Value, json};

use super::headline::Headline;
use super::summary::Made;
use crate::disk;
use crate::error::{Error, ErrorKind, Result};
use crate::exec::{self, Reason, Span};
use crate::graph::{Dirs, Job};
use crate::project::Origin;

const VERSION: u32 = 1;

#[derive(Args, Clone, Copy, Default)]
pub struct Events {
    /// With json, also report on standard output, as one JSON object a line
    #[arg(long, value_name = "FORMAT", value_enum, default_value_t)]
    message_format: MessageFormat,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, ValueEnum)]
enum MessageFormat {
    #[default]
    Human,
    Json,
}

impl Events {
    pub fn are_wanted(self) -> bool {
        self.message_format == MessageFormat::Json
    }

    fn emit(self, kind: &str, fields: impl FnOnce() -> Value) {
        if self.are_wanted() {
            let mut event = json!({ "version": VERSION, "type": kind });
            fields().as_object().into_iter().flatten().for_each(|(name, value)| event[name] = value.clone());
            // A closed pipe should not stop a build.
            let _ = super::print_result(&format!("{event}\n"));
        }
    }

    pub fn notice(self, text: &str) {
        self.emit("notice", || json!({ "text": text }));
    }

    /// A job that has to run, or whose result `is_cached`.
    pub fn job(self, job: &Job, dirs: &Dirs, is_cached: bool, reason: &Reason, count: [usize; 2]) {
        let [position, total] = count;
        self.emit(if is_cached { "job-cached" } else { "job-started" }, || {
            json!({ "job": subject(job, dirs), "reason": reason.to_string(), "position": position, "total": total })
        });
    }

    pub fn job_ended(self, job: &Job, dirs: &Dirs, span: &Span) {
        let seconds = (span.end - span.start).as_secs_f64();
        self.emit(
            "job-ended",
            || json!({ "job": subject(job, dirs), "success": !span.has_failed, "seconds": seconds }),
        );
    }

    /// What a tool printed, or with no `job`, the warnings of a check.
    pub fn messages(self, job: Option<(&Job, &Dirs)>, output: &str) {
        if !self.are_wanted() {
            return;
        }
        for message in exec::messages::split(anstream::adapter::strip_str(output).to_string().lines()) {
            let headline = message.lines().find_map(Headline::read);
            let place = headline.as_ref().and_then(|headline| headline.place.as_ref());
            let file = place.zip(job).map(|(place, (job, dirs))| named_by(job, dirs, place.file));
            self.emit("message", || {
                json!({
                    "job": job.map(|(job, dirs)| subject(job, dirs)),
                    "severity": headline.as_ref().map(|headline| headline.severity.to_string()),
                    "text": headline.as_ref().map_or(message.trim(), |headline| headline.text),
                    "file": file.as_deref().map(Path::to_string_lossy),
                    "line": place.map(|place| place.line),
                    "column": place.and_then(|place| place.column),
                    "rendered": message,
                })
            });
        }
    }

    pub fn artifact(self, made: &Made, out: &Path) {
        let files = made.files.iter().map(|file| out.join(file).to_string_lossy().into_owned());
        self.emit(
            "artifact",
            || json!({ "name": made.name, "kind": made.kind, "files": Value::from_iter(files) }),
        );
    }

    /// Ends the stream with what came of the command.
    pub fn conclude<T>(self, result: Result<T>) -> Result<T> {
        if let Err(error) = &result {
            self.emit("error", || describe(error));
        }
        self.emit("finished", || json!({ "success": result.is_ok() }));
        result
    }
}

fn subject(job: &Job, dirs: &Dirs) -> Value {
    json!({
        "kind": job.kind.to_string(),
        "artifact": &*job.subject.artifact,
        "source": job.subject.source.as_ref().map(|path| dirs.root.join(&**path).to_string_lossy().into_owned()),
        "arch": job.subject.arch.as_deref(),
        "output": dirs.absolute(&job.outputs[0]).to_string_lossy(),
    })
}

/// A later stage may run in the output directory, and still name a source as the preprocessor did.
fn named_by(job: &Job, dirs: &Dirs, file: &str) -> PathBuf {
    let path = Some(dirs.cwd(job.cwd).join(file)).filter(|path| path.exists());
    disk::tidy(&path.unwrap_or_else(|| dirs.root.join(file)))
}

fn describe(error: &Error) -> Value {
    let (origin, notes, helps) = error.details();
    let place = if let Some(Origin::File(place)) = origin { Some(place) } else { None };
    let file = place.and_then(|place| std::path::absolute(&place.file).ok());
    json!({
        "kind": match error.kind() {
            ErrorKind::Input => "input",
            ErrorKind::Toolchain => "toolchain",
            ErrorKind::Build => "build",
            ErrorKind::Io => "io",
        },
        "text": error.message(),
        "file": file.as_deref().map(Path::to_string_lossy),
        "line": place.map(|place| place.line),
        "column": place.map(|place| place.column),
        "notes": notes,
        "helps": helps,
        "rendered": format!("error: {error}\n"),
    })
}
