//! offcc against its peers, in turn, on the same sources, flags and number of jobs.
//!
//! `cargo bench --bench peers [-- [ROUNDS] [NAME…]]` needs `scripts/install --matrix` and an idle machine. It fails
//! if a target is missed.

mod candle;
mod dependency;
mod generated;
mod kernels;
mod launcher;
mod race;
mod site;

use std::process::ExitCode;

use race::Row;
use site::Tools;

type Benchmark = fn(&Tools, usize) -> Vec<Row>;

const BENCHMARKS: &[(&str, Benchmark)] = &[
    ("archs", generated::archs),
    ("launcher-ggml", launcher::ggml),
    ("launcher-arch", launcher::new_arch),
    ("launcher-clang", launcher::clang),
    ("kernels-candle", kernels::quantized),
    ("kernels-ggml", kernels::one_ggml_file),
    ("cold", candle::cold),
    ("cubins", candle::cubins),
    ("clang", generated::clang),
    ("warm", candle::warm),
    ("idle", generated::idle),
    ("planning", generated::planning),
    ("dependency", dependency::compile),
];

fn main() -> ExitCode {
    let args: Vec<String> = std::env::args().skip(1).filter(|arg| arg != "--bench").collect();
    let rounds = args.iter().find_map(|arg| arg.parse().ok()).unwrap_or(3_usize).max(1);
    let wanted: Vec<&String> = args.iter().filter(|arg| arg.parse::<usize>().is_err()).collect();
    let names: Vec<&str> = BENCHMARKS.iter().map(|(name, _)| *name).collect();
    if let Some(unknown) = wanted.iter().find(|name| !names.contains(&name.as_str())) {
        eprintln!("error: there is no benchmark `{unknown}`; choose from {}", names.join(", "));
        return ExitCode::from(2);
    }
    let tools = Tools::find();
    println!("{} jobs, medians of {rounds} rounds or more", tools.cores);
    let mut are_all_met = true;
    for (_, run) in
        BENCHMARKS.iter().filter(|(name, _)| wanted.is_empty() || wanted.iter().any(|one| one == name))
    {
        for row in run(&tools, rounds) {
            println!("\n{row}");
            are_all_met &= row.is_met();
        }
    }
    if are_all_met { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
