//! Frees the space of an install that no entry runs, and leaves the server's files where they are.

use std::io;
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use super::contents::{Contents, manifest_path};
use super::marker::Marker;
use super::{FileLock, FileSet, InstallDir, delete_install, ignore_missing, migrate, transaction};

pub struct UnusedInstall {
    pub dir: PathBuf,
    /// What deleting it frees.
    pub bytes: u64,
    /// The server's data, which stays in case the entry is added again.
    kept: Option<FileSet>,
}

impl UnusedInstall {
    pub fn has_data(&self) -> bool {
        self.kept.is_some()
    }

    fn deletable(&self) -> impl Iterator<Item = walkdir::DirEntry> {
        let stays = |path: &Path| {
            let file = path.strip_prefix(&self.dir).unwrap_or(path);
            self.kept
                .as_ref()
                .is_some_and(|kept| kept.files.contains(file) || path == manifest_path(&self.dir))
        };
        WalkDir::new(&self.dir)
            .contents_first(true)
            .into_iter()
            .flatten()
            .filter(move |entry| !stays(entry.path()))
    }
}

impl InstallDir {
    /// The names of the installs' folders, including staged and half-deleted ones.
    pub fn versions(&self) -> Vec<String> {
        let folders = self.installs.read_dir().into_iter().flatten().flatten();
        let mut names: Vec<_> = folders.filter_map(|entry| entry.file_name().into_string().ok()).collect();
        names.sort();
        names
    }

    /// What deleting `version` would free. `None` if nothing, or if no manifest separates data from shipped files.
    /// With `is_current`, its data stays even if another version has a copy.
    pub fn unused(&self, version: &str, is_current: bool) -> io::Result<Option<UnusedInstall>> {
        let dir = self.dir(version);
        let mut kept = None;
        if !transaction::is_disposable(&dir) {
            let Ok(Some(contents)) = Contents::read(&dir) else { return Ok(None) };
            kept = self.files_to_preserve(&contents, |peer| !is_current && self.dir(peer).exists())?;
        }
        let mut unused = UnusedInstall { dir, bytes: 0, kept };
        let files =
            unused.deletable().filter_map(|entry| entry.metadata().ok()).filter(|file| file.is_file());
        unused.bytes = files.map(|file| file.len()).sum();
        Ok((unused.bytes > 0 || !unused.has_data()).then_some(unused))
    }

    /// Returns false if that version is being installed.
    pub fn delete_unused(&self, version: &str, unused: &UnusedInstall) -> io::Result<bool> {
        let Some(_lock) = FileLock::take(&self.install_lock_file(transaction::version_of(version)))? else {
            return Ok(false);
        };
        if !unused.has_data() {
            delete_install(&unused.dir)?;
            _ = std::fs::remove_dir(&self.installs);
            return Ok(true);
        }
        migrate::recover(&unused.dir)?;
        // Remove the marker first, so that the remains never pass for a complete install.
        ignore_missing(fs_err::remove_file(Marker::path(&unused.dir)))?;
        for entry in unused.deletable() {
            match entry.file_type().is_dir() {
                // This fails, as intended, for a folder that holds data.
                true => _ = std::fs::remove_dir(entry.path()),
                false => ignore_missing(fs_err::remove_file(entry.path()))?,
            }
        }
        Ok(true)
    }
}
