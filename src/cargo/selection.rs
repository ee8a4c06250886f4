//! What a build script can learn of the architectures and files that its settings select.

use std::path::PathBuf;

use super::Arch;
use crate::probe::facts::Group;

/// What a [`Build`](crate::Build) compiles on this machine: the result of [`Build::selection`](crate::Build::selection).
///
/// ```no_run
/// let mut build = offcc::Build::new();
/// build.file("src").default_arch("sm_80");
/// if build.selection().archs.iter().any(|arch| *arch < offcc::Arch::sm(80)) {
///     build.define("NO_BF16", None);
/// }
/// build.compile("kernels");
/// ```
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Selection {
    /// All that any source is built for, as machine code or as PTX. Each vendor's oldest comes first.
    pub archs: Vec<Arch>,
    /// The sources that are built, from the crate's directory.
    pub sources: Vec<PathBuf>,
    /// Those that [`only_arch`](crate::Build::only_arch) leaves out.
    pub left_out: Vec<PathBuf>,
}

impl Selection {
    pub(super) fn of(groups: &[Group]) -> Self {
        let (mut selection, mut archs) = (Self::default(), Vec::new());
        for group in groups {
            let list = if group.is_left_out() { &mut selection.left_out } else { &mut selection.sources };
            list.extend(group.sources.iter().map(PathBuf::from));
            archs.extend(group.archs.passes());
        }
        archs.sort();
        archs.dedup();
        Self { archs: archs.into_iter().map(Arch).collect(), ..selection }
    }
}
