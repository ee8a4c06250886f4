//! HIP's device link for Windows.

use super::hip;
use crate::binary::Registration;
use crate::error::Result;
use crate::graph::{File, Job, Kind, Step};
use crate::plan::device_link::Inputs;
use crate::plan::planner::Planner;
use crate::plan::{identity, seal};
use crate::probe::facts::{Toolchain, Version};
use crate::text::fingerprint;
use crate::toolchain::no_coff_link;

/// Before it, all HIP objects call their code `__hip_fatbin`, so a second library would get the first one's.
const OLDEST_CLANG: Version = Version(19, 0);

pub fn link(planner: &mut Planner, toolchain: &Toolchain, inputs: &Inputs) -> Result<Vec<File>> {
    if toolchain.clang().version < OLDEST_CLANG {
        let help =
            format!("use clang {} or later (HIP SDK 6.2), or turn `rdc` and `lto` off", OLDEST_CLANG.0);
        return Err(no_coff_link(planner, &format!("HIP under {}", toolchain.clang()), &help));
    }
    let (Inputs { stem, units }, target) = (inputs, &planner.facts.target);
    let code = hip::link(planner, toolchain, stem, units)?;
    let bundle = hip::bundle(planner, toolchain, planner.settings, stem, &code)?;

    // The new driver's objects do not name their code, so a linker would leave it in its archive.
    let labels = Vec::from_iter(units.iter().map(|unit| &unit.label));
    let link = (
        &planner.facts.namespace,
        planner.name(),
        identity::of_artifact(planner.facts, planner.artifact),
        labels,
    );
    let name = format!("__hip_fatbin_{}", fingerprint(&format!("{link:?}")));
    let mut objects = Vec::new();
    for (number, unit) in units.iter().enumerate() {
        let copy = stem.file(&format!(".hip.{number}{}", target.object_suffix()));
        let job = Job::step(Kind::Seal, &planner.subject, Step::AddReference).output(&copy);
        objects.push(match unit.registration {
            Registration::Entries => planner.add(job.input(&unit.object).arg(&name)),
            _ => unit.object.clone(),
        });
    }
    let (source, symbols) = seal::hip_registration(planner, &bundle, &objects);
    // cl has no inline assembly.
    let clang = toolchain.clang();
    let job = Job::tool(Kind::HostCompile, &planner.subject, &clang.path).args(clang.flags(target));
    let job = job.args(["-O1", "-I.", "-c", "-xc"]).input(&source).reads([&bundle, &symbols]);
    objects.push(
        planner.add(job.to(&stem.file(&format!(".hip.register{}", target.object_suffix()))).in_out_dir()),
    );
    Ok(objects)
}
