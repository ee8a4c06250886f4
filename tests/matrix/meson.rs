//! offcc as Meson's compiler.

use crate::support::{OFFCC, Project, Run, installed, machine_code, text};

const HOST_PASS: &str = "__global__ void kernel() {}\n#include \"value.h\"\nint main() { return VALUE; }\n";

fn setup(project: &mut Project, languages: &str, source: &str) -> Run {
    project.write(source, HOST_PASS).write("value.h", "#define VALUE 3");
    project.write("meson.build", format!("project('p', {languages})\nexecutable('x', '{source}')\n"));
    project.write("native.ini", format!("[binaries]\ncpp = '{OFFCC}'\ncuda = '{OFFCC}'\n"));
    let meson = text(installed("matrix/meson/bin/meson"));
    project.env("PYTHONPATH", installed("matrix/meson"));
    project.run("python3", &[&meson, "setup", "out", "--native-file", "native.ini"]).ok()
}

#[test]
fn cuda_is_rebuilt_after_a_header_edit() {
    let mut project = Project::new();
    setup(&mut project, "'cpp', 'cuda'", "k.cu").says(&["(gcc ", "(nvcc 13.0."]);
    project.run("ninja", &["-Cout"]).ok();
    project.run("out/x", &[]).exits(3);
    project.write("value.h", "#define VALUE 4").run("ninja", &["-Cout"]).ok();
    project.run("out/x", &[]).exits(4);
}

#[test]
fn a_tree_for_hip_knows_its_clang_and_builds_under_a_plain_ninja() {
    let mut project = Project::new();
    project.env("OFFCC_MODEL", "hip").env("PYTORCH_ROCM_ARCH", "gfx1030");
    project.env("CXXFLAGS", "-include hip/hip_runtime.h");
    setup(&mut project, "'cpp', default_options: 'cpp_std=c++20'", "k.cpp")
        .says(&["(clang "])
        .never_says("(clang 0.");
    project.unset("OFFCC_MODEL").unset("PYTORCH_ROCM_ARCH").run("ninja", &["-Cout"]).ok();
    assert_eq!(machine_code::archs(project.path("out/x")), ["gfx1030"]);
}
