//! Every call is on record, with the cause of its failure and nothing that it carried.

use std::fs;

use yard_testkit::{Era, Value, Yard, assert_mentions, json};

const ARGUMENT: &str = "a private argument";

/// Oldest first.
fn events(yard: &Yard, flags: &[&str]) -> Vec<Value> {
    let answer: Value = serde_json::from_str(&yard.ok(&[&["activity", "--json"], flags].concat())).unwrap();
    answer["events"].as_array().unwrap().iter().rev().cloned().collect()
}

#[test]
fn each_failed_call_has_its_cause_and_none_of_the_servers_text() {
    let yard = crate::yard();
    let (mock, broken) = (yard.mock("a", json!({})), yard.mock("broken", json!({"exitAtStart": 7})));
    let remote = yard.mock("remote", json!({})).listen();
    yard.servers(json!({
        "a": mock.entry_with(json!({"tools": {"deny": ["append"]}})),
        "slow": mock.entry_with(json!({"callTimeout": "100ms"})),
        "needy": mock.entry_with(json!({"env": {"TOKEN": "${NEEDED_TOKEN}"}})),
        "off": mock.entry_with(json!({"enabled": false})),
        "other": mock.entry(),
        "broken": broken.entry(),
        "remote": {"url": remote.url},
    }));
    let scope = ["--servers", "a,slow,needy,off,broken,remote", "--deny", "a-whoami"];
    let (token, hub) = (yard.key("laptop", &scope), yard.serve(&[]));
    let client = hub.client("/mcp", Some(&token), Era::Legacy);
    let http = format!("HTTP/1.1 500 Oops\r\ncontent-length: {}\r\n\r\n{ARGUMENT}", ARGUMENT.len());
    let calls = [
        ("a-append", json!({}), "denied by the entry's `tools` filter"),
        ("a-whoami", json!({}), "denied by this client's allow and deny globs"),
        ("other-echo", json!({}), "not among this client's"),
        ("nothing", json!({}), "unknown tool"),
        ("needy-echo", json!({}), "NEEDED_TOKEN is not set"),
        ("off-echo", json!({}), "off is stopped"),
        ("broken-echo", json!({}), "exited with code 7"),
        ("slow-block", json!({"until": yard.path("never")}), "callTimeout of 100ms"),
        ("a-crash", json!({"stderr": ARGUMENT}), "exited with code 3"),
        ("remote-echo", json!({"http": http}), "HTTP 500"),
    ];
    for (tool, arguments, cause) in calls {
        client.refusal(tool, arguments);
        let [event] = &events(&yard, &["--client", "laptop", "--outcome", "failed", cause])[..] else {
            panic!("{cause}: {}", yard.ok(&["activity"]));
        };
        assert_eq!(event["calledAs"], tool);
        assert_eq!(event["server"], json!(tool.split_once('-').map(|(server, _)| server)));
    }
    let failure = json!({"content": [{"type": "text", "text": ARGUMENT}], "isError": true});
    client.refusal("slow-raw", json!({"result": failure.to_string()}));
    assert_eq!(events(&yard, &["SLOW-block"])[0]["name"], "block");
    assert_mentions(yard.ok(&["activity", "--server", "off"]), &["laptop", "failed", "off is stopped"]);
    assert_mentions(yard.ok(&["activity", "no such text"]), &["Nothing matches. The record goes back to"]);
    let saved = fs::read(yard.data().join("activity.db")).unwrap();
    assert!(!String::from_utf8_lossy(&saved).contains(ARGUMENT));
}

#[test]
fn a_session_is_recorded_under_its_clients_name_with_its_searches() {
    let yard = crate::yard();
    yard.only_mock(json!({}), json!({}));
    let client = yard.connect(Era::Modern, &["--search"]);
    client.text("yard-search", json!({"query": "echo"}));
    client.text("yard-read", json!({"name": "a-echo"}));
    client.refusal("yard-call", json!({"name": "a-missing"}));
    let found = events(&yard, &[]);
    let seen: Vec<_> = found.iter().map(|it| json!([it["calledAs"], it["outcome"]])).collect();
    assert_eq!(json!(seen), json!([["yard-search", "ok"], ["a-echo", "ok"], ["a-missing", "failed"]]));
    assert!(found[0]["client"].as_str().unwrap().starts_with("testkit ("), "{found:?}");
}

#[test]
fn the_server_file_sets_how_long_the_record_is_kept() {
    let yard = crate::yard();
    yard.only_mock(json!({}), json!({}));
    let three_days_ago = jiff::Timestamp::now() - jiff::SignedDuration::from_hours(72);
    let old = json!({"at": three_days_ago, "kind": "call", "client": "CLI", "name": "old", "outcome": "ok"});
    yard.write(yard.data().join("activity.jsonl"), json!({"event": old}).to_string());
    assert_eq!(events(&yard, &["old"]).len(), 1);
    yard.configure("servers: {}\nactivity: { maxAge: 2d }");
    assert_eq!(events(&yard, &["old"]).len(), 0);
}
