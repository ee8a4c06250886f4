//! `OFFCC_VERIFY`, against a compiler that does what no build tool can know.

use super::{assert_prints, printed, printer, remove_outputs};
use crate::support::Project;

/// Its compiler takes the value of `N` from a file that nothing names.
fn with_hidden_input() -> Project {
    let mut project = printer("", "\"%d\", N", "");
    let compiler = project.script("../cc", "exec gcc -DN=$(cat ../n 2>/dev/null || echo 0) \"$@\"");
    project.env("CC", compiler).write("../n", "1");
    project
}

#[test]
fn it_catches_a_stale_result_of_each_shortcut() {
    let shortcuts: [fn(&Project); 3] =
        [|_| {}, |project| _ = project.write("src/unrelated.txt", ""), |project| _ = remove_outputs(project)];
    for shortcut in shortcuts {
        let mut project = with_hidden_input();
        assert_prints(&project, "1");
        shortcut(project.write("../n", "2"));
        project.env("OFFCC_VERIFY", "1").offcc(&["build"]).exits(1).says(&["OFFCC_VERIFY", "build/p"]);
        assert_eq!(project.run("build/p", &[]).ok().stdout, "2");
    }
}

#[test]
fn it_passes_a_sound_build_and_says_what_it_cannot_check() {
    let mut project = with_hidden_input();
    assert_eq!(printed(project.env("OFFCC_VERIFY", "1")), "1");
    project
        .write("src/p.c", format!("// A comment.\n{}", project.read("src/p.c")))
        .build(&[])
        .never_says("OFFCC_VERIFY");
    project.script("../cc", "exec gcc -DN=$$ \"$@\"");
    project.build(&[]).says(&["cannot check build/p"]);
    project.env("OFFCC_VERIFY", "maybe").offcc(&["build"]).exits(2).says(&["OFFCC_VERIFY", "1 or 0"]);
}
