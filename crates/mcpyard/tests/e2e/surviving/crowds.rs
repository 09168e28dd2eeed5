//! Thousands of connections and sessions, and the limit on open files.

use std::io::{Read, Write};
use std::net::TcpStream;

use yard_testkit::http::{Request, Response};
use yard_testkit::{Era, assert_mentions, json, wait_until};

use super::{
    MIB, assert_works, call_line, greet, initialize, serve_after, session_purpose, shared_mock, usage,
};
use crate::yard;

const CROWD: usize = 2000;

#[test]
fn thousands_of_clients_that_vanish_leave_nothing_behind() {
    usage::raise_open_file_limit();
    let yard = yard().with_timeout("http_session_idle", 2000);
    shared_mock(&yard, json!({"lazy": false}));
    let hub = serve_after(&yard, "ulimit -S -n 256");
    let (pid, steady) = (hub.process.pid(), yard.connect(Era::Legacy, &[]));
    assert_works(&steady);
    let (descriptors, memory) = (usage::descriptors(pid), usage::memory(pid));

    let open = |_| {
        let mut proxy = greet(&yard, 1, session_purpose());
        proxy.write_all(format!("{}\n", initialize()).as_bytes()).unwrap();
        let session = Request::post(&hub.url("/mcp"), initialize().to_string()).send();
        let listen = Request::get(&hub.url("/mcp"))
            .header("mcp-session-id", session.header("mcp-session-id").unwrap());
        (
            proxy,
            listen.start().unwrap(),
            TcpStream::connect(hub.origin.trim_start_matches("http://")).unwrap(),
        )
    };
    let crowd: Vec<_> = (0..CROWD).map(open).collect();
    wait_until("all are there", || usage::descriptors(pid) >= 3 * CROWD);
    assert_works(&steady);
    assert!(usage::memory(pid) < memory + 200 * MIB);

    drop(crowd);
    wait_until("their descriptors are closed", || usage::descriptors(pid) <= descriptors);
    wait_until("their sessions are gone", || yard.status()["sessions"].as_array().unwrap().len() == 1);
    assert_works(&steady);
}

#[test]
fn http_connections_leave_descriptors_for_servers_and_sessions() {
    let yard = yard();
    yard.only_mock(json!({}), json!({}));
    yard.store_lists();
    let hub = serve_after(&yard, "ulimit -n 128");
    let connect = || TcpStream::connect(hub.origin.trim_start_matches("http://")).unwrap();
    let crowd = [(); 200].map(|()| connect());
    let mut refusal = String::new();
    connect().read_to_string(&mut refusal).unwrap();
    assert_mentions(refusal, &["503", "limit on HTTP connections"]);
    assert_works(&yard.connect(Era::Legacy, &[]));
    drop(crowd);
    let health = || Response::read(Request::get(&hub.url("/healthz")).start()?);
    wait_until("HTTP is served again", || health().is_ok_and(|response| response.status == 200));
}

#[test]
fn the_hub_raises_its_own_limit_on_open_files_and_not_its_childrens() {
    let yard = yard();
    let (mock, noted) = (yard.mock("a", json!({})), yard.path("limit"));
    let script = yard.script("server", &format!("ulimit -n >{}\n{}", noted.display(), mock.exec_line()));
    yard.servers(json!({"a": {"command": script}}));
    let hub = serve_after(&yard, "ulimit -S -n 200 && ulimit -H -n 900");
    assert_works(&hub.client("/mcp", None, Era::Legacy));
    assert_eq!(std::fs::read_to_string(noted).unwrap(), "200\n");
    let limits = std::fs::read_to_string(format!("/proc/{}/limits", hub.process.pid())).unwrap();
    assert_eq!(limits.split_once("Max open files").unwrap().1.split_whitespace().next(), Some("900"));
}

#[test]
fn a_client_with_too_many_open_requests_is_refused_alone() {
    let yard = yard();
    shared_mock(&yard, json!({}));
    let [greedy, other] = [(); 2].map(|()| yard.connect(Era::Legacy, &[]));
    assert_works(&greedy);
    let calls: String = (10..4110).map(|id| call_line(id, "a-write", json!({"then": "silence"}))).collect();
    greedy.process().write(calls.as_bytes()).unwrap();
    assert_mentions(greedy.take("a refusal", |reply| reply["error"].is_object()), &["4096 requests open"]);
    assert_works(&other);
}
