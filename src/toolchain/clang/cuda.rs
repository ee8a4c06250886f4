//! CUDA under clang.

use super::passes::{Embedded, Passes};
use crate::binary::{ImageKind, Registration};
use crate::disk::NULL;
use crate::error::{Error, Result};
use crate::graph::{Arg, File};
use crate::plan::device_link::Inputs;
use crate::plan::images::Built;
use crate::plan::planner::{Planner, Source};
use crate::plan::seal;
use crate::plan::unit::{Compiled, Part, Unit};
use crate::plan::unresolved;
use crate::probe::facts::{ArtifactFacts, Facts, Group, Query, Toolchain};
use crate::project::{Format, Lto, Model};
use crate::text::fill;
use crate::toolchain::Pipeline;
use crate::toolchain::clang;
use crate::toolchain::nvptx::{self, Backend, Images};

pub struct Cuda;

impl Pipeline for Cuda {
    fn dry_runs(&self, _: &Facts, artifact: &ArtifactFacts) -> Vec<Query> {
        let groups = artifact.groups.iter().filter(|group| group.model == Some(Model::Cuda));
        groups.map(|group| dry_run(artifact, group)).collect()
    }

    fn compile<'a>(
        &self,
        planner: &mut Planner<'a>,
        group: &'a Group,
        compiled: &mut Compiled,
    ) -> Result<()> {
        let compiler = Compiler::new(planner, group);
        let (passes, select) = (&compiler.passes, clang::offload_archs(&group.archs.passes()));
        for path in &group.sources {
            let source = planner.source(path);
            if planner.settings.rdc {
                compiled.units.push(compiler.unit(planner, &source)?);
                continue;
            }
            if let Some(object) = passes.whole(planner, &source, &group.archs.passes()) {
                compiled.objects.push(object);
                continue;
            }
            let images = compiler.images(planner, &source)?;
            let fatbin = images.fatbinary(planner, passes.toolchain, &source.stem, &group.archs)?;
            compiled.objects.push(passes.host(
                planner,
                &source,
                &select,
                Some(Embedded::Finished(fatbin)),
                &source.object,
            ));
        }
        Ok(())
    }

    fn link(&self, planner: &mut Planner, toolchain: &Toolchain, inputs: &Inputs) -> Result<File> {
        let images = link(planner, toolchain, inputs)?;
        let fatbin = images.fatbinary(planner, toolchain, &inputs.stem, &toolchain.archs)?;
        Ok(seal::register_cuda(planner, &fatbin, &images.registrations))
    }

    fn images<'a>(&self, planner: &mut Planner<'a>, group: &'a Group, format: Format) -> Result<Vec<Built>> {
        let compiler = Compiler::new(planner, group);
        let build = |path: &String| {
            let source = planner.source(path);
            compiler.images(planner, &source)?.select(
                planner,
                compiler.passes.toolchain,
                &source.stem,
                &group.archs,
                format,
            )
        };
        group.sources.iter().map(build).collect()
    }

    fn link_images(
        &self,
        planner: &mut Planner,
        toolchain: &Toolchain,
        inputs: &Inputs,
        format: Format,
    ) -> Result<Built> {
        link(planner, toolchain, inputs)?.select_linked(planner, toolchain, &inputs.stem, format)
    }
}

/// Shows whether this clang tells each pass about all the architectures.
fn dry_run(artifact: &ArtifactFacts, group: &Group) -> Query {
    let fixed =
        ["-###", "-xcuda", "-nogpuinc", "-nogpulib", "--offload-host-only", "-c", NULL].map(String::from);
    let archs = group.archs.passes().into_iter().map(|arch| format!("--offload-arch={arch}"));
    Query::new(artifact.toolchain(Model::Cuda).compiler_path(), fixed.into_iter().chain(archs))
}

pub struct Compiler<'a> {
    passes: Passes<'a>,
    backend: Backend<'a>,
}

impl<'a> Compiler<'a> {
    pub fn new(planner: &mut Planner<'a>, group: &'a Group) -> Self {
        let mut own: Vec<Arg> = vec!["-xcuda".into()];
        if planner.settings.rdc || unresolved::is_linked_at_run_time(planner.artifact, &group.archs) {
            own.extend(["-fgpu-rdc", "--offload-new-driver"].map(Arg::from));
        }
        let mut passes = Passes::new(planner, group, Model::Cuda, own);
        // A pass that is run alone would list only its own architecture, and libraries put the list in symbol names.
        // As a flag, the list would make a new architecture compile the others again.
        let mut argv = planner.answer(&dry_run(planner.artifact, group)).split('"');
        if let Some(list) = argv.find_map(|arg| arg.strip_prefix("-D__CUDA_ARCH_LIST__=")) {
            let place =
                planner.artifact.groups.iter().take_while(|other| !std::ptr::eq(*other, group)).count();
            let file = planner.stem().dir.with(&format!("/.archs/offcc-archs-{place}.h"));
            passes.device_prelude = Some(
                planner.write(&file, fill(include_str!("../../../templates/archs.h"), &[("LIST", list)])),
            );
        }
        Self { backend: Backend::new(planner, passes.toolchain, &group.settings), passes }
    }

    /// The finished code of a source that stands alone.
    pub fn images(&self, planner: &mut Planner, source: &Source) -> Result<Images> {
        let (archs, mut images) = (&self.passes.group.archs, self.backend.images());
        for arch in archs.passes() {
            let ptx = self.passes.device(planner, source, &arch, None, &["-S"], ".ptx");
            if archs.machine.contains(&arch) {
                let stem = source.stem.for_arch(&arch);
                let cubin = self.backend.assemble(planner, &stem, &arch, &ptx, false)?;
                nvptx::keep_sass(planner, self.passes.toolchain, &stem, &cubin);
                images.cubins.push((arch.clone(), cubin));
            }
            images.ptx.push((arch, ptx));
        }
        Ok(images)
    }

    fn unit(&self, planner: &mut Planner, source: &Source) -> Result<Unit> {
        let archs = self.passes.group.archs.passes();
        let mut parts = Vec::new();
        for arch in &archs {
            let file = self.passes.device(planner, source, arch, None, &["-c", "-emit-llvm"], ".bc");
            parts.push(Part { arch: arch.clone(), kind: ImageKind::Ir, file });
        }
        let embedded = self.passes.open_code(planner, source, &parts)?;
        let object =
            self.passes.host(planner, source, &clang::offload_archs(&archs), embedded, &source.object);
        if planner.settings.lto.value == Lto::Off {
            self.backend.add_machine_code(planner, &source.stem, &mut parts)?;
        }
        Ok(Unit {
            label: source.file.text().to_owned(),
            model: Model::Cuda,
            registration: Registration::Entries,
            object,
            parts,
        })
    }
}

fn link(planner: &mut Planner, toolchain: &Toolchain, inputs: &Inputs) -> Result<Images> {
    let backend = Backend::new(planner, toolchain, planner.settings);
    let mut images = backend.images();
    for arch in toolchain.archs.passes() {
        backend.link(planner, &inputs.stem, &arch, &inputs.units, None, &mut images)?;
    }
    if images.cubins.is_empty() && images.ptx.is_empty() {
        return Err(Error::input(format!(
            "`{}` would hold no device code: an input has no bitcode to make PTX from",
            planner.name()
        ))
        .help("add an sm_ architecture to `arch`"));
    }
    Ok(images)
}
