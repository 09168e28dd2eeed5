//! What users really bring passes, and what is past a limit is refused, under a cap on memory and time.

use std::io::Write;

use yard_testkit::http::{Request, Response};
use yard_testkit::{Client, Era, Hub, Yard, assert_mentions, json, wait_until, wait_within};

use super::{MIB, assert_works, call_line, every_transport, serve_capped, shared_mock, usage};
use crate::yard;

#[test]
fn thirty_megabytes_pass_whole_in_both_directions_and_the_memory_returns() {
    let yard = yard();
    shared_mock(&yard, json!({}));
    let hub = serve_capped(&yard, 400);
    let (pid, clients) =
        (hub.process.pid(), [yard.connect(Era::Legacy, &[]), hub.client("/mcp", None, Era::Modern)]);
    clients.iter().for_each(assert_works);
    let proxy = clients[0].process().pid();
    let before = [pid, proxy].map(usage::memory);
    for client in &clients {
        for count in [30_000_000, 10_000_000] {
            let text = client.text("a-bytes", json!({"count": count}));
            assert!(text == "x".repeat(count));
        }
        assert_eq!(client.text("a-write", json!({"unused": "x".repeat(30_000_000)})), "written");
    }
    wait_until("the memory is back", || {
        usage::memory(pid) < before[0] + 8 * MIB && usage::memory(proxy) < before[1] + 8 * MIB
    });
}

#[test]
fn connect_gives_back_the_buffer_of_a_long_message() {
    let yard = yard();
    shared_mock(&yard, json!({}));
    let client = yard.connect(Era::Legacy, &[]);
    assert_works(&client);
    let proxy = client.process().pid();
    let before = usage::memory(proxy);
    let wait_for_memory = || wait_until("the memory is back", || usage::memory(proxy) < before + MIB / 16);
    // Blocks of these sizes come from the heap, which keeps them unless it is trimmed.
    for count in [300_000, 1_300_000, 3_000_000] {
        assert_eq!(client.text("a-bytes", json!({"count": count})).len(), count);
        wait_for_memory();
    }
    // Short requests that arrive along with a long one share its buffer.
    let long = call_line(1000, "a-write", json!({"unused": "x".repeat(1_300_000)}));
    let short = (1001..1200).map(|id| call_line(id, "a-echo", json!({})));
    client.process().write(String::from_iter([long].into_iter().chain(short)).as_bytes()).unwrap();
    client.reply(&json!(1199));
    wait_for_memory();
}

#[test]
fn an_endless_request_is_refused_and_its_session_goes_on() {
    let yard = yard();
    shared_mock(&yard, json!({}));
    let hub = serve_capped(&yard, 200);
    let session = yard.connect(Era::Legacy, &[]);
    let call = call_line(77, "a-echo", json!({"text": "HERE"}));
    let ((start, end), filler) = (call.split_once("HERE").unwrap(), "x".repeat(MIB));
    for part in [start].into_iter().chain([&*filler; 300]).chain([end]) {
        session.process().write(part.as_bytes()).unwrap();
    }
    assert_mentions(session.reply(&json!(77)), &["limit of 64 MiB"]);
    assert!(usage::peak_memory(session.process().pid()) < 200 * MIB);

    let post = Request::post(&hub.url("/mcp"), "");
    let announced = post.clone().header("content-length", "9999999999").send();
    let mut socket = post.without("content-length").header("transfer-encoding", "chunked").start().unwrap();
    let chunk = format!("{MIB:x}\r\n{filler}\r\n");
    assert!((0..300).any(|_| socket.write_all(chunk.as_bytes()).is_err()));
    for response in [announced, Response::read(socket).unwrap()] {
        assert_eq!(response.status, 413);
    }
    every_transport(&yard, &hub).iter().for_each(assert_works);
}

#[test]
fn an_endless_result_fails_its_call_and_the_process_goes_on() {
    let yard = yard();
    shared_mock(&yard, json!({}));
    let hub = serve_capped(&yard, 200);
    let client = hub.client("/mcp", None, Era::Legacy);
    let pid = client.pid("a-whoami");
    let around = [r#"{"jsonrpc":"2.0","id":$ID,"result":{"text":""#, "\"}}\n"];
    let endless = json!({"around": around, "stdout": "x".repeat(100_000), "times": 3000, "then": "silence"});
    assert_mentions(client.refusal("a-write", endless), &["limit of 64 MiB"]);
    assert_eq!(client.pid("a-whoami"), pid);
}

/// Starts a hub that has never seen its servers, each of 50 tools, and waits until a client has every tool.
pub(super) fn serve_many(yard: &Yard, count: usize) -> (Hub, Client) {
    let entry = |number: usize| {
        let options = json!({"label": number, "tools": ["whoami"], "manyTools": 49}).to_string();
        (format!("s{number}"), json!({"command": yard_testkit::mock_server(), "args": [options]}))
    };
    yard.servers((0..count).map(entry).collect());
    let hub = yard.serve(&["--no-auth"]);
    let client = yard.connect(Era::Legacy, &[]);
    let listed = || (hub.process.stderr().matches("ready, with").count() >= count).then_some(());
    wait_within(5 * yard_testkit::WAIT_TIMEOUT, "every server has listed", listed);
    assert_eq!(client.tools().len(), 50 * count);
    (hub, client)
}

#[test]
fn a_thousand_servers_with_fifty_thousand_tools_work() {
    let yard = yard();
    let (hub, client) = serve_many(&yard, 1000);
    for number in [0, 500, 999] {
        assert_eq!(client.json(&format!("s{number}-whoami"), json!({}))["label"], number);
    }
    assert!(usage::peak_memory(hub.process.pid()) < 300 * MIB);
    hub.stop().success();
    assert_eq!(yard.connect(Era::Modern, &[]).tools().len(), 50_000);
}
