//! Where the OpenMP directives of a source are. clang names each target region after its line and its file's
//! inode, so those count as much as the tokens.

use std::path::Path;

use crate::disk::{self, Stamp};
use crate::error::Result;
use crate::source::openmp::directives;
use crate::text::make_path;

/// Writes the places in `preprocessed` to `output`, and their files to its depfile.
pub fn write(cwd: &Path, output: &Path, depfile: &Path, preprocessed: &Path) -> Result<()> {
    let text = disk::read(preprocessed)?;
    let (mut places, mut rule) = (String::new(), "out:".to_owned());
    for (name, lines) in directives(&String::from_utf8_lossy(&text)) {
        let path = cwd.join(&name);
        // `#line` can name a file that does not exist.
        let identity =
            Stamp::of(&path).filter(|_| path.is_file()).map(|stamp| (disk::device(&path), stamp.inode));
        places += &format!("{name} {identity:?} {lines:?}\n");
        if identity.is_some() {
            rule += &format!(" {}", make_path(&name));
        }
    }
    disk::write(depfile, rule + "\n")?;
    disk::write(output, places)
}
