//! When a process stops, and when a failed one is retried.

use std::sync::Arc;

use tokio::time::Instant;
use yard_auth::{Owner, OwnerId, Principal};
use yard_catalog::Catalog;
use yard_config::Share;
use yard_wire::Era;

use super::event::Remedy;
use super::event::{Action, Ending, Failure, Job};
use super::health::Crash;
use super::lists::Requirement;
use super::sharing::{Eviction, HoldKind, IdleState, Ownership, Slot};
use super::{Lifecycle, ProcessSlot};
use crate::process::Process;
use crate::revision::Pool;

impl Lifecycle {
    pub(super) fn ready(&mut self, process: &Arc<Process>, catalog: Catalog, now: Instant) {
        _ = process.ready_at.set(now);
        self.pool_mut(&process.pool).health.came_up(now);
        self.slot_mut(process).into_iter().for_each(|slot| slot.reset_idle_time(now));
        if self.serves(&process.pool.revision) {
            (self.last_error, self.starting_since, self.needs_scripts) = (None, None, false);
        }
        self.listed(process, catalog, now);
    }

    pub(super) fn released(&mut self, process: &Arc<Process>, owner: OwnerId, hold: HoldKind, now: Instant) {
        self.slot_mut(process).into_iter().for_each(|slot| slot.release(owner, hold, now));
        self.review(process, false, now);
    }

    pub(super) fn retire(&mut self, process: &Arc<Process>, now: Instant) {
        self.slot_mut(process).into_iter().for_each(|slot| slot.is_retired = true);
        self.actions.push(Action::PoolChanged(process.pool.clone()));
        self.review(process, false, now);
    }

    /// Stops the process at `deadline` at the latest, whatever it is doing then.
    pub(super) fn stop_by(&mut self, process: &Arc<Process>, deadline: Instant, now: Instant) {
        if let Some(slot) = self.slot_mut(process) {
            slot.deadline = Some(slot.deadline.map_or(deadline, |earlier| earlier.min(deadline)));
        }
        self.review(process, false, now);
    }

    /// Stops the process if its time is up, and otherwise sets the timer for it. It is retired in the same step, so
    /// no call can race its stop.
    pub(super) fn review(&mut self, process: &Arc<Process>, is_idle_confirmed: bool, now: Instant) {
        let Some(slot) = self.slot(process) else { return };
        let idle_at = match self.pool(&process.pool).sharing.idle_state(slot) {
            IdleState::StopsAt(at) if process.is_ready() || slot.is_retired => Some(at),
            _ => None,
        };
        let Some(due) = idle_at.into_iter().chain(slot.deadline).min() else { return };
        if due > now {
            return self.schedule(due);
        }
        let settings = process.pool.settings();
        let children_may_keep_it = !slot.is_retired
            && slot.deadline.is_none_or(|at| at > now)
            && settings.idle_after_reads != settings.idle_after_write
            && slot.is_affected_by_children(settings);
        if children_may_keep_it && !is_idle_confirmed {
            self.actions.push(Action::Run(Job::ConfirmIdle(process.clone())));
        } else {
            self.slot_mut(process).into_iter().for_each(|slot| slot.is_retired = true);
            self.actions.push(Action::Stop(process.clone()));
        }
    }

    pub(super) fn timer_fired(&mut self, now: Instant) {
        self.timer = None;
        self.processes.clone().iter().for_each(|process| self.review(process, false, now));
        self.retry_install_if_due(now);
        let waiting = self.pools.values().filter_map(|state| Some((state.retry?, state.pool.upgrade()?)));
        for ((at, era), pool) in waiting.collect::<Vec<_>>() {
            if at > now { self.schedule(at) } else { self.retry(&pool, era, now) }
        }
    }

    fn retry(&mut self, pool: &Arc<Pool>, era: Era, now: Instant) {
        let state = self.pool_mut(pool);
        state.retry = None;
        let is_needed = state.health.outage.as_ref().is_some_and(|outage| outage.is_due(now))
            && state.sharing.active().next().is_none()
            && !state.is_closed;
        if is_needed && self.serves(&pool.revision) && self.is_open(&pool.revision) {
            self.start(pool, &pool.first_principal, era, false, now);
        }
    }

    pub(super) fn owner_left(&mut self, owner: OwnerId, now: Instant) {
        self.lost_state.remove(&owner);
        for process in self.processes.clone() {
            let Some(slot) = self.slot_mut(&process) else { continue };
            slot.served.retain(|(served, _)| served.id != owner);
            slot.listed_for.take_if(|session| *session == owner);
            if slot.is_owned_by(owner) {
                self.stop_by(&process, now, now);
            }
        }
    }

    pub(super) fn children_scanned(&mut self, process: &Arc<Process>, has_children: bool, now: Instant) {
        let Some(slot) = self.slot_mut(process) else { return };
        slot.has_closed_browser = process.is_ready() && slot.is_free() && !has_children;
        if std::mem::replace(&mut slot.has_children, has_children) != has_children {
            self.review(process, true, now);
        }
    }

    /// Whether another process of the same pool is ready.
    pub fn has_ready_sibling(&self, process: &Process) -> bool {
        self.pool(&process.pool)
            .sharing
            .active()
            .any(|slot| slot.process.id != process.id && slot.process.is_ready())
    }

    pub(super) fn ended(&mut self, process: &Arc<Process>, ending: Ending, now: Instant) {
        let (pool, has_ready_sibling) = (&process.pool, self.has_ready_sibling(process));
        let Some(slot) = self.pool_mut(pool).sharing.remove(process) else { return };
        self.lost_state.extend(slot.served.iter().map(|(owner, _)| owner.id));
        self.actions.push(Action::PoolChanged(pool.clone()));
        let is_listed = self.pool(pool).stored.catalog().is_some();
        let (Failure { cause, remedy }, has_crashed) = match ending {
            Ending::Stopped => {
                self.pool_mut(pool).health.ended_well();
                if !slot.is_over_limit && self.pool(pool).sharing.keeps_one() {
                    self.wake_pool(pool, &pool.first_principal, Requirement::AnyList, now);
                }
                return;
            }
            Ending::Refused(_) if is_listed => return,
            Ending::Refused(cause) => (Failure { cause: cause.into(), remedy: None }, false),
            Ending::NeverReady(failure) => (failure, false),
            Ending::Crashed(failure) => (failure, true),
        };
        self.actions.push(Action::LogFailure(process.clone(), cause.clone()));
        if self.serves(&pool.revision) {
            (self.last_error, self.starting_since) = (Some(cause.to_string()), None);
            self.needs_scripts = remedy == Some(Remedy::AllowScripts);
        }
        if slot.is_retired || (has_ready_sibling && is_listed) {
            return;
        }
        let state = self.pool_mut(pool);
        let (retry_at, era) = if remedy == Some(Remedy::Login) {
            return state.health.needs_login(cause.message);
        } else if remedy == Some(Remedy::Unlock) {
            // Only a client's request tries again, so that no prompt appears unasked. Known tools stay listed for that.
            if !is_listed {
                state.health.failed(cause.message, now);
            }
            return;
        } else if has_crashed {
            let owner = if let Ownership::Exclusive(owner) = &slot.ownership { Some(owner.id) } else { None };
            let crash =
                Crash { cause, ready_for: process.uptime(now), owner, was_used: !process.is_unused() };
            (state.health.crashed(crash, now), slot.era)
        } else {
            // The handshake of that era may be what it failed on.
            (state.health.failed(cause.to_string(), now), process.opening_era.other())
        };
        state.retry = Some((retry_at, era));
        self.schedule(retry_at);
    }

    pub(super) fn gone(&mut self, process: &Process) {
        self.processes.retain(|other| other.id != process.id);
        self.actions.push(Action::StatusChanged);
    }

    pub fn has_open_calls(&self) -> bool {
        self.processes
            .iter()
            .filter_map(|process| self.slot(process))
            .any(|slot| slot.held(HoldKind::Call) > 0)
    }

    /// What it costs to stop the process for another. `None` where it has to stay.
    pub fn eviction(&self, process: &Arc<Process>) -> Option<Eviction> {
        self.pool(&process.pool).sharing.eviction_of(process)
    }

    /// Stops a ready process that no client has used. Returns whether the process is on its way out.
    pub fn stop_if_unused(&mut self, process: &Arc<Process>, now: Instant) -> bool {
        match self.eviction(process) {
            Some(Eviction::Unused(_)) if process.is_ready() => self.retire(process, now),
            Some(Eviction::Leaving) => {}
            _ => return false,
        }
        true
    }

    /// The local processes that must be gone before this one starts, as they may hold a port, a lock or a file.
    pub fn predecessors(
        &mut self,
        process: &Arc<Process>,
        requester: &Principal,
        now: Instant,
    ) -> Vec<Arc<Process>> {
        let is_claimed = self.slot(process).is_some_and(|slot| slot.ownership != Ownership::Unused);
        let earlier =
            self.processes.iter().filter(|other| other.id < process.id && !other.pool.launch.is_remote());
        let own_folder = process.pool.launch.own_folder();
        let mut earlier: Vec<_> =
            earlier.filter(|it| it.pool.launch.own_folder() == own_folder).cloned().collect();
        for other in
            earlier.iter().filter(|other| is_claimed && other.pool.revision.id == process.pool.revision.id)
        {
            // With direct launches, only another session that is still open would have a process running.
            if self
                .slot(other)
                .is_some_and(|slot| slot.listed_for.is_none_or(|id| id == requester.session.id))
            {
                self.stop_if_unused(other, now);
            }
        }
        let runs_alone = process.pool.settings().share == Share::All;
        let is_in_the_way = |slot: &ProcessSlot| {
            slot.blocks_successors || (slot.is_retired && (runs_alone || slot.is_free()))
        };
        // A user's files follow the version, and move only while nothing runs on them.
        let version = |it: &Process| it.pool.revision.install.as_ref().map(|install| install.version.clone());
        let has_its_files = |other: &Process| own_folder.is_some() && version(other) != version(process);
        earlier.retain(|other| has_its_files(other) || self.slot(other).is_none_or(is_in_the_way));
        earlier
    }

    /// The clients that would lose state if the server's processes stopped now.
    pub fn state_holders(&self) -> Vec<Owner> {
        let volatile = self.processes.iter().filter(|process| !process.pool.settings().keeps_state_on_disk);
        volatile.filter_map(|process| self.slot(process)).flat_map(Slot::state_holders).cloned().collect()
    }
}
