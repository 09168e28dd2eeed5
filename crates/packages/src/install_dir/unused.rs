//! Frees the space of an install that no entry runs, and leaves the server's files where they are.

use std::io;
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use super::contents::{Contents, manifest_path};
use super::marker::Marker;
use super::{FileSet, InstallDir, Turn, carry, delete_install, ignore_missing, site};

pub struct UnusedInstall {
    pub dir: PathBuf,
    /// What deleting it frees.
    pub bytes: u64,
    /// What stays, to be found again if the entry comes back.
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
    /// The names of its folders, each of which is a version or on its way to being one.
    pub fn versions(&self) -> Vec<String> {
        let folders = self.installs.read_dir().into_iter().flatten().flatten();
        let mut names: Vec<_> = folders.filter_map(|entry| entry.file_name().into_string().ok()).collect();
        names.sort();
        names
    }

    /// `None` where nothing can be freed, or where nothing tells the server's files from the shipped ones.
    /// `is_current` says that its files are the server's, whatever copies exist.
    pub fn unused(&self, version: &str, is_current: bool) -> io::Result<Option<UnusedInstall>> {
        let dir = self.dir(version);
        let mut kept = None;
        if !site::is_disposable(&dir) {
            let Ok(Some(contents)) = Contents::read(&dir) else { return Ok(None) };
            kept = self.irreplaceable(&contents, |peer| !is_current && self.dir(peer).exists())?;
        }
        let mut unused = UnusedInstall { dir, bytes: 0, kept };
        let files =
            unused.deletable().filter_map(|entry| entry.metadata().ok()).filter(|file| file.is_file());
        unused.bytes = files.map(|file| file.len()).sum();
        Ok((unused.bytes > 0 || !unused.has_data()).then_some(unused))
    }

    /// Returns false if that version is being installed.
    pub fn delete_unused(&self, version: &str, unused: &UnusedInstall) -> io::Result<bool> {
        let Some(_turn) = Turn::take(&self.turn_file(site::version_of(version)))? else { return Ok(false) };
        if !unused.has_data() {
            delete_install(&unused.dir)?;
            _ = std::fs::remove_dir(&self.installs);
            return Ok(true);
        }
        carry::recover(&unused.dir)?;
        // First, so that what is left never passes for a whole install.
        ignore_missing(fs_err::remove_file(Marker::path(&unused.dir)))?;
        for entry in unused.deletable() {
            match entry.file_type().is_dir() {
                // One that holds data stays.
                true => _ = std::fs::remove_dir(entry.path()),
                false => ignore_missing(fs_err::remove_file(entry.path()))?,
            }
        }
        Ok(true)
    }
}
