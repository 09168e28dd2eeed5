//! The README's first run: the shipped example, its real packages, and the official SDKs' clients.

use std::fs;

use yard_testkit::third_party::{npm, pypi, repository, run, tool};
use yard_testkit::{LEGACY, MODERN, Value, assert_mentions, json, wait_within};

use crate::yard;

#[test]
#[ignore = "scripts/test-long runs it"]
fn both_sdks_list_and_call_the_examples_servers_in_both_eras() {
    let example = repository().join("examples/mcpyard.yaml");
    let yard = yard().with_first_on_path(&tool("node26"));
    // Only the hub may reach a registry. The SDKs pass `connect` little but HOME, so the file has the default name.
    yard.configure(fs::read_to_string(example).unwrap());
    let mut serve = yard.command(&["serve", "--port", "0"]);
    let hub = yard_testkit::Hub::start(serve.envs(yard_testkit::third_party::registry_variables()));
    let token = yard.key("sdk", &[]);
    for name in ["everything", "time"] {
        wait_within(std::time::Duration::from_secs(600), "it is installed and listed", || {
            let server = yard.server(name);
            assert_ne!(server["state"], "failed", "{server}");
            std::thread::sleep(std::time::Duration::from_millis(500));
            (server["tools"] != 0).then_some(())
        });
    }
    let said = hub.process.stderr().to_lowercase();
    assert_mentions(
        said,
        &["installing", "server-everything", "mcp-server-time", &hub.url("/mcp"), "connect"],
    );

    let modules = npm(&["@modelcontextprotocol/client@2.6.0"]).join("node_modules");
    std::os::unix::fs::symlink(modules, yard.path("node_modules")).unwrap();
    let sdks = [
        (tool("node26").join("node"), yard.write("client.mjs", include_str!("../sdk-clients/client.mjs"))),
        (
            pypi(&["mcp==2.4.1"]).join("bin/python"),
            yard.write("client.py", include_str!("../sdk-clients/client.py")),
        ),
    ];
    let transports =
        [json!({"url": hub.url("/mcp"), "token": token}), json!({"command": env!("CARGO_BIN_EXE_mcpyard")})];
    for (program, script) in &sdks {
        for transport in &transports {
            for (mode, revision) in [("legacy", LEGACY[3]), ("auto", MODERN)] {
                let mut plan = transport.clone();
                plan["mode"] = mode.into();
                plan["calls"] = calls();
                let seen = run(yard.program(program).arg(script).arg(plan.to_string()));
                let seen: Value = serde_json::from_str(&seen).unwrap();
                assert_eq!(seen["revision"], revision, "{script:?} with {transport}");
                assert_mentions(&seen["tools"], &["everything-echo", "time-get_current_time"]);
                assert_mentions(&seen["texts"], &["Echo: héllo", "is 42", "T21:00:00+09:00"]);
            }
        }
    }
}

fn calls() -> Value {
    let noon = json!({"source_timezone": "UTC", "time": "12:00", "target_timezone": "Asia/Tokyo"});
    json!([
        {"name": "everything-echo", "arguments": {"message": "héllo"}},
        {"name": "everything-get-sum", "arguments": {"a": 40, "b": 2}},
        {"name": "time-convert_time", "arguments": noon},
    ])
}
