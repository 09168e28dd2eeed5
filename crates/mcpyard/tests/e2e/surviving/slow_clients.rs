//! Clients that read slowly or never, or that ask for more than they are answered.

use std::io::{BufRead, BufReader, Write};

use yard_testkit::http::{Request, Response};
use yard_testkit::{Era, Mock, Running, Yard, assert_mentions, json, wait_for, wait_until};

use super::{MIB, assert_works, call_line, greet, serve_capped, session_purpose, shared_mock, usage};
use crate::yard;

/// Together these are half as much again as a client may leave unread.
const CALLS: usize = 24;
const RESULT_BYTES: usize = 16 * MIB;

/// The server answers these once `gate` exists, so that they are all open before the first result comes.
fn call_for_much(id: usize, yard: &Yard) -> String {
    let start = r#"{"jsonrpc":"2.0","id":$ID,"result":{"content":[],"padding":""#;
    let arguments = json!({"until": yard.path("gate"), "around": [start, "\"}}\n"], "stdout": "x".repeat(1024), "times": RESULT_BYTES / 1024, "then": "silence"});
    call_line(id, "a-write", arguments)
}

fn answer_all(yard: &Yard, mock: &Mock) {
    wait_until("every call has arrived", || mock.calls("write").len() == CALLS);
    yard.write("gate", "");
    wait_until("every call is answered", || yard.server("a")["processes"][0]["openCalls"] == 0);
}

#[track_caller]
fn assert_some_whole_and_the_rest_explained(replies: impl Iterator<Item = String>) {
    let dropped: Vec<_> = replies.filter(|reply| reply.len() < RESULT_BYTES).collect();
    assert_eq!(CALLS - dropped.len(), 15);
    dropped.iter().for_each(|reply| assert_mentions(reply, &["was carried out", "256 MiB"]));
}

#[test]
fn a_session_that_never_reads_takes_bounded_memory_and_delays_nobody() {
    let yard = yard();
    let mock = shared_mock(&yard, json!({}));
    let hub = serve_capped(&yard, 600);
    let mut deaf = greet(&yard, 1, session_purpose());
    (0..CALLS).for_each(|id| deaf.write_all(call_for_much(id, &yard).as_bytes()).unwrap());
    answer_all(&yard, &mock);
    assert_works(&hub.client("/mcp", None, Era::Legacy));
    let replies = BufReader::new(deaf).lines().map(Result::unwrap).filter(|line| line.contains("jsonrpc"));
    assert_some_whole_and_the_rest_explained(replies.take(CALLS));
}

#[test]
fn a_key_that_never_reads_takes_bounded_memory_and_delays_nobody() {
    let yard = yard();
    let mock = shared_mock(&yard, json!({}));
    let hub = serve_capped(&yard, 600);
    let post = |id| Request::post(&hub.url("/mcp"), call_for_much(id, &yard)).start().unwrap();
    let deaf: Vec<_> = (0..CALLS).map(post).collect();
    answer_all(&yard, &mock);
    assert_works(&yard.connect(Era::Legacy, &[]));
    let read = |socket| Response::read(socket).unwrap().messages().last().unwrap();
    assert_some_whole_and_the_rest_explained(deaf.into_iter().map(read));
}

#[test]
fn a_connection_that_stops_reading_is_closed() {
    let yard = yard().with_timeout("http_stall", 500);
    shared_mock(&yard, json!({"lazy": false}));
    let hub = yard.serve(&["--no-auth"]);
    let call = call_line(1, "a-bytes", json!({"count": 16 * MIB}));
    let socket = Request::post(&hub.url("/mcp"), call).header("accept", "application/json").start().unwrap();
    socket.peek(&mut [0]).unwrap();
    let open = usage::descriptors(hub.process.pid());
    wait_until("the hub hangs up", || usage::descriptors(hub.process.pid()) < open);
}

#[test]
fn a_session_that_is_far_behind_still_gets_every_reply() {
    let yard = yard();
    let mock = shared_mock(&yard, json!({}));
    let (mut proxy, stdout) = Running::with_stdout(&mut yard.command(&["connect"]));
    // The proxy itself takes the first result off the hub's hands.
    (1..=3)
        .for_each(|id| proxy.write(call_line(id, "a-bytes", json!({"count": 10 * MIB})).as_bytes()).unwrap());
    wait_until("all are answered", || {
        mock.calls("bytes").len() == 3 && yard.server("a")["processes"][0]["openCalls"] == 0
    });
    proxy.write(format!("nonsense\n{}", call_line(4, "a-echo", json!({}))).as_bytes()).unwrap();
    mock.wait_call("echo");
    let replies: Vec<_> = BufReader::new(stdout).lines().take(5).map(Result::unwrap).collect();
    assert!(replies[..3].iter().all(|reply| reply.len() > 10 * MIB));
    assert_mentions(&replies[3], &["Not valid JSON"]);
}

#[test]
fn a_session_that_only_writes_is_made_to_wait() {
    let yard = yard();
    let _hub = serve_capped(&yard, 256);
    let mut deaf = greet(&yard, 1, session_purpose());
    let ping = format!("{}\n", json!({"jsonrpc": "2.0", "id": "x".repeat(15_000), "method": "ping"}));
    deaf.set_write_timeout(Some(std::time::Duration::from_secs(3))).unwrap();
    let sent = (0..40_000).take_while(|_| deaf.write_all(ping.as_bytes()).is_ok()).count();
    assert!(sent < 6000, "{sent}");
    let replies = BufReader::new(deaf).lines().map(Result::unwrap).filter(|line| line.contains("jsonrpc"));
    assert_eq!(replies.take(sent).count(), sent);
}

#[test]
fn unfinished_bodies_use_up_only_their_own_keys_budget() {
    let yard = yard();
    shared_mock(&yard, json!({}));
    let (greedy, modest, hub) = (yard.key("greedy", &[]), yard.key("modest", &[]), yard.serve(&[]));
    let post = |token: &str, body: Vec<u8>| Request::post(&hub.url("/mcp"), body).bearer(token);
    let unfinished = post(&greedy, vec![b' '; 63 * MIB]).header("content-length", &(64 * MIB).to_string());
    let held = [(); 4].map(|()| unfinished.start().unwrap());
    let call = || call_line(1, "a-echo", json!({})).replacen('{', &format!("{{{}", " ".repeat(8 * MIB)), 1);
    let send = |token| Response::read(post(token, call().into()).start().ok()?).ok();
    let refusal = wait_for("the key is refused", || send(&greedy).filter(|response| response.status == 429));
    assert_mentions(refusal.text(), &["256 MiB"]);
    assert_works(&hub.client("/mcp", Some(&greedy), Era::Legacy));
    assert_eq!(send(&modest).unwrap().status, 200);
    drop(held);
    wait_until("the key is served again", || send(&greedy).is_some_and(|response| response.status == 200));
}
