//! The graph in other formats. Nothing here knows a vendor.

pub mod job_args;
pub mod ninja;
pub mod print;
