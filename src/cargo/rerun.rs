//! Tells Cargo when to run the script again.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Once;
use std::time::UNIX_EPOCH;

use super::directives::print_on_success as print;
use crate::disk;
use crate::error::{Error, Result};
use crate::graph::OWN_DIR;
use crate::incremental::Watched;
use crate::probe::{Machine, Seen};
use crate::text::fingerprint;

/// Takes in what the jobs of a call rest on.
pub fn watch(machine: &Machine, watched: Watched, out: &Path) -> Result<()> {
    machine.record(|seen| {
        seen.files.extend(watched.files);
        seen.missing.extend(watched.missing);
        true
    });
    // Cargo takes a missing path for a change, every time.
    match watched.is_unfinished || watched.volatile.iter().any(|(_, volatile)| !volatile.is_clock) {
        true => print("rerun-if-changed", out.join(OWN_DIR).join("always").display()),
        false => Ok(()),
    }
}

/// With `may_link`, the directory above `out` is Cargo's for this script, and can be written.
pub fn announce(seen: &Seen, out: &Path, may_link: bool) -> Result<()> {
    seen.variables.iter().try_for_each(|name| print("rerun-if-env-changed", name))?;
    let missing: BTreeSet<&PathBuf> = seen.missing.iter().filter(|path| !path.starts_with(out)).collect();
    let mut dirs: BTreeSet<&Path> =
        seen.source_dirs.iter().chain(&seen.installs).map(|path| &**path).collect();
    // Links are a privilege there.
    if cfg!(windows) {
        let root = Machine::untracked_var("CARGO_MANIFEST_DIR").unwrap_or_default();
        let own = missing.iter().filter(|path| path.starts_with(&root));
        dirs.extend(own.filter_map(|path| path.ancestors().find(|dir| dir.is_dir())));
    }
    // Cargo looks through a whole directory, and would find its own outputs changed in one that holds them.
    let busy: Vec<&Path> = dirs.iter().copied().filter(|dir| holds_outputs(dir, out)).collect();
    let dirs = dirs.iter().filter(|dir| !dir.starts_with(out)).map(|&dir| {
        if busy.iter().any(|busy| busy.starts_with(dir)) { without_entries(dir) } else { dir.to_owned() }
    });
    let paths = seen.files.iter().filter(|path| !path.starts_with(out)).cloned().chain(dirs);
    let awaited = match may_link {
        _ if cfg!(windows) => Vec::new(),
        true => vec![watch_for(&missing, out)?],
        // These change for any new entry, which costs a run of the script.
        false => {
            let dirs = BTreeSet::from_iter(missing.iter().map(|path| disk::directory_awaiting(path)));
            let dirs = dirs.iter().filter(|dir| dir.canonicalize().is_ok_and(|real| real.parent().is_some()));
            dirs.map(|dir| without_entries(dir)).collect()
        }
    };
    paths.chain(awaited).try_for_each(|path| print("rerun-if-changed", path.display()))
}

/// A spelling of `dir` so long that the system refuses the paths of its entries. Cargo passes over those, which leaves
/// the directory's own time. If it ever did otherwise, it would only run the script too often.
fn without_entries(dir: &Path) -> PathBuf {
    #[cfg(unix)]
    if let Some(name) = dir.canonicalize().ok().as_deref().and_then(Path::file_name) {
        // Cargo would drop slashes from the end, or from the start of the part within the crate.
        let (start, end) = (dir.join(".."), name.to_string_lossy());
        let padding = (libc::PATH_MAX as usize - 1).saturating_sub(start.as_os_str().len() + end.len());
        return format!("{}{}{end}", start.display(), "/".repeat(padding.max(1))).into();
    }
    dir.to_owned()
}

/// Whether Cargo writes somewhere under `dir`. With `build-dir`, the target directory is apart from `out`.
pub fn holds_outputs(dir: &Path, out: &Path) -> bool {
    let real = |path: &Path| path.canonicalize().unwrap_or_else(|_| path.to_owned());
    let mut entries = std::fs::read_dir(dir).into_iter().flatten().flatten();
    out.starts_with(dir)
        || real(out).starts_with(real(dir))
        || entries.any(|entry| is_target_dir(&entry.path()))
}

/// Cargo tags a target directory only if it has created it, and other tools tag their caches too.
pub fn is_target_dir(path: &Path) -> bool {
    disk::read_text(&path.join("CACHEDIR.TAG")).is_ok_and(|tag| tag.contains("cargo"))
        || path.ends_with("target") && path.with_file_name("Cargo.toml").exists()
}

/// Cargo passes over a dangling link in a directory until the link's target appears, which is how a header or a toolkit that
/// comes later gets noticed. The links lie beside `out`, since tools that copy or package that directory refuse them.
fn watch_for(missing: &BTreeSet<&PathBuf>, out: &Path) -> Result<PathBuf> {
    static CLEARED: Once = Once::new();
    let all = out.with_file_name("offcc-awaited");
    CLEARED.call_once(|| drop(std::fs::remove_dir_all(&all)));
    let dir = all.join(fingerprint(&format!("{missing:?}")));
    std::fs::create_dir_all(&dir).map_err(Error::io("create", &dir))?;
    for (index, path) in missing.iter().enumerate() {
        disk::symlink(path, &dir.join(index.to_string()))?;
    }
    disk::touch(&dir, UNIX_EPOCH)?;
    Ok(dir)
}
