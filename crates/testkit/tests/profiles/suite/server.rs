//! One process of a server, on the one connection that the hub too would have to it.

use std::process::Command;

use serde_json::{Value, json};
use yard_testkit::process::Signal;
use yard_testkit::{Client, ClientOptions, Era, wait_for};

use super::profile::Step;
use super::world::World;

/// Each list's capability, method and member.
const LISTS: [(&str, &str, &str); 4] = [
    ("tools", "tools/list", "tools"),
    ("prompts", "prompts/list", "prompts"),
    ("resources", "resources/list", "resources"),
    ("resources", "resources/templates/list", "resourceTemplates"),
];

pub struct Server<'a> {
    world: &'a World<'a>,
    client: Client,
}

impl<'a> Server<'a> {
    pub fn start(world: &'a World, mut command: Command) -> Self {
        let options = ClientOptions { handshake: false, ..Era::Legacy.into() };
        let hello = json!({
            "protocolVersion": options.revision,
            "capabilities": if world.profile.test.roots { json!({"roots": {}}) } else { json!({}) },
            "clientInfo": {"name": "testkit", "version": "1"},
        });
        let mut server = Self { world, client: Client::stdio(&mut command, options) };
        server.client.greeting = server.reply(&server.client.send("initialize", hello))["result"].take();
        server.client.notify("notifications/initialized", json!({}));
        server
    }

    /// The handshake and every page of each list.
    pub fn lists(&self) -> Value {
        let mut lists = json!({"handshake": self.client.greeting});
        for (capability, method, member) in LISTS {
            let mut items = Vec::new();
            let mut params = self.client.greeting["capabilities"].get(capability).map(|_| json!({}));
            while let Some(asked) = params {
                let page = self.reply(&self.client.send(method, asked))["result"].take();
                items.extend(page[member].as_array().into_iter().flatten().cloned());
                params = page["nextCursor"].as_str().map(|cursor| json!({"cursor": cursor}));
            }
            lists[member] = items.into();
        }
        lists
    }

    /// Sends a step's request, and returns its id.
    pub fn send(&self, step: &Step) -> Value {
        let with: Value = self.world.expand(&json!(step.with).to_string()).parse().unwrap();
        match &step.call {
            Some(tool) => self.client.start_call(tool, with),
            None => self.client.send(step.name(), with),
        }
    }

    /// Waits for a reply, which it returns without its id. Meanwhile it answers requests for roots.
    pub fn reply(&self, id: &Value) -> Value {
        let is_reply = |message: &Value| message["id"] == *id && message["method"].is_null();
        wait_for("the server answers", || {
            let received = self.client.received();
            if received.iter().any(|message| message["method"] == "roots/list") {
                let roots = json!({"roots": [{"uri": self.world.expand("file://$PROJECT")}]});
                self.client.respond(&self.client.expect("roots/list"), roots);
            }
            // Nothing restarts it, so each answer comes from this one process.
            assert!(!self.client.process().has_exited(), "the server exited");
            received.iter().any(is_reply).then_some(())
        });
        let mut reply = self.client.reply(id);
        reply.as_object_mut().unwrap().shift_remove("id");
        reply
    }
}

impl Drop for Server<'_> {
    fn drop(&mut self) {
        let mut process = self.client.process();
        if !process.has_exited() {
            process.signal_group(Signal::KILL);
        }
    }
}
