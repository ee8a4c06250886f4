//! Tells from the bytes of a link's inputs why it would fail, and which input is to blame.
//!
//! A finding is certain only if the linker cannot get round it. Whatever depends on a file or a flag that is
//! not understood here is a doubt, which is shown and stops nothing.

mod coff;
mod elf;
mod file;
mod line;
mod members;
#[cfg(all(test, feature = "cli"))]
mod mutation;
mod object;
mod resolve;
mod rules;

use std::path::{Path, PathBuf};

pub use line::{LINKED, Line, OWN, is_system_library};
pub use members::taken_members;

use crate::error::{Error, Result};
use crate::project::Crt;
use crate::text::{list, named_enum};

named_enum! {
    /// What the inputs go into.
    pub enum Output {
        /// A static library, whose use is not known yet.
        Archive = "archive",
        /// A program at a fixed address.
        Fixed = "fixed",
        Pie = "pie",
        Shared = "shared",
    }
}

named_enum! {
    /// How much of the link the inputs are.
    pub enum Extent {
        /// All of it, in the linker's order.
        Whole = "whole",
        /// A library, of which unseen code may use any part.
        Library = "library",
        /// The same, for rustc to link.
        Crate = "crate",
        /// What a user asks about, in any order. Each file is needed, and has to be readable.
        Asked = "asked",
    }
}

#[derive(Clone, Debug)]
pub struct Link {
    /// With none, the inputs only have to agree with each other. The same goes for `crt`.
    pub triple: Option<String>,
    pub crt: Option<Crt>,
    pub output: Output,
    pub extent: Extent,
    pub line: Line,
}

#[derive(Clone, Debug)]
pub struct Input {
    /// `None` for a library that only the linker can find.
    pub path: Option<PathBuf>,
    pub name: String,
    pub source: Source,
    /// Inputs that are searched as one have the same position.
    pub position: usize,
    pub taking: Taking,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Source {
    /// Compiled by this build.
    Own,
    /// Prebuilt, and part of this build's device link.
    Linked,
    /// Handed to the host linker as it is.
    Outside,
    /// The same through `-l`, whose search passes over files for another machine.
    Searched,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Taking {
    /// An object always, and the members of an archive where they are needed.
    Usual,
    Whole,
    /// Even a lone object only where it is needed.
    Lazy,
}

pub struct Finding {
    pub error: Error,
    pub is_certain: bool,
}

#[derive(Default)]
pub struct Report {
    pub findings: Vec<Finding>,
    /// How many objects were looked at.
    pub objects: usize,
    /// The files and members that cannot be seen into, such as bitcode.
    pub unseen: Vec<String>,
}

impl Link {
    /// `output` is what the linker makes unless the line says otherwise.
    pub fn new(triple: &str, crt: Crt, output: Output, extent: Extent, line: Line) -> Self {
        let triple = (!line.chooses_machine).then(|| triple.to_owned());
        Self { triple, crt: Some(crt), output: line.output.unwrap_or(output), extent, line }
    }

    /// Paths start at `cwd`. It fails only for a file that was asked about and cannot be read.
    pub fn check(&self, cwd: &Path) -> Result<Report> {
        let resolved = resolve::resolve(self, cwd)?;
        let (unseen, seen): (Vec<_>, Vec<_>) = resolved.taken.iter().partition(|each| each.object.is_opaque);
        Ok(Report {
            findings: rules::apply(self, &resolved),
            objects: seen.len(),
            unseen: unseen.into_iter().map(|each| each.label.clone()).collect(),
        })
    }
}

/// A list that stays readable however long it is.
pub fn some_of(mut names: Vec<String>) -> String {
    const MOST: usize = 20;
    let more = (names.len() > MOST).then(|| format!("and {} more", names.len() - MOST));
    names.truncate(MOST);
    list(names.into_iter().chain(more))
}

impl Report {
    /// The doubts, as a tool would print them.
    pub fn warnings(&self) -> String {
        let doubts = self.findings.iter().filter(|finding| !finding.is_certain);
        doubts.map(|finding| format!("warning: {}\n", finding.error)).collect()
    }

    /// All that is certain, as one error.
    pub fn verdict(&self) -> Result<()> {
        let certain = self.findings.iter().filter(|finding| finding.is_certain);
        let texts: Vec<String> = certain.map(|finding| finding.error.to_string()).collect();
        if texts.is_empty() { Ok(()) } else { Err(Error::build(texts.join("\nerror: "))) }
    }

    /// The same before a link, which the user may know better.
    pub fn gate(&self) -> Result<()> {
        self.verdict().map_err(|error| error.help("to leave it to the linker, set `check` to false"))
    }
}
