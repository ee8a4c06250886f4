//! Walks the members and the index of an `ar` archive, in memory or in a file.

use std::ops::Range;

use object::ReadRef;
use object::read::archive::{ArchiveFile, ArchiveMember, ArchiveOffset};

use super::Result;

pub struct Archive<'d, R: ReadRef<'d>> {
    file: ArchiveFile<'d, R>,
    size: u64,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Entry<'d> {
    pub name: &'d [u8],
    /// Within the archive. `None` in a thin one, where the name is a path from the archive's directory.
    pub bytes: Option<Range<usize>>,
}

/// A symbol of the index, and the offset of the member that defines it.
pub type Symbol<'d> = (&'d [u8], u64);

fn broken(cause: object::Error) -> String {
    format!("it is a broken archive, damaged or cut short ({cause})")
}

impl<'d, R: ReadRef<'d>> Archive<'d, R> {
    pub fn open(data: R) -> Result<Self> {
        Ok(Self { file: ArchiveFile::parse(data).map_err(broken)?, size: data.len().unwrap_or(0) })
    }

    pub fn members(&self) -> impl Iterator<Item = Result<Entry<'d>>> {
        self.file.members().map(|member| self.entry(member))
    }

    /// `None` if it has no index.
    pub fn index(&self) -> Result<Option<impl Iterator<Item = Result<Symbol<'d>>>>> {
        let symbols = self.file.symbols().map_err(broken)?;
        Ok(symbols
            .map(|all| all.map(|symbol| symbol.map(|own| (own.name(), own.offset().0)).map_err(broken))))
    }

    pub fn member_at(&self, offset: u64) -> Result<Entry<'d>> {
        self.entry(self.file.member(ArchiveOffset(offset)))
    }

    fn entry(&self, member: object::Result<ArchiveMember<'d>>) -> Result<Entry<'d>> {
        let member = member.map_err(broken)?;
        let (start, size) = member.file_range();
        let bytes = match start.saturating_add(size) {
            _ if member.is_thin() => None,
            end if end <= self.size => Some(start as usize..end as usize),
            _ => return Err("it is cut short".to_owned()),
        };
        Ok(Entry { name: member.name(), bytes })
    }
}
