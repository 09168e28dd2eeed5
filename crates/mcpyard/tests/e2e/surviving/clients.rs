//! Clients that send what is no message, or leave in the middle of one.

use std::io::Write;

use yard_testkit::http::Request;
use yard_testkit::{Era, Value, assert_mentions, json, wait_until};

use super::{assert_works, call_line, shared_mock};
use crate::yard;

/// Each with the id and the words of its refusal.
fn bad_messages() -> Vec<(Vec<u8>, Value, &'static str)> {
    let call =
        |rest: &str| format!(r#"{{"jsonrpc":"2.0","id":"bad","method":"tools/call",{rest}}}"#).into_bytes();
    let deep = |open: &str, close: &str| {
        call(&format!(
            r#""params":{{"name":"a-echo","arguments":{}1{}}}"#,
            open.repeat(100_000),
            close.repeat(100_000)
        ))
    };
    let good = call_line(1, "a-echo", json!({}));
    vec![
        (b"hello".into(), json!(null), "Not valid JSON"),
        (b"{\"jsonrpc\":\"2.0\",\"id\":\"bad\",\"meth".into(), json!("bad"), "Not valid JSON"),
        (b"{\"method\":\"\xff\"}".into(), json!(null), "UTF-8"),
        (b"42".into(), json!(null), "Not a JSON-RPC message"),
        (br#"{"id":"bad","method":"ping"}"#.into(), json!("bad"), "`jsonrpc`"),
        (br#"{"jsonrpc":"2.0","id":{},"method":"ping"}"#.into(), json!(null), "`id`"),
        (call(r#""params":[1]"#), json!("bad"), "expected an object"),
        (format!("[{}]", good.trim()).into(), json!(null), "Batches"),
        (deep("[", "]"), json!("bad"), "128 levels"),
        (deep("{\"a\":", "}"), json!("bad"), "128 levels"),
        (call(r#""method":"ping""#), json!("bad"), "`method` stands twice"),
        (
            call(r#""params":{"name":"a-echo"},"params":{"name":"a-remember"}"#),
            json!("bad"),
            "`params` stands twice",
        ),
        (call(r#""params":{"name":"a-echo","name":"remember"}"#), json!("bad"), "stands twice"),
        (call(r#""params":{"name":"a-echo","n\u0061me":"remember"}"#), json!("bad"), "stands twice"),
        (call(r#""params":{"name":"a-echo","Name":"remember"}"#), json!("bad"), "stands twice"),
    ]
}

#[test]
fn a_bad_message_is_refused_with_its_cause_and_reaches_no_server() {
    let yard = yard();
    let mock = shared_mock(&yard, json!({}));
    let hub = yard.serve(&["--no-auth"]);
    let session = yard.connect(Era::Legacy, &[]);
    for (message, id, words) in bad_messages() {
        session.process().write(&[&message[..], b"\n"].concat()).unwrap();
        let response = Request::post(&hub.url("/mcp"), message).send();
        assert_eq!(response.status, 400, "{words}");
        for reply in [session.take("a refusal", |reply| reply["error"].is_object()), response.json()] {
            assert_eq!(reply["id"], id, "{reply}");
            assert_mentions(&reply["error"]["message"], &[words]);
        }
    }
    assert_works(&session);
    assert_eq!(mock.received("tools/call").len(), 1);
}

#[test]
fn bytes_that_are_no_greeting_or_no_http_cost_only_their_connection() {
    let yard = yard();
    shared_mock(&yard, json!({}));
    let hub = yard.serve(&["--no-auth"]);
    for bytes in [&b"\x16\x03\x01\x00\xff\n"[..], b"{}\n", &[b'a'; 1 << 20]] {
        _ = std::os::unix::net::UnixStream::connect(yard.data().join("hub.sock")).unwrap().write_all(bytes);
        _ = std::net::TcpStream::connect(hub.origin.trim_start_matches("http://")).unwrap().write_all(bytes);
    }
    super::every_transport(&yard, &hub).iter().for_each(assert_works);
}

#[test]
fn a_client_that_vanishes_in_a_call_leaves_the_process_to_the_others() {
    let yard = yard();
    let mock = shared_mock(&yard, json!({}));
    let hub = yard.serve(&["--no-auth"]);
    let other = yard.connect(Era::Legacy, &[]);
    let (pid, gate) = (other.pid("a-whoami"), yard.path("gate"));
    let kept = other.start_call("a-block", json!({"until": gate}));
    let leaving = super::every_transport(&yard, &hub);
    leaving.iter().for_each(|client| drop(client.start_call("a-block", json!({"until": gate}))));
    wait_until("every call has arrived", || mock.calls("block").len() == 5);
    drop(leaving);
    // Before 2026-07-28, a closed HTTP connection is no cancellation.
    wait_until("three are cancelled", || mock.received("notifications/cancelled").len() == 3);
    yard.write("gate", "");
    assert_mentions(other.reply(&kept), &[&pid.to_string()]);
    wait_until("no call is open", || yard.server("a")["processes"][0]["openCalls"] == 0);
    assert_eq!(other.pid("a-whoami"), pid);
}

#[test]
fn a_body_that_stalls_is_refused() {
    let yard = yard().with_timeout("http_stall", 300);
    let hub = yard.serve(&["--no-auth"]);
    let response = Request::post(&hub.url("/mcp"), "{").header("content-length", "100").send();
    assert_eq!(response.status, 408);
    assert_mentions(response.text(), &["too slowly"]);
}

#[test]
fn a_body_that_drips_is_cut_off() {
    let yard = yard().with_timeout("http_stall", 400);
    let hub = yard.serve(&["--no-auth"]);
    let mut socket = Request::post(&hub.url("/mcp"), "{").header("content-length", "100000").start().unwrap();
    wait_until("the hub hangs up", || socket.write_all(b" ").is_err());
}
