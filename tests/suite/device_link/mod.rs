//! Device code and device linking, checked against the vendors' own tools and a recording runtime.

mod architectures;
mod checks;
mod equality;
mod inputs;
pub mod kit;
mod language;
mod libraries;
mod lto;
mod members;
mod openmp_images;
mod options;
mod ptx;
mod save_temps;
mod symbols;
mod twice;
mod unresolved;
