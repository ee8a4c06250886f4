//! Runs cicc for only the kernels that an edit reached, and on several cores for a heavy file.
//!
//! The result is the PTX of a whole compile, byte for byte. Wherever that is not certain, the whole compile runs.

mod earlier;
mod guard;
mod stub;
pub mod threads;

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::{Path, PathBuf};

use earlier::Earlier;
use guard::Keep;

use crate::demangle::readable;
use crate::disk;
use crate::error::Result;
use crate::source::items::Items;
use crate::source::join::{self, Refusal};
use crate::source::module::{Function, Module};
use crate::source::reach::{Hash, Reach, Reached};
use crate::text::{list, unique};

/// With less PTX than this, code generation is no noticeable part of cicc's time.
const WORTH_KEEPING: usize = 16 << 10;
/// The bytes of text that a file's kernels reach, from which it is worth several front ends.
const HEAVY: usize = 160 << 10;
/// What a template counts for, before its instances are known.
const INSTANCES: usize = 16;
const MOST_PARTS: usize = 16;
const MOST_NAMES: usize = 8;
/// Each part has files of its own for these.
const SIDE_OUTPUTS: &[&str] = &["--gen_c_file_name", "--stub_file_name", "--gen_device_file_name"];

/// What the job's runner lends.
pub trait Runner {
    /// Runs the job's tool with each list of arguments, side by side. Gives what each printed, and how it ended.
    fn run(&mut self, commands: &[Vec<String>]) -> Vec<(String, Result<()>)>;
    /// Takes up to `most` idle slots for the rest of the job, and gives their number.
    fn widen(&mut self, most: usize) -> usize;
    /// The number of parts that a test demands, whatever the file and the slots.
    fn parts(&self) -> Option<usize>;
    /// What a run of the same command kept under this hash.
    fn recall(&self, hash: &Hash) -> Option<Vec<u8>>;
    fn keep(&self, hash: &Hash, bytes: &[u8]);
    /// False where the job has to do all its work, as under `OFFCC_VERIFY`.
    fn may_skip(&self) -> bool;
    /// For `--explain`.
    fn tell(&mut self, text: String);
}

/// cicc's command, with the places of its files among the arguments.
struct Command<'a> {
    args: &'a [String],
    cwd: &'a Path,
    input: usize,
    output: usize,
}

/// One run of cicc.
struct Part {
    ptx: String,
    messages: String,
}

struct Source<'a> {
    command: &'a Command<'a>,
    text: &'a [u8],
    items: &'a Items<'a>,
    reach: &'a Reach<'a>,
    /// By the names of functions in a symbol, which most instances of a template share.
    reached: HashMap<Vec<&'a [u8]>, std::rc::Rc<Reached>>,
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
    let kept = runner.recall(&reach.common);
    let earlier = kept.as_deref().and_then(Earlier::decode);
    let earlier = earlier
        .ok_or_else(|| "no earlier compile of some size had the same declarations and flags".to_owned());
    let joined = earlier.and_then(|earlier| source.recompile(&earlier, runner)).or_else(|reason| {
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

/// Those have numbers. A later stage speaks only of the kernels that it gets.
fn is_from_front_end(messages: &str) -> bool {
    let is_known = |line: &str| {
        line.is_empty()
            || line.starts_with([' ', '\t'])
            || line.starts_with("Remark: ")
            || line.contains("): warning #")
    };
    messages.lines().all(is_known) && !messages.contains(guard::NAME)
}

/// With the names of C++ in place of symbols.
fn spelt_out(text: &str) -> String {
    Vec::from_iter(text.split(' ').map(readable)).join(" ")
}

fn names(symbols: impl Iterator<Item = String>) -> String {
    let symbols = unique(symbols);
    let more = symbols.len().saturating_sub(MOST_NAMES);
    list(symbols.into_iter().take(MOST_NAMES).chain((more > 0).then(|| format!("and {more} more"))))
}

impl Command<'_> {
    fn path(&self, at: usize) -> PathBuf {
        self.cwd.join(&self.args[at])
    }

    fn has(&self, flag: &str) -> bool {
        self.args.iter().any(|arg| arg == flag)
    }

    fn id(&self) -> Vec<u8> {
        let at = self.args.iter().position(|arg| arg == "--module_id_file_name");
        at.and_then(|at| disk::read(&self.path(at + 1)).ok()).unwrap_or_default()
    }

    /// Compiles each text. The first writes the stub.
    fn run(&self, texts: &[Vec<u8>], runner: &mut dyn Runner) -> std::result::Result<Vec<Part>, Refusal> {
        let makes_id = self.has("--gen_module_id_file");
        let is_own = |part: usize, at: usize| {
            let flag = &*self.args[at.saturating_sub(1)];
            [self.input, self.output].contains(&at)
                || part > 0 && (SIDE_OUTPUTS.contains(&flag) || makes_id && flag == "--module_id_file_name")
        };
        let command = |part| {
            let arg = |(at, arg): (usize, &String)| match arg.rsplit_once('.').filter(|_| is_own(part, at)) {
                Some((stem, extension)) => format!("{stem}.part{part}.{extension}"),
                None => arg.clone(),
            };
            Vec::from_iter(self.args.iter().enumerate().map(arg))
        };
        let commands = Vec::from_iter((0..texts.len()).map(command));
        let written = commands
            .iter()
            .zip(texts)
            .try_for_each(|(args, text)| disk::write(&self.cwd.join(&args[self.input]), text));
        let part = |(args, (messages, result)): (&Vec<String>, (String, Result<()>))| {
            let ptx = result
                .and_then(|()| disk::read_text(&self.cwd.join(&args[self.output])))
                .or(Err("it has an error"))?;
            is_from_front_end(&messages)
                .then_some(Part { ptx, messages })
                .ok_or("it has a warning that only the whole compile gives right")
        };
        let parts = written
            .or(Err("its parts cannot be written"))
            .and_then(|()| commands.iter().zip(runner.run(&commands)).map(part).collect());
        let own =
            commands.iter().flat_map(|args| args.iter().zip(self.args).filter(|(own, usual)| own != usual));
        own.for_each(|(path, _)| drop(disk::remove(&self.cwd.join(path))));
        parts.map_err(String::from)
    }
}

fn read(parts: &[Part]) -> std::result::Result<Vec<Module<'_>>, Refusal> {
    parts
        .iter()
        .map(|part| Module::read(&part.ptx))
        .collect::<Option<_>>()
        .ok_or_else(|| "its PTX has a form that offcc does not know".to_owned())
}

/// The kernels that got code, by their symbols.
fn compiled<'m, 'a>(modules: &'m [Module<'a>]) -> HashMap<&'a str, (&'m Module<'a>, Function<'a>)> {
    let all = modules
        .iter()
        .flat_map(|module| module.kernels().map(move |kernel| (kernel.name, (module, *kernel))));
    all.filter(|(_, (_, kernel))| guard::skipped(kernel).is_none()).collect()
}

impl<'a> Source<'a> {
    fn reached(&mut self, symbol: &str) -> std::rc::Rc<Reached> {
        let reach = self.reach;
        self.reached
            .entry(reach.names_in(symbol.as_bytes()))
            .or_insert_with(|| reach.of_entry(symbol.as_bytes()).into())
            .clone()
    }

    fn keep(&mut self, runner: &mut dyn Runner) {
        let Ok(ptx) = disk::read_text(&self.command.path(self.command.output)) else { return };
        let Some(module) = (ptx.len() >= WORTH_KEEPING).then(|| Module::read(&ptx)).flatten() else { return };
        let reached = Vec::from_iter(module.kernels().map(|kernel| self.reached(kernel.name)));
        let mut id = self.command.id();
        if memchr::memmem::find(ptx.as_bytes(), &id[..id.len().min(9)]).is_none() {
            id.clear();
        }
        runner.keep(
            &self.reach.common,
            &earlier::encode(&ptx, &id, self.reach, &Vec::from_iter(reached.iter().map(|each| &**each))),
        );
    }

    /// The earlier kernels that have to be compiled again.
    fn outdated<'e>(&mut self, earlier: &Earlier<'e>) -> std::result::Result<HashSet<&'e str>, Refusal> {
        let mut outdated = HashSet::new();
        for kernel in earlier.module.kernels() {
            let (now, then) =
                (self.reached(kernel.name), earlier.kernels.get(kernel.name).ok_or("its record is damaged")?);
            self.reach.check(now.functions.iter().copied())?;
            if now.literals != then[1] && join::has_strings(&earlier.module) {
                return Err(
                    "a string literal has changed, and those are numbered through the module".to_owned()
                );
            }
            let is_known = !self.reach.kernels_of(kernel.name.as_bytes()).is_empty();
            outdated.extend((now.hash != then[0] || !is_known).then_some(kernel.name));
        }
        Ok(outdated)
    }

    fn recompile(
        &mut self,
        earlier: &Earlier,
        runner: &mut dyn Runner,
    ) -> std::result::Result<Part, Refusal> {
        join::check(&earlier.module)?;
        let outdated = self.outdated(earlier)?;
        if outdated.len() == earlier.kernels.len() {
            return Err(format!(
                "the edit of {} reaches them all",
                self.edited(earlier, outdated.iter().copied())
            ));
        }
        // For each definition, how many of its earlier instances there are, and how many are outdated.
        let mut counts: HashMap<usize, (usize, usize)> = HashMap::new();
        for kernel in earlier.module.kernels() {
            for at in self.reach.kernels_of(kernel.name.as_bytes()) {
                let (all, old) = counts.entry(at).or_default();
                (*all, *old) = (*all + 1, *old + usize::from(outdated.contains(kernel.name)));
            }
        }
        let first = |at: usize| match counts.get(&at) {
            // Picking some instances takes a second run of the front end.
            Some(&(all, old)) if self.items.functions[at].is_template && 2 * old < all => Keep::Ask,
            Some((_, 0)) => Keep::None,
            _ => Keep::All,
        };
        let mut parts = self.command.run(&[guard::apply(self.text, self.items, first)], runner)?;
        let mut wanted: BTreeMap<usize, Vec<u32>> = BTreeMap::new();
        for kernel in read(&parts)?[0]
            .kernels()
            .filter(|kernel| outdated.contains(kernel.name) || !earlier.kernels.contains_key(kernel.name))
        {
            guard::skipped(kernel).into_iter().for_each(|(at, id)| wanted.entry(at).or_default().push(id));
        }
        if !wanted.is_empty() {
            let second = |at: usize| match wanted.get(&at) {
                Some(ids) if first(at) == Keep::Ask => Keep::Only(ids.clone()),
                Some(_) => Keep::All,
                None => Keep::None,
            };
            parts.extend(self.command.run(&[guard::apply(self.text, self.items, second)], runner)?);
        }
        if !earlier.id.is_empty() && earlier.id != self.command.id() {
            return Err("its module id has changed".to_owned());
        }

        let modules = read(&parts)?;
        let fresh = compiled(&modules);
        let mut kernels = Vec::new();
        let old: HashMap<&str, &Function> =
            earlier.module.kernels().map(|kernel| (kernel.name, kernel)).collect();
        for name in modules[0].kernels().map(|kernel| kernel.name) {
            let reached = self.reached(name);
            self.reach.check(reached.functions.iter().copied())?;
            kernels.push(match (fresh.get(name), old.get(name).filter(|_| !outdated.contains(name))) {
                (Some(fresh), _) => *fresh,
                (None, Some(kernel)) => (&earlier.module, **kernel),
                (None, None) => return Err(format!("{} could not be picked out", readable(name))),
            });
        }
        // Where none is compiled and none has gone, the module is as it was.
        if !fresh.is_empty() || kernels.len() != old.len() {
            self.check_shared(&kernels)?;
        }
        let ptx = join::join(&kernels, &Vec::from_iter(&modules), Some(&earlier.module))?;
        let again = Vec::from_iter(
            kernels.iter().map(|(_, kernel)| kernel.name).filter(|name| fresh.contains_key(name)),
        );
        runner.tell(match again.len() {
            0 => format!("compiles none of its {} kernels, since the edit reaches none", kernels.len()),
            count => format!(
                "compiles {count} of its {} kernels, for {}: {}",
                kernels.len(),
                Some(self.edited(earlier, again.iter().copied()))
                    .filter(|names| !names.is_empty())
                    .map_or("new instances".to_owned(), |names| format!("the edit of {names}")),
                self.kernel_names(&again)
            ),
        });
        Ok(Part { ptx, messages: parts[0].messages.clone() })
    }

    /// `add, scale (12 instances)`
    fn kernel_names(&self, symbols: &[&str]) -> String {
        let name = |symbol: &&str| match self.reach.kernels_of(symbol.as_bytes()).first() {
            Some(&at) => String::from_utf8_lossy(self.items.functions[at].name).into_owned(),
            None => readable(symbol),
        };
        let all = Vec::from_iter(symbols.iter().map(name));
        names(unique(&all).into_iter().map(|name| match all.iter().filter(|other| *other == name).count() {
            1 => name.clone(),
            count => format!("{name} ({count} instances)"),
        }))
    }

    /// The functions that these kernels reach, and that are not as they were.
    fn edited<'s>(&mut self, earlier: &Earlier, symbols: impl Iterator<Item = &'s str>) -> String {
        let mut reached = Vec::from_iter(symbols.flat_map(|symbol| self.reached(symbol).functions.clone()));
        reached.sort_unstable();
        reached.retain(|&at| !earlier.functions.contains(self.reach.hash(at)));
        names(
            reached.into_iter().map(|at| String::from_utf8_lossy(self.items.functions[at].name).into_owned()),
        )
    }

    /// cicc moves a shared variable into its only kernel, and drops one that nothing reads.
    fn check_shared(&mut self, kernels: &[(&Module, Function)]) -> std::result::Result<(), Refusal> {
        for (module, kernel) in kernels {
            let reached = self.reached(kernel.name);
            let mut helpers = reached
                .functions
                .iter()
                .map(|&at| &self.items.functions[at])
                .filter(|function| self.reach.uses_body(function));
            let helper =
                helpers.find(|helper| helper.has_shared && !helper.body.names.contains(&&b"extern"[..]));
            let name = helper.map(|helper| String::from_utf8_lossy(helper.name).into_owned());
            if let Some(name) = name.or_else(|| join::foreign_shared(module, kernel).map(String::from)) {
                return Err(format!("{name} has shared memory outside a kernel"));
            }
        }
        Ok(())
    }

    /// Compiles every kernel, in as many parts as there are idle slots. Gives no reason where it does not try.
    fn split(&mut self, runner: &mut dyn Runner) -> std::result::Result<Part, Option<Refusal>> {
        let functions = &self.items.functions;
        let kernels = (0..functions.len()).filter(|&at| functions[at].is_kernel);
        let mut weights = Vec::new();
        for at in kernels {
            let reached = self.reach.of_entry(functions[at].name);
            self.reach.check(reached.functions.iter().copied()).or(Err(None))?;
            let size: usize = reached.functions.iter().map(|&at| functions[at].body.bytes.len()).sum();
            weights.push((if functions[at].is_template { INSTANCES * size } else { size }, at));
        }
        let most = weights
            .iter()
            .map(|&(_, at)| if functions[at].is_template { INSTANCES } else { 1 })
            .sum::<usize>()
            .min(MOST_PARTS);
        let is_heavy = weights.iter().map(|(weight, _)| weight).sum::<usize>() >= HEAVY;
        // With no external kernel to name the module after, each part would use its own process id.
        let is_external = |&(_, at): &(usize, usize)| {
            !functions[at].is_template && !functions[at].head.names.contains(&&b"static"[..])
        };
        let has_one_id = !self.command.has("--gen_module_id_file")
            || self.command.has("--frandom-seed")
            || weights.iter().any(is_external);
        let count = match runner.parts() {
            None if is_heavy && most > 1 && has_one_id => 1 + runner.widen(most - 1),
            parts => parts.unwrap_or(1),
        };
        if count <= 1 {
            return Err(None);
        }
        // Each plain kernel goes to the lightest part so far, the heaviest first.
        weights.sort_unstable_by(|a, b| b.cmp(a));
        let (mut loads, mut owners) = (vec![0; count], HashMap::new());
        for (weight, at) in weights.into_iter().filter(|&(_, at)| !functions[at].is_template) {
            let part = (0..count).min_by_key(|&part| loads[part]).unwrap_or(0);
            loads[part] += weight;
            owners.insert(at, part);
        }
        let text = |part| {
            guard::apply(self.text, self.items, |at| match owners.get(&at) {
                Some(&owner) if owner == part => Keep::All,
                Some(_) => Keep::None,
                None => Keep::Share(part, count),
            })
        };
        let parts = self.command.run(&Vec::from_iter((0..count).map(text)), runner)?;
        let modules = read(&parts)?;
        let fresh = compiled(&modules);
        let kernels: Option<Vec<_>> =
            modules[0].kernels().map(|kernel| fresh.get(kernel.name).copied()).collect();
        let kernels = kernels.ok_or_else(|| "its parts name their kernels differently".to_owned())?;
        self.check_shared(&kernels)?;
        let ptx = join::join(&kernels, &Vec::from_iter(&modules), None)?;
        runner.tell(format!("in {count} parts, side by side"));
        Ok(Part { ptx, messages: parts[0].messages.clone() })
    }
}
