//! One user's copy of a package's own folders, where its server may keep files. Dependencies are not copied.
//!
//! The copy in use is `current`. For another version a new one is staged beside it, and takes over its data.

use std::io;
use std::path::{Path, PathBuf};

use super::contents::Contents;
use super::migrate::{files_of, link_old_memory_name};
use super::{Install, METADATA_DIR, ignore_missing};
use crate::Package;
use crate::layout::{is_cache, python_folder};

impl Install {
    /// Brings the copy in `user_folder` to this version, and returns each of its folders with the one that it stands for.
    /// It blocks. No process of the user may be running on another version.
    pub fn copy_for_user(
        &self,
        package: &Package,
        user_folder: &Path,
    ) -> io::Result<Vec<(PathBuf, PathBuf)>> {
        let folder = user_folder
            .join("packages")
            .join(self.dir.parent().and_then(Path::file_name).unwrap_or_default());
        let [current, staged, previous] = ["current", "staged", "previous"].map(|name| folder.join(name));
        let _lock = yard_os::fs::lock(&folder.join("lock"))?;
        if !current.exists() && previous.exists() {
            fs_err::rename(&previous, &current)?;
        }
        let mut own = crate::source::own_paths(package, &self.dir)?;
        own.retain(|path| !is_cache(path) && self.dir.join(path).is_dir());
        let origin = format!("{} {}", self.version, python_folder(&self.dir).unwrap_or_default().display());
        if !fs_err::read_to_string(origin_path(&current)).is_ok_and(|known| known == origin) {
            [&staged, &previous].into_iter().try_for_each(|it| ignore_missing(fs_err::remove_dir_all(it)))?;
            self.stage(&own, &staged, &current)?;
            yard_os::fs::write(&origin_path(&staged), origin.as_bytes())?;
            ignore_missing(fs_err::rename(&current, &previous))?;
            fs_err::rename(&staged, &current)?;
            // What cannot be deleted now is tried again at the next version.
            _ = fs_err::remove_dir_all(&previous);
        }
        Ok(own.iter().map(|path| (current.join(path), self.dir.join(path))).collect())
    }

    fn stage(&self, own: &[PathBuf], staged: &Path, current: &Path) -> io::Result<()> {
        own.iter().try_for_each(|path| yard_os::fs::create_dir(&staged.join(path)))?;
        let shared =
            Contents::read(&self.dir)?.ok_or_else(|| io::Error::other("its install is not complete"))?;
        for files in shared.as_shipped(own)? {
            files.copy_for(staged, &self.dir, |_| true)?;
        }
        let copy = Contents::record(staged, &[])?;
        if let Some(earlier) = Contents::read(current)? {
            files_of(&earlier)?.copy_for(staged, &self.dir, |place| !copy.ships_code_at(place))?;
        }
        link_old_memory_name(staged)
    }
}

fn origin_path(copy: &Path) -> PathBuf {
    copy.join(METADATA_DIR).join("origin")
}
