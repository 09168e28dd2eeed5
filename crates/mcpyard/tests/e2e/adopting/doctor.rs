use std::fs::{Permissions, set_permissions};
use std::os::unix::fs::PermissionsExt;

use yard_testkit::{assert_mentions, json, wait_until};

use super::{CLAUDE, give};
use crate::yard;

#[test]
fn a_sound_setup_has_no_findings() {
    let yard = yard();
    give(&yard, CLAUDE, json!({"a": yard.mock("a", json!({"tools": ["echo"]})).entry()}));
    yard.ok(&["import", "--yes"]);
    let expected =
        ["socket", "server a: 1 tool", "a in Claude Code: runs through the hub", "No problems, 0 warnings"];
    assert_mentions(yard.ok(&["doctor"]), &expected);
}

#[test]
fn each_problem_comes_with_its_fix() {
    let yard = yard();
    let mock = yard.mock("a", json!({"stderr": "no database\n"}));
    yard.servers(json!({"a": mock.entry_with(json!({"env": {"API_TOKEN": "s3cret"}}))}));
    yard.store_lists();
    mock.set("exitAtStart", json!(1));
    set_permissions(yard.write(yard.config().with_file_name(".env"), ""), Permissions::from_mode(0o644))
        .unwrap();
    let connect =
        |program: &str, server: &str| json!({"command": program, "args": ["connect", "--server", server]});
    let (moved, orphan) = (connect("/gone/mcpyard", "a"), connect(env!("CARGO_BIN_EXE_mcpyard"), "b"));
    give(&yard, CLAUDE, json!({"moved": moved, "orphan": orphan}));

    let report = yard.run(&["doctor", "--json"]).failure();
    assert!(!report.stdout.contains("s3cret"));
    let findings = report.json();
    let faults: Vec<_> =
        findings.as_array().unwrap().iter().filter(|finding| finding["level"] != "ok").collect();
    let expected = [
        ["warning", "a secret", "MCPYARD_A_API_TOKEN"],
        ["problem", ".env is open", "chmod go="],
        ["problem", "no database", "mcpyard restart a"],
        ["problem", "/gone/mcpyard cannot be run", "set its command"],
        ["problem", "the server b", "import --undo"],
    ];
    assert_eq!(faults.len(), expected.len(), "{faults:#?}");
    faults.iter().zip(expected).for_each(|(finding, parts)| assert_mentions(finding, &parts));
}

#[test]
fn a_missing_runtime_and_a_faulty_server_file_are_named() {
    let yard = yard();
    let empty = yard.folder("empty");
    let yard = yard.with_env("PATH", empty);
    yard.configure("servers:\n  a: { comand: x }\n");
    assert_mentions(yard.run(&["doctor"]).failure().stdout, &["line 2", "no package needs it"]);

    // With a hub that has no npm either, so that nothing is fetched.
    yard.servers(json!({"a": {"package": {"npm": "notes"}}}));
    let _hub = yard.serve(&[]);
    assert_mentions(yard.run(&["doctor"]).failure().stdout, &["which notes needs", "fix: install Node.js"]);
}

#[test]
fn a_server_that_has_broken_since_this_hub_last_ran_it_is_a_problem() {
    let yard = yard();
    let mock = yard.only_mock(json!({"stderr": "no database\n"}), json!({"idleTimeout": "100ms"}));
    let _hub = yard.serve(&[]);
    yard.ok(&["call", "a-echo"]);
    wait_until("it is idle", || yard.server("a")["processes"] == json!([]));
    mock.set("exitAtStart", json!(1));
    assert_mentions(yard.run(&["doctor"]).failure().stdout, &["no database"]);
}
