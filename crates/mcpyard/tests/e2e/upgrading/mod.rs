//! What a release has stored opens, whole.
//!
//! `version_1.json` has the files that commit 9fad4ad wrote for an import, two notes with an update between them, a
//! server that was switched off, and a key.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};

use yard_test_registry::{Release, TestRegistry};
use yard_testkit::{Client, Era, Value, Yard, assert_mentions, json};

fn restore(yard: &Yard, stored: &Value) {
    let root = yard.home().parent().unwrap().display().to_string();
    for (file, text) in stored["files"].as_object().unwrap() {
        let text = text
            .as_str()
            .unwrap()
            .replace("[ROOT]", &root)
            .replace("[MCPYARD]", env!("CARGO_BIN_EXE_mcpyard"));
        let mode = if text.starts_with("#!") { 0o700 } else { 0o600 };
        fs::set_permissions(yard.write(file, text), fs::Permissions::from_mode(mode)).unwrap();
    }
    for (link, target) in stored["links"].as_object().unwrap() {
        fs::create_dir_all(yard.path(link).parent().unwrap()).unwrap();
        symlink(target.as_str().unwrap(), yard.path(link)).unwrap();
    }
    fs::set_permissions(yard.data(), fs::Permissions::from_mode(0o700)).unwrap();
}

#[test]
fn version_1_of_the_stored_files_opens_whole() {
    let stored: Value = serde_json::from_str(include_str!("version_1.json")).unwrap();
    let registry = TestRegistry::start();
    let yard =
        registry.env().into_iter().fold(crate::yard(), |yard, (name, value)| yard.with_env(name, value));
    restore(&yard, &stored);
    // The stored calls are from the day of that release.
    yard.configure(fs::read_to_string(yard.config()).unwrap() + "activity: { maxAge: 36500d }\n");

    let hub = yard.serve(&[]);
    assert_mentions(yard.ok(&["activity"]), &["note ", "update to 2.0.0", "create key laptop"]);
    assert_eq!(yard.server("off")["state"], "stopped");
    assert_eq!(yard.server("notes")["package"]["installed"], "2.0.0");
    assert_eq!(
        hub.client("/mcp", stored["token"].as_str(), Era::Legacy).tools(),
        Vec::<String>::new(),
        "it has no workspace"
    );
    let note = |text| yard.connect(Era::Legacy, &["--server", "notes"]).json("note", json!({"text": text}));
    assert_eq!(note(""), json!(["first", "second"]));
    yard.ok(&["rollback", "notes"]);
    assert_eq!(note("third"), json!(["first", "second", "third"]));

    registry
        .publish(Release::npm("keeper", "1.0.0").program("keeper", include_str!("../packages/keeper.js")));
    yard.ok(&["import", "--undo"]);
    let restored: Value = serde_json::from_slice(&fs::read(yard.path("home/.claude.json")).unwrap()).unwrap();
    let entry =
        json!({"command": "npx", "args": ["-y", "keeper", "exit"], "env": {"API_TOKEN": "an-example-token"}});
    assert_eq!(restored["mcpServers"]["notes"], entry);
    let direct = Client::stdio(yard.program("npx").args(["-y", "keeper", "exit"]), Era::Legacy);
    assert_eq!(direct.json("note", json!({})), json!(["first", "second", "third"]));
}
