//! Finds every clang, with its LLVM tools and OpenMP runtimes.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::candidate::watch_install;
use super::facts::{Clang, Query, Version};
use super::target::Target;
use super::{Machine, libraries};
use crate::disk;
use crate::error::{Error, Result};
use crate::project::arch::{AMDGCN, NVPTX};
use crate::text::{after, unique};

const TOOLS: &[&str] = &[
    "ld.lld",
    "llvm-link",
    "opt",
    "llvm-objdump",
    "clang-offload-bundler",
    "clang-offload-packager",
    "llvm-offload-binary",
    "amd-llvm-spirv",
    "llvm-spirv",
];

/// Every clang that is installed, the newest first.
pub fn all(machine: &Machine, target: &Target) -> Vec<Clang> {
    let mut paths = Vec::from_iter(machine.which("clang").into_iter().chain(amdclang(machine)));
    paths.extend(machine.versioned("clang"));
    let homes = [("/usr/lib", "llvm"), ("/usr/lib/llvm", ""), ("/usr/lib64/rocm", "llvm")];
    let homes = homes.iter().filter(|_| !cfg!(windows));
    let homes = Vec::from_iter(homes.flat_map(|(dir, prefix)| machine.list(Path::new(dir), prefix)));
    paths.extend(homes.iter().chain(&machine.var_paths("CONDA_PREFIX")).map(|home| home.join("bin/clang")));
    // A link to ccache has clang's name, but stands for one that is on the list already.
    let real = paths
        .iter()
        .filter_map(|path| disk::real(path).ok())
        .filter(|path| disk::file_name(path).contains("clang"));
    let mut clangs: Vec<Clang> =
        unique(real).iter().filter_map(|path| load(machine, target, path).ok()).collect();
    clangs.sort_by_key(|clang| std::cmp::Reverse(clang.version));
    clangs
}

/// The clang behind `amdclang`, which is a link to amdllvm, and that runs the clang beside it.
pub fn amdclang(machine: &Machine) -> Option<PathBuf> {
    let real = disk::real(&machine.which("amdclang")?).ok()?;
    machine.find_program(&[real.parent()?.to_owned()], "clang").or(Some(real))
}

pub fn load(machine: &Machine, target: &Target, path: &Path) -> Result<Clang> {
    let mut args = vec!["-v".to_owned()];
    args.extend(target.clang_flag());
    let gccs = ["/usr/lib/gcc", "/usr/lib/gcc-cross"].map(|dir| Path::new(dir).join(target.gnu_name()));
    let banner = machine.answer(&Query::new(path, args).depending_on(gccs))?;
    let version = Version::after(&banner, "clang version ").ok_or_else(|| {
        Error::toolchain(format!("{} is neither nvcc nor clang", path.display()))
            .help("set `compiler` to nvcc, clang or the path of one of them")
    })?;
    let installed = banner
        .lines()
        .find_map(|line| after(line, "InstalledDir: "))
        .map(|dir| Path::new(dir).join(format!("clang{}", std::env::consts::EXE_SUFFIX)));
    let real = installed.and_then(|clang| disk::real(&clang).ok()).unwrap_or_else(|| path.to_owned());
    let bin = real.parent().unwrap_or(&real).to_owned();
    let home = [bin.parent().unwrap_or(&bin).to_owned()];
    watch_install(machine, &home[0], &real);

    let tool = |&name: &&'static str| {
        let beside = machine.find_program(std::slice::from_ref(&bin), name);
        Some((name, beside.or_else(|| machine.which(format!("{name}-{}", version.0)))?))
    };
    let dirs = |target: &Target| {
        let mut dirs = machine.dirs(&home, &[format!("lib/{}", target.llvm_name())]);
        let shared = machine.dirs(&home, &["lib", "lib64"]);
        dirs.extend(shared.into_iter().filter(|dir| libraries::serves(machine, target, dir)));
        dirs
    };
    let lib_dirs = dirs(target);
    let resources = format!("lib/clang/{}/include/omp.h", version.0);
    let has_runtime = machine.find(&lib_dirs, &["libomptarget.so"]).is_some();
    let header = machine.find(&home, &[resources.as_str(), "include/omp.h"]).filter(|_| has_runtime);
    Ok(Clang {
        path: path.to_owned(),
        version,
        triple: banner
            .lines()
            .find_map(|line| line.strip_prefix("Target: "))
            .unwrap_or(&target.triple)
            .to_owned(),
        tools: TOOLS.iter().filter_map(tool).collect(),
        gcc_install: complete_gcc(machine, &banner),
        openmp_header: header,
        device_runtimes: device_runtimes(machine, &dirs(&target.of_builder())),
        lib_dirs,
    })
}

/// clang takes the newest GCC install even if that has no C++ headers. This gives the newest that has.
fn complete_gcc(machine: &Machine, banner: &str) -> Option<PathBuf> {
    let selected = Path::new(banner.lines().find_map(|line| after(line, "Selected GCC installation: "))?);
    let is_complete = |install: &Path| {
        let (version, triple) = (disk::file_name(install), install.parent().map_or("", disk::file_name));
        let places = [
            format!("../../../../include/c++/{version}/cmath"),
            format!("../../../../{triple}/include/c++/{version}/cmath"),
            format!("include/g++-v{version}/cmath"),
            "include/c++/cmath".to_owned(),
        ];
        machine.find(&[install.to_owned()], &places).is_some()
    };
    if is_complete(selected) {
        return None;
    }
    machine.list(selected.parent()?, "").into_iter().find(|install| is_complete(install))
}

/// They are named `libomptarget-amdgpu-gfx90a.bc` up to LLVM 19, and `libomptarget-amdgpu.bc` since.
fn device_runtimes(machine: &Machine, lib_dirs: &[PathBuf]) -> BTreeMap<String, PathBuf> {
    let dirs = machine.dirs(lib_dirs, &["", "libdevice", AMDGCN, NVPTX]);
    let runtime = |path: PathBuf| {
        let key = disk::file_name(&path).strip_suffix(".bc")?.rsplit('-').next()?.to_owned();
        Some((key, path))
    };
    dirs.iter().flat_map(|dir| machine.list(dir, "libomptarget-")).filter_map(runtime).collect()
}

/// The processors that `clang` can generate code for, under `triple`.
pub fn processors(machine: &Machine, clang: &Clang, triple: &str) -> Vec<String> {
    let query =
        Query::new(&clang.path, [&format!("--target={triple}"), "-nogpulib", "--print-supported-cpus"]);
    let text = machine.ask(&query).text;
    let mut names: Vec<String> =
        text.lines().filter_map(|line| line.strip_prefix('\t')).map(|name| name.trim().to_owned()).collect();
    // The back end learns of the `f` architectures before the driver does.
    let is_family = |name: &String| name.starts_with("sm_") && name.ends_with('f');
    let drives = |name: &String| {
        let args = [
            "-###",
            "-xcuda",
            "-nogpuinc",
            "-nogpulib",
            "--offload-host-only",
            "-c",
            &format!("--offload-arch={name}"),
            disk::NULL,
        ];
        machine.ask(&Query::new(&clang.path, args)).success
    };
    if !names.iter().find(|name| is_family(name)).is_none_or(drives) {
        names.retain(|name| !is_family(name));
    }
    names
}
