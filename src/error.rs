//! The one error type: what failed, where, and what to do about it.

use std::fmt;
use std::path::Path;

use crate::project::Origin;

pub type Result<T> = std::result::Result<T, Error>;

/// The broad cause of an [`Error`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// A setting, source or input is wrong. No job has run.
    Input,
    /// A compiler or toolkit is missing, or none of those installed work together.
    Toolchain,
    /// A compiler or linker failed.
    Build,
    /// A file could not be read or written.
    Io,
}

/// What the machine ran out of.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Shortage {
    Memory,
    Disk,
}

/// Why a build failed. Its `Display` form names the cause, the place and the fix, on several lines.
///
/// The wording may change, so decide by [`kind`](Self::kind):
///
/// ```no_run
/// match offcc::Build::new().file("gpu.cu").try_compile("gpu") {
///     Ok(()) => println!("cargo::rustc-cfg=has_cuda"),
///     Err(error) if error.kind() == offcc::ErrorKind::Toolchain => println!("cargo::warning=building without CUDA"),
///     Err(error) => panic!("{error}"),
/// }
/// ```
#[derive(Clone)]
pub struct Error(Box<Details>);

#[derive(Clone)]
struct Details {
    kind: ErrorKind,
    message: String,
    origin: Option<Origin>,
    notes: Vec<String>,
    helps: Vec<String>,
    shortage: Option<Shortage>,
}

impl Error {
    /// The broad cause.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    fn new(kind: ErrorKind, message: String) -> Self {
        Self(Box::new(Details {
            kind,
            message,
            origin: None,
            notes: Vec::new(),
            helps: Vec::new(),
            shortage: None,
        }))
    }

    pub(crate) fn input(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Input, message.into())
    }

    pub(crate) fn toolchain(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Toolchain, message.into())
    }

    pub(crate) fn build(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Build, message.into())
    }

    /// For `map_err`: "cannot `verb` `path`: cause".
    pub(crate) fn io(verb: &str, path: &Path) -> impl FnOnce(std::io::Error) -> Self {
        use std::io::ErrorKind::{FileTooLarge, QuotaExceeded, StorageFull};
        move |cause| {
            let error = Self::new(ErrorKind::Io, format!("cannot {verb} {}: {cause}", path.display()));
            match cause.kind() {
                StorageFull | QuotaExceeded | FileTooLarge => error.short_of(Shortage::Disk),
                _ => error,
            }
        }
    }

    /// The fix for memory depends on what else was running, so the scheduler gives that.
    pub(crate) fn short_of(mut self, shortage: Shortage) -> Self {
        let is_new = self.0.shortage.replace(shortage) != Some(shortage);
        match is_new && shortage == Shortage::Disk {
            true => {
                self.help("a disk is full, or a quota or `ulimit -f` is reached; make room and build again")
            }
            false => self,
        }
    }

    pub(crate) fn shortage(&self) -> Option<Shortage> {
        self.0.shortage
    }

    /// The same error, as the reason why `job` failed.
    pub(crate) fn in_job(mut self, job: impl fmt::Display) -> Self {
        (self.0.kind, self.0.message) = (ErrorKind::Build, format!("{job} failed: {}", self.0.message));
        self
    }

    /// Says where the offending value came from, unless a more exact place is known.
    pub(crate) fn at(mut self, origin: &Origin) -> Self {
        self.0.origin.get_or_insert_with(|| origin.clone());
        self
    }

    pub(crate) fn note(mut self, note: impl Into<String>) -> Self {
        self.0.notes.push(note.into());
        self
    }

    pub(crate) fn notes(mut self, notes: impl IntoIterator<Item = String>) -> Self {
        self.0.notes.extend(notes);
        self
    }

    pub(crate) fn help(mut self, help: impl Into<String>) -> Self {
        self.0.helps.push(help.into());
        self
    }

    /// Suggests the nearest of `known` to a misspelt `word`, or lists them all.
    pub(crate) fn suggest<'a>(self, word: &str, known: impl IntoIterator<Item = &'a str>) -> Self {
        let known: Vec<&str> = known.into_iter().collect();
        let word = word.to_lowercase();
        let distance = |other: &str| strsim::damerau_levenshtein(&word, &other.to_lowercase());
        match known.iter().min_by_key(|other| distance(other)) {
            Some(nearest) if distance(nearest) <= word.len().div_ceil(3) => {
                self.help(format!("did you mean `{nearest}`?"))
            }
            Some(_) => self.help(format!("choose from: {}", known.join(", "))),
            None => self,
        }
    }

    pub(crate) fn message(&self) -> &str {
        &self.0.message
    }

    /// The origin, the notes and the fixes.
    #[cfg(feature = "cli")]
    pub(crate) fn details(&self) -> (Option<&Origin>, &[String], &[String]) {
        (self.0.origin.as_ref(), &self.0.notes, &self.0.helps)
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.message)?;
        match &self.0.origin {
            None | Some(Origin::Default) => {}
            Some(origin) => write!(f, "\n  --> {origin}")?,
        }
        if let Some(Origin::File(place)) = &self.0.origin
            && !place.text.is_empty()
        {
            write!(f, "\n   | {}", place.text)?;
        }
        self.0.notes.iter().try_for_each(|note| write!(f, "\n  note: {note}"))?;
        self.0.helps.iter().try_for_each(|help| write!(f, "\n  help: {help}"))
    }
}

/// The same as `Display`, so that `?` and `unwrap` in a build script stay readable.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::error::Error for Error {}
