//! A file lock that an async task can wait for, and give up waiting for.

use std::fs::{File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use crate::blocking;

pub(crate) struct FileLock(File);

impl FileLock {
    pub fn take(path: &Path) -> io::Result<Option<Self>> {
        let file = yard_os::fs::open_private(path)?;
        match file.try_lock() {
            Ok(()) => Ok(Some(Self(file))),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(error),
        }
    }

    pub async fn wait(path: PathBuf) -> io::Result<Self> {
        loop {
            let path = path.clone();
            if let Some(lock) = blocking(move || Self::take(&path)).await? {
                return Ok(lock);
            }
            tokio::time::sleep(Duration::from_millis(100)).await;
        }
    }
}

impl Drop for FileLock {
    /// Closing is not enough while a child that is being spawned shares the descriptor.
    fn drop(&mut self) {
        let _ = self.0.unlock();
    }
}
