//! Runs cicc for only the kernels that an edit reached, and on several cores for a heavy file.
//!
//! The result is the PTX of a whole compile, byte for byte. Wherever that is not certain, the whole compile runs.

mod command;
mod earlier;
mod guard;
mod recompile;
mod shared;
mod split;
mod stub;
pub mod threads;

use std::collections::HashMap;
use std::path::Path;
use std::rc::Rc;

use command::{Command, Part, is_from_front_end};
use earlier::Earlier;

use crate::demangle::readable;
use crate::disk;
use crate::error::Result;
use crate::source::items::Items;
use crate::source::module::Module;
use crate::source::reach::{Hash, Reach, Reached};

/// With less PTX than this, code generation is no noticeable part of cicc's time.
const WORTH_KEEPING: usize = 16 << 10;
const KERNELS: &str = ".kernels";

/// What the job's runner lends.
pub trait Runner {
    /// Runs the job's tool with each list of arguments, side by side. Gives what each printed, and how it ended.
    fn run(&mut self, commands: &[Vec<String>]) -> Vec<(String, Result<()>)>;
    /// Takes up to `most` idle slots for the rest of the job, and gives their number.
    fn widen(&mut self, most: usize) -> usize;
    /// The number of parts that a test demands, whatever the file and the slots.
    fn parts(&self) -> Option<usize>;
    /// What a run of the same command kept under this hash, in a file with this suffix where there is no cache.
    fn recall(&self, suffix: &str, hash: &Hash) -> Option<Vec<u8>>;
    fn keep(&self, suffix: &str, hash: &Hash, bytes: &[u8]);
    /// False where the job has to do all its work, as under `OFFCC_VERIFY`.
    fn may_skip(&self) -> bool;
    /// For `--explain`.
    fn tell(&mut self, text: String);
}

struct Source<'a> {
    command: &'a Command<'a>,
    text: &'a [u8],
    items: &'a Items<'a>,
    reach: &'a Reach<'a>,
    /// By the names of functions in a symbol, which most instances of a template share.
    reached: HashMap<Vec<&'a [u8]>, Rc<Reached>>,
}

/// Gives what cicc printed too, however it ended.
pub fn compile(args: &[String], cwd: &Path, runner: &mut dyn Runner) -> (String, Result<()>) {
    let (messages, result) = if runner.may_skip() {
        compile_kernels(args, cwd, runner)
    } else {
        runner.run(&[args.to_vec()]).remove(0)
    };
    let stub = args.windows(2).find(|pair| pair[0] == "--stub_file_name");
    (messages, result.and_then(|()| stub.map_or(Ok(()), |pair| stub::normalise(&cwd.join(&pair[1])))))
}

fn compile_kernels(args: &[String], cwd: &Path, runner: &mut dyn Runner) -> (String, Result<()>) {
    let whole = |runner: &mut dyn Runner| runner.run(&[args.to_vec()]).remove(0);
    let places =
        args.iter().position(|arg| arg.ends_with(".ii")).zip(args.iter().position(|arg| arg == "-o"));
    let Some(command) = places.map(|(input, output)| Command { args, cwd, input, output: output + 1 }) else {
        return whole(runner);
    };
    let Ok(text) = disk::read(&command.path(command.input)) else { return whole(runner) };
    let items = Items::read(&text);
    let reach = Reach::of(&items);
    let mut source =
        Source { command: &command, text: &text, items: &items, reach: &reach, reached: HashMap::new() };
    if let Err(reason) = reach.check_common() {
        runner.tell(format!("compiles every kernel, because {}", spelt_out(&reason)));
        return whole(runner);
    }
    let kept = runner.recall(KERNELS, &reach.common);
    let earlier = kept.as_deref().and_then(Earlier::decode);
    let recompiled = match &earlier {
        Some(earlier) => source.recompile(earlier, runner),
        None => Err("no earlier compile of some size had the same declarations and flags".to_owned()),
    };
    let joined = recompiled.or_else(|reason| {
        runner.tell(format!("compiles every kernel, because {}", spelt_out(&reason)));
        source.split(runner).inspect_err(|reason| {
            reason
                .iter()
                .for_each(|reason| runner.tell(format!("and in one part, because {}", spelt_out(reason))))
        })
    });
    let (messages, result) = match joined {
        Ok(Part { ptx, messages }) => (messages, disk::write(&command.path(command.output), ptx)),
        Err(_) => whole(runner),
    };
    if result.is_ok() && is_from_front_end(&messages) {
        source.keep(runner);
    }
    (messages, result)
}

/// With the names of C++ in place of symbols.
fn spelt_out(text: &str) -> String {
    Vec::from_iter(text.split(' ').map(readable)).join(" ")
}

impl<'a> Source<'a> {
    fn reached(&mut self, symbol: &str) -> Rc<Reached> {
        let reach = self.reach;
        self.reached
            .entry(reach.names_in(symbol.as_bytes()))
            .or_insert_with(|| reach.of_entry(symbol.as_bytes()).into())
            .clone()
    }

    /// Whether a guard can pick among a kernel's instances, which takes `if constexpr`.
    fn has_instances(&self, kernel: usize) -> bool {
        self.items.functions[kernel].is_template
            && !["--c++03", "--c++11", "--c++14"].iter().any(|flag| self.command.has(flag))
    }

    fn keep(&mut self, runner: &mut dyn Runner) {
        let Ok(ptx) = disk::read_text(&self.command.path(self.command.output)) else { return };
        let Some(module) = (ptx.len() >= WORTH_KEEPING).then(|| Module::read(&ptx)).flatten() else { return };
        let reached = Vec::from_iter(module.kernels().map(|kernel| self.reached(kernel.name)));
        let mut id = self.command.id();
        if memchr::memmem::find(ptx.as_bytes(), &id[..id.len().min(9)]).is_none() {
            id.clear();
        }
        self.keep_obstacle(&module, runner);
        let (sharing, reached) =
            (self.sharing_text(&module), Vec::from_iter(reached.iter().map(|each| &**each)));
        runner.keep(KERNELS, &self.reach.common, &earlier::encode(&ptx, &id, &sharing, self.reach, &reached));
    }
}
