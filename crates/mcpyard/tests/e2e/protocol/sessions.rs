//! Sessions of the older era, on both sides of the hub.

use yard_testkit::{Era, assert_mentions, json};

use super::subscriptions::{subscribe, wait_for_update};
use super::{Stage, Transport, among_several_servers, handed_out, heard, on_stages, read};

fn restart_hub(stage: &mut Stage) {
    stage.yard.ok(&["stop"]);
    stage.hub = stage.yard.serve(&["--port", stage.hub.port()]);
}

#[test]
fn a_session_keeps_its_capabilities_level_and_subscriptions_across_a_hub_restart() {
    on_stages(
        |_, client, _| client == Era::Legacy,
        |mut stage| {
            stage.only(json!({"resources": ["doc://one"]}), json!({}));
            let client = stage.client_with(json!({"elicitation": {}}));
            client.result("logging/setLevel", json!({"level": "error"}));
            subscribe(&client, "doc://one");
            restart_hub(&mut stage);
            client.listen();
            wait_for_update(&client, &stage.name("touch"), "doc://one");
            client.text(&stage.name("log"), json!({"data": "quiet"}));
            assert_eq!(heard(&client, "notifications/message").len(), 0);
            let reply =
                client.call_answering(&stage.name("elicit"), json!({}), |_| json!({"action": "decline"}));
            assert_mentions(reply, &["decline"]);
        },
    );
}

#[test]
fn a_session_hears_of_lists_that_changed_while_no_hub_ran() {
    let mut stage = Stage::new(Transport::Merged, Era::Legacy, Era::Legacy);
    let client = stage.client();
    stage.yard.ok(&["stop"]);
    stage.only(json!({}), json!({}));
    restart_hub(&mut stage);
    client.listen();
    client.expect("notifications/tools/list_changed");
}

#[test]
fn a_deleted_session_stays_ended_across_a_hub_restart() {
    let mut stage = Stage::new(Transport::Merged, Era::Legacy, Era::Legacy);
    let [kept, deleted] = [(); 2].map(|()| stage.client());
    let pings = [&kept, &deleted].map(|client| client.post(&client.message("ping", json!({})).to_string()));
    deleted.close();
    restart_hub(&mut stage);
    assert_eq!(pings.map(|ping| ping.send().status), [200, 404]);
}

#[test]
fn a_link_can_be_read_after_a_hub_restart() {
    among_several_servers(|mut stage| {
        stage.twins(json!({"resources": []}));
        let client = stage.client();
        let link = handed_out(&client, "b", "made://1");
        restart_hub(&mut stage);
        assert_eq!(read(&client, &link), json!(["b", "made://1"]));
    });
}

#[test]
fn a_remote_servers_expired_session_is_opened_again_unnoticed() {
    on_stages(
        |_, _, server| server == Era::Legacy,
        |stage| {
            let mock = stage.mock("a", json!({"resources": ["doc://one"]}));
            let remote = mock.listen();
            stage.apply(json!({"a": {"url": remote.url}}));
            let client = stage.client();
            subscribe(&client, "doc://one");
            client.text(&stage.name("echo"), json!({}));
            let last = mock.events("http").pop().unwrap();
            let session = last["headers"]["mcp-session-id"].as_str().unwrap();
            yard_testkit::http::Request::new("DELETE", &remote.url).header("mcp-session-id", session).send();
            let handshakes = mock.received("initialize").len();
            yard_testkit::at_once(10, |_| client.text(&stage.name("echo"), json!({})));
            assert_eq!((mock.received("initialize").len(), mock.calls("echo").len()), (handshakes + 1, 11));
            wait_for_update(&client, &stage.name("touch"), "doc://one");
        },
    );
}
