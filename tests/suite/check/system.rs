//! A sample of the system's own libraries. The matrix has them all.

use super::passes;
use crate::support::{Project, cuda_root};

fn find(project: &Project, compiler: &str, names: &str) -> String {
    let path = |name| project.run(compiler, &[&format!("-print-file-name={name}")]).ok().stdout;
    names.split(' ').map(|name| path(name).trim().to_owned()).collect::<Vec<_>>().join(" ")
}

fn linux_libraries_pass(project: &Project, compiler: &str) {
    // An archive, a script, an empty archive, an object that is named like an archive, and so on.
    let archives =
        "libc.a libm.a libpthread.a libmcheck.a libstdc++.a libgcc.a libgomp.a Scrt1.o crtbeginS.o";
    let shared = "libc.so libm.so libstdc++.so libgcc_s.so libc_nonshared.a libgcc.a";
    passes(project, &format!("check {}", find(project, compiler, archives)));
    passes(project, &format!("check --shared {}", find(project, compiler, shared)));
}

#[test]
fn the_systems_libraries_raise_no_alarm() {
    let project = Project::new();
    linux_libraries_pass(&project, "gcc");
    let cuda = cuda_root().join("lib").display().to_string();
    passes(
        &project,
        &format!("check --shared {cuda}/libcudart_static.a {cuda}/libcudadevrt.a {cuda}/libcudart.so.13"),
    );
}

#[test]
#[ignore = "needs the cross compilers: scripts/test --matrix runs it"]
fn the_cross_compilers_libraries_raise_no_alarm() {
    let project = Project::new();
    linux_libraries_pass(&project, "aarch64-linux-gnu-gcc");
    let windows = find(&project, "x86_64-w64-mingw32-gcc", "libkernel32.a libmingwex.a libstdc++.a crt2.o");
    passes(&project, &format!("check --target x86_64-pc-windows-gnu {windows}"));
}
