//! NVIDIA's fatbinary. The layout is not documented; the tests hold it against `cuobjdump`'s tools.

use std::ops::Range;

use super::{Image, ImageKind, Result, extent, number, past_padding};
use crate::project::arch::{Arch, Scope, Sm};

pub const MAGIC: &[u8] = b"\x50\xed\x55\xba";
const LZ4_FLAG: u64 = 0x2000;
const ZSTD_FLAG: u64 = 0x8000;
const EXACT_FLAG: u64 = 0x10_0000;
const FAMILY_FLAG: u64 = 0x20_0000;
/// The kind of entry in which `nvcc --concat` compresses several images as one.
const JOINED: u64 = 0x100;
const HEADER_SIZE: u64 = 64;

/// One run of stored bytes, which holds one image unless it is a joined entry.
pub struct Entry {
    /// Within the whole file.
    pub stored: Range<usize>,
    /// With the size once it is undone.
    pub compression: Option<(Codec, u64)>,
    pub parts: Vec<Part>,
}

#[derive(Clone, Copy)]
pub enum Codec {
    Lz4,
    Zstd,
}

pub struct Part {
    pub arch: Sm,
    /// `None` for a kind that is new.
    pub kind: Option<ImageKind>,
    /// Its offset and size in the decompressed entry, unless it is all of that.
    pub place: Option<(u64, u64)>,
}

/// The images of the fatbinaries that fill `section` of `file`.
pub fn images(file: &[u8], section: Range<usize>) -> Result<Vec<Image>> {
    let data = &file[..section.end];
    let mut images = Vec::new();
    let mut at = section.start;
    while data[at..].starts_with(MAGIC) {
        let (entries, end) = read(data, at)?;
        for Entry { stored, parts, .. } in entries {
            let image = |part: &Part| {
                Some(Image { arch: Arch::Sm(part.arch), kind: part.kind?, bytes: stored.clone() })
            };
            images.extend(parts.iter().filter_map(image));
        }
        at = past_padding(data, end);
    }
    Ok(images)
}

/// The entries of the fatbinary at `start`, and where it ends.
pub fn read(data: &[u8], start: usize) -> Result<(Vec<Entry>, usize)> {
    let start = start as u64;
    let body = extent(data, start + number(data, start + 6, 2)?.max(16), number(data, start + 8, 8)?)?;
    let data = &data[..body.end];
    let mut entries = Vec::new();
    let mut at = body.start as u64;
    while at < body.end as u64 {
        let header = &data[extent(data, at, number(data, at + 4, 4)?.max(48))?];
        let mut stored = extent(data, at + header.len() as u64, number(header, 8, 8)?)?;
        at = stored.end as u64;
        let compression = match number(header, 40, 8)? {
            flags if flags & LZ4_FLAG != 0 => Some((Codec::Lz4, number(header, 56, 8)?)),
            flags if flags & ZSTD_FLAG != 0 => Some((Codec::Zstd, number(header, 56, 8)?)),
            _ => None,
        };
        if compression.is_some() {
            stored = extent(&data[..stored.end], stored.start as u64, number(header, 16, 4)?)?;
        }
        let parts = if number(header, 0, 2)? == JOINED { joined(header)? } else { vec![part(header, None)?] };
        entries.push(Entry { stored, compression, parts });
    }
    Ok((entries, body.end))
}

fn part(header: &[u8], place: Option<(u64, u64)>) -> Result<Part> {
    let kind = match number(header, 0, 2)? {
        1 => Some(ImageKind::Ptx),
        2 | 16 => Some(ImageKind::Machine),
        8 => Some(ImageKind::Ir),
        _ => None,
    };
    let scope = match number(header, 40, 8)? {
        flags if flags & EXACT_FLAG != 0 => Scope::Exact,
        flags if flags & FAMILY_FLAG != 0 => Scope::Family,
        _ => Scope::Portable,
    };
    Ok(Part { arch: Sm { number: number(header, 28, 4)? as u32, scope }, kind, place })
}

/// A count and the parts' own headers follow a joined entry's header. Those hold an offset where others hold
/// their length, so each is found as the next to have the entry's version and the offset that is due.
fn joined(header: &[u8]) -> Result<Vec<Part>> {
    let version = number(header, 2, 2)?;
    let (mut at, mut due) = (HEADER_SIZE + 8, 0);
    let mut parts = Vec::new();
    for _ in 0..number(header, HEADER_SIZE, 4)? {
        while (number(header, at + 2, 2)?, number(header, at + 4, 4)?) != (version, due) {
            at += 8;
        }
        let own = &header[extent(header, at, HEADER_SIZE)?];
        let size = number(own, 8, 8)?;
        parts.push(part(own, Some((due, size)))?);
        (at, due) = (at + HEADER_SIZE, due.saturating_add(size));
    }
    Ok(parts)
}
