//! What a build script has to follow, though Cargo can watch only the times of paths that exist.

use std::fs;

use super::{assert_fresh, output, program};
use crate::fixtures::KERNEL;
use crate::support::{Project, text, tool};

const SHOW: &str = "unsafe extern \"C\" { safe fn show(); }\nfn main() { show(); }";

#[test]
#[ignore = "slow: scripts/test --matrix runs it"]
fn files_that_come_later_and_all_behind_a_library_or_package_are_followed() {
    let script = r#"Build::new().files(["*.c"]).include("inc").pkg_config("top").lib("v").lib_dir("l").check(false).compile("h");"#;
    let mut project = program("follows-all", script, SHOW);
    let source = "#include <stdio.h>\n#if __has_include(<deep/x.h>)\n#define HAS 1\n#else\n#define HAS 0\n#endif\n\
        int v(void);\nvoid show(void) { printf(\"%d %d %d\", HAS, PC, v()); }";
    let base = |value: u32| format!("Name: base\nDescription: b\nVersion: 1\nCflags: -DPC={value}\n");
    let library = |project: &Project, value: u32| {
        project.write("l/v.c", format!("int v(void) {{ return {value}; }}"));
        project.run("sh", &["-ec", "cd l; cc -fPIC -c v.c; test -e libv.a || ar csrT libv.a v.o"]).ok();
    };
    // It stands for Cargo's own directory, which the tests share elsewhere.
    project
        .write("target/CACHEDIR.TAG", "cargo")
        .write("inc/old.h", "")
        .write("h.c", source)
        .write("../pc/base.pc", base(1));
    project.write("../pc/top.pc", "Name: top\nDescription: t\nVersion: 1\nRequires: base\n");
    let packages = project.path("../pc");
    library(project.env("PKG_CONFIG_PATH", packages), 1);
    assert_eq!(output(&project), "0 1 1");
    assert_fresh(project.write("target/new", "").write("inc/other.h", ""));
    assert_eq!(output(project.write("inc/deep/x.h", "")), "1 1 1");
    assert_fresh(project.write("target/newer", ""));
    project.write("new.c", "#error it is seen").cargo(&["build"]).exits(101).says(&["it is seen"]);
    assert_eq!(output(project.write("new.c", "int fixed;")), "1 1 1");
    assert_eq!(output(project.write("../pc/base.pc", base(3))), "1 3 1");
    library(&project, 4);
    assert_eq!(output(&project), "1 3 4");
    fs::remove_file(project.path("inc/deep/x.h")).unwrap();
    assert_eq!(output(&project), "0 3 4");
    assert_fresh(&project);
}

#[test]
fn path_counts_by_the_tools_that_it_leads_to_and_a_dropped_call_leaves_nothing() {
    let script = r#"Build::new().file("h.c").compile("h");
        if option_env!("NO_KERNELS").is_none() { Build::new().file("k.cu").arch("sm_80").compile_device("k", Format::Ptx); }"#;
    let mut project =
        program("follows-path", script, &format!("include!(concat!(env!(\"OUT_DIR\"), \"/k.rs\"));\n{SHOW}"));
    project.write("k.cu", KERNEL).write(
        "h.c",
        "#include <stdio.h>\n#ifndef TOOL\n#define TOOL 0\n#endif\nvoid show(void) { printf(\"%d\", TOOL); }",
    );
    assert_eq!(output(&project), "0");
    for name in ["cc", "c++", "as", "ar"] {
        project.symlink(format!("../links/{name}"), tool(name).canonicalize().unwrap());
    }
    let run = project.first_on_path("../links").cargo(&["build", "-vv"]).ok().says(&["PATH changed"]);
    ["preprocess", "front-end", "host-compile"]
        .into_iter()
        .fold(run, |run, kind| run.never_says(&format!("] {kind} ")));

    project.script("../other/cc", &format!("exec '{}' -DTOOL=1 \"$@\"", text(tool("gcc"))));
    assert_eq!(output(project.first_on_path("../other")), "1");
    project.env("NO_KERNELS", "1").cargo(&["build"]).exits(101).says(&["k.rs"]);
}
