//! One server's installs, and the files that the server created in them.
//!
//! | Path in the data directory | Holds |
//! | --- | --- |
//! | `packages/<folder>/<version>/` | An install. Its `.mcpyard/` has the marker and the list of shipped files |
//! | `locks/<folder>/<version>.json` | The dependencies that were resolved. It outlives the install |
//! | `kept/<folder>/` | Backups of data that a migration replaced. Nothing ever deletes them |
//!
//! `versions.json` says which folder an entry's package has. It is named after the server that first had it.

mod contents;
mod file_lock;
mod file_set;
mod links;
mod marker;
mod migrate;
mod transaction;
mod unused;

use std::io;
use std::path::{Path, PathBuf};

use crate::{Package, check_version};
pub(crate) use contents::Contents;
use marker::Marker;

pub(crate) use file_lock::FileLock;
pub use file_set::FileSet;
pub use marker::{Install, Node};
pub(crate) use marker::{Lockfile, Resolution};
pub(crate) use migrate::{files_of, link_old_memory_name};
pub(crate) use transaction::{Transaction, Tree};
pub use unused::UnusedInstall;

/// The folder inside each install that holds mcpyard's own files.
pub(crate) const METADATA_DIR: &str = ".mcpyard";

#[derive(Clone, Debug)]
pub struct InstallDir {
    installs: PathBuf,
    locks: PathBuf,
    kept: PathBuf,
}

impl InstallDir {
    pub fn new(data_dir: &Path, folder: &str) -> Self {
        let [installs, locks, kept] =
            ["packages", "locks", "kept"].map(|top| absolute(data_dir).join(top).join(folder));
        Self { installs, locks, kept }
    }

    /// The install of `version`, if it is complete, is of this package, and still has its program.
    pub fn installed(&self, package: &Package, version: &str) -> Option<Install> {
        check_version(package.registry, version).ok()?;
        let dir = self.dir(version);
        Marker::usable(&dir, package)
            .filter(|_| !migrate::is_provisional(&dir))?
            .install(&dir, package, version)
            .ok()
    }

    /// Deletes every version but those in `keep`. Data that no kept version has a copy of is backed up to `kept/`.
    pub fn prune(&self, keep: &[&str]) -> io::Result<()> {
        for name in self.versions() {
            let version = transaction::version_of(&name);
            // A version whose lock is held is being installed.
            if !keep.contains(&version)
                && let Some(_lock) = FileLock::take(&self.install_lock_file(version))?
            {
                self.remove_install(&self.dir(&name), |peer| {
                    keep.contains(&peer) && self.dir(peer).exists()
                })?;
            }
        }
        Ok(())
    }

    /// Deletes a version that never started, with its lockfile, so that the next attempt resolves afresh.
    pub fn forget(&self, version: &str) -> io::Result<()> {
        self.remove_install(&self.dir(version), |peer| self.dir(peer).exists())?;
        yard_os::fs::remove_document(&self.lockfile(version)).map(drop)
    }

    /// The folder of its installs.
    pub fn path(&self) -> &Path {
        &self.installs
    }

    /// The backups under `kept/`, each a folder.
    pub fn kept_sets(&self) -> Vec<PathBuf> {
        let folders = self.kept.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
        let mut whole: Vec<_> = folders.filter(|folder| !name_of(folder).starts_with('.')).collect();
        whole.sort();
        whole
    }

    /// Deletes one install, backing up its data first if need be. `survives` says whether a given version will remain.
    fn remove_install(&self, dir: &Path, survives: impl Fn(&str) -> bool) -> io::Result<()> {
        if !dir.is_dir() {
            return Ok(());
        }
        if !transaction::is_disposable(dir) {
            let Ok(Some(contents)) = Contents::read(dir) else {
                // With no list of the shipped files, any of them may be the server's.
                return fs_err::rename(dir, self.new_backup_folder(dir)?);
            };
            self.files_to_preserve(&contents, survives)?.map(|files| self.back_up(&files)).transpose()?;
        }
        delete_install(dir)
    }

    /// What deleting an install would lose: its data, unless a surviving version has a copy, and any edit to its code.
    fn files_to_preserve(
        &self,
        contents: &Contents,
        survives: impl Fn(&str) -> bool,
    ) -> io::Result<Option<FileSet>> {
        let mut files = migrate::files_of(contents)?;
        if migrate::is_provisional(&contents.dir) || migrate::is_superseded(&files, survives)? {
            files.files.clear();
        }
        files.files.extend(contents.changes()?.into_iter().filter(|file| contents.ships_code_at(file)));
        Ok(Some(files).filter(|files| !files.is_empty()))
    }

    /// Copies the files to a new folder under `kept/`, which is hidden until the copy is complete.
    fn back_up(&self, files: &FileSet) -> io::Result<PathBuf> {
        let folder = self.new_backup_folder(&files.root)?;
        let staged = folder.with_file_name(format!(".{}", name_of(&folder)));
        fs_err::rename(&folder, &staged)?;
        files.copy_for(&staged, &folder, |_| true)?;
        fs_err::rename(staged, &folder)?;
        fs_err::File::open(&self.kept)?.sync_all()?;
        Ok(folder)
    }

    fn new_backup_folder(&self, dir: &Path) -> io::Result<PathBuf> {
        yard_os::fs::create_dir(&self.kept)?;
        let prefix = format!("{}-{}-", name_of(dir), jiff::Timestamp::now().strftime("%Y%m%dT%H%M%SZ"));
        Ok(tempfile::Builder::new().prefix(&prefix).tempdir_in(&self.kept)?.keep())
    }

    pub fn dir(&self, version: &str) -> PathBuf {
        self.installs.join(version)
    }

    fn lockfile(&self, version: &str) -> PathBuf {
        self.locks.join(format!("{version}.json"))
    }

    fn install_lock_file(&self, version: &str) -> PathBuf {
        self.locks.join(format!("{version}.turn"))
    }
}

fn delete_install(dir: &Path) -> io::Result<()> {
    // Renamed first, so that a half-deleted install never passes for a whole one.
    let trash = transaction::trash_for(dir);
    if trash != dir {
        remove_tree(&trash)?;
        fs_err::rename(dir, &trash)?;
    }
    remove_tree(&trash)
}

/// Paths must be absolute, because installers run in another working directory.
pub(crate) fn absolute(path: &Path) -> PathBuf {
    std::path::absolute(path).unwrap_or_else(|_| path.into())
}

pub(crate) fn remove_tree(dir: &Path) -> io::Result<()> {
    ignore_missing(fs_err::remove_dir_all(dir))
}

pub(crate) fn ignore_missing(outcome: io::Result<()>) -> io::Result<()> {
    outcome.or_else(|error| if error.kind() == io::ErrorKind::NotFound { Ok(()) } else { Err(error) })
}

fn name_of(dir: &Path) -> String {
    dir.file_name().unwrap_or_default().to_string_lossy().into_owned()
}
