//! The front end for build scripts.

mod arch;
#[cfg(feature = "bindgen")]
mod bindgen;
mod build;
mod cfgs;
#[cfg(feature = "cmake")]
mod cmake;
mod directives;
mod editor;
mod images;
mod invocation;
mod kernels;
mod link;
mod metadata;
mod namespace;
mod places;
mod probe;
mod registering;
mod report;
mod rerun;
mod script;
mod selection;

pub use arch::Arch;
pub use build::Build;
pub use probe::{Gpu, Probe, Toolkit};
pub use selection::Selection;
