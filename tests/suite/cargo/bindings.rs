//! `Build::bindgen`.

use super::{output, program};
use crate::fixtures::hide_wheels;

const SCRIPT: &str = r#"let mut build = Build::new();
    build.headers("real", "unused", &"0".repeat(40), ["my include"]);
    build.file("sim.cu").define("WIDE", None).std("c++20").compile("sim");
    let bindings = build.bindgen().header("sim.h").allowlist_function("sim_.*").generate().unwrap();
    bindings.write_to_file(std::env::var("OUT_DIR").unwrap() + "/sim.rs").unwrap();"#;

const HEADER: &str =
    "#include <real.h>\nstatic_assert(__cplusplus > 201703);\nextern \"C\" real sim_half(real);\n";

#[test]
#[ignore = "slow: scripts/test --matrix runs it"]
fn bindings_follow_the_builds_settings_and_refuse_a_wrong_call() {
    let main = "#![allow(non_camel_case_types)]\ninclude!(concat!(env!(\"OUT_DIR\"), \"/sim.rs\"));
        fn main() { print!(\"{}\", unsafe { sim_half(5_f64) }); }";
    let mut project = program("bindings", SCRIPT, main);
    let manifest = project.read("Cargo.toml").replace("= false", "= false, features = ['bindgen']");
    project.write("Cargo.toml", manifest).write("sim.h", format!("#include <cuda_runtime_api.h>\n{HEADER}"));
    project.write(
        "my include/real.h",
        "#ifdef WIDE\nusing real = double;\n#else\nusing real = float;\n#endif\n",
    );
    project.write("sim.cu", "#include <real.h>\nextern \"C\" real sim_half(real x) { return x / 2; }\n");
    assert_eq!(output(project.env("OFFCC_HEADERS_REAL", ".")), "2.5");

    // No source reads this header.
    project.write("sim.h", HEADER.replace("(real)", "(int)"));
    project.cargo(&["check"]).exits(101).says(&["expected `i32`, found `f64`"]);

    hide_wheels(&mut project);
    project.write("sim.h", HEADER).cargo(&["check"]).exits(101).says(&["no CUDA toolkit was found"]);
    project.env("OFFCC_CHECK_ONLY", "1").cargo(&["check"]).ok();
}
