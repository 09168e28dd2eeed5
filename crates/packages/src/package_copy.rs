//! A copy of a package's own folders, where its server may keep files: for one user, or on the replicas' volume.
//! Dependencies are not copied.
//!
//! The copy in use is `current`. For another version a new one is staged beside it, and takes over its data.

use std::io;
use std::path::{Path, PathBuf};

use crate::Package;
use crate::install_dir::{Contents, Install, METADATA_DIR, files_of, ignore_missing, link_old_memory_name};
use crate::layout::{is_cache, python_folder};

/// No other version takes its place until it is dropped.
pub struct PackageCopy {
    /// Each with the one that it stands for.
    pub folders: Vec<(PathBuf, PathBuf)>,
    _in_use: std::fs::File,
}

impl Install {
    /// Brings the copy in `own_folder` to this version. It blocks. While a process on any replica has it in
    /// another, the error is [`io::ErrorKind::WouldBlock`].
    pub fn copy_into(&self, package: &Package, own_folder: &Path) -> io::Result<PackageCopy> {
        let folder = self.copies_in(own_folder);
        let [current, staged, previous] = ["current", "staged", "previous"].map(|name| folder.join(name));
        let _lock = yard_os::fs::lock(&folder.join("lock"))?;
        let in_use = yard_os::fs::open_private(&folder.join("in-use"))?;
        if !current.exists() && previous.exists() {
            fs_err::rename(&previous, &current)?;
        }
        let mut own = crate::source::own_paths(package, &self.dir)?;
        own.retain(|path| !is_cache(path) && self.dir.join(path).is_dir());
        let origin = format!("{} {}", self.version, python_folder(&self.dir).unwrap_or_default().display());
        if !fs_err::read_to_string(origin_path(&current)).is_ok_and(|known| known == origin) {
            in_use.try_lock()?;
            [&staged, &previous].into_iter().try_for_each(|it| ignore_missing(fs_err::remove_dir_all(it)))?;
            self.stage(&own, &staged, &current)?;
            yard_os::fs::write(&origin_path(&staged), origin.as_bytes())?;
            ignore_missing(fs_err::rename(&current, &previous))?;
            fs_err::rename(&staged, &current)?;
            // What cannot be deleted now is tried again at the next version.
            _ = fs_err::remove_dir_all(&previous);
        }
        in_use.lock_shared()?;
        let folders = own.iter().map(|path| (current.join(path), self.dir.join(path))).collect();
        Ok(PackageCopy { folders, _in_use: in_use })
    }

    /// Makes such a copy, with the files that its server has kept in this install.
    pub fn copy_with_files(&self, package: &Package, folder: &Path) -> io::Result<()> {
        self.copy_into(package, folder)?;
        let contents =
            Contents::read(&self.dir)?.ok_or_else(|| io::Error::other("its install is not complete"))?;
        files_of(&contents)?.copy_for(&self.copies_in(folder).join("current"), &self.dir, |_| true)
    }

    fn copies_in(&self, folder: &Path) -> PathBuf {
        folder.join("packages").join(self.dir.parent().and_then(Path::file_name).unwrap_or_default())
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
