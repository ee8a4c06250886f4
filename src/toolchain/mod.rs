//! The jobs that each vendor's tools need: a directory for each toolchain. Like the planner, which it serves, nothing
//! here touches the environment, the disk or a process.
//!
//! The planner reaches an offload toolchain only through [`Pipeline`].

mod clang;
pub mod editor;
pub mod host;
mod nvcc;
mod nvptx;
#[cfg(feature = "cli")]
pub mod replay;
mod threads;

pub use clang::{precompile, triple};
pub use nvcc::writes_full_paths;
#[cfg(feature = "cli")]
pub use {clang::replay as clang_replay, nvcc::host_option, nvcc::replay as nvcc_replay};

use crate::error::{Error, Result};
use crate::graph::File;
use crate::plan::device_link::Inputs;
use crate::plan::images::Built;
use crate::plan::planner::Planner;
use crate::plan::unit::Compiled;
use crate::probe::facts::{ArtifactFacts, Compiler, Facts, Group, Query, Toolchain};
use crate::project::arch::Arch;
use crate::project::{Format, Model};

/// One compiler for one model.
pub trait Pipeline {
    /// What its driver is asked before planning. The answers come by [`Planner::answer`], and may lead to more questions.
    fn dry_runs(&self, _facts: &Facts, _artifact: &ArtifactFacts) -> Vec<Query> {
        Vec::new()
    }

    /// Refuses what it cannot do for the artifact.
    fn check(&self, _planner: &mut Planner, _toolchain: &Toolchain) -> Result<()> {
        Ok(())
    }

    fn has_thin_lto(&self, _arch: &Arch) -> bool {
        false
    }

    /// Each source of `group` as an object, or as a unit that waits for the device link.
    fn compile<'a>(&self, planner: &mut Planner<'a>, group: &'a Group, compiled: &mut Compiled)
    -> Result<()>;

    /// The device link. Gives the object that holds and registers the code, which the planner seals with the units.
    fn link(&self, planner: &mut Planner, toolchain: &Toolchain, inputs: &Inputs) -> Result<File>;

    /// The device link for Windows. COFF has no partial link and no way to hide a symbol, so this gives the units'
    /// objects and one beside them. That is sound only where each unit finds its code by a name of its own.
    fn link_for_coff(
        &self,
        planner: &mut Planner,
        _toolchain: &Toolchain,
        _inputs: &Inputs,
    ) -> Result<Vec<File>> {
        let help = "build on Windows with compiler = \"nvcc\", or turn `rdc` and `lto` off";
        Err(no_coff_link(planner, "CUDA under clang", help))
    }

    /// The device-only images of each source of `group`. The planner asks only models that have a [`Format`].
    fn images<'a>(
        &self,
        _planner: &mut Planner<'a>,
        group: &'a Group,
        _format: Format,
    ) -> Result<Vec<Built>> {
        Ok(vec![Built::new(); group.sources.len()])
    }

    /// The same from a device link.
    fn link_images(&self, _: &mut Planner, _: &Toolchain, _: &Inputs, _: Format) -> Result<Built> {
        Ok(Built::new())
    }
}

impl Toolchain {
    pub fn pipeline(&self) -> &'static dyn Pipeline {
        match (&self.compiler, self.model) {
            (Compiler::Nvcc { .. }, _) => &nvcc::Nvcc,
            (Compiler::Clang(_), Model::Cuda) => &clang::cuda::Cuda,
            (Compiler::Clang(_), Model::Hip) => &clang::hip::Hip,
            (Compiler::Clang(_), Model::OpenMp) => &clang::openmp::OpenMp,
        }
    }
}

fn no_coff_link(planner: &Planner, whose: &str, help: &str) -> Error {
    Error::input(format!("there is no device link for Windows of {whose}"))
        .at(&planner.artifact.name.origin)
        .help(help)
}
