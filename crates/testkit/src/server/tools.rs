//! The basic tools. Each comment gives the arguments.

use std::io::Write;
use std::path::Path;
use std::time::Duration;

use serde_json::{Value, json};

use super::protocol::page;
use super::startup::{identity, wait_for_file};
use super::{Exchange, Reply, TOOLS, Tool};

pub const BASIC: &[Tool] = &[
    // Anything: comes back byte for byte, as the text and as `structuredContent`.
    Tool { name: "echo", read_only: true, run: echo },
    // `result`: the text to send as the result.
    Tool { name: "raw", read_only: true, run: |call| Reply::Raw(call.text_argument("result").into()) },
    // Gives `pid`, `parent`, `label`, `args`, `cwd` and `env`.
    Tool { name: "whoami", read_only: true, run: |call| Reply::text(identity(call.server)) },
    // `value`: is added to a list in memory. Both give `pid` and `values`.
    Tool { name: "remember", read_only: false, run: remember },
    Tool { name: "recall", read_only: true, run: remember },
    // `ms`
    Tool { name: "sleep", read_only: true, run: sleep },
    // `until`: a file to wait for.
    Tool { name: "block", read_only: true, run: block },
    // `steps`, `ms` between them.
    Tool { name: "progress", read_only: true, run: progress },
    // `data`, `level`: sent as a log message. `stderr`: written there.
    Tool { name: "log", read_only: true, run: log },
    // `stderr`
    Tool { name: "crash", read_only: true, run: crash },
    // `tools`, `prompts`, `resources` or any other option. A changed list is announced.
    Tool { name: "change", read_only: false, run: change },
    // `uri`: is announced as updated.
    Tool { name: "touch", read_only: true, run: touch },
    // `count`
    Tool {
        name: "bytes",
        read_only: true,
        run: |call| Reply::text("x".repeat(number(call, "count") as usize)),
    },
    // `name`, `line`: appended beside `beside`, or else the option of that name. Gives the whole file.
    Tool { name: "append", read_only: false, run: append },
    // These three give the client's answer.
    Tool { name: "elicit", read_only: true, run: elicit },
    Tool { name: "sample", read_only: true, run: sample },
    Tool { name: "roots", read_only: true, run: |call| call.ask("roots/list", json!({})) },
];

fn behaviour(name: &Value) -> Option<&'static Tool> {
    TOOLS.iter().copied().flatten().find(|tool| name == tool.name)
}

/// Each listed tool, with its behaviour.
fn listed(exchange: &Exchange) -> Vec<(Value, &'static Tool)> {
    let chosen = exchange.server.option("tools").as_array().cloned();
    let chosen = chosen.unwrap_or_else(|| BASIC.iter().map(|tool| tool.name.into()).collect());
    let further =
        (0..exchange.server.option("manyTools").as_u64().unwrap_or(0)).map(|n| format!("tool_{n}").into());
    let describe = |entry: Value| {
        let mut entry = if let Value::Object(entry) = entry {
            entry
        } else {
            [("name".into(), entry)].into_iter().collect()
        };
        let tool =
            behaviour(&entry.shift_remove("does").unwrap_or(entry["name"].clone())).unwrap_or(&BASIC[0]);
        entry.entry("description").or_insert(format!("Behaves as {}.", tool.name).into());
        entry.entry("inputSchema").or_insert(json!({"type": "object"}));
        entry.entry("annotations").or_insert(json!({"readOnlyHint": tool.read_only}));
        (entry.into(), tool)
    };
    chosen.into_iter().chain(further).map(describe).collect()
}

pub fn list(exchange: &Exchange) -> Reply {
    if let Value::String(gate) = exchange.server.option("listGate") {
        wait_for_file(&gate);
    }
    match exchange.server.option("rawTools") {
        Value::String(tools) => spliced(exchange, json!({"tools": "SPLICE"}), &tools),
        _ => page(exchange, "tools", listed(exchange).into_iter().map(|(entry, _)| entry).collect()),
    }
}

pub fn call(exchange: &Exchange) -> Reply {
    let name = &exchange.params()["name"];
    let tool = match exchange.server.option("rawTools") {
        Value::String(_) => behaviour(name).or(BASIC.first()),
        _ => listed(exchange).into_iter().find(|(entry, _)| entry["name"] == *name).map(|(_, tool)| tool),
    };
    tool.map_or_else(|| Reply::error(-32602, "Unknown tool"), |tool| (tool.run)(exchange))
}

/// `result`, with `raw` in the place of its first `"SPLICE"`.
fn spliced(exchange: &Exchange, result: Value, raw: &str) -> Reply {
    Reply::Raw(exchange.with_era_fields(result).to_string().replacen("\"SPLICE\"", raw, 1))
}

fn number(call: &Exchange, name: &str) -> u64 {
    call.argument(name).as_u64().unwrap_or(0)
}

fn echo(call: &Exchange) -> Reply {
    let arguments = call.raw_at(&["params", "arguments"]).unwrap_or("{}");
    let result = json!({"structuredContent": "SPLICE", "content": [{"type": "text", "text": arguments}]});
    spliced(call, result, &arguments.replace(['\n', '\r'], " "))
}

fn remember(call: &Exchange) -> Reply {
    let mut memory = call.server.memory.lock();
    let values = memory.entry("values".into()).or_insert(json!([]));
    values.as_array_mut().unwrap().extend(call.params()["arguments"].get("value").cloned());
    Reply::text(json!({"pid": std::process::id(), "values": values}))
}

fn sleep(call: &Exchange) -> Reply {
    std::thread::sleep(Duration::from_millis(number(call, "ms")));
    Reply::text("slept")
}

fn block(call: &Exchange) -> Reply {
    wait_for_file(call.text_argument("until"));
    Reply::text(json!({"pid": std::process::id()}))
}

fn progress(call: &Exchange) -> Reply {
    let (token, steps) = (&call.params()["_meta"]["progressToken"], number(call, "steps"));
    for step in 1..=steps {
        if !token.is_null() {
            call.notify(
                "notifications/progress",
                json!({"progressToken": token, "progress": step, "total": steps}),
            );
        }
        sleep(call);
    }
    Reply::text("done")
}

fn log(call: &Exchange) -> Reply {
    if let Some(text) = call.argument("stderr").as_str() {
        let _ = writeln!(std::io::stderr(), "{text}");
    }
    let wanted = !call.is_modern() || call.params()["_meta"]["io.modelcontextprotocol/logLevel"].is_string();
    if wanted && !call.argument("data").is_null() {
        let level = call.argument("level").as_str().unwrap_or("info");
        call.notify("notifications/message", json!({"level": level, "data": call.argument("data")}));
    }
    Reply::text("logged")
}

fn crash(call: &Exchange) -> Reply {
    log(call);
    std::process::exit(3)
}

fn change(call: &Exchange) -> Reply {
    for (option, value) in call.params()["arguments"].as_object().into_iter().flatten() {
        call.server.set_option(option, value.clone());
        if ["tools", "prompts", "resources"].contains(&option.as_str()) {
            call.server.broadcast(&format!("notifications/{option}/list_changed"), json!({}));
        }
    }
    Reply::text("changed")
}

fn touch(call: &Exchange) -> Reply {
    call.server.broadcast("notifications/resources/updated", json!({"uri": call.argument("uri")}));
    Reply::text("touched")
}

fn append(call: &Exchange) -> Reply {
    let default = call.server.option("beside");
    let beside = call.argument("beside").as_str().or(default.as_str()).unwrap_or("cwd");
    let path = Path::new(beside).with_file_name(call.text_argument("name"));
    if let Some(line) = call.argument("line").as_str() {
        let mut file = std::fs::File::options().create(true).append(true).open(&path).unwrap();
        file.write_all(format!("{line}\n").as_bytes()).unwrap();
    }
    Reply::text(std::fs::read_to_string(path).unwrap_or_default())
}

fn elicit(call: &Exchange) -> Reply {
    let schema = json!({"type": "object", "properties": {"answer": {"type": "string"}}});
    call.ask(
        "elicitation/create",
        json!({"message": call.text_argument("message"), "requestedSchema": schema}),
    )
}

fn sample(call: &Exchange) -> Reply {
    let message = json!({"role": "user", "content": {"type": "text", "text": call.text_argument("message")}});
    call.ask("sampling/createMessage", json!({"messages": [message], "maxTokens": 10}))
}
