//! What a caller's line asks for, as far as offcc has to know.

use std::ffi::OsString;
use std::path::Path;

use super::compiler::{Compiler, Family};
use super::{Attempt, Refusal};
use crate::cli::compiler::{Dependencies, is_stream};
use crate::disk;
use crate::options::{Analysis, Effects, Meaning, Parsed, Phase, Tool, parse, split};
use crate::probe::Machine;
use crate::probe::sources::FileKind;
use crate::project::Language;

/// With these, clang still makes one file from one source.
const EARLY_STOPS: &[&str] = &[
    "-S",
    "-emit-llvm",
    "--offload-device-only",
    "--offload-host-only",
    "--cuda-device-only",
    "--cuda-host-only",
    "--genco",
];
/// Response files can name each other, also in a circle.
const MOST_FILES: usize = 64;

/// One source, compiled to one file.
pub struct Call {
    pub family: Family,
    /// All but the output and the options for the depfile.
    pub args: Vec<String>,
    /// Those options alone that are neither the source nor the output.
    pub flags: Vec<String>,
    pub source: String,
    pub output: String,
    /// Of the depfile's rule, unless an option names one.
    pub target: String,
    pub suffix: &'static str,
    pub dependencies: Dependencies,
    /// Of the options, wherever the compiler takes them from.
    pub options: Analysis,
    /// The text of nvcc's files of options.
    pub option_files: Vec<String>,
}

impl Call {
    pub fn read(machine: &Machine, compiler: &Compiler, args: &[OsString]) -> Attempt<Self> {
        let family = compiler.family.ok_or(Refusal::UnknownCompiler)?;
        let args = args.iter().map(|arg| arg.to_str().map(String::from));
        let mut args: Vec<String> = args.collect::<Option<_>>().ok_or(Refusal::UnknownOption)?;
        if family != Family::Nvcc {
            args = expanded(args)?;
        }
        let mut call = Self {
            family,
            args: Vec::new(),
            flags: Vec::new(),
            source: String::new(),
            output: String::new(),
            target: String::new(),
            suffix: "",
            dependencies: Dependencies::default(),
            options: Analysis::default(),
            option_files: Vec::new(),
        };
        let options = Vec::from_iter(parse(call.tool(), &args));
        call.suffix = call.suffix_of(&options)?;
        call.source = call.source_of(&options)?;
        let mut directory = None;
        for option in &options {
            match option.meaning() {
                Meaning::Output if call.output.is_empty() => call.output = option.value.to_owned(),
                Meaning::OutputDirectory => directory = Some(option.value),
                // The rest of that list would be further options.
                Meaning::Dependencies if option.name.starts_with("-Wp,") && option.value.contains(',') => {
                    return Err(Refusal::UnknownOption);
                }
                Meaning::Dependencies => call.dependencies.read(option.name, option.value),
                meaning => {
                    call.args.extend_from_slice(option.args);
                    call.flags.extend_from_slice(if option.is_operand() { &[] } else { option.args });
                    if !option.is_operand() && !matches!(meaning, Meaning::Stop(_)) {
                        call.analyse(call.tool(), option.args)?;
                    }
                }
            }
        }
        // These know nothing of the output's name.
        let is_after_source = match family {
            Family::Nvcc => call.output.is_empty(),
            Family::Gcc => options.iter().any(|option| option.name.starts_with("-Wp,-M")),
            Family::Clang => false,
        };
        call.name_output(directory)?;
        call.target = if is_after_source { format!("{}.o", call.stem()) } else { call.output.clone() };
        // gcc reads that in the header's place, and lists neither it nor what it was made from.
        if call.options.forced_includes.iter().any(|header| Path::new(&format!("{header}.gch")).exists()) {
            return Err(Refusal::UnlistedInputs);
        }
        call.analyse_variables(machine)?;
        Ok(call)
    }

    fn stem(&self) -> std::borrow::Cow<'_, str> {
        Path::new(&self.source).file_stem().unwrap_or_default().to_string_lossy()
    }

    fn tool(&self) -> Tool {
        if self.family == Family::Nvcc { Tool::Nvcc } else { Tool::Gnu }
    }

    /// The usual ending of the output's name.
    fn suffix_of(&self, options: &[Parsed<String>]) -> Attempt<&'static str> {
        let has_output = options.iter().any(|option| option.meaning() == Meaning::Output);
        let mut suffixes = Vec::new();
        for option in options {
            suffixes.push(match option.meaning() {
                Meaning::Stop(Phase::Compile | Phase::Relocatable) => ".o",
                Meaning::Stop(Phase::Ptx) => ".ptx",
                Meaning::Stop(Phase::Cubin) => ".cubin",
                Meaning::Stop(Phase::Fatbin) => ".fatbin",
                _ if self.family == Family::Clang && has_output && EARLY_STOPS.contains(&option.name) => ".o",
                Meaning::Stop(Phase::DeviceLink | Phase::Vendor) => return Err(Refusal::Link),
                Meaning::Stop(_) | Meaning::Verbose | Meaning::DryRun | Meaning::Version => {
                    return Err(Refusal::NoCompile);
                }
                _ => continue,
            });
        }
        suffixes.dedup();
        match suffixes[..] {
            [suffix] => Ok(suffix),
            [] if options.iter().any(Parsed::is_operand) => Err(Refusal::Link),
            _ => Err(Refusal::NoCompile),
        }
    }

    fn source_of(&self, options: &[Parsed<String>]) -> Attempt<String> {
        let operands = Vec::from_iter((0..options.len()).filter(|&at| options[at].is_operand()));
        let at = match operands[..] {
            [at] => at,
            [] => return Err(Refusal::OtherInput),
            // The others may be values of an unknown option.
            _ if options.iter().any(|option| option.has(Effects::UNKNOWN)) => {
                return Err(Refusal::UnknownOption);
            }
            _ => return Err(Refusal::SeveralSources),
        };
        let (source, named) =
            (options[at].name, options.iter().rposition(|option| option.meaning() == Meaning::Language));
        let language = match (named.map(|named| options[named].value), FileKind::of(source)) {
            _ if self.family != Family::Nvcc && named > Some(at) => None,
            (Some("cu" | "cuda"), _) => Some(Language::Cuda),
            (Some("hip"), _) => Some(Language::Hip),
            (Some("c" | "c++"), _) => Some(Language::Cxx),
            (None, Some(FileKind::Source(language))) => Some(language),
            _ => None,
        };
        let is_known = language.is_some_and(|language| match self.family {
            Family::Nvcc => language == Language::Cuda,
            Family::Clang => true,
            Family::Gcc => matches!(language, Language::C | Language::Cxx),
        });
        match is_known && Path::new(source).is_file() && !is_stream(source) && !source.starts_with('@') {
            true => Ok(source.to_owned()),
            false => Err(Refusal::OtherInput),
        }
    }

    fn name_output(&mut self, directory: Option<&str>) -> Attempt<()> {
        // nvcc puts the directory into some names and not into others.
        if directory.is_some() && (!self.output.is_empty() || self.dependencies.is_wanted) {
            return Err(Refusal::OtherOutput);
        }
        if self.output.is_empty() {
            let path =
                Path::new(directory.unwrap_or_default()).join(format!("{}{}", self.stem(), self.suffix));
            self.output = path.to_string_lossy().into_owned();
        }
        let depfile = self.dependencies.is_wanted.then(|| self.dependencies.file(&self.output));
        let is_plain = |name: &String| {
            let path = Path::new(name);
            !is_stream(name)
                && !path.is_dir()
                && !path.is_symlink()
                && path.with_file_name(".").is_dir()
                && disk::file_id(path) != disk::file_id(Path::new(&self.source))
        };
        match depfile.iter().chain([&self.output]).all(is_plain) {
            true if depfile.is_none() && self.dependencies.has_options() => Err(Refusal::BadCall),
            true => Ok(()),
            false => Err(Refusal::OtherOutput),
        }
    }

    /// Options that the compiler takes from elsewhere.
    fn analyse_variables(&mut self, machine: &Machine) -> Attempt<()> {
        let is_set = |name| Machine::untracked_var(name).is_some();
        if ["DEPENDENCIES_OUTPUT", "SUNPRO_DEPENDENCIES", "CC_PRINT_HEADERS", "CC_PRINT_OPTIONS"]
            .into_iter()
            .any(is_set)
        {
            return Err(Refusal::SideFiles);
        }
        let names: &[&str] = match self.family {
            Family::Nvcc => &["NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS"],
            Family::Clang if is_set("CCC_OVERRIDE_OPTIONS") => return Err(Refusal::UnknownOption),
            Family::Clang => &["HIPCC_COMPILE_FLAGS_APPEND"],
            Family::Gcc => &[],
        };
        names.iter().try_for_each(|name| {
            self.analyse(self.tool(), &machine.var_args(name).or(Err(Refusal::BadCall))?)
        })
    }

    /// Takes in options that may change the code and the messages, and nothing else.
    pub fn analyse(&mut self, tool: Tool, args: &[String]) -> Attempt<()> {
        for option in parse(tool, args) {
            match option.meaning() {
                Meaning::OptionsFile if tool == Tool::Nvcc && self.option_files.len() < MOST_FILES => {
                    for path in option.value.split(',') {
                        let text = disk::read_text(Path::new(path)).or(Err(Refusal::BadCall))?;
                        self.option_files.push(text.clone());
                        self.analyse(tool, &split::response_file(&text))?;
                    }
                }
                _ if directs_call(tool, &option) => return Err(Refusal::UnknownOption),
                _ => self.options = std::mem::take(&mut self.options).and(tool, option.args),
            }
        }
        // clang's dry run shows the libraries of bitcode that its driver has found.
        let searches = if self.family == Family::Clang { Effects::NONE } else { Effects::SEARCHES };
        let refusals = [
            (Effects::SIDE_FILES.and(Effects::WRITES).and(Effects::PROFILE), Refusal::SideFiles),
            (Effects::UNKNOWN.and(Effects::PREPROCESSOR), Refusal::UnknownOption),
            (Effects::OPAQUE.and(searches), Refusal::UnlistedInputs),
        ];
        refusals
            .into_iter()
            .find(|(effects, _)| self.options.has(*effects))
            .map_or(Ok(()), |(_, refusal)| Err(refusal))
    }
}

/// Whether it says what is compiled, how far, or to which files, also for a tool that it is handed on to.
fn directs_call(tool: Tool, option: &Parsed<String>) -> bool {
    use Meaning::{Dependencies, DryRun, Output, OutputDirectory, Stop, Verbose, Version};
    let forwarded = option.forwarded().filter(|(tool, _)| *tool == Tool::Gnu);
    matches!(option.meaning(), Dependencies | DryRun | Output | OutputDirectory | Stop(_) | Verbose | Version)
        || tool == Tool::Nvcc && option.is_operand()
        || forwarded.is_some_and(|(tool, args)| parse(tool, &args).any(|option| directs_call(tool, &option)))
}

/// With the arguments of each response file in its place.
fn expanded(mut args: Vec<String>) -> Attempt<Vec<String>> {
    for _ in 0..MOST_FILES {
        let Some(at) = args.iter().position(|arg| arg.starts_with('@')) else { return Ok(args) };
        let text = std::fs::read_to_string(&args[at][1..]).or(Err(Refusal::BadCall))?;
        args.splice(at..=at, split::response_file(&text));
    }
    Err(Refusal::BadCall)
}
