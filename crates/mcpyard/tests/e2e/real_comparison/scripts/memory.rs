//! Servers that remember, in a file or only in their process.

use yard_testkit::json;

use crate::real_comparison::harness::Server;

#[test]
#[ignore = "scripts/compare runs it"]
fn memory() {
    // Its file is inside its install, so only its answers show what that holds.
    Server::npx("@modelcontextprotocol/server-memory@2026.8.31").compare(|run| {
        run.take_turns(|session| {
            let entity =
                json!({"name": session.name, "entityType": "session", "observations": [session.folder]});
            session.ok("create_entities", json!({"entities": [entity]}), &[]);
            session.ok("read_graph", json!({}), &["\"A\"", session.folder]);
            let observation = json!({"entityName": "Nobody", "contents": ["x"]});
            session.fails("add_observations", json!({"observations": [observation]}), &["Nobody"]);
        });
    });
}

#[test]
#[ignore = "scripts/compare runs it"]
fn sequential_thinking() {
    Server::npx("@modelcontextprotocol/server-sequential-thinking@2026.8.31").compare(|run| {
        run.take_turns(|session| {
            let thought = json!({
                "thought": "Hmm", "thoughtNumber": 1, "totalThoughts": 2, "nextThoughtNeeded": true,
                "branchFromThought": 1, "branchId": session.name,
            });
            session.ok("sequentialthinking", thought, &["thoughtHistoryLength", session.name]);
            session.fails("sequentialthinking", json!({}), &["thought"]);
        });
    });
}

#[test]
#[ignore = "scripts/compare runs it"]
fn basic_memory() {
    // The README's option keeps it a `command` behind the hub. Two dependencies are built from source.
    const INDEX: &[&str] = &["basic-memory==0.24.1", "setuptools"];
    Server::uvx_as(INDEX, &["--prerelease=allow", INDEX[0], "mcp"])
        // Otherwise it downloads a model.
        .env("BASIC_MEMORY_SEMANTIC_SEARCH_ENABLED", "false")
        .data(&["home/basic-memory"])
        .compare(|run| {
            run.take_turns(|session| {
                let title = format!("Note of {}", session.name);
                let note =
                    json!({"title": title, "content": session.folder, "directory": "notes", "overwrite": true});
                session.ok("write_note", note, &[]);
                session.ok("read_note", json!({"identifier": "Note of A"}), &["shop"]);
            });
        });
}
