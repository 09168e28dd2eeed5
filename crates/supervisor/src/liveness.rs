//! Replaces a process that has hung, where that costs nobody any state.

use std::sync::Arc;
use std::time::Duration;

use tokio::time::{Instant, timeout};
use yard_upstream::Connection;
use yard_wire::Object;

use crate::lifecycle::{Event, Slot};
use crate::process::Process;
use crate::progress::Progress;
use crate::server::Server;

const PROBE_TIMEOUT: Duration = Duration::from_secs(10);

/// How long the server took to answer. An error is an answer too, as some servers know no `ping`.
pub async fn ping(connection: &Connection, limit: Duration) -> Option<Duration> {
    let began = Instant::now();
    let answer = timeout(limit, connection.request(connection.era().ping_method(), Object::new())).await;
    matches!(answer, Ok(Ok(_))).then(|| began.elapsed())
}

pub(crate) async fn probe(server: &Server, process: &Arc<Process>) {
    let holds_state =
        || server.read(|it| it.slot(process).filter(|slot| !slot.is_retired).map(Slot::holds_state));
    let Some(connection) = process.connection().filter(|_| holds_state().is_some()) else { return };
    let limit = process.pool.settings().call_timeout.unwrap_or(PROBE_TIMEOUT).min(PROBE_TIMEOUT);
    if ping(connection, limit).await.is_some() || connection.is_closed() {
        return;
    }
    match holds_state() {
        None => {}
        Some(false) => {
            server.report(Progress::Problem("it has stopped answering, so the next call gets a new process".into()));
            server.send(Event::Retire(process));
        }
        Some(true) => server.report(Progress::Problem(format!(
            "it has stopped answering, and is kept for the state it holds. `mcpyard restart {}` replaces it",
            server.name
        ).into())),
    }
}
