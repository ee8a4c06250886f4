//! Calls that go through the planner and the runner, in the directory `OUTPUT.temps`.

use std::io::Write;
use std::path::{Path, PathBuf};

use super::choice::Choice;
use super::line::{Line, Mode};
use super::{Quiet, namespace, translate};
use crate::disk;
use crate::driver::{self, Prepared};
use crate::error::{Error, Result};
use crate::exec::{self, Options};
use crate::export::print::command_line;
use crate::graph::File;
use crate::owned::Owner;
use crate::probe::Prober;
use crate::probe::facts::Shortcuts;
use crate::text::list;

pub fn perform(prober: &Prober, line: &Line, choice: &Choice) -> Result<()> {
    let output = output(prober, line, choice);
    check_files(line, &output)?;
    let root = &prober.machine.root;
    let name = disk::file_name(Path::new(&output))
        .replace(|c: char| !c.is_ascii_alphanumeric() && !"_-.".contains(c), "_");
    let name = Some(name.trim_start_matches(['-', '.'])).filter(|name| !name.is_empty()).unwrap_or("out");
    let dir = match &line.temps_dir {
        Some(dir) => root.join(dir).join(format!("{name}.temps")),
        None if is_stream(&output) => private_dir()?,
        None => root.join(format!("{output}.temps")),
    };
    let spec = translate::spec(prober, line, choice, name, namespace::of(root, line, choice, &output))?;
    let keeps_results = matches!(&prober.machine.cache, Ok(Some(cache)) if cache.results.limit > 0);
    let shortcuts = if keeps_results { Shortcuts::All } else { Shortcuts::WithinRun };
    let mut reporter = Quiet { is_verbose: line.is_verbose, dirs: None };
    let result = driver::prepare(prober, &spec.select(&[])?, &disk::tidy(&dir), shortcuts, &mut reporter)
        .and_then(|prepared| finish(&prepared, line, choice, &output));
    if line.temps_dir.is_none() && is_stream(&output) {
        let _ = std::fs::remove_dir(&dir);
    }
    result
}

fn finish(prepared: &Prepared, line: &Line, choice: &Choice, output: &str) -> Result<()> {
    let Prepared { graph, dirs, .. } = prepared;
    let result = result(prepared, line, choice)?;
    if line.is_dry {
        let commands: String =
            graph.jobs.iter().map(|job| format!(" {}\n", command_line(job, dirs))).collect();
        let _ = write!(std::io::stderr(), "{commands}");
        return Ok(());
    }
    let mut reporter = Quiet { is_verbose: line.is_verbose, dirs: Some(dirs) };
    // Only the cache serves a later call: the jobs that it leaves out can read files of which the graph knows nothing.
    exec::clean(&dirs.out, &mut reporter)?;
    let delivered = prepared
        .run(
            &Owner::default(),
            Options { jobs: line.threads, is_call: true, ..Options::default() },
            &mut reporter,
        )
        .and_then(|_| {
            let sources: Vec<&str> = choice.sources.iter().map(|source| source.path.as_str()).collect();
            if line.dependencies.is_wanted && !sources.is_empty() {
                let (file, rule) =
                    (line.dependencies.file(output), line.dependencies.rule(output, &sources, prepared)?);
                match is_stream(&file) {
                    true => write_through(&file, rule.as_bytes())?,
                    // No name can be derived from a stream's.
                    false
                        if is_stream(output) && Path::new(&file) == Path::new(output).with_extension("d") => {
                    }
                    false => disk::replace(Path::new(&file), |partial| std::fs::write(partial, rule))?,
                }
            }
            let result = dirs.absolute(result);
            match is_stream(output) {
                true => write_through(output, &disk::read(&result)?),
                false => {
                    disk::replace(Path::new(output), |partial| std::fs::copy(&result, partial).map(drop))
                }
            }
        });
    if !choice.settings.save_temps {
        exec::clean(&dirs.out, &mut reporter)?;
    }
    delivered
}

/// Of the images for offcc's default architectures, the oldest serves.
fn result<'a>(prepared: &'a Prepared, line: &Line, choice: &Choice) -> Result<&'a File> {
    let product = &prepared.graph.products[0];
    match line.mode {
        Mode::Image(format) if product.images.len() > 1 && choice.names_archs() => {
            let archs = list(product.images.iter().flat_map(|image| &image.archs));
            Err(Error::input(format!("-{format} makes one file, which cannot hold {archs}"))
                .help("name one architecture, or use -fatbin"))
        }
        _ => Ok(&product.files[0]),
    }
}

pub fn output(prober: &Prober, line: &Line, choice: &Choice) -> String {
    let beside = |extension: &str| {
        let stem = Path::new(&choice.sources[0].path).file_stem().unwrap_or_default();
        format!("{}.{extension}", stem.to_string_lossy())
    };
    let name = line.output.clone().unwrap_or_else(|| match line.mode {
        Mode::Link if prober.target.is_windows() => "a.exe".to_owned(),
        Mode::Link => "a.out".to_owned(),
        Mode::DeviceLink => "a_dlink.o".to_owned(),
        Mode::Image(format) => beside(&format.to_string()),
        _ => beside("o"),
    });
    let dir = line.output_dir.as_ref().filter(|_| line.output.is_none());
    dir.map_or(name.clone(), |dir| Path::new(dir).join(&name).display().to_string())
}

pub fn check_exists(path: &str) -> Result<()> {
    std::fs::metadata(path).map(drop).map_err(|cause| {
        Error::input(format!("cannot find `{path}`: {cause}"))
            .help("fix the name, or quote it if it has a space")
    })
}

fn check_files(line: &Line, output: &str) -> Result<()> {
    line.files().try_for_each(|(path, _)| check_exists(path))?;
    match output.is_empty() || Path::new(output).is_dir() {
        true => Err(Error::input(format!("the output `{output}` is not a file's name")).help("check -o")),
        false => Ok(()),
    }
}

/// Standard output, a device or a pipe, which is written to and never replaced.
pub fn is_stream(path: &str) -> bool {
    path == "-"
        || ["/dev/stdout", "/dev/stderr", "/dev/fd", "/proc"]
            .iter()
            .any(|place| Path::new(path).starts_with(place))
        || std::fs::metadata(path).is_ok_and(|found| !found.is_file() && !found.is_dir())
}

fn write_through(path: &str, bytes: &[u8]) -> Result<()> {
    let written = if path == "-" { std::io::stdout().write_all(bytes) } else { std::fs::write(path, bytes) };
    written.map_err(Error::io("write", Path::new(path)))
}

/// Creating it fails if somebody else has that name.
pub fn private_dir() -> Result<PathBuf> {
    let now = disk::nanoseconds(std::time::SystemTime::now());
    let dir = std::env::temp_dir().join(format!("offcc-{}-{now}.temps", std::process::id()));
    std::fs::create_dir(&dir).and_then(|()| crate::disk::real(&dir)).map_err(Error::io("create", &dir))
}
