//! A list of hosts, with real HTTP clients, and behind a company's proxy.

use std::io::{BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};

use yard_testkit::http::Head;
use yard_testkit::namespace::add_hosts;
use yard_testkit::site::{self, Response};
use yard_testkit::third_party::{pypi, run, tool};
use yard_testkit::{Client, Era, Value, Yard, assert_mentions, json, offline};

use super::{assert_refused, attempt, greeter, nosy};
use crate::yard;

const ADDRESS: &str = "192.0.2.7";

/// A server `a` with this list, and one with no sandbox.
fn scene(hosts: Value, env: Value) -> (Yard, Client) {
    let (yard, node) = (yard(), tool("node26").join("node").canonicalize().unwrap());
    let python = pypi(&["httpx==0.28.1"]).join("bin/python");
    let entry = |sandbox| nosy(&yard, json!({"command": python, "sandbox": sandbox, "env": env}));
    let block = json!({"network": hosts, "read": [node.ancestors().nth(2)]});
    yard.servers(json!({"a": entry(block), "off": entry(json!("off"))}));
    let client = yard.connect(Era::Legacy, &[]);
    (yard, client)
}

/// The same request by Python's `httpx` and by Node's `fetch`.
fn requests(url: &str) -> [(&'static str, Value); 2] {
    let script = "const reply = await fetch(process.argv[1]); console.log(await reply.text()); process.exitCode = +!reply.ok";
    [
        ("httpx_get", json!([url])),
        ("run", json!([tool("node26").join("node").canonicalize().unwrap(), "-e", script, url])),
    ]
}

fn offline_with_site(body: impl FnOnce()) {
    pypi(&["httpx==0.28.1"]);
    offline(|| {
        run(std::process::Command::new(tool("ip").join("ip")).args(["address", "add", ADDRESS, "dev", "lo"]));
        site::serve("0.0.0.0:80", |_: &Head, _: &str| Response::html("the page"));
        body();
    });
}

#[test]
fn a_server_reaches_its_hosts_and_no_others_and_each_refusal_says_what_would_allow_it() {
    offline_with_site(|| {
        add_hosts(ADDRESS, &["api.test", "a.cdn.test", "db.test", "other.test\n127.0.0.1", "local.cdn.test"]);
        let (database, neighbour) = (greeter(ADDRESS), greeter("127.0.0.1"));
        let (yard, client) =
            scene(json!(["api.test:80", "*.cdn.test:80", format!("db.test:{database}")]), json!({}));
        for (action, arguments) in [requests("http://api.test/"), requests("http://a.cdn.test/")].concat() {
            assert_mentions(attempt(&client, "a", action, arguments).unwrap(), &["the page"]);
        }
        assert_eq!(attempt(&client, "a", "tcp", json!(["db.test", database])).unwrap(), "welcome\n");
        assert_refused(
            &client,
            &["a"],
            &[requests("http://other.test/"), requests("http://local.cdn.test/")].concat(),
        );
        assert_refused(
            &client,
            &["a"],
            &[("tcp", json!(["db.test", greeter(ADDRESS)])), ("tcp", json!(["localhost", neighbour]))],
        );

        let failure = attempt(&client, "a", "httpx_get", json!(["http://other.test/"])).unwrap_err();
        assert_mentions(failure, &["The sandbox of a refused a connection to other.test"]);
        let lines = [
            r#"network: ["other.test"]"#,
            &format!(r#"network: ["localhost:{neighbour}"]"#),
            r#"network: ["db.test:"#,
        ];
        assert_mentions(yard.ok(&["sandbox", "a"]), &lines);
    });
}

#[test]
fn addresses_of_either_family_can_be_allowed() {
    offline_with_site(|| {
        run(std::process::Command::new(tool("ip").join("ip")).args([
            "address",
            "add",
            "2001:db8::7",
            "dev",
            "lo",
            "nodad",
        ]));
        let (_yard, client) = scene(json!([ADDRESS, "2001:db8::7"]), json!({}));
        for host in [ADDRESS, "2001:db8::7"] {
            assert_eq!(attempt(&client, "a", "tcp", json!([host, greeter(host)])).unwrap(), "welcome\n");
        }
        assert_refused(&client, &["a"], &[("tcp", json!(["::1", greeter("::1")]))]);
    });
}

/// It leads every host to the one site, and notes each request's target and credentials.
fn company_proxy() -> Arc<Mutex<Vec<String>>> {
    let (listener, seen) = (TcpListener::bind((ADDRESS, 3128)).unwrap(), Arc::new(Mutex::new(Vec::new())));
    let noted = seen.clone();
    let serve = move |mut client: TcpStream| {
        let mut source = BufReader::new(client.try_clone()?);
        let head = Head::read(&mut source)?;
        noted.lock().unwrap().push(format!("{} {:?}", head.words[1], head.get("proxy-authorization")));
        if head.words[0] == "CONNECT" {
            client.write_all(b"HTTP/1.1 200 OK\r\n\r\n")?;
            Head::read(&mut source)?;
        }
        client.write_all(b"HTTP/1.1 200 OK\r\nconnection: close\r\ncontent-length: 8\r\n\r\nthe page")
    };
    std::thread::spawn(move || listener.incoming().flatten().for_each(|client| drop(serve(client))));
    seen
}

#[test]
fn a_company_proxy_is_asked_only_for_allowed_hosts() {
    offline_with_site(|| {
        add_hosts(ADDRESS, &["proxy.test"]);
        let seen = company_proxy();
        let env = json!({"HTTP_PROXY": "http://ada:pw@proxy.test:3128", "NODE_USE_ENV_PROXY": "1"});
        let (yard, client) = scene(json!(["outside.test"]), env);
        for (action, arguments) in requests("http://outside.test/") {
            assert_mentions(attempt(&client, "a", action, arguments).unwrap(), &["the page"]);
        }
        for (action, arguments) in requests("http://other.test/") {
            attempt(&client, "a", action, arguments).unwrap_err();
        }
        let seen = seen.lock().unwrap();
        assert!(
            seen.len() == 2 && seen.iter().all(|it| it.contains("outside.test") && it.contains("YWRhOnB3")),
            "{seen:?}"
        );
        assert_mentions(yard.ok(&["sandbox", "a"]), &[r#"network: ["other.test:80"]"#]);
    });
}

#[test]
fn connections_are_still_carried_after_more_addresses_than_there_are_listeners() {
    pypi(&["httpx==0.28.1"]);
    offline(|| {
        let (port, (_yard, client)) = (greeter("127.0.0.1"), scene(json!(["localhost"]), json!({})));
        for _ in 0..2 {
            assert_eq!(attempt(&client, "a", "tcp", json!(["127.0.0.1", port])).unwrap(), "welcome\n");
            attempt(&client, "a", "knock", json!([2000, 1100])).unwrap();
        }
    });
}
