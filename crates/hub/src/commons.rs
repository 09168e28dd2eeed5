//! What every part of one hub uses.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};

use arc_swap::ArcSwap;
use tokio::sync::{Notify, watch};
use tokio_util::task::TaskTracker;
use yard_journal::Journal;

use crate::launch::WrittenFiles;
use crate::lists::Store;
use crate::memo::Memo;
use crate::served_keys::ServedKeys;
use crate::servers::{Admission, Departed};
use crate::{Client, Seal, Variables};

/// What a panic is to whoever waited for that work. It costs one request or one process, never the hub.
pub(crate) const OWN_FAULT: &str = "mcpyard met a fault of its own. Its log says where; please report it";

pub(crate) struct Commons {
    pub data_dir: PathBuf,
    pub config: PathBuf,
    pub is_on_demand: bool,
    pub spawner: Arc<dyn yard_os::process::Spawner>,
    pub timeouts: yard_config::Timeouts,
    pub env: Variables,
    pub dotenv: ArcSwap<Variables>,
    /// The client for which the hub starts a server unasked.
    pub home: Arc<Client>,
    pub admission: Admission,
    pub departed: Departed,
    pub store: Store,
    pub journal: Arc<Journal>,
    pub seal: Seal,
    pub served_keys: ServedKeys,
    pub written_files: Memo<WrittenFiles>,
    /// The hub exits only once these have ended.
    pub tasks: TaskTracker,
    /// Counts the changes to what any client can see or reach.
    pub generation: AtomicU64,
    pub announced: Notify,
    /// Counts those, and the other changes that `status` shows.
    pub activity: watch::Sender<u64>,
    /// Tells the schedules of checks and updates to look again.
    pub plans: watch::Sender<()>,
}

impl Commons {
    /// From the environment of `serve`, or else from `.env`. A hub on demand has some session's, which it lends to none.
    pub fn variable(&self, name: &str) -> Option<String> {
        let own = self.env.get(name).filter(|_| !self.is_on_demand || yard_packages::is_base_variable(name));
        own.cloned().or_else(|| self.dotenv.load().get(name).cloned())
    }

    /// A server's default working directory.
    pub fn work_folder(&self, server: &str) -> PathBuf {
        self.data_dir.join("work").join(server)
    }

    pub fn announce(&self) {
        self.generation.fetch_add(1, SeqCst);
        self.announced.notify_waiters();
        self.stir();
    }

    pub fn stir(&self) {
        self.activity.send_modify(|count| *count += 1);
    }

    pub fn generation(&self) -> u64 {
        self.generation.load(SeqCst)
    }

    pub async fn changed_since(&self, generation: u64) {
        let announced = self.announced.notified();
        if self.generation() == generation {
            announced.await;
        }
    }
}
