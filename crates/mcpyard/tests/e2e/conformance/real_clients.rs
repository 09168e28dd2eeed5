//! Real clients, each with one entry for the hub over HTTP and one through `connect`.

use yard_testkit::third_party::{npm, run, tool};
use yard_testkit::{Agent, Hub, Value, Yard, json, offline, text_of};

use crate::yard;

const BINARY: &str = env!("CARGO_BIN_EXE_mcpyard");

/// One server of each era, and a malformed tool. Gives the token too.
fn serving() -> (Hub, Yard, String) {
    let yard = yard().with_first_on_path(&tool("node26"));
    let old = yard.mock("old", json!({"tools": ["echo", {"name": "bad", "inputSchema": {"type": "array"}}]}));
    let new = yard.mock("new", json!({"era": "modern", "tools": ["echo"]}));
    yard.servers(json!({"old": old.entry(), "new": new.entry()}));
    let (hub, token) = (yard.serve(&[]), yard.key("client", &[]));
    (hub, yard.with_env("YARD_KEY", &token), token)
}

/// `name` gives the agent's name for an entry's tool.
fn assert_connects(agent: Agent, name: fn(&str, &str) -> String) {
    agent.install();
    yard_testkit::mock_server();
    offline(|| {
        let (hub, yard, token) = serving();
        yard.write(
            "home/.gemini/settings.json",
            r#"{"security": {"auth": {"selectedType": "gemini-api-key"}}}"#,
        );
        let (url, header) = (hub.url("/mcp"), format!("Authorization: Bearer {token}"));
        let add = |arguments: &[&str]| run(agent.command(&yard).args(["mcp", "add"]).args(arguments));
        match agent {
            Agent::Codex => add(&["web", "--url", &url, "--bearer-token-env-var", "YARD_KEY"]),
            _ => add(&["--transport", "http", "web", &url, "--header", &header]),
        };
        match agent {
            Agent::Gemini => add(&["local", BINARY, "connect"]),
            _ => add(&["local", "--", BINARY, "connect"]),
        };
        let expected = ["local", "web"].map(|entry| ["new-echo", "old-echo"].map(|tool| name(entry, tool)));
        assert_eq!(Vec::from_iter(agent.tools(&yard)), expected.concat());
    });
}

#[test]
fn claude_code_gets_the_tools() {
    assert_connects(Agent::ClaudeCode, |entry, tool| format!("mcp__{entry}__{tool}"));
}

#[test]
fn codex_gets_the_tools() {
    assert_connects(Agent::Codex, |entry, tool| format!("{entry}/{tool}"));
}

#[test]
fn gemini_gets_the_tools() {
    assert_connects(Agent::Gemini, |entry, tool| format!("mcp_{entry}_{tool}"));
}

#[test]
fn the_inspector_calls_a_tool_of_each_era() {
    let inspector = npm(&["@modelcontextprotocol/inspector@2.19.0"]).join("node_modules/.bin/mcp-inspector");
    tool("node26");
    yard_testkit::mock_server();
    offline(|| {
        let (hub, yard, token) = serving();
        let (url, header) = (hub.url("/mcp"), format!("Authorization: Bearer {token}"));
        for (target, tool) in [&[&*url, "--header", &header][..], &[BINARY, "connect"]]
            .into_iter()
            .flat_map(|target| [(target, "old-echo"), (target, "new-echo")])
        {
            let call = ["--method", "tools/call", "--tool-name", tool, "--tool-arg", "word=héllo"];
            let printed = run(yard.program(&inspector).arg("--cli").args(target).args(call));
            let result: Value = serde_json::from_str(&printed).unwrap();
            assert_eq!(text_of(&result), r#"{"word":"héllo"}"#);
        }
    });
}
