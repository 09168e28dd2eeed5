//! The mock MCP server.
//!
//! Its options are one JSON object, merged from its arguments: inline JSON, `options:FILE`, or the path of a
//! `*.mock.json` file. The hub notices edits only to that last kind. Other arguments are only reported by `whoami`.
//!
//! | Option | Meaning |
//! | --- | --- |
//! | `era` | `legacy` (default), `modern`, or `both`, which over stdio keeps to the era of its first message |
//! | `revision` | The one legacy revision it speaks. Default: the client's |
//! | `onDiscover` | How a legacy server treats `server/discover`: `refuse` (default), `ignore`, `die`, `dieOnNextLine` |
//! | `tools` | Names from `tools.rs`, or tool objects whose `does` names their behaviour (default `echo`) |
//! | `rawTools`, `manyTools` | The `tools` array as text; a number of further tools `tool_0`… |
//! | `prompts`, `resources`, `templates` | Names, URIs and URI templates. Absent: the capability is too |
//! | `pageSize`, `instructions`, `capabilities` | Entries per page; the other two are added to its handshake result |
//! | `label` | Any value, for `whoami` to report |
//! | `port`, `sse`, `requireHeaders`, `alwaysStream` | Serve HTTP; as legacy SSE; 401 without these; never plain JSON |
//! | `stderr`, `banner` | Text for stderr and for stdout at the start |
//! | `startGate`, `startDelayMs`, `exitAtStart` | Wait for a file; wait; exit with this code |
//! | `listGate` | A file that `tools/list` waits for |
//! | `ignoreEof`, `ignoreTerm`, `grandchild` | Outlive stdin; SIGTERM; start a child that outlives both |
//! | `record` | A file for its events: `start`, `ready`, `message`, `http`, `hangup`, `eof`, `grandchild` |
//!
//! To add a behaviour, give it a file, and a line in [`TOOLS`] or [`HOOKS`].

mod exchange;
mod extensions;
mod faults;
mod features;
mod lifetime;
mod protocol;
mod remote;
mod startup;
mod tools;

use std::collections::HashMap;
use std::io::Write;
use std::sync::Arc;
use std::time::UNIX_EPOCH;

use parking_lot::Mutex;
use serde_json::{Value, json};

pub use self::exchange::{Exchange, Peer, Reply, Sink};
pub use self::remote::Connection;
pub use self::startup::main;

pub struct Tool {
    pub name: &'static str,
    pub read_only: bool,
    pub run: fn(&Exchange) -> Reply,
}

/// The first set is listed by default. A tool of another set is listed when the option `tools` names it.
pub const TOOLS: &[&[Tool]] = &[
    tools::BASIC, //
    faults::TOOLS,
    extensions::TOOLS,
    lifetime::TOOLS,
];

/// Each hook sees every request and notification first, and may answer it instead of the server.
pub const HOOKS: &[fn(&Exchange) -> Option<Reply>] = &[
    protocol::answer_discover_as_legacy, //
    faults::inject_list_fault,
    lifetime::add_late_tools,
    features::answer,
    extensions::answer,
];

/// Each hook sees every HTTP request first, and returns true if it has handled it.
pub const HTTP_HOOKS: &[fn(&Server, &Connection) -> bool] = &[
    remote::require_headers, //
    faults::inject_http_fault,
];

#[derive(Default)]
pub struct Server {
    /// Tools may change them while it runs.
    options: Mutex<Value>,
    /// What `remember` keeps, and anything else that a behaviour needs.
    pub memory: Mutex<HashMap<String, Value>>,
    pub peers: Mutex<HashMap<String, Arc<Peer>>>,
}

impl Server {
    pub fn option(&self, name: &str) -> Value {
        self.options.lock()[name].clone()
    }

    pub fn flag(&self, name: &str) -> bool {
        self.option(name) == true
    }

    pub fn set_option(&self, name: &str, value: Value) {
        self.options.lock()[name] = value;
    }

    pub fn record(&self, event: &str, mut details: Value) {
        let Value::String(path) = self.option("record") else { return };
        details["event"] = event.into();
        details["pid"] = std::process::id().into();
        details["atMs"] = json!(UNIX_EPOCH.elapsed().unwrap().as_millis() as u64);
        // One write in append mode, so that several processes share the file.
        let file = std::fs::File::options().create(true).append(true).open(path);
        let _ = file.and_then(|mut file| file.write_all(format!("{details}\n").as_bytes()));
    }

    /// Sends a list change or a resource update to each peer that has subscribed to it.
    pub fn broadcast(&self, method: &str, params: Value) {
        let peers: Vec<_> = self.peers.lock().values().cloned().collect();
        peers.iter().for_each(|peer| peer.notify_subscribers(method, &params));
    }
}
