//! Links and archives for MSVC: by link and lib, or by lld-link and llvm-lib, which take the same options.

use std::path::Path;

use crate::graph::{Arg, File, Job, Kind, Library, Link, Response};
use crate::plan::link::Linked;
use crate::plan::planner::Planner;
use crate::project::{ArtifactKind, Crt};
use crate::text::unique;
use crate::toolchain::host;

/// `None` where the archiver is an `ar`, as `AR` may name for any target.
pub fn archive(planner: &Planner, output: &File) -> Option<Job> {
    let archiver = &planner.artifact.host.archiver;
    let name = archiver.file_stem()?.to_string_lossy();
    let is_lib = planner.facts.target.is_msvc() && !name.split('-').any(|part| part == "ar");
    let job = || Job::tool(Kind::Archive, &planner.subject, archiver).arg("-nologo");
    is_lib.then(|| job().output_as("-out:", output).response(Response::Msvc))
}

/// The files have their final names already, because they record each other's.
pub fn link(planner: &Planner, linker: &Path, objects: &[File], links: &[Link], linked: &mut Linked) -> Job {
    let job = Job::tool(Kind::Link, &planner.subject, linker).args(["-nologo", "-incremental:no"]);
    let mut job = job.output_as("-out:", &linked.file);
    if planner.artifact.kind == ArtifactKind::Shared {
        job = job.arg("-dll");
    }
    job = match &linked.import {
        Some(import) => job.output_as("-implib:", import),
        None => job,
    };
    // link writes these beside a file that exports anything, as every user of CUDA's runtime does.
    job.scratch.extend([".lib", ".exp"].map(|suffix| planner.stem().file(suffix)));
    job.scratch.retain(|file| Some(file) != linked.import.as_ref());
    let artifacts = || host::with_dependencies(planner);
    if artifacts().flat_map(|artifact| &artifact.groups).any(|group| group.settings.has_debug_info()) {
        let symbols = planner.stem().file(".pdb");
        job = job.args(["-debug", "-pdbaltpath:%_PDB%"]).output_as("-pdb:", &symbols);
        linked.symbols = Some(symbols);
    }
    // NVIDIA's libraries ask for the static C runtime, and work with any.
    let has_cuda =
        artifacts().flat_map(|artifact| &artifact.toolchains).any(|toolchain| toolchain.cuda.is_some());
    if has_cuda && planner.facts.target.crt.value != Crt::Static {
        job = job.args(["-nodefaultlib:libcmt", "-nodefaultlib:libcpmt"]);
    }
    let dirs = unique(artifacts().flat_map(|artifact| &artifact.settings.lib_dirs));
    job = job.inputs(objects).args(dirs.into_iter().map(|dir| Arg::path("-libpath:", &File::given(dir))));
    links.iter().fold(job, with_link).response(Response::Msvc)
}

fn with_link(job: Job, link: &Link) -> Job {
    match link {
        Link::Archive { file, whole: true } => job.input_as("-wholearchive:", file),
        Link::Archive { file, .. } | Link::Shared(file) => job.input(file),
        Link::Library(Library { file: Some(file), .. }) => job.input(&File::given(file)),
        Link::Library(Library { name, .. }) => job.arg(format!("{}.lib", name.trim_end_matches(".lib"))),
        Link::Flag(flag) => match flag.strip_prefix("-L").filter(|rest| is_dir(rest)) {
            Some(dir) => job.arg(format!("-libpath:{dir}")),
            None => job.arg(flag),
        },
    }
}

/// Tells pkg-config's `-LDIR` from link's own `-LTCG` and `-LIBPATH:DIR`.
fn is_dir(rest: &str) -> bool {
    let name = rest.split(':').next().unwrap_or_default().to_uppercase();
    !["TCG", "TCGOUT", "IBPATH", "ARGEADDRESSAWARE", "INKREPRO"].contains(&&*name)
}
