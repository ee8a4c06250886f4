//! Decides which jobs need not run. Nothing here knows a vendor.
//!
//! A job's result is a function of its [fingerprint](fingerprint), and one fingerprint serves the check against the
//! last build, the cache key and `--explain`. It holds:
//!
//! - the command and the variables that the job is given, with the project's and the output directory left abstract
//! - the contents of its tools and declared inputs
//! - what only a run [discovers](discover): the contents of the headers and libraries that it read, and which files
//!   exist among all those that it may have looked for
//! - the two directories, as far as the result holds their names
//!
//! The one difference that it lets pass is in a preprocessor's output, where [`crate::source`] shows that line numbers
//! and unused macros cannot reach the result. There a job may also mark as incidental what only says where the source
//! lies, so that another checkout shares its result. Times only save reading a file again. A job whose result rests on anything
//! else, such as the clock, is volatile: it runs in every build, and is never cached.

mod contents;
pub mod depfile;
pub mod discard;
pub mod discover;
mod files;
mod fingerprint;
mod freshness;
pub mod log;
pub mod lookups;
#[cfg(feature = "cli")]
pub mod no_op;
mod reason;
#[cfg(feature = "cli")]
pub mod receipt;
#[cfg(feature = "cli")]
pub mod records;
mod results;
mod state;
#[cfg(feature = "cli")]
pub mod whole;

pub use freshness::{Freshness, Watched};
pub use reason::Reason;
pub use results::{Restored, Results};

use crate::graph::File;

/// What a tool left beside its outputs when it succeeded.
#[derive(Default)]
pub struct Success {
    pub depfile: String,
    /// The outputs that its listing names.
    pub listed: Vec<File>,
}
