//! offcc as the launcher of builds that know nothing of it.

use std::fs;
use std::path::Path;
use std::process::Command;

use crate::race::Row;
use crate::site::{OFFCC, Site, Tools, peak_mebibytes, seconds};
use crate::{candle, generated};

const GGML: [&str; 8] = ["scale", "norm", "rope", "softmax", "unary", "cpy", "getrows", "pad"];

/// With caches and a budget of the site's own.
fn ninja(site: &Site, tools: &Tools) -> Command {
    let mut command = site.ninja(tools);
    command.envs(caches(site));
    command
}

pub fn caches(site: &Site) -> [(&'static str, std::path::PathBuf); 2] {
    [("OFFCC_CACHE_DIR", site.path("cache/offcc")), ("CCACHE_DIR", site.path("cache/ccache"))]
}

pub fn object(stem: &str) -> String {
    format!("ggml/src/ggml-cuda/CMakeFiles/ggml-cuda.dir/{stem}.cu.o")
}

/// A build tree of ggml's own CMake project.
pub fn configured(tools: &Tools, launcher: &Path) -> Site {
    let site = Site::new();
    let toolkit = tools.installed("cublas/nvidia/cu13");
    seconds(
        site.offcc(&["export", "toolchain", "--arch", "sm_80", "-o", "offcc.cmake"])
            .env("CUDA_PATH", toolkit),
    );
    let mut cmake = site.command("cmake");
    cmake.args(["-B.", "-GNinja", "-S"]).arg(tools.installed("llama-cpp/llama.cpp"));
    cmake.arg("--toolchain").arg(site.path("offcc.cmake"));
    cmake.args(["-DGGML_CUDA=ON", "-DGGML_CCACHE=OFF", "-DCMAKE_CUDA_ARCHITECTURES=80"]);
    cmake.args(
        ["TESTS", "EXAMPLES", "TOOLS", "SERVER", "APP", "COMMON"]
            .map(|part| format!("-DLLAMA_BUILD_{part}=OFF")),
    );
    seconds(cmake.arg(format!("-DCMAKE_CUDA_COMPILER_LAUNCHER={}", launcher.display())).envs(caches(&site)));
    site
}

pub fn ggml(tools: &Tools, rounds: usize) -> Vec<Row> {
    let [ours, plain, ccache] =
        [Path::new(OFFCC), Path::new("env"), &tools.ccache()].map(|launcher| configured(tools, launcher));
    let anew = |site: &Site| {
        GGML.iter().for_each(|stem| drop(fs::remove_file(site.path(&object(stem)))));
        seconds(ninja(site, tools).args(GGML.map(object)))
    };
    let cold = Row::race(
        "Eight ggml files as the launcher, cold",
        1.03,
        rounds,
        &[("offcc", &|| anew(ours.remove("cache"))), ("nvcc", &|| anew(&plain))],
    );
    anew(&ccache);
    let warm = Row::race(
        "The same, outputs deleted",
        3.0,
        10 * rounds,
        &[("offcc", &|| anew(&ours)), ("ccache", &|| anew(&ccache))],
    );
    let peak = |stem| {
        let listed = ours.command("ninja").args(["-t", "commands", "-s", &object(stem)]).output().unwrap();
        peak_mebibytes(
            ours.command("sh").arg("-c").arg(&*String::from_utf8_lossy(&listed.stdout)).envs(caches(&ours)),
        )
    };
    vec![cold, Row { memory: Some((GGML.map(peak).into_iter().fold(0.0, f64::max), 20.0)), ..warm }]
}

pub fn new_arch(tools: &Tools, rounds: usize) -> Vec<Row> {
    let build = |site: &Site, launcher: &Path, archs: &[u32]| {
        let codes: String =
            archs.iter().map(|arch| format!(" -gencode=arch=compute_{arch},code=sm_{arch}")).collect();
        let command = format!("'{}' '{}' -c {}{codes}", launcher.display(), tools.nvcc, candle::OPTIONS);
        site.write_ninja(&command, &candle::SMALL.map(|stem| format!("src/{stem}.cu")), ".o");
        seconds(&mut ninja(site, tools))
    };
    let contender = |launcher: std::path::PathBuf| {
        let site = candle::sources(tools, &candle::SMALL);
        // candle makes only PTX of them, and hides kernels from a host pass. So every pass gets those of sm_80.
        for entry in fs::read_dir(site.path("src")).unwrap().map(Result::unwrap) {
            let text = fs::read_to_string(entry.path()).unwrap().replace("__CUDA_ARCH__", "OLDEST_ARCH");
            fs::write(entry.path(), format!("#define OLDEST_ARCH 800\n{text}")).unwrap();
        }
        build(&site, &launcher, &[80, 89]);
        seconds(site.command("cp").args(["-a", "cache", "before"]));
        move || {
            seconds(site.remove("out").remove("cache").command("cp").args(["-a", "before", "cache"]));
            build(&site, &launcher, &[80, 86, 89])
        }
    };
    let (offcc, ccache) = (contender(OFFCC.into()), contender(tools.ccache()));
    let work = "Six candle files to objects as the launcher, after sm_86 joins sm_80 and sm_89";
    vec![Row::race(work, 0.7, rounds, &[("offcc", &offcc), ("ccache", &ccache)])]
}

pub fn clang(tools: &Tools, rounds: usize) -> Vec<Row> {
    let (_model, command) = generated::clang_command();
    let timed = |launcher: &str| {
        let (site, sources) = generated::small_cuda();
        seconds(&mut ninja(site.write_ninja(&format!("{launcher} {command}"), &sources, ".o"), tools))
    };
    let work = "16 small CUDA files as clang's launcher, two architectures, cold";
    vec![Row::race(
        work,
        0.5,
        rounds,
        &[("offcc", &|| timed(&format!("'{OFFCC}'"))), ("clang", &|| timed(""))],
    )]
}
