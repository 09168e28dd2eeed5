//! The files that a run has left.

use std::fs;
use std::hash::{DefaultHasher, Hasher};
use std::path::Path;

use yard_testkit::{Value, json};

/// The path and content of everything at or below `paths`, in order of path. Git's own files are left out.
pub fn snapshot(root: &Path, paths: &[&str], unstable: &[&str]) -> Value {
    let mut files = Vec::new();
    let mut pending: Vec<_> = paths.iter().map(|path| root.join(path)).collect();
    while let Some(path) = pending.pop() {
        let name = path.strip_prefix(root).unwrap().to_str().unwrap();
        let content = if !path.exists() {
            "(missing)".into()
        } else if name.ends_with("/.git") || unstable.iter().any(|ending| name.ends_with(ending)) {
            "(present)".into()
        } else if path.is_dir() {
            pending.extend(fs::read_dir(&path).unwrap().map(|entry| entry.unwrap().path()));
            "(folder)".into()
        } else {
            String::from_utf8(fs::read(&path).unwrap()).unwrap_or_else(|binary| digest(binary.as_bytes()))
        };
        files.push((name.to_owned(), content));
    }
    json!(files.into_iter().collect::<std::collections::BTreeMap<_, _>>())
}

fn digest(bytes: &[u8]) -> String {
    let mut hasher = DefaultHasher::new();
    hasher.write(bytes);
    format!("({} bytes, hash {:x})", bytes.len(), hasher.finish())
}
