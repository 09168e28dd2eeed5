//! A snapshot of the machine's processes, to find all that a server has started, even outside its process group.

use std::collections::{HashMap, HashSet};
use std::path::Path;
use std::time::Duration;

use super::platform::{self, ProcessInfo};

/// The processes of this machine at one moment. Reading it blocks.
pub struct ProcessTable(HashMap<u32, ProcessInfo>);

impl ProcessTable {
    pub fn read() -> ProcessTable {
        ProcessTable(platform::processes().into_iter().map(|process| (process.pid, process)).collect())
    }

    /// The total memory in bytes of each leader and its descendants. It blocks.
    pub fn memory_of(&self, leaders: &HashSet<u32>) -> HashMap<u32, u64> {
        let mut totals = HashMap::new();
        for (leader, process) in self.trees(|pid| leaders.contains(pid)) {
            *totals.entry(leader).or_default() += process.memory().unwrap_or(0);
        }
        totals
    }

    /// An upper bound of the sum of [`Self::memory_of`], which needs no further reading.
    pub fn resident_memory(&self, leaders: &HashSet<u32>) -> u64 {
        self.trees(|pid| leaders.contains(pid)).map(|(_, process)| process.resident_bytes).sum()
    }

    pub fn own_memory(&self) -> Option<u64> {
        self.0.get(&std::process::id())?.memory()
    }

    /// The servers that have started a helper process, such as a browser. `startups` maps each server's pid to the
    /// time that it took to get ready.
    ///
    /// A child that began during startup and shares the server's stdin does not count: it is the server itself, behind
    /// a wrapper such as `npx`.
    pub fn with_children(&self, startups: &HashMap<u32, Duration>) -> HashSet<u32> {
        let is_helper = |(leader, child): &(u32, &ProcessInfo)| {
            self.0.get(leader).is_some_and(|server| {
                child.started > server.started + startups[leader] || child.stdin() != server.stdin()
            })
        };
        self.trees(|pid| startups.contains_key(pid)).filter(is_helper).map(|(leader, _)| leader).collect()
    }

    /// The other processes that run a program from `folder`, or have a file in it open.
    pub fn users_of(&self, folder: &Path) -> Vec<u32> {
        let real = folder.canonicalize().unwrap_or_else(|_| folder.into());
        let others = self.0.values().filter(|process| process.pid != std::process::id());
        let mut users: Vec<_> =
            others.filter(|it| it.uses(folder) || it.uses(&real)).map(|it| it.pid).collect();
        users.sort();
        users
    }

    /// The new process groups among the descendants of `leader`, each with the start time of its own leader.
    pub(super) fn detached_groups(&self, leader: u32) -> impl Iterator<Item = (u32, Duration)> {
        let tree = self.trees(move |pid| *pid == leader).map(|(_, process)| process);
        tree.filter(move |it| it.pid != leader && it.pid == it.group).map(|it| (it.pid, it.started))
    }

    /// Whether `pid` is still the process that began at `started`, and not a later one with the same id.
    pub(super) fn is_running(&self, pid: u32, started: Duration) -> bool {
        self.0.get(&pid).is_some_and(|process| process.started == started)
    }

    /// Pairs each process with the leader that it descends from. Orphans are matched by their process group.
    fn trees(&self, is_leader: impl Fn(&u32) -> bool) -> impl Iterator<Item = (u32, &ProcessInfo)> {
        self.0.values().filter_map(move |process| {
            let ancestors = std::iter::successors(Some(process), |child| self.0.get(&child.parent));
            let mut ids = ancestors.take(self.0.len()).flat_map(|it| [it.pid, it.group]);
            Some((ids.find(&is_leader)?, process))
        })
    }
}
