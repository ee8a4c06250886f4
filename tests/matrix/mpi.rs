//! offcc behind Open MPI's compiler wrapper.

use crate::support::{OFFCC, Project, recorder};

/// Asks the library only for its version, which needs no launcher and opens no connection.
const MAIN: &str = "#include <mpi.h>\n#include <stdio.h>\n#include \"gpu.h\"\nKERNEL(first, x + 5)\n\
    int main() {\n  int major, minor;\n  MPI_Get_version(&major, &minor);\n  printf(\"%d %d\\n\", major >= 3, first(2));\n}\n";

fn project() -> Project {
    let mut project =
        Project::with(&[("gpu.h", include_str!("../suite/device_link/gpu.h")), ("main.cpp", MAIN)]);
    project.env("OMPI_CXX", OFFCC).env("CXX", "mpicxx");
    project
}

#[test]
fn mpicxx_builds_an_openmp_program_that_runs() {
    let (project, target) = (project(), format!("-fopenmp-targets={}-pc-linux-gnu", std::env::consts::ARCH));
    project.run("mpicxx", &["-fopenmp", &target, "-c", "main.cpp"]).ok();
    project.run("mpicxx", &["main.o", "-o", "app"]).ok();
    assert_eq!(project.run("./app", &[]).ok().stdout, "1 7\n");
}

#[test]
fn mpicxx_builds_hip_and_cuda() {
    for (model, flags) in
        [("hip", ["--offload-arch=gfx90a", "-fgpu-rdc"]), ("cuda", ["-arch=sm_80", "-lcudart"])]
    {
        let mut project = project();
        project.env("OFFCC_MODEL", model).run("mpicxx", &[&["main.cpp"], &flags[..]].concat()).ok();
        assert_eq!(recorder::run(&project, "./a.out").ran(&["first_kernel"]).run.stdout, "1 0\n");
    }
}
