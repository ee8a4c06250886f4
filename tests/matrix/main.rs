//! Other versions of the toolchains, and the slow tests. `scripts/test --matrix` installs what they need.

#[path = "../support/mod.rs"]
mod support;

#[path = "../suite/as_launcher/call.rs"]
mod call;
#[path = "../suite/device_link/checks.rs"]
mod checks;
#[path = "../suite/stages/dirs.rs"]
mod dirs;
#[path = "../suite/fixtures.rs"]
#[allow(dead_code)]
mod fixtures;
#[path = "../suite/toolkit_install/index.rs"]
#[allow(dead_code)]
mod index;
#[path = "../suite/device_link/kit.rs"]
mod kit;

mod as_launcher;
mod by_kernel;
mod candle;
mod check;
mod docs;
mod init;
mod inspect;
mod installing;
mod launcher;
mod lazy;
mod meson;
mod mpi;
mod openmp;
mod random_edits;
mod reproducible;
mod rocm;
mod rules;
mod stubs;
mod targets;
mod toolchain_file;
mod toolchains;
mod windows;
