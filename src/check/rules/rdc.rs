//! Device code that nothing links.

use super::{Case, Fault};
use crate::binary::CALLBACK_PREFIX;
use crate::check::object::State;
use crate::check::resolve::{Taken, printable};
use crate::check::{Extent, Finding, Output, Source};
use crate::error::Error;

pub fn check(case: &Case) -> Vec<Finding> {
    case.findings(case.resolved.taken.iter().filter_map(|each| unlinked(case, each)))
}

fn unlinked<'a>(case: &Case<'a>, culprit: &'a Taken) -> Option<Fault<'a>> {
    let (link, input) = (case.link, case.input(culprit));
    if matches!(input.source, Source::Own | Source::Linked)
        || link.output == Output::Archive
        || link.line.links_devices
    {
        return None;
    }
    // NVIDIA's device runtime is a part of every device link, and of no other.
    let is_registration = |name: &str| {
        name.starts_with(CALLBACK_PREFIX) && !name.contains("_cuda_device_runtime_")
            || name.starts_with("__hip_fatbin")
    };
    let mut needed = culprit.object.symbols.iter().filter(|symbol| symbol.state == State::Needed);
    let symbol = needed.find(|symbol| is_registration(&symbol.name) && !case.resolved.has(&symbol.name));
    let (note, vendors) = match symbol.map(|symbol| printable(&symbol.name)) {
        Some(name) if name.starts_with(CALLBACK_PREFIX) => {
            (format!("no input defines {name}"), "add the object that `nvcc -dlink` makes of it")
        }
        Some(name) => (format!("no input defines {name}"), "link with `clang -fgpu-rdc --hip-link`"),
        None if culprit.object.awaits_wrapper => (
            "a host linker would take it, but its kernels would be missing when the program runs".to_owned(),
            "link with clang and the offload flags that it was compiled with",
        ),
        None => return None,
    };
    let fix = match link.extent {
        Extent::Asked => format!("link with offcc, which does the device link, or {vendors}"),
        _ => format!("name {} among the sources, so that offcc device-links it", input.name),
    };
    let error =
        Error::build(format!("{} has relocatable device code that no device link covers", culprit.label));
    let is_fatal = !case.may_lack_inputs();
    Some(Fault { culprit, kind: String::new(), is_fatal, error: error.note(note).help(fix) })
}
