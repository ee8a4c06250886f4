//! What the tests of the lazy runtime share with those of the matrix.

use std::collections::BTreeSet;

use crate::support::{Project, text};

/// A program that calls the CUDA driver, and the source of a stand-in for that driver.
pub fn driver_caller(settings: &str) -> Project {
    let project = Project::with(&[
        ("caller.c", include_str!("caller.c")),
        ("driver.c", include_str!("driver.c")),
        ("arguments.h", include_str!("arguments.h")),
    ]);
    project
        .manifest(format!("[bin.caller]\nsources = 'caller.c'\nlibs = 'cuda'\nruntime = 'lazy'\n{settings}"));
    project
}

/// Puts a file that cannot be loaded where the loader meets it first, in case this machine has the library.
pub fn hide(project: &mut Project, library: &str) {
    let dir = project.write(format!("hidden/{library}"), "").path("hidden");
    project.env("LD_LIBRARY_PATH", dir);
}

/// The functions that `nm` lists for a file, without their versions.
pub fn functions(project: &Project, options: &[&str], file: impl AsRef<std::path::Path>) -> BTreeSet<String> {
    let listing = project.run("nm", &[options, &["--defined-only", &text(file)]].concat()).ok().stdout;
    let name = |line: &str| Some(line.split_once(" T ")?.1.split('@').next()?.to_owned());
    listing.lines().filter_map(name).collect()
}
