//! AMD's code object, as "User Guide for AMDGPU Backend" in LLVM's manual describes it.

use object::read::elf::{ElfFile64, SectionHeader};
use object::{Endianness, File};
use rmp::decode::{read_array_len, read_map_len};
use rmpv::ValueRef;
use rmpv::decode::read_value_ref_with_max_depth;

use super::budget::Budget;
use super::{Kernel, Resources};
use crate::binary::{Result, number, parse};

const NT_AMDGPU_METADATA: u32 = 32;
/// A kernel's metadata takes a few KiB, and many times that once it is parsed.
const LARGEST_VALUE: usize = 1 << 20;
const CORRUPT: &str = "a code object's metadata is corrupt";

/// The values of `EF_AMDGPU_MACH` from `FIRST_PROCESSOR` on, with `-` for those that are not in use.
const PROCESSORS: &str = "600 601 700 701 702 703 704 - 801 802 803 810 900 902 904 906 \
    908 909 90c 1010 1011 1012 1030 1031 1032 1033 602 705 805 1035 1034 90a \
    940 1100 1013 1150 1103 1036 1101 1102 1200 1250 1151 941 942 - 1201 950 \
    1310 9-generic 10-1-generic 10-3-generic 11-generic 1152 - 1154 \
    1153 12-generic 1251 12-5-generic 1172 1170 1171 9-4-generic - - 11-7-generic 13-generic";
const FIRST_PROCESSOR: u64 = 0x20;

#[derive(Default)]
struct Metadata {
    target: Option<String>,
    kernels: Option<Vec<Kernel>>,
}

/// The target id, and the kernels unless the code object is older than version 3.
pub fn read(data: &[u8], budget: &mut Budget) -> Result<(String, Option<Vec<Kernel>>)> {
    let Ok(File::Elf64(elf)) = parse(data) else {
        return Err("a code object is cut short or corrupt".to_owned());
    };
    let mut metadata = Metadata::default();
    for note in notes(&elf, budget)? {
        metadata.read(note, budget)?;
    }
    // Hand-written kernels name no target in their metadata.
    let arch = flagged_target(data)?.or(metadata.target).unwrap_or_else(|| "unknown".to_owned());
    Ok((arch, metadata.kernels))
}

/// A link leaves one note for each of its inputs or partitions.
fn notes<'a>(elf: &ElfFile64<'a, Endianness>, budget: &mut Budget) -> Result<Vec<&'a [u8]>> {
    let mut found = Vec::new();
    for section in elf.elf_section_table().iter() {
        let Some(mut notes) = section.notes(elf.endian(), elf.data()).map_err(|_| CORRUPT)? else { continue };
        while let Some(note) = notes.next().map_err(|_| CORRUPT)? {
            budget.work(1024 + note.desc().len() as u64)?;
            if note.name() == b"AMDGPU" && note.n_type(elf.endian()) == NT_AMDGPU_METADATA {
                found.push(note.desc());
            }
        }
    }
    Ok(found)
}

fn flagged_target(data: &[u8]) -> Result<Option<String>> {
    let flags = number(data, 48, 4)?;
    let index = (flags & 0xff).checked_sub(FIRST_PROCESSOR);
    let processor = index.and_then(|index| PROCESSORS.split(' ').nth(index as usize));
    // Before version 4, which is the ABI's 2, a feature had one bit and could not be "any".
    let [sramecc, xnack] = match number(data, 8, 1)? {
        ..2 => [flags >> 9, flags >> 8].map(|bit| (bit & 1) * 3),
        _ => [flags >> 10, flags >> 8].map(|bits| bits & 3),
    };
    let feature = |name: &str, setting: u64| match setting {
        2 => format!(":{name}-"),
        3 => format!(":{name}+"),
        _ => String::new(),
    };
    let id = |processor| format!("gfx{processor}{}{}", feature("sramecc", sramecc), feature("xnack", xnack));
    Ok(processor.filter(|processor| *processor != "-").map(id))
}

impl Metadata {
    /// The note is one MessagePack map. It is taken a kernel at a time, as a library's can be very large.
    fn read(&mut self, mut note: &[u8], budget: &mut Budget) -> Result<()> {
        for _ in 0..read_map_len(&mut note).map_err(|_| CORRUPT)? {
            match text(&value(&mut note)?) {
                Some("amdhsa.kernels") => {
                    let kernels = self.kernels.get_or_insert_default();
                    for _ in 0..read_array_len(&mut note).map_err(|_| CORRUPT)? {
                        kernels.push(kernel(&value(&mut note)?, budget)?);
                    }
                }
                Some("amdhsa.target") => {
                    let triple = value(&mut note)?;
                    self.target = text(&triple).and_then(super::bundle::arch).map(str::to_owned);
                }
                _ => drop(value(&mut note)?),
            }
        }
        Ok(())
    }
}

fn value<'a>(rest: &mut &'a [u8]) -> Result<ValueRef<'a>> {
    let mut window = &rest[..rest.len().min(LARGEST_VALUE)];
    let before = window.len();
    let value = read_value_ref_with_max_depth(&mut window, 32).map_err(|_| CORRUPT)?;
    *rest = &rest[before - window.len()..];
    Ok(value)
}

fn text<'a>(value: &'a ValueRef) -> Option<&'a str> {
    if let ValueRef::String(text) = value { text.as_str() } else { None }
}

fn kernel(map: &ValueRef, budget: &mut Budget) -> Result<Kernel> {
    let ValueRef::Map(pairs) = map else { return Err(CORRUPT.to_owned()) };
    let field = |name: &str| pairs.iter().find(|(key, _)| text(key) == Some(name)).map(|(_, value)| value);
    let count = |name: &str| field(name).and_then(ValueRef::as_u64);
    let resources = Resources {
        registers: count(".vgpr_count"),
        scalar_registers: count(".sgpr_count"),
        spill_instructions: None,
        spilled_registers: count(".vgpr_spill_count"),
        spilled_scalar_registers: count(".sgpr_spill_count"),
        shared: count(".group_segment_fixed_size"),
        stack: count(".private_segment_fixed_size"),
        stack_may_grow: field(".uses_dynamic_stack").map(|value| *value == ValueRef::Boolean(true)),
    };
    Ok(Kernel { symbol: budget.name(field(".name").and_then(text).ok_or(CORRUPT)?.as_bytes())?, resources })
}
