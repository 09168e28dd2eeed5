//! What confines a server, and what shows that its tools have changed.

mod approvals;
#[cfg(target_os = "linux")]
mod guard;
#[cfg(target_os = "linux")]
mod network;
#[cfg(target_os = "linux")]
mod profiles;
#[cfg(target_os = "linux")]
mod rules;
#[cfg(target_os = "macos")]
mod seatbelt;
#[cfg(target_os = "linux")]
mod unsupported;

use std::io::Write;
use std::net::TcpListener;

use yard_testkit::{Client, Value, Yard, json, text_of};

/// An entry for `nosy.py`, with `keys` added.
fn nosy(yard: &Yard, mut keys: Value) -> Value {
    let script = yard.write("nosy.py", include_str!("nosy.py"));
    let more = keys["args"].as_array().cloned().unwrap_or_default();
    keys["args"] = [json!(script)].into_iter().chain(more).collect();
    keys.as_object_mut().unwrap().entry("command").or_insert("/usr/bin/python3".into());
    keys
}

/// Has `server` do something. The error is the whole result, with what the hub added to it.
#[track_caller]
fn attempt(client: &Client, server: &str, action: &str, arguments: Value) -> Result<String, String> {
    let result = client.call(&format!("{server}-try"), json!({"do": action, "with": arguments}));
    if result["isError"] == true { Err(result.to_string()) } else { Ok(text_of(&result).into()) }
}

/// Each action works for the server `off`, and fails for each of `confined`.
#[track_caller]
fn assert_refused(client: &Client, confined: &[&str], actions: &[(&str, Value)]) {
    for (action, arguments) in actions {
        for server in confined {
            let outcome = attempt(client, server, action, arguments.clone());
            assert!(outcome.is_err(), "{server} could {action} {arguments}: {outcome:?}");
        }
        let outcome = attempt(client, "off", action, arguments.clone());
        assert!(outcome.is_ok(), "with no sandbox, {action} {arguments} fails too: {outcome:?}");
    }
}

/// Listens on `host`, greets each connection, and returns the port.
fn greeter(host: &str) -> u16 {
    let listener = TcpListener::bind((host, 0)).unwrap();
    let port = listener.local_addr().unwrap().port();
    std::thread::spawn(move || {
        listener.incoming().flatten().for_each(|mut it| _ = it.write_all(b"welcome\n"))
    });
    port
}
