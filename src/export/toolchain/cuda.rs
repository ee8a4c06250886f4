//! CMake's CUDA language, under nvcc or clang, and `find_package(CUDAToolkit)`.

use std::path::{Path, PathBuf};

use super::script::{Script, is_plain, line, path_text};
use crate::error::{Error, Result};
use crate::probe::Survey;
use crate::probe::facts::{Compiler, Cuda, HostCompiler, Toolchain, Version};
use crate::project::arch::{Arch, Archs};
use crate::project::{Lto, Runtime, Stream, offload_flags};
use crate::text::{fill, is_shell_plain, shell_line};

/// The toolkit's directory, in a layout that CMake and clang take.
pub fn root(script: &mut Script, survey: &Survey, cuda: &Cuda) -> Result<PathBuf> {
    if survey.cuda_view.is_empty() {
        return Ok(cuda.clang_root.as_ref().unwrap_or(&cuda.root).clone());
    }
    let root = script.view("cuda", &survey.cuda_view);
    match path_text(&root)?.chars().find(|c| *c == ',' || *c == ':' && !cfg!(windows)) {
        Some(c) => {
            Err(Error::input(format!("nvcc cannot run from {root:?}, because it splits paths at {c:?}"))
                .help("choose another directory"))
        }
        None => Ok(root),
    }
}

pub fn describe(script: &mut Script, survey: &Survey, toolchain: &Toolchain) -> Result<()> {
    let (settings, cuda) = (&survey.settings, toolchain.cuda());
    let root = root(script, survey, cuda)?;
    script.set_path("CUDAToolkit_ROOT", &root)?;
    // The older FindCUDA's name for it.
    script.set_path("CUDA_TOOLKIT_ROOT_DIR", &root)?;
    if !survey.has_nvtx_library {
        script.command(include_str!("../../../templates/toolchain/nvtx.cmake").trim_end());
    }
    super::stubs::describe(script, survey, cuda)?;
    script.default("CMAKE_CUDA_ARCHITECTURES", &architectures(&toolchain.archs));
    if let Some(runtime) = &settings.runtime {
        let name = match runtime.value {
            Runtime::Static | Runtime::Lazy => "Static",
            Runtime::Shared => "Shared",
            Runtime::None => "None",
        };
        script.default("CMAKE_CUDA_RUNTIME_LIBRARY", name);
    }
    if settings.is_relocatable() {
        script.default("CMAKE_CUDA_SEPARABLE_COMPILATION", "ON");
    }
    match &toolchain.compiler {
        Compiler::Nvcc { path, host } => {
            let path = if survey.cuda_view.is_empty() { path.clone() } else { root.join("bin/nvcc") };
            script.set_path("CMAKE_CUDA_COMPILER", &path)?;
            script.set_path("CMAKE_CUDA_HOST_COMPILER", &host.path)?;
            nvcc_flags(script, survey, cuda, host)?;
            nvcc_lto(script, survey)
        }
        Compiler::Clang(_) => clang(script, survey, toolchain, &root),
    }
}

/// `80-real;90`: a bare number stands for machine code and PTX.
fn architectures(archs: &Archs) -> String {
    let entry = |arch: &Arch| {
        let suffix = match (archs.machine.contains(arch), archs.has_ptx(arch)) {
            (true, true) => "",
            (true, false) => "-real",
            (false, _) => "-virtual",
        };
        Some(arch.sm()?.digits() + suffix)
    };
    archs.passes().iter().filter_map(entry).collect::<Vec<_>>().join(";")
}

/// nvcc splits its options at commas and hands them to a shell, so the user's text travels in a file.
fn nvcc_flags(script: &mut Script, survey: &Survey, cuda: &Cuda, host: &HostCompiler) -> Result<()> {
    let settings = &survey.settings;
    let mut argv = Vec::new();
    let host_flags = [
        offload_flags::without_standard(&host.constant_flags),
        cuda.search.flags_under_nvcc(),
        settings.host_flags.clone(),
    ]
    .concat();
    let hosts = [super::preprocessor_flags(survey), host_flags.clone()].concat();
    if hosts.iter().all(|arg| is_plain(arg) && !arg.contains(',')) {
        argv.extend(super::preprocessor_flags(survey));
        argv.extend(host_flags.iter().map(|flag| format!("-Xcompiler={flag}")));
    } else {
        argv.push(format!("-Xcompiler={}", shell_line([&*script.response_file(&hosts)?])));
    }
    argv.extend((settings.default_stream == Stream::PerThread).then(|| "--default-stream=per-thread".into()));
    for flag in settings.flags.iter().chain(&settings.device_flags) {
        if !flag.chars().all(|c| c.is_alphanumeric() || c == ' ' || is_shell_plain(c)) {
            return Err(Error::input(format!("CMake cannot hand the flag {flag:?} to nvcc unchanged"))
                .help("give macros as `define` and directories as `include`, and architectures as `arch`"));
        }
        argv.push(flag.clone());
    }
    if survey.toolchains.len() > 1 && !(settings.flags.is_empty() && settings.device_flags.is_empty()) {
        script
            .notice("`flags` and `device-flags` go to nvcc alone; set `model` to choose another".to_owned());
    }
    script.compile_line("CUDA", &line(&argv));
    match host.is_cl {
        true => Ok(()),
        false => script.link_options("CUDA", &host.constant_flags),
    }
}

fn nvcc_lto(script: &mut Script, survey: &Survey) -> Result<()> {
    let lto = &survey.settings.lto;
    match lto.value {
        Lto::Off => Ok(()),
        Lto::Thin => Err(Error::input("nvcc has no thin LTO")
            .at(&lto.origin)
            .help("set lto = true for full LTO, or set `model` to hip or openmp")),
        Lto::Full => {
            script.set("CMAKE_POLICY_DEFAULT_CMP0069", "NEW");
            script.default("CMAKE_INTERPROCEDURAL_OPTIMIZATION", "ON");
            // CMake has one switch for all languages, but host LTO was not asked for.
            let off = ["-fno-lto".to_owned()];
            script.compile_options("C,CXX,HIP", &off)?;
            script.link_options("C,CXX,HIP", &off)
        }
    }
}

fn clang(script: &mut Script, survey: &Survey, toolchain: &Toolchain, root: &Path) -> Result<()> {
    let (clang, cuda) = (toolchain.clang(), toolchain.cuda());
    super::clang_for(script, survey, "CUDA", clang)?;
    // CMake does the device link itself, with nvlink, which reads only the older driver's objects.
    let own = ["--no-offload-new-driver", "-Wno-unknown-cuda-version"].map(String::from).to_vec();
    script.compile_options("CUDA", &[own, super::clang_flags(survey, toolchain)].concat())?;
    script.link_options("CUDA", &clang.flags(&survey.target))?;

    // Left alone, older CMakes try only architectures that CUDA 13 has dropped.
    let mut trial = clang.flags(&survey.target);
    trial.extend(toolchain.header_flags());
    trial.push(format!("--cuda-path={}", root.display()));
    trial.extend(toolchain.archs.passes().first().map(|arch| format!("--cuda-gpu-arch={arch}")));
    let trial = script.flags(&trial)?;
    script.set("CMAKE_CUDA_COMPILER_ID_TEST_FLAGS_FIRST", &trial);

    if cuda.version >= Version(13, 0) {
        let real = shell_line([&*path_text(cuda.tool("fatbinary")?)?]);
        let text = fill(include_str!("../../../templates/toolchain/fatbinary.sh"), &[("FATBINARY", &real)]);
        script.file("cuda/bin/fatbinary", text);
    }
    if survey.settings.lto.value != Lto::Off {
        script.notice("CMake has no device LTO for CUDA under clang, so CUDA gets `rdc` alone".to_owned());
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::project::arch::Sm;

    #[test]
    fn architectures_say_which_code_each_gets() {
        let sm = |text| Sm::parse(text).unwrap();
        let archs = Archs {
            machine: ["80", "90", "90a"].map(|text| Arch::Sm(sm(text))).to_vec(),
            ptx: vec![sm("75"), sm("90")],
        };
        assert_eq!(architectures(&archs), "75-virtual;80-real;90;90a-real");
    }
}
