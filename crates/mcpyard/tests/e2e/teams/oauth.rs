//! The hub as the authorization server of its clients.

use yard_testkit::browser::{OAuthClient, between, query_parameter};
use yard_testkit::http::Request;
use yard_testkit::{Value, assert_mentions, json};

use super::{Team, access_token, activity};

#[test]
fn a_client_finds_its_way_from_the_url_alone() {
    let team = Team::new();
    let origin = &team.hub.origin;
    for path in ["/mcp", "/mcp/open"] {
        let refusal = Request::post(&team.hub.url(path), "{}").send();
        let metadata =
            Request::get(between(refusal.header("www-authenticate").unwrap(), "resource_metadata=\"", "\""))
                .send()
                .json();
        assert_eq!(
            [&metadata["resource"], &metadata["authorization_servers"]],
            [&json!(team.hub.url(path)), &json!([origin])]
        );
    }
    let metadata = Request::get(&team.hub.url("/.well-known/oauth-authorization-server")).send().json();
    assert_eq!(
        [&metadata["issuer"], &metadata["code_challenge_methods_supported"]],
        [&json!(origin), &json!(["S256"])]
    );
    let answer = team.browser("ana").decide(&team.client.authorization_url("/mcp"), "allow").unwrap();
    assert_eq!(["state", "iss"].map(|name| query_parameter(&answer, name)), ["kept", origin]);
    let token = access_token(&team.client.redeem(&query_parameter(&answer, "code"), OAuthClient::VERIFIER));
    team.session(&token).text("open-echo", json!({}));
    assert!(team.mock.events("message").iter().all(|message| !message.to_string().contains(&token)));
    assert_mentions(
        activity(&team),
        &[
            "ana@example.com: sign in",
            "ana@example.com: let in Test client at 127.0.0.1",
            "ana@example.com: echo",
        ],
    );
}

#[test]
fn a_hub_with_no_auth_block_offers_no_oauth_and_stores_no_users() {
    let yard = crate::yard();
    let hub = yard.serve(&[]);
    yard.key("laptop", &[]);
    assert_eq!(
        Request::post(&hub.url("/mcp"), "{}").send().header("www-authenticate"),
        Some("Bearer realm=\"mcpyard\"")
    );
    assert_eq!(Request::get(&hub.url("/.well-known/oauth-protected-resource/mcp")).send().status, 404);
    assert_eq!(Request::post(&hub.url("/oauth/register"), "{}").send().status, 404);
    assert!(["users.db", "secret-key.json", "users"].iter().all(|name| !yard.data().join(name).exists()));
}

#[test]
fn a_faulty_request_is_explained_and_sends_the_browser_nowhere() {
    let team = Team::new();
    let (browser, url) = (team.join("ana").0, team.client.authorization_url("/mcp"));
    for (good, bad, cause) in [
        ("%2Fdone", "%2Fother", "not one that it has registered"),
        ("127.0.0.1%3A9", "example.com", "not one that it has registered"),
        ("S256", "plain", "PKCE"),
        ("code_challenge=", "x=", "PKCE"),
        ("type=code", "type=token", "response_type"),
        ("client_id=", "client_id=x", "not registered"),
        ("%2Fmcp", "%2Fmetrics", "another resource"),
        ("resource=http", "resource=https", "another resource"),
        ("state=kept", "state=a&state=b", "twice"),
    ] {
        let response = browser.get(&url.replace(good, bad));
        assert_eq!((response.status, response.header("location")), (400, None), "{bad}");
        assert_mentions(response.text(), &[cause]);
    }
    let register = |uris: Value| {
        Request::post(&team.hub.url("/oauth/register"), json!({"redirect_uris": uris}).to_string()).send()
    };
    let long = format!("https://example.com/{}", "x".repeat(2000));
    for uris in [
        json!([]),
        json!(["javascript:alert(1)"]),
        json!(["http://example.com/"]),
        json!([long]),
        json!(vec![&long; 10]),
    ] {
        assert_eq!(register(uris).status, 400);
    }
}

#[test]
fn each_client_needs_consent_in_the_browser_that_was_asked() {
    let team = Team::new();
    let (ana, other) = (team.join("ana").0, OAuthClient::register(&team.hub.origin, "<b>Other</b>"));
    let url = other.authorization_url("/mcp");
    let page = ana.page(&url);
    assert_mentions(
        &page,
        &["&#60;b&#62;Other", "ana@example.com", "127.0.0.1", "Any program on this computer"],
    );
    assert_eq!(query_parameter(&ana.decide(&url, "deny").unwrap(), "error"), "access_denied");

    // Neither a page nor a sign-in that was begun in one browser can be finished in another.
    let stranger = team.browser("bob");
    let token = between(&stranger.page(&url), "name=\"token\" value=\"", "\"").to_owned();
    let agreed = [("token", &*token), ("decision", "allow")];
    assert_eq!(ana.post("/oauth/authorize", &agreed).status, 403);
    let at_provider = stranger.submit("/oauth/authorize", &agreed);
    assert_mentions(ana.come_back(&ana.visit_provider(&at_provider)).unwrap_err(), &["another browser"]);

    let start = ana.get("/sign-in/start?next=//example.com").header("location").unwrap().to_owned();
    assert_eq!(ana.come_back(&ana.visit_provider(&start)).unwrap(), "/");
}

#[test]
fn a_code_works_once_for_its_own_client_and_verifier() {
    let team = Team::new();
    let answer = team.browser("ana").decide(&team.client.authorization_url("/mcp"), "allow").unwrap();
    let (code, other) = (query_parameter(&answer, "code"), OAuthClient::register(&team.hub.origin, "Other"));
    assert_eq!(team.client.redeem(&code, "another-verifier")["error"], "invalid_grant");
    assert_eq!(other.redeem(&code, OAuthClient::VERIFIER)["error"], "invalid_grant");
    let tokens = team.client.redeem(&code, OAuthClient::VERIFIER);
    assert_eq!(other.refresh(&tokens)["error"], "invalid_grant");
    assert_eq!(team.status_of(&access_token(&tokens)), 200);
    assert_eq!(team.client.redeem(&code, OAuthClient::VERIFIER)["error"], "invalid_grant");
    assert_eq!(team.status_of(&access_token(&tokens)), 401);
}

#[test]
fn a_client_that_was_given_a_secret_has_to_send_it() {
    let team = Team::new();
    let metadata = json!({"redirect_uris": [OAuthClient::REDIRECT_URI], "token_endpoint_auth_method": "client_secret_post"});
    let registered = Request::post(&team.hub.url("/oauth/register"), metadata.to_string()).send().json();
    let client =
        OAuthClient { origin: team.hub.origin.clone(), id: registered["client_id"].as_str().unwrap().into() };
    let code = query_parameter(
        &team.browser("ana").decide(&client.authorization_url("/mcp"), "allow").unwrap(),
        "code",
    );
    let redeem = |secret| {
        let fields = [
            ("grant_type", "authorization_code"),
            ("code", &code),
            ("code_verifier", OAuthClient::VERIFIER),
            ("client_secret", secret),
        ];
        client.post("/oauth/token", &fields).status
    };
    assert_eq!(["", "wrong", registered["client_secret"].as_str().unwrap()].map(redeem), [401, 401, 200]);
}

#[test]
fn refresh_tokens_rotate_outlast_a_restart_and_end_their_client_when_an_old_one_is_used() {
    let mut team = Team::new();
    let first = team.client.join(&team.browser("ana"), "/mcp");
    let second = team.client.refresh(&first);
    assert_ne!(first["refresh_token"], second["refresh_token"]);
    assert_eq!(
        team.client.refresh(&first)["refresh_token"],
        second["refresh_token"],
        "a second session is just behind"
    );

    let port = team.hub.port().to_owned();
    team.ok(&["stop"]);
    team.hub = team.serve(&["--port", &port]);
    let third = team.client.refresh(&second);
    assert_eq!(team.status_of(&access_token(&third)), 200);
    assert_eq!(team.client.refresh(&first)["error"], "invalid_grant");
    assert_eq!(
        (team.status_of(&access_token(&third)), &team.client.refresh(&third)["error"]),
        (401, &json!("invalid_grant"))
    );
    assert_mentions(activity(&team), &["an old refresh token was used"]);
}

#[test]
fn a_metadata_document_that_cannot_be_fetched_gets_a_next_step() {
    let team = Team::new();
    // The hub's own port speaks no TLS.
    let id = format!("https://127.0.0.1:{}/client.json", team.hub.port());
    let client = OAuthClient { origin: team.hub.origin.clone(), id };
    let page = team.browser("ana").get(&client.authorization_url("/mcp")).text();
    assert_mentions(page, &["from 127.0.0.1", "outbound HTTPS", "give the client a key"]);
}
