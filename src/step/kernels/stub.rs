//! Keeps device code out of the stub that cicc writes for the host compile.

use std::collections::HashMap;
use std::path::Path;

use crate::disk;
use crate::error::Result;
use crate::source::module::is_in_name;

/// cicc names its local variables `__T1` and so on, by a count that edits of device code change.
pub fn normalise(stub: &Path) -> Result<()> {
    let Ok(text) = std::fs::read_to_string(stub) else { return Ok(()) };
    let (mut numbers, mut renamed, mut done) = (HashMap::new(), String::with_capacity(text.len()), 0);
    for (at, prefix) in text.match_indices("__T") {
        let start = at + prefix.len();
        let number = text[start..].split(|c| !is_in_name(c)).next().unwrap_or_default();
        if number.parse::<u32>().is_ok() && !text[..at].ends_with(|c| is_in_name(c) || c == '"') {
            let next = numbers.len();
            renamed.extend([&text[done..start], &numbers.entry(number).or_insert(next).to_string()]);
            done = start + number.len();
        }
    }
    disk::write(stub, renamed + &text[done..])
}
