//! CMake's HIP language, and `find_package(hip)`.

use std::path::{Path, PathBuf};

use super::script::{Script, path_text, quote};
use crate::error::Result;
use crate::probe::facts::{Rocm, Toolchain};
use crate::probe::{Survey, library_at};
use crate::project::{Lto, Model, Runtime};
use crate::text::fill;

pub fn describe(script: &mut Script, survey: &Survey, toolchain: &Toolchain) -> Result<()> {
    let (settings, clang) = (&survey.settings, toolchain.clang());
    let rocm = toolchain.rocm.as_deref().expect("HIP comes with a ROCm");
    super::clang_for(script, survey, "HIP", clang)?;
    script.set("CMAKE_HIP_PLATFORM", "amd");
    let archs = toolchain.archs.names();
    // The second is the name that find_package(hip) reads.
    for name in ["CMAKE_HIP_ARCHITECTURES", "GPU_TARGETS"] {
        script.default(name, &archs.join(";"));
    }

    if settings.runtime.as_ref().is_some_and(|runtime| runtime.value == Runtime::Lazy) {
        script
            .notice("CMake's own links take HIP's shared runtime; only offcc's get the lazy one".to_owned());
    }

    let mut shared = rocm.clang_flags().to_vec();
    if settings.is_relocatable() {
        shared.push("-fgpu-rdc".to_owned());
    }
    if settings.lto.value != Lto::Off {
        shared.push(format!("-foffload-lto={}", settings.lto.value));
    }
    let compile = [shared.clone(), super::clang_flags(survey, toolchain)].concat();
    script.compile_options("HIP", &compile)?;
    let link = [shared.clone(), runtime_flags(survey)].concat();
    script.link_options("HIP", &[link.clone(), clang.flags(&survey.target)].concat())?;

    for_hipcc(script, survey, toolchain, &shared)?;

    // CMake identifies the compiler before any option applies.
    let mut trial =
        [vec!["-v".to_owned()], rocm.clang_flags().to_vec(), clang.flags(&survey.target)].concat();
    trial.extend(toolchain.header_flags());
    trial.extend(archs.first().map(|arch| format!("--offload-arch={arch}")));
    let trial = script.flags(&trial)?;
    script.set("CMAKE_HIP_COMPILER_ID_TEST_FLAGS_FIRST", &trial);

    if survey.has_hip_packages {
        script.set_path("CMAKE_HIP_COMPILER_ROCM_ROOT", &rocm.root)?;
        return script.append_path("CMAKE_PREFIX_PATH", &rocm.root);
    }
    let flags = [script.flags(&compile)?, script.flags(&link)?];
    packages(script, survey, rocm, &flags)
}

/// A project that has hipcc as its C++ compiler keeps its kernels in C++ files.
fn for_hipcc(script: &mut Script, survey: &Survey, toolchain: &Toolchain, shared: &[String]) -> Result<()> {
    const HIPCC: &str = r#""hipcc(\\.[a-z]+)?$""#;
    script.command(&format!(
        "if(\"$CACHE{{CMAKE_CXX_COMPILER}}\" MATCHES {HIPCC})\n  unset(CMAKE_CXX_COMPILER)\nendif()"
    ));
    script.command(&format!("if(CMAKE_CXX_COMPILER MATCHES {HIPCC})"));
    let archs = toolchain.archs.machine.iter().map(|arch| format!("--offload-arch={arch}"));
    let shared = Vec::from_iter(shared.iter().cloned().chain(archs));
    script.compile_options("CXX", &[shared.clone(), super::offload_flags(survey)].concat())?;
    script.link_options("CXX", &[shared, runtime_flags(survey)].concat())?;
    script.command("endif()");
    Ok(())
}

/// `--hip-link` searches the system's directories first, and CMake gives no rpath for one that the compiler searches.
fn runtime_flags(survey: &Survey) -> Vec<String> {
    let runtimes = survey.runtimes.get(&Model::Hip).into_iter().flatten();
    let directories = runtimes.filter_map(|file| library_at("amdhip64", file.clone()).rpath);
    let flags = |directory: PathBuf| {
        [
            format!("-L{}", directory.display()),
            "-Xlinker".to_owned(),
            format!("-rpath={}", directory.display()),
        ]
    };
    directories.flat_map(flags).collect()
}

/// Debian keeps ROCm's packages where CMake 3.25 does not look, and CMake 4 refuses one of them as too old.
fn packages(script: &mut Script, survey: &Survey, rocm: &Rocm, [compile, link]: &[String; 2]) -> Result<()> {
    let (version, include) = rocm.hip.as_ref().expect("HIP's ROCm has its headers");
    let values = [
        ("VERSION", version.to_string()),
        ("INCLUDE", quote(&path_text(include)?)),
        ("RUNTIME", quote(&path_text(&survey.runtimes[&Model::Hip][0])?)),
        ("COMPILE", quote(compile)),
        ("LINK", quote(link)),
    ];
    let values: Vec<(&str, &str)> = values.iter().map(|(key, value)| (*key, value.as_str())).collect();
    let mut add =
        |name: &str, template| script.file(&format!("rocm/lib/cmake/{name}"), fill(template, &values));
    add("hip-lang/hip-lang-config.cmake", include_str!("../../../templates/toolchain/hip-lang-config.cmake"));
    add(
        "hip/hip-config-version.cmake",
        include_str!("../../../templates/toolchain/hip-config-version.cmake"),
    );
    let config = add("hip/hip-config.cmake", include_str!("../../../templates/toolchain/hip-config.cmake"));
    let above = |levels| config.ancestors().nth(levels).unwrap_or(Path::new("/"));
    script.set_path("CMAKE_HIP_COMPILER_ROCM_ROOT", above(4))?;
    script.default("hip_DIR", &path_text(above(1))?);
    Ok(())
}
