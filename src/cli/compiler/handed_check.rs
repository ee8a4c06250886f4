//! The check before a link that is handed whole to the host compiler.

use super::choice::Choice;
use super::line::{Audience, Item, Line, Mode};
use crate::check::{self, Extent, Link, Output};
use crate::cli::progress::Progress;
use crate::error::Result;
use crate::probe::Prober;

pub fn run(prober: &Prober, line: &Line, choice: &Choice) -> Result<()> {
    let is_host_link = line.mode == Mode::Link && choice.toolchains.is_empty();
    if !is_host_link || line.is_dry || !choice.settings.check || choice.inputs.files.is_empty() {
        return Ok(());
    }
    let mut argv = Vec::new();
    for item in &line.items {
        match item {
            // A source counts as an input whose symbols are unknown.
            Item::File { path, .. } => argv.push(path.clone()),
            Item::Library(name) => argv.push(format!("-l{name}")),
            Item::Option { audience: Audience::Nvcc | Audience::Ptxas, .. } => {}
            Item::Option { argv: option, .. } => argv.extend(option.iter().cloned()),
        }
    }
    argv.extend(choice.settings.link_flags.iter().cloned());
    let (target, root) = (&prober.target, &prober.machine.root);
    let makes_pie = prober.host(choice.settings.host_compiler.as_ref())?.cxx.makes_pie;
    let output = if makes_pie { Output::Pie } else { Output::Fixed };
    let argv = check::Line::read(&argv, root, target.is_msvc());
    let report = Link::new(&target.triple, target.crt.value, output, Extent::Whole, argv).check(root)?;
    Progress::plain().diagnostics(&report.warnings());
    report.gate()
}
