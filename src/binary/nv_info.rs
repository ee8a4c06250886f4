//! The records in a cubin's `.nv.info` sections. They are not documented; `cuobjdump -elf` names them.

use object::{ObjectSymbol, SymbolFlags, SymbolKind};

use super::{Result, extent, number};

const ENTRY_POINT: u8 = 0x10;
/// The form of record that has a length. The others hold two bytes in its place.
const SIZED: u8 = 4;

pub fn is_kernel(symbol: &object::Symbol) -> bool {
    symbol.kind() == SymbolKind::Text
        && !symbol.is_undefined()
        && matches!(symbol.flags(), SymbolFlags::Elf { st_other, .. } if st_other & ENTRY_POINT != 0)
}

/// The attribute and value of each record.
pub fn records(mut data: &[u8]) -> Result<Vec<(u8, &[u8])>> {
    let mut records = Vec::new();
    while let [form, attribute, ..] = *data {
        let value = if form == SIZED { extent(data, 4, number(data, 2, 2)?)? } else { extent(data, 2, 2)? };
        records.push((attribute, &data[value.clone()]));
        data = &data[value.end..];
    }
    Ok(records)
}
