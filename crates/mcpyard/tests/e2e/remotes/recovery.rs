//! What a refusal or a lost connection costs, and what the user is told.

use std::io::{self, Write};
use std::net::{Shutdown, TcpListener, TcpStream};

use yard_testkit::http::Request;
use yard_testkit::{Client, Era, Mock, Remote, assert_mentions, json, text_of};

use crate::yard;

fn response(status: &str, body: &str) -> String {
    format!("HTTP/1.1 {status}\r\nconnection: close\r\ncontent-type: application/json\r\n\r\n{body}")
}

fn end_last_session(mock: &Mock, remote: &Remote) {
    let last = mock.events("http").pop().unwrap();
    let session = last["headers"]["mcp-session-id"].as_str().unwrap();
    Request::new("DELETE", &remote.url).header("mcp-session-id", session).send();
}

#[test]
fn a_new_session_is_listed_again_and_its_client_told_while_an_open_call_finishes() {
    let yard = yard();
    let mock = yard.mock("a", json!({"era": "legacy"}));
    let remote = mock.listen();
    yard.servers(json!({"a": {"url": remote.url}}));
    let client = yard.connect(Era::Legacy, &[]);
    client.text("a-remember", json!({"value": 1}));
    let open = client.start_call("a-block", json!({"until": yard.path("go")}));
    mock.wait_call("block");
    let lists = mock.received("tools/list").len();
    end_last_session(&mock, &remote);

    let result = client.call("a-remember", json!({"value": 2}));
    assert_ne!(result["isError"], true, "{result}");
    assert_mentions(result, &["restarted"]);
    assert_eq!(mock.calls("remember").len(), 2);
    assert!(mock.received("tools/list").len() > lists);
    yard.write("go", "");
    let result = &client.reply(&open)["result"];
    assert_ne!(result["isError"], true, "{}", text_of(result));
}

#[test]
fn a_call_whose_own_error_sounds_like_a_lost_session_is_not_sent_again() {
    let yard = yard();
    let mock = yard.mock("a", json!({"era": "legacy"}));
    let remote = mock.listen();
    yard.servers(json!({"a": {"url": remote.url}}));
    let client = yard.connect(Era::Legacy, &[]);
    client.text("a-echo", json!({}));
    let handshakes = mock.received("initialize").len();
    for status in ["400 Bad Request", "404 Not Found", "500 Internal Server Error"] {
        let fault = response(status, r#"{"message":"browser session not found"}"#);
        assert_mentions(
            client.refusal("a-echo", json!({"http": fault})),
            &[status, "browser session not found"],
        );
    }
    assert_eq!((mock.events("fault").len(), mock.received("initialize").len()), (3, handshakes));
}

/// Carries connections to `port`, and stops listening when it gets a call of `block`. Returns its own port.
fn gate(port: u16) -> u16 {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let own = listener.local_addr().unwrap().port();
    std::thread::spawn(move || {
        let mut listener = Some(listener);
        while let Some(open) = &listener {
            let mut client = open.accept().unwrap().0;
            let mut source = io::BufReader::new(client.try_clone().unwrap());
            let Ok(head) = yard_testkit::http::Head::read(&mut source) else { continue };
            let body = io::read_to_string(head.body(source, 0)).unwrap();
            listener.take_if(|_| body.contains(r#""name":"block""#));
            let request = Request::new(&head.words[0], &format!("http://127.0.0.1:{port}/mcp"));
            let request =
                head.headers.iter().fold(request, |request, (name, value)| request.header(name, value));
            let mut server: TcpStream = request.body(body).start().unwrap();
            std::thread::spawn(move || {
                _ = io::copy(&mut server, &mut client).and_then(|_| client.flush());
                _ = client.shutdown(Shutdown::Write);
            });
        }
    });
    own
}

#[test]
fn one_failed_connect_spares_the_calls_that_are_open() {
    let yard = yard();
    let mock = yard.mock("a", json!({"era": "modern"}));
    let remote = mock.listen();
    yard.servers(json!({"a": {"url": format!("http://127.0.0.1:{}/mcp", gate(remote.port))}}));
    let client = yard.connect(Era::Modern, &[]);
    let open = client.start_call("a-block", json!({"until": yard.path("go")}));
    mock.wait_call("block");
    assert_mentions(client.refusal("a-echo", json!({})), &["did not get the request", "cannot be reached"]);
    assert_eq!(yard.server("a")["state"], "ready");
    yard.write("go", "");
    let result = &client.reply(&open)["result"];
    assert_ne!(result["isError"], true, "{}", text_of(result));
}

#[test]
fn a_wrong_key_shows_the_servers_answer_and_asks_for_no_login() {
    let yard = yard();
    let fault = response("401 Unauthorized", r#"{"error":{"message":"The key a-wrong-key was revoked"}}"#);
    let remote = yard.mock("a", json!({"httpFault": fault})).listen();
    yard.servers(json!({"a": {"url": remote.url, "headers": {"X-Api-Key": "a-wrong-key"}}}));
    let _client = yard.connect(Era::Legacy, &[]);
    let server = yard.wait_state("a", "failed");
    assert_mentions(
        &server["error"],
        &["401", "The key [secret] was revoked", "Check the key in its `headers`"],
    );
    assert_eq!(server["needsLogin"], false);
}

#[test]
fn a_local_server_that_exits_after_refusing_our_revision_is_offered_an_older_one() {
    let yard = yard();
    let mock = yard.mock("a", json!({"era": "legacy", "revision": "2025-06-18"}));
    let script = format!(
        r#"read -r line
case $line in *'"2025-06-18"'*) {{ echo "$line"; cat; }} | {}; exit ;; esac
id=${{line#*'"id":'}}
echo '{{"jsonrpc":"2.0","id":'"${{id%%,*}}"',"error":{{"code":-32602,"message":"Unsupported protocol version"}}}}'"#,
        mock.exec_line()
    );
    yard.servers(json!({"a": {"command": yard.script("picky", &script)}}));
    assert_eq!(yard.connect(Era::Legacy, &[]).text("a-echo", json!({})), "{}");
}

#[test]
fn a_session_reaches_a_remote_server_through_its_own_proxy() {
    let yard = yard();
    let proxy = yard.mock("a", json!({}));
    let address = proxy.listen();
    yard.servers(json!({"a": {"url": "http://server.invalid/mcp"}}));
    let _hub = yard.serve(&[]);
    let mut connect = yard.command(&["connect"]);
    let client =
        Client::stdio(connect.env("http_proxy", format!("http://127.0.0.1:{}", address.port)), Era::Legacy);
    client.tools();
    assert_eq!(proxy.events("http")[0]["headers"]["host"], "server.invalid");
}
