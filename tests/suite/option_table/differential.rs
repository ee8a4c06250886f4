//! Draws options from the table, and gives one call to offcc and to the vendor's driver.

use std::collections::BTreeSet;

use crate::device_link::kit::{Family, Kit};
use crate::fixtures::{hide_gpus, holds};
use crate::options::{Audience, Effects, Entry, Meaning, Syntax, Tool, tables};
use crate::support::{OFFCC, Run, machine_code, var};

/// Values for the options that need one. An option with none here is not drawn.
const VALUES: &[(&str, &str)] = &[
    ("-D --define-macro", "FACTOR=5 EXTRA"),
    ("-U --undefine-macro", "EXTRA"),
    ("-I --include-path -isystem -iquote -idirafter", "inc"),
    ("-include --pre-include -imacros", "forced.h"),
    ("-O --optimize", "0 1 2 3"),
    ("-std --std", "c++17 c++20"),
    ("-g", "1 3 dwarf-4"),
    ("-W", "shadow no-unused"),
    ("-fno-", "exceptions inline strict-aliasing"),
    ("-ffp-", "contract=off contract=fast"),
    ("-fvisibility", "=hidden"),
    ("-fstack-usage -ftime-trace -fsave-optimization-record -pedantic -pipe", ""),
    ("-maxrregcount --maxrregcount", "32 64"),
    ("-ftz --ftz -fmad --fmad -prec-div --prec-div -prec-sqrt --prec-sqrt -rdc", "true false"),
    ("-default-stream --default-stream -fgpu-default-stream=", "per-thread legacy"),
    ("-compress-mode --compress-mode", "none size"),
    ("-diag-suppress --diag-suppress", "177"),
    ("-t --threads", "2"),
    ("-Xptxas --ptxas-options -Xcuda-ptxas", "-O1 -dlcm=cg"),
    ("-Xcompiler --compiler-options", "-fPIC -Wall,-O1 --coverage -fstack-usage"),
    ("-Xarch_", "device"),
    ("-mllvm", "-inline-threshold=0"),
];

const SOURCE: &str = r#"#include "gpu.h"
#if defined(__CUDA_ARCH__) || defined(__HIP_DEVICE_COMPILE__)
#include "device.h"
#endif
#if __has_include("optional.h")
#include "optional.h"
#endif
#ifndef FACTOR
#define FACTOR 3
#endif
__device__ float part(float x, float y) { return x / y + sqrtf(x) * FACTOR; }
extern "C" __global__ void kernel(float* p, int n) {
    for (int i = 0; i < n; i++) p[i] = part(p[i], p[n]) * p[1] + p[2];
#ifdef EXTRA
    p[0] = 7;
#endif
}
void launch(float* p) { kernel<<<1, 1>>>(p, 3); }
"#;

/// Each way to write an entry's options.
fn spellings(entry: &Entry) -> Vec<String> {
    let mut all = Vec::new();
    for name in entry.names.split_whitespace() {
        let values = VALUES.iter().filter(|(names, _)| names.split(' ').any(|each| each == name));
        let values = values.flat_map(|(_, values)| values.split(' '));
        match entry.syntax {
            Syntax::Flag | Syntax::Switch => all.push(name.to_owned()),
            Syntax::Prefix => all.extend(values.map(|value| format!("{name}{value}"))),
            Syntax::PrefixAndSeparate => all.extend(values.map(|value| format!("{name}{value} -DEXTRA"))),
            Syntax::Joined if name.len() == 2 => all.extend(values.map(|value| format!("{name}{value}"))),
            Syntax::Value if name.ends_with("std") => {
                all.extend(values.map(|value| format!("{name}={value}")))
            }
            _ => all.extend(values.map(|value| format!("{name} {value}"))),
        }
    }
    all
}

/// The options of a compile that `kit`'s driver has itself, by entry.
fn choices(kit: &Kit) -> Vec<Vec<String>> {
    let is_nvcc = kit.family == Family::Nvcc;
    let is_drawn = |entry: &&Entry, is_own: bool| {
        let is_for_compile = match entry.meaning {
            Meaning::Set(..) | Meaning::Threads => is_own || !is_nvcc,
            _ if is_nvcc && !is_own => {
                entry.audience == Audience::NvccToo
                    || entry.effects.has(Effects::LANGUAGE) && entry.syntax == Syntax::Joined
            }
            _ => !matches!(entry.audience, Audience::Driver | Audience::Link),
        };
        // offcc keeps more than the vendor does under save-temps.
        is_for_compile && !matches!(entry.meaning, Meaning::Set("save-temps", _))
    };
    let parts = tables(if is_nvcc { Tool::Nvcc } else { Tool::Gnu }).iter();
    let entries =
        parts.flat_map(|(table, dialect)| table.iter().filter(|entry| is_drawn(entry, dialect.is_some())));
    // offcc takes nvcc's long names under clang too.
    let is_own = |entry: &Entry, option: &str| {
        is_nvcc || !option.starts_with("--") || !matches!(entry.meaning, Meaning::Respell(_))
    };
    let own = |entry| Vec::from_iter(spellings(entry).into_iter().filter(|option| is_own(entry, option)));
    entries.map(own).filter(|spellings| !spellings.is_empty()).collect()
}

fn draw(kit: &Kit, seed: u64) -> String {
    let (random, choices) = (&mut fastrand::Rng::with_seed(seed), choices(kit));
    let mut pick = |from: &[&'static str]| random.choice(from).unwrap().to_string();
    let mut args = match kit.family {
        Family::Nvcc => vec![
            pick(&["-c", "-c", "-c", "-dc", "-fatbin"]),
            pick(&[
                "-arch=sm_80",
                "-gencode arch=compute_80,code=sm_86",
                "-gencode=arch=compute_90,code=[sm_90,compute_90]",
            ]),
        ],
        Family::Hip => {
            vec!["-c -O3 -xhip".to_owned(), pick(&["--offload-arch=gfx90a", "--offload-arch=gfx1030"])]
        }
        _ => vec!["-c -O3 -xcuda".to_owned(), pick(&["--offload-arch=sm_80", "--offload-arch=sm_90"])],
    };
    args.push(pick(&["-MD -MF k.d", "-MMD -MF k.d", "-MD -MP -MT goal -MF k.d"]));
    for _ in 0..random.usize(1..=3) {
        let spellings = random.choice(&choices).unwrap();
        args.push(random.choice(spellings).unwrap().clone());
    }
    args.join(" ") + " k.cu -o k.o"
}

#[derive(Debug, Default, PartialEq)]
struct Outcome {
    is_success: bool,
    files: BTreeSet<String>,
    images: Vec<String>,
    ptx: Vec<String>,
    /// Each function's architecture, name and the hash of its instructions.
    code: BTreeSet<(String, String, String)>,
    /// The depfile's targets, and the project's files in it.
    dependencies: BTreeSet<String>,
}

fn outcome(kit: &Kit, is_ours: bool, line: &str) -> (Outcome, Run) {
    let mut project = kit.project("", &[], &[]);
    project.write("k.cu", SOURCE).write("device.h", "").write("forced.h", "#define EXTRA\n");
    project.write("inc/optional.h", "#undef FACTOR\n#define FACTOR 9\n");
    hide_gpus(project.env("OFFCC_COMPILER", &kit.driver));
    let files = || {
        let entries = std::fs::read_dir(project.root()).unwrap();
        BTreeSet::from_iter(entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()))
    };
    let before = files();
    let mut command = project.command(if is_ours { OFFCC.as_ref() } else { &*kit.driver });
    command.args(kit.driver_flags.iter().filter(|flag| !is_ours && !flag.starts_with("-L")));
    let run = Run::of(command.args(line.split(' ')));
    if run.code != Some(0) {
        return (Outcome::default(), run);
    }
    let mut outcome = Outcome { is_success: true, files: &files() - &before, ..Outcome::default() };
    if project.exists("k.o") {
        let images = machine_code::images(project.path("k.o"));
        outcome.images = machine_code::archs(project.path("k.o"));
        for image in &images {
            let functions = image.functions().into_iter();
            outcome.code.extend(functions.map(|(name, bytes)| {
                (image.arch.clone(), name, blake3::hash(&bytes).to_string()[..8].to_owned())
            }));
        }
        if holds(&project.bytes("k.o"), machine_code::FATBIN_MAGIC) {
            outcome.ptx = machine_code::ptx_targets(project.path("k.o"));
        }
    }
    if project.exists("k.d") {
        let depfile = project.read("k.d");
        let own = depfile.split_whitespace().filter(|path| !path.starts_with(['/', '\\', ':']));
        outcome.dependencies =
            own.map(|path| path.trim_start_matches("./").trim_end_matches(':').to_owned()).collect();
    }
    (outcome, run)
}

/// `OFFCC_TEST_SEEDS=FIRST..END` tries others.
fn compare(kit: &Kit, seeds: std::ops::Range<u64>) {
    let asked = var("OFFCC_TEST_SEEDS").map(|range| {
        let (first, end) = range.split_once("..").expect("FIRST..END");
        first.parse().unwrap()..end.parse().unwrap()
    });
    let (mut faults, mut with_code) = (Vec::new(), 0);
    for seed in asked.unwrap_or(seeds) {
        let line = draw(kit, seed);
        let ((mut ours, run), (mut theirs, _)) = (outcome(kit, true, &line), outcome(kit, false, &line));
        // clang lists only the headers of the host's pass, which would leave an object stale.
        if !theirs.dependencies.contains("device.h") {
            ours.dependencies.remove("device.h");
        }
        // By design offcc's CUDA carries PTX, which clang 22 leaves out.
        if kit.family == Family::ClangCuda && theirs.ptx.is_empty() {
            ours.ptx.clear();
        }
        // By design LTO implies relocatable code, and its objects also serve a link without LTO.
        let is_lto = ["-dlto", "-lto", "--lto", "--dlink-time-opt", "-foffload-lto"]
            .iter()
            .any(|name| line.split(' ').any(|arg| arg == *name));
        if is_lto && ours.is_success && (ours.code.is_empty() || theirs.code.is_empty()) {
            continue;
        }
        // By design its relocatable objects hold bitcode, so that the link can make PTX.
        if kit.family == Family::ClangCuda && line.contains("-rdc") && ours.code.is_empty() {
            (theirs.images, theirs.code) = Default::default();
        }
        with_code += usize::from(!theirs.code.is_empty());
        if ours != theirs {
            faults.push(format!(
                "seed {seed}: {line}\n  ours   {ours:?}\n  theirs {theirs:?}\n  {}",
                run.stderr
            ));
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
    assert!(with_code > 0, "no call gave machine code");
}

#[test]
fn drawn_options_mean_what_they_mean_to_nvcc() {
    compare(&Kit::nvcc(), 0..5);
}

#[test]
#[ignore = "slow: scripts/test --matrix runs it"]
fn drawn_options_mean_what_they_mean_to_clang() {
    compare(&Kit::clang(), 0..3);
    compare(&Kit::hip(), 0..3);
}

#[test]
#[ignore = "slow: scripts/test --matrix runs it"]
fn many_drawn_options_mean_what_they_mean_to_nvcc() {
    compare(&Kit::nvcc(), 5..30);
}

#[test]
#[ignore = "slow: scripts/test --matrix runs it"]
fn many_drawn_options_mean_what_they_mean_to_clang() {
    compare(&Kit::hip(), 3..30);
    compare(&Kit::clang(), 3..30);
}
