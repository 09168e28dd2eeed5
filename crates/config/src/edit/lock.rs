//! One edit at a time among the files of a folder.

use std::cell::RefCell;
use std::fs::File;
use std::io;
use std::marker::PhantomData;
use std::path::{Path, PathBuf};

thread_local!(static HELD: RefCell<Vec<PathBuf>> = const { RefCell::new(Vec::new()) });

/// It is on the folder, so it outlives a rename and leaves nothing among the user's files. A thread that holds it
/// may take it again.
pub struct EditLock(Option<(File, PathBuf)>, PhantomData<*const ()>);

impl EditLock {
    pub(super) fn on(folder: &Path) -> io::Result<EditLock> {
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

    /// Keeps other programs from editing the server file and its `.env`. Where it cannot be had, saving says why.
    pub fn for_server_file(path: &Path) -> Option<EditLock> {
        EditLock::on(std::path::absolute(path).ok()?.parent()?).ok()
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
