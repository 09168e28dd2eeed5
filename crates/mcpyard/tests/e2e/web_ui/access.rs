//! Only the machine's owner gets in.

use std::time::{Duration, Instant};

use yard_testkit::http::Request;
use yard_testkit::{assert_mentions, is_alive, json, wait_until};

use super::{Visitor, link};
use crate::yard;

const PAGES: [&str; 8] = [
    "/",
    "/servers/a",
    "/servers/a/edit",
    "/servers/a/tool?name=echo",
    "/add",
    "/keys",
    "/activity",
    "/changes?changes=0",
];

#[test]
fn a_link_works_once_and_sets_a_guarded_cookie() {
    let yard = yard();
    let link = link(&yard);
    assert!(link.starts_with("http://127.0.0.1:"), "{link}");
    let first = Request::get(&link).send();
    assert_mentions(first.header("set-cookie").unwrap(), &["HttpOnly", "SameSite=Strict"]);
    let policy = first.header("content-security-policy").unwrap();
    assert_mentions(policy, &["default-src 'none'", "script-src 'self';", "frame-ancestors 'none'"]);
    assert!(!policy.contains("unsafe"));

    let second = Request::get(&link).send();
    assert_eq!((second.status, second.header("set-cookie")), (401, None));
    assert_mentions(second.text(), &["used up", "mcpyard ui"]);
}

#[test]
fn neither_a_key_nor_no_auth_opens_it() {
    let yard = yard();
    yard.only_mock(json!({}), json!({}));
    let token = yard.key("boss", &["--admin"]);
    for flags in [&[][..], &["--no-auth"]] {
        let hub = yard.serve(flags);
        let with_key = |request: Request| {
            request.bearer(&token).header("cookie", &format!("mcpyard-{}={token}", hub.port())).send().status
        };
        for path in PAGES.map(String::from).into_iter().chain([format!("/sign-in?token={token}")]) {
            assert_eq!(Request::get(&hub.url(&path)).send().status, 401, "{path}");
            assert_eq!(with_key(Request::get(&hub.url(&path))), 401, "{path}");
        }
        assert_eq!(with_key(Request::post(&hub.url("/servers/a/disable"), "")), 401);
        hub.stop();
    }
}

#[test]
fn a_change_needs_the_cookie_its_own_csrf_token_and_the_same_origin() {
    let yard = yard();
    yard.only_mock(json!({}), json!({}));
    let (visitor, other) = (Visitor::new(&yard), Visitor::new(&yard));
    assert!(PAGES.iter().all(|path| !visitor.get(path).text().contains(&visitor.csrf_token)));
    let disable = || visitor.form("/servers/a/disable", &[]);
    let refused = [
        disable().without("cookie"),
        disable().without("x-csrf-token"),
        disable().header("x-csrf-token", &other.csrf_token),
        disable().header("origin", "http://127.0.0.1:1"),
        disable().header("host", "rebound.test"),
    ];
    assert_eq!(refused.map(|request| request.send().status), [401, 403, 403, 403, 403]);
    assert_eq!(visitor.get("/servers/a/disable").status, 405);
    assert_ne!(yard.server("a")["state"], "stopped");
    assert_eq!(disable().send().status, 204);
    assert_eq!(yard.server("a")["state"], "stopped");

    visitor.post("/sign-out", &[]);
    assert_eq!([visitor.get("/").status, other.get("/").status], [401, 200]);
}

#[test]
fn the_port_of_a_hub_on_demand_needs_a_key_and_an_open_page_keeps_the_hub() {
    let timeout = Duration::from_secs(2);
    let yard = yard().with_timeout("unused_exit", timeout.as_millis());
    let (visitor, hub, began) = (Visitor::new(&yard), yard.hub_pid(), Instant::now());
    assert_eq!(Request::post(&format!("{}/mcp", visitor.origin), "{}").send().status, 401);
    wait_until("the page has outlasted the hub's timeout", || {
        let watch = super::between(&visitor.page("/"), "data-watch=\"", "\"").to_owned();
        assert_eq!(visitor.get(&watch).status, 204);
        began.elapsed() > timeout * 2
    });
    assert!(is_alive(hub));
    wait_until("the hub has left", || !is_alive(hub));
}

#[test]
fn behind_https_the_public_link_sets_a_secure_cookie() {
    let yard = yard();
    yard.configure("http: { publicUrl: https://hub.test }");
    let _hub = yard.serve(&[]);
    let said = yard.run(&["ui", "--no-browser"]).success();
    assert_mentions(said.stderr, &["https://hub.test/sign-in?token="]);
    let response = Request::get(said.stdout.trim()).header("host", "hub.test").send();
    assert_mentions(response.header("set-cookie").unwrap(), &["; Secure"]);
}

#[test]
fn the_command_opens_the_link_that_it_prints() {
    let yard = yard();
    let browser = yard.script("browser", "echo \"$1\" > opened.part && mv opened.part opened");
    let yard = yard.with_env("BROWSER", browser);
    let printed = yard.ok(&["ui"]);
    wait_until("the browser has run", || yard.path("opened").exists());
    assert_eq!(std::fs::read_to_string(yard.path("opened")).unwrap(), printed);
}

#[test]
fn a_head_request_leaves_a_link_usable_and_snippets_follow_mcpyard_port() {
    let yard = yard().with_env("MCPYARD_PORT", "4567");
    let link = link(&yard);
    assert!(Request::new("HEAD", &link).send().header("set-cookie").is_none());
    let created = Visitor::with_link(&link).post("/keys", &[("name", "laptop")]);
    assert!(created.contains("http://127.0.0.1:4567/mcp"), "{created}");
}
