//! `OFFCC_VERIFY=1`: after a build, runs every job again with no state, cache, cutoff, precompiled header or launcher,
//! and compares the products. It does so in the same directory, since some results hold its name.

use std::path::Path;

use crate::disk;
use crate::error::{Error, Result};
use crate::exec::{self, Build, Options, Outcome, Reason, Reporter};
use crate::graph::{Cwd, File, Job, OWN_DIR};
use crate::owned::TEMPS;
use crate::probe::Machine;
use crate::text::list;

pub const VARIABLE: &str = "OFFCC_VERIFY";
const STATE: &str = "state-to-verify";

pub fn is_wanted(machine: &Machine) -> Result<bool> {
    machine.switch(VARIABLE).map(|is_on| is_on == Some(true)).map_err(|error| error.help("use 1 or 0"))
}

/// `build` has the plan without shortcuts. Its products stay.
pub fn compare(build: &Build, options: Options, reporter: &mut dyn Reporter) -> Result<()> {
    let Build { graph, dirs, .. } = *build;
    let files = graph.products.iter().flat_map(|product| &product.files);
    let products: Vec<&File> = files.filter(|file| !Path::new(file.text()).starts_with(TEMPS)).collect();
    let hashes = || products.iter().map(|file| disk::hash(&dirs.absolute(file))).collect::<Vec<_>>();
    let short = hashes();
    let volatile = run_all(build, options)?.watched.volatile;
    let long = hashes();
    let mut differing: Vec<usize> = (0..products.len()).filter(|&at| short[at] != long[at]).collect();
    let shown = |places: &[usize]| list(places.iter().map(|&at| dirs.relative(products[at], Cwd::Root)));
    if !differing.is_empty() {
        run_all(build, options)?;
        let (again, producers) = (hashes(), graph.producers());
        let has_the_time = |file: &File| {
            let needed = graph.needed_for([file]);
            volatile.iter().any(|(output, volatile)| volatile.is_clock && needed[producers[output]])
        };
        let volatile: Vec<usize> =
            differing.extract_if(.., |&mut at| again[at] != long[at] || has_the_time(products[at])).collect();
        if !volatile.is_empty() {
            reporter.notice(&format!(
                "{VARIABLE} cannot check {}, which no two builds give alike",
                shown(&volatile)
            ));
        }
    }
    if differing.is_empty() {
        return Ok(());
    }
    Err(Error::build(format!(
        "{VARIABLE} found that a build without shortcuts gives another {}",
        shown(&differing)
    ))
    .notes((!options.is_call).then(|| "the output directory now has that build's files".to_owned()))
    .help("report this with the output of --explain, and run `offcc cache clean`"))
}

fn run_all(build: &Build, options: Options) -> Result<Outcome> {
    let state = build.dirs.out.join(OWN_DIR).join(STATE);
    disk::remove(&state)?;
    let outcome = exec::run(&Build { cache: None, state: STATE, ..*build }, options, &mut Silent)?;
    disk::remove(&state)?;
    match outcome.failures.first() {
        None => Ok(outcome),
        Some(failure) => Err(Error::build(format!(
            "{VARIABLE} found that {} fails without shortcuts",
            build.graph.jobs[failure.job]
        ))
        .notes(failure.output.lines().chain([failure.error.message()]).map(String::from))),
    }
}

/// The build has shown the same messages.
struct Silent;

impl Reporter for Silent {
    fn notice(&mut self, _: &str) {}

    fn started(&mut self, _: &Job, _: &Reason, _: usize, _: usize) {}

    fn messages(&mut self, _: &Job, _: &str) {}
}
