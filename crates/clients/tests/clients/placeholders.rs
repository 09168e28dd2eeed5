use serde_json::{Value, json};
use yard_clients::{Client, fill_placeholders, refuse_placeholders};
use yard_config::Entry;

use crate::Home;

fn with_key(value: &str) -> Value {
    json!({"command": "x", "env": {"API_KEY": value}})
}

#[test]
fn an_answer_takes_the_place_of_the_placeholder_alone() {
    for (written, filled) in [
        ("<YOUR_TOKEN>", "V"),
        ("Bearer <your api key>", "Bearer V"),
        ("YOUR_API_KEY", "V"),
        ("ghp_your_token", "V"),
        ("paste-token-here", "V"),
        ("ghp_xxxxxxxxxxxx", "V"),
        ("sk-...", "V"),
        ("$${input:api-key}", "V"),
        ("/absolute/path/to/key.json", "V"),
        ("https://your-domain.example.com", "https://V.example.com"),
        ("db://<user>:<password>@${HOST}/a", "db://V:V@${HOST}/a"),
    ] {
        let mut entry = Entry::parse(&with_key(written).to_string()).unwrap();
        assert!(refuse_placeholders(&entry).unwrap_err().to_string().contains("the variable API_KEY"));
        fill_placeholders(&mut entry, |_| Some("V".into())).unwrap();
        assert_eq!(entry.to_json(), with_key(filled), "{written}");
    }
}

#[test]
fn real_values_are_not_placeholders() {
    let args =
        ["Ann <ann@a.test>", "<div>a</div>", "(?P<name>a)", "/src/build-your-own-x", "./...", "here", "a<b"];
    let entry = json!({"command": "x", "args": args, "env": {"TOKEN": "a8xxxQ", "KEY": "${YOUR_KEY}"}});
    assert_eq!(refuse_placeholders(&Entry::parse(&entry.to_string()).unwrap()), Ok(()));
}

#[test]
fn import_says_which_value_is_missing() {
    for (entry, location) in [
        (with_key("${input:key}"), "the variable API_KEY"),
        (json!({"command": "x", "args": ["--token", "<TOKEN>"]}), "argument 2"),
        (json!({"url": "https://a.test", "headers": {"X-Key": "YOUR_KEY"}}), "the header X-Key"),
        (json!({"url": "https://a.test/?key=YOUR_API_KEY"}), "the URL"),
    ] {
        let plan = Home::new().with(Client::ClaudeCode, json!({"mcpServers": {"a": entry}})).plan();
        assert!(
            plan.servers.is_empty() && plan.skipped[0].1.to_string().contains(location),
            "{:?}",
            plan.skipped
        );
    }
}
