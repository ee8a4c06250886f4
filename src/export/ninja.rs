//! `build.ninja`. Each rule runs its job through `offcc __job`, which skips it or takes it from the cache if it can,
//! reports its headers, and keeps the time of an output that came out the same.

use std::collections::HashMap;
use std::path::Path;

use super::rules::{self, AGAIN, Context, Export};
use super::{alias, job_args, watch};
use crate::disk;
use crate::error::{Error, Result};
use crate::graph::{Dirs, File, Graph, Product};
use crate::text::{fill, shell_line, unique, windows_line};

const FILE_NAME: &str = "build.ninja";
pub const DIR: &str = ".offcc-ninja";
/// Ninja hands a command to the shell as one argument, which Linux limits to 128 KiB. Windows allows 32 KiB.
const LONGEST_COMMAND: usize = 30_000;

pub fn export(context: &Context) -> Result<Export> {
    let Context { graph, dirs, .. } = context;
    rules::check_names(graph, "Ninja", &[FILE_NAME])?;
    let (mut export, mut builds) = (Export::new(FILE_NAME, DIR), String::new());
    let (producers, mut targets, mut extras) = (graph.producers(), String::new(), HashMap::new());
    for product in &graph.products {
        let (name, mut files) = (File::built(&*product.name), files_for(graph, product));
        if !producers.contains_key(&name) {
            targets += &format!("build {}: phony {}\n", product.name, paths(dirs, &files)?);
        } else if files.first() == Some(&name) && files.len() > 1 {
            // A program has its artifact's name already, so its own rule asks for the rest.
            extras.insert(name, files.split_off(1));
        }
    }
    for job in &graph.jobs {
        let args = job_args::write(job, dirs, &[]);
        let mut line = command_line(args.iter().map(String::as_str), dirs);
        if line.len() > LONGEST_COMMAND || line.contains(['\n', '\r']) {
            line = format!("@{DIR}/{}", export.store(&args));
        }
        builds += &format!("\nbuild {}: job {}", paths(dirs, &job.outputs)?, paths(dirs, &job.inputs)?);
        if let Some(files) = extras.get(&job.outputs[0]) {
            builds += &format!(" || {}", paths(dirs, files)?);
        }
        builds += &format!("\n  args = {}\n  what = {}\n", value(&line)?, value(&job.to_string())?);
        if let Some(report) = alias::report(job) {
            builds += &format!("  depfile = {}\n  deps = gcc\n", value(report.text())?);
        }
        if rules::is_heavy(job) {
            builds += "  pool = heavy\n";
        }
    }
    let watched = context.watched_files.iter().chain(context.watched_dirs.iter().map(|(path, _)| path));
    let awaiting = context.awaited.iter().map(|path| disk::directory_awaiting(path));
    let watched: Vec<File> = watched.cloned().chain(awaiting).map(File::given).collect();
    // If one of these goes away, Ninja should export again rather than stop.
    let may_vanish = format!("build {}: phony\n", paths(dirs, &watched)?);
    let values = [
        ("OFFCC", &*value(&command_line([&*context.offcc.to_string_lossy()], dirs))?),
        ("HEAVY_JOBS", &context.heavy_jobs.to_string()),
        ("AGAIN", &format!("{DIR}/{AGAIN}")),
        ("PRODUCTS", &format!("{DIR}/{}", watch::PRODUCTS)),
        ("STAMP", watch::STAMP),
        ("DEPFILE", watch::DEPFILE),
        ("WATCHED", &paths(dirs, &watched)?),
        ("MAY_VANISH", &may_vanish),
        ("BUILDS", &builds),
        ("TARGETS", &targets),
        ("DEFAULT", &paths(dirs, graph.products.iter().flat_map(|product| &product.files))?),
    ];
    export.text = fill(include_str!("../../templates/build.ninja"), &values);
    Ok(export)
}

/// Ninja takes an output that another tool has replaced for its own. Without its log it checks all again.
pub fn forget(out: &Path) -> Result<()> {
    if out.join(DIR).exists() { disk::remove(&out.join(".ninja_log")) } else { Ok(()) }
}

/// On Windows, where no absolute path starts with a slash, Ninja starts a command without a shell.
fn command_line<'a>(argv: impl IntoIterator<Item = &'a str>, dirs: &Dirs) -> String {
    if dirs.out.to_string_lossy().starts_with('/') { shell_line(argv) } else { windows_line(argv) }
}

/// What `offcc build NAME` leaves.
fn files_for(graph: &Graph, product: &Product) -> Vec<File> {
    let deps = graph.products.iter().filter(|other| product.deps.contains(&other.name));
    [product].into_iter().chain(deps).flat_map(|each| each.files.clone()).collect()
}

fn value(text: &str) -> Result<String> {
    if text.contains(['\n', '\r']) {
        return Err(Error::input(format!("Ninja cannot express the line break in {text:?}"))
            .help("remove it, or use `offcc build`"));
    }
    Ok(text.replace('$', "$$"))
}

fn paths<'a>(dirs: &Dirs, files: impl IntoIterator<Item = &'a File>) -> Result<String> {
    let escape = |file: &File| {
        let path = match file {
            File::Built(path) => path.to_string(),
            // Ninja drops `..` with the name before it, which is wrong where that is a link.
            File::Given(_) => disk::without_dots(&dirs.absolute(file)).display().to_string(),
        };
        Ok(value(&path)?.replace(' ', "$ ").replace(':', "$:").replace('|', "${bar}"))
    };
    Ok(unique(files.into_iter().map(escape).collect::<Result<Vec<_>>>()?).join(" "))
}
