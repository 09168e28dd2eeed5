//! A lock that serializes edits to the files of a folder, across processes.

use std::cell::RefCell;
use std::fs::File;
use std::io;
use std::marker::PhantomData;
use std::path::{Path, PathBuf};

thread_local!(static HELD: RefCell<Vec<PathBuf>> = const { RefCell::new(Vec::new()) });

/// Locks the folder itself, so that the lock survives a file's rename and needs no lock file among the user's. It
/// is reentrant within a thread.
pub struct EditLock(Option<(File, PathBuf)>, PhantomData<*const ()>);

impl EditLock {
    pub(super) fn acquire(folder: &Path) -> io::Result<EditLock> {
        yard_os::fs::create_dir(folder)?;
        let folder = folder.canonicalize()?;
        if HELD.with_borrow(|held| held.contains(&folder)) {
            return Ok(EditLock(None, PhantomData));
        }
        let file = File::open(&folder)?;
        file.lock()?;
        HELD.with_borrow_mut(|held| held.push(folder.clone()));
        Ok(EditLock(Some((file, folder)), PhantomData))
    }

    /// Keeps other mcpyard processes from editing the server file and its `.env`. Returns `None` if the folder
    /// cannot be locked, in which case saving reports the error.
    pub fn for_server_file(path: &Path) -> Option<EditLock> {
        EditLock::acquire(std::path::absolute(path).ok()?.parent()?).ok()
    }
}

impl Drop for EditLock {
    fn drop(&mut self) {
        if let Some((file, folder)) = &self.0 {
            // Closing is not enough while a child that is being spawned shares the descriptor.
            _ = file.unlock();
            HELD.with_borrow_mut(|held| held.retain(|other| other != folder));
        }
    }
}
