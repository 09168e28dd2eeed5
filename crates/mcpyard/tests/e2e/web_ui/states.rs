//! The pages, `status` and the `yard-*` tools say the same of a server, and it is true.

use yard_test_registry::{Release, TestRegistry};
use yard_testkit::{Era, assert_mentions, json};

use super::Visitor;
use crate::yard;

#[test]
fn a_server_needs_attention_once_no_client_has_its_variable() {
    let yard = yard();
    yard.only_mock(json!({"tools": ["echo"]}), json!({"env": {"TOKEN": "${A_TOKEN}"}}));
    let (_hub, equipped) = (yard.serve(&[]), yard.connect_with(&[("A_TOKEN", "a-secret")]));
    equipped.text("a-echo", json!({}));
    assert_eq!(yard.ok(&["restart", "a"]).trim(), "a: idle", "an open session has the variable");
    equipped.close();

    assert_mentions(yard.wait_state("a", "failed")["error"].to_string(), &["A_TOKEN"]);
    assert_mentions(yard.error(&["restart", "a"]), &["A_TOKEN"]);
    assert_mentions(Visitor::new(&yard).page("/"), &["id=\"alert-a\"", "A_TOKEN"]);
    let overview = yard.connect(Era::Legacy, &["--admin"]).json("yard-overview", json!({}));
    assert_eq!((&overview["servers"]["failed"], &overview["tools"]), (&json!(["a"]), &json!(0)));
}

#[test]
fn a_launch_that_fails_for_one_client_is_shown_as_that_clients() {
    let yard = yard();
    let refusal = "[ \"$MODE\" = bad ] && { echo 'no such mode' >&2; exit 1; }";
    let program = yard.script("a", &format!("{refusal}\n{}", yard.mock("a", json!({})).exec_line()));
    yard.servers(json!({"a": {"command": program, "env": {"MODE": "${MODE:-good}"}, "idleTimeout": "10ms"}}));
    yard.ok(&["call", "a-echo"]);
    let unlucky = yard.connect_with(&[("MODE", "bad")]);
    assert_mentions(unlucky.refusal("a-echo", json!({})), &["no such mode"]);

    let status = yard.wait_state("a", "idle");
    assert!(status["tools"].as_u64() > Some(0) && status["failingFor"].as_array().unwrap().len() == 1);
    assert_mentions(yard.ok(&["status"]), &["it fails for testkit (", "no such mode"]);
    assert_mentions(
        Visitor::new(&yard).page("/"),
        &["fails for some", "It fails for testkit (", "no such mode"],
    );
}

#[test]
fn the_warning_of_a_failed_update_can_be_dismissed() {
    let registry = TestRegistry::start();
    let yard = registry.env().iter().fold(yard(), |yard, (name, value)| yard.with_env(name, value));
    registry.publish(Release::npm("notes", "1.0.0").program("notes", include_str!("../packages/keeper.js")));
    yard.servers(json!({"notes": {"package": {"npm": "notes"}}}));
    yard.ok(&["tools"]);
    registry.publish(Release::npm("notes", "2.0.0").program("notes", "process.exit(9)"));
    yard.error(&["update", "notes"]);
    let visitor = Visitor::new(&yard);
    assert_mentions(visitor.page("/servers/notes"), &["code 9", "/servers/notes/dismiss-failure"]);
    assert_mentions(visitor.page("/"), &["id=\"alert-notes\""]);

    visitor.post("/servers/notes/dismiss-failure", &[]);
    assert!(yard.server("notes")["error"].is_null() && !visitor.page("/").contains("alert-notes"));
    assert_mentions(yard.ok(&["status"]), &["1.0.0 (2.0.0 was rejected)"]);
}
