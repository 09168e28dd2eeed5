use std::fs;
use std::sync::Arc;

use yard_auth::{Error, Keyring, NewKey, Policy, Refusal};
use yard_config::Filter;

fn named(name: &str, policy: Policy) -> NewKey {
    NewKey { name: name.into(), policy, ..NewKey::default() }
}

#[test]
fn only_the_exact_token_passes_and_it_is_not_stored() {
    let folder = tempfile::tempdir().unwrap();
    let token = Keyring::open(folder.path()).create(named("laptop", Policy::default())).unwrap();
    let keyring = Keyring::open(folder.path());
    assert_eq!(keyring.check(&token).unwrap().name, "laptop");
    for wrong in ["", "yard_", &token[..token.len() - 1], &format!("{token}0")] {
        assert_eq!(keyring.check(wrong).err().unwrap(), Refusal::Unknown);
    }
    let secret = token.rsplit('_').next().unwrap();
    assert!(!fs::read_to_string(folder.path().join("keys.json")).unwrap().contains(secret));
    assert!(matches!(keyring.create(named("laptop", Policy::default())), Err(Error::Taken(_))));
    assert!(matches!(keyring.create(named("a\u{1b}b", Policy::default())), Err(Error::BadName)));
}

#[test]
fn a_reload_revokes_only_the_keys_that_are_gone() {
    let folder = tempfile::tempdir().unwrap();
    let hub = Keyring::open(folder.path());
    let tokens = ["kept", "remade"].map(|name| hub.create(named(name, Policy::default())).unwrap());
    let [kept, remade] = tokens.each_ref().map(|token| hub.check(token).unwrap());

    let cli = Keyring::open(folder.path());
    cli.revoke("remade", None).unwrap();
    let new_token = cli.create(named("remade", Policy::default())).unwrap();
    hub.reload().unwrap();

    assert!(Arc::ptr_eq(&kept, &hub.check(&tokens[0]).unwrap()));
    assert_eq!((kept.revoked.is_cancelled(), remade.revoked.is_cancelled()), (false, true));
    assert_eq!(hub.check(&tokens[1]).err().unwrap(), Refusal::Unknown);
    assert_ne!(hub.check(&new_token).unwrap().id, remade.id);
    let used: Vec<_> = cli.list().unwrap().iter().map(|key| key.last_used_at.is_some()).collect();
    assert_eq!(used, [true, false]);
}

#[test]
fn a_damaged_file_refuses_everybody_and_is_kept() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("keys.json");
    let keyring = Keyring::open(folder.path());
    let token =
        keyring.create(named("a", Policy { servers: Some(vec!["x".into()]), ..Policy::default() })).unwrap();
    let whole = fs::read_to_string(&path).unwrap();
    for damaged in ["", &whole[..40], &whole.replace("servers", "severs")] {
        fs::write(&path, damaged).unwrap();
        assert!(keyring.reload().is_err());
        assert!(keyring.check(&token).err().unwrap().to_string().contains("keys.json is damaged"));
        assert!(!keyring.is_empty() && keyring.create(named("b", Policy::default())).is_err());
        assert_eq!(fs::read_to_string(&path).unwrap(), damaged);
    }
    fs::write(&path, whole).unwrap();
    keyring.reload().unwrap();
    assert!(keyring.check(&token).is_ok());
}

#[test]
fn a_server_that_no_allow_glob_can_match_is_outside_the_scope() {
    let tools = Filter::new(&["files-read_*".into(), "notes-*".into()], &[]).unwrap();
    let policy = Policy { servers: Some(vec!["files".into(), "mail".into()]), tools, ..Policy::default() };
    assert_eq!(["files", "mail", "notes"].map(|server| policy.has_server(server)), [true, false, false]);
    assert!(!policy.oversees("mail") && Policy { admin: true, ..policy }.oversees("mail"));
}

#[test]
fn the_file_has_format_2_only_while_a_key_has_a_limit_that_format_1_lacks() {
    let folder = tempfile::tempdir().unwrap();
    let has_format = |format: u32| {
        fs::read_to_string(folder.path().join("keys.json"))
            .unwrap()
            .contains(&format!("\"format\": {format},"))
    };
    let (keyring, plain) = (Keyring::open(folder.path()), named("limited", Policy::default()));
    let token = keyring.create(named("plain", Policy::default())).unwrap();
    for limited in [
        NewKey { user: Some("ana".into()), ..plain.clone() },
        NewKey { expires_at: NewKey::expiry_after("1d").ok(), ..plain },
        named("limited", Policy { read_only: true, ..Policy::default() }),
    ] {
        assert!(has_format(1) && Keyring::open(folder.path()).check(&token).is_ok());
        let token = keyring.create(limited).unwrap();
        assert!(has_format(2) && Keyring::open(folder.path()).check(&token).is_ok());
        keyring.revoke("limited", None).unwrap();
    }
}
