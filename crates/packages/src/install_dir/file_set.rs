//! The data files that a server keeps among its code. They are always copied together, so that they stay consistent.

use std::collections::BTreeSet;
use std::fs::File;
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use sha2::{Digest, Sha256};
use yard_os::fs::sync_file_system;

use super::contents::fingerprint;
use super::ignore_missing;
use crate::layout::{is_code, python_folder};

/// A database's journal is named after it, with one of these suffixes. The two are valid only as a pair.
const JOURNAL_SUFFIXES: [&str; 4] = ["-wal", "-shm", "-journal", ".wal"];

#[derive(Clone, Debug)]
pub struct FileSet {
    /// An install, or the folder in which `npx` or `uvx` has the package.
    pub(super) root: PathBuf,
    /// Files, links and empty folders, relative to `root`.
    pub(super) files: BTreeSet<PathBuf>,
}

impl FileSet {
    /// The `changed` files, plus any shipped database whose journal is among them.
    pub fn new(root: &Path, changed: impl IntoIterator<Item = PathBuf>) -> FileSet {
        let relative = |file: PathBuf| file.strip_prefix(root).map(PathBuf::from).unwrap_or(file);
        let mut files: BTreeSet<_> = changed.into_iter().map(relative).collect();
        let database = |journal: &PathBuf| {
            let name = JOURNAL_SUFFIXES.iter().find_map(|suffix| journal.to_str()?.strip_suffix(suffix))?;
            Some(PathBuf::from(name)).filter(|name| !is_code(name) && root.join(name).is_file())
        };
        files.extend(files.iter().filter_map(database).collect::<Vec<_>>());
        FileSet { root: root.into(), files }
    }

    pub fn is_empty(&self) -> bool {
        self.files.is_empty()
    }

    pub(super) fn last_change(&self) -> Option<SystemTime> {
        self.files
            .iter()
            .filter_map(|file| self.root.join(file).symlink_metadata().ok()?.modified().ok())
            .max()
    }

    /// A digest of names, sizes and modification times, which changes with any write.
    pub(super) fn stamp(&self) -> io::Result<String> {
        let mut hash = Sha256::new();
        for file in &self.files {
            let it = fs_err::symlink_metadata(self.root.join(file))?;
            hash.update(file.as_os_str().as_encoded_bytes());
            [it.len() as i64, it.mtime(), it.mtime_nsec()]
                .iter()
                .for_each(|part| hash.update(part.to_le_bytes()));
        }
        Ok(hex::encode(&hash.finalize()[..16]))
    }

    pub(super) fn has_content_of(&self, other: &FileSet) -> bool {
        let mapping = PathMapping::new(&other.root, &self.root);
        let has = |file: &PathBuf| {
            let (theirs, own) = (other.root.join(file), self.root.join(mapping.place(file)));
            match theirs.read_link() {
                Ok(target) => own.read_link().is_ok_and(|own| own == mapping.link_target(target)),
                Err(_) => {
                    fingerprint(&theirs).is_ok_and(|theirs| fingerprint(&own).is_ok_and(|own| own == theirs))
                }
            }
        };
        self.files.len() == other.files.len() && other.files.iter().all(has)
    }

    /// Copies the files whose destination `may_take` accepts, and syncs them to disk.
    pub(super) fn copy_to(&self, root: &Path, may_take: impl Fn(&Path) -> bool) -> io::Result<()> {
        self.copy(root, &PathMapping::new(&self.root, root), may_take)
    }

    /// Copies it into `staged`, which will be renamed to `root`.
    pub(crate) fn copy_for(
        &self,
        staged: &Path,
        root: &Path,
        may_take: impl Fn(&Path) -> bool,
    ) -> io::Result<()> {
        self.copy(staged, &PathMapping { to: root.into(), ..PathMapping::new(&self.root, staged) }, may_take)
    }

    fn copy(&self, root: &Path, mapping: &PathMapping, may_take: impl Fn(&Path) -> bool) -> io::Result<()> {
        let places = self.files.iter().map(|file| (file, mapping.place(file)));
        let (mut folder, mut is_new_folder) = (PathBuf::new(), false);
        for (file, place) in places.filter(|(_, place)| may_take(place)) {
            let (origin, destination) = (self.root.join(file), root.join(place));
            if destination.parent() != Some(&folder) {
                folder = destination.parent().unwrap_or(root).into();
                is_new_folder = !folder.exists();
                yard_os::fs::create_dir(&folder)?;
            }
            if !is_new_folder {
                self.remove_conflicts(file, &destination)?;
            }
            copy_one(&origin, &destination, mapping)?;
        }
        sync_file_system(root)
    }

    /// Removes the destination, which may be a hard link into uv's cache, and any journal left by another database.
    fn remove_conflicts(&self, file: &Path, destination: &Path) -> io::Result<()> {
        let with = |path: &Path, suffix: &str| {
            let mut journal = path.to_owned();
            journal.as_mut_os_string().push(suffix);
            journal
        };
        let foreign = JOURNAL_SUFFIXES.into_iter().filter(|suffix| !self.files.contains(&with(file, suffix)));
        for path in foreign.map(|suffix| with(destination, suffix)).chain([destination.into()]) {
            if path.symlink_metadata().is_ok_and(|it| !it.is_dir()) {
                ignore_missing(fs_err::remove_file(path))?;
            }
        }
        Ok(())
    }
}

/// Maps paths in one install to those in another, which may use another Python version.
pub(super) struct PathMapping {
    /// The source folder as given and canonicalised, since a server's links may use either.
    from: [PathBuf; 2],
    to: PathBuf,
    pythons: Option<(PathBuf, PathBuf)>,
}

impl PathMapping {
    pub fn new(from: &Path, to: &Path) -> PathMapping {
        PathMapping {
            from: [from.into(), from.canonicalize().unwrap_or_else(|_| from.into())],
            to: to.into(),
            pythons: python_folder(from).zip(python_folder(to)),
        }
    }

    pub fn place(&self, file: &Path) -> PathBuf {
        let moved = self.pythons.as_ref().and_then(|(old, new)| Some(new.join(file.strip_prefix(old).ok()?)));
        moved.unwrap_or_else(|| file.into())
    }

    /// Rewrites a link target inside the source install to point into the destination.
    pub fn link_target(&self, target: PathBuf) -> PathBuf {
        let inside = self.from.iter().find_map(|from| target.strip_prefix(from).ok());
        inside.map(|file| self.to.join(self.place(file))).unwrap_or(target)
    }
}

fn copy_one(origin: &Path, destination: &Path, mapping: &PathMapping) -> io::Result<()> {
    let metadata = fs_err::symlink_metadata(origin)?;
    if metadata.is_dir() {
        yard_os::fs::create_dir(destination)
    } else if metadata.is_symlink() {
        fs_err::os::unix::fs::symlink(mapping.link_target(fs_err::read_link(origin)?), destination)
    } else {
        fs_err::copy(origin, destination)?;
        File::open(destination)?.set_modified(metadata.modified()?)
    }
}
