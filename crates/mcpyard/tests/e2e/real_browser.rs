//! The web UI in Chromium. Each test sets up a hub, and a script in `tests/browser` uses it.

use std::fs;

use yard_test_registry::{Release, TestRegistry};
use yard_testkit::third_party::{npm, repository, run, tool};
use yard_testkit::{AuthServer, Era, Mock, Yard, json};

use crate::yard;

fn browse(yard: &Yard, script: &str) {
    browse_with(yard, script, &[]);
}

/// The script may import `packages` from npm.
fn browse_with(yard: &Yard, script: &str, packages: &[&str]) {
    let modules = npm(&[&["playwright-core@1.66.1"], packages].concat()).join("node_modules");
    std::os::unix::fs::symlink(modules, yard.path("node_modules")).unwrap();
    for name in ["harness.mjs", "remote_servers.mjs", script] {
        yard.write(name, fs::read(repository().join("crates/mcpyard/tests/browser").join(name)).unwrap());
    }
    let mut node = yard.program(tool("node26").join("node"));
    run(node.arg(script).arg(env!("CARGO_BIN_EXE_mcpyard")).arg(tool("chromium").join("chromium")));
}

#[test]
#[ignore = "scripts/test-long runs it"]
fn a_real_package_is_added_called_updated_rolled_back_switched_off_and_removed() {
    let yard = yard().with_registries().with_first_on_path(&tool("node26"));
    browse(&yard, "package.mjs");
}

#[test]
fn a_key_is_created_used_and_revoked() {
    let yard = yard();
    let mock = yard.mock("a", json!({"tools": ["echo", "crash"]})).entry();
    yard.servers(json!({"a": mock, "b": mock}));
    let _hub = yard.serve(&[]);
    browse(&yard, "keys.mjs");
}

#[test]
fn a_servers_messages_are_traced_and_one_of_its_processes_is_ended() {
    let yard = yard();
    yard.only_mock(json!({}), json!({"env": {"API_TOKEN": "s3cret-Tok3n-value"}}));
    let _hub = yard.serve(&[]);
    browse(&yard, "debugging.mjs");
}

#[test]
fn what_needs_attention_is_shown_live_and_fixed_from_the_overview() {
    let (registry, authority) = (TestRegistry::start(), AuthServer::start(json!({})));
    let yard = registry.env().iter().fold(yard(), |yard, (name, value)| yard.with_env(name, value));
    let release = |version, mock: Mock| {
        let words = json!([yard_testkit::mock_server(), [mock.argument()]]);
        let program = format!("require('child_process').spawn(...{words}, {{stdio: 'inherit'}})");
        Release::npm("notes", version).program("notes", &program)
    };
    registry.publish(release("1.0.0", yard.mock("old", json!({"tools": ["echo", "sleep"]}))));
    let remote = yard.mock("remote", json!({})).listen();
    authority.guard(&remote);
    let refusal = "[ -e \"$HOME/fixed\" ] || { echo 'no database' >&2; exit 1; }";
    let flaky = yard.script("flaky", &format!("{refusal}\n{}", yard.mock("flaky", json!({})).exec_line()));
    yard.servers(json!({
        "notes": {"package": {"npm": "notes"}},
        "tracker": {"url": authority.resource()},
        "flaky": {"command": flaky},
    }));
    let _hub = yard.serve(&[]);
    yard.ok(&["tools", "notes"]);
    registry.publish(release("1.1.0", yard.mock("new", json!({"tools": ["echo", "whoami"]}))));
    browse(&yard, "attention.mjs");
}

#[test]
fn every_page_fits_a_phone_and_keeps_a_servers_words_as_text() {
    let yard = yard();
    let markup = format!("\"'></textarea></pre><i class=planted>{}</i>", "long".repeat(10));
    let schema =
        json!({"type": "object", "properties": {&markup: {"description": markup, "enum": [markup]}}});
    let odd = json!({"name": markup, "description": markup, "inputSchema": schema});
    let working = yard.mock("a", json!({"tools": ["raw", "log", odd], "stderr": format!("{markup}\n")}));
    let failing = yard.mock("b", json!({"stderr": format!("{markup}\n"), "exitAtStart": 1}));
    yard.servers(
        json!({"a": working.entry_with(json!({"title": markup, "args": [markup]})), "b": failing.entry()}),
    );
    yard.write("markup", &markup);
    yard.key("laptop", &["--deny", &markup]);
    let _hub = yard.serve(&[]);
    browse(&yard, "pages.mjs");
}

#[test]
fn a_tools_form_sends_what_was_typed_and_shows_what_came_back() {
    let yard = yard();
    let text = json!({"type": "string"});
    let schema = json!({"type": "object", "required": ["source"], "properties": {
        "source": text,
        "destination": text,
        "options": {"type": "object", "required": ["depth"], "properties": {"depth": {"type": "integer"}, "note": text}},
        "flags": {"type": "array", "items": {"enum": ["force", "quiet", "dry"]}},
        "speed": {"oneOf": [{"const": 1, "title": "Slow"}, {"const": 9, "title": "Fast"}]},
    }});
    let tools =
        json!([{"name": "move", "inputSchema": schema}, "change", "write", "bytes", "elicit", "whoami"]);
    yard.only_mock(json!({"tools": tools}), json!({}));
    browse(&yard, "forms.mjs");
}

#[test]
fn pages_follow_the_state_of_the_hub_without_moving_under_the_keyboard() {
    let yard = yard().with_first_on_path(&tool("node26"));
    let mock = yard.mock("a", json!({"stderr": "\u{1b}[32mlistening\u{1b}[0m\n"}));
    let crash = "Error.stackTraceLimit = 30;
        (function open(depth) { if (depth) open(depth - 1); throw new TypeError('no database'); })(40)";
    yard.servers(json!({
        "a": mock.entry_with(json!({"env": {"TOKEN": "${A_TOKEN}"}})),
        "crashing": {"command": "node", "args": [yard.write("crash.js", crash)]},
    }));
    yard.write(yard.config().with_file_name(".env"), "A_TOKEN=a-secret\n");
    let _hub = yard.serve(&[]);
    let session = yard.connect(Era::Legacy, &["--server", "a"]);
    session.text("echo", json!({}));
    browse(&yard, "live.mjs");
}

#[test]
fn https_and_sse_servers_are_added_by_form_and_signed_in_to_through_oidc_provider() {
    let yard = yard();
    let issued = rcgen::generate_simple_self_signed(["127.0.0.1".into()]).unwrap();
    yard.write("key.pem", issued.signing_key.serialize_pem());
    let certificate = yard.write("certificate.pem", issued.cert.pem());
    let yard = yard.with_env("SSL_CERT_FILE", certificate);
    browse_with(&yard, "remotes.mjs", &["oidc-provider@9.17.0", "@modelcontextprotocol/sdk@1.32.3"]);
}
