//! Architectures as a build script compares them.

use std::cmp::Ordering;
use std::fmt;

use crate::error::Error;
use crate::project::arch::{self, Sm};

/// An architecture, which prints and parses as `sm_90a`, `gfx90a:xnack+` or `host`.
///
/// NVIDIA's are ordered by compute capability, with `sm_90a` just after `sm_90`. Others are only equal or not.
///
/// ```
/// use offcc::Arch;
/// let hopper: Arch = "sm_90a".parse()?;
/// assert!(hopper >= Arch::sm(90) && hopper < Arch::sm(100) && hopper == "sm_90a");
/// assert_eq!("gfx90a".parse::<Arch>()?.partial_cmp(&hopper), None);
/// # Ok::<(), offcc::Error>(())
/// ```
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Arch(pub(super) arch::Arch);

impl Arch {
    /// NVIDIA's architecture of this compute capability: 86 gives `sm_86`.
    pub fn sm(capability: u32) -> Self {
        Self(arch::Arch::Sm(Sm::portable(capability)))
    }

    /// 90 for `sm_90` and `sm_90a`. `None` if it is not NVIDIA's.
    pub fn compute_capability(&self) -> Option<u32> {
        self.0.sm().map(|sm| sm.number)
    }
}

impl PartialOrd for Arch {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        match self.0.sm().zip(other.0.sm()) {
            Some((own, other)) => Some(own.cmp(&other)),
            None => (self == other).then_some(Ordering::Equal),
        }
    }
}

impl PartialEq<&str> for Arch {
    fn eq(&self, name: &&str) -> bool {
        name.parse::<Self>().is_ok_and(|other| *self == other)
    }
}

impl std::str::FromStr for Arch {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        match arch::ArchRequest::parse(text)? {
            arch::ArchRequest::One(arch, _) => Ok(Self(arch)),
            _ => Err(Error::input(format!("`{text}` is not one architecture"))
                .help("write it like sm_80 or gfx90a")),
        }
    }
}

impl fmt::Display for Arch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl fmt::Debug for Arch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
