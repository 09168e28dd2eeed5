//! An import runs the package that the user's own `npx` or `uvx` ran, or leaves the entry a command.

use yard_test_registry::{Release, TestRegistry};
use yard_testkit::{Yard, assert_mentions, json, mock_server};

use super::packages::with_notes;
use super::{CLAUDE, give, read, run_with_input};

fn give_notes(yard: &Yard, line: &str) {
    let words: Vec<_> = line.split(' ').collect();
    give(yard, CLAUDE, json!({"notes": {"command": words[0], "args": words[1..]}}));
}

fn npm_server(version: &str) -> Release {
    let source = format!("require('child_process').spawnSync({:?}, [], {{stdio: 'inherit'}})", mock_server());
    Release::npm("notes", version).program("notes", &source)
}

fn python_server(version: &str) -> Release {
    Release::pypi("notes", version)
        .program("notes", &format!("import os\nos.execv({:?}, ['mock'])", mock_server()))
}

#[test]
fn a_projects_private_package_is_not_replaced_by_its_public_namesake() {
    let ((yard, public), private) = (with_notes(|release| release), TestRegistry::start());
    private.publish(npm_server("1.0.0").file("private", ""));
    // The variable would outrank the project's file.
    let yard = yard.with_env("npm_config_registry", "");
    yard.write("home/.npmrc", format!("registry={}\n", public.npm_url()));
    yard.write("project/.npmrc", format!("registry={}\n", private.npm_url()));
    let servers = json!({"mcpServers": {"notes": {"command": "npx", "args": ["-y", "notes"]}}});
    yard.write(CLAUDE, json!({"projects": {yard.path("project").to_str().unwrap(): servers}}).to_string());
    assert_mentions(yard.ok(&["import", "--yes"]), &["stays a command", "project/.npmrc", "rewritten: 1"]);
    assert_eq!(public.take_requests(), [""; 0]);
    assert!(!read(yard.config()).contains("allowScripts"));
}

#[test]
fn a_tool_that_uv_installed_stays_a_command() {
    let (yard, _registry) = with_notes(|release| release);
    assert!(yard.program("uv").args(["tool", "install", "--quiet", "notes"]).status().unwrap().success());
    give_notes(&yard, "uv tool run Notes");
    assert_mentions(yard.ok(&["import", "--dry-run"]), &["command uv", "`uv tool install`"]);
}

#[test]
fn an_index_that_only_pip_knows_leaves_uvx_a_command() {
    let (yard, registry) = with_notes(|release| release);
    let other = TestRegistry::start();
    yard.write("home/.config/uv/uv.toml", format!("[pip]\nextra-index-url = ['{}']", other.pypi_url()));
    give_notes(&yard, "uv tool run notes");
    assert_mentions(yard.ok(&["import", "--dry-run"]), &["command uv", "pip's settings"]);
    assert_eq!([registry.take_requests(), other.take_requests()].concat(), [""; 0]);
}

#[test]
fn a_latest_release_that_uvx_builds_is_built_by_the_hub_too() {
    let (yard, registry) = with_notes(|release| release);
    registry.publish(python_server("2.0.0").source_only());
    give_notes(&yard, "uv tool run notes");
    assert_mentions(yard.ok(&["import", "--yes"]), &["allowScripts: true"]);
    assert_eq!(yard.server("notes")["package"]["installed"], "2.0.0");
}

#[test]
fn a_latest_tag_that_the_hub_would_pass_over_stays_a_command() {
    let (yard, registry) = with_notes(|release| release);
    registry.publish(npm_server("2.0.0").deprecated());
    give_notes(&yard, "npx -y notes@latest");
    assert_mentions(yard.ok(&["import", "--dry-run"]), &["command npx", "2.0.0", "deprecated"]);
}

#[test]
fn a_token_that_only_the_importing_shell_has_reaches_npm() {
    let (yard, registry) = with_notes(|release| release);
    yard.servers(json!({"mock": {"command": mock_server()}}));
    yard.ok(&["tools"]);
    registry.require_token("hush-hush");
    yard.write(
        "home/.npmrc",
        format!("{}:_authToken=${{ACME_PAT}}", registry.npm_url().replace("http:", "")),
    );
    give_notes(&yard, "npx -y notes@1.0.0");
    let yard = yard.with_env("ACME_PAT", "hush-hush");
    assert_mentions(yard.ok(&["import", "--yes"]), &["npm package notes", "rewritten: 1"]);
}

#[test]
fn nightly_updates_are_offered_in_place_of_those_at_each_launch() {
    let (yard, _registry) = with_notes(|release| release);
    let is_nightly = || read(yard.config()).contains("02:00");
    give_notes(&yard, "uv tool run notes@latest");
    assert_mentions(yard.ok(&["import", "--yes"]), &["was updated at each launch", "import --nightly"]);
    assert!(!is_nightly());
    yard.ok(&["import", "--nightly"]);
    assert!(is_nightly());

    yard.ok(&["import", "--undo"]);
    yard.write(yard.config(), "updates:\n  minAge: 7d # a week\n");
    assert_mentions(
        run_with_input(&yard, &["import"], "y\ny\n").success().stdout,
        &["Nightly updates are on"],
    );
    assert!(is_nightly() && read(yard.config()).contains("minAge: 7d # a week"));
}
