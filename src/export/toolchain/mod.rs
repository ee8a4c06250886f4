//! A CMake toolchain file, and the directory beside it that makes up for what a toolkit's layout lacks.

mod cuda;
mod hip;
mod launcher;
mod openmp;
mod script;
mod stubs;
mod target;
mod write;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

pub use launcher::Launcher;
use script::Script;

use super::ownership::{self, Syntax};
use crate::error::{Error, Result};
use crate::probe::facts::{Clang, Toolchain};
use crate::probe::{Survey, View};
use crate::project::{Key, Model, Stream};
use crate::text::fill;

/// The settings that reach CMake. The others are a CMake project's own business.
pub const SETTINGS: &[Key] = &[
    Key::Model,
    Key::Arch,
    Key::DefaultArch,
    Key::NeedsArch,
    Key::Compiler,
    Key::HostCompiler,
    Key::Ptx,
    Key::Rdc,
    Key::Lto,
    Key::Include,
    Key::SystemInclude,
    Key::Define,
    Key::DefaultStream,
    Key::Flags,
    Key::HostFlags,
    Key::DeviceFlags,
    Key::LinkFlags,
    Key::Target,
    Key::Crt,
    Key::Pic,
    Key::Cxx11Abi,
    Key::Runtime,
    Key::Launcher,
];

#[derive(Debug, Default)]
pub struct Export {
    pub path: PathBuf,
    pub text: String,
    pub notices: Vec<String>,
    dir: PathBuf,
    /// These two are relative to `dir`.
    files: BTreeMap<String, Vec<u8>>,
    links: View,
}

/// The export for the absolute `path`. A build script has no command to be the `launcher`.
pub fn export(survey: &Survey, path: &Path, launcher: Option<&Launcher>) -> Result<Export> {
    let mut script = Script::new(path);
    target::describe(&mut script, &survey.target, survey.settings.pic)?;
    host(&mut script, survey)?;
    for toolchain in &survey.toolchains {
        script.heading(toolchain.model.title());
        match toolchain.model {
            Model::Cuda => cuda::describe(&mut script, survey, toolchain)?,
            Model::Hip => hip::describe(&mut script, survey, toolchain)?,
            Model::OpenMp => openmp::describe(&mut script, survey, toolchain)?,
        }
    }
    launcher.map_or(Ok(()), |launcher| launcher::describe(&mut script, survey, launcher))?;
    let mut export = script.finish();
    let text = fill(include_str!("../../../templates/toolchain/toolchain.cmake"), &[("BODY", &export.text)]);
    export.text = ownership::signed(&text, Syntax::Script);
    Ok(export)
}

/// CMake has one C++ compiler, so that must be clang where C++ files can hold device code.
fn host(script: &mut Script, survey: &Survey) -> Result<()> {
    let (settings, host) = (&survey.settings, &survey.host);
    let hip = survey.toolchain(Model::Hip).filter(|_| settings.model.is_some() && !survey.is_host_named);
    script.heading("Host code");
    let mut flags = Vec::new();
    match survey.toolchain(Model::OpenMp).or(hip) {
        Some(toolchain) => {
            script.set_path("CMAKE_C_COMPILER", toolchain.compiler_path())?;
            clang_for(script, survey, "CXX", toolchain.clang())?;
            flags.extend(toolchain.clang().flags(&survey.target));
            script.link_options("C,CXX", &flags)?;
            if settings.model.is_none() || survey.is_host_named {
                script.notice(format!(
                    "C and C++ are compiled by {}, for OpenMP offload; another `model` keeps {}",
                    toolchain.clang(),
                    host.cxx
                ));
            }
        }
        None => {
            for (language, compiler) in [("C", &host.c), ("CXX", &host.cxx)] {
                script.set_path(&format!("CMAKE_{language}_COMPILER"), &compiler.path)?;
                script.compile_options(language, &compiler.constant_flags)?;
                // For cl, CMake calls the linker itself.
                if !compiler.is_cl {
                    script.link_options(language, &compiler.constant_flags)?;
                }
            }
        }
    }
    // CMake looks for these under their plain names, which Debian's LLVM does not have.
    if let Some(linker) = host.linker.as_ref().filter(|_| host.cxx.is_cl && flags.is_empty()) {
        script.set_path("CMAKE_LINKER", linker)?;
        script.set_path("CMAKE_AR", &host.archiver)?;
    }
    // A source that links no imported target would otherwise find a toolkit under /usr. cl searches no such place.
    if !survey.target.is_msvc() {
        flags.extend(survey.toolchains.iter().flat_map(Toolchain::header_flags));
    }
    flags.extend(preprocessor_flags(survey));
    flags.extend(settings.stream_macros());
    flags.extend(settings.host_flags.iter().cloned());
    script.compile_options("C,CXX", &flags)?;
    script.link_options("C,CXX,CUDA,HIP", &settings.link_flags)
}

/// Names a clang as the compiler of a language that links C++'s library.
fn clang_for(script: &mut Script, survey: &Survey, language: &str, clang: &Clang) -> Result<()> {
    let driver = survey.cxx_drivers.get(&clang.path).ok_or_else(|| {
        Error::toolchain(format!("{clang} has no clang++ beside it, which CMake links with"))
            .help("set `compiler` to a clang that has")
    })?;
    script.set_path(&format!("CMAKE_{language}_COMPILER"), driver)
}

fn preprocessor_flags(survey: &Survey) -> Vec<String> {
    let settings = &survey.settings;
    let system = if survey.target.is_msvc() { "-I" } else { "-isystem" };
    (settings.include_flags(&survey.root, system).into_iter())
        .chain(settings.define.iter().map(|define| format!("-D{define}")))
        .chain(settings.abi_flag())
        .collect()
}

/// Each of `flags` for one side of a compile by clang.
fn for_side(side: &str, flags: &[String]) -> Vec<String> {
    flags.iter().flat_map(|flag| [format!("-Xarch_{side}"), flag.clone()]).collect()
}

/// The user's flags for clang. Where nvcc is among the compilers, they are taken to be in its spelling.
fn offload_flags(survey: &Survey) -> Vec<String> {
    match survey.toolchains.iter().any(Toolchain::is_nvcc) {
        true => Vec::new(),
        false => [survey.settings.flags.clone(), for_side("device", &survey.settings.device_flags)].concat(),
    }
}

/// What the settings ask of a CUDA or HIP compile by clang. CMake reads `CUDAFLAGS` and `HIPFLAGS` itself.
fn clang_flags(survey: &Survey, toolchain: &Toolchain) -> Vec<String> {
    let settings = &survey.settings;
    let per_thread = settings.default_stream == Stream::PerThread;
    [
        toolchain.clang().flags(&survey.target),
        toolchain.header_flags(),
        preprocessor_flags(survey),
        Vec::from_iter(per_thread.then(|| "-fgpu-default-stream=per-thread".to_owned())),
        offload_flags(survey),
        for_side("host", &settings.host_flags),
    ]
    .concat()
}
