//! Picks a compiler and toolkits that work together, by trying what is installed.

use std::path::PathBuf;
use std::sync::Arc;

use super::archs::{Resolver, Supported};
use super::candidate::Candidate;
use super::facts::{Clang, Compiler, Cuda, Host, Rocm, Toolchain};
use super::trial::trial;
use super::{Prober, cuda, host, llvm};
use crate::disk;
use crate::error::{Error, ErrorKind, Result};
use crate::project::arch::{AMD_SPIRV, AMDGCN, Arch, ArchRequest, Archs, NVPTX, Vendor};
use crate::project::{ArchList, Given, Key, Model, Origin, Settings, offload_flags};
use crate::text::package_advice;

pub struct Need<'a> {
    pub model: Model,
    pub settings: &'a Settings,
    pub host: &'a Host,
    pub requests: &'a ArchList,
    /// Names an input that only clang's device link can take.
    pub clang_input: Option<String>,
}

pub struct Choice {
    pub toolchain: Toolchain,
    pub supported: Supported,
}

/// What the user said about the compiler.
enum Request {
    Any,
    Nvcc(Option<(PathBuf, Origin)>),
    AnyClang,
    Clang(Arc<Clang>, Origin),
}

pub fn choose(prober: &Prober, need: &Need) -> Result<Choice> {
    if need.model == Model::OpenMp && prober.target.is_windows() {
        return Err(Error::toolchain("LLVM has no OpenMP offload runtime for Windows")
            .help("build for a Linux `target`, or without `model` for plain host code"));
    }
    let mut search = Search { prober, need, request: request(prober, need)?, rejected: Vec::new() };
    let found = match need.model {
        Model::Cuda => search.cuda()?,
        Model::Hip => search.hip()?,
        Model::OpenMp => search.openmp()?,
    };
    let Some(mut choice) = found else { return Err(search.failure()) };
    if let Some(origin @ Origin::Variable(_)) = need.requests.first().map(|request| &request.origin) {
        choice.toolchain.reasons.push(format!("the architectures come from {origin}"));
    }
    choice
        .toolchain
        .reasons
        .extend(search.rejected.iter().map(|error| format!("passed over: {}", error.message())));
    Ok(choice)
}

fn request(prober: &Prober, need: &Need) -> Result<Request> {
    let variables: &[&str] = match need.model {
        Model::Cuda => &["NVCC", "CUDACXX"],
        Model::Hip => &["HIPCXX", "HIP_CLANG_PATH"],
        Model::OpenMp => &[],
    };
    let from_variable = |&name: &&str| {
        let value = prober.machine.var(name)?;
        let program = if name == "HIP_CLANG_PATH" { format!("{value}/clang") } else { value };
        // hipcc only wraps the clang of its ROCm, which is found through it.
        (!is_hipcc(&program)).then(|| Given::new(program, &Origin::Variable(name.to_owned())))
    };
    let Some(given) = need.settings.compiler.clone().or_else(|| variables.iter().find_map(from_variable))
    else {
        return Ok(if need.clang_input.is_some() { Request::AnyClang } else { Request::Any });
    };
    let request = match given.value.as_str() {
        "nvcc" => Request::Nvcc(None),
        "clang" | "clang++" => Request::AnyClang,
        "hipcc" if need.model == Model::Hip => Request::AnyClang,
        program if is_hipcc(program) && need.model != Model::Hip => {
            return Err(refuse_hipcc(need.model).at(&given.origin));
        }
        _ => match host::named(&prober.machine, &given)? {
            path if disk::file_name(&path).contains("nvcc") => {
                Request::Nvcc(Some((path, given.origin.clone())))
            }
            path => match llvm::load(&prober.machine, &prober.target, &path) {
                Ok(clang) => Request::Clang(Arc::new(clang), given.origin.clone()),
                // A sound hipcc may fail when it is asked for its version as clang is.
                Err(_) if is_hipcc(&given.value) => return Err(refuse_hipcc(need.model).at(&given.origin)),
                Err(error) => return Err(error),
            },
        },
    };
    let refusal = match (&request, need.model, &need.clang_input) {
        (Request::Nvcc(_), Model::Hip | Model::OpenMp, _) => {
            format!("nvcc cannot compile {}", need.model.title())
        }
        (Request::Nvcc(_), _, Some(input)) => {
            format!("nvcc cannot link the device code that clang put in {input}")
        }
        _ => return Ok(request),
    };
    Err(Error::input(refusal).at(&given.origin).help("set `compiler` to clang for this artifact"))
}

fn is_hipcc(program: &str) -> bool {
    disk::program_name(program.as_ref()).ends_with("hipcc")
}

fn refuse_hipcc(model: Model) -> Error {
    match model {
        Model::Cuda => Error::input("CUDA needs nvcc or clang, not hipcc")
            .help("set `compiler` to nvcc or clang")
            .help("or, to build `.cu` files as HIP, name a gfx architecture, such as gfx90a, in `arch`"),
        Model::Hip => Error::input("this hipcc cannot stand in for the clang that it wraps")
            .help("set `compiler` to that clang, and ROCM_PATH to its ROCm"),
        Model::OpenMp => {
            Error::input("OpenMP offload needs clang, not hipcc").help("set `compiler` to clang")
        }
    }
}

struct Search<'a> {
    prober: &'a Prober,
    need: &'a Need<'a>,
    request: Request,
    rejected: Vec<Error>,
}

impl Search<'_> {
    fn cuda(&mut self) -> Result<Option<Choice>> {
        let toolkits = match &self.request {
            Request::Nvcc(Some((path, origin))) => {
                let place = Candidate::of_program(path, &origin.to_string());
                let mut toolkit = cuda::load(&self.prober.machine, &self.prober.target, &place)?;
                if !path.is_symlink() {
                    toolkit.tools.insert("nvcc", path.clone());
                }
                vec![Arc::new(toolkit)]
            }
            _ => self.prober.cuda_toolkits()?,
        };
        for toolkit in toolkits {
            if matches!(self.request, Request::Any | Request::Nvcc(_))
                && let Some(choice) = self.consider(self.with_nvcc(&toolkit))
            {
                return Ok(Some(choice));
            }
            // A toolkit's own compiler is never exchanged for clang behind the user's back.
            let use_clang = match self.request {
                Request::Any => !toolkit.tools.contains_key("nvcc"),
                _ => !matches!(self.request, Request::Nvcc(_)),
            };
            if use_clang && let Some(choice) = self.first_clang(Some(&toolkit), None) {
                return Ok(Some(choice));
            }
        }
        Ok(None)
    }

    fn hip(&mut self) -> Result<Option<Choice>> {
        let rocms = self.prober.rocms(true)?;
        Ok(rocms.iter().find_map(|rocm| self.first_clang(None, Some(rocm))))
    }

    /// OpenMP needs a vendor's toolkit only for that vendor's GPUs.
    fn openmp(&mut self) -> Result<Option<Choice>> {
        let requests = self.need.requests;
        let has_defaults = requests.is_empty() && self.prober.all_gpus().next().is_none();
        let requests = if has_defaults { &self.need.settings.default_arch } else { requests };
        let is_named = |vendor| requests.iter().any(|request| request.value.vendor() == Some(vendor));
        let is_of_use = |vendor| {
            let open =
                |wanted: fn(&ArchRequest) -> bool| requests.iter().any(|request| wanted(&request.value));
            open(|request| matches!(request, ArchRequest::All | ArchRequest::AllMajor))
                || (requests.is_empty() || open(|request| *request == ArchRequest::Native))
                    && !self.prober.gpus(vendor).is_empty()
        };
        fn first<T>(is_named: bool, is_of_use: bool, find: impl Fn() -> Result<Vec<T>>) -> Result<Option<T>> {
            let found = if is_named {
                find()?
            } else if is_of_use {
                find().unwrap_or_default()
            } else {
                Vec::new()
            };
            Ok(found.into_iter().next())
        }
        let cuda =
            first(is_named(Vendor::Nvidia), is_of_use(Vendor::Nvidia), || self.prober.cuda_toolkits())?;
        let rocm = first(is_named(Vendor::Amd), is_of_use(Vendor::Amd), || self.prober.rocms(false))?;
        Ok(self.first_clang(cuda.as_ref(), rocm.as_ref()))
    }

    fn first_clang(&mut self, cuda: Option<&Arc<Cuda>>, rocm: Option<&Arc<Rocm>>) -> Option<Choice> {
        let (prober, title) = (self.prober, self.need.model.title());
        if let Request::Clang(clang, origin) = &self.request {
            return self.consider(self.with_clang(clang, cuda, rocm, format!("named by {origin}")));
        }
        let own = rocm.and_then(|rocm| {
            let mut dirs = vec![rocm.root.join("llvm/bin"), rocm.root.join("lib/llvm/bin")];
            // So in HIP for Windows.
            dirs.extend(cfg!(windows).then(|| rocm.root.join("bin")));
            prober.machine.find_program(&dirs, "clang")
        });
        let own = own.and_then(|path| llvm::load(&prober.machine, &prober.target, &path).ok());
        let own = own.map(|clang| (Arc::new(clang), "it comes with this ROCm".to_owned()));
        let others = prober
            .clangs()
            .iter()
            .map(|clang| (clang.clone(), format!("the newest clang that can build {title} here")));
        own.into_iter()
            .chain(others)
            .find_map(|(clang, reason)| self.consider(self.with_clang(&clang, cuda, rocm, reason)))
    }

    /// Takes a candidate if it can build for the architectures that are asked for.
    fn consider(&mut self, candidate: Result<Choice>) -> Option<Choice> {
        let Need { model, settings, requests, .. } = *self.need;
        let complete = |mut choice: Choice| {
            let resolver = Resolver { prober: self.prober, model, supported: &choice.supported };
            let (archs, notices) = resolver.resolve(settings, requests)?;
            notices.into_iter().for_each(|notice| self.prober.notice(notice));
            choice.toolchain.archs = archs;
            Ok(choice)
        };
        candidate.and_then(complete).map_err(|error| self.rejected.push(error)).ok()
    }

    fn toolchain(
        &self,
        compiler: Compiler,
        cuda: Option<&Arc<Cuda>>,
        rocm: Option<&Arc<Rocm>>,
        reason: String,
    ) -> Result<Toolchain> {
        // These two choices are made elsewhere, where the settings can overrule them.
        let argv = |name| -> Result<Vec<String>> {
            let mut argv = self.prober.machine.var_args(name)?;
            offload_flags::take_archs(&mut argv);
            offload_flags::take_setting(&mut argv, Key::HostCompiler);
            Ok(argv)
        };
        let (leading_flags, trailing_flags) = match (self.need.model, &compiler) {
            (Model::Cuda, Compiler::Nvcc { .. }) => {
                ([argv("NVCC_PREPEND_FLAGS")?, argv("CUDAFLAGS")?].concat(), argv("NVCC_APPEND_FLAGS")?)
            }
            (Model::Cuda, _) => (argv("CUDAFLAGS")?, Vec::new()),
            (Model::Hip, _) => (argv("HIPFLAGS")?, Vec::new()),
            (Model::OpenMp, _) => (Vec::new(), Vec::new()),
        };
        let (model, cuda, rocm) = (self.need.model, cuda.cloned(), rocm.cloned());
        Ok(Toolchain {
            model,
            compiler,
            cuda,
            rocm,
            archs: Archs::default(),
            leading_flags,
            trailing_flags,
            reasons: vec![reason],
        })
    }

    fn with_nvcc(&self, cuda: &Arc<Cuda>) -> Result<Choice> {
        let (machine, settings, usual) = (&self.prober.machine, self.need.settings, &self.need.host.cxx);
        let path = cuda.tool("nvcc")?.to_owned();
        let compiler = Compiler::Nvcc { path: path.clone(), host: usual.clone() };
        let mut toolchain = self.toolchain(
            compiler,
            Some(cuda),
            None,
            format!("nvcc is the default for CUDA, and {cuda} has it"),
        )?;
        let in_flags =
            ["NVCC_APPEND_FLAGS", "CUDAFLAGS", "NVCC_PREPEND_FLAGS"].into_iter().find_map(|name| {
                Some((
                    name,
                    offload_flags::take_setting(&mut machine.var_args(name).ok()?, Key::HostCompiler)?,
                ))
            });
        let variable =
            ["NVCC_CCBIN", "CUDAHOSTCXX"].into_iter().find_map(|name| Some((name, machine.var(name)?)));
        let variable =
            in_flags.or(variable).map(|(name, value)| Given::new(value, &Origin::Variable(name.to_owned())));
        let mut flags =
            settings.flags.iter().chain(&toolchain.leading_flags).chain(&toolchain.trailing_flags);
        let any_version = flags.any(|flag| flag.ends_with("-allow-unsupported-compiler"));
        let chosen = settings.host_compiler.as_ref().or(variable.as_ref());
        let target = &self.prober.target;
        let host = if !target.is_windows() {
            host::for_nvcc(machine, target, cuda, usual, chosen, any_version)?
        } else if let Some(cl) = host::for_nvcc_and_windows(machine, target, &path, usual, chosen)? {
            cl
        } else {
            let builder = target.of_builder();
            let own = host::builders_compiler(machine, &builder)?;
            host::for_nvcc(machine, &builder, cuda, &own, variable.as_ref(), any_version)?
        };
        if target.is_windows() && !(host.is_cl && target.is_msvc()) {
            toolchain.reasons.push(format!("with {host}, it builds only device images for this target"));
        } else if chosen.is_none() && host.path != usual.path {
            let fault = if host.is_cl { "does not suit" } else { "is too new for" };
            toolchain.reasons.push(format!("{usual} {fault} it, so its host compiler is {host}"));
        }
        toolchain.compiler = Compiler::Nvcc { path, host };
        let supported = Supported {
            archs: cuda.archs.iter().copied().map(Arch::Sm).collect(),
            by: cuda.to_string(),
            gaps: Vec::new(),
        };
        Ok(Choice { toolchain, supported })
    }

    fn with_clang(
        &self,
        clang: &Arc<Clang>,
        cuda: Option<&Arc<Cuda>>,
        rocm: Option<&Arc<Rocm>>,
        reason: String,
    ) -> Result<Choice> {
        let model = self.need.model;
        if model == Model::OpenMp && clang.openmp_header.is_none() && self.prober.target.is_cross() {
            let target = &self.prober.target;
            return Err(Error::toolchain(format!(
                "{clang} has no OpenMP offload runtime for {} (libomptarget.so in its lib/{})",
                target.triple,
                target.llvm_name()
            )));
        }
        if model == Model::OpenMp && clang.openmp_header.is_none() {
            let major = clang.version.0;
            let offload = if major < 20 { String::new() } else { format!(" liboffload-{major}-dev") };
            // Debian's runtimes conflict, so installing one takes the other away.
            let advice = match self.any_clang_has_openmp() {
                true => String::new(),
                false => format!(" (apt install libomp-{major}-dev{offload})"),
            };
            return Err(Error::toolchain(format!("{clang} has no OpenMP offload runtime{advice}")));
        }
        if model == Model::Hip {
            clang.tool("ld.lld").and(clang.tool("clang-offload-bundler"))?;
        }
        let mut archs: Vec<Arch> = if model == Model::OpenMp { vec![Arch::Host] } else { Vec::new() };
        let theirs = [
            (NVPTX, cuda.map(|cuda| cuda.archs.iter().map(ToString::to_string).collect())),
            (AMDGCN, rocm.map(|rocm| rocm.processors.clone())),
        ];
        let mut gaps = Vec::new();
        for (triple, names) in theirs.into_iter().filter_map(|(triple, names)| Some((triple, names?))) {
            let own = llvm::processors(&self.prober.machine, clang, triple);
            let usable = |name: &&String| {
                own.contains(name) && (model != Model::OpenMp || clang.device_runtime(name).is_some())
            };
            if model == Model::OpenMp && names.iter().all(|name| clang.device_runtime(name).is_none()) {
                let (vendor, maker, file) = if triple == NVPTX {
                    (Vendor::Nvidia, "NVIDIA", "nvptx")
                } else {
                    (Vendor::Amd, "AMD", "amdgpu")
                };
                gaps.push((
                    vendor,
                    format!(
                        "{clang} has no OpenMP device runtime for {maker} GPUs (libomptarget-{file}*.bc)"
                    ),
                ));
            }
            archs.extend(names.iter().filter(usable).filter_map(|name| Arch::from_tool(name)));
        }
        let has_spirv = clang.version.0 >= Clang::WITH_SPIRV_BACK_END
            || clang.version.0 >= 19 && clang.has_spirv_translator();
        archs.extend(Arch::from_tool(AMD_SPIRV).filter(|_| model == Model::Hip && has_spirv));
        let kits = cuda.map(ToString::to_string).into_iter().chain(rocm.map(ToString::to_string));
        let by = std::iter::once(clang.to_string()).chain(kits).collect::<Vec<_>>().join(" with ");
        let mut toolchain = self.toolchain(Compiler::Clang(clang.clone()), cuda, rocm, reason)?;
        if let Some(gcc) = &clang.gcc_install {
            toolchain
                .reasons
                .push(format!("its usual GCC install has no C++ headers, so it uses {}", gcc.display()));
        }
        let supported = Supported { archs, by, gaps };
        // A compiler that the user named may need the user's flags, so the build itself is its trial.
        if !matches!(self.request, Request::Clang(..)) {
            trial(self.prober, self.need.host, &toolchain, &supported)?;
        }
        Ok(Choice { toolchain, supported })
    }

    fn any_clang_has_openmp(&self) -> bool {
        self.prober.clangs().iter().any(|clang| clang.openmp_header.is_some())
    }

    /// A working toolchain that only lacks the architecture makes it the user's input that is wrong.
    fn failure(mut self) -> Error {
        let input = self.rejected.iter().position(|error| error.kind() == ErrorKind::Input);
        let only_nvcc = self.rejected.len() == 1
            && self.need.model == Model::Cuda
            && !matches!(self.request, Request::AnyClang);
        if let Some(index) = input.or(only_nvcc.then_some(0)) {
            return self.rejected.swap_remove(index);
        }
        let help = match self.need.model {
            Model::Cuda => format!(
                "install a clang that knows this toolkit ({}) and cuRAND's headers, or use nvcc",
                package_advice("clang-22", "LLVM's installer")
            ),
            Model::Hip => format!(
                "install a clang that suits this ROCm ({})",
                package_advice("clang-19 lld-19 clang-tools-19", "AMD's HIP SDK")
            ),
            Model::OpenMp if self.prober.target.is_cross() => {
                "put the target's libomp.so and libomptarget.so into that directory".to_owned()
            }
            Model::OpenMp if self.any_clang_has_openmp() => {
                "unset `compiler`, since another clang here has the runtime".to_owned()
            }
            Model::OpenMp => {
                "install clang and its offload runtime (apt install clang-19 clang-tools-19 libomp-19-dev)"
                    .to_owned()
            }
        };
        let notes = self.rejected.iter().map(|error| error.message().to_owned());
        let none = self.rejected.is_empty().then(|| {
            format!("no clang is on PATH{}", if cfg!(windows) { "" } else { " or in /usr/lib/llvm*" })
        });
        Error::toolchain(format!("no compiler here can build {}", self.need.model.title()))
            .notes(notes.chain(none))
            .help(help)
    }
}
