//! What a build script shows: its plan, its commands for clangd, and its progress.

use super::program;
use crate::fixtures::KERNEL;
use crate::support::{Project, shared, text, tool};

#[test]
#[ignore = "slow: scripts/test --matrix runs it"]
fn a_script_prints_its_plan_and_leaves_commands_for_clangd() {
    let script = r#"Build::new().file("a.c").print_plan(true).compile("a");
        Build::new().file("k.cu").define("TEXT", "\"a\tb\"").arch("sm_80").compile_device("k", Format::Ptx);"#;
    let mut project = program("shows-plan", script, "fn main() {}");
    project
        .write("a.c", "")
        .write("k.cu", format!("#error not yet\n{KERNEL}static_assert(sizeof TEXT == 4);"));
    project.cargo(&["build"]).exits(101).says(&["host-compile a: a.c", " -c a.c "]).never_says("/cicc ");
    project
        .env("OFFCC_PLAN", "1")
        .cargo(&["build"])
        .exits(101)
        .says(&["front-end k: k.cu (sm_80)", "/cicc "]);

    let database: Vec<serde_json::Value> =
        serde_json::from_str(&project.read(shared("cargo/offcc/compile_commands.json"))).unwrap();
    let own = database.iter().filter(|entry| entry["directory"] == *text(project.root()));
    assert_eq!(
        Vec::from_iter(own.map(|entry| entry["file"].clone())),
        ["a.c", "k.cu"].map(|name| text(project.path(name)))
    );
    let dir = format!("--compile-commands-dir={}", text(shared("cargo/offcc")));
    project.write("k.cu", project.read("k.cu").replace("#error", "//"));
    project
        .run("clangd-22", &[&dir, "--check=k.cu", "--tweaks="])
        .ok()
        .says(&["Compile command from CDB", " 0 errors"]);
}

/// What Cargo and its children write to its terminal.
fn on_terminal(project: &Project, args: &[&str]) -> String {
    let spawn = "import pty, sys; sys.exit(pty.spawn(sys.argv[1:]) != 0)";
    project.run("python3", &[&["-c", spawn, env!("CARGO"), "--offline"], args].concat()).ok().stdout
}

#[test]
#[ignore = "slow: scripts/test --matrix runs it"]
fn a_long_build_shows_progress_on_cargos_terminal_unless_that_is_quiet() {
    let mut project = program("shows-progress", r#"Build::new().file("a.c").compile("a");"#, "fn main() {}");
    // It stands for a heavy source.
    let slow = project.script(
        "../slow/cc",
        &format!("case \"$*\" in *' -c '*) sleep 5;; esac; exec '{}' \"$@\"", text(tool("gcc"))),
    );
    project.env("CC", slow).env("TERM", "xterm");
    let shown = on_terminal(project.write("a.c", "int a;"), &["build"]);
    assert!(shown.contains("offcc [") && shown.contains("archive a"), "{shown}");
    assert_eq!(on_terminal(project.write("a.c", "int b;"), &["build", "--quiet"]), "");
}
