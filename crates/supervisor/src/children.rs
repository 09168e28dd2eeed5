//! Finds the processes that run other programs. Such a child is state that no tool's hint shows.

use std::sync::Arc;

use yard_os::blocking;
use yard_os::process::ProcessTable;

use crate::lifecycle::Event;
use crate::process::Process;
use crate::server::Server;

/// Tells each server's lifecycle which of its processes have children, where that makes a difference.
pub async fn scan_children(servers: &[Arc<Server>]) {
    scan_children_in(ProcessTable::read, servers).await;
}

/// The same, for a caller that may have read the table already.
pub(crate) async fn scan_children_in(
    table: impl FnOnce() -> ProcessTable + Send + 'static,
    servers: &[Arc<Server>],
) {
    let mut candidates = Vec::new();
    for server in servers {
        server.read(|lifecycle| {
            let slots = lifecycle.processes().iter().filter_map(|process| lifecycle.slot(process));
            let affected = slots.filter(|slot| slot.is_affected_by_children(slot.process.pool.settings()));
            candidates.extend(affected.map(|slot| (server, slot.process.clone())));
        });
    }
    let startup_time = |process: &Process| {
        Some((
            process.pid()?,
            process.ready_at.get()?.saturating_duration_since((*process.spawned_at.lock())?),
        ))
    };
    let startups: std::collections::HashMap<_, _> =
        candidates.iter().filter_map(|(_, it)| startup_time(it)).collect();
    if startups.is_empty() {
        return;
    }
    let parents = blocking(move || table().with_children(&startups)).await;
    for (server, process) in &candidates {
        let has_children = process.pid().is_some_and(|pid| parents.contains(&pid));
        server.send(Event::ChildrenScanned { process, has_children });
    }
}
