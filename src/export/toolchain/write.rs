//! Writes a toolchain file and the directory beside it, and replaces only what an earlier export left there.

use std::collections::BTreeMap;
use std::path::Path;

use super::Export;
use crate::disk;
use crate::error::Result;
use crate::export::ownership::{self, Owner, Syntax, checksum};

/// Lists what an export put into its directory: a name, a tab and a checksum on each line.
const CONTENTS: &str = "contents.txt";
const HEADING: &str = "# What `offcc export toolchain` put here.";

/// By name. A list without checksums vouches for any contents.
type Contents = BTreeMap<String, Option<String>>;

fn link_checksum(target: &Path) -> String {
    checksum(&format!("link to {}", target.display()))
}

fn current_checksum(path: &Path) -> Option<String> {
    match path.read_link() {
        Ok(target) => Some(link_checksum(&target)),
        Err(_) => disk::read_text(path).ok().map(|text| checksum(&text)),
    }
}

impl Export {
    /// What stays the same keeps its time, so that nothing is rebuilt for it.
    pub fn write(&self, force: bool) -> Result<()> {
        ownership::check(&self.path, force, Owner::of)?;
        let files = self.files.iter().map(|(name, bytes)| (name, checksum(&String::from_utf8_lossy(bytes))));
        let new: BTreeMap<&String, String> =
            files.chain(self.links.iter().map(|(name, target)| (name, link_checksum(target)))).collect();
        let list = self.dir.join(CONTENTS);
        let old = match self.earlier_contents() {
            Some(old) => old,
            None if new.is_empty() => return disk::write(&self.path, &self.text),
            None => ownership::check(&list, force, Owner::of).map(|()| Contents::new())?,
        };
        let owner = |name: &String| match old.get(name) {
            Some(Some(sum)) if current_checksum(&self.dir.join(name)).as_ref() != Some(sum) => Owner::Editor,
            Some(_) => Owner::Offcc,
            None => Owner::User,
        };
        let stale =
            Vec::from_iter(old.keys().filter(|name| !new.contains_key(name) && owner(name) == Owner::Offcc));
        for (name, sum) in new.iter().filter(|_| !force) {
            let path = self.dir.join(name);
            let is_behind_stale_link = stale.iter().any(|link| Path::new(name).starts_with(link));
            if path.symlink_metadata().is_ok()
                && !is_behind_stale_link
                && current_checksum(&path).as_ref() != Some(sum)
            {
                owner(name).allow_replacing(&path)?;
            }
        }

        stale.iter().try_for_each(|name| disk::remove(&self.dir.join(name)))?;
        for (name, target) in &self.links {
            disk::symlink(target, &self.dir.join(name))?;
        }
        for (name, bytes) in &self.files {
            let path = self.dir.join(name);
            disk::write(&path, bytes)?;
            #[cfg(unix)]
            if bytes.starts_with(b"#!") {
                let mode = std::os::unix::fs::PermissionsExt::from_mode(0o755);
                std::fs::set_permissions(&path, mode).map_err(crate::error::Error::io("write", &path))?;
            }
        }
        let lines: String = new.iter().map(|(name, sum)| format!("{name}\t{sum}\n")).collect();
        disk::write(&list, ownership::signed(&format!("{HEADING}\n{lines}"), Syntax::Script))?;
        disk::write(&self.path, &self.text)
    }

    /// `None` unless an export wrote the list. One without a checksum counts beside a toolchain file without one.
    fn earlier_contents(&self) -> Option<Contents> {
        let text = disk::read_text(&self.dir.join(CONTENTS)).ok()?;
        let is_unsigned_export =
            |file: String| Owner::of(&file) == Owner::Offcc && !ownership::is_signed(&file);
        let is_ours = match Owner::of(&text) {
            Owner::User => disk::read_text(&self.path).is_ok_and(is_unsigned_export),
            owner => owner == Owner::Offcc,
        };
        let entry = |line: &str| match line.split_once('\t') {
            Some((name, sum)) => (name.to_owned(), Some(sum.to_owned())),
            None => (line.to_owned(), None),
        };
        let is_inside =
            |name: &str| Path::new(name).is_relative() && !name.split('/').any(|part| part == "..");
        let lines = text.lines().filter(|line| !line.is_empty() && !line.starts_with('#'));
        is_ours.then(|| lines.map(entry).filter(|(name, _)| is_inside(name)).collect())
    }
}
