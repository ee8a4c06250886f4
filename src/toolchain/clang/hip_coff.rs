//! HIP's device link for Windows.

use super::hip;
use crate::binary::Registration;
use crate::error::Result;
use crate::graph::{File, Job, Kind, Step};
use crate::plan::device_link::Inputs;
use crate::plan::planner::Planner;
use crate::probe::facts::{Toolchain, Version};
use crate::text::fill;
use crate::toolchain::no_coff_link;

/// Before it, all HIP objects call their code `__hip_fatbin`, so a second library would get the first one's.
const OLDEST_CLANG: Version = Version(19, 0);

pub fn link(planner: &mut Planner, toolchain: &Toolchain, inputs: &Inputs) -> Result<File> {
    if let Some(unit) = inputs.units.iter().find(|unit| unit.registration == Registration::Entries) {
        let whose = format!("{}, which clang's new driver compiled", unit.label);
        let help = "compile it with offcc or with --no-offload-new-driver, under a clang that still has the old driver";
        return Err(no_coff_link(planner, &whose, help));
    }
    if toolchain.clang().version < OLDEST_CLANG {
        let help =
            format!("use clang {} or later (HIP SDK 6.2), or turn `rdc` and `lto` off", OLDEST_CLANG.0);
        return Err(no_coff_link(planner, &format!("HIP under {}", toolchain.clang()), &help));
    }
    let (Inputs { stem, units }, target) = (inputs, &planner.facts.target);
    let code = hip::link(planner, toolchain, stem, units)?;
    let bundle = hip::bundle(planner, toolchain, planner.settings, stem, &code)?;
    let list =
        Job::step(Kind::Generate, &planner.subject, Step::HipSymbols).output(&stem.file(".hip.symbols.h"));
    let symbols = planner.add(list.inputs(units.iter().map(|unit| &unit.object)));
    let values = [("IMAGE", bundle.text()), ("SYMBOLS", symbols.text())];
    let text = fill(include_str!("../../../templates/image_coff.c"), &values);
    let source = planner.write(&stem.file(".hip.image.c"), text);
    // cl has no inline assembly.
    let clang = toolchain.clang();
    let job = Job::tool(Kind::HostCompile, &planner.subject, &clang.path).args(clang.flags(target));
    let job = job.args(["-I.", "-c", "-xc"]).input(&source).reads([&bundle, &symbols]);
    Ok(planner.add(job.to(&stem.file(&format!(".hip.image{}", target.object_suffix()))).in_out_dir()))
}
