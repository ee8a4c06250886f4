//! Header libraries in build scripts: from git, and as crates.

use super::{PRINT_ANSWER, add_crate, assert_fresh, output, program};
use crate::support::Project;

#[test]
#[ignore = "slow: scripts/test --matrix runs it"]
fn a_pinned_library_is_fetched_unless_cargo_is_offline() {
    let mut project = program("fetches", "", PRINT_ANSWER);
    let rev = project.write("../remote/include/n.h", "#define N 42").commit("../remote");
    let script = format!(
        r#"Build::new().file("k.c").headers("numbers", "../remote", "{rev}", ["include"]).compile("k");"#
    );
    add_crate(&project, ".", "fetches", &script, "[workspace]");
    project.write("k.c", "#include <n.h>\nint answer(void) { return N; }");
    let cache = project.path("../cache");
    project.env("OFFCC_CACHE_DIR", "").env("XDG_CACHE_HOME", cache);
    let refusal = ["`numbers` has not been fetched yet", "OFFCC_HEADERS_NUMBERS", "build.rs:3:"];
    project.cargo(&["build"]).exits(101).says(&refusal).says(&["(--offline)"]);
    let online = |project: &Project| project.run(env!("CARGO"), &["run"]);
    online(project.env("CARGO_NET_OFFLINE", "true")).exits(101).says(&["(CARGO_NET_OFFLINE)"]);
    project.unset("CARGO_NET_OFFLINE").write(".cargo/config.toml", "[net]\noffline = true");
    online(&project).exits(101).says(&["(net.offline in "]);

    assert_eq!(online(project.write(".cargo/config.toml", "")).ok().never_says("warning").stdout, "42");
    assert_fresh(&project);
    // Once it is there, offline will do.
    assert_eq!(output(project.write("k.c", project.read("k.c").replace("N;", "N + 1;"))), "43");
}

#[test]
fn a_crate_of_headers_hands_on_its_defines_flags_and_model() {
    let project = program("takes-headers", "", PRINT_ANSWER);
    let script = r#"Build::new().include("include").system_include("vendor").define("OWN", None)
        .public_define("A", "40").public_flag("-DB=2").public_model(Model::OpenMp).arch("host").compile("tiles");"#;
    add_crate(&project, "tiles", "tiles", script, "links = 'tiles'");
    project.write("tiles/src/lib.rs", "").write("tiles/include/tile.h", "#include <noisy.h>");
    project.write("tiles/vendor/noisy.h", "static inline int sum(void) { int unused; return A + B; }");
    let script = r#"Build::new().file("k.c").dep("tiles").arch("host").host_flag("-Wall").compile("k");"#;
    add_crate(&project, ".", "takes-headers", script, "[dependencies]\ntiles.path = 'tiles'\n[workspace]");
    let checks = "#if !defined(_OPENMP) || defined(OWN)\n#error\n#endif\n";
    project.write("k.c", format!("#include <tile.h>\n{checks}int answer(void) {{ return sum(); }}"));
    assert_eq!(project.cargo(&["run"]).ok().never_says("warning").stdout, "42");
}
