//! The real clients write their own files, and are asked for their tools before and after an import.

use std::collections::BTreeSet;
use std::fs;

use yard_test_registry::{Release, TestRegistry};
use yard_testkit::third_party::{npm, pypi, run};
use yard_testkit::{Agent, Yard, assert_mentions, json, mock_server, offline};

use crate::yard;

/// A yard whose npm and uv are set to a registry on loopback. Its two packages hand over to real servers.
fn with_registry(memory: &str, time: &str) -> (Yard, TestRegistry) {
    let registry = TestRegistry::start();
    registry.publish(Release::npm("memory", "1.0.0").program("memory", &format!("import({memory:?})")));
    registry.publish(
        Release::pypi("clock", "1.0.0").program("clock", &format!("import os\nos.execv({time:?}, ['time'])")),
    );
    let yard = yard().with_env("PATH", yard_test_registry::path_with_uv());
    // In files, since Codex passes its servers little but HOME and PATH.
    yard.write("home/.npmrc", format!("registry={}\n", registry.npm_url()));
    yard.write("home/.config/uv/uv.toml", format!("index-url = {:?}\n", registry.pypi_url()));
    let uv = yard_test_registry::uv().canonicalize().unwrap();
    let yard = yard.with_first_on_path(uv.parent().unwrap());
    (yard, registry)
}

fn keeps_its_tools(agent: Agent, id: &str, file: &str) {
    agent.install();
    mock_server();
    yard_test_registry::uv();
    let memory =
        npm(&["@modelcontextprotocol/server-memory@2026.8.31"]).join("node_modules/.bin/mcp-server-memory");
    let time = pypi(&["mcp-server-time==2026.10.19"]).join("bin/mcp-server-time");
    offline(|| {
        let (yard, _registry) = with_registry(memory.to_str().unwrap(), time.to_str().unwrap());
        let local = yard.script("local server", &yard.mock("local", json!({"tools": ["echo"]})).exec_line());
        let remote = yard.mock("remote", json!({"tools": ["whoami"]})).listen();
        yard.write(
            "home/.gemini/settings.json",
            r#"{"security": {"auth": {"selectedType": "gemini-api-key"}}}"#,
        );
        let add = |words: &[&str]| {
            let scope: &[&str] = if agent == Agent::Codex { &[] } else { &["--scope", "user"] };
            run(agent.command(&yard).args(["mcp", "add"]).args(scope).args(words));
        };
        let (local, url) = (local.to_str().unwrap(), remote.url.as_str());
        if agent == Agent::Gemini {
            add(&["memory", "npx", "--", "-y", "memory@1.0.0"]);
            add(&["time", "uvx", "clock"]);
            add(&["local", local, "-e", "API_TOKEN=s3cret"]);
        } else {
            add(&["memory", "--", "npx", "-y", "memory@1.0.0"]);
            add(&["time", "--", "uvx", "clock"]);
            add(&["local", "--env", "API_TOKEN=s3cret", "--", local]);
        }
        match agent {
            Agent::Codex => add(&["remote", "--url", url]),
            _ => add(&["--transport", "http", "remote", url]),
        }
        let before = agent.tools(&yard);
        assert_mentions(format!("{before:?}"), &["read_graph", "convert_time", "echo", "whoami"]);
        assert_eq!(before.len(), 13, "{before:?}");

        let text = || fs::read_to_string(yard.home().join(file)).unwrap();
        let original = text();
        let kinds = ["npm package memory 1.0.0", "PyPI package clock", "local: command", "remote server at"];
        assert_mentions(
            yard.ok(&["import", "--yes"]),
            &[&kinds[..], &["rewritten: 4. Left alone: 0"]].concat(),
        );
        assert!(!text().contains("s3cret") && !text().contains(url), "{}", text());
        yard.ok(&["import", "--undo"]);
        assert_eq!(text(), original);

        yard.ok(&["import", "--yes"]);
        yard.ok(&["setup", id, "--search"]);
        yard.ok(&["stop"]);
        let (merged, imported): (BTreeSet<_>, _) =
            agent.tools(&yard).into_iter().partition(|name| name.contains("mcpyard"));
        assert_eq!(imported, before);
        assert_eq!(merged.len(), 4, "{merged:?}");
    });
}

#[test]
#[ignore = "scripts/test-long runs it"]
fn claude_code_keeps_its_tools() {
    keeps_its_tools(Agent::ClaudeCode, "claude-code", ".claude.json");
}

#[test]
#[ignore = "scripts/test-long runs it"]
fn codex_keeps_its_tools() {
    keeps_its_tools(Agent::Codex, "codex", ".codex/config.toml");
}

#[test]
#[ignore = "scripts/test-long runs it"]
fn gemini_keeps_its_tools() {
    keeps_its_tools(Agent::Gemini, "gemini", ".gemini/settings.json");
}
