//! What clang's three models share: one host pass of a source, and one device pass per architecture.

use super::host;
use super::planner::{Planner, Source, Stem};
use super::unit::Part;
use crate::error::Result;
use crate::graph::{Arg, File, Job, Kind, Response};
use crate::probe::facts::{Group, Toolchain};
use crate::spec::arch::Arch;
use crate::spec::{Lto, Model, Settings, Stream};
use crate::text::fingerprint;

pub const NVPTX: &str = "nvptx64-nvidia-cuda";
pub const AMDGCN: &str = "amdgcn-amd-amdhsa";

/// The flags of one group of sources.
pub struct Passes<'a> {
    pub toolchain: &'a Toolchain,
    pub group: &'a Group,
    host: Vec<Arg>,
    device: Vec<Arg>,
    /// Files that clang finds through the flags, and does not list among the headers.
    reads: Vec<File>,
}

/// Only `device-debug` turns device optimisation off.
pub fn device_code_flags(settings: &Settings) -> &'static [&'static str] {
    match (settings.device_debug, settings.debug) {
        (true, _) => &["-O0", "-g"],
        (false, true) => &["-O3", "-gline-tables-only"],
        (false, false) => &["-O3"],
    }
}

/// Always stated, because clang's default has changed before.
pub fn lto_flag(lto: Lto) -> String {
    if lto == Lto::Off { "-fno-offload-lto".to_owned() } else { format!("-foffload-lto={lto}") }
}

/// Everything that the user asks of device passes, in the order that clang sees it.
pub fn user_device_flags<'a>(
    toolchain: &'a Toolchain,
    settings: &'a Settings,
) -> impl Iterator<Item = &'a String> + Clone {
    toolchain.leading_flags.iter().chain(&settings.flags).chain(&settings.device_flags)
}

/// `--cuda-path`, and the files that it stands for.
pub fn cuda_path(planner: &mut Planner, toolchain: &Toolchain) -> (Arg, Vec<File>) {
    let cuda = toolchain.cuda();
    let mut reads = vec![File::given(&cuda.libdevice)];
    let root = cuda.clang_root.as_ref().map(File::given).unwrap_or_else(|| {
        let headers =
            cuda.headers.iter().map(|path| (format!("include/{}", crate::disk::file_name(path)), &**path));
        let tools = cuda.tools.iter().map(|(name, path)| (format!("bin/{name}"), &**path));
        let libdevice = ("nvvm/libdevice/libdevice.10.bc".to_owned(), &*cuda.libdevice);
        let (folder, stamp) =
            planner.view("cuda", &headers.chain(tools).chain([libdevice]).collect::<Vec<_>>());
        reads.push(stamp);
        folder
    });
    (Arg::path("--cuda-path=", &root), reads)
}

impl<'a> Passes<'a> {
    /// `own` are the model's flags for both passes.
    pub fn new(planner: &mut Planner<'a>, group: &'a Group, model: Model, own: Vec<Arg>) -> Self {
        let (toolchain, settings) = (planner.artifact.toolchain(model), &group.settings);
        // Each pass ignores the user's flags for the other stages, which must not trip -Werror.
        let mut common: Vec<Arg> = vec!["-Qunused-arguments".into()];
        let mut reads = Vec::new();
        common.extend(toolchain.clang().flags(&planner.facts.target).into_iter().map(Arg::from));
        if let Some(cuda) = &toolchain.cuda {
            let (path, files) = cuda_path(planner, toolchain);
            common.extend([path, "-Wno-unknown-cuda-version".into()]);
            common.extend(
                cuda.includes
                    .iter()
                    .filter(|folder| folder.ends_with("cccl"))
                    .map(|folder| Arg::path("-isystem", &File::given(folder))),
            );
            reads.extend(files);
        }
        if let Some(rocm) = &toolchain.rocm {
            common.extend(rocm.clang_flags().map(Arg::from));
            reads.extend(["ocml.bc", "ockl.bc"].map(|name| File::given(rocm.device_libs.join(name))));
        }
        common.extend(own);
        if model != Model::OpenMp && settings.default_stream == Stream::PerThread {
            common.push("-fgpu-default-stream=per-thread".into());
        }
        common.extend(settings.std_for(group.language).map(|std| format!("-std={std}").into()));
        common.extend([host::includes(planner, group), host::defines(planner, group)].concat());

        let mut host = [common.clone(), host::code_flags(planner, group)].concat();
        host.extend(toolchain.leading_flags.iter().chain(&settings.flags).map(Arg::from));
        host.extend(host::flags_without_lto(group));
        let mut device = common;
        device.extend(device_code_flags(settings).iter().map(|&flag| Arg::from(flag)));
        device.push(lto_flag(planner.settings.lto.value).into());
        device.extend(toolchain.leading_flags.iter().chain(&settings.flags).map(Arg::from));
        // OpenMP's device job starts with a host pass of its own, which must read the source as the real one does.
        for (side, flags) in
            [("-Xarch_host", &settings.host_flags), ("-Xarch_device", &settings.device_flags)]
        {
            for flag in flags {
                if model == Model::OpenMp && host::is_for_preprocessor(flag) {
                    device.extend([side.into(), flag.into()]);
                } else if side == "-Xarch_device" {
                    device.push(flag.into());
                }
            }
        }
        Self { toolchain, group, host, device, reads }
    }

    fn pass(
        &self,
        kind: Kind,
        source: &Source,
        stem: &Stem,
        flags: &[Arg],
        action: &[Arg],
        output: &File,
    ) -> Job {
        let mut job = Job::tool(kind, &stem.subject, self.toolchain.compiler_path()).args(flags).args(action);
        if self.toolchain.model == Model::OpenMp {
            // Kernel names hold the inode of the file that they are in.
            job.tracks_inodes = true;
        } else {
            // Both passes need one id for static kernels to meet. clang 19's driver drops it from a host pass.
            let id = format!("-cuid={}", fingerprint(&source.identity));
            job = job.args([&id, "-Xclang", &id]);
        }
        let job = job.input(&source.file).to(output).reads(&self.reads).response(Response::Gnu);
        match self.toolchain.model {
            // clang 22's driver drops -MD from HIP's device passes, so the front end is told directly.
            Model::Hip => job.tracking_headers_with(&[
                "-Xclang",
                "-sys-header-deps",
                "-Xclang",
                "-MT",
                "-Xclang",
                "out",
                "-Xclang",
                "-dependency-file",
                "-Xclang",
            ]),
            _ => job.tracking_headers(),
        }
    }

    /// Compiles the device side with `action`. `select` names the architecture.
    pub fn device(
        &self,
        planner: &mut Planner,
        source: &Source,
        arch: &Arch,
        select: &[Arg],
        action: &[&str],
        suffix: &str,
    ) -> File {
        let stem = source.stem.for_arch(arch);
        let job = |kind, action: &[&str], suffix: &str| {
            let words = std::iter::once("--offload-device-only").chain(action.iter().copied()).map(Arg::from);
            let action: Vec<Arg> = select.iter().cloned().chain(words).collect();
            self.pass(kind, source, &stem, &self.device, &action, &stem.file(suffix))
        };
        if planner.settings.save_temps {
            planner.keep(job(Kind::Preprocess, &["-E"], ".ii"));
            if suffix != ".bc" {
                planner.keep(job(Kind::FrontEnd, &["-c", "-emit-llvm"], ".bc"));
            }
        }
        planner.add(job(Kind::FrontEnd, action, suffix))
    }

    /// Compiles the host side. `select` names the architectures, and `embedded` is finished or packaged device code.
    pub fn host(
        &self,
        planner: &mut Planner,
        source: &Source,
        select: &[Arg],
        embedded: Option<Embedded>,
        object: &File,
    ) -> File {
        let job = |kind, action: &str, output: &File| {
            let action: Vec<Arg> =
                select.iter().cloned().chain(["--offload-host-only".into(), action.into()]).collect();
            let job = self.pass(kind, source, &source.stem, &self.host, &action, output);
            match &embedded {
                Some(Embedded::Finished(file)) => {
                    job.args(["-Xclang", "-fcuda-include-gpubinary", "-Xclang"]).input(file)
                }
                Some(Embedded::Open(file)) => job.arg("-Xclang").input_as("-fembed-offload-object=", file),
                None => job,
            }
        };
        if planner.settings.save_temps {
            planner.keep(job(Kind::Preprocess, "-E", &source.stem.file(".ii")));
            planner.keep(job(Kind::Codegen, "-S", &source.stem.file(".s")));
        }
        planner.add(job(Kind::HostCompile, "-c", object))
    }

    /// The device code that a `later` library's object carries, in the form that clang's own link reads.
    pub fn open_code(
        &self,
        planner: &mut Planner,
        source: &Source,
        parts: &[Part],
    ) -> Result<Option<Embedded>> {
        if !planner.artifact.relations.is_open {
            return Ok(None);
        }
        let images = parts.iter().map(|part| (&part.arch, &part.file));
        Ok(Some(Embedded::Open(package(planner, self.toolchain, &source.stem, images)?)))
    }
}

pub enum Embedded {
    Finished(File),
    Open(File),
}

pub fn offload_archs<'a>(archs: impl IntoIterator<Item = &'a Arch>) -> Vec<Arg> {
    archs.into_iter().map(|arch| format!("--offload-arch={arch}").into()).collect()
}

pub fn triple(toolchain: &Toolchain, arch: &Arch) -> String {
    match arch {
        Arch::Sm(_) => NVPTX.to_owned(),
        Arch::Gfx(_) => AMDGCN.to_owned(),
        Arch::Host => toolchain.clang().triple.clone(),
    }
}

/// Puts images into LLVM's offload binaries, one after another.
pub fn package<'f>(
    planner: &mut Planner,
    toolchain: &Toolchain,
    stem: &Stem,
    images: impl Iterator<Item = (&'f Arch, &'f File)>,
) -> Result<File> {
    // LLVM 22 renamed it, and warns under the old name.
    let tool =
        toolchain.clang().tool("llvm-offload-binary").or(toolchain.clang().tool("clang-offload-packager"))?;
    let mut job = Job::tool(Kind::Package, &stem.subject, tool);
    for (arch, file) in images {
        let name = if *arch == Arch::Host { String::new() } else { arch.to_string() };
        job = job.input_as(
            &format!("--image=kind={},triple={},arch={name},file=", toolchain.model, triple(toolchain, arch)),
            file,
        );
    }
    Ok(planner.add(job.to(&stem.file(".offload")).in_out_dir()))
}
