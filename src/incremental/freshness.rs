//! Holds each job against its last run, and records a run unless something changed under it.

use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard};
use std::time::{Duration, Instant, SystemTime};

use super::Success;
use super::discover::{Discovered, Location, Scans, Volatile};
use super::files::Files;
use super::fingerprint::{self, Fingerprint};
use super::lookups::Finder;
use super::reason::Reason;
use super::state::{Record, State};
use crate::cache::{Key, Store};
use crate::disk::{self, Stamp, nanoseconds};
use crate::error::Result;
use crate::graph::{Arg, Cwd, Dirs, File, Graph, Job};

pub struct Freshness<'a> {
    pub(super) files: Files<'a>,
    finder: Mutex<Finder>,
    scans: Scans,
    began: Start,
    doubts: Mutex<Doubts>,
}

#[derive(Default)]
struct Doubts {
    /// The first outputs that may not be what their sources give now.
    outputs: HashSet<File>,
    volatile: Vec<(File, Volatile)>,
}

#[derive(Clone, Copy)]
pub struct Start {
    time: SystemTime,
    pub(super) steady: Instant,
}

/// What the results of a build rest on.
#[derive(Default)]
pub struct Watched {
    /// The files from outside the build that were read or found.
    pub files: BTreeSet<PathBuf>,
    /// Where a file was looked for in vain.
    pub missing: BTreeSet<PathBuf>,
    /// The first outputs of the jobs that can give another result with the same files.
    pub volatile: Vec<(File, Volatile)>,
    /// A job has to run again, since something changed under it.
    pub is_unfinished: bool,
    /// While these paths keep these stamps, another build would run nothing. `None` if that cannot be said.
    pub stamps: Option<Vec<(PathBuf, Option<Stamp>)>>,
}

impl Start {
    fn now() -> Self {
        Self { time: SystemTime::now(), steady: Instant::now() }
    }

    /// Whether a file with this stamp may have been written since. A time in the future proves nothing.
    fn may_precede(&self, stamp: Stamp) -> bool {
        let elapsed = self.time.elapsed().map(|elapsed| elapsed + Duration::from_millis(500));
        let has_clock_gone_back = !elapsed.is_ok_and(|elapsed| elapsed > self.steady.elapsed());
        has_clock_gone_back || stamp.changed >= nanoseconds(self.time)
    }
}

/// The id has a hash of eight digits before it. Otherwise that hash, or a symbol's name, is its end.
fn ends_with_process_id(id: &str) -> bool {
    let mut parts = id.rsplit('_');
    parts.next().is_some_and(|last| last.parse::<u32>().is_ok())
        && parts.next().is_some_and(|hash| hash.len() == 8)
}

impl<'a> Freshness<'a> {
    /// `hashes` keeps those of large tools.
    pub fn open(state: &Path, graph: &'a Graph, dirs: &'a Dirs, hashes: Option<&'a Store>) -> Result<Self> {
        Ok(Self::with(State::open(state)?, graph, dirs, hashes))
    }

    pub(super) fn with(state: State, graph: &'a Graph, dirs: &'a Dirs, hashes: Option<&'a Store>) -> Self {
        Self {
            files: Files::new(state, graph, dirs, hashes),
            finder: Mutex::new(Finder::new(&dirs.root)),
            scans: Scans::default(),
            began: Start::now(),
            doubts: Mutex::default(),
        }
    }

    pub fn dirs(&self) -> &'a Dirs {
        self.files.dirs
    }

    pub fn flush(&self) -> Result<()> {
        self.files.lock().state.flush()
    }

    fn doubts(&self) -> MutexGuard<'_, Doubts> {
        self.doubts.lock().expect("no thread panics under the lock")
    }

    /// The whole fingerprint, if the job were to discover this again.
    pub(super) fn completed(
        &self,
        declared: &Fingerprint,
        job: &Job,
        discovered: &Discovered,
    ) -> Fingerprint {
        // Reading them under the finder's lock would hold up the other threads.
        discovered.files.iter().for_each(|file| _ = self.files.current(file));
        let finder = &mut self.finder.lock().expect("no thread panics under the lock");
        declared.clone().with(job, discovered, &self.files, finder)
    }

    /// A preprocessor's output that may not stand for the job's sources.
    pub(super) fn doubtful_stand_in<'j>(&self, job: &'j Job) -> Option<&'j File> {
        job.stand_ins().find(|file| self.doubts().outputs.contains(file))
    }

    #[cfg(feature = "cli")]
    pub(super) fn doubt(&self, stand_in: &File) {
        self.doubts().outputs.insert(stand_in.clone());
    }

    /// Whether the job's result may not be what its sources give now.
    #[cfg(feature = "cli")]
    pub fn is_doubtful(&self, job: &Job) -> bool {
        self.doubts().outputs.contains(&job.outputs[0])
    }

    /// Whether a launcher that knows the job by its preprocessed text could take it for another.
    pub fn misleads_launcher(&self, job: &Job) -> bool {
        let digests = job.stand_ins().filter_map(|file| self.files.current(file)?.contents.digest);
        digests.map(|digest| digest.features).any(fingerprint::hides_something)
    }

    pub(super) fn last_run(&self, job: &Job) -> Option<(Discovered, Fingerprint)> {
        let old = self.files.lock().state.record(&job.outputs[0])?;
        Some((Discovered::from_items(old.discovered.iter().map(|item| &**item))?, Fingerprint(old.parts)))
    }

    /// `None` if the job is up to date.
    pub fn reason(&self, job: &Job) -> Option<Reason> {
        let Some((discovered, old)) = self.last_run(job) else { return Some(Reason::NeverBuilt) };
        let declared = Fingerprint::declared(job, &self.files);
        let new = self.completed(&declared, job, &discovered).with_outputs(&old.outputs(), &self.files);
        let doubtful = || self.doubtful_stand_in(job).map(|file| self.dirs().relative(file, Cwd::Root));
        (new != old)
            .then(|| new.change(&old, job, self.dirs()))
            .or(discovered.volatile.map(|volatile| Reason::Volatile(volatile.reason)))
            .or_else(|| doubtful().map(Reason::Input))
    }

    /// Stands for a job's command and tools, whatever the build has made for it to read.
    pub fn command_key(&self, job: &Job) -> Key {
        let mut bare = job.clone();
        bare.inputs.retain(|file| matches!(file, File::Given(_)));
        bare.args.retain(|arg| !matches!(arg, Arg::Incidental(_)));
        // What a run keeps under this has offcc's own form.
        Fingerprint::declared(&bare.arg(env!("CARGO_PKG_VERSION")), &self.files).key()
    }

    /// Comes before a job runs. An edit to a file that has been seen shows whatever the clocks do.
    pub fn start(&self, job: &Job) -> Start {
        job.inputs.iter().for_each(|file| _ = self.files.current(file));
        Start::now()
    }

    /// Records a successful run whose result is not cached.
    pub fn finish(&self, job: &Job, start: Start, success: &Success) {
        job.outputs.iter().chain(&success.listed).for_each(|file| _ = self.files.read(file));
        self.conclude(job, start, success, Location::Here, job.id_file.is_some());
    }

    /// Records a successful run whose outputs have been read, unless something that it read has been edited: then the
    /// next build repeats it. Gives all that it discovered, and the part that counts, if its result can serve again.
    pub(super) fn conclude(
        &self,
        job: &Job,
        start: Start,
        success: &Success,
        location: Location,
        shows_id: bool,
    ) -> Option<[Discovered; 2]> {
        let has_origin = job.incidental_args().next().is_some();
        let found = Discovered::after(job, &success.depfile, self.dirs(), &self.scans);
        let id =
            job.id_file.as_ref().filter(|_| job.id_owner.is_some()).map(|file| self.dirs().absolute(file));
        let needs_owner =
            id.and_then(|path| disk::read_text(&path).ok()).is_some_and(|id| ends_with_process_id(&id));
        let whole = Discovered { location, needs_origin: has_origin, needs_owner, ..found };
        let counts = match self.goes_by_stand_ins(job, &whole) || !job.discovers() {
            true => Discovered {
                location,
                needs_origin: has_origin && shows_id,
                needs_owner,
                ..Discovered::default()
            },
            false => whole.clone(),
        };
        // A stand-in was made earlier in the build.
        let start = if job.stand_ins().next().is_some() { self.began } else { start };
        let is_sound = self.doubtful_stand_in(job).is_none()
            && job.inputs.iter().chain(&whole.files).all(|file| self.is_unedited(file, start))
            && self.has_same_lookups(&counts, start)
            && self.record(job, &counts, &success.listed);
        let doubts = &mut *self.doubts();
        doubts.volatile.extend(counts.volatile.clone().map(|volatile| (job.outputs[0].clone(), volatile)));
        doubts.outputs.extend((!is_sound || counts.has_precompiled_header()).then(|| job.outputs[0].clone()));
        (is_sound && counts.volatile.is_none()).then_some([whole, counts])
    }

    /// Whether the preprocessor's outputs show all of the sources that can reach the result.
    fn goes_by_stand_ins(&self, job: &Job, whole: &Discovered) -> bool {
        job.stand_ins().next().is_some()
            && fingerprint::goes_by_tokens(job, &self.files)
            && job.unlisted_input.is_none()
            && !(job.warns_of_layout && self.scans.have_fallthrough_comment(&whole.files, self.dirs()))
    }

    /// A file that no build had read before the job began has only its time to show an edit.
    fn is_unedited(&self, file: &File, start: Start) -> bool {
        let seen = self.files.look(file);
        let is_late =
            matches!(file, File::Given(_)) && seen.first_read.is_some_and(|time| time >= start.steady);
        !seen.was_edited && seen.version.is_some_and(|now| !(is_late && start.may_precede(now.stamp)))
    }

    /// The fingerprint has what this build first saw of each path, which may be older than what the job saw.
    fn has_same_lookups(&self, discovered: &Discovered, start: Start) -> bool {
        let first = self.finder.lock().expect("no thread panics under the lock").find(&discovered.lookups);
        let mut now = Finder::new(&self.dirs().root);
        first == now.find(&discovered.lookups) && !now.has_new(&first, start.time)
    }

    /// False if a file is missing.
    pub(super) fn record(&self, job: &Job, discovered: &Discovered, listed: &[File]) -> bool {
        let parts = self.completed(&Fingerprint::declared(job, &self.files), job, discovered);
        let parts = parts.with_outputs(job.outputs.iter().chain(listed), &self.files);
        let is_whole = !parts.has_missing_file();
        if is_whole {
            let record = Record { parts: parts.0, discovered: discovered.items() };
            self.files.lock().state.add_record(&job.outputs[0], &record);
        }
        is_whole
    }

    pub fn watched(self) -> Watched {
        let (dirs, seen) = (self.dirs(), self.files.seen());
        let finder = self.finder.into_inner().expect("no thread panics under the lock");
        let Doubts { outputs, volatile } = self.doubts.into_inner().expect("no thread panics under the lock");
        let is_unfinished = !outputs.is_empty() || seen.iter().any(|(_, seen)| seen.was_edited);
        let mut watched = Watched { stamps: finder.stamps(), is_unfinished, volatile, ..Watched::default() };
        for (path, is_found) in finder.outcomes() {
            if is_found { &mut watched.files } else { &mut watched.missing }.insert(path);
        }
        watched.stamps.take_if(|_| is_unfinished || !watched.volatile.is_empty());
        for (file, version) in seen.iter().filter_map(|(file, seen)| Some((file, seen.version?))) {
            watched.files.extend(matches!(file, File::Given(_)).then(|| dirs.absolute(file)));
            watched.stamps.take_if(|_| version.is_racy);
            watched
                .stamps
                .iter_mut()
                .for_each(|stamps| stamps.push((dirs.absolute(file), Some(version.stamp))));
        }
        watched
    }
}
