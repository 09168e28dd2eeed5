//! What a process does on the machine that the hub has to follow: the files that it writes, and the browsers
//! that it starts.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, SystemTime};

use parking_lot::Mutex;
use tokio::sync::Notify;
use tokio::task::spawn_blocking;
use yard_os::process::DetachedChildren;

use super::Process;
use crate::launch::{DataFile, WrittenFiles};

const BETWEEN_LOOKS: Duration = Duration::from_millis(100);
/// Files are stamped by a clock that moves in ticks.
const FILE_CLOCK_LAG: Duration = Duration::from_millis(10);

#[derive(Default)]
pub(super) struct SideEffects {
    /// False for most servers, whose calls then cost no look.
    is_followed: AtomicBool,
    /// When the first call since the last look began.
    called_at: Mutex<Option<SystemTime>>,
    call_ended: Notify,
    data_files: Mutex<Vec<DataFile>>,
    detached: tokio::sync::Mutex<Option<DetachedChildren>>,
}

impl SideEffects {
    pub fn call_began(&self) {
        if self.is_followed.load(Relaxed) {
            self.called_at.lock().get_or_insert_with(SystemTime::now);
        }
    }

    pub fn call_ended(&self) {
        if self.is_followed.load(Relaxed) {
            self.call_ended.notify_one();
        }
    }
}

impl Process {
    /// Before its spawn, so that what changes from now on can be told.
    pub(super) fn note_data_files(&self) {
        *self.side_effects.data_files.lock() = self.pool.launch.data_files();
    }

    /// A data file that changes while the server is at work is one that it writes, and no input of its lists.
    /// `since` is the start of a call or of the stop, and `None` for the server's own start.
    pub(super) fn note_written_files(&self, now: Vec<DataFile>, since: Option<SystemTime>) {
        let (server, mut before) = (self.pool.server(), self.side_effects.data_files.lock());
        let is_written =
            |file: &&DataFile| !before.contains(file) && since.is_none_or(|at| file.stamp.modified >= at);
        for file in now.iter().filter(is_written) {
            server.commons.written_files.change(|written| {
                let count =
                    written.servers.entry(server.name.clone()).or_default().entry(file.id).or_default();
                let raised =
                    if since.is_some() { WrittenFiles::PROOF.min(*count + 1) } else { WrittenFiles::PROOF };
                std::mem::replace(count, raised) != raised
            });
        }
        let is_followed = !now.is_empty() || self.pool.edition.settings.ends_detached_children;
        self.side_effects.is_followed.store(is_followed, Relaxed);
        *before = now;
    }

    /// Never ends.
    pub(super) async fn follow_side_effects<T>(self: &Arc<Self>) -> T {
        loop {
            self.side_effects.call_ended.notified().await;
            let called_at = self.side_effects.called_at.lock().take();
            if let Some(since) = called_at {
                self.find_written_files(since).await;
            }
            self.find_detached_children().await;
            tokio::time::sleep(BETWEEN_LOOKS).await;
        }
    }

    /// Lets `stop` end the server, and then ends what must not outlive it.
    pub(super) async fn stop_with_side_effects(self: &Arc<Self>, stop: impl Future) {
        self.find_detached_children().await;
        let stopping_at = SystemTime::now();
        stop.await;
        if let Some(detached) = self.side_effects.detached.lock().await.take() {
            detached.end().await;
        }
        self.find_written_files(stopping_at).await;
    }

    async fn find_written_files(self: &Arc<Self>, since: SystemTime) {
        let pool = self.pool.clone();
        if !self.side_effects.data_files.lock().is_empty()
            && let Ok(files) = spawn_blocking(move || pool.launch.data_files()).await
        {
            self.note_written_files(files, Some(since - FILE_CLOCK_LAG));
        }
    }

    async fn find_detached_children(&self) {
        if let Some(pid) = self.pid().filter(|_| self.pool.edition.settings.ends_detached_children) {
            let mut detached = self.side_effects.detached.lock().await;
            detached.get_or_insert_with(|| DetachedChildren::of(pid)).refresh().await;
        }
    }
}
