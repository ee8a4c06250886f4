//! A file of fixed-size records, which many processes read and write without a lock. A record that is
//! missing, half written or damaged reads as nothing.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom, Write};
use std::path::Path;

/// Each record is `N` numbers and their checksum.
pub struct Table<const N: usize>(File);

/// Creates the file if need be. Writing through a link would spoil some other file.
pub fn open_file(path: &Path) -> Option<File> {
    let path = Some(path).filter(|path| !path.is_symlink())?;
    File::options().read(true).write(true).create(true).truncate(false).open(path).ok()
}

fn checksum(numbers: &[u64]) -> u64 {
    numbers.iter().fold(1, |sum, number| (sum ^ number).wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(29))
}

impl<const N: usize> Table<N> {
    const SIZE: usize = 8 * (N + 1);

    pub fn open(path: &Path) -> Option<Self> {
        open_file(path).map(Self)
    }

    fn at(&self, index: usize) -> std::io::Result<&File> {
        (&self.0).seek(SeekFrom::Start((index * Self::SIZE) as u64)).map(|_| &self.0)
    }

    /// Fewer than `count` where the file ends.
    pub fn read(&self, first: usize, count: usize) -> Vec<Option<[u64; N]>> {
        let mut bytes = Vec::with_capacity(count * Self::SIZE);
        let _ =
            self.at(first).and_then(|file| file.take((count * Self::SIZE) as u64).read_to_end(&mut bytes));
        let decode = |record: &[u8]| {
            let number = |index: usize| u64::from_le_bytes(record.as_chunks().0[index]);
            Some(std::array::from_fn(number)).filter(|numbers: &[u64; N]| checksum(numbers) == number(N))
        };
        bytes.chunks_exact(Self::SIZE).map(decode).collect()
    }

    /// A failure leaves no record, or the old one.
    pub fn write(&self, index: usize, numbers: [u64; N]) {
        let bytes: Vec<u8> =
            numbers.into_iter().chain([checksum(&numbers)]).flat_map(u64::to_le_bytes).collect();
        let _ = self.at(index).and_then(|mut file| file.write_all(&bytes));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_gap_or_damage_costs_only_its_own_record() {
        let dir = tempfile::tempdir().unwrap();
        let path = dir.path().join("table");
        let table = Table::open(&path).unwrap();
        table.write(1, [0, 0]);
        table.write(2, [3, 4]);
        assert_eq!(table.read(0, 9), [None, Some([0, 0]), Some([3, 4])]);
        let whole = std::fs::read(&path).unwrap();
        for at in 24..48 {
            std::fs::write(&path, [&whole[..at], &[whole[at] ^ 1], &whole[at + 1..]].concat()).unwrap();
            assert_eq!(table.read(1, 2), [None, Some([3, 4])]);
        }
    }
}
