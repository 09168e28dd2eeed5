//! Batches from clients of 2025-03-26.

use yard_testkit::{Client, Value, assert_mentions, json, text_of};

use crate::yard;

const REVISION: &str = "2025-03-26";

fn call(id: &str, tool: &str, arguments: Value) -> Value {
    json!({"jsonrpc": "2.0", "id": id, "method": "tools/call", "params": {"name": tool, "arguments": arguments}})
}

fn cancel(id: &str) -> Value {
    json!({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": id}})
}

/// Two calls, a notification, and a member that is no message.
fn mixed() -> String {
    json!([call("x", "a-echo", json!({"n": 1})), cancel("none"), 7, call("y", "a-echo", json!({"n": 2}))])
        .to_string()
}

fn assert_answers_mixed(reply: &Value) {
    let answers = reply.as_array().unwrap_or_else(|| panic!("no array: {reply}"));
    let answer = |id: Value| answers.iter().find(|answer| answer["id"] == id).unwrap();
    assert_eq!(["x", "y"].map(|id| text_of(&answer(json!(id))["result"])), [r#"{"n":1}"#, r#"{"n":2}"#]);
    assert_eq!((answers.len(), &answer(json!(null))["error"]["code"]), (3, &json!(-32600)));
}

fn next_array(client: &Client) -> Value {
    client.take("the reply to a batch", Value::is_array)
}

#[test]
fn a_batch_over_stdio_gets_one_array_without_what_was_cancelled() {
    let yard = yard();
    let mock = yard.only_mock(json!({}), json!({}));
    let client = yard.connect(REVISION, &[]);
    client.send_raw(&mixed());
    assert_answers_mixed(&next_array(&client));

    let blocked = call("slow", "a-block", json!({"until": yard.path("never")}));
    client.send_raw(&json!([blocked, {"jsonrpc": "2.0", "id": "quick", "method": "ping"}]).to_string());
    mock.wait_call("block");
    client.send_raw(&cancel("slow").to_string());
    assert_eq!(next_array(&client), json!([{"jsonrpc": "2.0", "id": "quick", "result": {}}]));
}

#[test]
fn a_batch_over_http_gets_one_array_or_one_stream() {
    let yard = yard();
    yard.only_mock(json!({}), json!({}));
    let hub = yard.serve(&["--no-auth"]);
    let client = hub.client("/mcp", None, REVISION);
    assert_answers_mixed(&client.post(&mixed()).header("accept", "application/json").send().json());
    assert_eq!(client.post(&json!([cancel("none")]).to_string()).send().status, 202);

    let mut slow = call("slow", "a-progress", json!({"steps": 2, "ms": 1}));
    slow["params"]["_meta"] = json!({"progressToken": "p"});
    let batch = json!([slow, call("quick", "a-echo", json!({})), 7]).to_string();
    let events: Vec<_> = client.post(&batch).send().messages().collect();
    assert_mentions(
        events.concat(),
        &["notifications/progress", r#""id":"slow""#, r#""id":"quick""#, "-32600"],
    );
}

#[test]
fn a_batch_is_refused_whole_in_a_later_revision_or_over_the_limit() {
    let yard = yard();
    let mock = yard.only_mock(json!({}), json!({}));
    let hub = yard.serve(&["--no-auth"]);
    for (revision, size) in [("2025-06-18", 1), (REVISION, 257), (REVISION, 0)] {
        let batch = json!(vec![call("x", "a-echo", json!({})); size]).to_string();
        assert_mentions(hub.client("/mcp", None, revision).post(&batch).send().text(), &["Batches are for"]);
        let client = yard.connect(revision, &[]);
        client.send_raw(&batch);
        assert_mentions(client.reply(&json!(null)), &["Batches are for"]);
    }
    assert!(mock.calls("echo").is_empty());
}
