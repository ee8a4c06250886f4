//! Files and flags that have a bearing on a result, though no depfile shows them.

use std::fs;

use super::{printed, printer, remove_outputs, started};
use crate::fixtures::assert_idle;
use crate::support::{OFFCC, text, tool};

#[test]
fn a_link_follows_the_archives_and_scripts_that_its_flags_lead_to() {
    for settings in ["link-flags = ['l/libv.a']", "link-flags = ['-Ll', '-lv']", "libs = ['v']"] {
        let mut project = printer("int v(void);", "\"%d\", v()", settings);
        let dir = project.path("l");
        project.env("LIBRARY_PATH", if settings.starts_with("libs") { text(dir) } else { String::new() });
        for value in ["1", "2"] {
            project.write("l/v.c", format!("int v(void) {{ return {value}; }}"));
            project.run("sh", &["-c", "cd l && cc -fPIC -c v.c && ar rc libv.a v.o"]).ok();
            assert_eq!(printed(&project), value, "{settings}");
        }
    }
    let project = printer("", "\"a\"", "link-flags = ['-Wl,--version-script,v.map,-Map=out.map']");
    project.write("v.map", "{ local: *; };").build(&[]);
    assert_idle(project.build(&[]));
    project.write("v.map", "nonsense").offcc(&["build"]).exits(1);
}

#[test]
fn a_comment_counts_where_a_warning_about_it_is_an_error() {
    let head = "int f(int x) { switch (x) { case 1: x++;\n/* fall through */\ncase 2: x++; } return x; }";
    let project = printer(head, "\"a\"", "host-flags = ['-Wextra', '-Werror']");
    project.build(&[]);
    project.write("src/p.c", project.read("src/p.c").replace("fall through", "")).offcc(&["build"]).exits(1);
}

#[test]
fn a_system_directory_is_followed_through_a_switched_link_and_despite_mmd() {
    let project = printer("#include <v.h>", "V", "");
    let flag = format!("--host-flags=-isystem{}", text(project.path("current")));
    let run = || project.offcc(&["run", &flag, "--host-flags=-MMD"]).ok().stdout;
    for version in ["v1", "v2"] {
        let _ = fs::remove_file(project.path("current"));
        project
            .write(format!("{version}/v.h"), format!("#define V \"{version}\""))
            .symlink("current", version);
        assert_eq!(run(), version);
    }
    project.write("v2/v.h", "#define V \"edited\"");
    assert_eq!(run(), "edited");
}

#[test]
fn the_clang_behind_a_wrapper_and_its_configuration_count() {
    let project = printer("", "V", "host-compiler = '../wrapper/cc'");
    let real = tool("clang-19").canonicalize().unwrap();
    project
        .symlink("../llvm/lib", real.parent().unwrap().with_file_name("lib"))
        .write("../llvm/bin/clang.cfg", "");
    project.run("cp", &[&text(real), "../llvm/bin/clang"]).ok();
    project.script("../wrapper/cc", &format!("exec '{}' \"$@\"", text(project.path("../llvm/bin/clang"))));
    for value in ["a", "b"] {
        assert_eq!(printed(project.write("../llvm/bin/clang.cfg", format!("'-DV=\"{value}\"'"))), value);
    }
    project.run("sh", &["-c", "echo >>../llvm/bin/clang"]).ok();
    assert!(started(&project.build(&[])).contains(&"host-compile"));
}

#[test]
fn a_stale_precompiled_header_leaves_nothing_behind() {
    let project = printer("", "V", "");
    project.write("src/p.c", format!("#include \"v.h\"\n{}", project.read("src/p.c")));
    project.write("src/v.h", "#define V \"old\"").run("cc", &["-O3", "-fPIC", "src/v.h"]).ok();
    assert_eq!(printed(project.write("src/v.h", "#define V \"new\"")), "old");
    fs::remove_file(project.path("src/v.h.gch")).unwrap();
    assert_eq!(printed(&project), "new");
    assert_eq!(printed(remove_outputs(&project)), "new");
}

#[test]
fn the_clock_counts_in_a_flag_but_not_in_a_comment() {
    let project = printer("/* Neither __DATE__\n * nor .incbin. */", "STAMP", "");
    project.build(&["--define", "STAMP=\"fixed\""]);
    assert_idle(project.build(&["--define", "STAMP=\"fixed\""]));
    for time in ["04:05:06", "04:05:07"] {
        let args = ["-f", &format!("2091-02-03 {time}"), OFFCC, "run", "--define", "STAMP=__TIME__"];
        assert_eq!(project.run("faketime", &args).ok().stdout, time);
    }
}

#[test]
fn march_native_follows_the_processor() {
    let mut project = printer(
        "#ifdef __AVX2__\n#define V \"new\"\n#else\n#define V \"old\"\n#endif",
        "V",
        "host-flags = ['-march=native']",
    );
    // It stands in for the two machines.
    let compiler = project.script("../cc", "exec gcc \"$@\" -march=$(cat ../processor)");
    project.env("CC", compiler);
    for (processor, value) in [("x86-64", "old"), ("haswell", "new")] {
        let _ = fs::remove_file(project.path("build/.offcc/no-op"));
        assert_eq!(printed(project.write("../processor", processor)), value);
    }
}
