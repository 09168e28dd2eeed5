//! OAuth to a remote server, from the first 401 to `logout`.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use yard_testkit::http::Request;
use yard_testkit::{AuthServer, Era, Remote, Running, Yard, assert_mentions, at_once, json, wait_for};

use crate::yard;

struct Scene {
    yard: Yard,
    authority: AuthServer,
    _remote: Remote,
}

impl Scene {
    fn new() -> Self {
        let (yard, authority) = (yard(), AuthServer::start(json!({})));
        let remote = yard.mock("a", json!({"era": "both", "tools": ["echo", "chatter"]})).listen();
        authority.guard(&remote);
        yard.servers(json!({"a": {"url": authority.resource()}}));
        Self { yard, authority, _remote: remote }
    }

    /// A `login` that waits, and the address that the browser is sent to after the user's consent.
    fn consent(&self) -> (Running, String) {
        let login = Running::start(&mut self.yard.command(&["login", "a", "--no-browser"]));
        let address = self.authority.approve(&login.stderr_after(", open "));
        (login, address)
    }

    fn refusal(&self) -> String {
        self.yard.run(&["call", "a-echo"]).failure().stdout
    }

    fn sign_in(&self) {
        let (mut login, address) = self.consent();
        login.write(format!("\n{address}\n").as_bytes()).unwrap();
        assert_mentions(login.finish().success().stdout, &["a: signed in"]);
    }
}

#[test]
fn a_401_asks_for_a_sign_in_and_one_login_serves_every_client() {
    let scene = Scene::new();
    let (yard, hub) = (&scene.yard, scene.yard.serve(&["--no-auth"]));
    let waiting = yard.connect(Era::Legacy, &[]);
    let server = yard.wait_state("a", "failed");
    assert_eq!((&server["needsLogin"], &server["retryAt"]), (&json!(true), &json!(null)));
    let asked = scene.authority.requests("/mcp").len();
    assert_mentions(waiting.refusal("a-echo", json!({})), &["mcpyard login a"]);
    assert_eq!(scene.authority.requests("/mcp").len(), asked, "it is not tried again");

    scene.sign_in();
    waiting.expect("notifications/tools/list_changed");
    for client in [waiting, hub.client("/mcp", None, Era::Modern), hub.client("/mcp", None, Era::Legacy)] {
        assert_eq!(client.text("a-echo", json!({})), "{}");
    }
    hub.stop();
    assert_eq!(yard.connect(Era::Modern, &[]).text("a-echo", json!({})), "{}");
    assert_eq!(scene.authority.requests("/authorize").len(), 1);
    let file = yard.data().join("oauth").read_dir().unwrap().next().unwrap().unwrap();
    assert_eq!(file.metadata().unwrap().permissions().mode() & 0o777, 0o600);
}

#[test]
fn login_opens_the_browser_and_ends_when_that_comes_back() {
    let Scene { yard, authority, _remote } = Scene::new();
    let browser = yard.script("browser", r#"printf %s "$1" > page.new && mv page.new page"#);
    let mut login = Running::start(yard.command(&["login", "a"]).env("BROWSER", browser));
    login.close_stdin();
    let page = wait_for("the browser opens", || fs::read_to_string(yard.path("page")).ok());
    assert_mentions(Request::get(&authority.approve(&page)).send().text(), &["is signed in"]);
    login.finish().success();
    assert_eq!(yard.server("a")["needsLogin"], false);
}

#[test]
fn fifty_calls_cause_one_refresh_and_the_new_token_is_masked() {
    let scene = Scene::new();
    scene.sign_in();
    let client = scene.yard.connect(Era::Modern, &[]);
    client.text("a-echo", json!({}));
    scene.authority.expire_access_tokens();
    at_once(50, |_| client.text("a-echo", json!({})));
    assert_eq!(scene.authority.refreshes(), 1);

    let header = scene.authority.requests("/mcp").pop().unwrap()["authorization"].take();
    let token = header.as_str().unwrap().strip_prefix("Bearer ").unwrap();
    client.text("a-chatter", json!({"line": format!("I was sent {token}")}));
    assert_mentions(scene.yard.ok(&["logs", "a"]), &["I was sent [secret]"]);
}

#[test]
fn a_revoked_sign_in_or_a_wider_scope_asks_for_another() {
    let scene = Scene::new();
    scene.sign_in();
    let client = scene.yard.connect(Era::Legacy, &[]);
    client.text("a-echo", json!({}));
    scene.authority.revoke_everything();
    assert_mentions(client.refusal("a-echo", json!({})), &["needs a sign-in", "mcpyard login a"]);
    scene.sign_in();

    client.text("a-echo", json!({}));
    scene.authority.set("needsScope", json!("write"));
    assert_mentions(client.refusal("a-echo", json!({})), &["wider scope", "mcpyard login a"]);
    assert_eq!(scene.yard.server("a")["state"], "ready", "one call's scope takes no other tool away");
    scene.sign_in();
    client.text("a-echo", json!({}));
    assert_eq!(scene.authority.requests("/authorize").pop().unwrap()["scope"], "read write");
}

#[test]
fn tokens_stay_with_their_url_until_logout() {
    let (scene, other) = (Scene::new(), AuthServer::start(json!({})));
    let yard = &scene.yard;
    scene.sign_in();
    yard.servers(json!({"a": {"url": other.resource()}}));
    assert_mentions(scene.refusal(), &["needs a sign-in"]);
    assert!(other.requests("/mcp").iter().all(|request| request["authorization"].is_null()));

    yard.servers(json!({"a": {"url": scene.authority.resource()}}));
    yard.ok(&["call", "a-echo"]);
    assert_eq!([(); 2].map(|()| yard.ok(&["logout", "a"])), ["a: signed out\n", "a: was not signed in\n"]);
    assert_eq!(yard.server("a")["needsLogin"], true);
    assert_mentions(scene.refusal(), &["needs a sign-in"]);
}

#[test]
fn a_login_that_cannot_work_says_why() {
    let scene = Scene::new();
    let (mut login, _) = scene.consent();
    login.write(b"http://127.0.0.1:1/callback?code=x&state=another\n").unwrap();
    assert_mentions(login.finish().failure().stderr, &["not the address of this sign-in"]);

    let yard = &scene.yard;
    let keyed = json!({"url": scene.authority.resource(), "headers": {"Authorization": "Bearer its-own"}});
    let open = yard.mock("open", json!({})).listen();
    yard.servers(
        json!({"keyed": keyed, "open": {"url": open.url}, "local": yard.mock("local", json!({})).entry()}),
    );
    assert_mentions(yard.error(&["login", "keyed"]), &["Authorization header"]);
    assert_mentions(yard.error(&["login", "open", "--no-browser"]), &["works without a sign-in"]);
    assert_mentions(yard.error(&["login", "local"]), &["has no `url`"]);
    assert_mentions(yard.error(&["login", "absent"]), &["no server named absent"]);
}

#[test]
fn secret_headers_follow_no_redirect_to_another_origin() {
    let (scene, other) = (Scene::new(), AuthServer::start(json!({})));
    scene.authority.set("movedTo", json!(other.resource()));
    scene
        .yard
        .servers(json!({"a": {"url": scene.authority.resource(), "headers": {"X-Key": "a-secret-key"}}}));
    assert_mentions(scene.refusal(), &["redirect", "Put the final address in `url`"]);
    assert_eq!(other.requests("/mcp").len(), 0);
}

#[test]
fn a_refresh_that_is_refused_for_good_shows_in_the_status() {
    for code in ["invalid_target", "bad_refresh_token"] {
        let scene = Scene::new();
        scene.sign_in();
        let client = scene.yard.connect(Era::Legacy, &[]);
        client.text("a-echo", json!({}));
        // As GitHub does, it answers 200.
        scene.authority.set("token", json!({"access_token": null, "refresh_token": null, "error": code}));
        scene.authority.expire_access_tokens();
        assert_mentions(client.refusal("a-echo", json!({})), &["mcpyard login a"]);
        assert_eq!(scene.yard.server("a")["needsLogin"], true);
    }
}

#[test]
fn client_credentials_need_no_login_and_a_wrong_secret_is_named() {
    let scene = Scene::new();
    let (yard, authority) = (&scene.yard, &scene.authority);
    authority.set("clientSecret", json!("the-right-secret"));
    let use_secret = |secret| {
        let oauth = json!({"grant": "client_credentials", "clientId": "ours", "clientSecret": secret});
        yard.servers(json!({"a": {"url": authority.resource(), "oauth": oauth}}));
    };
    use_secret("the-wrong-secret");
    assert_mentions(scene.refusal(), &["invalid_client", "Check the server's `oauth` settings"]);
    assert_eq!(yard.server("a")["needsLogin"], false);
    use_secret("the-right-secret");
    yard.ok(&["call", "a-echo"]);
    assert_mentions(yard.error(&["login", "a"]), &["needs no login"]);
}
