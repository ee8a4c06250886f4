//! Decides what each file of a call is, and which compilers the call needs.

use std::path::Path;

use super::inputs::Inputs;
use super::line::{Audience, Line, Mode};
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

/// `None` for what goes to the host compiler or linker as it is, such as an object or assembly.
pub fn language_of(path: &str, named: Option<&str>) -> Option<Language> {
    match (FileKind::of(path), named) {
        (Some(FileKind::Prebuilt | FileKind::SharedLibrary), _) | (None, None) => None,
        (_, Some("cu")) => Some(Language::Cuda),
        (_, Some(name)) => Language::from_name(name),
        (Some(FileKind::Source(language)), None) => Some(language),
    }
}

impl Choice {
    pub fn make(prober: &Prober, line: &Line) -> Result<Self> {
        let mut assignments = [prober.machine.assignments()?, line.assignments.clone()].concat();
        fix_host_compiler(prober, &mut assignments);
        let settings = Settings::from_assignments(&assignments)?;
        let sources = sources(prober, line, &settings);
        let inputs = match line.mode {
            Mode::Link | Mode::DeviceLink => Inputs::scan(&prober.machine, line),
            _ => Inputs::default(),
        };
        let mut choice =
            Self { assignments, settings, sources, inputs, toolchains: Vec::new(), host_flags: Vec::new() };
        let own: Vec<Model> = unique(choice.sources.iter().filter_map(|source| source.model));
        // Without offload sources, only the options tell what the rest of the project is.
        let named = unique(own.iter().copied().chain(named_model(prober, line, &choice.settings, &own)));

        // nvcc has no such stages.
        let stops_early =
            own.contains(&Model::Cuda) && line.has(|arg| ["-S", "-fsyntax-only"].contains(&arg));
        // The options are in GNU's spelling, and of the compilers for MSVC only clang takes that.
        let wants_clang = line.dialect == Some(Dialect::Clang)
            || choice.inputs.needs_clang
            || stops_early
            || prober.target.is_msvc();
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
    let is_other = line.is_hip_link
        || line.dialect == Some(Dialect::Nvcc)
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
