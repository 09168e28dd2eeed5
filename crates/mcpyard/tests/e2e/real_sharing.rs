//! Real stateful servers under default settings.

use std::io::{BufReader, Write};
use std::net::TcpListener;
use std::time::Duration;

use yard_testkit::http::Head;
use yard_testkit::third_party::tool;
use yard_testkit::{Client, Era, Running, Value, Yard, assert_mentions, at_once, json};

use crate::yard;

/// Has a hub install the one server, and leaves nothing running. No later command knows of a registry.
fn install(yard: &Yard, name: &str, entry: Value) {
    yard.servers(json!({name: entry}));
    let mut tools = yard.command(&["tools", name]);
    tools.envs(yard_testkit::third_party::registry_variables());
    Running::start(&mut tools).finish_within(Duration::from_secs(600)).success();
    yard.ok(&["stop"]);
}

#[test]
fn twenty_sessions_writing_to_server_memory_lose_no_write() {
    let yard = yard();
    let package = json!({"npm": "@modelcontextprotocol/server-memory", "version": "2026.8.31"});
    install(&yard, "memory", json!({"package": package}));
    let clients = at_once(20, |number| {
        let client = yard.connect(Era::BOTH[number % 2], &[]);
        let write = |n| {
            let entity = json!({"name": format!("{number}.{n}"), "entityType": "note", "observations": []});
            client.start_call("memory-create_entities", json!({"entities": [entity]}))
        };
        for call in [0, 1, 2, 3, 4].map(write) {
            assert!(client.reply(&call)["result"]["structuredContent"]["entities"][0].is_object());
        }
        client
    });
    assert_eq!(yard.server("memory")["processes"].as_array().unwrap().len(), 1);
    assert_mentions(yard.ok(&["status", "memory"]), &["concurrency"]);

    yard.ok(&["restart", "memory"]);
    let graph = clients[0].json("memory-read_graph", json!({}));
    assert_eq!(graph["entities"].as_array().unwrap().len(), 100);
}

/// A site on loopback. `/in/NAME` signs in with a lasting cookie, and each page's title says who is signed in.
fn site() -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let origin = format!("http://{}", listener.local_addr().unwrap());
    let answer = |mut socket: std::net::TcpStream| {
        let head = Head::read(&mut BufReader::new(&socket))?;
        let path = &head.words[1];
        let cookie = path
            .strip_prefix("/in/")
            .map(|name| format!("set-cookie: user={name}; Path=/; Max-Age=9999\r\n"));
        let page = format!("<title>{path} as {}</title>", head.get("cookie").unwrap_or("nobody"));
        let headers = format!("content-type: text/html\r\ncontent-length: {}\r\n", page.len());
        write!(
            socket,
            "HTTP/1.1 200 OK\r\nconnection: close\r\n{headers}{}\r\n{page}",
            cookie.unwrap_or_default()
        )
    };
    std::thread::spawn(move || {
        for socket in listener.incoming().flatten() {
            std::thread::spawn(move || answer(socket));
        }
    });
    origin
}

#[test]
#[ignore = "scripts/test-long runs it"]
fn two_sessions_drive_playwright_without_meeting() {
    let yard = yard();
    let chromium = tool("chromium").join("chromium");
    let only_loopback = "--host-resolver-rules='MAP * ~NOTFOUND, EXCLUDE 127.0.0.1'";
    let browser = yard.script("browser", &format!("exec '{}' {only_loopback} \"$@\"", chromium.display()));
    let mut args = vec!["--headless", "--executable-path", browser.to_str().unwrap()];
    if std::os::unix::fs::MetadataExt::uid(&browser.metadata().unwrap()) == 0 {
        args.push("--no-sandbox");
    }
    install(&yard, "web", json!({"package": {"npm": "@playwright/mcp", "version": "0.0.88"}, "args": args}));
    let site = site();
    let visit = |client: &Client, path: &str| {
        client.text("web-browser_navigate", json!({"url": format!("{site}{path}")}))
    };

    let names = ["left", "right"];
    let clients = [0, 1].map(|number| {
        let client = yard.connect(Era::BOTH[number], &[]);
        assert_mentions(visit(&client, &format!("/in/{}", names[number])), &["as nobody"]);
        visit(&client, &format!("/{}", names[number]));
        client
    });
    for (client, name) in clients.iter().zip(names) {
        assert_mentions(
            client.text("web-browser_snapshot", json!({})),
            &[&format!("/{name} as user={name}")],
        );
    }

    let [left, right] = clients;
    left.text("web-browser_close", json!({}));
    left.close();
    // The first session had the folder's profile, which keeps its sign-in as after a direct launch.
    assert_mentions(visit(&yard.connect(Era::Legacy, &[]), "/later"), &["/later as user=left"]);

    yard.ok(&["restart", "web"]);
    let result = right.call("web-browser_snapshot", json!({}));
    assert_mentions(result["content"].as_array().unwrap().last().unwrap(), &["restarted"]);
}
