//! Has a handle's server installed, listed or started, and waits for that.

use std::sync::Arc;
use std::time::Duration;

use tokio::time::{Instant, sleep_until, timeout_at};
use yard_wire::ListKind;

use super::ServerHandle;
use crate::children::scan_children;
use crate::lease::Lease;
use crate::lifecycle::{Availability, Binding, Blocked, Claimed, Event, LeaseRequest, Requirement};

/// A call waits for a retry that is at most this far off.
const MAX_RETRY_WAIT: Duration = Duration::from_secs(5);

impl ServerHandle {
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
