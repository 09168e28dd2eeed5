use std::fs;

use yard_test_registry::{Mode, path_without_uv};
use yard_testkit::process::Signal;
use yard_testkit::{Hub, assert_mentions, json, wait_until};

use super::Stage;

super::on_both_registries!(
    the_first_start_takes_the_latest_and_a_restart_needs_no_network,
    a_pin_is_what_gets_installed,
    an_interrupted_install_is_redone,
    an_install_is_retried_once_the_registry_is_back,
);

fn the_first_start_takes_the_latest_and_a_restart_needs_no_network(stage: Stage) {
    stage.publish("1.1.0");
    let hub = stage.serve(&[]);
    assert_eq!(stage.version(), "1.1.0");
    assert_mentions(hub.stop().stderr, &["installing notes", "installed 1.1.0"]);
    let program = stage.pick("node_modules/.bin/notes", "bin/notes");
    assert!(stage.data().join("packages/notes/1.1.0").join(program).is_file());
    assert_mentions(fs::read_to_string(stage.data().join("versions.json")).unwrap(), &["1.1.0"]);

    stage.publish("2.0.0");
    stage.registry.take_requests();
    let _hub = stage.serve(&[]);
    assert_eq!(stage.version(), "1.1.0");
    assert_eq!(stage.registry.take_requests(), [""; 0]);
}

fn a_pin_is_what_gets_installed(stage: Stage) {
    stage.publish("2.0.0");
    stage.set_entry(json!({"package": {"version": "1.0.0"}}));
    assert_eq!(stage.version(), "1.0.0");
    assert_eq!(stage.package()["pinned"], "1.0.0");
}

fn an_interrupted_install_is_redone(stage: Stage) {
    stage.registry.set_mode(Mode::HoldDownloads);
    let mut hub = stage.serve(&[]);
    wait_until("it downloads", || stage.registry.take_requests().iter().any(|it| it.starts_with("/files/")));
    assert_eq!(stage.server("notes")["state"], "installing");
    hub.process.signal(Signal::KILL);
    hub.process.finish();
    assert_eq!(stage.versions_on_disk(), [stage.pick("latest~new", "1.0.0")]);
    stage.registry.set_mode(Mode::Up);
    assert_eq!(stage.version(), "1.0.0");
    assert_eq!(stage.versions_on_disk(), ["1.0.0"]);
}

fn an_install_is_retried_once_the_registry_is_back(stage: Stage) {
    stage.registry.set_mode(Mode::Down);
    let _hub = stage.serve(&[]);
    assert_mentions(&stage.wait_state("notes", "failed")["error"], &["cannot look up notes"]);
    stage.registry.set_mode(Mode::Up);
    wait_until("its tools are listed", || stage.server("notes")["tools"] == 4);
}

#[test]
fn install_scripts_run_only_when_allowed_and_see_no_secret() {
    let stage = Stage::npm();
    let needs_script = format!("require('./built.node.js');\n{}", stage.source());
    let script = format!("env > '{}' && touch built.node.js", stage.path("seen").display());
    stage.registry.publish(stage.release("1.0.0").program("notes", &needs_script).install_script(&script));
    let _hub = Hub::start(stage.command(&["serve", "--port", "0"]).env("HUB_TOKEN", "of-the-hub"));
    assert_mentions(&stage.wait_state("notes", "failed")["error"], &["allowScripts"]);
    assert!(!stage.path("seen").exists());

    stage.set_entry(json!({"package": {"allowScripts": true}, "env": {"OWN_TOKEN": "of-the-entry"}}));
    assert_eq!(stage.version(), "1.0.0");
    let seen = fs::read_to_string(stage.path("seen")).unwrap();
    assert!(seen.contains("HOME=") && !seen.contains("of-the-"), "{seen}");
}

#[test]
fn a_package_with_no_wheel_is_built_only_when_allowed() {
    let stage = Stage::pypi();
    stage.registry.publish(stage.release("2.0.0").source_only());
    stage.set_entry(json!({"package": {"version": "2.0.0"}}));
    assert_mentions(stage.error(&["tools", "notes"]), &["wheel", "allowScripts"]);
    stage.set_entry(json!({"package": {"version": "2.0.0", "allowScripts": true}}));
    assert_eq!(stage.version(), "2.0.0");
}

#[test]
fn a_missing_node_or_python_is_named() {
    for (stage, advice) in [(Stage::npm(), "Install Node.js"), (Stage::pypi(), "Python 3.10 or newer")] {
        let _hub = Hub::start(stage.command(&["serve", "--port", "0"]).env("PATH", stage.folder("empty")));
        assert_mentions(&stage.wait_state("notes", "failed")["error"], &[advice]);
    }
}

#[test]
fn a_missing_uv_is_installed_with_pip() {
    let stage = Stage::pypi();
    let uv = format!("import os, sys\nos.execv({:?}, ['uv', *sys.argv[1:]])", yard_test_registry::uv());
    stage.registry.publish(
        stage
            .bare_release("uv", "1.0.0")
            .file("uv-1.0.0.data/scripts/uv", &format!("#!/usr/bin/env python3\n{uv}\n")),
    );
    let _hub = Hub::start(stage.command(&["serve", "--port", "0"]).env("PATH", path_without_uv()));
    assert_eq!(stage.version(), "1.0.0");
    assert!(stage.data().join("tools/uv/bin/uv").is_file());
}

#[test]
fn an_install_uses_the_registry_of_whoever_asked_for_it() {
    let (stage, private) = (Stage::npm(), Stage::npm());
    private.publish("7.0.0");
    stage.configure("servers: {}");
    stage.status();
    stage.set_entry(json!({}));
    let client = stage.connect_with(&[("npm_config_registry", &private.registry.npm_url())]);
    assert_eq!(client.json("notes-about", json!({}))["version"], "7.0.0");
}
