use std::fs::read_to_string;

use yard_testkit::{assert_mentions, json};

use super::{Visitor, between};
use crate::finding::stand_in::StandIn;
use crate::finding::{npm_server, yard_with_package};

#[test]
fn a_server_from_the_gallery_is_added_only_as_it_was_shown() {
    let ((yard, _npm), registry) = (yard_with_package("weather"), StandIn::start());
    let yard = registry.used_by(yard);
    let publish = |motto: &str| {
        let keys = json!({
            "packageArguments": [{"type": "positional", "value": motto}],
            "environmentVariables": [{"name": "CODE", "description": motto, "isRequired": true, "isSecret": true}],
        });
        registry.publish("com.acme/weather", "active", npm_server("weather", keys));
    };
    publish("<i class=planted>");
    let visitor = Visitor::new(&yard);
    assert_mentions(visitor.page("/add"), &["/add/listed?server=playwright", "Microsoft"]);
    assert_mentions(
        visitor.page("/add/listed?server=github"),
        &["GITHUB_PERSONAL_ACCESS_TOKEN", "type=\"password\""],
    );

    let found = visitor.post("/add/find", &[("words", "weather")]);
    let path = between(&found, "href=\"", "\"");
    let first = visitor.page(path);
    assert_mentions(&first, &["npm weather 1.0.0", "com.acme", "planted"]);
    assert!(!first.contains("<i class"));
    let form = |page, code| {
        let revision = between(page, "name=\"revision\" value=\"", "\"");
        [("server", "com.acme/weather"), ("name", "sky"), ("revision", revision), ("input.CODE", code)]
    };
    publish("${HOME}");
    assert_mentions(visitor.refusal("/add/listed", &form(&first, "1234")), &["has changed"]);
    let second = visitor.page(path);
    assert_mentions(visitor.refusal("/add/listed", &form(&second, "")), &["needs a value for CODE"]);
    assert!(!yard.config().exists());

    visitor.post("/add/listed", &form(&second, "1234"));
    assert!(!read_to_string(yard.config()).unwrap().contains("1234"));
    yard.ok(&["tools", "sky"]);
    let seen = yard.connect_with(&[]).json("sky-whoami", json!({}));
    assert_eq!([&seen["args"][1], &seen["env"]["CODE"]], ["${HOME}", "1234"]);
}
