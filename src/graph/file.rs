//! Files and arguments, kept apart from the directories that they are finally resolved against.

use std::borrow::Cow;
use std::path::{Component, Path, PathBuf};

use crate::disk;
use crate::text::Text;

/// offcc's own directory in the output directory.
pub const OWN_DIR: &str = ".offcc";

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum File {
    /// A source, tool or directory that the build does not make: absolute, or relative to the project.
    Given(Text),
    /// Relative to the output directory.
    Built(Text),
}

impl File {
    pub fn given(path: impl AsRef<Path>) -> Self {
        Self::Given(path.as_ref().to_string_lossy().into())
    }

    pub fn built(path: impl Into<Text>) -> Self {
        Self::Built(path.into())
    }

    pub fn text(&self) -> &str {
        let (Self::Given(text) | Self::Built(text)) = self;
        text
    }

    pub fn name(&self) -> &str {
        self.text().rsplit(std::path::is_separator).next().unwrap_or_default()
    }

    /// As the state and the cache store it.
    pub fn encode(&self) -> String {
        [if matches!(self, Self::Built(_)) { "b" } else { "g" }, self.text()].concat()
    }

    pub fn decode(text: &str) -> Self {
        match text.strip_prefix('b') {
            Some(path) => Self::Built(path.into()),
            None => Self::Given(text.strip_prefix('g').unwrap_or_default().into()),
        }
    }

    /// Whether it is built, and its name does not lead out of the output directory.
    pub fn is_in_out_dir(&self) -> bool {
        let goes_down = |part| matches!(part, Component::Normal(_) | Component::CurDir);
        matches!(self, Self::Built(path) if Path::new(&**path).components().all(goes_down))
    }

    /// The same path with `suffix` after it.
    pub fn with(&self, suffix: &str) -> Self {
        let text = [self.text(), suffix].concat().into();
        match self {
            Self::Given(_) => Self::Given(text),
            Self::Built(_) => Self::Built(text),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Arg {
    Text(Text),
    /// Text that reaches the result only through the job's preprocessed inputs or its [id](super::Job::id_file), such
    /// as `-I` or the source's directory. It does not count wherever those show all.
    Incidental(Text),
    /// A path, joined to a flag such as `-I` if `prefix` is not empty.
    Path {
        prefix: Text,
        file: File,
    },
    /// The project's or the output directory inside a flag, as in a prefix map.
    Dir {
        prefix: Text,
        dir: Cwd,
        /// Its full path. Otherwise it is what the job's names of the files in it begin with, slash included.
        is_full: bool,
        suffix: Text,
    },
}

impl Arg {
    pub fn dir(prefix: &str, dir: Cwd, suffix: &str) -> Self {
        Self::Dir { prefix: prefix.into(), dir, is_full: true, suffix: suffix.into() }
    }

    /// The text, or the part of it before a path.
    pub fn flag(&self) -> &str {
        let (Self::Text(text)
        | Self::Incidental(text)
        | Self::Path { prefix: text, .. }
        | Self::Dir { prefix: text, .. }) = self;
        text
    }

    /// As the option parser takes it. A path counts as an operand, whatever comes before it.
    pub fn as_option(&self) -> &str {
        match self {
            Self::Text(text) | Self::Incidental(text) => text,
            _ if self.flag() == "@" => "@",
            _ => "",
        }
    }

    pub fn path(prefix: &str, file: &File) -> Self {
        let prefix = if prefix.is_empty() { Text::default() } else { prefix.into() };
        Self::Path { prefix, file: file.clone() }
    }
}

impl From<&str> for Arg {
    fn from(text: &str) -> Self {
        Self::Text(text.into())
    }
}

impl From<String> for Arg {
    fn from(text: String) -> Self {
        Self::Text(text.into())
    }
}

impl From<&String> for Arg {
    fn from(text: &String) -> Self {
        text.as_str().into()
    }
}

impl From<&Arg> for Arg {
    fn from(arg: &Arg) -> Self {
        arg.clone()
    }
}

/// Where a job runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Cwd {
    /// The project's directory, so that relative paths in the user's flags mean what they say.
    Root,
    /// The output directory, for tools that split paths at commas or put them in generated code. They then
    /// see only names that the planner chose.
    Out,
}

/// The two absolute directories that give a graph's files their meaning.
#[derive(Clone, Debug)]
pub struct Dirs {
    pub root: PathBuf,
    pub out: PathBuf,
}

impl Dirs {
    pub fn absolute(&self, file: &File) -> PathBuf {
        match file {
            File::Given(path) => self.root.join(&**path),
            File::Built(path) => self.out.join(&**path),
        }
    }

    pub fn cwd(&self, cwd: Cwd) -> &Path {
        match cwd {
            Cwd::Root => &self.root,
            Cwd::Out => &self.out,
        }
    }

    /// `file` as a process in `cwd` names it.
    pub fn relative(&self, file: &File, cwd: Cwd) -> String {
        let text = match (file, cwd) {
            (File::Given(path), Cwd::Root) | (File::Built(path), Cwd::Out) => path.to_string(),
            (File::Built(path), Cwd::Root) => {
                let out = self.out.strip_prefix(&self.root).unwrap_or(&self.out);
                disk::slashed(&out.join(&**path))
            }
            (File::Given(_), Cwd::Out) => self.absolute(file).to_string_lossy().into_owned(),
        };
        // Tools would take these for an option or a response file.
        if text.starts_with(['-', '@']) { format!("./{text}") } else { text }
    }

    pub fn argument<'a>(&self, arg: &'a Arg, cwd: Cwd) -> Cow<'a, str> {
        Cow::Owned(match arg {
            Arg::Text(text) | Arg::Incidental(text) => return Cow::Borrowed(text),
            Arg::Path { prefix, file } if prefix.is_empty() => self.relative(file, cwd),
            Arg::Path { prefix, file } => [prefix, &*self.relative(file, cwd)].concat(),
            Arg::Dir { prefix, dir, is_full: true, suffix } => {
                format!("{prefix}{}{suffix}", self.cwd(*dir).display())
            }
            Arg::Dir { prefix, dir, suffix, .. } => {
                let top = if *dir == Cwd::Root { File::given("") } else { File::built("") };
                format!("{prefix}{}{suffix}", self.relative(&top, cwd))
            }
        })
    }
}
