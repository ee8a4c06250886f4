//! Removes what builds have made in an output directory, and nothing else.

use std::fs;
use std::path::Path;

use super::{Reporter, dir};
use crate::disk;
use crate::error::{Error, Result};
use crate::graph::OWN_DIR;
use crate::owned::{LOCK, Owned};

/// Gives the number of files.
pub fn clean(out: &Path, reporter: &mut dyn Reporter) -> Result<usize> {
    let own = out.join(OWN_DIR);
    if !own.exists() {
        return Ok(0);
    }
    let lock = dir::lock(out, reporter)?;
    let mut owned = Owned::read(out);
    // By these the next build knows its products again.
    let originals = Some(own.join("work")).filter(|work| !owned.is_known && work.is_dir());
    if originals.is_some() {
        reporter.notice(&format!(
            "the list of what offcc made in {} is lost; build, then clean again",
            out.display()
        ));
    }
    let (mut removed, notices) = owned.remove(|_, _| true)?;
    notices.iter().for_each(|notice| reporter.notice(notice));
    for path in disk::entries(&own).filter(|path| !path.ends_with(LOCK) && Some(path) != originals.as_ref()) {
        let files = walkdir::WalkDir::new(&path).follow_root_links(false).into_iter().flatten();
        removed += files.filter(|entry| !entry.file_type().is_dir()).count();
        match path.is_dir() && !path.is_symlink() {
            true => fs::remove_dir_all(&path).map_err(Error::io("remove", &path))?,
            false => disk::remove(&path)?,
        }
    }
    // The lock goes last, because from then on a new build may start.
    dir::unlock(lock, || {
        drop(
            fs::remove_file(own.join(LOCK))
                .and_then(|()| fs::remove_dir(&own))
                .and_then(|()| fs::remove_dir(out)),
        )
    });
    Ok(removed)
}
