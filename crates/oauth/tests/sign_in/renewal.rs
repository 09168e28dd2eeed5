use std::time::Duration;

use tokio::task::JoinSet;
use yard_oauth::{Error, Settings};
use yard_testkit::{WAIT_TIMEOUT, json};

use crate::{Scene, own_client};

/// What the transport does when the server refuses the current token.
async fn renew(scene: &Scene) -> Result<Option<String>, Error> {
    scene.account.rejected(Some(&scene.token().await), None).await
}

async fn until(mut holds: impl AsyncFnMut() -> bool) {
    let polling = async {
        while !holds().await {
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
    };
    tokio::time::timeout(WAIT_TIMEOUT, polling).await.unwrap();
}

#[tokio::test]
async fn fifty_refused_calls_cause_one_refresh() {
    let scene = Scene::signed_in(json!({})).await;
    let stale = scene.token().await;
    scene.authority.expire_access_tokens();
    let calls: JoinSet<_> = (0..50)
        .map(|_| (scene.account.clone(), stale.clone()))
        .map(|(account, stale)| async move { account.rejected(Some(&stale), None).await.unwrap().unwrap() })
        .collect();
    assert!(calls.join_all().await.iter().all(|token| scene.authority.accepts(token)));
    assert_eq!(scene.authority.refreshes(), 1);
}

#[tokio::test]
async fn a_token_is_renewed_before_it_expires() {
    let scene = Scene::new(json!({"token": {"expires_in": "1"}}), Settings::default());
    scene.sign_in().await.unwrap();
    scene.authority.set("token", json!({}));
    until(async || !scene.token().await.is_empty() && scene.authority.refreshes() > 0).await;
    assert!(scene.authority.accepts(&scene.token().await));
    assert_eq!(scene.authority.refreshes(), 1);
}

#[tokio::test]
async fn a_rotated_token_is_stored_even_when_its_caller_gave_up() {
    let scene = Scene::signed_in(json!({})).await;
    scene.authority.set("holdTokens", json!(true));
    tokio::select! {
        _ = renew(&scene) => unreachable!("the answer is held back"),
        () = until(async || scene.authority.refreshes() == 1) => {}
    }
    scene.authority.set("holdTokens", json!(false));
    yard_oauth::finish_refreshes().await;

    let (account, _data) = scene.restarted(&scene.authority.resource());
    let renewed = account.rejected(account.token().await.as_deref(), None).await.unwrap();
    assert!(scene.authority.accepts(&renewed.expect("the stored refresh token still works")));
}

#[tokio::test]
async fn a_rotated_token_that_the_disk_refuses_is_kept_and_stored_later() {
    let scene = Scene::signed_in(json!({})).await;
    let folder = scene.data.path().join("oauth");
    std::fs::remove_dir_all(&folder).unwrap();
    std::fs::write(&folder, "in the way").unwrap();
    renew(&scene).await.unwrap();
    let renewed = renew(&scene).await.unwrap().unwrap();
    std::fs::remove_file(&folder).unwrap();
    yard_oauth::finish_refreshes().await;
    assert!(std::fs::read_to_string(scene.file()).unwrap().contains(&renewed));
}

#[tokio::test]
async fn a_refresh_token_that_is_not_rotated_is_used_again() {
    let scene = Scene::signed_in(json!({})).await;
    scene.authority.set("token", json!({"refresh_token": null}));
    for _ in 0..2 {
        assert!(scene.authority.accepts(&renew(&scene).await.unwrap().unwrap()));
    }
}

#[tokio::test]
async fn a_revoked_sign_in_is_tried_once() {
    let scene = Scene::signed_in(json!({})).await;
    scene.authority.revoke_everything();
    for _ in 0..3 {
        assert_eq!(renew(&scene).await.unwrap(), None);
    }
    assert_eq!(scene.authority.refreshes(), 1);
}

#[tokio::test]
async fn an_outage_of_the_authorization_server_does_not_sign_out() {
    let scene = Scene::signed_in(json!({})).await;
    scene.authority.set("tokenStatus", json!(503));
    let failure = renew(&scene).await.unwrap_err().to_string();
    assert!(failure.contains("503") && !failure.contains("secret-"), "{failure}");
    scene.authority.set("tokenStatus", json!(null));
    until(async || matches!(renew(&scene).await, Ok(Some(_)))).await;
    assert_eq!(scene.authority.refreshes(), 2);
}

#[tokio::test]
async fn a_damaged_file_is_reported_and_left_alone() {
    let scene = Scene::signed_in(json!({})).await;
    std::fs::write(scene.file(), r#"{"format":1,"tokens":{"access":"secret-"#).unwrap();
    let (account, _data) = scene.restarted(&scene.authority.resource());
    let failure = account.rejected(None, None).await.unwrap_err().to_string();
    assert!(failure.contains("is damaged") && !failure.contains("secret-"), "{failure}");
}

#[tokio::test]
async fn a_stale_client_secret_fails_only_the_client_that_has_it() {
    let scene = Scene::new(json!({"clientSecret": "our-secret"}), own_client());
    scene.sign_in().await.unwrap();
    let stale = scene.with_settings(Settings { client_secret: Some("old-secret".into()), ..own_client() });
    assert_ne!(stale.identity(), scene.account.identity());
    let refusal = stale.rejected(Some(&scene.token().await), None).await.unwrap_err();
    assert!(matches!(refusal, Error::ClientRefused(_)), "{refusal}");
    assert!(scene.authority.accepts(&renew(&scene).await.unwrap().unwrap()));
}

#[tokio::test]
async fn a_file_from_the_first_release_is_renewed() {
    let scene = Scene::signed_in(json!({})).await;
    let origin = &scene.authority.origin;
    let client = json!({
        "issuer": origin, "tokenEndpoint": format!("{origin}/token"), "resource": scene.authority.resource(),
        "id": "registered-client", "secret": null, "secretInBody": false,
    });
    let stored: yard_testkit::Value = serde_json::from_slice(&std::fs::read(scene.file()).unwrap()).unwrap();
    let tokens =
        json!({"access": "old", "refresh": stored["tokens"]["refresh"], "renewAt": "2020-01-01T00:00:00Z"});
    let file =
        json!({"format": 1, "identity": "first", "client": client, "scopes": ["read"], "tokens": tokens});
    std::fs::write(scene.file(), file.to_string()).unwrap();
    let (account, _data) = scene.restarted(&scene.authority.resource());
    assert!(scene.authority.accepts(&account.token().await.unwrap()));
    assert_eq!(account.identity().as_deref(), Some("first"));
}
