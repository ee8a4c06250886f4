//! Starts each job when its inputs are there and it has room, the longest remaining path first.

use std::collections::HashMap;
use std::path::Path;
use std::sync::mpsc;
use std::time::Duration;

use super::admission::Admission;
use super::dir::Fence;
use super::history::{Cost, History};
use super::messages::Messages;
use super::queue::{Choice, Placement, Queue};
use super::slots::Slots;
use super::worker::{self, Ended};
use super::{Failure, Options, Outcome, Reason, Reporter, launch};
use crate::children::Group;
use crate::disk;
use crate::error::{Error, Result, Shortage};
use crate::graph::{Dirs, Graph, Kind, OWN_DIR};
use crate::incremental::{Freshness, Results};
use crate::owned::Owned;

enum Event {
    Token(std::io::Result<jobserver::Acquired>),
    Ended(Ended),
    Widen(Request),
}

/// A running job asks for up to so many idle slots.
struct Request {
    job: usize,
    most: usize,
    reply: mpsc::Sender<usize>,
}

pub struct Scheduler<'a> {
    graph: &'a Graph,
    dirs: &'a Dirs,
    freshness: &'a Freshness<'a>,
    results: Option<&'a Results<'a>>,
    cache_dir: Option<&'a Path>,
    owned: Owned,
    options: Options,
    reporter: &'a mut dyn Reporter,
    messages: Messages,
    dependents: Vec<Vec<usize>>,
    /// For each job, how many of its prerequisites are not done.
    blockers: Vec<usize>,
    /// Jobs whose prerequisites are done, not yet checked.
    unblocked: Vec<usize>,
    /// Jobs that have to run, and are not yet in the queue.
    due: Vec<usize>,
    reasons: HashMap<usize, Reason>,
    fence: Fence,
    position: usize,
    outcome: Outcome,
}

/// What only a build with something to do needs.
struct Work {
    queue: Queue,
    admission: Admission,
    history: History,
    /// For each job, its expected time, and that of the longest chain of jobs that starts with it.
    times: Vec<Duration>,
    paths: Vec<Duration>,
    /// The jobs that failed behind their launcher, each with what to say if it succeeds without.
    launch_faults: HashMap<usize, String>,
    has_blamed_launcher: bool,
    requests: Vec<Request>,
}

impl<'a> Scheduler<'a> {
    pub fn new(
        graph: &'a Graph,
        freshness: &'a Freshness<'a>,
        results: Option<&'a Results<'a>>,
        cache_dir: Option<&'a Path>,
        owned: Owned,
        options: Options,
        reporter: &'a mut dyn Reporter,
    ) -> Self {
        let prerequisites = graph.prerequisites();
        let mut dependents = vec![Vec::new(); graph.jobs.len()];
        for (index, earlier) in prerequisites.iter().enumerate() {
            earlier.iter().for_each(|&earlier| dependents[earlier].push(index));
        }
        let blockers: Vec<usize> = prerequisites.iter().map(Vec::len).collect();
        let unblocked = (0..blockers.len()).filter(|&index| blockers[index] == 0).collect();
        Self {
            graph,
            dirs: freshness.dirs(),
            freshness,
            results,
            cache_dir,
            owned,
            options,
            reporter,
            messages: Messages::default(),
            dependents,
            blockers,
            unblocked,
            due: Vec::new(),
            reasons: HashMap::new(),
            fence: Fence::default(),
            position: 0,
            outcome: Outcome::default(),
        }
    }

    pub fn run(mut self, group: &Group) -> Result<Outcome> {
        self.check_unblocked()?;
        if !self.due.is_empty() {
            std::thread::scope(|scope| self.work(group, scope).inspect_err(|_| group.stop()))?;
        }
        if self.outcome.failures.is_empty() {
            self.freshness.flush()?;
            if group.is_stopped() {
                return Err(Error::build("the build was interrupted"));
            }
        }
        Ok(self.outcome)
    }

    fn prepare(&self, tokens: mpsc::Sender<Event>) -> Work {
        let Options { jobs, is_call, .. } = self.options;
        let slots = Slots::new(jobs, is_call, move |token| drop(tokens.send(Event::Token(token))));
        let history = is_call.then(|| History::of_calls(self.cache_dir, &self.dirs.root)).flatten();
        let history = history
            .unwrap_or_else(|| History::open(&self.dirs.out.join(OWN_DIR).join("history"), self.graph));
        let times: Vec<Duration> = self.graph.jobs.iter().map(|job| history.time(job, self.dirs)).collect();
        let mut paths = times.clone();
        for job in (0..paths.len()).rev() {
            let rest = self.dependents[job].iter().map(|&later| paths[later]).max();
            paths[job] = paths[job].saturating_add(rest.unwrap_or_default());
        }
        Work {
            queue: Queue::default(),
            admission: Admission::new(slots, &self.options),
            history,
            times,
            paths,
            launch_faults: HashMap::new(),
            has_blamed_launcher: false,
            requests: Vec::new(),
        }
    }

    fn work<'s>(&mut self, group: &'s Group, scope: &'s std::thread::Scope<'s, '_>) -> Result<()>
    where
        'a: 's,
    {
        let (sender, events) = mpsc::channel();
        let mut work = self.prepare(sender.clone());
        let Self { graph, freshness, results, .. } = *self;
        loop {
            for job in self.due.drain(..) {
                let is_remote = graph.jobs[job].is_remote() && !freshness.misleads_launcher(&graph.jobs[job]);
                let place = if is_remote { Placement::Remote } else { Placement::Local };
                work.queue.push(job, work.paths[job], place);
            }
            if group.is_stopped() || !self.outcome.failures.is_empty() && !self.options.keep_going {
                work.queue.drop_waiting();
            }
            while let Some(Choice { job, place, .. }) =
                work.admission.next(&mut work.queue, graph, &work.history, &work.times)
            {
                let (sender, is_retry) = (sender.clone(), work.launch_faults.contains_key(&job));
                if place != Placement::Alone && !is_retry {
                    self.announce(job)?;
                }
                let skips_launcher = is_retry || freshness.misleads_launcher(&graph.jobs[job]);
                let thread = std::thread::Builder::new().spawn_scoped(scope, move || {
                    let widen = |most| {
                        let (reply, granted) = mpsc::channel();
                        drop(sender.send(Event::Widen(Request { job, most, reply })));
                        granted.recv().unwrap_or(0)
                    };
                    drop(sender.send(Event::Ended(worker::perform(
                        graph,
                        job,
                        skips_launcher,
                        freshness,
                        results,
                        group,
                        &widen,
                    ))));
                });
                thread.map_err(|cause| {
                    Error::build(format!("cannot start a thread: {cause}")).help("run fewer jobs at once")
                })?;
            }
            // A preprocessor is soon over, and only then is it known whether its slot has other work.
            if work.queue.has_waiting()
                || !work
                    .queue
                    .running()
                    .any(|job| matches!(graph.jobs[job].kind, Kind::Preprocess | Kind::Generate))
            {
                for Request { job, most, reply } in work.requests.drain(..) {
                    let _ = reply.send(work.admission.widen(&mut work.queue, job, most));
                }
            }
            // With a full disk this fails too, and the job's own failure says more.
            if let Err(error) = freshness.flush()
                && !group.is_stopped()
            {
                return Err(error);
            }
            if !work.queue.has_running() && !work.queue.has_waiting() {
                return Ok(());
            }
            if work.admission.should_explain_wait() {
                self.reporter.notice("waiting for memory that other offcc processes hold");
            }
            match events.recv_timeout(work.admission.patience(&work.queue)) {
                Ok(Event::Token(token)) => work.admission.slots.grant(token),
                Ok(Event::Ended(ended)) => self.finish(ended, &mut work, group),
                Ok(Event::Widen(request)) => work.requests.push(request),
                Err(_) => {}
            }
            self.check_unblocked()?;
        }
    }

    fn check_unblocked(&mut self) -> Result<()> {
        while let Some(index) = self.unblocked.pop() {
            let job = &self.graph.jobs[index];
            let Some(reason) = self.freshness.reason(job) else {
                self.position += 1;
                self.release_dependents(index);
                continue;
            };
            job.written().try_for_each(|file| self.fence.check(file, &self.dirs.out))?;
            self.owned.check(job.written())?;
            if let Reason::Output(_) = reason {
                // A step leaves a file alone that has the right bytes, whatever its mode.
                job.outputs.iter().try_for_each(|file| disk::remove(&self.dirs.absolute(file)))?;
            }
            if let Some(restored) = self.results.and_then(|results| results.restore(job)) {
                self.position += 1;
                self.outcome.restored += 1;
                self.reporter.restored(job, &reason, self.position, self.graph.jobs.len());
                self.reporter.recalled(index, &restored);
                self.conclude(index, restored.messages, Ok(()));
            } else {
                self.reasons.insert(index, reason);
                self.due.push(index);
            }
        }
        Ok(())
    }

    fn release_dependents(&mut self, job: usize) {
        for &dependent in &self.dependents[job] {
            self.blockers[dependent] -= 1;
            self.unblocked.extend((self.blockers[dependent] == 0).then_some(dependent));
        }
    }

    fn announce(&mut self, index: usize) -> Result<()> {
        let job = &self.graph.jobs[index];
        self.owned.claim(&job.subject.artifact, job.written())?;
        self.position += 1;
        self.outcome.ran += 1;
        self.reporter.started(job, &self.reasons[&index], self.position, self.graph.jobs.len());
        Ok(())
    }

    fn finish(
        &mut self,
        Ended { span, output, listed, notes, mut result }: Ended,
        work: &mut Work,
        group: &Group,
    ) {
        let (job, place) = (&self.graph.jobs[span.job], work.queue.finish(span.job));
        self.reporter.ended(span);
        self.reporter.explained(job, &notes);
        // Without the hashes the files are still known to be ours.
        let _ = self.owned.record(&job.subject.artifact, job.written().chain(&listed));
        let peak = span.usage.unwrap_or_default().peak;
        let is_launched = job.launcher.is_some()
            && !self.freshness.misleads_launcher(job)
            && !work.launch_faults.contains_key(&span.job);
        match (&result, work.launch_faults.get(&span.job)) {
            (Err(error), _) if is_launched && !group.is_stopped() => {
                work.launch_faults.insert(span.job, launch::blame(job, error, &output));
                return work.queue.push(span.job, work.paths[span.job], Placement::Local);
            }
            (Ok(()), Some(blame)) if !std::mem::replace(&mut work.has_blamed_launcher, true) => {
                self.reporter.notice(blame);
            }
            _ => {}
        }
        match result.as_ref().map_err(Error::shortage) {
            Ok(_) if span.usage.is_some() => work.history.record(
                job,
                Cost { time: span.end - span.start, peak },
                is_launched || job.by_kernel,
            ),
            Ok(_) => {}
            Err(Some(Shortage::Disk)) if !self.has_found_disk_full() => group.stop(),
            Err(_) if group.is_stopped() => return,
            Err(Some(Shortage::Memory)) => {
                // It wanted more than it had when it died.
                work.history.record(job, Cost { time: work.times[span.job], peak: peak * 2 }, true);
                if place != Placement::Alone {
                    self.reporter
                        .notice(&format!("{job} seems to have run out of memory; it will run again alone"));
                    return work.queue.push(span.job, work.paths[span.job], Placement::Alone);
                }
                result = result.map_err(|error| work.admission.budget.explain(error, peak));
            }
            Err(_) => {}
        }
        self.conclude(span.job, output, result);
    }

    fn conclude(&mut self, index: usize, output: String, result: Result<()>) {
        let job = &self.graph.jobs[index];
        self.reporter.printed(index, &output);
        let fresh =
            self.messages.fresh(job.subject.source.as_ref().unwrap_or(&job.subject.artifact), &output);
        if !fresh.is_empty() {
            self.reporter.messages(job, &fresh);
        }
        // A result with messages is stored only for the same line numbers.
        if result.is_ok() && output.is_empty() && self.results.is_some_and(|results| results.takes(job)) {
            self.outcome.cached.insert(index);
        }
        match result {
            Ok(()) => self.release_dependents(index),
            Err(error) => self.outcome.failures.push(Failure { job: index, error, output }),
        }
    }

    fn has_found_disk_full(&self) -> bool {
        self.outcome.failures.iter().any(|failure| failure.error.shortage() == Some(Shortage::Disk))
    }
}
