//! The spawner that starts real processes.

use std::io;
use std::os::unix::process::CommandExt;
use std::process::{Command, ExitStatus};
use std::time::Duration;

use futures_util::future::BoxFuture;
use rustix::process::{Pid, Signal, kill_process_group, test_kill_process_group};
use tokio::time::{sleep, timeout};

use super::guardian::{self, EXIT_POLL_INTERVAL, ProcessGroupGuard, TERM_TIMEOUT};
use super::platform;
use super::spawner::{Child, ProcessGroup, Purpose, Spawner};
use crate::blocking;

/// How long a child may take to exit by itself once its stdin is closed.
const EOF_TIMEOUT: Duration = Duration::from_secs(1);
/// Longer than [`TERM_TIMEOUT`], because killing a container engine's client would leave its container running.
const CONTAINER_TERM_TIMEOUT: Duration = Duration::from_secs(10);
const CONTAINER_ENGINES: [&str; 4] = ["docker", "podman", "nerdctl", "finch"];

#[derive(Clone, Copy, Debug, Default)]
pub struct SystemSpawner;

impl Spawner for SystemSpawner {
    fn spawn(&self, command: Command, purpose: Purpose) -> BoxFuture<'static, io::Result<Child>> {
        // A spawn waits for the child's `chdir` and `exec`, and either can hang on a network mount.
        Box::pin(blocking(move || spawn_blocking(command, purpose)))
    }
}

fn spawn_blocking(mut command: Command, purpose: Purpose) -> io::Result<Child> {
    command.process_group(0);
    if purpose == Purpose::Server {
        platform::restore_open_file_limit(&mut command);
    }
    let term_timeout = term_timeout(&command);
    let _lock = platform::lock_spawns();
    let mut leader = tokio::process::Command::from(command).spawn()?;
    let pid = leader.id().expect("it has not been waited for");
    let id = Pid::from_raw(pid.cast_signed()).expect("a child's id is positive");
    Ok(Child {
        pid,
        stdin: leader.stdin.take().map(|pipe| Box::new(pipe) as _),
        stdout: leader.stdout.take().map(|pipe| Box::new(pipe) as _),
        stderr: leader.stderr.take().map(|pipe| Box::new(pipe) as _),
        group: Box::new(Group { id, leader, term_timeout, guard: Some(guardian::watch(pid, term_timeout)) }),
    })
}

/// Searches the arguments too, since a container engine may run behind `sudo`, `env` or `sh -c`.
fn term_timeout(command: &Command) -> Duration {
    let is_engine =
        |word: &str| word.rsplit('/').next().is_some_and(|name| CONTAINER_ENGINES.contains(&name));
    let runs_engine = is_engine(&command.get_program().to_string_lossy())
        || command.get_args().any(|arg| arg.to_string_lossy().split_whitespace().any(is_engine));
    if runs_engine { CONTAINER_TERM_TIMEOUT } else { TERM_TIMEOUT }
}

struct Group {
    id: Pid,
    leader: tokio::process::Child,
    /// The time between SIGTERM and SIGKILL.
    term_timeout: Duration,
    /// `None` once the group is stopped, after which its id may belong to another.
    guard: Option<ProcessGroupGuard>,
}

impl ProcessGroup for Group {
    fn wait(&mut self) -> BoxFuture<'_, io::Result<ExitStatus>> {
        Box::pin(self.leader.wait())
    }

    fn stop(mut self: Box<Self>) -> BoxFuture<'static, ()> {
        Box::pin(async move {
            let (id, term_timeout) = (self.id, self.term_timeout);
            _ = timeout(EOF_TIMEOUT, self.leader.wait()).await;
            if kill_process_group(id, Signal::TERM).is_ok() {
                let emptied = async {
                    _ = self.leader.wait().await;
                    while test_kill_process_group(id).is_ok() {
                        sleep(EXIT_POLL_INTERVAL).await;
                    }
                };
                if timeout(term_timeout, emptied).await.is_err() {
                    _ = kill_process_group(id, Signal::KILL);
                }
            }
            // The child may have moved to another group, out of reach of the signals above.
            _ = self.leader.kill().await;
            self.guard = None;
        })
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        if self.guard.is_some() {
            _ = kill_process_group(self.id, Signal::KILL);
        }
    }
}

#[cfg(test)]
mod tests {
    use std::io::{Read, Write};
    use std::process::Stdio;

    use futures_util::FutureExt;
    use tokio::io::AsyncReadExt;

    use super::*;

    #[tokio::test]
    #[allow(unsafe_code)]
    async fn a_spawn_that_hangs_leaves_the_runtime_free() {
        let (mut gate, mut opener) = io::pipe().unwrap();
        let mut command = Command::new("true");
        // SAFETY: between fork and exec this makes one system call, and neither allocates nor locks.
        unsafe { command.pre_exec(move || gate.read_exact(&mut [0])) };
        let mut spawning = SystemSpawner.spawn(command, Purpose::Server);
        assert!((&mut spawning).now_or_never().is_none());
        opener.write_all(&[0]).unwrap();
        assert!(spawning.await.unwrap().group.wait().await.unwrap().success());
    }

    #[tokio::test]
    async fn dropping_a_group_kills_its_grandchildren() {
        let mut command = Command::new("sh");
        command.args(["-c", "sleep 600 & echo"]).stdout(Stdio::piped());
        let Child { stdout, mut group, .. } = SystemSpawner.spawn(command, Purpose::Installer).await.unwrap();
        group.wait().await.unwrap();
        drop(group);
        // The pipe ends only once `sleep` is gone.
        let read = timeout(Duration::from_secs(60), stdout.unwrap().read_to_end(&mut Vec::new())).await;
        assert_eq!(read.unwrap().unwrap(), 1);
    }
}
