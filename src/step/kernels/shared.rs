//! Shared variables outside kernels, which tie the code of all their users together.
//!
//! cicc moves such a variable into its only kernel, drops one that nothing reads, and lays a kernel's out in the order in
//! which their functions were instantiated. So its users are compiled apart only after a whole compile has given each of
//! them variables of its own, and only while all the text that leads to those stays as it is.

use super::Source;
use super::earlier::Earlier;
use crate::source::join::{self, Refusal};
use crate::source::module::{Function, Module};
use crate::source::reach::Hash;

type Kernel<'m, 'a> = (&'m Module<'a>, Function<'a>);

pub fn refusal(name: &str) -> Refusal {
    format!("{name} has shared memory outside a kernel")
}

impl Source<'_> {
    /// The names of the functions with shared variables that a kernel reaches.
    pub(super) fn sharing_helpers(&mut self, symbol: &str) -> Vec<String> {
        let reached = self.reached(symbol);
        let functions = reached.functions.iter().map(|&at| &self.items.functions[at]);
        let helpers = functions.filter(|function| self.reach.shares_memory(function));
        helpers.map(|helper| String::from_utf8_lossy(helper.name).into_owned()).collect()
    }

    /// Of the text that leads to those functions, if any kernel of `module` reaches one.
    pub(super) fn sharing_text(&mut self, module: &Module) -> Hash {
        let is_reached = module.kernels().any(|kernel| !self.sharing_helpers(kernel.name).is_empty());
        if is_reached { self.reach.of_shared_memory() } else { Hash::default() }
    }

    /// For kernels that no whole compile has placed.
    pub(super) fn check_unshared(&mut self, kernels: &[Kernel]) -> Result<(), Refusal> {
        for (module, kernel) in kernels {
            let variable = join::foreign_shared(module, kernel).first().map(|each| each.name.to_owned());
            if let Some(name) = self.sharing_helpers(kernel.name).pop().or(variable) {
                return Err(refusal(&name));
            }
        }
        Ok(())
    }

    /// Whether the `outdated` kernels of an earlier compile have variables of their own.
    pub(super) fn check_sharing(&mut self, earlier: &Earlier, outdated: &[&str]) -> Result<(), Refusal> {
        let module = &earlier.module;
        if self.sharing_text(module) != earlier.sharing {
            return Err("the edit is on the way to shared memory outside a kernel".to_owned());
        }
        for kernel in module.kernels().filter(|_| !outdated.is_empty()) {
            let (helpers, variables) =
                (self.sharing_helpers(kernel.name), join::foreign_shared(module, kernel));
            let is_in =
                |helper: &str, variable: &str| variable.contains(&format!("{}{helper}", helper.len()));
            // Any kernel may reach one that belongs to none of these functions.
            let stray = variables.iter().find(|each| !helpers.iter().any(|helper| is_in(helper, each.name)));
            if let Some(variable) = stray {
                return Err(refusal(variable.name));
            }
            let is_own = |helper: &&String| {
                let mut own = variables.iter().filter(|each| is_in(helper, each.name)).peekable();
                own.peek().is_some() && own.all(|each| each.is_demoted())
            };
            if let Some(helper) =
                helpers.iter().find(|helper| outdated.contains(&kernel.name) && !is_own(helper))
            {
                return Err(refusal(helper));
            }
        }
        Ok(())
    }

    /// Whether `kernels` have the shared variables that the earlier ones had.
    pub(super) fn check_same_sharing(
        &mut self,
        earlier: &Earlier,
        kernels: &[Kernel],
    ) -> Result<(), Refusal> {
        let before = Vec::from_iter(earlier.module.kernels().map(|kernel| (&earlier.module, *kernel)));
        if self.check_unshared(&before).is_ok() {
            return self.check_unshared(kernels);
        }
        let mut users = |kernels: &[Kernel]| {
            let variables = kernels.iter().map(|(module, kernel)| {
                let names = join::shared(module, kernel).into_iter().map(|each| each.name.to_owned());
                (kernel.name.to_owned(), self.sharing_helpers(kernel.name), Vec::from_iter(names))
            });
            Vec::from_iter(variables.filter(|(_, helpers, names)| !helpers.is_empty() || !names.is_empty()))
        };
        match users(&before) == users(kernels) {
            true => Ok(()),
            false => Err("its kernels share other memory than before".to_owned()),
        }
    }
}
