//! Turns failed jobs into one error that names the cause and the fix.

mod mistakes;

use crate::demangle::readable;
use crate::error::Error;
use crate::exec::Failure;
use crate::graph::{Dirs, File, Graph, Job, Kind};
use crate::probe::facts::{ArtifactFacts, Facts};
use crate::probe::toolchain_advice;
use crate::project::{ArtifactKind, Model};
use crate::text::{after, list, unique};

/// What precedes the name of a symbol in the messages of nvlink, ptxas, lld, llvm-link and GNU ld.
const UNDEFINED: &[&str] = &[
    "Undefined reference to '",
    "Unresolved extern function '",
    "undefined hidden symbol: ",
    "undefined protected symbol: ",
    "undefined symbol: ",
    "undefined reference to `",
];
const DUPLICATE: &[&str] = &[
    "Multiple definition of '",
    "duplicate symbol: ",
    "Linking globals named '",
    "multiple definition of `",
];
const MOST_SYMBOLS: usize = 10;

pub fn explain(failures: &[Failure], graph: &Graph, facts: &Facts, dirs: &Dirs) -> Error {
    let first = &failures[0];
    let job = &graph.jobs[first.job];
    if job.kind == Kind::Check {
        return first.error.clone();
    }
    let mut error = first.error.clone().in_job(job);
    if let Some(artifact) =
        facts.artifacts.iter().find(|artifact| artifact.name.value == *job.subject.artifact)
    {
        let text = format!("{}\n{}", first.output, first.error.message());
        error = Case { job, text: &text, artifact, graph, facts, dirs }.advise(error);
    }
    let others = failures[1..]
        .iter()
        .map(|failure| &graph.jobs[failure.job])
        .filter(|other| other.subject.source != job.subject.source);
    error.notes(others.map(|other| format!("{other} failed too")))
}

struct Case<'a> {
    job: &'a Job,
    text: &'a str,
    artifact: &'a ArtifactFacts,
    graph: &'a Graph,
    facts: &'a Facts,
    dirs: &'a Dirs,
}

impl Case<'_> {
    fn advise(&self, mut error: Error) -> Error {
        let advice = self
            .artifact
            .toolchains
            .iter()
            .find_map(|toolchain| toolchain_advice(self.text, toolchain, &self.artifact.host));
        if let Some(advice) = advice {
            return error.help(advice);
        }
        let source = self.dirs.root.join(self.job.subject.source.as_deref().unwrap_or_default());
        if self.text.contains("Parsing error near") && source.to_string_lossy().contains('"') {
            return error.help("ptxas cannot read line tables for a path with a double quote; rename it, or turn `debug` off");
        }
        if matches!(self.job.kind, Kind::Link | Kind::Seal) {
            return self.advise_host_link(self.fix_libraries(error));
        }
        if let Some(fix) = self.fix_compile() {
            return error.help(fix);
        }
        let (undefined, duplicate) = (self.symbols(UNDEFINED), self.symbols(DUPLICATE));
        for (symbol, files) in undefined.iter().map(|symbol| (symbol, self.sources_naming(symbol))) {
            error = error.note(format!(
                "the device symbol `{}` is undefined; it is used in {files}",
                readable(symbol)
            ));
        }
        for (symbol, files) in duplicate.iter().map(|symbol| (symbol, self.sources_naming(symbol))) {
            error = error.note(format!(
                "the device symbol `{}` is defined more than once; see {files}",
                readable(symbol)
            ));
        }
        if !duplicate.is_empty() {
            error = error.help("keep one definition, or make it `static` or `inline`");
        }
        if undefined.iter().any(|symbol| symbol.starts_with("_ZL") || symbol.contains("_GLOBAL__N_")) {
            return error.help(
                "under rdc, clang loses a static variable that device code uses above the host's first use; \
                 move that use up, or give the variable external linkage",
            );
        }
        if undefined.is_empty() { error } else { self.fix_undefined(error) }
    }

    fn fix_undefined(&self, error: Error) -> Error {
        let reached = self.artifact.relations.reaches.iter().map(|&index| &self.facts.artifacts[index]);
        let is_sealed = |library: &&ArtifactFacts| {
            !library.relations.is_open
                && (!library.toolchains.is_empty() || matches!(library.kind, ArtifactKind::Prebuilt { .. }))
        };
        let sealed = list(reached.filter(is_sealed).map(|library| format!("`{}`", library.name.value)));
        let has = |model| self.artifact.toolchains.iter().any(|toolchain| toolchain.model == model);
        let error = match (has(Model::OpenMp), self.artifact.settings.rdc) {
            (true, _) => error.help(
                "add the source that defines it, with the definition under `#pragma omp declare target`",
            ),
            (_, false) if !self.artifact.policy.advises_settings => error.help(
                "if another file defines it, give each compile -rdc=true or -fgpu-rdc, which lets device code refer to other files",
            ),
            (_, false) => error.help(
                "if another file defines it, set rdc = true, which lets device code refer to other files",
            ),
            (_, true) => error.help("add the source that defines it as `__device__` to this artifact"),
        };
        error.help(match sealed.is_empty() {
            true => "if another library or crate defines it, name that in `deps` and give it device-link = \"later\"".to_owned(),
            false => format!("the device code of {sealed} is sealed; to call into a static library, give it device-link = \"later\""),
        })
    }

    /// A sealed library's device functions also go missing on the host side, where the linker says enough
    /// about everything else.
    fn advise_host_link(&self, error: Error) -> Error {
        if self.text.contains("did not write") && self.text.ends_with(".lib") {
            return error.help(
                "a DLL that exports nothing has no import library; mark its functions __declspec(dllexport)",
            );
        }
        let symbols = self.symbols(DUPLICATE);
        let notes = symbols.iter().map(|symbol| format!("`{}` is defined more than once", readable(symbol)));
        match symbols.is_empty() {
            true => error,
            false => error.notes(notes).help("keep one definition, or make it `static` or `inline`"),
        }
    }

    fn symbols(&self, markers: &[&str]) -> Vec<&str> {
        let found =
            self.text.lines().filter_map(|line| markers.iter().find_map(|marker| after(line, marker)));
        let names = found.filter_map(|rest| rest.split('\'').next()).map(str::trim);
        unique(names).into_iter().take(MOST_SYMBOLS).collect()
    }

    /// The sources whose device code holds the symbol's name.
    fn sources_naming(&self, symbol: &str) -> String {
        if let Some(source) = &self.job.subject.source {
            return source.to_string();
        }
        let needed = self.graph.needed_for(&self.job.inputs);
        let jobs = self.graph.jobs.iter().zip(&needed).filter_map(|(job, needed)| needed.then_some(job));
        let is_device_code = |file: &&File| {
            !file.text().ends_with(".ii") && !file.text().ends_with(".cpp") && !file.text().ends_with(".c")
        };
        // nvlink and lld name the very files. Other tools name none, or only their own temporary one.
        let is_named =
            |file: &File| self.text.lines().any(|line| line.contains(symbol) && line.contains(file.text()));
        let names_any =
            jobs.clone().any(|job| job.subject.source.is_some() && job.outputs.iter().any(is_named));
        let holds = |file: &File| match names_any {
            true => is_named(file),
            false => {
                let data = std::fs::read(self.dirs.absolute(file)).unwrap_or_default();
                memchr::memmem::find(&data, symbol.as_bytes()).is_some()
            }
        };
        let label = |job: &Job| {
            let source = job
                .subject
                .source
                .as_ref()
                .filter(|_| job.outputs.iter().filter(is_device_code).any(holds))?;
            let is_own = job.subject.artifact == self.job.subject.artifact;
            Some(if is_own { source.to_string() } else { format!("{source} of `{}`", job.subject.artifact) })
        };
        Some(list(unique(jobs.filter_map(label))))
            .filter(|files| !files.is_empty())
            .unwrap_or_else(|| "the linked device code".to_owned())
    }
}
