//! One task owns each child, from its spawn until its whole process group is gone.

use std::collections::BTreeMap;
use std::io;
use std::os::unix::process::ExitStatusExt;
use std::path::PathBuf;
use std::process::{ExitStatus, Stdio};
use std::sync::Arc;
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process_group, test_kill_process_group};
use tokio::io::AsyncRead;
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;
use tokio_util::task::AbortOnDropHandle;
use yard_wire::{Frame, MAX_MESSAGE_BYTES};

use super::guardian;
use super::platform::{self, WIDE_PIPE_BYTES, WidePipe};
use super::stderr::Tail;
use crate::link::{Closed, Link};
use crate::pipe::{LineReader, Outbox};
use crate::switchboard::Switchboard;

const AFTER_END_OF_INPUT: Duration = Duration::from_secs(1);
/// Killing a container engine's client would leave its container running.
const AFTER_TERM_FOR_CONTAINERS: Duration = Duration::from_secs(10);
const CONTAINER_ENGINES: [&str; 4] = ["docker", "podman", "nerdctl", "finch"];
/// For the pipes to run dry after an exit. A grandchild may hold them open for ever.
const LAST_WORDS: Duration = Duration::from_millis(300);

#[derive(Clone)]
pub struct Command {
    pub program: PathBuf,
    pub args: Vec<String>,
    pub cwd: PathBuf,
    /// The whole environment. Nothing is inherited.
    pub env: BTreeMap<String, String>,
}

impl Command {
    /// An engine may also stand behind `sudo`, `env` or `sh -c`.
    fn patience_after_term(&self) -> Duration {
        let program = self.program.to_string_lossy();
        let mut words = self.args.iter().flat_map(|arg| arg.split_whitespace()).chain([&*program]);
        let is_engine =
            |word: &str| word.rsplit('/').next().is_some_and(|name| CONTAINER_ENGINES.contains(&name));
        if words.any(is_engine) { AFTER_TERM_FOR_CONTAINERS } else { guardian::AFTER_TERM }
    }
}

pub(crate) struct Child {
    pid: u32,
    tail: Arc<Tail>,
    pub(super) input: Outbox,
    board: Arc<Switchboard>,
    pub(super) gone: CancellationToken,
}

impl Child {
    pub(super) fn new(pid: u32, board: Arc<Switchboard>) -> Child {
        Child { pid, tail: Arc::default(), input: Outbox::default(), board, gone: CancellationToken::new() }
    }

    /// The child is stopped when `board` closes, and closes `board` when it ends.
    pub fn spawn(command: &Command, board: Arc<Switchboard>) -> Result<(Child, Link), Closed> {
        #[cfg(feature = "stand-ins")]
        if let Some(stand_in) = super::stand_in::start(command) {
            return Ok(stand_in.into_child(board));
        }
        let mut process = start(command).map_err(|error| Closed::Lost(explain_spawn(command, &error)))?;
        let pid = process.id().expect("it has not been waited for");
        let after_term = command.patience_after_term();
        let ward = guardian::watch_with(pid, after_term);
        let (stdin, stdout, stderr) = (process.stdin.take(), process.stdout.take(), process.stderr.take());
        let child = Child::new(pid, board.clone());
        let (tail, input, gone) = (child.tail.clone(), child.input.clone(), child.gone.clone());
        let link = Link::Pipe(input.clone());

        let spawn = AbortOnDropHandle::new;
        let writing = spawn(tokio::spawn({
            let input = input.clone();
            async move { _ = input.drain_into(stdin.expect("piped")).await }
        }));
        let reading = read_messages(stdout.expect("piped"), platform::widen, board.clone(), link.clone());
        let mut reading = spawn(tokio::spawn(reading));
        let mut logging =
            spawn(tokio::spawn(tail.clone().follow(stderr.expect("piped"), board.observer.clone())));
        tokio::spawn(async move {
            let status = tokio::select! {
                () = board.closing.cancelled() => None,
                status = process.wait() => {
                    _ = timeout(LAST_WORDS, &mut reading).await;
                    Some(status.ok())
                }
                _ = &mut reading => Some(timeout(LAST_WORDS, process.wait()).await.ok().and_then(Result::ok)),
            };
            if let Some(status) = status {
                _ = timeout(LAST_WORDS, &mut logging).await;
                board.close(Closed::Lost(tail.after(describe_exit(status))));
            }
            input.close();
            stop_group(&mut process, pid, after_term).await;
            drop((ward, writing));
            gone.cancel();
        });
        Ok((child, link))
    }

    pub fn pid(&self) -> u32 {
        self.pid
    }

    pub fn with_stderr(&self, cause: String) -> String {
        self.tail.after(cause)
    }

    /// A write to a dying child fails before its exit is seen. This waits for that exit.
    pub async fn settle(&self) {
        if self.input.is_closed() {
            _ = timeout(LAST_WORDS * 3, self.board.closing.cancelled()).await;
        }
    }

    pub async fn gone(&self) {
        self.gone.cancelled().await;
    }
}

/// `widen` is for a server whose messages turn out to be larger than its pipe.
pub(super) async fn read_messages<R: AsyncRead + Unpin>(
    stdout: R,
    widen: fn(&R) -> Option<WidePipe>,
    board: Arc<Switchboard>,
    link: Link,
) {
    let (mut lines, mut wide) = (LineReader::new(stdout, MAX_MESSAGE_BYTES), None);
    while let Some(frame) = lines.next().await {
        if wide.is_none() && matches!(&frame, Frame::Line(line) if line.len() > WIDE_PIPE_BYTES) {
            wide = widen(lines.source());
        }
        board.receive_frame(frame, &link);
    }
}

fn start(command: &Command) -> io::Result<tokio::process::Child> {
    let mut process = tokio::process::Command::new(&command.program);
    process.args(&command.args).current_dir(&command.cwd).env_clear().envs(&command.env).process_group(0);
    platform::restore_open_file_limit(process.as_std_mut());
    process.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()
}

async fn stop_group(process: &mut tokio::process::Child, pid: u32, after_term: Duration) {
    let group = Pid::from_raw(pid as i32).expect("a child's id is positive");
    _ = timeout(AFTER_END_OF_INPUT, process.wait()).await;
    if kill_process_group(group, Signal::TERM).is_ok() {
        let emptied = async {
            _ = process.wait().await;
            while test_kill_process_group(group).is_ok() {
                sleep(Duration::from_millis(20)).await;
            }
        };
        if timeout(after_term, emptied).await.is_err() {
            _ = kill_process_group(group, Signal::KILL);
        }
    }
    // Also reaches a child that has left its group.
    _ = process.kill().await;
}

fn describe_exit(status: Option<ExitStatus>) -> String {
    match status.map(|status| (status.code(), status.signal())) {
        Some((Some(code), _)) => format!("it exited with code {code}"),
        Some((_, Some(signal))) => format!("it was ended by signal {signal}"),
        _ => "it closed its output".into(),
    }
}

fn explain_spawn(command: &Command, error: &io::Error) -> String {
    let (program, cwd) = (command.program.display(), command.cwd.display());
    match error.kind() {
        _ if !command.cwd.is_dir() => {
            format!("its working directory {cwd} does not exist. Create it, or correct `cwd`")
        }
        io::ErrorKind::NotFound if command.program.exists() => {
            format!("{program} names an interpreter in its first line that does not exist")
        }
        io::ErrorKind::NotFound if program.to_string().contains(' ') => {
            format!(
                "there is no program named `{program}`. No shell reads `command`, so put any arguments in `args`"
            )
        }
        io::ErrorKind::NotFound if command.program.is_relative() => {
            format!("{program} is not on the PATH. Install it, or give its full path in `command`")
        }
        io::ErrorKind::NotFound => format!("{program} does not exist. Correct `command`"),
        io::ErrorKind::PermissionDenied => {
            format!("{program} may not be run. Make it executable, or name its interpreter in `command`")
        }
        _ => format!("{program} could not be run: {error}"),
    }
}
