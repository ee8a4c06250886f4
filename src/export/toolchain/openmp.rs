//! `find_package(OpenMP)`, whose targets and variables then offload.

use super::script::{Script, path_text};
use crate::error::{Error, Result};
use crate::probe::Survey;
use crate::probe::facts::Toolchain;
use crate::project::arch::{AMDGCN, Arch, NVPTX, Vendor};
use crate::project::{Lto, Model};

pub fn describe(script: &mut Script, survey: &Survey, toolchain: &Toolchain) -> Result<()> {
    let offload = device_flags(script, survey, toolchain)?;
    let compile = script.flags(&[offload.clone(), super::offload_flags(survey)].concat())?;

    // FindOpenMP gives its flags to compiles only, so those of the device link pose as a library. nvcc's
    // host compiler, which links a program of CUDA alone, would refuse them.
    let link = format!("$<$<NOT:$<LINK_LANGUAGE:CUDA>>:-fopenmp {}>", script.flags(&offload)?);
    script.set("OpenMP_offload_LIBRARY", &link);
    let runtimes = &survey.runtimes[&Model::OpenMp];
    for (name, file) in ["omp", "omptarget"].iter().zip(runtimes) {
        script.set_path(&format!("OpenMP_{name}_LIBRARY"), file)?;
    }
    for language in ["C", "CXX"] {
        script.set(&format!("OpenMP_{language}_FLAGS"), &format!("-fopenmp {compile}"));
        script.set(&format!("OpenMP_{language}_LIB_NAMES"), "offload;omp;omptarget");
    }
    // For projects that take only the flags, or spell them out.
    let dir = runtimes.last().and_then(|file| file.parent());
    dir.map_or(Ok(()), |dir| script.append_path("CMAKE_BUILD_RPATH", dir))
}

/// What compiles and links both need, after `-fopenmp`.
fn device_flags(script: &mut Script, survey: &Survey, toolchain: &Toolchain) -> Result<Vec<String>> {
    let (clang, archs, lto) = (toolchain.clang(), &toolchain.archs.machine, &survey.settings.lto);
    let devices = [(Vendor::Host, clang.triple.as_str()), (Vendor::Nvidia, NVPTX), (Vendor::Amd, AMDGCN)];
    let (mut triples, mut flags) = (Vec::new(), Vec::new());
    for (vendor, triple) in devices {
        let names: Vec<String> =
            archs.iter().filter(|arch| arch.vendor() == vendor).map(Arch::to_string).collect();
        triples.extend((!names.is_empty()).then_some(triple));
        // One pair for each vendor, because CMake drops an argument that it has seen before.
        if vendor != Vendor::Host && !names.is_empty() {
            flags
                .extend([format!("-Xopenmp-target={triple}"), format!("--offload-arch={}", names.join(","))]);
        }
    }
    if let (Some(cuda), Some(sm)) = (&toolchain.cuda, archs.iter().find_map(Arch::sm)) {
        if lto.value == Lto::Thin {
            return Err(Error::input(format!("clang has no thin LTO for NVIDIA GPUs such as {sm}"))
                .at(&lto.origin)
                .help("set lto = true for full LTO"));
        }
        let root = super::cuda::root(script, survey, cuda)?;
        flags.extend([format!("--cuda-path={}", path_text(&root)?), "-Wno-unknown-cuda-version".to_owned()]);
        // Debian's clang does not find it.
        let dir = clang.device_runtime(&sm.to_string()).and_then(|file| file.parent());
        flags.extend(dir.map(|dir| format!("--libomptarget-nvptx-bc-path={}", dir.display())));
    }
    flags.extend(toolchain.rocm.iter().flat_map(|rocm| rocm.clang_flags()));
    flags.extend((lto.value != Lto::Off).then(|| format!("-foffload-lto={}", lto.value)));
    let first = [&format!("-fopenmp-targets={}", triples.join(",")), "-Qunused-arguments"];
    Ok(first.into_iter().map(String::from).chain(flags).collect())
}
