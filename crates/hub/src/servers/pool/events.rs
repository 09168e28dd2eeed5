//! What a pool does when one of its processes comes up, makes way or ends.

use std::sync::Arc;
use std::time::Duration;

use tokio::time::Instant;
use yard_upstream::Closed;
use yard_wire::Era;

use super::{Pool, other_than};
use crate::client::OwnerId;
use crate::servers::health::Crash;
use crate::servers::sharing::{Eviction, Fate};
use crate::servers::{Process, Tenure, Wanted};

pub(crate) enum Ending {
    /// The hub stopped it.
    Stopped,
    /// It got no turn, through no fault of the server.
    Refused(String),
    NeverReady(Closed),
    Crashed {
        cause: Closed,
        ready_for: Duration,
    },
}

impl Pool {
    pub fn came_up(&self, process: &Arc<Process>) {
        let mut state = self.state.lock();
        state.health.came_up(Instant::now());
        state.sharing.slot(process).into_iter().for_each(|slot| slot.rest(Instant::now()));
        if self.server().serves(&self.edition) {
            let mut server = self.server().state.lock();
            (server.error, server.coming_since) = (None, None);
        }
    }

    pub fn planned_fate(&self, process: &Arc<Process>) -> Fate {
        self.state.lock().sharing.fate_of(process).unwrap_or(Fate::Busy)
    }

    /// A process whose time has come is retired in the same step, so that no call can race its stop.
    pub fn fate(&self, process: &Arc<Process>, now: Instant) -> Fate {
        let sharing = &mut self.state.lock().sharing;
        let fate = sharing.fate_of(process).unwrap_or(Fate::StopsAt(now));
        if let Some(slot) = sharing.slot(process).filter(|_| fate.is_due(now)) {
            slot.is_retired = true;
        }
        fate
    }

    pub fn eviction(&self, process: &Arc<Process>) -> Option<Eviction> {
        self.state.lock().sharing.eviction_of(process)
    }

    /// Stops a ready process that no client has used. Returns whether the process is on its way out.
    pub fn make_way(&self, process: &Arc<Process>) -> bool {
        match self.eviction(process) {
            Some(Eviction::Unused(_)) if process.has_settled() => process.retire(),
            Some(Eviction::Leaving) => {}
            _ => return false,
        }
        true
    }

    /// The client has left for good.
    pub fn release(&self, process: &Arc<Process>, owner: OwnerId) {
        if let Some(slot) = self.state.lock().sharing.slot(process) {
            slot.served.retain(|(served, _)| served.id != owner);
            slot.listed_for.take_if(|session| *session == owner);
            if slot.is_owned_by(owner) {
                slot.is_retired = true;
                process.cut_after(Duration::ZERO);
            }
        }
    }

    /// Takes the process out of the pool. For a failure, it gives the cause in words for a client.
    pub fn ended(self: &Arc<Self>, process: &Arc<Process>, ending: &Ending) -> Option<String> {
        let (mut state, server, now) = (self.state.lock(), self.server(), Instant::now());
        let slot = state.sharing.remove(process)?;
        server.note_lost(slot.served.iter().map(|(owner, _)| owner.id));
        let others_are_up = state.sharing.active().any(|other| other.process.catalog().is_some());
        let cause = match ending {
            Ending::Stopped => {
                state.health.ended_well();
                drop(state);
                if !slot.is_over_limit {
                    self.restore_kept_process();
                }
                return None;
            }
            Ending::Refused(cause) if state.stored.catalog().is_some() => return Some(cause.clone()),
            Ending::Refused(cause) => cause.clone(),
            Ending::NeverReady(cause) if others_are_up && *cause != Closed::NeedsLogin => format!(
                "{}\nAnother of its processes is running. If it cannot run twice, set `share: all`.",
                self.explain(cause)
            ),
            Ending::NeverReady(cause) | Ending::Crashed { cause, .. } => self.explain(cause),
        };
        server.report(&cause);
        if server.serves(&self.edition) {
            let mut server = server.state.lock();
            (server.error, server.coming_since) = (Some(cause.clone()), None);
        }
        let owner = match slot.tenure {
            Tenure::Own(owner) => Some(owner.id),
            _ => None,
        };
        match ending {
            _ if slot.is_retired || (others_are_up && state.stored.catalog().is_some()) => {}
            Ending::NeverReady(Closed::NeedsLogin) | Ending::Crashed { cause: Closed::NeedsLogin, .. } => {
                state.health.needs_login(cause.clone());
            }
            Ending::Crashed { ready_for, .. } => {
                let crash = Crash {
                    cause: cause.clone(),
                    ready_for: *ready_for,
                    owner,
                    was_used: !process.is_unused(),
                };
                self.retry(state.health.crashed(crash, now), slot.era);
            }
            // The probe for the newer era may be what it failed on.
            _ => self.retry(state.health.failed(cause.clone(), now), other_than(process.opening_era)),
        }
        Some(cause)
    }

    fn explain(&self, cause: &Closed) -> String {
        let server = self.server();
        if *cause == Closed::NeedsLogin {
            return format!("it needs a sign-in. Run `mcpyard login {}`", server.name);
        }
        let cause = &cause.to_string();
        let installed = server.deployment().zip(self.edition.install.as_ref());
        let hint =
            installed.and_then(|(it, install)| yard_packages::failure_hint(&it.package, install, cause));
        let cause = server.commons.journal.mask(cause);
        hint.map_or(cause.clone(), |hint| format!("{cause}\n{hint}"))
    }

    fn restore_kept_process(self: &Arc<Self>) {
        if self.state.lock().sharing.keeps_one() {
            self.wake(&self.server().commons.home, Wanted::Anything);
        }
    }

    fn retry(self: &Arc<Self>, at: Instant, era: Era) {
        let pool = Arc::downgrade(self);
        tokio::spawn(async move {
            tokio::time::sleep_until(at).await;
            let Some(pool) = pool.upgrade().filter(|pool| pool.server().serves(&pool.edition)) else {
                return;
            };
            let mut state = pool.state.lock();
            let is_due = state.health.outage.as_ref().is_some_and(|outage| outage.is_due(Instant::now()));
            if is_due && state.sharing.active().next().is_none() && !pool.edition.is_closed() {
                pool.start(&mut state, &pool.founder, era, false);
            }
        });
    }
}
