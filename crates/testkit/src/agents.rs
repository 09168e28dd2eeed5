//! Drives the real Claude Code, Codex and Gemini CLI in a [`Yard`]. Run them only inside [`crate::offline`].

use std::collections::BTreeSet;
use std::io::{self, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::path::PathBuf;
use std::process::Command;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use serde_json::{Value, json};

use crate::http::Head;
use crate::third_party::{npm, tool};
use crate::{Running, Yard, wait_within};

const AGENT_TIMEOUT: Duration = Duration::from_secs(180);

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Agent {
    ClaudeCode,
    Codex,
    Gemini,
}

impl Agent {
    pub const ALL: [Self; 3] = [Self::ClaudeCode, Self::Codex, Self::Gemini];

    /// Installs the agent if need be, and returns its command line.
    pub fn install(self) -> Vec<PathBuf> {
        let script = |package, bin| vec![tool("node26").join("node"), npm(&[package]).join(bin)];
        match self {
            Self::ClaudeCode => script(
                "@anthropic-ai/claude-code@2.1.358",
                "node_modules/@anthropic-ai/claude-code/cli-wrapper.cjs",
            ),
            Self::Codex => script("@openai/codex@0.177.4", "node_modules/.bin/codex"),
            Self::Gemini => script("@google/gemini-cli@0.72.0", "node_modules/.bin/gemini"),
        }
    }

    pub fn command(self, yard: &Yard) -> Command {
        let words = self.install();
        let mut command = yard.program(&words[0]);
        command.arg(&words[1]).current_dir(yard.folder("project")).env("TMPDIR", yard.folder("tmp"));
        command
            .env("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1")
            .env("GEMINI_CLI_TRUST_WORKSPACE", "true");
        command
    }

    /// The MCP tools that the agent sees, under its own names for them.
    pub fn tools(self, yard: &Yard) -> BTreeSet<String> {
        self.tools_in(yard, &yard.folder("project"))
    }

    pub fn tools_in(self, yard: &Yard, folder: &std::path::Path) -> BTreeSet<String> {
        let mut command = self.command(yard);
        command.current_dir(folder);
        let (address, key) = match self {
            Self::ClaudeCode => ("ANTHROPIC_BASE_URL", "ANTHROPIC_API_KEY"),
            Self::Gemini => ("GOOGLE_GEMINI_BASE_URL", "GEMINI_API_KEY"),
            Self::Codex => return codex_tools(command.arg("app-server")),
        };
        let (url, offered) = mock_model_api();
        command.env(address, url).env(key, "none").args(["--model", "any", "-p", "hello"]);
        match self {
            // Otherwise it calls its model before slow servers have connected.
            Self::ClaudeCode => command.env("CLAUDE_CODE_MCP_STARTUP_WAIT_MS", "60000"),
            // Without a terminal, it offers only the tools that need no approval. This model calls none.
            _ => command.args(["--approval-mode", "yolo"]),
        };
        let output = Running::start(&mut command).finish_within(AGENT_TIMEOUT);
        let offered = offered.lock();
        let names: BTreeSet<_> = offered.iter().filter(|name| name.starts_with("mcp_")).cloned().collect();
        assert!(!names.is_empty(), "{self:?} offered its model only {offered:?}: {output:#?}");
        names
    }
}

fn codex_tools(app_server: &mut Command) -> BTreeSet<String> {
    let mut codex = Running::start(app_server);
    let hello =
        json!({"id": 1, "method": "initialize", "params": {"clientInfo": {"name": "test", "version": "1"}}});
    let list = json!({"id": 2, "method": "mcpServerStatus/list", "params": {}});
    codex.write(format!("{hello}\n{}\n{list}\n", json!({"method": "initialized"})).as_bytes()).unwrap();
    let reply = wait_within(AGENT_TIMEOUT, "Codex has listed its servers", || {
        codex
            .stdout()
            .lines()
            .filter_map(|line| serde_json::from_str::<Value>(line).ok())
            .find(|it| it["id"] == 2)
    });
    codex.finish();
    let mut names = BTreeSet::new();
    for server in reply["result"]["data"].as_array().unwrap_or_else(|| panic!("{reply}")) {
        let name = server["name"].as_str().unwrap();
        names.extend(server["tools"].as_object().unwrap().keys().map(|tool| format!("{name}/{tool}")));
    }
    names
}

/// Starts a model API on loopback that records the tools that it is offered and rejects every request.
fn mock_model_api() -> (String, Arc<Mutex<BTreeSet<String>>>) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    let offered = Arc::new(Mutex::new(BTreeSet::new()));
    let noted = offered.clone();
    let refuse = move |mut socket: TcpStream| {
        let mut source = BufReader::new(socket.try_clone()?);
        let body = io::read_to_string(Head::read(&mut source)?.body(source, 0))?;
        let request: Value = serde_json::from_str(&body).unwrap_or_default();
        let tools = request["tools"][0]["functionDeclarations"].as_array().or(request["tools"].as_array());
        noted
            .lock()
            .extend(tools.into_iter().flatten().filter_map(|tool| tool["name"].as_str()).map(String::from));
        socket.write_all(b"HTTP/1.1 400 Bad Request\r\nconnection: close\r\ncontent-length: 2\r\n\r\n{}")
    };
    std::thread::spawn(move || listener.incoming().flatten().for_each(|socket| drop(refuse(socket))));
    (url, offered)
}
