//! Roles and limits, on a hub that has keys alone.

use yard_testkit::browser::{Browser, between};
use yard_testkit::http::{Request, Response};
use yard_testkit::{Era, assert_mentions, json, wait_until};

use super::{activity, ping};
use crate::yard;

#[test]
fn a_user_with_only_a_key_has_roles_and_a_page() {
    let yard = yard();
    let entry = yard.mock("a", json!({})).entry_with(json!({"env": {"TOKEN": "${user.TOKEN}"}}));
    let roles = json!({"family": {"users": ["Ana", "bob"], "allow": ["a-whoami"]}});
    yard.configure(json!({"auth": {"roles": roles, "acceptSharedFiles": true}, "servers": {"a": entry}}));
    let keys = ["ana", "bob"].map(|user| yard.key("laptop", &["--user", user]));
    assert_mentions(yard.run(&["key", "create", "k", "--user", "cy"]).stderr, &["cy has no role"]);
    let hub = yard.serve(&[]);
    let client = hub.client("/mcp", Some(&keys[0]), Era::Modern);
    assert_eq!(client.tools(), ["a-connect_account"]);
    let link = between(&client.refusal("a-whoami", json!({})), "Open ", " to").to_owned();

    let [ana, bob] = keys.each_ref().map(|key| {
        let browser = Browser::new(&hub.origin, "");
        assert_mentions(browser.get(&link).text(), &["Your key"]);
        browser.submit("/sign-in/key", &[("key", key)]);
        browser
    });
    assert_eq!([ana.get(&link).status, bob.get(&link).status], [200, 403]);
    ana.submit("/me/servers/a/secret", &[("name", "TOKEN"), ("value", "the-token-of-ana")]);
    assert_eq!(client.tools(), ["a-whoami"]);
    for flags in [&[][..], &["--user", "ana", "--read-only"]] {
        assert_eq!(bob.post("/sign-in/key", &[("key", &yard.key("other", flags))]).status, 401);
    }
    assert_mentions(yard.error(&["key", "revoke", "laptop"]), &["--user"]);
    yard.ok(&["key", "revoke", "laptop", "--user", "bob"]);
    assert_eq!([ana.get("/me").status, bob.get("/me").status], [200, 401]);

    client.text("a-whoami", json!({}));
    assert_mentions(yard.ok(&["user", "remove", "ana"]), &["Their files are in"]);
    assert_eq!(ping(&hub, "/mcp", &keys[0]).send().status, 401);
    assert_eq!(
        hub.client("/mcp", Some(&yard.key("new", &["--user", "ana"])), Era::Modern).tools(),
        ["a-connect_account"]
    );
}

#[test]
fn a_users_calls_are_limited_across_their_keys_and_nobody_elses_are() {
    let yard = yard();
    let (mock, roles) =
        (yard.mock("a", json!({})), json!({"slow": {"users": ["ana", "bob"], "callsPerMinute": 2}}));
    yard.configure(
        json!({"auth": {"roles": roles, "acceptSharedFiles": true}, "servers": {"a": mock.entry()}}),
    );
    let hub = yard.serve(&[]);
    let [first, second, other] = [("one", "ana"), ("two", "ana"), ("one", "bob")]
        .map(|(name, user)| hub.client("/mcp", Some(&yard.key(name, &["--user", user])), Era::Modern));
    [&first, &second].iter().for_each(|client| _ = client.text("a-echo", json!({})));
    assert_mentions(first.refusal("a-echo", json!({})), &["allows 2 calls a minute", "Try again in"]);
    other.text("a-echo", json!({}));
    assert_eq!(mock.calls("echo").len(), 3);
    assert_mentions(activity(&yard), &["ana: echo: Your role allows 2"]);
}

#[test]
fn a_read_only_key_has_only_the_tools_that_are_marked_so() {
    let yard = yard();
    let mock = yard.mock("a", json!({"tools": ["recall", "remember", "append"]}));
    yard.servers(json!({"a": mock.entry_with(json!({"tools": {"readOnly": ["append"]}}))}));
    let (hub, key) = (yard.serve(&[]), yard.key("reader", &["--read-only", "--admin"]));
    let (full, client) = (
        hub.client("/mcp", Some(&yard.key("full", &[])), Era::Legacy),
        hub.client("/mcp", Some(&key), Era::Legacy),
    );
    assert_eq!(full.tools().len(), 3);
    let (own, servers): (Vec<_>, Vec<_>) =
        client.tools().into_iter().partition(|tool| tool.starts_with("yard-"));
    assert_eq!(servers, ["a-recall", "a-append"]);
    assert!(own.contains(&"yard-overview".into()) && !own.contains(&"yard-disable_server".into()));
    client.refusal("a-remember", json!({"value": 1}));
    client.refusal("yard-disable_server", json!({"name": "a"}));
    hub.client("/mcp/a", Some(&key), Era::Legacy).refusal("remember", json!({"value": 1}));
    assert!(mock.calls("remember").is_empty());
}

#[test]
fn a_key_that_expires_loses_its_open_calls() {
    let yard = yard();
    yard.only_mock(json!({}), json!({}));
    let hub = yard.serve(&[]);
    assert_mentions(yard.error(&["key", "create", "k", "--expires", "soon"]), &["--expires"]);
    let key = yard.key("k", &["--expires", "4s"]);
    let body = json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "a-block", "arguments": {"until": "never"}}});
    let answer = Request::post(&hub.url("/mcp"), body.to_string()).bearer(&key).send().text();
    assert!(answer.contains("access has ended") || answer.contains("has expired"), "{answer}");
    assert_mentions(ping(&hub, "/mcp", &key).send().text(), &["has expired"]);
    assert_mentions(yard.ok(&["key", "list"]), &["expired"]);
}

#[test]
fn a_users_keys_share_one_memory_budget() {
    const MIB: usize = 1 << 20;
    let yard = yard();
    let [first, second, other] = [("one", "ana"), ("two", "ana"), ("one", "bob")]
        .map(|(name, user)| yard.key(name, &["--user", user]));
    let hub = yard.serve(&[]);
    let post = |key: &str, bytes| Request::post(&hub.url("/mcp"), vec![b' '; bytes]).bearer(key);
    let unfinished = post(&first, 63 * MIB).header("content-length", &(64 * MIB).to_string());
    let _held = [(); 4].map(|()| unfinished.start().unwrap());
    let status = |key| Some(Response::read(post(key, 8 * MIB).start().ok()?).ok()?.status);
    wait_until("her other key is refused", || status(&second) == Some(429));
    assert_eq!(status(&other), Some(400));
}

#[test]
fn a_users_page_calls_no_server_ready_that_is_starting_or_has_crashed() {
    let yard = yard();
    let servers =
        json!({"slow": {"command": "sleep", "args": ["600"]}, "a": yard.mock("a", json!({})).entry()});
    yard.configure(json!({"auth": {"acceptSharedFiles": true}, "servers": servers}));
    let (key, hub) = (yard.key("laptop", &["--user", "ana"]), yard.serve(&[]));
    let browser = Browser::new(&hub.origin, "");
    browser.submit("/sign-in/key", &[("key", &key)]);
    let row =
        |name: &str| between(&browser.page("/me"), &format!("id=\"server-{name}\""), "</tr>").to_owned();
    let client = hub.client("/mcp/a", Some(&key), Era::Modern);
    client.text("echo", json!({}));
    assert_mentions(row("a"), &[">ready<"]);
    let other = Browser::new(&hub.origin, "");
    other.submit("/sign-in/key", &[("key", &yard.key("desk", &["--user", "bob"]))]);
    assert_mentions(between(&other.page("/me"), "id=\"server-a\"", "</tr>"), &[">idle<"]);
    client.refusal("crash", json!({}));
    assert!(!row("a").contains(">ready<"), "{}", row("a"));
    let client = hub.client("/mcp", Some(&key), Era::Modern);
    let _call = client.start_call("slow-echo", json!({}));
    wait_until("it is shown as starting", || row("slow").contains(">starting<"));
}
