//! Requests that wait for their answer.

use serde_json::{Value, json};

use super::Client;
use crate::process::pid_in;

/// The first text block of a tool's result.
#[track_caller]
pub fn text_of(result: &Value) -> &str {
    result["content"][0]["text"].as_str().unwrap_or_else(|| panic!("no text in {result}"))
}

impl Client {
    /// The whole reply, be it a result or an error.
    #[track_caller]
    pub fn request(&self, method: &str, params: Value) -> Value {
        self.reply(&self.send(method, params))
    }

    #[track_caller]
    pub fn result(&self, method: &str, params: Value) -> Value {
        let mut reply = self.request(method, params);
        assert!(reply["result"].is_object(), "{method} failed: {reply}");
        reply["result"].take()
    }

    /// The names in `tools/list`, in its order.
    #[track_caller]
    pub fn tools(&self) -> Vec<String> {
        let list = self.result("tools/list", json!({}));
        list["tools"].as_array().unwrap().iter().map(|tool| tool["name"].as_str().unwrap().into()).collect()
    }

    /// Starts a call without waiting, and gives its id.
    #[track_caller]
    pub fn start_call(&self, tool: &str, arguments: Value) -> Value {
        self.send("tools/call", json!({"name": tool, "arguments": arguments}))
    }

    /// The result of a call, which may have `isError`.
    #[track_caller]
    pub fn call(&self, tool: &str, arguments: Value) -> Value {
        self.result("tools/call", json!({"name": tool, "arguments": arguments}))
    }

    /// The first text of a call that must succeed.
    #[track_caller]
    pub fn text(&self, tool: &str, arguments: Value) -> String {
        let result = self.call(tool, arguments);
        assert_ne!(result["isError"], true, "{tool} failed: {result}");
        text_of(&result).into()
    }

    /// Like [`Self::text`], parsed as JSON.
    #[track_caller]
    pub fn json(&self, tool: &str, arguments: Value) -> Value {
        let text = self.text(tool, arguments);
        serde_json::from_str(&text).unwrap_or_else(|error| panic!("{error}: {text}"))
    }

    /// The pid that the mock's `whoami` tool reports. `tool` is its name at the hub.
    #[track_caller]
    pub fn pid(&self, tool: &str) -> u32 {
        pid_in(&self.json(tool, json!({})))
    }

    /// The message of a call that must fail, by a JSON-RPC error or by `isError`.
    #[track_caller]
    pub fn refusal(&self, tool: &str, arguments: Value) -> String {
        let reply = self.reply(&self.start_call(tool, arguments));
        if let Some(message) = reply["error"]["message"].as_str() {
            return message.into();
        }
        assert_eq!(reply["result"]["isError"], true, "{tool} was not refused: {reply}");
        text_of(&reply["result"]).into()
    }
}
