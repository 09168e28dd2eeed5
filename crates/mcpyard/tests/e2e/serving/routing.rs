//! Names on the two kinds of endpoint, and payloads that pass untouched.

use std::collections::BTreeSet;
use std::fs;

use yard_testkit::{Client, Era, assert_mentions, at_once, json};

use crate::yard;

/// What a JSON tree would change: key order, repeated keys, number text, escapes and spacing.
const DELICATE: &str =
    r#"{"z":1.0,"a":[1e2,-0,12345678901234567890123,0.10],"z":"\u00e9\/\ud83d\ude00", "x-new":{ }}"#;

#[test]
fn every_tool_stays_callable_under_a_distinct_legal_name() {
    let yard = yard();
    let long = "a_name_that_goes_on_and_on_for_more_than_fifty_characters";
    let (long_1, long_2) = (format!("{long}_1"), format!("{long}_2"));
    let own =
        ["plain", "b-c", "files.read", "files/read", "files_read", "größe", "with space", &long_1, &long_2];
    // Its description tells which tool a name stands for.
    let tool =
        |server, name| json!({"name": name, "description": format!("{server} {name}"), "does": "whoami"});
    let first = yard.mock("a", json!({"label": "a", "tools": own.map(|name| tool("a", name))}));
    let second = yard.mock("a-b", json!({"label": "a-b", "tools": [tool("a-b", "c"), tool("a-b", "d-e")]}));
    yard.servers(json!({"a": first.entry(), "a-b": second.entry()}));
    let hub = yard.serve(&["--no-auth"]);
    let client = hub.client("/mcp", None, Era::Legacy);

    let names = BTreeSet::from_iter(client.tools());
    assert_eq!(names.len(), own.len() + 2);
    assert!(["a-plain", "a-files_read", "a-b-d-e"].iter().all(|name| names.contains(*name)), "{names:?}");
    for tool in client.result("tools/list", json!({}))["tools"].as_array().unwrap() {
        let name = tool["name"].as_str().unwrap();
        assert!(name.len() <= 50 && name.bytes().all(|b| b.is_ascii_alphanumeric() || b"_-".contains(&b)));
        let (server, own_name) = tool["description"].as_str().unwrap().split_once(' ').unwrap();
        assert_eq!(client.json(name, json!({}))["label"], server);
        assert_eq!(if server == "a" { &first } else { &second }.calls(own_name).len(), 1, "{name}");
    }

    let of_one_server = yard.run(&["tools", "a", "--json"]).success().json();
    for tool in of_one_server.as_array().unwrap() {
        assert_eq!(client.json(tool["name"].as_str().unwrap(), json!({}))["label"], "a");
    }

    let single = hub.client("/mcp/a", None, Era::Legacy);
    assert_eq!(BTreeSet::from_iter(single.tools()), own.map(String::from).into());
    assert_eq!(single.json("files/read", json!({}))["label"], "a");
    single.refusal("a-plain", json!({}));
}

#[test]
fn lists_are_byte_identical_across_restarts_whoever_is_up_first() {
    let yard = yard();
    let first = yard.mock("a", json!({"tools": ["z", "b-c", "x.y"], "prompts": ["q", "p"]}));
    let second = yard.mock("a-b", json!({"tools": ["c", "a"], "prompts": ["p"]}));
    yard.servers(json!({"a": first.entry(), "a-b": second.entry()}));
    let lists = || {
        let hub = yard.serve(&["--no-auth"]);
        let lists = Era::BOTH.map(|era| {
            let client = hub.client("/mcp", None, era);
            ["tools/list", "prompts/list"].map(|method| client.reply_raw(&client.send(method, json!({}))))
        });
        hub.stop().success();
        lists
    };
    first.set("startDelayMs", json!(300));
    let original = lists();
    assert_mentions(&original[0][0], &["a-z", "a-b-a"]);
    assert_eq!(lists(), original, "from the store");

    fs::remove_dir_all(yard.data().join("lists")).unwrap();
    first.set("startDelayMs", json!(0));
    second.set("startDelayMs", json!(300));
    assert_eq!(lists(), original, "listed afresh");
}

fn call_with_text(client: &Client, tool: &str, arguments: &str) -> String {
    let message = client.message("tools/call", json!({"name": tool, "arguments": "HERE"}));
    client.send_raw(&message.to_string().replace("\"HERE\"", arguments));
    client.reply_raw(&message["id"])
}

#[test]
fn arguments_results_and_schemas_pass_as_raw_bytes() {
    let schema = format!(r#""inputSchema":{{"type":"object","default":{DELICATE}}},"x-vendor":{DELICATE}"#);
    let result = format!(r#""x-vendor":{DELICATE},"content":[],"structuredContent":{DELICATE}"#);
    for server_era in ["legacy", "modern"] {
        let yard = yard();
        let tools = format!(r#"[{{"name":"echo",{schema}}},{{"name":"raw",{schema}}}]"#);
        let mock = yard.mock("a", json!({"era": server_era, "rawTools": tools}));
        let remote = mock.listen();
        yard.servers(json!({"a": mock.entry(), "r": {"url": remote.url}}));
        yard.store_lists();
        let hub = yard.serve(&["--no-auth"]);
        for era in Era::BOTH {
            for (client, prefix) in [
                (hub.client("/mcp", None, era), "a-"),
                (hub.client("/mcp/r", None, era), ""),
                (yard.connect(era, &[]), "r-"),
                (yard.connect(era, &["--server", "a"]), ""),
            ] {
                assert_mentions(client.reply_raw(&client.send("tools/list", json!({}))), &[&schema]);
                assert_mentions(call_with_text(&client, &format!("{prefix}echo"), DELICATE), &[DELICATE]);
                let call =
                    client.start_call(&format!("{prefix}raw"), json!({"result": format!("{{{result}}}")}));
                assert_mentions(client.reply_raw(&call), &[&result]);
            }
        }
    }
}

#[test]
fn overlapping_calls_with_the_same_ids_each_get_their_own_answer() {
    let yard = yard();
    yard.only_mock(json!({}), json!({"share": "all"}));
    let hub = yard.serve(&["--no-auth"]);
    at_once(8, |number| {
        let era = Era::BOTH[number % 2];
        let client = if number < 4 { hub.client("/mcp", None, era) } else { yard.connect(era, &[]) };
        let calls = Vec::from_iter((0..25).map(|n| client.start_call("a-echo", json!({"n": [number, n]}))));
        for (n, call) in calls.iter().enumerate() {
            assert_eq!(client.reply(call)["result"]["structuredContent"]["n"], json!([number, n]));
        }
    });
}
