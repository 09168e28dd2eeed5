//! Packages from a registry on loopback, run by the real `npx` and `uvx`.

use yard_test_registry::{Mode, Release, TestRegistry};
use yard_testkit::{Client, Yard, assert_mentions, json, mock_server};

use super::{CLAUDE, give, launch, read};
use crate::yard;

/// A yard whose registry has `notes` for npm and for PyPI: the mock, with its data beside the package's code.
pub(super) fn with_notes(adjust: fn(Release) -> Release) -> (Yard, TestRegistry) {
    let (registry, mock) = (TestRegistry::start(), mock_server());
    let options = "JSON.stringify({beside: __filename})";
    let javascript =
        format!("require('child_process').spawnSync({mock:?}, [{options}], {{stdio: 'inherit'}})");
    let python = format!("import json, os\nos.execv({mock:?}, ['mock', json.dumps({{'beside': __file__}})])");
    registry.publish(adjust(Release::npm("notes", "1.0.0").program("notes", &javascript)));
    registry.publish(Release::pypi("notes", "1.0.0").program("notes", &python));
    (registry.env().into_iter().fold(yard(), |yard, (name, value)| yard.with_env(name, value)), registry)
}

fn note(client: Client, line: &str) -> String {
    client.text("append", json!({"name": "notes.txt", "line": line}))
}

fn data_follows_the_server(command: &str, args: &[&str]) {
    let (yard, _registry) = with_notes(|release| release);
    let before = give(&yard, CLAUDE, json!({"notes": {"command": command, "args": args}}));
    note(launch(&yard, CLAUDE, "notes"), "before");
    let snippets = || {
        let client = launch(&yard, CLAUDE, "notes");
        ["snippet.py", "../../outside.js"]
            .map(|name| client.text("append", json!({"name": name, "line": "x"})))
    };
    snippets();
    // A later launch that writes nothing must not hide the data.
    launch(&yard, CLAUDE, "notes").close();
    assert_mentions(yard.ok(&["import", "--yes"]), &["package notes", "its data is copied"]);
    assert_eq!(snippets(), ["x\nx\n"; 2]);
    assert_eq!(yard.server("notes")["package"]["installed"], "1.0.0");
    assert_eq!(note(launch(&yard, CLAUDE, "notes"), "during"), "before\nduring\n");
    yard.ok(&["import", "--undo"]);
    assert_eq!(read(yard.path(CLAUDE)), before);
    assert_eq!(note(launch(&yard, CLAUDE, "notes"), "after"), "before\nduring\nafter\n");
}

#[test]
fn data_follows_an_npx_server_into_the_hub_and_back() {
    data_follows_the_server("npx", &["-y", "notes@1.0.0"]);
    data_follows_the_server("npx", &["-y", "notes"]);
}

#[test]
fn data_follows_a_uvx_server_into_the_hub_and_back() {
    let uvx = yard_test_registry::uv().canonicalize().unwrap().with_file_name("uvx");
    data_follows_the_server(uvx.to_str().unwrap(), &["notes"]);
}

#[test]
fn install_scripts_are_allowed_only_if_npx_ran_them() {
    let (yard, _registry) = with_notes(|release| release.install_script("true"));
    give(&yard, CLAUDE, json!({"notes": {"command": "npx", "args": ["-y", "notes"]}}));
    for is_ignored in [true, false] {
        yard.write("home/.npmrc", format!("ignore-scripts={is_ignored}\n"));
        let imported = yard.run(&["import", "--yes"]).success();
        assert_eq!(read(yard.config()).contains("allowScripts"), !is_ignored, "{imported:#?}");
        yard.ok(&["import", "--undo"]);
    }
}

#[test]
fn add_shows_the_install_and_a_failed_one_holds_no_version() {
    let (yard, registry) = with_notes(|release| release);
    let added = yard.run(&["add", "notes", "--pypi", "notes==1.0.0"]).success();
    assert_mentions(added.stderr + &added.stdout, &["installing notes 1.0.0", "notes-append"]);
    assert_mentions(yard.ok(&["doctor"]), &["PyPI registry: has notes 1.0.0"]);

    assert_mentions(yard.error(&["add", "a", "--npm", "absent"]), &["no such package", "a was not added"]);
    registry.publish(Release::npm("broken", "1.0.0").program("broken", "throw Error('no database')"));
    assert_mentions(yard.error(&["add", "a", "--npm", "broken"]), &["no database"]);
    assert!(!yard.data().join("packages/a").exists());
    registry.publish(Release::npm("broken", "1.0.1").program("broken", "throw Error('another fault')"));
    assert_mentions(yard.error(&["add", "a", "--npm", "broken"]), &["another fault"]);

    registry.set_mode(Mode::Down);
    assert_mentions(yard.run(&["doctor"]).failure().stdout, &["problem  PyPI registry", "fix: check"]);
}

#[test]
fn data_stays_where_it_is_while_npx_runs_the_server() {
    let (yard, _registry) = with_notes(|release| release);
    let before = give(&yard, CLAUDE, json!({"notes": {"command": "npx", "args": ["-y", "notes"]}}));
    let running = launch(&yard, CLAUDE, "notes");
    running.text("append", json!({"name": "notes.txt", "line": "first"}));
    assert_mentions(
        yard.run(&["import", "--yes"]).failure().stdout,
        &["cannot move while process", "Close that"],
    );
    assert_eq!(read(yard.path(CLAUDE)), before);
    running.close();
    yard.ok(&["import", "--yes"]);
    assert_eq!(note(launch(&yard, CLAUDE, "notes"), "second"), "first\nsecond\n");
}

#[test]
fn an_entry_that_was_renamed_with_no_hub_running_hands_its_data_back() {
    let (yard, _registry) = with_notes(|release| release);
    give(&yard, CLAUDE, json!({"notes": {"command": "npx", "args": ["-y", "notes"]}}));
    yard.ok(&["import", "--yes"]);
    note(launch(&yard, CLAUDE, "notes"), "during");
    yard.ok(&["stop"]);
    yard.configure(read(yard.config()).replace("  notes:", "  renamed:"));
    assert!(!yard.ok(&["import", "--undo"]).contains("removed"));
    assert_eq!(note(launch(&yard, CLAUDE, "notes"), "after"), "during\nafter\n");
}

#[test]
fn a_second_import_does_not_go_back_to_the_first_ones_version() {
    let (yard, registry) = with_notes(|release| release);
    give(&yard, CLAUDE, json!({"notes": {"command": "npx", "args": ["-y", "notes"]}}));
    yard.ok(&["import", "--yes"]);
    yard.ok(&["import", "--undo"]);
    let code = format!("require('child_process').spawnSync({:?}, {{stdio: 'inherit'}})", mock_server());
    registry.publish(Release::npm("notes", "2.0.0").program("notes", &code));
    yard.ok(&["import", "--yes"]);
    assert_eq!(yard.server("notes")["package"]["installed"], "2.0.0");
}

#[test]
fn data_in_a_shipped_file_survives_updates_and_reaches_no_other_install() {
    let (yard, registry) = with_notes(|release| release);
    let python = format!(
        "import json, os\nos.execv({:?}, ['mock', json.dumps({{'beside': __file__}})])",
        mock_server()
    );
    let publish = |version| {
        registry.publish(
            Release::pypi("seeded", version).program("seeded", &python).file("seeded/notes.txt", "seed\n"),
        );
    };
    publish("1.0.0");
    let uvx = yard_test_registry::uv().canonicalize().unwrap().with_file_name("uvx");
    give(&yard, CLAUDE, json!({"notes": {"command": uvx, "args": ["seeded"]}}));
    assert_eq!(note(launch(&yard, CLAUDE, "notes"), "mine"), "seed\nmine\n");
    yard.ok(&["import", "--yes"]);
    yard.ok(&["add", "other", "--pypi", "seeded"]);
    assert!(!yard.ok(&["call", "other-append", r#"{"name": "notes.txt", "line": "x"}"#]).contains("mine"));
    publish("2.0.0");
    yard.ok(&["update", "notes"]);
    assert_eq!(note(launch(&yard, CLAUDE, "notes"), "later"), "seed\nmine\nlater\n");
}

#[test]
fn an_import_runs_npm_once_for_each_package_and_starts_each_server_once() {
    let (yard, registry) = with_notes(|release| release);
    let runs = yard.path("runs");
    let logging = format!("echo \"$1\" >> {runs:?}\nPATH=${{PATH#*counting:}} exec npm \"$@\"");
    let counting = yard.script("counting/npm", &logging);
    let (yard, mut entries) = (yard.with_first_on_path(counting.parent().unwrap()), json!({}));
    let mocks = ["a", "b", "c@latest", "d@latest"].map(|spec| {
        let (name, mock) = (&spec[..1], yard.mock(&spec[..1], json!({})));
        let source = format!(
            "require('child_process').spawnSync({:?}, [{:?}], {{stdio: 'inherit'}})",
            mock_server(),
            mock.argument()
        );
        registry.publish(Release::npm(name, "1.0.0").program(name, &source));
        entries[name] = json!({"command": "npx", "args": ["-y", spec]});
        mock
    });
    give(&yard, CLAUDE, entries);
    assert_mentions(yard.ok(&["import", "--yes"]), &["rewritten: 4"]);
    assert_eq!(read(runs), format!("config\noutdated\n{}", "install\n".repeat(4)));
    assert_eq!(mocks.map(|mock| mock.starts().len()), [1; 4]);
}

#[test]
fn several_packages_get_their_install_scripts_in_one_import() {
    let (yard, registry) = with_notes(|release| release);
    let source = format!(
        "require('./built.js'); require('child_process').spawnSync({:?}, {{stdio: 'inherit'}})",
        mock_server()
    );
    for name in ["a", "b"] {
        registry.publish(Release::npm(name, "1.0.0").program(name, &source).install_script("touch built.js"));
    }
    yard.write("home/.npmrc", "ignore-scripts=false\n");
    let entry = |name| json!({"command": "npx", "args": ["-y", name]});
    give(&yard, CLAUDE, json!({"a": entry("a"), "notes": entry("notes"), "b": entry("b")}));
    assert_mentions(yard.ok(&["import", "--yes"]), &["rewritten: 3"]);
    assert_eq!(read(yard.config()).matches("allowScripts").count(), 2);
}
