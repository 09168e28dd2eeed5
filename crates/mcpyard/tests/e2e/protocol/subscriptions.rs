//! Updates of resources, and changes of lists.

use yard_testkit::process::{Signal, signal};
use yard_testkit::{Client, Era, Value, json, wait_until};

use super::{Transport, among_several_servers, everywhere, heard, on_stages};

const UPDATED: &str = "notifications/resources/updated";

pub fn subscribe(client: &Client, uri: &str) -> Value {
    if client.era() == Era::Legacy {
        client.listen();
        return client.result("resources/subscribe", json!({"uri": uri}));
    }
    let id = client.send("subscriptions/listen", json!({"notifications": {"resourceSubscriptions": [uri]}}));
    let granted = client.expect("notifications/subscriptions/acknowledged");
    assert_eq!(granted["params"]["notifications"], json!({"resourceSubscriptions": [uri]}));
    id
}

/// The hub subscribes again in its own time, so this keeps touching the resource until an update arrives.
pub fn wait_for_update(client: &Client, touch: &str, uri: &str) {
    client.clear_received();
    wait_until("an update arrives", || {
        client.call(touch, json!({"uri": uri}));
        !heard(client, UPDATED).is_empty()
    });
}

#[test]
fn an_update_reaches_only_its_subscriber_also_after_a_crash() {
    everywhere(|stage| {
        stage.only(json!({"resources": ["doc://one", "doc://two"]}), json!({"share": "all"}));
        let ([one, two], touch) = ([(); 2].map(|()| stage.client()), stage.name("touch"));
        let id = subscribe(&one, "doc://one");
        subscribe(&two, "doc://two");
        for uri in ["doc://one", "doc://two"] {
            two.text(&touch, json!({"uri": uri}));
        }
        let update = one.expect(UPDATED)["params"].take();
        assert_eq!([&update["uri"], &two.expect(UPDATED)["params"]["uri"]], ["doc://one", "doc://two"]);
        if one.era() == Era::Modern {
            assert_eq!(update["_meta"]["io.modelcontextprotocol/subscriptionId"], id);
        }
        signal(one.pid(&stage.name("whoami")), Signal::KILL);
        wait_for_update(&one, &touch, "doc://one");
        assert!(heard(&one, UPDATED).iter().all(|update| update["uri"] == "doc://one"));
        assert_eq!(heard(&two, UPDATED).len(), 0);
    });
}

#[test]
fn an_update_names_the_uri_that_was_subscribed_to() {
    among_several_servers(|stage| {
        stage.twins(json!({"resources": ["doc://one"]}));
        let client = stage.client();
        subscribe(&client, "yard://b/doc://one");
        client.text("b-touch", json!({"uri": "doc://one"}));
        assert_eq!(client.expect(UPDATED)["params"]["uri"], "yard://b/doc://one");
    });
}

#[test]
fn the_server_is_told_when_its_last_subscriber_leaves() {
    everywhere(|stage| {
        let mock = stage.only(json!({"resources": ["doc://one"]}), json!({}));
        let client = stage.client();
        let id = subscribe(&client, "doc://one");
        match (client.era(), stage.transport) {
            (Era::Legacy, _) => drop(client.result("resources/unsubscribe", json!({"uri": "doc://one"}))),
            (Era::Modern, Transport::Connect) => {
                client.notify("notifications/cancelled", json!({"requestId": id}))
            }
            (Era::Modern, _) => client.hang_up(),
        }
        let ending =
            if stage.server_era == Era::Legacy { "resources/unsubscribe" } else { "notifications/cancelled" };
        wait_until("the server hears of it", || !mock.received(ending).is_empty());
    });
}

#[test]
fn a_changed_list_reaches_those_who_asked_for_that_list() {
    on_stages(
        |_, client, _| client == Era::Modern,
        |stage| {
            stage.only(json!({"prompts": [], "resources": []}), json!({"share": "all"}));
            let [all, picky] = [(); 2].map(|()| stage.client());
            all.listen();
            picky.send("subscriptions/listen", json!({"notifications": {"resourcesListChanged": true}}));
            picky.expect("notifications/subscriptions/acknowledged");
            all.text(&stage.name("change"), json!({"prompts": ["new"]}));
            all.expect("notifications/prompts/list_changed");
            assert_eq!(all.result("prompts/list", json!({}))["prompts"][0]["name"], stage.name("new"));
            all.text(&stage.name("change"), json!({"resources": ["doc://new"]}));
            picky.expect("notifications/resources/list_changed");
            assert_eq!(picky.received().len(), 0);
        },
    );
}
