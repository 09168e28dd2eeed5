//! Errors name the file, the line, the key and the likely fix. They never quote a value.

use std::path::{Path, PathBuf};
use std::{fmt, io};

/// The hint for a file that turns out to be a client's configuration.
pub(crate) const IMPORT_INSTEAD: &str = "This looks like a client's configuration. Save it as a file of its own and run \
     `mcpyard import FILE`, or give the snippet to `mcpyard add` on standard input";

/// Why a value is invalid, and what to write instead.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct Invalid(pub(crate) String);

impl From<&str> for Invalid {
    fn from(message: &str) -> Self {
        Self(message.into())
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error {
    path: Option<PathBuf>,
    pub(crate) line: Option<usize>,
    pub(crate) key: String,
    message: String,
    kind: Kind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    MissingFile,
    Conflict,
    Other,
}

impl Error {
    pub(crate) fn new(message: impl fmt::Display) -> Self {
        Self { path: None, line: None, key: String::new(), message: message.to_string(), kind: Kind::Other }
    }

    pub(crate) fn at(line: usize, message: impl fmt::Display) -> Self {
        Self { line: Some(line), ..Self::new(message) }
    }

    pub(crate) fn unreadable(error: &io::Error) -> Self {
        match error.kind() {
            io::ErrorKind::NotFound => Self::new("no such file. Check the path").with_kind(Kind::MissingFile),
            _ => Self::new(format!("cannot be read: {error}")),
        }
    }

    pub(crate) fn with_kind(self, kind: Kind) -> Self {
        Self { kind, ..self }
    }

    pub(crate) fn in_file(self, path: &Path) -> Self {
        Self { path: Some(path.into()), ..self }
    }

    /// The dotted path of the key that is at fault. It may be empty.
    pub fn key(&self) -> &str {
        &self.key
    }

    /// What is wrong, without where.
    pub fn message(&self) -> &str {
        &self.message
    }

    pub fn is_missing_file(&self) -> bool {
        self.kind == Kind::MissingFile
    }

    /// Returns true if an edit was not saved because the file changed after it was read.
    pub fn is_conflict(&self) -> bool {
        self.kind == Kind::Conflict
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (&self.path, self.line) {
            (Some(path), Some(line)) => write!(f, "{}, line {line}: ", path.display())?,
            (Some(path), None) => write!(f, "{}: ", path.display())?,
            (None, Some(line)) => write!(f, "line {line}: ")?,
            (None, None) => {}
        }
        if !self.key.is_empty() {
            write!(f, "{}: ", self.key)?;
        }
        f.write_str(&self.message)
    }
}

impl std::error::Error for Error {}

impl From<Invalid> for Error {
    fn from(invalid: Invalid) -> Self {
        Self::new(invalid)
    }
}
