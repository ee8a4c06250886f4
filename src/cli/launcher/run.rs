//! Gives a call its results: from one entry of the cache, or else stage by stage.

use std::collections::{BTreeMap, HashMap};
use std::io::Write;
use std::path::Path;
use std::time::Duration;

use super::call::Call;
use super::compiler::{Compiler, Family};
use super::log::Record;
use super::plan::{Asked, Plan};
use super::work_dir::WorkDir;
use super::{Attempt, Refusal};
use crate::cache::Fields;
use crate::cli::compiler::SystemHeaders;
use crate::error::Error;
use crate::exec::{self, Build, Options, Reason, Reporter, Span};
use crate::graph::{Dirs, Graph, Job, Kind, OWN_DIR};
use crate::incremental::Restored;
use crate::incremental::whole::{self, Finished};
use crate::owned::Owner;
use crate::probe::{Machine, Prober, Target};
use crate::project::{Key, Settings};
use crate::text::unique;
use crate::{disk, driver, verify};

const STATE: &str = "state";

fn own_fault(_: Error) -> Refusal {
    Refusal::OffccError
}

/// Gives the exit status.
pub fn perform(machine: Machine, compiler: &Compiler, mut call: Call, record: &mut Record) -> Attempt<i32> {
    // nvcc's stages are lines for `cmd` there, and neither its nor clang's have been compared with their own run.
    if cfg!(windows) && call.family != Family::Gcc {
        return Err(Refusal::UnknownStage);
    }
    let cache = machine.cache.clone().map_err(own_fault)?;
    let cache = cache.as_deref();
    let prober = Prober::new(machine, Target::native());
    let machine = &prober.machine;
    let assignments = machine.assignments().map_err(own_fault)?.into_iter();
    let assignments = assignments.filter(|each| [Key::Launcher, Key::RemoteJobs].contains(&each.key));
    let settings = Settings::from_assignments(&Vec::from_iter(assignments)).map_err(own_fault)?;
    let prefix =
        settings.launcher.as_ref().map(|_| prober.launcher(&settings)).transpose().map_err(own_fault)?;
    let prefix = prefix.flatten().map(|prefix| (prefix, settings.remote_jobs > 0));
    // gcc has no stages to run side by side.
    let gains = cache.is_some_and(|cache| cache.results.limit > 0 || call.family != Family::Gcc);
    if !gains && prefix.is_none() {
        return Err(Refusal::CacheOff);
    }
    let verifies = verify::is_wanted(machine).map_err(own_fault)?;

    let dir = WorkDir::of(&machine.root.join(&call.output))?;
    let dirs = Dirs { root: machine.root.clone(), out: dir.path.clone() };
    let asked = Asked::new(machine, compiler, &mut call, cache, &dir)?;
    let (call, mut plan) = (asked.call(), asked.plan(&dirs, true, prefix.as_ref())?);
    let wanted = format!("{} {}", call.dependencies.is_wanted, call.dependencies.skips_system);
    let results = cache.filter(|cache| cache.results.limit > 0 && !verifies);
    if let Some(cache) = results
        && let Some(entry) = whole::restore(&plan.graph, &wanted, &dirs, cache)
    {
        record.saved = deliver(&asked, &entry)?;
        record.restored = plan.graph.jobs.iter().filter(|job| is_compile(job)).count();
        let _ = cache.results.count(plan.graph.jobs.len() as u64, 0);
        return Ok(0);
    }

    let mut stages = Stages::default();
    let held = dir.hold(&mut stages)?;
    let options = Options {
        is_call: true,
        memory: driver::memory_cap().map_err(own_fault)?,
        remote_jobs: Some(settings.remote_jobs),
        ..Options::default()
    };
    let (owner, state) = (Owner::default(), dirs.out.join(OWN_DIR).join(STATE));
    // A killed call may have left one, and the messages of a job that is up to date would be lost.
    disk::remove(&state).map_err(own_fault)?;
    let mut failed;
    loop {
        let build =
            Build { graph: &plan.graph, dirs: &dirs, lock: held.lock(), owner: &owner, cache, state: STATE };
        let outcome = exec::run(&build, options, &mut stages);
        stages.tell(&plan.graph, record);
        failed = outcome.map_err(own_fault)?.failures.into_iter().min_by_key(|failure| failure.job);
        let says = |(job, text): (&usize, &String)| {
            plan.graph.jobs[*job].kind == Kind::Precompile && !text.is_empty()
        };
        if failed.is_none() && stages.printed.iter().any(says) {
            plan = asked.plan(&dirs, false, prefix.as_ref())?;
            stages = Stages::default();
            disk::remove(&state).map_err(own_fault)?;
        } else if stages.want_exact_lines(&mut plan.graph) {
            // The state would find it up to date, since it keeps no messages.
            let mut host = plan.graph.jobs.iter().filter(|job| job.kind == Kind::HostCompile);
            host.try_for_each(|job| disk::remove(&dirs.absolute(&job.outputs[0]))).map_err(own_fault)?;
        } else {
            break;
        }
    }
    if let Some(failure) = failed {
        let job = &plan.graph.jobs[failure.job];
        // nvcc stops at its first failed stage, and exits as that did.
        let is_first = (0..failure.job).all(|earlier| {
            stages.printed.contains_key(&earlier) || plan.added.contains(&plan.graph.jobs[earlier].outputs[0])
        });
        let is_alike = call.family == Family::Nvcc
            && is_first
            && !plan.added.contains(&job.outputs[0])
            && failure.error.shortage().is_none();
        let status = stages.statuses.get(&failure.job).copied().filter(|status| is_alike && *status != 0);
        let status = status.ok_or(Refusal::CompileError)?;
        stages.printed.retain(|&job, _| job <= failure.job);
        print(&asked, stages.messages(&plan).as_bytes());
        record.has_failed = true;
        return Ok(status);
    }

    let finished = Finished::open(&state, &plan.graph, &dirs, cache).ok_or(Refusal::EditedMeanwhile)?;
    let mut entry = Fields::default();
    entry.push(stages.messages(&plan)).push(Fields::pack(headers(call, &plan.graph, &finished, &dirs)));
    entry.push((stages.work.as_micros() as u64).to_le_bytes());
    entry.push(disk::read(&dirs.absolute(plan.result())).map_err(own_fault)?);
    if verifies {
        let mut long_way = asked.plan(&dirs, false, prefix.as_ref())?;
        long_way.graph.jobs.iter_mut().for_each(|job| job.launcher = None);
        let build = Build {
            graph: &long_way.graph,
            dirs: &dirs,
            lock: held.lock(),
            owner: &owner,
            cache: None,
            state: STATE,
        };
        if let Err(error) = verify::compare(&build, options, &mut Stages::default()) {
            let _ = writeln!(std::io::stderr(), "error: {}: {error}", call.output);
            record.has_failed = true;
            return Ok(1);
        }
    }
    results.inspect(|cache| finished.keep(cache, &wanted, &entry.0));
    deliver(&asked, &entry.0).map(|_| 0)
}

fn is_compile(job: &Job) -> bool {
    matches!(
        job.kind,
        Kind::Split | Kind::FrontEnd | Kind::Assemble | Kind::Codegen | Kind::HostCompile | Kind::Compile
    )
}

/// The depfile's prerequisites after the source.
fn headers(call: &Call, graph: &Graph, finished: &Finished, dirs: &Dirs) -> Vec<String> {
    let is_preprocess = |&at: &usize| graph.jobs[at].kind == Kind::Preprocess && call.dependencies.is_wanted;
    let mut jobs = Vec::from_iter((0..graph.jobs.len()).filter(is_preprocess));
    // nvcc lists nothing that only its generated code includes.
    jobs.retain(|&at| graph.jobs[at].inputs.iter().all(|file| !file.text().ends_with(".cudafe1.cpp")));
    // clang's own list is its host pass's. Without the other passes' headers, an edit of one would rebuild nothing.
    jobs.sort_by_key(|&at| call.family == Family::Clang && graph.jobs[at].subject.arch.is_some());
    let mut headers = Vec::new();
    for at in jobs {
        let mut system = call
            .dependencies
            .skips_system
            .then(|| SystemHeaders::new(&graph.jobs[at], dirs, finished.lookups(at)));
        headers.extend(
            finished.headers(at).filter(|path| !system.as_mut().is_some_and(|system| system.has(path))),
        );
    }
    // Such as a sanitizer's lists.
    let read =
        call.options.read.iter().filter(|path| call.family == Family::Clang && Path::new(path).is_file());
    headers.extend(read.map(String::as_str));
    headers.retain(|&path| ![disk::NULL, &call.source].contains(&path));
    unique(headers).into_iter().map(String::from).collect()
}

/// An entry has the messages, the headers, the time that the stages took, and the output. Gives that time.
fn deliver(asked: &Asked, entry: &[u8]) -> Attempt<Duration> {
    let (call, fields) = (asked.call(), Fields::split(entry).unwrap_or_default());
    let [messages, headers, time, output] = fields[..] else { return Err(Refusal::OffccError) };
    let write = |path: &str, bytes: &[u8]| {
        disk::replace(Path::new(path), |partial| std::fs::write(partial, bytes)).map_err(own_fault)
    };
    if call.dependencies.is_wanted {
        let headers = Vec::from_iter(Fields::texts(headers).ok_or(Refusal::OffccError)?);
        let rule = call.dependencies.listing(&call.target, &[&call.source], &headers);
        write(&call.dependencies.file(&call.output), rule.as_bytes())?;
    }
    write(&call.output, output)?;
    print(asked, messages);
    Ok(Duration::from_micros(time.try_into().map_or(0, u64::from_le_bytes)))
}

fn print(asked: &Asked, messages: &[u8]) {
    let _ = std::io::stdout().write_all(asked.stdout.as_bytes());
    let _ = std::io::stderr().write_all(&[asked.stderr.as_bytes(), messages].concat());
}

/// What became of each job, by its place in the graph.
#[derive(Default)]
struct Stages {
    printed: BTreeMap<usize, String>,
    statuses: HashMap<usize, i32>,
    /// Those that came from the cache, each with whether its line markers may be off.
    restored: HashMap<usize, bool>,
    ran: Vec<usize>,
    notes: Vec<String>,
    /// The time that all took when they ran, and the part of it that was not spent again.
    work: Duration,
    saved: Duration,
}

impl Reporter for Stages {
    fn notice(&mut self, _: &str) {}

    fn started(&mut self, _: &Job, _: &Reason, _: usize, _: usize) {}

    fn messages(&mut self, _: &Job, _: &str) {}

    fn recalled(&mut self, job: usize, restored: &Restored) {
        self.restored.insert(job, restored.has_other_lines);
        self.work += restored.time;
        self.saved += restored.time;
    }

    fn explained(&mut self, _: &Job, notes: &[String]) {
        self.notes.extend((!notes.is_empty()).then(|| notes.join(", ")));
    }

    fn printed(&mut self, job: usize, text: &str) {
        self.printed.insert(job, text.to_owned());
    }

    fn ended(&mut self, span: Span) {
        self.restored.remove(&span.job);
        self.statuses.extend(span.status.map(|status| (span.job, status)));
        self.ran.push(span.job);
        self.work += span.end - span.start;
    }
}

impl Stages {
    /// In the order in which the compiler runs its stages.
    fn messages(&self, plan: &Plan) -> String {
        let own =
            self.printed.iter().filter(|(job, _)| !plan.added.contains(&plan.graph.jobs[**job].outputs[0]));
        own.map(|(_, text)| text.as_str()).collect()
    }

    fn tell(&mut self, graph: &Graph, record: &mut Record) {
        for job in self.ran.drain(..).map(|job| &graph.jobs[job]).filter(|job| is_compile(job)) {
            record.ran.push(
                job.subject.arch.as_ref().map_or(job.kind.to_string(), |arch| format!("{} {arch}", job.kind)),
            );
        }
        record.restored = self.restored.keys().filter(|&&job| is_compile(&graph.jobs[job])).count();
        record.saved = self.saved;
        record.notes.append(&mut self.notes);
    }

    /// Has the jobs go by their very lines whose cutoff may have changed a message. False if there are none.
    fn want_exact_lines(&mut self, graph: &mut Graph) -> bool {
        let producers = graph.producers();
        let said = |job: usize| self.printed.get(&job).map_or("", String::as_str);
        let of_host: String =
            (0..graph.jobs.len()).filter(|&at| graph.jobs[at].kind == Kind::HostCompile).map(said).collect();
        let is_doubtful = |(&at, &has_other_lines): (&usize, &bool)| {
            let job = &graph.jobs[at];
            // The host compiler takes its lines from the markers that nvcc's front ends write.
            let misleads_host = match job.kind {
                Kind::Split => !of_host.is_empty(),
                Kind::FrontEnd => of_host.contains(".stub.c"),
                _ => false,
            };
            // A `#warning` leaves no token.
            let lacks_message =
                said(at).is_empty() && job.stand_ins().any(|file| !said(producers[file]).is_empty());
            (!job.needs_lines && (misleads_host && has_other_lines || lacks_message)).then_some(at)
        };
        let doubtful = Vec::from_iter(self.restored.iter().filter_map(is_doubtful));
        doubtful.iter().for_each(|&at| graph.jobs[at].needs_lines = true);
        !doubtful.is_empty()
    }
}
