//! One `compile_commands.json` for all the crates of a target directory.

use std::path::Path;
use std::sync::{Mutex, PoisonError};

use super::places;
use crate::disk;
use crate::driver::Prepared;
use crate::error::{Error, Result};
use crate::export::compile_commands::{self, FILE_NAME};
use crate::probe::Machine;

/// Of this script's compiles so far.
static ENTRIES: Mutex<Vec<String>> = Mutex::new(Vec::new());

/// Replaces this crate's part of the database in `dir`.
pub fn update(prepared: &Prepared, dir: &Path) -> Result<()> {
    let (new, headers) = compile_commands::entries(&prepared.graph, &prepared.dirs);
    headers.iter().try_for_each(|(path, text)| disk::write(path, text))?;
    let own = &mut *ENTRIES.lock().unwrap_or_else(PoisonError::into_inner);
    own.extend(new);

    let lock = places::lock_file(dir).map_err(Error::io("write to", dir))?;
    // A file system that has no locks can still be built on.
    let _ = lock.lock();
    let (parts, name) =
        (dir.join("commands-1"), Machine::untracked_var("CARGO_PKG_NAME").unwrap_or_default());
    disk::write(&parts.join(format!("{name}.part")), own.join(",\n"))?;
    let mut paths =
        Vec::from_iter(disk::entries(&parts).filter(|path| disk::file_name(path).ends_with(".part")));
    paths.sort();
    let mut all = paths.iter().map(|path| disk::read_text(path)).collect::<Result<Vec<_>>>()?;
    all.retain(|part| !part.is_empty());
    disk::write(&dir.join(FILE_NAME), compile_commands::database(&all))
}
