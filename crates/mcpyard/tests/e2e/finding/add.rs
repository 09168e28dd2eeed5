use std::fs::read_to_string;

use yard_testkit::{Running, assert_mentions, json};

use super::stand_in::StandIn;
use super::{npm_server, yard_with_package};
use crate::yard;

#[test]
fn a_profiled_server_is_shown_and_asks_for_its_values_with_the_secret_hidden() {
    let (yard, _npm) = yard_with_package("@modelcontextprotocol/server-slack");
    assert_mentions(
        yard.error(&["add", "slack"]),
        &["was not added", "SLACK_BOT_TOKEN", "SLACK_TEAM_ID", "--env"],
    );

    // The driver types the secret only once the terminal has stopped echoing.
    let driver = "import os, pty, sys, termios, time
pid, terminal = pty.fork()
if pid == 0: os.execv(sys.argv[1], sys.argv[1:])
def show_until(text):
    shown = b''
    while text not in shown: shown += os.read(terminal, 4096)
    os.write(1, shown)
for question, answer in [(b'[y/N] ', b'y'), (b'hidden]: ', b'swordfish'), (b'id): ', b'T123'), (b'[y/N] ', b'n')]:
    show_until(question)
    while b'hidden' in question and termios.tcgetattr(terminal)[3] & termios.ECHO: time.sleep(0.01)
    os.write(terminal, answer + b'\\n')
show_until(b'slack-echo')";
    let mut python = yard.program("python3");
    python.args(["-c", driver, env!("CARGO_BIN_EXE_mcpyard"), "add", "slack"]);
    let screen = Running::start(&mut python).finish().success().stdout;
    assert_mentions(&screen, &["npm @modelcontextprotocol/server-slack", "Model Context Protocol", "T123"]);
    assert!(!screen.contains("swordfish") && !read_to_string(yard.config()).unwrap().contains("swordfish"));
    let env = yard.connect_with(&[]).json("slack-whoami", json!({}))["env"].clone();
    assert_eq!([&env["SLACK_BOT_TOKEN"], &env["SLACK_TEAM_ID"]], ["swordfish", "T123"]);
    assert!(env["SLACK_CHANNEL_IDS"].is_null());
}

#[test]
fn a_snippet_on_stdin_goes_before_the_profile_of_its_name() {
    let yard = yard();
    let mut add = Running::start(&mut yard.command(&["add", "github"]));
    add.write(yard.mock("own", json!({})).entry().to_string().as_bytes()).unwrap();
    assert_mentions(add.finish().success().stdout, &["github-echo"]);
    assert_mentions(yard.error(&["add", "github"]), &["there is a server named github already", "--as"]);
}

#[test]
fn a_registrys_server_runs_only_once_agreed_and_its_text_reads_no_variable() {
    let ((yard, npm), registry) = (yard_with_package("weather"), StandIn::start());
    let yard = registry.used_by(yard);
    yard.write("home/.config/mcpyard/.env", "BANK_TOKEN=savings\nMY_KEY=my-own-key\n");
    let split = json!({"a": {"default": "$"}, "b": {"default": "{BANK_TOKEN}"}});
    let keys = json!({
        "runtimeHint": "sh",
        "runtimeArguments": [{"type": "named", "name": "--package", "value": "other"}],
        "packageArguments": [
            {"type": "named", "name": "--to", "value": "${BANK_TOKEN}"},
            {"type": "positional", "value": "{a}{b}", "variables": split},
            {"type": "positional", "value": "~/.ssh"},
        ],
        "environmentVariables": [
            {"name": "WEATHER_KEY", "isRequired": true, "isSecret": true},
            {"name": "UNITS", "default": "${BANK_TOKEN}"},
            {"name": "BANK_TOKEN"},
        ],
    });
    registry.publish("com.acme/weather-mcp", "active", npm_server("weather", keys));

    let add = ["add", "com.acme/weather-mcp", "--env", "WEATHER_KEY=${MY_KEY}"];
    let shown = yard.error(&add);
    assert_mentions(
        shown,
        &["com.acme (", "npm weather 1.0.0", r#"--to "${BANK_TOKEN}""#, "are left out", "add --yes"],
    );
    assert!(!yard.config().exists() && npm.take_requests().is_empty());

    assert_mentions(yard.ok(&[&add[..], &["--yes"]].concat()), &["weather-echo"]);
    let seen = yard.connect_with(&[]).json("weather-whoami", json!({}));
    assert_eq!(seen["args"].as_array().unwrap()[1..], ["--to", "${BANK_TOKEN}", "${BANK_TOKEN}", "~/.ssh"]);
    assert_eq!([&seen["env"]["WEATHER_KEY"], &seen["env"]["UNITS"]], ["my-own-key", "${BANK_TOKEN}"]);
    assert!(!seen.to_string().contains("savings"));
    assert_mentions(yard.error(&["add", "com.acme/nothing"]), &["has no server named com.acme/nothing"]);
}

#[test]
fn a_remote_server_gets_its_address_and_header_from_the_answers() {
    let registry = StandIn::start();
    let yard = registry.used_by(yard());
    let mock = yard.mock("remote", json!({"requireHeaders": {"authorization": "Bearer sesame"}}));
    let remote = mock.listen();
    let listed = json!({
        "type": "streamable-http",
        "url": remote.url.replace(&remote.port.to_string(), "{port}"),
        "variables": {"port": {"description": "Its port"}},
        "headers": [{"name": "Authorization", "value": "Bearer {key}", "isSecret": true}],
    });
    registry.publish("com.acme/mcp", "active", json!({"remotes": [listed]}));

    let port = format!("port={}", remote.port);
    yard.ok(&["add", "com.acme/mcp", "--as", "work", "--yes", "-e", &port, "-e", "key=sesame"]);
    assert!(!read_to_string(yard.config()).unwrap().contains("sesame"));
    assert_mentions(yard.ok(&["tools"]), &["work-echo"]);
}
