//! From a call to its graph.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::call::Call;
use super::compiler::{self, Compiler, Family};
use super::work_dir::WorkDir;
use super::{Attempt, PATHS, Refusal, dry_run, has_colour, set_variable};
use crate::cache::Cache;
use crate::disk;
use crate::graph::{Action, Arg, Dirs, Env, File, Form, Graph, Job, Kind, Product};
use crate::options::{Tool, split};
use crate::plan::implicit::{add_inputs, add_tools_own};
use crate::plan::launch;
use crate::probe::implicit::{examine_as, named};
use crate::probe::{Machine, Prefix};
use crate::toolchain::replay::{Replay, Request};
use crate::toolchain::{clang_replay, nvcc_replay};

/// No compile reads these, or the dry run has already.
const IDLE_VARIABLES: &[&str] =
    &["LIBRARY_PATH", "LD_RUN_PATH", "LIBRARIES", "NIX_LDFLAGS", "NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS"];
/// These choose the colours, words and quotation marks of gcc's messages.
const LOCALE_VARIABLES: &[&str] = &["GCC_COLORS", "LANG", "LANGUAGE", "LC_ALL", "LC_CTYPE", "LC_MESSAGES"];

/// A call, and what its compiler has said of it.
pub struct Asked<'a> {
    machine: &'a Machine,
    compiler: &'a Compiler,
    call: &'a Call,
    /// What the compiler's driver prints by itself.
    pub stdout: String,
    pub stderr: String,
    text: String,
    temporary: PathBuf,
}

pub struct Plan {
    pub graph: Graph,
    /// The first outputs of the jobs whose messages the compiler would not show.
    pub added: Vec<File>,
}

impl Plan {
    pub fn result(&self) -> &File {
        &self.graph.products[0].files[0]
    }
}

impl<'a> Asked<'a> {
    pub fn new(
        machine: &'a Machine,
        compiler: &'a Compiler,
        call: &'a mut Call,
        cache: Option<&Cache>,
        dir: &WorkDir,
    ) -> Attempt<Self> {
        let (mut stdout, mut temporary) = (String::new(), PathBuf::new());
        let lines = |messages: &[&str]| messages.iter().flat_map(|line| [line, "\n"]).collect();
        let (stderr, text) = match call.family {
            Family::Nvcc => {
                let text = dry_run::of_nvcc(&compiler.path, call, machine, cache)?;
                let read = nvcc_replay::DryRun::read(&text);
                // Its stages find each other and their libraries there.
                PATHS
                    .iter()
                    .filter_map(|name| Some((name, read.variable(name)?)))
                    .for_each(|(name, value)| set_variable(name, Some(value)));
                (lines(&read.messages), text)
            }
            Family::Clang => {
                let text;
                (temporary, [stdout, text]) =
                    dir.with_scratch(|scratch| dry_run::of_clang(&compiler.path, call, scratch))?;
                let read = clang_replay::DryRun::read(&text).ok_or(Refusal::BadCall)?;
                for path in &read.configurations {
                    let options = disk::read_text(Path::new(path)).or(Err(Refusal::BadCall))?;
                    let options =
                        Vec::from_iter(options.lines().filter(|line| !line.trim_start().starts_with('#')));
                    call.analyse(Tool::Gnu, &split::response_file(&options.join("\n")))?;
                }
                (lines(&read.messages), text)
            }
            Family::Gcc => Default::default(),
        };
        Ok(Self { machine, compiler, call, stdout, stderr, text, temporary })
    }

    pub fn call(&self) -> &'a Call {
        self.call
    }

    pub fn plan(&self, dirs: &Dirs, has_shortcuts: bool, prefix: Option<&(Prefix, bool)>) -> Attempt<Plan> {
        let Self { machine, call, .. } = *self;
        let env: Env = machine
            .tool_env()
            .iter()
            .filter(|(name, _)| !IDLE_VARIABLES.contains(&&**name))
            .cloned()
            .collect();
        let output = Path::new(&call.output);
        let request = Request {
            source: &call.source,
            output: &output.strip_prefix(&dirs.root).unwrap_or(output).to_string_lossy(),
            effects: call.options.effects,
            env: &env,
            root: &dirs.root,
            out: &dirs.out,
            has_shortcuts,
            has_launcher: prefix.is_some(),
        };
        let replay = match call.family {
            Family::Nvcc => self.of_nvcc(&request),
            Family::Clang => self.of_clang(&request, prefix.map(|(prefix, _)| prefix)),
            Family::Gcc => Some(Replay::whole(&request, &self.compiler.path, &call.flags)),
        };
        let Replay { mut jobs, added } = replay.ok_or(Refusal::UnknownStage)?;
        let result = jobs.last().ok_or(Refusal::UnknownStage)?.outputs[0].clone();
        self.add_unlisted(&mut jobs);
        if let Some((prefix, has_cluster)) = prefix.filter(|_| call.family != Family::Clang) {
            jobs.iter_mut()
                .for_each(|job| job.launcher = launch::launcher(prefix, job, *has_cluster).map(Arc::new));
        }
        let product = Product {
            name: "call".to_owned(),
            form: Form::Images,
            deps: Vec::new(),
            files: vec![result],
            links: Vec::new(),
            images: Vec::new(),
            usage: Default::default(),
        };
        Ok(Plan { graph: Graph { jobs, products: vec![product] }, added })
    }

    fn of_nvcc(&self, request: &Request) -> Option<Replay> {
        let dry_run = nvcc_replay::DryRun::read(&self.text);
        let host = self.machine.which_tool(shlex::split(dry_run.commands.first()?)?.first()?)?;
        let locate = |name: &str| match dry_run.variable("CICC_PATH").filter(|_| name == "cicc") {
            Some(dir) => self.machine.which(Path::new(dir).join(name)),
            None => self.machine.which(name),
        };
        let programs = nvcc_replay::Programs { host: &host, is_clang: is_clang(&host)?, locate: &locate };
        nvcc_replay::plan(request, &dry_run, &programs)
    }

    fn of_clang(&self, request: &Request, prefix: Option<&Prefix>) -> Option<Replay> {
        let dry_run = clang_replay::DryRun::read(&self.text)?;
        let temporary = self.temporary.to_str()?;
        let id = clang_replay::unit_id(
            request,
            &dry_run,
            &self.call.flags,
            &disk::real(Path::new(request.source)).ok()?,
        );
        // sccache takes the driver's line, and none of the front end's.
        let for_sccache = |prefix| {
            let plain = Request { has_shortcuts: false, ..*request };
            let mut replay = clang_replay::plan(&plain, &dry_run, temporary, id.as_deref())?;
            let mut job = clang_replay::as_one_job(&mut replay, &self.compiler.path, &self.call.args);
            job.launcher = Some(Arc::new(launch::for_whole_clang(prefix, &job)?));
            replay.jobs.push(job);
            Some(replay)
        };
        // OpenMP's kernels are named after the source's inode, of which sccache knows nothing.
        let shared = prefix.filter(|_| !dry_run.is_openmp_offload()).and_then(for_sccache);
        shared.or_else(|| clang_replay::plan(request, &dry_run, temporary, id.as_deref()))
    }

    /// Gives each job what its tool reads and no depfile lists.
    fn add_unlisted(&self, jobs: &mut [Job]) {
        let (of_options, _) = named(self.machine, vec![self.call.options.clone()]);
        let locale = Vec::from_iter(
            LOCALE_VARIABLES.iter().filter_map(|name| Some((name, Machine::untracked_var(name)?))),
        );
        let mut tools = HashMap::new();
        for job in jobs {
            let Action::Tool(tool) = job.action.clone() else { continue };
            let is_front_end = job.args.first().is_some_and(|arg| arg.flag() == "-cc1");
            let is_clang = is_clang(Path::new(tool.text())).filter(|_| !is_front_end);
            add_tools_own(job, &mut tools, &|tool| examine_as(self.machine, is_clang, tool));
            add_inputs(job, &of_options);
            if self.call.family == Family::Clang {
                add_inputs(
                    job,
                    &clang_replay::possible_inputs(job)
                        .filter(|file| Path::new(file.text()).is_file())
                        .collect::<Vec<_>>(),
                );
            }
            if is_clang == Some(false) && job.kind != Kind::Embed {
                locale.iter().for_each(|(name, value)| job.set_variable(name, value));
                job.args
                    .splice(..0, has_colour().then(|| Arg::Incidental("-fdiagnostics-color=always".into())));
            }
        }
    }
}

/// `None` for a program that is no driver of gcc or clang.
fn is_clang(program: &Path) -> Option<bool> {
    match compiler::real_family(program)? {
        Family::Nvcc => None,
        family => Some(family == Family::Clang),
    }
}
