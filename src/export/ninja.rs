//! `build.ninja`. Each rule runs its job through `offcc __job`, which sets the job's folder and variables,
//! reports its headers, and keeps the time of an output that came out the same.

use std::path::{Path, PathBuf};

use super::job_args;
use crate::error::{Error, Result};
use crate::graph::{File, Folders, Graph};
use crate::text::{fill, fingerprint, shell_line, unique};

pub const FILE_NAME: &str = "build.ninja";
/// Ninja's depfile reader stops at quotes and other characters of real paths. Lines with a prefix carry any.
pub const HEADER_PREFIX: &str = "offcc header:";
/// Ninja hands a command to the shell as one argument, which Linux limits to 128 KiB.
const LONGEST_COMMAND: usize = 30_000;

/// How the export is made again, and when.
pub struct Regeneration {
    pub command: String,
    pub inputs: Vec<PathBuf>,
}

/// The files to write into the output folder, `build.ninja` last.
pub fn export(
    graph: &Graph,
    folders: &Folders,
    offcc: &Path,
    regeneration: &Regeneration,
) -> Result<Vec<(String, String)>> {
    let paths = |files: &[File]| {
        let name = |file: &File| {
            if let File::Built(path) = file {
                path.to_string()
            } else {
                folders.absolute(file).display().to_string()
            }
        };
        path_list(unique(files.iter().map(name)))
    };
    let (mut files, mut builds) = (Vec::new(), String::new());
    for job in &graph.jobs {
        let args = job_args::write(job, folders);
        let mut line = shell_line(args.iter().map(String::as_str));
        if line.len() > LONGEST_COMMAND || line.contains(['\n', '\r']) {
            // Named after its contents, so that Ninja sees a change as a new command.
            let name = format!("{}/ninja/{}.args", crate::run::OWN_FOLDER, fingerprint(&line));
            line = format!("@{name}");
            files.push((name, args.join("\0")));
        }
        let rule = if job.depfile.is_some() { "compile" } else { "job" };
        builds += &format!("\nbuild {}: {rule} {}\n", paths(&job.outputs)?, paths(&job.inputs)?);
        builds += &format!("  args = {}\n  what = {}\n", value(&line)?, value(&job.to_string())?);
    }
    let built = graph.producers();
    for product in graph.products.iter().filter(|product| !built.contains_key(&File::built(&*product.name))) {
        builds += &format!("\nbuild {}: phony {}\n", product.name, paths(&product.files)?);
    }
    let watched: Vec<String> = regeneration.inputs.iter().map(|path| path.display().to_string()).collect();
    // If one of these goes away, Ninja should export again rather than stop.
    let may_vanish = watched.iter().map(|path| Ok(format!("build {}: phony\n", path_list([path.clone()])?)));
    let values = [
        ("OFFCC", value(&shell_line([&*offcc.to_string_lossy()]))?),
        ("HEADER_PREFIX", HEADER_PREFIX.to_owned()),
        ("REGENERATE", value(&regeneration.command)?),
        ("WATCHED", path_list(watched.iter().cloned())?),
        ("MAY_VANISH", may_vanish.collect::<Result<String>>()?),
        ("BUILDS", builds),
        (
            "DEFAULT",
            paths(&graph.products.iter().flat_map(|product| product.files.clone()).collect::<Vec<_>>())?,
        ),
    ];
    let values: Vec<(&str, &str)> = values.iter().map(|(key, text)| (*key, text.as_str())).collect();
    files.push((FILE_NAME.to_owned(), fill(include_str!("../../templates/build.ninja"), &values)));
    Ok(files)
}

fn value(text: &str) -> Result<String> {
    if text.contains(['\n', '\r']) {
        return Err(Error::input(format!("Ninja cannot express the line break in {text:?}"))
            .help("remove it, or use `offcc build`"));
    }
    Ok(text.replace('$', "$$"))
}

fn path_list(paths: impl IntoIterator<Item = String>) -> Result<String> {
    let escape = |path: String| match path.contains('|') {
        true => Err(Error::input(format!("Ninja cannot express the `|` in the path {path}"))
            .help("rename it, or use `offcc build`")),
        false => Ok(value(&path)?.replace(' ', "$ ").replace(':', "$:")),
    };
    Ok(paths.into_iter().map(escape).collect::<Result<Vec<_>>>()?.join(" "))
}
