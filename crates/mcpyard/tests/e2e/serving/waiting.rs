//! Lists and calls that arrive while servers are coming up, and the ends of those waits.

use std::time::{Duration, Instant};

use yard_testkit::process::wait_gone;
use yard_testkit::{ClientOptions, Era, assert_mentions, json, text_of, wait_until};

use crate::yard;

#[test]
fn a_merged_list_waits_for_a_server_that_is_coming_up() {
    let yard = yard();
    yard.only_mock(json!({"startDelayMs": 1000, "tools": ["echo"]}), json!({}));
    let hub = yard.serve(&["--no-auth"]);
    assert_eq!(hub.client("/mcp", None, Era::Legacy).tools(), ["a-echo"]);
}

#[test]
fn a_call_and_a_single_list_wait_longer_than_a_merged_list() {
    let yard = yard();
    let gate = yard.path("gate");
    let slow = yard.mock("slow", json!({"startGate": gate, "tools": ["echo"]}));
    let quick = yard.mock("quick", json!({"tools": ["echo"]}));
    yard.servers(json!({"quick": quick.entry(), "slow": slow.entry()}));
    let began = Instant::now();
    let hub = yard.serve(&["--no-auth"]);
    let single = hub.client("/mcp/slow", None, ClientOptions { handshake: false, ..Era::Modern.into() });
    let list = single.send("tools/list", json!({}));
    let merged = hub.client("/mcp", None, Era::Legacy);
    merged.listen();
    let call = merged.start_call("slow-echo", json!({"n": 1}));

    assert_eq!(merged.tools(), ["quick-echo"]);
    assert!(began.elapsed() >= Duration::from_secs(8));
    assert!(single.received().is_empty(), "{:?}", single.received());

    yard.write(gate, "");
    assert_eq!(single.reply(&list)["result"]["tools"][0]["name"], "echo");
    assert_eq!(text_of(&merged.reply(&call)["result"]), r#"{"n":1}"#);
    merged.expect("notifications/tools/list_changed");
    assert_eq!(merged.tools(), ["quick-echo", "slow-echo"]);
}

#[test]
fn a_start_that_never_ends_fails_at_its_timeout() {
    let yard = yard();
    let options = json!({"startGate": yard.path("never"), "stderr": "waiting for a licence"});
    let mock = yard.only_mock(options, json!({"startTimeout": "2s"}));
    let refusal = yard.connect(Era::Legacy, &[]).refusal("a-echo", json!({}));
    assert_mentions(refusal, &["startTimeout", "waiting for a licence"]);
    wait_gone(mock.starts()[0]);
}

#[test]
fn a_call_that_never_ends_is_cancelled_at_its_timeout() {
    let yard = yard();
    let mock = yard.only_mock(json!({}), json!({"callTimeout": "2s"}));
    let client = yard.connect(Era::Legacy, &[]);
    let pid = client.pid("a-whoami");
    assert_mentions(client.refusal("a-block", json!({"until": yard.path("never")})), &["callTimeout"]);
    wait_until("the server hears of it", || !mock.received("notifications/cancelled").is_empty());
    assert_eq!(client.pid("a-whoami"), pid);
}
