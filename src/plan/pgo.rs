//! `pgo`: what it adds to the jobs that generate code, and the jobs that merge profiles.

use std::path::PathBuf;

use super::planner::{Planner, Source};
use crate::graph::{Arg, Cwd, Env, File, Job, Kind, Response};
use crate::probe::facts::{ArtifactFacts, Group};
use crate::probe::pgo::{self, Profiler, Profiles, Profiling};
use crate::project::Model;
use crate::project::arch::Arch;
use crate::text::{fill, fingerprint};
use crate::toolchain::host;

/// The directory is relative, so that a program can be trained on another machine.
const GENERATE: &str = "-fprofile-generate=profiles";

/// What one compile needs in order to count, or to use the counts.
#[derive(Default)]
pub struct Flags {
    pub args: Vec<Arg>,
    reads: Vec<File>,
    /// For gcc: the build's variables, to which one is added.
    env: Option<Env>,
}

impl Flags {
    pub fn add_to(&self, job: Job) -> Job {
        self.prepare(job.args(&self.args))
    }

    /// For a job that gets `args` in another way.
    pub fn prepare(&self, mut job: Job) -> Job {
        if let Some(usual) = &self.env {
            // gcc would take the shell's spelling of its directory, which may lead through a link.
            let env = if job.env.is_empty() { usual } else { &job.env };
            job.env = env.iter().cloned().chain([("PWD".into(), "".into())]).collect();
        }
        job.reads(&self.reads)
    }
}

pub fn is_on(planner: &Planner) -> bool {
    !matches!(planner.artifact.profiling, Profiling::Off)
}

/// For the host code of a source.
pub fn host(planner: &mut Planner, group: &Group, source: &Source) -> Flags {
    let profiler = || Profiler::of(planner.artifact, group);
    match &planner.artifact.profiling {
        Profiling::Off => Flags::default(),
        _ if !profiler().is_clang => gcc(planner, source),
        Profiling::Generate { .. } => Flags { args: vec![GENERATE.into()], ..Flags::default() },
        Profiling::Use(profiles) => using(planner, profiles, &profiler(), ""),
    }
}

/// For a device pass.
pub fn device(planner: &mut Planner, group: &Group, arch: &Arch) -> Flags {
    let Some(gfx) = arch.gfx().filter(|_| group.model == Some(Model::Hip)) else { return Flags::default() };
    match &planner.artifact.profiling {
        Profiling::Generate { device_runtime: Some(_), .. } => {
            Flags { args: vec![GENERATE.into()], ..Flags::default() }
        }
        Profiling::Use(profiles) => {
            using(planner, profiles, &Profiler::of(planner.artifact, group), &gfx.processor)
        }
        _ => Flags::default(),
    }
}

/// What instrumented HIP device code is linked with.
pub fn device_runtime(artifact: &ArtifactFacts) -> Option<File> {
    match &artifact.profiling {
        Profiling::Generate { device_runtime, .. } => device_runtime.as_ref().map(File::given),
        _ => None,
    }
}

/// Left alone, gcc would name the counts after the object's full path, and find none from another output directory.
fn gcc(planner: &Planner, source: &Source) -> Flags {
    let name =
        format!("{}-{}", source.stem.name, fingerprint(&format!("{}/{}", planner.name(), source.portable)));
    let mut flags = Flags { env: Some(planner.facts.env.clone()), ..Flags::default() };
    match &planner.artifact.profiling {
        Profiling::Use(Profiles { dir, counts, .. }) => {
            let Some(file) = counts.get(&format!("{name}.gcda")) else { return Flags::default() };
            flags.reads.push(File::given(file));
            flags.args.push(Arg::path("-fprofile-use=", &File::given(dir)));
            // Threads make counts inexact, and an edit outdates them.
            flags.args.extend(["-fprofile-correction", "-Wno-error=coverage-mismatch"].map(Arg::from));
        }
        _ => flags.args.push(GENERATE.into()),
    }
    flags.args.extend(["-dumpdir", "", "-dumpbase", &name].map(Arg::from));
    flags.args.push(Arg::dir("-fprofile-prefix-path=", Cwd::Root, ""));
    flags
}

/// With clang's profile for an AMD `processor`, or for the host if that is empty.
fn using(planner: &mut Planner, profiles: &Profiles, clang: &Profiler, processor: &str) -> Flags {
    let Some(files) = profiles.llvm.get(processor) else { return Flags::default() };
    let profile = match pgo::needs_merge(files) {
        true => merge(planner, profiles, clang, processor, files),
        false => File::given(&files[0]),
    };
    Flags { args: vec![Arg::path("-fprofile-use=", &profile)], reads: vec![profile], env: None }
}

fn merge(
    planner: &mut Planner,
    profiles: &Profiles,
    clang: &Profiler,
    processor: &str,
    files: &[PathBuf],
) -> File {
    let (major, side) = (clang.version.0, if processor.is_empty() { "host" } else { processor });
    let job = Job::tool(Kind::Merge, &planner.subject, &profiles.mergers[&major]).arg("merge");
    let files: Vec<File> = files.iter().map(File::given).collect();
    let output = planner.stem().file(&format!(".{side}.{major}.profdata"));
    planner.add_once(job.inputs(&files).to(&output).response(Response::Gnu))
}

/// Says so if gcc compiles sources, and none of them has counts.
pub fn check_counts(planner: &mut Planner) {
    let artifact = planner.artifact;
    let Profiling::Use(profiles) = &artifact.profiling else { return };
    let by_gcc = artifact.groups.iter().filter(|group| !Profiler::of(artifact, group).is_clang);
    let mut sources = by_gcc.flat_map(|group| &group.sources).peekable();
    if sources.peek().is_some() && sources.all(|path| gcc(planner, &planner.source(path)).args.is_empty()) {
        planner.notice(format!(
            "`{}` has no counts of gcc's for `{}`, so gcc builds it without a profile",
            profiles.dir.display(),
            planner.name()
        ));
    }
}

/// Whether the artifact has a [`hook`], which a linker must not drop.
pub fn has_hook(planner: &Planner) -> bool {
    matches!(planner.artifact.profiling, Profiling::Generate { clang: Some(_), .. })
}

/// An object that asks for clang's profile runtime. A flag cannot, as Cargo passes none on to dependent crates.
pub fn hook(planner: &mut Planner) -> Option<File> {
    if !has_hook(planner) {
        return None;
    }
    let (artifact, digit) = (planner.artifact, |is_so: bool| if is_so { "1" } else { "0" });
    let has_hip = artifact.toolchains.iter().any(|toolchain| toolchain.model == Model::Hip);
    let values = [("COLLECTS", digit(device_runtime(artifact).is_some())), ("HAS_HIP", digit(has_hip))];
    let text = fill(include_str!("../../templates/profile_hook.c"), &values);
    let source = planner.write(&planner.stem().file(".profile-hook.c"), text);
    Some(planner.add(host::generated(planner, &source, &planner.stem().file(".profile-hook"))))
}
