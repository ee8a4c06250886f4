//! One `compile` of a build script: Cargo's settings in, Cargo's directives out.

use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use super::{directives, images, link, metadata, rerun};
use crate::driver;
use crate::error::{Error, Result};
use crate::exec::{Options, Reason, Reporter, Span};
use crate::graph::{Job, OWN_DIR};
use crate::owned::Owner;
use crate::probe::facts::Shortcuts;
use crate::probe::{Machine, Prober, System, Target};
use crate::project::{Artifact, ArtifactKind, Assignment, Crt, Key, Origin, Settings, Spec, target};

/// What the script does if a call fails.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum OnFailure {
    End,
    /// As it may by doing without its GPU code.
    GoOn,
}

pub struct Script {
    pub prober: Prober,
    out: Option<PathBuf>,
}

impl Script {
    /// For Cargo's target, unless `assignments` name another.
    pub fn new(assignments: &[Assignment]) -> Self {
        let cargo = Machine::untracked_var;
        let root = cargo("CARGO_MANIFEST_DIR").map(PathBuf::from).or_else(|| std::env::current_dir().ok());
        let (mut machine, out) =
            (Machine::new(root.unwrap_or_default()), cargo("OUT_DIR").map(PathBuf::from));
        machine.choose_cache(out.as_ref().map(|out| out.join(OWN_DIR)));
        let native = Target::native().triple;
        let is_static = cargo("CARGO_CFG_TARGET_FEATURE")
            .is_some_and(|features| features.split(',').any(|name| name == "crt-static"));
        let mut cargos = Target::new(
            &cargos_triple().unwrap_or_else(|| native.clone()),
            &cargo("HOST").unwrap_or(native),
            if is_static { Crt::Static } else { Crt::Dynamic },
        );
        let flags = cargo("CARGO_ENCODED_RUSTFLAGS").unwrap_or_default();
        let is_fixed = ["model=static", "no-pic", "no-pie"].iter().any(|flag| flags.contains(flag));
        // Of static programs, rustc makes only x86-64's position-independent.
        cargos.rustc_links_pie = Some(!is_fixed && (!is_static || cargos.cpu() == "x86_64"));
        // A bad value is reported when the settings are put to use.
        let forced = forced(&machine).unwrap_or_default();
        let target =
            cargos.under(&Settings::from_assignments(assignments.iter().chain(&forced)).unwrap_or_default());
        Self { prober: Prober::new(machine, target), out }
    }

    /// `origin` is the call that needs it.
    pub fn out(&self, origin: &Origin) -> Result<&Path> {
        let missing =
            || Error::input("OUT_DIR is not set").at(origin).help("call this from a Cargo build script");
        self.out.as_deref().ok_or_else(missing)
    }

    /// docs.rs has no toolkit, and links nothing.
    pub fn is_for_docs(&self) -> bool {
        self.prober.machine.var("DOCS_RS").is_some()
    }

    fn spec(&self, artifacts: Vec<Artifact>) -> Result<Spec> {
        let cargo = Machine::untracked_var;
        let debug = cargo("DEBUG").map(|level| (!["false", "0", "none"].contains(&&*level)).to_string());
        let defaults = [(Key::OptLevel, cargo("OPT_LEVEL")), (Key::Debug, debug)];
        let defaults =
            defaults.into_iter().map(|(key, value)| Assignment::new(key, value, &Origin::Default)).collect();
        let namespace =
            ["CARGO_PKG_NAME", "CARGO_PKG_VERSION"].map(|name| cargo(name).unwrap_or_default()).join("-");
        Spec { namespace, defaults, artifacts, forced: forced(&self.prober.machine)? }.select(&[])
    }

    fn build(&self, mut artifact: Artifact) -> Result<()> {
        artifact.check_name()?;
        let out = self.out(&artifact.name.origin)?;
        let (machine, name) = (&self.prober.machine, artifact.name.value.clone());
        if self.is_for_docs() {
            let ArtifactKind::Device(format) = artifact.kind else { return Ok(()) };
            artifact.deps.clear();
            return images::write_empty(machine, &self.spec(vec![artifact])?, format, out);
        }
        let mut artifacts = metadata::resolve(&mut artifact)?;
        artifacts.push(artifact);
        let mut warnings = Warnings::default();
        Machine::misspelt_variables().iter().for_each(|notice| warnings.notice(notice));
        let prepared =
            driver::prepare(&self.prober, &self.spec(artifacts)?, out, Shortcuts::All, &mut warnings)?;
        let jobs =
            Machine::untracked_var("NUM_JOBS").filter(|_| Machine::untracked_var("MAX_JOBS").is_none());
        let options = Options { jobs: jobs.and_then(|jobs| jobs.parse().ok()), ..Options::default() };
        // Cargo shows standard error last, far below the warnings.
        let outcome = prepared
            .run(&owner(&name), options, &mut warnings)
            .inspect_err(|_| eprint!("{}", warnings.of_failures))?;
        rerun::watch(machine, outcome.watched, out)?;
        let (facts, product) = prepared
            .facts
            .artifacts
            .last()
            .zip(prepared.graph.products.last())
            .expect("the artifact comes last");
        match facts.kind {
            ArtifactKind::Device(format) => images::write(&name, format, &product.images, out),
            _ => link::announce(machine, &prepared, &product.links, &facts.settings.lib_dirs)
                .and_then(|()| metadata::announce(&prepared.facts, &prepared.dirs)),
        }
    }

    /// Ends a call that came to `result`.
    pub fn conclude<T>(&self, result: Result<T>, on_failure: OnFailure) -> Result<T> {
        // Cargo runs a failed script again in any case, and would show the hundreds of lines.
        if result.is_err() && on_failure == OnFailure::End {
            return result;
        }
        let announced = self.announce_reruns();
        result.and_then(|value| announced.map(|()| value))
    }

    pub fn announce_reruns(&self) -> Result<()> {
        let mut seen = self.prober.machine.seen();
        seen.variables.remove(&Key::Target.variable());
        self.out.as_deref().map_or(Ok(()), |out| rerun::announce(&seen, out))
    }
}

/// No call knows which others will follow. So the first takes away what the last run of the script made, and each puts
/// its own products back.
fn owner(artifact: &str) -> Owner {
    static COMPILED: Mutex<Vec<String>> = Mutex::new(Vec::new());
    let compiled = &mut *COMPILED.lock().unwrap_or_else(PoisonError::into_inner);
    compiled.push(artifact.to_owned());
    Owner { project: String::new(), artifacts: compiled.clone(), has_directory: true }
}

/// The settings of the `OFFCC_*` variables, less the target: rustc links for Cargo's, whatever was exported for
/// the command.
pub fn forced(machine: &Machine) -> Result<Vec<Assignment>> {
    Ok(machine.assignments()?.into_iter().filter(|assignment| assignment.key != Key::Target).collect())
}

/// For a target that a JSON file describes, `TARGET` is only the name of that file.
fn cargos_triple() -> Option<String> {
    let cfg = |part: &str| Machine::untracked_var(&format!("CARGO_CFG_TARGET_{part}"));
    let described = || target::triple(&[cfg("ARCH")?, cfg("OS")?, cfg("ENV")?].join("-")).ok();
    let is_known = |triple: &String| System::of(triple) != System::Other;
    let named = Machine::untracked_var("TARGET");
    named.clone().filter(is_known).or_else(|| described().filter(is_known)).or(named)
}

pub fn compile(artifact: Artifact, on_failure: OnFailure) -> Result<()> {
    let script = Script::new(&artifact.assignments);
    script.conclude(script.build(artifact), on_failure)
}

/// Cargo shows a script's warnings as they are, and its standard error only on failure or under `-vv`.
#[derive(Default)]
struct Warnings {
    /// Of the job whose messages come next.
    has_failed: bool,
    /// What the jobs that failed have printed.
    of_failures: String,
}

impl Reporter for Warnings {
    fn notice(&mut self, text: &str) {
        directives::warn(text);
    }

    fn started(&mut self, job: &Job, reason: &Reason, position: usize, total: usize) {
        eprintln!("[{position}/{total}] {job}, because {reason}");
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
