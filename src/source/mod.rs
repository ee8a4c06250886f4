//! Reads C and C++ text, before and after preprocessing, and PTX. Nothing here touches the disk.

mod includes;
pub mod items;
pub mod join;
pub mod lexer;
pub mod module;
pub mod openmp;
mod preprocessed;
mod probes;
pub mod ptx;
pub mod reach;

pub use includes::{Include, Scan};
pub use preprocessed::{Digest, Features};
pub use probes::has_include_probes;
