//! Everything that a link reads, and the files that options name.

use super::{assert_prints, printed, printer};
use crate::support::{Project, text, tool};

/// Makes `l/libv.a`, whose `v` gives `value`. As a thin one it keeps its bytes.
fn archive(project: &Project, options: &str, value: u32) {
    project.write("l/v.c", format!("int v(void) {{ return {value}; }}"));
    project
        .run("sh", &["-ec", &format!("cd l; cc -fPIC -c v.c; test -e libv.a || ar {options} libv.a v.o")])
        .ok();
    if !options.contains('T') {
        project.run("sh", &["-ec", "cd l; ar r libv.a v.o"]).ok();
    }
}

/// With `is_old`, the linker has no `--dependency-file`.
fn calling_v(settings: &str, is_old: bool) -> Project {
    let mut project = printer("int v(void);", "\"%d\", v()", settings);
    if is_old {
        let hide = "case $* in *--help*) exit;; *--dependency-file*) exit 1;; esac";
        project.script("../old/ld", &format!("{hide}\nexec '{}' \"$@\"", text(tool("ld"))));
        project.first_on_path("../old");
    }
    project
}

#[test]
fn the_members_of_a_thin_archive_are_followed_under_every_linker() {
    for (linker, is_old) in [("bfd", false), ("bfd", true), ("lld", false)] {
        let flags = format!(
            "link-flags = ['-Ll', '-lv', '-fuse-ld={linker}']\nhost-compiler = '{}'",
            if is_old { "gcc" } else { "clang-19" }
        );
        let project = calling_v(&flags.replace(", '-fuse-ld=bfd'", ""), is_old);
        assert_eq!(project.plan(&[]).mentions("--dependency-file"), !is_old);
        for value in [1, 2] {
            archive(&project, "csrDT", value);
            assert_prints(&project, &value.to_string());
        }
    }
}

#[test]
#[ignore = "slow: scripts/test --matrix runs it"]
fn scripts_and_response_files_are_followed_to_what_they_name() {
    for (flag, path, contents) in [
        ("-lscript", "l/libscript.so", "/* GNU ld script */\nGROUP(-lv)"),
        ("a script.ld", "a script.ld", "INPUT(libv.a)"),
        ("@outer.rsp", "inner.rsp", "l/libv.a"),
        ("-Wl,@inner.rsp", "inner.rsp", "-lv"),
    ] {
        for is_old in [false, true] {
            let project = calling_v(&format!("link-flags = ['-Lfirst', '-Ll', '{flag}']"), is_old);
            project.write(path, contents).write("outer.rsp", "@inner.rsp");
            for value in [1, 2] {
                archive(&project, "rc", value);
                assert_eq!(printed(&project), value.to_string(), "{flag}");
            }
            if !contents.contains('/') || flag == "-lscript" {
                project.write("first/libv.a", project.bytes("l/libv.a"));
                archive(&project, "rc", 3);
                assert_eq!(printed(&project), "2", "{flag}");
                std::fs::remove_file(project.path("first/libv.a")).unwrap();
                assert_eq!(printed(&project), "3", "{flag}");
            }
        }
    }
}

#[test]
fn a_file_that_only_a_compile_flag_names_is_followed() {
    for (flag, path, before, after) in [
        ("@outer.rsp", "inner.rsp", "-DN=", ""),
        ("-Wp,@inner.rsp", "inner.rsp", "-DN=", ""),
        ("-specs=n.specs", "n.specs", "*cpp:\n+ -DN=", "\n"),
    ] {
        let project = printer("", "\"%d\", N", &format!("host-flags = ['{flag}']"));
        for value in ["1", "2"] {
            assert_prints(
                project.write("outer.rsp", "@inner.rsp").write(path, [before, value, after].concat()),
                value,
            );
        }
    }
}

#[test]
fn an_option_that_searches_for_its_file_has_the_job_run_in_every_build() {
    let project = printer("", "\"a\"", "host-flags = ['-fprofile-use', '-Wno-missing-profile']");
    project.build(&[]);
    project.build(&["--explain"]).says(&["host-compile", "-fprofile-use has the tool search"]);
}
