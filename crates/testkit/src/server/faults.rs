//! The ways in which a server misbehaves.
//!
//! | Option | Meaning |
//! | --- | --- |
//! | `cursor` | `same` or `endless`: a list of tools that always names a next page |
//! | `exitAfterListMs` | Exit this long after `tools/list` |
//! | `httpFault` | A fault for every HTTP request. Any tool's `http` argument sets one for that call |

use std::io::Write;
use std::time::Duration;

use serde_json::{Value, json};

use super::startup::wait_for_file;
use super::{Connection, Exchange, Reply, Server, Tool};

pub const TOOLS: &[Tool] = &[
    // `stdout` or `stderr`: written `times` times, a character a byte and with the call's id for `$ID`.
    // `until`: a file to wait for first. `around`: two texts for stdout, with nothing else between them.
    // `then`: `answer` (default), `silence` or `exit`.
    Tool { name: "write", read_only: true, run: write },
];

fn write(call: &Exchange) -> Reply {
    let id = call.message["id"].to_string();
    let bytes = |text: &Value| -> Vec<u8> {
        text.as_str().unwrap_or_default().replace("$ID", &id).chars().map(|letter| letter as u8).collect()
    };
    call.argument("until").as_str().into_iter().for_each(wait_for_file);
    let ([out, err], around) =
        (["stdout", "stderr"].map(|name| bytes(call.argument(name))), call.argument("around"));
    let whole = around.is_array().then(|| std::io::stdout().lock());
    print_bytes(&bytes(&around[0]));
    for _ in 0..call.argument("times").as_u64().unwrap_or(1) {
        print_bytes(&out);
        let _ = std::io::stderr().write_all(&err);
    }
    print_bytes(&bytes(&around[1]));
    drop(whole);
    match call.text_argument("then") {
        "silence" => Reply::Silence,
        "exit" => std::process::exit(4),
        _ => Reply::text("written"),
    }
}

fn print_bytes(bytes: &[u8]) {
    let mut stdout = std::io::stdout().lock();
    let _ = stdout.write_all(bytes).and_then(|()| stdout.flush());
}

pub fn inject_list_fault(exchange: &Exchange) -> Option<Reply> {
    if exchange.method() != "tools/list" {
        return None;
    }
    if let Some(millis) = exchange.server.option("exitAfterListMs").as_u64() {
        std::thread::spawn(move || {
            std::thread::sleep(Duration::from_millis(millis));
            std::process::exit(5)
        });
    }
    let (cursor, count) = match exchange.server.option("cursor").as_str()? {
        "same" => ("again".into(), 1),
        _ => (exchange.message["id"].to_string(), 10_000),
    };
    let tool = json!({"name": exchange.message["id"].to_string()});
    Some(Reply::Result(json!({"tools": vec![tool; count], "nextCursor": cursor})))
}

/// Answers with a fault, if one is asked for: `stall`, `reset`, or the raw text of a response, after which the
/// connection closes.
pub fn inject_http_fault(server: &Server, connection: &Connection) -> bool {
    let message: Value = serde_json::from_str(&connection.body).unwrap_or_default();
    let always = server.option("httpFault");
    let Some(fault) = message["params"]["arguments"]["http"].as_str().or(always.as_str()) else {
        return false;
    };
    server.record("fault", json!({"fault": fault}));
    match fault {
        "stall" => drop(std::io::copy(&mut &connection.socket, &mut std::io::sink())),
        "reset" => reset_on_close(connection),
        response => connection.write(response),
    }
    true
}

#[allow(unsafe_code)]
fn reset_on_close(connection: &Connection) {
    let socket = std::os::fd::AsRawFd::as_raw_fd(&connection.socket);
    let (linger, size) = (libc::linger { l_onoff: 1, l_linger: 0 }, size_of::<libc::linger>() as u32);
    // SAFETY: the socket is open, and the pointer and the size describe `linger`.
    unsafe { libc::setsockopt(socket, libc::SOL_SOCKET, libc::SO_LINGER, (&raw const linger).cast(), size) };
}
