//! The state of planning one artifact, and the names of its intermediate files.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use super::unit::Unit;
use super::{identity, portable};
use crate::graph::{Action, Env, File, Image, Job, Kind, Link, OWN_DIR, Step, Subject};
use crate::owned::TEMPS;
use crate::probe::facts::{ArtifactFacts, Facts, Query};
use crate::project::{ArtifactKind, Settings};
use crate::text::{Text, fingerprint};
use crate::toolchain::precompile::Candidate;

pub struct Planner<'a> {
    pub facts: &'a Facts,
    pub artifact: &'a ArtifactFacts,
    pub settings: &'a Settings,
    /// What became of the artifacts before this one.
    pub earlier: &'a [Planned],
    pub subject: Subject,
    /// Outputs that only `save-temps` wants.
    pub kept: Vec<File>,
    pub candidates: Vec<Candidate>,
    dir: String,
    /// For each offload source, what its flags add to its identity.
    variants: HashMap<&'a str, Text>,
    /// What every tool is given.
    env: Env,
    jobs: &'a mut Vec<Job>,
    first_job: usize,
    notices: &'a mut Vec<String>,
}

#[derive(Clone, Debug, Default)]
pub struct Planned {
    pub files: Vec<File>,
    /// Its own archive or shared library, then what that needs from outside the build.
    pub links: Vec<Link>,
    /// The device code that a `later` library leaves open.
    pub units: Vec<Unit>,
    pub images: Vec<Image>,
}

/// Names a family of intermediate files: `DIR/STEM` and a suffix.
#[derive(Clone, Debug)]
pub struct Stem {
    pub dir: File,
    pub name: String,
    pub subject: Subject,
}

impl Stem {
    pub fn file(&self, suffix: &str) -> File {
        File::built([self.dir.text(), "/", &self.name, suffix].concat())
    }

    /// The family of one architecture: `STEM.ARCH` and a suffix.
    pub fn for_arch(&self, arch: &crate::project::arch::Arch) -> Self {
        Self {
            dir: self.dir.clone(),
            name: format!("{}.{}", self.name, arch.file_tag()),
            subject: self.subject.arch(arch),
        }
    }
}

pub struct Source {
    pub file: File,
    /// Its name in every checkout, also where it lies in the output directory.
    pub portable: String,
    pub stem: Stem,
    /// Tells this compilation from every other in a program, and is the same in every checkout.
    pub identity: String,
    /// Its name is unique within the artifact, since archives keep no directories.
    pub object: File,
}

impl<'a> Planner<'a> {
    pub fn new(
        facts: &'a Facts,
        artifact: &'a ArtifactFacts,
        earlier: &'a [Planned],
        jobs: &'a mut Vec<Job>,
        notices: &'a mut Vec<String>,
    ) -> Self {
        let (name, settings) = (&artifact.name.value, &artifact.settings);
        // A compiler-style call has the output directory to itself. It is named after its output, which must not
        // reach the cache's keys.
        let dir = match (artifact.policy.names_files, settings.save_temps) {
            (true, true) => format!("{TEMPS}/{}", plain(name)),
            (true, false) => format!("{OWN_DIR}/work/{}", plain(name)),
            (false, true) => ".".to_owned(),
            (false, false) => format!("{OWN_DIR}/work"),
        };
        let subject = Subject { artifact: name.as_str().into(), ..Subject::default() };
        let mut variants = HashMap::new();
        for group in artifact.groups.iter().filter(|group| group.model.is_some()) {
            let variant = Text::from(identity::of_group(facts, artifact, group));
            variants.extend(group.sources.iter().map(|path| (path.as_str(), variant.clone())));
        }
        Self {
            variants,
            facts,
            artifact,
            settings,
            earlier,
            subject,
            kept: Vec::new(),
            candidates: Vec::new(),
            dir,
            env: [&facts.env[..], &artifact.host.env].concat().into(),
            first_job: jobs.len(),
            jobs,
            notices,
        }
    }

    pub fn name(&self) -> &'a str {
        &self.artifact.name.value
    }

    /// Adds a job, and gives its first output.
    pub fn add(&mut self, mut job: Job) -> File {
        if matches!(job.action, Action::Tool(_) | Action::Step(Step::LtoAssembly)) && job.env.is_empty() {
            job.env = self.env.clone();
        }
        // The user's `-MMD` would win over `-MD`, and leave the system's headers out.
        if job.depfile.is_some() {
            job.args.retain(|arg| arg.flag() != "-MMD");
        }
        let output = job.outputs[0].clone();
        // Arguments are most of a large graph. `shrink_to_fit` would leave the heap full of small holes.
        (job.args, job.inputs, job.outputs) = (job.args.to_vec(), job.inputs.to_vec(), job.outputs.to_vec());
        self.jobs.push(job);
        output
    }

    /// Where the next job will stand in the graph.
    pub fn next_place(&self) -> usize {
        self.jobs.len()
    }

    /// Those of this artifact, so far.
    pub fn jobs(&self) -> &[Job] {
        &self.jobs[self.first_job..]
    }

    /// Adds a job that several others need, unless it is there already.
    pub fn add_once(&mut self, job: Job) -> File {
        match self.jobs.iter().any(|other| other.outputs[0] == job.outputs[0]) {
            true => job.outputs[0].clone(),
            false => self.add(job),
        }
    }

    /// Adds a job whose output is only there to be read by people.
    pub fn keep(&mut self, job: Job) {
        let output = self.add(job);
        self.kept.push(output);
    }

    /// Gives each job of a source the command with which an editor reads that source.
    pub fn describe_sources(&mut self) {
        let mut editors = HashMap::new();
        for group in &self.artifact.groups {
            let editor = Arc::new(crate::toolchain::editor::command(self, group));
            editors.extend(group.sources.iter().map(|path| (path.as_str(), editor.clone())));
        }
        for job in &mut self.jobs[self.first_job..] {
            job.editor = job.subject.source.as_deref().and_then(|source| editors.get(source)).cloned();
        }
    }

    pub fn notice(&mut self, notice: String) {
        self.notices.push(notice);
    }

    pub fn answer(&self, query: &Query) -> &'a str {
        self.facts.answers.get(query).expect("dry_runs lists every query that planning makes")
    }

    pub fn write(&mut self, file: &File, text: String) -> File {
        self.add(Job::step(Kind::Generate, &self.subject, Step::Write).output(file).arg(text))
    }

    /// Moves a finished file to where users look for it. Until then they see the old one, or none.
    pub fn publish(&mut self, subject: &Subject, file: &File, name: String) -> File {
        self.add(Job::step(Kind::Publish, subject, Step::Copy).output(&File::built(name)).input(file))
    }

    /// Makes a directory of links, for tools that expect a layout that the toolkit does not have. Gives the
    /// directory, and the file that stands for it among inputs.
    pub fn view(&mut self, name: &str, links: &[(String, &Path)]) -> (File, File) {
        // Artifacts share it, so that their flags can be the same.
        let dir = File::built(format!("{OWN_DIR}/work/.{name}-{}", &fingerprint(&format!("{links:?}"))[..8]));
        let job = Job::step(Kind::Generate, &self.subject, Step::Symlinks).output(&dir.with("/links.txt"));
        let pairs = links.iter().flat_map(|(name, target)| [name.clone(), target.display().to_string()]);
        (dir, self.add_once(job.args(pairs)))
    }

    /// The family of the artifact's own files: `NAME` and a suffix.
    pub fn stem(&self) -> Stem {
        Stem {
            dir: File::built(self.dir.as_str()),
            name: self.name().to_owned(),
            subject: self.subject.clone(),
        }
    }

    /// Each source has a directory named after its whole path, so that no two collide.
    pub fn source(&self, path: &str) -> Source {
        let portable = portable::path(self.facts, path);
        let variant = self.variants.get(path).map_or("", |variant| variant);
        let artifact = if self.artifact.policy.names_files { self.name() } else { "" };
        let identity = format!("{}/{artifact}{variant}/{portable}", self.facts.namespace);
        let name = Path::new(path).file_stem().map_or("source".into(), |stem| plain(&stem.to_string_lossy()));
        let subject = Subject { source: Some(path.into()), ..self.subject.clone() };
        let stem =
            Stem { dir: File::built(format!("{}/{}", self.dir, plain_path(&portable))), name, subject };
        // The objects of device images never reach the target's linker.
        let is_image = matches!(self.artifact.kind, ArtifactKind::Device(_));
        let suffix = if is_image { ".o" } else { self.facts.target.object_suffix() };
        let object = stem.file(&format!("-{}{suffix}", &fingerprint(&portable)[..8]));
        Source { file: File::Given(path.into()), portable, stem, identity, object }
    }
}

/// Tools split names at commas, put them in generated code, and take a leading dash for an option.
pub fn plain(name: &str) -> String {
    let is_plain = |at: usize, c: char| c.is_ascii_alphanumeric() || c == '_' || at > 0 && "-.+".contains(c);
    let kept: String =
        name.chars().take(80).enumerate().map(|(at, c)| if is_plain(at, c) { c } else { '_' }).collect();
    if name == ".." { "__".to_owned() } else { kept }
}

/// The path itself where it is plain. Otherwise a fingerprint keeps the changed one unique.
fn plain_path(path: &str) -> String {
    let kept = path.split('/').filter(|part| !part.is_empty()).map(plain).collect::<Vec<_>>().join("/");
    if kept == path { kept } else { format!("{kept}-{}", &fingerprint(path)[..8]) }
}
