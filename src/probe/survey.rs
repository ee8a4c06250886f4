//! The facts for a build that offcc does not plan: a toolchain for every model that can be had.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::facts::{Cuda, Host, Toolchain};
use super::stubs::{self, Stub};
use super::{Choice, Machine, Prober, Target, archs, libraries};
use crate::disk;
use crate::error::{Error, Result};
use crate::graph::Link;
use crate::project::arch::{Arch, ArchRequest};
use crate::project::{Model, Settings};
use crate::text::Named;

/// Links by their names, and what they lead to.
pub type View = BTreeMap<String, PathBuf>;

#[derive(Clone, Debug)]
pub struct Survey {
    pub root: PathBuf,
    pub target: Target,
    pub settings: Settings,
    pub host: Arc<Host>,
    /// The user chose the host compiler, so no clang may take its place unasked.
    pub is_host_named: bool,
    pub toolchains: Vec<Toolchain>,
    /// The C++ driver of each clang that has one beside it.
    pub cxx_drivers: BTreeMap<PathBuf, PathBuf>,
    /// The CUDA toolkit laid out as NVIDIA's installer does it. Empty if CMake can use it as it is.
    pub cuda_view: View,
    pub has_nvtx_library: bool,
    pub missing_stubs: Vec<Stub>,
    /// ROCm has its CMake packages under `lib/cmake`, where every CMake looks.
    pub has_hip_packages: bool,
    /// The files of HIP's and OpenMP's runtimes.
    pub runtimes: BTreeMap<Model, Vec<PathBuf>>,
}

impl Survey {
    pub fn toolchain(&self, model: Model) -> Option<&Toolchain> {
        self.toolchains.iter().find(|toolchain| toolchain.model == model)
    }
}

impl Prober {
    /// With a `model`, that one alone. Otherwise a model that cannot be built is left out, with a notice.
    pub fn survey(&self, settings: Settings) -> Result<Survey> {
        self.target.check_supported()?;
        let (machine, host) = (&self.machine, self.host(settings.host_compiler.as_ref())?);
        let is_host_named =
            settings.host_compiler.is_some() || ["CC", "CXX"].iter().any(|name| machine.var(name).is_some());
        let toolchains = match settings.model {
            Some(model) => {
                archs::check_vendors(&settings, model)?;
                vec![self.choose_for_objects(model, &settings)?.toolchain]
            }
            None => self.available(&settings, is_host_named)?,
        };
        let mut survey = Survey {
            root: machine.root.clone(),
            target: self.target.clone(),
            settings,
            host,
            is_host_named,
            toolchains: Vec::new(),
            cxx_drivers: BTreeMap::new(),
            cuda_view: View::new(),
            has_nvtx_library: false,
            missing_stubs: Vec::new(),
            has_hip_packages: false,
            runtimes: BTreeMap::new(),
        };
        for toolchain in &toolchains {
            let compiler = toolchain.compiler_path();
            survey.cxx_drivers.extend(cxx_driver(machine, compiler).map(|cxx| (compiler.to_owned(), cxx)));
            if let Some(cuda) = toolchain.cuda.as_ref().filter(|_| survey.cuda_view.is_empty()) {
                survey.cuda_view = cuda_view(machine, cuda);
                survey.has_nvtx_library =
                    machine.find(&cuda.lib_dirs, &["libnvToolsExt.so", "libnvToolsExt.so.1"]).is_some();
            }
            if let Some(cuda) = toolchain.cuda.as_ref().filter(|_| toolchain.model == Model::Cuda) {
                survey
                    .missing_stubs
                    .extend(stubs::LIBRARIES.iter().filter_map(|name| self.missing_stub(cuda, name)));
            }
            if let Some(rocm) = toolchain.rocm.as_ref().filter(|_| toolchain.model == Model::Hip) {
                survey.has_hip_packages = machine.exists(&rocm.root.join("lib/cmake/hip-lang"));
            }
            if toolchain.model != Model::Cuda {
                let links = libraries::runtime(self, toolchain, None)?.into_iter();
                let files =
                    links.filter_map(|link| if let Link::Library(own) = link { own.file } else { None });
                survey.runtimes.insert(toolchain.model, files.collect());
            }
        }
        Ok(Survey { toolchains, ..survey })
    }

    fn choose_for_objects(&self, model: Model, settings: &Settings) -> Result<Choice> {
        let choice = self.choose(model, settings)?;
        choice.toolchain.check_makes_objects(&self.target).map(|()| choice)
    }

    fn available(&self, settings: &Settings, is_host_named: bool) -> Result<Vec<Toolchain>> {
        let (mut found, mut missing) = (Vec::new(), Vec::new());
        for &model in Model::ALL {
            let choice = match model {
                Model::OpenMp if is_host_named => Err(Error::input(
                    "OpenMP offload would put clang in the place of the host compiler that was named",
                )
                .help("set `model` to openmp to have that")),
                _ => self.choose_for_objects(model, settings),
            };
            match choice {
                Ok(choice) => found.push(choice.toolchain),
                Err(error) => missing.push((model, error)),
            }
        }
        // An architecture that was asked for by name must be built by something.
        let requests = [&settings.arch, &settings.user_arch, &settings.needed_arch];
        for request in requests.into_iter().flatten() {
            let ArchRequest::One(arch, _) = &request.value else { continue };
            let model = match arch {
                Arch::Sm(_) => Model::Cuda,
                Arch::Gfx(_) => Model::Hip,
                Arch::Host => Model::OpenMp,
            };
            if let Some((_, error)) = missing.iter().find(|(other, _)| *other == model)
                && !found.iter().any(|toolchain| toolchain.archs.passes().contains(arch))
            {
                return Err(error.clone());
            }
        }
        let reasons = missing
            .iter()
            .map(|(model, error)| format!("{} is left out: {}", model.title(), error.message()));
        if found.is_empty() {
            return Err(Error::toolchain("no offload model can be built here")
                .notes(reasons)
                .help("run `offcc doctor` to see what is missing"));
        }
        reasons.for_each(|reason| self.notice(reason));
        Ok(found)
    }
}

/// `clang++-19` for `clang-19`.
fn cxx_driver(machine: &Machine, clang: &Path) -> Option<PathBuf> {
    let name = disk::file_name(clang);
    if name.contains("clang++") {
        return Some(clang.to_owned());
    }
    let names = [name.replacen("clang", "clang++", 1), "clang++".to_owned()];
    machine.find(&[clang.parent()?.to_owned()], &names).filter(|_| name.contains("clang"))
}

fn cuda_view(machine: &Machine, cuda: &Cuda) -> View {
    let is_usual = |root: &PathBuf| {
        ["lib64/libcudart.so", "bin/nvlink"].iter().all(|part| machine.exists(&root.join(part)))
    };
    // CMake knows Debian's layout too, and that of Windows.
    if cuda.lib_dirs.iter().any(|dir| dir.ends_with("lib/x64")) && cfg!(windows)
        || cuda.clang_root.as_ref().is_some_and(is_usual)
        || cuda.includes.iter().any(|path| path == Path::new("/usr/include"))
    {
        return View::new();
    }
    let mut view = View::new();
    let mut add = |name: String, target: &Path| {
        view.entry(name).or_insert_with(|| target.to_owned());
    };
    for (name, path) in &cuda.tools {
        add(format!("{}/{name}", if *name == "cicc" { "nvvm/bin" } else { "bin" }), path);
    }
    let dirs: Vec<PathBuf> = cuda.tools.values().filter_map(|path| Some(path.parent()?.to_owned())).collect();
    for name in ["nvcc.profile", "crt", "bin2c", "cuobjdump", "__nvcc_device_query"] {
        machine.find(&dirs, &[name]).into_iter().for_each(|path| add(format!("bin/{name}"), &path));
    }
    for path in
        cuda.includes.iter().filter(|path| !path.ends_with("cccl")).flat_map(|path| machine.list(path, ""))
    {
        add(format!("include/{}", disk::file_name(&path)), &path);
    }
    for path in cuda.lib_dirs.iter().flat_map(|dir| machine.list(dir, "")) {
        let name = disk::file_name(&path);
        add(format!("lib64/{name}"), &path);
        // Wheels have only the versioned name.
        name.split_once(".so.").into_iter().for_each(|(stem, _)| add(format!("lib64/{stem}.so"), &path));
    }
    add("lib".to_owned(), Path::new("lib64"));
    add("nvvm/libdevice/libdevice.10.bc".to_owned(), &cuda.libdevice);
    for (libnvvm, name) in cuda.libnvvm.iter().flat_map(|path| [(path, "libnvvm.so"), (path, "libnvvm.so.4")])
    {
        add(format!("nvvm/lib64/{name}"), libnvvm);
    }
    view
}
