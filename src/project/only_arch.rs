//! `only-arch`: which of the chosen architectures a file is built for.

use super::Key;
use super::arch::{Arch, ArchRequest, Scope, Sm};
use super::settings::minimum_arch;
use crate::error::{Error, Result};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum OnlyArch {
    AtLeast(Sm),
    One(Arch),
}

impl OnlyArch {
    pub fn parse(text: &str) -> Result<Self> {
        if let Some(minimum) = text.strip_prefix(">=") {
            return minimum_arch(Key::OnlyArch, minimum).map(Self::AtLeast);
        }
        match ArchRequest::parse(text)? {
            ArchRequest::One(arch, _) => Ok(Self::One(arch)),
            _ => Err(Error::input(format!("`{text}` chooses architectures, where `only-arch` narrows them"))
                .help("name those that the code is for, such as sm_90a or >=sm_80")),
        }
    }

    pub fn named(&self) -> Option<&Arch> {
        if let Self::One(arch) = self { Some(arch) } else { None }
    }

    /// What the file is built for to serve the GPU that `chosen` stands for, if it fits that one.
    pub fn fit(&self, chosen: &Arch) -> Option<Arch> {
        match (self, chosen) {
            (Self::AtLeast(minimum), Arch::Sm(sm)) => (sm.number >= minimum.number).then_some(chosen),
            (Self::One(own @ Arch::Sm(only)), Arch::Sm(sm)) => match only.scope {
                Scope::Portable => (sm.number == only.number).then_some(chosen),
                Scope::Family => only.machine_code_suits(*sm).then_some(own),
                Scope::Exact => (sm.number == only.number).then_some(own),
            },
            (Self::One(Arch::Gfx(only)), Arch::Gfx(gfx)) if only.suits(gfx) => Some(chosen),
            (Self::One(own @ Arch::Gfx(only)), Arch::Gfx(gfx)) => gfx.suits(only).then_some(own),
            (Self::One(own), _) => (own == chosen).then_some(chosen),
            (Self::AtLeast(_), _) => None,
        }
        .cloned()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_entry_fits_the_gpus_that_run_its_code() {
        for (only, chosen, built) in [
            ("sm_90a", "sm_90", "sm_90a"),
            ("sm_90a", "sm_100", ""),
            ("sm_90", "sm_90a", "sm_90a"),
            ("sm_80", "sm_86", ""),
            ("sm_100f", "sm_103", "sm_100f"),
            ("sm_100f", "sm_120", ""),
            (">=sm_80", "sm_75", ""),
            (">=sm_80", "sm_90a", "sm_90a"),
            (">=sm_80", "gfx90a", ""),
            ("gfx90a", "gfx90a:xnack+", "gfx90a:xnack+"),
            ("gfx90a:xnack+", "gfx90a", "gfx90a:xnack+"),
            ("gfx90a:xnack+", "gfx90a:xnack-", ""),
        ] {
            let fitted = OnlyArch::parse(only).unwrap().fit(&Arch::from_tool(chosen).unwrap());
            assert_eq!(fitted.map(|arch| arch.to_string()).unwrap_or_default(), built, "{only} {chosen}");
        }
    }
}
