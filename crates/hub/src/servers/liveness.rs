//! Replaces a process that has hung, where that costs nobody any state.

use std::sync::Arc;
use std::time::Duration;

use tokio::time::timeout;
use yard_wire::{Era, Object};

use super::Process;

const PROBE_PATIENCE: Duration = Duration::from_secs(10);

/// A call that waits for its answer. If it is given up instead, its process is probed.
pub(crate) struct Unanswered<'a>(pub &'a Arc<Process>);

impl Unanswered<'_> {
    pub fn answered(self) {
        std::mem::forget(self);
    }
}

impl Drop for Unanswered<'_> {
    fn drop(&mut self) {
        if let Ok(runtime) = tokio::runtime::Handle::try_current() {
            runtime.spawn(self.0.clone().probe());
        }
    }
}

impl Process {
    async fn probe(self: Arc<Self>) {
        let is_in_use = || self.with_slot(|slot| !slot.is_retired) == Some(true);
        let Some(connection) = self.connection().filter(|_| is_in_use()) else { return };
        let method = if connection.era() == Era::Modern { "server/discover" } else { "ping" };
        let patience = self.pool.edition.settings.call_timeout.unwrap_or(PROBE_PATIENCE).min(PROBE_PATIENCE);
        // An error is a sign of life too.
        let answer = timeout(patience, connection.request(method, Object::new())).await;
        if matches!(answer, Ok(Ok(_))) || connection.is_closed() || !is_in_use() {
            return;
        }
        let is_replaced = self.with_slot(|slot| {
            slot.is_retired = !slot.holds_state();
            slot.is_retired
        });
        let server = self.pool.server();
        if is_replaced == Some(true) {
            server.report("it has stopped answering, so the next call gets a new process");
            self.nudge();
            server.commons.announce();
        } else {
            let name = &server.name;
            server.report(&format!(
                "it has stopped answering, and is kept for the state it holds. `mcpyard restart {name}` replaces it"
            ));
        }
    }
}
