//! Which of a library's objects end up in the program.

use super::{GNU_LD, PRINT_ANSWER, output, program};
use crate::fixtures::{Toolchain, holds};
use crate::support::shared;

fn keeps_what_acts(name: &str, toolchain: Toolchain, settings: &str) {
    let extension = toolchain.extension();
    let script = format!(r#"{GNU_LD} Build::new().files(["*.{extension}", "*.c"]).{settings}.compile("k");"#);
    let project = program(name, &script, PRINT_ANSWER);
    let table = "#include <iostream>\n__attribute__((device)) char table[8 << 20] = {1};\nchar host_table[8 << 20] = {1};\n";
    project.write(
        format!("uncalled.{extension}"),
        format!("{table}{}", toolchain.source("uncalled", "1").replace("*out = 1", "*out = table[*out]")),
    );
    let plugin = "extern \"C\" int enrol(int);\nstatic int enrolled = enrol(40);";
    project.write(format!("plugin.{extension}"), toolchain.source("plugin", "0") + plugin);
    project.write("registry.c", "int total;\nint enrol(int value) { return total += value; }");
    project.write("entry.c", "__attribute__((used, retain, section(\"entries\"))) static int entry = 2;");
    project.write("strong.c", "int hook(void) { return 100; }");
    let answer = "extern int total, __start_entries;\n__attribute__((weak)) int hook(void) { return 0; }\n\
        int answer(void) { return total + __start_entries + hook(); }";
    assert_eq!(output(project.write("answer.c", answer)), "142");
    let bytes = project.bytes(shared("cargo/debug").join(name));
    assert!(holds(&bytes, "plugin_kernel") && !holds(&bytes, "uncalled_kernel"));
    assert!(bytes.len() < 8 << 20, "{} bytes", bytes.len());
}

#[test]
#[ignore = "slow: scripts/test --matrix runs it"]
fn an_uncalled_source_is_dropped_and_one_that_registers_itself_stays() {
    keeps_what_acts("drops-nvcc", Toolchain::Nvcc, r#"arch("sm_80").ptx(false)"#);
}

#[test]
#[ignore = "slow: scripts/test --matrix runs it"]
fn so_it_is_under_clang_and_with_optimisation() {
    keeps_what_acts("drops-nvcc-fast", Toolchain::Nvcc, r#"arch("sm_80").ptx(false).opt_level(3)"#);
    keeps_what_acts("drops-clang", Toolchain::ClangCuda, r#"arch("sm_80").ptx(false).compiler("clang")"#);
    keeps_what_acts("drops-hip", Toolchain::Hip, r#"arch("gfx90a").opt_level(3)"#);
}
