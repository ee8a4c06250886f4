//! What a compile leaves for the next one of that source: its PTX, and what each kernel reached.

use std::collections::{HashMap, HashSet};

use crate::cache::Fields;
use crate::source::module::Module;
use crate::source::reach::{Hash, Reach, Reached};

pub struct Earlier<'a> {
    pub module: Module<'a>,
    /// The module id, if the PTX shows it.
    pub id: &'a [u8],
    /// Of the text that leads to shared variables outside kernels.
    pub sharing: Hash,
    /// By symbol, the hashes of its text and of its literals.
    pub kernels: HashMap<&'a str, &'a [Hash]>,
    /// Of the functions that any kernel reached.
    pub functions: HashSet<Hash>,
}

/// `reached` is for each kernel of `ptx`, in order.
pub fn encode(ptx: &str, id: &[u8], sharing: &Hash, reach: &Reach, reached: &[&Reached]) -> Vec<u8> {
    let kernels = Vec::from_iter(reached.iter().flat_map(|reached| [reached.hash, reached.literals]));
    let functions =
        crate::text::unique(reached.iter().flat_map(|reached| &reached.functions).map(|&at| *reach.hash(at)));
    Fields::pack([ptx.as_bytes(), id, sharing, kernels.as_flattened(), functions.as_flattened()])
}

impl<'a> Earlier<'a> {
    pub fn decode(bytes: &'a [u8]) -> Option<Self> {
        let [ptx, id, sharing, kernels, functions] = Fields::split(bytes)?[..] else { return None };
        let module = Module::read(std::str::from_utf8(ptx).ok()?)?;
        let kernels =
            module.kernels().map(|kernel| kernel.name).zip(kernels.as_chunks().0.chunks_exact(2)).collect();
        Some(Self {
            module,
            id,
            sharing: sharing.try_into().ok()?,
            kernels,
            functions: functions.as_chunks().0.iter().copied().collect(),
        })
    }
}
