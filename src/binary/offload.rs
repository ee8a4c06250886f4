//! LLVM's offload binary, as "Clang Offload Packager" in clang's manual describes it.

use std::ops::Range;

use super::{Image, ImageKind, Result, extent, is_bitcode, number};
use crate::spec::Model;
use crate::spec::arch::Arch;

const MAGIC: u64 = 0xAD10_FF10;

/// The images of the offload binaries that fill `section` of `file`, one in each.
pub fn images(file: &[u8], section: Range<usize>) -> Result<(Model, Vec<Image>)> {
    let mut found = (Model::OpenMp, Vec::new());
    let mut start = section.start;
    while number(&file[..section.end], start as u64, 4) == Ok(MAGIC) {
        let whole = extent(&file[..section.end], start as u64, number(file, start as u64 + 8, 8)?.max(32))?;
        let data = &file[whole.clone()];
        let entry = extent(data, number(data, 16, 8)?, 40)?.start as u64;
        found.0 = match number(data, entry + 2, 2)? {
            1 => Model::OpenMp,
            2 => Model::Cuda,
            // LLVM 21 turned the kinds into bits, which moved HIP from 3 to 4.
            3 | 4 => Model::Hip,
            other => return Err(format!("it holds device code of the unknown offload kind {other}")),
        };
        let bytes = extent(data, number(data, entry + 24, 8)?, number(data, entry + 32, 8)?)?;
        let kind = if is_bitcode(&data[bytes.clone()]) { ImageKind::Ir } else { ImageKind::Machine };
        let arch = Arch::from_tool(&string(data, entry, "arch")?).unwrap_or(Arch::Host);
        found.1.push(Image { arch, kind, bytes: start + bytes.start..start + bytes.end });
        start += whole.len().next_multiple_of(8);
    }
    Ok(found)
}

/// The value of `key` in an entry's table of strings, or nothing.
fn string(data: &[u8], entry: u64, key: &str) -> Result<String> {
    let text_at = |field: usize| -> Result<&[u8]> {
        let start = extent(data, number(data, field as u64, 8)?, 0)?.start;
        Ok(data[start..].split(|&byte| byte == 0).next().unwrap_or_default())
    };
    let table = extent(data, number(data, entry + 8, 8)?, number(data, entry + 16, 8)?.saturating_mul(16))?;
    for pair in table.step_by(16) {
        if text_at(pair)? == key.as_bytes() {
            return Ok(String::from_utf8_lossy(text_at(pair + 8)?).into_owned());
        }
    }
    Ok(String::new())
}
