//! Checked settings, built by applying assignments from the weakest source to the strongest.

use std::path::Path;

use super::arch::{Arch, ArchRequest, Code, Sm};
use super::only_arch::OnlyArch;
use super::{Assignment, Crt, Given, Key, Origin, Pgo, offload_flags, target};
use crate::disk;
use crate::error::{Error, Result};
use crate::text::{Named, named_enum};

named_enum! {
    /// A programming model for device code. [`Build::model`](crate::Build::model) is needed for OpenMP, and for
    /// CUDA or HIP in C++ files; otherwise the extensions and architectures tell.
    #[non_exhaustive]
    pub enum Model {
        /// CUDA, compiled by nvcc or clang.
        Cuda = "cuda",
        /// HIP for AMD GPUs, compiled by clang.
        Hip = "hip",
        /// OpenMP `target` regions in C and C++, compiled by clang.
        OpenMp = "openmp",
    }
}

impl Model {
    pub(crate) fn title(self) -> &'static str {
        match self {
            Self::Cuda => "CUDA",
            Self::Hip => "HIP",
            Self::OpenMp => "OpenMP offload",
        }
    }
}

named_enum! {
    /// The mode of device link-time optimisation, for [`Build::lto`](crate::Build::lto).
    #[non_exhaustive]
    pub enum Lto {
        /// None, the default.
        Off = "off",
        /// All device code is optimised as one module, so calls across files can be inlined. `true` means this.
        Full = "full",
        /// LLVM's ThinLTO, for HIP and OpenMP's `host` device. Elsewhere it is an error.
        Thin = "thin",
    }
}

impl From<bool> for Lto {
    fn from(on: bool) -> Self {
        if on { Self::Full } else { Self::Off }
    }
}

named_enum! {
    /// When the device code of a static library is linked; see [`Build::device_link`](crate::Build::device_link).
    #[non_exhaustive]
    pub enum DeviceLink {
        /// In the library, which any linker can then use. The default.
        Here = "here",
        /// In a dependent, whose kernels may then use the library's device functions and variables. It must
        /// name the library with [`Build::dep`](crate::Build::dep). For PTX from
        /// [`Build::compile_device`](crate::Build::compile_device): in the program, at run time.
        Later = "later",
    }
}

named_enum! {
    pub enum Language {
        C = "c",
        Cxx = "c++",
        Cuda = "cuda",
        Hip = "hip",
    }
}

impl Language {
    /// How a source is compiled: as C or C++, and for which model. C++ that `is_named` so is not CUDA or HIP.
    pub fn treatment(
        self,
        is_named: bool,
        model: Option<Model>,
        of_cu: impl FnOnce() -> Model,
    ) -> (Self, Option<Model>) {
        let model = match (self, model) {
            (Self::Hip, _) => Some(Model::Hip),
            (Self::Cuda, Some(Model::Cuda | Model::Hip)) => model,
            (Self::Cuda, _) => Some(of_cu()),
            (_, Some(Model::OpenMp)) => model,
            (Self::Cxx, _) if !is_named => model,
            (Self::C | Self::Cxx, _) => None,
        };
        (if self == Self::C { self } else { Self::Cxx }, model)
    }
}

named_enum! {
    pub enum Stream {
        Legacy = "legacy",
        PerThread = "per-thread",
    }
}

named_enum! {
    pub enum Runtime {
        Static = "static",
        Shared = "shared",
        Lazy = "lazy",
        None = "none",
    }
}

pub type ArchList = Vec<Given<ArchRequest>>;

#[derive(Clone, Debug)]
pub struct Settings {
    pub sources: Vec<Given<String>>,
    pub exclude: Vec<Given<String>>,
    pub model: Option<Model>,
    pub language: Option<Language>,
    pub arch: ArchList,
    /// From `OFFCC_ARCH`, which replaces only the entries of `arch` that have the same vendor.
    pub user_arch: ArchList,
    pub default_arch: ArchList,
    pub only_arch: Vec<OnlyArch>,
    pub min_arch: Option<Given<Sm>>,
    pub needed_arch: ArchList,
    pub compiler: Option<Given<String>>,
    pub host_compiler: Option<Given<String>>,
    pub ptx: bool,
    /// Whether `-arch=sm_90a` among the flags also means `compute_90`, as it does unless nvcc is to write PTX.
    pub implies_ptx: bool,
    pub rdc: bool,
    pub lto: Given<Lto>,
    pub device_link: DeviceLink,
    pub save_temps: bool,
    pub opt_level: String,
    /// `opt_level` is that of Cargo's profile, which leaves device code as it is.
    pub has_profile_level: bool,
    pub debug: bool,
    /// `debug` as Cargo's profile gives it, which leaves device code as it is.
    pub profile_debug: bool,
    pub device_debug: bool,
    pub std: Option<String>,
    pub include: Vec<String>,
    pub system_include: Vec<String>,
    pub define: Vec<String>,
    /// The `public-` settings, which take effect through [`super::Artifact::shared`].
    pub public: Vec<(Key, Given<String>)>,
    pub libs: Vec<String>,
    pub lib_dirs: Vec<String>,
    pub pkg_config: Vec<Given<String>>,
    pub default_stream: Stream,
    pub flags: Vec<String>,
    pub host_flags: Vec<String>,
    pub device_flags: Vec<String>,
    pub link_flags: Vec<String>,
    /// These two hold for a whole build, so what counts is the prober's `Target`.
    pub target: Option<Given<String>>,
    pub crt: Option<Given<Crt>>,
    pub pic: bool,
    pub cxx11_abi: Option<bool>,
    pub check: bool,
    pub launcher: Option<Given<String>>,
    /// With none, the launcher's jobs count as local ones.
    pub remote_jobs: usize,
    pub split_compile: usize,
    pub runtime: Option<Given<Runtime>>,
    pub pgo: Given<Pgo>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            sources: Vec::new(),
            exclude: Vec::new(),
            model: None,
            language: None,
            arch: Vec::new(),
            user_arch: Vec::new(),
            default_arch: Vec::new(),
            only_arch: Vec::new(),
            min_arch: None,
            needed_arch: Vec::new(),
            compiler: None,
            host_compiler: None,
            ptx: true,
            implies_ptx: true,
            rdc: false,
            lto: Given::new(Lto::Off, &Origin::Default),
            device_link: DeviceLink::Here,
            save_temps: false,
            opt_level: "3".to_owned(),
            has_profile_level: false,
            debug: false,
            profile_debug: false,
            device_debug: false,
            std: None,
            include: Vec::new(),
            system_include: Vec::new(),
            define: Vec::new(),
            public: Vec::new(),
            libs: Vec::new(),
            lib_dirs: Vec::new(),
            pkg_config: Vec::new(),
            default_stream: Stream::Legacy,
            flags: Vec::new(),
            host_flags: Vec::new(),
            device_flags: Vec::new(),
            link_flags: Vec::new(),
            target: None,
            crt: None,
            pic: true,
            cxx11_abi: None,
            check: true,
            launcher: None,
            remote_jobs: 0,
            split_compile: 1,
            runtime: None,
            pgo: Given::new(Pgo::Off, &Origin::Default),
        }
    }
}

impl Settings {
    pub const OPT_LEVELS: &[&str] = &["0", "1", "2", "3", "s", "z"];
    pub const TRUE_WORDS: &[&str] = &["true", "1", "on", "yes"];
    pub const FALSE_WORDS: &[&str] = &["false", "0", "off", "no"];

    pub fn from_assignments<'a>(assignments: impl IntoIterator<Item = &'a Assignment>) -> Result<Self> {
        Self::default().with(assignments)
    }

    pub fn with<'a>(mut self, assignments: impl IntoIterator<Item = &'a Assignment>) -> Result<Self> {
        for assignment in assignments {
            let (entries, earlier_flags) = (assignment.entries(), self.flags.len());
            self.begin(assignment.key, &entries);
            for entry in &entries {
                self.set(assignment.key, entry).map_err(|error| error.at(&entry.origin))?;
            }
            if assignment.key == Key::Flags {
                let (plain, taken) = offload_flags::split(&entries, self.implies_ptx);
                self.flags.splice(earlier_flags.., plain);
                for (key, entry) in taken {
                    self.set(key, &entry).map_err(|error| error.at(&entry.origin))?;
                }
            }
        }
        Ok(self)
    }

    /// Lists of architectures replace earlier ones, where other lists add up.
    fn begin(&mut self, key: Key, entries: &[Given<String>]) {
        match key {
            Key::Arch if entries.first().is_some_and(is_from_variable) => self.user_arch.clear(),
            Key::Arch => (self.arch, self.user_arch) = (Vec::new(), Vec::new()),
            Key::DefaultArch => self.default_arch.clear(),
            Key::OnlyArch => self.only_arch.clear(),
            Key::NeedsArch => (self.min_arch, self.needed_arch) = (None, Vec::new()),
            _ => {}
        }
    }

    fn set(&mut self, key: Key, entry: &Given<String>) -> Result<()> {
        let Given { value, origin } = entry;
        if value.is_empty() || value.contains('\0') {
            return Err(Error::input(format!("`{key}` has an empty or unusable value {value:?}"))
                .help("give it a value, or remove it"));
        }
        match key {
            Key::Sources => self.sources.push(entry.clone()),
            Key::Exclude => self.exclude.push(entry.clone()),
            Key::Model => self.model = Some(choice(key, value)?),
            Key::Language => self.language = Some(choice(key, value)?),
            // What `--flags` adds must not give way to `OFFCC_ARCH`, which is weaker.
            Key::Arch if is_from_variable(entry) || !self.user_arch.is_empty() => {
                self.user_arch.push(Given::new(ArchRequest::parse(value)?, origin))
            }
            Key::Arch => self.arch.push(Given::new(ArchRequest::parse(value)?, origin)),
            Key::DefaultArch => self.default_arch.push(Given::new(ArchRequest::parse(value)?, origin)),
            Key::OnlyArch => self.only_arch.push(OnlyArch::parse(value)?),
            Key::NeedsArch => match value.strip_prefix(">=") {
                Some(minimum) => self.min_arch = Some(Given::new(minimum_arch(key, minimum)?, origin)),
                None => self.needed_arch.push(Given::new(ArchRequest::parse(value)?, origin)),
            },
            Key::Compiler => self.compiler = Some(entry.clone()),
            Key::HostCompiler => self.host_compiler = Some(entry.clone()),
            Key::Ptx => self.ptx = switch(key, value)?,
            Key::Rdc => self.rdc = switch(key, value)?,
            Key::Lto => {
                let lto = switch(key, value).map(Lto::from).or_else(|_| choice(key, value))?;
                self.lto = Given::new(lto, origin);
            }
            Key::DeviceLink => self.device_link = choice(key, value)?,
            Key::SaveTemps => self.save_temps = switch(key, value)?,
            Key::OptLevel => {
                self.opt_level = one_of(key, value, Self::OPT_LEVELS)?;
                self.has_profile_level = matches!(origin, Origin::Profile);
            }
            Key::Debug if matches!(origin, Origin::Profile) => self.profile_debug = switch(key, value)?,
            Key::Debug => (self.debug, self.profile_debug) = (switch(key, value)?, false),
            Key::DeviceDebug => self.device_debug = switch(key, value)?,
            Key::Std => self.std = Some(standard(value)?),
            Key::Include => self.include.push(value.clone()),
            Key::SystemInclude => self.system_include.push(value.clone()),
            Key::Define => self.define.push(define(value)?),
            Key::PublicDefine | Key::PublicFlags | Key::PublicModel => {
                Self::default().set(key.made_public().unwrap_or(key), entry)?;
                self.public.push((key, entry.clone()));
            }
            Key::Libs => self.libs.push(value.strip_prefix("-l").unwrap_or(value).to_owned()),
            Key::LibDirs => self.lib_dirs.push(value.clone()),
            Key::PkgConfig => self.pkg_config.push(entry.clone()),
            Key::DefaultStream => self.default_stream = choice(key, value)?,
            Key::Flags => self.flags.push(value.clone()),
            Key::HostFlags => self.host_flags.push(value.clone()),
            Key::DeviceFlags => self.device_flags.push(value.clone()),
            Key::LinkFlags => self.link_flags.push(value.clone()),
            Key::Target => self.target = Some(Given::new(target::triple(value)?, origin)),
            Key::Crt => self.crt = Some(Given::new(choice::<Crt>(key, value)?, origin)),
            Key::Launcher => self.launcher = Some(entry.clone()),
            Key::SplitCompile => self.split_compile = threads(key, value)?,
            Key::RemoteJobs => {
                self.remote_jobs = value.parse().map_err(|_| {
                    Error::input(format!("`{value}` is not a value of `{key}`"))
                        .help("write the number of cores in the cluster, or 0 for no cluster")
                })?
            }
            Key::Pic => self.pic = switch(key, value)?,
            Key::Pgo => self.pgo = Given::new(Pgo::parse(value)?, origin),
            Key::Cxx11Abi => self.cxx11_abi = Some(switch(key, value)?),
            Key::Check => self.check = switch(key, value)?,
            Key::Runtime => self.runtime = Some(Given::new(choice::<Runtime>(key, value)?, origin)),
        }
        Ok(())
    }

    pub fn include_dirs(&self) -> impl Iterator<Item = &String> {
        self.include.iter().chain(&self.system_include)
    }

    /// With full paths, for a compiler that runs elsewhere than in `root`. `system` is its option for system headers.
    pub fn include_flags(&self, root: &Path, system: &str) -> Vec<String> {
        let dirs = self
            .include
            .iter()
            .map(|dir| ("-I", dir))
            .chain(self.system_include.iter().map(|dir| (system, dir)));
        dirs.map(|(flag, dir)| format!("{flag}{}", disk::tidy(&root.join(dir)).display())).collect()
    }

    /// What device code is compiled with under Cargo, whatever the profile. `None` if no profile is in effect.
    pub fn without_profile(&self) -> Option<Self> {
        let opt_level =
            if self.has_profile_level { Self::default().opt_level } else { self.opt_level.clone() };
        (self.has_profile_level || self.profile_debug).then(|| Self {
            opt_level,
            has_profile_level: false,
            profile_debug: false,
            ..self.clone()
        })
    }

    /// The macro through which `cxx11-abi` reaches every pass of every compiler.
    pub fn abi_flag(&self) -> Option<String> {
        self.cxx11_abi.map(|is_new| format!("-D_GLIBCXX_USE_CXX11_ABI={}", u8::from(is_new)))
    }

    /// The macros through which `default-stream` reaches host code.
    pub fn stream_macros(&self) -> impl Iterator<Item = String> {
        let apis = ["CUDA", "HIP"].into_iter().filter(|_| self.default_stream == Stream::PerThread);
        apis.map(|api| format!("-D{api}_API_PER_THREAD_DEFAULT_STREAM=1"))
    }

    /// Whether device code waits for a device link, which `lto` implies.
    pub fn is_relocatable(&self) -> bool {
        self.rdc || self.lto.value != Lto::Off
    }

    pub fn has_debug_info(&self) -> bool {
        self.debug || self.profile_debug || self.device_debug
    }

    /// The `-std=` value, if it is one for `language`.
    pub fn std_for(&self, language: Language) -> Option<&str> {
        self.std.as_deref().filter(|std| std.contains("++") != (language == Language::C))
    }
}

fn is_from_variable(entry: &Given<String>) -> bool {
    matches!(entry.origin, Origin::Variable(_))
}

fn one_of(key: impl std::fmt::Display, value: &str, known: &[&str]) -> Result<String> {
    let lower = value.to_lowercase();
    match known.contains(&lower.as_str()) {
        true => Ok(lower),
        false => Err(Error::input(format!("`{value}` is not a value of `{key}`"))
            .help(format!("choose from: {}", known.join(", ")))),
    }
}

pub fn choice<T: Named>(key: impl std::fmt::Display, value: &str) -> Result<T> {
    let name = one_of(key, value, &T::names().collect::<Vec<_>>())?;
    Ok(T::from_name(&name).expect("one_of accepted the name"))
}

fn switch(key: Key, value: &str) -> Result<bool> {
    match value.to_lowercase().as_str() {
        word if Settings::TRUE_WORDS.contains(&word) => Ok(true),
        word if Settings::FALSE_WORDS.contains(&word) => Ok(false),
        _ => Err(Error::input(format!("`{value}` is not a value of `{key}`")).help("write true or false")),
    }
}

fn threads(key: Key, value: &str) -> Result<usize> {
    value.parse::<std::num::NonZeroU16>().map(|count| count.get().into()).map_err(|_| {
        Error::input(format!("`{value}` is not a value of `{key}`"))
            .help("write a fixed number of threads, 1 or more, since the code can depend on it")
    })
}

pub(super) fn minimum_arch(key: Key, text: &str) -> Result<Sm> {
    match ArchRequest::parse(text)? {
        ArchRequest::One(Arch::Sm(sm), Code::Usual) if sm == Sm::portable(sm.number) => Ok(sm),
        _ => {
            Err(Error::input(format!("`{text}` cannot be a minimum, because later GPUs do not run its code"))
                .help(format!("list what is needed instead: {key} = [\"{text}\"]")))
        }
    }
}

fn standard(value: &str) -> Result<String> {
    let lower = value.to_lowercase();
    let version = ["gnu++", "c++", "gnu", "c"].iter().find_map(|prefix| lower.strip_prefix(prefix));
    let digits = version.unwrap_or(&lower);
    match digits.len() == 2 && digits.starts_with(|c: char| c.is_ascii_digit()) {
        true if version.is_some() => Ok(lower),
        true => Ok(format!("c++{lower}")),
        false => Err(Error::input(format!("`{value}` is not a language standard"))
            .help("write it like c++17, gnu++20 or c11")),
    }
}

fn define(value: &str) -> Result<String> {
    if value.starts_with('-') || value.starts_with('=') || value.contains(['\n', '\r']) {
        return Err(Error::input(format!("{value:?} is not a macro definition"))
            .help("write NAME or NAME=VALUE on one line, without -D"));
    }
    Ok(value.to_owned())
}
