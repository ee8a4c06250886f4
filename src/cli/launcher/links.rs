//! Links to offcc under the names of compilers.
//!
//! Build trees remember the compiler that they found, so the links last, and each knows its compiler without `PATH`.

use std::path::{Path, PathBuf};

use crate::disk;
use crate::error::{Error, Result};
use crate::probe::{Machine, masquerade};
use crate::text::fingerprint;

/// Build scripts look for these beside a compiler's `bin`.
const NEIGHBOURS: &[&str] =
    &["include", "lib", "lib64", "targets", "nvvm", "extras", "version.json", "version.txt"];

pub fn dir(machine: &Machine) -> Result<PathBuf> {
    let data = machine.user_dir("DATA", ".local/share");
    Ok(data.map_or_else(disk::user_temp_dir, |data| Ok(data.join("offcc")))?.join("links"))
}

/// Gives the link that stands for the `real` compiler.
pub fn make(machine: &Machine, real: &Path) -> Result<PathBuf> {
    let offcc = std::env::current_exe().map_err(Error::io("find", Path::new("offcc itself")))?;
    let root = dir(machine)?.join(fingerprint(&format!("{offcc:?}{real:?}")));
    let link = root.join("bin").join(real.file_name().unwrap_or_default());
    let point = |link: &Path, target: &Path| match link.read_link().is_ok_and(|old| old == target) {
        true => Ok(()),
        false => disk::symlink(target, link),
    };
    let toolkit = real.parent().and_then(Path::parent).filter(|_| disk::file_name(real).starts_with("nvcc"));
    for target in toolkit
        .iter()
        .flat_map(|toolkit| NEIGHBOURS.iter().map(|name| toolkit.join(name)))
        .filter(|path| path.exists())
    {
        point(&root.join(disk::file_name(&target)), &target)?;
    }
    point(&masquerade::record_of(&link), real)?;
    point(&link, &offcc).map(|()| link)
}
