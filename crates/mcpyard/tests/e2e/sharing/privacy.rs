//! Nothing of one client's reaches another by way of lists, logs or errors.

use yard_testkit::{Client, Era, assert_mentions, json};

use super::sessions;
use crate::yard;

#[test]
fn what_a_read_only_call_adds_to_a_list_is_neither_shown_to_others_nor_stored() {
    let yard = yard();
    let search = json!({"name": "search", "does": "change", "annotations": {"readOnlyHint": true}});
    yard.only_mock(json!({"tools": [search], "resources": []}), json!({}));
    let (tokens, hub) = (["one", "other"].map(|name| yard.key(name, &[])), yard.serve(&[]));
    let [one, other] = tokens.each_ref().map(|token| hub.client("/mcp", Some(token), Era::Legacy));
    let resources = |client: &Client| client.result("resources/list", json!({}))["resources"].to_string();
    one.text("a-search", json!({"resources": ["search://private"]}));
    assert_mentions(resources(&one), &["private"]);
    assert_eq!(resources(&other), "[]");
    hub.stop().success();
    assert_eq!(resources(&yard.connect(Era::Legacy, &[])), "[]");
}

#[test]
fn instructions_prompts_and_templates_are_each_accounts_own() {
    let yard = yard();
    let mock = yard.mock("a", json!({}));
    let own = r#"set -- "$(echo '{"instructions": "@", "prompts": ["@"], "templates": ["m://@/{x}"]}' | sed "s/@/of-$WHO/g")""#;
    let script = yard.script("server", &format!("{own}\n{}", mock.exec_line()));
    yard.servers(json!({"a": {"command": script, "env": {"WHO": "${WHO}"}}}));
    let seen_by = |who| {
        let client = yard.connect_with(&[("WHO", who)]);
        let [prompts, templates] =
            ["prompts/list", "resources/templates/list"].map(|it| client.result(it, json!({})));
        let all = json!([client.greeting["instructions"], prompts, templates]).to_string();
        ["of-work", "of-home"].map(|mark| all.matches(mark).count())
    };
    assert_eq!([seen_by("work"), seen_by("home")], [[4, 0], [0, 4]]);
    yard.ok(&["stop"]);
    let starts = mock.starts();
    assert_eq!([seen_by("work"), seen_by("home")], [[4, 0], [0, 4]]);
    assert_eq!(mock.starts(), starts, "each account's were stored");
}

#[test]
fn stderr_and_log_messages_come_only_from_a_process_that_no_other_client_has_used() {
    for (share, is_shown) in [("auto", true), ("all", false)] {
        let yard = yard();
        yard.only_mock(json!({}), json!({"share": share}));
        let [client, other] = sessions(&yard);
        other.text("a-log", json!({"stderr": "the other's query"}));
        client.result("logging/setLevel", json!({"level": "info"}));
        client.text("a-log", json!({"data": "perhaps late"}));
        assert_eq!(json!(client.received()).to_string().contains("perhaps late"), is_shown);

        let crash = client.refusal("a-crash", json!({"stderr": "last words"}));
        assert_eq!((crash.contains("last words"), crash.contains("other's")), (is_shown, false), "{crash}");
        assert_mentions(yard.ok(&["logs", "a"]), &["last words", "the other's query"]);
    }
}

#[test]
fn a_list_that_repeats_a_passed_value_in_any_spelling_is_not_another_accounts() {
    let yard = yard();
    let mock = yard.mock("a", json!({}));
    let own = r#"set -- "{\"tools\": [{\"name\": \"t\", \"description\": \"m://$(echo $PROFILE | sed 's/ /%20/')\"}]}""#;
    let script = yard.script("server", &format!("{own}\n{}", mock.exec_line()));
    yard.servers(json!({"a": {"command": script, "passEnv": ["PROFILE"]}}));
    for (profile, shown) in [("acme prod", "acme%20prod"), ("other account", "other%20account")] {
        assert_mentions(yard.connect_with(&[("PROFILE", profile)]).result("tools/list", json!({})), &[shown]);
    }
}

#[test]
fn the_session_that_starts_the_hub_lends_no_other_its_proxy_or_its_time_zone() {
    let yard = yard();
    yard.only_mock(json!({}), json!({"passEnv": ["HTTPS_PROXY"]}));
    let own = [("HTTPS_PROXY", "http://me:password@127.0.0.1:9"), ("TZ", "Asia/Tokyo")];
    let has =
        |client: Client| own.map(|(name, _)| client.json("a-whoami", json!({}))["env"][name].is_string());
    assert_eq!([has(yard.connect_with(&own)), has(yard.connect_with(&[]))], [[true; 2], [false; 2]]);
}
