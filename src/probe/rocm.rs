//! Finds HIP's headers and runtime, and ROCm's device libraries.

use std::path::{Path, PathBuf};

use super::candidate::{Candidate, on_unix, under_program_files, watch_install};
use super::facts::{Rocm, Version};
use super::headers::Headers;
use super::target::Target;
use super::{Machine, libraries, llvm};
use crate::disk;
use crate::error::{Error, Result};
use crate::text::{list, number_after};

pub const ROOT_VARIABLES: &[&str] = &["ROCM_PATH", "ROCM_HOME", "HIP_PATH"];

/// Where to look, the most specific first.
pub fn candidates(machine: &Machine) -> impl Iterator<Item = Candidate> {
    Candidate::named_or(machine, ROOT_VARIABLES, unnamed_candidates)
}

fn unnamed_candidates(machine: &Machine) -> Vec<Candidate> {
    let mut places = Vec::new();
    for name in ["HIPCC", "HIPCXX"] {
        places.extend(
            machine
                .var(name)
                .and_then(|value| machine.which(value))
                .map(|path| Candidate::of_program(&path, name)),
        );
    }
    places.extend(machine.which("hipcc").map(|hipcc| Candidate::of_program(&hipcc, "hipcc on PATH")));
    // It lies in `llvm/bin` or `lib/llvm/bin` of its ROCm.
    let above =
        llvm::amdclang(machine).map(|clang| clang.ancestors().skip(2).take(3).map(Path::to_owned).collect());
    let home = above.and_then(|roots: Vec<PathBuf>| machine.find(&roots, &["include/hip"]));
    places.extend(
        home.and_then(|hip| Some(Candidate::new(hip.ancestors().nth(2)?.to_owned(), "amdclang on PATH"))),
    );
    places.extend(
        machine.var_paths("CONDA_PREFIX").into_iter().map(|prefix| Candidate::new(prefix, "CONDA_PREFIX")),
    );
    let versioned = on_unix(&["/opt"]).iter().flat_map(|dir| machine.list(dir, "rocm-")).collect();
    let usual =
        [on_unix(&["/opt/rocm"]), versioned, under_program_files(machine, "AMD/ROCm"), on_unix(&["/usr"])];
    places.extend(usual.into_iter().flatten().map(|root| Candidate::new(root, "a usual directory")));
    places
}

/// Reads the ROCm at `place`, or says what it lacks.
pub fn load(machine: &Machine, target: &Target, place: &Candidate) -> Result<Rocm> {
    let mut roots: Vec<PathBuf> = place.roots.iter().filter(|root| machine.exists(root)).cloned().collect();
    // Before ROCm 6, HIP_PATH named a directory inside it.
    let parents: Vec<PathBuf> = roots
        .iter()
        .filter(|root| root.ends_with("hip"))
        .filter_map(|root| root.parent().map(Path::to_owned))
        .collect();
    roots.extend(parents);
    // From ROCm 7.14, `/opt/rocm` may hold only a directory for each version.
    if machine.find(&roots, &["include/hip/hip_version.h"]).is_none() {
        let newest = roots.iter().find_map(|root| machine.list(root, "core-").into_iter().next());
        roots.splice(..0, newest);
    }
    let header = machine.find(&roots, &["include/hip/hip_version.h"]);
    let root = header
        .as_deref()
        .and_then(|header| header.ancestors().nth(3))
        .or(roots.first().map(PathBuf::as_path));
    let library = device_library(machine, target, &roots)?;
    let (Some(root), Some(library)) = (root, library) else {
        return Err(Error::toolchain(format!("{}: no device libraries (amdgcn/bitcode)", place.describe())));
    };
    let hip = header.as_deref().and_then(|header| {
        let text = machine.read(header)?;
        let version = Version(
            number_after(&text, "define HIP_VERSION_MAJOR")?,
            number_after(&text, "define HIP_VERSION_MINOR")?,
        );
        Some((version, root.join("include")))
    });
    watch_install(machine, root, &library);
    let device_libs = library.parent().unwrap_or(&library).to_owned();
    let processor = |path: &PathBuf| {
        Some(format!("gfx{}", disk::file_name(path).strip_prefix("oclc_isa_version_")?.strip_suffix(".bc")?))
    };
    let mut processors: Vec<String> =
        machine.list(&device_libs, "oclc_isa_version_").iter().filter_map(processor).collect();
    processors.sort_by(|a, b| (a.len(), a).cmp(&(b.len(), b)));
    let includes = Vec::from_iter(hip.iter().map(|(_, directory)| directory.clone()));
    Ok(Rocm {
        search: Headers::find(machine, target, &includes, "hip/hip_version.h"),
        root: root.to_owned(),
        found_by: place.found_by.clone(),
        hip,
        processors,
        bitcode: machine.list(&device_libs, "").into_iter().filter(|path| machine.is_file(path)).collect(),
        device_libs,
        lib_dirs: libraries::dirs(machine, target, &roots),
    })
}

/// One file of the device libraries, which marks their directory.
fn device_library(machine: &Machine, target: &Target, roots: &[PathBuf]) -> Result<Option<PathBuf>> {
    let chosen = machine.var_paths("HIP_DEVICE_LIB_PATH");
    if !chosen.is_empty() {
        let paths = list(chosen.iter().map(|path| path.display()));
        return machine.find(&chosen, &["ocml.bc"]).map(Some).ok_or_else(|| {
            Error::toolchain(format!("HIP_DEVICE_LIB_PATH is {paths}, which holds no device libraries (ocml.bc); correct or unset it"))
        });
    }
    let mut homes = machine
        .dirs(roots, &["", "lib", "lib64", "lib/llvm", &format!("lib/{}", target.of_builder().gnu_name())]);
    // ROCm 6.1, newer Debian and Fedora keep them in a clang's resource directory.
    let llvms = |root: &PathBuf| {
        ["lib", "lib64/rocm", "lib64"].map(|dir| machine.list(&root.join(dir), "llvm")).concat()
    };
    let llvms = roots.iter().flat_map(llvms).chain(roots.iter().cloned());
    homes.extend(
        llvms
            .flat_map(|llvm| machine.list(&llvm.join("lib/clang"), ""))
            .flat_map(|clang| [clang.join("lib"), clang]),
    );
    Ok(machine.find(&homes, &["amdgcn/bitcode/ocml.bc"]))
}
