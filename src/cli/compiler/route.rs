//! Decides who runs a call's stages. offcc does where it knows that the result is the vendor's.

use std::path::Path;

use super::choice::{Choice, intermediate};
use super::line::{Audience, Line, Mode};
use crate::error::{Error, Result};
use crate::options::{Dialect, Effects};
use crate::project::{Lto, Model, Runtime};

pub enum Route {
    Stages,
    /// The whole call goes to one compiler.
    Driver,
    /// Each source goes to its compiler, and offcc links the objects.
    Apart,
    /// clang would leave standard input to the first of its passes, so it gets a copy.
    CopyInput,
}

pub fn of(line: &Line, choice: &Choice) -> Result<Route> {
    let has_nvcc = choice.toolchains.iter().any(|toolchain| toolchain.is_nvcc());
    let by_clang = |model| choice.toolchain(model).is_some_and(|toolchain| !toolchain.is_nvcc());
    if let Some(code) =
        line.foreign_code.as_ref().filter(|_| choice.offload_model() == Some(Model::Cuda) && !has_nvcc)
    {
        return Err(Error::input(format!("clang cannot build {code}"))
            .help("give `arch` and `code` the same number, or compile with nvcc"));
    }
    // clang would take `-lib` for a library.
    if line.mode == Mode::Vendor && line.dialect == Some(Dialect::Nvcc) && !has_nvcc {
        return Err(Error::input("`-lib` and `-run` are nvcc's, but clang compiles this call")
            .help("use --emit-static-lib for a library, or link the program and then run it"));
    }
    if choice.sources.iter().any(|source| source.path == "-" && source.model.is_some_and(by_clang)) {
        return Ok(Route::CopyInput);
    }
    let has_device_code = choice.offload_model().is_some();
    let has_inputs = line.files().next().is_some() || !choice.inputs.files.is_empty();
    let has_stages = match line.mode {
        Mode::Link => has_inputs && !choice.toolchains.is_empty(),
        Mode::DeviceLink => has_inputs,
        Mode::Compile => has_device_code,
        // With RDC nvcc gives the file's unlinked code, where the planner would link it.
        Mode::Image(_) => has_device_code && !choice.settings.is_relocatable(),
        Mode::Vendor | Mode::Other => false,
    };
    // nvcc gives some of its own options a part in the link, as with `-ewp`.
    let nvcc_links =
        || has_nvcc && line.analysis(|audience| audience == Audience::Nvcc).has(Effects::BEYOND_OUTPUT);
    Ok(match line.mode {
        _ if !has_stages => Route::Driver,
        _ if choice.sources.is_empty() && choice.toolchains.len() == 1 && nvcc_links() => Route::Driver,
        _ if choice.sources.is_empty() || !needs_driver(line, choice, has_nvcc) => Route::Stages,
        Mode::Link if !is_nvccs_link(choice) => Route::Apart,
        // clang has no such phases.
        Mode::DeviceLink | Mode::Image(_) if !has_nvcc => Route::Stages,
        _ => Route::Driver,
    })
}

/// Whether offcc's stages could compile the sources to something else than the vendor's driver does.
fn needs_driver(line: &Line, choice: &Choice, has_nvcc: bool) -> bool {
    let is_pipe = |path: &str| {
        path == "-" || Path::new(path).metadata().is_ok_and(|found| !found.is_file() && !found.is_dir())
    };
    line.analysis(|audience| audience != Audience::Driver).has(Effects::BEYOND_OUTPUT)
        || line.files().any(|(path, named)| is_pipe(path) || intermediate(path, named).is_some())
        || has_nvcc && choice.offload_model().is_some() && (line.foreign_code.is_some() || line.is_native)
}

/// Whether nvcc alone can compile and link all that the call has.
fn is_nvccs_link(choice: &Choice) -> bool {
    let settings = &choice.settings;
    matches!(&choice.toolchains[..], [only] if only.is_nvcc())
        // nvcc has one `-x` for sources and objects.
        && settings.model.is_none()
        && settings.runtime.as_ref().is_none_or(|given| given.value != Runtime::Lazy)
        // Its nvlink does not find libnvvm in a wheel.
        && settings.lto.value == Lto::Off
}
