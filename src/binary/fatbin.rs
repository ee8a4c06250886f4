//! NVIDIA's fatbinary. The layout is not documented; the tests hold it against `cuobjdump`'s tools.

use std::ops::Range;

use super::{Image, ImageKind, Result, extent, number};
use crate::spec::arch::{Arch, Scope, Sm};

const MAGIC: u64 = 0xBA55_ED50;
const EXACT_FLAG: u64 = 0x10_0000;
const FAMILY_FLAG: u64 = 0x20_0000;

/// The images of the fatbinaries that fill `section` of `file`.
pub fn images(file: &[u8], section: Range<usize>) -> Result<Vec<Image>> {
    let data = &file[..section.end];
    let mut images = Vec::new();
    let mut at = section.start as u64;
    while number(data, at, 4) == Ok(MAGIC) {
        let entries = extent(data, at + number(data, at + 6, 2)?.max(16), number(data, at + 8, 8)?)?;
        at = entries.start as u64;
        while at < entries.end as u64 {
            let bytes = extent(data, at + number(data, at + 4, 4)?.max(48), number(data, at + 8, 8)?)?;
            let kind = match number(data, at, 2)? {
                1 => ImageKind::Ptx,
                8 => ImageKind::Ir,
                _ => ImageKind::Machine,
            };
            let scope = match number(data, at + 40, 8)? {
                flags if flags & EXACT_FLAG != 0 => Scope::Exact,
                flags if flags & FAMILY_FLAG != 0 => Scope::Family,
                _ => Scope::Portable,
            };
            let arch = Arch::Sm(Sm { number: number(data, at + 28, 4)? as u32, scope });
            at = bytes.end as u64;
            images.push(Image { arch, kind, bytes });
        }
        at = at.next_multiple_of(8);
    }
    Ok(images)
}
