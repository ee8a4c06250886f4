//! Relocatable device code that comes from elsewhere than an artifact's own sources.

use super::facts::{ArtifactFacts, Prebuilt, Toolchain};
use crate::binary::{ImageKind, Registration, Relocatable};
use crate::project::arch::{Arch, ArchRequest, Archs, Code};
use crate::project::{ArchList, Given, Model, Origin};
use crate::text::unique;

pub struct OpenInput {
    pub name: String,
    pub model: Model,
    archs: Archs,
    pub needs_clang: bool,
    pub needs_lto: bool,
}

impl OpenInput {
    pub fn of_file(file: &Prebuilt) -> impl Iterator<Item = Self> {
        file.members.iter().filter_map(|member| member.relocatable.as_ref()).map(
            |Relocatable { model, registration, images }| {
                let code = images.iter().filter(|image| image.kind != ImageKind::Ptx);
                let has = |kind| images.iter().any(|image| image.kind == kind);
                let mut archs =
                    Archs { machine: unique(code.map(|image| image.arch.clone())), ptx: Vec::new() };
                archs.ptx.extend(
                    images
                        .iter()
                        .filter(|image| image.kind == ImageKind::Ptx)
                        .filter_map(|image| image.arch.sm()),
                );
                let by_nvcc = *registration == Registration::Callback;
                let needs_lto = by_nvcc && has(ImageKind::Ir) && !has(ImageKind::Machine);
                Self { name: file.path.clone(), model: *model, archs, needs_clang: !by_nvcc, needs_lto }
            },
        )
    }

    pub fn of_library(library: &ArtifactFacts) -> impl Iterator<Item = Self> {
        let is_used =
            |toolchain: &&Toolchain| library.groups.iter().any(|group| group.model == Some(toolchain.model));
        library.toolchains.iter().filter(is_used).map(|toolchain| Self {
            name: format!("`{}`", library.name.value),
            model: toolchain.model,
            archs: toolchain.archs.clone(),
            needs_clang: !toolchain.is_nvcc(),
            needs_lto: false,
        })
    }

    /// Its architectures, which a dependent that names none takes over.
    pub fn requests(&self) -> ArchList {
        let machine = self.archs.machine.iter().map(|arch| ArchRequest::One(arch.clone(), Code::Usual));
        let ptx = self.archs.ptx.iter().map(|&sm| ArchRequest::One(Arch::Sm(sm), Code::PtxOnly));
        machine.chain(ptx).map(|request| Given::new(request, &Origin::Default)).collect()
    }
}
