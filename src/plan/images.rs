//! Device-only artifacts: images that a program loads through the driver's API.

use super::device_link::Inputs;
use super::planner::{Planned, Planner, Stem};
use super::{compile_all, unresolved};
use crate::error::{Error, Result};
use crate::graph::{File, Image};
use crate::probe::facts::Toolchain;
use crate::project::arch::{Arch, Archs};
use crate::project::{Format, Model};

/// Images by architecture. A fatbinary has none.
pub type Built = Vec<(Option<Arch>, File)>;

pub fn plan(planner: &mut Planner, format: Format) -> Result<Planned> {
    let toolchain = check(planner, format).map_err(|error| error.at(&planner.artifact.name.origin))?;
    let mut planned = Planned::default();
    if planner.settings.rdc {
        let units = compile_all(planner)?.units;
        let Some(inputs) = Inputs::new(planner, toolchain, &units)? else { return Ok(planned) };
        let built = toolchain.pipeline().link_images(planner, toolchain, &inputs, format)?;
        publish(planner, &planner.stem(), planner.name(), format, &toolchain.archs, built, &mut planned)?;
        return Ok(planned);
    }
    for group in &planner.artifact.groups {
        for (path, built) in group.sources.iter().zip(toolchain.pipeline().images(planner, group, format)?) {
            publish(planner, &planner.source(path).stem, path, format, &group.archs, built, &mut planned)?;
        }
    }
    Ok(planned)
}

fn check<'a>(planner: &Planner<'a>, format: Format) -> Result<&'a Toolchain> {
    let artifact = planner.artifact;
    let model = if format == Format::Hsaco { Model::Hip } else { Model::Cuda };
    let sources = artifact
        .groups
        .iter()
        .filter(|group| group.model != Some(model))
        .flat_map(|group| group.sources.first());
    let inputs = artifact
        .prebuilt
        .iter()
        .filter(|input| input.members.iter().all(|member| member.relocatable.is_none()));
    let stray = sources.chain(inputs.map(|input| &input.path)).next();
    artifact.toolchains.iter().find(|toolchain| toolchain.model == model).filter(|_| stray.is_none()).ok_or_else(|| {
        let stray = stray.map_or("its input", String::as_str);
        Error::input(format!("the format `{format}` is made from {} alone, which `{stray}` is not", model.title()))
            .help("use ptx, cubin or fatbin for CUDA and hsaco for HIP, and keep other sources out of this artifact")
    })
}

pub fn by_arch(images: Vec<(Arch, File)>) -> Built {
    images.into_iter().map(|(arch, file)| (Some(arch), file)).collect()
}

fn publish(
    planner: &mut Planner,
    stem: &Stem,
    source: &str,
    format: Format,
    archs: &Archs,
    built: Built,
    planned: &mut Planned,
) -> Result<()> {
    if built.is_empty() {
        let error =
            Error::input(format!("no {format} can be made of `{source}`")).at(&planner.artifact.name.origin);
        return Err(match format {
            Format::Ptx => error
                .note(
                    "with `rdc` the device code is linked, and a link without `lto` gives only machine code",
                )
                .help("turn `rdc` off, if no file uses the device code of another")
                .help("or set lto = true, which links PTX, and use inputs that were built with it"),
            _ => error.help("add an sm_ architecture to `arch`"),
        });
    }
    let module = if planner.settings.rdc { source.to_owned() } else { Image::module_of(source) };
    for (arch, file) in built {
        let tag = match &arch {
            Some(Arch::Sm(sm)) if !archs.machine.contains(&Arch::Sm(*sm)) => {
                format!(".{}", sm.virtual_name())
            }
            Some(arch) => format!(".{}", arch.file_tag()),
            None => String::new(),
        };
        let subject = arch.as_ref().map_or(stem.subject.clone(), |arch| stem.subject.arch(arch));
        let name = format!("{}/{module}{tag}.{format}", planner.name());
        let file = match format {
            Format::Ptx => unresolved::publish(planner, &subject, archs, &file, name),
            _ => planner.publish(&subject, &file, name),
        };
        let code = match arch {
            Some(arch) if format == Format::Ptx => {
                Archs { machine: Vec::new(), ptx: arch.sm().into_iter().collect() }
            }
            Some(arch) => Archs { machine: vec![arch], ptx: Vec::new() },
            None => archs.clone(),
        };
        planned.files.push(file.clone());
        planned.images.push(Image { module: module.clone(), archs: code.names(), file, signatures: None });
    }
    Ok(())
}
