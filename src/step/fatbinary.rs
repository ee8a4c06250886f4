//! The C text with which fatbinary embeds device code, less that code.

use std::path::Path;

use crate::disk;
use crate::error::{Error, Result};

const ARRAY: &str = "fatbinData[";

/// Has the line of assembly `data` take the place of the bytes in `embedding`, and drops their number.
pub fn hollow(embedding: &Path, data: &str) -> Result<String> {
    let text = disk::read_text(embedding)?;
    let parts = || {
        let (head, _) = text.split_once("\".quad ")?;
        let (_, tail) = text.rsplit_once("\".quad ")?.1.split_once('\n')?;
        let (middle, tail) = tail.split_once(ARRAY)?;
        Some(format!(
            "{head}\"{data}\\n\"\n{middle}{ARRAY}{}",
            tail.trim_start_matches(|c: char| c.is_ascii_digit())
        ))
    };
    parts().ok_or_else(|| {
        Error::build(format!("{} is not in a form that offcc knows", embedding.display()))
            .help("report this with the version of CUDA, and meanwhile set `save-temps`")
    })
}
