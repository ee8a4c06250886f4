//! Precompiles the headers that clang includes ahead of every CUDA or HIP source. For a small source they are
//! nine tenths of the work.
//!
//! Whether that pays is known only once every artifact is planned, so this edits the finished list of jobs.

use std::collections::HashMap;

use crate::disk::NULL;
use crate::graph::{Arg, Cwd, File, Job, Kind, OWN_DIR, Response, Subject};
use crate::project::Model;
use crate::text::fingerprint;

const MACROS: &str = "offcc-implicit-macros.h";

/// Without the second, each source instantiates the templates that the headers use, which doubles a small one's time.
pub const EMIT: &[&str] = &["-emit-pch", "-fpch-instantiate-templates", "-fno-pch-timestamp"];

/// A pass of one source that could start from precompiled headers.
pub struct Candidate {
    pub model: Model,
    /// A compiler-style call sees few of a build's sources. The others find its headers in the cache.
    pub serves_later_calls: bool,
    /// Places in the list of jobs.
    pub compile: usize,
    pub preprocess: Option<usize>,
    /// How many of the compile job's first arguments and inputs are the same for any source.
    pub args: usize,
    pub inputs: usize,
}

/// Making the file costs a little more than one parse. HIP saves less, since its sources include most of
/// its headers themselves.
fn pays(users: &[&Candidate]) -> bool {
    users[0].serves_later_calls || users.len() >= if users[0].model == Model::Cuda { 2 } else { 3 }
}

pub fn share(jobs: &mut Vec<Job>, candidates: &[Candidate]) {
    let mut alike: HashMap<(&[File], &[Arg]), Vec<&Candidate>> = HashMap::new();
    for candidate in candidates {
        let job = &jobs[candidate.compile];
        alike
            .entry((&job.inputs[..candidate.inputs], &job.args[..candidate.args]))
            .or_default()
            .push(candidate);
    }
    let mut sets: Vec<_> = alike.into_values().filter(|users| pays(users)).collect();
    sets.sort_by_key(|users| users[0].compile);
    let mut added = Vec::new();
    for users in sets {
        let headers = Headers::of(&jobs[users[0].compile], users[0]);
        for user in &users {
            headers.serve_compile(&mut jobs[user.compile]);
            if let Some(at) = user.preprocess {
                headers.serve_preprocess(&mut jobs[at]);
            }
        }
        let first = users[0].preprocess.unwrap_or(users[0].compile);
        added.extend([(first, headers.parsed), (first, headers.macros)]);
    }
    if !added.is_empty() {
        let old = std::mem::take(jobs);
        jobs.reserve_exact(old.len() + added.len());
        let mut added = added.into_iter().peekable();
        for (at, job) in old.into_iter().enumerate() {
            jobs.extend(
                std::iter::from_fn(|| added.next_if(|(before, _)| *before == at)).map(|(_, job)| job),
            );
            jobs.push(job);
        }
    }
}

/// The two forms of the implicit headers under one set of flags.
struct Headers {
    dir: File,
    parsed: Job,
    /// `clang -E` cannot load a precompiled header. With these, include guards make it skip the same files.
    macros: Job,
}

impl Headers {
    fn of(user: &Job, candidate: &Candidate) -> Self {
        let (args, inputs) = (&user.args[..candidate.args], &user.inputs[..candidate.inputs]);
        let dir =
            File::built(format!("{OWN_DIR}/work/.headers/{}", fingerprint(&format!("{inputs:?}{args:?}"))));
        let subject = Subject { source: None, ..user.subject.clone() };
        let job = |action: &[&str], name: &str| {
            let job = Job::tool(Kind::Precompile, &subject, inputs[0].text()).reads(&inputs[1..]);
            let job = job.args(args).args(action.iter().copied()).arg(NULL).env(&user.env);
            super::tracking_headers(job.to(&dir.with(name)), candidate.model).response(Response::Gnu)
        };
        let emit = Vec::from_iter(EMIT.iter().map(|&flag| ["-Xclang", flag]));
        // The file names its headers by full paths, so it must be made again when the project has moved.
        let parsed = job(&[&["-S"], emit.as_flattened()].concat(), "/implicit.pch").arg(Arg::dir(
            "-fdebug-compilation-dir=",
            Cwd::Root,
            "",
        ));
        Self { parsed, macros: job(&["-E", "-dM"], &format!("/{MACROS}")), dir }
    }

    /// The graph keeps the file current by contents. clang's own check would go by sizes and times.
    fn serve_compile(&self, job: &mut Job) {
        let file = &self.parsed.outputs[0];
        job.args
            .extend(["-Xclang", "-fno-validate-pch", "-Xclang", "-include-pch", "-Xclang"].map(Arg::from));
        job.args.push(Arg::path("", file));
        job.inputs.push(file.clone());
    }

    /// The list replaces all earlier macros, some of which the headers may have removed. As a system header it
    /// draws no warnings.
    fn serve_preprocess(&self, job: &mut Job) {
        job.args.retain(|arg| !matches!(arg, Arg::Text(flag) if flag.len() > 2 && flag.starts_with("-D")));
        job.args.extend([
            "-undef".into(),
            Arg::path("-isystem", &self.dir),
            "-imacros".into(),
            MACROS.into(),
        ]);
        job.inputs.push(self.macros.outputs[0].clone());
    }
}
