//! Changes that build tools are known to miss.

use std::fs;
use std::time::{Duration, SystemTime};

use super::{PTX, assert_prints, cached, printed, printer, remove_outputs, settle, started};
use crate::fixtures::{KERNEL, assert_idle, ptx};
use crate::support::{OFFCC, Project, tool};

#[test]
fn a_new_header_that_shadows_an_old_one_is_seen() {
    let head = "#include \"lib/v.h\"\n#include <iso646.h>\n#ifndef S\n#define S \"\"\n#endif";
    let project = printer(head, "V S", "include = ['absent', 'first', 'second']");
    assert_prints(
        project.write("second/lib/v.h", "#define V \"second\"").write("first/other.h", ""),
        "second",
    );
    assert_idle(project.write("first/unrelated.h", "").write("src/notes.txt", "").build(&[]));
    for dir in ["first", "absent", "src"] {
        assert_prints(project.write(format!("{dir}/lib/v.h"), format!("#define V \"{dir}\"")), dir);
    }
    assert_prints(project.write("second/iso646.h", "#define S \" system\""), "src system");
    fs::remove_file(project.path("src/lib/v.h")).unwrap();
    assert_prints(&project, "absent system");
}

/// Makes the library `file`, whose function `v` gives `value`.
fn make_library(project: &Project, file: &str, value: &str) {
    project.write(file, "").write("../v.c", format!("const char *v(void) {{ return \"{value}\"; }}"));
    let recipe = if file.ends_with(".a") { "ar rc $0 ../v.o" } else { "cc -shared ../v.o -o $0" };
    project.run("sh", &["-ec", &format!("rm $0; cc -fPIC -c ../v.c -o ../v.o; {recipe}"), file]).ok();
}

#[test]
fn a_new_library_that_hides_an_old_one_is_seen() {
    let mut project = printer("const char *v(void);", "\"%s\", v()", "libs = ['v']");
    // Of these directories, only the linker's own search looks into any.
    let [first, second] = ["../first", "../second"].map(|dir| project.path(dir).display().to_string());
    project.env("LD_LIBRARY_PATH", &first).write("../first/other", "");
    project.env("LIBRARY_PATH", format!("{first}:{second}"));
    for file in ["../second/libv.a", "../first/libv.a", "../first/libv.so"] {
        make_library(&project, file, file);
        assert_prints(&project, file);
    }
}

#[test]
fn an_archive_is_linked_and_followed_where_the_flags_ask_for_one() {
    for (dir, variable) in [("'-Ll', ", ""), ("", "l")] {
        let flags = format!("link-flags = [{dir}'-Wl,-Bstatic', '-lv', '-Wl,-Bdynamic']");
        let mut project = printer("const char *v(void);", "\"%s\", v()", &flags);
        make_library(project.env("LIBRARY_PATH", variable), "l/libv.so", "shared");
        for value in ["one", "two"] {
            make_library(&project, "l/libv.a", value);
            assert_eq!(printed(&project), value, "{flags}");
        }
    }
}

#[test]
fn times_that_stay_or_go_back_hide_no_edit() {
    let project = printer("#include \"v.h\"", "V", "");
    let day = Duration::from_secs(86_400);
    let (future, past) = (SystemTime::now() + day, SystemTime::now() - day);
    for (value, time) in [("a", future), ("b", future), ("c", past), ("d", past)] {
        project.write("src/v.h", format!("#define V \"{value}\""));
        fs::File::open(project.path("src/v.h")).unwrap().set_modified(time).unwrap();
        assert_prints(&project, value);
    }
}

/// Has the compiler change the header once, `when` it is in the stage with this flag.
fn edits_while(flag: &str, when: &str, settings: &str) -> Project {
    let mut project = printer("#include \"v.h\"", "V", settings);
    let edit = format!(
        "case \"$*\" in *' {flag} '*p.c*) [ -e ../done ] || {{ sleep 0.05; echo '#define V \"new\"' >src/v.h; : >../done; }};; esac"
    );
    let real = format!("'{}' \"$@\" || exit", tool("gcc").display());
    let body = if when == "before" { format!("{edit}\n{real}") } else { format!("{real}\n{edit}") };
    let compiler = project.script("../gcc", &body);
    project.env("CC", compiler).write("src/v.h", "#define V \"old\"");
    project
}

#[test]
fn an_edit_during_a_build_spoils_neither_the_next_one_nor_the_cache() {
    for (flag, when, settings) in [("-E", "after", ""), ("-c", "before", ""), ("-c", "after", "debug = true")]
    {
        let project = edits_while(flag, when, settings);
        project.build(&[]);
        assert!(project.exists("../done"));
        assert_prints(&project, "new");
        assert_prints(project.write("src/v.h", "#define V \"old\""), "old");
    }
}

#[test]
fn a_clock_that_has_gone_back_hides_no_edit() {
    let project = edits_while("-c", "after", "debug = true");
    let run = || project.run("faketime", &["-f", "-1d", OFFCC, "run"]).ok().stdout;
    // The first run sees the header for the first time, and the second has seen it before.
    assert_eq!([run(), run()], ["old", "new"]);
    fs::remove_file(project.path("../done")).unwrap();
    project.write("src/v.h", "#define V \"older\"");
    assert_eq!([run(), run()], ["older", "new"]);
}

#[test]
fn the_date_and_time_are_those_of_the_build_unless_they_are_fixed() {
    let mut project = printer("", "__DATE__ \" \" __TIME__", "");
    let at = |project: &Project, time: &str| project.run("faketime", &["-f", time, OFFCC, "run"]).ok().stdout;
    assert_eq!(at(&project, "2001-02-03 04:05:06"), "Feb  3 2001 04:05:06");
    assert_eq!(at(&project, "2001-02-03 04:05:07"), "Feb  3 2001 04:05:07");
    assert_eq!(at(remove_outputs(&project), "2002-02-03 04:05:07"), "Feb  3 2002 04:05:07");
    project.build(&[]);
    project.build(&["--explain"]).says(&["src/p.c uses __DATE__"]);
    assert_prints(project.env("SOURCE_DATE_EPOCH", "86400"), "Jan  2 1970 00:00:00");
}

#[test]
fn line_numbers_that_code_asks_for_follow_a_comment() {
    let project = cached(ptx(""));
    for padding in [4241, 4342] {
        project.write("k.cu", "\n".repeat(padding) + &KERNEL.replace("= 1", "= __builtin_LINE()")).build(&[]);
        assert!(project.read(PTX).contains(&(padding + 1).to_string()));
    }
}

#[test]
fn the_programs_behind_a_compiler_count_as_its_own() {
    let mut project = printer("", "\"a\"", "");
    let assembler = |note: &str| format!("# {note}\nexec '{}' \"$@\"", tool("as").display());
    project.script("../tools/as", &assembler("one"));
    assert_prints(project.first_on_path("../tools"), "a");
    project.script("../tools/as", &assembler("two"));
    assert!(started(&project.build(&[])).contains(&"host-compile"));
    let inputs =
        |name: &str| project.plan(&["--host-compiler", name]).of_kind("host-compile")[0].inputs.join(" ");
    assert!(inputs("gcc").contains("/cc1 ") && inputs("clang-19").contains("libLLVM"));
}

#[test]
fn the_short_way_sees_all_that_the_long_way_would() {
    let mut project = printer("", "\"%d\", N", "define = ['N=1']");
    project.manifest("[bin.p]\nsources = 'src/*.c'\ndefine = ['N=1']");
    assert_prints(&project, "1");
    let opened = project.run("strace", &["-qq", "-f", "-e", "trace=openat,execve", OFFCC, "build"]).ok();
    opened.says(&["no-op", "up to date"]).never_says(".offcc/state");
    project.offcc(&["run", "--define", "N=2"]).ok().says(&["2"]);
    assert_prints(&project, "1");
    project.write("src/new.c", "int unused;").build(&[]).says(&["src/new.c"]);
    settle(&project);
    project.env("CFLAGS", "-DM").build(&[]).says(&["preprocess"]);
    settle(&project);
    project.script("../tools/cc", "exit 1");
    settle(project.first_on_path("../later"));
    fs::rename(project.path("../tools"), project.path("../later")).unwrap();
    project.offcc(&["build"]).exits(1);
}
