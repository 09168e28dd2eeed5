use std::net::TcpListener;

use yard_test_registry::Mode;
use yard_testkit::process::{pid_in, wait_gone};
use yard_testkit::{Era, assert_mentions, json, text_of, wait_until};

use super::Stage;

super::on_both_registries!(
    an_open_call_ends_on_the_old_version_while_new_calls_reach_the_new_one,
    a_broken_release_leaves_the_old_process_serving,
    a_rollback_needs_no_network_and_only_two_versions_stay,
    a_server_that_cannot_run_twice_is_updated_or_brought_back,
);

fn an_open_call_ends_on_the_old_version_while_new_calls_reach_the_new_one(stage: Stage) {
    stage.set_entry(json!({"share": "all"}));
    let client = stage.connect(Era::Legacy, &[]);
    let old = client.pid("notes-about");
    stage.set("hold slow");
    let slow = client.start_call("notes-about", json!({"gate": "slow"}));
    stage.wait_at("slow");
    stage.publish("2.0.0");
    client.clear_received();
    let mut update = stage.begin(&["update", "notes", "--json"]);
    client.expect("notifications/tools/list_changed");
    assert_eq!(client.json("notes-about", json!({}))["version"], "2.0.0");
    assert!(!update.has_exited());

    stage.clear("hold slow");
    assert_mentions(text_of(&client.reply(&slow)["result"]), &["1.0.0"]);
    let updated = update.finish().success().json();
    assert_eq!(
        updated["tools"],
        json!({"added": ["only_2_0_0"], "removed": ["only_1_0_0"], "changed": ["about"]})
    );
    wait_gone(old);
    assert_eq!(stage.arrivals("start 2.0.0"), 1, "the verified process is the one that serves");
}

fn a_broken_release_leaves_the_old_process_serving(stage: Stage) {
    let before = stage.call("about", json!({}));
    stage.publish("2.0.0");
    stage.set("break 2.0.0");
    let failure = ["stays on 1.0.0", "this release is broken"];
    assert_mentions(stage.error(&["update", "notes"]), &failure);
    assert_eq!(stage.call("about", json!({})), before);
    assert_eq!(stage.versions_on_disk(), ["1.0.0"]);
    stage.ok(&["stop"]);
    assert_eq!(stage.version(), "1.0.0");
    assert_mentions(&stage.server("notes")["error"], &failure);

    stage.clear("break 2.0.0");
    stage.ok(&["update"]);
    assert_eq!((stage.version(), stage.server("notes")["error"].take()), (json!("2.0.0"), json!(null)));
}

fn a_rollback_needs_no_network_and_only_two_versions_stay(stage: Stage) {
    stage.version();
    assert_mentions(stage.error(&["rollback", "notes"]), &["no other version"]);
    for version in ["2.0.0", "3.0.0"] {
        stage.publish(version);
        assert_mentions(stage.ok(&["update", "notes"]), &[&format!("-> {version}")]);
    }
    assert_eq!(stage.versions_on_disk(), ["2.0.0", "3.0.0"]);
    stage.registry.set_mode(Mode::Down);
    stage.registry.take_requests();
    stage.set("break 2.0.0");
    stage.error(&["rollback", "notes"]);
    stage.clear("break 2.0.0");
    stage.ok(&["rollback", "notes"]);
    assert_eq!((stage.version(), stage.package()["previous"].take()), (json!("2.0.0"), json!("3.0.0")));
    assert_eq!(stage.registry.take_requests(), [""; 0]);
}

fn free_port() -> String {
    TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port().to_string()
}

fn a_server_that_cannot_run_twice_is_updated_or_brought_back(stage: Stage) {
    stage.set_entry(json!({"share": "all", "env": {"PORT": free_port()}}));
    let client = stage.connect(Era::Modern, &[]);
    client.pid("notes-about");
    stage.publish("2.0.0");
    stage.set("break 2.0.0");
    assert_mentions(stage.error(&["update", "notes"]), &["this release is broken"]);
    assert_eq!(stage.version(), "1.0.0");

    stage.clear("break 2.0.0");
    stage.set("hold list 2.0.0");
    let mut update = stage.begin(&["update", "notes"]);
    stage.wait_at("list 2.0.0");
    let held = client.start_call("notes-about", json!({}));
    assert!(client.tools().contains(&"notes-about".into()));
    stage.clear("hold list 2.0.0");
    assert_mentions(text_of(&client.reply(&held)["result"]), &["2.0.0"]);
    update.finish().success();
}

#[test]
fn an_idle_server_is_verified_and_returns_to_idle() {
    let stage = Stage::pypi();
    stage.store_lists();
    stage.publish("2.0.0");
    stage.ok(&["update"]);
    let server = stage.server("notes");
    assert_eq!((&server["state"], &server["processes"]), (&json!("idle"), &json!([])));
    assert_mentions(stage.ok(&["tools"]), &["only_2_0_0"]);
    assert_eq!(stage.arrivals("start 2.0.0"), 1);
}

#[test]
fn an_idle_server_answers_while_its_new_version_hangs_and_the_update_outlives_the_command() {
    let stage = Stage::pypi();
    stage.store_lists();
    stage.publish("2.0.0");
    stage.set("hold start 2.0.0");
    let mut update = stage.begin(&["update", "notes"]);
    stage.wait_at("start 2.0.0");
    update.kill();
    assert_eq!(stage.version(), "1.0.0");
    stage.clear("hold start 2.0.0");
    wait_until("it is updated", || stage.version() == "2.0.0");
}

#[test]
fn a_server_that_is_disabled_meanwhile_stays_off_and_as_it_was() {
    let stage = Stage::pypi();
    stage.version();
    stage.publish("2.0.0");
    stage.set("hold start 2.0.0");
    let mut update = stage.begin(&["update", "notes"]);
    stage.wait_at("start 2.0.0");
    stage.ok(&["disable", "notes"]);
    assert_mentions(update.finish().failure().stderr, &["stopped meanwhile"]);
    assert_mentions(stage.error(&["update", "notes"]), &["is stopped"]);
    assert_eq!(stage.server("notes")["processes"], json!([]));
    stage.ok(&["enable", "notes"]);
    assert_eq!(stage.version(), "1.0.0");
}

#[test]
fn the_result_names_the_clients_whose_state_was_reset_and_they_are_told() {
    let stage = Stage::pypi();
    let (writer, reader) = (stage.connect(Era::Legacy, &[]), stage.connect(Era::Legacy, &[]));
    let old = pid_in(&writer.json("notes-add", json!({"text": "a"})));
    reader.pid("notes-about");
    stage.publish("2.0.0");
    let updated = stage.run(&["update", "notes", "--json"]).success().json();
    assert_eq!(updated["reset"], json!([stage.status()["sessions"][0]["label"]]));
    wait_gone(old);
    for client in [writer, reader] {
        assert_mentions(&client.call("notes-about", json!({}))["content"][1], &["was restarted"]);
    }
}

#[test]
fn what_is_not_an_update_is_refused() {
    let stage = Stage::pypi();
    let mock = stage.mock("a", json!({}));
    stage.servers(json!({"notes": stage.entry(json!({})), "a": mock.entry()}));
    stage.version();
    stage.registry.take_requests();
    for version in ["latest", "../1.0.0", "--help", ">=1", "file:x"] {
        assert_mentions(
            stage.error(&["update", "notes", &format!("--to={version}")]),
            &["not an exact version"],
        );
    }
    assert_eq!(stage.registry.take_requests(), [""; 0]);
    assert_mentions(stage.error(&["update", "notes", "--to", "9.9.9"]), &["stays on 1.0.0", "9.9.9"]);
    assert_mentions(stage.error(&["update", "a"]), &["not a `package`"]);
    assert_mentions(stage.error(&["rollback", "b"]), &["no server named b"]);
    assert_eq!(stage.ok(&["update", "notes"]), "notes is already at 1.0.0.\n");
}

#[test]
fn a_server_that_needs_a_sessions_variable_is_verified_with_it() {
    let stage = Stage::pypi();
    stage.set_entry(json!({"env": {"TOKEN": "${NOTES_TOKEN}"}}));
    let client = stage.connect_with(&[("NOTES_TOKEN", "of-the-session")]);
    client.pid("notes-about");
    stage.publish("2.0.0");
    stage.ok(&["update", "notes"]);
    assert_eq!(client.json("notes-about", json!({}))["version"], "2.0.0");
    client.close();
    stage.ok(&["stop"]);
    assert_mentions(stage.error(&["rollback", "notes"]), &["cannot be started", "NOTES_TOKEN"]);
}

#[test]
fn a_server_that_is_not_lazy_runs_after_a_failed_update_and_after_a_good_one() {
    let stage = Stage::pypi();
    stage.set_entry(json!({"lazy": false, "share": "all", "env": {"PORT": free_port()}}));
    stage.wait_state("notes", "ready");
    stage.publish("2.0.0");
    stage.set("break 2.0.0");
    stage.error(&["update", "notes"]);
    stage.wait_state("notes", "ready");
    stage.clear("break 2.0.0");
    stage.ok(&["update", "notes"]);
    assert_mentions(&stage.server("notes")["processes"], &["lazy: false"]);
    assert_eq!(stage.arrivals("list 2.0.0"), 1);
}
