//! What an export cannot express, or must not destroy.

use crate::fixtures::MAIN;
use crate::support::Project;

fn project(table: &str) -> Project {
    Project::with(&[("main.c", MAIN), ("offcc.toml", &format!("{table}\nsources = 'main.c'"))])
}

#[test]
fn a_build_file_of_the_users_own_is_left_alone() {
    for (format, name) in [("ninja", "build.ninja"), ("cmake", "CMakeLists.txt")] {
        let project = project("[bin.x]");
        let run = project.write(name, "# mine\n").offcc(&["export", format, "--out-dir", "."]);
        run.exits(2).says(&[name, "was not written by offcc"]);
        assert_eq!(project.read(name), "# mine\n");
    }
}

#[test]
fn what_a_format_cannot_express_is_named() {
    for (table, call, complaint) in [
        ("[bin.'build.ninja']", &["ninja"][..], "`build.ninja`"),
        ("[bin.Makefile]", &["cmake"], "`Makefile`"),
        ("[bin.x]", &["cmake", "--out-dir", "a;b"], "`;` in the directory"),
        ("[lib.x]\nlink-flags = ['-Wl,a;b']", &["cmake"], "-Wl,a;b"),
    ] {
        let project = project(table);
        project.offcc(&[&["export"], call].concat()).exits(2).says(&[complaint]);
        assert!(!project.exists("build") && !project.exists("a;b"));
    }
}

#[test]
fn a_rule_of_another_format_asks_for_a_new_export() {
    let run = project("[bin.x]").offcc(&["__job", "99", "--writes", "a", "--", "offcc:write", "%/a", "text"]);
    run.exits(1).says(&["export the build again"]);
}
