//! The known ways in which a compiler, a toolkit and a system fail to work together.

use super::facts::{Compiler, Host, Toolchain};

/// The fix for a compile that fails in the toolchain's headers rather than in the user's code.
pub fn toolchain_advice(text: &str, toolchain: &Toolchain, host: &Host) -> Option<String> {
    if text.contains("exception specification") && text.contains("math_functions")
        || text.contains("mathcalls.h")
    {
        let compiler = if let Compiler::Nvcc { host, .. } = &toolchain.compiler { host } else { &host.cxx };
        return Some(format!(
            "the math headers of {} clash with those of glibc {}; use a newer toolkit, or a host compiler with an \
             older glibc in its sysroot, such as conda-forge's gxx",
            toolchain.cuda.as_ref()?,
            compiler.glibc?
        ));
    }
    if text.contains("'wchar_size': IDs have conflicting values") {
        return Some(
            "these device libraries suit only Linux; name those of HIP for Windows in HIP_DEVICE_LIB_PATH"
                .to_owned(),
        );
    }
    if text.contains("'cmath' file not found") {
        return Some("clang finds no GCC install with C++ headers; install g++, or libstdc++-N-dev for the newest gcc N".to_owned());
    }
    let cuda =
        toolchain.cuda.as_ref().filter(|_| text.contains("'curand_mtgp32_kernel.h' file not found"))?;
    Some(format!("clang needs cuRAND's headers ({})", cuda.command_to_add("nvidia-curand")))
}
