//! Rewrites a file that the user also edits.

use std::fs::{File, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use rustix::fs::Access;
use sha2::{Digest, Sha256};

use super::EditLock;
use crate::error::Kind;
use crate::{Error, text};

/// A file as it was when opened. Saving keeps its mode, owner and links, and never overwrites a later change.
#[derive(Clone)]
pub struct UserFile {
    path: PathBuf,
    content: Option<String>,
}

impl UserFile {
    /// A missing file is empty, and is created with mode 0600 when saved.
    pub fn open(path: &Path) -> Result<Self, Error> {
        if text::is_pipe(path) {
            let message = "is a named pipe, which cannot be edited. Make the change in the program that serves it. \
                           For a secret, add it there and write ${NAME} in its place";
            return Err(Error::new(message).in_file(path));
        }
        Ok(Self { path: path.into(), content: text::read_if_present(path)? })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn exists(&self) -> bool {
        self.content.is_some()
    }

    pub fn text(&self) -> &str {
        self.content.as_deref().unwrap_or_default()
    }

    pub fn revision(&self) -> String {
        hex::encode(&Sha256::digest(self.text())[..16])
    }

    /// Why the file cannot be saved, if it cannot.
    pub fn read_only(&self) -> Option<String> {
        let target = self.target();
        let nearest = target.ancestors().find(|path| path.exists()).unwrap_or(Path::new("."));
        let shown = nearest.display();
        match rustix::fs::access(nearest, Access::WRITE_OK) {
            Err(rustix::io::Errno::ROFS) => Some(format!("{shown} is on a read-only file system")),
            Err(_) => Some(format!("this user has no permission to write {shown}")),
            // Root may write anything, but the mode still says what was meant.
            Ok(()) if nearest.metadata().is_ok_and(|it| it.permissions().readonly()) => {
                Some(format!("{shown} is marked read-only"))
            }
            Ok(()) => None,
        }
    }

    pub fn save(&mut self, text: &str) -> Result<(), Error> {
        if text == self.text() {
            return Ok(());
        }
        if let Some(reason) = self.read_only() {
            let message =
                format!("not changed, because {reason}. Make it writable, or edit it at its source");
            return Err(Error::new(message).in_file(&self.path));
        }
        let failed = |error: io::Error| Error::new(format!("cannot be written: {error}")).in_file(&self.path);
        let target = self.target();
        let folder = target.parent().unwrap_or(Path::new("/"));
        let _lock = EditLock::acquire(folder).map_err(failed)?;
        let staged = stage(&target, folder, text).map_err(failed)?;
        if text::read_if_present(&self.path)? != self.content {
            return Err(self.conflict());
        }
        match staged.map(|staged| staged.persist(&target).map_err(io::Error::from)) {
            Some(Ok(_)) => File::open(folder).and_then(|folder| folder.sync_all()),
            // Renaming over a bind-mounted file fails with EBUSY, so it is overwritten in place.
            Some(Err(error)) if error.kind() != io::ErrorKind::ResourceBusy => Err(error),
            _ => overwrite(&target, text),
        }
        .map_err(failed)?;
        self.content = Some(text.into());
        Ok(())
    }

    pub(super) fn conflict(&self) -> Error {
        let message = "was changed by something else meanwhile, so nothing was saved. Try again";
        Error::new(message).with_kind(Kind::Conflict).in_file(&self.path)
    }

    /// The file's path with symlinks followed, even if the last target does not exist yet.
    fn target(&self) -> PathBuf {
        let start = std::path::absolute(&self.path).unwrap_or_else(|_| self.path.clone());
        let follow = |link: &PathBuf| link.read_link().ok().map(|target| link.with_file_name(target));
        std::iter::successors(Some(start), follow).take(40).last().unwrap_or_default()
    }
}

/// Writes `text` to a temporary file that can be renamed over `target`. Returns `None` if a rename would break hard
/// links or change the owner, or the folder is not writable.
fn stage(target: &Path, folder: &Path, text: &str) -> io::Result<Option<tempfile::NamedTempFile>> {
    let old = target.metadata().ok();
    if old
        .as_ref()
        .is_some_and(|old| old.nlink() > 1 || rustix::fs::access(folder, Access::WRITE_OK).is_err())
    {
        return Ok(None);
    }
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    if let Some(old) = old {
        if std::os::unix::fs::fchown(file.as_file(), Some(old.uid()), Some(old.gid())).is_err() {
            return Ok(None);
        }
        file.as_file().set_permissions(Permissions::from_mode(old.mode()))?;
    }
    file.write_all(text.as_bytes())?;
    file.as_file().sync_all()?;
    Ok(Some(file))
}

/// Writes before it truncates, so that a reader never sees an empty file.
fn overwrite(target: &Path, text: &str) -> io::Result<()> {
    let mut file = File::options().write(true).open(target)?;
    file.write_all(text.as_bytes())?;
    file.set_len(text.len() as u64)?;
    file.sync_all()
}
