//! Lists the kernels of a device image with their parameters, a line each, as fields of a Rust structure.

use std::collections::HashSet;
use std::path::PathBuf;

use memchr::memmem;

use crate::binary::params::{self, Param, Signature};
use crate::demangle::function_name;
use crate::disk;
use crate::error::Result;
use crate::text::unique;

/// The only line, where none of the files can be read.
pub const UNKNOWN: &str = "unknown";

/// `files` are the image and the PTX and cubins that it was made of. A fatbinary may be compressed, and only PTX has
/// alignments.
pub fn list(files: &[PathBuf]) -> Result<String> {
    let mut images = Vec::new();
    for path in files {
        let data = disk::read(path)?;
        if path.extension().is_some_and(|extension| extension == "ptx") {
            images.extend(params::of_ptx(&data));
        } else {
            images.extend(
                memmem::find_iter(&data, b"\x7fELF").filter_map(|at| params::of_elf(&data[at..]).ok()),
            );
        }
    }
    if images.is_empty() {
        return Ok(UNKNOWN.to_owned());
    }
    let mut kernels = unique(images.into_iter().flatten());
    let has_alignments = |kernel: &Signature| kernel.params.iter().any(|param| param.align.is_some());
    let without = |Signature { symbol, params }: &Signature| Signature {
        symbol: symbol.clone(),
        params: params.iter().map(|&param| Param { align: None, ..param }).collect(),
    };
    let poorer: HashSet<_> = kernels.iter().filter(|kernel| has_alignments(kernel)).map(without).collect();
    kernels.retain(|kernel| !poorer.contains(kernel));
    kernels.sort_by(|a, b| a.symbol.cmp(&b.symbol));
    Ok(kernels.iter().map(line).collect())
}

fn line(Signature { symbol, params }: &Signature) -> String {
    let layout = |param: &Param| match param.align {
        Some(align) => format!("{} bytes aligned to {align}", param.size),
        None => format!("{} bytes at offset {}", param.size, param.offset),
    };
    let (name, layouts) = (function_name(symbol), Vec::from_iter(params.iter().map(layout)).join(", "));
    let misfit = format!("these arguments do not fit `{name}`, which takes ({layouts})");
    format!("symbol: {symbol:?}, name: {name:?}, params: &{params:?}, misfit: {misfit:?}\n")
}
