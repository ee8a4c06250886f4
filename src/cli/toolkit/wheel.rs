//! NVIDIA's wheels, as Python's "Binary distribution format" describes them.

use std::fs::File;
use std::io::{self, BufReader};
use std::path::{Component, Path};

use zip::ZipArchive;

use super::release::Number;
use crate::disk;
use crate::error::{Error, Result};
use crate::text::printable;

/// A line such as `Requires-Dist: nvidia-cublas==13.1.0.3.*; extra == 'cublas'`.
pub struct Requirement {
    pub name: String,
    /// The exact one, or else the oldest, which is that of the same release.
    pub version: Option<Number>,
    pub extra: String,
}

fn unreadable(cause: impl std::fmt::Display) -> Error {
    Error::toolchain(format!("a downloaded wheel cannot be read: {cause}"))
        .help("name another index in PIP_INDEX_URL")
}

fn open(path: &Path) -> Result<ZipArchive<BufReader<File>>> {
    ZipArchive::new(BufReader::new(File::open(path).map_err(Error::io("read", path))?)).map_err(unreadable)
}

pub fn requirements(path: &Path) -> Result<Vec<Requirement>> {
    let mut archive = open(path)?;
    let mut entries = 0..archive.len();
    let is_metadata = |&at: &usize| {
        archive.by_index_raw(at).is_ok_and(|entry| entry.name_raw().ends_with(b".dist-info/METADATA"))
    };
    let at = entries.find(is_metadata).ok_or_else(|| unreadable("it has no METADATA"))?;
    let text = io::read_to_string(archive.by_index(at).map_err(unreadable)?).map_err(unreadable)?;
    let requirement = |line: &str| {
        let line = line.strip_prefix("Requires-Dist:")?.replace([' ', '(', ')'], "");
        let (wanted, marker) = line.split_once(';').unwrap_or((&line, ""));
        let (name, versions) =
            wanted.split_at(wanted.find(['=', '<', '>', '~', '!', '[']).unwrap_or(wanted.len()));
        let version =
            versions.split(',').find_map(|each| each.strip_prefix("==").or(each.strip_prefix(">=")));
        let extra = marker.split_once("extra==").and_then(|(_, rest)| rest.split(['\'', '"']).nth(1));
        Some(Requirement {
            name: name.to_lowercase().replace(['_', '.'], "-"),
            version: version.and_then(|version| Number::parse(version.trim_end_matches(".*"))),
            extra: extra.unwrap_or_default().to_owned(),
        })
    };
    Ok(text.lines().take_while(|line| !line.is_empty()).filter_map(requirement).collect())
}

/// Puts what the wheel has under `nvidia/cu13` into `root`, and its licence under `licenses`. Only plain files are made, so
/// no entry can lead a later one elsewhere.
pub fn unpack(path: &Path, name: &str, root: &Path) -> Result<()> {
    let mut archive = open(path)?;
    for at in 0..archive.len() {
        let mut entry = archive.by_index(at).map_err(unreadable)?;
        let stored = String::from_utf8_lossy(entry.name_raw()).into_owned();
        let is_plain = Path::new(&stored).components().all(|part| matches!(part, Component::Normal(_)));
        if !is_plain || stored.contains(['\\', ':']) || entry.is_symlink() {
            return Err(Error::toolchain(format!(
                "{name} holds `{}`, which could lead out of the toolkit",
                printable(&stored)
            ))
            .help("do not trust this index; name another in PIP_INDEX_URL"));
        }
        let to = match Vec::from_iter(stored.splitn(3, '/'))[..] {
            _ if entry.is_dir() => continue,
            ["nvidia", _, rest] => root.join(rest),
            [_, .., file] if file.to_lowercase().starts_with("licen") => {
                root.join("licenses").join(format!("{name}.txt"))
            }
            _ => continue,
        };
        // A file that is there is shared with the installed toolkit, and must not be written through.
        disk::replace(&to, |partial| {
            let mut options = File::options();
            #[cfg(unix)]
            std::os::unix::fs::OpenOptionsExt::mode(
                &mut options,
                0o666 | entry.unix_mode().unwrap_or_default() & 0o111,
            );
            io::copy(&mut entry, &mut options.write(true).create_new(true).open(partial)?).map(drop)
        })?;
    }
    Ok(())
}
