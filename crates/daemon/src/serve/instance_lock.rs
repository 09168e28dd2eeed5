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

/// A hub on its way out first lets its calls finish, and then stops its servers.
const PREDECESSOR_PATIENCE: Duration = Duration::from_secs(30);

pub struct InstanceLock {
    data_dir: PathBuf,
    lock_path: PathBuf,
    lock_inode: u64,
    socket: PathBuf,
    /// While it is held, no front starts a hub in the gap between the old one and this.
    start_turn: Option<File>,
}

impl InstanceLock {
    /// `serve` takes over from a hub on demand.
    pub fn acquire(locations: &Locations, is_on_demand: bool) -> Result<InstanceLock> {
        let (lock_path, data_dir) = (locations.hub_lock()?, locations.data_dir.clone());
        let lock = yard_os::fs::open_private(&lock_path).context(UNUSABLE_DATA_DIR)?;
        let owners_part = fs_err::metadata(&data_dir)?.mode() & 0o700;
        _ = fs_err::set_permissions(&data_dir, PermissionsExt::from_mode(owners_part));
        let mut start_turn = None;
        if !is_on_demand {
            start_turn = Some(yard_os::fs::lock(&locations.start_lock()?).context(UNUSABLE_DATA_DIR)?);
            if HubClient::to_running_hub(locations)?.is_some() {
                // A file that this hub would refuse must not cost the user the running one.
                match ServerFile::load(&locations.config) {
                    Err(error) if !(error.is_missing_file() && locations.has_default_config()) => {
                        return Err(error.into());
                    }
                    _ => stop_hub(locations, true)?,
                };
            }
        }
        let deadline = Instant::now() + PREDECESSOR_PATIENCE;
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
        let lock_inode = lock.metadata()?.ino();
        yard_os::process::guardian::hold_lock(lock);
        Ok(InstanceLock { data_dir, lock_path, lock_inode, socket: locations.socket()?, start_turn })
    }

    pub fn listen(&mut self) -> Result<UnixListener> {
        // Under the lock, any socket there is a dead hub's.
        _ = std::fs::remove_file(&self.socket);
        let listener = UnixListener::bind(&self.socket)
            .with_context(|| format!("cannot listen on {}", self.socket.display()))?;
        fs_err::set_permissions(&self.socket, PermissionsExt::from_mode(0o600))?;
        self.start_turn = None;
        Ok(listener)
    }

    /// False once the data directory has been deleted, even if another has taken its place.
    pub fn holds(&self) -> bool {
        self.data_dir.is_dir() && self.lock_path.metadata().is_ok_and(|lock| lock.ino() == self.lock_inode)
    }
}

/// Whether another `serve` has this data directory.
pub fn is_served(locations: &Locations) -> bool {
    let running = HubClient::to_any_running_hub(locations).ok().flatten();
    let status =
        running.and_then(|mut line| line.ask::<Status>(Command::Status { name: None }, &mut |_| {}).ok());
    status.is_some_and(|status| !status.hub.is_on_demand)
}

impl Drop for InstanceLock {
    fn drop(&mut self) {
        if self.holds() {
            _ = std::fs::remove_file(&self.socket);
        }
    }
}
