//! What the machine has. Only what a build needs is looked for, and each thing once.

mod advice;
mod archs;
mod artifact;
mod cache;
mod candidate;
mod choose;
mod cuda;
pub mod facts;
mod flag_variables;
mod gpus;
mod groups;
pub mod headers;
mod host;
pub mod implicit;
mod launcher;
pub mod lazy;
mod libraries;
mod llvm;
mod machine;
pub mod masquerade;
mod msvc;
mod names;
mod one_toolkit;
mod open_input;
mod packages;
pub mod pgo;
mod rocm;
mod sealing;
pub mod sources;
pub mod stubs;
mod survey;
mod target;
mod trial;

use std::cell::{OnceCell, RefCell};
use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

pub use advice::toolchain_advice;
pub use archs::{KNOWN_SMS, model_of_cu};
pub use cache::OwnCache;
use candidate::Candidate;
pub use choose::Choice;
pub use cuda::own_toolkits;
use facts::{Clang, Cuda, Facts, Group, Host, Query, Rocm, Shortcuts};
pub use gpus::Gpu;
pub use launcher::{Family, Prefix};
pub use libraries::{Finder, at as library_at, is_system_dir};
pub use machine::{Machine, Seen};
pub use survey::{Survey, View};
pub use target::{System, Target};

use crate::error::{Error, Result};
use crate::options::{Analysis, Tool};
use crate::project::arch::Vendor;
use crate::project::{Given, Model, Relations, Settings, Spec};

pub struct Prober {
    pub machine: Machine,
    pub target: Target,
    /// Whether it is worth a notice that the default architectures were taken.
    pub tells_of_defaults: bool,
    /// Whether this machine's GPUs are passed over.
    pub ignores_gpus: bool,
    hosts: RefCell<HashMap<Option<String>, Arc<Host>>>,
    clangs: OnceCell<Vec<Arc<Clang>>>,
    cuda_toolkits: OnceCell<Result<Vec<Arc<Cuda>>>>,
    nvidia_gpus: OnceCell<Vec<Gpu>>,
    amd_gpus: OnceCell<Vec<Gpu>>,
    notices: RefCell<Vec<String>>,
}

impl Prober {
    pub fn new(machine: Machine, target: Target) -> Self {
        Self {
            machine,
            target,
            tells_of_defaults: true,
            ignores_gpus: false,
            hosts: RefCell::default(),
            clangs: OnceCell::new(),
            cuda_toolkits: OnceCell::new(),
            nvidia_gpus: OnceCell::new(),
            amd_gpus: OnceCell::new(),
            notices: RefCell::default(),
        }
    }

    /// A prober for the target that `settings` ask for. What was found for another does not hold.
    pub fn aimed(self, settings: &Settings) -> Self {
        let target = self.target.under(settings);
        self.with_target(target)
    }

    fn with_target(self, target: Target) -> Self {
        let Self { machine, tells_of_defaults, ignores_gpus, notices, .. } = self;
        Self { tells_of_defaults, ignores_gpus, notices, ..Self::new(machine, target) }
    }

    /// A prober for device images alone. They need a host compiler only for its headers, so where the target has
    /// none and differs from this machine only in its C library, this machine's serves.
    pub fn for_images(self, settings: &Settings) -> Self {
        let builder = self.target.of_builder();
        let is_alike = self.target.is_cross()
            && (self.target.cpu(), self.target.system()) == (builder.cpu(), System::Linux)
            && builder.system() == System::Linux;
        match is_alike && settings.host_compiler.is_none() && self.host(None).is_err() {
            true => self.with_target(builder),
            false => self,
        }
    }

    /// The groups of the last artifact of a selected `spec`, without a look at any toolchain.
    pub fn assumed_groups(&self, spec: &Spec, out: &Path) -> Result<Vec<Group>> {
        let Some(artifact) = spec.artifacts.last() else { return Ok(Vec::new()) };
        artifact::Gatherer { prober: self, spec, artifact, earlier: &[], out }.assumed_groups()
    }

    /// The facts for a selected `spec` whose outputs go to `out`, without the answers to dry runs.
    pub fn facts(&self, spec: &Spec, out: &Path, shortcuts: Shortcuts) -> Result<Facts> {
        self.target.check_supported()?;
        let mut artifacts = Vec::new();
        for (artifact, relations) in spec.artifacts.iter().zip(Relations::of_all(spec)?) {
            let facts = artifact::Gatherer { prober: self, spec, artifact, earlier: &artifacts, out }
                .gather(relations)?;
            flag_variables::check(self, &facts)?;
            one_toolkit::check(self, &facts, &artifacts)?;
            artifacts.push(facts);
        }
        let (namespace, target, env) = (spec.namespace.clone(), self.target.clone(), self.machine.tool_env());
        Ok(Facts {
            namespace,
            root: self.machine.root.clone(),
            out: out.strip_prefix(&self.machine.root).unwrap_or(out).to_owned(),
            target,
            env,
            artifacts,
            answers: HashMap::new(),
            shortcuts,
        })
    }

    /// Has a vendor's driver say what it would run.
    pub fn dry_run(&self, query: &Query) -> Result<String> {
        // The answer rests on these too, so it is not kept.
        let files = Analysis::of(Tool::Nvcc, &query.args).option_files;
        let files = Vec::from_iter(files.iter().filter(|(tool, _)| *tool == Tool::Nvcc));
        files.iter().for_each(|(_, file)| drop(self.machine.read(&self.machine.root.join(file))));
        let reply = if files.is_empty() { self.machine.ask(query) } else { self.machine.run(query) };
        if !reply.success && !query.may_fail {
            return Err(Error::input(format!("{} refuses these settings: {}", query.program.display(), reply.complaint()))
                .help("check `flags`, `device-flags` and `std`, and variables such as CUDAFLAGS and NVCC_APPEND_FLAGS"));
        }
        reply
            .text
            .lines()
            .filter(|line| line.starts_with("nvcc warning"))
            .for_each(|line| self.notice(line.to_owned()));
        Ok(reply.text)
    }

    /// The toolchain that sources of `model` would get under `settings`.
    pub fn choose(&self, model: Model, settings: &Settings) -> Result<Choice> {
        self.target.check_supported()?;
        let (host, requests) =
            (self.host(settings.host_compiler.as_ref())?, archs::requests(self, settings, model)?);
        choose::choose(
            self,
            &choose::Need { model, settings, host: &host, requests: &requests, clang_input: None },
        )
    }

    pub fn notice(&self, notice: String) {
        self.notices.borrow_mut().push(notice);
    }

    /// What the user should know of the choices made since the last call.
    pub fn take_notices(&self) -> Vec<String> {
        crate::text::unique(self.notices.take())
    }

    pub fn host(&self, chosen: Option<&Given<String>>) -> Result<Arc<Host>> {
        let key = chosen.map(|given| given.value.clone());
        if let Some(host) = self.hosts.borrow().get(&key) {
            return Ok(host.clone());
        }
        let host = Arc::new(host::find(&self.machine, &self.target, chosen)?);
        self.hosts.borrow_mut().insert(key, host.clone());
        Ok(host)
    }

    pub fn clangs(&self) -> &[Arc<Clang>] {
        self.clangs.get_or_init(|| llvm::all(&self.machine, &self.target).into_iter().map(Arc::new).collect())
    }

    /// The GPUs that the built code would meet, so none when it is for another machine.
    pub fn gpus(&self, vendor: Vendor) -> &[Gpu] {
        match vendor {
            _ if self.target.is_cross() || self.ignores_gpus => &[],
            Vendor::Nvidia => self.nvidia_gpus.get_or_init(|| gpus::nvidia(&self.machine)),
            Vendor::Amd => self.amd_gpus.get_or_init(|| gpus::amd(&self.machine)),
            Vendor::Host => &[],
        }
    }

    pub fn all_gpus(&self) -> impl Iterator<Item = &Gpu> {
        [Vendor::Nvidia, Vendor::Amd].into_iter().flat_map(|vendor| self.gpus(vendor))
    }

    /// Never empty; the preferred one comes first.
    pub fn cuda_toolkits(&self) -> Result<Vec<Arc<Cuda>>> {
        let search = || {
            let load = |place: &Candidate| cuda::load(&self.machine, &self.target, place);
            let (mut found, mut misses) =
                self.load_all(cuda::candidates(&self.machine), load, |cuda| &cuda.libdevice);
            if found.is_empty() {
                let in_python =
                    self.load_all(cuda::python_candidates(&self.machine), load, |cuda| &cuda.libdevice);
                found = in_python.0;
                misses.extend(in_python.1);
            }
            let help = "run `offcc toolkit install cuda`, or set CUDA_PATH to the directory of one";
            some_found(found, "no CUDA toolkit was found", misses, help)
        };
        self.cuda_toolkits.get_or_init(search).clone()
    }

    /// Never empty; the preferred one comes first.
    pub fn rocms(&self, with_hip: bool) -> Result<Vec<Arc<Rocm>>> {
        let load = |place: &Candidate| match rocm::load(&self.machine, &self.target, place)? {
            rocm if with_hip && rocm.hip.is_none() => {
                Err(Error::toolchain(format!("{}: no include/hip", place.describe())))
            }
            rocm => Ok(rocm),
        };
        let (found, misses) = self.load_all(rocm::candidates(&self.machine), load, |rocm| &rocm.root);
        // On every Debian it brings the device libraries, whose own package changes its name.
        let advice = crate::text::package_advice("hipcc", "AMD's HIP SDK");
        some_found(
            found,
            "no ROCm was found",
            misses,
            &format!("install it ({advice}), or set ROCM_PATH or HIP_DEVICE_LIB_PATH"),
        )
    }

    /// Each distinct install among `places`, and why the other places hold none. One that a variable names
    /// ends the search, so that the variables behind later places are not watched.
    fn load_all<T>(
        &self,
        places: impl IntoIterator<Item = Candidate>,
        load: impl Fn(&Candidate) -> Result<T>,
        identity: impl Fn(&T) -> &Path,
    ) -> (Vec<Arc<T>>, Vec<String>) {
        let (mut found, mut misses): (Vec<Arc<T>>, Vec<String>) = (Vec::new(), Vec::new());
        for place in places {
            match load(&place) {
                Ok(install) if place.is_chosen => return (vec![Arc::new(install)], misses),
                Ok(install) => {
                    let real = identity(&install).canonicalize().ok();
                    if !found.iter().any(|other| identity(other).canonicalize().ok() == real) {
                        found.push(Arc::new(install));
                    }
                }
                Err(error) => {
                    if place.is_chosen {
                        self.notice(format!("{} is ignored: {}", place.found_by, error.message()));
                    }
                    misses.push(error.message().to_owned());
                }
            }
        }
        (found, misses)
    }
}

/// Other tools' variables that choose a toolkit or its architectures.
pub fn toolchain_variables() -> impl Iterator<Item = &'static str> {
    let parts = &["HIP_DEVICE_LIB_PATH", "HIP_CLANG_PATH"];
    [cuda::ROOT_VARIABLES, rocm::ROOT_VARIABLES, parts, archs::CUDA_VARIABLES, archs::HIP_VARIABLES]
        .concat()
        .into_iter()
}

fn some_found<T>(found: Vec<T>, complaint: &str, misses: Vec<String>, help: &str) -> Result<Vec<T>> {
    if found.is_empty() {
        Err(Error::toolchain(complaint).notes(crate::text::unique(misses)).help(help))
    } else {
        Ok(found)
    }
}
