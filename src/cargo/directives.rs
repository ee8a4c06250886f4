//! The lines that a build script prints for Cargo.

use crate::error::{Error, Result};

/// Cargo reads a line at a time, so a line break in a value would start a directive of its own.
pub fn print(key: &str, value: impl std::fmt::Display) -> Result<()> {
    let value = value.to_string();
    if value.contains(['\n', '\r']) {
        return Err(
            Error::input(format!("Cargo cannot express the line break in {value:?}")).help("remove it")
        );
    }
    println!("cargo:{key}={value}");
    Ok(())
}

pub fn warn(text: &str) {
    text.lines().for_each(|line| println!("cargo:warning={line}"));
}
