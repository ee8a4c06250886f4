//! A program that runs a job's tool in offcc's place: from a cache, or on another machine.

use std::borrow::Cow;

use super::{Arg, Dirs, Job};
use crate::text::Text;

#[derive(Clone, Debug, Default)]
pub struct Launcher {
    /// The program and its own arguments, which go before the tool.
    pub argv: Vec<Text>,
    /// The job's arguments in the form that the launcher takes, where that is another.
    pub args: Option<Vec<Arg>>,
    /// Entries to add to variables that are lists, as `PATH` is. They tell a cache what else the result
    /// depends on. Paths become absolute.
    pub hints: Vec<(Text, Arg)>,
    /// The work happens on another machine, so the job counts against the remote limit, not the local cores.
    pub is_remote: bool,
}

impl Job {
    /// [`Self::argv`] behind the launcher, if there is one.
    pub fn launched_argv(&self, dirs: &Dirs) -> Vec<Cow<'_, str>> {
        let mut argv = self.argv(dirs);
        let Some(launcher) = &self.launcher else { return argv };
        if let Some(args) = &launcher.args {
            argv.splice(1.., args.iter().map(|arg| dirs.argument(arg, self.cwd)));
        }
        launcher.argv.iter().map(|arg| Cow::Borrowed(&**arg)).chain(argv).collect()
    }
}
