//! Opens the files of a link. Like a linker, it reads an archive's index first, and a member only on demand.

use std::collections::HashMap;
use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use object::ReadCache;

use super::elf;
use super::object::{Allowance, Object};
use crate::binary::{self, Archive, Result};

/// Enough for any format's signature, and for a linker script's opening comment.
const START: u64 = 4096;

/// A member of an archive, or a whole file.
pub struct Piece {
    /// `None` for a whole file.
    pub member: Option<String>,
    /// The symbols that the archive's index has for it. `None` without an index.
    pub offers: Option<Vec<String>>,
    path: PathBuf,
    /// Where it starts, and its size. `None` for all of the file.
    range: Option<(u64, u64)>,
}

fn open(path: &Path) -> Result<(File, u64)> {
    // Opening a pipe would wait for its writer, and a device may have no end.
    let metadata = std::fs::metadata(path).map_err(|cause| cause.to_string())?;
    if !metadata.is_file() {
        return Err("it is not a regular file".to_owned());
    }
    Ok((File::open(path).map_err(|cause| cause.to_string())?, metadata.len()))
}

fn bytes(mut file: &File, start: u64, size: u64) -> Result<Vec<u8>> {
    let mut data = Vec::new();
    data.try_reserve_exact(size as usize).map_err(|_| "it is too large to read")?;
    file.seek(SeekFrom::Start(start))
        .and_then(|_| file.take(size).read_to_end(&mut data))
        .map_err(|cause| cause.to_string())?;
    Ok(data)
}

/// The members of an archive, or else the file itself.
pub fn pieces(path: &Path) -> Result<Vec<Piece>> {
    let (file, size) = open(path)?;
    if !binary::is_archive(&bytes(&file, 0, 8)?) {
        return Ok(vec![Piece { member: None, offers: None, path: path.to_owned(), range: None }]);
    }
    let (cache, mut allowance) = (ReadCache::new(file), Allowance::for_size(size));
    let archive = Archive::open(&cache)?;
    let index = archive.index()?;
    let (mut pieces, mut numbers) = (Vec::new(), HashMap::new());
    for member in archive.members() {
        let member = member?;
        let name = allowance.text(member.name)?;
        let range = member.bytes.as_ref().map(|bytes| (bytes.start as u64, bytes.len() as u64));
        let path = if range.is_some() { path.to_owned() } else { path.with_file_name("").join(&name) };
        numbers.insert(member, pieces.len());
        pieces.push(Piece { member: Some(name), offers: index.is_some().then(Vec::new), path, range });
    }
    let mut by_offset = HashMap::new();
    for symbol in index.into_iter().flatten() {
        let (symbol, offset) = symbol?;
        let number = match by_offset.get(&offset) {
            Some(&number) => number,
            None => {
                let member = archive.member_at(offset)?;
                allowance.spend(member.name.len())?;
                *numbers.get(&member).ok_or("its index is damaged")?
            }
        };
        by_offset.insert(offset, number);
        pieces[number].offers.get_or_insert_default().push(allowance.text(symbol)?);
    }
    Ok(pieces)
}

impl Piece {
    pub fn bytes(&self) -> Result<Vec<u8>> {
        let (file, size) = open(&self.path)?;
        let (offset, size) = self.range.unwrap_or((0, size));
        bytes(&file, offset, size)
    }

    /// `None` for bytes of no known format.
    pub fn read(&self) -> Result<Option<Object>> {
        let (file, size) = open(&self.path)?;
        let (offset, size) = self.range.unwrap_or((0, size));
        let start = bytes(&file, offset, size.min(START))?;
        if self.range.is_none() && elf::is_linked(&start) {
            return elf::read_symbols(&ReadCache::new(file)).map(Some);
        }
        if binary::is_archive(&start) {
            return Ok(Some(Object::opaque(None)));
        }
        // Only objects are worth reading whole, however large a foreign file is.
        match size > START && object::FileKind::parse(&*start).is_ok() {
            true => Object::read(&self.bytes()?),
            false => Object::read(&start),
        }
    }
}
