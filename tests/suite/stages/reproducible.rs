//! Two clean builds give the same bytes, wherever they run. The matrix has the other combinations.

use super::dirs::assert_reproducible;
use super::kit::{Kit, each};
use crate::support::{Project, text};

each!(with_debug_information: nvcc openmp);
fn with_debug_information(kit: &Kit) {
    assert_reproducible(kit, "device-debug = true");
}

#[test]
fn full_paths_can_be_asked_for() {
    let project = Project::with(&[("k.c", "int k;")]);
    project.manifest("[lib.k]\nsources = 'k.c'\ndebug = true").build(&[]);
    assert!(!project.read("build/libk.a").contains(&text(project.root())));
    project.build(&["--host-flags=-fdebug-prefix-map=/=/"]);
    assert!(project.read("build/libk.a").contains(&text(project.root())));
}

#[test]
fn a_neighbour_whose_name_begins_with_the_projects_keeps_its_path() {
    let project =
        Project::with(&[("k.c", "#include <n.h>"), ("../project-sys/n.h", "const char* n = __FILE__;")]);
    let neighbour = format!("{}-sys", text(project.root()));
    project.manifest(format!("[lib.k]\nsources = 'k.c'\ndebug = true\ninclude = {neighbour:?}")).build(&[]);
    assert!(project.read("build/libk.a").contains(&format!("{neighbour}/n.h")));
}
