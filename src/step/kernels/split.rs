//! Spreads the kernels of a heavy file over the idle slots.

use std::collections::HashMap;

use super::command::{Part, compiled, read};
use super::guard::{self, Keep};
use super::{Runner, Source, shared};
use crate::source::join::{self, Refusal};
use crate::source::module::Module;
use crate::text::unique;

/// The bytes of text that a file's kernels reach, from which it is worth several front ends.
const HEAVY: usize = 160 << 10;
/// What a template counts for, before its instances are known.
const INSTANCES: usize = 16;
const MOST_PARTS: usize = 16;
/// Holds why the source's last PTX could not have been joined from parts, whatever its declarations were.
const OBSTACLE: &str = ".obstacle";

impl Source<'_> {
    /// Compiles every kernel, in as many parts as there are idle slots. Gives no reason where it does not try.
    pub(super) fn split(&mut self, runner: &mut dyn Runner) -> Result<Part, Option<Refusal>> {
        let functions = &self.items.functions;
        let kernels = (0..functions.len()).filter(|&at| functions[at].is_kernel);
        let (mut weights, mut helpers) = (Vec::new(), Vec::new());
        for at in kernels {
            let reached = self.reach.of_entry(functions[at].name);
            helpers.extend(&reached.functions);
            let size: usize = reached.functions.iter().map(|&at| functions[at].body.bytes.len()).sum();
            weights.push((if functions[at].is_template { INSTANCES * size } else { size }, at));
        }
        let most = weights
            .iter()
            .map(|&(_, at)| if self.has_instances(at) { INSTANCES } else { 1 })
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
        if !(is_heavy && most > 1 && has_one_id || runner.parts().is_some()) {
            return Err(None);
        }
        self.foresee(&unique(helpers), runner)?;
        let count = runner.parts().unwrap_or_else(|| 1 + runner.widen(most - 1));
        if count <= 1 {
            return Err(None);
        }
        // Each plain kernel goes to the lightest part so far, the heaviest first.
        weights.sort_unstable_by(|a, b| b.cmp(a));
        let (mut loads, mut owners) = (vec![0; count], HashMap::new());
        for (weight, at) in weights.into_iter().filter(|&(_, at)| !self.has_instances(at)) {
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
        self.check_unshared(&kernels)?;
        let ptx = join::join(&kernels, &Vec::from_iter(&modules), None)?;
        runner.tell(format!("in {count} parts, side by side"));
        Ok(Part { ptx, messages: parts[0].messages.clone() })
    }

    /// Parts that cannot be joined are lost time, so this refuses what the text or an earlier compile gives away.
    fn foresee(&mut self, reached: &[usize], runner: &dyn Runner) -> Result<(), Refusal> {
        self.reach.check(reached.iter().copied())?;
        let mut asserting = 0;
        for function in reached.iter().map(|&at| &self.items.functions[at]) {
            let name = String::from_utf8_lossy(function.name);
            if self.reach.shares_memory(function) {
                return Err(shared::refusal(&name));
            }
            let is_run = self.reach.uses_body(function);
            if function.is_noinline && is_run {
                return Err(format!("{name} is not inlined, so its code depends on all its callers"));
            }
            let asserts =
                (is_run || function.is_kernel) && function.body.names.contains(&&b"__PRETTY_FUNCTION__"[..]);
            asserting += usize::from(asserts) * if function.is_template { INSTANCES } else { 1 };
        }
        let known = runner.recall(OBSTACLE, &[0; 32]).filter(|reason| !reason.is_empty());
        let known = known.map(|reason| String::from_utf8_lossy(&reason).into_owned());
        known.or_else(|| (asserting > 1).then(|| join::NAMES.to_owned())).map_or(Ok(()), Err)
    }

    pub(super) fn keep_obstacle(&mut self, module: &Module, runner: &dyn Runner) {
        let kernels = Vec::from_iter(module.kernels().map(|kernel| (module, *kernel)));
        let checked =
            join::check(module).and(join::check_names(module)).and_then(|()| self.check_unshared(&kernels));
        runner.keep(OBSTACLE, &[0; 32], checked.err().unwrap_or_default().as_bytes());
    }
}
