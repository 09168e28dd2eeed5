//! The client scenarios against the hub's upstream side.
//!
//! The suite starts a mock server for each, and runs a command with its URL. That command is the same test
//! again, which then plays the user: it puts the URL behind a hub, signs in when told to, and uses everything.

use std::env;

use yard_testkit::http::Request;
use yard_testkit::{Client, ClientOptions, Running, Value, Yard, json, offline};

use super::{REVISIONS, Suite};
use crate::yard;

/// A person gives up on a server that is never satisfied.
const MAX_SIGN_INS: usize = 3;

#[test]
fn the_older_revisions_scenarios_pass() {
    run_or_play(REVISIONS[0], 18);
}

#[test]
fn the_newer_revisions_scenarios_pass() {
    run_or_play(REVISIONS[1], 32);
}

fn run_or_play(revision: &'static str, scenarios: usize) {
    if env::var_os("MCP_CONFORMANCE_SCENARIO").is_some() {
        return play(revision, &env::args().next_back().unwrap());
    }
    let suite = Suite::install();
    offline(|| {
        let (yard, test, program) = (yard(), std::thread::current(), env::current_exe().unwrap());
        let line =
            format!("exec '{}' --exact --nocapture {} \"$1\"", program.display(), test.name().unwrap());
        let command = yard.script("play", &line);
        assert_eq!(
            suite.pass(&yard, "client", revision, &["--command", command.to_str().unwrap()]),
            scenarios
        );
    });
}

fn play(revision: &'static str, url: &str) {
    let context: Value =
        serde_json::from_str(&env::var("MCP_CONFORMANCE_CONTEXT").unwrap_or("{}".into())).unwrap();
    let mut oauth = json!({"clientMetadataUrl": "https://conformance-test.local/client-metadata.json"});
    if context["client_id"].is_string() {
        oauth = json!({"clientId": context["client_id"], "clientSecret": context["client_secret"]});
    }
    let mut yard = yard();
    if env::var("MCP_CONFORMANCE_SCENARIO").unwrap().starts_with("auth/client-credentials") {
        oauth["grant"] = json!("client_credentials");
        if let Some(key) = context["private_key_pem"].as_str() {
            (oauth["privateKey"], yard) = (json!("${KEY}"), yard.with_env("KEY", key));
        }
    }
    yard.servers(json!({"a": {"url": url, "oauth": oauth, "roots": true}}));
    let capabilities = json!({"elicitation": {}, "sampling": {}, "roots": {}});
    let client = yard.connect(ClientOptions { capabilities, ..revision.into() }, &["--server", "a"]);
    for sign_ins in 0.. {
        let is_refused = use_everything(&client, &context);
        let needs_login = is_refused || yard.server("a")["needsLogin"] == true;
        if !needs_login || sign_ins == MAX_SIGN_INS || !sign_in(&yard) {
            break;
        }
    }
}

#[allow(clippy::print_stderr, reason = "the suite keeps it with the scenario's results")]
fn sign_in(yard: &Yard) -> bool {
    let mut login = Running::start(&mut yard.command(&["login", "a", "--no-browser"]));
    yard_testkit::wait_until("login says what to do", || login.stderr().contains('\n'));
    if login.stderr().contains(", open ") {
        let consent = Request::get(&login.stderr_after(", open ")).send();
        login.write(format!("{}\n", consent.header("location").expect("a redirect")).as_bytes()).unwrap();
    }
    let output = login.finish();
    eprintln!("{}", output.stderr);
    !output.stdout.is_empty() || output.stderr.contains("the sign-in is stored")
}

/// Returns whether a call was refused for want of a sign-in.
fn use_everything(client: &Client, context: &Value) -> bool {
    let list =
        |kind: &str| client.result(&format!("{kind}/list"), json!({}))[kind].as_array().unwrap().clone();
    let tools = list("tools");
    let call_of =
        |tool: &Value| json!({"name": tool["name"], "arguments": arguments_for(&tool["inputSchema"])});
    let calls =
        context["toolCalls"].as_array().cloned().unwrap_or_else(|| tools.iter().map(call_of).collect());
    let call =
        |it: &Value| client.call_answering(it["name"].as_str().unwrap(), it["arguments"].clone(), fill_in);
    let replies: Vec<_> = calls.iter().map(call).collect();
    for resource in list("resources") {
        client.request("resources/read", json!({"uri": resource["uri"]}));
    }
    for prompt in list("prompts") {
        client.request("prompts/get", json!({"name": prompt["name"]}));
    }
    json!(replies).to_string().contains("needs a sign-in")
}

fn arguments_for(schema: &Value) -> Value {
    let example = |name: &str| match schema["properties"][name]["type"].as_str() {
        Some("number" | "integer") => json!(1),
        Some("boolean") => json!(true),
        _ => json!("text"),
    };
    let required = schema["required"].as_array().into_iter().flatten().filter_map(Value::as_str);
    Value::Object(required.map(|name| (name.into(), example(name))).collect())
}

/// Filling in a form's defaults is the client's part. The hub's is to carry them there and back.
fn fill_in(question: &Value) -> Value {
    let fields = question["params"]["requestedSchema"]["properties"].as_object().into_iter().flatten();
    let values =
        fields.map(|(name, field)| (name.clone(), field.get("default").cloned().unwrap_or(json!(true))));
    json!({"action": "accept", "content": Value::Object(values.collect())})
}
