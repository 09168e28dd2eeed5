//! Follows what a local process does on the machine: the data files that it writes, which are then no inputs of its
//! lists, and the browsers that it detaches, which must not outlive it.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, SystemTime};

use tokio::time::{sleep, timeout};
use yard_os::process::DetachedChildren;

use crate::launch::{DataFile, WrittenFiles};
use crate::pools::{drop_written_inputs, follow_inputs};
use crate::process::Process;
use crate::server::Server;

const MIN_SCAN_INTERVAL: Duration = Duration::from_millis(100);
/// Files are stamped by a clock that moves in ticks.
const FILE_CLOCK_LAG: Duration = Duration::from_millis(10);

pub(super) struct SideEffectScanner {
    server: Arc<Server>,
    process: Arc<Process>,
    /// As of the last scan.
    data_files: Arc<Vec<DataFile>>,
    detached: Option<DetachedChildren>,
}

impl SideEffectScanner {
    pub fn new(server: Arc<Server>, process: Arc<Process>) -> Self {
        SideEffectScanner { server, process, data_files: Arc::default(), detached: None }
    }

    /// Records the state of the server's files, and makes its work folder. Where that cannot be made, as on a
    /// read-only disk, it returns another folder to run in.
    pub async fn before_start(&mut self) -> Option<PathBuf> {
        let (process, cwd) = (self.process.clone(), self.process.pool.launch.cwd()?.to_owned());
        let (data_files, other_folder) = self
            .server
            .on_disk(move |server| {
                let (host, inputs) = (&server.services.host, follow_inputs(server, &process.pool));
                server.update(|lifecycle, _| lifecycle.slot_mut(&process).map(|slot| slot.inputs = inputs));
                let has_no_folder =
                    cwd == host.work_folder(&server.name) && yard_os::fs::create_dir(&cwd).is_err();
                (process.pool.launch.data_files(), has_no_folder.then(|| host.data_dir.clone()))
            })
            .await;
        self.data_files = Arc::new(data_files);
        other_folder
    }

    pub async fn after_start(&mut self) {
        if !self.process.pool.launch.is_remote() {
            self.scan_files(None).await;
        }
    }

    /// Never ends.
    pub async fn scan_after_calls<T>(&mut self) -> T {
        loop {
            if let Some(since) = self.process.side_effects.next_call().await {
                self.scan_files(Some(since)).await;
            }
            self.scan_detached().await;
            sleep(MIN_SCAN_INTERVAL).await;
        }
    }

    /// Lets `stop` end the server, and then ends what must not outlive it.
    pub async fn around_stop(&mut self, stop: impl Future) {
        self.scan_detached().await;
        let since = SystemTime::now();
        stop.await;
        if let Some(detached) = self.detached.take() {
            detached.end().await;
        }
        // Files on a hung mount must not keep the process from counting as gone.
        _ = timeout(Duration::from_secs(1), self.scan_files(Some(since))).await;
    }

    /// `since` is when a call or the stop began, and `None` after the server's own start.
    async fn scan_files(&mut self, since: Option<SystemTime>) {
        if since.is_some() && self.data_files.is_empty() {
            return;
        }
        let (process, before) = (self.process.clone(), self.data_files.clone());
        let files = self
            .server
            .on_disk(move |server| {
                let files = process.pool.launch.data_files();
                let is_written = |file: &&DataFile| {
                    !before.contains(file)
                        && since.is_none_or(|at| file.stamp.modified >= at - FILE_CLOCK_LAG)
                };
                files.iter().filter(is_written).for_each(|file| count_write(server, file, since.is_none()));
                if since.is_none() {
                    drop_written_inputs(server, &process);
                }
                files
            })
            .await;
        let is_tracked = !files.is_empty() || self.process.pool.settings().ends_detached_children;
        self.process.side_effects.is_tracked.store(is_tracked, Relaxed);
        self.data_files = Arc::new(files);
    }

    async fn scan_detached(&mut self) {
        if let Some(pid) = self.process.pid().filter(|_| self.process.pool.settings().ends_detached_children)
        {
            self.detached.get_or_insert_with(|| DetachedChildren::of(pid)).refresh().await;
        }
    }
}

/// A change during a call may be the user's edit, so only a second one, or one during a start, is certain.
fn count_write(server: &Server, file: &DataFile, is_certain: bool) {
    server.services.written_files.change(|written| {
        let count = written.servers.entry(server.name.clone()).or_default().entry(file.id).or_default();
        let raised =
            if is_certain { WrittenFiles::CONFIRMED } else { WrittenFiles::CONFIRMED.min(*count + 1) };
        std::mem::replace(count, raised) != raised
    });
}
