//! One run of a server, or one connection to a remote one, as others see it. Its task is in `run`.

mod list_changes;
mod listeners;
mod side_effects;

use std::path::Path;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use arc_swap::ArcSwapOption;
use jiff::Timestamp;
use parking_lot::Mutex;
use tokio::sync::Semaphore;
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;
use yard_catalog::Catalog;
use yard_upstream::Connection;
use yard_wire::Era;

use crate::launch::Launch;
use crate::revision::Pool;
pub(crate) use list_changes::ListChanges;
pub use listeners::Listener;
pub(crate) use listeners::{Listeners, Users};
pub(crate) use side_effects::SideEffects;

pub struct Process {
    pub(crate) id: u64,
    pub(crate) pool: Arc<Pool>,
    /// Set before the start, where the pool's launch has placeholders for secrets.
    pub(crate) launch_with_secrets: OnceLock<Box<Launch>>,
    /// What the paths of its sandbox led to at its start.
    pub(crate) sandbox_files: OnceLock<Vec<Option<(u64, u64)>>>,
    pub(crate) started_at: Timestamp,
    /// It runs without its folder's browser profile, which another process has.
    pub(crate) is_isolated: bool,
    pub(crate) opening_era: Era,
    /// 0 for a remote server, and before the spawn.
    pub(crate) pid: AtomicU32,
    pub(crate) spawned_at: Mutex<Option<Instant>>,
    pub(crate) ready_at: OnceLock<Instant>,
    /// When its `roots/list` was last answered with roots.
    pub(crate) got_roots_at: Mutex<Option<Instant>>,
    /// The error is `None` if the hub stopped it before it got ready.
    pub(crate) outcome: OnceLock<Result<Connection, Option<String>>>,
    pub(crate) catalog: ArcSwapOption<Catalog>,
    pub(crate) list_changes: ListChanges,
    pub(crate) side_effects: SideEffects,
    pub(crate) users: Mutex<Users>,
    pub(crate) listeners: Mutex<Listeners>,
    /// One for each call that the entry's `concurrency` allows.
    pub(crate) permits: Option<Arc<Semaphore>>,
    /// Tells its task to stop it.
    pub(crate) stop: CancellationToken,
    /// `outcome` is set.
    pub(crate) settled: CancellationToken,
    /// It has left its pool, and is being stopped.
    pub(crate) ended: CancellationToken,
    /// Nothing of it is left.
    pub(crate) gone: CancellationToken,
}

impl PartialEq for Process {
    fn eq(&self, other: &Process) -> bool {
        self.id == other.id
    }
}

impl Process {
    pub(crate) fn new(id: u64, pool: Arc<Pool>, opening_era: Era, is_isolated: bool) -> Process {
        let permits = |limit: usize| Arc::new(Semaphore::new(limit.min(Semaphore::MAX_PERMITS)));
        Process {
            id,
            permits: pool.settings().concurrency.map(permits),
            pool,
            launch_with_secrets: OnceLock::new(),
            sandbox_files: OnceLock::new(),
            started_at: Timestamp::now(),
            is_isolated,
            opening_era,
            pid: AtomicU32::new(0),
            spawned_at: Mutex::default(),
            got_roots_at: Mutex::default(),
            ready_at: OnceLock::new(),
            outcome: OnceLock::new(),
            catalog: ArcSwapOption::empty(),
            list_changes: ListChanges::default(),
            side_effects: SideEffects::default(),
            users: Mutex::default(),
            listeners: Mutex::default(),
            stop: CancellationToken::new(),
            settled: CancellationToken::new(),
            ended: CancellationToken::new(),
            gone: CancellationToken::new(),
        }
    }

    pub(crate) fn launch(&self) -> &Launch {
        self.launch_with_secrets.get().map_or(&self.pool.launch, |launch| launch)
    }

    /// The user whose own process it is.
    pub fn user_name(&self) -> Option<&str> {
        self.pool.launch.user_name()
    }

    pub fn pid(&self) -> Option<u32> {
        Some(self.pid.load(Relaxed)).filter(|&pid| pid != 0)
    }

    /// The folder of the install that it runs.
    pub fn install_dir(&self) -> Option<&Path> {
        Some(&self.pool.revision.install.as_ref()?.dir)
    }

    /// `None` until it is ready.
    pub fn catalog(&self) -> Option<Arc<Catalog>> {
        self.catalog.load_full()
    }

    pub fn connection(&self) -> Option<&Connection> {
        self.outcome.get()?.as_ref().ok()
    }

    pub(crate) fn is_ready(&self) -> bool {
        self.ready_at.get().is_some()
    }

    /// Since it got ready.
    pub(crate) fn uptime(&self, now: Instant) -> Duration {
        self.ready_at.get().map_or(Duration::ZERO, |at| now.saturating_duration_since(*at))
    }

    /// Only an unused process's lists are free of any client's data.
    pub(crate) fn is_unused(&self) -> bool {
        *self.users.lock() == Users::Nobody
    }

    /// If so, its stderr and log messages could tell one client of another's calls.
    pub fn has_several_users(&self) -> bool {
        *self.users.lock() == Users::Several
    }

    /// Waits until it is ready. The error is `None` if the hub stopped it first.
    pub(crate) async fn ready(&self) -> Result<&Connection, Option<String>> {
        if self.outcome.get().is_none() {
            self.settled.cancelled().await;
        }
        self.outcome.get().expect("it is set before `settled`").as_ref().map_err(Clone::clone)
    }

    /// Waits until its catalog covers the list changes that it has announced so far.
    pub async fn relisted(&self) {
        self.ended.run_until_cancelled(self.list_changes.caught_up()).await;
    }

    pub async fn gone(&self) {
        self.gone.cancelled().await;
    }
}

pub(crate) async fn all_gone(processes: &[Arc<Process>]) {
    for process in processes {
        process.gone().await;
    }
}
