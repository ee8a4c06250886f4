//! LLVM's offload binary, as "Clang Offload Packager" in clang's manual describes it.

use std::ops::Range;

use super::{Image, ImageKind, Result, extent, is_bitcode, number, past_padding};
use crate::project::Model;
use crate::project::arch::Arch;

pub const MAGIC: &[u8] = b"\x10\xff\x10\xad";
const ENTRY_SIZE: u64 = 40;
/// Entries may share their strings, so without limits a small file could take long to read.
const MOST_STRINGS: u64 = 64;
const LONGEST_STRING: usize = 128;

pub struct Entry {
    /// LLVM's number for the programming model.
    pub producer: u64,
    /// Empty for OpenMP's host device.
    pub arch: String,
    /// Within the whole file.
    pub bytes: Range<usize>,
}

/// The images of the offload binaries that fill `section` of `file`.
pub fn images(file: &[u8], section: Range<usize>) -> Result<(Model, Vec<Image>)> {
    let data = &file[..section.end];
    let mut found = (Model::OpenMp, Vec::new());
    let mut at = section.start;
    while data[at..].starts_with(MAGIC) {
        let (entries, end) = read(data, at)?;
        for Entry { producer, arch, bytes } in entries {
            found.0 = match producer {
                1 => Model::OpenMp,
                2 => Model::Cuda,
                // LLVM 21 turned the kinds into bits, which moved HIP from 3 to 4.
                3 | 4 => Model::Hip,
                other => return Err(format!("it holds device code of the unknown offload kind {other}")),
            };
            let kind = if is_bitcode(&data[bytes.clone()]) { ImageKind::Ir } else { ImageKind::Machine };
            found.1.push(Image { arch: Arch::from_tool(&arch).unwrap_or(Arch::Host), kind, bytes });
        }
        at = past_padding(data, end);
    }
    Ok(found)
}

/// The entries of the offload binary at `start`, and where it ends.
pub fn read(file: &[u8], start: usize) -> Result<(Vec<Entry>, usize)> {
    let whole = extent(file, start as u64, number(file, start as u64 + 8, 8)?.max(32))?;
    let data = &file[whole.clone()];
    // Version 2 has any number of entries, and a length with each string.
    let (count, pair_size) = match number(data, 4, 4)? {
        1 => (1, 16),
        2 => (number(data, 24, 8)?, 24),
        other => return Err(format!("it holds an offload binary of the unknown version {other}")),
    };
    let table = extent(data, number(data, 16, 8)?, count.saturating_mul(ENTRY_SIZE))?;
    let entry = |entry: &[u8]| {
        let bytes = extent(data, number(entry, 24, 8)?, number(entry, 32, 8)?)?;
        let pairs = extent(data, number(entry, 8, 8)?, number(entry, 16, 8)?.min(MOST_STRINGS) * pair_size)?;
        let arch = string(data, data[pairs].chunks(pair_size as usize), "arch")?;
        Ok(Entry { producer: number(entry, 2, 2)?, arch, bytes: start + bytes.start..start + bytes.end })
    };
    Ok((data[table].chunks(ENTRY_SIZE as usize).map(entry).collect::<Result<_>>()?, whole.end))
}

/// The value of `key` in an entry's table of strings, or nothing.
fn string<'a>(data: &[u8], pairs: impl Iterator<Item = &'a [u8]>, key: &str) -> Result<String> {
    let text_at = |pair: &[u8], field: u64| -> Result<&[u8]> {
        let rest = &data[extent(data, number(pair, field, 8)?, 0)?.start..];
        Ok(rest[..rest.len().min(LONGEST_STRING)].split(|&byte| byte == 0).next().unwrap_or_default())
    };
    for pair in pairs {
        if text_at(pair, 0)? == key.as_bytes() {
            return Ok(String::from_utf8_lossy(text_at(pair, 8)?).into_owned());
        }
    }
    Ok(String::new())
}
