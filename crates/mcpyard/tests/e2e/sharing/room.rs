//! The limits on processes, and who makes way.

use yard_testkit::process::wait_gone;
use yard_testkit::{Era, assert_mentions, is_alive, json};

use super::{remember, sessions};
use crate::yard;

#[test]
fn at_the_limit_stateless_processes_make_way_then_read_only_ones_and_never_those_with_state() {
    let yard = yard();
    let mock = yard.mock("a", json!({"tools": ["whoami", "remember", "detach"]}));
    let servers = json!({"a": mock.entry(), "pure": mock.entry_with(json!({"stateless": true}))});
    yard.configure(json!({"servers": servers, "limits": {"processes": 4}}));
    yard.store_lists();
    let [writer, parent, reader, first, second, third] = sessions(&yard);
    let (written, with_child) = (remember(&writer, "mine"), parent.pid("a-whoami"));
    parent.pid("a-detach");
    let (read_only, stateless) = (reader.pid("a-whoami"), reader.pid("pure-whoami"));

    remember(&first, "");
    assert_eq!([stateless, read_only].map(is_alive), [false, true]);
    remember(&second, "");
    assert_eq!([read_only, with_child, written].map(is_alive), [false, true, true]);
    assert_mentions(third.refusal("a-remember", json!({})), &["limit of 4", "limits.processes"]);
    assert_mentions(yard.ok(&["status"]), &["has a child process running; stops in 2h"]);

    yard.ok(&["restart", "pure"]);
    writer.close();
    wait_gone(written);
    assert_mentions(&reader.call("a-whoami", json!({}))["content"][1], &["restarted"]);
}

#[test]
fn a_key_past_its_limit_loses_its_own_oldest_idle_process() {
    let yard = yard();
    let mock = yard.mock("a", json!({}));
    let entry = mock.entry_with(json!({"share": "session"}));
    yard.configure(json!({"servers": {"a": entry}, "limits": {"processesPerKey": 2}}));
    let (hog, other, hub) = (yard.key("hog", &[]), yard.key("other", &[]), yard.serve(&[]));
    let others = remember(&hub.client("/mcp", Some(&other), Era::Legacy), "");
    let clients = [(); 3].map(|()| hub.client("/mcp", Some(&hog), Era::Legacy));
    let pids = clients.each_ref().map(|client| remember(client, ""));
    wait_gone(pids[0]);
    assert!([others, pids[1], pids[2]].into_iter().all(is_alive));

    for client in &clients[1..] {
        client.start_call("a-block", json!({"until": yard.path("never")}));
    }
    yard_testkit::wait_until("both are busy", || mock.calls("block").len() == 2);
    assert_mentions(clients[0].refusal("a-recall", json!({})), &["limits.processesPerKey"]);
}

#[test]
fn above_the_memory_limit_idle_processes_stop_in_order_until_the_rest_fit_and_one_with_state_stays() {
    let yard = yard().with_timeout("memory_check", 20);
    let mock = yard.mock("a", json!({"tools": ["whoami", "remember", "recall"], "holdBytes": 40_000_000}));
    let servers = json!({"a": mock.entry(), "pure": mock.entry_with(json!({"stateless": true}))});
    yard.servers(servers.clone());
    let [writer, older, newer] = sessions(&yard);
    let written = remember(&writer, "mine");
    let [first, second, stateless] = [older.pid("a-whoami"), newer.pid("a-whoami"), newer.pid("pure-whoami")];
    assert_mentions(yard.ok(&["status"]), &["Servers take ", "(`limits.memory`)"]);
    let limit_to = |megabytes: u64| {
        yard.configure(json!({"servers": servers, "limits": {"memory": format!("{megabytes}MB")}}));
        yard.ok(&["reload"]);
    };

    limit_to(115);
    [stateless, first].into_iter().for_each(wait_gone);
    assert_eq!([second, written].map(is_alive), [true, true]);

    limit_to(10);
    wait_gone(second);
    assert_mentions(yard.ok(&["status"]), &["Memory is short", "10 MB"]);
    assert_eq!(super::recall(&writer), json!(["mine"]));
    assert_ne!(older.pid("a-whoami"), first, "no call is refused");
}
