//! Decides what each file of a call is, and which compilers the call needs.

use std::path::Path;

use super::inputs::Inputs;
use super::line::{Audience, Line, Mode};
use crate::disk;
use crate::error::{Error, Result};
use crate::options::Dialect;
use crate::probe::facts::{Compiler, Toolchain};
use crate::probe::sources::FileKind;
use crate::probe::{Prober, model_of_cu};
use crate::project::{Assignment, Key, Language, Model, Origin, Settings};
use crate::text::{Named, unique};

#[derive(Clone)]
pub struct Source {
    pub path: String,
    /// C or C++.
    pub language: Language,
    pub model: Option<Model>,
}

pub struct Choice {
    /// The variables, the options, and what follows from them.
    pub assignments: Vec<Assignment>,
    pub settings: Settings,
    pub sources: Vec<Source>,
    pub inputs: Inputs,
    /// Those of the sources come first.
    pub toolchains: Vec<Toolchain>,
    /// What the host compiler needs on every call, if it is a clang that offcc chose.
    pub host_flags: Vec<String>,
}

/// The model of a file that a stage of one vendor's driver made, and that driver, which alone can go on from there.
pub fn intermediate(path: &str, named: Option<&str>) -> Option<(Model, Dialect)> {
    match named.or(path.rsplit_once('.').map(|(_, extension)| extension))? {
        "ptx" | "cubin" | "fatbin" | "ltoir" => Some((Model::Cuda, Dialect::Nvcc)),
        "cui" | "cuda-cpp-output" => Some((Model::Cuda, Dialect::Clang)),
        "hipi" | "hip-cpp-output" => Some((Model::Hip, Dialect::Clang)),
        _ => None,
    }
}

/// `None` for what goes to the host compiler or linker as it is, such as an object or assembly.
pub fn language_of(path: &str, named: Option<&str>) -> Option<Language> {
    let made_for = intermediate(path, named).map(|(model, _)| model);
    match (FileKind::of(path), named) {
        (Some(FileKind::Prebuilt | FileKind::SharedLibrary), _) => None,
        _ if made_for == Some(Model::Hip) => Some(Language::Hip),
        _ if made_for.is_some() => Some(Language::Cuda),
        (None, None) => None,
        (_, Some("cu")) => Some(Language::Cuda),
        (_, Some(name)) => Language::from_name(name),
        (Some(FileKind::Source(language)), None) => Some(language),
    }
}

impl Choice {
    /// What the call itself says, before any compiler is looked for.
    pub fn outline(prober: &Prober, line: &Line, reads_inputs: bool) -> Result<Self> {
        let mut assignments = [prober.machine.assignments()?, line.assignments.clone()].concat();
        // A call owes its caller an output, so it can leave no source out.
        assignments.retain(|assignment| assignment.key != Key::OnlyArch);
        fix_host_compiler(prober, &mut assignments);
        if line.is_native && prober.all_gpus().next().is_none() {
            // nvcc warns, and takes its default.
            assignments.iter_mut().for_each(|each| {
                each.values.retain(|given| each.key != Key::Arch || given.value != "native")
            });
        }
        let settings = Settings::from_assignments(&assignments)?;
        let sources = sources(prober, line, &settings);
        let inputs = match line.mode {
            Mode::Link | Mode::DeviceLink | Mode::Vendor if reads_inputs => {
                Inputs::scan(&prober.machine, line)
            }
            _ => Inputs::default(),
        };
        Ok(Self { assignments, settings, sources, inputs, toolchains: Vec::new(), host_flags: Vec::new() })
    }

    /// Those of the sources. Without offload sources, only the options tell what the rest of the project is.
    fn named_models(&self, prober: &Prober, line: &Line) -> Vec<Model> {
        let own: Vec<Model> = unique(self.sources.iter().filter_map(|source| source.model));
        unique(own.iter().copied().chain(named_model(prober, line, &self.settings, &own)))
    }

    fn wants_clang(&self, prober: &Prober, line: &Line) -> bool {
        // nvcc has no such stages.
        let stops_early = self.sources.iter().any(|source| source.model == Some(Model::Cuda))
            && line.has(|arg| ["-S", "-fsyntax-only"].contains(&arg));
        // The options are in GNU's spelling, and of the compilers for MSVC only clang takes that.
        line.dialect == Some(Dialect::Clang)
            || self.inputs.needs_clang
            || stops_early
            || prober.target.is_msvc()
    }

    /// CUDA where offcc stands in for nvcc, and HIP where it stands in for hipcc.
    pub fn vendor(&self, prober: &Prober, line: &Line) -> Option<Model> {
        let is_nvcc = match &self.settings.compiler {
            Some(given) => disk::file_name(Path::new(&given.value)).contains("nvcc"),
            None => !self.wants_clang(prober, line),
        };
        let models =
            [&self.named_models(prober, line)[..], &self.inputs.models, &self.inputs.runtimes].concat();
        models.into_iter().find(|&model| model == Model::Hip || model == Model::Cuda && is_nvcc)
    }

    pub fn make(prober: &Prober, line: &Line) -> Result<Self> {
        let mut choice = Self::outline(prober, line, true)?;
        let (named, wants_clang) = (choice.named_models(prober, line), choice.wants_clang(prober, line));
        if wants_clang && choice.settings.compiler.is_none() {
            choice.set(Key::Compiler, "clang")?;
        }
        for model in unique(named.iter().chain(&choice.inputs.models).copied()) {
            choice.toolchains.push(prober.choose(model, &choice.settings)?.toolchain);
        }
        // The user may be linking a runtime that offcc cannot find.
        for &model in &choice.inputs.runtimes {
            if choice.toolchain(model).is_none() {
                choice.toolchains.extend(prober.choose(model, &choice.settings).map(|found| found.toolchain));
            }
        }
        if choice.settings.host_compiler.is_none() && !choice.toolchains.iter().any(Toolchain::is_nvcc) {
            choice.let_clang_do_host_code(prober, &named, wants_clang)?;
        }
        if prober.target.is_msvc() && prober.host(choice.settings.host_compiler.as_ref())?.cxx.is_cl {
            return Err(Error::toolchain(format!("compiler style for {} needs clang", prober.target.triple))
                .help("install clang and name no other compiler, or use a manifest, which works with cl and nvcc"));
        }
        Ok(choice)
    }

    /// The other options are clang's too, so GCC might refuse them.
    fn let_clang_do_host_code(&mut self, prober: &Prober, named: &[Model], wants_clang: bool) -> Result<()> {
        let clang = match self.toolchains.first().map(|toolchain| &toolchain.compiler) {
            Some(Compiler::Clang(clang)) if wants_clang || !named.is_empty() => Some(clang.clone()),
            None if wants_clang => prober.clangs().first().cloned(),
            _ => None,
        };
        let Some(clang) = clang else { return Ok(()) };
        self.host_flags = clang.flags(&prober.target);
        self.set(Key::HostCompiler, &clang.path.to_string_lossy())
    }

    fn set(&mut self, key: Key, value: &str) -> Result<()> {
        self.assignments.push(Assignment::new(key, [value], &Origin::Default));
        self.settings = Settings::from_assignments(&self.assignments)?;
        Ok(())
    }

    /// The same compilers, for a part of the call.
    pub fn for_part(&self, sources: &[Source], inputs: Inputs) -> Self {
        let (assignments, settings) = (self.assignments.clone(), self.settings.clone());
        let (toolchains, host_flags) = (self.toolchains.clone(), self.host_flags.clone());
        Self { assignments, settings, sources: sources.to_vec(), inputs, toolchains, host_flags }
    }

    pub fn is_asked(&self, key: Key) -> bool {
        self.assignments.iter().any(|assignment| assignment.key == key)
    }

    pub fn toolchain(&self, model: Model) -> Option<&Toolchain> {
        self.toolchains.iter().find(|toolchain| toolchain.model == model)
    }

    pub fn offload_model(&self) -> Option<Model> {
        self.sources.iter().find_map(|source| source.model)
    }

    pub fn names_archs(&self) -> bool {
        !self.settings.arch.is_empty() || !self.settings.user_arch.is_empty()
    }
}

/// `-ccbin` may name a directory, and `-ccbin $(CXX)` may name offcc itself.
fn fix_host_compiler(prober: &Prober, assignments: &mut Vec<Assignment>) {
    let own = std::env::current_exe().and_then(|path| path.canonicalize()).ok();
    assignments.retain_mut(|Assignment { key, values }| {
        let Some(given) = values.first_mut().filter(|_| *key == Key::HostCompiler) else { return true };
        if given.value.contains('/') && Path::new(&given.value).is_dir() {
            given.value.push_str("/g++");
        }
        prober.machine.which(&given.value).is_none_or(|path| path.canonicalize().ok() != own)
    });
}

fn wants_openmp_offload(line: &Line, settings: &Settings) -> bool {
    // Beside these, -fopenmp is for the host and the architectures are CUDA's or HIP's.
    let is_other = line.dialect == Some(Dialect::Nvcc)
        || settings.model.is_some()
        || line
            .files()
            .any(|(path, named)| matches!(language_of(path, named), Some(Language::Cuda | Language::Hip)));
    let has_openmp =
        line.options(&[Audience::All]).any(|(_, argv)| ["-fopenmp", "-fopenmp=libomp"].contains(&&*argv[0]));
    line.has_openmp_targets
        || settings.model == Some(Model::OpenMp)
        || has_openmp && !is_other && !settings.arch.is_empty()
}

fn sources(prober: &Prober, line: &Line, settings: &Settings) -> Vec<Source> {
    let is_openmp = wants_openmp_offload(line, settings);
    let source = |(path, named): (&str, Option<&str>)| {
        let language = language_of(path, named)?;
        let is_plain = matches!(language, Language::C | Language::Cxx);
        let wanted = if is_openmp && is_plain { Some(Model::OpenMp) } else { settings.model };
        let (language, model) = language.treatment(named.is_some(), wanted, || model_of_cu(prober, settings));
        Some(Source { path: path.to_owned(), language, model })
    };
    line.files().filter_map(source).collect()
}

fn named_model(prober: &Prober, line: &Line, settings: &Settings, own: &[Model]) -> Option<Model> {
    let has_sources = line.files().any(|(path, named)| language_of(path, named).is_some());
    let by_options = || match line.dialect {
        _ if !own.is_empty() => None,
        _ if line.has_openmp_targets => Some(Model::OpenMp),
        // clang's architectures serve all three models. The contents of objects will tell which.
        Some(Dialect::Clang) if !has_sources || settings.arch.is_empty() => None,
        Some(_) => Some(model_of_cu(prober, settings)),
        None => None,
    };
    settings.model.or(line.is_hip_link.then_some(Model::Hip)).or_else(by_options)
}
