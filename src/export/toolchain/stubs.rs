//! `CUDA::cuda_driver`, `CUDA::nvml` and `-lcuda`, where the toolkit has no stubs.

use std::path::PathBuf;

use super::script::{Script, path_text, quote};
use crate::error::Result;
use crate::probe::facts::Cuda;
use crate::probe::stubs::Stub;
use crate::probe::{Survey, View};
use crate::step::stub;
use crate::text::fill;

pub fn describe(script: &mut Script, survey: &Survey, cuda: &Cuda) -> Result<()> {
    let mut dirs = None;
    for own @ Stub { name, cpu, headers } in &survey.missing_stubs {
        if headers.is_empty() {
            let target = if *name == "cuda" { "cuda_driver" } else { "nvml" };
            let values = [("TARGET", target), ("LIBRARY", name), ("ADVICE", &quote(&own.advice(cuda)))];
            script.command(
                fill(include_str!("../../../templates/toolchain/no-stub.cmake"), &values).trim_end(),
            );
            continue;
        }
        let mut dir = script.file(&format!("stubs/{}", own.file_name()), stub::library(name, cpu, headers)?);
        dir.pop();
        // GNU ld wants the soname for a program whose shared library links the stub. It has a directory of its own,
        // so that the loader finds no stub even if a project makes an rpath of the other.
        let link = View::from([(stub::soname(name), PathBuf::from("..").join(own.file_name()))]);
        dirs = Some((dir, script.view("stubs/sonames", &link)));
    }
    let Some((dir, sonames)) = dirs else { return Ok(()) };
    script.append_path("CMAKE_LIBRARY_PATH", &dir)?;
    // CMake leaves these out of rpaths. FindCUDAToolkit sees to that itself only in later versions.
    script.append_path("CMAKE_PLATFORM_IMPLICIT_LINK_DIRECTORIES", &dir)?;
    let (dir, sonames) = (path_text(&dir)?, path_text(&sonames)?);
    script.link_options(
        "C,CXX,CUDA,HIP",
        &[format!("-L{dir}"), "-Xlinker".into(), format!("-rpath-link={sonames}")],
    )
}
