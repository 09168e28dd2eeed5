//! Who a person is, and what happens when the identity provider changes its mind.

use yard_testkit::{assert_mentions, json, wait_until};

use super::{Team, access_token, activity};

fn with_short_checks() -> Team {
    Team::within(crate::yard().with_timeout("identity", 3000))
}

#[test]
fn a_disabled_person_loses_open_calls_tokens_keys_and_pages_unasked() {
    let team = with_short_checks();
    let [(ana, token), (_, bob)] = ["ana", "bob"].map(|name| team.join(name));
    let (key, client) = (team.key("script", &["--user", "ana@example.com"]), team.session(&token));
    let call = client.start_call("open-block", json!({"until": team.path("never")}));
    let pid = team.mock.wait_call("block");
    team.provider.disable("ana");
    assert_mentions(client.reply(&call), &["access has ended"]);
    wait_until("her process stops", || !yard_testkit::is_alive(pid));
    wait_until("the refusal is known", || team.ok(&["user", "list"]).contains("signed out by the provider"));
    assert_eq!(
        [team.status_of(&token), team.status_of(&key), ana.get("/me").status, team.status_of(&bob)],
        [401, 401, 401, 200]
    );

    team.provider.set_groups("ana", &["eng"]);
    ana.sign_in().unwrap();
    assert_eq!([team.status_of(&token), team.status_of(&key)], [401, 200]);
}

#[test]
fn a_change_of_groups_changes_the_tools_of_a_client_that_stays_connected() {
    let team = with_short_checks();
    let (_, token) = team.join("ana");
    let client = team.session(&token);
    let pid = client.pid("open-whoami");
    team.provider.set_groups("ana", &["eng", "platform"]);
    wait_until("she has the role", || {
        activity(&team).contains("access of ana@example.com: platform, engineers")
    });
    assert!(client.tools().contains(&"closed-echo".into()));
    assert_eq!(client.pid("open-whoami"), pid);
    team.provider.set_groups("ana", &[]);
    wait_until("she has none", || team.status_of(&token) == 403);
}

#[test]
fn a_provider_that_is_down_suspends_access_and_signs_nobody_out() {
    let team = with_short_checks();
    let tokens = team.client.join(&team.browser("ana"), "/mcp");
    team.provider.set_down(true);
    wait_until("access is suspended", || team.status_of(&access_token(&tokens)) == 503);
    assert_eq!(team.client.refresh(&tokens)["error"], "temporarily_unavailable");
    team.provider.set_down(false);
    wait_until("access is back", || team.status_of(&access_token(&tokens)) == 200);
}

#[test]
fn only_a_valid_id_token_and_a_verified_address_count() {
    let mut team = Team::new();
    team.edit(|file| {
        file["auth"]["roles"]["mail"] = json!({"emails": ["Boss@example.com", "*@partner.example"]})
    });
    for (claims, outcome) in [
        (json!({"email": "boss@example.com", "email_verified": false}), Err("has no role")),
        (json!({"email": "boss@example.com"}), Err("has no role")),
        (json!({"email": "x@notpartner.example", "email_verified": true}), Err("has no role")),
        (json!({"groups": ["eng"], "aud": "another-client"}), Err("ID token is not valid")),
        (json!({"groups": ["eng"], "iss": "https://example.com"}), Err("ID token is not valid")),
        (json!({"groups": ["eng"], "nonce": "another"}), Err("ID token is not valid")),
        (json!({"groups": ["eng"], "exp": 1}), Err("ID token is not valid")),
        (json!({"email": "BOSS@example.com", "email_verified": true}), Ok("<h1>boss@example.com<")),
        (json!({"email": "x@partner.example", "email_verified": "true"}), Ok("<h1>x@partner.example<")),
        (json!({"groups": "eng", "preferred_username": "boss@example.com"}), Ok("<h1>boss@example.com#")),
    ] {
        let subject = claims.to_string().replace(|it: char| !it.is_alphanumeric(), "");
        team.provider.set_claims(&subject, claims.clone());
        let browser = team.browser(&subject);
        match (browser.sign_in(), outcome) {
            (Ok(_), Ok(name)) => assert_mentions(browser.page("/me"), &[name]),
            (Err(page), Err(cause)) => assert_mentions(page, &[cause]),
            (got, _) => panic!("{claims}: {got:?}"),
        }
    }
    assert_eq!(team.run(&["user", "list", "--json"]).json().as_array().unwrap().len(), 3);
}

#[test]
fn an_admin_ends_a_users_access_at_once() {
    let team = Team::new();
    let [(ana, token), (admin, _)] = ["ana", "root"].map(|name| team.join(name));
    let client = team.session(&token);
    let call = client.start_call("open-block", json!({"until": team.path("never")}));
    let pid = team.mock.wait_call("block");
    admin.submit("/users", &[("name", "ana@example.com"), ("action", "block")]);
    assert_mentions(client.reply(&call), &["access has ended"]);
    assert!(!yard_testkit::is_alive(pid));
    assert_mentions(ana.sign_in().unwrap_err(), &["is blocked"]);
    assert_mentions(
        team.ok(&["activity", "--user", "ana@example.com"]),
        &["root@example.com (web UI)", "access of ana@example.com: none"],
    );
    admin.submit("/users", &[("name", "ana@example.com"), ("action", "unblock")]);
    assert_eq!([team.status_of(&token), team.status_of(&team.join("ana").1)], [401, 200]);
}

#[test]
fn a_blocked_user_stays_blocked_when_removed_and_their_browser_is_refused_for_that() {
    let team = Team::new();
    let [(ana, _), (bob, _)] = ["ana", "bob"].map(|name| team.join(name));
    let key = team.key("script", &["--user", "ana@example.com"]);
    team.ok(&["user", "block", "ana@example.com"]);
    assert_eq!(ana.get("/me").status, 401);
    assert_mentions(activity(&team), &["access refused: ana@example.com is blocked"]);
    assert_mentions(team.ok(&["user", "remove", "ana@example.com"]), &["stay blocked"]);
    assert_mentions(ana.sign_in().unwrap_err(), &["is blocked"]);
    assert_mentions(team.ok(&["user", "unblock", "ana@example.com"]), &["sign in anew"]);
    assert_eq!([team.status_of(&team.join("ana").1), team.status_of(&key)], [200, 401]);

    std::thread::scope(|scope| {
        let bob = &bob;
        let make_key = |at: &usize| bob.post("/me/keys", &[("name", &format!("k{at}"))]).status != 401;
        let making = scope.spawn(move || (0..50).take_while(make_key).count());
        assert_mentions(team.ok(&["user", "remove", "bob@example.com"]), &["a new user"]);
        making.join().unwrap();
    });
    team.ok(&["reload"]);
    assert!(["key", "user"].iter().all(|kind| !team.ok(&[kind, "list"]).contains("bob@")));
}

#[test]
fn losing_the_last_role_stops_the_processes_of_a_client_that_is_not_in_use() {
    let mut team = Team::new();
    let (_, token) = team.join("ana");
    let pid = team.hub.client("/mcp", Some(&token), yard_testkit::Era::Modern).pid("open-whoami");
    team.edit(|file| file["auth"]["roles"]["engineers"]["deny"] = json!([]));
    assert!(yard_testkit::is_alive(pid));
    team.edit(|file| file["auth"]["roles"]["engineers"]["groups"] = json!(["other"]));
    wait_until("her process stops", || !yard_testkit::is_alive(pid));
}
