//! A server in memory. All but `steady` may fail to start, never answer, or crash.

use std::io;
use std::process::{Command, ExitStatus};
use std::time::Duration;

use fastrand::Rng;
use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, DuplexStream};
use tokio::task::JoinSet;
use tokio::time::sleep;
use tokio_util::sync::{CancellationToken, DropGuard};
use yard_os::process::{Child, ProcessGroup, Purpose, Spawner, SystemSpawner};

use crate::installs::BROKEN_VERSION;
use crate::ledger::{Call, Process, SharedLedger};

/// Runs servers in memory, and installers as real processes.
pub struct FakeSpawner {
    ledger: SharedLedger,
    rng: Mutex<Rng>,
}

impl Spawner for FakeSpawner {
    fn spawn(&self, command: Command, purpose: Purpose) -> BoxFuture<'static, io::Result<Child>> {
        match purpose {
            Purpose::Server => Box::pin(std::future::ready(Ok(self.start_server(&command)))),
            Purpose::Installer => SystemSpawner.spawn(command, purpose),
        }
    }
}

impl FakeSpawner {
    pub fn new(ledger: SharedLedger, rng: Rng) -> FakeSpawner {
        FakeSpawner { ledger, rng: Mutex::new(rng) }
    }

    fn start_server(&self, command: &Command) -> Child {
        let (mut rng, ledger) = (self.rng.lock().fork(), self.ledger.clone());
        let name = command.get_args().next().unwrap().display().to_string();
        let mishap = if name == "steady" { 100 } else { rng.u8(..100) };
        if mishap == 0 {
            // As a fault in the hub's own task would, but unseen by the panic hook.
            ledger.lock().note("panicked", &name);
            std::panic::resume_unwind(Box::new(()));
        }
        let (pid, kill) = (rng.u32(..), CancellationToken::new());
        if mishap < 10 || command.get_program().to_string_lossy().contains(BROKEN_VERSION) {
            kill.cancel();
        }
        ledger.lock().note("started", (&name, pid));
        let account = command
            .get_envs()
            .find(|(name, _)| *name == "ACCOUNT")
            .and_then(|(_, value)| Some(value?.display().to_string()));
        let process = Process { server: name, account, kill: kill.clone(), callers: [].into() };
        ledger.lock().running.insert(pid, process);

        let ((stdin, mut input), (stdout, mut output)) = (tokio::io::duplex(4096), tokio::io::duplex(4096));
        let exited = CancellationToken::new();
        let group = FakeGroup { exited: exited.clone(), _kill: kill.clone().drop_guard() };
        tokio::spawn(async move {
            let life = async {
                sleep(Duration::from_millis(rng.u64(..2000))).await;
                serve(pid, &mut input, &mut output, &ledger, mishap == 10).await;
                sleep(Duration::from_millis(rng.u64(..3000))).await;
            };
            kill.run_until_cancelled(life).await;
            ledger.lock().running.remove(&pid);
            ledger.lock().note("exited", pid);
            exited.cancel();
        });
        Child {
            pid,
            stdin: Some(Box::new(stdin)),
            stdout: Some(Box::new(stdout)),
            stderr: Some(Box::new(tokio::io::empty())),
            group: Box::new(group),
        }
    }
}

struct FakeGroup {
    exited: CancellationToken,
    _kill: DropGuard,
}

impl ProcessGroup for FakeGroup {
    fn wait(&mut self) -> BoxFuture<'_, io::Result<ExitStatus>> {
        Box::pin(self.exited.cancelled().map(|()| Ok(ExitStatus::default())))
    }

    fn stop(mut self: Box<Self>) -> BoxFuture<'static, ()> {
        Box::pin(async move { _ = self.wait().await })
    }
}

/// Returns at the end of its input.
async fn serve(
    pid: u32,
    input: &mut DuplexStream,
    output: &mut DuplexStream,
    ledger: &SharedLedger,
    is_mute: bool,
) {
    let (mut lines, mut replies) = (BufReader::new(input).lines(), JoinSet::new());
    loop {
        let message: Value = tokio::select! {
            biased;
            Some(Ok(reply)) = replies.join_next() => {
                _ = output.write_all(format!("{reply}\n").as_bytes()).await;
                continue;
            }
            line = lines.next_line() => match line {
                Ok(Some(line)) => serde_json::from_str(&line).unwrap(),
                _ => return,
            },
        };
        if let (false, Some((millis, mut reply))) = (is_mute, answer(pid, &message, ledger)) {
            (reply["jsonrpc"], reply["id"]) = ("2.0".into(), message["id"].clone());
            replies.spawn(async move { (sleep(Duration::from_millis(millis)).await, reply).1 });
        }
    }
}

/// The reply, and the milliseconds until it is sent.
fn answer(pid: u32, message: &Value, ledger: &SharedLedger) -> Option<(u64, Value)> {
    let tool = |name| json!({"name": name, "inputSchema": {"type": "object"}, "annotations": {"readOnlyHint": name == "read"}});
    message.get("id")?;
    Some(match message["method"].as_str()? {
        "initialize" => {
            (1, json!({"result": {"protocolVersion": "2025-11-25", "capabilities": {"tools": {}}}}))
        }
        "tools/list" => (1, json!({"result": {"tools": [tool("read"), tool("write")]}})),
        "tools/call" => {
            let call: Call = serde_json::from_value(message["params"]["arguments"].clone()).unwrap();
            ledger.lock().deliver(pid, &call);
            (
                call.millis?,
                json!({"result": {"content": [], "structuredContent": {"number": call.number, "pid": pid}}}),
            )
        }
        _ => (1, json!({"error": {"code": -32601, "message": "Method not found"}})),
    })
}
