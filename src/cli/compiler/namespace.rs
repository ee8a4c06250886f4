//! What keeps the ids of a call's objects apart from those of any other in a link, beside the source's name and flags.
//!
//! The ids are a part of most cache keys, so this holds no more than it has to. A call cannot tell another checkout from
//! another directory of the same program, so where an id is a global symbol, it follows the source's full path.

use std::path::Path;

use super::choice::Choice;
use super::line::{Audience, Line, Mode};
use crate::disk;
use crate::project::Model;
use crate::text::fingerprint;

pub fn of(root: &Path, line: &Line, choice: &Choice, output: &str) -> String {
    let (output, is_relocatable) = (Path::new(output), choice.settings.is_relocatable());
    let has_nvcc = choice.toolchains.iter().any(|toolchain| toolchain.is_nvcc());
    let output = match line.mode {
        // An image is a module of its own.
        Mode::Image(_) => return String::new(),
        // clang makes symbols of the id alone.
        _ if choice.toolchain(Model::Hip).is_some() || is_relocatable && !has_nvcc => {
            output.strip_prefix(root).unwrap_or(output)
        }
        // nvcc gives an anonymous namespace global symbols, named after the id and the source's first external
        // definition. The output's name only stands in for the latter.
        _ if has_nvcc => Path::new(disk::file_name(output)),
        _ => return String::new(),
    };
    let options = line.analysis(|audience| audience != Audience::Driver);
    let sources = choice.sources.iter().map(|source| &source.path);
    let read = sources.chain(&options.include_directories).chain(&options.forced_includes);
    fingerprint(&format!("{output:?} {:?}", Vec::from_iter(read.map(|path| root.join(path)))))
}
