//! Where a build script may write besides `OUT_DIR`.

use std::fs;
use std::path::{Path, PathBuf};

use crate::probe::Machine;

/// Cargo has one of these in each profile's directory. Other build tools have none.
const LOCKS: [&str; 2] = [".cargo-lock", ".cargo-build-lock"];

/// `offcc` in Cargo's target directory, for all crates, profiles and targets. `None` if another tool runs the script,
/// as under Bazel, or if that directory cannot be written.
pub fn shared_dir(out: &Path) -> Option<PathBuf> {
    let is_profile = |dir: &Path| LOCKS.iter().any(|name| dir.join(name).is_file());
    // PROFILE/build/NAME-HASH/out, or PROFILE/build/NAME/HASH/out.
    let mut above = out.ancestors().skip(3).take(2);
    let profile = above.find(|dir| out.starts_with(dir.join("build")) && is_profile(dir))?;
    let mut top = profile.parent()?;
    // With --target, Cargo has the profile both there and one level up.
    let is_of_triple = Machine::untracked_var("TARGET").is_some_and(|triple| top.ends_with(triple));
    if is_of_triple && is_profile(&top.with_file_name(profile.file_name()?)) {
        top = top.parent()?;
    }
    let dir = top.join("offcc");
    lock_file(&dir).is_ok().then_some(dir)
}

/// For those who update a file that crates share in `dir`.
pub fn lock_file(dir: &Path) -> std::io::Result<fs::File> {
    // Windows does not lock through a handle that only appends.
    fs::create_dir_all(dir)
        .and_then(|()| fs::File::options().read(true).append(true).create(true).open(dir.join("lock")))
}
