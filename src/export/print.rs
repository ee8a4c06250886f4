//! The formats of `offcc plan`. They come a job at a time, since a large plan's text is larger than the plan.

#[cfg(feature = "cli")]
use serde_json::{Value, json};

use crate::graph::{Cwd, Dirs, File, Graph, Job};
use crate::text::{quoted, shell_line};

pub fn command_line(job: &Job, dirs: &Dirs) -> String {
    let line =
        shell_line(job.launched_argv(dirs).iter().map(|arg| if arg.contains('\n') { "<text>" } else { arg }));
    let stdout =
        job.stdout.as_ref().map(|file| format!(" > {}", shell_line([&*dirs.relative(file, job.cwd)])));
    let dir = (job.cwd == Cwd::Out).then(|| format!("cd {} && ", shell_line([&*dirs.out.to_string_lossy()])));
    [dir.unwrap_or_default(), line, stdout.unwrap_or_default()].concat()
}

pub fn text(graph: &Graph, dirs: &Dirs) -> impl Iterator<Item = String> {
    let entry = |(index, (job, earlier)): (usize, (&Job, Vec<usize>))| {
        let after = if earlier.is_empty() {
            String::new()
        } else {
            format!(", after {}", crate::text::list(earlier))
        };
        format!("{index}: {job}{after}\n    {}\n", command_line(job, dirs))
    };
    graph.jobs.iter().zip(graph.prerequisites()).enumerate().map(entry)
}

/// Paths are relative to the project where they lie inside it; those in `command` are relative to `cwd`.
#[cfg(feature = "cli")]
pub fn json(graph: &Graph, dirs: &Dirs) -> impl Iterator<Item = String> {
    let path = |file: &File| dirs.relative(file, Cwd::Root);
    let paths = move |files: &[File]| files.iter().map(path).collect::<Vec<_>>();
    let job = move |(job, after): (&Job, Vec<usize>)| {
        json!({
            "kind": job.kind.to_string(),
            "artifact": &*job.subject.artifact,
            "source": job.subject.source.as_deref(),
            "arch": job.subject.arch.as_deref(),
            "lto": job.subject.lto,
            "command": job.argv(dirs),
            "launched": job.launcher.as_ref().map(|launcher| {
                json!({ "command": job.launched_argv(dirs), "remote": launcher.is_remote })
            }),
            "cwd": dirs.cwd(job.cwd).to_string_lossy(),
            "env": Value::from_iter(job.env.iter().map(|(name, value)| (&**name, &**value))),
            "inputs": paths(&job.inputs),
            "outputs": paths(&job.outputs),
            "depfile": job.depfile.as_ref().map(path),
            "stdout": job.stdout.as_ref().map(path),
            "slots": job.slots,
            "after": after,
        })
        .to_string()
    };
    let products =
        graph.products.iter().map(|product| json!({ "name": product.name, "files": paths(&product.files) }));
    let head = format!("{{\"version\":1,\n\"artifacts\":{},\n\"jobs\":[", Value::from_iter(products));
    let jobs = graph.jobs.iter().zip(graph.prerequisites()).map(job).enumerate();
    let lines = jobs.map(|(index, job)| format!("{}\n{job}", if index == 0 { "" } else { "," }));
    [head].into_iter().chain(lines).chain(["\n]}\n".to_owned()])
}

#[cfg(feature = "cli")]
pub fn dot(graph: &Graph) -> String {
    let mut text = String::from("digraph offcc {\n  rankdir=LR;\n  node [shape=box];\n");
    for (index, (job, earlier)) in graph.jobs.iter().zip(graph.prerequisites()).enumerate() {
        text += &format!("  {index} [label={}];\n", quoted(&job.to_string()));
        text.extend(earlier.iter().map(|earlier| format!("  {earlier} -> {index};\n")));
    }
    text + "}\n"
}
