//! Reads a dry run of nvcc into stages, and turns those into the jobs of any one source.
//!
//! Arguments are never found by position. A stage writes the intermediate files that it is the first to
//! name, and reads the rest.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use super::call::{Call, Goal, OLDEST_SEED, OLDEST_SPLIT};
use super::lines::{writes_directory, writes_full_paths};
use crate::graph::{Arg, Env, File, Job, Kind, Response, Sharing, Step};
use crate::plan::planner::{Planner, Source, Stem};
use crate::plan::portable;
use crate::probe::System;
use crate::text::fingerprint;
use crate::toolchain::threads;

pub const DIR: &str = "OFFCC_FOLDER";
pub const STEM: &str = "OFFCC_STEM";
pub const HOST_FLAGS: &str = "-DOFFCC_HOST_FLAGS";
pub const DEFINES: &str = "OFFCC_DEFINES";
pub const OBJECTS: &str = "OFFCC_OBJECTS.o";
pub const SEED: &str = "OFFCC_SEED";

const ID: &str = ".module_id";

pub struct Script {
    stages: Vec<Stage>,
    env: Env,
    /// offcc writes the module id, since cudafe++ would put its process id into it.
    gives_id: bool,
    /// The front ends would write this directory's name into a string literal that cannot hold it.
    hides_out_dir: bool,
    /// For a front end that would write its working directory into line tables.
    portable_env: Option<Env>,
}

/// What nvcc printed under `--dryrun`.
pub struct DryRun<'a> {
    pub variables: Vec<(&'a str, &'a str)>,
    /// Lines for a shell.
    pub commands: Vec<&'a str>,
    /// Its own warnings.
    pub messages: Vec<&'a str>,
}

/// What the stages need that a dry run does not spell out.
pub struct Tools<'a> {
    pub host: &'a Path,
    pub is_gcc: bool,
    /// The paths of NVIDIA's programs, by their names.
    pub locate: &'a dyn Fn(&str) -> Option<PathBuf>,
    pub host_args: Vec<Arg>,
    pub libdevice: &'a Path,
    pub link_files: Vec<File>,
}

impl<'a> DryRun<'a> {
    pub fn read(text: &'a str) -> Self {
        let mut read = Self { variables: Vec::new(), commands: Vec::new(), messages: Vec::new() };
        for line in text.lines() {
            let Some(line) = line.strip_prefix("#$ ") else {
                read.messages.push(line);
                continue;
            };
            let is_name =
                |(name, _): &(&str, &str)| name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
            match line.split_once('=').filter(is_name) {
                Some(variable) => read.variables.push(variable),
                // nvcc does these two itself.
                None if line.starts_with("rm ") || line.starts_with("-- Filter Dependencies -- ") => {}
                // Under `--threads` it collects each stage's messages in two files.
                None if line.ends_with("_stderr") => {
                    read.commands.extend(line.rsplit_once(" > ").map(|(line, _)| line).or(Some(line)))
                }
                None => read.commands.push(line),
            }
        }
        read
    }

    pub fn variable(&self, name: &str) -> Option<&'a str> {
        self.variables.iter().rfind(|(known, _)| *known == name).map(|(_, value)| *value)
    }

    pub fn argvs(&self) -> Result<Vec<Vec<String>>, String> {
        let argvs = self.commands.iter().map(|line| shlex::split(line).filter(|argv| !argv.is_empty()));
        argvs.collect::<Option<_>>().ok_or_else(|| "has a step that cannot be read".to_owned())
    }

    /// `env` with what cicc needs of the variables.
    pub fn env(&self, env: &Env) -> Env {
        const NAME: &str = "NVVMIR_LIBRARY_DIR";
        env.iter().cloned().chain(self.variable(NAME).map(|value| (NAME.into(), value.into()))).collect()
    }
}

struct Stage {
    kind: Kind,
    tool: File,
    arch: Option<String>,
    pieces: Vec<Piece>,
    /// What it reads without naming it: files of the toolkit, and suffixes of intermediate files.
    toolkit_files: Vec<File>,
    included: Vec<String>,
}

enum Piece {
    Fixed(Arg),
    /// An intermediate file, after a flag such as `--create=`.
    File {
        prefix: String,
        suffix: String,
        role: Role,
    },
    /// Text around the stem, as in a bare file name.
    Named {
        prefix: String,
        suffix: String,
    },
    Seeded(String),
    Source,
    SourceName,
    Identity,
    HostFlags,
    Defines,
    Objects,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Role {
    Input,
    Output,
    Scratch,
}

/// What stands in for the placeholders.
pub struct Binding<'a> {
    pub stem: &'a Stem,
    pub source: Option<&'a Source>,
    pub host_flags: &'a [Arg],
    /// In their place, for the preprocess of device passes.
    pub device_pass_flags: &'a [Arg],
    pub defines: &'a [Arg],
    /// For the preprocess of device passes only.
    pub device_defines: &'a [String],
    pub objects: &'a [File],
    /// The source and all its headers are named by absolute paths.
    pub has_full_paths: bool,
}

impl Script {
    /// `None`, with a notice, where nvcc has to run the stages itself.
    pub fn of(planner: &mut Planner, call: &Call) -> Option<Self> {
        let script = match call.dry_run() {
            _ if call.is_whole() => return None,
            Some(query) => Self::parse(planner.answer(&query), call, planner),
            None => Err(format!("is older than {OLDEST_SPLIT}")),
        };
        let cuda = call.toolchain.cuda();
        threads::notice_if_ignored(planner, call.settings, cuda, threads::OLDEST_NVCC);
        script
            .map_err(|reason| {
                planner.notice(format!("{cuda} {reason}, so each source is built by one whole nvcc job"))
            })
            .ok()
    }

    fn parse(text: &str, call: &Call, planner: &Planner) -> Result<Self, String> {
        let (facts, cuda, dry_run) = (planner.facts, call.toolchain.cuda(), DryRun::read(text));
        let link_files = cuda.device_runtime.iter().chain(cuda.libnvvm.iter().filter(|_| call.is_lto()));
        let tools = Tools {
            host: call.host_compiler(),
            is_gcc: !call.host().is_clang && !call.host().is_cl,
            locate: &|name| cuda.tool(name).ok().map(Path::to_owned),
            host_args: cuda.includes_for_nvcc().map(|dir| Arg::path("-isystem", &File::given(dir))).collect(),
            libdevice: &cuda.libdevice,
            link_files: link_files.map(File::given).collect(),
        };
        let gives_id = cuda.version < OLDEST_SEED && call.goal != Goal::DeviceLink;
        let script = Self::new(&dry_run.argvs()?, &tools, dry_run.env(&facts.env), gives_id, &facts.out)?;
        // cicc has no prefix map, but it takes `PWD` for its working directory if that leads there.
        let portable_env = (System::of(&facts.target.builder) == System::Linux
            && portable::is_wanted(planner, call.settings))
        .then(|| script.env.iter().cloned().chain([("PWD".into(), portable::OWN_DIR.into())]).collect());
        Ok(Self { portable_env, ..script })
    }

    pub fn new(
        argvs: &[Vec<String>],
        tools: &Tools,
        env: Env,
        gives_id: bool,
        out: &Path,
    ) -> Result<Self, String> {
        let mut stages: Vec<Stage> =
            argvs.iter().map(|argv| Stage::parse(argv, tools)).collect::<Result<_, _>>()?;
        let shares_id = gives_id || stages.iter().any(|stage| stage.kind == Kind::Split);
        for stage in stages.iter_mut().filter(|stage| gives_id || !shares_id && stage.kind == Kind::FrontEnd)
        {
            // nvcc has the first cicc write the id for the others, which would make them wait for it.
            // Each gets the flag at the same place, so that its command stays when another becomes the first.
            stage
                .pieces
                .retain(|piece| !matches!(piece, Piece::Fixed(arg) if arg.flag() == "--gen_module_id_file"));
            stage.pieces.extend((!gives_id).then(|| Piece::Fixed("--gen_module_id_file".into())));
        }
        name_by_architecture(&mut stages, shares_id);
        assign_roles(&mut stages, gives_id);
        // nvcc has ptxas check `a` and `f` PTX after it is written, as the driver will again when it loads it.
        stages
            .pop_if(|last| last.kind == Kind::Assemble && last.files().all(|(_, role)| role == Role::Input));
        let out = out.to_string_lossy();
        let hides_out_dir = quotable(&out) != out;
        let ends_well = stages.last().is_some_and(|last| last.files().any(|(_, role)| role == Role::Output));
        ends_well
            .then_some(Self { stages, env, gives_id, hides_out_dir, portable_env: None })
            .ok_or_else(|| "lists no step that makes the result".to_owned())
    }

    pub fn jobs(&self, binding: &Binding) -> Vec<Job> {
        let job = |stage: &Stage| match stage.job(binding).env(&self.env) {
            job if self.hides_out_dir && matches!(job.kind, Kind::Split | Kind::FrontEnd) => job.in_out_dir(),
            // There its command and its stub are the same wherever the output directory is, which caches need.
            job if job.kind == Kind::FrontEnd && !writes_full_paths(&job) => job.in_out_dir(),
            job if job.kind == Kind::FrontEnd && binding.has_full_paths && !writes_directory(&job) => {
                job.in_out_dir()
            }
            job if job.kind == Kind::FrontEnd => match &self.portable_env {
                Some(env) => job.env(env),
                // Its IR is scrambled, so no search would find the directory there.
                None => Job { sharing: Sharing::Here, ..job },
            },
            job if job.kind == Kind::Assemble => portable::without_file_times(job),
            job => job,
        };
        let id = binding.source.filter(|_| self.gives_id).map(|source| {
            let job =
                Job::step(Kind::Generate, &binding.stem.subject, Step::Write).output(&binding.stem.file(ID));
            // As in nvcc's own, the length of the name comes before it.
            let name = binding.stem.name.replace(|c: char| !c.is_ascii_alphanumeric(), "_") + "_cu";
            let hash = fingerprint(&source.identity);
            job.arg(format!("_{}_{}_{name}_{}", &hash[..8], name.len(), &hash[8..]))
        });
        id.into_iter().chain(self.stages.iter().map(job)).collect()
    }
}

impl Stage {
    fn parse(argv: &[String], tools: &Tools) -> Result<Self, String> {
        let name = argv[0].rsplit('/').next().unwrap_or_default();
        let has = |flag: &str| argv.iter().any(|argument| argument == flag);
        let is_host = name == crate::disk::file_name(tools.host);
        let kind = match name {
            "cudafe++" => Kind::Split,
            "cicc" => Kind::FrontEnd,
            "ptxas" => Kind::Assemble,
            "nvlink" => Kind::DeviceLink,
            "fatbinary" => Kind::Package,
            _ if is_host && has("-E") => Kind::Preprocess,
            _ if is_host && has("-c") => Kind::HostCompile,
            _ => return Err(format!("has a step that offcc does not know ({name})")),
        };
        let tool = if is_host {
            tools.host.to_owned()
        } else {
            (tools.locate)(name).ok_or_else(|| format!("keeps {name} in an unknown place"))?
        };
        let joined = argv
            .iter()
            .find_map(|argument| argument.strip_prefix("-arch=").or(argument.strip_prefix("--arch=")));
        let separate = argv.windows(2).find(|pair| pair[0] == "-arch").map(|pair| pair[1].as_str());
        let mut pieces = Vec::new();
        for pair in argv.windows(2) {
            match Piece::parse(&pair[0], &pair[1]) {
                Piece::Defines if pair[0] == "-D" => {
                    *pieces.last_mut().ok_or("starts a step oddly")? = Piece::Defines
                }
                piece => pieces.push(piece),
            }
        }
        if is_host {
            pieces.extend(tools.host_args.iter().cloned().map(Piece::Fixed));
        }
        if kind == Kind::Preprocess && tools.is_gcc {
            // Under -g, gcc would name the checkout in the text by which sccache knows the later stages.
            pieces.push(Piece::Fixed("-fno-working-directory".into()));
        }
        let toolkit_files = match kind {
            Kind::FrontEnd => vec![File::given(tools.libdevice)],
            Kind::DeviceLink => tools.link_files.clone(),
            _ => Vec::new(),
        };
        Ok(Self {
            kind,
            tool: File::given(tool),
            arch: joined.or(separate).map(String::from),
            pieces,
            toolkit_files,
            included: Vec::new(),
        })
    }

    fn files(&self) -> impl Iterator<Item = (&String, Role)> {
        self.pieces.iter().filter_map(|piece| {
            if let Piece::File { suffix, role, .. } = piece { Some((suffix, *role)) } else { None }
        })
    }

    fn job(&self, binding: &Binding) -> Job {
        let Binding { stem, source, .. } = *binding;
        let subject = self
            .arch
            .as_ref()
            .map_or(stem.subject.clone(), |arch| stem.subject.arch(arch.replace("compute_", "sm_")));
        let mut job = Job::tool(self.kind, &subject, self.tool.text()).reads(&self.toolkit_files);
        let file = |suffix: &str| {
            source
                .filter(|_| suffix == ".o")
                .map_or_else(|| stem.file(suffix), |source| source.object.clone())
        };
        for piece in &self.pieces {
            job = match (piece, source) {
                (Piece::Fixed(arg), _) => job.arg(arg),
                (Piece::File { prefix, suffix, role: Role::Input }, _) => job.input_as(prefix, &file(suffix)),
                (Piece::File { prefix, suffix, role: Role::Output }, _) => {
                    job.output_as(prefix, &file(suffix))
                }
                (Piece::File { prefix, suffix, role: Role::Scratch }, _) => {
                    job.scratch.push(file(suffix));
                    job.arg(Arg::path(prefix, &file(suffix)))
                }
                (Piece::Named { prefix, suffix }, _) => job.arg([prefix, &*stem.name, suffix].concat()),
                (Piece::HostFlags, _) if self.arch.is_none() => job.args(binding.host_flags),
                (Piece::HostFlags, _) => job.args(binding.device_pass_flags),
                (Piece::Defines, _) if self.arch.is_none() => job.args(binding.defines),
                (Piece::Defines, _) => job.args(binding.defines).args(binding.device_defines),
                (Piece::Objects, _) => job.inputs(binding.objects),
                (Piece::Source, Some(source)) => job.input(&source.file),
                (Piece::SourceName, Some(source)) => job.arg(quotable(&source.portable)),
                (Piece::Identity, Some(source)) => job.arg(quotable(&source.identity)),
                (Piece::Seeded(prefix), Some(source)) => {
                    job.arg(format!("{prefix}0x{}", &fingerprint(&source.identity)[..8]))
                }
                (_, None) => job,
            };
        }
        job.inputs.extend(self.included.iter().map(|suffix| stem.file(suffix)));
        if job.outputs.is_empty() {
            job = job.stdout_to(&stem.file(&self.receipt()));
        }
        let job = threads::with_slots(job);
        match self.kind {
            Kind::Preprocess => job.tracking_headers().response(Response::Gnu),
            Kind::HostCompile => {
                job.arg(Arg::path("-iquote", &stem.dir)).tracking_headers().response(Response::Gnu)
            }
            Kind::DeviceLink => job.in_out_dir().response(Response::Nvidia),
            Kind::Package => job.in_out_dir(),
            _ => job,
        }
    }

    /// Stands for a stage that only checks, as ptxas does for an architecture that gets PTX alone.
    fn receipt(&self) -> String {
        format!(".{}.checked", self.arch.as_deref().unwrap_or_default())
    }
}

/// cicc writes these names into string literals without escaping them.
fn quotable(name: &str) -> String {
    name.replace(['"', '\\'], "_")
}

impl Piece {
    fn parse(previous: &str, arg: &str) -> Self {
        let in_dir = arg
            .split_once(DIR)
            .and_then(|(prefix, rest)| Some((prefix, rest.strip_prefix('/')?.strip_prefix(STEM)?)));
        let owned = |(prefix, suffix): (&str, &str)| (prefix.to_owned(), suffix.to_owned());
        match (arg, in_dir.map(owned), arg.split_once(STEM).map(owned)) {
            (HOST_FLAGS, ..) => Self::HostFlags,
            (OBJECTS, ..) => Self::Objects,
            _ if arg.ends_with(DEFINES) => Self::Defines,
            _ if arg.ends_with(SEED) => Self::Seeded(arg[..arg.len() - SEED.len()].to_owned()),
            // nvcc hashes this path into symbol names. Two libraries may hold one file, and checkouts should agree.
            _ if previous == "--orig_src_path_name" => Self::Identity,
            _ if previous == "--orig_src_file_name" => Self::SourceName,
            // A path in a macro, which the search path of the stem's directory serves better.
            (_, Some((prefix, suffix)), _) if suffix.ends_with('"') => Self::Named { prefix, suffix },
            (_, Some((prefix, suffix)), _) => {
                let is_result = previous == "-o" || prefix == "--create=";
                Self::File { prefix, suffix, role: if is_result { Role::Output } else { Role::Scratch } }
            }
            (_, _, Some((prefix, suffix))) if prefix.is_empty() && suffix == ".cu" => Self::Source,
            (_, _, Some((prefix, suffix))) => Self::Named { prefix, suffix },
            _ => Self::Fixed(arg.into()),
        }
    }
}

/// nvcc's names depend on which other architectures there are. These do not: `STEM.ARCH.KIND`.
fn name_by_architecture(stages: &mut [Stage], shares_id: bool) {
    let mut names: HashMap<String, String> = HashMap::new();
    for stage in stages.iter_mut() {
        let host_parts = stage.files().filter(|(suffix, _)| suffix.ends_with(".cudafe1.cpp"));
        names.extend(host_parts.map(|(suffix, _)| (suffix.clone(), ".cudafe1.cpp".to_owned())));
        let Some(arch) = &stage.arch else { continue };
        for piece in &mut stage.pieces {
            let Piece::File { suffix, .. } = piece else { continue };
            let parts = suffix
                .split('.')
                .filter(|part| !["compute_", "sm_", "lto_"].iter().any(|tag| part.starts_with(tag)));
            let stable = format!(".{arch}{}", parts.collect::<Vec<_>>().join(".").replace(".dlink", ""));
            match suffix.rsplit_once('.').map(|(_, extension)| extension) {
                Some("module_id") if shares_id => {}
                // Each stage has its own, where nvcc has them share one.
                _ if suffix.ends_with(ID) || suffix.ends_with(".reg.c") => *suffix = stable,
                _ => drop(names.entry(suffix.clone()).or_insert(stable)),
            }
        }
    }
    for piece in stages.iter_mut().flat_map(|stage| &mut stage.pieces) {
        if let Piece::File { suffix, .. } | Piece::Named { suffix, .. } = piece
            && let Some(name) = names.get(suffix)
        {
            suffix.clone_from(name);
        }
    }
    // A device preprocess is for the architecture of the front end that reads it.
    let front_ends = stages.iter().filter(|stage| stage.kind == Kind::FrontEnd);
    let archs: HashMap<String, Option<String>> = front_ends
        .flat_map(|stage| stage.files().map(|(suffix, _)| (suffix.clone(), stage.arch.clone())))
        .collect();
    for stage in stages.iter_mut().filter(|stage| stage.kind == Kind::Preprocess) {
        let arch = stage.files().find_map(|(suffix, _)| archs.get(suffix)?.clone());
        stage.arch = arch;
    }
}

fn assign_roles(stages: &mut [Stage], gives_id: bool) {
    let pieces = || stages.iter().flat_map(|stage| &stage.pieces);
    // Generated code includes these by name, and the last stage compiles it.
    let by_name: HashSet<String> = pieces()
        .filter_map(|piece| {
            if let Piece::Named { suffix, .. } = piece {
                Some(suffix.trim_end_matches('"').to_owned())
            } else {
                None
            }
        })
        .collect();
    let mut mentions: HashMap<String, usize> = HashMap::new();
    stages
        .iter()
        .flat_map(Stage::files)
        .for_each(|(suffix, _)| *mentions.entry(suffix.clone()).or_default() += 1);

    // Only one architecture's stub is used, but which one changes with the list, and the jobs must not.
    let uses_stub = by_name.iter().any(|name| name.ends_with(".stub.c"));
    let is_spare_stub = |suffix: &str| uses_stub && suffix.ends_with(".stub.c");
    let (mut written, mut included) =
        (HashSet::<String>::from_iter(gives_id.then(|| ID.to_owned())), Vec::new());
    for stage in stages.iter_mut() {
        for piece in &mut stage.pieces {
            let Piece::File { suffix, role, .. } = piece else { continue };
            if !written.insert(suffix.clone()) {
                *role = Role::Input;
            } else if by_name.contains(suffix) {
                included.push(suffix.clone());
                *role = Role::Output;
            } else if mentions[suffix] > 1 || suffix.ends_with(".reg.c") || is_spare_stub(suffix) {
                *role = Role::Output;
            }
        }
        if stage.files().all(|(_, role)| role != Role::Output) {
            included.push(stage.receipt());
        }
    }
    if let Some(last) = stages.last_mut().filter(|last| last.kind == Kind::HostCompile) {
        last.included = included;
    }
}
