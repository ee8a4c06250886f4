//! Code that cannot be moved. Each verdict is held against a real linker's.

use super::{is_stopped, linker_fails, offcc, passes, sh, with_bad_objects};
use crate::support::Project;

#[test]
fn a_non_pic_object_is_named_where_the_linker_fails() {
    let project = with_bad_objects();
    linker_fails(&project, "gcc -shared main.o libbad.a", "recompile with -fPIC");
    offcc(&project, "check libbad.a main.o --shared")
        .exits(1)
        .says(&["libbad.a(bad.o)", "a shared library", "R_X86_64_32", "help: rebuild libbad.a with -fPIC"])
        .never_says("spare.o");
    linker_fails(&project, "gcc -pie main.o bad.o", "making a PIE object");
    offcc(&project, "check main.o bad.o").exits(1).says(&["bad.o", "PIE", "-fPIC"]);
    sh(&project, "gcc -no-pie main.o bad.o");
    passes(&project, "check main.o bad.o --pic=false");
}

#[test]
fn a_member_counts_only_if_the_link_needs_it_or_nothing_tells() {
    let project = with_bad_objects();
    sh(&project, "gcc -shared main.o libmixed.a");
    passes(&project, "check --shared main.o libmixed.a").says(&["no error in 2 objects"]);
    offcc(&project, "check --shared libmixed.a").exits(1).says(&["libmixed.a(spare.o)"]).never_says("good.o");
    offcc(&project, "check --shared libbad.a").exits(1).says(&["libbad.a(spare.o)", "libbad.a(bad.o)"]);
}

/// For each source and way to compile it, offcc refuses just what GNU ld refuses.
fn agrees_with_the_linker(compiler: &str, linker: &str, flags: &[&str]) {
    let sources = [
        ("global", "int v; int f(void) { return v; }"),
        ("outside", "extern int v; int f(void) { return v; }"),
        ("hidden", "__attribute__((visibility(\"hidden\"))) int v; int f(void) { return v; }"),
        ("address", "static int v; int *f(void) { return &v; }"),
        ("thread", "static __thread int v; int f(void) { return v++; }"),
        ("table", "int v, *const p[] = { &v }; int g(void); int f(void) { return g(); }"),
    ];
    let (project, mut refusals) = (Project::new(), 0);
    for (name, text) in sources {
        project.write(format!("{name}.c"), text);
    }
    for flag in flags {
        sh(&project, &format!("{compiler} -g -O1 {flag} -c *.c"));
        for (name, _) in sources {
            let linked = project.run(linker, &["-shared", &format!("{name}.o")]);
            let checked = offcc(&project, &format!("check --shared {name}.o"));
            assert_eq!(checked.code, linked.code, "{name} with {flag}:\n{checked}\n{linked}");
            assert!(*flag != "-fPIC" || checked.stderr.is_empty(), "{checked}");
            refusals += usize::from(checked.code == Some(1));
        }
    }
    assert!(refusals >= 4, "{refusals}");
}

#[test]
fn x86_64_verdicts_are_the_linkers() {
    agrees_with_the_linker("gcc", "ld", &["-fPIC", "-fPIE", "-fno-pic", "-fno-pic -mcmodel=large"]);
}

#[test]
#[ignore = "needs the cross compilers: scripts/test --matrix runs it"]
fn aarch64_verdicts_are_the_linkers() {
    let compiler = "clang-19 --target=aarch64-linux-gnu";
    agrees_with_the_linker(compiler, "aarch64-linux-gnu-ld", &["-fPIC", "-fPIE", "-fno-pic -mcmodel=large"]);
}

#[test]
fn what_only_lld_refuses_is_a_warning() {
    let project = Project::with(&[("a.c", "static int v; int *f(void) { return &v; }")]);
    sh(&project, "gcc -fno-pic -mcmodel=large -c a.c; ld -shared a.o");
    linker_fails(&project, "ld.lld-19 -shared a.o", "recompile with -fPIC");
    offcc(&project, "check --shared a.o").ok().says(&["warning: a.o", "R_X86_64_64"]);
}

#[test]
fn a_build_stops_before_the_linker_and_names_the_users_file() {
    let project = with_bad_objects();
    for (manifest, culprit) in [
        ("[lib.x]\nkind = 'shared'\nsources = ['main.c', 'bad.o']", "bad.o was not compiled with -fPIC"),
        ("[bin.x]\nsources = ['main.c', 'libbad.a']", "libbad.a(bad.o)"),
        ("[bin.x]\nsources = ['main.c']\nlibs = ['bad']\nlib-dirs = ['.']", "libbad.a(bad.o)"),
        (
            "[bin.x]\nsources = ['main.c']\ndeps = ['y']\n[lib.y]\nsources = ['libbad.a']",
            "error: libbad.a(bad.o)",
        ),
        (
            "[bin.x]\nsources = ['main.c']\ndeps = ['y']\n[lib.y]\nsources = ['text.c']\npic = false",
            "error: text.c",
        ),
    ] {
        is_stopped(project.manifest(manifest)).says(&[culprit, "-fPIC"]).never_says("the same goes");
    }
    // The linker is of the same mind.
    offcc(&project, "build --check=false").exits(1).says(&["recompile with -fPIE"]);
}

#[test]
fn a_link_that_works_is_never_stopped() {
    let project = with_bad_objects();
    project.write("direct.c", "int v; int f(void) { return v; }").write("hide.map", "{ local: *; };");
    project
        .write("hide.c", "extern __attribute__((visibility(\"hidden\"))) int v; int g(void) { return v; }");
    project.write("script.a", "INPUT(good.o)");
    sh(&project, "gcc -fPIE -c direct.c; gcc -shared good.o -o libgood.so");
    linker_fails(&project, "gcc -shared direct.o", "recompile with -fPIC");
    let (shared, program) = ("[lib.x]\nkind = 'shared'\nsources =", "[bin.x]\nsources =");
    for (manifest, warns) in [
        (format!("{program} ['main.c', 'libmixed.a']"), false),
        (format!("{program} ['main.c', 'good.o', 'libbad.a']"), false),
        (format!("{program} ['main.c', 'bad.o']\npic = false"), false),
        (format!("{program} ['main.c', 'bad.o']\nlink-flags = ['-static']"), false),
        (format!("{program} ['main.c']\nlibs = ['good', 'bad']\nlib-dirs = ['.']"), false),
        (format!("{program} ['main.c']\ndeps = ['y']\n[lib.y]\nsources = ['text.c', 'spare.o']"), false),
        (format!("{shared} ['direct.o', 'hide.c']"), false),
        (format!("{shared} ['direct.o']\nlink-flags = ['-Wl,-Bsymbolic']"), false),
        (format!("{shared} ['direct.o']\nlink-flags = ['-Wl,--version-script=hide.map']"), false),
        (format!("{program} ['main.c', 'good.o', 'spare.o']\nlink-flags = ['-Wl,--gc-sections']"), true),
        (format!("{program} ['main.c']\nlink-flags = ['script.a', 'libbad.a']"), true),
    ] {
        let run = project.manifest(&manifest).build(&[]);
        assert_eq!(run.count("warning"), usize::from(warns), "{manifest}\n{run}");
    }
}
