//! Lists the archive members that a link needs. The arguments are a count, that many times an archive with the index
//! of a member and the object that stands for it, and then the linker's arguments.

use std::path::Path;

use crate::check;
use crate::error::Result;

/// The text of a response file, or `None` for wrong arguments.
pub fn needed(args: &[String], cwd: &Path) -> Option<Result<String>> {
    let (count, args) = args.split_first()?;
    let (members, argv) = args.split_at_checked(count.parse::<usize>().ok()?.checked_mul(3)?)?;
    Some(check::taken_members(argv, cwd).map(|taken| {
        let is_needed = |[archive, index, _]: &&[String; 3]| {
            let is_it = |(path, own): &(std::path::PathBuf, usize)| {
                path == Path::new(archive) && index.parse() == Ok(*own)
            };
            taken.as_ref().is_none_or(|taken| taken.iter().any(is_it))
        };
        let quoted = |[.., object]: &[String; 3]| {
            format!("\"{}\"\n", object.replace('\\', r"\\").replace('"', "\\\""))
        };
        members.as_chunks().0.iter().filter(is_needed).map(quoted).collect()
    }))
}
