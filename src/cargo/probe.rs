//! What a build script can learn before it decides what to build.

use std::path::PathBuf;

use super::script::{Script, forced};
use super::{Arch, directives};
use crate::probe::Choice;
use crate::probe::facts::Version;
use crate::project::{Assignment, Model, Settings};
use crate::text::Named;

/// What this machine can build: the result of [`Build::probe`](crate::Build::probe).
///
/// ```no_run
/// let mut build = offcc::Build::new();
/// if let Some(cuda) = build.probe().toolkit(offcc::Model::Cuda) {
///     if cuda.version >= (12, 8) {
///         build.define("HAS_FP4", None);
///     }
///     build.file("gpu.cu").compile("gpu");
/// }
/// ```
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Probe {
    /// One for each model that can be built with these settings.
    pub toolkits: Vec<Toolkit>,
    /// The GPUs of this machine; none when building for another target.
    pub gpus: Vec<Gpu>,
    /// `OFFCC_CHECK_ONLY` is set, so `compile` succeeds even with no toolkit. No GPU is then listed.
    pub is_check_only: bool,
}

/// What offcc would build one model with.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Toolkit {
    /// The model that it builds.
    pub model: Model,
    /// Major and minor: of CUDA, of HIP, or of clang for OpenMP.
    pub version: (u32, u32),
    /// The directory that it is installed in.
    pub root: PathBuf,
    /// The directories of its headers.
    pub include_dirs: Vec<PathBuf>,
    /// The directories of its libraries.
    pub lib_dirs: Vec<PathBuf>,
    /// nvcc or clang.
    pub compiler: PathBuf,
    /// All that it can build for, such as `sm_90a` or `gfx90a`. For OpenMP, GPUs are listed only for the
    /// vendors that `arch` names or that this machine has.
    pub supported_archs: Vec<String>,
    /// What it would build for. PTX is named like `compute_80`.
    pub chosen_archs: Vec<String>,
    /// The same as values that compare, each once, whether for machine code or for PTX.
    pub archs: Vec<Arch>,
}

/// A GPU of this machine.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Gpu {
    /// Such as `sm_90` or `gfx90a`, as [`Build::arch`](crate::Build::arch) takes it.
    pub arch: String,
    /// The product's name, as its driver gives it.
    pub name: String,
}

impl Probe {
    /// The toolkit for `model`, if it can be built.
    pub fn toolkit(&self, model: Model) -> Option<&Toolkit> {
        self.toolkits.iter().find(|toolkit| toolkit.model == model)
    }
}

pub fn probe(assignments: &[Assignment]) -> Probe {
    let script = Script::new(assignments);
    let (prober, mut probe) = (&script.prober, Probe::default());
    probe.is_check_only = script.is_check_only().unwrap_or_default();
    if !script.is_for_docs() {
        let settings = forced(&prober.machine)
            .and_then(|forced| Settings::from_assignments(assignments.iter().chain(&forced)));
        match settings {
            Ok(settings) => {
                let found = |&model: &Model| toolkit(prober.choose(model, &settings).ok()?);
                probe.toolkits.extend(Model::ALL.iter().filter_map(found));
            }
            Err(error) => directives::warn(&error.to_string()),
        }
        probe
            .gpus
            .extend(prober.all_gpus().map(|gpu| Gpu { arch: gpu.arch.to_string(), name: gpu.name.clone() }));
    }
    // If OUT_DIR cannot be written, the compile that follows says so.
    let _ = script.announce_reruns();
    probe
}

fn toolkit(Choice { toolchain, supported }: Choice) -> Option<Toolkit> {
    let (Version(major, minor), root, include_dirs, lib_dirs) = match toolchain.model {
        Model::Cuda => {
            let cuda = toolchain.cuda();
            (cuda.version, cuda.root.clone(), cuda.includes.clone(), cuda.lib_dirs.clone())
        }
        Model::Hip => {
            let rocm = toolchain.rocm.as_ref()?;
            let (version, include) = rocm.hip.clone()?;
            (version, rocm.root.clone(), vec![include], rocm.lib_dirs.clone())
        }
        Model::OpenMp => {
            let clang = toolchain.clang();
            let include = clang.openmp_header.as_ref()?.parent()?.to_owned();
            (clang.version, clang.path.ancestors().nth(2)?.to_owned(), vec![include], clang.lib_dirs.clone())
        }
    };
    Some(Toolkit {
        model: toolchain.model,
        version: (major, minor),
        root,
        include_dirs,
        lib_dirs,
        compiler: toolchain.compiler_path().to_owned(),
        supported_archs: supported.archs.iter().map(ToString::to_string).collect(),
        chosen_archs: toolchain.archs.names(),
        archs: toolchain.archs.passes().into_iter().map(Arch).collect(),
    })
}
