//! The device links of an artifact: one for each model, over its own units and those of `later` libraries.

use super::members::Choice;
use super::planner::{Planner, Stem};
use super::seal;
use super::unit::Unit;
use crate::error::{Error, Result};
use crate::graph::File;
use crate::probe::facts::Toolchain;
use crate::project::arch::Arch;
use crate::project::{Lto, Model};
use crate::text::Named;

pub fn check_lto(planner: &Planner, toolchain: &Toolchain) -> Result<()> {
    let lto = &planner.settings.lto;
    let lacks_thin = |arch: &Arch| lto.value == Lto::Thin && !toolchain.pipeline().has_thin_lto(arch);
    let Some(arch) = toolchain.archs.passes().into_iter().find(lacks_thin) else { return Ok(()) };
    let compiler = if toolchain.is_nvcc() { "nvcc" } else { "clang" };
    Err(Error::input(format!(
        "there is no thin LTO for {} on {arch} under {compiler}",
        toolchain.model.title()
    ))
    .at(&lto.origin)
    .help("set lto = true for full LTO; thin works for HIP and for OpenMP's host device"))
}

/// What goes into one device link.
pub struct Inputs {
    pub stem: Stem,
    pub units: Vec<Unit>,
}

impl Inputs {
    /// `None` if there is nothing of this toolchain's model to link.
    pub fn new(planner: &Planner, toolchain: &Toolchain, own: &[Unit]) -> Result<Option<Self>> {
        let mut units: Vec<Unit> = own.to_vec();
        for &index in &planner.artifact.absorbs {
            let library = &planner.facts.artifacts[index].name.value;
            let theirs = planner.earlier[index].units.iter();
            units.extend(
                theirs.map(|unit| Unit { label: format!("{} of `{library}`", unit.label), ..unit.clone() }),
            );
        }
        units.retain(|unit| unit.model == toolchain.model);
        for arch in toolchain.archs.passes() {
            units
                .iter()
                .try_for_each(|unit| unit.check_covers(&arch, planner.name()))
                .map_err(|error| error.at(&planner.artifact.name.origin))?;
        }
        let mut stem = planner.stem();
        stem.subject.lto = Some(planner.settings.lto.value.name());
        if toolchain.model == Model::OpenMp && planner.artifact.toolchains.len() > 1 {
            stem.name.push_str(".openmp");
        }
        Ok((!units.is_empty()).then_some(Self { stem, units }))
    }
}

/// Links the device code, and gives ordinary objects that hold it with its host code. With no `choice`, they hold
/// every unit.
pub fn sealed_objects(planner: &mut Planner, own: &[Unit], mut choice: Option<Choice>) -> Result<Vec<File>> {
    let (mut objects, mut links) = (Vec::new(), Vec::new());
    for toolchain in &planner.artifact.toolchains {
        links.extend(Inputs::new(planner, toolchain, own)?.map(|inputs| (toolchain, inputs)));
    }
    if let Some(choice) = &mut choice {
        let certain =
            links.iter().flat_map(|(_, inputs)| &inputs.units).filter(|unit| choice.member(unit).is_none());
        choice.link = choice.link.clone().inputs(certain.map(|unit| &unit.object));
    }
    for (toolchain, inputs) in links {
        let pipeline = toolchain.pipeline();
        if planner.facts.target.is_windows() {
            objects.extend(pipeline.link_for_coff(planner, toolchain, &inputs)?);
        } else {
            let registration = pipeline.link(planner, toolchain, &inputs)?;
            objects.push(seal::seal(planner, toolchain, &inputs.units, &registration, choice.as_ref())?);
        }
    }
    Ok(objects)
}
