//! Keeps other people's programs off the network.

use std::fs;
use std::process::Command;

use crate::process::{Signal, signal};
use crate::third_party::run;
use crate::wait_until;

const MARK: &str = "TESTKIT_OFFLINE";

/// Runs the calling test again in a network namespace that has only loopback, and `body` only there.
/// Whatever it needs must be installed before this call.
#[allow(clippy::print_stdout, reason = "this passes on the test's own output")]
pub fn offline(body: impl FnOnce()) {
    print!("{}", offline_as(std::thread::current().name().expect("the test's name"), body));
}

/// Like [`offline`], for a test whose thread does not bear its name. Its mounts are private too. Returns what
/// the test printed there.
pub fn offline_as(test: &str, body: impl FnOnce()) -> String {
    if std::env::var_os(MARK).is_some() {
        body();
        return String::new();
    }
    let output = run(Command::new("unshare")
        .args([
            "--map-root-user",
            "--net",
            "--mount",
            "sh",
            "-c",
            r#"PATH=$PATH:/usr/sbin ip link set lo up && exec "$@""#,
            "sh",
        ])
        .arg(std::env::current_exe().unwrap())
        .args(["--exact", "--include-ignored", "--nocapture", test])
        .env(MARK, "1"));
    assert!(output.contains("1 passed"), "the test did not run:\n{output}");
    output
}

/// The id and command line of each process that the test has started, detached ones too. They alone share its
/// network namespace. Call this only inside [`offline`].
pub fn processes() -> Vec<(u32, String)> {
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
            let left = processes();
            left.iter().for_each(|(pid, _)| signal(*pid, Signal::KILL));
            left.is_empty()
        });
    }
}
