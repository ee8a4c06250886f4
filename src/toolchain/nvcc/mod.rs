//! CUDA under nvcc. Its stages are the ones that `nvcc --dryrun` lists, run as jobs of their own.

mod by_kernel;
mod call;
mod cutoff;
mod detach;
mod lines;
mod link;
#[cfg(feature = "cli")]
pub mod replay;
mod script;
mod stub_lines;
mod windows;

#[cfg(feature = "cli")]
pub use call::host_option;
use call::{Call, Goal};
pub use lines::writes_full_paths;
use script::{Binding, Script};

use super::host;
use super::nvptx;
use crate::binary::{ImageKind, Registration};
use crate::error::Result;
use crate::graph::{Arg, File, Job, Kind, Subject};
use crate::options::Effects;
use crate::plan::device_link::Inputs;
use crate::plan::images::Built;
use crate::plan::planner::{Planner, Source};
use crate::plan::unit::{Compiled, Part, Unit};
use crate::plan::{pgo, portable, unresolved};
use crate::probe::facts::{ArtifactFacts, Facts, Group, Query, Shortcuts, Toolchain};
use crate::project::{ArtifactKind, Format, Lto, Model};
use crate::text::shell_line;
use crate::toolchain::Pipeline;
use crate::toolchain::host::cl;

pub struct Nvcc;

impl Pipeline for Nvcc {
    fn dry_runs(&self, _: &Facts, artifact: &ArtifactFacts) -> Vec<Query> {
        let groups = artifact.groups.iter().filter(|group| group.model == Some(Model::Cuda));
        let is_linked = artifact.settings.rdc || groups.clone().any(|group| is_extensible(artifact, group));
        let compiles = groups.flat_map(|group| {
            goals(artifact, group).into_iter().map(move |goal| Call::compile(artifact, group, goal))
        });
        let link = (is_linked && !artifact.relations.is_open).then(|| Call::link(artifact));
        compiles.chain(link).filter_map(|call| call.dry_run()).collect()
    }

    fn check(&self, planner: &mut Planner, toolchain: &Toolchain) -> Result<()> {
        windows::check(planner, toolchain)
    }

    fn compile<'a>(
        &self,
        planner: &mut Planner<'a>,
        group: &'a Group,
        compiled: &mut Compiled,
    ) -> Result<()> {
        let kinds = call::object_code(planner.artifact);
        for (source, object) in compile_each(planner, group, Goal::Object) {
            if !planner.settings.rdc && !is_extensible(planner.artifact, group) {
                compiled.objects.push(object);
                continue;
            }
            let machine =
                group.archs.machine.iter().flat_map(|arch| kinds.iter().map(|&kind| (arch.clone(), kind)));
            let ptx = group.archs.ptx.iter().map(|&sm| (crate::project::arch::Arch::Sm(sm), ImageKind::Ptx));
            // nvlink reads IR only in a link with LTO, and then the unit has nothing else.
            let usable = |(_, kind): &(_, ImageKind)| {
                *kind != ImageKind::Ir || planner.settings.lto.value != Lto::Off && kinds.len() == 1
            };
            let parts = machine
                .chain(ptx)
                .filter(usable)
                .map(|(arch, kind)| Part { arch, kind, file: object.clone() })
                .collect();
            let label = source.file.text().to_owned();
            compiled.units.push(Unit {
                label,
                model: Model::Cuda,
                registration: Registration::Callback,
                object,
                parts,
            });
        }
        Ok(())
    }

    fn link(&self, planner: &mut Planner, toolchain: &Toolchain, inputs: &Inputs) -> Result<File> {
        Ok(link::link(planner, toolchain, inputs)?.object)
    }

    fn link_for_coff(
        &self,
        planner: &mut Planner,
        toolchain: &Toolchain,
        inputs: &Inputs,
    ) -> Result<Vec<File>> {
        let own = inputs.units.iter().map(|unit| unit.object.clone());
        Ok(own.chain([self.link(planner, toolchain, inputs)?]).collect())
    }

    fn images<'a>(&self, planner: &mut Planner<'a>, group: &'a Group, _: Format) -> Result<Vec<Built>> {
        let mut built: Vec<Built> = vec![Vec::new(); group.sources.len()];
        for goal in goals(planner.artifact, group) {
            for (images, (_, file)) in built.iter_mut().zip(compile_each(planner, group, goal)) {
                images.push((goal.arch(), file));
            }
        }
        Ok(built)
    }

    fn link_images(
        &self,
        planner: &mut Planner,
        toolchain: &Toolchain,
        inputs: &Inputs,
        format: Format,
    ) -> Result<Built> {
        link::link(planner, toolchain, inputs)?.images.select_linked(planner, toolchain, &inputs.stem, format)
    }
}

/// Whether its objects need a device link without `rdc`, as those of `-ewp` do.
fn is_extensible(artifact: &ArtifactFacts, group: &Group) -> bool {
    artifact.options(group).has(Effects::DEVICE_LINK)
}

/// What nvcc is called for, for each source.
fn goals(artifact: &ArtifactFacts, group: &Group) -> Vec<Goal> {
    let passes = group.archs.passes();
    match artifact.kind {
        ArtifactKind::Device(_) if artifact.settings.rdc => vec![Goal::Object],
        ArtifactKind::Device(Format::Ptx) => {
            passes.iter().filter_map(|arch| arch.sm()).map(Goal::Ptx).collect()
        }
        ArtifactKind::Device(Format::Fatbin) => vec![Goal::Fatbin],
        ArtifactKind::Device(_) => {
            group.archs.machine.iter().filter_map(|arch| arch.sm()).map(Goal::Cubin).collect()
        }
        _ => vec![Goal::Object],
    }
}

/// Runs one call for each source of a group, and gives their results.
fn compile_each(planner: &mut Planner, group: &Group, goal: Goal) -> Vec<(Source, File)> {
    let call = Call::compile(planner.artifact, group, goal);
    let script = Script::of(planner, &call);
    let flags_of = |group: &Group| {
        let flags = match call.host().is_cl {
            true => [cl::code_flags(group), cl::includes(planner, group)],
            false => [host::code_flags(planner, group), host::includes(planner, group)],
        };
        [flags.concat(), host::flags_without_lto(group)].concat()
    };
    let mapped =
        |group: &Group| [portable::host_flags(planner, group, call.host()), flags_of(group)].concat();
    let device_group = group.without_profile();
    let is_image = matches!(planner.artifact.kind, ArtifactKind::Device(_));
    let host_group = device_group.as_ref().filter(|_| is_image).unwrap_or(group);
    let (host_flags, mapped_flags) = (flags_of(host_group), mapped(host_group));
    let device_pass_flags = mapped(device_group.as_ref().unwrap_or(group));
    let (defines, device_defines) = (host::defines(planner, group), call.device_flags().0);
    let build = |path: &String| {
        let source = planner.source(path);
        let profiling = pgo::host(planner, group, &source);
        let Some(script) = &script else {
            let flags = [&host_flags[..], &defines, &profiling.args].concat();
            let job = whole(planner, &call, &source, &flags);
            let result = planner.add(profiling.prepare(job));
            return (source, result);
        };
        let binding = Binding {
            stem: &source.stem,
            source: Some(&source),
            host_flags: &mapped_flags,
            device_pass_flags: &device_pass_flags,
            defines: &defines,
            device_defines: &device_defines,
            objects: &[],
            has_full_paths: false,
        };
        let mut jobs = script.jobs(&binding);
        if !planner.settings.save_temps {
            // With line tables, the stub's markers would tie cicc's result to this `OUT_DIR`.
            let names_out_dir = planner.facts.target.is_for_rustc() && jobs.iter().any(writes_full_paths);
            if host_group.settings.profile_debug || names_out_dir {
                stub_lines::remove(&mut jobs);
            }
            cutoff::mark(&mut jobs, call.host().is_clang, |flags| {
                crate::plan::cutoff::applies(planner, flags)
            });
        }
        let is_local = !planner.settings.save_temps && planner.artifact.launcher.is_none();
        if is_local {
            by_kernel::mark(
                &mut jobs,
                call.toolchain.cuda().version,
                planner.facts.shortcuts != Shortcuts::None,
            );
        }
        if !planner.artifact.policy.names_files || planner.facts.target.is_for_rustc() {
            // A call's id follows its source's full path, and each of Cargo's builds has generated headers elsewhere.
            jobs.iter_mut().filter(|job| job.kind == Kind::FrontEnd).for_each(cutoff::mark_origin);
        }
        if !call.host().is_clang && call.toolchain.cuda().version.0 <= detach::NEWEST_MAJOR {
            // sccache takes no compile that ends in assembly.
            let has_shortcuts = is_local && planner.facts.shortcuts == Shortcuts::All;
            detach::apply(&mut jobs, &source.stem, has_shortcuts, |flags| {
                crate::plan::cutoff::applies(planner, flags)
            });
        }
        let result = jobs.last().expect("a script has stages").outputs[0].clone();
        let unassembled = unassembled(&jobs);
        for mut job in jobs {
            if job.kind == Kind::Package && !planner.settings.rdc {
                for (subject, ptx) in &unassembled {
                    job = job.reads(&unresolved::check(planner, subject, &group.archs, ptx));
                }
            }
            let cubin = job.outputs[0].clone();
            let arch = job.subject.arch.as_deref().and_then(crate::project::arch::Arch::from_tool);
            let arch = arch.filter(|_| job.kind == Kind::Assemble && !planner.settings.rdc);
            planner.add(if job.kind == Kind::HostCompile { profiling.add_to(job) } else { job });
            if let Some(arch) = arch {
                nvptx::keep_sass(planner, call.toolchain, &source.stem.for_arch(&arch), &cubin);
            }
        }
        (source, result)
    };
    group.sources.iter().map(build).collect()
}

/// The PTX of which no machine code is made.
fn unassembled(jobs: &[Job]) -> Vec<(Subject, File)> {
    let is_assembled = |ptx: &File| {
        jobs.iter().any(|job| job.inputs.contains(ptx) && job.outputs[0].text().ends_with(".cubin"))
    };
    let outputs = jobs.iter().flat_map(|job| job.outputs.iter().map(move |file| (job, file)));
    let alone = outputs.filter(|(_, file)| file.text().ends_with(".ptx") && !is_assembled(file));
    alone.map(|(job, ptx)| (job.subject.clone(), ptx.clone())).collect()
}

/// Leaves all stages to nvcc. It hands its options to a shell, so the user's text travels in a file.
fn whole(planner: &mut Planner, call: &Call, source: &Source, host_flags: &[Arg]) -> Job {
    let stem = call.goal.arch().map_or(source.stem.clone(), |arch| source.stem.for_arch(&arch));
    let argv: Vec<String> = host_flags
        .iter()
        .map(|arg| match arg {
            Arg::Text(text) | Arg::Incidental(text) => text.to_string(),
            Arg::Path { prefix, file } => format!("{prefix}{}", file.text()),
            // Only the stages get prefix maps, so this is `pgo`'s name for the project's directory.
            Arg::Dir { prefix, .. } => {
                format!("{prefix}{}", planner.facts.root.display()).replace('\\', r"\\")
            }
        })
        .collect();
    let escaped: Vec<String> = argv.iter().map(|argument| argument.replace('\\', r"\\")).collect();
    let text = match call.host().is_cl {
        true => windows::host_flags(&argv),
        false => shell_line(escaped.iter().map(String::as_str)),
    };
    let flags = planner.write(&stem.file(".host-flags"), text);
    let output =
        if call.goal == Goal::Object { source.object.clone() } else { stem.file(call.goal.suffix()) };
    let mut job = Job::tool(Kind::Compile, &stem.subject, call.toolchain.compiler_path())
        .args(call.own_args())
        .args(if call.host().is_cl { windows::args(planner, call) } else { Vec::new() })
        .arg("-Xcompiler")
        .input_as("@", &flags)
        .args(call.users_args())
        .args(call.device_flags().0);
    job = super::threads::with_slots(job);
    if planner.settings.save_temps {
        job = job.args(["--keep", "--keep-dir"]).arg(Arg::path("", &stem.dir));
    }
    job.args(["-x", "cu"]).input(&source.file).to(&output).tracking_headers().reads(&call.tools())
}
