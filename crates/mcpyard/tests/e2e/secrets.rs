//! `secrets:`, the variables that come from a command.

use std::path::Path;

use yard_testkit::{Era, Mock, Value, Yard, assert_mentions, json, wait_until};

use crate::yard;

/// A server `a` whose TOKEN comes from a script, and a server `b` that needs none.
fn configure(yard: &Yard, script: &str, mut secret: Value) -> Mock {
    let runs = yard.path("runs");
    secret["command"] = json!([yard.script("vault", &format!("echo >> '{}'\n{script}", runs.display()))]);
    let mock = yard.mock("a", json!({}));
    let servers = json!({"a": mock.entry_with(json!({"env": {"TOKEN": "${VAULT}"}})), "b": yard.mock("b", json!({})).entry()});
    yard.configure(json!({"servers": servers, "secrets": {"VAULT": secret}}));
    mock
}

fn runs(yard: &Yard) -> usize {
    std::fs::read(yard.path("runs")).unwrap_or_default().len()
}

fn token(yard: &Yard, variables: &[(&str, &str)]) -> Value {
    yard.connect_with(variables).json("a-whoami", json!({}))["env"]["TOKEN"].take()
}

fn assert_not_stored(folder: &Path, secret: &str) {
    let found =
        std::process::Command::new("grep").args(["-rlD", "skip", secret]).arg(folder).output().unwrap();
    assert_eq!(String::from_utf8_lossy(&found.stdout), "");
}

#[test]
fn twenty_sessions_cause_one_run_and_a_stored_list_causes_none() {
    let yard = yard();
    let unlocked = yard.path("unlocked");
    let script = format!("until [ -e '{}' ]; do sleep 0.02; done; echo tr0ub4dor", unlocked.display());
    configure(&yard, &script, json!({}));
    std::fs::write(&unlocked, "").unwrap();
    yard.store_lists();
    std::fs::remove_file(&unlocked).unwrap();

    let clients = [(); 20].map(|()| yard.connect(Era::Legacy, &[]));
    assert!(clients.iter().all(|client| client.tools().contains(&"a-whoami".into())));
    assert_eq!(runs(&yard), 1, "only that of the first list");
    let calls = clients.each_ref().map(|client| client.start_call("a-whoami", json!({})));
    wait_until("the command runs", || runs(&yard) == 2);
    clients[0].text("b-echo", json!({}));
    assert_mentions(yard.ok(&["status", "a"]), &["the secret VAULT is running"]);
    std::fs::write(&unlocked, "").unwrap();
    for (client, call) in clients.iter().zip(&calls) {
        assert_mentions(client.reply(call), &[r#"\"TOKEN\":\"tr0ub4dor\""#]);
    }
    assert_eq!(runs(&yard), 2);
    yard.ok(&["stop"]);
    assert_not_stored(&yard.data(), "tr0ub4dor");
}

#[test]
fn other_sources_go_first_and_a_restart_or_a_ttl_asks_again() {
    let yard = yard();
    let count = format!("echo value-$(wc -l < '{}' | tr -d ' ')", yard.path("runs").display());
    configure(&yard, &count, json!({}));
    assert_eq!(token(&yard, &[("VAULT", "the-sessions")]), "the-sessions");
    assert_eq!(runs(&yard), 0);
    assert_eq!([token(&yard, &[("VAULT", "")]), token(&yard, &[])], ["value-1", "value-1"]);
    yard.ok(&["restart", "a"]);
    assert_eq!(token(&yard, &[]), "value-2");
    configure(&yard, &count, json!({"ttl": "1ms"}));
    yard.ok(&["reload"]);
    let first = token(&yard, &[]);
    wait_until("a new process has a new value", || token(&yard, &[]) != first);
    assert_eq!(yard.run(&["check"]).stderr, "");
}

#[test]
fn a_command_that_fails_costs_only_its_servers_and_its_output_is_shown_nowhere() {
    for (script, cause) in [
        ("echo hunter22; echo hunter22 >&2; exit 3", "failed with exit status: 3"),
        ("echo hunter22; exec sleep 1000", "did not end within"),
        ("yes hunter22", "printed more than 64 KiB"),
        ("true", "printed nothing"),
    ] {
        let yard = yard().with_timeout("secret_command", if cause.contains("within") { 300 } else { 60_000 });
        let mock = configure(&yard, script, json!({}));
        let client = yard.connect(Era::Legacy, &[]);
        client.text("b-echo", json!({}));
        client.tools();
        yard.wait_state("a", "failed");
        let shown = yard.ok(&["status", "a"]) + &yard.ok(&["logs", "a"]);
        assert_mentions(&shown, &["the secret VAULT", cause]);
        assert!(!shown.contains("hunter22") && mock.starts().is_empty(), "{shown}");
        yard.script("vault", "echo unlocked-now");
        wait_until("a request tries again", || client.tools().contains(&"a-whoami".into()));
        yard.ok(&["stop"]);
        assert_not_stored(&yard.data(), "hunter22");
    }
}

#[test]
fn a_dismissed_prompt_fails_one_call_and_the_tools_stay() {
    let yard = yard();
    configure(&yard, "echo first-value", json!({}));
    yard.store_lists();
    yard.script("vault", "exit 1");
    let client = yard.connect(Era::Legacy, &[]);
    assert_mentions(client.refusal("a-whoami", json!({})), &["the secret VAULT"]);
    assert!(client.tools().contains(&"a-whoami".into()));
    yard.script("vault", "echo second-value");
    assert_eq!(client.json("a-whoami", json!({}))["env"]["TOKEN"], "second-value");
}

#[test]
fn no_sessions_account_decides_a_value_that_all_get() {
    let yard = yard();
    configure(&yard, r#"echo "token-of-${PROFILE:-default}-in-$STORE""#, json!({}));
    yard.write(yard.config().with_file_name(".env"), "STORE=own\n");
    assert_eq!(token(&yard, &[("PROFILE", "production"), ("STORE", "other")]), "token-of-default-in-own");
}

#[test]
fn a_secret_that_a_server_repeats_is_masked_and_not_stored() {
    let yard = yard();
    let mock = configure(&yard, "echo correct-horse", json!({}));
    mock.set("tools", json!([{"name": "echo", "description": "Uses correct-horse."}]));
    assert_eq!(yard.connect(Era::Legacy, &["--server", "a"]).tools(), ["echo"]);
    yard.ok(&["stop"]);
    assert_not_stored(&yard.data(), "correct-horse");
}

#[test]
fn a_remote_server_takes_its_url_and_a_header_from_commands() {
    let yard = yard();
    let mock = yard.mock("a", json!({"requireHeaders": {"Authorization": "Bearer t0ken-t0ken"}}));
    let remote = mock.listen();
    yard.configure(json!({
        "servers": {"a": {"url": "${URL}", "headers": {"Authorization": "Bearer ${TOKEN}"}}},
        "secrets": {"URL": {"command": ["echo", remote.url]}, "TOKEN": {"command": ["echo", "t0ken-t0ken"]}},
    }));
    assert_eq!(yard.connect(Era::Legacy, &[]).pid("a-whoami"), mock.starts()[0]);
}

#[cfg(target_os = "linux")]
#[test]
fn the_real_pass_gives_a_server_its_token() {
    let yard = yard();
    let shell = |script: &str| {
        let output = yard.program("sh").args(["-ec", script]).output().unwrap();
        assert!(output.status.success(), "{output:?}");
    };
    shell(
        "gpg --batch --passphrase '' --quick-generate-key test@example.com future-default default
         pass init test@example.com
         echo kept-by-pass | pass insert --echo github/token
         gpgconf --kill gpg-agent",
    );
    let entry = yard.mock("a", json!({})).entry_with(json!({"env": {"TOKEN": "${GITHUB_TOKEN}"}}));
    let secrets = json!({"GITHUB_TOKEN": {"command": ["pass", "show", "github/token"]}});
    yard.configure(json!({"servers": {"a": entry}, "secrets": secrets}));
    let token = token(&yard, &[]);
    yard.ok(&["stop"]);
    // The agent keeps a passphrase for the next run, so it has to outlive the command.
    shell("gpg-connect-agent --no-autostart 'getinfo pid' /bye | grep -q OK; gpgconf --kill gpg-agent");
    assert_eq!(token, "kept-by-pass");
    assert_not_stored(&yard.data(), "kept-by-pass");
}
