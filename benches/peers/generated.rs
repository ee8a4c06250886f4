//! Sources that the benchmark writes itself.

use std::process::{Command, Stdio};

use crate::race::Row;
use crate::site::{Site, Tools, peak_mebibytes, seconds};

const ARCHS: [u32; 4] = [75, 80, 86, 90];

const SMALL_CUDA: &str = "#include \"shared.h\"
__global__ void scale_NAME(float* values, int count) {
    int index = blockIdx.x * blockDim.x + threadIdx.x;
    if (index < count) values[index] = sqrtf(values[index]) * FACTOR;
}
void launch_NAME(float* values, int count) { scale_NAME<<<(count + 255) / 256, 256>>>(values, count); }
";

const SMALL_C: &str = "#include <stdio.h>\n#include <stdlib.h>\n#include <string.h>\n#include \"shared.h\"
void print_NAME(const char* text) { printf(\"%f\\n\", atof(text) * FACTOR); }
";

/// A library of `count` sources from one template, and their paths.
fn library(template: &str, extension: &str, count: usize, settings: &str) -> (Site, Vec<String>) {
    let site = Site::new();
    site.write("offcc.toml", format!("[lib.many]\nsources = 'src/*.{extension}'\n{settings}\n"));
    site.write("src/shared.h", "#define FACTOR 1.5f\n");
    let source = |number: usize| {
        let path = format!("src/s{number}.{extension}");
        site.write(&path, template.replace("NAME", &number.to_string()));
        path
    };
    let sources = (0..count).map(source).collect();
    (site, sources)
}

/// Only offcc also pays for an archive.
pub fn archs(tools: &Tools, rounds: usize) -> Vec<Row> {
    let settings = format!("compiler = 'nvcc'\narch = {:?}", ARCHS.map(|arch| format!("sm_{arch}")));
    let timed = |command: &dyn Fn(&Site) -> Command| {
        seconds(&mut command(&library(include_str!("heavy.cu"), "cu", 1, &settings).0))
    };
    let nvcc = |site: &Site, threads: usize| {
        let mut command = site.command(&tools.nvcc);
        command.args(["-c", "src/s0.cu", "-O3", "-Xcompiler=-fPIC", &format!("-t{threads}")]);
        command.args(ARCHS.map(|arch| format!("-gencode=arch=compute_{arch},code=sm_{arch}")));
        command.arg(format!("-gencode=arch=compute_{0},code=compute_{0}", ARCHS[3]));
        command
    };
    let offcc = || timed(&|site| site.offcc(&["build"]));
    let against = |name: &'static str, threads: usize, most: f64| {
        let peer = || timed(&|site| nvcc(site, threads));
        Row::race(
            "One heavy file, four architectures, cold",
            most,
            rounds,
            &[("offcc", &offcc), (name, &peer)],
        )
    };
    vec![against("nvcc", 1, 0.625), against("nvcc --threads", tools.cores, 1.05)]
}

pub fn small_cuda() -> (Site, Vec<String>) {
    library(SMALL_CUDA, "cu", 16, "compiler = 'clang'\narch = ['sm_80', 'sm_90']")
}

/// The clang that offcc picks, with the toolkit in the layout that clang can read. The site holds that layout.
pub fn clang_command() -> (Site, String) {
    let (model, _) = small_cuda();
    seconds(&mut model.offcc(&["build"]));
    let plan = model.json(&["plan", "--format", "json"]);
    let mut commands = plan["jobs"].as_array().unwrap().iter().map(|job| job["command"].as_array().unwrap());
    let toolkit =
        |word: &serde_json::Value| word.as_str()?.strip_prefix("--cuda-path=").map(|path| model.path(path));
    let (clang, toolkit) =
        commands.find_map(|words| Some((&words[0], words.iter().find_map(toolkit)?))).unwrap();
    let command = format!(
        "{clang} -c -O3 -fPIC --cuda-path='{}' --offload-arch=sm_80 --offload-arch=sm_90 --cuda-include-ptx=sm_90",
        toolkit.display()
    );
    (model, command)
}

pub fn clang(tools: &Tools, rounds: usize) -> Vec<Row> {
    let (_model, command) = clang_command();
    let ninja = || {
        let (site, sources) = small_cuda();
        seconds(&mut site.write_ninja(&command, &sources, ".o").ninja(tools))
    };
    let offcc = || seconds(&mut small_cuda().0.offcc(&["build"]));
    let work = "16 small CUDA files, two architectures, clang, cold";
    vec![Row::race(work, 0.4, rounds, &[("offcc", &offcc), ("Ninja with clang", &ninja)])]
}

/// In C, whose few headers leave Ninja the least to check.
pub fn idle(tools: &Tools, rounds: usize) -> Vec<Row> {
    let (site, sources) = library(SMALL_C, "c", 1000, "");
    site.write_ninja("cc -c -O3 -fPIC", &sources, ".o");
    let (offcc, ninja) = (|| seconds(&mut site.offcc(&["build"])), || seconds(&mut site.ninja(tools)));
    let _first_builds = [offcc(), ninja()];
    vec![Row::race(
        "1,000 sources, nothing changed",
        2.0,
        20 * rounds,
        &[("offcc", &offcc), ("Ninja", &ninja)],
    )]
}

pub fn planning(_: &Tools, rounds: usize) -> Vec<Row> {
    let settings = format!("compiler = 'nvcc'\narch = {:?}", ARCHS.map(|arch| format!("sm_{arch}")));
    let [(large, _), (small, _)] = [10_000, 1000].map(|count| library(SMALL_CUDA, "cu", count, &settings));
    let plan = |site: &Site| seconds(site.offcc(&["plan"]).stdout(Stdio::null()));
    // Probing would hide how planning grows, so its answers are in the cache by now.
    let (peak, _) = (peak_mebibytes(&mut large.offcc(&["plan"])), plan(&small));
    let contenders: [crate::race::Contender; 2] =
        [("10,000 sources", &|| plan(&large)), ("1,000 sources", &|| plan(&small))];
    let row = Row::race("Planning for four architectures", 12.0, 2 * rounds, &contenders);
    vec![Row { memory: Some((peak, 500.0)), ..row }]
}
