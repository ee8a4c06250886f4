//! Where Cargo and rustc do not do what one would expect of them.

use super::{GNU_LD, PRINT_ANSWER, add_crate, assert_fresh, output, program};
use crate::fixtures::{Toolchain, hide_gpus, hide_wheels, linked_toolkit};
use crate::support::{Project, shared, text};

/// `libNAME.a` in `dir`, of one C file.
fn archive(project: &Project, dir: &str, name: &str, source: &str) {
    let [c, object, archive] = ["x.c", "x.o", &format!("lib{name}.a")].map(|file| format!("{dir}/{file}"));
    project.write(&c, source).run("gcc", &["-fPIC", "-c", &c, "-o", &object]).ok();
    project.run("ar", &["rcs", &archive, &object]).ok();
}

/// Both crates call their library `kernels`, and name it again as users of `cc` do. `left`'s calls a library
/// that was compiled before it, and one after it. `right`'s has its libraries in linker flags.
#[test]
#[ignore = "slow: scripts/test --matrix runs it"]
fn libraries_of_any_name_order_and_spelling_reach_a_dependent_crate() {
    let main = "fn main() { print!(\"{} {}\", left::left(), right::right()); }";
    let project = Project::with(&[("src/main.rs", main)]);
    let deps = "[dependencies]\nleft.path = 'left'\nright.path = 'right'\n[workspace]";
    add_crate(&project, ".", "spellings", GNU_LD, deps);
    let kernels = r#"Build::new().file("k.c").model(Model::OpenMp).arch("host")"#;

    let script = format!(
        r#"Build::new().file("before.c").compile("before");
        {kernels}.dep("before").compile("kernels");
        Build::new().file("after.c").compile("after");"#
    );
    add_crate(&project, "left", "left", &script, "");
    let declaration =
        "#[link(name = \"kernels\", kind = \"static\")]\nunsafe extern \"C\" { pub safe fn left() -> i32; }";
    project.write("left/src/lib.rs", declaration);
    project
        .write("left/k.c", "int before(void), after(void);\nint left(void) { return before() + after(); }");
    project.write("left/before.c", "int before(void) { return 40; }");
    project.write("left/after.c", "int after(void) { return 2; }");

    let script = format!(
        r#"let mut build = {kernels}.clone();
        for flag in "-L lib -l apart -l:libexact.a lib/libpath.a -Wl,--push-state,--whole-archive -lplugin -Wl,--pop-state -Wl,-Bstatic -lanl -Xlinker -dy".split(' ') {{
            build.link_flag(flag);
        }}
        build.compile("kernels");
        println!("cargo:rustc-link-lib=static=kernels");"#
    );
    add_crate(&project, "right", "right", &script, "");
    project.write("right/src/lib.rs", "unsafe extern \"C\" { pub safe fn right() -> i32; }");
    let sum = "int right(void) { return apart() + exact() + path() + plugged; }";
    project.write("right/k.c", format!("int apart(void), exact(void), path(void), plugged;\n{sum}"));
    for (name, value) in [("apart", 1), ("exact", 20), ("path", 300)] {
        archive(&project, "right/lib", name, &format!("int {name}(void) {{ return {value}; }}"));
    }
    let plugin =
        "extern int plugged;\n__attribute__((constructor)) static void plug(void) { plugged = 4000; }";
    archive(&project, "right/lib", "plugin", plugin);
    assert_eq!(output(project.share_lock_file()), "42 4321");

    archive(&project, "right/lib", "apart", "int apart(void) { return 2; }");
    assert_eq!(output(&project), "42 4322");

    // No longer taken whole, the library must still be found.
    project.write("right/build.rs", project.read("right/build.rs").replace(",--whole-archive", ""));
    archive(&project, "right/lib", "plugin", "int plugin(void) { return 7; }");
    project.write("right/k.c", "int plugin(void);\nint right(void) { return plugin(); }");
    assert_eq!(output(&project), "42 7");
}

#[test]
fn other_targets_and_a_build_dir_disturb_nothing() {
    // As for a target that a JSON file describes, which takes a nightly Rust.
    let script = r#"unsafe { std::env::set_var("TARGET", "my-board") };
        Build::new().file("*.cpp").model(Model::OpenMp).arch("host").compile("k");"#;
    let mut project = program("undisturbed", script, PRINT_ANSWER);
    project.write("k.cpp", Toolchain::OpenMp.source("answer", "42"));
    // Programs land in the searched directory, though OUT_DIR does not.
    project.env("CARGO_BUILD_BUILD_DIR", shared("cargo")).env("CARGO_TARGET_DIR", "target");
    assert_eq!(output(project.env("OFFCC_TARGET", "aarch64-linux-gnu")), "42");
    assert_fresh(&project);
    assert_fresh(project.unset("OFFCC_TARGET"));
}

#[test]
fn a_script_that_found_no_toolkit_sees_one_join_the_path() {
    let script = r#"let found = Build::new().model(Model::Cuda).probe().toolkit(Model::Cuda).is_some();
        println!("cargo:rustc-env=FOUND={found}");"#;
    let mut project = program("joins-path", script, "fn main() { print!(env!(\"FOUND\")); }");
    hide_wheels(&mut project);
    hide_gpus(&mut project);
    linked_toolkit(&project, "../kit");
    assert_eq!(output(&project), "false");
    let bin = text(project.path("../kit/bin"));
    assert_eq!(output(project.first_on_path(bin)), "true");
}

#[test]
fn another_tools_cache_does_not_hide_a_new_source() {
    let project = program("tagged", r#"Build::new().file("c").compile("k");"#, PRINT_ANSWER);
    project.write("c/.ruff_cache/CACHEDIR.TAG", "Signature: 8a477f597d28d172789f06886806bc55");
    project.write("c/a.c", "int value;\nint answer(void) { return value; }");
    assert_eq!(output(&project), "0");
    project.write("c/b.c", "#error seen").cargo(&["build"]).exits(101).says(&["#error seen"]);
}
