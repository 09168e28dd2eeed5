//! The stdio proxy, and how it outlives its hub.

use yard_testkit::process::{Signal, signal, wait_gone};
use yard_testkit::{Client, ClientOptions, Era, Running, Value, assert_mentions, json};

use crate::yard;

#[test]
fn a_proxy_presents_all_some_or_one_of_the_servers() {
    let yard = yard();
    let mock = yard.mock("a", json!({"tools": ["echo"], "instructions": "Say it twice."}));
    yard.servers(json!({"a": mock.entry(), "b": mock.entry(), "c": mock.entry()}));
    for era in Era::BOTH {
        assert_eq!(yard.connect(era, &[]).tools(), ["a-echo", "b-echo", "c-echo"]);
        let some = yard.connect(era, &["--servers", "a,c"]);
        assert_eq!(some.tools(), ["a-echo", "c-echo"]);
        some.refusal("b-echo", json!({}));
        let one = yard.connect(era, &["--server", "b"]);
        assert_eq!(one.greeting["instructions"], "Say it twice.");
        assert_eq!(one.tools(), ["echo"]);
        assert_eq!(one.text("echo", json!({})), "{}");
    }
}

#[test]
fn stdout_has_only_mcp_and_piped_requests_are_answered_before_the_exit() {
    let yard = yard();
    yard.only_mock(json!({"stderr": "noise", "banner": "more noise"}), json!({}));
    let mut proxy = Running::start(&mut yard.command(&["connect"]));
    let hello = json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "sh", "version": "1"}});
    let lines = [
        json!({"jsonrpc": "2.0", "id": "one", "method": "initialize", "params": hello}).to_string(),
        json!({"jsonrpc": "2.0", "method": "notifications/initialized"}).to_string(),
        String::new(),
        "not json".into(),
        json!({"jsonrpc": "2.0", "id": 2, "method": "tools/list"}).to_string(),
    ];
    proxy.write((lines.join("\r\n") + "\n").as_bytes()).unwrap();
    let output = proxy.finish().success();
    let messages: Vec<Value> =
        output.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert!(messages.iter().all(|message| message["jsonrpc"] == "2.0"), "{messages:?}");
    let reply = |id: Value| messages.iter().find(|message| message["id"] == id).expect("a reply");
    assert_eq!(reply(json!("one"))["result"]["protocolVersion"], "2025-06-18");
    assert_eq!(reply(json!(2))["result"]["tools"][0]["name"], "a-echo");
    assert_mentions(&output.stdout, &["-32700"]);
}

#[test]
fn a_client_may_probe_twice_and_then_initialize() {
    let yard = yard();
    yard.only_mock(json!({"tools": ["echo"]}), json!({}));
    let client = yard.connect(ClientOptions { handshake: false, ..Era::Legacy.into() }, &[]);
    let meta = json!({
        "io.modelcontextprotocol/protocolVersion": yard_testkit::MODERN,
        "io.modelcontextprotocol/clientCapabilities": {},
    });
    for _ in 0..2 {
        client.result("server/discover", json!({"_meta": meta}));
    }
    let hello = json!({"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "n", "version": "1"}});
    client.result("initialize", hello);
    client.notify("notifications/initialized", json!({}));
    assert_eq!(client.tools(), ["a-echo"]);
}

#[test]
fn when_the_hub_dies_calls_in_flight_fail_and_the_session_goes_on() {
    for era in Era::BOTH {
        let yard = yard();
        let mock = yard.only_mock(json!({}), json!({}));
        let client = yard.connect(era, &[]);
        client.listen();
        let tools = client.tools();
        let calls = [(); 2].map(|()| client.start_call("a-block", json!({"until": yard.path("never")})));
        yard_testkit::wait_until("both calls are open", || mock.calls("block").len() == 2);

        signal(yard.hub_pid(), Signal::KILL);
        for call in calls {
            assert_mentions(&client.reply(&call)["error"]["message"], &["hub"]);
        }
        assert_eq!(client.tools(), tools);
        client.text("a-change", json!({"tools": ["echo"]}));
        while client.tools() != ["a-echo"] {
            client.expect("notifications/tools/list_changed");
        }
        assert_eq!(mock.calls("block").len(), 2, "a call that may have been delivered is never resent");
    }
}

#[test]
fn a_session_hears_of_changes_from_the_hub_that_replaced_its_own() {
    let yard = yard();
    yard.only_mock(json!({"tools": ["echo"]}), json!({}));
    let clients = super::sessions::<2>(&yard);
    clients.iter().for_each(|client| client.listen());
    let first = yard.hub_pid();

    let hub = yard.serve(&["--no-auth"]);
    wait_gone(first);
    for client in &clients {
        assert_eq!(client.text("a-echo", json!({})), "{}");
        client.clear_received();
    }
    assert_eq!(yard.hub_pid(), hub.process.pid());
    yard.ok(&["disable", "a"]);
    for client in &clients {
        client.expect("notifications/tools/list_changed");
        assert!(client.tools().is_empty());
    }
}

/// The error that a client gets for its first request.
fn first_error(command: &mut std::process::Command) -> String {
    let client = Client::stdio(command, ClientOptions { handshake: false, ..Era::Modern.into() });
    let reply = client.request("tools/list", json!({}));
    reply["error"]["message"].as_str().unwrap_or_else(|| panic!("no error: {reply}")).into()
}

#[test]
fn a_proxy_that_names_another_server_file_never_gets_the_running_hubs_servers() {
    let yard = yard();
    yard.only_mock(json!({"tools": ["echo"]}), json!({}));
    let running = yard.connect(Era::Legacy, &[]);
    yard.write("other.yaml", "servers: {}\n");
    let error = first_error(&mut yard.command(&["connect", "--config", "other.yaml"]));
    insta::assert_snapshot!(yard.redact(&error));
    assert_mentions(yard.error(&["tools", "--config", "other.yaml"]), &["other.yaml", "mcpyard.yaml"]);

    std::os::unix::fs::symlink(yard.config(), yard.path("link.yaml")).unwrap();
    assert_eq!(yard.connect(Era::Legacy, &["--config", "link.yaml"]).tools(), running.tools());
}

#[test]
fn a_proxy_tells_its_client_why_it_cannot_serve() {
    let yard = yard();
    yard.configure("servers:\n  a:\n    comand: typo\n");
    assert_mentions(first_error(&mut yard.command(&["connect"])), &["line 3", "comand"]);
    yard.only_mock(json!({}), json!({}));
    assert_mentions(first_error(&mut yard.command(&["connect", "--server", "typo"])), &["typo"]);
    assert_mentions(first_error(&mut yard.command(&["connect", "--servers", "a,typo"])), &["typo"]);
}
