//! The commands that `clang -###` lists for a caller's own line.

use std::collections::HashMap;
use std::path::Path;

use super::precompile::EMIT;
use crate::disk::{NULL, file_name};
use crate::graph::{Arg, Cwd, File, Job, Kind, Response, Step, Subject};
use crate::options::{Analysis, Effects, Meaning, Tool, parse};
use crate::plan::cutoff::{self, with_incidentals};
use crate::plan::planner::plain;
use crate::text::{fingerprint, unique};
use crate::toolchain::replay::{Replay, Request};

/// How the lines begin with which clang introduces itself.
const BANNER: &[&str] = &[
    "Target: ",
    "Thread model: ",
    "InstalledDir: ",
    "Build config: ",
    "System configuration file directory: ",
    "User configuration file directory: ",
];
const ACTIONS: &[&str] = &["-S", "-emit-obj", "-emit-llvm", "-emit-llvm-bc", "-emit-llvm-uselists"];
const ARCH_LIST: &str = "-D__CUDA_ARCH_LIST__=";

/// What clang printed under `-###`.
#[derive(Default)]
pub struct DryRun<'a> {
    pub commands: Vec<Vec<String>>,
    /// Files with further options.
    pub configurations: Vec<&'a str>,
    /// The driver's own warnings.
    pub messages: Vec<&'a str>,
}

impl<'a> DryRun<'a> {
    pub fn read(text: &'a str) -> Option<Self> {
        let mut read = Self::default();
        for line in text.lines() {
            let is_banner = BANNER.iter().any(|start| line.starts_with(start))
                || line.contains("clang version ") && !line.contains("warning: ")
                || line == " (in-process)";
            match line.strip_prefix("Configuration file: ") {
                Some(path) => read.configurations.push(path),
                None if line.starts_with(" \"") => read.commands.push(shlex::split(line)?),
                // Old versions exit with 0 all the same.
                None if line.contains(" error: ") => return None,
                None => read.messages.extend((!is_banner).then_some(line)),
            }
        }
        Some(read)
    }

    fn has(&self, start: &str) -> bool {
        self.commands.iter().flatten().any(|arg| arg.starts_with(start))
    }

    pub fn is_openmp_offload(&self) -> bool {
        self.has("-fopenmp-targets=") || self.has("--offload-targets=") || self.has("-fopenmp-is-")
    }
}

/// The id with which the passes of one source find each other's static variables.
///
/// clang hashes all the arguments, so that another architecture or build directory would recompile everything. This
/// leaves those out, and still differs for any two objects of one link. `None` if the caller has chosen one.
pub fn unit_id(request: &Request, dry_run: &DryRun, args: &[String], real_source: &Path) -> Option<String> {
    let options = Vec::from_iter(parse(Tool::Gnu, args));
    (!options.iter().any(|option| option.name == "-cuid")).then_some(())?;
    let is_hip = dry_run.commands.iter().any(|argv| argv.windows(2).any(|pair| pair == ["-x", "hip"]));
    if !is_hip && !dry_run.has("-fgpu-rdc") {
        // No symbol has it.
        return Some("0".to_owned());
    }
    let counts = options.iter().filter(|option| {
        !option.has(Effects::INCLUDE_DIRECTORY)
            && !matches!(option.meaning(), Meaning::OffloadArch | Meaning::NoOffloadArch)
    });
    let args = Vec::from_iter(counts.flat_map(|option| option.args));
    Some(fingerprint(&format!("{real_source:?}{:?}{args:?}", request.output)))
}

/// `temporary` is the directory of the dry run's intermediate files. `None` if offcc cannot be sure to run what clang
/// would.
pub fn plan(request: &Request, dry_run: &DryRun, temporary: &str, id: Option<&str>) -> Option<Replay> {
    // No depfile lists what a precompiled header was made from.
    (!dry_run.has("-include-pch")).then_some(())?;
    let mut planner =
        Planner { request, dry_run, temporary, id, files: HashMap::new(), replay: Replay::default() };
    dry_run.commands.iter().try_for_each(|argv| planner.add(argv))?;
    let (result, _) = planner.files.get("/result.o")?;
    (planner.replay.jobs.last()?.outputs[0] == *result).then_some(planner.replay)
}

/// Leaves `replay` only its preprocess jobs, and gives one job of the driver with the caller's `args` to follow them.
pub fn as_one_job(replay: &mut Replay, clang: &Path, args: &[String]) -> Job {
    let (all, added) = (std::mem::take(&mut replay.jobs), &replay.added);
    let last = &all[all.len() - 1];
    let job = Job::tool(Kind::Compile, &last.subject, clang).env(&last.env).args(args).to(&last.outputs[0]);
    let tools = all.iter().flat_map(|job| {
        job.inputs.iter().cloned().chain(possible_inputs(job).filter(|file| file.text().ends_with(".bc")))
    });
    let tools = unique(tools.filter(|file| matches!(file, File::Given(_))));
    let id = last.args.iter().find(|arg| arg.flag().starts_with("-cuid="));
    let job = Job { sharing: last.sharing, ..job.args(id).reads(&tools).tracking_headers() };
    replay.jobs = all.iter().filter(|job| added.contains(&job.outputs[0])).cloned().collect();
    added.iter().fold(job, |job, text| cutoff::stand_in(job, text, false))
}

/// Each of these that is a file may be read: a library of bitcode, or a program that the tool starts.
pub fn possible_inputs(job: &Job) -> impl Iterator<Item = File> + use<> {
    let tool = Path::new(job.inputs[0].text());
    let started =
        ["clang", "lld", "clang-offload-bundler"].map(|name| File::given(tool.with_file_name(name)));
    let is_wrapper = file_name(tool).starts_with("clang-linker-wrapper");
    let texts = job
        .args
        .iter()
        .filter_map(|arg| if let Arg::Text(text) = arg { text.rsplit('=').next() } else { None });
    // A depfile lists these.
    let mut listed =
        Analysis::of(Tool::Gnu, &Vec::from_iter(job.args.iter().map(Arg::as_option))).forced_includes;
    listed.extend([NULL, job.subject.source.as_deref().unwrap_or_default()].map(String::from));
    let named = texts.filter(|text| {
        (Path::new(text).is_absolute() || text.ends_with(".bc")) && !listed.iter().any(|path| path == text)
    });
    Vec::from_iter(named.map(File::given).chain(started.into_iter().filter(|_| is_wrapper))).into_iter()
}

struct Planner<'a> {
    request: &'a Request<'a>,
    dry_run: &'a DryRun<'a>,
    temporary: &'a str,
    id: Option<&'a str>,
    /// By the names that clang gave them, each with its architecture.
    files: HashMap<&'a str, (File, Option<String>)>,
    replay: Replay,
}

fn kind(argv: &[String]) -> Option<Kind> {
    let has = |flag: &str| argv.iter().any(|arg| arg == flag);
    let name = file_name(Path::new(&argv[0])).trim_end_matches(|c: char| c.is_ascii_digit() || c == '-');
    Some(match name {
        _ if has("-cc1") && (has("-fcuda-is-device") || has("-fopenmp-host-ir-file-path")) => Kind::FrontEnd,
        _ if has("-cc1") => Kind::HostCompile,
        "ptxas" => Kind::Assemble,
        "lld" | "ld.lld" | "clang-linker-wrapper" | "llvm-link" => Kind::Codegen,
        "fatbinary" | "clang-offload-bundler" | "clang-offload-packager" | "llvm-offload-binary" => {
            Kind::Package
        }
        _ => return None,
    })
}

fn value<'v>(argv: &'v [String], flag: &str) -> Option<&'v str> {
    argv.windows(2).find(|pair| pair[0] == flag).map(|pair| &*pair[1])
}

/// Drops the arguments that `is_dropped` picks, and the flags of `pairs` with their values.
fn without(args: &[Arg], pairs: &[&str], is_dropped: impl Fn(&Arg) -> bool) -> Vec<Arg> {
    let (mut kept, mut args) = (Vec::new(), args.iter());
    while let Some(arg) = args.next() {
        match pairs.contains(&arg.as_option()) {
            true => drop(args.next()),
            false => kept.extend((!is_dropped(arg)).then(|| arg.clone())),
        }
    }
    kept
}

impl<'a> Planner<'a> {
    /// The text before an intermediate file's name, that name, and the text after it.
    fn split(&self, arg: &'a str) -> Option<[&'a str; 3]> {
        let (prefix, rest) = arg.split_once(self.temporary)?;
        let (name, suffix) = rest.split_at(rest.find(',').unwrap_or(rest.len()));
        Some([prefix, name, suffix])
    }

    /// A name that stays when other architectures come and go.
    fn name(&self, arch: Option<&str>, stem: &str, extension: &str) -> File {
        let arch = plain(arch.unwrap_or("host"));
        let names =
            (0..).map(|number| self.request.stem().dir.with(&format!("/{arch}.{stem}{number}.{extension}")));
        let mut free = names.filter(|file| self.replay.jobs.iter().all(|job| !job.outputs.contains(file)));
        free.next().expect("there are only so many jobs")
    }

    fn add(&mut self, argv: &'a [String]) -> Option<()> {
        let (kind, request) = (kind(argv)?, self.request);
        let known = Vec::from_iter(argv.iter().filter_map(|arg| self.files.get(self.split(arg)?[1])));
        let arch = match kind {
            Kind::FrontEnd => Some(value(argv, "-target-cpu").or(value(argv, "-triple"))?.to_owned()),
            Kind::Assemble | Kind::Codegen if known.len() == 1 => known[0].1.clone(),
            _ => None,
        };
        let subject = arch.as_ref().map_or(request.subject(), |arch| request.subject().arch(arch));
        let mut job = Job::tool(kind, &subject, &argv[0]).env(request.env);
        for arg in &argv[1..] {
            let Some([prefix, name, suffix]) = self.split(arg) else {
                job = job.arg(self.plain_arg(arg));
                continue;
            };
            (!suffix.contains(self.temporary)).then_some(())?;
            let file = match self.files.get(name) {
                Some((file, _)) if job.outputs.contains(file) => file.clone(),
                Some((file, _)) => {
                    job.inputs.push(file.clone());
                    file.clone()
                }
                None if job.outputs.is_empty() => {
                    let file = self.name(arch.as_deref(), "", name.rsplit_once('.')?.1);
                    self.files.insert(name, (file.clone(), arch.clone()));
                    job.outputs.push(file.clone());
                    file
                }
                None => return None,
            };
            job = job.arg(match suffix {
                "" => Arg::path(prefix, &file),
                _ => Arg::dir(prefix, Cwd::Out, &format!("/{}{suffix}", file.text())),
            });
        }
        job.outputs.first()?;
        if argv[1] == "-cc1" {
            job = Job { sharing: request.sharing(), types_have_lines: true, ..job.response(Response::Gnu) };
            if argv[argv.len() - 1] == request.source {
                job = self.reading_source(job, arch.as_deref());
            }
        }
        self.replay.jobs.push(job);
        Some(())
    }

    fn plain_arg(&self, arg: &str) -> Arg {
        let in_root = arg.strip_suffix(&*self.request.root.to_string_lossy());
        match (in_root, self.id) {
            (Some(flag), _) if flag.ends_with("-compilation-dir=") => Arg::dir(flag, Cwd::Root, ""),
            (_, Some(id)) if arg.starts_with("-cuid=") => format!("-cuid={id}").into(),
            _ => arg.into(),
        }
    }

    /// Gives a pass of the front end its stand-in, and where that is safe, the implicit headers precompiled.
    fn reading_source(&mut self, mut job: Job, arch: Option<&str>) -> Job {
        let request = self.request;
        let language = job.args.split_off(job.args.len() - 3);
        let is_built = |arg: &Arg| matches!(arg, Arg::Path { .. });
        let embeds = ["-o", "-fcuda-include-gpubinary", "-fopenmp-host-ir-file-path"];
        let flags = without(&job.args, &embeds, |arg| is_built(arg) || ACTIONS.contains(&arg.flag()));
        let like = |kind, subject: &Subject, flags: &[Arg]| {
            Job::tool(kind, subject, job.inputs[0].text())
                .env(request.env)
                .args(flags)
                .response(Response::Gnu)
        };
        let finish = |job: Job, input: &Arg, output: &File| {
            tracking_headers(job.args(&language[..2]).arg(input).to(output))
        };

        let (mut own_flags, mut implicit) = (flags.clone(), Vec::new());
        let may_precompile = request.has_shortcuts && !request.effects.has(Effects::AGAINST_PRECOMPILING);
        if may_precompile && ["cuda", "hip"].contains(&language[1].flag()) {
            // These jobs are the same for any source, so the cache has them from the first one on.
            let is_own = |arg: &Arg| {
                matches!(arg, Arg::Dir { .. })
                    || ["-cuid=", ARCH_LIST].iter().any(|flag| arg.flag().starts_with(flag))
            };
            let (shared, subject) = (
                without(&flags, &["-main-file-name"], is_own),
                Subject { source: None, ..job.subject.clone() },
            );
            let mut add = |kind, action: &[&str], extension| {
                let output = self.name(arch, "implicit", extension);
                self.replay.add_own(finish(
                    like(kind, &subject, &shared).args(action.iter().copied()),
                    &NULL.into(),
                    &output,
                ))
            };
            let parsed = add(Kind::Precompile, EMIT, "pch");
            let (macros, text) =
                (add(Kind::Preprocess, &["-E", "-dM"], "h"), add(Kind::Preprocess, &["-E"], "ii"));
            // `-E` cannot load a precompiled header. With its macros, include guards make it skip the same files.
            own_flags = without(&flags, &["-D"], |_| false);
            let dir = Arg::path("-isystem", &request.stem().dir);
            own_flags.extend(["-undef".into(), dir, "-imacros".into(), macros.name().into()]);
            implicit = vec![macros, text, parsed];
        }
        let source = File::given(request.source);
        let text = like(Kind::Preprocess, &job.subject, &own_flags)
            .args(["-E", "-dD"])
            .reads(implicit.first())
            .reads([&source]);
        let text = self.replay.add_own(finish(text, &language[2], &self.name(arch, "", "ii")));
        if self.dry_run.is_openmp_offload() {
            let regions =
                Job::step(Kind::Preprocess, &job.subject, Step::OpenMpRegions).output(&text.with(".regions"));
            let regions = Job { tracks_inodes: true, ..regions.input(&text).tracking_headers_with(&[]) };
            job.inputs.push(self.replay.add_own(regions));
        }

        // Bitcode records the source's path, and the offsets of inline assembly in it.
        let is_bitcode = job.args.iter().any(|arg| arg.flag().starts_with("-emit-llvm"));
        job.args = with_incidentals(job.args);
        job = job.args(&language[..2]).arg(match is_bitcode {
            true => language[2].clone(),
            false => Arg::Incidental(request.source.into()),
        });
        if let Some(parsed) = implicit.last() {
            job = job.args(["-fno-validate-pch", "-include-pch"]).arg(Arg::path("", parsed)).reads(&implicit);
            job.order_only.push(parsed.clone());
        }
        let ships_bitcode = is_bitcode && self.dry_run.has("-fgpu-rdc");
        cutoff::stand_in(tracking_headers(job), &text, request.goes_by_tokens() && !ships_bitcode)
    }
}

fn tracking_headers(job: Job) -> Job {
    job.tracking_headers_with(&["-sys-header-deps", "-MT", "out", "-dependency-file"])
}
