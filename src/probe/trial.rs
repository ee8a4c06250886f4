//! Compiles a toolkit's headers against its device library: only that shows whether it works with a clang.

use super::archs::Supported;
use super::facts::{Host, Query, Toolchain};
use super::{Prober, toolchain_advice};
use crate::disk;
use crate::error::{Error, Result};
use crate::project::Model;

pub fn trial(prober: &Prober, host: &Host, toolchain: &Toolchain, supported: &Supported) -> Result<()> {
    let (mut args, watched) = match (toolchain.model, &toolchain.cuda, &toolchain.rocm) {
        (Model::Cuda, Some(cuda), _) => {
            let Some(root) = &cuda.clang_root else { return Ok(()) };
            let args = vec!["-xcuda".to_owned(), format!("--cuda-path={}", root.display())];
            (args, [cuda.includes.clone(), vec![cuda.libdevice.clone()]].concat())
        }
        (Model::Hip, _, Some(rocm)) => {
            let args =
                ["-xhip".into(), "-includehip/hip_runtime.h".into()].into_iter().chain(rocm.clang_flags());
            (args.collect(), vec![rocm.root.join("include/hip"), rocm.device_libs.clone()])
        }
        _ => return Ok(()),
    };
    // A generic target needs a newer code object than clang 19 makes unasked.
    let arch = supported
        .archs
        .iter()
        .rfind(|arch| !arch.gfx().is_some_and(|gfx| gfx.is_generic() || gfx.is_spirv()))
        .ok_or_else(|| Error::toolchain(format!("{} has no GPU architecture", supported.by)))?;
    args.extend(toolchain.clang().flags(&prober.target));
    args.extend(toolchain.header_flags());
    args.extend(toolchain.leading_flags.iter().cloned());
    args.extend(
        [&format!("--offload-arch={arch}"), "--offload-device-only", "-w", "-S", "-o-", disk::NULL]
            .map(String::from),
    );
    let reply = prober.machine.ask(&Query::new(toolchain.compiler_path(), args).depending_on(watched));
    if reply.success {
        return Ok(());
    }
    let advice = toolchain_advice(&reply.text, toolchain, host);
    let advice = advice.map(|advice| format!("; {advice}")).unwrap_or_default();
    Err(Error::toolchain(format!("{} fails: {}{advice}", supported.by, reply.complaint())))
}
