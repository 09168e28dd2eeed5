//! A server in memory. All but `steady` may fail to start, never answer, or crash.

use std::cell::RefCell;
use std::time::Duration;

use fastrand::Rng;
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, DuplexStream};
use tokio::task::JoinSet;
use tokio::time::sleep;
use tokio_util::sync::CancellationToken;
use yard_upstream::process::stand_in::{self, StandIn};

use crate::installs::BROKEN_VERSION;
use crate::ledger::{Call, Process, SharedLedger};

pub fn stand_in_for_all(ledger: SharedLedger, rng: Rng) {
    let rng = RefCell::new(rng);
    stand_in::start_with(move |command| {
        let (mut rng, name) = (rng.borrow_mut().fork(), command.args[0].clone());
        let mishap = if name == "steady" { 100 } else { rng.u8(..100) };
        if mishap == 0 {
            // As a fault in the hub's own task would, but unseen by the panic hook.
            ledger.lock().note("panicked", &name);
            std::panic::resume_unwind(Box::new(()));
        }
        let (pid, kill) = (rng.u32(..), CancellationToken::new());
        if mishap < 10 || command.program.to_string_lossy().contains(BROKEN_VERSION) {
            kill.cancel();
        }
        ledger.lock().note("started", (&name, pid));
        let account = command.env.get("ACCOUNT").cloned();
        let process = Process { server: name, account, kill: kill.clone(), callers: [].into() };
        ledger.lock().running.insert(pid, process);

        let ((pipes, mut own_end), ledger) = (tokio::io::duplex(4096), ledger.clone());
        tokio::spawn(async move {
            let life = async {
                sleep(Duration::from_millis(rng.u64(..2000))).await;
                serve(pid, &mut own_end, &ledger, mishap == 10).await;
                sleep(Duration::from_millis(rng.u64(..3000))).await;
            };
            kill.run_until_cancelled(life).await;
            ledger.lock().running.remove(&pid);
            ledger.lock().note("exited", pid);
        });
        StandIn { pid, pipes }
    });
}

/// Returns at the end of its input.
async fn serve(pid: u32, pipes: &mut DuplexStream, ledger: &SharedLedger, is_mute: bool) {
    let (input, mut output) = tokio::io::split(pipes);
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
