//! NVIDIA's ELF image.

use std::collections::HashMap;

use object::{Object, ObjectSection, ObjectSymbol};

use super::budget::Budget;
use super::{Kernel, Resources};
use crate::binary::nv_info::{is_kernel, records};
use crate::binary::{Result, number, parse};
use crate::project::arch::{Scope, Sm};

const FRAME_SIZE: u8 = 0x11;
const MIN_STACK_SIZE: u8 = 0x12;
const REGISTER_COUNT: u8 = 0x2f;
const ANNOTATIONS: u8 = 0x55;
const SPILL_ANNOTATION: &[u8] = &[1, 0, 0, 0];
const UNKNOWN_STACK: u64 = 0xffff_ffff;
/// In `.nv.compat`.
const ACCELERATOR_TARGET: u8 = 9;

pub fn read(data: &[u8], budget: &mut Budget) -> Result<(Sm, Vec<Kernel>)> {
    let elf = parse(data).map_err(|_| "a cubin is cut short or corrupt")?;
    let sections: HashMap<_, _> =
        elf.sections().map(|section| (section.name_bytes().unwrap_or_default(), section)).collect();
    let named = |prefix: &str, name: &[u8]| sections.get(&[prefix.as_bytes(), name].concat()[..]);
    let contents = |prefix: &str, name: &[u8]| {
        let bytes = named(prefix, name).map_or(Ok(&[][..]), ObjectSection::data);
        bytes.map_err(|_| "a cubin's section is cut short".to_owned())
    };

    let mut of_symbols = HashMap::new();
    for (attribute, value) in records(contents(".nv.info", b"")?)? {
        if [FRAME_SIZE, MIN_STACK_SIZE, REGISTER_COUNT].contains(&attribute) {
            of_symbols.insert((attribute, number(value, 0, 4)?), number(value, 4, 4)?);
        }
    }
    // CUDA 12.9 marks spills and 12.4 does not. Up to 12.9, the ELF version is that of the toolkit.
    let marks_spills = named(".note.nv.cuinfo", b"").is_some() || number(data, 20, 4)? >= 129;

    let mut kernels = Vec::new();
    for symbol in elf.symbols().filter(is_kernel) {
        let name = symbol.name_bytes().map_err(|_| "a kernel's name is corrupt")?;
        let value = |attribute| of_symbols.get(&(attribute, symbol.index().0 as u64)).copied();
        let own_records = contents(".nv.info.", name)?;
        budget.work(own_records.len() as u64)?;
        let annotations =
            records(own_records)?.into_iter().filter(|(attribute, _)| *attribute == ANNOTATIONS);
        let marks = annotations.flat_map(|(_, value)| value.chunks(8));
        let spills = marks.filter(|mark| mark.starts_with(SPILL_ANNOTATION)).count() as u64;
        let whole_stack = value(MIN_STACK_SIZE).filter(|&size| size != UNKNOWN_STACK);
        let resources = Resources {
            registers: value(REGISTER_COUNT),
            spill_instructions: (marks_spills || spills > 0 || value(FRAME_SIZE) == Some(0))
                .then_some(spills),
            shared: Some(named(".nv.shared.", name).map_or(0, ObjectSection::size)),
            stack: whole_stack.or(value(FRAME_SIZE)),
            stack_may_grow: Some(whole_stack.is_none()),
            ..Resources::default()
        };
        kernels.push(Kernel { symbol: budget.name(name)?, resources });
    }
    Ok((arch(data, contents(".nv.compat", b"")?)?, kernels))
}

/// A cubin for `sm_100f` says `sm_100`, and runs on the same GPUs.
fn arch(data: &[u8], compatibility: &[u8]) -> Result<Sm> {
    let flags = number(data, if number(data, 4, 1)? == 1 { 36 } else { 48 }, 4)? as u32;
    // Version 8 of the ABI moved both, and CUDA 13 moved the `a` again, into a record.
    let (number, flagged) = match number(data, 8, 1)? {
        ..8 => (flags & 0xff, flags & 0x800 != 0),
        _ => (flags >> 8 & 0xff, flags & 8 != 0),
    };
    let recorded = records(compatibility)?.contains(&(ACCELERATOR_TARGET, &[1, 0]));
    Ok(Sm { number, scope: if flagged || recorded { Scope::Exact } else { Scope::Portable } })
}
