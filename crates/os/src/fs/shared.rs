//! A hub's replicas keep some of its documents in a database, under their paths in the data directory.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

const FILES: [&str; 7] =
    ["keys.json", "key-use.json", "seal.json", "state.json", "trust.json", "versions.json", "volume.json"];
const FOLDERS: [&str; 3] = ["definitions", "locks", "oauth"];

static STORE: OnceLock<(PathBuf, Arc<dyn DocumentStore>)> = OnceLock::new();

/// Gets a document's content, and returns the new one. `None` is no document.
pub type Change<'a> = &'a mut dyn FnMut(Option<&str>) -> Option<String>;

/// All of it may block.
pub trait DocumentStore: Send + Sync {
    fn read(&self, name: &str) -> io::Result<Option<Arc<str>>>;
    /// No other change comes between the reading and the writing.
    fn change(&self, name: &str, change: Change) -> io::Result<()>;
    fn names(&self) -> io::Result<Vec<String>>;
}

/// From now on, this process keeps the common documents of `data_dir` in `store`.
pub fn share_documents(data_dir: &Path, store: Arc<dyn DocumentStore>) {
    _ = STORE.set((data_dir.into(), store));
}

pub fn shares_documents() -> bool {
    STORE.get().is_some()
}

/// Whether all replicas have one document at this path in the data directory.
pub fn is_common_document(name: &str) -> bool {
    let is_in_folder = name.split_once('/').is_some_and(|(folder, _)| FOLDERS.contains(&folder));
    FILES.contains(&name) || (is_in_folder && name.ends_with(".json"))
}

/// The store that has `path`, with its name there.
pub(super) fn store_of(path: &Path) -> Option<(&'static dyn DocumentStore, &str)> {
    let (data_dir, store) = STORE.get()?;
    Some((&**store, path.strip_prefix(data_dir).ok()?.to_str().filter(|name| is_common_document(name))?))
}

/// The documents that are directly in `folder`.
pub fn documents_in(folder: &Path) -> Vec<PathBuf> {
    match STORE.get().filter(|_| store_of(&folder.join("any.json")).is_some()) {
        Some((data_dir, store)) => {
            let all = store.names().unwrap_or_default().into_iter().map(|name| data_dir.join(name));
            all.filter(|path| path.parent() == Some(folder)).collect()
        }
        None => folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path()).collect(),
    }
}
