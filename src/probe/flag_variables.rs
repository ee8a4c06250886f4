//! Options in `CUDAFLAGS` and its like that choose what a setting chooses. The settings win, but not in silence.

use super::Prober;
use super::facts::{ArtifactFacts, Toolchain};
use crate::error::{Error, Result};
use crate::project::arch::{ArchRequest, Code};
use crate::project::{ArchList, Given, Key, Lto, Model, Origin, Runtime, offload_flags};
use crate::text::{Named, list, unique};

fn names(model: Model) -> &'static [&'static str] {
    match model {
        Model::Cuda => &["NVCC_PREPEND_FLAGS", "CUDAFLAGS", "NVCC_APPEND_FLAGS"],
        Model::Hip => &["HIPFLAGS"],
        Model::OpenMp => &[],
    }
}

pub fn requests(prober: &Prober, model: Model, implies_ptx: bool) -> Result<ArchList> {
    let mut requests = Vec::new();
    for &name in names(model) {
        for arch in offload_flags::take_archs(&mut prober.machine.var_args(name)?).names(implies_ptx) {
            requests.push(Given::new(ArchRequest::parse(&arch)?, &Origin::Variable(name.to_owned())));
        }
    }
    Ok(requests)
}

/// Holds the variables against what will be built from an artifact's own sources.
pub fn check(prober: &Prober, artifact: &ArtifactFacts) -> Result<()> {
    let is_used =
        |toolchain: &&Toolchain| artifact.groups.iter().any(|group| group.model == Some(toolchain.model));
    for toolchain in artifact.toolchains.iter().filter(is_used) {
        let is_read = |name: &&&str| toolchain.is_nvcc() || !name.starts_with("NVCC_");
        for &name in names(toolchain.model).iter().filter(is_read) {
            let (mut argv, origin) = (prober.machine.var_args(name)?, Origin::Variable(name.to_owned()));
            let archs = offload_flags::take_archs(&mut argv);
            for key in
                offload_flags::take_linking(&mut argv).into_iter().chain(archs.is_lto.then_some(Key::Lto))
            {
                check_linking(artifact, key, name).map_err(|error| error.at(&origin))?;
            }
            tell_of_unused(prober, artifact, toolchain.model, &archs.names(false), name)?;
            let linked = artifact.settings.runtime.as_ref().map_or(Runtime::Static, |given| given.value);
            if let Some(asked) =
                offload_flags::take_setting(&mut argv, Key::Runtime).filter(|own| own != linked.name())
            {
                prober.notice(format!("{name} asks for -cudart {asked} in vain; set `runtime`"));
            }
        }
    }
    Ok(())
}

/// They add a device link, which dependents have to know of, so a variable meant for any tool does not turn them on.
fn check_linking(artifact: &ArtifactFacts, key: Key, name: &str) -> Result<()> {
    let is_on = if key == Key::Rdc { artifact.settings.rdc } else { artifact.settings.lto.value != Lto::Off };
    if is_on {
        return Ok(());
    }
    Err(Error::input(format!("{name} asks for `{key}`, which is off for `{}`", artifact.name.value))
        .help(format!("set `{key}` to true, or take the option out of {name}")))
}

fn tell_of_unused(
    prober: &Prober,
    artifact: &ArtifactFacts,
    model: Model,
    archs: &[String],
    name: &str,
) -> Result<()> {
    let groups = || artifact.groups.iter().filter(|group| group.model == Some(model));
    let mut asked = Vec::new();
    for group in groups() {
        asked.extend(
            super::archs::requests(prober, &group.settings, model)?.into_iter().map(|given| given.value),
        );
    }
    let unused =
        |text: &String| match ArchRequest::parse(text).ok().filter(|request| !asked.contains(request))? {
            ArchRequest::One(arch, Code::PtxOnly) => {
                groups().all(|group| !group.archs.has_ptx(&arch)).then(|| text.clone())
            }
            ArchRequest::One(arch, _) => {
                groups().all(|group| !group.archs.machine.contains(&arch)).then(|| arch.to_string())
            }
            _ => Some(text.clone()),
        };
    let unused = unique(archs.iter().filter_map(unused));
    if !unused.is_empty() {
        prober.notice(format!(
            "{name} asks for {} in vain, since its architectures count only where no others are named",
            list(unused)
        ));
    }
    Ok(())
}
