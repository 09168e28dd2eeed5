//! One received message, and the means to reply to it.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::mpsc::{SyncSender, sync_channel};

use parking_lot::Mutex;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::Server;
use crate::{SUBSCRIPTION_KEY, VERSION_KEY};

/// Where the messages of one exchange go.
pub trait Sink: Send + Sync {
    fn send(&self, line: &str);

    /// Sends the final reply. Over HTTP it has a status and ends the response.
    fn finish(&self, _status: u16, line: &str) {
        self.send(line);
    }
}

pub enum Reply {
    Result(Value),
    /// A result, as the exact text to send.
    Raw(String),
    /// A JSON-RPC error object.
    Error(Value),
    Silence,
}

impl Reply {
    pub fn text(text: impl ToString) -> Self {
        Self::Result(json!({"content": [{"type": "text", "text": text.to_string()}]}))
    }

    pub fn error(code: i64, message: &str) -> Self {
        Self::Error(json!({"code": code, "message": message}))
    }
}

/// An open `subscriptions/listen`.
pub struct Listener {
    pub id: Value,
    pub filter: Value,
    pub sink: Arc<dyn Sink>,
}

/// A client of the mock: stdio, an HTTP session, or all stateless HTTP clients together.
#[derive(Default)]
pub struct Peer {
    /// Whether its first message was of the stateless era.
    pub opened_modern: Mutex<Option<bool>>,
    /// Where notifications go in the legacy era.
    pub stream: Mutex<Option<Arc<dyn Sink>>>,
    pub subscribed: Mutex<HashSet<String>>,
    pub listeners: Mutex<Vec<Listener>>,
    pub(super) pending_requests: Mutex<HashMap<String, SyncSender<Value>>>,
}

impl Peer {
    pub(super) fn join(server: &Server, name: &str, stream: Option<Arc<dyn Sink>>) -> Arc<Self> {
        let fresh = || Arc::new(Self { stream: Mutex::new(stream), ..Self::default() });
        server.peers.lock().entry(name.into()).or_insert_with(fresh).clone()
    }

    pub(super) fn notify_subscribers(&self, method: &str, params: &Value) {
        let uri = params["uri"].as_str();
        if *self.opened_modern.lock() == Some(false)
            && uri.is_none_or(|uri| self.subscribed.lock().contains(uri))
            && let Some(stream) = &*self.stream.lock()
        {
            stream.send(&notification(method, params));
        }
        let list = format!("{}ListChanged", method.split('/').nth(1).unwrap_or_default());
        for Listener { id, filter, sink } in &*self.listeners.lock() {
            let uris = filter["resourceSubscriptions"].as_array();
            if uri.map_or(filter[&list] == true, |uri| uris.is_some_and(|uris| uris.contains(&uri.into()))) {
                let mut params = params.clone();
                params["_meta"][SUBSCRIPTION_KEY] = id.clone();
                sink.send(&notification(method, &params));
            }
        }
    }
}

fn notification(method: &str, params: &Value) -> String {
    json!({"jsonrpc": "2.0", "method": method, "params": params}).to_string()
}

pub struct Exchange {
    pub server: &'static Server,
    pub peer: Arc<Peer>,
    pub sink: Arc<dyn Sink>,
    pub raw: String,
    pub message: Value,
}

impl Exchange {
    pub fn method(&self) -> &str {
        self.message["method"].as_str().unwrap_or_default()
    }

    pub fn params(&self) -> &Value {
        &self.message["params"]
    }

    pub fn argument(&self, name: &str) -> &Value {
        &self.params()["arguments"][name]
    }

    pub fn text_argument(&self, name: &str) -> &str {
        self.argument(name).as_str().unwrap_or_default()
    }

    /// The exact text at a path of keys.
    pub fn raw_at(&self, path: &[&str]) -> Option<&str> {
        path.iter().try_fold(self.raw.as_str(), |text, key| {
            serde_json::from_str::<BTreeMap<String, &RawValue>>(text).ok()?.get(*key).map(|value| value.get())
        })
    }

    pub fn is_modern(&self) -> bool {
        self.params()["_meta"][VERSION_KEY].is_string() && self.server.option("era") != "legacy"
    }

    pub fn notify(&self, method: &str, params: Value) {
        self.sink.send(&notification(method, &params));
    }

    /// Requests input from the client as its era does, and replies with the answer as text.
    pub fn ask(&self, method: &str, params: Value) -> Reply {
        if self.is_modern() {
            let answer = &self.params()["inputResponses"]["question"];
            if !answer.is_null() && self.params()["requestState"] == "asked" {
                return Reply::text(answer);
            }
            let questions = json!({"question": {"method": method, "params": params}});
            return Reply::Result(
                json!({"resultType": "input_required", "inputRequests": questions, "requestState": "asked"}),
            );
        }
        static ASKED: AtomicU64 = AtomicU64::new(0);
        let id = format!("question-{}", ASKED.fetch_add(1, Ordering::Relaxed));
        let (sender, answer) = sync_channel(1);
        self.peer.pending_requests.lock().insert(id.clone(), sender);
        self.sink.send(&json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params}).to_string());
        match answer.recv().unwrap() {
            answer if answer["error"].is_null() => Reply::text(&answer["result"]),
            answer => Reply::Result(
                json!({"content": [{"type": "text", "text": answer["error"].to_string()}], "isError": true}),
            ),
        }
    }

    pub fn reply(&self, reply: Reply) {
        let Some(id) = self.raw_at(&["id"]) else { return };
        let (status, field, text) = match reply {
            Reply::Silence => return,
            Reply::Raw(text) => (200, "result", text),
            Reply::Result(result) => (200, "result", self.with_era_fields(result).to_string()),
            Reply::Error(error) => {
                let status = match error["code"].as_i64() {
                    Some(-32601) if self.is_modern() => 404,
                    Some(-32022..=-32020) => 400,
                    _ => 200,
                };
                (status, "error", error.to_string())
            }
        };
        self.sink.finish(status, &format!(r#"{{"jsonrpc":"2.0","id":{id},"{field}":{text}}}"#));
    }

    /// Adds the fields that the stateless era demands of a result.
    pub fn with_era_fields(&self, mut result: Value) -> Value {
        if self.is_modern() && result["resultType"].is_null() {
            result["resultType"] = "complete".into();
            if self.method().ends_with("/list")
                || ["server/discover", "resources/read"].contains(&self.method())
            {
                result["ttlMs"] = 0.into();
                result["cacheScope"] = "private".into();
            }
        }
        result
    }
}
