//! Everything that the planner may know, as plain data.

use std::collections::{BTreeMap, HashMap};
use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::headers::Headers;
use super::lazy::Shim;
use super::pgo::Profiling;
use super::target::Target;
use crate::binary::Member;
use crate::error::{Error, Result};
use crate::graph::{Env, Link};
use crate::options::{Analysis, Tool};
use crate::project::arch::{Archs, Sm};
use crate::project::{ArtifactKind, Given, Language, Model, Policy, Relations, Settings, offload_flags};

#[derive(Clone, Debug)]
pub struct Facts {
    pub namespace: String,
    pub root: PathBuf,
    /// The output directory, relative to `root` if it lies inside.
    pub out: PathBuf,
    pub target: Target,
    pub env: Env,
    /// Dependencies first.
    pub artifacts: Vec<ArtifactFacts>,
    /// What the vendors' drivers printed for the planner's dry runs.
    pub answers: HashMap<Query, String>,
    pub shortcuts: Shortcuts,
}

/// Which ways to save work a plan may use.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shortcuts {
    All,
    /// No result outlasts the run, so a job that only serves the next one would save nothing.
    WithinRun,
    None,
}

/// A question for a tool.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Query {
    pub program: PathBuf,
    pub args: Vec<String>,
    /// Files, apart from the program, whose change can change the answer.
    pub depends_on: Vec<PathBuf>,
    /// Of a dry run: planning goes on if the driver refuses it.
    pub may_fail: bool,
}

impl Query {
    pub fn new<T: Into<String>>(program: &Path, args: impl IntoIterator<Item = T>) -> Self {
        Self {
            program: program.to_owned(),
            args: args.into_iter().map(Into::into).collect(),
            depends_on: Vec::new(),
            may_fail: false,
        }
    }

    pub fn depending_on(mut self, paths: impl IntoIterator<Item = PathBuf>) -> Self {
        self.depends_on.extend(paths);
        self
    }
}

#[derive(Clone, Debug)]
pub struct ArtifactFacts {
    pub name: Given<String>,
    pub kind: ArtifactKind,
    pub call: Option<crate::project::call::Call>,
    pub policy: Policy,
    pub relations: Relations,
    /// The `later` libraries whose device code it links.
    pub absorbs: Vec<usize>,
    /// `rdc` and `lto` are on here wherever something implies them.
    pub settings: Settings,
    pub host: Arc<Host>,
    pub launcher: Option<super::Prefix>,
    pub groups: Vec<Group>,
    /// Those that `only-arch` leaves with no architecture.
    pub left_out: Vec<Group>,
    pub prebuilt: Vec<Prebuilt>,
    /// One for each model that it uses.
    pub toolchains: Vec<Toolchain>,
    /// Those that `libs` calls for, where no toolchain of it or its dependencies has them.
    pub library_toolkits: Vec<Toolkit>,
    /// From `pkg-config`.
    pub package_flags: Vec<String>,
    /// Its own libraries and link flags, then its runtimes.
    pub links: Vec<Link>,
    /// For the libraries that `runtime = "lazy"` took out of `links`.
    pub shims: Vec<Shim>,
    /// Those that `links` name, and that the build makes.
    pub stubs: Vec<super::stubs::Stub>,
    pub profiling: Profiling,
    pub named_files: super::implicit::NamedFiles,
}

impl ArtifactFacts {
    /// The toolkits whose headers its host code may include.
    pub fn toolkits(&self) -> impl Iterator<Item = Toolkit> {
        self.toolchains.iter().filter_map(Toolchain::toolkit).chain(self.library_toolkits.iter().cloned())
    }

    /// What the options do that the user gives the compilers of `group`, in settings and variables.
    pub fn options(&self, group: &Group) -> Analysis {
        self.options_under(&group.settings, group.language, group.model)
    }

    /// The same for any source that has `settings`, or for a device link.
    pub fn options_under(&self, settings: &Settings, language: Language, model: Option<Model>) -> Analysis {
        let host = if language == Language::C { &self.host.c } else { &self.host.cxx };
        let host_tool = if host.is_cl { Tool::Cl } else { Tool::Gnu };
        let mut options = Analysis::of(host_tool, &settings.host_flags).and(host_tool, &self.package_flags);
        if matches!(model, None | Some(Model::OpenMp)) {
            options = options.and(host_tool, &host.flags);
        }
        let Some(toolchain) = model.map(|model| self.toolchain(model)) else { return options };
        if let Compiler::Nvcc { host, .. } = &toolchain.compiler {
            options = options.and(host_tool, &host.constant_flags);
        }
        let flags =
            [&toolchain.leading_flags, &settings.flags, &settings.device_flags, &toolchain.trailing_flags];
        flags.into_iter().fold(options, |options, flags| options.and(toolchain.tool(), flags))
    }

    /// Those of each group, and of each device link.
    pub fn all_options(&self) -> impl Iterator<Item = Analysis> {
        let links = self
            .toolchains
            .iter()
            .map(|toolchain| self.options_under(&self.settings, Language::Cxx, Some(toolchain.model)));
        self.groups.iter().map(|group| self.options(group)).chain(links)
    }

    pub fn toolchain(&self, model: Model) -> &Toolchain {
        self.toolchains
            .iter()
            .find(|toolchain| toolchain.model == model)
            .expect("each model has its toolchain")
    }
}

/// Sources that are compiled alike.
#[derive(Clone, Debug)]
pub struct Group {
    pub settings: Settings,
    /// C or C++; CUDA and HIP are C++ with a model.
    pub language: Language,
    /// `None` for host code.
    pub model: Option<Model>,
    pub archs: Archs,
    pub sources: Vec<String>,
}

impl Group {
    pub fn is_left_out(&self) -> bool {
        self.model.is_some() && !self.settings.only_arch.is_empty() && self.archs.passes().is_empty()
    }

    /// The group as its device code is compiled: the same under every profile of Cargo's.
    pub fn without_profile(&self) -> Option<Self> {
        Some(Self { settings: self.settings.without_profile()?, ..self.clone() })
    }
}

#[derive(Clone, Debug)]
pub struct Prebuilt {
    pub path: String,
    pub is_archive: bool,
    pub members: Vec<Member>,
}

#[derive(Clone, Debug)]
pub struct Toolchain {
    pub model: Model,
    pub compiler: Compiler,
    pub cuda: Option<Arc<Cuda>>,
    pub rocm: Option<Arc<Rocm>>,
    /// The artifact's architectures, for which it is device-linked.
    pub archs: Archs,
    /// From other tools' variables, such as `CUDAFLAGS`: before the user's flags, and after them.
    pub leading_flags: Vec<String>,
    pub trailing_flags: Vec<String>,
    /// Why this compiler, and why not others.
    pub reasons: Vec<String>,
}

#[derive(Clone, Debug)]
pub enum Compiler {
    Nvcc { path: PathBuf, host: HostCompiler },
    Clang(Arc<Clang>),
}

/// Headers and libraries, without a compiler.
#[derive(Clone, Debug)]
pub enum Toolkit {
    Cuda(Arc<Cuda>),
    Rocm(Arc<Rocm>),
}

impl Toolkit {
    pub fn model(&self) -> Model {
        match self {
            Self::Cuda(_) => Model::Cuda,
            Self::Rocm(_) => Model::Hip,
        }
    }

    pub fn headers(&self) -> &Headers {
        match self {
            Self::Cuda(cuda) => &cuda.search,
            Self::Rocm(rocm) => &rocm.search,
        }
    }
}

impl fmt::Display for Toolkit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Cuda(cuda) => cuda.fmt(f),
            Self::Rocm(rocm) => rocm.fmt(f),
        }
    }
}

impl Toolchain {
    /// The leading and the trailing flags, without those that would overrule `rdc`, `lto` or `std`.
    pub fn flags_under(&self, settings: &Settings, language: Language) -> [Vec<String>; 2] {
        [&self.leading_flags, &self.trailing_flags].map(|flags| {
            let has_standard = settings.std_for(language).is_some();
            let mut flags = if has_standard { offload_flags::without_standard(flags) } else { flags.clone() };
            offload_flags::take_linking(&mut flags);
            flags
        })
    }

    /// OpenMP's code calls no vendor's runtime, so it has none.
    pub fn toolkit(&self) -> Option<Toolkit> {
        match self.model {
            Model::Cuda => self.cuda.clone().map(Toolkit::Cuda),
            Model::Hip => self.rocm.clone().map(Toolkit::Rocm),
            Model::OpenMp => None,
        }
    }

    /// What gcc or clang needs to see the headers of its toolkit, and no other's.
    pub fn header_flags(&self) -> Vec<String> {
        self.toolkit().map(|toolkit| toolkit.headers().flags()).unwrap_or_default()
    }

    pub fn cuda(&self) -> &Cuda {
        self.cuda.as_ref().expect("NVIDIA architectures come with a toolkit")
    }

    pub fn clang(&self) -> &Clang {
        match &self.compiler {
            Compiler::Clang(clang) => clang,
            Compiler::Nvcc { .. } => unreachable!("only clang's jobs ask for clang"),
        }
    }

    /// Whose options it takes.
    pub fn tool(&self) -> Tool {
        if self.is_nvcc() { Tool::Nvcc } else { Tool::Gnu }
    }

    pub fn is_nvcc(&self) -> bool {
        matches!(self.compiler, Compiler::Nvcc { .. })
    }

    /// nvcc makes them only for the system that it runs on, and on Windows only with MSVC.
    pub fn check_makes_objects(&self, target: &Target) -> Result<()> {
        match &self.compiler {
            Compiler::Nvcc { path, host } if target.is_windows() && !(host.is_cl && target.is_msvc()) => {
                Err(Error::toolchain(format!("{} cannot make objects for {}", path.display(), target.triple))
                    .note("nvcc makes them only on Windows, and only for MSVC")
                    .help("build device images for the program to load, or use an MSVC target with compiler = \"clang\""))
            }
            _ => Ok(()),
        }
    }

    pub fn compiler_path(&self) -> &Path {
        match &self.compiler {
            Compiler::Nvcc { path, .. } => path,
            Compiler::Clang(clang) => &clang.path,
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Version(pub u32, pub u32);

impl Version {
    /// Reads the `MAJOR.MINOR` that follows `marker`.
    pub fn after(text: &str, marker: &str) -> Option<Self> {
        let rest = crate::text::after(text, marker)?;
        Some(Self(crate::text::number_after(rest, "")?, crate::text::number_after(rest, ".")?))
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.0, self.1)
    }
}

#[derive(Clone, Debug)]
pub struct Host {
    pub c: HostCompiler,
    pub cxx: HostCompiler,
    /// What comes before the compiler in `CXX` or `CC`, such as ccache.
    pub wrapper: Option<Given<String>>,
    pub archiver: PathBuf,
    pub archiver_flags: Vec<String>,
    pub objcopy: Option<PathBuf>,
    /// For MSVC, whose linker is called directly.
    pub linker: Option<PathBuf>,
    /// What its tools need, and every job that may start one.
    pub env: Env,
}

#[derive(Clone, Debug)]
pub struct HostCompiler {
    pub path: PathBuf,
    /// For its own compiles and links: all that `CC`, `CFLAGS` and their like give.
    pub flags: Vec<String>,
    /// Those of them that nvcc and offcc's own jobs draw on: what follows it in `CC` or `CXX`, and what chooses the target.
    pub constant_flags: Vec<String>,
    pub is_clang: bool,
    /// It takes cl's options, as clang-cl does too.
    pub is_cl: bool,
    pub version: Version,
    pub glibc: Option<Version>,
    /// Its programs are position-independent unless it is told otherwise.
    pub makes_pie: bool,
}

impl fmt::Display for HostCompiler {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = match (self.is_clang, self.is_cl) {
            (true, true) => "clang-cl",
            (true, false) => "clang",
            (false, true) => "cl",
            (false, false) => "gcc",
        };
        write!(f, "{name} {} ({})", self.version, self.path.display())
    }
}

/// The programs of one installation, by name.
pub type Tools = BTreeMap<&'static str, PathBuf>;

#[derive(Clone, Debug)]
pub struct Cuda {
    pub root: PathBuf,
    pub version: Version,
    pub found_by: String,
    pub tools: Tools,
    pub includes: Vec<PathBuf>,
    /// How compilers are led to `includes`.
    pub search: Headers,
    pub lib_dirs: Vec<PathBuf>,
    pub stub_dirs: Vec<PathBuf>,
    /// In a cross build, the directory under `targets` that has its headers.
    pub target_dir: Option<String>,
    pub libdevice: PathBuf,
    pub libnvvm: Option<PathBuf>,
    pub device_runtime: Option<PathBuf>,
    /// A directory that clang takes as `--cuda-path`. Without one, the build makes a view out of links.
    pub clang_root: Option<PathBuf>,
    /// Each entry of the include directories, when such a view is needed.
    pub headers: Vec<PathBuf>,
    pub archs: Vec<Sm>,
    /// The newest major versions that nvcc takes as its host compiler.
    pub newest_gcc: Option<u32>,
    pub newest_clang: Option<u32>,
}

impl Cuda {
    /// The command that adds one of NVIDIA's wheels to it.
    pub fn command_to_add(&self, wheel: &str) -> String {
        let is_own = self.root.parent().is_some_and(|dir| dir.ends_with("offcc/toolkits"));
        match crate::disk::file_name(&self.root).strip_prefix("cuda-").filter(|_| is_own) {
            Some(version) => format!("offcc toolkit install cuda@{version} --with {wheel}"),
            None => format!("pip install {wheel}"),
        }
    }

    /// The parts of a split toolkit are not all where nvcc looks.
    pub fn includes_for_nvcc(&self) -> impl Iterator<Item = &PathBuf> {
        self.includes.iter().filter(|dir| !dir.starts_with(&self.root) && !dir.starts_with("/usr/include"))
    }

    pub fn tool(&self, name: &str) -> Result<&Path> {
        self.tools.get(name).map(PathBuf::as_path).ok_or_else(|| {
            Error::toolchain(format!("{self} has no {name}"))
                .help("set CUDA_PATH to a whole toolkit, such as that of `offcc toolkit install cuda`")
        })
    }
}

impl fmt::Display for Cuda {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "CUDA {} ({})", self.version, self.root.display())
    }
}

#[derive(Clone, Debug)]
pub struct Rocm {
    pub root: PathBuf,
    pub found_by: String,
    /// The version and directory of HIP's headers. OpenMP does without.
    pub hip: Option<(Version, PathBuf)>,
    /// How compilers are led to those headers.
    pub search: Headers,
    pub device_libs: PathBuf,
    /// The files in that directory.
    pub bitcode: Vec<PathBuf>,
    pub lib_dirs: Vec<PathBuf>,
    /// Those that the device libraries cover.
    pub processors: Vec<String>,
}

impl Rocm {
    /// Shows clang where this ROCm is.
    pub fn clang_flags(&self) -> [String; 3] {
        let [rocm, hip] = self.path_flags();
        [rocm, hip, format!("--rocm-device-lib-path={}", self.device_libs.display())]
    }

    /// Without `--hip-path`, clang prefers the variable `HIP_PATH` to `--rocm-path`.
    pub fn path_flags(&self) -> [String; 2] {
        ["--rocm-path", "--hip-path"].map(|option| format!("{option}={}", self.root.display()))
    }
}

impl fmt::Display for Rocm {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.hip {
            Some((version, _)) => write!(f, "HIP {version} ({})", self.root.display()),
            None => write!(f, "ROCm's device libraries ({})", self.device_libs.display()),
        }
    }
}

#[derive(Clone, Debug)]
pub struct Clang {
    pub path: PathBuf,
    pub version: Version,
    /// The target, as it spells it.
    pub triple: String,
    pub tools: Tools,
    /// Set where clang's own choice of a GCC install has no C++ headers.
    pub gcc_install: Option<PathBuf>,
    pub lib_dirs: Vec<PathBuf>,
    /// The directory of `omp.h`, if it has OpenMP's host runtimes.
    pub openmp_header: Option<PathBuf>,
    /// OpenMP's device runtimes, by processor, or by `nvptx` and `amdgpu` where one serves all.
    pub device_runtimes: BTreeMap<String, PathBuf>,
}

impl Clang {
    pub const WITH_SPIRV_BACK_END: u32 = 22;

    /// clang prefers it to its own back end, up to version 22.
    pub fn has_spirv_translator(&self) -> bool {
        ["amd-llvm-spirv", "llvm-spirv"].iter().any(|name| self.tools.contains_key(name))
    }

    pub fn tool(&self, name: &str) -> Result<&Path> {
        self.tools.get(name).map(PathBuf::as_path).ok_or_else(|| {
            let packages = format!("llvm-{0} lld-{0} clang-tools-{0}", self.version.0);
            Error::toolchain(format!("{self} has no {name}"))
                .help(format!("install it ({})", crate::text::package_advice(&packages, "LLVM's installer")))
        })
    }

    /// What every compile for `target` needs.
    pub fn flags(&self, target: &Target) -> Vec<String> {
        let gcc = self.gcc_install.as_ref().map(|install| format!("--gcc-install-dir={}", install.display()));
        [target.clang_flag(), target.clang_crt_flag(), gcc].into_iter().flatten().collect()
    }

    pub fn device_runtime(&self, processor: &str) -> Option<&PathBuf> {
        let family = if processor.starts_with("gfx") { "amdgpu" } else { "nvptx" };
        self.device_runtimes.get(processor).or_else(|| self.device_runtimes.get(family))
    }
}

impl fmt::Display for Clang {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "clang {} ({})", self.version, self.path.display())
    }
}
