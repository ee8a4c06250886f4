//! Real kernels: those of the `candle-kernels` crate.

use std::cell::Cell;
use std::fs;
use std::process::Command;

use crate::dependency;
use crate::race::{Row, Times};
use crate::site::{Site, Tools, seconds};

const PTX: [&str; 11] = [
    "affine",
    "binary",
    "cast",
    "conv",
    "fill",
    "indexing",
    "quantized",
    "reduce",
    "sort",
    "ternary",
    "unary",
];
pub const SMALL: [&str; 6] = ["affine", "binary", "cast", "fill", "sort", "ternary"];
const HEADERS: [&str; 3] = ["binary_op_macros.cuh", "compatibility.cuh", "cuda_utils.cuh"];

/// candle's own, with the stream that cudaforge always asks for.
const SETTINGS: &str = "sources = 'src/*.cu'\ncompiler = 'nvcc'\nstd = 'c++17'\n\
    default-stream = 'per-thread'\nflags = ['--expt-relaxed-constexpr']";
pub const OPTIONS: &str = "-std=c++17 -O3 --default-stream per-thread --expt-relaxed-constexpr";

const CUDAFORGE: &str = r#"fn main() {
    let flags = ["--expt-relaxed-constexpr", "-std=c++17", "-O3"];
    cudaforge::KernelBuilder::new().source_dir("src").compute_cap(80).args(flags).out_dir("out").build_ptx().unwrap();
}"#;

pub fn sources(tools: &Tools, stems: &[&str]) -> Site {
    let site = Site::new();
    for name in stems.iter().map(|stem| format!("{stem}.cu")).chain(HEADERS.map(String::from)) {
        site.write(
            &format!("src/{name}"),
            fs::read(tools.installed("candle-kernels/src").join(&name)).unwrap(),
        );
    }
    site
}

fn checkout(tools: &Tools, stems: &[&str], goal: &str, launcher: &str) -> Site {
    let (site, sources) =
        (sources(tools, stems), Vec::from_iter(stems.iter().map(|stem| format!("src/{stem}.cu"))));
    site.write("offcc.toml", format!("[device.kernels]\n{SETTINGS}\n{goal}\n"));
    site.write_ninja(&format!("{launcher} '{}' -ptx -arch=sm_80 {OPTIONS}", tools.nvcc), &sources, ".ptx");
    site
}

fn for_ptx(tools: &Tools, launcher: &str) -> Site {
    checkout(tools, &PTX, "format = 'ptx'\narch = 'sm_80'", launcher)
}

pub fn cold(tools: &Tools, rounds: usize) -> Vec<Row> {
    let program = dependency::program(dependency::CUDAFORGE, CUDAFORGE);
    let timed = |command: &dyn Fn(&Site) -> Command| seconds(&mut command(&for_ptx(tools, "")));
    let cudaforge = |site: &Site| {
        let mut command = site.command(program.path("target/debug/peer"));
        command.env("NVCC", &tools.nvcc).env("CUDAFORGE_THREADS", tools.cores.to_string());
        command
    };
    vec![Row::race(
        "candle's 11 PTX files, cold",
        1.02,
        rounds,
        &[
            ("offcc", &|| timed(&|site| site.offcc(&["build"]))),
            ("Ninja with nvcc", &|| timed(&|site| site.ninja(tools))),
            ("cudaforge", &|| timed(&cudaforge)),
        ],
    )]
}

pub fn cubins(tools: &Tools, rounds: usize) -> Vec<Row> {
    let turn = |_| {
        let site = checkout(tools, &SMALL, "format = 'cubin'\narch = ['sm_80', 'sm_90']", "");
        let wall = seconds(&mut site.offcc(&["build", "--timings"]));
        let trace: serde_json::Value =
            serde_json::from_slice(&fs::read(site.path("build/.offcc/timings.json")).unwrap()).unwrap();
        let jobs = trace["traceEvents"]
            .as_array()
            .unwrap()
            .iter()
            .filter_map(|event| event["args"]["cpu_us"].as_f64());
        (wall, jobs.sum::<f64>() / 1e6 / tools.cores as f64)
    };
    let (walls, ideals) = (0..rounds).map(turn).unzip();
    let times = vec![Times::new("offcc", walls), Times::new("CPU time / cores", ideals)];
    vec![Row {
        work: "Six small candle files, cubins for sm_80 and sm_90, cold",
        times,
        most: 1.1,
        memory: None,
    }]
}

/// A checkout whose Ninja goes through an sccache server of its own.
struct Sccache<'a> {
    tools: &'a Tools,
    site: Site,
}

impl Sccache<'_> {
    fn configured(&self, mut command: Command) -> Command {
        let paths =
            [("SCCACHE_DIR", "sccache"), ("SCCACHE_SERVER_UDS", "socket"), ("SCCACHE_CONF", "sccache.toml")];
        command.envs(paths.map(|(name, path)| (name, self.site.path(path))));
        command
    }

    fn build(&self) -> f64 {
        seconds(&mut self.configured(self.site.ninja(self.tools)))
    }
}

impl Drop for Sccache<'_> {
    fn drop(&mut self) {
        let _ = self
            .configured(self.site.command(self.tools.installed("sccache/bin/sccache")))
            .arg("--stop-server")
            .output();
    }
}

pub fn warm(tools: &Tools, rounds: usize) -> Vec<Row> {
    let (ours, plain) = (for_ptx(tools, ""), for_ptx(tools, ""));
    let sccache = Sccache {
        tools,
        site: for_ptx(tools, &format!("'{}'", tools.installed("sccache/bin/sccache").display())),
    };
    sccache.site.write("sccache.toml", "");
    let (offcc, ninja) = (|| seconds(&mut ours.offcc(&["build"])), || seconds(&mut plain.ninja(tools)));
    let _first_builds = [offcc(), ninja(), sccache.build()];

    let anew = |site: &Site, dir: &str, build: &dyn Fn() -> f64| {
        site.remove(dir);
        build()
    };
    let edits = Cell::new(0);
    let commented = |work: &'static str, edit: fn(&str, &str) -> String| {
        let turn = |site: &Site, build: &dyn Fn() -> f64| {
            edits.set(edits.get() + 1);
            let header = fs::read_to_string(site.path("src/cuda_utils.cuh")).unwrap();
            site.write("src/cuda_utils.cuh", edit(&header, &format!("// Comment {}.\n", edits.get())));
            build()
        };
        Row::race(
            work,
            0.2,
            rounds,
            &[
                ("offcc", &|| turn(&ours, &offcc)),
                ("Ninja with nvcc", &|| turn(&plain, &ninja)),
                ("sccache", &|| turn(&sccache.site, &|| sccache.build())),
            ],
        )
    };
    vec![
        Row::race(
            "candle's PTX, outputs deleted, cache warm",
            0.05,
            rounds,
            &[
                ("offcc", &|| anew(&ours, "build", &offcc)),
                ("sccache", &|| anew(&sccache.site, "out", &|| sccache.build())),
            ],
        ),
        commented("candle's PTX, a comment at the top of a shared header", |text, comment| {
            [comment, text].concat()
        }),
        // This one moves no line, so sccache has hits too.
        commented("candle's PTX, a comment at its end", |text, comment| [text, comment].concat()),
        Row::race("candle's PTX, nothing changed", 2.0, 20 * rounds, &[("offcc", &offcc), ("Ninja", &ninja)]),
    ]
}
