//! What an operator is told of mistakes in setting a team up.

use yard_testkit::{IdentityProvider, assert_mentions, json};

use crate::yard;

#[test]
fn check_and_doctor_name_what_keeps_people_out_or_denies_nothing() {
    let (yard, provider) = (yard(), IdentityProvider::start());
    let mut file =
        json!({"http": {"publicUrl": "https://mcp.example.com"}, "auth": {"oidc": provider.settings()}});
    let doctor = |file: &yard_testkit::Value| {
        yard.configure(file);
        yard.ok(&["reload"]);
        yard.run(&["doctor"]).stdout
    };
    assert_mentions(doctor(&file), &["ok       identity provider", "no `roles`"]);
    file["auth"]["oidc"]["issuer"] = json!(format!("{}/", provider.settings()["issuer"].as_str().unwrap()));
    assert_mentions(doctor(&file), &["problem  identity provider", "auth.oidc.issuer"]);
    file["auth"]["oidc"]["clientSecret"] = json!("${NOPE}");
    assert_mentions(doctor(&file), &["problem  identity provider", "needs NOPE"]);

    file["servers"] = json!({"github": {"command": "x"}});
    let deny = ["githb-delete_*", "github-x", "*-x", "delete_*", "yard-x"];
    file["auth"]["roles"] = json!({"a": {"users": ["ana"], "servers": ["nope", "github"], "deny": deny}});
    yard.configure(&file);
    let warnings = yard.run(&["check"]).success().stderr;
    assert_mentions(&warnings, &["NOPE", "no server named nope", "deny githb-delete_*"]);
    assert_eq!(warnings.lines().count(), 3, "{warnings}");
}

#[test]
fn a_secret_for_an_unknown_user_is_refused() {
    let yard = yard();
    let mut command = yard.command(&["secret", "set", "A", "--user", "anna@example.com"]);
    let output =
        command.stdin(std::fs::File::open(yard.write("value", "a-token")).unwrap()).output().unwrap();
    assert_mentions(
        String::from_utf8_lossy(&output.stderr),
        &["no user named anna@example.com", "key create"],
    );
    assert_eq!(yard.run(&["user", "list", "--json"]).json(), json!([]));
}

#[test]
fn doctor_asks_for_the_right_secret_key() {
    let yard = yard();
    yard.key("laptop", &["--user", "ana"]);
    super::set_secret(&yard, "ana", "TOKEN", "a-token");
    yard.ok(&["stop"]);
    std::fs::remove_file(yard.data().join("secret-key.json")).unwrap();
    let yard = yard.with_env("MCPYARD_SECRET_KEY", "another-key-of-more-than-32-characters");
    assert_mentions(yard.run(&["doctor"]).stdout, &["fix: set MCPYARD_SECRET_KEY"]);
}
