//! One run of a server, or one connection to a remote one. One task owns it from its turn to its end.

use std::future::pending;
use std::panic::AssertUnwindSafe;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use arc_swap::ArcSwapOption;
use futures_util::FutureExt;
use jiff::Timestamp;
use parking_lot::Mutex;
use tokio::sync::{Notify, Semaphore, watch};
use tokio::time::{Instant, sleep, timeout};
use tokio_util::sync::CancellationToken;
use yard_config::{Period, Share};
use yard_upstream::{Closed, Connection, Opening, Target, Upstream};
use yard_wire::Era;

use super::observer::{Listeners, Watcher, declared_capabilities};
use super::pool::Ending;
use super::relisting::ListChanges;
use super::side_effects::SideEffects;
use super::{Fate, Pool, Slot, Tenure, find_children};
use crate::client::{Client, OwnerId};
use crate::commons::OWN_FAULT;
use crate::launch::Inputs;
use crate::lists::Catalog;

/// A start that takes longer than this is mostly waiting, and lets the next one begin.
const LONGEST_TURN: Duration = Duration::from_secs(2);

pub(crate) struct Process {
    pub pool: Arc<Pool>,
    pub started_at: Timestamp,
    /// It runs without its folder's browser profile, which another process has.
    pub is_isolated: bool,
    /// It has a browser profile, and was last seen idle with no browser running.
    pub(super) has_closed_browser: AtomicBool,
    pub(super) opening_era: Era,
    /// When it got ready, and how long after its spawn that was.
    ready_at: OnceLock<(Instant, Duration)>,
    pub(super) spawned_at: Mutex<Instant>,
    /// Its files as they were at its start.
    pub(super) inputs: Mutex<Inputs>,
    pub(super) side_effects: SideEffects,
    pub(super) users: Mutex<Users>,
    pub(super) pid: AtomicU32,
    pub(super) listeners: Mutex<Listeners>,
    /// The entry's `concurrency`.
    pub(super) permits: Option<Arc<Semaphore>>,
    /// An error without a cause means that the hub stopped it first.
    outcome: OnceLock<Result<Connection, Option<String>>>,
    pub(super) catalog: ArcSwapOption<Catalog>,
    pub(super) changes: ListChanges,
    nudge: Notify,
    /// Whether its task waits to hear of the next release.
    pub(super) is_awaiting_release: AtomicBool,
    cut_at: watch::Sender<Option<Instant>>,
    settled: CancellationToken,
    /// It has left its pool, and is being stopped.
    pub(super) ended: CancellationToken,
    gone: CancellationToken,
}

/// The clients that have sent it a request.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Users {
    Nobody,
    One(OwnerId),
    Several,
}

impl PartialEq for Process {
    fn eq(&self, other: &Process) -> bool {
        std::ptr::eq(self, other)
    }
}

impl Process {
    pub(super) fn start(
        pool: Arc<Pool>,
        asker: Arc<Client>,
        opening_era: Era,
        is_isolated: bool,
    ) -> Arc<Process> {
        let (server, concurrency) = (pool.server().clone(), pool.edition.settings.concurrency);
        let process = Arc::new(Process {
            pool,
            started_at: Timestamp::now(),
            is_isolated,
            has_closed_browser: AtomicBool::new(false),
            opening_era,
            ready_at: OnceLock::new(),
            spawned_at: Mutex::new(Instant::now()),
            inputs: Mutex::default(),
            side_effects: SideEffects::default(),
            users: Mutex::new(Users::Nobody),
            pid: AtomicU32::new(0),
            listeners: Mutex::default(),
            permits: concurrency.map(|limit| Arc::new(Semaphore::new(limit.min(Semaphore::MAX_PERMITS)))),
            outcome: OnceLock::new(),
            catalog: ArcSwapOption::empty(),
            changes: ListChanges::default(),
            nudge: Notify::new(),
            is_awaiting_release: AtomicBool::new(false),
            cut_at: watch::Sender::new(None),
            settled: CancellationToken::new(),
            ended: CancellationToken::new(),
            gone: CancellationToken::new(),
        });
        server.state.lock().processes.push(process.clone());
        server.commons.tasks.spawn(Box::pin(process.clone().run(asker)));
        server.commons.stir();
        process
    }

    pub fn pid(&self) -> Option<u32> {
        Some(self.pid.load(Relaxed)).filter(|&pid| pid != 0)
    }

    /// `None` until it is ready.
    pub fn catalog(&self) -> Option<Arc<Catalog>> {
        self.catalog.load_full()
    }

    pub fn connection(&self) -> Option<&Connection> {
        self.outcome.get()?.as_ref().ok()
    }

    pub fn has_settled(&self) -> bool {
        self.outcome.get().is_some()
    }

    pub(super) fn startup(&self) -> Option<Duration> {
        self.ready_at.get().map(|(_, startup)| *startup)
    }

    /// Since it got ready.
    pub fn uptime(&self) -> Duration {
        self.ready_at.get().map_or(Duration::ZERO, |(at, _)| at.elapsed())
    }

    /// Only such a process's lists say nothing of any client.
    pub(super) fn is_unused(&self) -> bool {
        *self.users.lock() == Users::Nobody
    }

    /// Its stderr and log messages may then tell one client of another's calls.
    pub fn has_several_users(&self) -> bool {
        *self.users.lock() == Users::Several
    }

    pub(super) fn is_leaving(&self) -> bool {
        self.cut_at.borrow().is_some() || self.ended.is_cancelled()
    }

    /// It takes no new work, and stops after its calls.
    pub(super) fn retire(self: &Arc<Self>) {
        self.with_slot(|slot| slot.is_retired = true);
        self.nudge();
    }

    /// Waits until it is ready. An error without a cause means that the hub stopped it first.
    pub async fn ready(&self) -> Result<&Connection, Option<String>> {
        if !self.has_settled() {
            self.settled.cancelled().await;
        }
        self.outcome.get().expect("it is set before `settled`").as_ref().map_err(Clone::clone)
    }

    pub async fn gone(&self) {
        self.gone.cancelled().await;
    }

    /// `None` once it has left its pool.
    pub fn with_slot<T>(self: &Arc<Self>, use_slot: impl FnOnce(&mut Slot<Arc<Process>>) -> T) -> Option<T> {
        self.pool.state.lock().sharing.slot(self).map(use_slot)
    }

    /// Has its task look at its fate again.
    pub(super) fn nudge(&self) {
        self.nudge.notify_one();
    }

    /// Stops it after `grace`, whatever it is doing then.
    pub(super) fn cut_after(&self, grace: Duration) {
        let at = Instant::now() + grace;
        self.cut_at.send_modify(|cut_at| *cut_at = Some(cut_at.map_or(at, |earlier| earlier.min(at))));
        self.nudge();
    }

    async fn run(self: Arc<Self>, asker: Arc<Client>) {
        let (pool, server) = (&self.pool, self.pool.server());
        let capabilities = declared_capabilities(pool.edition.entry.roots);
        let watcher = Arc::new(Watcher(Arc::downgrade(&self)));
        let mut upstream =
            Upstream::new(self.target(), capabilities, watcher, server.commons.spawner.clone());
        let mut ending = tokio::select! {
            biased;
            () = self.until_unwanted() => Ending::Stopped,
            ending = AssertUnwindSafe(self.serve(&mut upstream, &asker)).catch_unwind() => {
                ending.unwrap_or(Ending::Crashed { cause: Closed::Lost(OWN_FAULT.into()), ready_for: Duration::ZERO })
            }
        };
        if let Ending::NeverReady(Closed::Lost(cause)) = &ending
            && server.resolve_again(&pool.edition, &asker, &cause.to_string()).await
        {
            ending = Ending::Stopped;
        }
        _ = self.outcome.set(Err(pool.ended(&self, &ending)));
        self.ended.cancel();
        self.settled.cancel();
        server.commons.announce();
        self.stop_with_side_effects(upstream.stop()).await;
        server.state.lock().processes.retain(|other| *other != self);
        server.commons.admission.leave(&self);
        self.gone.cancel();
        server.commons.stir();
    }

    fn target(&self) -> Target {
        let (mut target, server) = (self.pool.launch.target.clone(), self.pool.server());
        if let Target::Command(command) = &mut target {
            command.args.extend(
                self.pool.edition.settings.isolation_flag.filter(|_| self.is_isolated).map(String::from),
            );
            // Where its own folder cannot be made, as on a read-only disk, it runs in the data directory.
            if command.cwd == server.commons.work_folder(&server.name)
                && yard_os::fs::create_dir(&command.cwd).is_err()
            {
                command.cwd.clone_from(&server.commons.data_dir);
            }
        }
        target
    }

    async fn until_unwanted(self: &Arc<Self>) {
        let settings = &self.pool.edition.settings;
        loop {
            let now = Instant::now();
            let is_retired = || self.with_slot(|slot| slot.is_retired).unwrap_or(true);
            if settings.idle_after_reads != settings.idle_after_write
                && self.pool.planned_fate(self).is_due(now)
                && !is_retired()
            {
                find_children(vec![self.clone()]).await;
            }
            let fate =
                if self.has_settled() || is_retired() { self.pool.fate(self, now) } else { Fate::Kept };
            self.is_awaiting_release.store(fate == Fate::Busy, Relaxed);
            let idle_at = if let Fate::StopsAt(at) = fate { Some(at) } else { None };
            let next = idle_at.into_iter().chain(*self.cut_at.borrow()).min();
            match next {
                Some(at) if at <= now => return,
                Some(at) => _ = tokio::time::timeout_at(at, self.nudge.notified()).await,
                None => self.nudge.notified().await,
            }
        }
    }

    async fn serve(self: &Arc<Self>, upstream: &mut Upstream, asker: &Client) -> Ending {
        let (connection, catalog) = match self.come_up(upstream, asker).await {
            Ok(ready) => ready,
            Err(ending) => return ending,
        };
        let (server, since, hello) = (self.pool.server(), Instant::now(), catalog.hello.clone());
        _ = self.ready_at.set((since, since - *self.spawned_at.lock()));
        let (catalog, saving) = self.pool.listed(self, catalog);
        if let Some(saving) = saving {
            _ = saving.await;
        }
        if let Some((deployment, install)) = server.deployment().zip(self.pool.edition.install.as_ref()) {
            _ = deployment.came_up(&install.version).await;
        }
        server.report(&format!("ready, with {} tools", catalog.tools().items.len()));
        self.catalog.store(Some(catalog));
        _ = self.outcome.set(Ok(connection.clone()));
        self.pool.came_up(self);
        self.settled.cancel();
        self.nudge();
        server.commons.admission.reconsider();
        server.commons.announce();
        tokio::select! {
            cause = connection.closed() => match cause.is_session_expiry() && !self.is_unused() {
                // The server is well, so the next call need not wait.
                true => Ending::Stopped,
                false => Ending::Crashed { cause, ready_for: since.elapsed() },
            },
            never = self.follow_list_changes(&connection, &hello) => never,
            never = self.follow_side_effects() => never,
        }
    }

    async fn come_up(
        self: &Arc<Self>,
        upstream: &mut Upstream,
        asker: &Client,
    ) -> Result<(Connection, Catalog), Ending> {
        let (pool, server) = (&self.pool, self.pool.server());
        self.wait_for_predecessors(asker).await;
        let mut turn = None;
        if !pool.launch.is_remote() {
            turn = Some(server.commons.admission.enter(self).await.map_err(Ending::Refused)?);
        }
        let inputs = pool.follow_inputs();
        *self.inputs.lock() = inputs;
        self.note_data_files();
        let opening = if self.opening_era == Era::Modern { Opening::Discover } else { Opening::Initialize };
        let start = async {
            let (connection, hello) = upstream.open(opening).await?;
            let mut listed = self.list(&connection, &hello, None).await;
            // Some servers add tools just after the handshake. Lists that are as they were last time have those.
            let is_known =
                |first: &Catalog| pool.catalog().is_some_and(|known| known.digests() == first.digests());
            if let Some(first) = listed.as_ref().ok().filter(|first| self.is_relisting() && !is_known(first))
            {
                let second = self.list(&connection, &hello, Some(first)).await;
                if second.as_ref().is_ok_and(|second| second.has_tool_beyond(first)) {
                    pool.note_late_tools();
                }
                listed = second;
            }
            match listed {
                Ok(catalog) => Ok((connection, catalog)),
                Err(cause) => Err(upstream.explain(cause).await),
            }
        };
        let end_turn = async {
            sleep(LONGEST_TURN).await;
            drop(turn);
            pending().await
        };
        let limit = pool.edition.settings.start_timeout;
        let started = tokio::select! {
            started = timeout(limit, start) => started,
            never = end_turn => never,
        };
        let Ok(started) = started else {
            let cause = format!("it was not ready within its startTimeout of {}", Period::After(limit));
            return Err(Ending::NeverReady(upstream.explain(cause).await));
        };
        let started = started.map_err(Ending::NeverReady)?;
        self.note_written_files(pool.launch.data_files(), None);
        pool.forget_written_inputs(self);
        Ok(started)
    }

    /// They may hold a port, a lock or a file that this one needs.
    async fn wait_for_predecessors(self: &Arc<Self>, asker: &Client) {
        let runs_alone = self.pool.edition.settings.share == Share::All;
        let is_claimed = self.with_slot(|slot| slot.tenure != Tenure::Fresh) == Some(true);
        let mut others = self.pool.server().processes();
        others.truncate(others.iter().position(|other| other == self).unwrap_or_default());
        others.retain(|other| !other.pool.launch.is_remote());
        for other in
            others.iter().filter(|other| is_claimed && Arc::ptr_eq(&other.pool.edition, &self.pool.edition))
        {
            // With direct launches, only another session that still lasts would have a process running.
            if other.with_slot(|slot| slot.listed_for.is_none_or(|session| session == asker.session.id))
                == Some(true)
            {
                other.pool.make_way(other);
            }
        }
        for other in self.pool.server().commons.departed.of(&self.pool.server().name) {
            if !Arc::ptr_eq(other.pool.server(), self.pool.server()) {
                other.gone().await;
            }
        }
        for other in others {
            if other.with_slot(|slot| slot.is_retired && (runs_alone || slot.is_free())).unwrap_or(true) {
                other.gone().await;
            }
        }
    }
}
