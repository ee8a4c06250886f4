//! What compilers' options mean. Nothing here touches the disk.

mod files;
mod preprocessor;

pub use files::named_files;
pub use preprocessor::{Preprocessor, choosing_directories};
