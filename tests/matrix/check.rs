//! `offcc check` on every archive of the system and the toolkits. It may refuse only what a linker refuses.

use std::path::PathBuf;

use crate::support::{Project, cuda_root, installed, text};

fn archives() -> Vec<PathBuf> {
    let system = ["/usr/lib", "/usr/aarch64-linux-gnu", "/usr/x86_64-w64-mingw32"].map(PathBuf::from);
    let toolkits = ["12.4", "12.9", "13.5"].map(|version| installed(&format!("matrix/cuda-{version}")));
    let files = system.into_iter().chain(toolkits).chain([cuda_root()]).flat_map(walkdir::WalkDir::new);
    let files = files.map(Result::unwrap).filter(|entry| entry.file_type().is_file());
    files
        .map(|entry| entry.into_path())
        .filter(|path| path.extension().is_some_and(|end| end == "a"))
        .collect()
}

#[test]
fn no_archive_gets_a_false_alarm() {
    let (project, archives, mut confirmed) = (Project::new(), archives(), 0);
    assert!(archives.len() > 1000, "{}", archives.len());
    for path in archives.iter().map(text) {
        for output in ["-pie", "-shared"] {
            let run = project.offcc(&["check", &path, if output == "-pie" { "--pic" } else { "--shared" }]);
            if run.code == Some(0) && run.stderr.is_empty() {
                continue;
            }
            let run = run.says(&["was not compiled with -fPIC"]);
            // An error is for what GNU ld refuses, and a warning for what only lld does.
            let gnu = if run.count("R_AARCH64") > 0 { "aarch64-linux-gnu-ld" } else { "ld" };
            let link = |input: &str| {
                let flags =
                    [output, "--whole-archive", input, "--unresolved-symbols=ignore-all", "-zmuldefs"];
                project.run(if run.code == Some(0) { "ld.lld-19" } else { gnu }, &flags)
            };
            let mut linked = link(&path);
            // Other members need their library's version script, and stop the linker before it gets that far.
            if linked.count("version node") > 0 {
                let member = run.stderr.split(['(', ')']).nth(1).unwrap();
                project.run("ar", &["x", &path, member]).ok();
                linked = link(member);
            }
            assert!(linked.code == Some(1) && linked.count("relocation") > 0, "{run}\n{linked}");
            confirmed += 1;
        }
    }
    // The static C library alone has code that no shared library can hold.
    assert!(confirmed > 0);
    eprintln!("{} archives, {confirmed} findings that a linker confirms", archives.len());
}

#[test]
fn cudas_runtime_for_windows_suits_every_c_runtime() {
    let dir = crate::support::installed("matrix/cuda-windows/nvidia/cu13/lib/x64");
    let files = ["cudart_static.lib", "cudadevrt.lib", "cudart.lib", "cuda.lib"]
        .map(|name| crate::support::text(dir.join(name)));
    for mode in ["static", "dynamic", "static-debug", "dynamic-debug"] {
        let mut args = vec!["check", "--target", "x86_64-pc-windows-msvc", "--crt", mode];
        args.extend(files.iter().map(String::as_str));
        Project::new().offcc(&args).ok();
    }
}
