//! `offcc export toolchain`, which needs no manifest.

use std::path::PathBuf;

use clap::Args;

use super::args::SettingFlags;
use super::progress::Progress;
use super::project;
use crate::disk;
use crate::error::{Error, Result};
use crate::exec::Reporter;
use crate::export::toolchain;
use crate::project::Settings;

#[derive(Args)]
pub struct Request {
    /// The file to write; links and flags that it needs go into FILE.d
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    #[command(flatten)]
    settings: SettingFlags,
}

pub fn export(request: &Request, force: bool) -> Result<()> {
    let here = project::current_dir()?;
    let path = disk::tidy(&here.join(&request.output));
    if path.is_dir() || disk::file_name(&path).is_empty() {
        return Err(Error::input(format!("{} cannot name the toolchain file", request.output.display()))
            .help("name a file, as in -o toolchain.cmake"));
    }
    let (prober, forced) = project::prober(here, &request.settings)?;
    for key in forced.iter().map(|given| given.key).filter(|key| !toolchain::SETTINGS.contains(key)) {
        prober
            .notice(format!("`{key}` is for the CMake project to set, so the toolchain file leaves it out"));
    }
    let settings = Settings::from_assignments(&forced)?;
    let behind = match settings.launcher {
        Some(_) => prober.launcher(&settings)?.map_or(vec!["off".to_owned()], |prefix| prefix.argv),
        None => Vec::new(),
    };
    let launcher = toolchain::Launcher { offcc: super::export::own_path()?, behind };
    let export =
        prober.survey(settings).and_then(|survey| toolchain::export(&survey, &path, Some(&launcher)));
    let mut progress = Progress::plain();
    prober.take_notices().iter().for_each(|notice| progress.notice(notice));
    let export = export?;
    export.notices.iter().for_each(|notice| progress.notice(notice));
    export.write(force)?;
    progress.line(&format!("wrote {}", path.display()));
    Ok(())
}
