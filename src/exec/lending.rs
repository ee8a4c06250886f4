//! What a job that divides its work by kernel gets from the build: further slots, and what its last run kept.

use std::fs::File;
use std::path::PathBuf;

use super::process::{Processes, spawn};
use crate::cache::{Key, Store, checked};
use crate::disk;
use crate::error::{Error, Result};
use crate::graph::{Dirs, Job, Sharing};
use crate::probe::Machine;
use crate::step::kernels::Runner;

pub struct Loan<'a> {
    pub widen: &'a (dyn Fn(usize) -> usize + Sync),
    /// Stands for the job's command.
    pub key: Key,
    /// Without one, a file beside the job's output serves.
    pub store: Option<&'a Store>,
}

pub struct Lender<'a, 'p> {
    pub job: &'a Job,
    pub dirs: &'a Dirs,
    pub program: &'a str,
    pub loan: &'a Loan<'a>,
    pub processes: &'a mut Processes<'p>,
}

impl Lender<'_, '_> {
    fn place(&self, suffix: &str, hash: &[u8; 32]) -> (Key, PathBuf) {
        let key = blake3::keyed_hash(self.loan.key.as_bytes(), &[suffix.as_bytes(), hash].concat());
        (key, self.dirs.absolute(&self.job.outputs[0].with(suffix)))
    }
}

impl Runner for Lender<'_, '_> {
    fn run(&mut self, commands: &[Vec<String>]) -> Vec<(String, Result<()>)> {
        let (Self { job, dirs, program, .. }, group) = (&*self, self.processes.group);
        let run = |args: &[String]| {
            let (mut own, mut output) = (Processes::new(group), String::new());
            let result = spawn(job, dirs, &mut own, program, args, &mut output);
            (own.usage, own.status, output, result)
        };
        let ended: Vec<_> = std::thread::scope(|scope| {
            let others = Vec::from_iter(
                commands[1..]
                    .iter()
                    .map(|args| std::thread::Builder::new().spawn_scoped(scope, || run(args))),
            );
            let failed = || (None, None, String::new(), Err(Error::build("cannot start a thread")));
            let others = others
                .into_iter()
                .map(|thread| thread.ok().and_then(|thread| thread.join().ok()).unwrap_or_else(failed));
            [run(&commands[0])].into_iter().chain(others).collect()
        });
        let note = |(usage, status, output, result)| {
            self.processes.add(usage, status);
            (output, result)
        };
        ended.into_iter().map(note).collect()
    }

    fn widen(&mut self, most: usize) -> usize {
        (self.loan.widen)(most)
    }

    fn parts(&self) -> Option<usize> {
        Machine::untracked_var("_OFFCC_PARTS")?.parse().ok()
    }

    fn recall(&self, suffix: &str, hash: &[u8; 32]) -> Option<Vec<u8>> {
        let (key, path) = self.place(suffix, hash);
        self.loan.store.map_or_else(|| checked::read(File::open(path).ok()?, &key), |store| store.get(&key))
    }

    fn keep(&self, suffix: &str, hash: &[u8; 32], bytes: &[u8]) {
        let (key, path) = self.place(suffix, hash);
        let write = || disk::replace(&path, |partial| checked::write(File::create(partial)?, &key, bytes));
        // Without it, the next edit only compiles every kernel.
        let _ = self.loan.store.map_or_else(write, |store| store.put(&key, bytes));
    }

    fn may_skip(&self) -> bool {
        self.job.sharing != Sharing::Never
    }

    fn tell(&mut self, text: String) {
        self.processes.notes.push(text);
    }
}
