use std::os::unix::fs::PermissionsExt;

use yard_oauth::{Error, Settings};
use yard_testkit::http::Request;
use yard_testkit::{assert_mentions, json};

use crate::{Scene, own_client};

#[tokio::test]
async fn a_pasted_redirect_signs_in_and_only_the_owner_can_read_the_tokens() {
    let scene = Scene::signed_in(json!({})).await;
    assert!(scene.authority.accepts(&scene.token().await));
    assert_eq!(scene.authority.requests("/register")[0]["application_type"], "native");
    assert_eq!(scene.authority.requests("/authorize")[0]["scope"], "read");
    assert_eq!(scene.file().metadata().unwrap().permissions().mode() & 0o777, 0o600);
}

#[tokio::test]
async fn the_browser_finishes_the_sign_in_and_a_stray_visit_does_not() {
    let scene = Scene::new(json!({}), Settings::default());
    let login = scene.account.begin_login().await.unwrap();
    let address = scene.authority.approve(login.url());
    let browser = tokio::task::spawn_blocking(move || {
        let stray = Request::get(&address.replace("state=", "state=old")).send().status;
        (stray, Request::get(&address).send().text())
    });
    login.finish(std::future::pending()).await.unwrap();
    assert_eq!(browser.await.unwrap(), (400, "mcpyard is signed in. You can close this tab.".into()));
    assert!(scene.authority.accepts(&scene.token().await));
}

#[tokio::test]
async fn tokens_answer_only_for_the_url_that_they_were_given_for() {
    let scene = Scene::signed_in(json!({})).await;
    let (same, _data) = scene.restarted(&scene.authority.resource());
    assert_eq!(same.token().await, Some(scene.token().await));
    let (other, _data) = scene.restarted(&format!("{}/other", scene.authority.origin));
    assert_eq!(other.token().await, None);
}

#[tokio::test]
async fn a_code_from_another_issuer_or_sign_in_is_never_redeemed() {
    for answer in [json!({"iss": "https://other.example"}), json!({"iss": null}), json!({"state": "old"})] {
        let scene = Scene::new(json!({"answer": answer}), Settings::default());
        let refusal = scene.sign_in().await.unwrap_err();
        assert!(
            matches!(refusal, Error::ForeignIssuer { .. } | Error::ForeignRedirect),
            "{answer}: {refusal}"
        );
        assert!(scene.authority.requests("/token").is_empty());
    }
}

#[tokio::test]
async fn a_server_that_does_not_promise_to_name_itself_need_not() {
    let metadata = json!({"authorization_response_iss_parameter_supported": null});
    let scene = Scene::signed_in(json!({"metadata": metadata, "answer": {"iss": null}})).await;
    assert!(scene.authority.accepts(&scene.token().await));
}

#[tokio::test]
async fn metadata_that_does_not_fit_stops_the_sign_in_before_the_browser() {
    for options in [
        json!({"metadata": {"issuer": "https://other.example"}}),
        json!({"metadata": {"code_challenge_methods_supported": ["plain"]}}),
        json!({"metadata": {"authorization_endpoint": "file:///notes.txt"}}),
        json!({"resourceMetadata": {"resource": "https://other.example/mcp"}}),
    ] {
        let scene = Scene::new(options.clone(), Settings::default());
        assert!(scene.account.begin_login().await.is_err(), "{options}");
    }
}

#[tokio::test]
async fn a_refusal_is_shown_as_plain_text_and_keeps_the_last_sign_in() {
    let scene = Scene::signed_in(json!({})).await;
    let before = scene.token().await;
    scene
        .authority
        .set("answer", json!({"code": null, "error": "access_denied", "error_description": "No\u{1b}[2J"}));
    let refusal = scene.sign_in().await.unwrap_err().to_string();
    assert_eq!(refusal, "the sign-in was refused: No [2J. Sign in again to retry");
    assert_eq!(scene.token().await, before);
}

#[tokio::test]
async fn the_client_is_the_configured_one_then_a_metadata_document_then_a_registered_one() {
    let document = "https://hub.example/client.json";
    let with_document = |settings| Settings { client_metadata_url: Some(document.into()), ..settings };
    for (settings, takes_documents, expected) in [
        (with_document(own_client()), true, "ours"),
        (with_document(Settings::default()), true, document),
        (with_document(Settings::default()), false, "registered-client"),
    ] {
        let options = json!({"metadata": {"client_id_metadata_document_supported": takes_documents}});
        let scene = Scene::new(options, settings);
        scene.sign_in().await.unwrap();
        assert_eq!(scene.authority.requests("/authorize")[0]["client_id"], expected);
        assert!(!std::fs::read_to_string(scene.file()).unwrap().contains("our-secret"));
    }
}

#[tokio::test]
async fn with_no_way_to_register_the_error_names_the_setting() {
    let scene = Scene::new(json!({"metadata": {"registration_endpoint": null}}), Settings::default());
    assert!(scene.sign_in().await.unwrap_err().to_string().contains("`clientId`"));
}

#[tokio::test]
async fn a_configured_client_is_not_offered_to_a_new_issuer() {
    let scene = Scene::new(json!({}), own_client());
    scene.sign_in().await.unwrap();
    let other = yard_testkit::AuthServer::start(json!({}));
    scene.authority.set("resourceMetadata", json!({"authorization_servers": [other.origin]}));
    assert!(matches!(scene.account.begin_login().await, Err(Error::Moved { .. })));
}

#[tokio::test]
async fn a_demand_for_more_scope_widens_the_next_sign_in() {
    let scene = Scene::signed_in(json!({})).await;
    let challenge = r#"Bearer error="insufficient_scope", scope="write""#;
    assert_eq!(scene.account.rejected(Some(&scene.token().await), Some(challenge)).await.unwrap(), None);
    scene.sign_in().await.unwrap();
    assert_eq!(scene.authority.requests("/authorize")[1]["scope"], "read write");
    assert_eq!(scene.authority.refreshes(), 0);
}

#[tokio::test]
async fn signing_out_leaves_nothing() {
    let scene = Scene::signed_in(json!({})).await;
    let file = scene.file();
    assert!(scene.account.sign_out().await.unwrap());
    assert_eq!((scene.account.token().await, file.exists()), (None, false));
    assert!(!scene.account.sign_out().await.unwrap());
}

#[tokio::test]
async fn another_issuer_is_shown_in_full_and_needs_the_users_word() {
    let options = json!({"metadata": {"issuer": "https://id.example/a/b"}, "answer": {"iss": "https://id.example/a/b"}});
    let scene = Scene::new(options, Settings::default());
    let refusal = scene.sign_in().await.unwrap_err();
    assert_mentions(refusal, &[&scene.authority.origin, "https://id.example/a/b", "`oauth.issuer`"]);

    // The stated issuer is a mock too, as it may be asked for its metadata.
    let other = yard_testkit::AuthServer::start(json!({}));
    let options = json!({"metadata": {"issuer": other.origin}, "answer": {"iss": other.origin}});
    let scene = Scene::new(options, Settings { issuer: Some(other.origin.clone()), ..Settings::default() });
    scene.sign_in().await.unwrap();
    assert!(scene.authority.accepts(&scene.token().await));
}

#[tokio::test]
async fn a_secret_goes_to_the_stated_issuer_and_not_to_one_that_claims_its_name() {
    let real = yard_testkit::AuthServer::start(json!({}));
    let settings = Settings { issuer: Some(real.origin.clone()), ..own_client() };
    let scene = Scene::new(json!({"metadata": {"issuer": real.origin}}), settings);
    assert!(scene.account.begin_login().await.unwrap().url().starts_with(&real.origin));
}

#[tokio::test]
async fn the_entrys_headers_and_parameters_stay_in_their_place() {
    let other = yard_testkit::AuthServer::start(json!({}));
    let headers = [(reqwest::header::AUTHORIZATION, "the-key".parse().unwrap())].into_iter().collect();
    let options = json!({"resourceMetadata": {"authorization_servers": [other.origin]}});
    let settings =
        Settings { headers, params: vec![("state".into(), "fixed".into())], ..Settings::default() };
    let scene = Scene::new(options, settings);
    assert!(matches!(scene.account.begin_login().await, Err(Error::ReservedParameter(_))));
    assert_eq!(
        scene.authority.requests("/.well-known/oauth-protected-resource/mcp")[0]["authorization"],
        "the-key"
    );
    assert!(other.requests("/register")[0]["authorization"].is_null());
}
