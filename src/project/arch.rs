//! GPU architectures, their spellings, and the vendors' rules for which code suits which.

use std::fmt;

use crate::error::{Error, Result};

/// NVIDIA's rule for minor versions does not hold for the GPUs of its Tegra chips.
pub const TEGRA: [u32; 7] = [32, 53, 62, 72, 87, 101, 110];

/// The processors that each of AMD's generic targets stands for.
pub const GENERIC: [(&str, &str); 9] = [
    ("gfx9-generic", "gfx900 gfx902 gfx904 gfx906 gfx909 gfx90c"),
    ("gfx9-4-generic", "gfx940 gfx941 gfx942 gfx950"),
    ("gfx10-1-generic", "gfx1010 gfx1011 gfx1012 gfx1013"),
    ("gfx10-3-generic", "gfx1030 gfx1031 gfx1032 gfx1033 gfx1034 gfx1035 gfx1036"),
    ("gfx11-generic", "gfx1100 gfx1101 gfx1102 gfx1103 gfx1150 gfx1151 gfx1152 gfx1153 gfx1154"),
    ("gfx11-7-generic", "gfx1170 gfx1171 gfx1172"),
    ("gfx12-generic", "gfx1200 gfx1201"),
    ("gfx12-5-generic", "gfx1250 gfx1251"),
    ("gfx13-generic", "gfx1310"),
];

/// LLVM's triples for the two vendors' GPUs.
pub const NVPTX: &str = "nvptx64-nvidia-cuda";
pub const AMDGCN: &str = "amdgcn-amd-amdhsa";
pub const SPIRV: &str = "spirv64-amd-amdhsa";

/// AMD's portable form, which its runtime compiles for the GPU that it meets.
pub const AMD_SPIRV: &str = "amdgcnspirv";

/// An NVIDIA architecture such as `sm_90a`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Sm {
    pub number: u32,
    pub scope: Scope,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Scope {
    /// Its PTX runs on every later GPU.
    Portable,
    /// `f`: later GPUs of the same major version only.
    Family,
    /// `a`: this GPU only.
    Exact,
}

impl Sm {
    pub const fn portable(number: u32) -> Self {
        Self { number, scope: Scope::Portable }
    }

    /// Reads `90`, `90a` or `9.0a`.
    pub fn parse(text: &str) -> Option<Self> {
        let (digits, scope) = match (text.strip_suffix('a'), text.strip_suffix('f')) {
            (Some(digits), _) => (digits, Scope::Exact),
            (_, Some(digits)) => (digits, Scope::Family),
            _ => (text, Scope::Portable),
        };
        let digits = match digits.split_once('.') {
            Some((major, minor)) if minor.len() == 1 => [major, minor].concat(),
            _ => digits.to_owned(),
        };
        let well_formed = (2..=3).contains(&digits.len()) && digits.bytes().all(|byte| byte.is_ascii_digit());
        well_formed.then(|| digits.parse().ok()).flatten().map(|number| Self { number, scope })
    }

    /// `90a`
    pub fn digits(self) -> String {
        let suffix = match self.scope {
            Scope::Portable => "",
            Scope::Family => "f",
            Scope::Exact => "a",
        };
        format!("{}{suffix}", self.number)
    }

    /// `compute_90a`
    pub fn virtual_name(self) -> String {
        format!("compute_{}", self.digits())
    }

    /// Whether machine code for `self` can go into a link for `target`.
    pub fn machine_code_suits(self, target: Self) -> bool {
        let is_later_minor = self.number / 10 == target.number / 10 && self.number <= target.number;
        if self.scope == Scope::Exact { self == target } else { is_later_minor }
    }

    /// Whether PTX or IR for `self` can be compiled for `target`.
    pub fn source_suits(self, target: Self) -> bool {
        match self.scope {
            Scope::Portable => self.number <= target.number,
            Scope::Family => {
                target.scope != Scope::Portable
                    && self.number / 10 == target.number / 10
                    && self.number <= target.number
            }
            Scope::Exact => self == target,
        }
    }
}

impl fmt::Display for Sm {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "sm_{}", self.digits())
    }
}

/// An AMD target id such as `gfx90a:sramecc+:xnack-`.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Gfx {
    pub processor: String,
    /// Sorted, as the canonical form has them. A feature that is not named may be on or off.
    pub features: Vec<String>,
}

impl Gfx {
    pub fn parse(text: &str) -> Option<Self> {
        if text == AMD_SPIRV {
            return Some(Self { processor: text.to_owned(), features: Vec::new() });
        }
        let mut parts = text.split(':');
        let processor = parts.next()?.to_owned();
        let model = processor.strip_prefix("gfx")?;
        let mut features: Vec<String> = parts.map(str::to_owned).collect();
        features.sort();
        let names: Option<Vec<&str>> =
            features.iter().map(|feature| feature.strip_suffix(['+', '-'])).collect();
        let well_formed = model.starts_with(|c: char| c.is_ascii_digit())
            && model.chars().all(|c| c.is_ascii_alphanumeric() || c == '-')
            && matches!(names?[..], [] | ["sramecc"] | ["xnack"] | ["sramecc", "xnack"]);
        well_formed.then_some(Self { processor, features })
    }

    /// Whether it stands for several processors.
    pub fn is_generic(&self) -> bool {
        self.processor.ends_with("generic")
    }

    pub fn is_spirv(&self) -> bool {
        self.processor == AMD_SPIRV
    }

    /// Whether code for `self` can go into a link for `target`.
    pub fn suits(&self, target: &Self) -> bool {
        self.processor == target.processor && self.features.iter().all(|own| target.features.contains(own))
    }
}

impl fmt::Display for Gfx {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.processor)?;
        self.features.iter().try_for_each(|feature| write!(f, ":{feature}"))
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Arch {
    /// OpenMP's CPU device.
    Host,
    Sm(Sm),
    Gfx(Gfx),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Vendor {
    Host,
    Nvidia,
    Amd,
}

impl Arch {
    /// Reads the name that a tool or an object file gives.
    pub fn from_tool(name: &str) -> Option<Self> {
        match name.strip_prefix("sm_") {
            Some(digits) => Sm::parse(digits).map(Self::Sm),
            None => Gfx::parse(name).map(Self::Gfx),
        }
    }

    pub fn vendor(&self) -> Vendor {
        match self {
            Self::Host => Vendor::Host,
            Self::Sm(_) => Vendor::Nvidia,
            Self::Gfx(_) => Vendor::Amd,
        }
    }

    pub fn sm(&self) -> Option<Sm> {
        if let Self::Sm(sm) = self { Some(*sm) } else { None }
    }

    pub fn gfx(&self) -> Option<&Gfx> {
        if let Self::Gfx(gfx) = self { Some(gfx) } else { None }
    }

    pub fn is_spirv(&self) -> bool {
        self.gfx().is_some_and(Gfx::is_spirv)
    }

    /// The name as it appears in file names.
    pub fn file_tag(&self) -> String {
        self.to_string().replace(':', "_")
    }
}

impl fmt::Display for Arch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Host => f.write_str("host"),
            Self::Sm(sm) => sm.fmt(f),
            Self::Gfx(gfx) => gfx.fmt(f),
        }
    }
}

/// Which code an entry of `arch` asks for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Code {
    /// Machine code, and PTX if this is the newest portable architecture.
    Usual,
    MachineOnly,
    PtxOnly,
    Both,
}

/// One entry of the `arch` setting.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ArchRequest {
    One(Arch, Code),
    Native,
    All,
    AllMajor,
}

impl ArchRequest {
    /// Accepts nvcc's, clang's, CMake's and PyTorch's spellings, in either case.
    pub fn parse(text: &str) -> Result<Self> {
        let lower = text.trim().to_lowercase();
        let named = match lower.as_str() {
            "native" => Some(Self::Native),
            "all" => Some(Self::All),
            "all-major" => Some(Self::AllMajor),
            "host" => Some(Self::One(Arch::Host, Code::Usual)),
            _ => Gfx::parse(&lower).map(|gfx| Self::One(Arch::Gfx(gfx), Code::Usual)),
        };
        named.or_else(|| Self::parse_nvidia(&lower)).ok_or_else(|| {
            Error::input(format!("`{text}` is not an architecture")).help(
                "write it like sm_80, sm_90a, compute_80, 8.6, gfx90a, gfx90a:xnack+ or amdgcnspirv, \
                 or use host, native, all or all-major",
            )
        })
    }

    fn parse_nvidia(text: &str) -> Option<Self> {
        let suffixes = [("-real", Code::MachineOnly), ("-virtual", Code::PtxOnly), ("+ptx", Code::Both)];
        let (text, code) = suffixes
            .iter()
            .find_map(|(suffix, code)| Some((text.strip_suffix(suffix)?, *code)))
            .unwrap_or((text, Code::Usual));
        let (digits, code) = match (text.strip_prefix("compute"), text.strip_prefix("sm")) {
            (Some(digits), _) if code == Code::Usual => (digits, Code::PtxOnly),
            (_, Some(digits)) => (digits, code),
            _ => (text, code),
        };
        Some(Self::One(Arch::Sm(Sm::parse(digits.trim_start_matches(['_', '-']))?), code))
    }

    pub fn vendor(&self) -> Option<Vendor> {
        if let Self::One(arch, _) = self { Some(arch.vendor()) } else { None }
    }
}

/// The architectures that a source is finally built for. Both lists are sorted.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Archs {
    pub machine: Vec<Arch>,
    pub ptx: Vec<Sm>,
}

impl Archs {
    /// Every architecture that needs a pass of the front end, oldest first.
    pub fn passes(&self) -> Vec<Arch> {
        let mut all: Vec<Arch> =
            self.machine.iter().cloned().chain(self.ptx.iter().copied().map(Arch::Sm)).collect();
        all.sort();
        all.dedup();
        all
    }

    pub fn has_ptx(&self, arch: &Arch) -> bool {
        arch.sm().is_some_and(|sm| self.ptx.contains(&sm))
    }

    pub fn names(&self) -> Vec<String> {
        self.machine.iter().map(Arch::to_string).chain(self.ptx.iter().map(|sm| sm.virtual_name())).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn sm(text: &str) -> Sm {
        Sm::parse(text).unwrap()
    }

    #[test]
    fn every_unambiguous_spelling_is_read() {
        for (text, name, code) in [
            ("sm_80", "sm_80", Code::Usual),
            ("sm80", "sm_80", Code::Usual),
            ("SM_90A", "sm_90a", Code::Usual),
            ("90", "sm_90", Code::Usual),
            ("8.6", "sm_86", Code::Usual),
            ("12.0f", "sm_120f", Code::Usual),
            ("8.6+PTX", "sm_86", Code::Both),
            ("90a-real", "sm_90a", Code::MachineOnly),
            ("90-virtual", "sm_90", Code::PtxOnly),
            ("compute_80", "sm_80", Code::PtxOnly),
            ("gfx90A", "gfx90a", Code::Usual),
            ("gfx90a:xnack-:sramecc+", "gfx90a:sramecc+:xnack-", Code::Usual),
            ("gfx11-generic", "gfx11-generic", Code::Usual),
        ] {
            let ArchRequest::One(arch, parsed) = ArchRequest::parse(text).unwrap() else { panic!("{text}") };
            assert_eq!((arch.to_string().as_str(), parsed), (name, code), "{text}");
        }
    }

    #[test]
    fn ambiguous_or_malformed_spellings_are_refused() {
        for text in
            ["", "8", "8.10", "sm_", "sm_+8", "sm_8000", "gfx", "gfx90a:xnack", "gfx90a:xnack+:xnack-"]
        {
            assert!(ArchRequest::parse(text).is_err(), "{text}");
        }
    }

    #[test]
    fn suffixed_source_never_suits_a_portable_target() {
        assert!(sm("80").machine_code_suits(sm("86")));
        assert!(!sm("80").machine_code_suits(sm("90")));
        assert!(sm("100f").machine_code_suits(sm("103")) && !sm("100a").machine_code_suits(sm("100")));
        assert!(sm("80").source_suits(sm("90a")));
        assert!(!sm("90a").source_suits(sm("90")));
        assert!(!sm("90a").source_suits(sm("100a")));
        assert!(sm("100f").source_suits(sm("103a")));
        assert!(!sm("100f").source_suits(sm("103")));
        assert!(!sm("100f").source_suits(sm("120f")));
    }

    #[test]
    fn an_unnamed_amd_feature_suits_both_of_its_values() {
        let gfx = |text| Gfx::parse(text).unwrap();
        assert!(gfx("gfx942").suits(&gfx("gfx942:xnack-")));
        assert!(!gfx("gfx942:xnack-").suits(&gfx("gfx942")));
        assert!(!gfx("gfx942:xnack-").suits(&gfx("gfx942:xnack+")));
    }
}
