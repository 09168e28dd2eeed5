//! The files that a server keeps among its code. They are one set, which is only ever copied whole.

use std::collections::BTreeSet;
use std::fs::File;
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use sha2::{Digest, Sha256};

use super::contents::{fingerprint, is_code};
use super::ignore_missing;
use crate::source::python_folder;

/// A database's journal stands beside it, under its name and one of these. Neither is of use with another's.
const JOURNAL_SUFFIXES: [&str; 4] = ["-wal", "-shm", "-journal", ".wal"];

#[derive(Clone, Debug)]
pub struct FileSet {
    /// An install, or the folder in which `npx` or `uvx` has the package.
    pub(super) root: PathBuf,
    /// Files, links and empty folders, relative to `root`.
    pub(super) files: BTreeSet<PathBuf>,
}

impl FileSet {
    /// A shipped database of which only the journal has `changed` belongs to the set too.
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

    /// It changes with any write to the set.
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
        let route = Route::new(&other.root, &self.root);
        let has = |file: &PathBuf| {
            let (theirs, own) = (other.root.join(file), self.root.join(route.place(file)));
            match theirs.read_link() {
                Ok(target) => own.read_link().is_ok_and(|own| own == route.link_target(target)),
                Err(_) => {
                    fingerprint(&theirs).is_ok_and(|theirs| fingerprint(&own).is_ok_and(|own| own == theirs))
                }
            }
        };
        self.files.len() == other.files.len() && other.files.iter().all(has)
    }

    /// Copies the files whose place `may_take` accepts, and returns once they are on the disk.
    pub(super) fn copy_to(&self, root: &Path, may_take: impl Fn(&Path) -> bool) -> io::Result<()> {
        self.copy(root, &Route::new(&self.root, root), may_take)
    }

    /// Copies it into `staged`, which will be renamed to `root`.
    pub(super) fn copy_for(
        &self,
        staged: &Path,
        root: &Path,
        may_take: impl Fn(&Path) -> bool,
    ) -> io::Result<()> {
        self.copy(staged, &Route { to: root.into(), ..Route::new(&self.root, staged) }, may_take)
    }

    fn copy(&self, root: &Path, route: &Route, may_take: impl Fn(&Path) -> bool) -> io::Result<()> {
        let places = self.files.iter().map(|file| (file, route.place(file)));
        let (mut folder, mut is_new_folder) = (PathBuf::new(), false);
        for (file, place) in places.filter(|(_, place)| may_take(place)) {
            let (origin, destination) = (self.root.join(file), root.join(place));
            if destination.parent() != Some(&folder) {
                folder = destination.parent().unwrap_or(root).into();
                is_new_folder = !folder.exists();
                yard_os::fs::create_dir(&folder)?;
            }
            if !is_new_folder {
                self.make_room(file, &destination)?;
            }
            copy_one(&origin, &destination, route)?;
        }
        sync_file_system(root)
    }

    /// What stands there may be a hard link into uv's cache, or a journal of another database.
    fn make_room(&self, file: &Path, destination: &Path) -> io::Result<()> {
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

/// From a place in one tree to the same place in another, which may use another Python.
pub(super) struct Route {
    /// A server knows its folder by its real path.
    from: [PathBuf; 2],
    to: PathBuf,
    pythons: Option<(PathBuf, PathBuf)>,
}

impl Route {
    pub fn new(from: &Path, to: &Path) -> Route {
        Route {
            from: [from.into(), from.canonicalize().unwrap_or_else(|_| from.into())],
            to: to.into(),
            pythons: python_folder(from).zip(python_folder(to)),
        }
    }

    pub fn place(&self, file: &Path) -> PathBuf {
        let moved = self.pythons.as_ref().and_then(|(old, new)| Some(new.join(file.strip_prefix(old).ok()?)));
        moved.unwrap_or_else(|| file.into())
    }

    /// A link into the first tree has to lead into the second.
    pub fn link_target(&self, target: PathBuf) -> PathBuf {
        let inside = self.from.iter().find_map(|from| target.strip_prefix(from).ok());
        inside.map(|file| self.to.join(self.place(file))).unwrap_or(target)
    }
}

fn copy_one(origin: &Path, destination: &Path, route: &Route) -> io::Result<()> {
    let metadata = fs_err::symlink_metadata(origin)?;
    if metadata.is_dir() {
        yard_os::fs::create_dir(destination)
    } else if metadata.is_symlink() {
        fs_err::os::unix::fs::symlink(route.link_target(fs_err::read_link(origin)?), destination)
    } else {
        fs_err::copy(origin, destination)?;
        File::open(destination)?.set_modified(metadata.modified()?)
    }
}

/// One flush for all files. A flush for each takes many times as long as the copying.
pub(super) fn sync_file_system(folder: &Path) -> io::Result<()> {
    let folder = File::open(folder)?;
    #[cfg(target_os = "linux")]
    rustix::fs::syncfs(&folder)?;
    #[cfg(not(target_os = "linux"))]
    rustix::fs::sync();
    folder.sync_all()
}
