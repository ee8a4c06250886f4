//! `[headers.NAME]`: directories of headers in a git repository, at one commit.

use std::path::{Component, Path};

use super::Given;
use crate::error::{Error, Result};

#[derive(Clone, Debug)]
pub struct HeaderLibrary {
    pub name: Given<String>,
    pub git: Given<String>,
    pub rev: Given<String>,
    /// From the top of the repository.
    pub include: Vec<Given<String>>,
}

impl HeaderLibrary {
    /// In the user's cache, the directory of all that have been fetched. Its name holds the version of its layout.
    pub const DIR: &str = "header-libraries-1";

    /// The variable that names a local copy.
    pub fn variable(&self) -> String {
        let name = self.name.value.to_uppercase().replace(|c: char| !c.is_ascii_alphanumeric(), "_");
        format!("OFFCC_HEADERS_{name}")
    }

    pub fn check(&self) -> Result<()> {
        let wrong = |given: &Given<String>, what: &str, fix: &str| {
            Err(Error::input(format!("{:?} is not {what}", given.value)).at(&given.origin).help(fix))
        };
        let (git, rev) = (&self.git.value, &self.rev.value);
        super::check_name(&self.name, "a header library")?;
        if git.is_empty() || git.starts_with('-') || git.contains(char::is_control) {
            return wrong(&self.git, "a git repository", "give its URL or its path");
        }
        if ![40, 64].contains(&rev.len()) || !rev.bytes().all(|byte| byte.is_ascii_hexdigit()) {
            let fix =
                "a tag or branch can move, so give the hash that `git ls-remote URL NAME` prints for it";
            return wrong(&self.rev, "the full hash of a commit", fix);
        }
        if self.include.is_empty() {
            return Err(Error::input(format!("`{}` names no directory of headers", self.name.value))
                .at(&self.name.origin)
                .help("list them in `include`, such as \"include\", or \".\" for the whole repository"));
        }
        let leads_out = |part: Component| !matches!(part, Component::Normal(_) | Component::CurDir);
        let is_wrong = |dir: &&Given<String>| {
            dir.value.is_empty()
                || dir.value.contains(|c: char| c.is_control() || c == '\\')
                || Path::new(&dir.value).components().any(leads_out)
        };
        self.include.iter().find(is_wrong).map_or(Ok(()), |dir| {
            wrong(dir, "a directory inside the repository", "start at its top, with `/` and without `..`")
        })
    }
}
