//! One name in the server file: its state machine behind one lock, and the channels that announce its changes.

mod definitions;
mod refusals;

use std::sync::{Arc, Weak};
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::{Notify, watch};
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;
use yard_auth::{Owner, OwnerId, Principal, User};
use yard_config::{Entry, Source};
use yard_journal::Journal;
use yard_os::blocking;
use yard_packages::{Deployment, InstallStep, Installer};
use yard_telemetry::Parent;

use crate::changes::{ChangeSignal, Subscribers};
use crate::disk_access::DiskAccess;
use crate::launch::{Confinement, Settings};
use crate::lifecycle::{Action, Event, FoundInstall, Job, Lifecycle};
use crate::lists::list_owner;
use crate::process::{Process, all_gone};
use crate::progress::{OnProgress, Progress, ProgressListener};
use crate::revision::{Pool, ServerRevision};
use crate::services::Services;
use definitions::Definitions;
pub use definitions::definitions_path;
use refusals::Refusals;

pub struct Server {
    pub name: Arc<str>,
    pub(crate) services: Arc<Services>,
    lifecycle: Mutex<Lifecycle>,
    /// Held by whoever installs or upgrades it.
    pub(crate) turn: tokio::sync::Mutex<()>,
    disk: DiskAccess,
    definitions: Definitions,
    refusals: Refusals,
    /// The work that its driver has yet to start, each with the span that caused it.
    jobs: Mutex<Vec<(Job, Parent)>>,
    driver_wakeup: Notify,
    changes: ChangeSignal,
    subscribers: Subscribers,
    progress_listeners: Mutex<Vec<Weak<ProgressListener>>>,
    /// Each write that is under way holds a receiver.
    writes: watch::Sender<()>,
    /// Processes that it had under an earlier name.
    inherited: Mutex<Vec<Weak<Process>>>,
    /// The supervisor has dropped it, which ends its driver.
    pub(crate) dropped: CancellationToken,
}

impl Server {
    pub(crate) fn new(name: &str, entry: &Entry, services: Arc<Services>) -> Arc<Server> {
        let lost_state = services.served_keys.of(name).into_iter().collect();
        let lifecycle =
            Lifecycle::new(Arc::new(entry.clone()), lost_state, services.timeouts.remote_list_max_age);
        Arc::new(Server {
            name: name.into(),
            services,
            lifecycle: Mutex::new(lifecycle),
            turn: Default::default(),
            disk: DiskAccess::default(),
            definitions: Definitions::default(),
            refusals: Refusals::default(),
            jobs: Mutex::default(),
            driver_wakeup: Notify::new(),
            changes: ChangeSignal::default(),
            subscribers: Subscribers::default(),
            progress_listeners: Mutex::default(),
            writes: watch::Sender::default(),
            inherited: Mutex::default(),
            dropped: CancellationToken::new(),
        })
    }

    pub(crate) fn read<T>(&self, query: impl FnOnce(&Lifecycle) -> T) -> T {
        query(&self.lifecycle.lock())
    }

    pub(crate) fn send(&self, event: Event) {
        let actions = self.lifecycle.lock().handle(event, Instant::now());
        actions.into_iter().for_each(|action| self.perform(action));
    }

    /// For a transition that returns a value.
    pub(crate) fn update<T>(&self, transition: impl FnOnce(&mut Lifecycle, Instant) -> T) -> T {
        let mut lifecycle = self.lifecycle.lock();
        let (result, actions) = (transition(&mut lifecycle, Instant::now()), lifecycle.take_actions());
        drop(lifecycle);
        actions.into_iter().for_each(|action| self.perform(action));
        result
    }

    fn perform(&self, action: Action) {
        match action {
            Action::RoutesChanged => self.routes_changed(),
            Action::PoolChanged(pool) => self.pool_changed(&pool),
            Action::StatusChanged => self.services.status_changed(),
            Action::TimerChanged => self.driver_wakeup.notify_one(),
            Action::Stop(process) => process.stop.cancel(),
            Action::Log(cause) => self.report(Progress::Problem(cause)),
            Action::LogFailure(process, cause) => {
                self.report_of(process.user_name(), Progress::Problem(cause))
            }
            Action::SaveLists(pool, files) => {
                let (store, name) = (self.services.lists.clone(), list_owner(&self.name, &pool.launch));
                let save = move || files.iter().for_each(|(key, text)| store.save(&name, key, text));
                self.write_in_background(blocking(save));
            }
            Action::Run(job) => {
                self.jobs.lock().push((job, Parent::current()));
                self.driver_wakeup.notify_one();
            }
        }
    }

    pub(crate) fn routes_changed(&self) {
        self.changes.raise();
        self.subscribers.notify();
        self.services.status_changed();
    }

    /// A user's own pool wakes only that user's sessions, so that a start costs the same in a team of any size.
    pub(crate) fn pool_changed(&self, pool: &Pool) {
        match &pool.launch.personal {
            Some(personal) => self.user_routes_changed(&personal.user),
            None => self.routes_changed(),
        }
    }

    pub(crate) fn user_routes_changed(&self, user: &User) {
        self.changes.raise();
        self.services.user_subscribers.notify(user);
        self.services.status_changed();
    }

    /// Returns the jobs to start. It may return none, if only the timer has changed.
    pub(crate) async fn next_jobs(&self) -> Vec<(Job, Parent)> {
        self.driver_wakeup.notified().await;
        std::mem::take(&mut self.jobs.lock())
    }

    /// Counts the changes to what any client can see of it or reach.
    pub fn changes(&self) -> &ChangeSignal {
        &self.changes
    }

    /// Raises `signal` too at each such change.
    pub fn subscribe(&self, signal: &Arc<ChangeSignal>) {
        self.subscribers.add(signal);
    }

    pub fn entry(&self) -> Arc<Entry> {
        self.read(|lifecycle| lifecycle.entry().clone())
    }

    pub fn settings(&self) -> Arc<Settings> {
        self.read(|lifecycle| lifecycle.settings.clone())
    }

    /// One of its secrets whose command is running, and may be waiting for a person.
    pub fn awaited_secret(&self) -> Option<String> {
        self.entry().variables().find(|name| self.services.secrets.is_running(name)).map(String::from)
    }

    pub fn is_disabled(&self) -> bool {
        self.read(Lifecycle::is_disabled)
    }

    /// When it began to install or start for its first list, or to wait for its files.
    pub fn starting_since(&self) -> Option<Instant> {
        self.read(Lifecycle::starting_since).or(self.disk.stalled_since())
    }

    /// Whether its files do not answer, as on a hung mount.
    pub fn is_stalled(&self) -> bool {
        self.disk.stalled_since().is_some()
    }

    pub fn processes(&self) -> Vec<Arc<Process>> {
        self.read(|lifecycle| lifecycle.processes().to_vec())
    }

    /// The clients that would lose state if its processes stopped now.
    pub fn state_holders(&self) -> Vec<Owner> {
        self.read(Lifecycle::state_holders)
    }

    /// The owner's next result will say that its state is gone.
    pub fn mark_state_lost(&self, owner: OwnerId) {
        self.send(Event::StateLost(owner));
    }

    pub fn deployment(&self) -> Option<Deployment> {
        self.deployment_for(&self.entry())
    }

    fn deployment_for(&self, entry: &Entry) -> Option<Deployment> {
        let Source::Package(package) = &entry.source else { return None };
        Some(Deployment::new(&self.services.host.data_dir, &self.name, package))
    }

    pub(crate) async fn find_install(&self, entry: &Entry) -> FoundInstall {
        let epoch = self.read(Lifecycle::epoch);
        let install = match self.deployment_for(entry) {
            Some(deployment) => deployment.on_disk(Deployment::ready).await,
            None => None,
        };
        FoundInstall { epoch, install }
    }

    pub async fn enable(&self) {
        self.send(Event::Enable(self.find_install(&self.entry()).await));
    }

    /// Open calls get `grace` to finish.
    pub fn disable(&self, grace: Duration) {
        self.send(Event::Disable { grace });
    }

    /// Replaces all its processes, unless it is disabled. Open calls get `grace` to finish.
    pub async fn restart(&self, grace: Duration) {
        self.services.secrets.forget(self.entry().variables());
        self.send(Event::Reopen { found: self.find_install(&self.entry()).await, grace });
    }

    /// Ends one of its processes. Open calls get as long to finish as in a restart.
    pub fn end_process(&self, process: &Arc<Process>) {
        self.update(|lifecycle, now| lifecycle.end_process(process, crate::lifecycle::STOP_GRACE, now));
    }

    /// It has been renamed from `former`, whose processes may still be saving their files.
    pub fn inherit_processes(&self, former: &Server) {
        let processes = [former.processes(), former.inherited_processes()].concat();
        self.inherited.lock().extend(processes.iter().map(Arc::downgrade));
    }

    pub(crate) fn inherited_processes(&self) -> Vec<Arc<Process>> {
        self.inherited.lock().iter().filter_map(Weak::upgrade).collect()
    }

    /// Waits until the processes that it has now are gone.
    pub async fn drained(&self) {
        all_gone(&[self.processes(), self.inherited_processes()].concat()).await;
    }

    /// The same, for those that run from an install.
    pub(crate) async fn installs_released(&self) {
        let mut processes = [self.processes(), self.inherited_processes()].concat();
        processes.retain(|process| process.pool.revision.install.is_some());
        all_gone(&processes).await;
    }

    /// Its processes stop once their calls have ended, and none starts. The caller holds its turn.
    pub(crate) fn hold(self: &Arc<Self>) -> HoldGuard {
        let held = self.read(|lifecycle| lifecycle.serving().cloned());
        self.send(Event::Hold);
        HoldGuard { server: Some(self.clone()), held, reopens: false }
    }

    /// Runs `work` while no process of the server runs. Afterwards, whatever install is on disk serves.
    pub async fn while_stopped<T>(self: &Arc<Self>, work: impl Future<Output = T>) -> T {
        let _turn = self.turn.lock().await;
        let _hold = self.hold().reopening();
        self.drained().await;
        work.await
    }

    pub(crate) async fn on_disk<T: Send + 'static>(
        self: &Arc<Self>,
        work: impl FnOnce(&Server) -> T + Send + 'static,
    ) -> T {
        let (this, recovered) = (self.clone(), self.clone());
        self.disk.run(move || work(&this), move || recovered.routes_changed()).await
    }

    /// The same, but it returns early while the server's files do not answer. A change is announced when they do.
    pub(crate) async fn try_on_disk(self: &Arc<Self>, work: impl FnOnce() + Send + 'static) {
        let recovered = self.clone();
        self.disk.try_run(work, move || recovered.routes_changed()).await;
    }

    /// No call waits for `write`, but the hub's exit and [`Self::flushed`] do.
    pub(crate) fn write_in_background(&self, write: impl Future + Send + 'static) {
        let pending = self.writes.subscribe();
        self.services.tasks.spawn(async move {
            write.await;
            drop(pending);
        });
    }

    /// Waits until what the hub has learnt of it so far is on disk.
    pub async fn flushed(&self) {
        self.writes.closed().await;
    }

    /// It uses the registries and proxies of the requester, else the hub's.
    pub(crate) fn installer(self: &Arc<Self>, requester: &Principal) -> Installer {
        let (server, Services { host, spawner, .. }) = (self.clone(), &*self.services);
        let progress = Arc::new(move |step: &InstallStep| server.report(Progress::Install(step)));
        let installer = Installer::new(&host.data_dir, host.env.clone(), progress, spawner.clone())
            .asked_by(requester.env.clone());
        match self.settings().confinement {
            Confinement::Off(None) => installer,
            _ => installer.guarding(&host.config),
        }
    }

    /// `listener` hears the server's progress until it is dropped.
    pub fn listen_to_progress(&self, listener: &OnProgress) {
        self.progress_listeners.lock().push(Arc::downgrade(listener));
    }

    pub(crate) fn report(&self, progress: Progress) {
        self.report_of(None, progress);
    }

    /// For what concerns a process that may be one user's own.
    pub(crate) fn report_of(&self, user: Option<&str>, progress: Progress) {
        let text = self.journal().mask_for(user, &progress.to_string());
        tracing::info!(server = &*self.name, user, "{text}");
        self.journal().log_of(user, &self.name, &format!("mcpyard: {text}"));
        self.progress_listeners
            .lock()
            .retain(|it| it.upgrade().inspect(|listener| listener(&progress)).is_some());
    }

    pub(crate) fn journal(&self) -> &Journal {
        &self.services.host.journal
    }

    pub(crate) fn mask(&self, text: &str) -> String {
        self.journal().mask(text)
    }

    /// For what `process` has said, which may have its user's secrets.
    pub(crate) fn mask_for(&self, process: &Process, text: &str) -> String {
        self.journal().mask_for(process.user_name(), text)
    }
}

/// A pause in a server's service. When it is dropped, the install that served before serves again.
pub(crate) struct HoldGuard {
    server: Option<Arc<Server>>,
    held: Option<Arc<ServerRevision>>,
    reopens: bool,
}

impl HoldGuard {
    /// Whatever install is on disk by then will serve instead.
    pub fn reopening(mut self) -> HoldGuard {
        (self.held, self.reopens) = (None, true);
        self
    }

    /// Lets the calls through to `next`, whose version is the recorded one.
    pub fn promote(mut self, next: Arc<ServerRevision>) {
        self.server.take().into_iter().for_each(|server| server.send(Event::Promote(next.clone())));
    }
}

impl Drop for HoldGuard {
    fn drop(&mut self) {
        let Some(server) = self.server.take() else { return };
        server.send(Event::Resume(self.held.as_deref()));
        if self.reopens {
            server.perform(Action::Run(Job::Reopen));
        }
    }
}
