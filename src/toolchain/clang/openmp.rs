//! OpenMP offload, for the host device and for NVIDIA and AMD GPUs. Its device code is always relocatable.

use super::amdgpu;
use super::passes::Passes;
use crate::binary::{ImageKind, Registration};
use crate::error::Result;
use crate::graph::{Arg, File, Job, Kind, Library, Link, Response};
use crate::options::Stage;
use crate::plan::device_link::Inputs;
use crate::plan::link;
use crate::plan::planner::{Planner, Stem};
use crate::plan::seal;
use crate::plan::unit::{Compiled, Part, Unit};
use crate::probe::facts::{Group, Toolchain};
use crate::project::arch::Arch;
use crate::project::{Lto, Model};
use crate::text::unique;
use crate::toolchain::Pipeline;
use crate::toolchain::clang;
use crate::toolchain::host;
use crate::toolchain::nvptx::{Backend, Images};

pub struct OpenMp;

impl Pipeline for OpenMp {
    /// clang's ThinLTO link parts AMD kernels from their runtime's shared memory, and fails for NVIDIA.
    fn has_thin_lto(&self, arch: &Arch) -> bool {
        *arch == Arch::Host
    }

    fn compile<'a>(
        &self,
        planner: &mut Planner<'a>,
        group: &'a Group,
        compiled: &mut Compiled,
    ) -> Result<()> {
        let from_variables =
            host::compiler(planner, group.language).flags.iter().filter(|flag| !flag.starts_with("-flto"));
        let own = ["-fopenmp".into(), format!("-x{}", group.language).into()]
            .into_iter()
            .chain(from_variables.map(Arg::from));
        let passes = Passes::new(planner, group, Model::OpenMp, own.collect());
        let (toolchain, archs, is_lto) =
            (passes.toolchain, &group.archs.machine, planner.settings.lto.value != Lto::Off);
        let backend = toolchain.cuda.is_some().then(|| Backend::new(planner, toolchain, &group.settings));
        let triples = unique(archs.iter().map(|arch| clang::triple(toolchain, arch))).join(",");
        // The host pass is the same for any device, and would ask the machine for a GPU if it were given no architecture.
        let select_host = [format!("-fopenmp-targets={triples}").into(), "-nogpulib".into()];

        for path in &group.sources {
            let source = planner.source(path);
            let host = passes.begin_host(planner, &source, &select_host);
            let mut parts = Vec::new();
            for arch in archs {
                let (kind, action, suffix): (_, &[&str], _) = match arch {
                    Arch::Host if !is_lto => (ImageKind::Machine, &["-c"], ".o"),
                    _ => (ImageKind::Ir, &["-c", "-emit-llvm"], ".bc"),
                };
                let file = passes.device(planner, &source, arch, Some(&host), action, suffix);
                parts.push(Part { arch: arch.clone(), kind, file });
            }
            let embedded = passes.open_code(planner, &source, &parts)?;
            let object = passes.finish_host(planner, &host, embedded, &source.object);
            if let Some(backend) = backend.as_ref().filter(|_| !is_lto) {
                backend.add_machine_code(planner, &source.stem, &mut parts)?;
            }
            compiled.units.push(Unit {
                label: path.clone(),
                model: Model::OpenMp,
                registration: Registration::Entries,
                object,
                parts,
            });
        }
        Ok(())
    }

    fn link(&self, planner: &mut Planner, toolchain: &Toolchain, inputs: &Inputs) -> Result<File> {
        let images = images(planner, toolchain, &inputs.stem, &inputs.units)?;
        let package =
            clang::package(planner, toolchain, &inputs.stem, images.iter().map(|(arch, file)| (arch, file)))?;
        Ok(seal::register_openmp(planner, &package, images.len()))
    }
}

fn device_runtime(toolchain: &Toolchain, arch: &Arch) -> Option<File> {
    let processor = arch.gfx().map_or_else(|| arch.to_string(), |gfx| gfx.processor.clone());
    toolchain.clang().device_runtime(&processor).filter(|_| *arch != Arch::Host).map(File::given)
}

pub fn select_device(toolchain: &Toolchain, arch: &Arch) -> Vec<Arg> {
    let triple = clang::triple(toolchain, arch);
    let mut args = vec![format!("-fopenmp-targets={triple}").into()];
    if *arch != Arch::Host {
        args.extend([format!("-Xopenmp-target={triple}"), format!("-march={arch}")].map(Arg::from));
    }
    if let (Arch::Sm(_), Some(runtime)) = (arch, device_runtime(toolchain, arch)) {
        // Debian's clang does not find it.
        args.push(Arg::path("--libomptarget-nvptx-bc-path=", &runtime));
    }
    args
}

/// One image for each architecture.
fn images(
    planner: &mut Planner,
    toolchain: &Toolchain,
    stem: &Stem,
    units: &[Unit],
) -> Result<Vec<(Arch, File)>> {
    let mut images = Vec::new();
    for arch in &toolchain.archs.machine {
        let runtime = device_runtime(toolchain, arch);
        match arch {
            Arch::Host => images.push((Arch::Host, link_host_device(planner, toolchain, stem, units)?)),
            Arch::Gfx(_) => {
                let flags = [lld_flags(planner, arch), linker_flags(planner, toolchain, arch)].concat();
                images.push((
                    arch.clone(),
                    amdgpu::link(planner, toolchain, stem, arch, units, runtime.as_ref(), flags)?,
                ));
            }
            Arch::Sm(_) => {
                let (backend, mut linked) =
                    (Backend::new(planner, toolchain, planner.settings), Images::default());
                backend.link(planner, stem, arch, units, runtime.as_ref(), &mut linked)?;
                images.append(&mut linked.cubins);
            }
        }
    }
    Ok(images)
}

fn linker_flags(planner: &Planner, toolchain: &Toolchain, arch: &Arch) -> Vec<Arg> {
    let users = clang::flags::of_device(toolchain, planner.settings);
    let users = clang::flags::for_stage(&users, Stage::Linker, &clang::triple(toolchain, arch));
    users.into_iter().map(Arg::from).collect()
}

fn lld_flags(planner: &Planner, arch: &Arch) -> Vec<Arg> {
    let level = if planner.settings.device_debug { 0 } else { 3 };
    let mut flags = ["-m", "elf64_amdgpu", "--no-undefined", "-shared"].map(String::from).to_vec();
    flags.extend([format!("-plugin-opt=O{level}"), format!("--lto-CGO{level}")]);
    if let Some(gfx) = arch.gfx() {
        flags.push(format!("-plugin-opt=mcpu={}", gfx.processor));
        let sign_first = gfx.features.iter().map(|feature| feature.split_at(feature.len() - 1));
        flags.extend(sign_first.map(|(name, sign)| format!("-plugin-opt=-mattr={sign}{name}")));
    }
    flags.into_iter().map(Arg::from).collect()
}

/// The host device's image is a shared library, which the runtime loads apart from the program.
fn link_host_device(
    planner: &mut Planner,
    toolchain: &Toolchain,
    stem: &Stem,
    units: &[Unit],
) -> Result<File> {
    let (stem, clang) = (stem.for_arch(&Arch::Host), toolchain.clang());
    let parts = units.iter().filter_map(|unit| {
        unit.best(&Arch::Host, ImageKind::Machine).or(unit.best(&Arch::Host, ImageKind::Ir))
    });
    let job =
        Job::tool(Kind::DeviceLink, &stem.subject, &clang.path).args(clang.flags(&planner.facts.target));
    let mut job = job.args(["-shared", "-Wl,-Bsymbolic,--no-undefined,--no-demangle,--as-needed"]);
    if parts.clone().any(|part| part.kind == ImageKind::Ir) {
        let level = if planner.settings.device_debug { "-Wl,--lto-O0" } else { "-Wl,--lto-O3" };
        job = job.input_as("--ld-path=", &File::given(clang.tool("ld.lld")?)).arg(level);
        job = crate::toolchain::threads::for_lld(job, planner.settings, "-Wl,");
    }
    // Its libraries are the program's, which has loaded them by then.
    let links = host::with_dependencies(planner).flat_map(|artifact| &artifact.links);
    let libraries = links.filter_map(|link| match link {
        Link::Library(library) => Some(Link::Library(Library { rpath: None, ..library.clone() })),
        _ => None,
    });
    let job = job
        .inputs(parts.map(|part| &part.file))
        .args(
            linker_flags(planner, toolchain, &Arch::Host)
                .into_iter()
                .flat_map(|flag| ["-Xlinker".into(), flag]),
        )
        .args(clang.lib_dirs.iter().map(|dir| format!("-L{}", dir.display())));
    let job = link::with_links(
        job,
        &libraries
            .chain(["omp", "stdc++", "m"].map(|name| Link::Library(Library::system(name))))
            .collect::<Vec<_>>(),
    );
    let image = planner.add(job.to(&stem.file(".so")).response(Response::Gnu));
    if planner.settings.save_temps {
        let job = Job::tool(Kind::Disassemble, &stem.subject, clang.tool("llvm-objdump")?)
            .args(["-d", "--no-show-raw-insn"]);
        planner.keep(job.input(&image).stdout_to(&stem.file(".s")));
    }
    Ok(image)
}
