//! A caller's own compiler call as jobs. Its commands come from the compiler's dry run, and offcc adds only what lets
//! it skip them.

use std::path::Path;

use crate::graph::{Arg, Env, File, Job, Kind, OWN_DIR, Response, Sharing, Subject};
use crate::options::Effects;
use crate::plan::cutoff::{self, with_incidentals};
use crate::plan::planner::{Stem, plain};

/// A call that compiles one source to one file.
#[derive(Clone, Copy)]
pub struct Request<'a> {
    pub source: &'a str,
    /// As the caller names it, and relative to the working directory if it lies there.
    pub output: &'a str,
    /// What the caller's options do together.
    pub effects: Effects,
    pub env: &'a Env,
    pub root: &'a Path,
    pub out: &'a Path,
    pub has_shortcuts: bool,
    /// Another launcher, such as sccache, comes behind offcc.
    pub has_launcher: bool,
}

#[derive(Default)]
pub struct Replay {
    /// The last one makes the result.
    pub jobs: Vec<Job>,
    /// The first outputs of the jobs that the compiler would not run, whose messages it would not show.
    pub added: Vec<File>,
}

impl Request<'_> {
    pub fn subject(&self) -> Subject {
        Subject { artifact: "call".into(), source: Some(self.source.into()), ..Subject::default() }
    }

    /// The names of intermediate files have no part of any directory, so that other checkouts have the same.
    pub fn stem(&self) -> Stem {
        let name = Path::new(self.source).file_stem().unwrap_or_default().to_string_lossy();
        Stem { dir: File::built(format!("{OWN_DIR}/work")), name: plain(&name), subject: self.subject() }
    }

    pub fn goes_by_tokens(&self) -> bool {
        self.has_shortcuts && !self.effects.has(Effects::BEYOND_TOKENS)
    }

    /// Debug information holds the working directory, in forms that no search finds.
    pub fn sharing(&self) -> Sharing {
        if self.effects.has(Effects::DEBUG_INFO.and(Effects::HOST_LTO)) {
            Sharing::Here
        } else {
            Sharing::Anywhere
        }
    }
}

impl Replay {
    /// Adds a job that the compiler would not run, and gives its output.
    pub fn add_own(&mut self, job: Job) -> File {
        self.added.push(job.outputs[0].clone());
        self.jobs.push(job);
        self.added[self.added.len() - 1].clone()
    }

    /// One job of gcc's or clang's driver, whose `args` have neither the source nor an output.
    pub fn whole(request: &Request, compiler: &Path, args: &[String]) -> Self {
        let name = plain(crate::disk::file_name(Path::new(request.source)));
        let stem = Stem { name, ..request.stem() };
        let job = |kind| Job::tool(kind, &stem.subject, compiler).env(request.env).response(Response::Gnu);
        let (mut replay, source) = (Self::default(), File::given(request.source));
        let text = job(Kind::Preprocess).args(args).args(["-E", "-dD"]).input(&source);
        let text = replay.add_own(text.to(&stem.file(".ii")).tracking_headers());
        let compile = job(Kind::HostCompile).args(with_incidentals(args.iter().map(Arg::from).collect()));
        let compile =
            compile.arg(Arg::Incidental(request.source.into())).to(&stem.file(".o")).tracking_headers();
        let compile = cutoff::stand_in(compile, &text, request.goes_by_tokens());
        replay.jobs.push(Job { sharing: request.sharing(), types_have_lines: true, ..compile });
        replay
    }
}
