//! One server's installs, and the files that the server created in them.
//!
//! | Path in the data directory | Holds |
//! | --- | --- |
//! | `packages/<server>/<version>/` | An install. Its `.mcpyard/` has the marker and the list of shipped files |
//! | `locks/<server>/<version>.json` | The dependencies that were resolved. It outlives the install |
//! | `kept/<server>/` | Created files that could not follow the server. Nothing ever deletes them |

mod carry;
mod contents;
mod marker;
mod site;
mod turn;

use std::io;
use std::path::{Path, PathBuf};

use crate::{Package, check_version};
use contents::Contents;
use marker::Marker;

pub use marker::{Install, Node};
pub(crate) use marker::{Lock, Resolution};
pub(crate) use site::Site;
pub(crate) use turn::Turn;

/// The folder, inside an install, of what mcpyard knows about it.
const RECORDS: &str = ".mcpyard";

#[derive(Clone, Debug)]
pub struct Shelf {
    installs: PathBuf,
    locks: PathBuf,
    kept: PathBuf,
}

impl Shelf {
    pub fn new(data_dir: &Path, server: &str) -> Self {
        let [installs, locks, kept] =
            ["packages", "locks", "kept"].map(|top| absolute(data_dir).join(top).join(server));
        Self { installs, locks, kept }
    }

    /// The install of `version`, if it is complete, is of this package, and still has its program.
    pub fn installed(&self, package: &Package, version: &str) -> Option<Install> {
        check_version(package.registry, version).ok()?;
        let dir = self.dir(version);
        Marker::usable(&dir, package)?.install(&dir, package, version).ok()
    }

    /// What the server made or changed in the install, as relative paths. Caches and edited code are left out.
    pub fn created_files(&self, version: &str) -> io::Result<Vec<PathBuf>> {
        let Some(contents) = Contents::read(&self.dir(version))? else { return Ok(Vec::new()) };
        contents.data()
    }

    /// Deletes every other version. Created files that no kept version received are moved to `kept/`.
    pub fn prune(&self, keep: &[&str]) -> io::Result<()> {
        if !self.installs.exists() {
            return Ok(());
        }
        for entry in fs_err::read_dir(&self.installs)? {
            let name = entry?.file_name().to_string_lossy().into_owned();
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

    /// Where created files go when they cannot follow the server.
    pub fn kept_dir(&self) -> &Path {
        &self.kept
    }

    /// Deletes one install. `survives` tells whether a version that has copies of its files stays.
    fn retire(&self, dir: &Path, survives: impl Fn(&str) -> bool) -> io::Result<()> {
        if !dir.is_dir() {
            return Ok(());
        }
        if !site::is_disposable(dir) {
            match Contents::read(dir) {
                Ok(Some(contents)) => {
                    self.keep_aside(dir, &carry::without_copy(&contents, survives)?).map(drop)?
                }
                // With no list of the shipped files, any of them may be the server's.
                _ => return fs_err::rename(dir, self.new_kept_folder(dir)?),
            }
        }
        // Renamed first, so that a half-deleted install never passes for a whole one.
        let trash = site::trash_for(dir);
        if trash != dir {
            remove_tree(&trash)?;
            fs_err::rename(dir, &trash)?;
        }
        remove_tree(&trash)
    }

    /// Copies `files` of the install in `dir` to a new folder under `kept/`, and returns the copies.
    fn keep_aside(&self, dir: &Path, files: &[PathBuf]) -> io::Result<Vec<PathBuf>> {
        let files: Vec<_> = files.iter().filter(|file| !dir.join(file).is_dir()).collect();
        if files.is_empty() {
            return Ok(Vec::new());
        }
        let folder = self.new_kept_folder(dir)?;
        let copy =
            |file| carry::copy(&dir.join(file), &folder.join(file), &folder).map(|_| folder.join(file));
        files.into_iter().map(copy).collect()
    }

    fn new_kept_folder(&self, dir: &Path) -> io::Result<PathBuf> {
        yard_disk::create_dir(&self.kept)?;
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
