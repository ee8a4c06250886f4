//! Files that start with a checksum over a key and their contents. One that is damaged, or was written for
//! another key, reads as nothing.

use std::io::{self, Read, Write};

pub type Key = blake3::Hash;

/// The bytes that a file has beyond its contents.
pub const OVERHEAD: usize = blake3::OUT_LEN;

fn checksum(key: &Key, contents: &[u8]) -> blake3::Hash {
    blake3::keyed_hash(key.as_bytes(), contents)
}

pub fn write(mut file: impl Write, key: &Key, contents: &[u8]) -> io::Result<()> {
    file.write_all(checksum(key, contents).as_bytes())?;
    file.write_all(contents)
}

pub fn read(mut file: impl Read, key: &Key) -> Option<Vec<u8>> {
    let (mut sum, mut contents) = ([0; OVERHEAD], Vec::new());
    file.read_exact(&mut sum).and_then(|()| file.read_to_end(&mut contents)).ok()?;
    (checksum(key, &contents) == sum).then_some(contents)
}
