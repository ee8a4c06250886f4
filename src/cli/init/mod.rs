//! `offcc init`: a small project that builds and runs at once, or a manifest for the sources at hand.

mod cargo;
mod existing;
mod model;
mod name;
mod starter;

use std::path::{Path, PathBuf};

use clap::{Args, ValueHint};
use existing::Existing;
use starter::NewFile;

use super::args::SettingFlags;
use super::progress::Progress;
use super::{project, values};
use crate::disk;
use crate::error::{Error, Result};
use crate::exec::Reporter;
use crate::probe::Prober;
use crate::project::{Assignment, Key, Model, Origin, Settings};
use crate::text::{Named, list, shell_line};

#[derive(Args)]
#[command(mut_arg("model", |flag| values::describe(flag, Key::Model)))]
pub struct Request {
    /// The project's directory, which is created if need be and gives the program its name
    #[arg(default_value = ".", value_hint = ValueHint::DirPath)]
    dir: PathBuf,
    /// cuda, hip or openmp [default: one that this machine can build and run]
    #[arg(long)]
    model: Option<String>,
    /// Write a Rust crate with a build.rs, in the place of an offcc.toml
    #[arg(long = "crate")]
    is_crate: bool,
}

/// What is to be written and said.
struct Draft {
    /// None for plain host code.
    model: Option<Model>,
    files: Vec<NewFile>,
    notices: Vec<String>,
    /// What the user can do now, and the command for it.
    next: (&'static str, &'static str),
}

pub fn run(request: &Request) -> Result<()> {
    let (here, mut progress) = (project::current_dir()?, Progress::plain());
    let root = resolve(&here.join(&request.dir));
    project::check_dir_name(&root)?;
    let flags = vec![Assignment::new(Key::Model, &request.model, &Origin::Flag(Key::Model.name()))];
    let (prober, forced) = project::prober(here.clone(), &SettingFlags(flags))?;
    let (settings, name) = (Settings::from_assignments(&forced)?, name::of_dir(disk::file_name(&root)));
    let Draft { model, mut files, mut notices, next: (purpose, command) } = match Existing::find(&root) {
        Some(existing) if !request.is_crate => adopt(&existing, &prober, &settings, &name),
        existing => {
            let model = settings.model.or_else(|| existing.as_ref()?.model());
            let (model, mut notices) = model::choose(&prober, &Settings { model, ..settings });
            notices.extend(existing.map(|existing| {
                format!(
                    "the crate does not build {}; name each in build.rs, with `build.file`",
                    existing.summary()
                )
            }));
            let (files, command) = match request.is_crate {
                true => {
                    (starter::for_cargo(model, &name, &cargo::Setup::find(&root, &mut notices)), "cargo run")
                }
                false => (starter::for_offcc(model, &name), "offcc run"),
            };
            Draft { model: Some(model), files, notices, next: ("build and run", command) }
        }
    };
    files.retain(|file| match file.if_present {
        Some(advice) if is_taken(&root.join(&file.path)) => {
            notices.push(format!("{} is left as it is; {advice}", file.path));
            false
        }
        _ => true,
    });
    check_room(&root, &files)?;
    write(&root, &files)?;

    let paths = list(files.iter().map(|file| &file.path));
    let title = model.map_or("host", |model| model.title());
    progress.line(&format!("created the {title} project `{name}` in {}: {paths}", root.display()));
    notices.iter().for_each(|notice| progress.notice(notice));
    let dir = if request.dir.to_string_lossy().starts_with('-') { &root } else { &request.dir };
    let enter = (root != resolve(&here)).then(|| shell_line(["cd", &dir.to_string_lossy()]) + " && ");
    progress.line(&format!("to {purpose} it: {}{command}", enter.unwrap_or_default()));
    Ok(())
}

fn adopt(existing: &Existing, prober: &Prober, settings: &Settings, name: &str) -> Draft {
    let model = settings.model.or(existing.model());
    let mut notices = vec![format!(
        "the manifest lists the sources that are here: {}; for an example, name a new directory, as in `offcc init demo`",
        existing.summary()
    )];
    if existing.programs.is_empty() {
        notices.push("none of them has a `main`, so they make a library".to_owned());
    }
    notices.extend(model.and_then(|model| model::unbuildable(prober, settings, model)));
    let next =
        if existing.programs.len() == 1 { ("build and run", "offcc run") } else { ("build", "offcc build") };
    let files = starter::for_existing(existing, settings.model.or(existing.model_by_text), name);
    Draft { model, files, notices, next }
}

/// The directory that `path` will be, once its missing parts are made.
fn resolve(path: &Path) -> PathBuf {
    disk::real(path).unwrap_or_else(|_| match (path.parent(), path.file_name()) {
        (Some(parent), Some(name)) => resolve(parent).join(name),
        (Some(parent), None) => resolve(parent).parent().unwrap_or(path).to_owned(),
        (None, _) => path.to_owned(),
    })
}

/// A link counts even if it leads nowhere.
fn is_taken(path: &Path) -> bool {
    path.symlink_metadata().is_ok()
}

fn check_room(root: &Path, files: &[NewFile]) -> Result<()> {
    let obstacle = |file: &NewFile| {
        let path = root.join(&file.path);
        let nearest = path.ancestors().find(|part| is_taken(part))?;
        (nearest == path || !nearest.is_dir()).then(|| nearest.display().to_string())
    };
    match crate::text::unique(files.iter().filter_map(obstacle)) {
        obstacles if obstacles.is_empty() => Ok(()),
        obstacles => Err(Error::input(format!("the project would overwrite {}", list(obstacles)))
            .note("nothing was written")
            .help("name a new directory, as in `offcc init demo`")),
    }
}

/// Writes all the files or none, so that a second try finds nothing in its way.
fn write(root: &Path, files: &[NewFile]) -> Result<()> {
    let mut made = Vec::new();
    let written = files.iter().try_for_each(|file| {
        let path = root.join(&file.path);
        disk::create_parent(&path)?;
        let mut new = std::fs::File::create_new(&path).map_err(Error::io("create", &path))?;
        made.push(path.clone());
        std::io::Write::write_all(&mut new, file.text.as_bytes()).map_err(Error::io("write", &path))
    });
    written.inspect_err(|_| made.iter().for_each(|path| drop(disk::remove(path))))
}
