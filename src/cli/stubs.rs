//! Stubs of the driver's libraries, for links that are in no graph.

use std::path::{Path, PathBuf};

use crate::disk;
use crate::error::Result;
use crate::probe::Prober;
use crate::probe::stubs::{LIBRARIES, Stub};
use crate::step::stub;
use crate::text::fingerprint;

/// Makes the stubs that the toolkit of `nvcc` lacks, below `dir`. Gives the directory for `LIBRARY_PATH`, or `None`
/// if there is nothing to supply.
pub fn for_toolkit(prober: &Prober, nvcc: &Path, dir: &Path) -> Result<Option<PathBuf>> {
    let cuda = prober.toolkit_of(nvcc)?;
    let missing = LIBRARIES.iter().filter_map(|name| prober.missing_stub(&cuda, name));
    write(&Vec::from_iter(missing), dir)
}

/// The same for those of `stubs` that have headers. The directory's name follows all that they are made from, and
/// each appears whole, so any number of processes may share `dir`.
pub fn write(stubs: &[Stub], dir: &Path) -> Result<Option<PathBuf>> {
    let stubs = Vec::from_iter(stubs.iter().filter(|stub| !stub.headers.is_empty()));
    let stamps =
        Vec::from_iter(stubs.iter().flat_map(|stub| &stub.headers).map(|path| disk::Stamp::of(path)));
    let key = fingerprint(&format!("{} {stubs:?} {stamps:?}", env!("CARGO_PKG_VERSION")));
    let dir = dir.join(format!("stubs-{key}"));
    for stub in &stubs {
        let path = dir.join(stub.file_name());
        if !path.is_file() {
            disk::write(&path, stub::library(stub.name, &stub.cpu, &stub.headers)?)?;
        }
    }
    Ok((!stubs.is_empty()).then_some(dir))
}
