//! A compiler-style call, in the user's order.

use std::collections::HashMap;

use super::dependencies::Dependencies;
pub use crate::options::Audience;
use crate::options::{Analysis, Dialect, Tool};
use crate::project::{Assignment, Format, Key, Origin};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Mode {
    #[default]
    Link,
    DeviceLink,
    Compile,
    Image(Format),
    /// Builds what only the vendor's driver builds.
    Vendor,
    /// Stops at a stage, or asks a question, that is the compiler's own business.
    Other,
}

#[derive(Clone)]
pub enum Item {
    /// `language` is that of the `-x` before it.
    File {
        path: String,
        language: Option<String>,
    },
    Library(String),
    Option {
        audience: Audience,
        argv: Vec<String>,
    },
}

#[derive(Clone, Default)]
pub struct Line {
    pub items: Vec<Item>,
    pub mode: Mode,
    pub output: Option<String>,
    pub output_dir: Option<String>,
    pub temps_dir: Option<String>,
    /// With their arguments, since a pipe can be read only once.
    pub response_files: HashMap<String, Vec<String>>,
    /// The files and `-l` options that came inside `-Xlinker` or `-Wl,`.
    pub linker_inputs: Vec<String>,
    /// Options that offcc has acted on, and that their own compiler gets as they were written.
    pub verbatim: Vec<(Option<Dialect>, Vec<String>)>,
    /// nvcc's `-arch`, `-code` and `-gencode` name all the architectures, and are among `verbatim`.
    pub has_nvcc_archs: bool,
    /// `-arch=native`, for which nvcc needs no GPU.
    pub is_native: bool,
    /// Such as "sm_86 from compute_80".
    pub foreign_code: Option<String>,
    pub assignments: Vec<Assignment>,
    pub variables: Vec<(&'static str, String)>,
    pub dependencies: Dependencies,
    /// The compiler that the spellings point to.
    pub dialect: Option<Dialect>,
    pub has_openmp_targets: bool,
    pub is_hip_link: bool,
    pub threads: Option<usize>,
    pub is_verbose: bool,
    pub is_dry: bool,
    pub wants_version: bool,
}

impl Line {
    pub fn files(&self) -> impl Iterator<Item = (&str, Option<&str>)> {
        self.items.iter().filter_map(|item| match item {
            Item::File { path, language } => Some((path.as_str(), language.as_deref())),
            _ => None,
        })
    }

    /// The options for any of `audiences`, in order.
    pub fn options(&self, audiences: &[Audience]) -> impl Iterator<Item = (Audience, &[String])> {
        self.items.iter().filter_map(move |item| match item {
            Item::Option { audience, argv } if audiences.contains(audience) => Some((*audience, &argv[..])),
            _ => None,
        })
    }

    pub fn has(&self, is_wanted: impl Fn(&str) -> bool) -> bool {
        self.items.iter().any(|item| matches!(item, Item::Option { argv, .. } if argv.first().is_some_and(|arg| is_wanted(arg))))
    }

    /// What the options for the audiences that `is_wanted` do.
    pub fn analysis(&self, is_wanted: impl Fn(Audience) -> bool) -> Analysis {
        let of = |tool: Tool| {
            let options = self.items.iter().filter_map(|item| match item {
                Item::Option { audience, argv } if is_wanted(*audience) => {
                    let reader = match audience {
                        Audience::Ptxas => Tool::Ptxas,
                        Audience::Nvcc => Tool::Nvcc,
                        _ => Tool::Any,
                    };
                    (reader == tool).then_some(argv)
                }
                _ => None,
            });
            Vec::from_iter(options.flatten())
        };
        [Tool::Any, Tool::Nvcc, Tool::Ptxas]
            .into_iter()
            .fold(Analysis::default(), |all, tool| all.and(tool, &of(tool)))
    }

    /// Those of `verbatim` that a compiler of this dialect takes. GCC has none.
    pub fn verbatim_for(&self, dialect: Option<Dialect>) -> Vec<String> {
        let taken = self.verbatim.iter().filter(|(own, _)| own.is_none() || *own == dialect);
        taken.flat_map(|(_, argv)| argv.clone()).collect()
    }

    /// The same call with only one of its files.
    pub fn for_file(&self, only: &str) -> Self {
        let mut line = self.clone();
        line.items.retain(|item| !matches!(item, Item::File { path, .. } if path != only));
        line
    }

    pub fn set(&mut self, key: Key, value: &str) {
        self.assignments.push(Assignment::new(key, [value], &Origin::Default));
    }
}
