//! What a GPU gets from a file: machine code, code for its driver to compile, or nothing.

use std::collections::HashSet;

use super::contents::{Container, Contents, Format, Image, Kind, Role};
use crate::project::arch::{Arch, GENERIC, Gfx, Scope, Sm, TEGRA, Vendor};
use crate::text::{list, named_enum, unique};

named_enum! {
    /// From the best to the worst.
    pub enum Gets {
        Machine = "machine",
        Jit = "jit",
        Nothing = "nothing",
    }
}

pub struct Verdict {
    /// The worst of `answers`, since one container with no fitting image breaks the launch of its kernels.
    pub gets: Gets,
    pub answers: Vec<Answer>,
}

pub struct Answer {
    /// An index into the containers.
    pub container: usize,
    pub gets: Gets,
    pub reasons: Vec<String>,
}

pub fn judge(contents: &Contents, gpu: &Arch) -> Verdict {
    let link_inputs: Vec<&Container> =
        contents.containers.iter().filter(|container| container.role == Role::LinkInput).collect();
    let linked: HashSet<&str> =
        link_inputs.iter().flat_map(|input| input.kernels()).map(|kernel| &*kernel.symbol).collect();
    let can_link_anew = link_inputs.iter().all(|input| choose(input, gpu).0 != Gets::Nothing);

    let answer = |(index, container): (usize, &Container)| {
        let (mut gets, mut reasons) = choose(container, gpu);
        if gets == Gets::Nothing && container.kernels().any(|kernel| linked.contains(&*kernel.symbol)) {
            if can_link_anew {
                gets = Gets::Jit;
                reasons = vec!["the driver links anew the relocatable code that its objects keep".to_owned()];
            } else {
                reasons.push(
                    "the driver cannot link it anew, as one of its objects has no fitting PTX".to_owned(),
                );
            }
        }
        Answer { container: index, gets, reasons }
    };
    let answers: Vec<Answer> = that_matter(contents, gpu.vendor()).into_iter().map(answer).collect();
    Verdict { gets: answers.iter().map(|answer| answer.gets).max().unwrap_or(Gets::Nothing), answers }
}

/// Leaves out the containers that no launch on this GPU depends on, unless there are no others.
fn that_matter(contents: &Contents, vendor: Vendor) -> Vec<(usize, &Container)> {
    // OpenMP's offload binaries are the only ones that serve every vendor.
    let is_for_vendor = |container: &Container| {
        container.format == Format::Offload
            || container.images.iter().any(|image| self::vendor(image) == Some(vendor))
    };
    // nvcc links an empty fatbinary for its default architecture into each program.
    let is_needed = |container: &Container| {
        container.role == Role::Relocatable
            || container.images.iter().any(|image| image.kernels.as_ref().is_none_or(|all| !all.is_empty()))
    };
    let tests: [&dyn Fn(&Container) -> bool; 4] =
        [&|container| container.role != Role::LinkInput, &is_needed, &is_for_vendor, &|container| {
            container.role != Role::Embedded
        }];
    let mut kept: Vec<_> = contents.containers.iter().enumerate().collect();
    for test in tests {
        if kept.iter().any(|(_, container)| test(container)) {
            kept.retain(|(_, container)| test(container));
        }
    }
    kept
}

fn arch(image: &Image) -> Option<Arch> {
    Arch::from_tool(&image.arch).or_else(|| (image.arch == Arch::Host.to_string()).then_some(Arch::Host))
}

fn vendor(image: &Image) -> Option<Vendor> {
    arch(image).map(|arch| arch.vendor())
}

/// What `gpu` gets from one container, and why. An AMD GPU has every feature either on or off, so where `gpu`
/// leaves one open, both must work.
fn choose(container: &Container, gpu: &Arch) -> (Gets, Vec<String>) {
    let best = |gpu: &Arch| {
        let fitting =
            container.images.iter().filter_map(|image| Some((fit(image, container, gpu).ok()?, image)));
        // The newest, and then the most particular.
        let closeness = |image: &Image| (!image.arch.contains("generic"), arch(image));
        fitting.min_by_key(|(gets, image)| (*gets, std::cmp::Reverse(closeness(image))))
    };
    let chosen: Option<Vec<(Gets, &Image)>> = settings(gpu).iter().map(best).collect();
    if let Some(chosen) = chosen {
        let gets = chosen.iter().map(|(gets, _)| *gets).max().unwrap_or(Gets::Nothing);
        return (gets, unique(chosen.iter().map(|(gets, image)| why_it_fits(*gets, image, container, gpu))));
    }
    let mut misfits: Vec<(&str, Kind, Vec<&str>)> = Vec::new();
    for image in &container.images {
        let Err(rule) = fit(image, container, gpu) else { continue };
        match misfits.iter_mut().find(|misfit| (misfit.0, misfit.1) == (rule, image.kind)) {
            Some(misfit) => misfit.2.push(&image.arch),
            None => misfits.push((rule, image.kind, vec![&image.arch])),
        }
    }
    let reason = |(rule, kind, archs)| format!("{} for {} {rule}", noun(kind), list(unique::<&str>(archs)));
    (Gets::Nothing, misfits.into_iter().map(reason).collect())
}

/// `gpu` with each combination of the features that it leaves open.
fn settings(gpu: &Arch) -> Vec<Arch> {
    let Arch::Gfx(gfx) = gpu else { return vec![gpu.clone()] };
    let values = |name: &str| match gfx.features.iter().find(|feature| feature.starts_with(name)) {
        Some(feature) => vec![feature.clone()],
        None => vec![format!("{name}-"), format!("{name}+")],
    };
    let with = |features| Arch::Gfx(Gfx { processor: gfx.processor.clone(), features });
    let with_sramecc =
        |sramecc: String| values("xnack").into_iter().map(move |xnack| vec![sramecc.clone(), xnack]);
    values("sramecc").into_iter().flat_map(with_sramecc).map(with).collect()
}

/// What `gpu` gets from `image`, or the rule that stands in the way.
fn fit(image: &Image, container: &Container, gpu: &Arch) -> Result<Gets, &'static str> {
    let gets = match image.kind {
        Kind::Unknown => return Err("cannot be judged"),
        Kind::Machine => Gets::Machine,
        Kind::Ir if container.role == Role::Relocatable => Gets::Machine,
        // Only OpenMP's runtime has a compiler for bitcode.
        Kind::Ir if container.format != Format::Offload => return Err("needs a device link"),
        Kind::Ir | Kind::Ptx | Kind::Spirv => Gets::Jit,
    };
    match (arch(image), gpu) {
        (Some(Arch::Sm(own)), Arch::Sm(gpu)) => fit_nvidia(own, image.kind, gpu.number)?,
        (Some(Arch::Gfx(own)), Arch::Gfx(_)) if own.is_spirv() => {}
        (Some(Arch::Gfx(own)), Arch::Gfx(gpu)) => fit_amd(own, gpu)?,
        (Some(Arch::Host), Arch::Host) => {}
        _ => return Err("is for another kind of device"),
    }
    Ok(gets)
}

fn fit_nvidia(own: Sm, kind: Kind, gpu: u32) -> Result<(), &'static str> {
    // A GPU has all the features of its own `a` form.
    let target = Sm { number: gpu, scope: Scope::Exact };
    let suits = if kind == Kind::Machine { own.machine_code_suits(target) } else { own.source_suits(target) };
    let is_portable = kind != Kind::Machine && own.scope == Scope::Portable;
    let crosses_tegra = own.number != gpu && (TEGRA.contains(&own.number) || TEGRA.contains(&gpu));
    match own.scope {
        _ if suits && (is_portable || !crosses_tegra) => Ok(()),
        _ if suits => Err("is not promised to run: a Tegra GPU shares such code with no other"),
        _ if own.number > gpu => Err("needs a newer GPU"),
        Scope::Exact => Err("runs only on that very GPU, because of the `a`"),
        Scope::Family => Err("runs only within that family, because of the `f`"),
        Scope::Portable => Err("runs only within the same major version"),
    }
}

fn fit_amd(mut own: Gfx, gpu: &Gfx) -> Result<(), &'static str> {
    if let Some((_, members)) = GENERIC.iter().find(|(name, _)| *name == own.processor) {
        if !members.split(' ').any(|member| member == gpu.processor) {
            return Err("stands for other processors");
        }
        own.processor.clone_from(&gpu.processor);
    }
    let is_opposed = |feature: &String| {
        gpu.features.iter().any(|set| set != feature && set[..set.len() - 1] == feature[..feature.len() - 1])
    };
    match own.suits(gpu) {
        true => Ok(()),
        false if own.processor != gpu.processor => Err("runs only on the processor that it names"),
        false if own.features.iter().any(is_opposed) => Err("needs a feature to be set the other way"),
        false => Err("runs only with those settings; give the GPU's whole target id, as rocminfo shows it"),
    }
}

fn why_it_fits(gets: Gets, image: &Image, container: &Container, gpu: &Arch) -> String {
    let how = match (&image.ptx_version, arch(image)) {
        (Some(version), _) => format!("is compiled by the driver, which must know PTX ISA {version}"),
        _ if gets == Gets::Jit => "is compiled by the runtime".to_owned(),
        _ if image.kind == Kind::Ir => "is compiled by the device link".to_owned(),
        (_, Some(Arch::Sm(own))) if gpu.sm().is_some_and(|gpu| gpu.number != own.number) => {
            "runs on later minor versions too".to_owned()
        }
        _ if image.arch.contains("generic") => {
            "covers this processor, under a runtime that knows generic targets".to_owned()
        }
        _ => "is made for this GPU".to_owned(),
    };
    let waits = container.role == Role::Relocatable && image.kind != Kind::Ir;
    format!(
        "{} for {} {how}{}",
        noun(image.kind),
        image.arch,
        if waits { ", after a device link" } else { "" }
    )
}

pub fn noun(kind: Kind) -> &'static str {
    match kind {
        Kind::Machine => "machine code",
        Kind::Ptx => "PTX",
        Kind::Ir => "IR",
        Kind::Spirv => "SPIR-V",
        Kind::Unknown => "unknown code",
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    include!("../../templates/image_rank.rs");

    #[test]
    fn the_generated_look_up_follows_the_same_rules() {
        let numbers = [53, 70, 72, 75, 80, 86, 87, 89, 90, 100, 101, 103, 110, 120, 121];
        let kinds = [("sm", Kind::Machine), ("compute", Kind::Ptx)];
        for (own, gpu) in numbers.iter().flat_map(|&own| numbers.map(|gpu| (own, gpu))) {
            for scope in [Scope::Portable, Scope::Family, Scope::Exact] {
                let own = Sm { number: own, scope };
                for (prefix, kind) in kinds {
                    let (arch, name) = (format!("{prefix}_{}", own.digits()), format!("sm_{gpu}"));
                    let runs = rank(&arch, &name, &TEGRA, &GENERIC).is_some();
                    assert_eq!(runs, fit_nvidia(own, kind, gpu).is_ok(), "{arch} on {name}");
                }
            }
        }
        let ids = |processors: Vec<&str>| -> Vec<String> {
            let features = ["", ":xnack+", ":xnack-", ":sramecc+:xnack-"];
            processors.iter().flat_map(|name| features.map(|feature| format!("{name}{feature}"))).collect()
        };
        let members: Vec<&str> =
            GENERIC.iter().flat_map(|(_, members)| members.split(' ')).chain(["gfx90a"]).collect();
        for own in ids(GENERIC.iter().map(|(name, _)| *name).chain(members.iter().copied()).collect()) {
            for gpu in ids(members.clone()) {
                let fits = fit_amd(Gfx::parse(&own).unwrap(), &Gfx::parse(&gpu).unwrap()).is_ok();
                assert_eq!(rank(&own, &gpu, &TEGRA, &GENERIC).is_some(), fits, "{own} on {gpu}");
            }
        }
        for (gpu, runs) in [("sm86", true), ("8.6", true), ("86", true), ("gfx90a", false), ("host", false)] {
            assert_eq!(rank("compute_80", gpu, &TEGRA, &GENERIC).is_some(), runs, "{gpu}");
        }
        let on_gfx1100 = |arch| rank(arch, "gfx1100", &TEGRA, &GENERIC);
        assert!(on_gfx1100("gfx1100") > on_gfx1100("gfx11-generic"));
    }
}
