//! Code that cannot be moved, in a shared library or a position-independent program.

use std::collections::HashMap;

use super::abi::readable;
use super::{Case, Fault};
use crate::check::object::{Addressing, Reference, State};
use crate::check::resolve::Taken;
use crate::check::{Extent, Finding, Output, Source};
use crate::error::Error;

/// How the names begin that the linker and the compiler's start files define inside each output.
const LINKERS_OWN: &str = "_GLOBAL_OFFSET_TABLE_ _DYNAMIC _TLS_MODULE_BASE_ __dso_handle __ehdr_start __start_ \
    __stop_ __init_array_ __fini_array_ __preinit_array_ __rela_iplt_ __executable_start __TMC_END__ __cpu_ __aarch64_";

/// What all the objects say of a global symbol.
#[derive(Clone, Copy, Default)]
struct Binding {
    is_defined: bool,
    is_needed: bool,
    is_absolute: bool,
    is_hidden: bool,
}

pub fn check(case: &Case) -> Vec<Finding> {
    let objects = || case.resolved.taken.iter().filter(|each| !each.object.is_shared);
    if !matches!(case.link.output, Output::Pie | Output::Shared) {
        return Vec::new();
    }
    let references = objects().flat_map(|each| &each.object.references).filter(|each| each.is_global);
    let mut bindings: HashMap<&str, Binding> =
        references.map(|each| (&*each.target, Binding::default())).collect();
    for symbol in objects().flat_map(|each| &each.object.symbols) {
        if let Some(binding) = bindings.get_mut(&*symbol.name) {
            binding.is_defined |= symbol.is_defined();
            binding.is_needed |= symbol.state == State::Needed;
            binding.is_absolute |= symbol.state == State::Absolute;
            binding.is_hidden |= symbol.is_hidden;
        }
    }
    case.findings(objects().filter_map(|culprit| {
        let judged = culprit.object.references.iter().filter_map(|reference| {
            let binding = reference.is_global.then(|| bindings[&*reference.target]);
            Some((is_fatal(case, reference, binding)?, reference))
        });
        let (is_fatal, reference) = judged.min_by_key(|(is_fatal, _)| !is_fatal)?;
        let error = explain(case, culprit, reference);
        Some(Fault { culprit, kind: String::new(), is_fatal: is_fatal && !case.link.line.is_lenient, error })
    }))
}

/// `None` if all linkers take it, and false if only some do.
fn is_fatal(case: &Case, reference: &Reference, binding: Option<Binding>) -> Option<bool> {
    let (line, is_shared) = (&case.link.line, case.link.output == Output::Shared);
    let local = Binding { is_defined: true, is_hidden: true, ..Binding::default() };
    let Binding { is_defined, is_needed, is_absolute, is_hidden } = binding.unwrap_or(local);
    // A number needs no moving, and a weak symbol that is missing is the number zero.
    if is_absolute || !is_defined && !is_needed {
        return None;
    }
    let is_known = is_defined || !case.may_lack_inputs();
    match reference.kind {
        // For aarch64, GNU ld takes an undefined symbol in 32 bits for a number.
        Addressing::Narrow => Some(is_defined || reference.relocation != "R_AARCH64_ABS32"),
        // GNU ld has the loader write to the code, and lld refuses.
        Addressing::Text => (!line.allows_text_relocations).then_some(false),
        // For aarch64, GNU ld makes a library that uses the program's variables for its own.
        Addressing::ThreadLocal => is_shared.then_some(reference.relocation.contains("X86_64")),
        Addressing::Direct => {
            let is_local = is_hidden
                || is_defined && line.binds_locally
                || !is_defined && LINKERS_OWN.split(' ').any(|start| reference.target.starts_with(start));
            (is_shared && !is_local).then_some(is_known)
        }
    }
}

fn explain(case: &Case, culprit: &Taken, reference: &Reference) -> Error {
    let (link, input) = (case.link, case.input(culprit));
    let (output, other) = match (link.output, link.extent) {
        (Output::Shared, _) => ("a shared library", ""),
        (_, Extent::Crate) => {
            ("a Rust program, which is a PIE", ", or link no PIE: RUSTFLAGS=\"-C relocation-model=static\"")
        }
        (_, Extent::Asked) => {
            ("a position-independent program (PIE)", ", or link with -no-pie and check with --pic=false")
        }
        _ => ("a position-independent program (PIE)", ", or link no PIE: pic = false, or -no-pie"),
    };
    let fix = match input.source {
        Source::Own => format!("compile {} with -fPIC, which pic = true does", input.name),
        _ => format!("rebuild {} with -fPIC", input.name),
    };
    let mut error =
        Error::build(format!("{} was not compiled with -fPIC, so it cannot go into {output}", culprit.label))
            .note(format!(
                "it has the relocation {} against `{}`",
                reference.relocation,
                readable(&reference.target)
            ));
    if matches!(reference.kind, Addressing::Direct | Addressing::ThreadLocal) {
        error = error.note("-fPIE, which many compilers use by default, is enough only for a program");
    }
    error.help(fix + other)
}
