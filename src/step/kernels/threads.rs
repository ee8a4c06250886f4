//! Lets ptxas assemble a large module's kernels on the idle slots. Its machine code stays the same.

use std::path::Path;

use super::Runner;
use crate::disk::{self, Stamp};
use crate::error::Result;

/// About two seconds of work.
const LARGE: u64 = 1 << 20;
/// With one digit, the cubin has the same size for any number.
const MOST: usize = 9;

pub fn assemble(args: &[String], cwd: &Path, runner: &mut dyn Runner) -> (String, Result<()>) {
    let path = |ending: &str| args.iter().find(|arg| arg.ends_with(ending)).map(|arg| cwd.join(arg));
    let is_large = path(".ptx").and_then(|ptx| Stamp::of(&ptx)).is_some_and(|stamp| stamp.size >= LARGE);
    let Some(cubin) = path(".cubin").filter(|_| is_large) else {
        return runner.run(&[args.to_vec()]).remove(0);
    };
    let threads = 1 + runner.widen(MOST - 1);
    let mut run = |threads| runner.run(&[[args, &[format!("--split-compile={threads}")]].concat()]).remove(0);
    match run(threads) {
        ended if threads == 1 => ended,
        (messages, Ok(())) if messages.is_empty() => (messages, record_one_thread(&cubin, threads)),
        // Its threads would print in any order.
        _ => run(1),
    }
}

/// From CUDA 13.0 on a cubin has a note with ptxas's options, which must not depend on the machine's load.
fn record_one_thread(cubin: &Path, threads: usize) -> Result<()> {
    let (mut bytes, option) = (disk::read(cubin)?, format!(" -split-compile {threads} "));
    let Some(at) = memchr::memmem::find(&bytes, option.as_bytes()) else { return Ok(()) };
    bytes[at + option.len() - 2] = b'1';
    disk::write(cubin, bytes)
}
