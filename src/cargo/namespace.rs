//! What keeps a crate's ids apart from those of the other crates in a program.
//!
//! Compilers make symbols of the ids, so every kernel is compiled again when this changes. It holds the crate's version
//! only as far as another version could be linked beside it.

use std::path::Path;

use crate::disk;
use crate::probe::Machine;

/// `root` is the crate's directory. Device images are modules of their own.
pub fn of_crate(root: &Path, is_image: bool) -> String {
    let [name, version, links] = ["PKG_NAME", "PKG_VERSION", "MANIFEST_LINKS"]
        .map(|name| Machine::untracked_var(&format!("CARGO_{name}")).unwrap_or_default());
    // Cargo allows one crate for each value of `links`.
    if is_image || !links.is_empty() {
        name
    } else if root.join("Cargo.toml.orig").exists() {
        // Of a registry's compatible versions, it takes one.
        format!("{name}-{}", series(&version))
    } else if is_only_one(root, &name) {
        name
    } else {
        unique()
    }
}

/// Tells the crate from all others, whatever that costs.
pub fn unique() -> String {
    ["CARGO_PKG_NAME", "CARGO_PKG_VERSION"]
        .map(|name| Machine::untracked_var(name).unwrap_or_default())
        .join("-")
}

/// Whether its workspace has no other package of this name. The lock file of a git dependency is not the build's.
fn is_only_one(root: &Path, name: &str) -> bool {
    let workspace = root.ancestors().find(|dir| dir.join("Cargo.lock").exists());
    let lock = workspace.filter(|dir| !dir.join(".cargo-ok").exists()).map(|dir| dir.join("Cargo.lock"));
    let entry = format!("name = {name:?}");
    lock.and_then(|path| disk::read_text(&path).ok())
        .is_some_and(|text| text.lines().filter(|line| *line == entry).count() == 1)
}

/// Up to the first number that is not 0.
fn series(version: &str) -> &str {
    let zeros = version.len() - version.trim_start_matches("0.").len();
    &version[..version[zeros..].find(['.', '-', '+']).map_or(version.len(), |end| zeros + end)]
}

#[cfg(test)]
mod tests {
    #[test]
    fn compatible_versions_are_one_series() {
        for (version, series) in
            [("1.2.3", "1"), ("0.11.1", "0.11"), ("0.0.3-rc.1", "0.0.3"), ("10.0.0", "10")]
        {
            assert_eq!(super::series(version), series);
        }
    }
}
