//! One server's installs, and the files that the server created in them.
//!
//! | Path in the data directory | Holds |
//! | --- | --- |
//! | `packages/<folder>/<version>/` | An install. Its `.mcpyard/` has the marker and the list of shipped files |
//! | `locks/<folder>/<version>.json` | The dependencies that were resolved. It outlives the install |
//! | `kept/<folder>/` | Sets of files that gave way to another. Nothing ever deletes them |
//!
//! `versions.json` says which folder an entry's package has. It is named after the server that first had it.

mod carry;
mod contents;
mod file_set;
mod links;
mod marker;
mod site;
mod turn;
mod unused;

use std::io;
use std::path::{Path, PathBuf};

use crate::{Package, check_version};
use contents::Contents;
use marker::Marker;

pub(crate) use contents::is_code;
pub use file_set::FileSet;
pub use marker::{Install, Node};
pub(crate) use marker::{Lock, Resolution};
pub(crate) use site::Site;
pub(crate) use turn::Turn;
pub use unused::UnusedInstall;

/// The folder, inside an install, of what mcpyard knows about it.
const RECORDS: &str = ".mcpyard";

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
            .filter(|_| !carry::is_provisional(&dir))?
            .install(&dir, package, version)
            .ok()
    }

    /// Deletes every other version. A set of files that no kept version took over is moved to `kept/`.
    pub fn prune(&self, keep: &[&str]) -> io::Result<()> {
        for name in self.versions() {
            let version = site::version_of(&name);
            // A version whose turn is taken is being installed.
            if !keep.contains(&version)
                && let Some(_turn) = Turn::take(&self.turn_file(version))?
            {
                self.retire(&self.dir(&name), |peer| keep.contains(&peer) && self.dir(peer).exists())?;
            }
        }
        Ok(())
    }

    /// Deletes a version that never came up, with its lock, so that the next attempt resolves afresh.
    pub fn forget(&self, version: &str) -> io::Result<()> {
        self.retire(&self.dir(version), |peer| self.dir(peer).exists())?;
        ignore_missing(fs_err::remove_file(self.lock_file(version)))
    }

    /// The folder of its installs.
    pub fn path(&self) -> &Path {
        &self.installs
    }

    /// The sets of files that have given way to another, each as a folder.
    pub fn kept_sets(&self) -> Vec<PathBuf> {
        let folders = self.kept.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
        let mut whole: Vec<_> = folders.filter(|folder| !name_of(folder).starts_with('.')).collect();
        whole.sort();
        whole
    }

    /// Deletes one install. `survives` tells whether a version that took over its files stays.
    fn retire(&self, dir: &Path, survives: impl Fn(&str) -> bool) -> io::Result<()> {
        if !dir.is_dir() {
            return Ok(());
        }
        if !site::is_disposable(dir) {
            let Ok(Some(contents)) = Contents::read(dir) else {
                // With no list of the shipped files, any of them may be the server's.
                return fs_err::rename(dir, self.new_kept_folder(dir)?);
            };
            self.irreplaceable(&contents, survives)?.map(|files| self.keep_aside(&files)).transpose()?;
        }
        delete_install(dir)
    }

    /// What would be lost with an install: its set, unless that lives on, and any edit to its code.
    fn irreplaceable(
        &self,
        contents: &Contents,
        survives: impl Fn(&str) -> bool,
    ) -> io::Result<Option<FileSet>> {
        let mut files = carry::files_of(contents)?;
        if carry::is_provisional(&contents.dir) || carry::is_superseded(&files, survives)? {
            files.files.clear();
        }
        files.files.extend(contents.changes()?.into_iter().filter(|file| contents.ships_code_at(file)));
        Ok(Some(files).filter(|files| !files.is_empty()))
    }

    /// Copies a set to a new folder under `kept/`. That folder is hidden until it is whole.
    fn keep_aside(&self, files: &FileSet) -> io::Result<PathBuf> {
        let folder = self.new_kept_folder(&files.root)?;
        let staged = folder.with_file_name(format!(".{}", name_of(&folder)));
        fs_err::rename(&folder, &staged)?;
        files.copy_for(&staged, &folder, |_| true)?;
        fs_err::rename(staged, &folder)?;
        fs_err::File::open(&self.kept)?.sync_all()?;
        Ok(folder)
    }

    fn new_kept_folder(&self, dir: &Path) -> io::Result<PathBuf> {
        yard_os::fs::create_dir(&self.kept)?;
        let prefix = format!("{}-{}-", name_of(dir), jiff::Timestamp::now().strftime("%Y%m%dT%H%M%SZ"));
        Ok(tempfile::Builder::new().prefix(&prefix).tempdir_in(&self.kept)?.keep())
    }

    pub fn dir(&self, version: &str) -> PathBuf {
        self.installs.join(version)
    }

    fn lock_file(&self, version: &str) -> PathBuf {
        self.locks.join(format!("{version}.json"))
    }

    fn turn_file(&self, version: &str) -> PathBuf {
        self.locks.join(format!("{version}.turn"))
    }
}

fn delete_install(dir: &Path) -> io::Result<()> {
    // Renamed first, so that a half-deleted install never passes for a whole one.
    let trash = site::trash_for(dir);
    if trash != dir {
        remove_tree(&trash)?;
        fs_err::rename(dir, &trash)?;
    }
    remove_tree(&trash)
}

/// Installers run in another working directory.
pub(crate) fn absolute(path: &Path) -> PathBuf {
    std::path::absolute(path).unwrap_or_else(|_| path.into())
}

pub(crate) fn remove_tree(dir: &Path) -> io::Result<()> {
    ignore_missing(fs_err::remove_dir_all(dir))
}

fn ignore_missing(outcome: io::Result<()>) -> io::Result<()> {
    outcome.or_else(|error| if error.kind() == io::ErrorKind::NotFound { Ok(()) } else { Err(error) })
}

fn name_of(dir: &Path) -> String {
    dir.file_name().unwrap_or_default().to_string_lossy().into_owned()
}
