//! A cache that is damaged, unusable or tampered with costs time and nothing else.

use std::fs;
use std::path::PathBuf;

use super::{printed, printer, remove_outputs, started};
use crate::support::Project;

fn files(project: &Project) -> Vec<PathBuf> {
    let entries = walkdir::WalkDir::new(project.path("../cache")).into_iter().flatten();
    entries.filter(|entry| entry.file_type().is_file()).map(walkdir::DirEntry::into_path).collect()
}

#[test]
fn a_damaged_entry_is_a_miss_and_then_a_hit() {
    let project = printer("", "\"right\"", "");
    project.build(&[]);
    let damages: [fn(Vec<u8>) -> Vec<u8>; 3] = [
        |bytes| bytes[..bytes.len() / 2].to_vec(),
        |bytes| bytes.iter().map(|&byte| if byte == b'r' { b'l' } else { byte }).collect(),
        |_| Vec::new(),
    ];
    for damage in damages {
        files(&project).iter().for_each(|path| fs::write(path, damage(fs::read(path).unwrap())).unwrap());
        assert_eq!(started(&remove_outputs(&project).build(&[])), ["host-compile", "link", "preprocess"]);
        assert_eq!(started(&remove_outputs(&project).build(&[])), ["link"]);
        assert_eq!(printed(&project), "right");
    }
}

#[test]
fn the_entries_of_another_version_are_neither_read_nor_removed() {
    let project = printer("", "\"a\"", "");
    project.build(&[]);
    fs::rename(project.path("../cache/results-3"), project.path("../cache/results-99")).unwrap();
    remove_outputs(&project).build(&[]).never_says("from the cache");
    project.offcc(&["cache", "clean"]).ok();
    assert!(project.path("../cache/results-99").read_dir().unwrap().count() > 2);
}

#[test]
fn a_cache_that_cannot_be_written_is_one_note() {
    let mut project = printer("", "\"a\"", "");
    // Modes do not stop root, but nobody can make a directory inside a file.
    let blocked = project.write("../file", "").path("../file/cache");
    let run =
        project.env("OFFCC_CACHE_DIR", blocked).offcc(&["run"]).ok().says(&["file/cache", "OFFCC_CACHE=off"]);
    assert_eq!((run.count("not being cached"), &*run.stdout), (1, "a"));
}

#[test]
fn a_cache_that_can_only_be_read_still_serves() {
    let project = printer("#include \"v.h\"", "V", "");
    project.write("src/v.h", "#define V \"a\"").build(&[]);
    // Every write starts at the ledger.
    fs::remove_file(project.path("../cache/results-3/ledger")).unwrap();
    fs::create_dir(project.path("../cache/results-3/ledger")).unwrap();
    assert_eq!(started(&remove_outputs(&project).build(&[]).never_says("not being cached")), ["link"]);
    project.write("src/v.h", "#define V \"b\"").build(&[]).says(&["not being cached"]);
    assert_eq!(printed(&project), "b");
}

#[test]
fn links_in_the_cache_lead_no_write_or_removal_out_of_it() {
    let project = printer("", "\"a\"", "");
    project.build(&[]);
    let precious = format!("../precious/{}", "a".repeat(64));
    project.write(&precious, "mine");
    for path in files(&project) {
        fs::remove_file(&path).unwrap();
        project.symlink(path, project.path(&precious));
    }
    let exercise = || {
        assert_eq!(printed(remove_outputs(&project)), "a");
        project.offcc(&["cache", "clean"]);
        assert_eq!(project.read(&precious), "mine");
        assert_eq!(project.path("../precious").read_dir().unwrap().count(), 1);
    };
    exercise();
    fs::remove_dir_all(project.path("../cache/results-3")).unwrap();
    project.symlink("../cache/results-3", project.path("../precious"));
    exercise();
}
