//! Packages on a hub with users.

use yard_testkit::{Client, Era, Hub, assert_mentions, json};

use super::Stage;
use crate::teams::set_secret;

fn join(stage: &Stage, hub: &Hub, user: &str) -> Client {
    hub.client("/mcp", Some(&stage.key("laptop", &["--user", user])), Era::Legacy)
}

/// Publishes `source` under a name that the hub knows, with the tools of `notes`.
fn publish_as(stage: &Stage, name: &str, version: &str, source: &str) {
    let tools = ["add", "read"].map(|name| json!({"name": name, "inputSchema": {"type": "object"}}));
    let release = stage.bare_release(name, version).program("server", source).file("dist/index.js", "");
    stage
        .registry
        .publish(release.file("release.json", &json!({"version": version, "tools": tools}).to_string()));
}

#[test]
fn a_users_graph_outlives_a_rollback_to_the_old_name_of_its_file() {
    const MEMORY: &str = "@modelcontextprotocol/server-memory";
    let stage = Stage::npm();
    let old = stage.source().replace("notes.txt", "dist/memory.json");
    let rename = "{ const old = `${__dirname}/dist/memory.json`, fs = require('node:fs');
        if (fs.existsSync(old) && !fs.existsSync(`${old}l`)) fs.renameSync(old, `${old}l`); }";
    publish_as(&stage, MEMORY, "1.0.0", &old);
    stage.servers(
        json!({"memory": {"package": {"npm": MEMORY}, "env": {"CONTROL": stage.folder("control")}}}),
    );
    let hub = stage.serve(&[]);
    let ana = join(&stage, &hub, "ana");
    ana.text("memory-add", json!({"text": "first"}));
    publish_as(&stage, MEMORY, "2.0.0", &format!("{rename}\n{}", old.replace("memory.json", "memory.jsonl")));
    for (command, version) in [("update", "2.0.0"), ("rollback", "1.0.0"), ("rollback", "2.0.0")] {
        stage.ok(&[command, "memory"]);
        assert_eq!(ana.json("memory-add", json!({"text": version}))["version"], version);
    }
    assert_eq!(ana.json("memory-read", json!({}))["notes"], json!(["first", "2.0.0", "1.0.0", "2.0.0"]));
}

#[test]
fn a_profile_alone_does_not_put_users_into_the_same_folders() {
    const FILES: &str = "@modelcontextprotocol/server-filesystem";
    let stage = Stage::npm();
    publish_as(&stage, FILES, "2026.8.31", &stage.source().replace("pid: process.pid", "args: process.argv"));
    let own = json!({"package": {"npm": FILES}, "args": ["~"], "env": {"CONTROL": stage.folder("control")}});
    let mut shared = own.clone();
    shared["stateless"] = true.into();
    stage.servers(json!({"own": own, "shared": shared}));
    let hub = stage.serve(&[]);
    let users = ["ana", "bob"].map(|user| join(&stage, &hub, user));
    let homes = |tool| users.each_ref().map(|user| user.json(tool, json!({}))["args"][2].take());
    let ([anas, bobs], operators) = (homes("own-read"), json!(stage.home()));
    assert!(anas != bobs && anas != operators && bobs != operators, "{anas} {bobs}");
    assert_eq!(homes("shared-read"), [operators.clone(), operators]);
    let own = stage.server("own");
    assert_eq!((&own["isStateless"], &own["isPerUser"]), (&json!(true), &json!(true)));
}

#[test]
#[ignore = "scripts/test-long runs it"]
fn one_users_dead_token_neither_reinstalls_a_server_nor_rejects_a_version() {
    let stage = Stage::npm();
    let publish = |version: &str| {
        let check = "if (require('node:fs').existsSync(`${process.env.CONTROL}/dead ${process.env.TOKEN}`)) process.exit(1);";
        publish_as(&stage, "notes", version, &format!("{check}\n{}", stage.source()));
    };
    publish("1.0.1");
    stage.set_entry(json!({"env": {"TOKEN": "${user.TOKEN}"}}));
    stage.set("dead ana");
    let hub = stage.serve(&[]);
    let [ana, bob] = ["ana", "bob"].map(|user| join(&stage, &hub, user));
    ["ana", "bob"].iter().for_each(|user| set_secret(&stage, user, "TOKEN", user));
    ana.refusal("notes-read", json!({}));
    assert_eq!(stage.ok(&["logs", "notes"]).matches("mcpyard: installed").count(), 1);

    publish("1.1.0");
    assert_mentions(stage.error(&["update", "notes"]), &["did not come up"]);
    assert_eq!(stage.server("notes")["package"]["isLatestRejected"], false);

    // Bob's process runs, so his token is tried first.
    bob.text("notes-read", json!({}));
    ana.refusal("notes-read", json!({}));
    stage.set("dead bob");
    stage.clear("dead ana");
    stage.ok(&["update", "notes"]);
    assert_eq!(stage.server("notes")["package"]["installed"], "1.1.0");
    assert_mentions(stage.ok(&["logs", "notes"]), &["[bob] mcpyard: it exited"]);
}
