//! A client whose process is gone is told so, once.

use yard_testkit::process::{Signal, signal, wait_gone};
use yard_testkit::{Client, Era, Value, Yard, assert_mentions, json};

use super::{remember, sessions};
use crate::yard;

#[track_caller]
fn blocks(client: &Client) -> Vec<Value> {
    client.call("a-recall", json!({}))["content"].as_array().unwrap().clone()
}

#[track_caller]
fn assert_told_once(client: &Client) {
    let next = blocks(client);
    assert_eq!(next.len(), 2, "{next:?}");
    assert_mentions(next[0]["text"].as_str().unwrap(), &[r#""values":[]"#]);
    assert_mentions(&next[1]["text"], &["restarted"]);
    assert_eq!(blocks(client).len(), 1);
}

fn only_its_clients_are_told(keys: Value, lose: impl Fn(&Yard, u32)) {
    let yard = yard();
    yard.only_mock(json!({}), keys);
    let [reader, newcomer] = sessions(&yard);
    let pid = reader.pid("a-whoami");
    lose(&yard, pid);
    wait_gone(pid);
    assert_told_once(&reader);
    assert_eq!(blocks(&newcomer).len(), 1);
}

#[test]
fn after_a_crash() {
    only_its_clients_are_told(json!({}), |yard, pid| {
        signal(pid, Signal::KILL);
        let listed = format!(r#""pid":{pid},"#);
        yard_testkit::wait_until("the hub has noticed", || !yard.server("a").to_string().contains(&listed));
    });
}

#[test]
fn after_an_idle_stop() {
    only_its_clients_are_told(json!({"idleTimeout": "1s"}), |_, _| ());
}

#[test]
fn after_a_restart_of_a_process_that_all_share() {
    only_its_clients_are_told(json!({"share": "all"}), |yard, _| drop(yard.ok(&["restart", "a"])));
}

#[test]
fn after_an_edit_of_the_entry() {
    only_its_clients_are_told(json!({}), |yard, _| {
        yard.only_mock(json!({}), json!({"args": ["changed"]}));
        yard.ok(&["reload"]);
    });
}

#[test]
fn after_the_server_was_switched_off_and_on() {
    only_its_clients_are_told(json!({}), |yard, _| {
        yard.ok(&["disable", "a"]);
        yard.ok(&["enable", "a"]);
    });
}

#[test]
fn after_the_hub_was_stopped() {
    only_its_clients_are_told(json!({}), |yard, _| drop(yard.ok(&["stop"])));
}

#[test]
fn after_the_hub_was_killed() {
    only_its_clients_are_told(json!({}), |yard, _| {
        let hub = yard.hub_pid();
        signal(hub, Signal::KILL);
        wait_gone(hub);
    });
}

#[test]
fn a_key_is_told_too() {
    let yard = yard();
    yard.only_mock(json!({}), json!({}));
    let (token, hub) = (yard.key("laptop", &[]), yard.serve(&[]));
    let client = hub.client("/mcp", Some(&token), Era::Modern);
    remember(&client, "mine");
    yard.ok(&["restart", "a"]);
    assert_told_once(&client);
}

#[test]
fn a_key_is_told_by_the_next_hub() {
    let yard = yard();
    yard.only_mock(json!({}), json!({}));
    let (token, hub) = (yard.key("laptop", &[]), yard.serve(&[]));
    remember(&hub.client("/mcp", Some(&token), Era::Modern), "mine");
    hub.stop().success();
    let hub = yard.serve(&[]);
    assert_told_once(&hub.client("/mcp", Some(&token), Era::Modern));
    assert_eq!(blocks(&hub.client("/mcp", Some(&yard.key("new", &[])), Era::Modern)).len(), 1);
}

#[test]
fn an_http_session_that_was_idle_for_too_long_is_told() {
    let yard = yard().with_timeout("http_session_idle", 2000);
    yard.only_mock(json!({}), json!({"share": "session"}));
    let hub = yard.serve(&["--no-auth"]);
    let client = hub.client("/mcp", None, Era::Legacy);
    wait_gone(remember(&client, "mine"));
    assert_told_once(&client);
}

#[test]
fn after_the_entry_was_out_of_the_file() {
    only_its_clients_are_told(json!({}), |yard, _| {
        yard.ok(&["remove", "a"]);
        yard.only_mock(json!({}), json!({}));
        yard.ok(&["reload"]);
    });
}
