//! The graph in other formats. Only `toolchain`, which reads facts instead, knows a vendor.

#[cfg(feature = "cli")]
pub mod alias;
#[cfg(feature = "cli")]
pub mod cmake;
#[cfg(feature = "cli")]
pub mod compile_commands;
#[cfg(feature = "cli")]
pub mod job_args;
#[cfg(feature = "cli")]
pub mod ninja;
pub mod ownership;
#[cfg(feature = "cli")]
pub mod print;
#[cfg(feature = "cli")]
pub mod rules;
pub mod toolchain;
#[cfg(feature = "cli")]
pub mod watch;
