//! Keeps device code out of the stub that cicc writes for the host compile.

use std::path::Path;

use crate::disk;
use crate::error::Result;
use crate::source::module::names;

const CALLBACK: &str = "__nv_cudaEntityRegisterCallback( void **";
const FIRST: &str = "__T0";

/// cicc names one parameter after a count that edits of device code change.
pub fn normalise(stub: &Path) -> Result<()> {
    let Ok(text) = std::fs::read_to_string(stub) else { return Ok(()) };
    let name = text.split_once(CALLBACK).and_then(|(_, rest)| rest.split_once(')')).map(|(name, _)| name);
    let temporaries = Vec::from_iter(names(&text).into_iter().filter(|name| name.starts_with("__T")));
    match name.filter(|name| temporaries == [*name]) {
        Some(name) => disk::write(
            stub,
            text.replace(&format!("({name}"), &format!("({FIRST}"))
                .replace(&format!("**{name})"), &format!("**{FIRST})")),
        ),
        None => Ok(()),
    }
}
