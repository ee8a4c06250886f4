//! Finds and reads the manifest, and joins it with variables and flags.

use std::path::{Path, PathBuf};
use std::time::SystemTime;

use super::args::{self, Places, SettingFlags};
use super::progress::Progress;
use crate::disk;
use crate::driver::{self, Prepared};
use crate::error::{Error, Result};
use crate::exec::Reporter;
use crate::owned::Owner;
use crate::probe::facts::Shortcuts;
use crate::probe::{Machine, Prober, Target};
use crate::project::manifest::{self, FILE_NAME};
use crate::project::{ArtifactKind, Assignment, Settings, Spec};
use crate::text::fingerprint;

const MANIFEST_MIB: u64 = 8;

pub struct Project {
    pub spec: Spec,
    pub prober: Prober,
    pub out: PathBuf,
    manifest_name: String,
    /// Before anything was read.
    pub opened: SystemTime,
}

pub struct Located {
    manifest: PathBuf,
    root: PathBuf,
    pub out: PathBuf,
}

pub fn current_dir() -> Result<PathBuf> {
    std::env::current_dir().map_err(Error::io("find", Path::new("the current directory")))
}

pub fn locate(places: &Places) -> Result<Located> {
    let here = current_dir()?;
    let manifest = match &places.manifest_path {
        Some(path) => [here.join(path), here.join(path).join(FILE_NAME)]
            .into_iter()
            .find(|path| path.is_file())
            .ok_or_else(|| {
                Error::input(format!("there is no manifest at {}", path.display()))
                    .help("check --manifest-path")
            })?,
        None => {
            here.ancestors().map(|dir| dir.join(FILE_NAME)).find(|path| path.is_file()).ok_or_else(|| {
                Error::input(format!("there is no {FILE_NAME} in {} or above it", here.display()))
                    .help("start a project with `offcc init`, or name a manifest with --manifest-path")
            })?
        }
    };
    let root = disk::real(manifest.parent().unwrap_or(&here)).map_err(Error::io("find", &manifest))?;
    let out = places.out_dir.as_ref().map_or_else(|| root.join("build"), |out| disk::tidy(&here.join(out)));
    check_dir_name(&root).and(check_dir_name(&out))?;
    Ok(Located { manifest: root.join(manifest.file_name().unwrap_or_default()), root, out })
}

pub fn check_dir_name(path: &Path) -> Result<()> {
    match path.to_str().is_none_or(|text| text.contains(char::is_control)) {
        true => {
            Err(Error::input(format!("the name {path:?} is not plain UTF-8 text"))
                .help("rename the directory"))
        }
        false => Ok(()),
    }
}

/// A prober for this machine, and what variables and flags force.
pub fn prober(root: PathBuf, flags: &SettingFlags) -> Result<(Prober, Vec<Assignment>)> {
    Machine::misspelt_variables().iter().for_each(|notice| Progress::plain().notice(notice));
    let mut machine = Machine::new(root);
    machine.choose_cache(None);
    let forced = [machine.assignments()?, flags.relative_to(&machine.root)].concat();
    // A bad value is reported when the settings are put to use.
    let target = Target::native().under(&Settings::from_assignments(&forced).unwrap_or_default());
    Ok((Prober::new(machine, target), forced))
}

impl Project {
    pub fn open(args: &args::Project) -> Result<Self> {
        let opened = SystemTime::now();
        let Located { manifest, root, out } = locate(&args.places)?;
        let shown = manifest.strip_prefix(current_dir()?).unwrap_or(&manifest).display().to_string();
        let text = String::from_utf8(disk::read_at_most(&manifest, MANIFEST_MIB, "a manifest")?).map_err(
            |cause| {
                let line =
                    cause.as_bytes()[..cause.utf8_error().valid_up_to()].split(|&byte| byte == b'\n').count();
                Error::input(format!("{shown}:{line} is not UTF-8 text")).help("save the file as UTF-8")
            },
        )?;
        let (prober, forced) = prober(root, &args.settings)?;
        let manifest_name = disk::file_name(&manifest).to_owned();
        prober.machine.record(|seen| seen.files.insert(manifest));
        let spec = Spec { forced, ..manifest::parse(&shown, &text)? };
        if cfg!(windows) {
            let names = || spec.artifacts.iter().map(|artifact| &artifact.name.value);
            spec.artifacts.iter().try_for_each(|artifact| artifact.check_case(names()))?;
        }
        let mut prober = prober.aimed(&spec.target_settings()?);
        if spec.artifacts.iter().all(|artifact| matches!(artifact.kind, ArtifactKind::Device(_))) {
            prober = prober.for_images(&spec.settings(&spec.artifacts[0], &[]).unwrap_or_default());
        }
        Ok(Self { prober, spec, out, manifest_name, opened })
    }

    pub fn prepare(&self, names: &[String]) -> Result<Prepared> {
        self.prepare_with(names, &mut Progress::plain())
    }

    pub fn prepare_with(&self, names: &[String], progress: &mut Progress) -> Result<Prepared> {
        driver::prepare(&self.prober, &self.spec.clone().select(names)?, &self.out, Shortcuts::All, progress)
    }

    pub fn owner(&self) -> Owner {
        // An output directory inside the project moves with it.
        let root = &self.prober.machine.root;
        let place = self.out.strip_prefix(root).unwrap_or(root).join(&self.manifest_name);
        let artifacts = self.spec.artifacts.iter().map(|artifact| artifact.name.value.clone()).collect();
        Owner { project: fingerprint(&place.to_string_lossy()), artifacts, has_directory: false }
    }
}
