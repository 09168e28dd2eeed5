//! Elicitation, sampling and roots.

use yard_testkit::{Client, Era, Value, assert_mentions, json, text_of, wait_until};

use super::{Stage, Transport, everywhere, on_stages, parsed};

fn able(stage: &Stage) -> Client {
    stage.client_with(json!({"elicitation": {}, "sampling": {}, "roots": {}}))
}

/// Calls `elicit` as a client of the newer era, and gives the `params` of a retry that accepts.
fn prepare_retry(stage: &Stage, client: &Client) -> Value {
    let mut params = json!({"name": stage.name("elicit"), "arguments": {"message": "Sure?"}});
    let asking = client.result("tools/call", params.clone());
    let key = asking["inputRequests"].as_object().unwrap().keys().next().unwrap();
    params["inputResponses"] = json!({key: {"action": "accept"}});
    params["requestState"] = asking["requestState"].clone();
    params
}

#[test]
fn each_kind_of_question_is_answered_in_all_four_pairings() {
    everywhere(|stage| {
        stage.only(json!({}), json!({"roots": true}));
        let client = able(&stage);
        let kinds = [
            ("elicit", "elicitation/create", json!({"action": "accept", "content": {"answer": "yes"}})),
            ("sample", "sampling/createMessage", json!({"role": "assistant", "model": "m", "content": []})),
            ("roots", "roots/list", json!({"roots": [{"uri": "file:///project"}]})),
        ];
        for (tool, method, answer) in kinds {
            let reply = client.call_answering(&stage.name(tool), json!({"message": "Sure?"}), |question| {
                assert_eq!(question["method"], method);
                assert_eq!(question.to_string().contains("Sure?"), tool != "roots");
                answer.clone()
            });
            assert_eq!(parsed(&reply["result"]["content"][0]["text"]), answer);
        }
    });
}

#[test]
fn a_page_to_visit_is_put_to_a_client_of_the_other_era() {
    on_stages(
        |_, client, server| client != server,
        |stage| {
            stage.only(json!({"tools": ["visit"]}), json!({}));
            let (client, mut pages) = (stage.client_with(json!({"elicitation": {"url": {}}})), Vec::new());
            let reply = client.call_answering(&stage.name("visit"), json!({}), |question| {
                pages.push(question["params"].clone());
                json!({"action": "accept"})
            });
            assert_mentions(text_of(&reply["result"]), &["accept"]);
            assert_eq!((pages.len(), &pages[0]["url"]), (1, &json!("https://example.com/pay")));
            assert!(pages[0]["elicitationId"].is_string());
        },
    );
}

#[test]
fn a_request_that_cannot_ask_for_roots_uses_the_last_ones() {
    let stage = Stage::new(Transport::Connect, Era::Modern, Era::Legacy);
    stage.only(json!({"prompts": ["plan"]}), json!({"roots": true}));
    let client = able(&stage);
    let reply =
        client.call_answering("a-roots", json!({}), |_| json!({"roots": [{"uri": "file:///project"}]}));
    assert_mentions(reply, &["file:///project"]);
    let params =
        json!({"ref": {"type": "ref/prompt", "name": "a-plan"}, "argument": {"name": "topic", "value": ""}});
    assert_mentions(client.result("completion/complete", params), &["plan"]);
}

#[test]
fn roots_stay_with_the_client_unless_the_entry_asks_for_them() {
    everywhere(|stage| {
        stage.only(json!({}), json!({}));
        assert_mentions(able(&stage).refusal(&stage.name("roots"), json!({})), &["`roots: true`"]);
    });
}

#[test]
fn a_client_that_lacks_the_capability_gets_an_error() {
    everywhere(|stage| {
        stage.only(json!({}), json!({}));
        let client = stage.client();
        for (tool, capability) in [("elicit", "`elicitation`"), ("sample", "`sampling`")] {
            assert_mentions(client.refusal(&stage.name(tool), json!({})), &["lacks", capability]);
        }
    });
}

#[test]
fn a_state_works_once_unchanged_and_for_its_own_client_and_request() {
    on_stages(
        |_, client, _| client == Era::Modern,
        |stage| {
            stage.only(json!({}), json!({"share": "all"}));
            let [client, other] = [(); 2].map(|()| able(&stage));
            let retry = prepare_retry(&stage, &client);
            let with = |key: &str, value: String| {
                let mut changed = retry.clone();
                changed[key] = value.into();
                changed
            };
            let is_refused =
                |by: &Client, params| by.request("tools/call", params)["error"]["code"] == -32602;
            assert!(is_refused(
                &client,
                with("requestState", format!("A{}", retry["requestState"].as_str().unwrap()))
            ));
            assert!(is_refused(&client, with("name", stage.name("sample"))));
            assert!(is_refused(&other, retry.clone()));
            assert_mentions(text_of(&client.result("tools/call", retry.clone())), &["accept"]);
            assert!(is_refused(&client, retry));
        },
    );
}

#[test]
fn a_state_expires_and_its_call_is_cancelled() {
    let mut stage = Stage::new(Transport::Merged, Era::Modern, Era::Legacy);
    stage.yard.ok(&["stop"]);
    stage.yard = stage.yard.with_timeout("input", 100);
    stage.hub = stage.yard.serve(&[]);
    let (mock, client) = (stage.only(json!({}), json!({})), able(&stage));
    let retry = prepare_retry(&stage, &client);
    wait_until("the server is told", || mock.received("notifications/cancelled").len() == 1);
    assert_mentions(client.request("tools/call", retry), &["has expired"]);
}

#[test]
fn a_question_that_could_be_for_either_of_two_clients_is_refused() {
    on_stages(
        |_, _, server| server == Era::Legacy,
        |stage| {
            let mock = stage.only(json!({}), json!({"share": "all"}));
            let [busy, asked] = [(); 2].map(|()| able(&stage));
            busy.start_call(&stage.name("block"), json!({"until": stage.yard.path("never")}));
            mock.wait_call("block");
            assert_mentions(asked.refusal(&stage.name("elicit"), json!({})), &["cannot tell whom to ask"]);
            assert_eq!(busy.received().len(), 0);
        },
    );
}

#[test]
fn a_call_that_waits_for_its_client_lets_others_go_first() {
    on_stages(
        |_, client, _| client == Era::Modern,
        |stage| {
            let mock = stage.only(json!({}), json!({"share": "all", "concurrency": 1}));
            let ([slow, other], gate) = ([(); 2].map(|()| able(&stage)), stage.yard.path("gate"));
            let retry = prepare_retry(&stage, &slow);
            let blocked = other.start_call(&stage.name("block"), json!({"until": gate}));
            mock.wait_call("block");
            let id = slow.send("tools/call", retry);
            slow.tools();
            let has_answer = || json!(mock.events("message")).to_string().contains("accept");
            assert!(!has_answer(), "the answer waits for its turn");
            stage.yard.write(gate, "");
            other.reply(&blocked);
            assert_mentions(text_of(&slow.reply(&id)["result"]), &["accept"]);
        },
    );
}
