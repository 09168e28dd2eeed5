//! Restarts a pool's processes when the files that its entry's `watch` names change.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::{Arc, Weak};
use std::time::Duration;

use notify::{RecommendedWatcher, RecursiveMode, Watcher};
use tokio::sync::Notify;
use tokio::time::timeout;

use crate::launch::{MAX_SCANNED_ENTRIES, WatchedFiles};
use crate::pools::follow_inputs;
use crate::revision::Pool;
use crate::server::Server;

/// A save or a build writes in several steps, so files are read once no event has come for this long.
const DEBOUNCE: Duration = Duration::from_millis(200);
/// How often to look where events cannot be relied on. It also bounds the debouncing.
const POLL_INTERVAL: Duration = Duration::from_secs(2);

/// The task does not keep the pool alive, and ends with it.
pub(crate) fn restart_on_changes(server: Arc<Server>, pool: Arc<Pool>) -> impl Future<Output = Option<()>> {
    pool.launch.watched.dropped.clone().run_until_cancelled_owned(follow(server, Arc::downgrade(&pool)))
}

async fn follow(server: Arc<Server>, pool: Weak<Pool>) {
    let mut scanner = Scanner::default();
    let changed = scanner.changed.clone();
    while let Some(pool) = pool.upgrade() {
        scanner = server
            .on_disk(move |server| {
                scanner.apply_changes(server, &pool);
                scanner
            })
            .await;
        match scanner.sees_every_change {
            true => changed.notified().await,
            false => _ = timeout(POLL_INTERVAL, changed.notified()).await,
        }
        let quiet = async { while timeout(DEBOUNCE, changed.notified()).await.is_ok() {} };
        _ = timeout(POLL_INTERVAL, quiet).await;
    }
}

/// The part of watching that touches the disk.
#[derive(Default)]
struct Scanner {
    changed: Arc<Notify>,
    /// `None` while the system has no watcher left to give.
    watcher: Option<RecommendedWatcher>,
    folders: BTreeSet<PathBuf>,
    sees_every_change: bool,
    /// Of the files at the last scan.
    digest: Option<u64>,
}

impl Scanner {
    fn apply_changes(&mut self, server: &Server, pool: &Arc<Pool>) {
        let log = |text: &str| server.journal().log(&server.name, &format!("mcpyard: {text}"));
        let (digest, is_cut_short) = self.scan(&pool.launch.watched);
        match self.digest.replace(digest) {
            None if is_cut_short => {
                log(&format!("`watch` sees only a pattern's first {MAX_SCANNED_ENTRIES} files. Narrow it"))
            }
            Some(earlier) if earlier != digest => {
                log("a watched file has changed, so it is restarted");
                let inputs = follow_inputs(server, pool);
                server.update(|lifecycle, now| lifecycle.watched_files_changed(pool, inputs, now));
            }
            _ => {}
        }
    }

    /// Returns the files' digest, and whether there were too many.
    fn scan(&mut self, files: &WatchedFiles) -> (u64, bool) {
        let scan = files.scan();
        let (digest, changed) = (scan.digest(), self.changed.clone());
        let on_event = move |event: notify::Result<notify::Event>| {
            if !event.is_ok_and(|event| event.kind.is_access()) {
                changed.notify_one();
            }
        };
        self.watcher = self.watcher.take().or_else(|| notify::recommended_watcher(on_event).ok());
        self.sees_every_change = self.watcher.as_mut().is_some_and(|watcher| {
            self.folders.difference(&scan.folders).for_each(|folder| _ = watcher.unwatch(folder));
            // Each is watched anew, as a build may have deleted it and made it again.
            scan.folders.iter().filter(|it| watcher.watch(it, RecursiveMode::NonRecursive).is_err()).count()
                == 0
        });
        self.folders = scan.folders;
        // What changed between the scan and the start of a watch has caused no event.
        let again = files.scan();
        if again.digest() != digest || again.folders != self.folders {
            self.changed.notify_one();
        }
        (digest, scan.is_cut_short)
    }
}
