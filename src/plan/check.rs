//! The job that checks an artifact's inputs before they are merged, archived or linked.
//!
//! It is given the arguments of the link, with this build's archives and sealed objects replaced by what went into
//! them, so that a finding names a file that the user knows.

use std::collections::{HashMap, HashSet};

use crate::check::{Extent, LINKED, OWN, Output, is_system_library};
use crate::graph::{Arg, File, Job, Kind, Library, Link, Step};
use crate::probe::facts::{ArtifactFacts, Facts};
use crate::project::call::{Goal, LinkArg};
use crate::project::{ArtifactKind, Origin};
use crate::text::Named;

/// `files` are what the artifact makes.
pub fn add(facts: &Facts, artifact: &ArtifactFacts, files: &[File], jobs: &mut Vec<Job>) {
    let Some((output, extent)) = purpose(facts, artifact) else { return };
    let is_its = |job: &Job| *job.subject.artifact == *artifact.name.value;
    let Some(last) = jobs.iter().rfind(|job| is_its(job) && matches!(job.kind, Kind::Link | Kind::Archive))
    else {
        return;
    };
    let producers: HashMap<&File, usize> =
        jobs.iter().enumerate().map(|(index, job)| (&job.outputs[0], index)).collect();
    let job = Job::step(Kind::Check, &last.subject, Step::Check).output(&last.outputs[0].with(".checked"));
    let job = job.args([&*facts.target.triple, facts.target.crt.value.name(), output.name(), extent.name()]);
    let mut argv = Arguments { jobs, producers: &producers, job, named: HashSet::new() };
    match last.kind {
        Kind::Link => argv.link(last),
        _ => argv.library(&files[0], artifact, extent),
    }
    let check = argv.job;
    let at = check.inputs.iter().filter_map(|file| producers.get(file)).max().map_or(0, |index| index + 1);
    let waits = |job: &&mut Job| is_its(job) && matches!(job.kind, Kind::Seal | Kind::Archive | Kind::Link);
    for job in jobs[at..].iter_mut().filter(waits) {
        job.inputs.push(check.outputs[0].clone());
    }
    jobs.insert(at, check);
}

/// `None` where there is nothing to find, because offcc compiles all the inputs, and compiles them alike.
fn purpose(facts: &Facts, artifact: &ArtifactFacts) -> Option<(Output, Extent)> {
    let (settings, target) = (&artifact.settings, &facts.target);
    let program = |is_pie| if is_pie { Output::Pie } else { Output::Fixed };
    let is_link = artifact.call.as_ref().map(|call| matches!(call.goal, Goal::Link | Goal::Merge));
    let (output, extent) = match (&artifact.kind, target.rustc_links_pie) {
        _ if !settings.check || is_link == Some(false) => return None,
        (ArtifactKind::Shared, _) => (Output::Shared, Extent::Whole),
        (ArtifactKind::Program, _) => (program(artifact.host.cxx.makes_pie), Extent::Whole),
        (ArtifactKind::Static, _) if is_link.is_some() => (Output::Archive, Extent::Whole),
        // A `crt` that is set is no longer rustc's.
        (ArtifactKind::Static, Some(is_pie))
            if !target.is_msvc() || matches!(target.crt.origin, Origin::Default) =>
        {
            (program(is_pie), Extent::Crate)
        }
        (ArtifactKind::Static, _) => {
            return (!artifact.prebuilt.is_empty()).then_some((Output::Archive, Extent::Library));
        }
        _ => return None,
    };
    let names_input =
        |flag: &str| !flag.starts_with('-') || flag.starts_with("-Wl,") || flag.starts_with("-l");
    let is_foreign = |link: &Link| match link {
        Link::Library(Library { name, file: Some(_), .. }) => !is_system_library(name),
        Link::Flag(flag) => names_input(flag),
        _ => false,
    };
    let reached = artifact.relations.reaches.iter().map(|&index| &facts.artifacts[index]);
    let is_doubtful = std::iter::once(artifact).chain(reached).any(|each| {
        !each.prebuilt.is_empty()
            || each.links.iter().any(is_foreign)
            || !each.settings.pic && (settings.pic || output == Output::Shared || extent == Extent::Crate)
            || each.settings.cxx11_abi != settings.cxx11_abi
    });
    let line = artifact.call.iter().flat_map(|call| &call.line);
    let has_inputs = line.clone().any(|arg| match arg {
        LinkArg::Flag(flag) => names_input(flag) || flag == "-shared",
        LinkArg::File(_) => true,
        LinkArg::Made(_) => false,
    });
    (is_doubtful || has_inputs).then_some((output, extent))
}

struct Arguments<'a> {
    jobs: &'a [Job],
    producers: &'a HashMap<&'a File, usize>,
    job: Job,
    /// The prebuilt archives that stand for their members in the present library.
    named: HashSet<&'a File>,
}

impl<'a> Arguments<'a> {
    fn flag(&mut self, flag: &str) {
        self.job.args.push(flag.into());
    }

    fn file(&mut self, marker: Option<String>, file: &File) {
        self.job.args.extend(marker.map(Arg::from).into_iter().chain([Arg::path("", file)]));
        self.job.inputs.push(file.clone());
    }

    fn producer(&self, file: &File) -> Option<&'a Job> {
        self.producers.get(file).map(|&index| &self.jobs[index])
    }

    fn link(&mut self, link: &'a Job) {
        for arg in &link.args {
            match arg {
                Arg::Text(flag) if &**flag == "-o" => {}
                Arg::Path { file, .. } if link.outputs.contains(file) => {}
                Arg::Path { prefix, file } if prefix.is_empty() => self.input(file, true),
                Arg::Path { prefix, file } if prefix.to_lowercase().ends_with("wholearchive:") => {
                    self.flag("--whole-archive");
                    self.input(file, true);
                    self.flag("--no-whole-archive");
                }
                _ => self.job.args.push(arg.clone()),
            }
        }
    }

    /// rustc links what the library needs straight after it.
    fn library(&mut self, archive: &'a File, artifact: &ArtifactFacts, extent: Extent) {
        // Whoever turns PIC off may give rustc -no-pie in ways that are not seen here, so this only warns.
        if !artifact.settings.pic {
            self.flag("--gc-sections");
        }
        self.flag("--start-group");
        self.input(archive, false);
        self.flag("--end-group");
        for link in artifact.links.iter().filter(|_| extent == Extent::Crate) {
            match link {
                Link::Library(Library { file: Some(file), .. }) => self.file(None, &File::given(file)),
                Link::Library(Library { name, .. }) => self.flag(&format!("-l{name}")),
                Link::Flag(flag) => self.flag(flag),
                Link::Archive { .. } | Link::Shared(_) => {}
            }
        }
    }

    /// With `is_lazy`, the objects of an archive are taken only where they are needed.
    fn input(&mut self, file: &'a File, is_lazy: bool) {
        let Some(job) = self.producer(file) else { return self.file(None, file) };
        let parts = job.inputs.iter().filter(|file| matches!(file, File::Built(_)) && !self.is_stamp(file));
        let parts: Vec<&File> = parts.collect();
        match job.kind {
            Kind::Publish if parts.iter().all(|part| self.is_made_by(part, Kind::Archive)) => {
                parts.into_iter().for_each(|part| self.input(part, is_lazy))
            }
            Kind::Archive => {
                self.named.clear();
                self.job.args.extend(is_lazy.then(|| "--start-lib".into()));
                parts.into_iter().for_each(|part| self.member(part));
                self.job.args.extend(is_lazy.then(|| "--end-lib".into()));
            }
            // Its scripts and registration code have no source.
            Kind::Seal => {
                for part in parts {
                    if self
                        .producer(part)
                        .is_some_and(|job| job.kind == Kind::Seal || job.subject.source.is_some())
                    {
                        // A response file names the members of archives, and only those that are needed.
                        let is_optional = !job.args.contains(&Arg::path("", part));
                        self.job.args.extend(is_optional.then(|| "--start-lib".into()));
                        self.input(part, is_lazy);
                        self.job.args.extend(is_optional.then(|| "--end-lib".into()));
                    }
                }
            }
            kind => {
                let marker = if kind == Kind::Extract { LINKED } else { OWN };
                let name = job.subject.source.as_deref().unwrap_or(file.name());
                self.file(Some(format!("{marker}{name}")), file);
            }
        }
    }

    /// What was taken out of a prebuilt archive is checked in its place there.
    fn member(&mut self, file: &'a File) {
        let slice = self.producer(file).filter(|job| job.kind == Kind::Extract);
        match slice.filter(|job| job.subject.source.as_deref() != Some(job.inputs[0].text())) {
            Some(job) if self.named.insert(&job.inputs[0]) => {
                self.file(Some(format!("{LINKED}{}", job.inputs[0].text())), &job.inputs[0])
            }
            Some(_) => {}
            None => self.input(file, false),
        }
    }

    fn is_made_by(&self, file: &File, kind: Kind) -> bool {
        self.producer(file).is_some_and(|job| job.kind == kind)
    }

    fn is_stamp(&self, file: &File) -> bool {
        self.is_made_by(file, Kind::Check)
    }
}
