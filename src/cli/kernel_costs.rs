//! The kernels and templates that cost a build most, for `--timings`.
//!
//! No tool times a single kernel. So each job's CPU time is divided among the kernels of its PTX, by their sizes.

use std::collections::HashMap;

use crate::demangle::readable;
use crate::disk;
use crate::exec::Span;
use crate::graph::{Dirs, Graph, Kind};
use crate::source::module::Module;

const COSTLIEST: usize = 10;

#[derive(Default)]
struct Cost {
    seconds: f64,
    /// The most that any one module has.
    instances: usize,
}

/// `ns::scale<float>(float*)` and its fellow instances are `ns::scale`.
fn family(symbol: &str) -> String {
    let name = readable(symbol).replace("(anonymous namespace)::", "");
    let name = &name[..name.find(['<', '(']).unwrap_or(name.len())];
    name.trim_start_matches("void ").to_owned()
}

pub fn table(graph: &Graph, spans: &[Span], dirs: &Dirs) -> String {
    let mut costs: HashMap<(String, &str), Cost> = HashMap::new();
    for span in spans.iter().filter(|span| !span.has_failed) {
        let job = &graph.jobs[span.job];
        let ptx = job.outputs.iter().chain(&job.inputs).find(|file| file.text().ends_with(".ptx"));
        let ptx = ptx.filter(|_| matches!(job.kind, Kind::FrontEnd | Kind::Assemble));
        let Some(text) = ptx.and_then(|file| disk::read_text(&dirs.absolute(file)).ok()) else { continue };
        let mut sizes: HashMap<String, (usize, usize)> = HashMap::new();
        for kernel in Module::parse(&text).iter().flat_map(Module::kernels) {
            let (size, count) = sizes.entry(family(kernel.name)).or_default();
            (*size, *count) = (*size + kernel.text.len(), *count + 1);
        }
        let (all, cpu) =
            (sizes.values().map(|(size, _)| size).sum::<usize>(), span.usage.unwrap_or_default().cpu);
        for (name, (size, count)) in sizes {
            let cost = costs.entry((name, job.subject.source.as_deref().unwrap_or_default())).or_default();
            cost.seconds += cpu.as_secs_f64() * size as f64 / all as f64;
            cost.instances = cost.instances.max(count);
        }
    }
    let mut costs = Vec::from_iter(costs);
    costs.sort_by(|(a, own), (b, other)| other.seconds.total_cmp(&own.seconds).then(a.cmp(b)));
    let row = |((name, source), Cost { seconds, instances }): &((String, &str), Cost)| {
        format!("{seconds:>9.2} s{instances:>11}  {name}, in {source}\n")
    };
    match costs.is_empty() {
        true => String::new(),
        false => format!(
            "costliest kernels, by their share of the PTX:\n{:>11}{:>11}\n{}",
            "CPU",
            "instances",
            costs.iter().take(COSTLIEST).map(row).collect::<String>()
        ),
    }
}
