//! Which stages an edit runs again, and that taking a short cut never changes the result.

mod dirs;
mod edits;
mod precompiled;
mod reproducible;
mod threads;

use crate::device_link::kit;
