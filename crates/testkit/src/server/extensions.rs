//! Tasks in both eras, a custom method, and input requests that are cancelled.
//!
//! With the option `restlessTasks`, a task reports another `statusMessage` each time.

use serde_json::{Value, json};

use super::startup::wait_for_file;
use super::{Exchange, Reply, Tool};
use crate::{SUBSCRIPTION_KEY, wait_until};

const TASKS: &str = "io.modelcontextprotocol/tasks";

pub const TOOLS: &[Tool] = &[
    // Runs only as a task, which every process names `task-1`. It works until `finish`, and ends with `result`.
    // With `question`, it asks that, and ends with the answer.
    Tool { name: "begin", read_only: true, run: begin },
    Tool { name: "finish", read_only: true, run: finish },
    // `until`: a file. Asks a question, and cancels it once the file exists. `then`: a file to wait for next.
    Tool { name: "withdraw", read_only: true, run: withdraw },
    // `line`: is sent in the place of a message.
    Tool { name: "chatter", read_only: true, run: chatter },
    // Asks the user to visit a URL first, as the client's era does.
    Tool { name: "visit", read_only: true, run: visit },
];

pub fn answer(exchange: &Exchange) -> Option<Reply> {
    let (method, params) = (exchange.method(), exchange.params());
    if method == "example.com/reflect" {
        return Some(Reply::Result(json!({"label": exchange.server.option("label"), "got": params})));
    }
    let verb = method.strip_prefix("tasks/")?;
    if load(exchange, "status").is_null() || params["taskId"] != "task-1" {
        return Some(Reply::error(-32602, "Unknown task"));
    }
    match verb {
        "result" if load(exchange, "status") == "input_required" => {
            return Some(exchange.ask("elicitation/create", form(load(exchange, "question"))));
        }
        "result" => {
            wait_until("the task ends", || load(exchange, "status") != "working");
            return Some(Reply::Result(load(exchange, "result")));
        }
        "update" => {
            let text = params["inputResponses"]["question"].to_string();
            save(exchange, "result", json!({"content": [{"type": "text", "text": text}]}));
            save(exchange, "status", "completed".into());
        }
        "cancel" => save(exchange, "status", "cancelled".into()),
        _ => {}
    }
    Some(Reply::Result(if exchange.is_modern() && verb != "get" { json!({}) } else { task(exchange) }))
}

fn load(exchange: &Exchange, name: &str) -> Value {
    exchange.server.memory.lock().get(name).cloned().unwrap_or_default()
}

fn save(exchange: &Exchange, name: &str, value: Value) {
    exchange.server.memory.lock().insert(name.into(), value);
}

fn form(message: Value) -> Value {
    json!({"message": message, "requestedSchema": {"type": "object", "properties": {}}})
}

fn task(exchange: &Exchange) -> Value {
    let (status, time) = (load(exchange, "status"), "2026-01-01T00:00:00Z");
    let mut task = json!({"taskId": "task-1", "status": status, "createdAt": time, "lastUpdatedAt": time});
    task["statusMessage"] = std::process::id().to_string().into();
    if exchange.server.flag("restlessTasks") {
        task["statusMessage"] = format!("{:?}", std::time::Instant::now()).into();
    }
    task[if exchange.is_modern() { "ttlMs" } else { "ttl" }] = 600_000.into();
    task[if exchange.is_modern() { "pollIntervalMs" } else { "pollInterval" }] = 50.into();
    if exchange.is_modern() && status == "completed" {
        task["result"] = load(exchange, "result");
    } else if exchange.is_modern() && status == "input_required" {
        let params = form(load(exchange, "question"));
        task["inputRequests"] = json!({"question": {"method": "elicitation/create", "params": params}});
    }
    task
}

fn begin(call: &Exchange) -> Reply {
    let declared = &call.params()["_meta"]["io.modelcontextprotocol/clientCapabilities"];
    if call.is_modern() && declared["extensions"][TASKS].is_null() {
        let data = json!({"requiredCapabilities": {"extensions": {TASKS: {}}}});
        return Reply::Error(json!({"code": -32021, "message": "It needs tasks", "data": data}));
    }
    if !call.is_modern() && call.params()["task"].is_null() {
        return Reply::error(-32601, "It needs a task");
    }
    ["result", "question"].into_iter().for_each(|name| save(call, name, call.argument(name).clone()));
    save(
        call,
        "status",
        if call.argument("question").is_null() { "working" } else { "input_required" }.into(),
    );
    let mut task = task(call);
    call.server.record("task", json!({}));
    if !call.is_modern() {
        return Reply::Result(json!({"task": task}));
    }
    task["resultType"] = "task".into();
    Reply::Result(task)
}

fn finish(call: &Exchange) -> Reply {
    save(call, "status", "completed".into());
    if !call.is_modern() {
        call.notify("notifications/tasks/status", task(call));
    }
    for listener in call.peer.listeners.lock().iter().filter(|it| it.filter["taskIds"] == json!(["task-1"])) {
        let mut params = task(call);
        params["_meta"][SUBSCRIPTION_KEY] = listener.id.clone();
        listener
            .sink
            .send(&json!({"jsonrpc": "2.0", "method": "notifications/tasks", "params": params}).to_string());
    }
    Reply::text("finished")
}

fn visit(call: &Exchange) -> Reply {
    let mut page = json!({"mode": "url", "url": "https://example.com/pay", "message": "Pay first"});
    if call.is_modern() {
        return call.ask("elicitation/create", page);
    }
    if call.server.memory.lock().insert("visited".into(), true.into()).is_some() {
        return Reply::text("accepted");
    }
    page["elicitationId"] = "page-1".into();
    Reply::Error(json!({"code": -32042, "message": "Visit the page", "data": {"elicitations": [page]}}))
}

fn chatter(call: &Exchange) -> Reply {
    call.sink.send(call.text_argument("line"));
    Reply::text("said")
}

fn withdraw(call: &Exchange) -> Reply {
    let params = form("Still there?".into());
    let question =
        json!({"jsonrpc": "2.0", "id": "withdrawn", "method": "elicitation/create", "params": params});
    call.sink.send(&question.to_string());
    wait_for_file(call.text_argument("until"));
    call.notify("notifications/cancelled", json!({"requestId": "withdrawn"}));
    wait_for_file(call.text_argument("then"));
    Reply::text("withdrawn")
}
