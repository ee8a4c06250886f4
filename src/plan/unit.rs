//! What compiling leaves for the links.

use super::members::Member;
use crate::binary::{ImageKind, Registration};
use crate::error::{Error, Result};
use crate::graph::File;
use crate::project::Model;
use crate::project::arch::Arch;
use crate::text::{list, unique};

#[derive(Clone, Debug, Default)]
pub struct Compiled {
    /// Objects that any linker can take.
    pub objects: Vec<File>,
    /// Objects that hold compiler IR for host LTO, and so cannot be merged with others.
    pub lto_objects: Vec<File>,
    pub units: Vec<Unit>,
    /// Prebuilt archives, and those of their members that need no device link.
    pub archives: Vec<File>,
    pub members: Vec<File>,
    /// The units from those archives that a link may do without.
    pub optional: Vec<Member>,
}

/// An object whose device code waits for a device link.
#[derive(Clone, Debug)]
pub struct Unit {
    pub label: String,
    pub model: Model,
    pub registration: Registration,
    pub object: File,
    pub parts: Vec<Part>,
}

/// A unit's device code in one form, for one architecture.
#[derive(Clone, Debug)]
pub struct Part {
    pub arch: Arch,
    pub kind: ImageKind,
    /// The host object itself where the device linker looks inside that.
    pub file: File,
}

impl Part {
    fn suits(&self, target: &Arch) -> bool {
        match (&self.arch, target) {
            (Arch::Sm(own), Arch::Sm(target)) if self.kind == ImageKind::Machine => {
                own.machine_code_suits(*target)
            }
            (Arch::Sm(own), Arch::Sm(target)) => own.source_suits(*target),
            (Arch::Gfx(own), Arch::Gfx(target)) => own.suits(target),
            (own, target) => own == target,
        }
    }
}

impl Unit {
    /// The code of this `kind` that comes closest to `target`.
    pub fn best(&self, target: &Arch, kind: ImageKind) -> Option<&Part> {
        self.parts.iter().filter(|part| part.kind == kind && part.suits(target)).max_by_key(|part| &part.arch)
    }

    /// Bitcode that LLVM can link. nvcc's IR is of another dialect.
    pub fn bitcode(&self, target: &Arch) -> Option<&File> {
        self.best(target, ImageKind::Ir)
            .filter(|_| self.registration != Registration::Callback)
            .map(|part| &part.file)
    }

    /// nvlink only warns about an object that has nothing for its architecture, and leaves it out.
    pub fn check_covers(&self, target: &Arch, artifact: &str) -> Result<()> {
        if self.parts.iter().any(|part| part.suits(target)) {
            return Ok(());
        }
        let own = list(unique(self.parts.iter().map(|part| &part.arch)));
        Err(Error::input(format!(
            "`{artifact}` is device-linked for {target}, but {} has code only for {own}",
            self.label
        ))
        .help(format!(
            "build {} for {target} too, or give `{artifact}` an `arch` that both have",
            self.label
        )))
    }
}
