//! Watches the server file, `.env` and `keys.json`, and notices when the data directory is deleted.
//!
//! It watches their folders, because editors replace a file by renaming another over it.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use notify::event::{AccessKind, AccessMode, ModifyKind};
use notify::{Event, EventKind, RecommendedWatcher, RecursiveMode, Watcher};
use tokio::sync::Notify;
use tokio::task::spawn_blocking;
use tokio::time::timeout;
use yard_admin::Hub;
use yard_config::dotenv_path;

use super::instance_lock::LockFile;
use crate::locations::{Locations, real_path};

/// An editor saves in several steps, so changes are applied once no event has come for this long.
const DEBOUNCE: Duration = Duration::from_millis(300);
/// How often to look where events cannot be relied on. It also bounds the debouncing.
const POLL_INTERVAL: Duration = Duration::from_secs(2);

/// Applies changes to the hub, and returns when the data directory is gone.
pub async fn watch(hub: &Arc<Hub>, locations: &Locations, lock: LockFile) {
    let changed = Arc::new(Notify::new());
    let watcher = notify::recommended_watcher(event_handler(hub.clone(), locations, changed.clone())).ok();
    let mut scanner = Scanner { watcher, watched: BTreeSet::new(), locations: locations.clone(), lock };
    // Starting at `None` reloads the keys once: one may have changed before the socket could be told of it.
    let mut keys_modified = None;
    loop {
        let scan;
        (scan, scanner) = spawn_blocking(|| (scanner.scan(), scanner)).await.expect("a scan does not panic");
        let Some(scan) = scan else { return };
        let is_applied = hub.follow_files().await;
        if std::mem::replace(&mut keys_modified, scan.keys_modified) != keys_modified {
            _ = hub.reload_keys().await.inspect_err(|error| tracing::error!("{error}"));
        }
        match scan.watches_all && is_applied {
            true => changed.notified().await,
            false => _ = timeout(POLL_INTERVAL, changed.notified()).await,
        }
        let quiet = async { while timeout(DEBOUNCE, changed.notified()).await.is_ok() {} };
        _ = timeout(POLL_INTERVAL, quiet).await;
    }
}

/// The part of watching that touches the disk, and so runs on the blocking pool.
struct Scanner {
    /// `None` if the system has no watcher left to give.
    watcher: Option<RecommendedWatcher>,
    watched: BTreeSet<PathBuf>,
    locations: Locations,
    lock: LockFile,
}

struct Scan {
    watches_all: bool,
    keys_modified: Option<SystemTime>,
}

impl Scanner {
    /// Returns `None` if the data directory is gone.
    fn scan(&mut self) -> Option<Scan> {
        let keys = self.locations.data_dir.join("keys.json");
        let config = &self.locations.config;
        let files = [config.clone(), real_path(config), real_path(&dotenv_path(config)), keys.clone()];
        let folders = nearest_folders(&files);
        let watches_all =
            self.watcher.as_mut().is_some_and(|it| update_watches(it, &mut self.watched, folders));
        let keys_modified = keys.metadata().and_then(|keys| keys.modified()).ok();
        self.lock.exists().then_some(Scan { watches_all, keys_modified })
    }
}

/// For each file, its folder, or the nearest ancestor that exists.
fn nearest_folders(files: &[PathBuf]) -> BTreeSet<PathBuf> {
    let folders = files.iter().filter_map(|file| file.ancestors().skip(1).find(|folder| folder.is_dir()));
    folders.map(PathBuf::from).collect()
}

/// Makes `wanted` the watched folders. Returns false if one of them cannot be watched.
fn update_watches(
    watcher: &mut impl Watcher,
    watched: &mut BTreeSet<PathBuf>,
    wanted: BTreeSet<PathBuf>,
) -> bool {
    // FSEvents delivers a folder's whole tree, so a leftover watch on the home folder would keep waking the hub.
    watched.difference(&wanted).for_each(|folder| _ = watcher.unwatch(folder));
    *watched = wanted;
    // Watching a folder again replaces its watch, and so picks up a folder that was deleted and made anew.
    let failed = watched.iter().filter(|folder| watcher.watch(folder, RecursiveMode::NonRecursive).is_err());
    failed.count() == 0
}

/// The handler runs on the watcher's own thread.
fn event_handler(
    hub: Arc<Hub>,
    locations: &Locations,
    changed: Arc<Notify>,
) -> impl FnMut(notify::Result<Event>) + use<> {
    let (files, data_dir) =
        ([locations.config.clone(), dotenv_path(&locations.config)], locations.data_dir.clone());
    move |event| {
        let Ok(event) = event else { return changed.notify_one() };
        let saving = is_saving(&event, &files).inspect(|is_saving| hub.note_saving(*is_saving));
        let is_own_log = |path: &PathBuf| {
            path.starts_with(&data_dir) && path.extension().is_some_and(|it| it == "jsonl" || it == "log")
        };
        let is_noise = event.kind.is_access() || (!event.need_rescan() && event.paths.iter().all(is_own_log));
        if saving.is_some() || !is_noise {
            changed.notify_one();
        }
    }
}

/// `Some(true)` if the event is a write to one of `files`, and `Some(false)` if their writer closes one.
/// Only Linux reports the close, so elsewhere this is always `None`.
fn is_saving(event: &Event, files: &[PathBuf]) -> Option<bool> {
    let is_saving = match event.kind {
        EventKind::Modify(ModifyKind::Data(_)) if cfg!(target_os = "linux") => true,
        EventKind::Access(AccessKind::Close(AccessMode::Write)) => false,
        _ => return None,
    };
    let is_watched = |path: &PathBuf| {
        files
            .iter()
            .any(|file| path == file || (path.extension() == file.extension() && *path == real_path(file)))
    };
    event.paths.iter().any(is_watched).then_some(is_saving)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn watches_do_not_pile_up_and_move_to_a_folder_once_it_exists() {
        let home = tempfile::tempdir().unwrap();
        let (folder, mut watched) = (home.path().join("config"), BTreeSet::new());
        let mut watcher = notify::recommended_watcher(|_| {}).unwrap();
        let mut watches_after_update = || {
            assert!(update_watches(&mut watcher, &mut watched, nearest_folders(&[folder.join("file")])));
            Vec::from_iter(watcher.watched_paths().unwrap().into_iter().map(|it| it.path))
        };
        (0..3).for_each(|_| assert_eq!(watches_after_update(), [home.path()]));
        std::fs::create_dir(&folder).unwrap();
        assert_eq!(watches_after_update(), [folder.as_path()]);
    }
}
