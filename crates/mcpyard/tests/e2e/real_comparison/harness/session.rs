//! A client's session with the server. Each answer goes into the run's transcript.

use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use yard_testkit::process::Signal;
use yard_testkit::{
    Client, ClientOptions, Era, Value, assert_mentions, json, wait_for, wait_until, wait_within,
};

use super::roots::RootsResponder;
use super::run::{Launch, Run};

/// The first `npx` or `uvx` of a run installs the server.
const START_TIMEOUT: Duration = Duration::from_secs(600);

/// Each list's capability, method and member.
const LISTS: [(&str, &str, &str); 4] = [
    ("tools", "tools/list", "tools"),
    ("prompts", "prompts/list", "prompts"),
    ("resources", "resources/list", "resources"),
    ("resources", "resources/templates/list", "resourceTemplates"),
];

pub struct Session<'a> {
    pub name: &'static str,
    pub folder: &'static str,
    run: &'a Run<'a>,
    client: Arc<Client>,
    roots: RootsResponder,
}

impl<'a> Session<'a> {
    pub(super) fn open(
        run: &'a Run<'a>,
        name: &'static str,
        folder: &'static str,
        mut capabilities: Value,
    ) -> Self {
        capabilities["roots"] = json!({"listChanged": true});
        let opening = ClientOptions { handshake: false, ..Era::Legacy.into() };
        let hello = json!({
            "protocolVersion": opening.revision,
            "capabilities": capabilities,
            "clientInfo": {"name": "testkit", "version": "1"},
        });
        let mut client = Client::stdio(run.command(folder).process_group(0), opening);
        let id = client.send("initialize", hello);
        wait_within(START_TIMEOUT, "the server answers `initialize`", || {
            assert!(!client.process().has_exited(), "the server exited at its start");
            client.received().iter().any(|message| message["id"] == id).then_some(())
        });
        client.greeting = client.reply(&id)["result"].take();
        client.notify("notifications/initialized", json!({}));

        let client = Arc::new(client);
        let roots = RootsResponder::start(client.clone(), &run.path(folder));
        let session = Self { name, folder, run, client, roots };
        session.record("instructions", &session.client.greeting["instructions"]);
        session.compare_lists();
        session
    }

    /// A list that the server does not declare counts as empty, as it does for a client.
    pub fn compare_lists(&self) {
        for (capability, method, member) in LISTS {
            let is_declared = self.client.greeting["capabilities"][capability].is_object();
            let items = is_declared.then(|| self.exchange(method, json!({}))["result"][member].take());
            let items = items.filter(Value::is_array).unwrap_or(json!([]));
            assert!(member != "tools" || items[0].is_object(), "the server lists no tools");
            self.record(method, &items);
        }
    }

    pub fn lists_tool(&self, name: &str) -> bool {
        self.client.tools().iter().any(|tool| tool == name)
    }

    /// The absolute path of a file in the session's folder.
    pub fn path(&self, relative: &str) -> PathBuf {
        self.run.path(self.folder).join(relative).components().collect()
    }

    /// A call that succeeds and mentions each of `parts`. Returns its text.
    #[track_caller]
    pub fn ok(&self, tool: &str, arguments: Value, parts: &[&str]) -> String {
        self.check(tool, &self.call(tool, arguments), false, parts)
    }

    /// A call that fails and mentions each of `parts`.
    #[track_caller]
    pub fn fails(&self, tool: &str, arguments: Value, parts: &[&str]) {
        self.check(tool, &self.call(tool, arguments), true, parts);
    }

    /// A call that succeeds with as much as the server has done by then, so its answer is not compared.
    #[track_caller]
    pub fn unsettled(&self, tool: &str, arguments: Value) -> String {
        let reply = self.call(tool, arguments);
        assert!(!is_failure(&reply), "{}'s {tool}: {reply}", self.name);
        text_of(&reply)
    }

    /// Repeats a call until it mentions `part`. Only that answer is compared.
    #[track_caller]
    pub fn poll(&self, tool: &str, arguments: Value, part: &str) {
        let mut last = LastAnswer(Value::Null);
        let reply = wait_for(&format!("{}'s {tool} mentions {part:?}", self.name), || {
            last.0 = self.call(tool, arguments.clone());
            text_of(&last.0).contains(part).then(|| last.0.take())
        });
        self.check(tool, &reply, false, &[]);
    }

    /// Any other request, which succeeds and mentions each of `parts`.
    #[track_caller]
    pub fn request(&self, method: &str, params: Value, parts: &[&str]) {
        self.check(method, &self.exchange(method, params), false, parts);
    }

    /// Closes the server's input and waits for its exit.
    pub fn quit(self) {
        self.roots.stop();
        let mut process = self.client.process();
        process.close_stdin();
        if self.run.server.ignores_end_of_input && self.run.launch == Launch::Direct {
            process.signal_group(Signal::TERM);
        }
        wait_until(&format!("{}'s server exits", self.name), || process.has_exited());
        if self.run.launch == Launch::Hub {
            self.run.look_from_elsewhere();
        }
    }

    #[track_caller]
    fn check(&self, label: &str, reply: &Value, should_fail: bool, parts: &[&str]) -> String {
        self.record(label, reply);
        let text = text_of(reply);
        if self.run.checks_expectations() {
            assert_eq!(is_failure(reply), should_fail, "{}'s {label}: {reply}", self.name);
            assert_mentions(&text, parts);
        }
        text
    }

    fn record(&self, label: &str, value: &Value) {
        self.run.record(&format!("{} in {}: {label}", self.name, self.folder), value);
    }

    fn call(&self, tool: &str, arguments: Value) -> Value {
        self.exchange("tools/call", json!({"name": tool, "arguments": arguments}))
    }

    /// The reply without its id, which counts a poll's attempts.
    fn exchange(&self, method: &str, params: Value) -> Value {
        let mut reply = self.client.request(method, params);
        reply.as_object_mut().unwrap().remove("id");
        reply
    }
}

fn is_failure(reply: &Value) -> bool {
    reply["error"].is_object() || reply["result"]["isError"] == true
}

/// A tool's text blocks, or else the whole reply.
fn text_of(reply: &Value) -> String {
    let blocks = reply["result"]["content"].as_array().into_iter().flatten();
    let texts: Vec<_> = blocks.filter_map(|block| block["text"].as_str()).collect();
    if texts.is_empty() { reply.to_string() } else { texts.join("\n") }
}

/// Shows what a poll got when it gives up.
struct LastAnswer(Value);

impl Drop for LastAnswer {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("The last answer: {}", self.0);
        }
    }
}
