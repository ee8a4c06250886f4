//! Foresees which members a linker will take from its archives.

use std::path::{Path, PathBuf};

use super::{Extent, Line, Link, Output, resolve};
use crate::error::Result;
use crate::linker::Walk;

/// Each by its archive and its index there. `None` if the link may need any, as where an object holds IR for LTO.
pub fn taken_members(argv: &[String], cwd: &Path) -> Result<Option<Vec<(PathBuf, usize)>>> {
    let (walk, line) = (Walk::of(argv), Line::read(argv, cwd, false));
    // Scripts and response files can name any symbol.
    let has_script = ["-T", "--script", "--defsym"].iter().any(|option| walk.values(option).next().is_some());
    if has_script || walk.items.iter().any(|item| item.text.starts_with('@')) {
        return Ok(None);
    }
    let wrapped = walk.values("--wrap").flat_map(|name| [name.to_owned(), format!("__wrap_{name}")]);
    let needs = walk.values("-u").map(String::from).chain(wrapped).collect();
    let output = line.output.unwrap_or(Output::Pie);
    let link = Link { triple: None, crt: None, output, extent: Extent::Whole, line };
    let resolved = resolve::resolve_generously(&link, cwd, needs)?;
    let is_known = resolved.taken.iter().all(|each| !each.object.is_opaque);
    let members = resolved
        .taken
        .iter()
        .filter_map(|each| Some((link.line.inputs[each.input].path.clone()?, resolved.index(each))));
    Ok(is_known.then(|| members.collect()))
}
