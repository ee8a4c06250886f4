//! Links to offcc under the names of compilers.
//!
//! Build trees remember the compiler that they found, so the links last, and each knows its compiler without `PATH`.

use std::path::{Path, PathBuf};

use crate::disk;
use crate::error::{Error, Result};
use crate::probe::{Machine, masquerade};
use crate::text::{fingerprint, shell_line};

pub fn dir(machine: &Machine) -> Result<PathBuf> {
    let data = machine.user_dir("DATA", ".local/share");
    Ok(data.map_or_else(disk::user_temp_dir, |data| Ok(data.join("offcc")))?.join("links"))
}

/// Gives the link that stands for the `real` compiler, alone in a directory that is fit for `PATH`.
///
/// Makefiles find a toolkit from where its compiler is, also behind links. So the link leads to a script in a mirror of
/// the toolkit.
pub fn make(machine: &Machine, real: &Path) -> Result<PathBuf> {
    let offcc = std::env::current_exe().map_err(Error::io("find", Path::new("offcc itself")))?;
    let root = dir(machine)?.join(fingerprint(&format!("{offcc:?}{real:?}")));
    let [link, script] = ["path", "bin"].map(|dir| root.join(dir).join(disk::file_name(real)));
    let point = |link: &Path, target: &Path| match link.read_link().is_ok_and(|old| old == target) {
        true => Ok(()),
        false => disk::symlink(target, link),
    };
    let bin = disk::real(real).map_err(Error::io("find", real))?.with_file_name("");
    for (mirror, mirrored) in [(&root, bin.parent().unwrap_or(&bin)), (&root.join("bin"), &bin)] {
        let entries =
            disk::entries(mirrored).filter_map(|entry| Some((mirror.join(entry.file_name()?), entry)));
        let own = [&*script, &root.join("bin"), &root.join("path")];
        entries
            .filter(|(twin, _)| !own.contains(&&**twin))
            .try_for_each(|(twin, entry)| point(&twin, &entry))?;
    }
    [&link, &script].iter().try_for_each(|path| point(&masquerade::record_of(path), real))?;
    let text = format!(
        "#!/bin/sh\nexec {} \"$@\"\n",
        shell_line([&*offcc.to_string_lossy(), &real.to_string_lossy()])
    );
    if !disk::read_text(&script).is_ok_and(|old| old == text) {
        disk::replace(&script, |partial| {
            disk::create(partial, text.as_bytes(), true).map_err(std::io::Error::other)
        })?;
    }
    point(&link, &script).map(|()| link)
}
