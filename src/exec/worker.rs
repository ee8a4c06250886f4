//! What a thread does for one job: it runs it, measures it, and records and caches a good result.

use std::borrow::Cow;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Instant;

use super::lending::Loan;
use super::process::{self, Processes};
use super::{Span, launch};
use crate::children::Group;
use crate::error::{Error, Result};
use crate::graph::{File, Graph};
use crate::incremental::{Freshness, Results};

pub struct Ended {
    pub span: Span,
    pub output: String,
    /// The outputs that its listing names.
    pub listed: Vec<File>,
    pub notes: Vec<String>,
    pub result: Result<()>,
}

pub fn perform(
    graph: &Graph,
    index: usize,
    skips_launcher: bool,
    freshness: &Freshness,
    results: Option<&Results>,
    group: &Group,
    widen: &(dyn Fn(usize) -> usize + Sync),
) -> Ended {
    let (job, start) = (&graph.jobs[index], Instant::now());
    let mut processes = Processes::new(group);
    let before = freshness.start(job);
    let dirs = freshness.dirs();
    let command = if skips_launcher { Cow::Borrowed(job) } else { launch::wrapped(job, dirs) };
    let loan = job.by_kernel.then(|| Loan {
        widen,
        key: freshness.command_key(job),
        store: results.map(Results::store),
    });
    // The scheduler would wait for ever for a thread that ends without a word.
    let execute = AssertUnwindSafe(|| process::execute(&command, dirs, &mut processes, loan.as_ref()));
    let (output, result) = catch_unwind(execute).unwrap_or_else(|_| {
        (String::new(), Err(Error::build("offcc itself failed").help("report this, with the message above")))
    });
    let listed = result.as_ref().map(|success| success.listed.clone()).unwrap_or_default();
    let result = result.map(|success| match results.filter(|results| results.takes(job)) {
        Some(results) => results.finish(job, before, &success, &output),
        None => freshness.finish(job, before, &success),
    });
    let span = Span {
        job: index,
        start,
        end: Instant::now(),
        usage: processes.usage,
        status: processes.status,
        has_failed: result.is_err(),
    };
    Ended { span, output, listed, notes: processes.notes, result }
}
