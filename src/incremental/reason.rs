//! Why a job runs, for `--explain`.

use std::fmt;

use crate::text::shell_line;

#[derive(Clone, Debug)]
pub enum Reason {
    NeverBuilt,
    Command { added: Vec<String>, removed: Vec<String> },
    Variable(String),
    Tool(String),
    Input(String),
    Replaced(String),
    Missing(String),
    Output(String),
    Lookup(String),
    Volatile(String),
    Moved,
}

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NeverBuilt => f.write_str("it has not been built before"),
            Self::Command { added, removed } => {
                f.write_str("the command changed")?;
                let mut changes =
                    [("added", added), ("removed", removed)].into_iter().filter(|(_, argv)| !argv.is_empty());
                changes.try_for_each(|(verb, argv)| {
                    let short: String = shell_line(argv.iter().map(String::as_str))
                        .replace('\n', " ")
                        .chars()
                        .take(200)
                        .collect();
                    write!(f, "; {verb} {short}")
                })
            }
            Self::Variable(name) => write!(f, "the variable {name} changed"),
            Self::Tool(path) => write!(f, "the tool {path} changed"),
            Self::Input(path) => write!(f, "{path} changed"),
            Self::Replaced(path) => write!(f, "{path} was replaced by another file"),
            Self::Missing(path) => write!(f, "{path} is missing"),
            Self::Lookup(path) => {
                write!(f, "{path} came, went or leads elsewhere, and the tool looks for it")
            }
            Self::Volatile(reason) => f.write_str(reason),
            Self::Moved => f.write_str("its files or directories have other names"),
            Self::Output(path) => write!(f, "the output {path} was changed"),
        }
    }
}
