//! The guardian: a helper process that kills the hub's process groups if the hub dies.
//!
//! The hub writes to its stdin `GROUP TIMEOUT_MS` to watch a group, and `GROUP` alone to release it. An optional third
//! number is the start time of the group's leader, which guards against a reused id. However the hub ends, the pipe
//! closes, and the guardian kills the groups that are still watched.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, BufRead, Write};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};
use std::thread::sleep;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use rustix::process::{Pid, Signal, kill_process_group, test_kill_process_group};

use super::platform;
use super::table::ProcessTable;

/// The argument for which the program must call [`run`].
pub const ARGUMENT: &str = "guardian";
pub(super) const TERM_TIMEOUT: Duration = Duration::from_secs(2);
pub(super) const EXIT_POLL_INTERVAL: Duration = Duration::from_millis(20);

struct Guardian {
    is_enabled: bool,
    process: Option<Child>,
    /// The watched groups, each with the line that registers it, to replay to a restarted guardian.
    groups: BTreeMap<u32, String>,
    lock: Option<File>,
}

static GUARDIAN: Mutex<Guardian> =
    Mutex::new(Guardian { is_enabled: false, process: None, groups: BTreeMap::new(), lock: None });

/// While it lives, the guardian kills the process group if the hub dies.
pub struct ProcessGroupGuard(u32);

/// Declares that this program calls [`run`] when given [`ARGUMENT`]. Until then no guardian is started.
pub fn enable() {
    GUARDIAN.lock().is_enabled = true;
}

/// Shares the hub's instance lock with the guardian, so that the next hub starts only once the servers are gone.
pub fn hold_lock(lock: File) {
    GUARDIAN.lock().lock = Some(lock);
}

pub(super) fn watch(group: u32, term_timeout: Duration) -> ProcessGroupGuard {
    register(group, format!("{group} {}\n", term_timeout.as_millis()))
}

pub(super) fn watch_detached(group: u32, started: Duration) -> ProcessGroupGuard {
    register(group, format!("{group} {} {}\n", TERM_TIMEOUT.as_millis(), started.as_millis()))
}

fn register(group: u32, line: String) -> ProcessGroupGuard {
    let mut guardian = GUARDIAN.lock();
    guardian.groups.insert(group, line.clone());
    if guardian.is_enabled
        && guardian.send(&line).is_err()
        && let Err(error) = guardian.start()
    {
        tracing::warn!("servers may outlive a killed hub, as their guardian did not start: {error}");
    }
    ProcessGroupGuard(group)
}

impl Drop for ProcessGroupGuard {
    fn drop(&mut self) {
        let mut guardian = GUARDIAN.lock();
        guardian.groups.remove(&self.0);
        _ = guardian.send(&format!("{}\n", self.0));
        if guardian.groups.is_empty() {
            guardian.stop();
        }
    }
}

impl Guardian {
    fn send(&mut self, lines: &str) -> io::Result<()> {
        let input = self.process.as_mut().and_then(|process| process.stdin.as_mut());
        input.ok_or(io::ErrorKind::NotConnected)?.write_all(lines.as_bytes())
    }

    fn start(&mut self) -> io::Result<()> {
        self.stop();
        let mut command = Command::new(platform::own_executable()?);
        command.arg0("mcpyard").arg(ARGUMENT).env_clear().current_dir("/").process_group(0);
        let lock = self.lock.as_ref().map(File::try_clone).transpose()?.map_or(Stdio::null(), Stdio::from);
        self.process = Some(command.stdin(Stdio::piped()).stdout(lock).stderr(Stdio::null()).spawn()?);
        self.send(&self.groups.values().cloned().collect::<String>())
    }

    fn stop(&mut self) {
        if let Some(mut process) = self.process.take() {
            _ = process.kill();
            _ = process.wait();
        }
    }
}

/// The guardian's own main function.
pub fn run() {
    let mut groups = BTreeMap::new();
    for line in io::stdin().lock().lines().map_while(Result::ok) {
        let mut numbers = line.split(' ').map_while(|word| word.parse::<u64>().ok());
        let group = numbers.next().and_then(|group| u32::try_from(group).ok());
        let mut times = numbers.map(Duration::from_millis);
        match (group, times.next()) {
            (Some(group @ 2..), Some(term_timeout)) => groups.insert(group, (term_timeout, times.next())),
            (Some(group), None) => groups.remove(&group),
            _ => None,
        };
    }
    let table = std::cell::LazyCell::new(ProcessTable::read);
    groups.retain(|&group, (_, started)| started.is_none_or(|started| table.is_running(group, started)));
    end_groups(groups.into_iter().map(|(group, (term_timeout, _))| (group, term_timeout)));
}

/// Sends each group SIGTERM, and SIGKILL after its timeout. It blocks until all are gone.
pub(super) fn end_groups(groups: impl IntoIterator<Item = (u32, Duration)>) {
    let groups = groups
        .into_iter()
        .filter_map(|(group, term_timeout)| Some((Pid::from_raw(group as i32)?, term_timeout)));
    let mut groups: Vec<_> =
        groups.filter(|&(group, _)| kill_process_group(group, Signal::TERM).is_ok()).collect();
    let began = Instant::now();
    while !groups.is_empty() {
        sleep(EXIT_POLL_INTERVAL);
        groups.retain(|&(group, _)| test_kill_process_group(group).is_ok());
        for (group, _) in groups.extract_if(.., |(_, term_timeout)| began.elapsed() >= *term_timeout) {
            _ = kill_process_group(group, Signal::KILL);
        }
    }
}
