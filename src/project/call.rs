//! What a compiler-style call decides for itself, where a manifest leaves it to offcc.
#![cfg_attr(not(feature = "cli"), allow(dead_code))]

use super::{Language, Model, Override};

#[derive(Clone, Debug)]
pub struct Call {
    pub goal: Goal,
    pub sources: Vec<Sources>,
    /// The objects and archives whose device code waits for a device link.
    pub open_inputs: Vec<String>,
    /// Those whose headers and runtimes are wanted, even with no source of theirs.
    pub models: Vec<Model>,
    /// The host link, in the user's order.
    pub line: Vec<LinkArg>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Goal {
    /// The object of the one source.
    Object,
    /// Device-only images, as the artifact's kind says.
    Image,
    /// The object that holds linked device code, to be linked beside its inputs.
    DeviceLink,
    Link,
    /// `-r`: a link that takes no runtimes.
    Merge,
}

/// Files that are compiled alike. Their names are never globs.
#[derive(Clone, Debug)]
pub struct Sources {
    pub paths: Vec<String>,
    pub language: Language,
    pub model: Option<Model>,
    pub settings: Override,
}

#[derive(Clone, Debug)]
pub enum LinkArg {
    /// One of the sources or open inputs, which stands for what is made of it.
    Made(String),
    File(String),
    Flag(String),
}
