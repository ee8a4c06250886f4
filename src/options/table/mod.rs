//! The table. A new option is one entry, in the file of the tool that has it.
//!
//! The longest spelling wins, so an entry can make an exception to a family such as `-W` or `-m`.

mod clang;
mod gnu;
mod linker;
mod nvcc;
mod tools;

use super::{Dialect, Entry, Tool};

/// The parts of the table that `tool` takes. Of two equal spellings, the earlier part's counts.
pub fn tables(tool: Tool) -> &'static [(&'static [Entry], Option<Dialect>)] {
    match tool {
        Tool::Any => &[
            (gnu::OPTIONS, None),
            (clang::OPTIONS, Some(Dialect::Clang)),
            (nvcc::OPTIONS, Some(Dialect::Nvcc)),
        ],
        Tool::Gnu => &[(gnu::OPTIONS, None), (clang::OPTIONS, Some(Dialect::Clang))],
        Tool::Nvcc => &[(nvcc::OPTIONS, Some(Dialect::Nvcc)), (gnu::OPTIONS, None)],
        Tool::Cl => &[(tools::CL, None), (gnu::OPTIONS, None), (clang::OPTIONS, None)],
        Tool::Linker => &[(linker::OPTIONS, None)],
        Tool::Assembler => &[(tools::ASSEMBLER, None)],
        Tool::Ptxas => &[(tools::PTXAS, None)],
        Tool::Nvidia => &[(tools::NVIDIA, None)],
        Tool::Llvm => &[(tools::LLVM, None)],
    }
}
