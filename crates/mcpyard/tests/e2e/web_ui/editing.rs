//! The forms that change the server file.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use yard_testkit::{Yard, assert_mentions, json};

use super::{Visitor, between};
use crate::yard;

const FILE: &str = r#"# My servers
servers:
  a: # the first
    command: /usr/bin/false # not yet
    args: [--api-key, argument-secret, " padded "]
    env:
      FROM: "${ELSEWHERE:-x}" # stays a variable
      PLAIN: written-out
    enabled: false
  b: { command: /usr/bin/false, enabled: false }
"#;

fn scene() -> (Yard, Visitor) {
    let yard = yard();
    yard.configure(FILE);
    let visitor = Visitor::new(&yard);
    (yard, visitor)
}

fn file(yard: &Yard) -> String {
    fs::read_to_string(yard.config()).unwrap()
}

/// What a browser would send for the form of `a`, after `change` to the text of each field.
fn edited(page: &str, change: impl Fn(&str) -> String) -> Vec<(&'static str, String)> {
    let area = |name| {
        between(between(page, &format!("name=\"{name}\""), "/textarea>"), ">", "<").replace('\n', "\r\n")
    };
    let line = |name| between(page, &format!("name=\"{name}\" value=\""), "\"").to_owned();
    let fields = [("args", area("args")), ("env", area("env")), ("command", line("command"))];
    let fixed = [("revision", line("revision")), ("kind", "command".into()), ("enabled", "on".into())];
    fields.into_iter().map(|(name, text)| (name, change(&text))).chain(fixed).collect()
}

fn borrowed<'a>(fields: &'a [(&'a str, String)]) -> Vec<(&'a str, &'a str)> {
    fields.iter().map(|(name, value)| (*name, value.as_str())).collect()
}

#[test]
fn an_edit_keeps_comments_variables_and_the_values_that_the_page_never_had() {
    let (yard, visitor) = scene();
    let page = visitor.page("/servers/a/edit");
    assert!(!page.contains("argument-secret") && !page.contains("written-out"), "{page}");
    assert_mentions(&page, &["FROM=${ELSEWHERE:-x}", "PLAIN=[hidden"]);
    visitor.post("/servers/a/edit", &borrowed(&edited(&page, str::to_owned)));
    assert_eq!(file(&yard), FILE);

    let in_part = edited(&page, |text| text.replace("PLAIN=", "PLAIN=more"));
    assert_mentions(visitor.refusal("/servers/a/edit", &borrowed(&in_part)), &["env", "in part"]);

    let change =
        |text: &str| text.replace("/false", "/true").replace("PLAIN=", "API_TOKEN=typed-secret\r\nPLAIN=");
    let mut fields = edited(&page, change);
    fields.push(("concurrency", "2".into()));
    visitor.post("/servers/a/edit", &borrowed(&fields));
    let saved = file(&yard);
    let kept = FILE.replace("/usr/bin/false #", "/usr/bin/true #");
    assert_mentions(&saved, &kept.lines().collect::<Vec<_>>());
    assert_mentions(&saved, &["API_TOKEN: \"${MCPYARD_A_API_TOKEN}\"", "concurrency: 2"]);
    let dotenv = fs::read_to_string(yard.config().with_file_name(".env")).unwrap();
    assert_eq!(dotenv, "MCPYARD_A_API_TOKEN='typed-secret'\n");
}

#[test]
fn a_concurrent_edit_is_never_overwritten() {
    let (yard, visitor) = scene();
    let fields = edited(&visitor.page("/servers/a/edit"), |text| text.replace("/false", "/true"));
    let theirs = FILE.replace("written-out", "changed-by-hand");
    yard.configure(&theirs);
    for path in ["/servers/a/edit", "/servers/a/remove"] {
        assert_mentions(visitor.refusal(path, &borrowed(&fields)), &["nothing was saved", "Reload"]);
    }
    assert_eq!(file(&yard), theirs);

    let elsewhere = FILE.replace("b: {", "c: {");
    yard.configure(&elsewhere);
    visitor.post("/servers/a/edit", &borrowed(&fields));
    assert_eq!(file(&yard), elsewhere.replace("/usr/bin/false #", "/usr/bin/true #"));
}

#[test]
fn a_snippet_adds_all_of_its_servers_or_none() {
    let (yard, visitor) = scene();
    let mock = yard.mock("m", json!({})).entry_with(json!({"env": {"API_KEY": "pasted-secret"}}));
    let snippet = |second: &str| json!({"mcpServers": {"one": mock, second: mock}}).to_string();
    assert_mentions(visitor.refusal("/add/snippet", &[("snippet", &snippet("b"))]), &["named b exists"]);
    assert_eq!(file(&yard), FILE);

    visitor.post("/add/snippet", &[("snippet", &snippet("two"))]);
    assert!(file(&yard).starts_with(FILE) && !file(&yard).contains("pasted-secret"));
    assert_mentions(yard.ok(&["call", "two-whoami"]), &["pasted-secret"]);

    let revision = between(&visitor.page("/servers/two/edit"), "name=\"revision\" value=\"", "\"").to_owned();
    let other = r#"{"command": "/usr/bin/true"}"#;
    visitor.post("/servers/two/snippet", &[("snippet", other), ("revision", &revision)]);
    assert_eq!(yard.server("two")["source"], "/usr/bin/true");
}

#[test]
fn mistakes_in_a_form_are_named_and_change_nothing() {
    let (yard, visitor) = scene();
    let cases = [
        ("name", "two words", "letters"),
        ("command", " ", "what to run"),
        ("env", "A=1\r\nB", "Environment, line 2"),
        ("env", "A=1\r\nA=2", "same name"),
        ("idleTimeout", "10", "unit"),
        ("args", "${", "bad variable"),
    ];
    for (name, value, advice) in cases {
        let fields = [(name, value), ("name", "new"), ("kind", "command"), ("command", "/usr/bin/false")];
        assert_mentions(visitor.refusal("/add", &fields), &[advice]);
    }
    assert_eq!(file(&yard), FILE);
}

#[test]
fn a_read_only_file_locks_the_forms_but_not_the_switches() {
    let yard = yard();
    yard.only_mock(json!({}), json!({}));
    fs::set_permissions(yard.config(), fs::Permissions::from_mode(0o444)).unwrap();
    let (visitor, before) = (Visitor::new(&yard), file(&yard));
    for path in ["/add", "/servers/a/edit"] {
        assert_mentions(visitor.page(path), &["forms are locked", "mcpyard.yaml", " disabled>"]);
    }
    let fields = [("name", "new"), ("kind", "command"), ("command", "x"), ("env", "TOKEN=typed-secret")];
    assert_mentions(visitor.refusal("/add", &fields), &["cannot be changed, because"]);
    assert!(!yard.config().with_file_name(".env").exists());

    visitor.post("/servers/a/disable", &[]);
    assert_eq!(yard.server("a")["state"], "stopped");
    visitor.post("/servers/a/enable", &[]);
    yard.ok(&["call", "a-echo"]);
    assert_eq!(file(&yard), before);
}
