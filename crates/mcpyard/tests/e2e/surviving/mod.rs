//! One bad server, client or file costs one request, and never the hub or another client.
#![cfg(target_os = "linux")]

mod clients;
mod containers;
mod crowds;
mod damaged;
mod files;
mod limits;
mod machine;
mod proportion;
mod remotes;
mod servers;
mod slow_clients;
mod soak;
mod usage;
mod versions;

use std::io::{BufRead, BufReader, Write};
use std::os::unix::net::UnixStream;

use yard_testkit::{Client, Era, Hub, Mock, Value, WAIT_TIMEOUT, Yard, json};

const MIB: usize = 1 << 20;

/// `serve` with no keys, after a line of `sh` such as `ulimit -n 64`.
fn serve_after(yard: &Yard, setup: &str) -> Hub {
    let script = format!(r#"{setup} && exec "$0" serve --no-auth --port 0"#);
    Hub::start(yard.program("sh").args(["-c", &script, env!("CARGO_BIN_EXE_mcpyard")]))
}

/// A hub that the system ends if it takes more memory than this, or a minute of processor time.
fn serve_capped(yard: &Yard, mebibytes: usize) -> Hub {
    serve_after(yard, &format!("ulimit -d {} && ulimit -t 60", mebibytes << 10))
}

/// The only server, `a`, with one process for everybody and the tools to misbehave.
fn shared_mock(yard: &Yard, mut keys: Value) -> Mock {
    keys["share"] = "all".into();
    yard.only_mock(json!({"tools": ["write", "echo", "whoami", "bytes", "block", "remember"]}), keys)
}

/// A `connect` session and an HTTP client of each era.
fn every_transport(yard: &Yard, hub: &Hub) -> Vec<Client> {
    Era::BOTH.into_iter().flat_map(|era| [yard.connect(era, &[]), hub.client("/mcp", None, era)]).collect()
}

#[track_caller]
fn assert_works(client: &Client) {
    assert_eq!(client.text("a-echo", json!({"is": "well"})), r#"{"is":"well"}"#);
}

fn call_line(id: usize, tool: &str, arguments: Value) -> String {
    let params = json!({"name": tool, "arguments": arguments});
    format!("{}\n", json!({"jsonrpc": "2.0", "id": id, "method": "tools/call", "params": params}))
}

/// Greets the hub on its socket as a proxy of another version would.
fn greet(yard: &Yard, protocol: u32, purpose: Value) -> UnixStream {
    let mut socket = UnixStream::connect(yard.data().join("hub.sock")).unwrap();
    socket.set_read_timeout(Some(WAIT_TIMEOUT)).unwrap();
    let greeting =
        json!({"protocol": protocol, "version": "9.9.9", "env": {}, "purpose": purpose, "later": 1});
    socket.write_all(format!("{greeting}\n").as_bytes()).unwrap();
    socket
}

fn line_with(socket: &UnixStream, part: &str) -> String {
    BufReader::new(socket).lines().map(Result::unwrap).find(|line| line.contains(part)).unwrap()
}

fn initialize() -> Value {
    let params = json!({"protocolVersion": yard_testkit::LEGACY[3], "capabilities": {}});
    json!({"jsonrpc": "2.0", "id": "hello", "method": "initialize", "params": params})
}

fn session_purpose() -> Value {
    json!({"session": {"flags": {"admin": false, "search": false}}})
}
