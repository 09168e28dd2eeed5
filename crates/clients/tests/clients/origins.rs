//! Which `npx` and `uvx` entries stay commands because of the files and settings around them.

use serde_json::{Value, json};
use yard_clients::Client;

use crate::Home;

/// Why an entry that runs in `repo/app` stays a command, when `files` exist.
fn reason_to_stay_command(line: &str, keys: Value, files: &[(&str, &str)]) -> Option<String> {
    let (words, mut entry): (Vec<_>, _) = (line.split(' ').collect(), keys);
    (entry["command"], entry["args"]) = (words[0].into(), words[1..].into());
    let mut home = Home::new().with(Client::Gemini, json!({"mcpServers": {"a": entry}}));
    let root = home.machine.home.clone();
    home.machine.variables.insert("HOME".into(), root.display().to_string());
    home.machine.cwd = root.join("repo/app");
    for (path, content) in [("repo/app/README", ""), ("repo/package.json", "{}")].iter().chain(files) {
        yard_os::fs::write(&root.join(path), content.as_bytes()).unwrap();
    }
    let mut server = home.plan().servers.remove(0);
    let reason_to_stay_command = server.client_entries.remove(0).stays_command;
    assert_eq!(server.entry.to_json()["package"].is_null(), reason_to_stay_command.is_some());
    reason_to_stay_command
}

#[test]
fn a_file_that_steers_the_runner_keeps_it() {
    let steering = [
        ("npx notes@1.0.0", "repo/app/.npmrc", "registry=https://a.test", ".npmrc"),
        ("npx notes", "repo/.npmrc", "@acme:registry = https://a.test", ".npmrc"),
        ("npx notes", "repo/.npmrc", "min-release-age=7", ".npmrc"),
        ("npx notes", "repo/.npmrc", "ignore-scripts=true", ".npmrc"),
        ("npx notes@1.0.0", "repo/node_modules/notes/package.json", r#"{"version": "1.0.0"}"#, "own copy"),
        ("npx notes", "repo/package.json", r#"{"bin": {"notes": "main.js"}}"#, "own copy"),
        ("npx notes", "repo/package.json", r#"{"name": "@acme/notes", "bin": "main.js"}"#, "own copy"),
        ("uvx My_Notes[all]==1.0", ".local/share/uv/tools/my-notes/uv-receipt.toml", "", "uv tool install"),
    ];
    for (line, path, content, expected) in steering {
        let reason_to_stay_command = reason_to_stay_command(line, json!({}), &[(path, content)]);
        assert!(
            reason_to_stay_command.as_ref().is_some_and(|it| it.contains(expected)),
            "{path} {content}: {reason_to_stay_command:?}"
        );
    }
}

#[test]
fn the_users_own_settings_and_harmless_ones_do_not() {
    let user = (".npmrc", "registry=https://a.test");
    let harmless = [
        ("npx notes", "repo/.npmrc", "save-exact=true\n; registry=https://b.test"),
        ("npx notes", "repo/.npmrc", user.1),
        ("npx notes@1.0.0", "repo/node_modules/notes/package.json", r#"{"version": "2.0.0"}"#),
        ("uvx notes", "repo/app/uv.toml", "index-url = 'https://b.test'"),
    ];
    for (line, path, content) in harmless {
        assert_eq!(
            reason_to_stay_command(line, json!({}), &[user, (path, content)]),
            None,
            "{path} {content}"
        );
    }
}

#[test]
fn the_entrys_own_folder_and_variables_count() {
    let files = [(".npmrc", "//a.test/:_authToken=${PAT}"), ("other/.npmrc", "registry=https://b.test")];
    let steering = [
        (json!({"cwd": "../../other"}), "other/.npmrc"),
        (json!({"env": {"PAT": "hush"}}), "sets PAT"),
        (json!({"env": {"HOME": "/elsewhere"}}), "sets HOME"),
    ];
    for (keys, expected) in steering {
        assert!(
            reason_to_stay_command("npx notes", keys, &files).is_some_and(|it| it.contains(expected)),
            "{expected}"
        );
    }
    assert_eq!(reason_to_stay_command("npx notes", json!({"env": {"PAT": "$PAT"}}), &files), None);
}
