//! The processes that a server has started, also those that have left its process group.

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

    /// Memory in bytes of the tree of each of `leaders`. It blocks.
    pub fn memory_of(&self, leaders: &HashSet<u32>) -> HashMap<u32, u64> {
        let mut totals = HashMap::new();
        for (leader, process) in self.trees(|pid| leaders.contains(pid)) {
            *totals.entry(leader).or_default() += process.memory().unwrap_or(0);
        }
        totals
    }

    pub fn own_memory(&self) -> Option<u64> {
        self.0.get(&std::process::id())?.memory()
    }

    /// The servers that run another program, of those in `startups` with the time that each took to get ready.
    /// A wrapper such as `npx` makes the server itself a child: one that came during the start, and has the same stdin.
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

    /// The process groups that the tree of `leader` has made, each with the start of its own leader.
    pub(super) fn detached_groups(&self, leader: u32) -> impl Iterator<Item = (u32, Duration)> {
        let tree = self.trees(move |pid| *pid == leader).map(|(_, process)| process);
        tree.filter(move |it| it.pid != leader && it.pid == it.group).map(|it| (it.pid, it.started))
    }

    /// False also where the id has since been given to another process.
    pub(super) fn is_running(&self, pid: u32, started: Duration) -> bool {
        self.0.get(&pid).is_some_and(|process| process.started == started)
    }

    /// Each process with the leader that it descends from. An orphan is still known by its group.
    fn trees(&self, is_leader: impl Fn(&u32) -> bool) -> impl Iterator<Item = (u32, &ProcessInfo)> {
        self.0.values().filter_map(move |process| {
            let ancestors = std::iter::successors(Some(process), |child| self.0.get(&child.parent));
            let mut ids = ancestors.take(self.0.len()).flat_map(|it| [it.pid, it.group]);
            Some((ids.find(&is_leader)?, process))
        })
    }
}
