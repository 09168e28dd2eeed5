//! Limits across servers: how many start at once, how many run, and how many one key has.

use std::num::NonZeroUsize;
use std::sync::Arc;

use foldhash::HashMap;
use parking_lot::Mutex;
use tokio::sync::{Notify, OwnedSemaphorePermit, Semaphore};
use yard_auth::{OwnerId, Principal, PrincipalKind};
use yard_config::Limits;
use yard_store::stable_id;

use crate::children::scan_children;
use crate::lifecycle::{Event, Eviction, Slot};
use crate::process::Process;
use crate::server::Server;

#[derive(Default)]
pub(crate) struct Admission {
    state: Mutex<State>,
    /// A process has left, or has stopped being a candidate for eviction.
    changed: Notify,
}

struct State {
    limits: Option<Limits>,
    start_permits: Arc<Semaphore>,
    running: Vec<Admitted>,
    by_key: HashMap<OwnerId, Vec<Admitted>>,
}

#[derive(Clone)]
struct Admitted {
    server: Arc<Server>,
    process: Arc<Process>,
}

impl Default for State {
    fn default() -> State {
        State {
            limits: None,
            start_permits: Arc::new(Semaphore::new(0)),
            running: Vec::new(),
            by_key: HashMap::default(),
        }
    }
}

impl Admission {
    pub fn set_limits(&self, limits: &Limits) {
        let mut state = self.state.lock();
        if state.limits.replace(limits.clone()).as_ref() != Some(limits) {
            let cores = || std::thread::available_parallelism().map_or(1, NonZeroUsize::get);
            let permits = limits.parallel_starts.map_or_else(|| cores().max(4), NonZeroUsize::get);
            state.start_permits = Arc::new(Semaphore::new(permits.min(Semaphore::MAX_PERMITS)));
        }
    }

    /// Waits for a permit to start. The process counts against `limits.processes` until it leaves.
    pub async fn enter(
        &self,
        server: &Arc<Server>,
        process: &Arc<Process>,
    ) -> Result<OwnedSemaphorePermit, String> {
        let new = Admitted { server: server.clone(), process: process.clone() };
        loop {
            let permits = self.state.lock().start_permits.clone();
            let permit = permits.acquire_owned().await.expect("it is never closed");
            let changed = self.changed.notified();
            let Err((limit, running)) = self.admit_within_limit(&new) else { return Ok(permit) };
            let servers: HashMap<_, _> =
                running.iter().map(|it| (it.server.name.clone(), it.server.clone())).collect();
            scan_children(&Vec::from_iter(servers.into_values())).await;
            if !evict_one(&running) {
                if self.admit_within_limit(&new).is_ok() {
                    return Ok(permit);
                }
                // Lists, checks and updates must not wait for hours, so one such process may go over the limit.
                if server.update(|it, _| it.slot_mut(process).is_some_and(Slot::exceed_limit)) {
                    self.state.lock().running.push(new);
                    return Ok(permit);
                }
                return Err(format!(
                    "mcpyard is at its limit of {limit} processes, and each is busy or holds state. Raise \
                     `limits.processes`, or set `stateless: true` for servers that keep nothing between calls"
                ));
            }
            drop(permit);
            changed.await;
        }
    }

    /// The error has the limit, and the processes that fill it.
    fn admit_within_limit(&self, new: &Admitted) -> Result<(), (NonZeroUsize, Vec<Admitted>)> {
        let State { limits, running, .. } = &mut *self.state.lock();
        match limits.as_ref().and_then(|limits| limits.processes).filter(|limit| running.len() >= limit.get())
        {
            Some(limit) => Err((limit, running.clone())),
            None => {
                running.push(new.clone());
                Ok(())
            }
        }
    }

    /// A process has got its first client. If that takes a key over its limit, the key's longest idle process stops.
    pub fn claimed(
        &self,
        server: &Arc<Server>,
        process: &Arc<Process>,
        principal: &Principal,
    ) -> Result<(), String> {
        self.reconsider();
        let is_for_all = process.pool.settings().is_shared() && process.user_name().is_none();
        if principal.kind != PrincipalKind::Key || is_for_all {
            return Ok(());
        }
        let (limit, mut own) = {
            let State { limits, by_key, .. } = &mut *self.state.lock();
            // A user can make more keys, so theirs count as one.
            let holder = principal.user.as_ref().map_or(principal.owner.id, |user| stable_id(&user.id));
            let own = by_key.entry(holder).or_default();
            own.push(Admitted { server: server.clone(), process: process.clone() });
            let limit = limits.as_ref().map_or(usize::MAX, |limits| limits.processes_per_key);
            if own.len() <= limit {
                return Ok(());
            }
            (limit, own.clone())
        };
        own.retain(|it| {
            it.server.read(|lifecycle| lifecycle.slot(&it.process).is_some_and(|slot| !slot.is_retired))
        });
        let idle_since =
            |it: &Admitted| it.server.read(|lifecycle| lifecycle.slot(&it.process)?.idle_since());
        match own.iter().filter_map(|it| Some((idle_since(it)?, it))).min_by_key(|(since, _)| *since) {
            _ if own.len() <= limit => {}
            Some((_, oldest)) => oldest.server.send(Event::Retire(&oldest.process)),
            None => {
                server.send(Event::Retire(process));
                return Err(format!(
                    "this key is at its limit of {limit} processes, and each is busy. End some of its calls or \
                     sessions, or raise `limits.processesPerKey`"
                ));
            }
        }
        Ok(())
    }

    /// Makes waiting starts look again, as a process may have become evictable or have found a client.
    pub fn reconsider(&self) {
        self.changed.notify_waiters();
    }

    pub fn leave(&self, process: &Arc<Process>) {
        let State { running, by_key, .. } = &mut *self.state.lock();
        let is_other = |it: &Admitted| !Arc::ptr_eq(&it.process, process);
        running.retain(is_other);
        by_key.retain(|_, own| {
            own.retain(is_other);
            !own.is_empty()
        });
        self.reconsider();
    }
}

/// Stops the process whose loss costs least. Returns whether one will soon be gone.
fn evict_one(running: &[Admitted]) -> bool {
    let cost = |it: &Admitted| it.server.read(|lifecycle| lifecycle.eviction(&it.process));
    match running.iter().filter_map(|it| Some((cost(it)?, it))).min_by_key(|(cost, _)| *cost) {
        Some((Eviction::Leaving, _)) => {}
        Some((_, it)) if it.process.is_ready() => it.server.send(Event::Retire(&it.process)),
        Some(_) => {}
        None => return false,
    }
    true
}
