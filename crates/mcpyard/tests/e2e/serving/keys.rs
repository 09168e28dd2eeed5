//! Who may use the HTTP endpoints, and for what.

use std::fs;
use std::path::Path;

use yard_testkit::http::Request;
use yard_testkit::{Client, ClientOptions, Era, Hub, Running, assert_mentions, json, wait_for};

use crate::yard;

fn status_of_a_list(hub: &Hub, path: &str, token: Option<&str>) -> u16 {
    let client = hub.client(path, token, ClientOptions { handshake: false, ..Era::Modern.into() });
    client.post(&client.message("tools/list", json!({})).to_string()).send().status
}

fn sorted_tools(client: &Client) -> Vec<String> {
    let mut tools = client.tools();
    tools.sort();
    tools
}

fn any_file_has(path: &Path, text: &str) -> bool {
    let mut inside = fs::read_dir(path).into_iter().flatten();
    inside.any(|entry| any_file_has(&entry.unwrap().path(), text))
        || (path.is_file() && String::from_utf8_lossy(&fs::read(path).unwrap()).contains(text))
}

#[test]
fn every_request_needs_a_key_also_on_loopback() {
    let yard = yard();
    yard.only_mock(json!({}), json!({}));
    let hub = yard.serve(&[]);
    assert_eq!(status_of_a_list(&hub, "/mcp", None), 401, "having no keys opens nothing");
    let token = yard.key("laptop", &[]);
    for path in ["/mcp", "/mcp/a", "/mcp/unknown"] {
        for wrong in [None, Some(""), Some(&token[..token.len() - 1]), Some(&format!("{token}0"))] {
            assert_eq!(status_of_a_list(&hub, path, wrong), 401, "{path} with {wrong:?}");
        }
        for verb in ["GET", "DELETE"] {
            let response = Request::new(verb, &hub.url(path)).send();
            assert_eq!(response.status, 401);
            assert_mentions(response.header("www-authenticate").unwrap(), &["Bearer"]);
        }
    }
    assert_eq!(status_of_a_list(&hub, "/mcp/a", Some(&token)), 200);
    assert_eq!(Request::get(&hub.url("/healthz")).send().status, 200);
}

#[test]
fn a_session_id_stands_in_for_no_key() {
    let yard = yard();
    yard.only_mock(json!({}), json!({}));
    let (owner, other, hub) = (yard.key("owner", &[]), yard.key("other", &[]), yard.serve(&[]));
    let client = hub.client("/mcp", Some(&owner), Era::Legacy);
    let list = client.post(&client.message("tools/list", json!({})).to_string());
    assert_eq!(list.clone().without("authorization").send().status, 401);
    assert_eq!(list.clone().bearer(&other).send().status, 404);
    assert_eq!(list.send().status, 200);
}

#[test]
fn a_token_is_shown_once_and_kept_nowhere() {
    let yard = yard();
    yard.only_mock(json!({}), json!({}));
    let hub = yard.serve(&[]);
    let printed = yard.ok(&["key", "create", "laptop"]);
    let token = printed.strip_suffix('\n').unwrap();
    assert!(token.len() >= 32 && !token.contains(char::is_whitespace), "{printed:?}");
    hub.client("/mcp", Some(token), Era::Legacy).text("a-echo", json!({}));
    status_of_a_list(&hub, "/mcp", Some(&format!("{token}0")));

    let listed = yard.ok(&["key", "list"]);
    assert_mentions(&listed, &["laptop"]);
    let shown = [listed, yard.ok(&["logs"]), yard.status().to_string(), hub.stop().stderr].concat();
    assert!(!shown.contains(token), "{shown}");
    assert!(any_file_has(&yard.data(), "laptop") && !any_file_has(&yard.data(), token));
}

#[test]
fn a_scope_holds_for_lists_and_calls_on_every_endpoint() {
    let yard = yard();
    let options =
        json!({"tools": ["read_one", "read_secret", "write"], "prompts": ["p"], "resources": ["m://1"]});
    let (inside, outside) = (yard.mock("a", options.clone()), yard.mock("b", options));
    yard.servers(json!({"a": inside.entry(), "b": outside.entry()}));
    let token = yard.key("reader", &["--servers", "a", "--allow", "*-read_*", "--deny", "a-*secret"]);
    let hub = yard.serve(&[]);
    for era in Era::BOTH {
        for (path, prefix) in [("/mcp", "a-"), ("/mcp/a", "")] {
            let client = hub.client(path, Some(&token), era);
            assert_eq!(sorted_tools(&client), [format!("{prefix}read_one")]);
            assert_eq!(client.result("prompts/list", json!({}))["prompts"].as_array().unwrap().len(), 1);
            client.text(&format!("{prefix}read_one"), json!({}));
            for tool in [&format!("{prefix}read_secret"), &format!("{prefix}write"), "b-read_one"] {
                client.refusal(tool, json!({}));
            }
            assert!(client.request("prompts/get", json!({"name": "b-p"}))["error"].is_object());
        }
    }
    assert_eq!(status_of_a_list(&hub, "/mcp/b", Some(&token)), 404, "as for a server that does not exist");
    assert_eq!(inside.received("tools/call").len(), 4);
    assert!(outside.received("tools/call").is_empty() && outside.received("prompts/get").is_empty());
}

#[test]
fn a_glob_holds_for_a_tool_that_was_renamed() {
    let yard = yard();
    let mock = yard.only_mock(json!({"tools": ["files.delete", "files.read"]}), json!({}));
    let (full, limited) = (yard.key("full", &[]), yard.key("limited", &["--deny", "a-files.delete"]));
    let hub = yard.serve(&[]);
    let renamed = sorted_tools(&hub.client("/mcp", Some(&full), Era::Modern));
    let client = hub.client("/mcp", Some(&limited), Era::Modern);
    assert_eq!(client.tools(), renamed[1..]);
    client.refusal(&renamed[0], json!({}));
    assert!(mock.received("tools/call").is_empty());
}

#[test]
fn revoking_refuses_the_next_request_and_closes_open_streams() {
    let yard = yard();
    let mock = yard.only_mock(json!({}), json!({}));
    let (lost, kept, hub) = (yard.key("lost", &[]), yard.key("kept", &[]), yard.serve(&[]));
    let clients = Era::BOTH.map(|era| hub.client("/mcp", Some(&lost), era));
    clients.iter().for_each(|client| client.listen());
    let calls = clients.each_ref().map(|it| it.start_call("a-block", json!({"until": yard.path("never")})));
    wait_for("both calls have arrived", || (mock.calls("block").len() == 2).then_some(()));
    let pid = mock.wait_call("block");

    yard.ok(&["key", "revoke", "lost"]);
    assert_eq!(status_of_a_list(&hub, "/mcp", Some(&lost)), 401);
    assert_eq!(status_of_a_list(&hub, "/mcp", Some(&kept)), 200);
    for (client, call) in clients.iter().zip(&calls) {
        let ended = client.reply(call);
        assert!(ended["error"]["message"].as_str().is_some_and(|it| it.contains("revoked")), "{ended}");
        client.take("the end of the stream", |message| message["method"].is_null());
    }
    yard_testkit::process::wait_gone(pid);
}

#[test]
fn only_a_first_serve_at_a_terminal_makes_a_key() {
    let yard = yard();
    yard.serve(&[]).stop().success();
    assert_eq!(yard.run(&["key", "list", "--json"]).success().json(), json!([]));

    let at_a_terminal = || {
        let mut python = yard.program("python3");
        python.args(["-c", "import pty, sys; pty.spawn(sys.argv[1:])", env!("CARGO_BIN_EXE_mcpyard")]);
        let process = Running::start(python.args(["serve", "--port", "0"]));
        let origin = wait_for("it says how to connect", || {
            let screen = process.stdout();
            let origin = screen.split_once("listening on ")?.1.split_once(char::is_whitespace)?.0;
            screen.contains("Bearer").then(|| origin.to_owned())
        });
        Hub { process, origin }
    };
    let working_tokens = |mut hub: Hub| {
        yard.status();
        let screen = hub.process.stdout();
        let words = screen.split(|letter: char| !letter.is_ascii_alphanumeric() && !"_-".contains(letter));
        let works = |word: &&str| word.len() >= 32 && status_of_a_list(&hub, "/mcp", Some(word)) == 200;
        let tokens: Vec<String> = words.filter(works).map(Into::into).collect();
        yard.ok(&["stop"]);
        hub.process.finish();
        tokens
    };
    let tokens = working_tokens(at_a_terminal());
    assert!(!tokens.is_empty() && !any_file_has(&yard.data(), &tokens[0]));
    assert_eq!(working_tokens(at_a_terminal()), [""; 0]);
}

#[test]
fn keys_that_change_while_the_hub_starts_take_effect() {
    let yard = yard();
    let (revoked, seal) = (yard.key("old", &[]), yard.data().join("seal.json"));
    // The hub reads its seal after its keys, and before its socket listens.
    assert!(yard.program("mkfifo").arg(&seal).status().unwrap().success());
    let (hub, created) = std::thread::scope(|scope| {
        let hub = scope.spawn(|| yard.serve(&[]));
        let pause = fs::File::create(&seal).unwrap();
        yard.ok(&["key", "revoke", "old"]);
        let created = yard.key("new", &[]);
        drop(pause);
        (hub.join().unwrap(), created)
    });
    assert_eq!(status_of_a_list(&hub, "/mcp", Some(&revoked)), 401);
    assert_eq!(status_of_a_list(&hub, "/mcp", Some(&created)), 200);
}

#[test]
fn an_allow_glob_keeps_a_key_from_other_servers_and_any_glob_from_unknown_methods() {
    let yard = yard();
    let mock = yard.mock("a", json!({"prompts": ["p"], "resources": ["m://1"]}));
    let other = yard.mock("b", json!({"prompts": ["p"], "resources": ["m://of-b"]}));
    yard.servers(json!({"a": mock.entry(), "b": other.entry()}));
    let (narrow, hub) = (yard.key("narrow", &["--allow", "a-echo"]), yard.serve(&[]));
    let client = hub.client("/mcp", Some(&narrow), Era::Legacy);
    client.result("prompts/get", json!({"name": "a-p"}));
    for (method, params) in
        [("prompts/get", json!({"name": "b-p"})), ("resources/read", json!({"uri": "m://of-b"}))]
    {
        assert!(client.request(method, params)["error"].is_object(), "{method}");
    }
    assert_eq!(status_of_a_list(&hub, "/mcp/b", Some(&narrow)), 404);

    for token in [narrow, yard.key("denying", &["--deny", "crash"])] {
        assert_eq!(
            hub.client("/mcp/a", Some(&token), Era::Legacy).request("x/wipe", json!({}))["error"]["code"],
            -32601
        );
    }
    assert!(mock.received("x/wipe").is_empty());
}

#[test]
fn a_deny_holds_under_each_name_of_a_tool_and_a_new_key_shows_what_it_reaches() {
    let yard = yard();
    let mock = yard.only_mock(json!({"tools": ["echo", "delete_all", "drop.table"]}), json!({}));
    let hub = yard.serve(&[]);
    let altered = yard.connect(Era::Legacy, &[]).tools().pop().unwrap();
    for (number, deny) in
        [format!("delete_*,{altered}"), "a-delete_all, a-drop.*".into(), "mcp__a__delete_all,*-drop_*".into()]
            .iter()
            .enumerate()
    {
        let made = yard.run(&["key", "create", &number.to_string(), "--deny", deny]).success();
        assert!(
            made.stderr.contains("a: 1 of 3 tools: echo") && !made.stderr.contains("warning"),
            "{}",
            made.stderr
        );
        let client = hub.client("/mcp/a", Some(made.stdout.trim()), Era::Legacy);
        assert_eq!(client.tools(), ["echo"]);
        client.refusal("drop.table", json!({}));
    }
    assert!(mock.calls("drop.table").is_empty());
    let made = yard.run(&["key", "create", "typo", "--deny", "remove_*", "--allow", "echo"]).success();
    assert_mentions(
        made.stderr,
        &["deny remove_* matches no tool", "allow echo matches no tool", "reaches no server"],
    );
}
