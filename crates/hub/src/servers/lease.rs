//! A hold on a process. While one exists, that process is not stopped for idleness.

use std::borrow::Cow;
use std::sync::atomic::Ordering;
use std::sync::{Arc, Weak};
use std::time::Duration;

use tokio::sync::OwnedSemaphorePermit;
use tokio::time::{Instant, sleep_until, timeout_at};
use yard_upstream::{Connection, Failure};
use yard_wire::{Era, Json};

use super::pool::Blocked;
use super::process::Users;
use super::{Audience, Hold, Phase, Process, Seat, Server, Slot, Wanted};
use crate::client::{Client, Kind, OwnerId};
use crate::launch::Settings;

/// A call waits for a retry that is at most this far off.
const RETRY_IS_NEAR: Duration = Duration::from_secs(5);

#[derive(Clone, Copy)]
pub(crate) struct Need<'a> {
    pub client: &'a Arc<Client>,
    pub era: Era,
    pub hold: Hold,
    pub roots: Option<&'a Json>,
}

pub(crate) struct Lease {
    pub process: Arc<Process>,
    owner: OwnerId,
    hold: Hold,
}

impl Lease {
    /// The slot has the hold already.
    pub(super) fn new(process: Arc<Process>, owner: OwnerId, hold: Hold) -> Lease {
        Lease { process, owner, hold }
    }

    pub fn another(&self, hold: Hold) -> Lease {
        self.process.with_slot(|slot| slot.hold(self.owner, hold));
        Lease::new(self.process.clone(), self.owner, hold)
    }

    pub fn connection(&self) -> &Connection {
        self.process.connection().expect("a lease is handed out once its process is ready")
    }

    pub fn server(&self) -> &Arc<Server> {
        self.process.pool.server()
    }

    pub fn settings(&self) -> &Settings {
        &self.process.pool.edition.settings
    }

    pub fn listen(&self, audience: &Weak<dyn Audience>) {
        self.process.listeners.lock().add(self.owner, audience);
    }

    /// Waits until the entry's `concurrency` allows one more call.
    pub async fn permit(&self) -> Option<OwnedSemaphorePermit> {
        self.process.permits.clone()?.acquire_owned().await.ok()
    }

    /// From now on, what the process says may be about this client.
    pub fn note_use(&self) {
        let (mut users, own) = (self.process.users.lock(), Users::One(self.owner));
        *users = if [Users::Nobody, own].contains(&users) { own } else { Users::Several };
    }

    /// Before each request. `writes` is whether it may change the server's state.
    pub fn note_call(&self, client: &Client, writes: bool) {
        let (settings, server) = (self.settings(), self.server());
        self.note_use();
        self.process.side_effects.call_began();
        let note =
            |slot: &mut Slot<_>| slot.note_call(settings.owner(client), writes || settings.keeps_state);
        if !settings.is_stateless && self.process.with_slot(note) == Some(true) {
            server.commons.stir();
            if client.kind != Kind::Connect {
                server.commons.served_keys.add(&server.name, self.owner);
            }
        }
    }

    /// The cause of a failure, as this lease's client may read it.
    pub fn explain(&self, failure: &Failure) -> String {
        let cause = failure.to_string();
        let shown = if self.process.has_several_users() { &failure.cause().message } else { &cause };
        self.server().commons.journal.mask(shown)
    }

    /// Whether to tell the client now that its earlier state is gone.
    pub fn take_loss(&self) -> bool {
        !self.process.pool.edition.is_closed() && self.server().take_lost(self.owner)
    }

    /// False once the client's calls go to another process.
    pub fn is_current(&self) -> bool {
        let sharing = &self.process.pool.state.lock().sharing;
        let mut own = sharing.active().filter(|slot| slot.is_owned_by(self.owner)).peekable();
        match own.peek() {
            Some(_) => own.any(|slot| slot.process == self.process),
            None => sharing.active().any(|slot| slot.process == self.process),
        }
    }

    /// Waits until the pool has dealt with the end of the process.
    pub async fn ended(&self) {
        self.process.ended.cancelled().await;
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        self.process.with_slot(|slot| slot.release(self.owner, self.hold, Instant::now()));
        self.process.side_effects.call_ended();
        if self.process.is_awaiting_release.load(Ordering::Relaxed) {
            self.process.nudge();
        }
    }
}

impl Server {
    /// Gets the client a ready process. The error gives the server's state and the cause.
    pub async fn lease(self: &Arc<Self>, seat: &Seat, need: Need<'_>) -> Result<Lease, String> {
        let (mut seat, mut may_wait_for_retry, mut install_deadline) = (Cow::Borrowed(seat), true, None);
        loop {
            let generation = self.commons.generation();
            let Seat::Pool(pool) = &*seat else {
                if let Some(refusal) = self.refusal(&seat, need.client) {
                    return Err(refusal);
                }
                self.wake(&seat, need.client, Wanted::Anything);
                let limit = || Instant::now() + Settings::of(&self.entry()).start_timeout;
                if self.edition().is_none() {
                    let changed = self.commons.changed_since(generation);
                    timeout_at(*install_deadline.get_or_insert_with(limit), changed)
                        .await
                        .map_err(|_| self.still_installing())?;
                }
                seat = Cow::Owned(self.seat(need.client));
                continue;
            };
            if pool.edition.settings.isolation_flag.is_some() && !pool.has_process_of(need.client) {
                // A browser that has been closed leaves its profile free.
                Box::pin(super::find_children(self.processes())).await;
            }
            match pool.claim(&need) {
                Ok(lease) => match lease.process.ready().await {
                    Ok(connection) if connection.is_closed() => lease.ended().await,
                    Ok(_) => return Ok(lease),
                    Err(Some(cause)) => {
                        return Err(self
                            .refusal(&seat, need.client)
                            .unwrap_or_else(|| format!("{} could not be started: {cause}", self.name)));
                    }
                    Err(None) => {}
                },
                Err(Blocked::Down(outage)) => match outage.retry_at {
                    Some(at) if may_wait_for_retry && at <= Instant::now() + RETRY_IS_NEAR => {
                        may_wait_for_retry = false;
                        sleep_until(at).await;
                    }
                    _ => {
                        return Err(self
                            .refusal(&seat, need.client)
                            .unwrap_or(outage.cause_for_clients().into()));
                    }
                },
                Err(Blocked::NoRoom(cause)) => {
                    return Err(format!("{} could not be started: {cause}", self.name));
                }
                Err(Blocked::Unlisted) => {
                    may_wait_for_retry = false;
                    pool.wake(need.client, Wanted::Anything);
                    self.commons.changed_since(generation).await;
                }
                Err(Blocked::Closed) if self.serves(&pool.edition) => {
                    self.commons.changed_since(generation).await
                }
                Err(Blocked::Closed) => {}
            }
            seat = Cow::Owned(self.reseat(need.client, Some(&seat), false));
        }
    }

    /// For a request that has waited out its `startTimeout` during an install.
    pub fn still_installing(&self) -> String {
        format!("{} is still installing. Try again in a moment.", self.name)
    }

    /// Why the server cannot be used from this seat, with its state. `None` where it may yet be.
    pub fn refusal(&self, seat: &Seat, client: &Client) -> Option<String> {
        let name = &self.name;
        let health = match seat {
            Seat::Hidden(cause) => return Some(format!("{name} is not available to this client: {cause}")),
            Seat::Pool(pool) => pool.health(),
            Seat::Closed => match &self.state.lock().phase {
                Phase::Off => return Some(format!("{name} is stopped. `mcpyard status {name}` says why.")),
                Phase::Installing { health, .. } => health.clone(),
                _ => return None,
            },
        };
        let state = if health.ready_at.is_some() { "degraded" } else { "failed" };
        let outage = health.outage_for(Settings::of(&self.entry()).owner(client).id)?;
        Some(format!("{name} is in state {state}: {}", outage.cause_for_clients()))
    }
}
