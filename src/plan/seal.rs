//! Seals linked device code: its host objects and the code that registers it become one ordinary object,
//! which shares no registration symbol or section with any other.

use super::identity;
use super::members::Choice;
use super::planner::Planner;
use super::unit::Unit;
use crate::binary::Registration;
use crate::error::{Error, Result};
use crate::graph::{File, Job, Kind, Step};
use crate::probe::facts::Toolchain;
use crate::project::{ArtifactKind, Language, Model};
use crate::text::fill;
use crate::toolchain::host;

/// The names that every device link has. Those of single objects are unique already.
const PRIVATE_SYMBOLS: &[&str] = &[
    "offcc_entries_*",
    "__cudaRegisterLinkedBinary*_cuda_device_runtime_*",
    "__hip_fatbin*",
    "__hip_gpubin_handle*",
    // OpenMP names a target region by its file's inode, its function and its line, whatever the flags.
    ".__omp_offloading_*.region_id",
    ".offloading.entry.*",
    ".omp_offloading.entry.*",
];

fn file(planner: &Planner, model: Model, suffix: &str) -> File {
    planner.stem().file(&format!(".{model}{suffix}"))
}

fn source(planner: &mut Planner, model: Model, template: &str, values: &[(&str, &str)]) -> File {
    let shared = [include_str!("../../templates/image.h"), include_str!("../../templates/entries.h")];
    let text =
        [if model == Model::OpenMp { shared[0].to_owned() } else { shared.join("\n") }, template.to_owned()]
            .join("\n");
    planner.write(&file(planner, model, ".register.c"), fill(&text, values))
}

/// `reads` are the files that the `source` includes.
fn compile(planner: &mut Planner, model: Model, source: &File, reads: &[&File]) -> File {
    let job = host::driver(planner, Kind::HostCompile, Language::C)
        .args(["-O1", "-fPIC", "-I.", "-c", "-xc"])
        .input(source);
    planner.add(job.to(&file(planner, model, ".register.o")).reads(reads.iter().copied()).in_out_dir())
}

pub fn merge_registrations(planner: &mut Planner, lists: &[File], output: &File) -> File {
    planner.add(
        Job::step(Kind::Generate, &planner.subject, Step::MergeRegistrations).output(output).inputs(lists),
    )
}

pub fn register_cuda(planner: &mut Planner, fatbin: &File, lists: &[File]) -> File {
    let callbacks = merge_registrations(planner, lists, &file(planner, Model::Cuda, ".callbacks.h"));
    let values = [("API", "cuda"), ("IMAGE", fatbin.text()), ("CALLBACKS", callbacks.text())];
    let source = source(planner, Model::Cuda, include_str!("../../templates/register_cuda.c"), &values);
    compile(planner, Model::Cuda, &source, &[fatbin, &callbacks])
}

/// The source that registers `bundle` for the `objects`, and the list of their symbols that it includes.
pub fn hip_registration(planner: &mut Planner, bundle: &File, objects: &[File]) -> (File, File) {
    let list = Job::step(Kind::Generate, &planner.subject, Step::HipSymbols);
    let symbols = planner.add(list.output(&file(planner, Model::Hip, ".symbols.h")).inputs(objects));
    let values = [("API", "hip"), ("IMAGE", bundle.text()), ("SYMBOLS", symbols.text())];
    (source(planner, Model::Hip, include_str!("../../templates/register_hip.c"), &values), symbols)
}

pub fn register_hip(planner: &mut Planner, bundle: &File, units: &[Unit]) -> File {
    let objects = Vec::from_iter(units.iter().map(|unit| unit.object.clone()));
    let (source, symbols) = hip_registration(planner, bundle, &objects);
    compile(planner, Model::Hip, &source, &[bundle, &symbols])
}

pub fn register_openmp(planner: &mut Planner, package: &File, count: usize) -> File {
    // LLVM's tools list the first kind of section, but a link by clang would take it for unlinked code.
    let section = match planner.artifact.kind {
        ArtifactKind::Static => r#".llvm.offloading.relocatable,\"a\""#,
        _ => r#".llvm.offloading.linked,\"a\",%0x6fff4c0b"#,
    };
    let values = [("IMAGE", package.text()), ("COUNT", &count.to_string()), ("SECTION", section)];
    let source = source(planner, Model::OpenMp, include_str!("../../templates/register_openmp.c"), &values);
    compile(planner, Model::OpenMp, &source, &[package])
}

/// A job that merges the objects that the caller adds into one.
pub fn merger(planner: &Planner) -> Job {
    host::driver(planner, Kind::Seal, Language::C).args(["-r", "-nostdlib"])
}

pub fn seal(
    planner: &mut Planner,
    toolchain: &Toolchain,
    units: &[Unit],
    registration: &File,
    choice: Option<&Choice>,
) -> Result<File> {
    let model = toolchain.model;
    // Where no plan sees both sealers, as in a crate with no build script, the linker names them by this symbol.
    let marker = |&index: &usize| {
        let (facts, library) = (planner.facts, &planner.facts.artifacts[index]);
        let mut name = library.name.value.replace(|c: char| !c.is_ascii_alphanumeric(), "_");
        // Cargo links one build of a crate's library, whose flags other crates do not know.
        if facts.namespace.is_empty() {
            name += &identity::of_artifact(facts, library);
        }
        format!("offcc_{model}_library_{name}_is_sealed_twice__set_device_link_later_on_its_users = .; ")
    };
    let markers: String = planner.artifact.absorbs.iter().map(marker).collect();
    let script = fill(include_str!("../../templates/seal.ld"), &[("MARKERS", &markers)]);
    let script = planner.write(&file(planner, model, ".seal.ld"), script);
    let objcopy = planner.artifact.host.objcopy.as_ref().ok_or_else(|| {
        Error::toolchain("a device link needs objcopy, which is missing").help("install binutils")
    })?;
    let member = |unit| choice.and_then(|choice| choice.member(unit));
    let certain = units.iter().filter(|unit| member(unit).is_none());
    let mut merge = merger(planner).arg("-T").input(&script).inputs(certain.map(|unit| &unit.object));
    let members = Vec::from_iter(units.iter().filter_map(member));
    if let Some(choice) = choice.filter(|_| !members.is_empty()) {
        let needed = choice.needed(planner, &members, &file(planner, model, ".members"));
        merge = merge.input_as("@", &needed).reads(members.iter().map(|member| &member.object));
    }
    merge = merge.input(registration);
    let mut hide = Job::tool(Kind::Seal, &planner.subject, objcopy).arg("--wildcard");
    hide = hide.args(PRIVATE_SYMBOLS.iter().map(|pattern| format!("--localize-symbol={pattern}")));

    // Dynamic parallelism brings in a library that belongs to this one device link.
    let has_callbacks = units.iter().any(|unit| unit.registration == Registration::Callback);
    if let Some(runtime) =
        toolchain.cuda.as_ref().and_then(|cuda| cuda.device_runtime.as_ref()).filter(|_| has_callbacks)
    {
        let runtime = File::given(runtime);
        let list = Job::step(Kind::Generate, &planner.subject, Step::DefinedSymbols)
            .output(&file(planner, model, ".private"));
        hide = hide.input_as("--localize-symbols=", &planner.add(list.input(&runtime)));
        merge = merge.input(&runtime);
    }
    let merged = planner.add(merge.to(&file(planner, model, ".merged.o")).in_out_dir());
    Ok(planner.add(hide.input(&merged).output(&file(planner, model, ".sealed.o"))))
}
