//! A client of the newer era, with a real server that speaks only the older.

use yard_testkit::third_party::{npm, tool};
use yard_testkit::{Era, Value, assert_mentions, json, offline};

use crate::yard;

fn answer(question: &Value) -> Value {
    match question["method"].as_str().unwrap() {
        "roots/list" => json!({"roots": [{"uri": "file:///project"}]}),
        "sampling/createMessage" => {
            json!({"role": "assistant", "model": "none", "content": {"type": "text", "text": "a sampled reply"}})
        }
        _ => json!({"action": "decline"}),
    }
}

#[test]
fn its_questions_and_its_tasks_reach_the_client() {
    let modules = npm(&["@modelcontextprotocol/server-everything@2026.8.31"]).join("node_modules");
    let node = tool("node26").join("node");
    offline(|| {
        let (yard, script) = (yard(), modules.join(".bin/mcp-server-everything"));
        yard.servers(json!({"a": {"command": node, "args": [script], "roots": true}}));
        let capabilities = json!({"elicitation": {}, "sampling": {}, "roots": {}});
        let client = yard.connect(Era::Modern.with_capabilities(capabilities), &[]);
        let calls = [
            ("a-trigger-sampling-request", json!({"prompt": "hello"}), "a sampled reply"),
            ("a-trigger-elicitation-request", json!({}), "declined"),
            ("a-get-roots-list", json!({}), "file:///project"),
            ("a-simulate-research-query", json!({"topic": "tea", "ambiguous": true}), "User declined"),
        ];
        for (tool, arguments, expected) in calls {
            assert_mentions(&client.call_answering(tool, arguments, answer)["result"], &[expected]);
        }
    });
}
