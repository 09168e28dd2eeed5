//! Updates and old releases of real packages, from the public registries.

use std::time::Duration;

use yard_testkit::third_party::tool;
use yard_testkit::{Era, Running, Yard, assert_mentions, json, wait_within};

use crate::yard;

const SLOW_NETWORK: Duration = Duration::from_mins(10);

fn run(yard: &Yard, arguments: &[&str]) -> String {
    Running::start(&mut yard.command(arguments)).finish_within(SLOW_NETWORK).success().stdout
}

#[test]
#[ignore = "scripts/test-long runs it"]
fn an_entity_in_server_memory_outlives_two_updates_and_a_rollback() {
    let yard = yard().with_registries();
    yard.servers(json!({"memory": {"package": {"npm": "@modelcontextprotocol/server-memory"}}}));
    // These releases name the file `memory.json`, then `memory.jsonl`.
    let steps: [&[&str]; 5] = [
        &["update", "memory", "--to", "2025.4.25"],
        &["update", "memory", "--to", "2025.9.25"],
        &["update", "memory", "--to", "2026.8.31"],
        &["rollback", "memory"],
        &["rollback", "memory"],
    ];
    let mut names = Vec::new();
    for step in steps {
        run(&yard, step);
        names.push(format!("entity {}", names.len()));
        let client = yard.connect(Era::Legacy, &[]);
        let entity = json!({"name": names.last(), "entityType": "test", "observations": []});
        client.text("memory-create_entities", json!({"entities": [entity]}));
        let graph = client.json("memory-read_graph", json!({}));
        let stored: Vec<_> =
            graph["entities"].as_array().unwrap().iter().map(|it| it["name"].clone()).collect();
        assert_eq!(stored, names, "after {step:?}");
    }
}

#[test]
#[ignore = "scripts/test-long runs it"]
fn mcp_server_sqlite_runs_with_the_dependencies_of_its_day() {
    let yard = yard().with_registries().with_first_on_path(&tool("uv"));
    yard.servers(json!({"db": {"package": {"pypi": "mcp-server-sqlite", "version": "2025.4.25"}}}));
    run(&yard, &["tools", "db"]);
    let server = wait_within(SLOW_NETWORK, "it is installed and listed", || {
        let server = yard.server("db");
        assert_ne!(server["state"], "failed", "{server}");
        (server["tools"] != 0).then_some(server)
    });
    assert_mentions(&server["notes"], &["resolved as of its release"]);
    assert_mentions(yard.ok(&["call", "db-read_query", r#"{"query": "SELECT 6 * 7"}"#]), &["42"]);
}
