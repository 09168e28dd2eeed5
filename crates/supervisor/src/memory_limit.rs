//! `limits.memory`: stops idle processes while the servers take more than that together.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::OnceCell;
use tokio::time::{Instant, sleep};
use yard_api::words::Quantity;
use yard_os::blocking;
use yard_os::process::ProcessTable;

use crate::children::scan_children_in;
use crate::lifecycle::{Event, Eviction, Lifecycle};
use crate::progress::Progress;
use crate::server::Server;
use crate::supervisor::Supervisor;

/// The pause after a check is this many times as long as the check, which bounds its share of a core.
const PAUSE_PER_CHECK: u32 = 50;
/// A machine that is short of memory is slow, and that is when checks matter most.
const MAX_PAUSE: Duration = Duration::from_secs(10);

impl Supervisor {
    /// In bytes. `None` if the file sets none and the machine does not say what it has.
    pub async fn memory_limit(&self) -> Option<u64> {
        static MACHINE: OnceCell<Option<u64>> = OnceCell::const_new();
        match self.file().limits.memory {
            Some(limit) => Some(limit),
            None => MACHINE.get_or_init(|| blocking(yard_os::machine::total_memory)).await.map(|all| all / 2),
        }
    }
}

/// Never ends. It checks after each start and call, and while a call is open, so an idle hub does not wake for it.
pub async fn enforce_memory_limit(supervisor: Arc<Supervisor>) {
    let (services, mut pause) = (supervisor.services(), supervisor.services().timeouts.memory_check);
    loop {
        services.memory_may_grow.notified().await;
        sleep(pause).await;
        let (began, mut servers) = (Instant::now(), Vec::from_iter(supervisor.servers().values().cloned()));
        servers.retain(|server| server.read(|lifecycle| !lifecycle.processes().is_empty()));
        if servers.iter().any(|server| server.read(Lifecycle::has_open_calls)) {
            services.memory_may_grow.notify_one();
        }
        if let Some(limit) = supervisor.memory_limit().await
            && let Some((memory, table)) = memory_if_above(&servers, limit).await
        {
            scan_children_in(|| table, &servers).await;
            make_room(&servers, &memory, limit);
        }
        pause = services.timeouts.memory_check.max((began.elapsed() * PAUSE_PER_CHECK).min(MAX_PAUSE));
    }
}

/// The bytes of each process's tree, by its pid, and the table that they were read from.
async fn memory_if_above(servers: &[Arc<Server>], limit: u64) -> Option<(HashMap<u32, u64>, ProcessTable)> {
    let pids: HashSet<_> =
        servers.iter().flat_map(|server| server.processes()).filter_map(|it| it.pid()).collect();
    if pids.is_empty() {
        return None;
    }
    let read = move || {
        let table = ProcessTable::read();
        (table.resident_memory(&pids) > limit).then(|| (table.memory_of(&pids), table))
    };
    blocking(read).await.filter(|(memory, _)| memory.values().sum::<u64>() > limit)
}

/// Stops the processes whose loss costs least, until the rest fit.
fn make_room(servers: &[Arc<Server>], memory: &HashMap<u32, u64>, limit: u64) {
    let mut candidates = Vec::new();
    for server in servers {
        for process in server.processes() {
            let cost = server.read(|lifecycle| lifecycle.eviction(&process)).filter(|_| process.is_ready());
            let bytes = process.pid().and_then(|pid| memory.get(&pid));
            candidates.extend(cost.zip(bytes).map(|(cost, bytes)| (cost, *bytes, server, process)));
        }
    }
    candidates.sort_by_key(|(cost, ..)| *cost);
    let mut total: u64 = memory.values().sum();
    for (cost, bytes, server, process) in candidates {
        if total <= limit {
            break;
        }
        if cost != Eviction::Leaving {
            let (used, limit) = (total.as_size(), limit.as_size());
            let cause =
                format!("an idle process is stopped, as servers take {used} and `limits.memory` is {limit}");
            server.report(Progress::Problem(cause.into()));
            server.send(Event::Retire(&process));
        }
        total -= bytes;
    }
}
