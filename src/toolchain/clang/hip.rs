//! HIP, which is always compiled by clang.

use super::hip_driver::{self, Driver};
use super::passes::{Embedded, Passes};
use super::{amdgpu, flags};
use crate::binary::{ImageKind, Registration};
use crate::disk::NULL;
use crate::error::Result;
use crate::graph::{Arg, File, Job, Kind};
use crate::options::{Effects, Tool, having, parse};
use crate::plan::device_link::Inputs;
use crate::plan::images::{Built, by_arch};
use crate::plan::pgo;
use crate::plan::planner::{Planner, Source, Stem};
use crate::plan::seal;
use crate::plan::unit::{Compiled, Part, Unit};
use crate::probe::facts::{ArtifactFacts, Facts, Group, Query, Toolchain};
use crate::project::arch::Arch;
use crate::project::{Format, Model, Settings};
use crate::toolchain::Pipeline;
use crate::toolchain::clang;
use crate::toolchain::host;

pub struct Hip;

impl Pipeline for Hip {
    fn dry_runs(&self, facts: &Facts, artifact: &ArtifactFacts) -> Vec<Query> {
        let toolchain = artifact.toolchain(Model::Hip);
        let groups = artifact.groups.iter().filter(|group| group.model == Some(Model::Hip));
        let linked = artifact.settings.rdc.then_some((&artifact.settings, &toolchain.archs));
        let ask = |settings, arch| Driver::new(facts, artifact, toolchain, settings, arch).dry_runs();
        let each = groups.map(|group| (&group.settings, &group.archs)).chain(linked);
        each.flat_map(|(settings, archs)| archs.machine.iter().flat_map(move |arch| ask(settings, arch)))
            .collect()
    }

    fn has_thin_lto(&self, _: &Arch) -> bool {
        true
    }

    fn compile<'a>(
        &self,
        planner: &mut Planner<'a>,
        group: &'a Group,
        compiled: &mut Compiled,
    ) -> Result<()> {
        let compiler = Compiler::new(planner, group);
        let (passes, select) = (&compiler.0, clang::offload_archs(&group.archs.machine));
        for path in &group.sources {
            let source = planner.source(path);
            if planner.settings.rdc {
                compiled.units.push(compiler.unit(planner, &source)?);
                continue;
            }
            // clang's own link would leave out the runtime of profiled device code.
            if pgo::device_runtime(planner.artifact).is_none()
                && let Some(object) = passes.whole(planner, &source, &group.archs.machine)
            {
                compiled.objects.push(object);
                continue;
            }
            let objects = compiler.code_objects(planner, &source)?;
            let bundle = bundle(planner, passes.toolchain, &group.settings, &source.stem, &objects)?;
            compiled.objects.push(passes.host(
                planner,
                &source,
                &select,
                Some(Embedded::Finished(bundle)),
                &source.object,
            ));
        }
        Ok(())
    }

    fn link(&self, planner: &mut Planner, toolchain: &Toolchain, inputs: &Inputs) -> Result<File> {
        let code = link(planner, toolchain, &inputs.stem, &inputs.units)?;
        let bundle = bundle(planner, toolchain, planner.settings, &inputs.stem, &code)?;
        Ok(seal::register_hip(planner, &bundle, &inputs.units))
    }

    fn link_for_coff(
        &self,
        planner: &mut Planner,
        toolchain: &Toolchain,
        inputs: &Inputs,
    ) -> Result<Vec<File>> {
        super::hip_coff::link(planner, toolchain, inputs)
    }

    fn images<'a>(&self, planner: &mut Planner<'a>, group: &'a Group, _: Format) -> Result<Vec<Built>> {
        let compiler = Compiler::new(planner, group);
        let build = |path: &String| Ok(by_arch(compiler.code_objects(planner, &planner.source(path))?));
        group.sources.iter().map(build).collect()
    }

    fn link_images(
        &self,
        planner: &mut Planner,
        toolchain: &Toolchain,
        inputs: &Inputs,
        _: Format,
    ) -> Result<Built> {
        Ok(by_arch(link(planner, toolchain, &inputs.stem, &inputs.units)?))
    }
}

pub type CodeObjects = Vec<(Arch, File)>;

fn link_for(
    planner: &mut Planner,
    toolchain: &Toolchain,
    settings: &Settings,
    stem: &Stem,
    arch: &Arch,
    units: &[Unit],
) -> Result<File> {
    if arch.is_spirv() {
        return amdgpu::link_spirv(planner, toolchain, stem, arch, units);
    }
    let mut flags = Driver::new(planner.facts, planner.artifact, toolchain, settings, arch).lld_flags()?;
    // A `later` library may be instrumented where its user is not.
    let runtime = host::with_dependencies(planner).find_map(pgo::device_runtime);
    // The host finds the counters through symbols that no kernel uses.
    flags.retain(|arg| runtime.is_none() || !arg.flag().ends_with("-amdgpu-internalize-symbols"));
    amdgpu::link(planner, toolchain, stem, arch, units, runtime.as_ref(), flags)
}

pub struct Compiler<'a>(Passes<'a>);

impl<'a> Compiler<'a> {
    pub fn new(planner: &mut Planner<'a>, group: &'a Group) -> Self {
        let toolchain = planner.artifact.toolchain(Model::Hip);
        let own = hip_driver::own_flags(planner.artifact, toolchain, &group.archs.machine);
        let own =
            ["-xhip", "--no-gpu-bundle-output"].into_iter().map(Arg::from).chain(own.iter().map(Arg::from));
        Self(Passes::new(planner, group, Model::Hip, own.collect()))
    }

    fn driver<'d>(&self, planner: &Planner<'a>, arch: &'d Arch) -> Driver<'d>
    where
        'a: 'd,
    {
        Driver::new(planner.facts, planner.artifact, self.0.toolchain, &self.0.group.settings, arch)
    }

    fn bitcode(&self, planner: &mut Planner<'a>, source: &Source, arch: &Arch) -> File {
        let lto = self.driver(planner, arch).lto_flag();
        let action = Vec::from_iter(["-c", "-emit-llvm"].into_iter().chain(lto.as_deref()));
        self.0.device(planner, source, arch, None, &action, ".bc")
    }

    /// The finished code of a source that stands alone.
    pub fn code_objects(&self, planner: &mut Planner<'a>, source: &Source) -> Result<CodeObjects> {
        let mut objects = Vec::new();
        for arch in &self.0.group.archs.machine {
            let object = if arch.is_spirv() {
                let lto = self.driver(planner, arch).lto_flag();
                let action = Vec::from_iter(std::iter::once("-c").chain(lto.as_deref()));
                self.0.device(planner, source, arch, None, &action, ".spv")
            } else if pgo::device_runtime(planner.artifact).is_some()
                || self.driver(planner, arch).generates_code_in_link()
            {
                // A profile's runtime is bitcode, and clang's own link of a lone source leaves it out.
                let unit = unit_of(
                    source,
                    source.object.clone(),
                    vec![(arch.clone(), self.bitcode(planner, source, arch))],
                );
                link_for(planner, self.0.toolchain, &self.0.group.settings, &source.stem, arch, &[unit])?
            } else if planner.settings.save_temps {
                let assembly = self.0.device(planner, source, arch, None, &["-S"], ".s");
                let job = amdgpu::assembler(self.0.toolchain, &source.stem.for_arch(arch), arch)?;
                planner.add(
                    job.args(amdgpu::linker_flags(self.0.toolchain, &self.0.group.settings)).input(&assembly),
                )
            } else if let Some(flags) = self.back_end_flags() {
                // An edit of host code leaves the bitcode as it is, and so stops here.
                let bitcode = self.0.device(planner, source, arch, None, &["-c", "-emit-llvm"], ".bc");
                let job = amdgpu::assembler(self.0.toolchain, &source.stem.for_arch(arch), arch)?;
                let job =
                    job.args(["-O3", "-nogpulib", "-Qunused-arguments", "-Xclang", "-disable-llvm-passes"]);
                planner.add(Job { kind: Kind::Codegen, ..job.args(flags).input(&bitcode) })
            } else {
                self.0.device(planner, source, arch, None, &["-c"], ".hsaco")
            };
            objects.push((arch.clone(), object));
        }
        Ok(objects)
    }

    /// The user's flags that code generation needs as a job of its own. `None` keeps it in the front end's job,
    /// where a flag might do what bitcode does not record.
    fn back_end_flags(&self) -> Option<Vec<String>> {
        let flags = flags::of_device(self.0.toolchain, &self.0.group.settings);
        let is_safe = parse(Tool::Gnu, &flags).all(|option| option.has(Effects::IN_BITCODE));
        (is_safe && self.0.device_goes_by_tokens()).then(|| having(Tool::Gnu, &flags, Effects::DIAGNOSTIC))
    }

    fn unit(&self, planner: &mut Planner<'a>, source: &Source) -> Result<Unit> {
        let archs = &self.0.group.archs.machine;
        let bitcode: CodeObjects =
            archs.iter().map(|arch| (arch.clone(), self.bitcode(planner, source, arch))).collect();
        if archs.iter().any(|arch| self.driver(planner, arch).is_new()) {
            let unit = unit_of(source, source.object.clone(), bitcode);
            let embedded = self.0.open_code(planner, source, &unit.parts)?;
            self.0.host(planner, source, &clang::offload_archs(archs), embedded, &source.object);
            return Ok(Unit { registration: Registration::Entries, ..unit });
        }
        let is_open = planner.artifact.relations.is_open;
        let host_object = if is_open { source.stem.file(".host.o") } else { source.object.clone() };
        let mut object = self.0.host(planner, source, &clang::offload_archs(archs), None, &host_object);
        if is_open {
            let job = bundler(self.0.toolchain, &source.stem, "hip", &bitcode)?;
            object = planner.add(job.input_as("-input=", &object).output_as("-output=", &source.object));
        }
        Ok(unit_of(source, object, bitcode))
    }
}

fn unit_of(source: &Source, object: File, bitcode: CodeObjects) -> Unit {
    let parts = bitcode.into_iter().map(|(arch, file)| Part { arch, kind: ImageKind::Ir, file }).collect();
    let label = source.file.text().to_owned();
    Unit { label, model: Model::Hip, registration: Registration::Symbols, object, parts }
}

/// The caller adds the host's input, which comes last, and the output.
fn bundler(toolchain: &Toolchain, stem: &Stem, kind: &str, images: &CodeObjects) -> Result<Job> {
    let devices = images.iter().map(|(arch, _)| {
        // The runtime looks for SPIR-V only under the older name of the kind.
        format!("{}-{}--{arch}", if arch.is_spirv() { "hip" } else { kind }, clang::triple(toolchain, arch))
    });
    // After a trailing dash, LLVM 19 names the host's entry so that its own driver does not find it.
    let targets: Vec<String> = devices.chain([format!("host-{}", toolchain.clang().triple)]).collect();
    let job = Job::tool(Kind::Package, &stem.subject, toolchain.clang().tool("clang-offload-bundler")?);
    let job = job.args(["-type=o", &format!("-targets={}", targets.join(","))]).in_out_dir();
    Ok(images.iter().fold(job, |job, (_, file)| job.input_as("-input=", file)))
}

/// The bundle of code objects that HIP's runtime loads.
pub fn bundle(
    planner: &mut Planner,
    toolchain: &Toolchain,
    settings: &Settings,
    stem: &Stem,
    objects: &CodeObjects,
) -> Result<File> {
    let job =
        bundler(toolchain, stem, "hipv4", objects)?.args([&format!("-input={NULL}"), "-bundle-align=4096"]);
    let job = job.args(flags::for_bundler(&flags::of_device(toolchain, settings)));
    Ok(planner.add(job.output_as("-output=", &stem.file(".hipfb"))))
}

pub fn link(
    planner: &mut Planner,
    toolchain: &Toolchain,
    stem: &Stem,
    units: &[Unit],
) -> Result<CodeObjects> {
    let link =
        |arch: &Arch| Ok((arch.clone(), link_for(planner, toolchain, planner.settings, stem, arch, units)?));
    toolchain.archs.machine.iter().map(link).collect()
}
