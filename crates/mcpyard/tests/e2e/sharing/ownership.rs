//! Who shares a process.

use yard_testkit::process::{pid_in, wait_gone};
use yard_testkit::{Era, assert_mentions, at_once, json};

use super::{recall, remember, sessions};
use crate::yard;

#[test]
fn each_session_has_its_own_process_whatever_the_hints_say() {
    let yard = yard();
    let harmless = json!({"name": "remember", "annotations": {"readOnlyHint": true}});
    yard.only_mock(json!({"tools": [harmless, "recall"]}), json!({}));
    let [first, second, third] = sessions(&yard);
    let own = remember(&first, "first");
    assert_ne!(remember(&second, "second"), own);
    assert_eq!(
        [recall(&first), recall(&second), recall(&third)],
        [json!(["first"]), json!(["second"]), json!([])]
    );
    first.close();
    wait_gone(own);
}

#[test]
fn a_stateless_server_has_one_process_for_each_distinct_launch_and_ends_with_no_notice() {
    let yard = yard();
    let mock = yard.only_mock(json!({}), json!({"stateless": true, "env": {"MODE": "${MODE:-usual}"}}));
    let (token, hub) = (yard.key("laptop", &[]), yard.serve(&[]));
    let ([first, second], key) = (sessions(&yard), hub.client("/mcp", Some(&token), Era::Legacy));
    let shared = remember(&first, "a write changes nothing");
    first.close();
    assert_eq!([second.pid("a-whoami"), key.pid("a-whoami")], [shared; 2]);
    assert_mentions(&yard.server("a")["processes"][0]["reason"], &["stateless", "5m"]);
    for variable in [("MODE", "other"), ("PATH", "/usr/bin")] {
        assert_ne!(yard.connect_with(&[variable]).pid("a-whoami"), shared);
    }

    yard.ok(&["restart", "a"]);
    assert_eq!(second.call("a-recall", json!({}))["content"].as_array().unwrap().len(), 1);
    assert!(mock.starts().contains(&second.pid("a-whoami")));
}

#[test]
fn a_process_that_was_started_only_to_be_listed_is_gone_before_a_clients_own_starts() {
    let yard = yard();
    let mock = yard.mock("a", json!({}));
    let lock =
        format!("exec 9>'{}'\nflock -n 9 || exit 7\n{}", yard.path("lock").display(), mock.exec_line());
    yard.servers(json!({"a": {"command": yard.script("bin/server", &lock)}}));
    let _hub = yard.serve(&[]);
    yard.wait_state("a", "ready");
    let own = yard.connect_with(&[("PATH", "/usr/bin:/bin")]).pid("a-whoami");
    assert_eq!(mock.starts()[1..], [own]);
}

#[test]
fn racing_writers_never_meet() {
    let yard = yard();
    yard.only_mock(json!({}), json!({}));
    let clients = sessions::<12>(&yard);
    at_once(12, |number| {
        let (client, value) = (&clients[number], number.to_string());
        assert_eq!(recall(client), json!([]));
        if number % 3 > 0 {
            let calls = [(); 2].map(|()| client.start_call("a-remember", json!({"value": value})));
            calls.iter().for_each(|call| drop(client.reply(call)));
        }
        assert_eq!(recall(client), if number % 3 > 0 { json!([value, value]) } else { json!([]) });
    });
}

#[test]
fn each_key_has_a_process_and_so_has_the_command_line() {
    let yard = yard();
    yard.only_mock(json!({}), json!({}));
    let (one, other, hub) = (yard.key("one", &[]), yard.key("other", &[]), yard.serve(&[]));
    let own = remember(&hub.client("/mcp", Some(&one), Era::Legacy), "one");
    assert_eq!(hub.client("/mcp/a", Some(&one), Era::Modern).pid("whoami"), own);
    let others = hub.client("/mcp", Some(&other), Era::Legacy).pid("a-whoami");
    assert!(others != own && ![own, others].contains(&yard.connect(Era::Legacy, &[]).pid("a-whoami")));

    yard.ok(&["call", "a-remember", r#"{"value":"typed"}"#]);
    assert_mentions(yard.ok(&["call", "a-recall"]), &[r#"["typed"]"#]);
    assert_eq!(recall(&yard.connect(Era::Legacy, &[])), json!([]));
}

#[test]
fn share_all_gives_everybody_one_process() {
    let yard = yard();
    // Even a server of both eras, which would otherwise be spoken to in each client's own.
    yard.only_mock(json!({"era": "both"}), json!({"share": "all", "passEnv": ["NO_PROXY"]}));
    let (token, hub) = (yard.key("laptop", &[]), yard.serve(&[]));
    let [first, second] = sessions(&yard);
    let pid = remember(&first, "first");
    first.close();
    assert_eq!(
        yard.connect_with(&[("PATH", "/usr/bin"), ("TZ", "UTC"), ("NO_PROXY", "localhost")]).pid("a-whoami"),
        pid
    );
    assert_eq!(remember(&second, "second"), pid);
    assert_eq!(recall(&hub.client("/mcp", Some(&token), Era::Modern)), json!(["first", "second"]));
}

#[test]
fn share_session_never_shares() {
    let yard = yard();
    yard.only_mock(json!({}), json!({"share": "session"}));
    let hub = yard.serve(&["--no-auth"]);
    let [first, second] = sessions(&yard);
    let [third, fourth] = [(); 2].map(|()| hub.client("/mcp", None, Era::Legacy));
    let clients = [first, second, third, fourth];
    let pids = clients.each_ref().map(|client| client.pid("a-whoami"));
    assert_eq!(std::collections::HashSet::from(pids).len(), 4);
    assert_eq!(clients.each_ref().map(|client| client.pid("a-whoami")), pids);
}

#[test]
fn a_remote_servers_connection_follows_the_same_rules() {
    let yard = yard();
    let mock = yard.mock("a", json!({}));
    let remote = mock.listen();
    yard.servers(json!({"a": {"url": remote.url}}));
    let [first, second] = sessions(&yard);
    recall(&first);
    recall(&second);
    assert_eq!(mock.received("initialize").len(), 2);
    remember(&first, "first");
    remember(&second, "second");
    assert_eq!(mock.received("initialize").len(), 2);
}

#[test]
fn status_shows_sessions_and_each_processs_owner_memory_and_reason() {
    let yard = yard();
    let mock = yard.only_mock(json!({}), json!({}));
    let [writer, reader] = sessions(&yard);
    let own = remember(&writer, "mine");
    reader.start_call("a-block", json!({"until": yard.path("never")}));
    let busy = mock.wait_call("block");

    let status = yard.status();
    let labels =
        Vec::from_iter(status["sessions"].as_array().unwrap().iter().map(|session| &session["label"]));
    assert!(labels.len() == 2 && labels[0] != labels[1], "{labels:?}");
    let processes = status["servers"][0]["processes"].as_array().unwrap();
    let process = |pid| processes.iter().find(|process| pid_in(process) == pid).unwrap();
    assert!(labels.contains(&&process(own)["owner"]));
    assert!(labels.contains(&&process(busy)["owner"]) && process(busy)["owner"] != process(own)["owner"]);
    assert_mentions(&process(busy)["reason"], &["call"]);
    assert_ne!(process(own)["reason"], process(busy)["reason"]);
    assert!(processes.iter().all(|process| process["memoryBytes"].as_u64() > Some(10_000)), "{processes:?}");

    let shown = [&process(own)["owner"], &process(busy)["reason"]].map(|text| text.as_str().unwrap());
    assert_mentions(yard.ok(&["status"]), &[shown[0], shown[1], &own.to_string()]);
}

#[test]
fn sessions_with_no_capabilities_share_a_server_of_both_eras() {
    let yard = yard();
    let mock = yard.only_mock(json!({"era": "both"}), json!({"lazy": false, "stateless": true}));
    let [legacy, modern] = sessions(&yard);
    assert_eq!(legacy.pid("a-whoami"), modern.pid("a-whoami"));
    assert_eq!(mock.starts().len(), 1);
}
