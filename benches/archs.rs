//! One heavy CUDA file for four architectures, cold, on two cores: offcc against `nvcc` and `nvcc -t2`.
//!
//! `cargo bench --bench archs [-- ROUNDS]` fails if a target is missed.

use std::fs;
use std::path::Path;
use std::process::{Command, ExitCode};
use std::time::Instant;

const OFFCC: &str = env!("CARGO_BIN_EXE_offcc");
const ARCHS: [u32; 4] = [75, 80, 86, 90];
const LEAST_SPEED_UP: f64 = 1.6;
const MOST_OVER_THREADED: f64 = 1.05;

fn main() -> ExitCode {
    let rounds = std::env::args().find_map(|arg| arg.parse().ok()).unwrap_or(5_usize).max(1);
    let (nvcc, version) = nvcc();
    let contenders: [(&str, &dyn Fn() -> Command); 3] = [
        ("offcc -j2", &offcc_build),
        ("nvcc", &|| nvcc_build(&nvcc, &[])),
        ("nvcc -t2", &|| nvcc_build(&nvcc, &["-t2"])),
    ];

    let mut times = [const { Vec::new() }; 3];
    for round in 0..rounds {
        // Each round starts with another contender, so that drift in the machine's speed favours none.
        for index in (round..round + 3).map(|turn| turn % 3) {
            let (name, command) = contenders[index];
            let seconds = cold_seconds(command());
            eprintln!("round {}: {name} took {seconds:.2} s", round + 1);
            times[index].push(seconds);
        }
    }

    println!("CUDA {version}, architectures {ARCHS:?}, {rounds} rounds");
    for ((name, _), times) in contenders.iter().zip(&mut times) {
        times.sort_by(f64::total_cmp);
        println!("{name:10} median {:.2} s ({:.2} to {:.2})", median(times), times[0], times[rounds - 1]);
    }
    let [offcc, plain, threaded] = times.map(|times| median(&times));
    let (speed_up, over) = (plain / offcc, offcc / threaded);
    let (fast, close) = (speed_up >= LEAST_SPEED_UP, over <= MOST_OVER_THREADED);
    let verdict = |met| if met { "met" } else { "MISSED" };
    println!("nvcc / offcc     {speed_up:.3} (at least {LEAST_SPEED_UP}: {})", verdict(fast));
    println!("offcc / nvcc -t2 {over:.3} (at most {MOST_OVER_THREADED}: {})", verdict(close));
    if fast && close { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

/// The path and toolkit version of the nvcc that offcc itself picks.
fn nvcc() -> (String, String) {
    let report = succeed(Command::new(OFFCC).args(["doctor", "--json"]));
    let report: serde_json::Value = serde_json::from_slice(&report).unwrap();
    let cuda = report["toolchains"].as_array().unwrap().iter().find(|each| each["name"] == "cuda").unwrap();
    let text = |value: &serde_json::Value| match value.as_str() {
        Some(text) => text.to_owned(),
        None => panic!("no nvcc; run scripts/install\n{cuda:#}"),
    };
    (text(&cuda["compiler"]["path"]), text(&cuda["cuda"]["version"]))
}

fn offcc_build() -> Command {
    let archs = ARCHS.map(|arch| format!("sm_{arch}")).join(",");
    let mut command = Command::new(OFFCC);
    command.args(["build", "-j2", "--arch", &archs]).env("OFFCC_CACHE", "off");
    command
}

/// The same code as offcc's defaults give. Only offcc also pays for probing and for an archive.
fn nvcc_build(nvcc: &str, extra: &[&str]) -> Command {
    let newest = ARCHS[ARCHS.len() - 1];
    let mut command = Command::new(nvcc);
    command.args(["-c", "heavy.cu", "-o", "heavy.o", "-O3", "-Xcompiler=-fPIC"]).args(extra);
    command.args(ARCHS.map(|arch| format!("-gencode=arch=compute_{arch},code=sm_{arch}")));
    command.arg(format!("-gencode=arch=compute_{newest},code=compute_{newest}"));
    command
}

fn cold_seconds(mut command: Command) -> f64 {
    let project = tempfile::tempdir().unwrap();
    write_project(project.path());
    let start = Instant::now();
    succeed(command.current_dir(project.path()));
    start.elapsed().as_secs_f64()
}

fn write_project(dir: &Path) {
    let manifest = "[lib.heavy]\nsources = [\"heavy.cu\"]\ncompiler = \"nvcc\"\n";
    fs::write(dir.join("offcc.toml"), manifest).unwrap();
    fs::write(dir.join("heavy.cu"), include_str!("heavy.cu")).unwrap();
}

fn succeed(command: &mut Command) -> Vec<u8> {
    let output = command.output().unwrap_or_else(|error| panic!("{command:?}: {error}"));
    assert!(output.status.success(), "{command:?}\n{}", String::from_utf8_lossy(&output.stderr));
    output.stdout
}

fn median(sorted: &[f64]) -> f64 {
    (sorted[(sorted.len() - 1) / 2] + sorted[sorted.len() / 2]) / 2.0
}
