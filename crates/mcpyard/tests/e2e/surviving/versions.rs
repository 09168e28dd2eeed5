//! A proxy and a hub of different versions.

use std::io::Write;
use std::os::unix::net::UnixListener;

use yard_testkit::{Running, assert_mentions, json};

use super::{call_line, greet, line_with, session_purpose, shared_mock};
use crate::yard;

#[test]
fn a_proxy_of_another_version_with_the_same_protocol_is_served() {
    let yard = yard();
    shared_mock(&yard, json!({}));
    let _hub = yard.serve(&[]);
    let mut proxy = greet(&yard, 1, session_purpose());
    proxy.write_all(call_line(1, "a-echo", json!({"n": 7})).as_bytes()).unwrap();
    assert_mentions(line_with(&proxy, "result"), &[r#"{"n":7}"#]);
}

#[test]
fn another_protocol_or_an_unknown_command_is_told_to_run_stop_which_works() {
    let yard = yard();
    let mut hub = yard.serve(&[]);
    for (protocol, purpose) in
        [(0, session_purpose()), (2, session_purpose()), (1, json!({"command": {"command": "new"}}))]
    {
        let refusal = line_with(&greet(&yard, protocol, purpose), "failed");
        assert_mentions(
            refusal,
            &[env!("CARGO_PKG_VERSION"), "9.9.9", "mcpyard stop", "restart this client"],
        );
    }
    let stop = greet(&yard, 2, json!({"command": {"command": "stop", "with": {"spare_state": false}}}));
    line_with(&stop, "answer");
    hub.process.finish().success();
}

#[test]
fn a_proxy_tells_its_client_what_to_do_about_a_hub_that_it_cannot_read() {
    let yard = yard();
    let socket = yard.folder("home/.local/share/mcpyard").join("hub.sock");
    let hub = UnixListener::bind(&socket).unwrap();
    std::thread::spawn(move || {
        for mut proxy in hub.incoming().flatten() {
            line_with(&proxy, "protocol");
            proxy.write_all(b"{\"welcome\":2}\n").unwrap();
        }
    });
    let mut proxy = Running::start(&mut yard.command(&["connect"]));
    proxy.write(call_line(1, "a-echo", json!({})).as_bytes()).unwrap();
    assert_mentions(&proxy.finish().failure().json()["error"], &["another version", "mcpyard stop"]);
    std::fs::remove_file(socket).unwrap();
}
