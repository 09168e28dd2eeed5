//! JSON files with a format version. A damaged one is an error, never an empty one.

use std::io;
use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::shared::store_of;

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

/// Reads a document. Only a missing one gives `None`.
pub fn load<T: Document>(path: &Path) -> Result<Option<T>, Error> {
    if let Some((store, name)) = store_of(path) {
        return store.read(name)?.map(|content| parse(path, content.as_bytes())).transpose();
    }
    match fs_err::read(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        content => parse(path, &content?).map(Some),
    }
}

fn parse<T: Document>(path: &Path, content: &[u8]) -> Result<T, Error> {
    let damaged = |error: serde_json::Error| Error::Damaged { path: path.into(), line: error.line().max(1) };
    let Header { format } = serde_json::from_slice(content).map_err(damaged)?;
    if !(T::OLDEST_FORMAT..=T::FORMAT).contains(&format) {
        return Err(Error::Format { path: path.into(), found: format, known: T::FORMAT });
    }
    serde_json::from_slice(content).map_err(damaged)
}

fn render<T: Document>(document: &T) -> Result<String, Error> {
    Ok(serde_json::to_string_pretty(&Versioned { format: document.format(), document })
        .map_err(io::Error::from)?
        + "\n")
}

pub fn save<T: Document>(path: &Path, document: &T) -> Result<(), Error> {
    let content = render(document)?;
    Ok(match store_of(path) {
        Some((store, name)) => store.change(name, &mut |_| Some(content.clone())),
        None => super::write(path, content.as_bytes()),
    }?)
}

/// Reads, changes and writes a document under a lock, so that no other process's change is lost.
pub fn update<T: Document + Default, R>(path: &Path, change: impl FnOnce(&mut T) -> R) -> Result<R, Error> {
    let Some((store, name)) = store_of(path) else {
        let _lock = super::lock(&path.with_extension("lock"))?;
        let mut document = load(path)?.unwrap_or_default();
        let outcome = change(&mut document);
        return save(path, &document).map(|()| outcome);
    };
    let (mut change, mut outcome) = (Some(change), None);
    store.change(name, &mut |before| {
        let mut apply = || {
            let mut document = before.map(|it| parse(path, it.as_bytes())).transpose()?.unwrap_or_default();
            let answer = change.take().expect("a store asks once")(&mut document);
            Ok((render(&document)?, answer))
        };
        match outcome.insert(apply()) {
            Ok((content, _)) => Some(std::mem::take(content)),
            Err(_) => before.map(String::from),
        }
    })?;
    outcome.expect("a store asks once").map(|(_, answer)| answer)
}

/// Returns whether there was such a document.
pub fn remove_document(path: &Path) -> io::Result<bool> {
    let mut was_there = false;
    match store_of(path) {
        Some((store, name)) => store.change(name, &mut |before| {
            was_there = before.is_some();
            None
        })?,
        None => match fs_err::remove_file(path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => {}
            removed => was_there = removed.map(|()| true)?,
        },
    }
    Ok(was_there)
}

/// It does nothing if there is no such document.
pub fn rename_document(from: &Path, to: &Path) -> io::Result<()> {
    let Some(((store, old), (_, new))) = store_of(from).zip(store_of(to)) else {
        return if from.exists() { fs_err::rename(from, to) } else { Ok(()) };
    };
    let Some(content) = store.read(old)? else { return Ok(()) };
    store.change(new, &mut |_| Some(content.to_string()))?;
    store.change(old, &mut |_| None)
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
