//! `connect --search`, and keys with `--search`.

use yard_testkit::{Client, Era, Mock, Value, Yard, assert_mentions, json};

use crate::yard;

const FIXED: [&str; 4] = ["yard-search", "yard-describe", "yard-read", "yard-call"];

fn with_two_servers() -> (Yard, Mock) {
    let yard = yard();
    let tool = |name: &str, description: &str| json!({"name": name, "description": description, "inputSchema": {"type": "object"}, "annotations": {"readOnlyHint": false}});
    let mail = json!({"tools": [tool("send", "Send an email"), tool("purge", "Delete every email")], "instructions": "Be brief."});
    let mock = yard.mock("a", json!({}));
    yard.servers(json!({"a": mock.entry(), "mail": yard.mock("mail", mail).entry()}));
    yard.store_lists();
    (yard, mock)
}

pub fn found(client: &Client, query: Value) -> Vec<String> {
    let matches = client.json("yard-search", query)["tools"].take();
    matches.as_array().unwrap().iter().map(|tool| tool["name"].as_str().unwrap().into()).collect()
}

#[test]
fn searching_and_describing_start_no_server() {
    let (yard, _) = with_two_servers();
    for era in Era::BOTH {
        let client = yard.connect(era, &["--search"]);
        assert_eq!(client.tools(), FIXED);
        assert_eq!(found(&client, json!({"query": "sending emails"})), ["mail-send", "mail-purge"]);
        assert_eq!(found(&client, json!({"query": "send", "server": "mail", "limit": 1})), ["mail-send"]);
        assert_eq!(found(&client, json!({"server": "mail"})), ["mail-send", "mail-purge"]);
        assert_eq!(client.json("yard-search", json!({}))["toolsByServer"]["mail"], 2);
        let described = client.json("yard-describe", json!({"name": "mail-send"}));
        assert_eq!(described["inputSchema"], json!({"type": "object"}));
        assert_eq!([&described["callWith"], &described["serverInstructions"]], ["yard-call", "Be brief."]);
        assert_eq!([&yard.server("a")["processes"], &yard.server("mail")["processes"]], [&json!([]); 2]);
    }
    assert!(!yard.connect(Era::Legacy, &[]).tools().contains(&FIXED[0].into()));
}

#[test]
fn calls_follow_the_sharing_rules_and_only_read_only_ones_pass_as_reads() {
    let (yard, mock) = with_two_servers();
    let [one, other] = Era::BOTH.map(|era| yard.connect(era, &["--search"]));
    let listed = one.result("tools/list", json!({}))["tools"].take();
    assert_eq!([2, 3].map(|at| listed[at]["annotations"]["readOnlyHint"].clone()), [true, false]);
    let recall = |client: &Client| client.json("yard-read", json!({"name": "a-recall"}));
    assert_ne!(recall(&one)["pid"], recall(&other)["pid"]);

    let write = json!({"name": "a-remember", "arguments": {"value": "mine"}});
    assert_mentions(one.refusal("yard-read", write.clone()), &["yard-call"]);
    assert!(mock.calls("remember").is_empty());
    one.text("yard-call", write);
    assert_eq!([&recall(&one)["values"], &recall(&other)["values"]], [&json!(["mine"]), &json!([])]);
}

#[test]
fn a_tool_that_is_no_longer_read_only_is_not_called_as_a_read() {
    let (yard, mock) = with_two_servers();
    mock.set(
        "tools",
        json!([{"name": "echo", "inputSchema": {"type": "object"}, "annotations": {"readOnlyHint": false}}]),
    );
    let client = yard.connect(Era::Legacy, &["--search"]);
    assert_mentions(client.refusal("yard-read", json!({"name": "a-echo"})), &["yard-call"]);
    assert!(mock.calls("echo").is_empty());
}

#[test]
fn a_keys_scope_holds() {
    let (yard, _) = with_two_servers();
    let token = yard.key("k", &["--search", "--servers", "mail", "--deny", "mail-purge"]);
    let hub = yard.serve(&[]);
    for era in Era::BOTH {
        let client = hub.client("/mcp", Some(&token), era);
        assert_eq!(client.tools(), FIXED);
        assert_eq!(found(&client, json!({"query": "delete email echo"})), ["mail-send"]);
        assert_eq!(client.json("yard-search", json!({}))["toolsByServer"], json!({"mail": 1}));
        for (tool, name) in FIXED[1..]
            .iter()
            .flat_map(|tool| ["mail-purge", "a-echo", "yard-status"].map(|name| (tool, name)))
        {
            assert_mentions(client.refusal(tool, json!({"name": name})), &["Unknown tool"]);
        }
        assert_eq!(hub.client("/mcp/mail", Some(&token), era).tools(), ["send"]);
    }
}

#[test]
fn arguments_and_progress_pass_through_and_mistakes_are_explained() {
    let (yard, mock) = with_two_servers();
    let client = yard.connect(Era::Legacy, &["--search"]);
    for arguments in [json!({"n": 1}), json!(r#"{"n":1}"#)] {
        assert_eq!(
            client.json("yard-read", json!({"name": "a-echo", "arguments": arguments})),
            json!({"n": 1})
        );
    }
    let call = json!({"name": "a-progress", "arguments": {"steps": 1, "ms": 0}});
    client
        .result("tools/call", json!({"name": "yard-read", "arguments": call, "_meta": {"progressToken": 7}}));
    assert!(!mock.calls("progress")[0]["message"]["params"]["_meta"]["progressToken"].is_null());

    assert_mentions(client.refusal("yard-call", json!({})), &["`name`"]);
    assert_mentions(client.refusal("yard-call", json!({"name": "a-echo", "arguments": [1]})), &["an object"]);
    assert_mentions(client.refusal("yard-search", json!({"limit": "many"})), &["whole number"]);
}

#[test]
fn a_server_that_is_added_later_is_found() {
    let (yard, mock) = with_two_servers();
    let client = yard.connect(Era::Legacy, &["--search"]);
    assert_eq!(found(&client, json!({"query": "whoami"})), ["a-whoami"]);
    yard.servers(json!({"b": mock.entry()}));
    yard.ok(&["reload"]);
    assert_eq!(found(&client, json!({"query": "whoami"})), ["b-whoami"]);
}
