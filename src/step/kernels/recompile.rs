//! Compiles the kernels that an edit reached, and takes the others from the earlier compile.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::command::{Part, compiled, read};
use super::earlier::Earlier;
use super::guard::{self, Keep};
use super::{Runner, Source};
use crate::demangle::readable;
use crate::source::join::{self, Refusal};
use crate::source::module::Function;
use crate::text::{list, unique};

const MOST_NAMES: usize = 8;

fn names(symbols: impl Iterator<Item = String>) -> String {
    let symbols = unique(symbols);
    let more = symbols.len().saturating_sub(MOST_NAMES);
    list(symbols.into_iter().take(MOST_NAMES).chain((more > 0).then(|| format!("and {more} more"))))
}

impl Source<'_> {
    /// The earlier kernels that have to be compiled again.
    fn outdated<'e>(&mut self, earlier: &Earlier<'e>) -> Result<HashSet<&'e str>, Refusal> {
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

    pub(super) fn recompile(&mut self, earlier: &Earlier, runner: &mut dyn Runner) -> Result<Part, Refusal> {
        join::check(&earlier.module)?;
        let outdated = self.outdated(earlier)?;
        if outdated.len() == earlier.kernels.len() {
            return Err(format!(
                "the edit of {} reaches them all",
                self.edited(earlier, outdated.iter().copied())
            ));
        }
        self.check_sharing(earlier, &Vec::from_iter(outdated.iter().copied()))?;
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
            Some(&(all, old)) if self.has_instances(at) && 2 * old < all => Keep::Ask,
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
            self.check_sharing(earlier, &Vec::from_iter(fresh.keys().copied()))?;
            self.check_same_sharing(earlier, &kernels)?;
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
}
