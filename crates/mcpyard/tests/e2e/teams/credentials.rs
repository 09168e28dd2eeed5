//! `${user.NAME}` and `oauth.perUser`.

use yard_testkit::browser::between;
use yard_testkit::{AuthServer, Client, Era, assert_mentions, json, text_of};

use super::{Team, activity, set_secret};

#[track_caller]
fn link_in(refusal: &str) -> &str {
    between(refusal, "Open ", " to give")
}

fn tools_of(client: &Client, server: &str) -> Vec<String> {
    client.tools().into_iter().filter(|tool| tool.starts_with(server)).collect()
}

#[test]
fn a_missing_secret_leads_to_the_users_own_page_and_then_the_tools_work() {
    let team = Team::within(crate::yard().with_env("TOKEN", "the-operators-token"));
    let [(ana, anas), (bob, bobs)] = ["ana", "bob"].map(|name| team.join(name));
    let (client, other) = (team.session(&anas), team.session(&bobs));
    client.listen();
    assert_eq!(tools_of(&client, "own"), ["own-connect_account"]);
    let refusal = client.refusal("own-whoami", json!({}));
    assert_eq!(refusal, client.refusal("own-connect_account", json!({})));
    assert_mentions(&refusal, &["own needs your own TOKEN"]);
    assert_eq!(
        [team.browser("x").get(link_in(&refusal)).status, bob.get(link_in(&refusal)).status],
        [401, 403]
    );
    assert_mentions(ana.page(link_in(&refusal)), &["TOKEN", "not set"]);

    client.clear_received();
    ana.submit("/me/servers/own/secret", &[("name", "TOKEN"), ("value", " the-token-of-ana\r\n")]);
    client.expect("notifications/tools/list_changed");
    assert!(tools_of(&client, "own").contains(&"own-whoami".into()));
    assert_eq!(tools_of(&other, "own"), ["own-connect_account"]);
    assert_mentions(client.text("own-connect_account", json!({})), &["in the tool list now"]);
    set_secret(&team, "bob@example.com", "TOKEN", "the-token-of-bob\n");
    let token_of = |client: &Client| client.json("own-whoami", json!({}))["env"]["TOKEN"].take();
    assert_eq!([token_of(&client), token_of(&other)], ["the-token-of-ana", "the-token-of-bob"]);

    let pid = other.pid("own-whoami");
    set_secret(&team, "ana@example.com", "TOKEN", "her-second-token");
    assert_eq!((token_of(&client), other.pid("own-whoami")), ("her-second-token".into(), pid));
    team.ok(&["secret", "remove", "TOKEN", "--user", "ana@example.com"]);
    assert_mentions(client.refusal("own-whoami", json!({})), &["needs your own TOKEN"]);
    let plain = team.session(&team.key("plain", &[]));
    assert_mentions(plain.refusal("own-whoami", json!({})), &["each user's own credentials"]);
    assert_eq!(team.server("own")["error"], json!(null));
}

#[test]
fn a_client_that_opens_pages_is_asked_to_and_its_call_then_goes_through() {
    let team = Team::new();
    for (era, name) in Era::BOTH.into_iter().zip(["ana", "bob"]) {
        let (browser, token) = team.join(name);
        let client =
            team.hub.client("/mcp", Some(&token), era.with_capabilities(json!({"elicitation": {"url": {}}})));
        let declined = client.call_answering("own-whoami", json!({}), |_| json!({"action": "decline"}));
        assert_mentions(text_of(&declined["result"]), &["/me/servers/own?user="]);
        let reply = client.call_answering("own-whoami", json!({}), |request| {
            assert_eq!(request["params"]["mode"], "url");
            assert_eq!(request["params"]["elicitationId"].is_string(), era == Era::Legacy);
            browser.page(request["params"]["url"].as_str().unwrap());
            browser.submit(
                "/me/servers/own/secret",
                &[("name", "TOKEN"), ("value", &format!("token-of-{name}"))],
            );
            json!({"action": "accept"})
        });
        assert_mentions(text_of(&reply["result"]), &[&format!("token-of-{name}")]);
    }
}

#[test]
fn each_users_calls_carry_their_own_sign_in() {
    let (mut team, authority) = (Team::new(), AuthServer::start(json!({})));
    let mock = team.mock("remote", json!({}));
    let remote = mock.listen();
    authority.guard(&remote);
    team.edit(|file| {
        file["servers"]["remote"] = json!({"url": authority.resource(), "oauth": {"perUser": true}})
    });
    let [(ana, anas), (bob, bobs)] = ["ana", "bob"].map(|name| team.join(name));
    let clients = [team.session(&anas), team.session(&bobs)];
    assert_mentions(
        clients[0].refusal("remote-echo", json!({})),
        &["sign in to your own account", "/me/servers/remote"],
    );

    let back = authority.approve(&ana.submit("/me/servers/remote/login", &[]));
    assert_eq!(bob.get(&back).status, 403);
    assert_eq!(ana.get(&back).header("location"), Some("/me/servers/remote"));
    assert_eq!(tools_of(&clients[1], "remote"), ["remote-connect_account"]);
    bob.get(&authority.approve(&bob.submit("/me/servers/remote/login", &[])));
    let sent_by = |client: &Client| {
        client.text("remote-echo", json!({}));
        let mut posts = mock.events("http").into_iter().filter(|event| event["verb"] == "POST");
        posts.next_back().unwrap()["headers"]["authorization"].as_str().unwrap().replace("Bearer ", "")
    };
    let tokens = [0, 1, 0].map(|at| sent_by(&clients[at]));
    assert!(tokens[0] != tokens[1] && tokens[0] == tokens[2] && authority.accepts(&tokens[1]), "{tokens:?}");

    // A renewed token is stored, and follows the server to another name.
    authority.expire_access_tokens();
    sent_by(&clients[0]);
    team.edit(|file| {
        file["servers"]["tracker"] = file["servers"].as_object_mut().unwrap().remove("remote").unwrap();
        file["auth"]["roles"]["engineers"]["servers"] = json!(["tracker"]);
    });
    let port = team.hub.port().to_owned();
    team.ok(&["stop"]);
    team.hub = team.serve(&["--port", &port]);
    authority.expire_access_tokens();
    let client = team.session(&anas);
    client.text("tracker-echo", json!({}));
    authority.revoke_everything();
    assert_mentions(client.refusal("tracker-echo", json!({})), &["/me/servers/tracker"]);
    yard_testkit::wait_until("it asks for a sign-in", || {
        tools_of(&client, "tracker") == ["tracker-connect_account"]
    });
}

#[test]
fn a_stored_secret_is_in_no_page_command_tool_or_file() {
    const SECRET: &str = "a-secret-that-only-ana-has";
    let team = Team::new();
    let [(ana, token), (admin, root)] = ["ana", "root"].map(|name| team.join(name));
    ana.submit("/me/servers/own/secret", &[("name", "TOKEN"), ("value", SECRET)]);
    let client = team.session(&token);
    client.text("own-log", json!({"stderr": format!("using {SECRET}")}));
    client.refusal("own-crash", json!({"stderr": SECRET}));
    assert_mentions(team.ok(&["logs", "own"]), &["using [secret]"]);

    let mut shown = vec![activity(&team), ana.page("/me"), ana.page("/me/servers/own")];
    shown.extend(["/", "/users", "/activity", "/servers/own"].map(|path| admin.page(path)));
    shown.extend(
        [&["user", "list", "--json"][..], &["status", "--json"], &["logs"]].map(|words| team.ok(words)),
    );
    shown.extend(
        ["yard-get_server", "yard-read_logs"]
            .map(|tool| team.session(&root).text(tool, json!({"name": "own"}))),
    );
    let Team { hub, yard, .. } = team;
    shown.push(hub.stop().stderr);
    assert_eq!(shown.iter().find(|text| text.contains(SECRET)), None);
    let found = yard
        .program("grep")
        .args(["-rlE", &format!("{SECRET}|provider-token")])
        .arg(yard.data())
        .output()
        .unwrap();
    assert_eq!((found.status.code(), String::from_utf8_lossy(&found.stdout).as_ref()), (Some(1), ""));
}

#[test]
fn secrets_move_to_a_given_key_and_are_never_opened_with_a_wrong_one() {
    let yard = crate::yard();
    let entry = yard.mock("a", json!({})).entry_with(json!({"env": {"TOKEN": "${user.TOKEN}"}}));
    yard.configure(json!({"auth": {"acceptSharedFiles": true}, "servers": {"a": entry}}));
    let key = yard.key("laptop", &["--user", "ana"]);
    set_secret(&yard, "ana", "TOKEN", "the-token-of-ana");
    yard.ok(&["stop"]);
    let serve = |secret_key: &str| {
        let mut command = yard.command(&["serve", "--port", "0"]);
        command.env("MCPYARD_SECRET_KEY", secret_key);
        command
    };
    let refusal = |secret_key: &str| String::from_utf8(serve(secret_key).output().unwrap().stderr).unwrap();
    assert_mentions(refusal("short"), &["at least 32"]);
    for _ in 0..2 {
        let hub = yard_testkit::Hub::start(&mut serve(&"k".repeat(32)));
        assert_eq!(
            hub.client("/mcp", Some(&key), Era::Modern).json("a-whoami", json!({}))["env"]["TOKEN"],
            "the-token-of-ana"
        );
        hub.stop();
        ["", &"x".repeat(32)]
            .iter()
            .for_each(|wrong| assert_mentions(refusal(wrong), &["encrypted with another key"]));
    }
    assert!(!yard.data().join("secret-key.json").exists());
}

#[test]
fn a_users_value_stays_in_its_place_in_a_url_and_a_bad_one_leaves_the_server_in_sight() {
    let yard = crate::yard();
    let mock = yard.mock("remote", json!({}));
    let remote = mock.listen();
    let entry =
        json!({"url": format!("{}?id=${{user.ID}}", remote.url), "headers": {"X-Key": "${user.KEY:-none}"}});
    let broken = yard.mock("broken", json!({"exitAtStart": 1, "stderr": "bad token"}));
    let broken = broken.entry_with(json!({"env": {"ID": "${user.ID}"}}));
    yard.configure(
        json!({"auth": {"acceptSharedFiles": true}, "servers": {"remote": entry, "broken": broken}}),
    );
    let hub = yard.serve(&[]);
    let ana = hub.client("/mcp", Some(&yard.key("laptop", &["--user", "ana"])), Era::Legacy);
    ana.refusal("remote-connect_account", json!({}));
    assert_eq!(yard.run(&["activity", "--json", "-n", "1"]).json()["events"][0]["outcome"], "ok");

    set_secret(&yard, "ana", "ID", "../a&b=c#d");
    ana.text("remote-echo", json!({}));
    assert_mentions(json!(mock.events("http")), &["?id=..%2Fa%26b%3Dc%23d"]);
    assert_mentions(ana.refusal("broken-connect_account", json!({})), &["bad token", "/me/servers/broken"]);
    assert_mentions(yard.ok(&["logs", "broken"]), &["[ana] bad token", "[ana] mcpyard: "]);
    assert!(!yard.data().join("definitions/remote.json").exists());
    for (name, value, cause) in [("KEY", "two\nlines", "its header X-Key"), ("ID", "..", "only dots")] {
        set_secret(&yard, "ana", name, value);
        assert_eq!(tools_of(&ana, "remote"), ["remote-connect_account"]);
        assert_eq!(tools_of(&ana, "broken"), ["broken-connect_account"]);
        assert_mentions(ana.refusal("remote-connect_account", json!({})), &[cause, "/me/servers/remote"]);
    }
}

#[test]
fn the_operators_commands_know_an_entry_that_takes_users_credentials() {
    let yard = crate::yard();
    let remote = yard.mock("remote", json!({})).listen();
    yard.servers(json!({"tracker": {"url": remote.url, "oauth": {"perUser": true}}}));
    let added = yard.ok(&["add", "plain", "--url", &remote.url, "-H", "X-Key: ${user.K}"]);
    assert_mentions(added, &["Added plain", "/me"]);
    let snippet = json!({"mcpServers": {"pasted": {"url": remote.url, "headers": {"X-Key": "${user.T}"}}}});
    let snippet = std::fs::File::open(yard.write("snippet.json", snippet.to_string())).unwrap();
    assert!(yard.command(&["add"]).stdin(snippet).output().unwrap().status.success());
    assert_mentions(std::fs::read_to_string(yard.config()).unwrap(), &["${user.T}"]);
    assert_eq!(yard.run(&["check"]).success().stderr, "");
    assert_mentions(&yard.server("plain")["notes"], &["under /me"]);
    assert_mentions(yard.error(&["login", "tracker"]), &["under /me"]);
}
