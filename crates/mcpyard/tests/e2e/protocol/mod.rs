//! The whole protocol across both eras. Most tests run once for each transport and each pairing of eras.

mod extensions;
mod input;
mod listings;
mod notices;
mod sessions;
mod sign_in;
mod subscriptions;
mod tasks;

use std::sync::atomic::{AtomicUsize, Ordering};

use yard_testkit::{Client, Era, Hub, Mock, Value, Yard, json};

use crate::yard;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Transport {
    Merged,
    Single,
    Connect,
}

/// A hub, the way in which clients reach it, and the eras on its two sides.
struct Stage {
    hub: Hub,
    yard: Yard,
    transport: Transport,
    client_era: Era,
    server_era: Era,
}

impl Stage {
    fn new(transport: Transport, client_era: Era, server_era: Era) -> Self {
        let yard = yard();
        yard.servers(json!({}));
        Self { hub: yard.serve(&[]), yard, transport, client_era, server_era }
    }

    /// A mock of this stage's era, labelled with its name.
    fn mock(&self, name: &str, mut options: Value) -> Mock {
        options["era"] = if self.server_era == Era::Modern { "modern" } else { "legacy" }.into();
        options["label"] = name.into();
        self.yard.mock(name, options)
    }

    fn apply(&self, servers: Value) {
        self.yard.servers(servers);
        self.yard.ok(&["tools"]);
    }

    /// Makes a mock the only server, `a`, with `keys` added to its entry.
    fn only(&self, options: Value, keys: Value) -> Mock {
        let mock = self.mock("a", options);
        self.apply(json!({"a": mock.entry_with(keys)}));
        mock
    }

    /// Two servers, `a` and `b`, with the same options.
    fn twins(&self, options: Value) -> [Mock; 2] {
        let [a, b] = ["a", "b"].map(|name| self.mock(name, options.clone()));
        self.apply(json!({"a": a.entry(), "b": b.entry()}));
        [a, b]
    }

    fn client(&self) -> Client {
        self.client_with(json!({}))
    }

    /// Each is a client of its own: over HTTP it has its own key.
    fn client_with(&self, capabilities: Value) -> Client {
        static KEYS: AtomicUsize = AtomicUsize::new(0);
        let opening = self.client_era.with_capabilities(capabilities);
        let path = match self.transport {
            Transport::Connect => return self.yard.connect(opening, &[]),
            Transport::Merged => "/mcp",
            Transport::Single => "/mcp/a",
        };
        let token = self.yard.key(&format!("key{}", KEYS.fetch_add(1, Ordering::Relaxed)), &[]);
        self.hub.client(path, Some(&token), opening)
    }

    /// What clients call a tool or a prompt of `a`.
    fn name(&self, own: &str) -> String {
        if self.transport == Transport::Single { own.into() } else { format!("a-{own}") }
    }
}

/// A failure names its case, as that is the name of its thread.
fn on_stages(is_chosen: impl Fn(Transport, Era, Era) -> bool, test: impl Fn(Stage) + Sync) {
    for transport in [Transport::Merged, Transport::Single, Transport::Connect] {
        std::thread::scope(|scope| {
            let pairings = Era::BOTH.into_iter().flat_map(|client| Era::BOTH.map(|server| (client, server)));
            for (client, server) in pairings.filter(|&(client, server)| is_chosen(transport, client, server))
            {
                let (name, test) = (format!("{transport:?}, {client:?} client, {server:?} server"), &test);
                let thread = std::thread::Builder::new().name(name);
                thread.spawn_scoped(scope, move || test(Stage::new(transport, client, server))).unwrap();
            }
        });
    }
}

fn everywhere(test: impl Fn(Stage) + Sync) {
    on_stages(|_, _, _| true, test);
}

fn among_several_servers(test: impl Fn(Stage) + Sync) {
    on_stages(|transport, _, _| transport != Transport::Single, test);
}

/// The mock's answers hold JSON as text.
#[track_caller]
fn parsed(text: &Value) -> Value {
    serde_json::from_str(text.as_str().unwrap_or_else(|| panic!("{text} is no text"))).unwrap()
}

/// The label of the server that answers for a URI, and the URI that it was asked for.
#[track_caller]
fn read(client: &Client, uri: &Value) -> Value {
    let report = parsed(&client.result("resources/read", json!({"uri": uri}))["contents"][0]["text"]);
    json!([report["label"], report["asked"]])
}

/// The `params` of the notifications with this method that nothing has taken.
fn heard(client: &Client, method: &str) -> Vec<Value> {
    client
        .received()
        .into_iter()
        .filter(|it| it["method"] == method)
        .map(|mut it| it["params"].take())
        .collect()
}

fn link_to(uri: &str) -> Value {
    json!({"content": [{"type": "resource_link", "uri": uri, "name": "link"}]})
}

/// The URI that a client is given when `server` links to `uri`.
fn handed_out(client: &Client, server: &str, uri: &str) -> Value {
    client.call(&format!("{server}-raw"), json!({"result": link_to(uri).to_string()}))["content"][0]["uri"]
        .take()
}
