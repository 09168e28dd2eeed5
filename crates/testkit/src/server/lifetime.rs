//! What a server does by itself: tools that come late, and children.
//!
//! | Option | Meaning |
//! | --- | --- |
//! | `lateTools`, `lateGate` | Its tools become these after its first list, once that file exists |

use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};
use std::sync::Once;

use serde_json::json;

use super::startup::wait_for_file;
use super::{Exchange, Reply, Tool};

pub const TOOLS: &[Tool] = &[
    // Starts a child in a process group of its own, and gives its `pid`. The child holds 32 MB.
    Tool { name: "detach", read_only: true, run: detach },
];

fn detach(call: &Exchange) -> Reply {
    let options =
        json!({"isGrandchild": true, "holdBytes": 32_000_000, "record": call.server.option("record")});
    let mut command = Command::new(std::env::current_exe().unwrap());
    command.arg(options.to_string()).process_group(0).stdin(Stdio::null()).stdout(Stdio::null());
    let mut child = command.stderr(Stdio::null()).spawn().unwrap();
    let pid = child.id();
    std::thread::spawn(move || child.wait());
    Reply::text(json!({"pid": pid}))
}

pub fn add_late_tools(exchange: &Exchange) -> Option<Reply> {
    static BEGUN: Once = Once::new();
    let (server, gate) = (exchange.server, exchange.server.option("lateGate").as_str()?.to_owned());
    (exchange.method() == "tools/list").then(|| {
        let first = super::tools::list(exchange);
        BEGUN.call_once(|| {
            std::thread::spawn(move || {
                wait_for_file(&gate);
                server.set_option("tools", server.option("lateTools"));
                server.broadcast("notifications/tools/list_changed", json!({}));
            });
        });
        first
    })
}
