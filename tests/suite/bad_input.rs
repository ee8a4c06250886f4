//! A wrong manifest or call gets exit status 2, with the place and the fix, before any job runs.

use crate::fixtures::{KERNEL, MAIN, library};
use crate::support::Project;

#[track_caller]
fn assert_refused(project: &Project, args: &[&str], parts: &[&str]) {
    let run = project.offcc(&[&["build"], args].concat()).exits(2).says(parts).says(&["help:"]);
    assert!(run.jobs().is_empty() && run.stdout.is_empty(), "{run}");
    assert!(!project.exists("build"), "{run}");
}

/// A sound artifact comes first, so that a late check would let its jobs run.
#[track_caller]
fn assert_manifest_refused(rest: &str, line: usize, parts: &[&str]) {
    let project = Project::with(&[("main.c", MAIN), ("src/kernel.cu", KERNEL), ("docs/notes.txt", "")]);
    project.manifest(format!("{rest}\n[bin.a-sound-one]\nsources = ['main.c']\n"));
    assert_refused(&project, &[], &[parts, &[&format!("offcc.toml:{line}:")]].concat());
}

#[test]
fn an_unknown_key_gets_the_nearest_known_one() {
    assert_manifest_refused("[bin.x]\nsourcs = ['main.c']", 2, &["`sourcs`", "did you mean `sources`"]);
    assert_manifest_refused("[defaults]\nsave_temps = true", 2, &["did you mean `save-temps`"]);
    assert_manifest_refused("[libs.x]\nsources = ['main.c']", 1, &["did you mean `lib`"]);
    assert_manifest_refused("arch = 'sm_80'", 1, &["[defaults]"]);
}

#[test]
fn the_advice_names_the_real_cause() {
    let source = "sources = ['src']";
    for (table, line, parts) in [
        ("[lib.x]\ndefine = { N = 4, S = 'a' }", 2, &[r#"write define = ["N=4", "S=a"]"#][..]),
        ("[lib.x]\ncompiler = 'hipcc'", 2, &["CUDA needs nvcc or clang", "name a gfx architecture"]),
        ("[device.x]\narch = 'sm_80'\nformat = 'hsaco'", 2, &["the format `hsaco` is for AMD"]),
        ("[device.x]\nrdc = true\nformat = 'ptx'", 1, &["turn `rdc` off"]),
    ] {
        assert_manifest_refused(&format!("{table}\n{source}"), line, parts);
    }
    let project = Project::with(&[("src/k.cu", KERNEL)]);
    project.manifest(format!("[bin.a]\n{source}\ndeps = ['curand']"));
    project.offcc(&["build"]).exits(2).says(&[r#"libs = ["curand"]"#]).never_says("choose from");
    project.manifest(format!("[lib.a]\n{source}\ncompiler = 'hipcc'"));
    assert!(project.plan(&["--arch", "gfx90a"]).mentions("gfx90a"));
}

#[test]
fn a_flag_of_a_compiler_or_of_cargo_gets_the_name_that_it_has_here() {
    let project = Project::new();
    for (call, tip) in [
        ("build -DN=4", "'--define NAME=VALUE'"),
        ("build -I inc", "'--include DIR'"),
        ("run -g", "'--debug'"),
        ("export ninja -O2", "'--opt-level N'"),
        ("build --release", "optimised by default"),
    ] {
        project.offcc(&Vec::from_iter(call.split(' '))).exits(2).says(&[tip]).never_says("'-- -");
    }
    project.offcc(&["clean", "-g"]).exits(2).never_says("--debug");
}

#[test]
fn a_wrong_value_lists_the_right_ones() {
    for (setting, fix) in [
        ("model = 'sycl'", "cuda, hip, openmp"),
        ("rdc = 'maybe'", "true or false"),
        ("opt-level = 7", "0, 1, 2, 3, s, z"),
        ("kind = 'dynamic'", "static, shared"),
        ("device-link = 'never'", "here, later"),
        ("std = 'modern'", "c++17"),
        ("define = ['-DX']", "without -D"),
        ("include = ['']", "give it a value"),
        ("arch = [['sm_80']]", "plain text"),
        ("arch = 'ampere'", "sm_80"),
        ("needs-arch = '>=sm_90a'", "needs-arch = [\"sm_90a\"]"),
        ("compiler = 'no-such-compiler'", "PATH"),
        ("pkg-config = ['no-such-package']", "PKG_CONFIG_PATH"),
    ] {
        assert_manifest_refused(&format!("[lib.x]\nsources = ['src']\n{setting}"), 3, &[setting, fix]);
    }
    assert_manifest_refused(
        "[device.x]\nsources = ['src']\nformat = 'elf'",
        3,
        &["ptx, cubin, fatbin, hsaco"],
    );
}

#[test]
fn broken_toml_is_located() {
    assert_manifest_refused("[bin.x]\nsources = main.c", 2, &["TOML"]);
    assert_manifest_refused("[bin.x]\nrdc = true\nrdc = false", 3, &["TOML"]);
}

#[test]
fn a_missing_source_is_located_in_its_list() {
    let manifest = "[bin.x]\nsources = [\n  'main.c',\n  'src/kernal.cu',\n]";
    assert_manifest_refused(manifest, 4, &["src/kernal.cu", "did you mean `src/kernel.cu`"]);
}

#[test]
fn sources_that_come_to_nothing_are_refused() {
    assert_manifest_refused("[bin.x]\nsources = ['main.c', '*.cu']", 2, &["`*.cu` matches no source", "**/"]);
    assert_manifest_refused("[bin.x]\nsources = ['docs']", 2, &["`docs`"]);
    assert_manifest_refused("[bin.x]\nsources = ['src/[.cu']", 2, &["glob"]);
    assert_manifest_refused("[bin.x]\nsources = ['docs/notes.txt']", 2, &["`language`"]);
    assert_manifest_refused("[bin.x]\nsources = ['src']\nexclude = ['*.cu']", 1, &["excluded"]);
    assert_manifest_refused("[bin.x]", 1, &["no sources"]);
}

#[test]
fn wrong_deps_are_refused() {
    let cycle = "[lib.a]\nsources = 'src'\ndeps = ['b']\n[lib.b]\nsources = 'src'\ndeps = ['a']";
    assert_manifest_refused(cycle, 6, &["a -> b -> a"]);
    assert_manifest_refused("[lib.a]\nsources = 'src'\ndeps = ['a']", 3, &["a -> a"]);
    let misspelt = "[lib.physics]\nsources = 'src'\n[bin.b]\nsources = 'main.c'\ndeps = ['phisics']";
    assert_manifest_refused(misspelt, 5, &["did you mean `physics`"]);
    assert_manifest_refused("[lib.a]\nsources = 'src'\ndeps = ['a-sound-one']", 3, &["is a program"]);
}

#[test]
fn names_must_be_plain_and_unique() {
    assert_manifest_refused("[lib.x]\nsources = 'src'\n[device.x]\nsources = 'src'", 3, &["offcc.toml:1:"]);
    assert_manifest_refused("[bin.temps]\nsources = 'main.c'", 1, &["reserved"]);
    assert_manifest_refused("[bin.'../x']\nsources = 'main.c'", 1, &["../x"]);
}

#[test]
fn wrong_overrides_are_refused() {
    let head = "[lib.x]\nsources = 'src'\n[[lib.x.override]]";
    assert_manifest_refused(&format!("{head}\nmatch = 'hopper/*.cu'"), 4, &["hopper/*.cu"]);
    assert_manifest_refused(&format!("{head}\ndefine = ['A']"), 3, &["match ="]);
    assert_manifest_refused(&format!("{head}\nmatch = '*.cu'\nrdc = true"), 5, &["whole artifact"]);
}

#[test]
fn an_architecture_that_the_toolkit_lacks_lists_those_it_has() {
    let manifest = |arch: &str| format!("[lib.x]\nsources = 'src'\narch = '{arch}'");
    assert_manifest_refused(&manifest("sm_50"), 3, &["sm_50", "CUDA 13.0", "sm_75", "sm_90a", "sm_120"]);
    assert_manifest_refused(&manifest("gfx999"), 3, &["gfx999", "gfx90a", "gfx1030"]);
}

#[test]
fn vendors_mix_only_under_openmp() {
    let mixed = "[lib.x]\nsources = 'src'\narch = ['sm_80', 'gfx90a']";
    assert_manifest_refused(mixed, 3, &["gfx90a", "another artifact"]);
    assert_manifest_refused(&format!("{mixed}\nmodel = 'hip'"), 3, &["HIP", "sm_80"]);
    assert_manifest_refused("[lib.x]\nsources = 'src'\narch = 'host'", 3, &["OpenMP"]);
}

#[test]
fn settings_that_a_toolchain_cannot_meet_are_refused() {
    let hip = "[lib.x]\nsources = 'src'\narch = 'gfx90a'";
    assert_manifest_refused(&format!("{hip}\ncompiler = 'nvcc'"), 4, &["nvcc cannot compile HIP"]);
    assert_manifest_refused(&format!("{hip}\nruntime = 'static'"), 4, &["no static runtime"]);
    assert_refused(&library("flags = ['--no-such-flag']"), &[], &["--no-such-flag"]);
}

#[test]
fn a_format_of_the_other_vendor_is_refused() {
    for (format, arch) in [("ptx", "gfx90a"), ("hsaco", "sm_80")] {
        let project = library("");
        project.manifest(format!("[device.k]\nsources = 'k.cu'\nformat = '{format}'\narch = '{arch}'"));
        assert_refused(&project, &[], &["offcc.toml:"]);
    }
}

#[test]
fn a_wrong_flag_or_variable_is_named() {
    let mut project = library("");
    assert_refused(&project, &["--arch", "sm_8"], &["--arch"]);
    assert_refused(&project, &["kk"], &["`kk`", "did you mean `k`"]);
    project.offcc(&["build", "--save-tmps"]).exits(2).says(&["--save-temps"]);
    project.offcc(&["build", "-j", "many"]).exits(2).says(&["many"]);
    for (name, value) in [("OFFCC_RDC", "perhaps"), ("OFFCC_FLAGS", "'open"), ("CUDAARCHS", "80;eighty")] {
        assert_refused(project.env(name, value), &[], &[name]);
        project.unset(name);
    }
}

#[test]
fn a_missing_or_empty_manifest_is_explained() {
    let project = Project::new();
    assert_refused(&project, &[], &["offcc.toml"]);
    assert_refused(&project, &["--manifest-path", "other/x.toml"], &["other/x.toml"]);
    assert_refused(project.manifest("# Nothing yet.\n"), &[], &["offcc.toml:1:", "[bin.NAME]"]);
}

#[test]
fn crlf_and_a_byte_order_mark_change_nothing() {
    let project = library("arch = 'sm_80' # Ampere\ndefine = [\n  'A=1',\n]");
    let windows = |text: &str| format!("\u{feff}{}", text.replace('\n', "\r\n"));
    let (clean, plan) = (project.read("offcc.toml"), project.plan(&[]).json);
    assert_eq!(project.manifest(windows(&clean)).plan(&[]).json, plan);

    let wrong = format!("{clean}lot = true\n");
    let complaint = project.manifest(&wrong).offcc(&["build"]).exits(2).says(&["offcc.toml:7:1"]).stderr;
    assert_eq!(project.manifest(windows(&wrong)).offcc(&["build"]).exits(2).stderr, complaint);
}

#[test]
fn an_invisible_character_is_named() {
    library("arch\u{a0}= 'sm_80'").offcc(&["build"]).exits(2).says(&["invisible character", "u{a0}"]);
}

#[test]
fn a_name_on_path_that_is_not_text_is_passed_over() {
    let mut project = Project::new();
    let name: &std::ffi::OsStr = std::os::unix::ffi::OsStrExt::from_bytes(b"tools/clang-\xff");
    project.write(name, "");
    project.first_on_path("tools").offcc(&["doctor"]).ok().says(&["clangs"]);
}
