//! The check before a link. Its arguments are the triple, the C runtime, the kind of output, how much of the
//! link is known, and then the linker's arguments.

use std::path::Path;

use crate::check::{Extent, Line, Link, Output};
use crate::disk;
use crate::error::Result;
use crate::project::Crt;
use crate::text::Named;

/// Gives the warnings, or `None` for wrong arguments. The stamp is empty, so that a new check rebuilds nothing.
pub fn perform(stamp: &Path, args: &[String], cwd: &Path) -> Option<Result<String>> {
    let [triple, crt, output, extent, argv @ ..] = args else { return None };
    let (crt, output) = (Crt::from_name(crt)?, Output::from_name(output)?);
    let line = Line::read(argv, cwd, triple.ends_with("-msvc"));
    let link = Link::new(triple, crt, output, Extent::from_name(extent)?, line);
    Some(link.check(cwd).and_then(|report| {
        disk::remove(stamp)?;
        report.gate()?;
        disk::write(stamp, "")?;
        Ok(report.warnings())
    }))
}
