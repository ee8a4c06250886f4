//! Inputs whose device code no one GPU can run. It takes `inspect`'s readers, which only the command has.

use std::cell::OnceCell;
use std::collections::{BTreeMap, HashSet};

use super::Case;
use crate::binary::contents::{self, Contents, Image, Kind, Role};
use crate::binary::launch::{Gets, judge};
use crate::check::resolve::{Taken, printable};
use crate::check::{Extent, Finding, Source, some_of};
use crate::error::Error;
use crate::project::arch::{Arch, Gfx, Sm, Vendor};
use crate::text::unique;

/// More than all vendors have made, but few enough to try each whatever a damaged file claims.
const MOST_GPUS: usize = 400;

/// An input counts with all its objects, as a library may have one for each architecture. So do this build's
/// own sources, which may differ on purpose.
type Party<'a> = Vec<Code<'a>>;

/// Read on demand: mostly, the first object of each input settles the matter.
struct Code<'a> {
    case: &'a Case<'a>,
    object: &'a Taken,
    contents: OnceCell<Contents>,
}

impl Code<'_> {
    /// Damaged device code is nothing to a host link, and so is code that has no kernel to launch.
    fn contents(&self) -> &Contents {
        self.contents.get_or_init(|| {
            let data = self.case.resolved.bytes(self.object);
            let mut contents =
                data.and_then(|data| contents::read(&data, &|_| Ok(Vec::new()))).unwrap_or_default();
            contents.containers.retain(|container| match container.role {
                Role::Embedded => false,
                Role::Relocatable | Role::LinkInput => true,
                Role::Loadable => container
                    .images
                    .iter()
                    .any(|image| image.kernels.as_ref().is_none_or(|all| !all.is_empty())),
            });
            contents
        })
    }

    fn images(&self) -> impl Iterator<Item = &Image> {
        self.contents().containers.iter().flat_map(|container| &container.images)
    }

    fn archs(&self) -> impl Iterator<Item = Arch> {
        self.images().filter_map(|image| Arch::from_tool(&image.arch))
    }

    fn runs_on(&self, gpu: &Arch) -> bool {
        judge(self.contents(), gpu).gets != Gets::Nothing
    }
}

pub fn check(case: &Case) -> Vec<Finding> {
    let is_asked = case.link.extent == Extent::Asked;
    let mut parties: BTreeMap<Option<usize>, Party> = BTreeMap::new();
    // Vendors' shared libraries are too large to read before each link.
    let objects = case.resolved.taken.iter().filter(|each| is_asked || !each.object.is_shared);
    for object in objects.filter(|each| each.object.has_device_code) {
        let key = (case.input(object).source != Source::Own).then_some(object.input);
        parties.entry(key).or_default().push(Code { case, object, contents: OnceCell::new() });
    }
    let finding = |vendor: Vendor| {
        let is_theirs = |party: &&Party| {
            let first = party.iter().find(|code| code.archs().next().is_some());
            first.is_some_and(|code| code.archs().any(|arch| arch.vendor() == vendor))
        };
        let parties: Vec<&Party> = parties.values().filter(|_| parties.len() > 1).filter(is_theirs).collect();
        // A host link works even so, and the program may choose between the inputs when it runs.
        (parties.len() > 1 && !share_a_gpu(&parties, vendor)).then(|| Finding {
            error: Error::build("the inputs have no GPU architecture in common")
                .notes(parties.iter().map(|party| describe(party)))
                .help(
                    "rebuild them with one that all share; `offcc inspect --runs-on` tells what a GPU lacks",
                ),
            is_certain: is_asked,
        })
    };
    [Vendor::Nvidia, Vendor::Amd].into_iter().filter_map(finding).collect()
}

fn share_a_gpu(parties: &[&Party], vendor: Vendor) -> bool {
    let archs =
        parties.iter().copied().flatten().flat_map(Code::archs).filter(|arch| arch.vendor() == vendor);
    let mut tried = HashSet::new();
    let mut gpus = archs.flat_map(gpus_of).filter(|gpu| tried.insert(gpu.clone())).take(MOST_GPUS);
    gpus.any(|gpu| parties.iter().all(|party| party.iter().any(|code| code.runs_on(&gpu))))
}

/// The GPU that an architecture is named after, in each of its modes. A generic one has its first member.
fn gpus_of(arch: Arch) -> Vec<Arch> {
    let Arch::Gfx(Gfx { processor, .. }) = arch else {
        return Vec::from_iter(arch.sm().map(|sm| Arch::Sm(Sm::portable(sm.number))));
    };
    let processor = match processor.strip_suffix("-generic") {
        Some(family) if family.contains('-') => family.replace('-', "") + "0",
        Some(family) => format!("{family}00"),
        None => processor,
    };
    let modes = ["sramecc+:xnack+", "sramecc+:xnack-", "sramecc-:xnack+", "sramecc-:xnack-"];
    modes.iter().filter_map(|mode| Gfx::parse(&format!("{processor}:{mode}")).map(Arch::Gfx)).collect()
}

fn describe(party: &Party) -> String {
    let name = |image: &Image| match image.kind {
        Kind::Ptx => printable(&image.arch.replacen("sm_", "compute_", 1)),
        _ => printable(&image.arch),
    };
    let labels =
        party.iter().filter(|code| code.images().next().is_some()).map(|code| code.object.label.clone());
    let archs = unique(party.iter().flat_map(Code::images).map(name));
    format!("{}: {}", some_of(labels.collect()), some_of(archs))
}
