//! Reads the arguments of a compiler-style call. Nothing here knows yet which compiler will get them.

use std::collections::VecDeque;
use std::path::Path;

use super::choice::{intermediate, language_of};
use super::line::{Item, Line, Mode};
use super::nvcc_forms;
use crate::disk;
use crate::error::{Error, Result};
use crate::options::Audience;
use crate::options::{self, Dialect, Match, Meaning, Phase, Tool, split};
use crate::probe::System;
use crate::probe::sources::FileKind;
use crate::project::arch::Arch;
use crate::project::arch_options::{ArchOptions, Requested};
use crate::project::target::triple;
use crate::project::{Assignment, Format, Key, Origin};
use crate::text::Named;

/// More response files than this must be naming each other.
const MOST_FILES: usize = 2000;
const DEEPEST: usize = 64;
const FILE_MIB: u64 = 64;
const MOST_ARGS: usize = 2_000_000;

#[derive(Default)]
struct Reader {
    line: Line,
    pending: VecDeque<String>,
    is_for_nvcc: bool,
    /// `-dc`
    is_relocatable: bool,
    files_read: usize,
    args_read: usize,
    nvcc_archs: Vec<String>,
    /// For each response file that is being read, how many of the pending arguments come after it.
    open_files: Vec<usize>,
    language: Option<String>,
    archs: ArchOptions,
    /// From the first option that offcc cannot translate, which outweighs those that it can.
    firm_dialect: Option<Dialect>,
}

impl Line {
    /// Reads them as GCC and clang do, where the compilers differ.
    pub fn read(args: Vec<String>) -> Result<Self> {
        Reader { pending: args.into(), ..Reader::default() }.read()
    }

    /// Reads the call again, once it is known whose it is.
    pub fn read_again(self, args: Vec<String>, is_for_nvcc: bool) -> Result<Self> {
        let line = Self { response_files: self.response_files, ..Self::default() };
        Reader { line, pending: args.into(), is_for_nvcc, ..Reader::default() }.read()
    }
}

impl Reader {
    fn read(mut self) -> Result<Line> {
        while let Some(arg) = self.next()? {
            self.argument(arg)?;
        }
        self.finish()
    }

    fn next(&mut self) -> Result<Option<String>> {
        while let Some(arg) = self.pending.pop_front() {
            match arg.strip_prefix('@').filter(|path| Path::new(path).exists()) {
                Some(path) => self.include(path)?,
                None => return Ok(Some(arg)),
            }
        }
        Ok(None)
    }

    fn include(&mut self, path: &str) -> Result<()> {
        self.open_files.retain(|&after| after <= self.pending.len());
        self.open_files.push(self.pending.len());
        if self.open_files.len() > DEEPEST {
            return Err(Error::input(format!(
                "the response file `{path}` leads back to itself, or is nested more than {DEEPEST} deep"
            ))
            .help("remove the @ that closes the circle"));
        }
        if !self.line.response_files.contains_key(path) {
            let text = String::from_utf8(disk::read_at_most(Path::new(path), FILE_MIB, "a response file")?)
                .map_err(|_| {
                Error::input(format!("the response file `{path}` is not UTF-8 text")).help("save it as UTF-8")
            })?;
            self.line.response_files.insert(path.to_owned(), split::response_file(&text));
        }
        let argv = self.line.response_files[path].clone();
        self.files_read += 1;
        self.args_read += argv.len();
        if self.files_read > MOST_FILES || self.args_read > MOST_ARGS {
            return Err(Error::input(format!(
                "with `{path}` this call reads more than {MOST_FILES} response files or {MOST_ARGS} arguments"
            ))
            .help("name each file once"));
        }
        argv.into_iter().rev().for_each(|arg| self.pending.push_front(arg));
        Ok(())
    }

    fn pass(&mut self, audience: Audience, argv: Vec<String>) {
        self.line.items.push(Item::Option { audience, argv });
    }

    fn argument(&mut self, arg: String) -> Result<()> {
        if arg == "-" || !arg.starts_with('-') {
            self.operand(arg);
            return Ok(());
        }
        let arg = nvcc_forms::in_known_form(arg, &mut self.pending, self.is_for_nvcc);
        let found =
            if self.is_for_nvcc { nvcc_forms::find_option(&arg) } else { options::find(Tool::Any, &arg) };
        let Some(found) = found else {
            self.pass(Audience::Unknown, vec![arg]);
            return Ok(());
        };
        let mut argv = vec![arg.clone()];
        let value = match found.value {
            Some(value) => value.to_owned(),
            None => {
                let missing = || Error::input(format!("`{arg}` needs a value")).help("write one after it");
                argv.push(self.next()?.ok_or_else(missing)?);
                argv[1].clone()
            }
        };
        self.line.dialect = self.line.dialect.or(found.dialect);
        let is_translated = matches!(
            found.entry.audience,
            Audience::Driver | Audience::Host | Audience::Ptxas | Audience::All
        );
        let is_own_phase =
            matches!(found.entry.meaning, Meaning::Stop(Phase::Other | Phase::DeviceLink | Phase::Vendor));
        if !is_translated || is_own_phase {
            self.firm_dialect = self.firm_dialect.or(found.dialect);
        }
        self.option(&found, value, argv)
    }

    fn operand(&mut self, path: String) {
        let made_by = intermediate(&path, self.language.as_deref()).map(|(_, dialect)| dialect);
        self.firm_dialect = self.firm_dialect.or(made_by);
        let is_input = path == "-"
            || made_by.is_some()
            || FileKind::of(&path).is_some()
            || language_of(&path, self.language.as_deref()).is_some() && Path::new(&path).is_file();
        match self.line.items.last_mut() {
            // It may be the option's value, so the two stay together.
            Some(Item::Option { audience: Audience::Unknown, argv })
                if !is_input
                    && argv.len() == 1
                    && !argv[0].contains('=')
                    && options::find(Tool::Any, &argv[0]).is_none() =>
            {
                argv.push(path)
            }
            _ => self.line.items.push(Item::File { path, language: self.language.clone() }),
        }
    }

    /// Arguments for the linker. The inputs among them count as any others, since they may hold device code.
    fn linker_args(&mut self, argv: Vec<String>) {
        for arg in argv {
            let awaits_value =
                |last: &str| options::find(Tool::Linker, last).is_some_and(|found| found.value.is_none());
            let is_value = matches!(self.line.items.last(), Some(Item::Option { argv, .. })
                if matches!(&argv[..], [option, last] if option == "-Xlinker" && awaits_value(last)));
            if is_value || !is_input(&arg) {
                self.pass(Audience::Link, vec!["-Xlinker".into(), arg]);
                continue;
            }
            self.line.linker_inputs.push(arg.clone());
            self.line.items.push(match arg.strip_prefix("-l") {
                Some(name) => Item::Library(name.to_owned()),
                None => Item::File { path: arg, language: None },
            });
        }
    }

    fn option(&mut self, found: &Match, value: String, argv: Vec<String>) -> Result<()> {
        let (line, list) = (&mut self.line, || value.split(',').map(String::from));
        let audience = found.entry.audience;
        match found.entry.meaning {
            Meaning::Arch | Meaning::Code | Meaning::Gencode => self.nvcc_archs.extend(argv.clone()),
            Meaning::Nothing | Meaning::Set("save-temps", _) | Meaning::TempsDirectory | Meaning::Threads => {
                line.verbatim.push((found.dialect, argv.clone()))
            }
            _ => {}
        }
        match found.entry.meaning {
            Meaning::Forward(Tool::Linker) => {
                // nvcc takes a list here, as in `-rpath,DIR`, which no linker would take whole.
                let is_list = self.is_for_nvcc
                    || value.starts_with('-')
                        && value.split('=').next().is_some_and(|name| name.contains([',', ' ']));
                self.linker_args(if is_list { split::list(found.name, &value) } else { vec![value] });
            }
            Meaning::ForwardList(Tool::Linker) if value.split(',').any(is_input) => {
                self.linker_args(list().collect())
            }
            Meaning::ForwardList(_) if matches!(audience, Audience::Host | Audience::Ptxas) => {
                self.pass(audience, split::list(found.name, &value))
            }
            Meaning::Pass | Meaning::Forward(_) | Meaning::ForwardList(_) => self.pass(audience, argv),
            Meaning::Respell(name) => {
                for value in if self.is_for_nvcc { nvcc_forms::values(name, value) } else { vec![value] } {
                    let is_separate = ["-include", "-isystem"].contains(&name);
                    self.pass(
                        audience,
                        if is_separate { vec![name.into(), value] } else { vec![[name, &value].concat()] },
                    );
                }
            }
            Meaning::Stop(phase) => self.stop(phase, argv),
            Meaning::Set("default-stream", _) if value == "null" => line.set(Key::DefaultStream, "legacy"),
            // Any standard that the compiler knows will do for a call that is handed on.
            Meaning::Set("std", _) => self.pass(Audience::Driver, vec![format!("-std={value}")]),
            Meaning::Set(key, fixed) => {
                line.set(Key::from_name(key).expect("the table names only settings"), fixed.unwrap_or(&value))
            }
            Meaning::Variable(name) => line.variables.push((name, value)),
            Meaning::ForStage(_) | Meaning::IncludePtx(_) => self.pass(audience, argv),
            Meaning::Nothing => {}
            Meaning::Output => line.output = Some(value),
            Meaning::OutputDirectory => line.output_dir = Some(value),
            Meaning::TempsDirectory => line.temps_dir = Some(value),
            Meaning::Language => {
                let value = value.trim_start_matches('=').to_owned();
                line.dialect = line.dialect.or((value == "cu").then_some(Dialect::Nvcc));
                line.dialect = line.dialect.or((value == "cuda").then_some(Dialect::Clang));
                self.language = Some(value).filter(|language| language != "none");
            }
            Meaning::Library => line.items.extend(list().map(Item::Library)),
            Meaning::OptionsFile => list().rev().try_for_each(|path| self.include(&path))?,
            Meaning::Threads => {
                let wrong = |_| {
                    Error::input(format!("`{value}` is not a number of threads"))
                        .help("write 0 for one on each core")
                };
                line.threads = Some(value.parse().map_err(wrong)?).filter(|&threads| threads > 0);
            }
            Meaning::Verbose => {
                line.is_verbose = true;
                self.pass(Audience::All, vec!["-v".into()]);
            }
            Meaning::DryRun => line.is_dry = true,
            Meaning::Version => line.wants_version = true,
            Meaning::HipLink => line.is_hip_link = true,
            // A GPU's triple, or that of a system that offcc knows nothing of, is for clang to judge.
            Meaning::Target => {
                match triple(&value).is_ok_and(|triple| System::of(&triple) != System::Other) {
                    true => line.set(Key::Target, &value),
                    false => {
                        line.dialect = line.dialect.or(Some(Dialect::Clang));
                        self.pass(Audience::Clang, argv)
                    }
                }
            }
            Meaning::MsvcRuntime => {
                line.set(Key::Crt, &value.replace("dll", "dynamic").replace("_dbg", "-debug"))
            }
            Meaning::Arch => self.archs.arch = Some(value),
            Meaning::Code => self.archs.code.extend(list()),
            Meaning::Gencode => self.archs.gencodes.push(value),
            Meaning::OffloadArch => self.archs.named.extend(list()),
            Meaning::NoOffloadArch => {
                self.archs.named.retain(|name| !list().any(|gone| gone == "all" || gone == *name))
            }
            Meaning::OpenMpTargets => self.archs.triples = list().collect(),
            Meaning::OpenMpOption => {
                let arch = value.strip_prefix("-march=").or(value.strip_prefix("--offload-arch="));
                match arch.filter(|names| names.split(',').all(|name| Arch::from_tool(name).is_some())) {
                    Some(names) => self.archs.named.extend(names.split(',').map(String::from)),
                    None => self.pass(Audience::Clang, argv),
                }
            }
            Meaning::Dependencies => {
                line.dependencies.read(found.name, &value);
                self.pass(Audience::Driver, argv);
            }
        }
        Ok(())
    }

    /// The earliest stage wins, as in `-c -E`.
    fn stop(&mut self, phase: Phase, argv: Vec<String>) {
        match phase {
            Phase::Relocatable => self.is_relocatable = true,
            Phase::CodeObject => self.line.set(Key::Model, "hip"),
            _ => {}
        }
        let (mode, argv) = match phase {
            Phase::Compile | Phase::Relocatable => (Mode::Compile, vec!["-c".to_owned()]),
            Phase::DeviceLink => (Mode::DeviceLink, argv),
            Phase::Ptx => (Mode::Image(Format::Ptx), argv),
            Phase::Cubin => (Mode::Image(Format::Cubin), argv),
            Phase::Fatbin => (Mode::Image(Format::Fatbin), argv),
            Phase::Vendor => (Mode::Vendor, argv),
            Phase::CodeObject => (Mode::Vendor, vec!["-c".to_owned(), "--offload-device-only".to_owned()]),
            Phase::Other => (Mode::Other, argv),
        };
        self.line.mode = match (self.line.mode, mode) {
            (Mode::Link, _) => mode,
            (earlier, _) if earlier == mode => mode,
            (Mode::Vendor, Mode::Compile) | (Mode::Compile, Mode::Vendor) => Mode::Vendor,
            (Mode::DeviceLink, Mode::Compile) | (Mode::Compile, Mode::DeviceLink) => Mode::DeviceLink,
            // Such as `-dlink -cubin`, which is nvcc's to judge.
            _ => Mode::Other,
        };
        self.pass(Audience::Driver, argv);
    }

    fn finish(mut self) -> Result<Line> {
        let Requested { mut names, is_lto, foreign_code } = self.archs.resolve()?;
        let line = &mut self.line;
        if self.is_relocatable {
            let rdc = line.assignments.iter().rfind(|assignment| assignment.key == Key::Rdc);
            if rdc.is_some_and(|rdc| rdc.values[0].value == "false") {
                return Err(Error::input(
                    "-dc asks for relocatable device code, and another option turns it off",
                )
                .help("remove -rdc=false, or write -c"));
            }
            line.set(Key::Rdc, "true");
        }
        if matches!(line.mode, Mode::Link | Mode::Compile | Mode::Image(Format::Fatbin)) {
            names.extend(self.archs.implied_ptx());
        }
        if !names.is_empty() {
            line.assignments.push(Assignment::new(Key::Arch, names, &Origin::Default));
        }
        if is_lto {
            line.set(Key::Lto, "full");
        }
        line.foreign_code = foreign_code;
        line.is_native = self.archs.arch.as_deref() == Some("native");
        line.has_nvcc_archs = !self.nvcc_archs.is_empty() && self.archs.named.is_empty();
        line.verbatim.extend(line.has_nvcc_archs.then_some((Some(Dialect::Nvcc), self.nvcc_archs)));
        line.has_openmp_targets = !self.archs.triples.is_empty();
        line.dialect = self.firm_dialect.or(line.dialect);
        // nvcc's -x holds for the files before it too.
        if self.language.as_deref() == Some("cu") {
            for item in &mut line.items {
                if let Item::File { language, .. } = item {
                    language.get_or_insert_with(|| "cu".to_owned());
                }
            }
        }
        Ok(self.line)
    }
}

fn is_input(arg: &str) -> bool {
    match arg.strip_prefix("-l") {
        Some(name) => !name.is_empty(),
        None => (arg.ends_with(".a") || arg.ends_with(".o")) && Path::new(arg).is_file(),
    }
}
