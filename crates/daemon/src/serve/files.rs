//! Follows the server file, `.env` and `keys.json`, and notices when the data directory is deleted.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use notify::event::{AccessKind, AccessMode, ModifyKind};
use notify::{Event, EventKind, RecursiveMode, Watcher};
use tokio::sync::Notify;
use tokio::time::timeout;
use yard_hub::Hub;

use super::instance_lock::InstanceLock;
use crate::locations::{Locations, real_path};

/// An editor saves in several steps.
const AT_REST_AFTER: Duration = Duration::from_millis(300);
/// Where the system has no watch left to give.
const LOOK_EVERY: Duration = Duration::from_secs(2);

/// Ends when the data directory is gone.
pub async fn watch(hub: &Arc<Hub>, locations: &Locations, lock: &InstanceLock) {
    let changed = Arc::new(Notify::new());
    let (signal, data_dir) = (changed.clone(), locations.data_dir.clone());
    let followed = [locations.config.clone(), yard_config::dotenv_path(&locations.config)];
    let saved_to = hub.clone();
    let mut watcher = notify::recommended_watcher(move |event: notify::Result<Event>| {
        if let Some(is_saving) = event.as_ref().ok().and_then(|event| is_saving(event, &followed)) {
            saved_to.note_saving(is_saving);
            signal.notify_one();
        }
        let is_own_record = |path: &PathBuf| {
            path.starts_with(&data_dir) && path.extension().is_some_and(|it| it == "jsonl" || it == "log")
        };
        if !event.is_ok_and(|event| {
            event.kind.is_access() || (!event.need_rescan() && event.paths.iter().all(is_own_record))
        }) {
            signal.notify_one();
        }
    });
    let keys_stamp = || locations.data_dir.join("keys.json").metadata().and_then(|keys| keys.modified()).ok();
    // A key may have been made or revoked after the hub read the file, and before its socket could hear of it.
    let mut keys_read = None;
    loop {
        // A folder may have been made or replaced since the last round.
        let mut watch = |folder: &Path| {
            watcher.as_mut().is_ok_and(|it| it.watch(folder, RecursiveMode::NonRecursive).is_ok())
        };
        let unwatched = folders(locations).into_iter().filter(|folder| !watch(folder)).count();
        if !lock.holds() {
            return;
        }
        let is_applied = hub.follow_files();
        if std::mem::replace(&mut keys_read, keys_stamp()) != keys_read {
            _ = hub.keyring().reload().inspect_err(|error| tracing::error!("{error}"));
        }
        match unwatched == 0 && is_applied {
            true => changed.notified().await,
            false => _ = timeout(LOOK_EVERY, changed.notified()).await,
        }
        let at_rest = async { while timeout(AT_REST_AFTER, changed.notified()).await.is_ok() {} };
        _ = timeout(LOOK_EVERY, at_rest).await;
    }
}

/// Whether the event begins or ends a save of one of `files`. Only Linux reports the end.
fn is_saving(event: &Event, files: &[PathBuf]) -> Option<bool> {
    let is_saving = match event.kind {
        EventKind::Modify(ModifyKind::Data(_)) if cfg!(target_os = "linux") => true,
        EventKind::Access(AccessKind::Close(AccessMode::Write)) => false,
        _ => return None,
    };
    let is_followed = |path: &PathBuf| {
        files
            .iter()
            .any(|file| path == file || (path.extension() == file.extension() && *path == real_path(file)))
    };
    event.paths.iter().any(is_followed).then_some(is_saving)
}

fn folders(locations: &Locations) -> BTreeSet<PathBuf> {
    let dotenv = yard_config::dotenv_path(&locations.config);
    let files = [
        locations.config.clone(),
        real_path(&locations.config),
        real_path(&dotenv),
        locations.data_dir.join("keys.json"),
    ];
    files
        .iter()
        .filter_map(|file| Some(file.ancestors().skip(1).find(|folder| folder.is_dir())?.into()))
        .collect()
}
