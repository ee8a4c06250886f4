//! The graph in other formats. Only `toolchain`, which reads facts instead, knows a vendor.

#[cfg(feature = "cli")]
pub mod compile_commands;
pub mod job_args;
pub mod ninja;
#[cfg(feature = "cli")]
pub mod print;
pub mod toolchain;
