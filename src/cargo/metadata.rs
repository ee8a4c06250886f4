//! How libraries reach dependent crates: each script lists its own, and all that they depend on, in a file
//! that Cargo's `links` metadata points to.
//!
//! After the header, each line is `library NAME`, followed by that library's `archive PATH`, `device-link WHEN`, any
//! `dep NAME`, and a line for each value of the settings in [`HANDED_ON`]. Names are `CRATE/LIBRARY`. Crates may use
//! different versions of offcc, so unknown lines are passed over.

use std::path::Path;
use std::sync::Mutex;

use super::directives;
use crate::disk;
use crate::error::{Error, Result};
use crate::graph::{Dirs, OWN_DIR};
use crate::probe::{Machine, Target};
use crate::project::{
    Artifact, ArtifactKind, Assignment, DeviceLink, Given, Key, Origin, Runtime, Settings, Spec,
};
use crate::text::Named;

const HEADER: &str = "offcc libraries 1\n";

const HANDED_ON: &[Key] = &[
    Key::Include,
    Key::SystemInclude,
    Key::Runtime,
    Key::Cxx11Abi,
    Key::PublicDefine,
    Key::PublicFlags,
    Key::PublicModel,
];

/// The entries of this script's compiles so far.
static COMPILED: Mutex<String> = Mutex::new(String::new());

fn compiled() -> std::sync::MutexGuard<'static, String> {
    COMPILED.lock().unwrap_or_else(|poisoned| poisoned.into_inner())
}

fn qualified(name: &str) -> String {
    match name.contains('/') {
        true => name.to_owned(),
        false => format!("{}/{name}", Machine::untracked_var("CARGO_PKG_NAME").unwrap_or_default()),
    }
}

/// The libraries that `artifact` depends on, directly or not. Its `deps` are changed to name them.
pub fn resolve(artifact: &mut Artifact) -> Result<Vec<Artifact>> {
    let mut found: Vec<Artifact> = Vec::new();
    for dep in std::mem::take(&mut artifact.deps) {
        let mut libraries = parse(&compiled(), &dep.origin);
        let mut direct = vec![qualified(&dep.value)];
        if !libraries.iter().any(|library| library.name.value == direct[0]) {
            libraries = of_crate(&dep)?;
            // A crate lists its own libraries after those that it depends on.
            let owner = |library: &Artifact| library.name.value.split('/').next().map(str::to_owned);
            let own = libraries.iter().filter(|library| owner(library) == libraries.last().and_then(owner));
            direct = own.map(|library| library.name.value.clone()).collect();
        }
        artifact.deps.extend(direct.into_iter().map(|name| Given::new(name, &dep.origin)));
        found.extend(libraries);
    }
    // Only what is reached from the artifact is kept, each once.
    let mut kept: Vec<Artifact> = Vec::new();
    let mut pending: Vec<String> = artifact.deps.iter().map(|dep| dep.value.clone()).collect();
    while let Some(name) = pending.pop() {
        let is_new = !kept.iter().any(|library| library.name.value == name);
        if let Some(library) = found.iter().find(|library| library.name.value == name).filter(|_| is_new) {
            pending.extend(library.deps.iter().map(|dep| dep.value.clone()));
            kept.push(library.clone());
        }
    }
    Ok(kept)
}

fn of_crate(dep: &Given<String>) -> Result<Vec<Artifact>> {
    let variable = format!("DEP_{}_OFFCC_LIBRARIES", dep.value.to_uppercase().replace('-', "_"));
    let path = Machine::untracked_var(&variable).ok_or_else(|| {
        Error::input(format!("no direct dependency and no earlier `compile` gives the library `{}`", dep.value)).at(&dep.origin).help(format!(
            "the crate that builds it needs links = \"{}\" in its Cargo.toml, and must be among this crate's [dependencies]",
            dep.value
        ))
    })?;
    let text = disk::read_text(Path::new(&path))?;
    let entries = text.strip_prefix(HEADER).ok_or_else(|| {
        Error::input(format!("`{}` was built by a newer offcc", dep.value))
            .at(&dep.origin)
            .help("run `cargo update offcc`")
    })?;
    Ok(parse(entries, &dep.origin))
}

fn parse(entries: &str, origin: &Origin) -> Vec<Artifact> {
    let mut libraries: Vec<Artifact> = Vec::new();
    for (key, value) in entries.lines().filter_map(|line| line.split_once(' ')) {
        if key == "library" {
            let kind = ArtifactKind::Prebuilt { archive: Default::default(), device_link: DeviceLink::Here };
            libraries.push(Artifact::new(Given::new(value, origin), kind));
        }
        let Some(Artifact {
            kind: ArtifactKind::Prebuilt { archive, device_link }, deps, assignments, ..
        }) = libraries.last_mut()
        else {
            continue;
        };
        match key {
            "archive" => *archive = value.into(),
            "device-link" => *device_link = DeviceLink::from_name(value).unwrap_or(DeviceLink::Here),
            "dep" => deps.push(Given::new(value, origin)),
            "runtime" if Runtime::from_name(value).is_none() => {}
            _ => assignments.extend(
                Key::from_name(key)
                    .filter(|key| HANDED_ON.contains(key))
                    .map(|key| Assignment::new(key, [value], origin)),
            ),
        }
    }
    libraries
}

/// Adds the library that was just built, which is the last of `spec`, and tells Cargo of the list. `settings` are those
/// of each artifact.
pub fn announce(spec: &Spec, settings: &[Settings], target: &Target, dirs: &Dirs) -> Result<()> {
    let mut entries = compiled();
    for (library, settings) in spec.artifacts.iter().zip(settings) {
        let name = &library.name.value;
        let title = format!("library {}\n", qualified(name));
        if entries.contains(&title) {
            continue;
        }
        let archive = match &library.kind {
            ArtifactKind::Prebuilt { archive, .. } => archive.clone(),
            _ => dirs.out.join(target.archive_name(name)),
        };
        let full = |dir: &String| disk::tidy(&dirs.root.join(dir)).display().to_string();
        let mut lines =
            vec![format!("archive {}", archive.display()), format!("device-link {}", settings.device_link)];
        lines.extend(settings.runtime.iter().map(|runtime| format!("runtime {}", runtime.value)));
        lines.extend(settings.cxx11_abi.map(|is_new| format!("cxx11-abi {is_new}")));
        lines.extend(settings.include.iter().map(|dir| format!("include {}", full(dir))));
        lines.extend(settings.system_include.iter().map(|dir| format!("system-include {}", full(dir))));
        lines.extend(settings.public.iter().map(|(key, given)| format!("{key} {}", given.value)));
        lines.extend(library.deps.iter().map(|dep| format!("dep {}", qualified(&dep.value))));
        let lines = lines.iter().map(|line| Ok(directives::one_line(line)? + "\n"));
        *entries += &(title + &lines.collect::<Result<String>>()?);
    }
    let path = dirs.out.join(OWN_DIR).join("libraries.txt");
    disk::write(&path, format!("{HEADER}{entries}"))?;
    directives::print("offcc_libraries", path.display())
}
