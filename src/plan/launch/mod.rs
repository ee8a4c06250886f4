//! Which jobs go to the launcher, and in what form. A cache that misreads a command gives a wrong result, so
//! each gets only the jobs whose every input and output it can be told of.

mod compiler;
mod nvidia;

use std::sync::Arc;

use crate::graph::{Action, Arg, Job, Kind, Launcher};
use crate::probe::facts::{Facts, Version};
use crate::probe::{Family, Prefix};
use crate::text::{Text, named_enum};

/// From here on, sccache knows all three of nvcc's compilers.
const SCCACHE_FOR_CUDA: Version = Version(0, 10);

/// Files that join sccache's key, and travel to the worker.
const FILES: &str = "SCCACHE_EXTRAFILES";
/// Text that joins its key.
const KEY: &str = "SCCACHE_C_CUSTOM_CACHE_BUSTER";

named_enum! {
    /// The compile jobs, sorted as launchers tell them apart.
    pub enum Work {
        Cicc = "cicc",
        Ptxas = "ptxas",
        Cudafe = "cudafe++",
        Host = "host",
        ClangDevice = "clang-device",
        Other = "other",
    }
}

named_enum! {
    /// What a launcher does with a kind of work.
    pub enum Service {
        None = "none",
        /// It gets the job, and offcc does not know what it makes of it.
        Runs = "runs",
        Caches = "caches",
        Distributes = "caches-and-distributes",
    }
}

pub fn service(family: Family, work: Work) -> Service {
    match (family, work) {
        (Family::Other, _) => Service::Runs,
        (Family::HostWrapper, Work::Host) => Service::Runs,
        (Family::Ccache, Work::Host) => Service::Caches,
        (Family::Sccache(_), Work::Host) => Service::Distributes,
        (Family::Sccache(_), Work::ClangDevice) => Service::Caches,
        (Family::Sccache(version), Work::Cicc | Work::Ptxas | Work::Cudafe)
            if version >= SCCACHE_FOR_CUDA =>
        {
            Service::Distributes
        }
        _ => Service::None,
    }
}

/// Gives each of the finished `jobs` its artifact's launcher.
pub fn attach(facts: &Facts, jobs: &mut [Job]) {
    for artifact in &facts.artifacts {
        let Some(prefix) = &artifact.launcher else { continue };
        for job in jobs.iter_mut().filter(|job| *job.subject.artifact == artifact.name.value) {
            job.launcher = launcher(prefix, job, artifact.settings.remote_jobs > 0).map(Arc::new);
        }
    }
}

pub fn launcher(prefix: &Prefix, job: &Job, has_cluster: bool) -> Option<Launcher> {
    let work = work(job)?;
    let service = service(prefix.family, work);
    let shaped = match (service, work) {
        (Service::None, _) => return None,
        _ if !matches!(prefix.family, Family::Sccache(_)) => Launcher::default(),
        // This keeps the checkout's name out of line tables.
        (_, Work::Cicc) if needs(job, "PWD") => return None,
        (_, Work::Cicc | Work::Ptxas | Work::Cudafe) => nvidia::for_sccache(job, work)?,
        _ if needs(job, "SOURCE_DATE_EPOCH") => return None,
        (_, Work::Host) => compiler::host(job)?,
        _ => compiler::device(job)?,
    };
    Some(Launcher { argv: argv(prefix), is_remote: has_cluster && service != Service::Caches, ..shaped })
}

/// The launcher of a `job` that runs all of clang's passes, whose preprocessed texts are its inputs.
#[cfg(feature = "cli")]
pub fn for_whole_clang(prefix: &Prefix, job: &Job) -> Option<Launcher> {
    let is_served = matches!(prefix.family, Family::Sccache(_)) && !needs(job, "SOURCE_DATE_EPOCH");
    Some(Launcher { argv: argv(prefix), ..compiler::host(job).filter(|_| is_served)? })
}

fn argv(prefix: &Prefix) -> Vec<Text> {
    prefix.argv.iter().map(|arg| arg.as_str().into()).collect()
}

/// sccache keeps some variables from the tool, so it cannot have a job that needs one of those.
fn needs(job: &Job, variable: &str) -> bool {
    job.env.iter().any(|(name, _)| &**name == variable)
}

fn work(job: &Job) -> Option<Work> {
    let Action::Tool(tool) = &job.action else { return None };
    let is_clangs = texts(job).any(|text| text.starts_with("--offload-"));
    let is_openmp = texts(job).any(|text| text.starts_with("-fopenmp-targets="));
    Some(match (job.kind, crate::disk::program_name(tool.text().as_ref())) {
        (Kind::FrontEnd, "cicc") => Work::Cicc,
        (Kind::Assemble, "ptxas") => Work::Ptxas,
        (Kind::Split, "cudafe++") => Work::Cudafe,
        (Kind::FrontEnd, _) if is_clangs && !is_openmp => Work::ClangDevice,
        // These embed device code that no preprocessor sees, so a cache in disguise would give stale objects.
        (Kind::HostCompile, _) if job.subject.source.is_none() || is_clangs => return None,
        (Kind::HostCompile, _) => Work::Host,
        (Kind::FrontEnd | Kind::Optimize | Kind::Codegen | Kind::Assemble | Kind::Compile, _) => Work::Other,
        _ => return None,
    })
}

/// The arguments that are not paths.
fn texts(job: &Job) -> impl Iterator<Item = &str> {
    job.args.iter().filter_map(text)
}

fn text(arg: &Arg) -> Option<&str> {
    if let Arg::Text(text) | Arg::Incidental(text) = arg { Some(text) } else { None }
}
