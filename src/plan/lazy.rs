//! The shims of `runtime = "lazy"`. They go into an archive of their own, so that a linker takes one copy
//! however many libraries bring it.

use super::library;
use super::planner::{Planner, Stem};
use crate::graph::{Arg, File, Job, Kind, Link, Step};
use crate::probe::lazy::Shim;
use crate::project::{ArtifactKind, Model};
use crate::text::{fill, list};
use crate::toolchain::host;

fn name_for(planner: &Planner, artifact: &str) -> String {
    planner.facts.target.archive_name(&format!("{artifact}-lazy"))
}

fn name(planner: &Planner) -> String {
    name_for(planner, planner.name())
}

/// Whether `link` is the archive of shims of the artifact or of a dependency.
pub fn is_shim(planner: &Planner, link: &Link) -> bool {
    let Link::Archive { file, .. } = link else { return false };
    let mut lazy = host::with_dependencies(planner).filter(|artifact| !artifact.shims.is_empty());
    lazy.any(|artifact| file.name() == name_for(planner, &artifact.name.value))
}

/// The users of a library need its shims too.
fn is_public(planner: &Planner) -> bool {
    planner.artifact.kind != ArtifactKind::Program && planner.artifact.policy.names_files
}

/// The artifact's own archive of shims, for the place after the last object that may call them.
pub fn link(planner: &Planner) -> Option<Link> {
    let file = match is_public(planner) {
        true => File::built(name(planner)),
        false => planner.stem().dir.with(&format!("/{}", name(planner))),
    };
    (!planner.artifact.shims.is_empty()).then_some(Link::Archive { file, whole: false })
}

/// Adds the jobs that make the archive of [`link`], and gives it if it is a product.
pub fn plan(planner: &mut Planner) -> Option<File> {
    let shims = Some(&planner.artifact.shims).filter(|shims| !shims.is_empty())?;
    let objects: Vec<File> = shims.iter().flat_map(|shim| objects(planner, shim)).collect();
    let archive = library::archive(planner, &name(planner), &objects);
    is_public(planner).then(|| planner.publish(&planner.subject.clone(), &archive, name(planner)))
}

fn objects(planner: &mut Planner, shim: &Shim) -> [File; 2] {
    let (prefix, [success, no_device, not_found]) = match shim.model {
        Model::Hip => ("hip", ["hipSuccess", "hipErrorNoDevice", "hipErrorSharedObjectSymbolNotFound"]),
        _ => ("cu", ["CUDA_SUCCESS", "CUDA_ERROR_NO_DEVICE", "CUDA_ERROR_SHARED_OBJECT_SYMBOL_NOT_FOUND"]),
    };
    let stem = Stem { name: format!("lazy-{}", shim.model), ..planner.stem() };
    let api: Vec<File> = shim.api.iter().map(File::given).collect();
    let job = Job::step(Kind::Generate, &planner.subject, Step::ApiFunctions).output(&stem.file(".h"));
    let functions = planner.add(job.arg(prefix).inputs(&api));
    let values = [
        ("API", &*shim.model.to_string()),
        ("FUNCTIONS", functions.name()),
        ("LIBRARY", &shim.places[0]),
        ("PLACES", &list(shim.places.iter().map(|place| c_string(place)))),
        ("SUCCESS", success),
        ("NO_DEVICE", no_device),
        ("SYMBOL_NOT_FOUND", not_found),
    ];
    let enter = match &shim.assembler {
        Some(_) => ("enter", ".asm", include_str!("../../templates/lazy/enter.asm")),
        None => ("enter", ".S", include_str!("../../templates/lazy/enter.S")),
    };
    [enter, ("load", ".c", include_str!("../../templates/lazy/load.c"))].map(|(part, extension, template)| {
        let stem = Stem { name: format!("{}-{part}", stem.name), ..stem.clone() };
        let source = planner.write(&stem.file(extension), fill(template, &values));
        let job = match shim.assembler.as_ref().filter(|_| extension == ".asm") {
            Some(ml64) => Job::tool(Kind::HostCompile, &planner.subject, ml64)
                .args(["-nologo".into(), "-c".into(), Arg::path("-I", &stem.dir)])
                .output_as("-Fo", &stem.file(".obj"))
                .input(&source)
                .in_out_dir(),
            None => host::generated(planner, &source, &stem.file("")),
        };
        planner.add(job.reads([&functions]))
    })
}

/// Any text as a C literal. Octal escapes have a fixed length, so no digit after one can join it.
fn c_string(text: &str) -> String {
    let escape = |byte: u8| match byte.is_ascii_alphanumeric() || b"/._-".contains(&byte) {
        true => char::from(byte).to_string(),
        false => format!("\\{byte:03o}"),
    };
    format!("\"{}\"", text.bytes().map(escape).collect::<String>())
}
