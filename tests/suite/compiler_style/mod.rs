//! offcc in the place of nvcc, hipcc or clang.

mod build_tools;
mod linking;
mod outputs;
mod overwriting;
mod spellings;
mod vendors;

use crate::fixtures::hide_gpus;
use crate::support::{Project, Run};

const HOST_DEVICE: &str = if cfg!(target_arch = "aarch64") {
    "-fopenmp -fopenmp-targets=aarch64-pc-linux-gnu"
} else {
    "-fopenmp -fopenmp-targets=x86_64-pc-linux-gnu"
};

/// `first.EXTENSION` has a kernel that calls into `scale.EXTENSION`, `alone.EXTENSION` one that needs nothing, and
/// `main.c` prints `first(2)`, which is 7.
fn sources(extension: &str) -> Project {
    let mut project = Project::with(&[
        ("gpu.h", include_str!("../device_link/gpu.h")),
        ("main.c", "#include <stdio.h>\nint first(int);\nint main(void) { printf(\"%d\\n\", first(2)); }\n"),
    ]);
    for (name, code) in [
        ("scale", "DEVICE(int scale(int x) { return 3 * x; })"),
        ("first", "DEVICE(int scale(int);)\nKERNEL(first, scale(x) + 1)"),
        ("alone", "KERNEL(first, x + 5)"),
    ] {
        project.write(format!("{name}.{extension}"), format!("#include \"gpu.h\"\n{code}\n"));
    }
    hide_gpus(&mut project);
    project
}

/// Calls offcc with `line`, split at spaces.
#[track_caller]
fn call(project: &Project, line: &str) -> Run {
    project.offcc(&line.split_whitespace().collect::<Vec<_>>())
}

/// A call that must succeed without a word.
#[track_caller]
fn quietly(project: &Project, line: &str) {
    let run = call(project, line).ok();
    assert!(run.stdout.is_empty() && run.stderr.is_empty(), "expected silence from {run}");
}
