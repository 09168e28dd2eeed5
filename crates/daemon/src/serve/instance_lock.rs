//! One hub runs per data directory: the one that holds its lock and listens on its socket.

use std::fs::{File, TryLockError};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use tokio::net::UnixListener;
use yard_api::{Command, Status};
use yard_config::ServerFile;

use crate::client::{HubClient, stop_hub};
use crate::locations::{Locations, UNUSABLE_DATA_DIR};

/// How long to wait for the previous hub, which lets its calls finish and then stops its servers.
const LOCK_TIMEOUT: Duration = Duration::from_secs(30);

/// Dropping it unlinks the socket. The guardian keeps the lock itself until every server has exited.
pub struct InstanceLock {
    file: LockFile,
    socket: PathBuf,
    /// Held until this hub listens, so that no client starts a hub between the old one's exit and then.
    start_lock: Option<File>,
}

/// Identifies the file that was locked.
#[derive(Clone)]
pub struct LockFile {
    data_dir: PathBuf,
    path: PathBuf,
    inode: u64,
}

impl LockFile {
    /// False once the data directory has been deleted, even if another has taken its place.
    pub fn exists(&self) -> bool {
        self.data_dir.is_dir() && self.path.metadata().is_ok_and(|file| file.ino() == self.inode)
    }
}

impl InstanceLock {
    /// Waits for the lock. A hub in the foreground first stops one that was started on demand.
    pub fn acquire(locations: &Locations, is_on_demand: bool) -> Result<InstanceLock> {
        let (lock_path, data_dir) = (locations.hub_lock()?, locations.data_dir.clone());
        let lock = yard_os::fs::open_private(&lock_path).context(UNUSABLE_DATA_DIR)?;
        let owner_bits = fs_err::metadata(&data_dir)?.mode() & 0o700;
        _ = fs_err::set_permissions(&data_dir, PermissionsExt::from_mode(owner_bits));
        let mut start_lock = None;
        if !is_on_demand {
            start_lock = Some(yard_os::fs::lock(&locations.start_lock()?).context(UNUSABLE_DATA_DIR)?);
            if HubClient::to_running_hub(locations)?.is_some() {
                // Keep the running hub if this one would then fail on its server file.
                match ServerFile::load(&locations.config) {
                    Err(error) if !(error.is_missing_file() && locations.has_default_config()) => {
                        return Err(error.into());
                    }
                    _ => stop_hub(locations, true)?,
                };
            }
        }
        let deadline = Instant::now() + LOCK_TIMEOUT;
        loop {
            match lock.try_lock() {
                Ok(()) => break,
                Err(TryLockError::WouldBlock) if Instant::now() < deadline => {
                    std::thread::sleep(Duration::from_millis(10))
                }
                Err(TryLockError::WouldBlock) => bail!(
                    "another hub holds {} and does not answer. End its process, or choose another --data-dir",
                    lock_path.display()
                ),
                Err(TryLockError::Error(error)) => return Err(error).context(UNUSABLE_DATA_DIR),
            }
        }
        let file = LockFile { data_dir, path: lock_path, inode: lock.metadata()?.ino() };
        yard_os::process::guardian::hold_lock(lock);
        Ok(InstanceLock { file, socket: locations.socket()?, start_lock })
    }

    pub fn listen(&mut self) -> Result<UnixListener> {
        // Since we hold the lock, an existing socket was left by a dead hub.
        _ = std::fs::remove_file(&self.socket);
        let listener = UnixListener::bind(&self.socket)
            .with_context(|| format!("cannot listen on {}", self.socket.display()))?;
        fs_err::set_permissions(&self.socket, PermissionsExt::from_mode(0o600))?;
        self.start_lock = None;
        Ok(listener)
    }

    pub fn file(&self) -> &LockFile {
        &self.file
    }
}

/// Whether another `serve` has this data directory.
pub fn is_served(locations: &Locations) -> bool {
    let running = HubClient::to_any_running_hub(locations).ok().flatten();
    let status =
        running.and_then(|mut client| client.ask::<Status>(Command::Status { name: None }, &mut |_| {}).ok());
    status.is_some_and(|status| !status.hub.is_on_demand)
}

impl Drop for InstanceLock {
    fn drop(&mut self) {
        if self.file.exists() {
            _ = std::fs::remove_file(&self.socket);
        }
    }
}
