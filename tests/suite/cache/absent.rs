//! Files that were looked for in vain, and that come later.

use std::fs;

use super::{assert_prints, printed, printer, started};
use crate::support::{Project, text};

fn testing(definitions: &str, test: &str, settings: &str) -> Project {
    let head = format!("{definitions}\n#if {test}\n#define V \"with\"\n#else\n#define V \"without\"\n#endif");
    printer(&head, "V", settings)
}

/// Through the no-op check, the state, and the cache.
#[track_caller]
fn assert_comes_and_goes(project: &Project, path: &str) {
    assert_prints(project, "without");
    assert_prints(project.write(path, ""), "with");
    fs::remove_file(project.path(path)).unwrap();
    assert_eq!(printed(project), "without");
}

#[test]
#[ignore = "slow: scripts/test --matrix runs it"]
fn every_form_of_has_include_is_followed() {
    for (definitions, test, path) in [
        ("", "__has_include(\"../../x.h\")", "../x.h"),
        ("", "__has_include(<../deep/er/x.h>)", "deep/er/x.h"),
        ("", "__has_inc\\\nlude /* why */ (\\\n <x.h>)", "inc/x.h"),
        ("", "__has_include_next(<x.h>)", "inc/x.h"),
        ("#define HAVE(name) __has_include(name)\n#define ALSO HAVE", "ALSO(\"x.h\")", "src/x.h"),
        ("", "__has_include(FROM_FLAG)", "inc/flag.h"),
    ] {
        let project = testing(
            definitions,
            test,
            "include = ['inc']\ndefine = ['FROM_FLAG=<flag.h>']\nhost-flags = ['-w']",
        );
        assert_comes_and_goes(project.write("inc/other.h", ""), path);
    }
    let project = testing("", "__has_embed(\"x.bin\")", "host-compiler = 'clang-19'\nhost-flags = ['-w']");
    assert_comes_and_goes(&project, "src/x.bin");
}

#[test]
fn a_computed_name_has_the_preprocessor_run_in_every_build() {
    let project = testing("#define STRING(x) #x", "__has_include(STRING(x.h))", "");
    assert_eq!(printed(&project), "without");
    let run = project.build(&["--explain"]).says(&["src/p.c computes the name"]);
    assert_eq!(started(&run), ["preprocess"]);
    assert_eq!(printed(project.write("src/x.h", "")), "with");
}

#[test]
fn every_way_to_add_a_directory_counts() {
    for flags in
        ["'-Wp,-Iinc'", "'--include-directory=inc'", "'-iprefix', 'i', '-iwithprefix', 'nc'", "'@flags.rsp'"]
    {
        let project = testing("", "__has_include(<x.h>)", &format!("host-flags = [{flags}]"));
        assert_comes_and_goes(project.write("flags.rsp", "-idirafter 'inc'"), "inc/x.h");
    }
    let mut project = testing("", "__has_include(<x.h>)", "");
    let wrapper = project.script("../cc", &format!("exec gcc -I'{}' \"$@\"", text(project.path("../own"))));
    assert_comes_and_goes(project.env("CC", wrapper), "../own/x.h");
}

#[test]
fn a_link_counts_once_its_target_is_there() {
    for (link, to) in [("inc/x.h", "../made/x.h"), ("inc", "made")] {
        let project = testing("", "__has_include(<x.h>)", "include = ['inc']");
        assert_comes_and_goes(project.symlink(link, to), "made/x.h");
    }
    let project = printer("int n __attribute__((weak));", "\"%d\", n", "");
    project.manifest("[bin.p]\nsources = 'src/*.c'").symlink("src/n.c", "../made/n.c");
    assert_prints(&project, "0");
    assert_prints(project.write("made/n.c", "int n = 7;"), "7");
}

#[test]
fn forced_and_computed_includes_can_be_shadowed() {
    for (head, flags, shadow) in [
        ("", "'-include', 'v.h'", "v.h"),
        ("", "'-imacrosv.h'", "v.h"),
        ("#define STRING(x) #x\n#include STRING(v.h)", "", "src/v.h"),
    ] {
        let project = printer(head, "V", &format!("include = ['inc']\nhost-flags = [{flags}]"));
        assert_prints(project.write("inc/v.h", "#define V \"old\""), "old");
        assert_prints(project.write(shadow, "#define V \"new\""), "new");
    }
}

#[test]
fn another_checkout_shares_a_result_only_if_it_lacks_the_same_files() {
    let [first, mut same, mut other] = [(); 3].map(|()| testing("", "__has_include(\"../x.h\")", ""));
    assert_eq!(printed(&first), "without");
    assert_eq!(started(&same.env("OFFCC_CACHE_DIR", first.path("../cache")).build(&[])), ["link"]);
    assert_eq!(printed(other.env("OFFCC_CACHE_DIR", first.path("../cache")).write("x.h", "")), "with");
}
