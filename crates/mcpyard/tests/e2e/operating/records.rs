use std::fs;

use yard_testkit::http::Request;
use yard_testkit::{Era, Running, Value, assert_mentions, json, process::Signal};

use super::{SECRET, two_servers};

#[test]
fn metrics_need_a_key_and_show_only_its_servers() {
    let (yard, _mocks) = two_servers();
    let hub = yard.serve(&[]);
    let (all, narrow) = (yard.key("all", &[]), yard.key("narrow", &["--servers", "a"]));
    let client = hub.client("/mcp", Some(&all), Era::Modern);
    ["a-whoami", "a-whoami", "b-whoami"].into_iter().for_each(|tool| _ = client.pid(tool));
    let scrape = || Request::get(&hub.url("/metrics"));
    assert_eq!(scrape().send().status, 401);
    assert_mentions(
        scrape().bearer(&all).send().text(),
        &[r#"mcpyard_calls_total{server="b",outcome="ok"} 1"#],
    );
    let page = scrape().bearer(&narrow).send().text();
    assert_mentions(&page, &[r#"{server="a",outcome="ok"} 2"#, r#"{server="a",state="ready"} 1"#, "# EOF"]);
    assert!(!page.contains(r#"server="b""#), "{page}");
    assert_eq!(Request::get(&hub.url("/healthz")).send().status, 200);
}

#[test]
fn calls_and_actions_outlive_the_hub_without_their_arguments() {
    let (yard, _mocks) = two_servers();
    yard.ok(&["call", "a-echo", r#"{"text": "an argument"}"#]);
    yard.ok(&["stop"]);
    yard.ok(&["disable", "b"]);
    yard.ok(&["stop"]);
    assert_mentions(yard.ok(&["activity"]), &["echo", "disable"]);
    let saved = String::from_utf8_lossy(&fs::read(yard.data().join("activity.db")).unwrap()).into_owned();
    assert!(!saved.contains("an argument") && !saved.contains(SECRET), "{saved}");
}

#[test]
fn with_json_logs_each_line_is_an_object() {
    let (yard, [a, _b]) = two_servers();
    a.set("exitAtStart", json!(3));
    let mut hub = Running::start(&mut yard.command(&["serve", "--port", "0", "--log-format", "json"]));
    hub.stderr_after("listening");
    yard.wait_state("a", "failed");
    yard.ok(&["disable", "a"]);
    hub.signal(Signal::TERM);
    let log = hub.finish().success().stderr;
    let lines: Vec<Value> = log.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert!(lines.iter().all(|line| line["timestamp"].is_string() && line["level"].is_string()));
    assert!(lines.iter().any(|line| line["message"] == "disable" && line["server"] == "a"), "{log}");
    assert!(log.contains("a uses") && !log.contains(SECRET), "{log}");
}

#[test]
fn the_log_of_a_hub_on_demand_starts_afresh_when_it_is_full() {
    let (yard, _mocks) = two_servers();
    yard.status();
    let (log, old) = (yard.data().join("hub.log"), yard.data().join("hub.old.log"));
    fs::File::options().write(true).open(&log).unwrap().set_len(1 << 20).unwrap();
    yard.ok(&["disable", "a"]);
    assert_eq!(old.metadata().unwrap().len(), 1 << 20);
    let text = fs::read_to_string(log).unwrap();
    assert!(text.contains("disable") && text.len() < 1 << 16);
}
