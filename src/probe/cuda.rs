//! Finds CUDA toolkits in every layout that they come in. Nothing in them is ever changed.

use std::path::{Path, PathBuf};

use super::candidate::{Candidate, on_unix, under_program_files, watch_install};
use super::facts::{Cuda, Query, Tools, Version};
use super::headers::Headers;
use super::target::Target;
use super::{Machine, libraries};
use crate::disk;
use crate::error::{Error, Result};
use crate::project::arch::Sm;
use crate::text::{number_after, unique};

pub const ROOT_VARIABLES: &[&str] =
    &["CUDA_PATH", "CUDA_HOME", "CUDA_ROOT", "CUDA_TOOLKIT_ROOT_DIR", "CUDAToolkit_ROOT"];
const TOOLS: &[&str] = &["nvcc", "cudafe++", "cicc", "ptxas", "fatbinary", "nvlink", "nvdisasm"];
/// Debian and Ubuntu spread a toolkit over `/usr` and these directories of it.
const DEBIAN_DIRS: &[&str] = &["lib/nvidia-cuda-toolkit", "lib/cuda"];

/// Where `offcc toolkit install` puts them.
pub fn own_toolkits(machine: &Machine) -> Option<PathBuf> {
    machine.user_dir("DATA", ".local/share").map(|data| data.join("offcc").join("toolkits"))
}

/// Where to look, the most specific first.
pub fn candidates(machine: &Machine) -> impl Iterator<Item = Candidate> {
    Candidate::named_or(machine, ROOT_VARIABLES, unnamed_candidates)
}

fn unnamed_candidates(machine: &Machine) -> Vec<Candidate> {
    let mut places = Vec::new();
    places.extend(machine.which("nvcc").map(|nvcc| Candidate::of_program(&nvcc, "nvcc on PATH")));
    let environments = ["CONDA_PREFIX", "VIRTUAL_ENV"].map(|name| (name, machine.var_paths(name)));
    for (name, prefix) in
        environments.iter().flat_map(|(name, paths)| paths.iter().map(move |path| (name, path)))
    {
        places.push(Candidate::new(prefix.clone(), name));
        places.extend(wheels_under(machine, prefix, name));
    }
    places
        .extend(machine.var_paths("PYTHONPATH").iter().flat_map(|site| wheels(machine, site, "PYTHONPATH")));
    let usual = on_unix(&["/usr/local/cuda", "/opt/cuda", "/usr/lib/cuda"]);
    let versioned = on_unix(&["/usr/local", "/opt"]).into_iter().flat_map(|dir| machine.list(&dir, "cuda-"));
    places.extend(usual.into_iter().chain(versioned).map(|root| Candidate::new(root, "a usual directory")));
    let on_windows = under_program_files(machine, "NVIDIA GPU Computing Toolkit/CUDA");
    places.extend(on_windows.into_iter().map(|root| Candidate::new(root, "a usual directory")));
    let own = machine.user_dir("DATA", ".local/share").map(|data| data.join("offcc/cuda/nvidia/cu13"));
    places.extend(own.map(|root| Candidate::new(root, "offcc's own directory for wheels")));
    let installed = own_toolkits(machine).map(|dir| machine.list(&dir, "cuda-")).unwrap_or_default();
    places.extend(installed.into_iter().map(|root| Candidate::new(root, "`offcc toolkit install`")));
    places.extend(
        machine
            .var_paths("HOME")
            .iter()
            .flat_map(|home| wheels_under(machine, &home.join(".local"), "pip --user")),
    );
    places
}

/// The wheels of the Python on `PATH`. Starting it is slow, so this is the last resort.
pub fn python_candidates(machine: &Machine) -> Vec<Candidate> {
    let Some(python) = machine.which(if cfg!(windows) { "python" } else { "python3" }) else {
        return Vec::new();
    };
    let reply =
        machine.run(&Query::new(&python, ["-c", "import site; print(*site.getsitepackages(), sep='\\n')"]));
    let sites = reply.text.lines().filter(|_| reply.success);
    sites.flat_map(|site| wheels(machine, Path::new(site), "python3 on PATH")).collect()
}

fn wheels_under(machine: &Machine, prefix: &Path, found_by: &str) -> Vec<Candidate> {
    let pythons = match cfg!(windows) {
        true => vec![prefix.join("Lib")],
        false => machine.list(&prefix.join("lib"), "python3"),
    };
    pythons.iter().flat_map(|python| wheels(machine, &python.join("site-packages"), found_by)).collect()
}

/// From CUDA 13 the wheels share `nvidia/cu13`. Before, each had its own directory.
fn wheels(machine: &Machine, site: &Path, found_by: &str) -> Vec<Candidate> {
    let nvidia = site.join("nvidia");
    if !machine.exists(&nvidia) {
        return Vec::new();
    }
    let (shared, mut separate): (Vec<_>, Vec<_>) =
        machine.list(&nvidia, "").into_iter().partition(|path| disk::file_name(path).starts_with("cu1"));
    separate.sort_by_key(|path| !path.ends_with("cuda_nvcc"));
    let found_by = format!("wheels of {found_by}");
    let groups =
        shared.into_iter().map(|root| vec![root]).chain([separate]).filter(|roots| !roots.is_empty());
    groups.map(|roots| Candidate { roots, found_by: found_by.clone(), is_chosen: false }).collect()
}

/// A root, and the directories that its layout pairs with it.
fn related(machine: &Machine, root: &Path) -> Vec<PathBuf> {
    let is_part = DEBIAN_DIRS.iter().any(|dir| root.ends_with(dir))
        || root.parent().is_some_and(|parent| parent.ends_with("targets"));
    let prefix = if is_part { root.ancestors().nth(2).unwrap_or(root) } else { root };
    let prefix = vec![prefix.to_owned()];
    [machine.dirs(&prefix, DEBIAN_DIRS), prefix].concat()
}

/// Reads the toolkit at `place`, or says what it lacks.
pub fn load(machine: &Machine, target: &Target, place: &Candidate) -> Result<Cuda> {
    let lacks = |what: &str| Error::toolchain(format!("{}: no {what}", place.describe()));
    let roots = unique(
        place.roots.iter().filter(|root| machine.exists(root)).flat_map(|root| related(machine, root)),
    );
    let tool = |&name: &&'static str| {
        let places = ["", ".exe"]
            .map(|suffix| ["bin", "nvvm/bin"].map(|bin| format!("{bin}/{name}{suffix}")))
            .concat();
        Some((name, machine.find(&roots, &places)?))
    };
    let ptxas = tool(&"ptxas").ok_or_else(|| lacks("bin/ptxas"))?.1;
    let mut tools: Tools = TOOLS.iter().filter_map(tool).collect();
    if let Some(nvcc) =
        tools.get_mut("nvcc").filter(|nvcc| !machine.exists(&nvcc.with_file_name("nvcc.profile")))
    {
        // nvcc looks for its profile beside the name that it was called by.
        *nvcc = disk::real(nvcc).map_err(Error::io("find", nvcc))?;
    }
    if !tools.contains_key("nvdisasm") {
        tools.extend(machine.which("nvdisasm").map(|path| ("nvdisasm", path)));
    }

    // Headers are the same for every machine, and device images need no more than those.
    let builder = target.of_builder();
    let (own, builders) = (target_dirs(machine, target, &roots), target_dirs(machine, &builder, &roots));
    let homes = own.clone().or_else(|| builders.clone()).unwrap_or_else(|| roots.clone());
    let mut includes = machine.dirs(&homes, &["include"]);
    let header = machine
        .find(&includes, &["cuda_runtime_api.h"])
        .ok_or_else(|| lacks("include/cuda_runtime_api.h"))?;
    let libdevice = machine
        .find(&roots, &["nvvm/libdevice/libdevice.10.bc", "libdevice/libdevice.10.bc"])
        .ok_or_else(|| lacks("nvvm/libdevice"))?;
    let lib_dirs = match &own {
        Some(homes) => machine.dirs(homes, &["lib64", "lib"]),
        None => libraries::dirs(machine, target, &roots),
    };
    let libnvvm = machine.find(&roots, &["nvvm/lib64/libnvvm.so"]).or_else(|| {
        machine
            .find(&libraries::dirs(machine, &builder, builders.as_ref().unwrap_or(&roots)), &["libnvvm.so.4"])
    });
    let target_dir = homes.first().filter(|_| target.is_cross() && (own.is_some() || builders.is_some()));
    let target_dir = target_dir.map(|home| disk::file_name(home).to_owned());

    let home = header.ancestors().nth(2).unwrap_or(&header).to_owned();
    let suits_clang = |root: &&PathBuf| {
        let has_headers = place.roots.len() == 1 && machine.exists(&root.join("include/cuda.h"))
            || home == Path::new("/usr");
        has_headers
            && ["bin", "include", "nvvm/libdevice"].iter().all(|part| machine.is_dir(&root.join(part)))
    };
    let clang_root = homes.iter().chain(&roots).find(suits_clang).cloned();
    let headers =
        includes.iter().filter(|_| clang_root.is_none()).flat_map(|dir| machine.list(dir, "")).collect();
    let limits = machine
        .find(&includes, &["crt/host_config.h"])
        .and_then(|path| machine.read(&path))
        .unwrap_or_default();
    includes.extend(machine.dirs(&includes, &["cccl"]));

    let version = Version::after(&machine.answer(&Query::new(&ptxas, ["--version"]))?, "release ");
    let root = place.roots.iter().find(|root| machine.exists(root)).cloned().unwrap_or(home);
    machine.read(&header);
    watch_install(machine, &root, &ptxas);
    Ok(Cuda {
        root,
        version: version.ok_or_else(|| lacks("version in `ptxas --version`"))?,
        found_by: place.found_by.clone(),
        stub_dirs: machine.dirs(&lib_dirs, &["stubs"]),
        device_runtime: machine.find(&lib_dirs, &[target.archive_name("cudadevrt")]),
        archs: architectures(&machine.answer(&Query::new(&ptxas, ["--help"]))?),
        newest_gcc: number_after(&limits, "gcc versions later than "),
        newest_clang: number_after(&limits, "clang version must be less than ")
            .map(|limit| limit.saturating_sub(1)),
        search: Headers::find(machine, target, &includes, "cuda_runtime_api.h"),
        tools,
        includes,
        lib_dirs,
        target_dir,
        libdevice,
        libnvvm,
        clang_root,
        headers,
    })
}

/// The directories under `targets` that are for `target`, if there are any.
fn target_dirs(machine: &Machine, target: &Target, roots: &[PathBuf]) -> Option<Vec<PathBuf>> {
    let mut found =
        target.cuda_dirs().into_iter().map(|name| machine.dirs(roots, &[format!("targets/{name}")]));
    found.find(|dirs| !dirs.is_empty())
}

/// ptxas's help lists the `a` and `f` forms, which `nvcc --list-gpu-code` leaves out.
fn architectures(help: &str) -> Vec<Sm> {
    let mut archs = unique(help.split('\'').filter_map(|word| Sm::parse(word.strip_prefix("sm_")?)));
    archs.sort();
    archs
}
