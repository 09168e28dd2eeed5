//! Lists are answered with nothing running, and a call starts the server.

use std::collections::HashSet;

use yard_testkit::process::{pid_in, wait_gone};
use yard_testkit::{Era, assert_mentions, at_once, json, wait_until};

use crate::yard;

const CHANGED: &str = "notifications/tools/list_changed";

#[test]
fn twenty_sessions_at_once_get_their_lists_from_one_hub_and_start_no_server() {
    let yard = super::yard_that_counts_hubs();
    let options =
        json!({"tools": ["echo"], "prompts": ["p"], "resources": ["m://1"], "templates": ["m://t/{x}"]});
    let mock = yard.only_mock(options, json!({}));
    yard.store_lists();
    let starts = mock.starts();

    let clients = at_once(20, |number| {
        let flags: &[&str] = if number % 4 < 2 { &[] } else { &["--server", "a"] };
        let client = yard.connect(Era::BOTH[number % 2], flags);
        client.listen();
        for (method, item) in [
            ("tools/list", "echo"),
            ("prompts/list", "topic"),
            ("resources/list", "m://1"),
            ("resources/templates/list", "m://t/{x}"),
        ] {
            assert_mentions(client.result(method, json!({})), &[item]);
        }
        client
    });
    clients[0].result("ping", json!({}));
    clients[2].result("logging/setLevel", json!({"level": "info"}));
    yard.ok(&["tools"]);

    let status = yard.status();
    assert_eq!(status["sessions"].as_array().unwrap().len(), 20, "one hub has them all");
    assert_eq!(status["servers"][0]["state"], "idle");
    assert_eq!(status["servers"][0]["processes"], json!([]));
    assert_eq!(mock.starts(), starts);
    assert_eq!(super::hubs_started(&yard), 2, "the one that stored the lists, and this one");
}

#[test]
fn a_process_started_only_to_be_listed_stops_and_its_tools_stay() {
    let yard = yard();
    let mock = yard.only_mock(json!({"tools": ["echo"]}), json!({}));
    let client = yard.connect(Era::Legacy, &[]);
    assert_eq!(client.tools(), ["a-echo"]);
    let listed = mock.starts()[0];
    let limit = std::time::Duration::from_secs(10);
    yard_testkit::wait_within(limit, "it stops", || (!yard_testkit::is_alive(listed)).then_some(()));
    assert_eq!(yard.wait_state("a", "idle")["tools"], 1);
    assert_eq!(client.tools(), ["a-echo"]);
    assert!(client.received().is_empty(), "{:?}", client.received());
}

#[test]
fn twenty_racing_first_calls_start_one_process() {
    let yard = yard();
    let mock = yard.only_mock(json!({"startDelayMs": 200}), json!({"stateless": true}));
    yard.store_lists();
    let before = mock.starts().len();
    let clients = super::sessions::<20>(&yard);
    let pids = HashSet::<u32>::from_iter(at_once(20, |number| clients[number].pid("a-whoami")));
    assert_eq!(mock.starts()[before..], Vec::from_iter(pids));
    assert_eq!(mock.starts().len(), before + 1);
}

#[test]
fn a_start_lists_again_and_a_tool_that_is_gone_is_refused() {
    let yard = yard();
    let mock = yard.only_mock(json!({"tools": ["echo", "old"]}), json!({}));
    yard.store_lists();
    mock.set("tools", json!(["echo", "new"]));
    let clients = super::sessions::<2>(&yard);
    for client in &clients {
        client.listen();
        assert_eq!(client.tools(), ["a-echo", "a-old"]);
    }

    assert_mentions(clients[0].refusal("a-old", json!({})), &["old"]);
    assert!(mock.calls("old").is_empty());
    for client in &clients {
        client.expect(CHANGED);
        assert_eq!(client.tools(), ["a-echo", "a-new"]);
    }

    yard.ok(&["stop"]);
    let starts = mock.starts();
    assert_eq!(clients[0].tools(), ["a-echo", "a-new"]);
    assert_eq!(mock.starts(), starts, "the new list was stored");
}

#[test]
fn a_list_changed_by_a_write_is_that_sessions_alone() {
    let yard = yard();
    yard.only_mock(json!({"tools": ["change"]}), json!({}));
    let [writer, other] = super::sessions(&yard);
    writer.text("a-change", json!({"tools": ["private"]}));
    writer.expect(CHANGED);
    assert_eq!(writer.tools(), ["a-private"]);
    assert_eq!(other.tools(), ["a-change"]);
    yard.ok(&["stop"]);
    assert_eq!(other.tools(), ["a-change"]);
}

#[test]
fn a_remote_servers_old_list_is_refreshed_without_delaying_an_answer() {
    let yard = yard().with_timeout("remote_list_max_age", 1);
    let gate = yard.write("gate", "");
    let mock = yard.mock("a", json!({"tools": ["change"], "listGate": gate}));
    let remote = mock.listen();
    yard.servers(json!({"a": {"url": remote.url}}));
    yard.store_lists();
    yard_testkit::Client::http(&remote.url, None, Era::Legacy).text("change", json!({"tools": ["new"]}));
    std::fs::remove_file(&gate).unwrap();
    let listed = mock.received("tools/list").len();

    let hub = yard.serve(&["--no-auth"]);
    let single = hub.client("/mcp/a", None, Era::Legacy);
    single.listen();
    assert_eq!(single.tools(), ["change"]);
    wait_until("the refresh is under way", || mock.received("tools/list").len() > listed);
    assert_eq!(single.tools(), ["change"]);

    yard.write(gate, "");
    single.expect(CHANGED);
    assert_eq!(single.tools(), ["new"]);
}

#[test]
fn a_remote_servers_recent_list_costs_no_request() {
    let yard = yard();
    let mock = yard.mock("a", json!({"tools": ["echo"]}));
    let remote = mock.listen();
    yard.servers(json!({"a": {"url": remote.url}}));
    yard.store_lists();
    let greetings = mock.received("initialize").len();
    assert_eq!(yard.connect(Era::Legacy, &[]).tools(), ["a-echo"]);
    assert_eq!(yard.server("a")["processes"], json!([]));
    assert_eq!(mock.received("initialize").len(), greetings);
}

#[test]
fn a_server_still_starting_when_the_wait_ends_is_listed_as_it_last_was() {
    let yard = yard();
    let mock = yard.only_mock(json!({"tools": ["whoami"]}), json!({}));
    yard.store_lists();
    wait_gone(mock.starts()[0]);
    let gate = yard.path("gate");
    mock.set("startGate", json!(gate));
    yard.servers(json!({"a": mock.entry_with(json!({"args": ["changed"]}))}));

    let client = yard.connect(Era::Legacy, &[]);
    assert_eq!(client.tools(), ["a-whoami"]);
    assert_eq!(yard.server("a")["state"], "starting");
    let call = client.start_call("a-whoami", json!({}));
    yard.write(gate, "");
    let started = pid_in(mock.events("start").last().unwrap());
    assert_mentions(&client.reply(&call)["result"], &["changed", &started.to_string()]);
}
