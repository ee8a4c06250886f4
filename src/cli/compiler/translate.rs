//! Turns a call into the spec of one artifact, with each option given to the tools that it is for.

use super::choice::{Choice, language_of};
use super::line::{Audience, Item, Line, Mode};
use crate::error::Result;
use crate::graph::{Library, Link};
use crate::probe::{Finder, Prober, is_system_dir, lazy};
use crate::project::call::{Call, Goal, LinkArg, Sources};
use crate::project::{
    Artifact, ArtifactKind, Assignment, Given, Key, Model, Origin, Override, Policy, Runtime, Settings, Spec,
};
use crate::text::unique;

use Audience::{All, Clang, Driver, Host, Nvcc, NvccToo, Ptxas, Unknown};

fn assign<T: Into<String>>(key: Key, values: impl IntoIterator<Item = T>) -> Assignment {
    Assignment::new(key, values, &Origin::Default)
}

pub fn spec(prober: &Prober, line: &Line, choice: &Choice, name: &str, namespace: String) -> Result<Spec> {
    let (goal, kind) = match line.mode {
        Mode::Link if line.has(|arg| arg == "-r") => (Goal::Merge, ArtifactKind::Static),
        Mode::Link => (Goal::Link, ArtifactKind::Program),
        Mode::DeviceLink => (Goal::DeviceLink, ArtifactKind::Program),
        Mode::Image(format) => (Goal::Image, ArtifactKind::Device(format)),
        _ => (Goal::Object, ArtifactKind::Static),
    };
    let is_open = goal == Goal::Object
        && (choice.settings.is_relocatable() || choice.offload_model() == Some(Model::OpenMp));
    let mut artifact = Artifact::new(Given::new(name, &Origin::Default), kind);
    artifact.assignments = choice.assignments.clone();
    artifact.assignments.push(assign(Key::DeviceLink, [if is_open { "later" } else { "here" }]));
    let standards = line.options(&[Driver]).filter_map(|(_, argv)| argv[0].strip_prefix("-std="));
    artifact.assignments.push(assign(Key::Std, standards));
    // A device link takes these too.
    let is_nvcc = choice.toolchains.iter().any(|toolchain| toolchain.is_nvcc());
    artifact.assignments.push(assign(Key::Flags, offload_flags(line, is_nvcc)));
    let names_runtime = line.items.iter().any(|item| matches!(item, Item::Library(name) if name == "cudart"));
    if names_runtime && choice.settings.runtime.is_none() {
        artifact.assignments.push(assign(Key::Runtime, ["shared"]));
    }
    let lazy = line.items.iter().filter_map(|item| match item {
        Item::Library(name) if is_lazy(choice, name) => Some(name),
        _ => None,
    });
    artifact.assignments.push(assign(Key::Libs, lazy));

    let host_is_clang = prober.host(choice.settings.host_compiler.as_ref())?.cxx.is_clang;
    let translator = Translator { prober, line, choice, host_is_clang };
    let kinds = unique(choice.sources.iter().map(|source| (source.language, source.model)));
    let sources = kinds.into_iter().map(|(language, model)| {
        let alike =
            choice.sources.iter().filter(|source| (source.language, source.model) == (language, model));
        let settings = Override { globs: Vec::new(), assignments: translator.compile_settings(model) };
        Sources { paths: unique(alike.map(|source| source.path.clone())), language, model, settings }
    });
    artifact.policy = Policy::CALL;
    artifact.call = Some(Call {
        goal,
        sources: sources.collect(),
        open_inputs: unique(
            (0..line.items.len()).filter_map(|index| choice.inputs.open.get(&index).cloned()),
        ),
        models: choice.toolchains.iter().map(|toolchain| toolchain.model).collect(),
        line: translator.link_line(),
    });
    let defaults = vec![assign(Key::OptLevel, ["0"]), assign(Key::Pic, ["false"])];
    Ok(Spec { namespace, defaults, artifacts: vec![artifact], ..Spec::default() })
}

/// Whether a shim takes the place of `-lNAME`.
fn is_lazy(choice: &Choice, name: &str) -> bool {
    let runtime = choice.settings.runtime.as_ref();
    runtime.is_some_and(|runtime| runtime.value == Runtime::Lazy) && lazy::model_of_library(name).is_some()
}

/// An option as nvcc or clang takes it. Only those for ptxas differ.
pub fn spell(audience: Audience, argv: &[String], is_nvcc: bool) -> Vec<String> {
    let name = if is_nvcc { "-Xptxas" } else { "-Xcuda-ptxas" };
    match audience {
        Ptxas => argv.iter().flat_map(|arg| [name.to_owned(), arg.clone()]).collect(),
        _ => argv.to_vec(),
    }
}

fn offload_flags(line: &Line, is_nvcc: bool) -> Vec<String> {
    let mut audiences = vec![Nvcc, Clang, Ptxas];
    // An unknown option is the host linker's. With sources, it has the vendor's driver compile them.
    if line.mode == Mode::DeviceLink {
        audiences.push(Unknown);
    }
    if !is_nvcc {
        audiences.extend([All, NvccToo]);
    }
    // -v would repeat itself for each architecture.
    let options = line.options(&audiences).filter(|(audience, argv)| *audience != All || *argv != ["-v"]);
    options.flat_map(|(audience, argv)| spell(audience, argv, is_nvcc)).collect()
}

struct Translator<'a> {
    prober: &'a Prober,
    line: &'a Line,
    choice: &'a Choice,
    host_is_clang: bool,
}

impl Translator<'_> {
    fn argv(&self, audiences: &[Audience]) -> Vec<String> {
        self.line.options(audiences).flat_map(|(_, argv)| argv.to_vec()).collect()
    }

    /// What the host compiler takes when it is called directly.
    fn host_audiences(&self) -> Vec<Audience> {
        [All, NvccToo, Host, Unknown].into_iter().chain(self.host_is_clang.then_some(Clang)).collect()
    }

    fn compile_settings(&self, model: Option<Model>) -> Vec<Assignment> {
        let any_nvcc = self.choice.toolchains.iter().any(|toolchain| toolchain.is_nvcc());
        match model.and_then(|model| self.choice.toolchain(model)) {
            None => vec![
                assign(Key::HostFlags, self.host_is_clang.then_some("-Qunused-arguments")),
                assign(
                    Key::HostFlags,
                    [self.choice.host_flags.clone(), self.argv(&self.host_audiences())].concat(),
                ),
            ],
            Some(toolchain) if toolchain.is_nvcc() => {
                // nvcc's last stage compiles preprocessed text, which must not meet the macros again.
                let (mut defines, mut flags) = (Vec::<&str>::new(), Vec::new());
                for (audience, argv) in self.line.options(&[All, Host]) {
                    match argv.first().filter(|_| audience == All).and_then(|arg| arg.split_at_checked(2)) {
                        Some(("-D", define)) => defines.push(define),
                        Some(("-U", name)) => {
                            defines.retain(|define| define.split(['=', '(']).next() != Some(name));
                            flags.extend(argv);
                        }
                        _ => flags.extend(argv),
                    }
                }
                vec![
                    assign(Key::Define, defines),
                    assign(Key::HostFlags, flags),
                    assign(Key::Flags, self.argv(&[NvccToo])),
                ]
            }
            Some(_) => vec![
                assign(Key::Flags, if any_nvcc { self.argv(&[All, NvccToo]) } else { Vec::new() }),
                assign(Key::HostFlags, self.argv(&[Host])),
                assign(Key::HostFlags, self.line.is_verbose.then_some("-v")),
            ],
        }
    }

    fn link_line(&self) -> Vec<LinkArg> {
        let (inputs, audiences) = (&self.choice.inputs, self.host_audiences());
        let flags = |argv: &[String]| argv.iter().cloned().map(LinkArg::Flag).collect::<Vec<_>>();
        // GCC would add its own OpenMP runtime beside LLVM's.
        let has_openmp = self.choice.toolchain(Model::OpenMp).is_some();
        let mut argv = flags(&self.choice.host_flags);
        for (index, item) in self.line.items.iter().enumerate() {
            argv.extend(match (item, inputs.open.get(&index)) {
                (_, Some(path)) => vec![LinkArg::Made(path.clone())],
                (Item::File { path, language }, _) => {
                    match (language_of(path, language.as_deref()), language) {
                        (Some(_), _) => vec![LinkArg::Made(path.clone())],
                        (None, Some(name)) if language_of(path, Some("c")).is_some() => {
                            vec![
                                LinkArg::Flag(format!("-x{name}")),
                                LinkArg::File(path.clone()),
                                LinkArg::Flag("-xnone".into()),
                            ]
                        }
                        (None, _) => vec![LinkArg::File(path.clone())],
                    }
                }
                (Item::Library(name), _) if is_lazy(self.choice, name) => Vec::new(),
                (Item::Library(name), _) if inputs.files.contains_key(&index) => {
                    vec![LinkArg::Flag(format!("-l{name}"))]
                }
                (Item::Library(name), _) => self.toolkit_library(name),
                (Item::Option { argv, .. }, _) if has_openmp && *argv == ["-fopenmp"] => Vec::new(),
                (Item::Option { audience, argv }, _)
                    if *audience == Audience::Link || audiences.contains(audience) =>
                {
                    flags(argv)
                }
                (Item::Option { .. }, _) => Vec::new(),
            });
        }
        if inputs.is_prelinked && self.choice.toolchain(Model::Cuda).is_some() {
            argv.extend(self.toolkit_library("cudadevrt"));
        }
        argv
    }

    /// The wheels' libraries have no name that `-l` would find, and the loader does not know their directory.
    fn toolkit_library(&self, name: &str) -> Vec<LinkArg> {
        let toolchains: Vec<_> = self.choice.toolchains.iter().collect();
        let flag = format!("-l{name}");
        let finder = Finder::new(self.prober, &Settings::default(), &toolchains);
        match finder.links(&[], std::slice::from_ref(&flag)).pop() {
            // A toolkit under /usr shares its directory with libraries that are none of its business.
            Some(Link::Library(Library { file: Some(file), rpath, .. }))
                if !file.parent().is_some_and(is_system_dir) =>
            {
                let rpath = rpath
                    .into_iter()
                    .flat_map(|dir| ["-Xlinker".to_owned(), format!("-rpath={}", dir.display())]);
                std::iter::once(LinkArg::File(file.display().to_string()))
                    .chain(rpath.map(LinkArg::Flag))
                    .collect()
            }
            _ => vec![LinkArg::Flag(flag)],
        }
    }
}
