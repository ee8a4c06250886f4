//! `offcc check`: whether files can be linked together.

use std::path::{Path, PathBuf};

use clap::Args;

use super::events::Events;
use super::progress::Progress;
use super::{print_result, values};
use crate::check::{Extent, Line, Link, Output, some_of};
use crate::error::Result;
use crate::probe::Machine;
use crate::project::{Assignment, Key, Origin, Settings};
use crate::text::Named;

#[derive(Args)]
#[command(mut_args(|flag| match Key::from_name(flag.get_id().as_str()) {
    Some(key) => values::describe(flag, key),
    None => flag,
}))]
pub struct Request {
    /// Objects, archives and shared libraries, in any order
    #[arg(value_name = "FILE", required = true)]
    files: Vec<PathBuf>,
    /// The triple that they must be for [default: they only have to agree]
    #[arg(long)]
    target: Option<String>,
    /// MSVC's C runtime: static, dynamic, static-debug or dynamic-debug [default: they only have to agree]
    #[arg(long)]
    crt: Option<String>,
    /// They go into a shared library [default: into a program]
    #[arg(long)]
    shared: bool,
    /// Whether that program is position-independent [default: true]
    #[arg(long)]
    pic: Option<String>,
    #[command(flatten)]
    events: Events,
}

pub fn run(request: &Request) -> Result<()> {
    request.events.conclude(check(request))
}

fn check(request: &Request) -> Result<()> {
    let flags = [(Key::Target, &request.target), (Key::Crt, &request.crt), (Key::Pic, &request.pic)];
    let mut assignments = Machine::new(PathBuf::new()).assignments()?;
    assignments.retain(|variable| flags.iter().any(|(key, _)| *key == variable.key));
    assignments.extend(flags.map(|(key, value)| Assignment::new(key, value, &Origin::Flag(key.name()))));
    let settings = Settings::from_assignments(&assignments)?;
    let link = Link {
        triple: settings.target.map(|given| given.value),
        crt: settings.crt.map(|given| given.value),
        output: match (request.shared, settings.pic) {
            (true, _) => Output::Shared,
            (false, true) => Output::Pie,
            (false, false) => Output::Fixed,
        },
        extent: Extent::Asked,
        line: Line::of_files(&request.files),
    };
    let report = link.check(Path::new(""))?;
    for finding in &report.findings {
        let severity = if finding.is_certain { "error" } else { "warning" };
        request.events.messages(None, &format!("{severity}: {}", finding.error));
    }
    Progress::plain().diagnostics(&report.warnings());
    report.verdict()?;
    let count = |count: usize| format!("{count} object{}", if count == 1 { "" } else { "s" });
    let mut text = format!("no error in {}\n", count(report.objects));
    if !report.unseen.is_empty() {
        text += &format!("not looked into: {}\n", some_of(report.unseen));
    }
    match request.events.are_wanted() {
        true => text.lines().for_each(|line| request.events.notice(line)),
        false => print_result(&text)?,
    }
    Ok(())
}
