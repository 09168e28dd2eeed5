//! A small MCP client of either era. Dropping one disconnects it abruptly, with no DELETE or end of input.

mod calls;
mod inbox;
mod input;
mod transport;

use std::process::Command;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use parking_lot::MutexGuard;
use serde_json::{Value, json};

pub use self::calls::text_of;
use self::inbox::Inbox;
use self::transport::{Http, Transport};
use crate::http::Request;
use crate::{LEGACY, MODERN, Running, VERSION_KEY};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Era {
    Legacy,
    Modern,
}

impl Era {
    pub const BOTH: [Self; 2] = [Self::Legacy, Self::Modern];

    pub fn with_capabilities(self, capabilities: Value) -> ClientOptions {
        ClientOptions { capabilities, ..self.into() }
    }
}

/// What a client declares about itself. An [`Era`] or a revision converts to one.
#[derive(Clone, Debug)]
pub struct ClientOptions {
    pub revision: &'static str,
    pub capabilities: Value,
    /// If false, the client skips the handshake, and the test sends the first message itself.
    pub handshake: bool,
}

impl From<&'static str> for ClientOptions {
    fn from(revision: &'static str) -> Self {
        Self { revision, capabilities: json!({}), handshake: true }
    }
}

impl From<Era> for ClientOptions {
    fn from(era: Era) -> Self {
        if era == Era::Modern { MODERN } else { LEGACY[3] }.into()
    }
}

pub struct Client {
    /// The result of `initialize` or `server/discover`.
    pub greeting: Value,
    options: ClientOptions,
    transport: Transport,
    inbox: Arc<Inbox>,
    next_id: AtomicU64,
}

impl Client {
    #[track_caller]
    pub fn stdio(command: &mut Command, options: impl Into<ClientOptions>) -> Self {
        let inbox = Arc::<Inbox>::default();
        Self::open(Transport::stdio(command, inbox.clone()), inbox, options.into())
    }

    #[track_caller]
    pub fn http(url: &str, token: Option<&str>, options: impl Into<ClientOptions>) -> Self {
        Self::open(Transport::Http(Http::new(url, token)), Arc::default(), options.into())
    }

    #[track_caller]
    fn open(transport: Transport, inbox: Arc<Inbox>, options: ClientOptions) -> Self {
        let mut client =
            Self { greeting: Value::Null, options, transport, inbox, next_id: AtomicU64::new(1) };
        let ClientOptions { revision, capabilities, handshake } = client.options.clone();
        if handshake && client.era() == Era::Modern {
            client.greeting = client.result("server/discover", json!({}));
        } else if handshake {
            let params =
                json!({"protocolVersion": revision, "capabilities": capabilities, "clientInfo": info()});
            client.greeting = client.result("initialize", params);
            if let Transport::Http(http) = &client.transport {
                let agreed = client.greeting["protocolVersion"].as_str().expect("a revision");
                http.headers.lock().push(("mcp-protocol-version".into(), agreed.into()));
            }
            client.notify("notifications/initialized", json!({}));
        }
        client
    }

    pub fn era(&self) -> Era {
        if self.options.revision < MODERN { Era::Legacy } else { Era::Modern }
    }

    /// Sends one message as it is.
    #[track_caller]
    pub fn send_raw(&self, raw: &str) {
        match &self.transport {
            Transport::Stdio(process) => {
                process.lock().write(format!("{raw}\n").as_bytes()).expect("it reads")
            }
            Transport::Http(http) => http.send(raw, &self.inbox),
        }
    }

    /// A request with a fresh id and its era's `_meta`, not yet sent.
    pub fn message(&self, method: &str, mut params: Value) -> Value {
        if self.era() == Era::Modern {
            params["_meta"][VERSION_KEY] = self.options.revision.into();
            params["_meta"]["io.modelcontextprotocol/clientInfo"] = info();
            params["_meta"]["io.modelcontextprotocol/clientCapabilities"] = self.options.capabilities.clone();
        }
        let id = self.next_id.fetch_add(1, Ordering::Relaxed);
        json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params})
    }

    /// Sends a request without waiting, and gives its id.
    #[track_caller]
    pub fn send(&self, method: &str, params: Value) -> Value {
        let message = self.message(method, params);
        self.send_raw(&message.to_string());
        message["id"].clone()
    }

    pub fn notify(&self, method: &str, params: Value) {
        self.send_raw(&json!({"jsonrpc": "2.0", "method": method, "params": params}).to_string());
    }

    /// Answers a request that the server sent.
    pub fn respond(&self, request: &Value, result: Value) {
        self.send_raw(&json!({"jsonrpc": "2.0", "id": request["id"], "result": result}).to_string());
    }

    /// Waits for a message and removes it from those received.
    #[track_caller]
    pub fn take(&self, what: &str, wanted: impl Fn(&Value) -> bool) -> Value {
        self.inbox.take(what, wanted).0
    }

    /// Waits for a notification or request from the server.
    #[track_caller]
    pub fn expect(&self, method: &str) -> Value {
        self.take(method, |message| message["method"] == method)
    }

    /// The messages that nothing has taken.
    pub fn received(&self) -> Vec<Value> {
        self.inbox.peek()
    }

    pub fn clear_received(&self) {
        self.inbox.clear();
    }

    #[track_caller]
    pub fn reply(&self, id: &Value) -> Value {
        self.parsed_and_raw_reply(id).0
    }

    #[track_caller]
    pub fn reply_raw(&self, id: &Value) -> String {
        self.parsed_and_raw_reply(id).1
    }

    #[track_caller]
    fn parsed_and_raw_reply(&self, id: &Value) -> (Value, String) {
        self.inbox.take(&format!("the reply to {id}"), |message| {
            message["id"] == *id && message["method"].is_null()
        })
    }

    /// Subscribes to all list changes, and returns once the subscription is active.
    #[track_caller]
    pub fn listen(&self) {
        if self.era() == Era::Modern {
            let all =
                json!({"toolsListChanged": true, "promptsListChanged": true, "resourcesListChanged": true});
            self.send("subscriptions/listen", json!({"notifications": all}));
            self.expect("notifications/subscriptions/acknowledged");
        } else if let Transport::Http(http) = &self.transport {
            http.listen(&self.inbox);
        }
    }

    /// The process behind a stdio client.
    pub fn process(&self) -> MutexGuard<'_, Running> {
        let Transport::Stdio(process) = &self.transport else { panic!("an HTTP client has no process") };
        process.lock()
    }

    fn over_http(&self) -> &Http {
        let Transport::Http(http) = &self.transport else { panic!("this is a stdio client") };
        http
    }

    /// The POST that would carry `raw`, for a test to change and send itself.
    pub fn post(&self, raw: &str) -> Request {
        self.over_http().post(raw)
    }

    /// Closes every open HTTP response.
    pub fn hang_up(&self) {
        self.over_http().hang_up();
    }

    /// Ends the session cleanly, with end of input or DELETE.
    #[track_caller]
    pub fn close(self) {
        match &self.transport {
            Transport::Stdio(process) => drop(process.lock().finish().success()),
            Transport::Http(http) => drop(http.with_headers(Request::new("DELETE", &http.url)).send()),
        }
    }
}

fn info() -> Value {
    json!({"name": "testkit", "version": "1"})
}
