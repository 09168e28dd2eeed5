//! Starts take turns, a few at a time, under the limits on all processes and on each key's.

use std::num::NonZeroUsize;
use std::sync::{Arc, Weak};

use foldhash::HashMap;
use parking_lot::Mutex;
use tokio::sync::{Notify, OwnedSemaphorePermit, Semaphore};
use yard_config::Limits;

use super::sharing::Eviction;
use super::{Process, find_children};
use crate::client::OwnerId;

#[derive(Default)]
pub(crate) struct Admission {
    state: Mutex<State>,
    changed: Notify,
}

struct State {
    limits: Option<Limits>,
    turns: Arc<Semaphore>,
    running: Vec<Weak<Process>>,
    of_keys: HashMap<OwnerId, Vec<Weak<Process>>>,
}

impl Default for State {
    fn default() -> State {
        State {
            limits: None,
            turns: Arc::new(Semaphore::new(0)),
            running: Vec::new(),
            of_keys: HashMap::default(),
        }
    }
}

impl Admission {
    pub fn set_limits(&self, limits: &Limits) {
        let mut state = self.state.lock();
        if state.limits.replace(limits.clone()).as_ref() != Some(limits) {
            let cores = || std::thread::available_parallelism().map_or(1, NonZeroUsize::get);
            let turns = limits.parallel_starts.map_or_else(|| cores().max(4), NonZeroUsize::get);
            state.turns = Arc::new(Semaphore::new(turns.min(Semaphore::MAX_PERMITS)));
        }
    }

    /// Waits for a turn to start. The process counts against the limit until it leaves.
    pub async fn enter(&self, process: &Arc<Process>) -> Result<OwnedSemaphorePermit, String> {
        loop {
            let turns = self.state.lock().turns.clone();
            let turn = turns.acquire_owned().await.expect("it is never closed");
            let changed = self.changed.notified();
            let Err((limit, running)) = self.admit_within_limit(process) else { return Ok(turn) };
            find_children(running.clone()).await;
            if !make_room(&running) {
                if self.admit_within_limit(process).is_ok() {
                    return Ok(turn);
                }
                // Lists, checks and updates must not wait for hours, so one such process may go over the limit.
                if process.with_slot(|slot| slot.exceed_limit()) == Some(true) {
                    self.state.lock().running.push(Arc::downgrade(process));
                    return Ok(turn);
                }
                return Err(format!(
                    "mcpyard is at its limit of {limit} processes, and each is busy or holds state. Raise \
                     `limits.processes`, or set `stateless: true` for servers that keep nothing between calls"
                ));
            }
            drop(turn);
            changed.await;
        }
    }

    /// The error has the limit, and the processes that fill it.
    fn admit_within_limit(&self, process: &Arc<Process>) -> Result<(), (NonZeroUsize, Vec<Arc<Process>>)> {
        let State { limits, running, .. } = &mut *self.state.lock();
        match limits.as_ref().and_then(|limits| limits.processes).filter(|limit| running.len() >= limit.get())
        {
            Some(limit) => Err((limit, running.iter().filter_map(Weak::upgrade).collect())),
            None => {
                running.push(Arc::downgrade(process));
                Ok(())
            }
        }
    }

    /// Counts a process that has just become a key's own. Over the limit, the key's longest idle process makes way.
    pub fn charge_key(&self, key: OwnerId, process: &Arc<Process>) -> Result<(), String> {
        let (limit, mut own) = {
            let State { limits, of_keys, .. } = &mut *self.state.lock();
            let own = of_keys.entry(key).or_default();
            own.retain(|other| other.strong_count() > 0);
            own.push(Arc::downgrade(process));
            let limit = limits.as_ref().map_or(usize::MAX, |limits| limits.processes_per_key);
            if own.len() <= limit {
                return Ok(());
            }
            (limit, own.iter().filter_map(Weak::upgrade).collect::<Vec<_>>())
        };
        own.retain(|other| other.with_slot(|slot| !slot.is_retired) == Some(true));
        let idle_since =
            |other: &Arc<Process>| Some((other.with_slot(|slot| slot.idle_since())??, other.clone()));
        match own.iter().filter_map(idle_since).min_by_key(|(since, _)| *since) {
            _ if own.len() <= limit => {}
            Some((_, oldest)) => oldest.retire(),
            None => {
                process.retire();
                return Err(format!(
                    "this key is at its limit of {limit} processes, and each is busy. End some of its calls or \
                     sessions, or raise `limits.processesPerKey`"
                ));
            }
        }
        Ok(())
    }

    /// A process that was expected to make way may now do so, or may have found a client.
    pub fn reconsider(&self) {
        self.changed.notify_waiters();
    }

    pub fn leave(&self, process: &Arc<Process>) {
        self.state.lock().running.retain(|other| other.as_ptr() != Arc::as_ptr(process));
        self.reconsider();
    }
}

/// Stops the process whose loss costs least. Returns whether one will soon be gone.
fn make_room(running: &[Arc<Process>]) -> bool {
    let evictable = running.iter().filter_map(|process| Some((process.pool.eviction(process)?, process)));
    match evictable.min_by_key(|(eviction, _)| *eviction) {
        Some((Eviction::Leaving, _)) => {}
        Some((_, process)) if process.has_settled() => process.retire(),
        Some(_) => {}
        None => return false,
    }
    true
}
