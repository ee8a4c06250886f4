//! nvcc for Windows. Its dry runs are for `cmd`, and keep arguments in temporary files, so it runs its stages itself.

use super::call::Call;
use crate::error::Result;
use crate::graph::{Arg, File};
use crate::plan::planner::Planner;
use crate::probe::facts::Toolchain;
use crate::project::{ArtifactKind, Model};
use crate::text::windows_line;
use crate::toolchain::host::cl;

/// What every call needs, the device link's too.
pub fn args(planner: &Planner, call: &Call) -> Vec<String> {
    let env = &planner.artifact.host.env;
    let value = |name: &str| env.iter().find(|(key, _)| **key == *name).map(|(_, value)| &**value);
    let dir = call.host_compiler().parent().map(|dir| dir.to_string_lossy()).unwrap_or_default();
    // Otherwise nvcc runs Visual Studio's own script, which takes seconds.
    let is_set_up = value("INCLUDE").is_some() && value("PATH").is_some_and(|path| path.starts_with(&*dir));
    let local = is_set_up.then(|| "--use-local-env".to_owned());
    local.into_iter().chain([format!("-Xcompiler={}", cl::crt_flag(planner))]).collect()
}

/// The text of a response file for cl, which takes it for UTF-8 only after a byte-order mark.
pub fn host_flags(argv: &[String]) -> String {
    let line = windows_line(argv.iter().map(String::as_str));
    if line.is_ascii() { line } else { format!("\u{feff}{line}") }
}

/// Shows nvlink the toolkit's libraries. Links are a privilege on Windows, so there is no view.
pub fn nvlink_flags(call: &Call) -> Vec<Arg> {
    let cuda = call.toolchain.cuda();
    let libraries = cuda.lib_dirs.iter().map(|dir| Arg::path("-L", &File::given(dir)));
    let nvvm = cuda.libdevice.ancestors().nth(2).filter(|_| call.is_lto());
    libraries.chain(nvvm.map(|dir| Arg::path("-nvvmpath=", &File::given(dir)))).collect()
}

pub fn check(planner: &mut Planner, toolchain: &Toolchain) -> Result<()> {
    let (artifact, target) = (planner.artifact, &planner.facts.target);
    // A toolchain also serves host code, with its headers and its runtime.
    if !target.is_windows() || artifact.groups.iter().all(|group| group.model != Some(Model::Cuda)) {
        return Ok(());
    }
    if !matches!(artifact.kind, ArtifactKind::Device(_)) {
        return toolchain.check_makes_objects(target).map_err(|error| error.at(&artifact.name.origin));
    }
    if !Call::link(artifact).host().is_cl {
        let name = planner.name();
        planner.notice(format!(
            "nvcc compiles `{name}` as for Linux, where `long` and `wchar_t` are twice as wide as on Windows"
        ));
    }
    Ok(())
}
