use tokio::task::JoinSet;
use yard_oauth::{Error, Flow, Settings};
use yard_testkit::{AuthServer, json};

use crate::{Scene, own_client};

fn scene() -> Scene {
    Scene::new(
        json!({"clientSecret": "our-secret"}),
        Settings { flow: Flow::ClientCredentials, ..own_client() },
    )
}

#[tokio::test]
async fn refused_calls_share_one_token_and_its_secret_is_not_stored() {
    let scene = scene();
    let identity = scene.account.identity();
    let accounts = (0..10).map(|_| scene.account.clone());
    let calls: JoinSet<_> =
        accounts.map(|account| async move { account.rejected(None, None).await }).collect();
    assert!(
        calls.join_all().await.into_iter().all(|token| scene.authority.accepts(&token.unwrap().unwrap()))
    );
    assert_eq!(scene.authority.requests("/token").len(), 1);
    assert_eq!(scene.account.identity(), identity, "its connections stay");
    assert!(!std::fs::read_to_string(scene.file()).unwrap().contains("our-secret"));
}

#[tokio::test]
async fn a_demand_for_more_scope_is_met_once() {
    let scene = scene();
    let challenge = Some(r#"Bearer error="insufficient_scope", scope="read write""#);
    let narrow = scene.account.rejected(None, None).await.unwrap();
    let wide = scene.account.rejected(narrow.as_deref(), challenge).await.unwrap();
    assert_eq!(scene.account.rejected(wide.as_deref(), challenge).await.unwrap(), None);
    let scopes: Vec<_> =
        scene.authority.requests("/token").iter().map(|request| request["scope"].clone()).collect();
    assert_eq!(scopes, ["read", "read write"]);
}

#[tokio::test]
async fn the_secret_does_not_follow_the_server_to_another_issuer() {
    let (scene, other) = (scene(), AuthServer::start(json!({})));
    let token = scene.account.rejected(None, None).await.unwrap();
    scene.authority.set("resourceMetadata", json!({"authorization_servers": [other.origin]}));
    assert!(matches!(scene.account.rejected(token.as_deref(), None).await, Err(Error::Moved { .. })));
    assert!(other.requests("/token").is_empty());
}

#[tokio::test]
async fn a_token_serves_only_the_settings_that_got_it() {
    let scene = scene();
    scene.account.rejected(None, None).await.unwrap();
    let own = Settings { flow: Flow::ClientCredentials, ..own_client() };
    assert!(scene.with_settings(own.clone()).token().await.is_some());
    for settings in [
        Settings { client_secret: Some("a-wrong-secret".into()), ..own.clone() },
        Settings { scopes: vec!["less".into()], ..own.clone() },
        Settings { params: vec![("organization".into(), "another".into())], ..own },
    ] {
        let other = scene.with_settings(settings);
        assert!(other.token().await.is_none() && other.identity() != scene.account.identity());
    }
}

#[tokio::test]
async fn while_the_stated_issuer_is_down_the_secret_goes_to_none_that_claims_its_name() {
    let (scene, down) = (scene(), std::net::TcpListener::bind("127.0.0.1:0").unwrap());
    let issuer = format!("http://{}", down.local_addr().unwrap());
    std::thread::spawn(move || down.incoming().for_each(drop));
    scene.authority.set("metadata", json!({"issuer": issuer}));
    let account =
        scene.with_settings(Settings { flow: Flow::ClientCredentials, issuer: Some(issuer), ..own_client() });
    assert!(matches!(account.rejected(None, None).await, Err(Error::Discovery(_))));
    assert!(scene.authority.requests("/token").is_empty());
}
