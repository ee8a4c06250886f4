//! Where a value came from, so that errors can point at it.

use std::fmt;
use std::sync::Arc;

#[derive(Clone, Debug, Default)]
pub enum Origin {
    #[default]
    Default,
    /// Cargo's profile, which is for host code alone.
    Profile,
    File(Arc<Location>),
    #[cfg(feature = "cli")]
    Flag(&'static str),
    Variable(String),
}

#[derive(Debug)]
pub struct Location {
    pub file: String,
    pub line: usize,
    pub column: usize,
    /// The line itself, where it is at hand.
    pub text: String,
}

impl Origin {
    /// The line of the build script that called the public function above this one.
    #[track_caller]
    pub fn caller() -> Self {
        let caller = std::panic::Location::caller();
        let (line, column) = (caller.line() as usize, caller.column() as usize);
        Self::File(Arc::new(Location { file: caller.file().to_owned(), line, column, text: String::new() }))
    }
}

impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Default => f.write_str("the default"),
            Self::Profile => f.write_str("Cargo's profile"),
            Self::File(place) => write!(f, "{}:{}:{}", place.file, place.line, place.column),
            #[cfg(feature = "cli")]
            Self::Flag(name) => write!(f, "the flag --{name}"),
            Self::Variable(name) => write!(f, "the variable {name}"),
        }
    }
}

/// A value with its origin.
#[derive(Clone, Debug, Default)]
pub struct Given<T> {
    pub value: T,
    pub origin: Origin,
}

impl<T> Given<T> {
    pub fn new(value: impl Into<T>, origin: &Origin) -> Self {
        Self { value: value.into(), origin: origin.clone() }
    }
}
