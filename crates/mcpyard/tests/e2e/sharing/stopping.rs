//! Processes end with their session, their idle time or their hub, and never under a call.

use std::time::Duration;

use yard_testkit::process::{Signal, pid_in, signal, wait_gone};
use yard_testkit::{
    Era, Mock, Value, at_once, is_alive, json, mock_server, wait_for, wait_until, wait_within,
};

use super::{remember, sessions};
use crate::yard;

fn stubborn() -> Value {
    json!({"ignoreEof": true, "ignoreTerm": true, "grandchild": true})
}

fn family(mock: &Mock) -> Vec<u32> {
    let grandchildren = wait_for("each child has its own child", || {
        Some(mock.events("grandchild")).filter(|events| events.len() == mock.starts().len())
    });
    grandchildren.iter().map(pid_in).chain(mock.starts()).collect()
}

#[track_caller]
fn assert_gone_within_five_seconds(pids: &[u32]) {
    let gone = || (!pids.iter().any(|pid| is_alive(*pid))).then_some(());
    wait_within(Duration::from_secs(5), &format!("{pids:?} are gone"), gone);
}

#[test]
fn a_sessions_own_processes_end_with_its_proxy() {
    for ending in [None, Some(Signal::INT), Some(Signal::KILL)] {
        let yard = yard();
        let mock = yard.only_mock(stubborn(), json!({}));
        let [leaving, staying] = sessions(&yard);
        remember(&leaving, "mine");
        let own = family(&mock);
        let kept = remember(&staying, "mine");
        leaving.start_call("a-block", json!({"until": yard.path("never")}));
        mock.wait_call("block");

        match ending {
            Some(sent) => leaving.process().signal(sent),
            None => leaving.process().close_stdin(),
        }
        wait_until("the proxy exits", || leaving.process().has_exited());
        assert_gone_within_five_seconds(&own);
        assert_eq!(staying.pid("a-whoami"), kept);
        assert_eq!(yard.status()["sessions"].as_array().unwrap().len(), 1);
    }
}

#[test]
fn nothing_outlives_a_killed_hub() {
    let yard = yard();
    let mock = yard.mock("a", stubborn());
    let program = yard.folder("My Tools").join("stubborn server");
    std::fs::copy(mock_server(), &program).unwrap();
    yard.servers(json!({"a": {"command": program, "args": [mock.argument()], "share": "session"}}));
    let clients = sessions::<3>(&yard);
    clients.iter().for_each(|client| drop(client.json("a-whoami", json!({}))));
    let family = family(&mock);
    assert!(family.iter().filter(|pid| is_alive(**pid)).count() >= 6);

    signal(yard.hub_pid(), Signal::KILL);
    assert_gone_within_five_seconds(&family);
}

#[test]
fn an_idle_stop_waits_for_a_call_or_subscription_and_changes_no_list() {
    let yard = yard();
    let mock = yard.mock("a", json!({"resources": ["m://1"]}));
    let brief = mock.entry_with(json!({"idleTimeout": "1s"}));
    yard.servers(json!({"a": brief, "subscribed": brief, "clock": brief}));
    let (client, subscriber) =
        (yard.connect(Era::Legacy, &[]), yard.connect(Era::Legacy, &["--server", "subscribed"]));
    let tools = client.tools();
    let call = client.start_call("a-block", json!({"until": yard.path("gate")}));
    let called = mock.wait_call("block");
    subscriber.result("resources/subscribe", json!({"uri": "m://1"}));
    let subscribed = subscriber.pid("whoami");

    wait_gone(client.pid("clock-whoami"));
    wait_gone(client.pid("clock-whoami"));
    assert!(is_alive(called) && is_alive(subscribed));
    yard.write("gate", "");
    assert_eq!(client.reply(&call)["result"]["isError"], Value::Null);
    subscriber.result("resources/unsubscribe", json!({"uri": "m://1"}));
    wait_gone(called);
    wait_gone(subscribed);

    yard.wait_state("a", "idle");
    assert_eq!(client.tools(), tools);
    assert!(client.received().is_empty(), "{:?}", client.received());
}

#[test]
fn calls_that_race_idle_stops_are_each_delivered_once() {
    let yard = yard();
    let mock = yard.only_mock(json!({}), json!({"idleTimeout": "20ms"}));
    let clients = sessions::<2>(&yard);
    for round in 0..60 {
        at_once(2, |number| {
            // The pauses sweep across the moment of the stop.
            std::thread::sleep(Duration::from_millis(10 + round / 2 + number as u64));
            assert_eq!(clients[number].json("a-echo", json!({"round": round}))["round"], round);
        });
    }
    assert_eq!(mock.calls("echo").len(), 120);
    assert!(mock.starts().len() > 5, "stops did happen");
}

#[test]
fn never_and_lazy_false_keep_a_process() {
    let yard = yard();
    let (mock, eager) = (yard.mock("a", json!({})), yard.mock("eager", json!({})));
    yard.servers(json!({
        "never": mock.entry_with(json!({"idleTimeout": "never"})),
        "eager": eager.entry_with(json!({"lazy": false, "idleTimeout": "1s"})),
        "clock": mock.entry_with(json!({"idleTimeout": "2s"})),
    }));
    yard.store_lists();
    let client = yard.connect(Era::Legacy, &[]);
    let started_unasked = pid_in(&yard.wait_state("eager", "ready")["processes"][0]);
    let never = client.pid("never-whoami");
    wait_gone(client.pid("clock-whoami"));
    assert_eq!([client.pid("never-whoami"), client.pid("eager-whoami")], [never, started_unasked]);
}

#[test]
fn http_sessions_leave_nothing_behind_with_or_without_delete() {
    let yard = yard().with_timeout("http_session_idle", 2000);
    let mock = yard.only_mock(json!({"resources": ["m://1"]}), json!({"share": "session"}));
    let hub = yard.serve(&["--no-auth"]);
    let open = || {
        let client = hub.client("/mcp/a", None, Era::Legacy);
        client.listen();
        client.result("resources/subscribe", json!({"uri": "m://1"}));
        (client.pid("whoami"), client)
    };
    let [(kept, listening), (deleted, polite), (abandoned, vanishing)] = [open(), open(), open()];
    vanishing.start_call("block", json!({"until": yard.path("never")}));
    mock.wait_call("block");

    polite.close();
    wait_gone(deleted);
    drop(vanishing);
    wait_gone(abandoned);
    assert_eq!(listening.pid("whoami"), kept, "an open stream keeps a session");
    drop(listening);
    wait_until("nothing is left", || {
        let status = yard.status();
        status["sessions"] == json!([]) && status["servers"][0]["processes"] == json!([])
    });
}
