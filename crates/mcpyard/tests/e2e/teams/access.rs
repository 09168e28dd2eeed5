//! Every method, page and endpoint, as someone who must not have it.

use yard_testkit::browser::between;
use yard_testkit::http::Request;
use yard_testkit::{Era, Value, assert_mentions, json, wait_until};

use super::{Team, access_token, activity, ping};

/// Each method that names something of the server `closed`, or lists it.
fn methods() -> Vec<(&'static str, Value)> {
    let uri = json!({"uri": "secret://closed"});
    let reference = json!({"type": "ref/prompt", "name": "closed-greet"});
    vec![
        (
            "initialize",
            json!({"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "x", "version": "1"}}),
        ),
        ("tools/list", json!({})),
        ("prompts/list", json!({})),
        ("resources/list", json!({})),
        ("resources/templates/list", json!({})),
        ("tasks/list", json!({})),
        ("tools/call", json!({"name": "closed-whoami", "arguments": {}})),
        ("tools/call", json!({"name": "yard-overview", "arguments": {}})),
        ("tools/call", json!({"name": "open-crash", "arguments": {}})),
        ("prompts/get", json!({"name": "closed-greet"})),
        ("completion/complete", json!({"ref": reference, "argument": {"name": "a", "value": ""}})),
        ("resources/read", uri.clone()),
        ("resources/subscribe", uri),
        ("tasks/get", json!({"taskId": "1"})),
        ("tasks/result", json!({"taskId": "1"})),
        ("tasks/cancel", json!({"taskId": "1"})),
        ("closed/extension", json!({})),
    ]
}
/// The first of [`methods`] are answered for anyone with a role.
const LISTS: usize = 6;

const EDITOR_PAGES: [&str; 3] = ["/add", "/add/listed", "/servers/open/edit"];
const EDITOR_FORMS: [&str; 7] = [
    "/add",
    "/add/snippet",
    "/add/find",
    "/add/listed",
    "/servers/open/edit",
    "/servers/open/snippet",
    "/servers/open/remove",
];
const ADMIN_PAGES: [&str; 5] =
    ["/activity", "/keys", "/users", "/servers/open", "/servers/open/tool?name=echo"];
const ADMIN_FORMS: [&str; 11] = [
    "/check",
    "/servers/open/tool",
    "/servers/open/tool/draft",
    "/servers/open/trace",
    "/servers/open/disable",
    "/servers/open/restart",
    "/servers/own/logout",
    "/calls/1",
    "/keys",
    "/keys/revoke",
    "/users",
];
const MEMBER_PAGES: [&str; 4] = ["/me", "/me/servers/own", "/me/callback", "/changes?changes=0"];
const MEMBER_FORMS: [&str; 6] = [
    "/me/servers/own/secret",
    "/me/servers/own/login",
    "/me/servers/own/logout",
    "/me/keys",
    "/me/keys/revoke",
    "/me/clients/disconnect",
];

#[test]
fn no_method_or_endpoint_takes_a_token_that_is_not_good_for_it() {
    let team = Team::new();
    let (ana, valid) = team.join("ana");
    let revoked = team.client.join(&ana, "/mcp");
    assert_eq!(
        team.client.post("/oauth/revoke", &[("token", revoked["refresh_token"].as_str().unwrap())]).status,
        200
    );
    let expired_key = team.key("old", &["--user", "ana@example.com", "--expires", "1ms"]);
    let revoked_key = team.key("gone", &["--user", "ana@example.com"]);
    team.ok(&["key", "revoke", "gone"]);
    let (_, blocked) = team.join("bob");
    let blocked_key = team.key("bobs", &["--user", "bob@example.com"]);
    team.ok(&["user", "block", "bob@example.com"]);
    let tokens = [
        ("none", String::new(), 401),
        ("altered", valid.replace('.', "A."), 401),
        ("revoked", access_token(&revoked), 401),
        ("a refresh token", team.client.join(&ana, "/mcp")["refresh_token"].as_str().unwrap().into(), 401),
        ("for another endpoint", access_token(&team.client.join(&ana, "/mcp/own")), 401),
        ("of another hub", Team::new().join("ana").1, 401),
        ("an expired key", expired_key, 401),
        ("a revoked key", revoked_key, 401),
        ("a blocked user's", blocked, 401),
        ("a blocked user's key", blocked_key, 403),
        ("of a user with no role", team.key("k", &["--user", "stranger", "--admin"]), 403),
    ];
    for (kind, token, status) in &tokens {
        for path in ["/mcp", "/mcp/open", "/mcp/closed"] {
            let posts = methods().into_iter().map(|(method, params)| {
                Request::post(
                    &team.hub.url(path),
                    json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}).to_string(),
                )
            });
            for request in posts.chain(["GET", "DELETE"].map(|verb| Request::new(verb, &team.hub.url(path))))
            {
                assert_eq!(request.clone().bearer(token).send().status, *status, "{kind}: {request:?}");
            }
        }
        assert_eq!(Request::get(&team.hub.url("/metrics")).bearer(token).send().status, *status, "{kind}");
    }
    assert!(team.mock.calls("whoami").is_empty());
    assert_eq!([team.status_of(&valid), ping(&team.hub, "/mcp/open", &valid).send().status], [200, 401]);
    for path in ["/metrics", "/", "/me"] {
        assert_eq!(Request::get(&team.hub.url(path)).bearer(&valid).send().status, 401, "{path}");
    }
    let members_key = team.key("mine", &["--user", "ana@example.com", "--admin"]);
    assert_eq!(Request::get(&team.hub.url("/metrics")).bearer(&members_key).send().status, 403);
    assert_mentions(
        activity(&team),
        &["ana@example.com: access refused", "stranger: access refused: stranger has no role"],
    );
}

#[test]
fn an_access_token_expires_and_its_refresh_token_gets_another() {
    let team = Team::within(crate::yard().with_timeout("access_token", 1500));
    let tokens = team.client.join(&team.browser("ana"), "/mcp");
    wait_until("the token expires", || team.status_of(&access_token(&tokens)) == 401);
    for (method, params) in methods() {
        let body = json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}).to_string();
        let response = Request::post(&team.hub.url("/mcp"), body).bearer(&access_token(&tokens)).send();
        assert_mentions(
            response.header("www-authenticate").unwrap(),
            &["invalid_token", "resource_metadata"],
        );
    }
    assert_ne!(access_token(&team.client.refresh(&tokens)), access_token(&tokens));
}

#[test]
fn a_user_reaches_nothing_beyond_their_roles_and_no_one_elses_session() {
    let mut team = Team::new();
    let closed = team.mock(
        "closed",
        json!({"prompts": ["greet"], "resources": ["secret://closed"], "instructions": "closed"}),
    );
    team.edit(|file| file["servers"]["closed"] = closed.entry());
    let [(_, ana), (_, bob), (_, root)] = ["ana", "bob", "root"].map(|name| team.join(name));
    let admin = team.session(&root);
    assert!(
        ["closed-whoami", "open-crash", "yard-overview"]
            .iter()
            .all(|tool| admin.tools().contains(&tool.to_string()))
    );
    let wide_key = team.key("wide", &["--user", "ana@example.com", "--admin", "--servers", "closed,open"]);
    for token in [&ana, &wide_key] {
        let client = team.session(token);
        for (at, (method, params)) in methods().into_iter().enumerate().skip(1) {
            let reply = client.request(method, params);
            match at < LISTS {
                true => assert!(
                    ["closed", "yard-", "open-crash"]
                        .iter()
                        .all(|it| !reply["result"].to_string().contains(it)),
                    "{reply}"
                ),
                // The one server that has resources answers for an unknown URI itself.
                false => assert!(
                    method.starts_with("resources/") || reply["error"].is_object(),
                    "{method}: {reply}"
                ),
            }
        }
        assert!(!client.greeting.to_string().contains("closed"));
    }
    assert_eq!(ping(&team.hub, "/mcp/closed", &wide_key).send().status, 404);
    let asked = ["tools/call", "prompts/get", "resources/read", "resources/subscribe", "completion/complete"];
    assert!(asked.iter().all(|method| closed.received(method).is_empty()));

    let anas = team.hub.client("/mcp", Some(&ana), Era::Legacy);
    for (method, params) in methods().into_iter().skip(1) {
        let request =
            anas.post(&json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}).to_string());
        assert_eq!(request.bearer(&bob).send().status, 404, "{method}");
    }
}

#[test]
fn each_page_and_form_is_only_for_those_who_may_have_it() {
    let mut team = Team::new();
    let [(member, _), (admin, _), (former, _)] = ["ana", "root", "bob"].map(|name| team.join(name));
    team.ok(&["user", "block", "bob@example.com"]);
    let no_role = team.browser("nobody");
    assert_mentions(no_role.sign_in().unwrap_err(), &["nobody@example.com has no role"]);
    team.edit(|file| file["auth"]["roles"]["platform"]["users"] = json!(["local"]));
    let by_key = team.browser("local");
    by_key.submit("/sign-in/key", &[("key", &team.key("k", &["--user", "local", "--admin"]))]);

    let outsiders = [(&no_role, 401), (&former, 401)];
    let members = [&outsiders[..], &[(&member, 403), (&by_key, 403)]].concat();
    let table = [
        (&MEMBER_PAGES[..], &MEMBER_FORMS[..], outsiders.to_vec()),
        (&ADMIN_PAGES, &ADMIN_FORMS, members.clone()),
        (&EDITOR_PAGES, &EDITOR_FORMS, [members, vec![(&admin, 403)]].concat()),
    ];
    for (pages, forms, refused) in table {
        for (at, (browser, status)) in refused.into_iter().enumerate() {
            pages.iter().for_each(|path| assert_eq!(browser.get(path).status, status, "{at}: {path}"));
            forms.iter().for_each(|path| assert_eq!(browser.post(path, &[]).status, status, "{at}: {path}"));
        }
    }
    assert_eq!(member.get("/").header("location"), Some("/me"));
    assert_eq!(by_key.post("/me/keys", &[("name", "wider")]).status, 403);
    ADMIN_PAGES.iter().take(4).chain(&["/", "/me"]).for_each(|path| _ = admin.page(path));
    team.edit(|file| file["auth"]["roles"]["platform"]["edit"] = json!(true));
    admin.page("/servers/open/edit");
    // An admin's key is their own, whatever the form says.
    admin.submit("/keys", &[("name", "borrowed"), ("user", "ana@example.com")]);
    assert_mentions(team.ok(&["key", "list"]), &["root@example.com (borrowed)"]);
}

#[test]
fn a_member_sees_and_changes_nothing_of_anothers() {
    let team = Team::new();
    let [(ana, anas), (bob, _)] = ["ana", "bob"].map(|name| team.join(name));
    let key = between(&ana.submit("/me/keys", &[("name", "anas-script")]), "id=\"token\">", "<").to_owned();
    ana.submit("/me/servers/own/secret", &[("name", "TOKEN"), ("value", "the-token-of-ana")]);
    team.session(&anas).text("open-recall", json!({}));
    let page = ana.page("/me");
    assert_mentions(&page, &["anas-script", "recall", "Test client", "set secret TOKEN"]);

    for path in ["/me", "/me?user=ana@example.com", "/me/servers/own"] {
        let theirs = bob.page(path);
        assert!(
            ["ana@", "anas-", "recall", "closed", "set secret"].iter().all(|it| !theirs.contains(it)),
            "{theirs}"
        );
    }
    let client = between(&page, "name=\"id\" value=\"", "\"");
    assert_eq!(bob.post("/me/clients/disconnect", &[("id", client)]).status, 422);
    assert_eq!(
        bob.post("/me/keys/revoke", &[("name", "anas-script"), ("user", "ana@example.com")]).status,
        422
    );
    assert_eq!(bob.post("/me/servers/own/secret", &[("name", "TOKEN"), ("remove", "yes")]).status, 422);
    assert_eq!(bob.get("/me/servers/closed").status, 404);
    bob.submit("/me/keys", &[("name", "anas-script")]);
    assert_eq!([team.status_of(&anas), team.status_of(&key)], [200, 200]);

    ana.submit("/me/clients/disconnect", &[("id", client)]);
    ana.submit("/me/keys/revoke", &[("name", "anas-script")]);
    assert_eq!([team.status_of(&anas), team.status_of(&key)], [401, 401]);
}

#[test]
fn an_admin_of_some_servers_has_nothing_of_the_whole_hub() {
    let mut team = Team::new();
    team.edit(|file| file["auth"]["roles"]["platform"]["servers"] = json!(["open", "own"]));
    let (admin, _) = team.join("root");
    for path in ["/activity", "/keys", "/users"] {
        assert_eq!(admin.get(path).status, 403, "{path}");
        assert!(
            ["/", "/servers/open"].iter().all(|page| !admin.page(page).contains(&format!("href=\"{path}")))
        );
    }
    for path in ["/keys", "/keys/revoke", "/users", "/servers/closed/finish-login"] {
        assert_eq!(admin.post(path, &[]).status, 403, "{path}");
    }
    // No job is begun that another admin could finish.
    for path in ["/servers/own/login", "/servers/own/finish-login"] {
        assert_eq!(admin.submit(path, &[]), "/me/servers/own");
    }
}
