//! From LLVM bitcode to NVIDIA code, for CUDA under clang and for OpenMP.

use super::clang;
use super::threads;
use crate::binary::{ImageKind, Registration};
use crate::error::Result;
use crate::graph::{Arg, File, Job, Kind, Response, Step};
use crate::options::{Stage, Tool, parse};
use crate::plan::images::{Built, by_arch};
use crate::plan::planner::{Planner, Stem};
use crate::plan::unit::{Part, Unit};
use crate::plan::{portable, unresolved};
use crate::probe::facts::Toolchain;
use crate::project::Format;
use crate::project::arch::{Arch, Archs, NVPTX};
use crate::project::{Lto, Settings};

/// Finished code, by architecture.
#[derive(Default)]
pub struct Images {
    pub cubins: Vec<(Arch, File)>,
    pub ptx: Vec<(Arch, File)>,
    /// nvlink's lists of the objects that register through a callback.
    pub registrations: Vec<File>,
    /// The user's options for fatbinary.
    pub flags: Vec<String>,
}

impl Images {
    pub fn select(
        self,
        planner: &mut Planner,
        toolchain: &Toolchain,
        stem: &Stem,
        archs: &Archs,
        format: Format,
    ) -> Result<Built> {
        Ok(match format {
            Format::Ptx => by_arch(self.ptx),
            Format::Fatbin if self.cubins.is_empty() && self.ptx.is_empty() => Vec::new(),
            Format::Fatbin => vec![(None, self.fatbinary(planner, toolchain, stem, archs)?)],
            _ => by_arch(self.cubins),
        })
    }

    /// The same for the result of a device link.
    pub fn select_linked(
        self,
        planner: &mut Planner,
        toolchain: &Toolchain,
        stem: &Stem,
        format: Format,
    ) -> Result<Built> {
        if self.ptx.is_empty() && format == Format::Fatbin && !toolchain.archs.ptx.is_empty() {
            planner.notice(format!(
                "`{}` gets no PTX, so it will not run on newer GPUs; set lto = true to link PTX",
                planner.name()
            ));
        }
        self.select(planner, toolchain, stem, &toolchain.archs, format)
    }

    /// Every cubin, with the PTX that `archs` asks for.
    pub fn fatbinary(
        &self,
        planner: &mut Planner,
        toolchain: &Toolchain,
        stem: &Stem,
        archs: &Archs,
    ) -> Result<File> {
        let cubins = self.cubins.iter().map(|image| ("elf", image));
        let ptx = self.ptx.iter().filter(|(arch, _)| archs.has_ptx(arch)).map(|image| ("ptx", image));
        let mut job = Job::tool(Kind::Package, &stem.subject, toolchain.cuda().tool("fatbinary")?).arg("-64");
        job = job
            .output_as("--create=", &stem.file(".fatbin"))
            .args(planner.settings.device_debug.then_some("-g"));
        for (kind, (arch, file)) in cubins.chain(ptx) {
            let digits = arch.sm().map(|sm| sm.digits()).unwrap_or_default();
            job = job.input_as(&format!("--image3=kind={kind},sm={digits},file="), file);
            if !archs.machine.contains(arch) {
                job = job.reads(&unresolved::check(planner, &stem.subject.arch(arch), archs, file));
            }
        }
        Ok(planner.add(job.args(&self.flags).in_out_dir()))
    }
}

pub fn keep_sass(planner: &mut Planner, toolchain: &Toolchain, stem: &Stem, cubin: &File) {
    match toolchain.cuda().tools.get("nvdisasm") {
        _ if !planner.settings.save_temps => {}
        Some(tool) => planner.keep(
            Job::tool(Kind::Disassemble, &stem.subject, tool).input(cubin).stdout_to(&stem.file(".sass")),
        ),
        None => planner.notice(
            "`save-temps` leaves no .sass without nvdisasm (pip install nvidia-cuda-nvdisasm)".to_owned(),
        ),
    }
}

/// Prebuilt static libraries, such as NVSHMEM's, can hold device code that nvlink must see.
pub fn static_libraries(planner: &Planner) -> Vec<File> {
    let links = super::host::with_dependencies(planner).flat_map(|artifact| &artifact.links);
    let archives = links.filter_map(|link| match link {
        crate::graph::Link::Library(library) if library.is_static() && library.name != "cudart_static" => {
            library.file.as_ref()
        }
        _ => None,
    });
    crate::text::unique(archives.map(File::given))
}

pub struct Backend<'a> {
    toolchain: &'a Toolchain,
    codegen: Vec<Arg>,
    ptxas: Vec<Arg>,
    nvlink: Vec<String>,
    fatbinary: Vec<String>,
    reads: Vec<File>,
}

impl<'a> Backend<'a> {
    /// Works out what clang's driver would pass to its back end and to ptxas.
    pub fn new(planner: &mut Planner, toolchain: &'a Toolchain, settings: &Settings) -> Self {
        let users = clang::flags::of_device(toolchain, settings);
        let own = clang::device_code_flags(settings).iter().copied();
        let flags: Vec<&str> = own.chain(parse(Tool::Gnu, &users).map(|option| &*option.args[0])).collect();
        let level = flags.iter().rev().find_map(|flag| flag.strip_prefix("-O")).unwrap_or("3");
        let has_debug_info =
            flags.iter().rev().find(|flag| flag.starts_with("-g")).is_some_and(|flag| *flag != "-g0");
        let values_of = |name: &'static str| {
            parse(Tool::Gnu, &users).filter(move |option| option.name == name).map(|option| option.value)
        };

        let mut ptxas = match level {
            "0" if has_debug_info => vec!["-g", "--dont-merge-basicblocks", "--return-at-end"],
            "0" => vec!["-O0"],
            "1" => vec!["-O1"],
            "3" | "4" | "fast" => vec!["-O3"],
            _ => vec!["-O2"],
        };
        ptxas.extend((has_debug_info && level != "0").then_some("-lineinfo"));
        let split = threads::flag(settings, toolchain.cuda(), threads::OLDEST_PTXAS);
        threads::notice_if_ignored(planner, settings, toolchain.cuda(), threads::OLDEST_PTXAS);
        ptxas.extend(split.as_deref());
        ptxas.extend(values_of("-Xcuda-ptxas"));

        let (cuda_path, reads) = clang::cuda_path(planner, toolchain);
        let mut codegen = vec![format!("--target={NVPTX}").into(), format!("-O{level}").into(), cuda_path];
        codegen.extend(["-Wno-unknown-cuda-version", "-Qunused-arguments", "-nogpulib"].map(Arg::from));
        codegen.extend(values_of("-mllvm").flat_map(|value| ["-mllvm", value]).map(Arg::from));
        let [nvlink, fatbinary] =
            [Stage::Linker, Stage::Fatbinary].map(|stage| clang::flags::for_stage(&users, stage, NVPTX));
        Self {
            toolchain,
            codegen,
            ptxas: ptxas.into_iter().map(Arg::from).collect(),
            nvlink,
            fatbinary,
            reads,
        }
    }

    /// No code yet, but the options for its fatbinary.
    pub fn images(&self) -> Images {
        Images { flags: self.fatbinary.clone(), ..Images::default() }
    }

    /// Generates PTX from bitcode that is optimised already.
    fn generate(&self, planner: &mut Planner, stem: &Stem, arch: &Arch, bitcode: &File) -> File {
        let job = Job::tool(Kind::Codegen, &stem.subject, self.toolchain.compiler_path()).args(&self.codegen);
        let job = job.args([&format!("-march={arch}"), "-Xclang", "-disable-llvm-passes", "-S", "-xir"]);
        let raw = planner.add(job.input(bitcode).to(&stem.file(".raw.ptx")).reads(&self.reads));
        planner.add(
            Job::step(Kind::Generate, &stem.subject, Step::DropHostReferences)
                .output(&stem.file(".ptx"))
                .input(&raw),
        )
    }

    pub fn assemble(
        &self,
        planner: &mut Planner,
        stem: &Stem,
        arch: &Arch,
        ptx: &File,
        relocatable: bool,
    ) -> Result<File> {
        let job = Job::tool(Kind::Assemble, &stem.subject, self.toolchain.cuda().tool("ptxas")?)
            .arg("-m64")
            .args(&self.ptxas);
        Ok(planner.add(
            portable::without_file_times(threads::with_slots(job))
                .arg(format!("-arch={arch}"))
                .args(relocatable.then_some("-c"))
                .input(ptx)
                .to(&stem.file(".cubin")),
        ))
    }

    fn relocatable_cubin(
        &self,
        planner: &mut Planner,
        stem: &Stem,
        arch: &Arch,
        bitcode: &File,
    ) -> Result<File> {
        let ptx = self.generate(planner, stem, arch, bitcode);
        self.assemble(planner, stem, arch, &ptx, true)
    }

    /// Gives each NVIDIA bitcode among `parts` its relocatable machine code.
    pub fn add_machine_code(&self, planner: &mut Planner, stem: &Stem, parts: &mut Vec<Part>) -> Result<()> {
        for Part { arch, file, .. } in parts.clone().into_iter().filter(|part| part.arch.sm().is_some()) {
            let file = self.relocatable_cubin(planner, &stem.for_arch(&arch), &arch, &file)?;
            parts.push(Part { arch, kind: ImageKind::Machine, file });
        }
        Ok(())
    }

    /// Links bitcode into one module and optimises it. Only what the host or the cubins in `beside` can reach
    /// stays visible; `None` means that it is linked with code whose needs are unknown.
    fn merge(
        &self,
        planner: &mut Planner,
        stem: &Stem,
        bitcode: &[&File],
        beside: Option<&[File]>,
    ) -> Result<File> {
        let clang = self.toolchain.clang();
        let link = Job::tool(Kind::DeviceLink, &stem.subject, clang.tool("llvm-link")?)
            .arg("-S")
            .inputs(bitcode.iter().copied());
        let linked = planner.add(link.to(&stem.file(".linked.ll")).response(Response::Gnu));
        let mut optimize = Job::tool(Kind::Optimize, &stem.subject, clang.tool("opt")?);
        let pipeline = if planner.settings.device_debug { "globaldce" } else { "lto<O3>" };
        if let Some(cubins) = beside {
            let list =
                Job::step(Kind::Generate, &stem.subject, Step::VisibleSymbols).output(&stem.file(".visible"));
            optimize = optimize
                .input_as("-internalize-public-api-file=", &planner.add(list.input(&linked).inputs(cubins)));
        }
        let passes = format!("-passes={}{pipeline}", if beside.is_some() { "internalize," } else { "" });
        Ok(planner.add(optimize.arg(passes).input(&linked).to(&stem.file(".bc"))))
    }

    /// Links `units`, and what they need of the bitcode library `runtime`, for one architecture. Its cubin and
    /// its whole-program PTX are added to `images`.
    pub fn link(
        &self,
        planner: &mut Planner,
        stem: &Stem,
        arch: &Arch,
        units: &[Unit],
        runtime: Option<&File>,
        images: &mut Images,
    ) -> Result<()> {
        let (stem, archs) = (stem.for_arch(arch), &self.toolchain.archs);
        let mut ptx = None;
        match units.iter().find(|unit| unit.bitcode(arch).is_none()) {
            None => {
                let bitcode: Vec<&File> = units.iter().filter_map(|unit| unit.bitcode(arch)).chain(runtime).collect();
                let merged = self.merge(planner, &stem, &bitcode, Some(&[]))?;
                ptx = Some(self.generate(planner, &stem, arch, &merged));
                images.ptx.extend(ptx.clone().map(|ptx| (arch.clone(), ptx)));
            }
            Some(unit) if archs.has_ptx(arch) => planner.notice(format!(
                "`{}` gets no PTX, so it will not run on newer GPUs: {} has no LLVM bitcode; build that with offcc, \
                 or with clang and -foffload-lto",
                planner.name(),
                unit.label
            )),
            Some(_) => {}
        }
        if archs.machine.contains(arch) {
            let cubin = match ptx.filter(|_| planner.settings.lto.value != Lto::Off && self.nvlink.is_empty())
            {
                Some(ptx) => self.assemble(planner, &stem, arch, &ptx, false)?,
                None => self.nvlink(planner, &stem, arch, units, runtime, images)?,
            };
            keep_sass(planner, self.toolchain, &stem, &cubin);
            images.cubins.push((arch.clone(), cubin));
        }
        Ok(())
    }

    /// Under LTO the units that have bitcode still become one input. The runtime always does, because not all of
    /// it can be compiled for every GPU.
    fn nvlink(
        &self,
        planner: &mut Planner,
        stem: &Stem,
        arch: &Arch,
        units: &[Unit],
        runtime: Option<&File>,
        images: &mut Images,
    ) -> Result<File> {
        let (mut inputs, mut bitcode) = (Vec::new(), Vec::new());
        for (index, unit) in units.iter().enumerate() {
            match (unit.best(arch, ImageKind::Machine), unit.bitcode(arch)) {
                (_, Some(file)) if planner.settings.lto.value != Lto::Off => bitcode.push(file),
                (Some(part), _) => inputs.push(part.file.clone()),
                (None, Some(file)) => {
                    let mut own = Stem { name: format!("{}.input{index}", stem.name), ..stem.clone() };
                    own.subject.source = Some(unit.label.as_str().into());
                    inputs.push(self.relocatable_cubin(planner, &own, arch, file)?);
                }
                (None, None) => inputs.push(unit.object.clone()),
            }
        }
        let has_callbacks = units.iter().any(|unit| unit.registration == Registration::Callback);
        bitcode.extend(runtime);
        if !bitcode.is_empty() {
            let part = Stem { name: format!("{}.part", stem.name), ..stem.clone() };
            let merged = self.merge(planner, &part, &bitcode, (!has_callbacks).then_some(&inputs))?;
            inputs.push(self.relocatable_cubin(planner, &part, arch, &merged)?);
        }
        let cuda = self.toolchain.cuda();
        let job =
            Job::tool(Kind::DeviceLink, &stem.subject, cuda.tool("nvlink")?).arg(format!("--arch={arch}"));
        let mut job =
            job.args(planner.settings.device_debug.then_some("-g")).inputs(&inputs).to(&stem.file(".cubin"));
        if has_callbacks {
            let list = stem.file(".reg.c");
            job = job.arg("--ignore-host-info").output_as("--register-link-binaries=", &list);
            job =
                job.inputs(&static_libraries(planner)).inputs(&cuda.device_runtime.as_ref().map(File::given));
            images.registrations.push(list);
        }
        Ok(planner.add(job.args(&self.nvlink).in_out_dir().response(Response::Nvidia)))
    }
}
