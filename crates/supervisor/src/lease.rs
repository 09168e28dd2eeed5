//! A hold on a ready process. While one exists, that process is not stopped for idleness.

use std::sync::{Arc, Weak};
use std::time::Duration;

use tokio::sync::OwnedSemaphorePermit;
use tokio::time::{Instant, timeout};
use yard_auth::{OwnerId, Principal, PrincipalKind};
use yard_catalog::Catalog;
use yard_os::Backoff;
use yard_upstream::Connection;
use yard_wire::{Json, ListKind, Object, Outcome, RpcError, code};

use crate::launch::Settings;
use crate::lifecycle::{Event, HoldKind, Ownership};
use crate::process::{Listener, Process};
use crate::server::Server;

/// Between attempts to find a tool that a server adds late.
const RELIST_BACKOFF: Backoff = Backoff::new(Duration::from_millis(50), Duration::from_secs(2));
/// How long after its start a server may still add a stored tool, if it was never seen to add any late.
const LATE_TOOL_GRACE: Duration = Duration::from_secs(2);
const ROOTS_TIMEOUT: Duration = Duration::from_secs(2);
/// A server does not say when it has applied its roots, and a call before that would act on other folders. After a
/// direct launch, a person's time passes in between.
const ROOTS_SETTLE_TIME: Duration = Duration::from_millis(150);

pub struct Lease {
    server: Arc<Server>,
    process: Arc<Process>,
    owner: OwnerId,
    hold: HoldKind,
}

impl Lease {
    /// The process's slot has the hold already.
    pub(crate) fn new(server: Arc<Server>, process: Arc<Process>, owner: OwnerId, hold: HoldKind) -> Lease {
        Lease { server, process, owner, hold }
    }

    pub fn another(&self, hold: HoldKind) -> Lease {
        self.server.update(|it, _| it.slot_mut(&self.process).map(|slot| slot.hold(self.owner, hold)));
        Lease::new(self.server.clone(), self.process.clone(), self.owner, hold)
    }

    pub fn server(&self) -> &Arc<Server> {
        &self.server
    }

    pub fn process(&self) -> &Arc<Process> {
        &self.process
    }

    pub fn connection(&self) -> &Connection {
        self.process.connection().expect("a lease is handed out once its process is ready")
    }

    pub fn catalog(&self) -> Arc<Catalog> {
        let catalog = self.process.catalog().expect("a ready process has been listed");
        self.server.reviewed(&self.process.pool.revision.entry, catalog)
    }

    /// What to tell the client of a request that began at `since` and failed, if the sandbox may be why.
    pub async fn blame_sandbox(&self, failure: &str, since: Instant) -> Option<String> {
        self.server.blame_sandbox(&self.process, failure, Some(since)).await
    }

    pub fn settings(&self) -> &Settings {
        self.process.pool.settings()
    }

    pub fn listen(&self, listener: &Weak<dyn Listener>) {
        self.process.listeners.lock().add(self.owner, listener);
    }

    /// Waits until the entry's `concurrency` allows one more call.
    pub async fn permit(&self) -> Option<OwnedSemaphorePermit> {
        self.process.permits.clone()?.acquire_owned().await.ok()
    }

    /// From now on, what the process says may be about this client.
    pub fn record_use(&self) {
        self.process.users.lock().add(self.owner);
    }

    /// Before each request. `writes` is whether it may change the server's state.
    pub fn record_call(&self, principal: &Principal, writes: bool) {
        let (settings, server) = (self.settings(), &self.server);
        self.record_use();
        self.process.side_effects.call_began();
        server.services.memory_may_grow.notify_one();
        let (owner, writes) =
            (settings.owner(principal), (writes && !settings.ignores_writes) || settings.keeps_state);
        if !settings.is_stateless
            && server.update(|lifecycle, _| lifecycle.record_call(&self.process, owner, writes))
            && principal.kind != PrincipalKind::Connect
        {
            server.services.served_keys.add(&server.name, self.owner);
        }
    }

    /// If the returned guard is dropped before the answer comes, the hub checks whether the process has hung.
    pub fn pending_call(&self) -> PendingCall<'_> {
        PendingCall(self)
    }

    /// The cause of a failure, as this lease's client may read it.
    pub fn explain(&self, failure: &yard_upstream::Failure) -> String {
        let cause = failure.to_string();
        let cause = if self.process.has_several_users() { failure.cause().message.clone() } else { cause };
        self.server.mask_for(&self.process, &cause)
    }

    pub fn without_tokens(&self, error: RpcError) -> RpcError {
        self.process.launch().without_tokens(error)
    }

    /// True once after the client's earlier process has gone, when it should be told so.
    pub fn take_lost_state(&self) -> bool {
        self.server.update(|lifecycle, _| lifecycle.take_lost_state(&self.process, self.owner))
    }

    /// False once the client's calls go to another process.
    pub fn is_current(&self) -> bool {
        self.server.read(|lifecycle| lifecycle.is_current(&self.process, self.owner))
    }

    /// Waits until the process has left its pool.
    pub async fn ended(&self) {
        self.process.ended.cancelled().await;
    }

    /// Lists the tools again until one is `name`, for as long as the server may still add it. `stored` is the list
    /// that the client went by.
    pub async fn wait_for_tool(&self, name: &str, stored: &Catalog) {
        let Lease { server, process, .. } = self;
        let is_late = stored.awaits_tools() || server.read(|it| it.quirks(&process.pool).adds_tools_late);
        let limit = match stored.tools().get(name) {
            _ if is_late => self.settings().start_timeout,
            Some(_) => LATE_TOOL_GRACE,
            None => Duration::ZERO,
        };
        let has_tool = || self.catalog().tools().get(name).is_some();
        for attempt in (0..).take_while(|_| !has_tool() && !process.ended.is_cancelled()) {
            let left = limit.saturating_sub(process.uptime(Instant::now()));
            // Not every server announces a change.
            if process.list_changes.announce(ListKind::Tools.notification()) {
                server.pool_changed(&process.pool);
            }
            process.relisted().await;
            if has_tool() || left.is_zero() {
                return;
            }
            _ = timeout(RELIST_BACKOFF.delay(attempt).min(left), process.list_changes.next_attempt()).await;
        }
    }

    /// Whether its entry has `roots: true`.
    pub fn may_have_roots(&self) -> bool {
        self.process.pool.revision.entry.roots
    }

    pub fn needs_roots(&self) -> bool {
        self.may_have_roots() && self.server.read(|it| it.quirks(&self.process.pool).asks_for_roots)
    }

    /// The answer to the process's `roots/list`. `null` stands for a client that has no roots.
    pub fn answer_roots(&self, roots: &Json) -> Outcome {
        assign_roots(&self.server, &self.process, roots)
    }

    /// A client's own process follows that client's roots. A shared one keeps those that it was given. `changes` counts
    /// the client's announcements, which are passed on even if the URIs are the same, as the folders may be new.
    pub async fn update_roots(&self, roots: &Json, changes: u64) {
        let has_changed = self.server.update(|lifecycle, _| {
            let own = lifecycle
                .slot_mut(&self.process)
                .filter(|slot| matches!(slot.ownership, Ownership::Exclusive(_)));
            own.is_some_and(|slot| {
                let is_announced = slot.roots_changes.replace(changes).is_some_and(|seen| seen != changes);
                slot.roots.replace(roots.clone()).is_some_and(|old| old != *roots || is_announced)
            })
        });
        let connection = self.connection();
        if has_changed && connection.era().has_sessions() {
            connection.notify("notifications/roots/list_changed").await;
            // By the time of this answer, the server has asked for the new roots.
            _ = timeout(ROOTS_TIMEOUT, connection.request("ping", Object::new())).await;
        }
        let settled_at = self.process.got_roots_at.lock().map(|at| at + ROOTS_SETTLE_TIME);
        if let Some(at) = settled_at.filter(|at| *at > Instant::now()) {
            tokio::time::sleep_until(at).await;
        }
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        self.server.send(Event::Released { process: &self.process, owner: self.owner, hold: self.hold });
        self.process.side_effects.call_ended();
    }
}

pub struct PendingCall<'a>(&'a Lease);

impl PendingCall<'_> {
    pub fn answered(self) {
        std::mem::forget(self);
    }
}

impl Drop for PendingCall<'_> {
    fn drop(&mut self) {
        self.0.server.send(Event::CallAbandoned(&self.0.process));
    }
}

/// Answers a process's `roots/list`. From now on it serves only clients with the roots that it was first given.
pub(crate) fn assign_roots(server: &Server, process: &Process, roots: &Json) -> Outcome {
    let assigned = server.update(|it, _| Some(it.slot_mut(process)?.settle_roots(roots)));
    match assigned.filter(|roots| !roots.is_null()) {
        Some(roots) => {
            *process.got_roots_at.lock() = Some(Instant::now());
            Ok(Object::new().with("roots", roots))
        }
        None => Err(RpcError::new(code::METHOD_NOT_FOUND, "This client has no roots.")),
    }
}
