//! `runtime = "lazy"`: takes the libraries that a machine may lack off the link line, and finds what their
//! shims are made from.

use std::path::PathBuf;

use super::facts::{ArtifactFacts, Cuda, HostCompiler, Rocm};
use super::{Prober, System, is_system_dir};
use crate::error::{Error, Result};
use crate::graph::{Library, Link};
use crate::project::{Model, Runtime};

/// Stands in for the HIP runtime or the CUDA driver library.
#[derive(Clone, Debug)]
pub struct Shim {
    pub model: Model,
    /// The headers that declare its functions, and the library itself where the toolkit has it.
    pub api: Vec<PathBuf>,
    /// What the loader is asked for, in order. The first is a bare name.
    pub places: Vec<String>,
    /// For its entry points, where the C compiler is cl and cannot assemble.
    pub assembler: Option<PathBuf>,
}

/// The model whose shim can take the place of the library `name`.
pub fn model_of_library(name: &str) -> Option<Model> {
    match name {
        "amdhip64" => Some(Model::Hip),
        "cuda" => Some(Model::Cuda),
        _ => None,
    }
}

fn replaceable(link: &Link) -> Option<Model> {
    if let Link::Library(library) = link { model_of_library(&library.name) } else { None }
}

/// One library that linked the runtime outright would keep the whole program from starting.
pub fn follow_dependencies(facts: &mut ArtifactFacts, earlier: &[ArtifactFacts]) {
    let mut theirs =
        facts.relations.reaches.iter().filter_map(|&index| earlier[index].settings.runtime.as_ref());
    if facts.settings.runtime.is_none() {
        facts.settings.runtime = theirs.find(|runtime| runtime.value == Runtime::Lazy).cloned();
    }
}

pub fn add_shims(prober: &Prober, facts: &mut ArtifactFacts, earlier: &[ArtifactFacts]) -> Result<()> {
    let Some(runtime) = facts.settings.runtime.clone().filter(|given| given.value == Runtime::Lazy) else {
        return Ok(());
    };
    let reached: Vec<&ArtifactFacts> = facts.relations.reaches.iter().map(|&index| &earlier[index]).collect();
    for library in
        reached.iter().filter(|library| library.links.iter().any(|link| replaceable(link).is_some()))
    {
        prober.notice(format!(
            "`{}` will not start without the GPU's libraries, because the `runtime` of `{}` is not lazy",
            facts.name.value, library.name.value
        ));
    }
    let models = crate::text::unique(facts.links.iter().filter_map(replaceable));
    if models.is_empty() {
        return Ok(());
    }
    let target = &prober.target;
    if !matches!((target.cpu(), target.system()), ("x86_64", _) | ("aarch64", System::Linux)) {
        return Err(Error::input(format!("there is no lazy runtime for {}", target.triple))
            .at(&runtime.origin)
            .help(
                "it exists for x86-64 and aarch64 Linux and for x86-64 Windows; choose another `runtime`",
            ));
    }
    let toolchains = facts.toolchains.iter().chain(reached.iter().flat_map(|library| &library.toolchains));
    let (mut shims, assembler) = (Vec::new(), assembler(prober, &facts.host.c)?);
    for model in models {
        let toolchain = toolchains.clone().find(|toolchain| toolchain.model == model);
        let shim = match (model, toolchain) {
            (Model::Cuda, Some(toolchain)) => driver(prober, toolchain.cuda()),
            (Model::Cuda, None) => driver(prober, &prober.cuda_toolkits()?[0]),
            _ => match toolchain.and_then(|toolchain| toolchain.rocm.as_ref()) {
                Some(rocm) => hip(prober, rocm),
                None => hip(prober, &prober.rocms(true)?[0]),
            },
        };
        shims.push(Shim { assembler: assembler.clone(), ..shim });
    }
    facts.shims = shims;
    facts.links.retain(|link| replaceable(link).is_none());
    if !target.is_windows() {
        facts.links.push(Link::Library(Library::system("dl")));
    }
    Ok(())
}

fn assembler(prober: &Prober, compiler: &HostCompiler) -> Result<Option<PathBuf>> {
    if !compiler.is_cl || compiler.is_clang {
        return Ok(None);
    }
    let ml64 = Some(compiler.path.with_file_name("ml64.exe")).filter(|path| prober.machine.exists(path));
    ml64.map(Some).ok_or_else(|| {
        Error::toolchain(format!("the lazy runtime needs ml64.exe, which is not beside {compiler}"))
            .help("repair Visual Studio's C++ build tools, or set `host-compiler` to clang-cl")
    })
}

fn driver(prober: &Prober, cuda: &Cuda) -> Shim {
    let (stub, name) =
        if prober.target.is_windows() { ("cuda.lib", "nvcuda.dll") } else { ("libcuda.so", "libcuda.so.1") };
    let stub = prober
        .machine
        .find(if prober.target.is_windows() { &cuda.lib_dirs } else { &cuda.stub_dirs }, &[stub]);
    let api = prober.api_headers(cuda, "cuda").into_iter().chain(stub).collect();
    Shim { model: Model::Cuda, api, places: vec![name.to_owned()], assembler: None }
}

/// Only the major version that the headers describe will do, since structures change between them.
fn hip(prober: &Prober, rocm: &Rocm) -> Shim {
    let (machine, (version, include)) =
        (&prober.machine, rocm.hip.as_ref().expect("HIP's ROCm has its headers"));
    let files = ["hip", "hip/amd_detail"].iter().flat_map(|dir| machine.list(&include.join(dir), ""));
    let mut api: Vec<PathBuf> = files.filter(|file| file.extension().is_some_and(|end| end == "h")).collect();
    if prober.target.is_windows() {
        api.extend(machine.find(&rocm.lib_dirs, &["amdhip64.lib"]));
        let name =
            if version.0 < 6 { "amdhip64.dll".to_owned() } else { format!("amdhip64_{}.dll", version.0) };
        return Shim { model: Model::Hip, api, places: vec![name], assembler: None };
    }
    let name = format!("libamdhip64.so.{}", version.0);
    let library = machine.find(&rocm.lib_dirs, &[name.as_str(), "libamdhip64.so"]);
    // The directory that would have been the rpath.
    let own = library.as_deref().and_then(|file| file.parent()).filter(|dir| !is_system_dir(dir));
    let dirs = own.map(|dir| dir.display().to_string()).into_iter().chain(["/opt/rocm/lib".to_owned()]);
    let places = std::iter::once(name.clone()).chain(dirs.map(|dir| format!("{dir}/{name}")));
    let places = crate::text::unique(places);
    api.extend(library);
    Shim { model: Model::Hip, api, places, assembler: None }
}
