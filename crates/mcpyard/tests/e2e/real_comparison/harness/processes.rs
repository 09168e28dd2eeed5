//! The processes that a test has started, detached ones too. They alone share its network namespace.

use std::fs;

use yard_testkit::process::{Signal, signal};
use yard_testkit::wait_until;

/// Each one's id and command line. Call this only inside `offline`.
pub fn all() -> Vec<(u32, String)> {
    let namespace = |pid: u32| fs::read_link(format!("/proc/{pid}/ns/net")).ok();
    let own = namespace(std::process::id());
    assert_ne!(own, namespace(std::os::unix::process::parent_id()), "the test has no namespace of its own");
    let pids = fs::read_dir("/proc").unwrap().filter_map(|it| it.ok()?.file_name().to_str()?.parse().ok());
    pids.filter(|pid| *pid != std::process::id() && namespace(*pid) == own)
        .filter_map(|pid| {
            Some((pid, fs::read_to_string(format!("/proc/{pid}/cmdline")).ok()?.replace('\0', " ")))
        })
        .collect()
}

/// Keeps one run's processes from meeting the next run, or outliving a failed test.
pub struct KillOnDrop;

impl Drop for KillOnDrop {
    fn drop(&mut self) {
        wait_until("the run's processes are gone", || {
            let left = all();
            left.iter().for_each(|(pid, _)| signal(*pid, Signal::KILL));
            left.is_empty()
        });
    }
}
