//! Links to offcc under a compiler's name. Whoever looks for that compiler gets the real one.

use std::path::{Path, PathBuf};

use super::Machine;
use crate::disk;

/// Where a link to the real compiler may lie beside a `link` to offcc.
pub fn record_of(link: &Path) -> PathBuf {
    link.with_file_name(format!(".offcc-{}", disk::file_name(link)))
}

fn is_link_to_offcc(path: &Path) -> bool {
    let is_offcc = |path: &Path| path.file_stem().is_some_and(|stem| stem == "offcc");
    !is_offcc(path) && path.is_symlink() && disk::real(path).is_ok_and(|real| is_offcc(&real))
        || path.file_name().is_some() && record_of(path).is_symlink()
}

impl Machine {
    /// `found` itself, unless it is such a link.
    pub(super) fn unmasked(&self, found: PathBuf) -> Option<PathBuf> {
        if !is_link_to_offcc(&found) {
            return Some(found);
        }
        let on_path = self.var_paths("PATH").into_iter().map(|dir| dir.join(disk::file_name(&found)));
        let mut places = record_of(&found).read_link().into_iter().chain(on_path);
        places.find(|path| self.is_file(path) && !is_link_to_offcc(path))
    }
}
