//! Handshakes of both eras, and dispatch of each message to its handler.

use std::process::exit;
use std::sync::Arc;

use serde_json::{Value, json};

use super::exchange::Listener;
use super::{Exchange, HOOKS, Peer, Reply, Server, Sink, tools};
use crate::{LEGACY, MODERN, SUBSCRIPTION_KEY};

pub fn receive(server: &'static Server, peer: &Arc<Peer>, sink: &Arc<dyn Sink>, raw: String) {
    let message: Value = serde_json::from_str(&raw).unwrap_or_default();
    if raw.len() < 1 << 20 {
        server.record("message", json!({"raw": raw, "message": message}));
    }
    if server.flag("exitOnNextMessage") {
        exit(1);
    }
    if message["method"].is_null() {
        let waiter = message["id"].as_str().and_then(|id| peer.pending_requests.lock().remove(id));
        return waiter.into_iter().for_each(|waiter| drop(waiter.send(message.clone())));
    }
    let exchange = Exchange { server, peer: peer.clone(), sink: sink.clone(), raw, message };
    if matches!(exchange.method(), "tools/call" | "tasks/result") {
        std::thread::spawn(move || exchange.reply(answer(&exchange)));
    } else {
        exchange.reply(answer(&exchange));
    }
}

/// Imitates how legacy servers react to `server/discover`, which they do not know.
pub fn answer_discover_as_legacy(exchange: &Exchange) -> Option<Reply> {
    if exchange.method() != "server/discover" || exchange.is_modern() {
        return None;
    }
    match exchange.server.option("onDiscover").as_str() {
        Some("die") => exit(1),
        Some("dieOnNextLine") => exchange.server.set_option("exitOnNextMessage", true.into()),
        Some("ignore") => {}
        _ => return Some(Reply::error(-32601, "Method not found")),
    }
    Some(Reply::Silence)
}

fn answer(exchange: &Exchange) -> Reply {
    let Exchange { server, peer, .. } = exchange;
    if let Some(reply) = HOOKS.iter().find_map(|hook| hook(exchange)) {
        return reply;
    }
    if exchange.message["id"].is_null() {
        if exchange.method() == "notifications/cancelled" {
            peer.listeners.lock().retain(|listener| listener.id != exchange.params()["requestId"]);
        }
        return Reply::Silence;
    }
    let modern = exchange.is_modern();
    if !modern && exchange.method() != "initialize" && peer.opened_modern.lock().is_none() {
        return Reply::error(-32600, "The first request must be initialize");
    }
    if (!modern && server.option("era") == "modern")
        || *peer.opened_modern.lock().get_or_insert(modern) != modern
    {
        let data = json!({"supported": [MODERN], "requested": exchange.params()["protocolVersion"]});
        return Reply::Error(
            json!({"code": -32022, "message": "Unsupported protocol version", "data": data}),
        );
    }
    match (exchange.method(), modern) {
        ("initialize", false) | ("server/discover", true) => Reply::Result(handshake_result(exchange)),
        ("ping" | "logging/setLevel", false) => Reply::Result(json!({})),
        ("subscriptions/listen", true) => listen(exchange),
        ("tools/list", _) => tools::list(exchange),
        ("tools/call", _) => tools::call(exchange),
        _ => Reply::error(-32601, "Method not found"),
    }
}

fn handshake_result(exchange: &Exchange) -> Value {
    let server = exchange.server;
    let mut capabilities = json!({"tools": {"listChanged": true}, "logging": {}});
    if server.option("prompts").is_array() {
        capabilities["prompts"] = json!({"listChanged": true});
        capabilities["completions"] = json!({});
    }
    if server.option("resources").is_array() || server.option("templates").is_array() {
        capabilities["resources"] = json!({"listChanged": true, "subscribe": true});
        capabilities["completions"] = json!({});
    }
    if let Value::Object(more) = server.option("capabilities") {
        capabilities.as_object_mut().unwrap().extend(more);
    }
    let info = json!({"name": "mock", "version": "1.0.0"});
    let mut handshake_result = if exchange.is_modern() {
        json!({"supportedVersions": [MODERN], "_meta": {"io.modelcontextprotocol/serverInfo": info}})
    } else {
        let asked = exchange.params()["protocolVersion"].as_str().filter(|asked| LEGACY.contains(asked));
        let own = server.option("revision");
        json!({"protocolVersion": own.as_str().or(asked).unwrap_or(LEGACY[3]), "serverInfo": info})
    };
    handshake_result["capabilities"] = capabilities;
    if let instructions @ Value::String(_) = server.option("instructions") {
        handshake_result["instructions"] = instructions;
    }
    handshake_result
}

fn listen(exchange: &Exchange) -> Reply {
    let (id, filter) = (exchange.message["id"].clone(), exchange.params()["notifications"].clone());
    let mut listeners = exchange.peer.listeners.lock();
    let params = json!({"notifications": filter, "_meta": {SUBSCRIPTION_KEY: id}});
    exchange.notify("notifications/subscriptions/acknowledged", params);
    listeners.push(Listener { id, filter, sink: exchange.sink.clone() });
    Reply::Silence
}

/// The page of `entries` that the request's cursor asks for.
pub fn page(exchange: &Exchange, field: &str, entries: Vec<Value>) -> Reply {
    let start = exchange.params()["cursor"].as_str().map_or(0, |cursor| cursor.parse().unwrap());
    let size = exchange.server.option("pageSize").as_u64().map_or(entries.len(), |size| size as usize);
    let end = entries.len().min(start + size);
    let mut result = json!({field: entries[start..end]});
    if end < entries.len() {
        result["nextCursor"] = end.to_string().into();
    }
    Reply::Result(result)
}
