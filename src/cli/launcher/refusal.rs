//! Why a call went to its compiler unchanged.

use crate::text::named_enum;

named_enum! {
    pub enum Refusal {
        CacheOff = "cache-off",
        UnknownCompiler = "unknown-compiler",
        Link = "link",
        /// It preprocesses, asks a question, or is to show its commands.
        NoCompile = "no-compile",
        SeveralSources = "several-sources",
        /// Such as assembly, PTX, standard input, or host code under nvcc.
        OtherInput = "other-input",
        /// Such as a pipe, or a file whose directory is missing.
        OtherOutput = "other-output",
        UnknownOption = "unknown-option",
        SideFiles = "side-files",
        /// An option has the compiler read files that it does not list.
        UnlistedInputs = "unlisted-inputs",
        /// The dry run failed.
        BadCall = "bad-call",
        /// The dry run has a command that offcc does not know.
        UnknownStage = "unknown-stage",
        CompileError = "compile-error",
        EditedMeanwhile = "edited-meanwhile",
        /// offcc could not read or write a file of its own, or one of its variables is wrong.
        OffccError = "offcc-error",
    }
}
