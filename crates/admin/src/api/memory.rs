//! The memory of the hub and its processes. Reading it takes the system up to milliseconds for each.

use std::collections::{HashMap, HashSet};
use std::time::Duration;

use tokio::sync::watch;
use tokio::time::Instant;
use yard_api::Status;
use yard_os::process::ProcessTable;

use crate::hub::Hub;

const MAX_AGE: Duration = Duration::from_secs(2);
/// How long a quick status waits for a new reading.
const READ_TIMEOUT: Duration = Duration::from_millis(10);

/// Bytes by process id.
type Reading = HashMap<u32, u64>;

/// The last reading, for a caller that asks often.
#[derive(Default)]
pub(crate) struct MemoryCache(watch::Sender<Last>);

#[derive(Default)]
struct Last {
    reading: Reading,
    taken: Option<Instant>,
    is_being_taken: bool,
}

impl MemoryCache {
    /// Starts a new reading if the last is stale, and fills in the latest there is.
    pub async fn fill_in(&self, status: &mut Status, hub: &Hub) {
        let is_due = self.0.send_if_modified(|last| {
            let is_due = !last.is_being_taken && last.taken.is_none_or(|at| at.elapsed() > MAX_AGE);
            last.is_being_taken |= is_due;
            is_due
        });
        if is_due {
            let (last, supervisor, servers) =
                (self.0.clone(), hub.supervisor.clone(), hub.supervisor.servers());
            let pids =
                servers.values().flat_map(|server| server.processes()).filter_map(|it| it.pid()).collect();
            let taking = tokio::spawn(async move {
                let reading = read(pids).await;
                if reading.keys().any(|pid| !last.borrow().reading.contains_key(pid)) {
                    supervisor.status_changed();
                }
                last.send_replace(Last { reading, taken: Some(Instant::now()), is_being_taken: false });
            });
            _ = tokio::time::timeout(READ_TIMEOUT, taking).await;
        }
        fill(status, &self.0.borrow().reading);
    }
}

pub(super) async fn measure_memory(status: &mut Status) {
    let pids = status.servers.iter().flat_map(|server| &server.processes).filter_map(|it| it.pid).collect();
    let reading = read(pids).await;
    fill(status, &reading);
}

async fn read(pids: HashSet<u32>) -> Reading {
    let read = move || {
        let table = ProcessTable::read();
        let mut reading = table.memory_of(&pids);
        reading.extend(table.own_memory().map(|bytes| (std::process::id(), bytes)));
        reading
    };
    yard_os::blocking(read).await
}

fn fill(status: &mut Status, reading: &Reading) {
    status.hub.memory_bytes = reading.get(&status.hub.pid).copied();
    for process in status.servers.iter_mut().flat_map(|server| &mut server.processes) {
        process.memory_bytes = process.pid.and_then(|pid| reading.get(&pid).copied());
    }
}
