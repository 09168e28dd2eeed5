//! A damaged record is never overwritten, and never read as an empty one.

use std::fs;

use yard_testkit::http::Request;
use yard_testkit::{Era, assert_mentions, json};

use super::{assert_works, call_line};
use crate::yard;

/// What a crash, a full disk or a slip in an editor leaves of `whole`.
fn damage(whole: &[u8]) -> [Vec<u8>; 5] {
    [vec![], whole[..whole.len() / 2].into(), vec![0; whole.len()], b"{}".into(), br#"{"format":1}"#.into()]
}

#[test]
fn damaged_keys_let_nobody_in_until_they_are_repaired() {
    let yard = yard();
    yard.only_mock(json!({}), json!({}));
    let (token, path) = (yard.key("laptop", &[]), yard.data().join("keys.json"));
    let whole = fs::read(&path).unwrap();
    for damaged in damage(&whole) {
        fs::write(&path, &damaged).unwrap();
        let hub = yard.serve(&[]);
        let call = Request::post(&hub.url("/mcp"), call_line(1, "a-echo", json!({})));
        assert_eq!(call.bearer(&token).send().status, 503);
        for command in [&["key", "list"][..], &["key", "create", "new"], &["key", "revoke", "laptop"]] {
            assert_mentions(yard.error(command), &["keys.json is damaged", "left as it is"]);
        }
        assert_works(&yard.connect(Era::Legacy, &[]));
        hub.stop().success();
        assert_eq!(fs::read(&path).unwrap(), damaged);
    }
    fs::write(&path, whole).unwrap();
    assert_works(&yard.serve(&[]).client("/mcp", Some(&token), Era::Legacy));
}

#[test]
fn a_damaged_state_switches_no_server_back_on() {
    let yard = yard();
    let mock = yard.only_mock(json!({}), json!({}));
    yard.ok(&["disable", "a"]);
    let path = yard.data().join("state.json");
    let whole = fs::read(&path).unwrap();
    for damaged in damage(&whole) {
        fs::write(&path, &whole).unwrap();
        yard.status();
        fs::write(&path, &damaged).unwrap();
        for command in [&["reload"][..], &["enable", "a"], &["disable", "a"]] {
            assert_mentions(yard.error(command), &["state.json is damaged"]);
        }
        assert_eq!(yard.server("a")["state"], "stopped");
        yard.ok(&["stop"]);
        assert_mentions(yard.error(&["tools"]), &["state.json is damaged"]);
        assert_eq!(fs::read(&path).unwrap(), damaged);
    }
    assert!(mock.starts().is_empty());
}

#[test]
fn damaged_versions_install_nothing() {
    let registry = yard_test_registry::TestRegistry::start();
    let yard = registry.env().into_iter().fold(yard(), |yard, (name, value)| yard.with_env(name, value));
    yard.servers(json!({"a": yard.mock("a", json!({})).entry(), "notes": {"package": {"npm": "notes"}}}));
    let path = yard.data().join("versions.json");
    for damaged in damage(br#"{"format":1,"servers":{"notes":{"package":"npm:notes","current":"1.0.0"}}}"#) {
        yard.write(&path, &damaged);
        let hub = yard.serve(&["--no-auth"]);
        assert_mentions(&yard.wait_state("notes", "failed")["error"], &["versions.json is damaged"]);
        assert_works(&hub.client("/mcp", None, Era::Legacy));
        hub.stop().success();
        assert_eq!(fs::read(&path).unwrap(), damaged);
    }
    assert_eq!(registry.take_requests(), [""; 0]);
}

#[test]
fn a_damaged_record_that_can_be_done_without_stops_nothing() {
    let yard = yard();
    yard.only_mock(json!({}), json!({}));
    for name in ["activity.db", "activity.jsonl", "seal.json", "hub.lock", "start.lock"] {
        yard.write(yard.data().join(name), b"{\"format\":\xff\0");
    }
    assert_works(&yard.serve(&["--no-auth"]).client("/mcp", None, Era::Legacy));
}
