//! The machine that CMake builds for.

use super::script::Script;
use crate::error::{Error, Result};
use crate::probe::{System, Target};
use crate::project::Crt;

pub fn describe(script: &mut Script, target: &Target, pic: bool) -> Result<()> {
    script.heading(&format!("For {}", target.triple));
    // Naming the system at all makes CMake take the build for a cross build.
    if target.is_cross() {
        let (system, processor) = system(target)?;
        script.set("CMAKE_SYSTEM_NAME", system);
        script.set("CMAKE_SYSTEM_PROCESSOR", processor);
        for language in ["C", "CXX", "CUDA", "HIP"] {
            script.set(&format!("CMAKE_{language}_COMPILER_TARGET"), &target.llvm_name());
        }
        script.set("CMAKE_FIND_ROOT_PATH_MODE_PROGRAM", "NEVER");
        if system == "Linux" {
            script.set("CMAKE_LIBRARY_ARCHITECTURE", &target.gnu_name());
        }
    }
    if target.is_msvc() {
        let runtime = match target.crt.value {
            Crt::Static => "MultiThreaded",
            Crt::Dynamic => "MultiThreadedDLL",
            Crt::StaticDebug => "MultiThreadedDebug",
            Crt::DynamicDebug => "MultiThreadedDebugDLL",
        };
        script.set("CMAKE_POLICY_DEFAULT_CMP0091", "NEW");
        script.default("CMAKE_MSVC_RUNTIME_LIBRARY", runtime);
    }
    script.default("CMAKE_POSITION_INDEPENDENT_CODE", if pic { "ON" } else { "OFF" });
    Ok(())
}

/// The names that the target's own CMake would find.
fn system(target: &Target) -> Result<(&'static str, &str)> {
    let is_linux = target.system() == System::Linux;
    match target.cpu() {
        "x86_64" if target.is_windows() => Ok(("Windows", "AMD64")),
        "aarch64" if target.is_windows() => Ok(("Windows", "ARM64")),
        "powerpc64le" if is_linux => Ok(("Linux", "ppc64le")),
        cpu if is_linux => Ok(("Linux", cpu)),
        _ => Err(Error::toolchain(format!("offcc cannot describe {} to CMake", target.triple))
            .help("choose a Linux or Windows target")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const LINUX: &str = "x86_64-unknown-linux-gnu";

    fn text(triple: &str, crt: Crt) -> String {
        let target = Target::new(triple, LINUX, crt);
        let mut script = Script::new("/toolchain.cmake".as_ref());
        describe(&mut script, &target, true).unwrap();
        script.finish().text
    }

    #[test]
    fn a_native_build_names_no_system() {
        let text = text(LINUX, Crt::Dynamic);
        assert!(text.contains("set(CMAKE_POSITION_INDEPENDENT_CODE \"ON\")"), "{text}");
        assert!(!text.contains("CMAKE_SYSTEM") && !text.contains("MSVC"), "{text}");
    }

    #[test]
    fn a_cross_build_names_the_system_and_each_compilers_target() {
        let text = text("aarch64-unknown-linux-gnu", Crt::Dynamic);
        for line in [
            "set(CMAKE_SYSTEM_NAME \"Linux\")",
            "set(CMAKE_SYSTEM_PROCESSOR \"aarch64\")",
            "set(CMAKE_HIP_COMPILER_TARGET \"aarch64-unknown-linux-gnu\")",
            "set(CMAKE_LIBRARY_ARCHITECTURE \"aarch64-linux-gnu\")",
        ] {
            assert!(text.contains(line), "{line} in {text}");
        }
    }

    #[test]
    fn msvc_gets_the_targets_c_runtime() {
        for (crt, runtime) in [(Crt::Static, "MultiThreaded"), (Crt::DynamicDebug, "MultiThreadedDebugDLL")] {
            let text = text("x86_64-pc-windows-msvc", crt);
            assert!(text.contains(&format!("set(CMAKE_MSVC_RUNTIME_LIBRARY \"{runtime}\")")), "{text}");
            assert!(text.contains("CMP0091 \"NEW\"") && text.contains("PROCESSOR \"AMD64\""), "{text}");
        }
    }
}
