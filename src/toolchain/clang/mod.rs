//! What clang's three models share: flags, triples and packages.

mod amdgpu;
pub mod cuda;
pub mod flags;
pub mod hip;
mod hip_coff;
mod hip_driver;
pub mod openmp;
mod passes;
pub mod precompile;
#[cfg(feature = "cli")]
pub mod replay;

use crate::error::Result;
use crate::graph::{Arg, File, Job, Kind};
use crate::plan::planner::{Planner, Stem};
use crate::probe::facts::Toolchain;
use crate::project::arch::{AMDGCN, Arch, NVPTX, SPIRV};
use crate::project::{Lto, Model, Settings};

/// Has a job list the headers that it reads.
pub fn tracking_headers(job: Job, model: Model) -> Job {
    // clang 22's driver drops -MD from HIP's device passes.
    if model == Model::Hip { tracking_headers_directly(job) } else { job.tracking_headers() }
}

/// The same by telling the front end, whatever its driver does.
pub fn tracking_headers_directly(job: Job) -> Job {
    let direct = ["-sys-header-deps", "-MT", "out", "-dependency-file"].map(|flag| ["-Xclang", flag]);
    job.tracking_headers_with(&[direct.as_flattened(), &["-Xclang"]].concat())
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

/// `--cuda-path`, and the files that it stands for.
pub fn cuda_path(planner: &mut Planner, toolchain: &Toolchain) -> (Arg, Vec<File>) {
    let cuda = toolchain.cuda();
    let mut reads = vec![File::given(&cuda.libdevice)];
    let root = cuda.clang_root.as_ref().map(File::given).unwrap_or_else(|| {
        let headers =
            cuda.headers.iter().map(|path| (format!("include/{}", crate::disk::file_name(path)), &**path));
        let tools = cuda.tools.iter().map(|(name, path)| (format!("bin/{name}"), &**path));
        let libdevice = ("nvvm/libdevice/libdevice.10.bc".to_owned(), &*cuda.libdevice);
        let (dir, stamp) = planner.view("cuda", &headers.chain(tools).chain([libdevice]).collect::<Vec<_>>());
        reads.push(stamp);
        dir
    });
    (Arg::path("--cuda-path=", &root), reads)
}

pub fn offload_archs<'a>(archs: impl IntoIterator<Item = &'a Arch>) -> Vec<Arg> {
    archs.into_iter().map(|arch| format!("--offload-arch={arch}").into()).collect()
}

pub fn triple(toolchain: &Toolchain, arch: &Arch) -> String {
    match arch {
        Arch::Sm(_) => NVPTX.to_owned(),
        Arch::Gfx(gfx) if gfx.is_spirv() => SPIRV.to_owned(),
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
