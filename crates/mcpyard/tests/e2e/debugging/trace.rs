use std::io::{BufRead, BufReader};

use yard_testkit::{Era, Running, Value, Yard, assert_mentions, json, wait_for, wait_until};

use crate::yard;

const SECRET: &str = "s3cret-Tok3n-value";

fn trace(yard: &Yard, words: &[&str]) -> Running {
    let running = Running::start(yard.command(&["trace"]).args(words));
    running.stderr_after("Tracing ");
    running
}

/// The records so far, once a client has been sent a result that has `marker`.
fn records_until(trace: &Running, marker: &str) -> Vec<Value> {
    wait_for("the last result is traced", || {
        let output = trace.stdout();
        let lines = output.split_inclusive('\n').filter(|line| line.ends_with('\n'));
        let records: Vec<Value> = lines.map(|line| serde_json::from_str(line).unwrap()).collect();
        let is_last =
            |it: &Value| it["kind"] == "result" && it["from"] == "hub" && it.to_string().contains(marker);
        records.iter().any(is_last).then_some(records)
    })
}

/// Each record of `method` as `FROM>TO KIND`, with the first word of each end.
fn hops(records: &[Value], method: &str) -> Vec<String> {
    let word = |value: &Value| value.as_str().unwrap().split([' ', ',']).next().unwrap().to_owned();
    let hop = |it: &Value| format!("{}>{} {}", word(&it["from"]), word(&it["to"]), word(&it["kind"]));
    records.iter().filter(|record| record["method"] == method).map(hop).collect()
}

#[test]
fn a_call_is_shown_on_all_four_hops_with_times_and_sizes_and_no_secret() {
    let yard = yard();
    yard.only_mock(json!({}), json!({"env": {"API_TOKEN": SECRET}}));
    let client = yard.connect(Era::Legacy, &[]);
    client.call("a-echo", json!({"said": "before anyone watched"}));
    let (as_json, as_text) = (trace(&yard, &["--json"]), trace(&yard, &[]));

    let pid = client.pid("a-whoami");
    let records = records_until(&as_json, "API_TOKEN");
    assert_eq!(
        hops(&records, "tools/call"),
        ["session>hub request", "hub>server request", "server>hub result", "hub>session result"]
    );
    let [asked, sent, answered, delivered] = &records[..] else { panic!("{records:?}") };
    assert_eq!(
        [&asked["name"], &sent["name"], &sent["pid"]],
        [&json!("a-whoami"), &json!("whoami"), &json!(pid)]
    );
    assert_eq!(asked["bytes"], asked["message"].to_string().len());
    assert!(delivered["micros"].as_u64().unwrap() >= answered["micros"].as_u64().unwrap());

    client.call("a-log", json!({"stderr": format!("using {SECRET}\n"), "data": "\u{9b}2J\u{202e}"}));
    client.call("a-echo", json!({"said": "last"}));
    assert_mentions(json!(records_until(&as_json, "last")), &["\u{9b}2J\u{202e}"]);
    wait_until("stderr is shown", || as_text.stdout().contains("using [secret]"));
    assert_mentions(
        as_text.stdout(),
        &[&format!("hub → server a (pid {pid})  tools/call whoami #"), " B  {"],
    );
    for output in [as_json.stdout(), as_text.stdout()] {
        assert_mentions(&output, &["[secret]"]);
        ["before anyone", SECRET, "\u{9b}"].iter().for_each(|it| assert!(!output.contains(it), "{output}"));
    }
}

#[test]
fn a_named_server_is_followed_alone_over_http_in_both_eras() {
    let yard = yard();
    let remote = yard.mock("remote", json!({})).listen();
    yard.servers(json!({"a": {"url": remote.url}, "a-b": yard.mock("other", json!({})).entry()}));
    let (hub, token) = (yard.serve(&[]), yard.key("laptop", &["--admin"]));
    for era in [Era::Legacy, Era::Modern] {
        let (trace, client) = (trace(&yard, &["a", "--json"]), hub.client("/mcp", Some(&token), era));
        client.call("a-b-echo", json!({"said": "elsewhere"}));
        client.call("a-echo", json!({"said": "here"}));
        let records = records_until(&trace, "here");
        assert_eq!(
            hops(&records, "tools/call"),
            ["key>hub request", "hub>server request", "server>hub result", "hub>key result"]
        );
        assert!(records.iter().all(|record| record["server"] == "a"), "{records:?}");
        assert!(!client.tools().iter().any(|tool| tool.contains("trace")));
    }
    assert_mentions(yard.error(&["trace", "nothing"]), &["there is no server named nothing"]);
}

#[test]
fn calls_go_on_while_the_reader_is_stuck_and_it_is_told_what_it_missed() {
    let yard = yard();
    yard.only_mock(json!({}), json!({}));
    let client = yard.connect(Era::Legacy, &[]);
    let (trace, unread) = Running::with_stdout(&mut yard.command(&["trace", "--json"]));
    trace.stderr_after("Tracing ");
    // These are 14 MB of records, and the hub keeps at most twice its queue of 4 MiB.
    let large = json!({"text": "x".repeat(80_000)});
    (0..48).for_each(|_| assert_eq!(client.json("a-echo", large.clone()), large));

    let mut records =
        BufReader::new(unread).lines().map(|line| serde_json::from_str::<Value>(&line.unwrap()).unwrap());
    let first = records.find(|record| record["method"] == "tools/call").unwrap();
    assert!(first["bytes"].as_u64().unwrap() > 80_000 && first["text"].as_str().unwrap().len() == 64 << 10);
    assert_mentions(records.find(|record| record["kind"] == "dropped").unwrap(), &["fell behind"]);
}
