//! One `compile` of a build script: Cargo's settings in, Cargo's directives out.

use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, Once, PoisonError};

use super::report::Report;
use super::{
    Selection, cfgs, directives, editor, images, invocation, link, metadata, namespace, places, rerun,
};
use crate::driver;
use crate::error::{Error, Result};
use crate::exec::{Options, Reporter};
use crate::export::print;
use crate::graph::{Dirs, OWN_DIR};
use crate::owned::Owner;
use crate::probe::facts::{ArtifactFacts, Group, Shortcuts};
use crate::probe::{Machine, OwnCache, Prober, System, Target};
use crate::project::{
    Artifact, ArtifactKind, Assignment, Crt, Key, Origin, Relations, Settings, Spec, target,
};

/// The linker says that it cannot find this.
const NOT_BUILT: &str = "OFFCC_CHECK_ONLY-is-set-so-no-GPU-code-was-built--unset-it-to-link";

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
    /// offcc's directory in Cargo's target directory.
    shared: Option<PathBuf>,
}

impl Script {
    /// For Cargo's target, unless `assignments` name another.
    pub fn new(assignments: &[Assignment]) -> Self {
        let cargo = Machine::untracked_var;
        let root = cargo("CARGO_MANIFEST_DIR").map(PathBuf::from).or_else(|| std::env::current_dir().ok());
        let (mut machine, out) =
            (Machine::new(root.unwrap_or_default()), cargo("OUT_DIR").map(PathBuf::from));
        let shared = out.as_deref().and_then(places::shared_dir);
        let dir = shared.clone().or(out.as_ref().map(|out| out.join(OWN_DIR)));
        machine.choose_cache(dir.map(|dir| OwnCache { dir, is_shared: shared.is_some() }));
        machine.offline = invocation::offline();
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
        let mut script = Self { prober: Prober::new(machine, target), out, shared };
        script.prober.ignores_gpus = script.compiles_nothing().unwrap_or_default();
        script
    }

    fn of(artifact: &Artifact) -> Self {
        let script = Self::new(&artifact.assignments);
        if !matches!(artifact.kind, ArtifactKind::Device(_)) || script.compiles_nothing().unwrap_or_default()
        {
            return script;
        }
        let forced = forced(&script.prober.machine).unwrap_or_default();
        let settings =
            Settings::from_assignments(artifact.assignments.iter().chain(&forced)).unwrap_or_default();
        Self { prober: script.prober.for_images(&settings), ..script }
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

    fn switch(&self, name: &str) -> Result<bool> {
        let value = self.prober.machine.switch(name).map_err(|error| error.help("use 1 or 0"))?;
        Ok(value == Some(true))
    }

    pub fn is_check_only(&self) -> Result<bool> {
        self.switch("OFFCC_CHECK_ONLY")
    }

    pub fn compiles_nothing(&self) -> Result<bool> {
        Ok(self.is_for_docs() || self.is_check_only()?)
    }

    /// `artifact` comes last, after the libraries that it depends on.
    pub fn spec(&self, mut artifact: Artifact) -> Result<Spec> {
        let (cargo, machine) = (Machine::untracked_var, &self.prober.machine);
        let debug = cargo("DEBUG").map(|level| (!["false", "0", "none"].contains(&&*level)).to_string());
        let defaults = [(Key::OptLevel, cargo("OPT_LEVEL")), (Key::Debug, debug)];
        let defaults =
            defaults.into_iter().map(|(key, value)| Assignment::new(key, value, &Origin::Profile)).collect();
        let namespace = namespace::of_crate(&machine.root, matches!(artifact.kind, ArtifactKind::Device(_)));
        // A dependency may skip its `compile` on docs.rs.
        let found = metadata::resolve(&mut artifact);
        let mut artifacts = if self.is_for_docs() && found.is_err() {
            artifact.deps.clear();
            Vec::new()
        } else {
            found?
        };
        artifacts.push(artifact);
        Spec { namespace, defaults, artifacts, forced: forced(machine)? }.select(&[])
    }

    fn selection(&self, artifact: Artifact) -> Result<Selection> {
        let (out, spec) = (self.out(&artifact.name.origin)?, self.spec(artifact)?);
        if self.compiles_nothing()? {
            return Ok(Selection::of(&self.prober.assumed_groups(&spec, out)?));
        }
        let facts = self.prober.facts(&spec, out, Shortcuts::All)?;
        Ok(Selection::of(&all_groups(facts.artifacts.last().expect("the artifact comes last"))))
    }

    fn build(&self, artifact: Artifact, prints_plan: bool) -> Result<()> {
        static WITHDRAWN: Once = Once::new();
        artifact.check_name()?;
        if cfg!(windows) {
            artifact.check_case(compiled().iter())?;
        }
        let (out, name) = (self.out(&artifact.name.origin)?, artifact.name.value.clone());
        let (machine, spec) = (&self.prober.machine, self.spec(artifact)?);
        let mut withdrawn = Ok(());
        WITHDRAWN.call_once(|| withdrawn = link::withdraw(out));
        withdrawn?;
        if self.compiles_nothing()? {
            return self.declare(&spec, out);
        }
        let mut report = Report::new();
        Machine::misspelt_variables().iter().for_each(|notice| report.notice(notice));
        let prepared = driver::prepare(&self.prober, &spec, out, Shortcuts::All, &mut report)?;
        if self.switch("OFFCC_PLAN")? || prints_plan {
            print::text(&prepared.graph, &prepared.dirs).for_each(|job| directives::warn(&job));
        }
        // Before any job, since an editor is of most use while a source does not compile.
        if let Err(error) = editor::update(&prepared, self.shared.as_deref().unwrap_or(out)) {
            report.notice(&format!("compile_commands.json is not up to date: {error}"));
        }
        let jobs =
            Machine::untracked_var("NUM_JOBS").filter(|_| Machine::untracked_var("MAX_JOBS").is_none());
        let options =
            Options { jobs: jobs.and_then(|jobs| jobs.parse().ok()), discards: true, ..Options::default() };
        // Cargo shows standard error last, far below the warnings.
        let outcome = prepared
            .run(&owner(&name), options, &mut report)
            .inspect_err(|_| eprint!("{}", report.of_failures))?;
        rerun::watch(machine, outcome.watched, out)?;
        let (facts, product) = prepared
            .facts
            .artifacts
            .last()
            .zip(prepared.graph.products.last())
            .expect("the artifact comes last");
        if let ArtifactKind::Device(format) = facts.kind {
            images::write(&name, format, &product.images, out)?;
        } else {
            link::announce(machine, &prepared, &product.links, &facts.settings.lib_dirs)?;
            let settings = Vec::from_iter(prepared.facts.artifacts.iter().map(|each| each.settings.clone()));
            metadata::announce(&spec, &settings, &self.prober.target, &prepared.dirs)?;
        }
        cfgs::announce(&name, &all_groups(facts))
    }

    /// Gives the crate's Rust code and its dependents what a build would, without any tool.
    fn declare(&self, spec: &Spec, out: &Path) -> Result<()> {
        let artifact = spec.artifacts.last().expect("the artifact comes last");
        let settings =
            spec.artifacts.iter().map(|each| spec.settings(each, &[])).collect::<Result<Vec<_>>>()?;
        let (name, groups) = (&artifact.name.value, self.prober.assumed_groups(spec, out));
        // On docs.rs, a script may have left out the step that generates or unpacks a library's sources.
        let groups = match (groups, &artifact.kind) {
            (Err(_), ArtifactKind::Static) if self.is_for_docs() => return cfgs::announce_none(name),
            (groups, _) => groups?,
        };
        if let ArtifactKind::Device(format) = artifact.kind {
            let is_linked = settings.last().is_some_and(Settings::is_relocatable)
                || Relations::of_all(spec)?.last().is_some_and(|own| !own.opens.is_empty());
            images::write_empty(name, format, is_linked, &Selection::of(&groups), out)?;
        } else {
            let dirs = Dirs { root: self.prober.machine.root.clone(), out: out.to_owned() };
            metadata::announce(spec, &settings, &self.prober.target, &dirs)?;
        }
        if !self.is_for_docs() {
            link::forbid(NOT_BUILT)?;
        }
        cfgs::announce(name, &groups)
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
        self.out.as_deref().map_or(Ok(()), |out| rerun::announce(&seen, out, self.shared.is_some()))
    }
}

/// The artifacts of this run of the script so far.
fn compiled() -> MutexGuard<'static, Vec<String>> {
    static COMPILED: Mutex<Vec<String>> = Mutex::new(Vec::new());
    COMPILED.lock().unwrap_or_else(PoisonError::into_inner)
}

/// No call knows which others will follow. So the first takes away what the last run of the script made, and each puts
/// its own products back.
fn owner(artifact: &str) -> Owner {
    let mut compiled = compiled();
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

fn all_groups(facts: &ArtifactFacts) -> Vec<Group> {
    [&facts.groups[..], &facts.left_out].concat()
}

pub fn compile(artifact: Artifact, prints_plan: bool, on_failure: OnFailure) -> Result<()> {
    let (script, name) = (Script::of(&artifact), artifact.name.value.clone());
    let result = script.build(artifact, prints_plan);
    if result.is_err() && on_failure == OnFailure::GoOn {
        cfgs::announce_none(&name)?;
    }
    script.conclude(result, on_failure)
}

pub fn selection(artifact: Artifact, on_failure: OnFailure) -> Result<Selection> {
    let script = Script::of(&artifact);
    script.conclude(script.selection(artifact), on_failure)
}
