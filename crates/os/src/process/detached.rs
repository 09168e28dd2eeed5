//! Children that have left a server's process group, such as a browser, and must still end with the server.

use std::collections::BTreeMap;
use std::time::Duration;

use tokio::task::spawn_blocking;

use super::guardian::{self, ProcessGroupGuard};
use super::table::ProcessTable;

/// Records them while the server runs, because nothing links them to it once it has died.
pub struct DetachedChildren {
    server: u32,
    /// By process group: the start time of its leader, and its registration with the guardian.
    groups: BTreeMap<u32, (Duration, ProcessGroupGuard)>,
}

impl DetachedChildren {
    pub fn of(server: u32) -> DetachedChildren {
        DetachedChildren { server, groups: BTreeMap::new() }
    }

    pub async fn refresh(&mut self) {
        let Ok(table) = spawn_blocking(ProcessTable::read).await else { return };
        self.groups.retain(|&group, (started, _)| table.is_running(group, *started));
        for (group, started) in table.detached_groups(self.server) {
            self.groups.entry(group).or_insert_with(|| (started, guardian::watch_detached(group, started)));
        }
    }

    /// Stops the detached groups, and returns once they are gone.
    pub async fn end(mut self) {
        self.refresh().await;
        let groups: Vec<_> = self.groups.keys().map(|&group| (group, guardian::TERM_TIMEOUT)).collect();
        _ = spawn_blocking(move || guardian::end_groups(groups)).await;
    }
}
