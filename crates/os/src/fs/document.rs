//! JSON files with a format version. A damaged one is an error, never an empty one.

use std::io;
use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

/// A struct that is stored as one JSON object, with `"format": FORMAT` beside its fields.
pub trait Document: Serialize + DeserializeOwned {
    const FORMAT: u32;
    /// The oldest format that is read too.
    const OLDEST_FORMAT: u32 = Self::FORMAT;

    /// The format that it is saved with. An older one lets an older release read it.
    fn format(&self) -> u32 {
        Self::FORMAT
    }
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    // The parser's own message may quote the file, and some of these files hold tokens.
    #[error(
        "{} is damaged at line {line}, and was left as it is. Repair it or restore it from a backup; \
         to start afresh, move it away",
        path.display()
    )]
    Damaged { path: PathBuf, line: usize },
    #[error("{} has format {found}, and this mcpyard reads format {known}. Upgrade mcpyard", path.display())]
    Format { path: PathBuf, found: u32, known: u32 },
    #[error(transparent)]
    Io(#[from] io::Error),
}

#[derive(Deserialize)]
struct Header {
    format: u32,
}

#[derive(Serialize)]
struct Versioned<'a, T> {
    format: u32,
    #[serde(flatten)]
    document: &'a T,
}

/// Reads a document. Only a missing file gives `None`.
pub fn load<T: Document>(path: &Path) -> Result<Option<T>, Error> {
    let content = match fs_err::read(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
        content => content?,
    };
    let damaged = |error: serde_json::Error| Error::Damaged { path: path.into(), line: error.line().max(1) };
    let Header { format } = serde_json::from_slice(&content).map_err(damaged)?;
    if !(T::OLDEST_FORMAT..=T::FORMAT).contains(&format) {
        return Err(Error::Format { path: path.into(), found: format, known: T::FORMAT });
    }
    serde_json::from_slice(&content).map(Some).map_err(damaged)
}

pub fn save<T: Document>(path: &Path, document: &T) -> Result<(), Error> {
    let versioned = Versioned { format: document.format(), document };
    let mut content = serde_json::to_vec_pretty(&versioned).map_err(io::Error::from)?;
    content.push(b'\n');
    Ok(super::write(path, &content)?)
}

/// Reads, changes and writes a document under a lock, so that no other process's change is lost.
pub fn update<T: Document + Default, R>(path: &Path, change: impl FnOnce(&mut T) -> R) -> Result<R, Error> {
    let _lock = super::lock(&path.with_extension("lock"))?;
    let mut document = load(path)?.unwrap_or_default();
    let outcome = change(&mut document);
    save(path, &document)?;
    Ok(outcome)
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::PermissionsExt;

    use super::*;

    #[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
    struct Names {
        names: Vec<String>,
    }

    impl Document for Names {
        const FORMAT: u32 = 1;
    }

    #[test]
    fn an_update_is_stored_for_the_owner_alone() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("inner/names.json");
        update(&path, |stored: &mut Names| stored.names.push("a".into())).unwrap();
        assert_eq!(load(&path).unwrap(), Some(Names { names: vec!["a".into()] }));
        let mode = |path: &Path| path.metadata().unwrap().permissions().mode() & 0o777;
        assert_eq!((mode(&path), mode(path.parent().unwrap())), (0o600, 0o700));
    }

    #[test]
    fn a_damaged_or_newer_file_is_never_overwritten() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("names.json");
        for content in ["", "{}", r#"{"format":1,"names":["#, r#"{"format":1}"#, r#"{"format":2,"names":[]}"#]
        {
            fs_err::write(&path, content).unwrap();
            assert!(update(&path, |_: &mut Names| ()).is_err(), "{content}");
            assert_eq!(fs_err::read_to_string(&path).unwrap(), content);
        }
    }
}
