//! Builds CUDA, HIP and OpenMP-offload code from a Cargo build script.
//!
//! ```toml
//! [build-dependencies]
//! offcc = { version = "0.1", default-features = false }
//! ```
//!
//! ```no_run
//! // In build.rs: a static library, which Cargo links together with the runtimes that it needs.
//! offcc::Build::new().files(["sim.cu", "math.cu"]).arch("sm_80").arch("sm_90").rdc(true).compile("sim");
//!
//! // PTX for a program to load itself, as constants in `$OUT_DIR/kernels.rs`.
//! offcc::Build::new().files(["kernels/*.cu"]).compile_device("kernels", offcc::Format::Ptx);
//! ```
//!
//! Declare the library's functions in an `extern "C"` block; offcc tells Cargo how to link them and what to watch.
//! A build needs a toolkit, which offcc finds by itself, and no GPU.
//!
//! | To | Use |
//! |---|---|
//! | Link kernels and their host code into the crate | [`Build::compile`] |
//! | Get PTX, cubins or code objects for a driver API | [`Build::compile_device`] |
//! | Build with or without a toolkit, or follow its version | [`Build::probe`] |
//! | Learn which architectures and files are built | [`Build::selection`] |
//! | Use CUTLASS or another header library | [`Build::headers`] |
//! | Call another crate's device functions | [`Build::dep`] and [`DeviceLink::Later`] |
//! | Handle a failure in the script | [`Build::try_compile`] and [`Error`] |
//!
//! [`Build`] lists the settings. Each is also a variable, which wins over the script: a crate's user can set
//! `OFFCC_ARCH=sm_90`.
//!
//! | Feature | Adds |
//! |---|---|
//! | `cli` (default) | The `offcc` command. A build script compiles sooner without it |
//! | `bindgen` | `Build::bindgen`, which generates the `extern "C"` block from a header |
//! | `cmake` | `Build::cmake`, which builds an existing CMake project |
//!
//! The manual is in the crate's `docs` directory. Start with `cargo.md`, or with `migrating.md` if you come from cc,
//! cudaforge or bindgen_cuda.

// Parts of the core serve only the command. The default build is the one that finds dead code.
#![cfg_attr(not(feature = "cli"), allow(dead_code, unused_imports))]

mod binary;
mod cache;
mod cargo;
mod check;
mod children;
#[cfg(feature = "cli")]
mod cli;
mod demangle;
mod diagnose;
mod disk;
mod driver;
mod error;
mod exec;
mod export;
mod fetch;
mod graph;
mod incremental;
mod linker;
mod memory;
mod options;
mod owned;
mod plan;
mod probe;
mod project;
mod source;
mod step;
mod text;
mod toolchain;
mod verify;

pub use cargo::{Arch, Build, Gpu, Probe, Selection, Toolkit};
#[cfg(feature = "cli")]
#[doc(hidden)]
pub use cli::main as __main;
pub use error::{Error, ErrorKind};
pub use project::{DeviceLink, Format, Lto, Model};
