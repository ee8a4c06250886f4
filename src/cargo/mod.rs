//! The front end for build scripts.

mod build;
#[cfg(feature = "cmake")]
mod cmake;
mod directives;
mod images;
mod link;
mod metadata;
mod probe;
mod rerun;
mod script;

pub use build::Build;
pub use probe::{Gpu, Probe, Toolkit};
