//! The options of compilers and linkers: one table, and one parser. Nothing here touches the disk.
//!
//! A shortcut applies only where every option is known to be safe for it. So an option that is not in the table is
//! no error, but has [`Effects::UNKNOWN`], and its source is one whole job of the vendor's driver.

mod analysis;
mod entry;
mod parse;
pub mod split;
mod table;

pub use analysis::Analysis;
pub use entry::{Audience, Dialect, Effects, Entry, Meaning, Phase, Stage, Syntax, Tool};
pub use parse::{Match, Parsed, find, having, parse};
#[cfg(test)]
#[allow(
    unused_imports,
    reason = "tests/suite compiles this module too, and draws options from the table"
)]
pub use table::tables;
