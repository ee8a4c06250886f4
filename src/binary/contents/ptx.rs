//! PTX: its version, target and kernels. Registers and memory are settled only when it is compiled.

use memchr::{memchr, memmem};

use super::budget::Budget;
use super::{Kernel, Resources};
use crate::binary::Result;
use crate::project::arch::{Arch, Sm};
use crate::source::ptx::{past_body, past_spaces, word};

pub struct Module {
    pub version: String,
    pub arch: Sm,
    pub kernels: Vec<Kernel>,
}

pub fn starts(data: &[u8]) -> bool {
    past_spaces(data).starts_with(b".version")
}

/// The comments at the top can be longer than `head`.
pub fn may_start(head: &[u8]) -> bool {
    !head.is_empty() && (starts(head) || b".version".starts_with(past_spaces(head)))
}

pub fn read(data: &[u8], budget: &mut Budget) -> Result<Module> {
    let mut rest = &data[..memchr(0, data).unwrap_or(data.len())];
    let [_, version, directive, target] = [(); 4].map(|()| word(&mut rest));
    let arch = std::str::from_utf8(target).ok().and_then(|target| {
        Arch::from_tool(&target.replace("compute_", "sm_"))?.sm().filter(|_| directive == b".target")
    });
    let arch = arch.ok_or("its PTX names no target")?;
    let version = budget.name(version)?;

    // Kernels are declared outside all braces, so bodies, which are nearly all of the text, are only skipped.
    let mut kernels = Vec::new();
    let mut entry = None;
    let mut is_complete = true;
    loop {
        match word(&mut rest) {
            b"" if is_complete => return Ok(Module { version, arch, kernels }),
            b"" => return Err(CUT_SHORT.to_owned()),
            b".entry" => (entry, is_complete) = (Some(word(&mut rest)), false),
            b";" => (entry, is_complete) = (None, true),
            b"{" => {
                (rest, is_complete) = (past_body(rest).ok_or(CUT_SHORT)?, true);
                if let Some(name) = entry.take() {
                    kernels.push(Kernel { symbol: budget.name(name)?, resources: Resources::default() });
                }
            }
            b".visible" | b".weak" | b".extern" | b".func" => is_complete = false,
            _ => {}
        }
    }
}

/// Where the module that `data` starts with ends. A Rust string has no mark at its end, so that is after the
/// last function before the next module, the next zero or the next brace that is never closed.
pub fn length(data: &[u8], budget: &mut Budget) -> Result<usize> {
    let text = &data[..memmem::find(&data[1..], b".version ").map_or(data.len(), |next| next + 1)];
    budget.work(text.len() as u64)?;
    let text = &text[..memchr(0, text).unwrap_or(text.len())];
    let (mut rest, mut length, mut is_function) = (text, 0, false);
    loop {
        match word(&mut rest) {
            b"" => return Ok(length),
            b".entry" | b".func" => is_function = true,
            b"{" => {
                let Some(after) = past_body(rest) else { return Ok(length) };
                rest = after;
                if std::mem::take(&mut is_function) {
                    length = text.len() - rest.len();
                }
            }
            _ => {}
        }
    }
}

const CUT_SHORT: &str = "its PTX is cut short";
