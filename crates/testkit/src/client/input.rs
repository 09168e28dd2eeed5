//! Answers a server's requests for input, in either era.

use serde_json::{Value, json};

use super::Client;

impl Client {
    /// Calls a tool, and returns the final reply. `answer` gets each input request's `method` and `params`.
    #[track_caller]
    pub fn call_answering(
        &self,
        tool: &str,
        arguments: Value,
        mut answer: impl FnMut(&Value) -> Value,
    ) -> Value {
        let mut params = json!({"name": tool, "arguments": arguments});
        let mut id = self.send("tools/call", params.clone());
        loop {
            let is_request = |message: &Value| message["method"].is_string() && !message["id"].is_null();
            let message = self.take("a reply or a question", |it| it["id"] == id || is_request(it));
            if is_request(&message) {
                self.respond(&message, answer(&message));
                continue;
            }
            let Some(questions) = message["result"]["inputRequests"].as_object() else { return message };
            params["inputResponses"] = questions.iter().map(|(key, it)| (key.clone(), answer(it))).collect();
            params["requestState"] = message["result"]["requestState"].clone();
            id = self.send("tools/call", params.clone());
        }
    }
}
