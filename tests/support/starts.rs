//! Which compilers a command really starts, as strace sees it.

use std::path::Path;

use super::{Project, Run, text};

/// Runs a command that must succeed, and gives the stages that compiled anything, sorted.
///
/// Those of clang are `clang ARCH` and `clang host`. Preprocessing, precompiling and probes are left out.
#[track_caller]
pub fn compiles(project: &Project, program: impl AsRef<Path>, args: &[&str]) -> Vec<String> {
    traced(project, program, args).1
}

#[track_caller]
pub fn traced(project: &Project, program: impl AsRef<Path>, args: &[&str]) -> (Run, Vec<String>) {
    let log = tempfile::NamedTempFile::new().unwrap();
    let mut command = project.command("strace");
    command.args([
        "-f",
        "--seccomp-bpf",
        "-qq",
        "-s999",
        "-etrace=execve",
        "-esignal=none",
        "-o",
        &text(log.path()),
    ]);
    let run = Run::of(command.arg(program.as_ref()).args(args)).ok();
    let mut stages: Vec<String> =
        std::fs::read_to_string(log.path()).unwrap().lines().filter_map(stage).collect();
    stages.sort();
    (run, stages)
}

/// Those of [`compiles`] that make device code.
pub fn of_device(stages: &[String]) -> Vec<&str> {
    let is_device = |stage: &&str| !["cc1", "cc1plus", "cudafe++", "clang host"].contains(stage);
    stages.iter().map(String::as_str).filter(is_device).collect()
}

fn stage(line: &str) -> Option<String> {
    let words: Vec<&str> = line.split_once("execve(")?.1.split('"').skip(1).step_by(2).collect();
    let has = |word: &str| words.contains(&word);
    if line.contains("ENOENT")
        || ["-E", "-emit-pch", "--version", "--help", "-###", "/dev/null"].into_iter().any(has)
    {
        return None;
    }
    match words.first()?.rsplit('/').next()? {
        name @ ("cudafe++" | "cicc" | "ptxas" | "cc1" | "cc1plus") => Some(name.to_owned()),
        _ if has("-cc1") && (has("-fcuda-is-device") || has("-fopenmp-host-ir-file-path")) => {
            Some(format!("clang {}", words.windows(2).find(|pair| pair[0] == "-target-cpu")?[1]))
        }
        _ => has("-cc1").then(|| "clang host".to_owned()),
    }
}
