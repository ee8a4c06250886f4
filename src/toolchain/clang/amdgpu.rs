//! From LLVM bitcode or assembly to an AMD code object, for HIP and for OpenMP.

use super::flags;
use crate::binary::ImageKind;
use crate::error::{Error, Result};
use crate::graph::{Arg, File, Job, Kind, Response, Step};
use crate::options::Stage;
use crate::plan::planner::{Planner, Stem};
use crate::plan::unit::Unit;
use crate::probe::facts::{Clang, Toolchain};
use crate::project::Settings;
use crate::project::arch::{AMDGCN, Arch, SPIRV};
use crate::toolchain::threads;

/// A job that assembles the inputs that the caller adds, and links them into `STEM.hsaco`.
pub fn assembler(toolchain: &Toolchain, stem: &Stem, arch: &Arch) -> Result<Job> {
    let job = Job::tool(Kind::Assemble, &stem.subject, toolchain.compiler_path());
    let job = job.args([&format!("--target={AMDGCN}"), &format!("-mcpu={arch}"), "-Wl,--no-demangle"]);
    Ok(job.reads([&File::given(toolchain.clang().tool("ld.lld")?)]).to(&stem.file(".hsaco")).in_out_dir())
}

/// The user's options for lld, as the [`assembler`] takes them.
pub fn linker_flags(toolchain: &Toolchain, settings: &Settings) -> Vec<String> {
    let users = flags::for_stage(&flags::of_device(toolchain, settings), Stage::Linker, AMDGCN);
    users.into_iter().flat_map(|flag| ["-Xlinker".to_owned(), flag]).collect()
}

/// SPIR-V is linked as bitcode. The runtime generates the GPU's code from it.
pub fn link_spirv(
    planner: &mut Planner,
    toolchain: &Toolchain,
    stem: &Stem,
    arch: &Arch,
    units: &[Unit],
) -> Result<File> {
    let (stem, clang) = (stem.for_arch(arch), toolchain.clang());
    if clang.version.0 < Clang::WITH_SPIRV_BACK_END {
        return Err(Error::toolchain(format!("{clang} cannot link relocatable code for {arch}")).help(
            format!("use clang {} or later, or turn `rdc` and `lto` off", Clang::WITH_SPIRV_BACK_END),
        ));
    }
    let job = Job::tool(Kind::DeviceLink, &stem.subject, clang.tool("llvm-link")?);
    // clang would compile a `.bc` again.
    let linked = planner
        .add(job.inputs(units.iter().filter_map(|unit| unit.bitcode(arch))).to(&stem.file(".linked.o")));
    let job = Job::tool(Kind::Codegen, &stem.subject, &clang.path).arg(format!("--target={SPIRV}"));
    let job = job.args((!clang.has_spirv_translator()).then_some("-use-spirv-backend"));
    Ok(planner.add(job.input(&linked).to(&stem.file(".spv"))))
}

/// AMD code is always generated at link time, by lld. Under `save-temps` that one code generation stops at
/// assembly, and the code object is made from there.
pub fn link(
    planner: &mut Planner,
    toolchain: &Toolchain,
    stem: &Stem,
    arch: &Arch,
    units: &[Unit],
    runtime: Option<&File>,
    flags: Vec<Arg>,
) -> Result<File> {
    let (stem, lld) = (stem.for_arch(arch), File::given(toolchain.clang().tool("ld.lld")?));
    let bitcode: Vec<&File> = units.iter().filter_map(|unit| unit.bitcode(arch)).chain(runtime).collect();
    let objects = units
        .iter()
        .filter(|unit| unit.bitcode(arch).is_none())
        .filter_map(|unit| unit.best(arch, ImageKind::Machine));
    let objects: Vec<&File> = objects.map(|part| &part.file).collect();
    if !planner.settings.save_temps {
        let job = Job::tool(Kind::DeviceLink, &stem.subject, lld.text()).args(flags).arg("--no-demangle");
        let job = threads::for_lld(job, planner.settings, "");
        return Ok(
            planner.add(job.inputs(bitcode).inputs(objects).to(&stem.file(".hsaco")).response(Response::Gnu))
        );
    }
    let (listing, digest) = (stem.file(".parts"), stem.file(".digest"));
    let mut job =
        Job::step(Kind::DeviceLink, &stem.subject, Step::LtoAssembly).output(&listing).output(&digest);
    job.listing = Some(listing.clone());
    let job = job.input(&lld).args(flags).args(["--no-demangle", "--lto-emit-asm"]);
    let job = threads::for_lld(job, planner.settings, "");
    planner.add(job.inputs(bitcode).inputs(objects.iter().copied()).in_out_dir());
    let job = assembler(toolchain, &stem, arch)?.args(linker_flags(toolchain, planner.settings));
    Ok(planner.add(job.input_as("@", &listing).reads([&digest]).inputs(objects)))
}
