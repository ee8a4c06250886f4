//! The machine that the built code will run on.

use crate::error::{Error, Result};
use crate::project::{Crt, Given, Origin, Settings};

#[derive(Clone, Debug)]
pub struct Target {
    /// As rustc spells it.
    pub triple: String,
    /// The triple of the machine that builds.
    pub builder: String,
    pub crt: Given<Crt>,
    /// In a build script: whether the programs that rustc links are position-independent.
    pub rustc_links_pie: Option<bool>,
}

/// An operating system with its ABI.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum System {
    Linux,
    WindowsGnu,
    WindowsMsvc,
    /// One that offcc does not build for.
    Other,
}

impl System {
    pub fn of(triple: &str) -> Self {
        match triple.split('-').skip(1).collect::<Vec<_>>()[..] {
            [_, "linux", _] => Self::Linux,
            [_, "windows", "msvc"] => Self::WindowsMsvc,
            [_, "windows", "gnu" | "gnullvm"] => Self::WindowsGnu,
            _ => Self::Other,
        }
    }

    pub fn is_windows(self) -> bool {
        matches!(self, Self::WindowsGnu | Self::WindowsMsvc)
    }
}

impl Target {
    pub fn new(triple: &str, builder: &str, crt: Crt) -> Self {
        Self {
            triple: triple.to_owned(),
            builder: builder.to_owned(),
            crt: Given::new(crt, &Origin::Default),
            rustc_links_pie: None,
        }
    }

    pub fn native() -> Self {
        let system = match std::env::consts::OS {
            "windows" if cfg!(target_env = "gnu") => "pc-windows-gnu",
            "windows" => "pc-windows-msvc",
            "macos" => "apple-darwin",
            _ => "unknown-linux-gnu",
        };
        let triple = format!("{}-{system}", std::env::consts::ARCH);
        Self::new(&triple, &triple, Crt::Dynamic)
    }

    /// With what `target` and `crt` say in the place of what it had.
    pub fn under(&self, settings: &Settings) -> Self {
        Self {
            triple: settings.target.as_ref().map_or(&self.triple, |given| &given.value).clone(),
            builder: self.builder.clone(),
            crt: settings.crt.as_ref().unwrap_or(&self.crt).clone(),
            rustc_links_pie: self.rustc_links_pie,
        }
    }

    pub fn system(&self) -> System {
        System::of(&self.triple)
    }

    pub fn is_windows(&self) -> bool {
        self.system().is_windows()
    }

    pub fn is_msvc(&self) -> bool {
        self.system() == System::WindowsMsvc
    }

    pub fn is_for_rustc(&self) -> bool {
        self.rustc_links_pie.is_some()
    }

    pub fn is_cross(&self) -> bool {
        // Windows runs the programs of MSVC and of MinGW alike.
        let builder = self.of_builder();
        self.triple != self.builder
            && !(self.is_windows() && builder.is_windows() && self.cpu() == builder.cpu())
    }

    pub fn cpu(&self) -> &str {
        self.triple.split('-').next().unwrap_or_default()
    }

    /// The machine that builds, whose tools and their libraries every build needs.
    pub fn of_builder(&self) -> Self {
        Self::new(&self.builder, &self.builder, Crt::Dynamic)
    }

    /// GCC's name for it, which starts its cross tools' names and names Debian's directory of its libraries.
    pub fn gnu_name(&self) -> String {
        let cpu = match self.cpu() {
            "riscv64gc" => "riscv64",
            cpu => cpu,
        };
        match self.system() {
            System::WindowsGnu => format!("{cpu}-w64-mingw32"),
            System::Linux => format!("{cpu}-linux-{}", self.triple.rsplit('-').next().unwrap_or_default()),
            _ => self.triple.clone(),
        }
    }

    /// The triple in clang's spelling.
    pub fn llvm_name(&self) -> String {
        self.triple.replace("riscv64gc", "riscv64").replace("-gnullvm", "-gnu")
    }

    /// Tells clang of it, unless it is sure to be clang's default.
    pub fn clang_flag(&self) -> Option<String> {
        (self.is_cross() || self.is_windows()).then(|| format!("--target={}", self.llvm_name()))
    }

    /// Chooses MSVC's C runtime in clang's own spelling.
    pub fn clang_crt_flag(&self) -> Option<String> {
        let crt = self.crt.value;
        let (kind, debug) =
            (if crt.is_static() { "static" } else { "dll" }, if crt.is_debug() { "_dbg" } else { "" });
        self.is_msvc().then(|| format!("-fms-runtime-lib={kind}{debug}"))
    }

    /// clang would look for Microsoft's linker, which runs only on Windows.
    pub fn clang_linker_flag(&self) -> Option<String> {
        (self.is_msvc() && !self.of_builder().is_windows()).then(|| "-fuse-ld=lld".to_owned())
    }

    /// The forms of a tool's variable that are for this target alone, as Cargo's users know them.
    pub fn variables(&self, name: &str) -> [String; 3] {
        [
            format!("{name}_{}", self.triple),
            format!("{name}_{}", self.triple.replace(['-', '.'], "_")),
            format!("{}_{name}", if self.is_cross() { "TARGET" } else { "HOST" }),
        ]
    }

    /// The directories under a CUDA toolkit's `targets` that can serve it, the preferred one first.
    pub fn cuda_dirs(&self) -> Vec<String> {
        match self.cpu() {
            _ if self.is_windows() => Vec::new(),
            "aarch64" => vec!["sbsa-linux".to_owned(), "aarch64-linux".to_owned()],
            "powerpc64le" => vec!["ppc64le-linux".to_owned()],
            cpu => vec![format!("{cpu}-linux")],
        }
    }

    /// The macro that compilers define for its processor, and that processor's number in an ELF header.
    pub fn cpu_marks(&self) -> Option<(&'static str, u16)> {
        match self.cpu() {
            "x86_64" => Some(("__x86_64__", object::elf::EM_X86_64)),
            "aarch64" => Some(("__aarch64__", object::elf::EM_AARCH64)),
            "powerpc64le" => Some(("__powerpc64__", object::elf::EM_PPC64)),
            "riscv64gc" => Some(("__riscv", object::elf::EM_RISCV)),
            _ => None,
        }
    }

    pub fn check_supported(&self) -> Result<()> {
        if self.system() != System::Other {
            return Ok(());
        }
        let message = format!("offcc cannot build for {}: it builds for Linux and Windows", self.triple);
        Err(Error::toolchain(message)
            .help("choose another `target`; in build.rs, `try_compile` lets a crate do without its GPU code"))
    }
}
