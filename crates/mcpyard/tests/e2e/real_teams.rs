//! A team's hub with `oidc-provider`, Chromium and real clients. Scripts in `tests/browser` play the people.

use std::fs;
use std::os::unix::fs::symlink;

use yard_testkit::namespace::offline_as_ordinary_user;
use yard_testkit::third_party::{MIRROR_ADDRESS, npm, npm_mirror, pypi, repository, run, tool};
use yard_testkit::{Agent, Value, Yard, json};

use crate::yard;

/// Runs `script` against a new hub, with only loopback. It finds `installed` in the variable `INSTALLED`.
fn play(script: &str, installed: &Value, prepare: fn(Yard) -> Yard) {
    let modules =
        npm(&["playwright-core@1.66.1", "oidc-provider@9.17.0", "@modelcontextprotocol/sdk@1.32.3"]);
    let client_modules = npm(&["@modelcontextprotocol/client@2.6.0"]);
    let (node, chromium) = (tool("node26"), tool("chromium").join("chromium"));
    offline_as_ordinary_user(|| {
        let yard = prepare(yard().with_first_on_path(&node));
        for (folder, modules) in [("browser", &modules), ("sdk-clients", &client_modules)] {
            symlink(modules.join("node_modules"), yard.folder(folder).join("node_modules")).unwrap();
            for file in fs::read_dir(repository().join("crates/mcpyard/tests").join(folder)).unwrap() {
                let file = file.unwrap();
                fs::copy(file.path(), yard.path(folder).join(file.file_name())).unwrap();
            }
        }
        yard.servers(json!({}));
        let hub = yard.serve(&[]);
        let mut command = yard.program(node.join("node"));
        command.env("HUB", &hub.origin).env("INSTALLED", installed.to_string());
        run(command.arg(script).arg(env!("CARGO_BIN_EXE_mcpyard")).arg(&chromium));
    });
}

#[test]
#[ignore = "scripts/test-long runs it"]
fn real_clients_join_by_url_and_each_call_has_its_own_users_credentials() {
    let installed = json!({
        "python": pypi(&["mcp==2.4.1"]).join("bin/python"),
        "mcpRemote": npm(&["mcp-remote@0.18.3"]).join("node_modules/.bin/mcp-remote"),
        "claude": Agent::ClaudeCode.install(),
        "mirrorAddress": MIRROR_ADDRESS,
        "mirrors": [
            npm_mirror("@modelcontextprotocol/server-gitlab@2025.4.25"),
            npm_mirror("@modelcontextprotocol/server-memory@2026.8.31"),
        ],
    });
    play("browser/team_joining.mjs", &installed, |yard| {
        let issued = rcgen::generate_simple_self_signed(["127.0.0.1".into()]).unwrap();
        yard.write("key.pem", issued.signing_key.serialize_pem());
        let certificate = yard.write("certificate.pem", issued.cert.pem());
        yard.write("home/.npmrc", format!("registry=http://{MIRROR_ADDRESS}\naudit=false\n"));
        yard.with_env("SSL_CERT_FILE", certificate)
    });
}

#[test]
fn a_person_whom_the_provider_disables_loses_access() {
    play("browser/team_leaving.mjs", &json!({}), |yard| yard.with_timeout("identity", 5000));
}
