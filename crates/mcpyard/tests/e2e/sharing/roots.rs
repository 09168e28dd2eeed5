//! When a client's roots reach a server, and which process they decide on.

use yard_testkit::{Client, Era, Value, Yard, json};

use crate::yard;

fn client_with_roots(yard: &Yard) -> Client {
    yard.connect(Era::Legacy.with_capabilities(json!({"roots": {"listChanged": true}})), &[])
}

fn call_in(root: &str, client: &Client, tool: &str) -> Value {
    client.call_answering(tool, json!({}), |_| json!({"roots": [{"uri": root}]}))
}

#[test]
fn an_announced_change_is_passed_on_even_if_the_roots_are_the_same() {
    let yard = yard();
    let mock = yard.only_mock(json!({}), json!({"roots": true}));
    let client = client_with_roots(&yard);
    for tool in ["a-roots", "a-echo", "a-echo"] {
        call_in("file:///shop", &client, tool);
    }
    assert!(mock.received("notifications/roots/list_changed").is_empty());
    client.notify("notifications/roots/list_changed", json!({}));
    call_in("file:///shop", &client, "a-echo");
    assert_eq!(mock.received("notifications/roots/list_changed").len(), 1);
}

#[test]
fn a_server_has_time_to_apply_its_roots_before_the_next_call() {
    let yard = yard();
    let mock = yard.only_mock(json!({}), json!({"roots": true}));
    let client = client_with_roots(&yard);
    for tool in ["a-roots", "a-echo"] {
        call_in("file:///shop", &client, tool);
    }
    // The first call came before the roots, so a slow machine only widens the gap.
    let [asked, called] = ["roots", "echo"].map(|tool| mock.calls(tool)[0]["atMs"].as_u64().unwrap());
    assert!(called - asked >= 149, "the call came {} ms after the roots", called - asked);
}

#[test]
fn a_subscription_goes_to_the_process_that_has_its_clients_roots() {
    let yard = yard();
    let mock = yard.only_mock(json!({"resources": ["note://a"]}), json!({"roots": true, "stateless": true}));
    let clients = ["file:///shop", "file:///blog"].map(|root| (root, client_with_roots(&yard)));
    for (root, client) in &clients {
        call_in(root, client, "a-roots");
    }
    clients[1].1.result("resources/subscribe", json!({"uri": "note://a"}));
    let pids = Vec::from_iter(mock.calls("roots").into_iter().map(|mut call| call["pid"].take()));
    assert_ne!(pids[0], pids[1]);
    assert_eq!(mock.received("resources/subscribe")[0]["pid"], pids[1]);
}
