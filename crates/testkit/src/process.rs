//! Child processes whose output is collected, and which end with the test.

use std::io::{Read, Write};
use std::process::{Child, ChildStdin, Command, Stdio};
use std::sync::Arc;
use std::thread::JoinHandle;
use std::time::Duration;

use parking_lot::Mutex;
pub use rustix::process::Signal;
use rustix::process::{Pid, kill_process, kill_process_group};
use serde_json::Value;

use crate::{WAIT_TIMEOUT, wait_for, wait_until, wait_within};

/// A zombie counts as gone: in a container, nothing may ever reap it.
pub fn is_alive(pid: u32) -> bool {
    let state = Command::new("ps").args(["-o", "stat=", "-p", &pid.to_string()]).output().expect("ps runs");
    state.stdout.trim_ascii().first().is_some_and(|state| *state != b'Z')
}

#[track_caller]
pub fn wait_gone(pid: u32) {
    wait_until(&format!("process {pid} is gone"), || !is_alive(pid));
}

/// Signals a process that the test started, directly or through the hub. It may have exited already.
pub fn signal(pid: u32, signal: Signal) {
    let _ = kill_process(Pid::from_raw(pid as i32).expect("a process id"), signal);
}

/// Makes this thread's children subject to file permissions even when the test runs as root.
#[allow(unsafe_code)]
pub fn obey_file_modes() {
    #[cfg(target_os = "linux")]
    if rustix::process::geteuid().is_root() {
        const CAP_DAC_OVERRIDE: libc::c_ulong = 1;
        // SAFETY: the call takes no pointers, and only drops a capability.
        assert_eq!(unsafe { libc::prctl(libc::PR_CAPBSET_DROP, CAP_DAC_OVERRIDE, 0, 0, 0) }, 0);
    }
}

/// The number in a JSON `pid` field.
#[track_caller]
pub fn pid_in(object: &Value) -> u32 {
    object["pid"].as_u64().unwrap_or_else(|| panic!("no pid in {object}")) as u32
}

#[derive(Debug)]
pub struct Output {
    /// `None` when a signal ended the process.
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Output {
    #[track_caller]
    pub fn success(self) -> Self {
        assert_eq!(self.code, Some(0), "the command failed:\n{}{}", self.stdout, self.stderr);
        self
    }

    #[track_caller]
    pub fn failure(self) -> Self {
        assert!(self.code.is_some_and(|code| code != 0 && code != 101), "expected a refusal: {self:#?}");
        self
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error}: {self:#?}"))
    }
}

struct Capture {
    bytes: Arc<Mutex<Vec<u8>>>,
    reader: JoinHandle<()>,
}

impl Capture {
    fn start(mut pipe: impl Read + Send + 'static) -> Self {
        let bytes = Arc::new(Mutex::new(Vec::new()));
        let filled = Arc::clone(&bytes);
        let reader = std::thread::spawn(move || {
            let mut chunk = [0; 8192];
            while let Ok(length @ 1..) = pipe.read(&mut chunk) {
                filled.lock().extend_from_slice(&chunk[..length]);
            }
        });
        Self { bytes, reader }
    }

    fn text(&self) -> String {
        String::from_utf8_lossy(&self.bytes.lock()).into_owned()
    }
}

/// A child that is killed when this is dropped. A failing test prints its stderr.
pub struct Running {
    child: Child,
    stdin: Option<ChildStdin>,
    stdout: Option<Capture>,
    stderr: Capture,
}

impl Running {
    #[track_caller]
    pub fn start(command: &mut Command) -> Self {
        let (mut running, stdout) = Self::with_stdout(command);
        running.stdout = Some(Capture::start(stdout));
        running
    }

    /// Leaves the reading of stdout to the caller.
    #[track_caller]
    pub fn with_stdout(command: &mut Command) -> (Self, std::process::ChildStdout) {
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child =
            command.spawn().unwrap_or_else(|error| panic!("{:?}: {error}", command.get_program()));
        let (stdin, stdout) = (child.stdin.take(), child.stdout.take().unwrap());
        let stderr = Capture::start(child.stderr.take().unwrap());
        (Self { child, stdin, stdout: None, stderr }, stdout)
    }

    pub fn pid(&self) -> u32 {
        self.child.id()
    }

    pub fn stdout(&self) -> String {
        self.stdout.as_ref().map(Capture::text).unwrap_or_default()
    }

    pub fn stderr(&self) -> String {
        self.stderr.text()
    }

    /// Waits for a whole line of stderr that contains `marker`, and gives what follows the marker.
    #[track_caller]
    pub fn stderr_after(&self, marker: &str) -> String {
        wait_for(&format!("stderr has {marker:?}"), || {
            let ended = self.stderr.reader.is_finished();
            let stderr = self.stderr();
            let found = stderr.split_once(marker).and_then(|(_, rest)| rest.split_once('\n'));
            assert!(found.is_some() || !ended, "stderr ended without {marker:?}");
            found.map(|(rest, _)| rest.to_owned())
        })
    }

    pub fn write(&mut self, bytes: &[u8]) -> std::io::Result<()> {
        self.stdin.as_mut().expect("stdin is open").write_all(bytes)
    }

    pub fn close_stdin(&mut self) {
        self.stdin = None;
    }

    pub fn has_exited(&mut self) -> bool {
        self.child.try_wait().unwrap().is_some()
    }

    pub fn signal(&mut self, sent: Signal) {
        if !self.has_exited() {
            signal(self.pid(), sent);
        }
    }

    /// Signals the child's process group. It must have been started as a group leader.
    pub fn signal_group(&self, sent: Signal) {
        kill_process_group(Pid::from_child(&self.child), sent).expect("it leads a group");
    }

    /// Sends SIGKILL and waits for the exit.
    pub fn kill(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }

    /// Closes stdin and waits for the exit.
    #[track_caller]
    pub fn finish(&mut self) -> Output {
        self.finish_within(WAIT_TIMEOUT)
    }

    #[track_caller]
    pub fn finish_within(&mut self, limit: Duration) -> Output {
        self.close_stdin();
        let status = wait_within(limit, "the command exits", || self.child.try_wait().unwrap());
        wait_until("nothing holds the command's output open", || {
            self.stdout.iter().chain([&self.stderr]).all(|capture| capture.reader.is_finished())
        });
        Output { code: status.code(), stdout: self.stdout(), stderr: self.stderr() }
    }
}

impl Drop for Running {
    #[allow(clippy::print_stderr, reason = "the test runner shows this beside the failure")]
    fn drop(&mut self) {
        self.kill();
        let stderr = self.stderr();
        if std::thread::panicking() && !stderr.is_empty() {
            let tail = stderr.ceil_char_boundary(stderr.len().saturating_sub(6000));
            eprintln!("--- stderr of process {} ---\n{}", self.pid(), &stderr[tail..]);
        }
    }
}
