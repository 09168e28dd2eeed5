//! Progress, log messages and cancellation.

use yard_testkit::{Client, Era, Value, at_once, json, text_of, wait_for, wait_until};

use super::{Stage, Transport, everywhere, heard, on_stages};

/// Cancels a call by its client's rule.
pub fn cancel(stage: &Stage, client: &Client, id: &Value) {
    if client.era() == Era::Modern && stage.transport != Transport::Connect {
        client.hang_up();
    } else {
        client.notify("notifications/cancelled", json!({"requestId": id}));
    }
}

fn with_progress(stage: &Stage, client: &Client, steps: usize, ms: u64) -> Value {
    let (name, arguments) = (stage.name("progress"), json!({"steps": steps, "ms": ms}));
    client.result(
        "tools/call",
        json!({"name": name, "arguments": arguments, "_meta": {"progressToken": "same"}}),
    )
}

#[test]
fn progress_reaches_its_own_call_when_ids_and_tokens_are_the_same() {
    everywhere(|stage| {
        stage.only(json!({}), json!({"share": "all"}));
        let clients = [(); 3].map(|()| stage.client());
        at_once(3, |at| {
            with_progress(&stage, &clients[at], at + 2, 20);
            let step = |step| json!({"progressToken": "same", "progress": step, "total": at + 2});
            assert_eq!(heard(&clients[at], "notifications/progress"), Vec::from_iter((1..=at + 2).map(step)));
        });
    });
}

#[test]
fn progress_extends_the_timeout() {
    on_stages(
        |transport, _, _| transport == Transport::Merged,
        |stage| {
            stage.only(json!({}), json!({"callTimeout": "2s"}));
            assert_eq!(text_of(&with_progress(&stage, &stage.client(), 30, 100)), "done");
        },
    );
}

#[test]
fn a_long_call_gets_its_headers_and_a_keep_alive_before_its_result() {
    on_stages(
        |transport, _, server| transport == Transport::Merged && server == Era::Legacy,
        |stage| {
            stage.only(json!({}), json!({}));
            let (client, gate) = (stage.client(), stage.yard.path("gate"));
            let call = client.message("tools/call", json!({"name": "a-block", "arguments": {"until": gate}}));
            let (mut response, mut line) = (client.post(&call.to_string()).send(), String::new());
            assert_eq!(response.header("content-type"), Some("text/event-stream"));
            response.body.read_line(&mut line).unwrap();
            assert_eq!(line, ": keep-alive\n");
            stage.yard.write(gate, "");
            assert!(response.messages().any(|message| message.contains("pid")));
        },
    );
}

#[test]
fn a_slow_start_does_not_cost_an_error_its_http_status() {
    let stage = Stage::new(Transport::Single, Era::Modern, Era::Modern);
    let mock = stage.only(json!({"tools": ["begin"]}), json!({}));
    // Another key takes the process that was started for the list.
    stage.client().refusal("begin", json!({}));
    mock.set("startDelayMs", 2500.into());
    let (client, starts) = (stage.client(), mock.starts().len());
    let call = client.message("tools/call", json!({"name": "begin"}));
    assert_eq!(client.post(&call.to_string()).send().status, 400);
    assert!(mock.starts().len() > starts, "a process was started for the call");
}

#[test]
fn a_log_message_reaches_its_own_caller_at_that_callers_level() {
    everywhere(|stage| {
        stage.only(json!({}), json!({}));
        let [client, other] = [(); 2].map(|()| stage.client());
        other.listen();
        other.text(&stage.name("echo"), json!({}));
        let mut meta = json!({"io.modelcontextprotocol/logLevel": "warning"});
        if client.era() == Era::Legacy {
            meta = client.result("logging/setLevel", json!({"level": "warning"}));
        }
        for level in ["info", "error"] {
            let arguments = json!({"level": level, "data": "hello"});
            client.result(
                "tools/call",
                json!({"name": stage.name("log"), "arguments": arguments, "_meta": meta}),
            );
        }
        assert_eq!(heard(&client, "notifications/message"), [json!({"level": "error", "data": "hello"})]);
        other.text(&stage.name("echo"), json!({}));
        assert_eq!(heard(&other, "notifications/message").len(), 0);
    });
}

#[test]
fn a_cancellation_ends_only_its_own_call() {
    everywhere(|stage| {
        let mock = stage.only(json!({}), json!({"share": "all"}));
        let ([quitter, stayer], gate) = ([(); 2].map(|()| stage.client()), stage.yard.path("gate"));
        let start = |client: &Client, who| {
            client.start_call(&stage.name("block"), json!({"until": gate, "who": who}))
        };
        let ids = [start(&quitter, "quitter"), start(&stayer, "stayer")];
        assert_eq!(ids[0], ids[1]);
        wait_until("both calls are open", || mock.calls("block").len() == 2);
        cancel(&stage, &quitter, &ids[0]);
        let notice = wait_for("the server hears of it", || mock.received("notifications/cancelled").pop());
        let mut calls = mock.calls("block").into_iter().map(|mut call| call["message"].take());
        let named = calls.find(|call| call["id"] == notice["message"]["params"]["requestId"]).unwrap();
        assert_eq!(named["params"]["arguments"]["who"], "quitter");
        stage.yard.write(&gate, "");
        assert!(text_of(&stayer.reply(&ids[1])["result"]).contains("pid"));
    });
}

#[test]
fn a_remote_server_is_cancelled_by_its_own_eras_rule() {
    everywhere(|stage| {
        let mock = stage.mock("a", json!({}));
        let remote = mock.listen();
        stage.apply(json!({"a": {"url": remote.url}}));
        let client = stage.client();
        let id = client.start_call(&stage.name("block"), json!({"until": stage.yard.path("never")}));
        mock.wait_call("block");
        cancel(&stage, &client, &id);
        let notices = || mock.received("notifications/cancelled").len();
        if stage.server_era == Era::Legacy {
            wait_until("a notification comes", || notices() == 1);
        } else {
            wait_until("the response is closed", || {
                json!(mock.events("hangup")).to_string().contains("block")
            });
            assert_eq!(notices(), 0);
        }
    });
}

#[test]
fn an_older_clients_closed_connection_cancels_nothing() {
    let stage = Stage::new(Transport::Merged, Era::Legacy, Era::Legacy);
    let mock = stage.only(json!({}), json!({}));
    let (client, gate) = (stage.client(), stage.yard.path("gate"));
    client.start_call("a-block", json!({"until": gate}));
    mock.wait_call("block");
    client.hang_up();
    client.text("a-echo", json!({}));
    stage.yard.write(gate, "");
    wait_until("the call ends", || stage.yard.server("a")["processes"][0]["openCalls"] == 0);
    assert_eq!(mock.received("notifications/cancelled").len(), 0);
}

#[test]
fn a_question_that_its_server_cancels_is_cancelled_at_the_client() {
    on_stages(
        |_, client, server| [client, server] == [Era::Legacy; 2],
        |stage| {
            let mock = stage.only(json!({"tools": ["withdraw"]}), json!({}));
            let (client, gate) = (stage.client_with(json!({"elicitation": {}})), stage.yard.path("gate"));
            let id = client.start_call(&stage.name("withdraw"), json!({"until": gate, "then": gate}));
            let question = client.expect("elicitation/create");
            stage.yard.write(gate, "");
            assert_eq!(client.expect("notifications/cancelled")["params"]["requestId"], question["id"]);
            assert_eq!(text_of(&client.reply(&id)["result"]), "withdrawn");
            assert!(mock.events("message").iter().all(|event| event["message"]["id"] != "withdrawn"));
        },
    );
}
