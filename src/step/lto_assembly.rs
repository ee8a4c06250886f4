//! Has lld generate assembly, and gives its files their stable names. Only lld knows how many there are:
//! it leaves out empty partitions, and ThinLTO makes one for each module.

use std::path::{Path, PathBuf};

use super::RunTool;
use crate::disk;
use crate::error::{Error, Result};

const MOST_PARTITIONS: usize = 256;

/// `listing` is `NAME.ARCH.parts`, and names the files in the order that lld would link them. `digest`
/// changes whenever they do.
pub fn generate(
    cwd: &Path,
    listing: &str,
    digest: &str,
    lld: &str,
    args: &[String],
    run: RunTool,
) -> Result<()> {
    let stem = listing.strip_suffix(".parts").unwrap_or(listing);
    let output = format!("{stem}.out");
    let candidates: Vec<PathBuf> = candidates(&output, args).map(|name| cwd.join(name)).collect();
    let old = std::fs::read_to_string(cwd.join(listing)).unwrap_or_default();
    old.lines()
        .map(|name| cwd.join(name))
        .chain(candidates.iter().cloned())
        .try_for_each(|path| disk::remove(&path))?;
    disk::create_parent(&cwd.join(listing))?;
    run(lld, &[args, &["-o".to_owned(), output]].concat())?;

    let written: Vec<&PathBuf> = candidates.iter().filter(|path| path.exists()).collect();
    if written.is_empty() {
        return Err(Error::build(format!("{lld} succeeded but wrote no assembly")));
    }
    let (mut names, mut hashes) = (String::new(), String::new());
    for (index, path) in written.iter().enumerate() {
        let name = if written.len() == 1 { format!("{stem}.s") } else { format!("{stem}.{index}.s") };
        hashes += &format!("{}\n", blake3::hash(&disk::read(path)?));
        std::fs::rename(path, cwd.join(&name)).map_err(Error::io("move", path))?;
        names += &format!("{name}\n");
    }
    disk::write(&cwd.join(digest), hashes)?;
    disk::write(&cwd.join(listing), names)
}

/// Where lld puts partitions, and then ThinLTO's modules, which land beside their bitcode.
fn candidates<'a>(output: &'a str, args: &'a [String]) -> impl Iterator<Item = PathBuf> + 'a {
    let partitions = (0..MOST_PARTITIONS).flat_map(move |index| match index {
        0 => [format!("{output}.lto.s"), output.to_owned()],
        // Before LLVM 18 it only added the number.
        _ => [format!("{output}.lto.{index}.s"), format!("{output}{index}")],
    });
    let modules = args.iter().filter_map(move |arg| {
        let stem = disk::file_name(Path::new(arg)).strip_suffix(".bc")?;
        Some(Path::new(arg).with_file_name(format!("{}.lto.{stem}.s", disk::file_name(Path::new(output)))))
    });
    partitions.map(PathBuf::from).chain(modules)
}
