//! Tasks, within an era and across both.

use yard_testkit::{Client, Era, Mock, Value, assert_mentions, json, wait_until};

use super::notices::cancel;
use super::{Stage, Transport, link_to, on_stages, parsed, read};

fn with_tasks() -> Value {
    let begin = json!({"name": "begin", "execution": {"taskSupport": "required"}});
    let offered = json!({"tasks": {"requests": {"tools": {"call": {}}}}, "extensions": extension()});
    json!({"tools": [begin, "finish", "whoami"], "resources": ["doc://report"], "capabilities": offered})
}

fn extension() -> Value {
    json!({"io.modelcontextprotocol/tasks": {}})
}

fn able(stage: &Stage) -> Client {
    stage.client_with(json!({"extensions": extension(), "elicitation": {}}))
}

/// Gives the `params` that name the new task.
fn begin(client: &Client, tool: &str) -> Value {
    let mut params = json!({"name": tool, "arguments": {"result": link_to("doc://report")}});
    if client.era() == Era::Legacy {
        params["task"] = json!({});
    }
    let result = client.result("tools/call", params);
    json!({"taskId": result.get("task").unwrap_or(&result)["taskId"].as_str().unwrap()})
}

fn result_of(client: &Client, task: Value) -> Value {
    match client.era() {
        Era::Legacy => client.result("tasks/result", task),
        Era::Modern => client.result("tasks/get", task)["result"].take(),
    }
}

#[test]
fn a_task_is_its_own_clients_and_tells_of_its_end() {
    on_stages(
        |_, client, server| client == server,
        |stage| {
            stage.only(with_tasks(), json!({}));
            let [client, other] = [(); 2].map(|()| able(&stage));
            let task = begin(&client, &stage.name("begin"));
            assert_eq!(client.result("tasks/get", task.clone())["status"], "working");
            assert_mentions(other.request("tasks/get", task.clone()), &["Unknown task"]);
            let notification = if client.era() == Era::Legacy {
                let listed = |client: &Client| {
                    client.result("tasks/list", json!({}))["tasks"].as_array().unwrap().len()
                };
                assert_eq!([listed(&client), listed(&other)], [1, 0]);
                client.listen();
                "notifications/tasks/status"
            } else {
                client.send(
                    "subscriptions/listen",
                    json!({"notifications": {"taskIds": [task["taskId"], "other"]}}),
                );
                let granted = client.expect("notifications/subscriptions/acknowledged");
                assert_eq!(granted["params"]["notifications"], json!({"taskIds": [task["taskId"]]}));
                "notifications/tasks"
            };
            client.text(&stage.name("finish"), json!({}));
            let told = client.expect(notification)["params"].take();
            assert_eq!([&told["taskId"], &told["status"]], [&task["taskId"], &json!("completed")]);
            assert_eq!(result_of(&client, task)["content"], link_to("doc://report")["content"]);
        },
    );
}

#[test]
fn two_servers_tasks_with_the_same_id_each_reach_their_own_process() {
    on_stages(
        |transport, client, server| transport != Transport::Single && client == server,
        |stage| {
            stage.twins(with_tasks());
            let client = able(&stage);
            let [first, second] = ["a", "b"].map(|server| {
                let task = begin(&client, &format!("{server}-begin"));
                let state = client.result("tasks/get", task.clone());
                assert_eq!(state["taskId"], task["taskId"]);
                assert_eq!(parsed(&state["statusMessage"]), client.pid(&format!("{server}-whoami")));
                task
            });
            client.result("tasks/cancel", first.clone());
            client.text("b-finish", json!({}));
            assert_eq!(client.result("tasks/get", first)["status"], "cancelled");
            assert_eq!(
                read(&client, &result_of(&client, second)["content"][0]["uri"]),
                json!(["b", "doc://report"])
            );
        },
    );
}

#[test]
fn across_eras_a_task_becomes_an_ordinary_call_with_its_questions() {
    on_stages(
        |_, client, server| client != server,
        |stage| {
            let mock = stage.only(with_tasks(), json!({"share": "all"}));
            let (client, tool) = (stage.client_with(json!({"elicitation": {}})), stage.name("begin"));
            let id = client.start_call(&tool, json!({"result": link_to("doc://report")}));
            wait_until("the task begins", || mock.events("task").len() == 1);
            client.text(&stage.name("finish"), json!({}));
            assert_eq!(client.reply(&id)["result"]["content"], link_to("doc://report")["content"]);

            let reply = client.call_answering(
                &tool,
                json!({"question": "Sure?"}),
                |question| json!({"action": "accept", "content": {"to": question["params"]["message"]}}),
            );
            assert_eq!(parsed(&reply["result"]["content"][0]["text"])["content"]["to"], "Sure?");
            assert_eq!(mock.received("tasks/cancel").len(), 0);
        },
    );
}

#[test]
fn such_a_call_outlasts_its_timeout_only_while_its_task_makes_progress() {
    on_stages(
        |transport, client, server| transport == Transport::Merged && client != server,
        |stage| {
            let mut restless = with_tasks();
            restless["restlessTasks"] = true.into();
            let [a, b] = [stage.mock("a", restless), stage.mock("b", with_tasks())];
            let entry = |mock: &Mock| mock.entry_with(json!({"callTimeout": "2s", "share": "all"}));
            stage.apply(json!({"a": entry(&a), "b": entry(&b)}));
            let (client, arguments) = (stage.client(), json!({"result": {"content": []}}));
            let params = json!({"name": "a-begin", "arguments": arguments, "_meta": {"progressToken": 1}});
            let id = client.send("tools/call", params);
            client.expect("notifications/progress");
            assert_mentions(client.refusal("b-begin", json!({})), &["callTimeout of 2s"]);
            client.text("a-finish", json!({}));
            assert_eq!(client.reply(&id)["result"]["content"], json!([]));
        },
    );
}

#[test]
fn cancelling_such_a_call_cancels_its_task() {
    on_stages(
        |_, client, server| client != server,
        |stage| {
            let (mock, client) = (stage.only(with_tasks(), json!({})), stage.client());
            let id = client.start_call(&stage.name("begin"), json!({}));
            let follow_up = if stage.server_era == Era::Legacy { "tasks/result" } else { "tasks/get" };
            wait_until("the hub waits for the task", || !mock.received(follow_up).is_empty());
            cancel(&stage, &client, &id);
            wait_until("the task is cancelled", || mock.received("tasks/cancel").len() == 1);
        },
    );
}
