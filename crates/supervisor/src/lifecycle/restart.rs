//! Replaces some of a server's processes, and leaves the others running.

use std::sync::Arc;
use std::time::Duration;

use tokio::time::Instant;

use super::event::{Action, Job};
use super::lists::Requirement;
use super::{Lifecycle, UPGRADE_GRACE};
use crate::launch::Inputs;
use crate::process::Process;
use crate::revision::Pool;

impl Lifecycle {
    /// The process takes no new calls. It stops once its open ones have ended, or after `grace`.
    pub fn end_process(&mut self, process: &Arc<Process>, grace: Duration, now: Instant) {
        let Some(slot) = self.slot_mut(process) else { return };
        slot.is_retired = true;
        let served = std::mem::take(&mut slot.served);
        self.lost_state.extend(served.iter().map(|(owner, _)| owner.id));
        self.actions.push(Action::PoolChanged(process.pool.clone()));
        self.stop_by(process, now + grace, now);
    }

    /// Another replica has the server now. Users' own processes go on, and all other launches are resolved again.
    pub fn relocate(&mut self, grace: Duration, now: Instant) {
        let is_common = |pool: &Pool| pool.launch.personal.is_none() && !pool.first_principal.is_trial;
        for state in self.pools.values_mut() {
            state.is_closed |= state.pool.upgrade().is_some_and(|pool| is_common(&pool));
        }
        self.pinned_pools.retain(|(_, pool)| !is_common(pool));
        for process in self.processes.clone().iter().filter(|process| is_common(&process.pool)) {
            self.end_process(process, grace, now);
        }
        self.begin_epoch();
        self.actions.push(Action::Run(Job::Prestart(None)));
    }

    pub fn is_closed(&self, pool: &Pool) -> bool {
        !self.is_open(&pool.revision) || self.pool(pool).is_closed
    }

    pub(super) fn begin_watching(&mut self, pool: &Arc<Pool>) {
        self.actions.extend((!pool.launch.watched.is_empty()).then(|| Action::Run(Job::Watch(pool.clone()))));
    }

    /// Replaces the pool's processes that started before the files became `inputs`, and has the new code listed.
    pub fn watched_files_changed(&mut self, pool: &Arc<Pool>, inputs: Inputs, now: Instant) {
        if !self.serves(&pool.revision) {
            return;
        }
        let state = self.pool_mut(pool);
        // The edit may have mended a failure, so the next start waits for no backoff.
        (state.retry, state.health.outage, state.health.failures) = (None, None, 0);
        let outdated = state.sharing.active().filter(|slot| slot.inputs.code != inputs.code);
        let outdated: Vec<_> = outdated.map(|slot| slot.process.clone()).collect();
        let grace = pool.settings().call_timeout.unwrap_or(UPGRADE_GRACE);
        outdated.iter().for_each(|process| self.end_process(process, grace, now));
        self.actions.push(Action::PoolChanged(pool.clone()));
        self.wake_pool(pool, &pool.first_principal, Requirement::AnyList, now);
    }
}
