//! One file through the launcher, after an edit or alone on the machine.

use std::fs;
use std::path::Path;

use crate::candle;
use crate::launcher::{caches, configured, object};
use crate::race::Row;
use crate::site::{OFFCC, Site, Tools, seconds};

/// Times one compile with and without offcc, each time after a fresh `edit` of `source`, or from an empty cache.
fn after_edit(
    work: &'static str,
    most: f64,
    rounds: usize,
    site: &Site,
    line: &str,
    source: &str,
    edit: Option<[&str; 2]>,
) -> Row {
    let (original, edits) = (fs::read_to_string(site.path(source)).unwrap(), std::cell::Cell::new(0));
    let compile = |launcher: &str| {
        seconds(site.command("sh").arg("-c").arg(format!("{launcher} {line}")).envs(caches(site)))
    };
    let offcc = || compile(&format!("'{OFFCC}'"));
    let _first_build = edit.map(|_| offcc());
    let edited = || {
        edits.set(edits.get() + 1);
        let Some([from, to]) = edit else {
            site.remove("cache");
            return;
        };
        assert!(original.contains(from), "{source} lacks {from}");
        site.write(source, original.replacen(from, &to.replace('@', &edits.get().to_string()), 1));
    };
    let turn = || {
        edited();
        offcc()
    };
    let row = Row::race(work, most, rounds, &[("offcc", &turn), ("nvcc", &|| compile(""))]);
    site.write(source, original);
    row
}

pub fn quantized(tools: &Tools, rounds: usize) -> Vec<Row> {
    let site = candle::sources(tools, &["quantized"]);
    let kernel = ["const float d = amax / 127;", "const float d = amax / 127 + @;"];
    let helper = ["v.x = (v.x - 8.0f) * d;", "v.x = (v.x - 8.0f) * d + @;"];
    let row = |(work, most, phase, edit)| {
        let line = format!("'{}' {phase} -arch=sm_80 {} src/quantized.cu", tools.nvcc, candle::OPTIONS);
        after_edit(work, most, rounds, &site, &line, "src/quantized.cu", Some(edit))
    };
    let rows = [
        ("quantized.cu to PTX, after an edit of one kernel", 0.15, "-ptx", kernel),
        ("The same after an edit of a helper", 0.2, "-ptx", helper),
        ("quantized.cu to an object, after an edit of one kernel", 0.35, "-c", kernel),
    ];
    rows.map(row).into()
}

pub fn one_ggml_file(tools: &Tools, rounds: usize) -> Vec<Row> {
    let site = configured(tools, Path::new(""));
    let sources = tools.installed("llama-cpp/llama.cpp/ggml/src/ggml-cuda");
    let row = |(work, most, stem, edit)| {
        // The copy is edited, and finds its neighbours where they are.
        let (name, listed) = (
            format!("{stem}.cu"),
            site.command("ninja").args(["-t", "commands", "-s", &object(stem)]).output().unwrap(),
        );
        site.write(&name, fs::read(sources.join(&name)).unwrap());
        let line = String::from_utf8_lossy(&listed.stdout)
            .replace(&*sources.join(&name).to_string_lossy(), &format!("{name} -I'{}'", sources.display()));
        after_edit(work, most, rounds, &site, &line, &name, edit)
    };
    let of_host = ["    const int64_t ne10 = src1->ne[0];", "    const int64_t ne10 = src1->ne[0] + @;\n"];
    let of_kernel = ["= ggml_cuda_cast<dst_t>(v.x);", "= ggml_cuda_cast<dst_t>(v.x + @);"];
    let rows = [
        ("mmvf.cu to an object, after an edit of host code", 0.4, "mmvf", Some(of_host)),
        ("mmvf.cu alone, cold", 0.65, "mmvf", None),
        (
            "getrows.cu to an object, after an edit of one kernel that moves no line",
            0.6,
            "getrows",
            Some(of_kernel),
        ),
    ];
    rows.map(row).into()
}
