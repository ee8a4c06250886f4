//! The graph in other formats. Only `toolchain`, which reads facts instead, knows a vendor.

#[cfg(feature = "cli")]
pub mod alias;
#[cfg(feature = "cli")]
pub mod cmake;
pub mod compile_commands;
#[cfg(feature = "cli")]
pub mod job_args;
#[cfg(feature = "cli")]
pub mod ninja;
#[cfg(any(feature = "cli", feature = "cmake"))]
pub mod ownership;
pub mod print;
#[cfg(feature = "cli")]
pub mod rules;
#[cfg(any(feature = "cli", feature = "cmake"))]
pub mod toolchain;
#[cfg(feature = "cli")]
pub mod watch;
