//! One client's handle on one server: snapshots of what it sees, and leases on its process.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::time::{Instant, sleep_until, timeout_at};
use yard_auth::{Principal, PrincipalKind};
use yard_config::Source;
use yard_upstream::Target;
use yard_wire::ListKind;

use crate::admission::Admission;
use crate::children::scan_children;
use crate::launch::{MissingCredentials, Projects, runs_once};
use crate::lease::Lease;
use crate::lifecycle::{
    Availability, Binding, Blocked, Claimed, Event, LeaseRequest, Lifecycle, Requirement, ServerSnapshot,
    ServerStatus,
};
use crate::pools::{follow_inputs, launch_with_secrets, load_last_catalog, pool_for, pool_or_dormant};
use crate::revision::Pool;
use crate::server::Server;

/// A call waits for a retry that is at most this far off.
const MAX_RETRY_WAIT: Duration = Duration::from_secs(5);

pub struct ServerHandle {
    pub server: Arc<Server>,
    principal: Arc<Principal>,
    admission: Arc<Admission>,
    resolved: Mutex<Resolved>,
    /// Only a session's handle is kept for long enough to be worth that.
    may_be_dormant: bool,
}

struct Resolved {
    binding: Binding,
    epoch: u64,
    /// A request is about to start a process, so the binding must not be dormant.
    needs_pool: bool,
}

impl ServerHandle {
    pub(crate) fn new(
        server: Arc<Server>,
        principal: Arc<Principal>,
        admission: Arc<Admission>,
        may_be_dormant: bool,
    ) -> Arc<Self> {
        let resolved = Mutex::new(Resolved { binding: Binding::Unbound, epoch: 0, needs_pool: false });
        Arc::new(ServerHandle { server, principal, admission, resolved, may_be_dormant })
    }

    fn binding(&self) -> Binding {
        self.resolved.lock().binding.clone()
    }

    fn needs_pool(&self) -> bool {
        !self.may_be_dormant || self.resolved.lock().needs_pool
    }

    pub fn is_outdated(&self) -> bool {
        let epoch = self.resolved.lock().epoch;
        let of_user = self.principal.user.as_ref().map(|user| (user, self.binding(), self.needs_pool()));
        self.server.read(|lifecycle| {
            epoch != self.epoch(lifecycle)
                || match of_user {
                    Some((user, Binding::Dormant(_), needs_pool)) => needs_pool || lifecycle.runs_for(user),
                    Some((_, Binding::Pool(pool), false)) => lifecycle.has_come_to_rest(&pool),
                    _ => false,
                }
        })
    }

    /// It rises with each change to the server, and to the credentials of the client's user.
    fn epoch(&self, lifecycle: &Lifecycle) -> u64 {
        lifecycle.epoch() + self.principal.user.as_ref().map_or(0, |user| user.credentials_version())
    }

    /// A user's launch depends on whether the machine can keep their files apart.
    async fn check_guard(&self) {
        if self.principal.user.is_some() && !matches!(self.server.entry().source, Source::Remote(_)) {
            Box::pin(self.server.services.host.check_guard()).await;
        }
    }

    /// Resolves the client's launch if the server has changed. Other methods answer from the last refresh.
    pub async fn refresh(self: &Arc<Self>) {
        if self.is_outdated() {
            self.check_guard().await;
            let this = self.clone();
            Box::pin(self.server.try_on_disk(move || this.resolve(false))).await;
            self.unbind_if_unverified();
        }
    }

    /// The same, and it also follows a changed PATH, executable or script.
    pub async fn rescan(self: &Arc<Self>) {
        self.check_guard().await;
        let this = self.clone();
        self.server.try_on_disk(move || this.resolve(true)).await;
        self.unbind_if_unverified();
    }

    /// While the server's files do not answer, nothing shows that the client is still in one of its projects.
    fn unbind_if_unverified(&self) {
        let (epoch, has_projects) = self.server.read(|it| (self.epoch(it), !it.entry().projects.is_empty()));
        let mut resolved = self.resolved.lock();
        if has_projects && resolved.epoch < epoch {
            resolved.binding = Binding::Unbound;
        }
    }

    fn resolve(&self, rescans: bool) {
        let ServerHandle { server, principal, .. } = self;
        let (old, needs_pool) = (self.binding(), self.needs_pool());
        let (epoch, entry, revision, kept) = server.read(|lifecycle| {
            let kept = lifecycle
                .serving_pool(&old)
                .filter(|pool| !rescans || lifecycle.has_own_process(pool, principal))
                .filter(|pool| !pool.launch.has_user_credentials())
                .filter(|pool| needs_pool || !lifecycle.has_come_to_rest(pool))
                // Its holder may have changed while it was being resolved.
                .filter(|pool| {
                    yard_cluster::replica().is_none() || !runs_once(&pool.revision.entry, pool.settings())
                });
            (self.epoch(lifecycle), lifecycle.entry().clone(), lifecycle.serving().cloned(), kept.cloned())
        });
        // The machine's owner operates every server, from any folder.
        let is_admitted = || match &entry.project {
            Some(origin) => principal.project().is_some_and(|project| project.id == origin.id),
            None => {
                entry.projects.is_empty()
                    || Projects::in_hub(&entry, &server.services.host).admit(principal.folders())
            }
        };
        let is_in_project = matches!(principal.kind, PrincipalKind::Console | PrincipalKind::Hub)
            || principal.is_relayed
            || is_admitted();
        let binding = match (kept, revision) {
            _ if !is_in_project => Binding::OtherProject,
            _ if let Some(missing) =
                principal.user.as_ref().and_then(|it| MissingCredentials::secrets(&entry, it)) =>
            {
                Binding::Lacking(Arc::new(missing))
            }
            (Some(pool), _) => {
                if rescans {
                    follow_inputs(server, &pool);
                }
                Binding::Pool(pool)
            }
            (None, Some(revision)) => match needs_pool {
                true => pool_for(server, &revision, principal).map(Binding::Pool),
                false => pool_or_dormant(server, &revision, principal),
            }
            .unwrap_or_else(|cause| Binding::Invalid(cause.into())),
            (None, None) => Binding::Unbound,
        };
        if server.read(|lifecycle| lifecycle.snapshot(&binding, principal).catalog.is_none()) {
            load_last_catalog(server);
        }
        if let Binding::Pool(pool) = &binding
            && let Some(stored) = server.read(|lifecycle| lifecycle.stored_lists(pool).catalog_for(principal))
        {
            server.record_stored(pool, &stored);
        }
        let mut resolved = self.resolved.lock();
        (resolved.epoch, resolved.binding) = (epoch, binding.clone());
        drop(resolved);
        server.send(Event::Bound { binding, principal });
    }

    pub fn snapshot(&self) -> ServerSnapshot {
        let binding = self.binding();
        let mut snapshot = self.server.read(|lifecycle| lifecycle.snapshot(&binding, &self.principal));
        if !snapshot.has_placeholder() {
            snapshot.catalog = snapshot.catalog.map(|catalog| self.server.reviewed(&snapshot.entry, catalog));
        }
        snapshot
    }

    pub fn missing_credentials(&self) -> Option<Arc<MissingCredentials>> {
        self.principal.user.as_ref()?;
        let binding = self.binding();
        self.server.read(|lifecycle| lifecycle.missing_credentials(&binding))
    }

    pub fn status(&self) -> ServerStatus {
        let binding = self.binding();
        let mut status = self.server.read(|lifecycle| lifecycle.status(&binding, &self.principal));
        status.catalog = status.catalog.map(|catalog| self.server.reviewed(&self.server.entry(), catalog));
        status
    }

    /// Whether a process of the client's launch is ready.
    pub fn is_running(&self) -> bool {
        self.pool().is_some_and(|pool| self.server.read(|it| it.has_run_since(&pool, Instant::now())))
    }

    pub fn is_in_other_project(&self) -> bool {
        matches!(self.binding(), Binding::OtherProject)
    }

    /// Whether the client's projects or variables keep the server from it.
    pub fn is_hidden(&self) -> bool {
        matches!(self.binding(), Binding::OtherProject | Binding::Invalid(_))
    }

    fn pool(&self) -> Option<Arc<Pool>> {
        let binding = self.binding();
        self.server.read(|lifecycle| lifecycle.serving_pool(&binding).cloned())
    }

    /// What the client's launch runs or reaches.
    pub fn target(&self) -> Option<Target> {
        Some(self.pool()?.launch.target.clone())
    }

    /// The same, with the values of its secrets, whose commands may have to run.
    pub async fn target_with_secrets(&self) -> Result<Option<Target>, String> {
        let Some(pool) = self.pool() else { return Ok(None) };
        let launch = launch_with_secrets(&self.server, &pool, &self.principal).await?;
        Ok(Some(launch.as_ref().unwrap_or(&pool.launch).target.clone()))
    }

    /// Whether a lease needs the client's roots.
    pub fn needs_roots(&self) -> bool {
        let Binding::Pool(pool) = self.binding() else { return false };
        pool.revision.entry.roots && self.server.read(|lifecycle| lifecycle.quirks(&pool).asks_for_roots)
    }

    /// Why the client cannot use the server, with its state. `None` where it can, or may yet.
    pub fn refusal(&self) -> Option<String> {
        let binding = self.binding();
        self.server.read(|lifecycle| lifecycle.refusal(&self.server.name, &binding, &self.principal))
    }

    /// For a request that has waited out its `startTimeout` with no process on its way.
    pub fn timeout_message(&self) -> String {
        let name = &self.server.name;
        match self.is_outdated() {
            true => format!(
                "{name} cannot be started, as its files do not answer. Check the mounts that they are on."
            ),
            false => format!("{name} is still installing. Try again in a moment."),
        }
    }

    /// Installs or starts the server, if that is what it takes to meet the requirement.
    pub fn wake(&self, requirement: Requirement) {
        let binding = self.binding();
        match (&self.principal.user, self.server.read(|lifecycle| lifecycle.dormant_catalog(&binding))) {
            // Whoever waits for the requirement refreshes this handle, and then wakes it again.
            (Some(user), Some(stored)) if requirement.needs_process(&stored) => {
                self.resolved.lock().needs_pool = true;
                if !self.server.is_stalled() {
                    self.server.user_routes_changed(user);
                }
            }
            _ => {
                self.server.send(Event::Wake { binding, principal: &self.principal, requirement });
                self.resolved.lock().needs_pool = false;
            }
        }
    }

    /// Resolves the launch, however long its files take, and has the server listed if it has no stored list.
    pub(crate) async fn prestart(self: &Arc<Self>) {
        let this = self.clone();
        self.server.on_disk(move |_| this.resolve(false)).await;
        self.wake(Requirement::List(ListKind::Tools));
    }

    /// Like [`Self::wake`], and waits until the requirement is met. The error gives the server's state and the cause.
    pub async fn ensure(self: &Arc<Self>, requirement: Requirement) -> Result<(), String> {
        let began = Instant::now();
        loop {
            let version = self.server.changes().version();
            self.refresh().await;
            let has_run =
                || self.pool().is_some_and(|pool| self.server.read(|it| it.has_run_since(&pool, began)));
            match (self.snapshot().availability, self.refusal()) {
                (Availability::Unavailable, Some(refusal)) => return Err(refusal),
                (_, Some(refusal)) if self.missing_credentials().is_some() => return Err(refusal),
                (Availability::Available, _) if requirement != Requirement::Running || has_run() => {
                    return Ok(());
                }
                _ if self.is_outdated() && self.server.changes().version() == version => {
                    return Err(self.timeout_message());
                }
                _ => self.wake(requirement),
            }
            self.server.changes().changed_since(version).await;
        }
    }

    /// Gets the client a ready process. The error gives the server's state and the cause.
    pub async fn lease(self: &Arc<Self>, request: LeaseRequest<'_>) -> Result<Lease, String> {
        let (server, mut may_wait_for_retry, mut deadline) = (&self.server, true, None);
        let mut may_replace = true;
        let not_started = |cause| format!("{} could not be started: {cause}", server.name);
        loop {
            let version = server.changes().version();
            self.resolved.lock().needs_pool = true;
            self.refresh().await;
            let changed = || server.changes().changed_since(version);
            let Some(pool) = self.pool().filter(|_| self.missing_credentials().is_none()) else {
                // Another request of the session has let it go dormant meanwhile.
                if matches!(self.binding(), Binding::Dormant(_)) && !server.is_stalled() {
                    continue;
                }
                self.refusal().map_or(Ok(()), Err)?;
                self.wake(Requirement::AnyList);
                let limit = || Instant::now() + server.settings().start_timeout;
                timeout_at(*deadline.get_or_insert_with(limit), changed())
                    .await
                    .map_err(|_| self.timeout_message())?;
                continue;
            };
            if pool.settings().isolation_flag.is_some()
                && !server.read(|it| it.has_own_process(&pool, &self.principal))
            {
                // A browser that has been closed leaves its profile free.
                Box::pin(scan_children(std::slice::from_ref(server))).await;
            }
            match server.update(|lifecycle, now| lifecycle.claim(&pool, &self.principal, request, now)) {
                Ok(Claimed { process, owner, is_first_use }) => {
                    self.resolved.lock().needs_pool = false;
                    let lease = Lease::new(server.clone(), process, owner, request.hold);
                    if is_first_use {
                        self.admission
                            .claimed(server, lease.process(), &self.principal)
                            .map_err(not_started)?;
                    }
                    match lease.process().ready().await {
                        Ok(connection) if connection.is_closed() => lease.ended().await,
                        Ok(_)
                            if may_replace
                                && lease.process().sandbox_files.get().is_some()
                                && Box::pin(server.end_if_files_replaced(lease.process())).await =>
                        {
                            may_replace = false
                        }
                        Ok(_) => return Ok(lease),
                        Err(Some(cause)) => return Err(self.refusal().unwrap_or_else(|| not_started(cause))),
                        Err(None) => {}
                    }
                }
                Err(Blocked::Down(outage)) => match outage.retry_at {
                    Some(at) if may_wait_for_retry && at <= Instant::now() + MAX_RETRY_WAIT => {
                        may_wait_for_retry = false;
                        sleep_until(at).await;
                    }
                    _ => return Err(self.refusal().unwrap_or(outage.cause_for_clients().into())),
                },
                Err(Blocked::Unlisted) => {
                    may_wait_for_retry = false;
                    self.wake(Requirement::AnyList);
                    changed().await;
                }
                Err(Blocked::Closed) => changed().await,
            }
        }
    }
}
