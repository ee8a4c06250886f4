//! What the exports for Ninja and CMake share.

use std::collections::BTreeMap;
use std::path::PathBuf;

use crate::error::{Error, Result};
use crate::graph::{Dirs, Graph, Job, Kind};
use crate::text::fingerprint;

/// In an export's own directory: the call that makes the export again.
pub const AGAIN: &str = "export.args";

pub struct Context<'a> {
    pub graph: &'a Graph,
    pub dirs: &'a Dirs,
    pub offcc: PathBuf,
    /// A change to one of these calls for a new export.
    pub watched_files: Vec<PathBuf>,
    /// Those that were searched for sources, with the names in each.
    pub watched_dirs: Vec<(PathBuf, Vec<String>)>,
    /// Missing files that would change the plan.
    pub awaited: Vec<PathBuf>,
    /// How many memory-heavy jobs may run at once.
    pub heavy_jobs: u64,
}

/// A file at the top of the output directory, and a directory beside it with all that the file refers to.
pub struct Export {
    pub name: &'static str,
    pub text: String,
    pub dir: &'static str,
    pub files: BTreeMap<String, String>,
    pub links: BTreeMap<String, PathBuf>,
}

impl Export {
    pub fn new(name: &'static str, dir: &'static str) -> Self {
        Self { name, text: String::new(), dir, files: BTreeMap::new(), links: BTreeMap::new() }
    }

    /// Names the file after its contents, so that the build tool sees a change as a new command.
    pub fn store(&mut self, args: &[String]) -> String {
        let text = args.join("\0");
        let name = format!("{}.args", fingerprint(&text));
        self.files.insert(name.clone(), text);
        name
    }
}

/// These hold the device code of a whole artifact in memory, where other jobs hold one source's.
pub fn is_heavy(job: &Job) -> bool {
    job.subject.source.is_none()
        && matches!(job.kind, Kind::DeviceLink | Kind::Optimize | Kind::Codegen | Kind::Assemble)
}

/// Refuses a graph that would write over one of the `own` files of `tool`.
pub fn check_names(graph: &Graph, tool: &str, own: &[&str]) -> Result<()> {
    match graph.products.iter().find(|product| own.contains(&&*product.name)) {
        Some(product) => Err(Error::input(format!("{tool} needs the name `{}` for itself", product.name))
            .help("rename the artifact, or use `offcc build`")),
        None => Ok(()),
    }
}
